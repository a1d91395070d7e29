//! Finds out whether held objects are still wrong. It writes nothing.

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, stream};

use super::Conversions;
use crate::{
    config::CopyLimit,
    finding::Code,
    model::{ObjectEvent, S3Path, TableId},
    pipeline::Registrar,
    report::{Change, Outcome, Verdict},
};

const HEADS_AT_ONCE: usize = 32;
const BATCH_SIZE: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The object is gone, or it is right and the catalog has it.
    Resolved,
    /// Nothing is wrong with it now, but the function has yet to see it again.
    Fixed,
    /// It is still wrong, or could not be checked.
    Held,
}

/// The state of each object, which comes with the code that held it. Without `has_catalog`, only removals are seen.
pub async fn states(
    registrar: &Registrar,
    has_catalog: bool,
    objects: Vec<(ObjectEvent, Code)>,
) -> HashMap<S3Path, State> {
    let store = &registrar.services().store;
    let objects: HashMap<_, _> =
        objects.into_iter().map(|(object, code)| (object.path, (object.size, code))).collect();
    let heads: Vec<_> = stream::iter(&objects)
        .map(async |(path, held)| (path, held, store.head(path).await))
        .buffer_unordered(HEADS_AT_ONCE)
        .collect()
        .await;
    let (mut states, mut present) = (HashMap::default(), Vec::new());
    for (path, &(size, code), head) in heads {
        states.insert(path.clone(), if matches!(head, Ok(None)) { State::Resolved } else { State::Held });
        // A command has no time limit, so it would pass a file that is too large for the worker.
        if let Ok(Some(head)) = head
            && has_catalog
            && (code != Code::TOO_LARGE || size != Some(head.size))
        {
            present.push(ObjectEvent::created(path.clone(), Some(head.size)));
        }
    }
    present.sort_by(|a, b| a.path.cmp(&b.path));

    // The worker may have held a file for what lies past its sample, so one that passes is then read whole. The
    // limit keeps that from trying out the switch of its whole table.
    let mut config = registrar.config().clone();
    config.auto_copy_limit = CopyLimit { bytes: 0, files: 0 };
    let limited = Registrar::new(config, registrar.services().clone());
    let by_sample = super::dry_run(&limited, Conversions::Named).sampling();
    let whole = super::dry_run(&limited, Conversions::Tried);
    let mut lacking = Lacking::default();
    for batch in present.chunks(BATCH_SIZE) {
        let sampled = by_sample.process(batch.to_vec(), None).await.outcomes;
        let passed = sampled.into_iter().filter(passes).map(|outcome| outcome.object);
        let report = whole.process(passed.collect(), None).await;
        report.changes.into_iter().for_each(|change| lacking.add(change));
        for outcome in report.outcomes.into_iter().filter(passes) {
            // A file that this configuration ignores may be one that the deployed configuration does not.
            let is_in_catalog = outcome.verdict == Verdict::Registered && !lacking.concerns(&outcome);
            let is_resolved = is_in_catalog || outcome.object.size == Some(0);
            states.insert(outcome.object.path, if is_resolved { State::Resolved } else { State::Fixed });
        }
    }
    states
}

fn passes(outcome: &Outcome) -> bool {
    !matches!(outcome.verdict, Verdict::Held | Verdict::Retry)
}

/// What the dry run had to write, and the real catalog therefore lacks.
#[derive(Default)]
struct Lacking {
    tables: HashSet<TableId>,
    partitions: HashSet<(TableId, Vec<String>)>,
}

impl Lacking {
    fn add(&mut self, change: Change) {
        match change {
            Change::TableCreated { table } | Change::TableUpdated { after: table, .. } => {
                self.tables.insert(table.id)
            }
            Change::CopiesWritten { table, .. } => self.tables.insert(table),
            Change::PartitionCreated { table, values, .. } => self.partitions.insert((table, values)),
            Change::PartitionUpdated { table, after, .. } => self.partitions.insert((table, after.values)),
            _ => false,
        };
    }

    fn concerns(&self, outcome: &Outcome) -> bool {
        let values = outcome.partition.iter().map(|(_, value)| value.clone()).collect();
        let table = outcome.table.clone();
        table.is_none_or(|table| self.tables.contains(&table) || self.partitions.contains(&(table, values)))
    }
}
