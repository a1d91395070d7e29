//! Works through the held queue and the dead-letter queues. A message is deleted only when it is
//! dismissed, when its objects are gone or registered, or once the work queue has its copy.

use std::{collections::BTreeMap, fmt, str::FromStr, sync::Arc, time::Duration};

use foldhash::HashMap;
use futures::{StreamExt, future::join_all, stream};
use indexmap::IndexMap;
use serde::Serialize;

use super::{
    Progress,
    still_held::{self, State},
    summary::{Counted, DistinctFixes, is_zero, values},
};
use crate::{
    config::Config,
    error::{Error, Result},
    event::Content,
    finding::{Code, Finding},
    message::{Cascade, Cleanup, FollowUp, OwnMessage, Switch},
    model::{ObjectEvent, S3Path, TableId},
    pipeline::Registrar,
    queue::{Queue, Received},
};

/// If the command is killed, what it had taken is back in its queue after this long.
const VISIBILITY_TIMEOUT: Duration = Duration::from_secs(600);
const CALLS_AT_ONCE: usize = 8;
/// Below the 120,000 messages that SQS lets one queue have in flight.
const MAX_MESSAGES: usize = 100_000;
const MAX_BYTES: usize = 64 << 20;
const MESSAGES_PER_CALL: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "String")]
pub enum Cause {
    Finding(Code),
    /// The function failed on the message again and again.
    DeadLetter,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Finding(code) => code.name(),
            Self::DeadLetter => "dead-letter",
        })
    }
}

impl From<Cause> for String {
    fn from(cause: Cause) -> Self {
        cause.to_string()
    }
}

impl FromStr for Cause {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name == Self::DeadLetter.to_string() {
            Ok(Self::DeadLetter)
        } else {
            name.parse().map(Self::Finding).map_err(|error| error.to_string())
        }
    }
}

/// A queue to go through.
#[derive(Clone)]
pub struct Backlog {
    pub queue: Arc<dyn Queue>,
    pub holds_dead_letters: bool,
    /// Where a retry sends its messages. Without it, nothing is moved.
    pub retry_to: Option<Arc<dyn Queue>>,
}

#[derive(Clone, Debug, Default)]
pub struct MessageFilter {
    /// `name` or `database.name`, in lower case.
    pub table: Option<String>,
    pub cause: Option<Cause>,
}

/// Has the objects of the held queue checked again, and their messages cleared if nothing is wrong any more.
pub struct Recheck {
    pub registrar: Registrar,
    /// Without a catalog, only the messages of removed objects are cleared.
    pub has_catalog: bool,
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    List,
    Retry,
    Dismiss,
}

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub table: Option<TableId>,
    pub code: Cause,
    pub messages: u64,
    pub objects: Counted<S3Path>,
    pub findings: DistinctFixes,
    /// How many of the objects would be registered by a retry.
    #[serde(skip_serializing_if = "is_zero")]
    pub fixed: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct QueueSummary {
    /// The messages that the filter chose.
    #[serde(serialize_with = "values")]
    pub groups: BTreeMap<(Option<TableId>, Cause), Group>,
    pub messages: u64,
    /// Deleted because their objects are gone or registered. They are not among `messages`.
    #[serde(skip_serializing_if = "is_zero")]
    pub cleared: u64,
    /// Retried or dismissed.
    pub removed: u64,
    /// Chosen for a retry and left, because they name no object.
    pub unretriable: u64,
    /// Whether the queues may hold more than was looked at.
    pub partial: bool,
    #[serde(rename = "fault", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// What a message is about.
struct Subject {
    table: Option<TableId>,
    cause: Cause,
    finding: Option<Finding>,
    objects: Vec<ObjectEvent>,
    /// False for the record of an unreadable message, which the function would drop.
    can_retry: bool,
}

impl Subject {
    fn of(body: &str, config: Option<&Config>, is_dead_letter: bool) -> Self {
        let mut can_retry = true;
        let (table, finding, objects) = match (OwnMessage::from_body(body), Content::parse(body)) {
            (Ok(OwnMessage::Held(held)), _) => {
                can_retry = !held.objects.is_empty();
                (held.table.or_else(|| common_table(config, &held.objects)), Some(held.finding), held.objects)
            }
            (
                _,
                Content::Objects(objects)
                | Content::FollowUp(FollowUp::Recheck { objects } | FollowUp::LookAgain { objects }),
            ) => (common_table(config, &objects), None, objects),
            (
                _,
                Content::FollowUp(
                    FollowUp::Cascade(Cascade { table, .. })
                    | FollowUp::Drop { table, .. }
                    | FollowUp::Switch(Switch { table, .. })
                    | FollowUp::Cleanup(Cleanup { table, .. }),
                ),
            ) => (Some(table), None, Vec::new()),
            (
                _,
                Content::FollowUp(
                    FollowUp::Wait { .. }
                    | FollowUp::Audit(_)
                    | FollowUp::Completion(_)
                    | FollowUp::SchemaChange(_),
                ),
            ) => (None, None, Vec::new()),
            (_, Content::Unreadable { finding, .. }) => (None, Some(finding), Vec::new()),
        };
        let cause = match &finding {
            Some(finding) if !is_dead_letter => Cause::Finding(finding.code),
            _ => Cause::DeadLetter,
        };
        Self { table, cause, finding, objects, can_retry }
    }

    fn matches(&self, filter: &MessageFilter) -> bool {
        let is_named =
            |name: &String| self.table.as_ref().is_some_and(|id| id.name == *name || id.to_string() == *name);
        filter.cause.is_none_or(|cause| cause == self.cause) && filter.table.as_ref().is_none_or(is_named)
    }
}

/// The table that all these keys imply. A message about several belongs to none, so that dismissing one
/// table's messages never takes another's events along.
fn common_table(config: Option<&Config>, objects: &[ObjectEvent]) -> Option<TableId> {
    let mut tables = objects.iter().map(|object| super::implied_table(config?, &object.path));
    let first = tables.next()?;
    tables.all(|table| table == first).then_some(first)?
}

/// Every queue is read to its end before anything is retried, so that a message held again is not taken twice.
/// `config` tells the table of a message that names none.
pub async fn apply(
    backlogs: &[Backlog],
    config: Option<&Config>,
    filter: &MessageFilter,
    action: Action,
    recheck: Option<&Recheck>,
    examples: usize,
    progress: &Progress,
) -> QueueSummary {
    let mut summary = QueueSummary::default();
    let mut taken = Vec::new();
    for backlog in backlogs {
        taken.push((backlog, summary.take_all(&*backlog.queue, progress).await));
    }
    for (backlog, messages) in taken {
        let subjects = messages.into_iter().map(|message| {
            let subject = Subject::of(&message.body, config, backlog.holds_dead_letters);
            (message, subject)
        });
        let (matching, others): (Vec<_>, Vec<_>) = subjects.partition(|(_, subject)| subject.matches(filter));
        let states = check_again(recheck, &matching).await;
        let is = |state, object: &ObjectEvent| states.get(&object.path) == Some(&state);

        let mut kept: Vec<_> = others.into_iter().map(|(message, _)| message.receipt).collect();
        let (mut chosen, mut cleared) = (Vec::new(), Vec::new());
        for (message, mut subject) in matching {
            let had_objects = !subject.objects.is_empty();
            subject.objects.retain(|object| !is(State::Resolved, object));
            let fixed = subject.objects.iter().filter(|object| is(State::Fixed, object)).count();
            if had_objects && subject.objects.is_empty() {
                cleared.push(message.receipt);
            } else if summary.choose(subject, action, fixed, examples) {
                chosen.push(message);
            } else {
                kept.push(message.receipt);
            }
        }
        summary.cleared += cleared.len() as u64;
        if recheck.is_some_and(|recheck| recheck.dry_run) {
            kept.extend(cleared);
        } else {
            summary.fail(backlog.queue.delete(&cleared).await.err());
        }
        let mut steps = stream::iter(chosen.chunks(MESSAGES_PER_CALL))
            .map(|messages| remove(backlog, messages, action, progress))
            .buffered(CALLS_AT_ONCE);
        while let Some((removed, left, error)) = steps.next().await {
            summary.removed += removed as u64;
            summary.fail(error);
            kept.extend(left);
        }
        let releases =
            stream::iter(kept.chunks(MESSAGES_PER_CALL)).map(|receipts| backlog.queue.release(receipts));
        for result in releases.buffered(CALLS_AT_ONCE).collect::<Vec<_>>().await {
            summary.fail(result.err());
        }
    }
    summary.partial |= progress.is_stopped();
    summary
}

/// The state of each object that a finding holds.
async fn check_again(recheck: Option<&Recheck>, messages: &[(Received, Subject)]) -> HashMap<S3Path, State> {
    let Some(Recheck { registrar, has_catalog, .. }) = recheck else { return HashMap::default() };
    let mut objects = Vec::new();
    for (_, subject) in messages {
        if let Cause::Finding(code) = subject.cause {
            objects.extend(subject.objects.iter().map(|object| (object.clone(), code)));
        }
    }
    still_held::states(registrar, *has_catalog, objects).await
}

/// Gives how many were removed, and the receipts of the rest.
async fn remove(
    backlog: &Backlog,
    messages: &[Received],
    action: Action,
    progress: &Progress,
) -> (usize, Vec<String>, Option<Error>) {
    let receipts = || messages.iter().map(|message| message.receipt.clone());
    let results = match (action, &backlog.retry_to) {
        (Action::Retry, Some(work)) if !progress.is_stopped() => {
            let bodies: Vec<_> = messages.iter().map(|message| message.body.clone()).collect();
            work.send(&bodies, Duration::ZERO).await
        }
        (Action::Dismiss, _) if !progress.is_stopped() => vec![Ok(()); messages.len()],
        _ => return (0, receipts().collect(), None),
    };
    let (mut done, mut left, mut error) = (Vec::new(), Vec::new(), None);
    for (receipt, result) in receipts().zip(results) {
        match result {
            Ok(()) => done.push(receipt),
            Err(failure) => {
                left.push(receipt);
                error.get_or_insert(failure);
            }
        }
    }
    match backlog.queue.delete(&done).await {
        Ok(()) => (done.len(), left, error),
        Err(error) => (0, receipts().collect(), Some(error)),
    }
}

impl QueueSummary {
    fn fail(&mut self, error: Option<Error>) {
        self.error = self.error.take().or(error);
    }

    /// Receives until the queue has nothing new. After an error it still returns what it received, so that
    /// those messages can be released.
    async fn take_all(&mut self, queue: &dyn Queue, progress: &Progress) -> Vec<Received> {
        let mut messages = IndexMap::new();
        let mut bytes = 0;
        loop {
            let known = messages.len();
            for result in join_all((0..CALLS_AT_ONCE).map(|_| queue.receive(VISIBILITY_TIMEOUT))).await {
                self.fail(result.as_ref().err().cloned());
                for message in result.unwrap_or_default() {
                    bytes += message.body.len();
                    // Of a message delivered twice, only the latest receipt deletes it.
                    messages.insert(message.id.clone(), message);
                }
            }
            let is_cut_short = self.error.is_some() || messages.len() >= MAX_MESSAGES || bytes >= MAX_BYTES;
            self.partial |= is_cut_short;
            if is_cut_short || progress.is_stopped() || messages.len() == known {
                return messages.into_values().collect();
            }
        }
    }

    /// Counts the message, and says whether the action applies to it.
    fn choose(&mut self, subject: Subject, action: Action, fixed: usize, examples: usize) -> bool {
        let Subject { table, cause, finding, objects, can_retry } = subject;
        let unretriable = action == Action::Retry && !can_retry;
        self.unretriable += u64::from(unretriable);
        self.messages += 1;
        let group = self.groups.entry((table.clone(), cause)).or_insert_with(|| Group {
            table,
            code: cause,
            messages: 0,
            objects: Counted::default(),
            findings: DistinctFixes::default(),
            fixed: 0,
        });
        group.messages += 1;
        group.fixed += fixed as u64;
        finding.iter().for_each(|finding| group.findings.add(finding));
        objects.into_iter().for_each(|object| group.objects.add(examples, || object.path));
        !unretriable
    }
}
