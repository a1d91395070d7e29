//! Goes through a table's partitions, for the stale and the empty ones that no listed file leads to.

use futures::{StreamExt, TryStreamExt, stream};

use super::{Audit, Context, Difference, Kind, Mode, SeenFiles};
use crate::{
    config::DeleteRule,
    copies::{originals_of, root_of},
    error::Result,
    model::{ObjectEvent, Partition, Table, TableId},
    ops::{self, Scope},
    plan::{
        PartitionSync,
        state::{EMPTY_SINCE_KEY, InferenceState},
    },
    report::{Change, Report, Verdict},
};

const PROBES_AT_ONCE: usize = 32;

pub(super) async fn check(cx: &Context<'_>, id: &TableId, seen: &SeenFiles, audit: &mut Audit) -> Result<()> {
    let catalog = &*cx.real.services().catalog;
    // Read again, since a repair may have changed it.
    let Some(table) = &catalog.table(id).await? else { return Ok(()) };
    let sync = PartitionSync::new(table);
    let is_stale = |partition: &&Partition| sync.if_stale(partition).is_some();
    let pages_in_scope = || {
        ops::partitions(catalog, id).map_ok(|mut page| {
            page.retain(|partition| is_in_scope(cx.scope, table, partition));
            page
        })
    };

    let split_from = match InferenceState::split_from(table) {
        Some(name) => catalog.table(&TableId::new(&id.database, name)).await?.map(|main| main.id),
        None => None,
    };

    let mut stale = 0;
    let mut pages = pages_in_scope();
    while let Some(page) = pages.try_next().await? {
        if cx.progress.is_stopped() {
            return Ok(());
        }
        audit.partitions_checked += page.len() as u64;
        if super::has_copies(table) {
            continue;
        }
        for partition in page.iter().filter(is_stale) {
            let is_new =
                audit.drift.add(Difference::in_partition(Kind::StaleDescriptor, id, partition), false);
            stale += usize::from(is_new);
        }
        if let Some(main) = &split_from {
            let values: Vec<_> = page.iter().map(|partition| partition.values.clone()).collect();
            for partition in catalog.partitions(main, &values).await? {
                audit.drift.add(Difference::in_partition(Kind::DuplicatePartition, id, &partition), false);
            }
        }
        if cx.source_of(table).is_some_and(|source| source.on_delete != DeleteRule::Ignore) {
            let removals = find_empty(cx, id, &page, seen, audit).await;
            if cx.mode != Mode::Check && !removals.is_empty() {
                repair_empty(cx, id, removals, audit).await;
            }
        }
    }
    if stale > 0 && cx.mode != Mode::Check {
        audit.summary.add_changes(cx.writer.sync_partitions(id).await?);
        if cx.repairs() {
            let add_stale = async |count, page: Vec<_>| Ok(count + page.iter().filter(is_stale).count());
            let left = pages_in_scope().try_fold(0, add_stale).await?;
            audit.drift.count_repaired(id, Kind::StaleDescriptor, stale.saturating_sub(left));
        }
    }
    Ok(())
}

/// An audit of a whole table covers its partitions wherever they lie.
fn is_in_scope(scope: &Scope, table: &Table, partition: &Partition) -> bool {
    [root_of(table), originals_of(table, partition)].iter().flatten().any(|folder| scope.covers(folder))
}

/// Reports the empty partitions that are not marked so, and returns a removal event for each.
async fn find_empty(
    cx: &Context<'_>,
    id: &TableId,
    page: &[Partition],
    seen: &SeenFiles,
    audit: &mut Audit,
) -> Vec<ObjectEvent> {
    let unmarked = page.iter().filter(|partition| !partition.parameters.contains_key(EMPTY_SINCE_KEY));
    let unseen: Vec<_> = unmarked
        .filter_map(|partition| Some((partition, partition.descriptor.folder()?)))
        .filter(|(_, folder)| !seen.has_files(folder))
        .collect();
    // A file may have landed since the listing, or lie outside it.
    let probes = stream::iter(&unseen).map(|(_, folder)| cx.real.is_empty(folder)).buffered(PROBES_AT_ONCE);
    let answers: Vec<_> = probes.collect().await;

    let file_name = seen.file_name(id).unwrap_or("removed");
    let mut removals = Vec::new();
    for ((partition, folder), is_empty) in unseen.into_iter().zip(answers) {
        match is_empty {
            Ok(false) => {}
            Ok(true) => {
                if audit.drift.add(Difference::in_partition(Kind::EmptyPartition, id, partition), false) {
                    removals.push(ObjectEvent::removed(folder.join(file_name)));
                }
            }
            Err(error) => audit.could_not_check(Some(folder), &error),
        }
    }
    removals
}

/// The pipeline marks or drops each partition, as it would have if the removal's event had arrived.
async fn repair_empty(cx: &Context<'_>, id: &TableId, removals: Vec<ObjectEvent>, audit: &mut Audit) {
    let mut report: Report = cx.writer.process(removals, None).await;
    if cx.repairs() {
        let changed = report.changes.iter().filter_map(|change| match change {
            Change::PartitionUpdated { after, .. } => Some(&after.values),
            Change::PartitionDeleted { values, .. } => Some(values),
            _ => None,
        });
        let repaired: foldhash::HashSet<_> = changed.collect();
        audit.drift.count_repaired(id, Kind::EmptyPartition, repaired.len());
    }
    // The removed objects are made up, so only their failures are worth reporting.
    report.outcomes.retain(|outcome| outcome.verdict == Verdict::Retry);
    audit.summary.add(report);
}
