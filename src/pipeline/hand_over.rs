//! The last stage: what takes a whole file goes to the worker. The worker itself, and commands, do it here.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use futures::{FutureExt, StreamExt, stream};
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{
    context::Context,
    deadline::OUT_OF_TIME,
    load::existing_table,
    object::{Announced, Decided, RoutedObject},
    race::{lock, retry_lost_races},
    services::Worker,
    tasks::copies::{
        begin,
        reconcile::{Reconciled, copies_unavailable, reconcile},
        survey::Member,
        switch,
    },
};
use crate::{
    copies::{self, CopyStatus, Work},
    error::Result,
    finding::{Code, Finding},
    layout,
    message::FollowUp,
    model::{ObjectChange, S3Path, Table, TableId},
    queue::MAX_DELAY,
    report::{Outcome, Verdict},
};

const COPIES_AT_ONCE: usize = 32;

/// An object with its verdict so far, and the work that remains.
struct Pending<'a> {
    object: &'a Arc<RoutedObject>,
    decided: Decided,
    work: Work,
}

/// Returns the same objects' verdicts, after their work has been queued or done.
pub(super) async fn hand_over(
    cx: &Context,
    objects: &[Arc<RoutedObject>],
    verdicts: Vec<Decided>,
) -> Vec<Decided> {
    let by_position: HashMap<_, _> = objects.iter().map(|object| (object.position, object)).collect();
    let (mut done, mut to_send, mut by_table) = (Vec::new(), Vec::new(), IndexMap::<_, Vec<_>>::new());
    for mut decided in verdicts {
        let object = by_position.get(&decided.position).copied();
        let Some((object, work)) =
            object.and_then(|object| Some((object, remaining_work(cx, object, &decided)?)))
        else {
            object.into_iter().for_each(|object| advise(cx, object, &mut decided));
            done.push(decided);
            continue;
        };
        match (&decided.table, work) {
            (Some((id, _)), Work::Copy) if matches!(cx.services.worker, Worker::Absent) => {
                let held = object.held(vec![copies_unavailable(id)]);
                done.push(decided.replaced_by(held));
            }
            _ if matches!(cx.services.worker, Worker::Absent) => done.push(decided),
            (Some((id, _)), Work::Copy | Work::Switch) if cx.reads_whole_files() => {
                by_table.entry(id.clone()).or_default().push(Pending { object, decided, work });
            }
            _ => to_send.push(Pending { object, decided, work }),
        }
    }
    done.extend(send(cx, to_send).await);
    for (id, pending) in by_table {
        done.extend(copy_here(cx, &id, pending).boxed().await);
    }
    done
}

fn remaining_work(cx: &Context, object: &RoutedObject, decided: &Decided) -> Option<Work> {
    if decided.outcome.verdict == Verdict::Queued {
        return Some(Work::Copy);
    }
    let (_, status) = decided.table.as_ref()?;
    match copies::work_for(&cx.config, &object.route.source, *status, &decided.outcome)? {
        Work::Check if cx.reads_whole_files() || cx.only_samples => None,
        Work::LookAgain if object.has_waited || !cx.scheduler.has_worker_queue() => Some(Work::Switch),
        work => Some(work),
    }
}

/// Tells the owner of a held file that a copy would cure it.
fn advise(cx: &Context, object: &RoutedObject, decided: &mut Decided) {
    let table = decided.table.as_ref().map(|(id, status)| (id, *status));
    if let Outcome { verdict: Verdict::Held, findings, .. } = &mut decided.outcome
        && let Some(cause) = findings.first_mut().filter(|cause| cause.code.cured_by_copy())
        && let Some(advice) = copies::advice(&cx.config, &object.route.source, table)
    {
        cause.fix = format!("{} {advice}", cause.fix);
    }
}

async fn send(cx: &Context, pending: Vec<Pending<'_>>) -> Vec<Decided> {
    let (later, now): (Vec<_>, Vec<_>) =
        pending.into_iter().partition(|pending| pending.work == Work::LookAgain);
    let events: Vec<_> = now.iter().map(|pending| pending.object.event.clone()).collect();
    let waiting: Vec<&Announced> = later.iter().map(|pending| &pending.object.announced).collect();
    let sends = async {
        tokio::join!(
            cx.scheduler.send_objects_to_worker(&events, Duration::ZERO),
            look_again_later(cx, &waiting)
        )
    };
    let results: Vec<_> = match cx.deadline.run(sends).await {
        Some((sent, delayed)) => {
            sent.into_iter().chain(delayed).map(|sent| sent.map_err(|error| error.to_string())).collect()
        }
        None => vec![Err(OUT_OF_TIME.to_owned()); events.len() + waiting.len()],
    };
    let verdict = |(Pending { object, decided, work }, sent): (Pending, Result<(), String>)| match (
        sent,
        decided.outcome.findings.first(),
    ) {
        (Err(reason), _) => decided.replaced_by(object.retry(reason)),
        (Ok(()), Some(cause)) if decided.outcome.verdict == Verdict::Held && work != Work::LookAgain => {
            let queued = object.queued(Some(cause.code));
            decided.replaced_by(queued)
        }
        (Ok(()), _) => decided,
    };
    now.into_iter().chain(later).zip(results).map(verdict).collect()
}

async fn look_again_later(cx: &Context, objects: &[&Announced]) -> Vec<Result<()>> {
    let tasks = objects.iter().map(|object| FollowUp::LookAgain { objects: vec![object.event.clone()] });
    cx.scheduler.send_tasks_to_worker(tasks.collect(), MAX_DELAY).await
}

async fn copy_here(cx: &Context, id: &TableId, pending: Vec<Pending<'_>>) -> Vec<Decided> {
    let reason = match cx.deadline.run(try_copy_here(cx, id, &pending)).await {
        Some(Ok(verdicts)) => {
            let pairs = pending.into_iter().zip(verdicts);
            return pairs.map(|(pending, verdict)| pending.decided.replaced_by(verdict)).collect();
        }
        Some(Err(error)) => error.to_string(),
        None => OUT_OF_TIME.to_owned(),
    };
    pending
        .into_iter()
        .map(|Pending { object, decided, .. }| decided.replaced_by(object.retry(&reason)))
        .collect()
}

/// One verdict for each object.
async fn try_copy_here(cx: &Context, id: &TableId, pending: &[Pending<'_>]) -> Result<Vec<Decided>> {
    let may_switch = pending.iter().any(|pending| pending.work == Work::Switch);
    let mut table = match with_copies(cx, id, may_switch).await? {
        Ok(table) => table,
        Err(refusal) => return Ok(pending.iter().map(|pending| with_refusal(pending, &refusal)).collect()),
    };
    let members: Vec<_> = pending.iter().map(|pending| member(&table, pending.object)).collect();
    let reconciles: Vec<_> = (pending.iter().zip(&members))
        .map(|(pending, member)| {
            reconcile(cx, id, pending.object.path(), member.as_ref().ok().and_then(Option::as_ref)).boxed()
        })
        .collect();
    let results: Vec<_> = stream::iter(reconciles).buffered(COPIES_AT_ONCE).collect().await;
    if let Some((switching, _)) = results.iter().flatten().rfind(|(table, _)| copies::is_switching(table)) {
        switch::resume(cx, switching, false).await?;
        table = existing_table(cx, id).await?;
    }
    let is_switched = copies::reads_copies(&table) && !copies::is_switching(&table);
    let verdict = |((Pending { object, decided, .. }, member), result): (
        (&Pending, Result<Option<Member>, Finding>),
        Result<_>,
    )| {
        match (result, member) {
            (Err(error), _) => object.not_written(&error),
            (Ok((_, Reconciled::NoCopy(_))), _) if object.event.change == ObjectChange::Removed => {
                decided.clone()
            }
            (Ok(_), Err(mismatch)) => object.held(vec![mismatch]),
            (Ok((table, reconciled)), Ok(member)) => {
                let is_visible = is_switched || decided.outcome.verdict == Verdict::Registered;
                reconciled
                    .verdict(object, is_visible)
                    .in_table(&table, member.as_ref().map(|member| &member.partition_ref))
            }
        }
    };
    Ok(pending.iter().zip(members).zip(results).map(verdict).collect())
}

/// The table, after beginning its switch if that is needed. The finding says why it was not switched.
async fn with_copies(cx: &Context, id: &TableId, may_switch: bool) -> Result<Result<Table, Finding>> {
    retry_lost_races(|| async {
        let table = existing_table(cx, id).await?;
        if copies::has_copies(&table) || !may_switch {
            return Ok(Ok(table));
        }
        Ok(begin::automatically(cx, &table, &table).await?.map_or(Ok(table), Err))
    })
    .await
}

/// The object keeps its verdict, and its owner learns what to run.
fn with_refusal(pending: &Pending, refusal: &Finding) -> Decided {
    let Outcome { verdict, reason, checked, mut findings, .. } = pending.decided.outcome.clone();
    match findings.first_mut().filter(|_| verdict == Verdict::Held) {
        Some(cause) => {
            cause.fix =
                format!("{} Or read it from a clean copy: {} {}", cause.fix, refusal.message, refusal.fix)
        }
        None => findings.push(refusal.clone().into_note()),
    }
    let mut decided = pending.object.decided(verdict, reason, findings);
    decided.outcome.checked = checked;
    decided
}

/// `None` for a file in a folder that engines skip, and a finding for one whose key does not fit the table.
fn member(table: &Table, object: &Arc<RoutedObject>) -> Result<Option<Member>, Finding> {
    let partition_ref = object.route.fit(
        object.path(),
        &copies::root_of(table).unwrap_or_default(),
        &table.partition_keys,
    )?;
    let is_hidden = object.path().below(&partition_ref.location).is_some_and(layout::is_hidden);
    Ok((!is_hidden).then(|| Member { object: object.clone(), partition_ref }))
}

/// A manifest or an excluded file is ignored by its key, but engines read it all the same. If it stays, its table
/// is switched, because copies are made only of data files.
pub(super) async fn keep_strays_from_queries(
    cx: &Context,
    announced: &[Announced],
    verdicts: &mut [Decided],
) {
    if cx.config.copies.is_none() || matches!(cx.services.worker, Worker::Absent) {
        return;
    }
    let by_position: HashMap<_, _> = announced.iter().map(|object| (object.position, object)).collect();
    let since = Instant::now();
    for decided in verdicts
        .iter_mut()
        .filter(|decided| decided.outcome.findings.iter().any(|note| note.code == Code::READ_BY_ENGINES))
    {
        let Some(object) = by_position.get(&decided.position) else { continue };
        let handled = match object.has_waited || !cx.scheduler.has_worker_queue() {
            true => switch_around(cx, &object.event.path, since).await,
            false => {
                look_again_later(cx, &[object]).await.into_iter().collect::<Result<()>>().map(|()| false)
            }
        };
        match handled {
            Ok(true) => decided.outcome.findings.clear(),
            Ok(false) => {}
            Err(error) => *decided = object.retry(error),
        }
    }
}

/// Says whether the closest table around the path has copies, or is getting them.
async fn switch_around(cx: &Context, path: &S3Path, since: Instant) -> Result<bool> {
    let Some(source) = cx.config.source_for(path) else { return Ok(false) };
    let index = cx.table_indexes.get(&source.database, Some(since)).await?;
    let Some(id) = lock(&index).above(path).next().map(|table| table.id.clone()) else { return Ok(false) };
    let Some(table) = cx.catalog().table(&id).await? else { return Ok(false) };
    let status = CopyStatus::of(&table);
    let depth = copies::root_of(&table).and_then(|root| Some(path.below(&root)?.matches('/').count()));
    // Above the partitions' folders, no query reads it.
    let is_read = depth.is_some_and(|depth| depth > 0 || table.partition_keys.is_empty());
    if status.has_copies
        || !is_read
        || !status.switches_automatically(&cx.config, source)
        || cx.store().head(path).await?.is_none()
    {
        return Ok(status.has_copies);
    }
    if with_copies(cx, &id, true).await?.is_err() {
        return Ok(false);
    }
    switch::resume(cx, &existing_table(cx, &id).await?, false).await.map(|()| true)
}
