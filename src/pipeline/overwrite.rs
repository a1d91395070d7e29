//! Lets a table follow when all of its files have been replaced by ones with another schema.
//!
//! If the only file `sku,price` becomes `sku,qty,price`, holding it helps nobody: queries already read it, and
//! `price` returns the quantity. So when files are held for being unlike their table, one listing and a bounded
//! number of samples look for a file that the table still reads. If there is none, it is inferred afresh.

use super::{context::Context, object::PlacedFile, table_files::TableFiles, tasks::cascade};
use crate::{
    error::{ErrorKind, Result},
    format::ReadHint,
    layout::{self, Placement},
    model::{S3Path, Table},
    plan::{
        self, Decision,
        redefine::{Overwritten, is_misfit, may_follow_overwrite, reads_any},
        table_layout::{self, Sibling},
    },
    store::ListRequest,
};

const MAX_KEYS: usize = 1000;
const MAX_FILES: usize = 200;
/// In all the files together, whose schemas are in memory at once.
const MAX_COLUMNS: usize = 100_000;

/// Returns whether the table was redefined. The files must then be planned again, and carry a note about it.
pub(super) async fn follow(
    cx: &Context,
    table: &Table,
    files: &mut [PlacedFile],
    decisions: &[Decision],
) -> Result<bool> {
    let Some(misfit) = decisions.iter().position(is_misfit) else { return Ok(false) };
    if !may_follow_overwrite(table, &files[misfit].file.object.route.source) {
        return Ok(false);
    }
    let overwritten = match probe(cx, table).await {
        Ok(Some(overwritten)) if overwritten.table != *table => overwritten,
        Err(error) if error.kind == ErrorKind::Transient => return Err(error),
        // What cannot be listed or read may be of the old schema.
        _ => return Ok(false),
    };
    write(cx, table, &overwritten).await?;
    for (placed, decision) in files.iter_mut().zip(decisions) {
        if let (Ok(schema), Decision::Held(causes)) = (&mut placed.file.content, decision) {
            schema.findings.extend(causes.first().map(Overwritten::note));
        }
    }
    Ok(true)
}

async fn probe(cx: &Context, table: &Table) -> Result<Option<Overwritten>> {
    let Some(root) = table.descriptor.folder() else { return Ok(None) };
    let Some(files) = all_files(cx, table, &root).await? else { return Ok(None) };
    let sample = |files, hint| TableFiles::sample(cx, files, &root, &table.partition_keys, hint);
    // The oldest file nearly always settles it.
    let (oldest, rest) = files.split_at(files.len().min(1));
    for files in std::iter::once(oldest).chain(rest.chunks(16)) {
        if reads_any(table, &sample(files, plan::read_hint(table, &table.descriptor)).await?.to_plan()) {
            return Ok(None);
        }
    }
    Ok(Overwritten::new(table, &sample(&files, ReadHint::Nothing).await?.to_plan()))
}

/// The table's data files, the oldest first; `None` if there are too many to look at.
async fn all_files(cx: &Context, table: &Table, root: &S3Path) -> Result<Option<Vec<Sibling>>> {
    let mut listing = cx.store().list(root, ListRequest::deep(MAX_KEYS)).await?;
    listing.objects.retain(|object| object.size > 0);
    listing.objects.sort_by_key(|object| object.modified_ms);
    let files =
        listing.objects.into_iter().filter_map(|object| match layout::place(&cx.config, &object.path) {
            Placement::Data(route) if route.member.as_deref() == table_layout::member(table) => {
                Some(Sibling { path: object.path, route, in_batch: false })
            }
            _ => None,
        });
    let files: Vec<_> = files.collect();
    let limit = MAX_FILES.min(MAX_COLUMNS / table.descriptor.columns.len().max(1));
    Ok((listing.next.is_none() && files.len() <= limit).then_some(files))
}

async fn write(cx: &Context, before: &Table, overwritten: &Overwritten) -> Result<()> {
    let mut after = overwritten.table.clone();
    let is_partitioned = !after.partition_keys.is_empty();
    cascade::update_table(cx, before, &mut after, is_partitioned).await?;
    cx.table_cache.forget(&after.id);
    if is_partitioned {
        cascade::sweep(cx, &after.id, None, None, usize::MAX, &|sync, partition| match overwritten
            .rewrite(partition)
        {
            Some(rewritten) => (rewritten != *partition).then_some(rewritten),
            None => sync.if_redefined(partition, before),
        })
        .await?;
        cascade::start(cx, &after).await?;
    }
    Ok(())
}
