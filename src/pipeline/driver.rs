//! Runs one invocation: routes its events, runs each group's job, and then the follow-up work that was left inline.

use std::time::Duration;

use foldhash::HashMap;
use futures::{FutureExt, StreamExt, stream};

use super::{
    context::Context,
    deadline::OUT_OF_TIME,
    object::{Announced, Decided, retry_all},
    register::register_group,
    route::{Group, Job, route},
    scheduler::Wait,
    tasks::{cascade, open_table, removal},
};
use crate::{
    error::{Error, ErrorKind, Result},
    message::FollowUp,
    model::ObjectEvent,
    report::{Outcome, Verdict},
};

const GROUPS_AT_ONCE: usize = 64;

/// Returns one outcome for each event, in order. The flag beside an event is [`Announced::force_sync`].
pub(super) async fn process(cx: &Context, events: Vec<(ObjectEvent, bool)>) -> Vec<Outcome> {
    let (distinct, firsts) = without_repeats(&events);
    let (mut decided, groups) = route(&cx.config, &cx.table_cache, distinct);
    let runs: Vec<_> = groups.iter().map(|group| run_group(cx, group).boxed()).collect();
    decided.extend(stream::iter(runs).buffer_unordered(GROUPS_AT_ONCE).concat().await);

    let by_position: HashMap<_, _> =
        decided.into_iter().map(|decided| (decided.position, decided.outcome)).collect();
    let outcome = |((event, force_sync), position): ((ObjectEvent, bool), usize)| match by_position
        .get(&position)
    {
        Some(outcome) => Outcome { object: event, ..outcome.clone() },
        None => {
            debug_assert!(false, "a stage returned no verdict for {}", event.path);
            Announced { position, event, force_sync }.retry("a bug in the registrar lost the verdict").outcome
        }
    };
    events.into_iter().zip(firsts).map(outcome).collect()
}

/// S3 may announce an object more than once. Also returns, for each event, the position of the first like it.
fn without_repeats(events: &[(ObjectEvent, bool)]) -> (Vec<Announced>, Vec<usize>) {
    let (mut distinct, mut firsts, mut seen) = (Vec::new(), Vec::new(), HashMap::default());
    for (position, (event, force_sync)) in events.iter().enumerate() {
        let first = *seen.entry((&event.path, event.change, event.size, force_sync)).or_insert(position);
        if first == position {
            distinct.push(Announced { position, event: event.clone(), force_sync: *force_sync });
        }
        firsts.push(first);
    }
    (distinct, firsts)
}

async fn run_group(cx: &Context, group: &Group) -> Vec<Decided> {
    let cx = &cx.with_own_scheduler();
    let mut decided = run_job(cx, group).await;
    let reason = match cx.deadline.run(run_inline_tasks(cx)).await {
        Some(Ok(())) => return decided,
        Some(Err(error)) => error.to_string(),
        None => OUT_OF_TIME.to_owned(),
    };
    // The objects' next delivery schedules the unfinished work again.
    for Decided { outcome, .. } in
        decided.iter_mut().filter(|decided| decided.outcome.verdict != Verdict::Held)
    {
        (outcome.verdict, outcome.reason, outcome.checked) = (Verdict::Retry, Some(reason.clone()), None);
    }
    decided
}

async fn run_job(cx: &Context, group: &Group) -> Vec<Decided> {
    let decided = match group.job {
        // Registering watches the deadline itself, so that it keeps the verdicts that it has reached.
        Job::Register => Some(register_group(cx, group).boxed().await),
        Job::Remove => cx.deadline.run(removal::remove_group(cx, group).boxed()).await,
        Job::Follow(format) => cx.deadline.run(open_table::follow_group(cx, format, group).boxed()).await,
    };
    decided.unwrap_or_else(|| retry_all(&group.objects, OUT_OF_TIME))
}

/// Runs the tasks that the scheduler kept for this invocation, and those that they schedule in turn.
pub(super) async fn run_inline_tasks(cx: &Context) -> Result<()> {
    while let Some(task) = cx.scheduler.next_inline().await {
        match task {
            FollowUp::Cascade(pass) => cascade::run(cx, pass).await?,
            FollowUp::Drop { table, partition } => removal::drop_partition(cx, &table, &partition).await?,
            FollowUp::Recheck { objects } => recheck(cx, objects).await?,
            FollowUp::Wait { seconds, then } => {
                cx.scheduler.schedule(vec![*then], Wait::Grace(Duration::from_secs(seconds))).await?;
            }
        }
    }
    Ok(())
}

async fn recheck(cx: &Context, objects: Vec<ObjectEvent>) -> Result<()> {
    let events = objects.into_iter().enumerate().map(|(position, event)| Announced {
        position,
        event,
        force_sync: true,
    });
    for group in route(&cx.config, &cx.table_cache, events.collect()).1 {
        let mut outcomes = run_job(cx, &group).await.into_iter().map(|decided| decided.outcome);
        if let Some(Outcome { object, reason, .. }) =
            outcomes.find(|outcome| outcome.verdict == Verdict::Retry)
        {
            return Err(Error::new(
                ErrorKind::Transient,
                "register",
                object.path,
                reason.unwrap_or_default(),
            ));
        }
    }
    Ok(())
}
