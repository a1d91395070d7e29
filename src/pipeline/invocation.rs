//! What every entry point does around the driver: waits for markers, announces what happened, and reports it.

use foldhash::HashSet;
use futures::FutureExt;

use super::{
    completion, context::Context, deadline::OUT_OF_TIME, driver, object::Announced, race::lock,
    tasks::announce,
};
use crate::{
    error::Result,
    report::{Outcome, Report, Verdict},
};

/// Returns one outcome for each event, in order.
pub(super) async fn process(cx: &Context, events: Vec<Announced>) -> Vec<Outcome> {
    let mut outcomes = driver::process(cx, events).await;
    if cx.services.event_bus.is_none() && !cx.config.waits_for_markers() {
        return outcomes;
    }
    completion::mark_waiting(cx, &mut outcomes);
    let follow_up = async {
        // This comes first, because a partition that is opened next announces its own files.
        announce::outcomes(cx, &mut outcomes).await;
        completion::await_markers(cx, &mut outcomes).await;
        announce::send(cx, &cx.writer.take_events()).await
    };
    let reason = match cx.deadline.run(follow_up.boxed()).await {
        Some(Ok(())) => return outcomes,
        Some(Err(error)) => error.to_string(),
        None => OUT_OF_TIME.to_owned(),
    };
    outcomes.iter_mut().for_each(|outcome| outcome.retry(&reason));
    outcomes
}

/// Ends work that was not about objects.
pub(super) async fn finish(cx: &Context) -> Result<Report> {
    driver::run_inline_tasks(cx).await?;
    announce::send(cx, &cx.writer.take_events()).await?;
    Ok(report(cx, Vec::new()).await)
}

/// Adds what the invocation wrote, and the other files that it met, each once.
pub(super) async fn report(cx: &Context, outcomes: Vec<Outcome>) -> Report {
    let mut other_files = std::mem::take(&mut *lock(&cx.other_files));
    if !other_files.is_empty() {
        let mut reported: HashSet<_> = outcomes.iter().map(|outcome| outcome.object.path.clone()).collect();
        other_files.retain(|other| reported.insert(other.object.path.clone()));
        let mut held: Vec<_> = other_files.extract_if(.., |other| other.verdict == Verdict::Held).collect();
        announce::outcomes(cx, &mut held).await;
        other_files.append(&mut held);
    }
    Report { outcomes, changes: cx.writer.take_changes(), other_files, unreadable: Vec::new() }
}
