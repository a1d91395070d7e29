//! Corrects a table that was made from a loose file, once the real data arrives.
//!
//! Had `raw/orders/dt=1/a.parquet` come before `raw/test.parquet`, the loose file would have been held. When the
//! loose file comes first, it makes the unpartitioned table `raw`, and one of two things follows:
//!
//! - A table appears below it, at `raw/orders/`. Then `raw` is marked as deprecated.
//! - Partitions appear directly below it, at `raw/dt=1/`. Then `raw` is defined afresh, with partition keys.
//!
//! Either way the loose file is judged again and held, so both orders end alike.

use std::sync::Mutex;

use super::{
    context::Context,
    folder::{self, FolderFile, Rechecks},
    object::SampledFile,
    race::{lock, retry_lost_races},
    table_index::TableIndex,
    tasks::copies::cleanup,
};
use crate::{
    config::{Folders, Root},
    copies::{self, Generation},
    error::Result,
    layout::Route,
    model::{S3Path, Table, TableId},
    plan::{self, table_layout},
};

/// The tables made from loose files whose queries also read the folder `inner`.
pub(super) fn tables_above(cx: &Context, index: &TableIndex, inner: &S3Path) -> Vec<(TableId, S3Path)> {
    let is_inferred = |root: &S3Path| {
        cx.config.source_for(root).is_some_and(|source| {
            source.mapping.root == Root::Inferred && !matches!(source.mapping.folders, Folders::Layout { .. })
        })
    };
    (index.above(inner))
        .filter(|table| table.is_from_loose_files && is_inferred(&table.root))
        .filter(|table| table_layout::is_visible_from(&table.root, inner))
        .map(|table| (table.id.clone(), table.root.clone()))
        .collect()
}

/// Makes way for a table at `inner`.
pub(super) async fn deprecate_tables_above(
    cx: &Context,
    index: &Mutex<TableIndex>,
    inner: &S3Path,
) -> Result<()> {
    let above = tables_above(cx, &lock(index), inner);
    for (id, root) in above {
        let rechecks = Rechecks::before_write(cx, &folder::files_in(cx, &root).await?.files).await?;
        let why = format!("It was made from loose files, and also reads the table at {inner}.");
        if set_deprecation(cx, index, &id, Some(&why)).await? {
            rechecks.after_write(cx, &folder::files_in(cx, &root).await?.files).await?;
        }
    }
    Ok(())
}

/// Marks a table that was made from loose files, or with `None` clears the mark. Says whether that changed it.
pub(super) async fn set_deprecation(
    cx: &Context,
    index: &Mutex<TableIndex>,
    id: &TableId,
    why: Option<&str>,
) -> Result<bool> {
    retry_lost_races(|| async {
        let Some(before) = cx.catalog().table(id).await? else { return Ok(false) };
        let changes = table_layout::is_from_loose_files(&before)
            && table_layout::deprecation(&before).is_some() != why.is_some();
        let mut after = before.clone();
        if changes {
            table_layout::set_deprecation(&mut after, why);
            cx.writer.update_table(&before, &after).await?;
        }
        lock(index).add_written(&after);
        Ok(changes)
    })
    .await
}

/// Whether this key lies in a partition's folder of a table that might be given partition keys. Costs no call.
pub(super) fn may_add_keys(cx: &Context, table: &Table, root: &S3Path, route: &Route) -> bool {
    table.partition_keys.is_empty()
        && route.root == *root
        && !route.keys.is_empty()
        && !route.fixed_keys
        && !cx.table_cache.stays_unpartitioned(&table.id)
        && !copies::is_switching(table)
        && table_layout::may_gain_keys(table)
}

/// Gives an unpartitioned table the keys of these files, if it was made from a few stray files beside their
/// partitions. Says whether it did.
pub(super) async fn add_partition_keys(
    cx: &Context,
    table: &Table,
    root: &S3Path,
    files: &[SampledFile],
) -> Result<bool> {
    let mut routes = files.iter().map(|file| &file.object.route);
    let Some(route) = routes.find(|route| may_add_keys(cx, table, root, route)) else { return Ok(false) };
    let listing = folder::files_below(cx, root).await?;
    let (loose, partitioned): (Vec<_>, Vec<_>) = listing
        .files
        .iter()
        .filter(|file| file.route.identity() == (root, None))
        .partition(|file| file.route.keys.is_empty());
    // Queries read every file of the folder now, so each must be registered again under the new keys.
    if !listing.is_complete || !table_layout::are_strays(loose.iter().map(|file| file.path())) {
        cx.table_cache.keep_unpartitioned(&table.id);
        return Ok(false);
    }
    let siblings: Vec<_> = partitioned.iter().map(|file| file.sibling()).collect();
    let Ok(layout) = table_layout::infer_table_layout(route, &siblings) else { return Ok(false) };
    let typical = partitioned.iter().copied().filter(|file| layout.typical.contains(file.path())).collect();
    let Some((first, schema)) = folder::first_to_define_a_table(cx, typical).await? else { return Ok(false) };
    let mut template = Table { partition_keys: layout.keys, ..table.clone() };
    // Copies were made for the loose files' sake. The table gets new ones if the real data calls for them.
    if copies::reads_copies(table) {
        template = copies::switched_back(&template);
        copies::mark_automatic(&mut template);
    }
    let Ok(partition_ref) = &first.route.fit(first.path(), root, &template.partition_keys) else {
        return Ok(false);
    };
    let file = plan::File { path: first.path(), partition_ref, content: Ok(&schema), source: &route.source };
    let Some(after) = plan::redefine::redefined(&template, &[file]) else { return Ok(false) };

    let others = |mut listed: Vec<FolderFile>| {
        listed.retain(|other| files.iter().all(|file| file.object.path() != other.path()));
        listed
    };
    let rechecks = Rechecks::before_write(cx, &others(listing.files)).await?;
    cx.writer.update_table(table, &after).await?;
    rechecks.after_write(cx, &others(folder::files_below(cx, root).await?.files)).await?;
    if let Some(generation) = Generation::in_use(table) {
        cleanup::schedule(cx, &table.id, generation.table_folder(), generation.number() + 1).await?;
    }
    if route.source.partition_index {
        cx.catalog().create_partition_index(&after).await?;
    }
    Ok(true)
}
