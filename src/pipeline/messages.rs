//! From an invocation's messages to what becomes of each, including what goes to the held queue.

use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;

use super::{
    completion,
    context::Context,
    deadline::{OUT_OF_TIME, until},
    driver, invocation,
    object::Announced,
    sample_stream::GONE,
};
use crate::{
    event::{Content, Disposition, Message},
    finding::Finding,
    message::{FollowUp, Held, OwnMessage, runs},
    model::{ObjectChange, ObjectEvent, S3Path},
    report::{Outcome, Report, Verdict},
};

/// How long past the deadline the held queue may take.
const SEND_GRACE: Duration = Duration::from_secs(3);
/// Of an unreadable message; even with every character escaped, it fits in one message.
const MAX_BODY_CHARS: usize = 32_000;

/// A message for the held queue, and the positions of the source messages that depend on it.
struct Hold {
    held: Held,
    messages: Vec<usize>,
}

pub(super) async fn handle(cx: &Context, messages: &[Message]) -> (Report, Vec<Disposition>) {
    let (mut events, mut message_of_event) = (Vec::new(), Vec::new());
    for (position, message) in messages.iter().enumerate() {
        let (objects, force_sync, has_waited) = match &message.content {
            Content::Objects(objects) => (objects, false, false),
            Content::FollowUp(FollowUp::Recheck { objects }) => (objects, true, false),
            Content::FollowUp(FollowUp::LookAgain { objects }) => (objects, false, true),
            _ => continue,
        };
        for event in objects.iter().cloned() {
            events.push(Announced { position: events.len(), event, force_sync, has_waited });
        }
        message_of_event.resize(events.len(), position);
    }
    let tasks: Vec<_> = messages.iter().map(|message| run_task(cx, message)).collect();
    let (outcomes, mut dispositions) = tokio::join!(process_with_decoded_keys(cx, events), join_all(tasks));

    let unreadable = unreadable_messages(messages);
    let findings = unreadable.iter().map(|hold| hold.held.finding.clone()).collect();
    let report = Report { unreadable: findings, ..invocation::report(cx, outcomes).await };
    let mut holds = held_objects(&report.outcomes, &message_of_event);
    // Only the worker meets other files, and it takes one message at a time.
    holds.extend(held_objects(&report.other_files, &vec![0; report.other_files.len()]));
    holds.extend(unreadable);
    for (hold, failure) in holds.iter().zip(send_holds(cx, &holds).await) {
        for &position in &hold.messages {
            match (&failure, &dispositions[position]) {
                (Some(why), _) => {
                    dispositions[position] =
                        Disposition::Failed(format!("held, but {why}; {}", hold.held.finding));
                }
                (None, Disposition::Failed(_)) => {}
                (None, _) => dispositions[position] = Disposition::Held(hold.held.finding.to_string()),
            }
        }
    }
    for (outcome, &position) in report.outcomes.iter().zip(&message_of_event) {
        if outcome.verdict == Verdict::Retry {
            dispositions[position] = Disposition::Failed(outcome.reason.clone().unwrap_or_default());
        }
    }
    if let (Some(unsent), Some(first)) =
        (report.other_files.iter().find(|other| other.verdict == Verdict::Retry), dispositions.first_mut())
    {
        *first = Disposition::Failed(unsent.reason.clone().unwrap_or_default());
    }
    (report, dispositions)
}

/// Processes the events, and then under its decoded key each one that had one and led to nothing.
async fn process_with_decoded_keys(cx: &Context, events: Vec<Announced>) -> Vec<Outcome> {
    let mut outcomes = invocation::process(cx, events).await;
    let (mut misses, mut decoded) = (Vec::new(), Vec::new());
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.verdict == Verdict::Ignored) {
        if (outcome.object.change == ObjectChange::Removed || outcome.reason.as_deref() == Some(GONE))
            && let Some(key) = outcome.object.decoded_key.take()
        {
            let path = S3Path::new(&outcome.object.path.bucket, key);
            decoded.push(Announced::new(decoded.len(), ObjectEvent { path, ..outcome.object.clone() }));
            misses.push(outcome);
        }
    }
    for (miss, second) in misses.into_iter().zip(invocation::process(cx, decoded).await) {
        if second.verdict != Verdict::Ignored {
            *miss = second;
        }
    }
    outcomes
}

/// Runs the message's follow-up task, if it has one. The objects of a recheck are processed with the others.
async fn run_task(cx: &Context, message: &Message) -> Disposition {
    let task = match &message.content {
        Content::FollowUp(task) if !matches!(task, FollowUp::Recheck { .. } | FollowUp::LookAgain { .. }) => {
            task
        }
        _ => return Disposition::Done,
    };
    let cx = &cx.with_own_scheduler();
    let run = async {
        match task.clone() {
            FollowUp::Completion(task) => drop(completion::run(cx, task).await?),
            task => cx.scheduler.run_inline(task, Duration::ZERO),
        }
        driver::run_inline_tasks(cx).await
    };
    match cx.deadline.run(Box::pin(run)).await {
        Some(Ok(_)) => Disposition::Done,
        Some(Err(error)) => Disposition::Failed(error.to_string()),
        None => Disposition::Failed(OUT_OF_TIME.to_owned()),
    }
}

/// Says for each hold why it could not be sent, if it could not.
async fn send_holds(cx: &Context, holds: &[Hold]) -> Vec<Option<String>> {
    let all_fail = |why: &str| vec![Some(why.to_owned()); holds.len()];
    let Some(queue) = cx.services.held_queue.as_ref().filter(|_| !holds.is_empty()) else {
        return all_fail("there is no held queue");
    };
    let bodies: Vec<_> = holds.iter().map(|hold| OwnMessage::Held(hold.held.clone()).to_body()).collect();
    match until(cx.deadline.end.map(|end| end + SEND_GRACE), queue.send(&bodies, Duration::ZERO)).await {
        Some(results) => {
            results.into_iter().map(|result| result.err().map(|error| error.to_string())).collect()
        }
        None => all_fail("the held queue did not answer in time"),
    }
}

/// One hold for each partition and code, so that a thousand files with one fault are one message.
fn held_objects(outcomes: &[Outcome], message_of_event: &[usize]) -> Vec<Hold> {
    struct Alike<'a> {
        cause: &'a Finding,
        objects: IndexMap<&'a S3Path, ObjectEvent>,
        messages: Vec<usize>,
    }
    let mut groups = IndexMap::new();
    for (outcome, &position) in outcomes.iter().zip(message_of_event) {
        let (Verdict::Held, Some(cause)) = (outcome.verdict, outcome.findings.first()) else { continue };
        let folder = if outcome.partition.is_empty() { outcome.object.path.parent() } else { None };
        let alike = groups.entry((&outcome.table, &outcome.partition, folder, cause.code)).or_insert(Alike {
            cause,
            objects: IndexMap::new(),
            messages: Vec::new(),
        });
        alike.objects.insert(&outcome.object.path, outcome.object.clone());
        alike.messages.push(position);
    }
    let mut holds = Vec::new();
    for ((table, ..), Alike { cause, objects, messages }) in groups {
        for run in runs(&Vec::from_iter(objects.into_values())) {
            let held =
                Held { table: table.clone(), finding: cause.clone(), objects: run.to_vec(), body: None };
            holds.push(Hold { held, messages: messages.clone() });
        }
    }
    holds
}

fn unreadable_messages(messages: &[Message]) -> Vec<Hold> {
    let holds = messages.iter().enumerate().filter_map(|(position, message)| {
        let Content::Unreadable { finding, body } = &message.content else { return None };
        let body = Some(body.chars().take(MAX_BODY_CHARS).collect());
        let held = Held { table: None, finding: finding.clone(), objects: Vec::new(), body };
        Some(Hold { held, messages: vec![position] })
    });
    holds.collect()
}
