//! Registers what is already in the lake.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use super::{Ending, Scope, Watch, listing::Walk, summary::Summary, sweep::sweep};
use crate::{
    error::{Error, ErrorKind, Result},
    layout::{self, Placement},
    message::{self, OwnMessage},
    model::{ObjectEvent, S3Path, Table},
    pipeline::Registrar,
    queue::Queue,
    report::{Change, Report, Verdict},
};

/// Few enough that a function given a full batch of such messages still finishes in time.
const OBJECTS_A_MESSAGE: usize = 10;
/// A table is inferred afresh from between this many files and twice as many.
const REDEFINE_SAMPLE: usize = 99;

/// Puts every object of the scope through the pipeline, and gives each report to `collect` in key order.
pub(super) async fn process(
    registrar: &Registrar,
    scope: &Scope,
    watch: &Watch,
    mut collect: impl FnMut(Report),
) -> Ending {
    let work = |objects| {
        let registrar = registrar.clone();
        async move {
            let mut report = registrar.process(objects, None).await;
            // A table whose files are all held is never created, and its holds still belong together.
            for held in report.outcomes.iter_mut().filter(|outcome| outcome.verdict == Verdict::Held) {
                held.table =
                    held.table.take().or_else(|| super::implied_table(registrar.config(), &held.object.path));
            }
            report
        }
    };
    sweep(registrar, scope, watch, work, |report| {
        collect(report);
        Ok(())
    })
    .await
}

/// Safe to stop and to run again: what is registered already is only checked.
pub async fn backfill(registrar: &Registrar, scope: &Scope, watch: &Watch, tally: &mut Summary) -> Ending {
    let mut ending = process(registrar, scope, watch, |report| tally.add(report)).await;
    if tally.objects.retry > 0 {
        // Resuming from there would pass over the objects that failed.
        ending.reached = None;
    }
    // Batches ran side by side, so the last to report need not have been the last to write.
    for changed in tally.tables.values_mut().filter(|table| table.after.is_some()) {
        if let Ok(Some(table)) = registrar.services().catalog.table(&changed.table).await {
            changed.after = Some(table);
        }
    }
    ending
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Enqueued {
    pub objects: u64,
    pub messages: u64,
}

/// Sends the keys to the function's queue, leaving out those that it would ignore. Without a queue it only counts.
pub async fn enqueue(
    registrar: &Registrar,
    scope: &Scope,
    watch: &Watch,
    queue: Option<Arc<dyn Queue>>,
) -> (Enqueued, Ending) {
    let work = |mut objects: Vec<ObjectEvent>| {
        let (registrar, queue) = (registrar.clone(), queue.clone());
        async move {
            objects.retain(|object| {
                !matches!(layout::place(registrar.config(), &object.path), Placement::Ignored { .. })
            });
            let runs = objects.chunks(OBJECTS_A_MESSAGE).flat_map(message::runs);
            let (sizes, bodies): (Vec<_>, Vec<_>) = runs
                .map(|run| (run.len() as u64, OwnMessage::Objects { objects: run.to_vec() }.to_body()))
                .unzip();
            let results = match queue {
                Some(queue) => queue.send(&bodies, Duration::ZERO).await,
                None => vec![Ok(()); bodies.len()],
            };
            (sizes, results)
        }
    };
    let mut sent = Enqueued::default();
    let ending = sweep(registrar, scope, watch, work, |(sizes, results)| {
        for (size, _) in sizes.iter().zip(&results).filter(|(_, result)| result.is_ok()) {
            sent.objects += size;
            sent.messages += 1;
        }
        results.into_iter().collect()
    })
    .await;
    (sent, ending)
}

/// Infers the one table in the scope afresh, from files spread evenly over it. The scope then grows to the
/// whole table, because every file has to be checked against the new definition.
pub async fn redefine(registrar: &Registrar, scope: &mut Scope) -> Result<Vec<Change>> {
    let resource = scope.to_string();
    let refuse = |detail: String| Error::new(ErrorKind::Invalid, "redefine", &resource, detail);
    let mut walk = Walk::new(registrar.services().store.clone(), &scope.prefixes, None);
    let mut chosen: Option<Table> = None;
    let mut sample = Spread::new();
    let (mut root, mut root_has_table) = (S3Path::default(), false);
    while let Some(objects) = walk.next().await? {
        for object in objects.into_iter().filter(|object| object.size > 0) {
            let Placement::Data(route) = layout::place(registrar.config(), &object.path) else { continue };
            if route.root != root {
                let table = registrar.locate(&object.path, &route).await?.table;
                (root, root_has_table) = (route.root, table.is_some());
                if let Some((first, other)) =
                    chosen.as_ref().zip(table.as_ref()).filter(|(a, b)| a.id != b.id)
                {
                    return Err(refuse(format!(
                        "both {} and {} lie there; name one table's folder",
                        first.id, other.id
                    )));
                }
                chosen = chosen.or(table);
            }
            if root_has_table {
                sample.add(ObjectEvent::created(object.path, Some(object.size)));
            }
        }
    }
    let table = chosen.ok_or_else(|| refuse("no file there belongs to a table in the catalog".to_owned()))?;
    scope.prefixes.extend(table.descriptor.folder());
    registrar.redefine(&table.id, sample.finish()).await
}

/// An even sample of a sequence of unknown length, with its first and last items.
struct Spread<T> {
    kept: Vec<T>,
    last: Option<T>,
    seen: u64,
    halvings: u32,
}

impl<T> Spread<T> {
    fn new() -> Self {
        Self { kept: Vec::new(), last: None, seen: 0, halvings: 0 }
    }

    fn add(&mut self, item: T) {
        self.last = None;
        if self.seen.trailing_zeros() >= self.halvings {
            self.kept.push(item);
        } else {
            self.last = Some(item);
        }
        self.seen += 1;
        if self.kept.len() > 2 * REDEFINE_SAMPLE {
            self.kept = std::mem::take(&mut self.kept).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
    }

    fn finish(mut self) -> Vec<T> {
        self.kept.extend(self.last);
        self.kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_is_even_and_keeps_both_ends() {
        for (length, step) in [(3, 1), (198, 1), (199, 2), (1000, 8)] {
            let mut spread = Spread::new();
            (0..length).for_each(|n| spread.add(n));
            let mut expected: Vec<_> = (0..length).step_by(step).chain([length - 1]).collect();
            expected.dedup();
            assert_eq!(spread.finish(), expected);
        }
    }
}
