//! Writes a plan: the table first, so that no partition is ahead of it, and then the partitions.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::{
    context::Context,
    folder::recheck,
    load::confirm_unchanged,
    naming,
    object::PlacedFile,
    scheduler::Wait,
    table_index::{TableIndex, is_split},
    tasks::cascade,
};
use crate::{
    config::ConflictRule,
    error::{Error, ErrorKind, Result},
    finding::Finding,
    layout::Route,
    model::{Table, TableId},
    plan::{Decision, PartitionValues, Plan, Rules},
};

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Existing {
        /// How many cascades this process had begun when the table was read.
        cascades_before: u64,
    },
    New {
        index: &'a Mutex<TableIndex>,
        /// Picks a free name. The sibling of a split has its name already.
        named_by: Option<&'a Route>,
    },
}

/// What came of writing each partition. An unpartitioned table counts as one partition with no values.
pub(super) type Committed = HashMap<PartitionValues, Result<Written>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Written {
    Settled,
    /// Partitions have no version, so another writer may have undone this write, or this one another's.
    Unverified,
}

/// Why a commit stopped short.
pub(super) enum Stopped {
    Failed(Error),
    /// The table may not be created.
    Refused(Finding),
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// `before` is the table that the plan was made from. A new table gets its final name here.
pub(super) async fn commit(
    cx: &Context,
    before: &Table,
    target: Target<'_>,
    plan: &mut Plan,
    files: &[PlacedFile],
) -> Result<Committed, Stopped> {
    let mut committed = Committed::default();
    let Some(source) = files.first().map(|placed| &placed.file.object.route.source) else {
        return Ok(committed);
    };
    let known_cascades = match (target, &mut plan.table) {
        (Target::New { .. }, None) => return Ok(committed),
        (Target::New { index, named_by }, Some(table)) => {
            let known_cascades = cx.cascades.begun();
            naming::create(cx, table, index, named_by, source.partition_index)
                .await?
                .map_err(Stopped::Refused)?;
            committed.insert(PartitionValues::new(), Ok(Written::Settled));
            known_cascades
        }
        (Target::Existing { cascades_before }, Some(table)) => {
            // An unpartitioned table is its own partition, and a file can land while its SerDe changes.
            if table.partition_keys.is_empty() && table.descriptor.serde != before.descriptor.serde {
                recheck_later(cx, files, &plan.decisions, |_| true).await?;
                committed.insert(PartitionValues::new(), Ok(Written::Unverified));
            }
            cascade::update_table(cx, before, table, plan.cascade).await?;
            cascades_before + u64::from(plan.cascade)
        }
        (Target::Existing { cascades_before }, None) => {
            if !plan.update.is_empty() {
                // The table and its partitions were read at the same time, so a partition may already have columns
                // that our copy of the table lacks. Writing the partition from that copy would set it back.
                confirm_unchanged(cx, before).await?;
            }
            cascades_before
        }
    };

    let table = plan.table.as_ref().unwrap_or(before);
    plan.create.retain(|new| {
        !cx.withholds(source, &table.id, &new.values, &new.descriptor.folder().unwrap_or_default())
    });
    // Another format may be opening the same partition in another table of a split.
    let is_contested = source.on_conflict == ConflictRule::Split;
    if is_contested && is_split(table) && !plan.create.is_empty() {
        let is_created = |values: &_| plan.create.iter().any(|partition| partition.values == *values);
        let first_files = files.iter().filter(|placed| is_created(&placed.partition_ref.values));
        schedule_recheck(cx, first_files.collect()).await?;
    }
    let (created, updated) = tokio::join!(
        cx.writer.create_partitions(table, &plan.create, source.register_with),
        update_partitions(cx, &table.id, plan, files)
    );
    let new_partitions = if cx.cascades.begun() == known_cascades && !is_contested {
        Written::Settled
    } else {
        Written::Unverified
    };
    for (partition, result) in plan.create.iter().zip(created) {
        committed.insert(partition.values.clone(), result.map(|()| new_partitions));
    }
    for ((_, partition), result) in plan.update.iter().zip(updated) {
        committed.insert(partition.values.clone(), result.map(|()| Written::Unverified));
    }

    let cascaded = match plan.cascade {
        true => cascade::start(cx, table).await,
        false if Rules::of(table, source).may_update_partitions => cascade::resume(cx, table).await,
        false => Ok(()),
    };
    // Whatever stopped the cascade, no file is held for it: their next delivery resumes it.
    cascaded.map_err(|error| Error { kind: ErrorKind::Transient, ..error })?;
    Ok(committed)
}

async fn update_partitions(cx: &Context, id: &TableId, plan: &Plan, files: &[PlacedFile]) -> Vec<Result<()>> {
    let updated: HashSet<_> = plan.update.iter().map(|(before, _)| &before.values).collect();
    if let Err(error) = recheck_later(cx, files, &plan.decisions, |values| updated.contains(values)).await {
        return vec![Err(error); plan.update.len()];
    }
    cx.writer.update_partitions(id, &plan.update).await
}

/// For the files that change the descriptor of one of these partitions.
async fn recheck_later(
    cx: &Context,
    files: &[PlacedFile],
    decisions: &[Decision],
    is_written: impl Fn(&PartitionValues) -> bool,
) -> Result<()> {
    let causes = files.iter().zip(decisions).filter(|(placed, decision)| {
        matches!(decision, Decision::Registered { changes_partition: true, .. })
            && is_written(&placed.partition_ref.values)
    });
    schedule_recheck(cx, causes.map(|(placed, _)| placed).collect()).await
}

/// Comes before the write, so that no crash can leave a write without its recheck.
async fn schedule_recheck(cx: &Context, files: Vec<&PlacedFile>) -> Result<()> {
    if !cx.scheduler.is_durable() {
        return Ok(());
    }
    let objects: Vec<_> = files.iter().map(|placed| placed.file.object.event.clone()).collect();
    recheck(cx, &objects, Wait::OtherWriters).await
}
