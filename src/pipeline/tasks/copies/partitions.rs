//! Keeps a table's partitions below its location, wherever that is now.

use foldhash::HashMap;

use crate::{
    config::Source,
    copies,
    error::{ErrorKind, Result},
    layout::PartitionRef,
    model::{Fetched, Partition, StorageDescriptor, Table},
    pipeline::{context::Context, load::partition_page_size},
    plan::{PartitionValues, state::EMPTY_SINCE_KEY},
    report::Change,
};

/// Makes these partitions, which have copies, readable.
pub async fn register<'a>(
    cx: &Context,
    table: &Table,
    wanted: impl IntoIterator<Item = &'a PartitionRef>,
    registered: &HashMap<PartitionValues, Partition>,
    source: &Source,
) -> Result<()> {
    let (Some(root), Some(folder)) = (copies::root_of(table), table.descriptor.folder()) else {
        return Ok(());
    };
    let (mut create, mut update) = (Vec::new(), Vec::new());
    for partition_ref in wanted.into_iter().filter(|partition_ref| !partition_ref.values.is_empty()) {
        if let Some(before) = registered.get(&partition_ref.values) {
            let mut after = copies::repointed(table, before).unwrap_or_else(|| before.clone());
            after.parameters.remove(EMPTY_SINCE_KEY);
            update.extend((after != *before).then(|| (before.clone(), after)));
        } else if !cx.withholds(source, &table.id, &partition_ref.values, &partition_ref.location) {
            let location = folder.join(partition_ref.location.below(&root).unwrap_or_default()).to_string();
            let descriptor =
                StorageDescriptor { location, fetched: Fetched::default(), ..table.descriptor.clone() };
            create.push(Partition {
                values: partition_ref.values.clone(),
                descriptor,
                ..Partition::default()
            });
        }
    }
    let (created, updated) = tokio::join!(
        cx.writer.create_partitions(table, &create, source.register_with),
        cx.writer.update_partitions(&table.id, &update)
    );
    // A partition that someone else has just added or dropped is a lost race, so the caller reads it again.
    created.into_iter().chain(updated).collect()
}

/// Repoints one page of partitions, and returns the cursor of the next.
pub async fn repoint_page(cx: &Context, table: &Table, cursor: Option<String>) -> Result<Option<String>> {
    let limit = partition_page_size(table);
    let page = match cx.catalog().scan_partitions(&table.id, limit, cursor.clone()).await {
        // A cursor can expire while its message waits.
        Err(error) if error.kind == ErrorKind::Invalid && cursor.is_some() => {
            cx.catalog().scan_partitions(&table.id, limit, None).await?
        }
        page => page?,
    };
    repoint_strays(cx, table, &page.items).await?;
    Ok(page.next)
}

pub async fn repoint_all(cx: &Context, table: &Table) -> Result<()> {
    let mut cursor = repoint_page(cx, table, None).await?;
    while cursor.is_some() {
        cursor = repoint_page(cx, table, cursor).await?;
    }
    Ok(())
}

/// Repoints those partitions that read originals or a generation which their table has left. Says whether any did.
pub async fn repoint_strays(
    cx: &Context,
    table: &Table,
    partitions: impl IntoIterator<Item = &Partition>,
) -> Result<bool> {
    let repointed: Vec<_> =
        partitions.into_iter().filter_map(|partition| if_stray(cx, table, partition)).collect();
    if repointed.is_empty() {
        return Ok(false);
    }
    let mut errors =
        cx.catalog().update_partitions(&table.id, &repointed).await.into_iter().filter_map(Result::err);
    if let Some(error) = errors.find(|error| error.kind != ErrorKind::NotFound) {
        return Err(error);
    }
    cx.writer.record([Change::PartitionsCascaded { table: table.id.clone(), count: repointed.len() }]);
    Ok(true)
}

/// The partition as it should be, if it reads originals or a generation which its table has left.
pub fn if_stray(cx: &Context, table: &Table, partition: &Partition) -> Option<Partition> {
    let is_ours_to_move = copies::reads_copies(table)
        || partition.descriptor.folder().is_some_and(|folder| cx.config.is_copy(&folder));
    if is_ours_to_move { copies::repointed(table, partition) } else { None }
}
