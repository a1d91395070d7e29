//! Runs one invocation: routes its events, runs each group's job, and then the follow-up work that was left inline.

use std::time::Duration;

use foldhash::HashMap;
use futures::{FutureExt, StreamExt, stream};

use super::{
    context::Context,
    cost_report::follow_manifests,
    deadline::OUT_OF_TIME,
    hand_over::{hand_over, keep_strays_from_queries},
    naming::wait_for_turn,
    object::{Announced, Decided, retry_all},
    register::register_group,
    route::{Group, Job, route},
    scheduler::Wait,
    slices::slices,
    tasks::{
        announce, audit, cascade,
        copies::{cleanup, switch},
        open_table, removal,
    },
};
use crate::{
    error::{Error, ErrorKind, Result},
    finding::Finding,
    message::FollowUp,
    model::ObjectEvent,
    report::{Outcome, Verdict},
};

const GROUPS_AT_ONCE: usize = 64;
const MAX_NOTES_ON_OTHERS: usize = 10;

/// Returns one outcome for each event, in order.
pub(super) async fn process(cx: &Context, events: Vec<Announced>) -> Vec<Outcome> {
    let (distinct, firsts) = without_repeats(&events);
    let (mut decided, groups) = route(&cx.config, &cx.table_cache, distinct);
    let runs: Vec<_> = groups.iter().map(|group| run_group(cx, group).boxed()).collect();
    let in_tables = stream::iter(runs).buffer_unordered(GROUPS_AT_ONCE).concat().await;
    keep_strays_from_queries(cx, &events, &mut decided).boxed().await;

    let by_position: HashMap<_, _> =
        decided.into_iter().chain(in_tables).map(|decided| (decided.position, decided.outcome)).collect();
    let outcome = |(announced, first): (Announced, usize)| match by_position.get(&first) {
        Some(outcome) => Outcome { object: announced.event, ..outcome.clone() },
        None => {
            debug_assert!(false, "a stage returned no verdict for {}", announced.event.path);
            announced.retry("a bug in the registrar lost the verdict").outcome
        }
    };
    events.into_iter().zip(firsts).map(outcome).collect()
}

/// S3 may announce an object more than once. Also returns, for each event, the position of the first like it.
fn without_repeats(events: &[Announced]) -> (Vec<Announced>, Vec<usize>) {
    let (mut distinct, mut firsts, mut seen) = (Vec::new(), Vec::new(), HashMap::default());
    for announced in events {
        let Announced { position, event, force_sync, has_waited } = announced;
        let first =
            *seen.entry((&event.path, event.change, event.size, force_sync, has_waited)).or_insert(*position);
        if first == *position {
            distinct.push(announced.clone());
        }
        firsts.push(first);
    }
    (distinct, firsts)
}

async fn run_group(cx: &Context, group: &Group) -> Vec<Decided> {
    let cx = &cx.with_own_scheduler();
    let mut decided = run_job_in_turn(cx, group).await;
    let reason = match cx.deadline.run(run_inline_tasks(cx)).await {
        Some(Ok(holds)) => return with_notes(decided, holds),
        Some(Err(error)) => error.to_string(),
        None => OUT_OF_TIME.to_owned(),
    };
    // The objects' next delivery schedules the unfinished work again.
    for Decided { outcome, .. } in
        decided.iter_mut().filter(|decided| decided.outcome.verdict != Verdict::Held)
    {
        outcome.retry(&reason);
    }
    decided
}

/// With no queue, a file that a recheck holds has no report of its own. So the object that caused it says so.
fn with_notes(mut decided: Vec<Decided>, mut holds: Vec<Finding>) -> Vec<Decided> {
    holds.retain(|hold| decided.iter().flat_map(|own| &own.outcome.findings).all(|own| own.key != hold.key));
    if let Some(cause) = decided.iter_mut().find(|decided| decided.outcome.verdict == Verdict::Registered) {
        cause.outcome.findings.extend(holds.into_iter().take(MAX_NOTES_ON_OTHERS).map(|mut hold| {
            let other = hold.key.as_deref().unwrap_or_default();
            hold.message = format!("The file {other:?} is now held. {}", hold.message);
            hold.into_note()
        }));
    }
    decided
}

async fn run_job_in_turn(cx: &Context, group: &Group) -> Vec<Decided> {
    let first = &group.objects[0];
    let _turn = cx.turns.begin(first).await;
    if !group.likely_table.is_remembered() {
        match cx.deadline.run(wait_for_turn(cx, &first.route)).await {
            Some(Ok(())) => {}
            Some(Err(error)) => return retry_all(&group.objects, error),
            None => return retry_all(&group.objects, OUT_OF_TIME),
        }
    }
    run_job(cx, group).await
}

async fn run_job(cx: &Context, group: &Group) -> Vec<Decided> {
    let decided = match group.job {
        // Registering watches the deadline itself, so that it keeps the verdicts that it has reached.
        Job::Register => {
            let mut decided = Vec::new();
            for slice in slices(cx, group).await {
                decided.extend(register_group(cx, &slice).boxed().await);
            }
            Some(decided)
        }
        Job::CostReport => cx.deadline.run(follow_manifests(cx, group).boxed()).await,
        Job::Remove => cx.deadline.run(remove_or_restore(cx, group).boxed()).await,
        Job::DeleteCopies => cx.deadline.run(removal::find_copied_tables(cx, group).boxed()).await,
        Job::Follow(format) => cx.deadline.run(open_table::follow_group(cx, format, group).boxed()).await,
    };
    match decided {
        Some(decided) => hand_over(cx, &group.objects, decided).boxed().await,
        None => retry_all(&group.objects, OUT_OF_TIME),
    }
}

/// Removing a delete marker brings its object back, and S3 announces only the removal.
async fn remove_or_restore(cx: &Context, group: &Group) -> Vec<Decided> {
    let (mut decided, objects) = removal::remove_group(cx, group).await;
    let (refreshes, files) = objects.into_iter().partition(|object| object.route.follows_manifest);
    for (job, objects) in [(Job::CostReport, refreshes), (Job::Register, files)] {
        let restored = Group { job, likely_table: group.likely_table.clone(), objects };
        decided.extend(match job {
            _ if restored.objects.is_empty() => continue,
            Job::CostReport => follow_manifests(cx, &restored).boxed().await,
            _ => register_group(cx, &restored).boxed().await,
        });
    }
    decided
}

/// Runs the tasks that the scheduler kept for this invocation, and those that they schedule in turn. Returns the
/// cause of each hold that their rechecks came to.
pub(super) async fn run_inline_tasks(cx: &Context) -> Result<Vec<Finding>> {
    let mut holds = Vec::new();
    while let Some(task) = cx.scheduler.next_inline().await {
        match task {
            FollowUp::Cascade(pass) => cascade::run(cx, pass).await?,
            FollowUp::Drop { table, partition } => removal::drop_partition(cx, &table, &partition).await?,
            // A person has sent the worker's dead letter to the event function.
            task @ (FollowUp::Switch(_) | FollowUp::Cleanup(_) | FollowUp::Audit(_))
                if !cx.reads_whole_files() =>
            {
                cx.scheduler.send_task_to_worker(task, Duration::ZERO).await?
            }
            FollowUp::SchemaChange(change) => announce::schema_change(cx, change).await?,
            // Never scheduled inline: it calls the driver, so `messages` runs it.
            FollowUp::Completion(_) => {}
            FollowUp::Audit(step) => audit::run(cx, step).boxed().await?,
            FollowUp::Switch(task) => switch::run(cx, task).boxed().await?,
            FollowUp::Cleanup(task) => cleanup::run(cx, task).boxed().await?,
            FollowUp::Recheck { objects } | FollowUp::LookAgain { objects } => {
                holds.extend(recheck(cx, objects).await?)
            }
            FollowUp::Wait { seconds, then } => {
                cx.scheduler.schedule(vec![*then], Wait::Grace(Duration::from_secs(seconds))).await?;
            }
        }
    }
    Ok(holds)
}

async fn recheck(cx: &Context, objects: Vec<ObjectEvent>) -> Result<Vec<Finding>> {
    let events = objects
        .into_iter()
        .enumerate()
        .map(|(position, event)| Announced { force_sync: true, ..Announced::new(position, event) });
    let mut holds = Vec::new();
    for group in route(&cx.config, &cx.table_cache, events.collect()).1 {
        for Decided { outcome, .. } in run_job(cx, &group).await {
            match outcome.verdict {
                Verdict::Retry => {
                    let reason = outcome.reason.unwrap_or_default();
                    return Err(Error::new(ErrorKind::Transient, "register", outcome.object.path, reason));
                }
                Verdict::Held => holds.extend(outcome.findings.into_iter().next()),
                _ => {}
            }
        }
    }
    Ok(holds)
}
