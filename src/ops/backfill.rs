//! Registers what is already in the lake.

use std::{sync::Arc, time::Duration};

use serde::Serialize;

use super::{
    Progress, RunStatus, Scope, batches::Batch, even_sample::EvenSample, listing::Lister,
    runner::run_batches, summary::Summary,
};
use crate::{
    copies,
    error::{Error, ErrorKind, Result},
    layout::{self, Placement, Route},
    message::{self, OwnMessage},
    model::{ObjectEvent, S3Path, Table},
    pipeline::Registrar,
    queue::Queue,
    report::{Change, Report, Verdict},
    store::{Listed, StorageClass},
};

/// Few enough that a function given a full batch of such messages still finishes in time.
const OBJECTS_PER_MESSAGE: usize = 10;
/// A table is inferred afresh from between this many files and twice as many.
const REDEFINE_SAMPLE: usize = 99;

/// Puts every object of the scope through the pipeline, and gives each report to `collect` in key order, with
/// the folders of the cold files that were left out.
pub(super) async fn process(
    registrar: &Registrar,
    scope: &Scope,
    progress: &Progress,
    mut collect: impl FnMut(Report, Vec<S3Path>),
) -> RunStatus {
    let work = |Batch { objects, unread_folders, .. }| {
        let registrar = registrar.clone();
        async move {
            let mut report = registrar.process(objects, None).await;
            // If all of a table's files are held or queued, it is not created. Group them under the name it would have.
            for held in report
                .outcomes
                .iter_mut()
                .filter(|outcome| matches!(outcome.verdict, Verdict::Held | Verdict::Queued))
            {
                held.table =
                    held.table.take().or_else(|| super::implied_table(registrar.config(), &held.object.path));
            }
            (report, unread_folders)
        }
    };
    run_batches(registrar, scope, progress, work, |(report, unread_folders)| {
        collect(report, unread_folders);
        Ok(())
    })
    .await
}

/// Safe to stop and to run again: what is registered already is only checked.
pub async fn backfill(
    registrar: &Registrar,
    scope: &Scope,
    progress: &Progress,
    summary: &mut Summary,
) -> RunStatus {
    let mut status = process(registrar, scope, progress, |report, _| summary.add(report)).await;
    if summary.objects.retry > 0 {
        // Resuming with `--start-after` would skip the objects that failed.
        status.reached = None;
    }
    // Batches run concurrently, so the last reported definition may not be the current one.
    for changed in summary.tables.values_mut().filter(|table| table.after.is_some()) {
        if let Ok(Some(table)) = registrar.services().catalog.table(&changed.table).await {
            changed.after = Some(table);
        }
    }
    status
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
    progress: &Progress,
    queue: Option<Arc<dyn Queue>>,
) -> (Enqueued, RunStatus) {
    let work = |Batch { mut objects, .. }| {
        let (registrar, queue) = (registrar.clone(), queue.clone());
        async move {
            objects.retain(|object| {
                !matches!(layout::place(registrar.config(), &object.path), Placement::Ignored { .. })
            });
            let runs = objects.chunks(OBJECTS_PER_MESSAGE).flat_map(message::runs);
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
    let status = run_batches(registrar, scope, progress, work, |(sizes, results)| {
        for (size, _) in sizes.iter().zip(&results).filter(|(_, result)| result.is_ok()) {
            sent.objects += size;
            sent.messages += 1;
        }
        results.into_iter().collect()
    })
    .await;
    (sent, status)
}

/// Infers the one table in the scope afresh, from files spread evenly over it. The scope then grows to the
/// whole table, because every file has to be checked against the new definition.
pub async fn redefine(registrar: &Registrar, scope: &mut Scope) -> Result<Vec<Change>> {
    let resource = scope.to_string();
    let refuse = |detail: String| Error::new(ErrorKind::Invalid, "redefine", &resource, detail);
    let mut lister = Lister::new(registrar.services().store.clone(), &scope.prefixes, None);
    let mut chosen: Option<Table> = None;
    let mut sample = EvenSample::new(REDEFINE_SAMPLE);
    let (mut latest, mut has_table) = (None::<Route>, false);
    let is_readable = |object: &Listed| object.size > 0 && object.storage_class != StorageClass::Archive;
    while let Some(objects) = lister.next().await? {
        for object in objects.into_iter().filter(is_readable) {
            let Placement::Data(route) = layout::place(registrar.config(), &object.path) else { continue };
            if latest.as_ref().is_none_or(|latest| latest.identity() != route.identity()) {
                let table = registrar.locate(&object.path, &route).await?.table;
                (latest, has_table) = (Some(route), table.is_some());
                if let (Some(first), Some(other)) = (&chosen, &table)
                    && first.id != other.id
                {
                    return Err(refuse(format!(
                        "both {} and {} lie there; name one table's folder",
                        first.id, other.id
                    )));
                }
                chosen = chosen.or(table);
            }
            if has_table {
                sample.add(ObjectEvent::created(object.path, Some(object.size)));
            }
        }
    }
    let table = chosen.ok_or_else(|| refuse("no file there belongs to a table in the catalog".to_owned()))?;
    scope.prefixes.extend(copies::root_of(&table));
    registrar.redefine(&table.id, sample.items().cloned().collect()).await
}
