//! From an invocation's messages to what becomes of each.

use std::time::Duration;

use futures::future::join_all;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{Registrar, batch::Batch, race::until};
use crate::{
    event::{Content, Disposition, Message},
    message::{FollowUp, Held, OwnMessage, runs},
    model::ObjectEvent,
    report::{Report, Verdict},
};

/// How long past the deadline the held queue may take.
const SEND_GRACE: Duration = Duration::from_secs(3);
/// Of an unreadable message; even with every character escaped, it fits in one message.
const MAX_BODY_CHARS: usize = 32_000;

/// A message for the held queue, and the source messages that depend on it.
struct Hold {
    held: Held,
    messages: Vec<usize>,
}

impl Registrar {
    /// Processes an invocation's messages, queues what is held, and says what became of each message.
    pub async fn handle(
        &self,
        messages: &[Message],
        deadline: Option<Instant>,
    ) -> (Report, Vec<Disposition>) {
        let owners: Vec<_> = messages
            .iter()
            .enumerate()
            .flat_map(|(position, message)| vec![position; objects(message).len()])
            .collect();
        let batch = Batch::new(self, messages.iter().flat_map(objects).cloned().collect(), deadline);
        let is_recheck = |index: usize| matches!(messages[owners[index]].content, Content::FollowUp(_));
        let follow_ups: Vec<_> = (messages.iter().enumerate())
            .filter_map(|(position, message)| match &message.content {
                Content::FollowUp(work) => Some(follow_up(&batch, position, work)),
                _ => None,
            })
            .collect();
        let ((), failures) = tokio::join!(batch.run(is_recheck), join_all(follow_ups));
        let mut report = batch.into_report();

        let mut dispositions = vec![Disposition::Done; messages.len()];
        let holds = holds(messages, &report, &owners);
        report.unreadable = holds
            .iter()
            .filter(|hold| hold.held.body.is_some())
            .map(|hold| hold.held.finding.clone())
            .collect();
        let unsent = self.queue_holds(&holds, deadline).await;
        for (hold, position) in
            holds.iter().flat_map(|hold| hold.messages.iter().map(move |&position| (hold, position)))
        {
            dispositions[position] = Disposition::Held(hold.held.finding.to_string());
        }
        let retries =
            report.outcomes.iter().zip(&owners).filter(|(outcome, _)| outcome.verdict == Verdict::Retry);
        let retries =
            retries.map(|(outcome, &position)| (position, outcome.reason.clone().unwrap_or_default()));
        for (position, reason) in unsent.into_iter().chain(retries).chain(failures.into_iter().flatten()) {
            dispositions[position] = Disposition::Failed(reason);
        }
        (report, dispositions)
    }

    /// Returns each source message whose hold could not be queued, with the reason.
    async fn queue_holds(&self, holds: &[Hold], deadline: Option<Instant>) -> Vec<(usize, String)> {
        let bodies: Vec<_> = holds.iter().map(|hold| OwnMessage::Held(hold.held.clone()).to_body()).collect();
        let errors: Vec<Option<String>> = match &self.services.held_queue {
            _ if holds.is_empty() => return Vec::new(),
            None => vec![Some("there is no held queue".to_owned()); holds.len()],
            Some(queue) => match until(
                deadline.map(|deadline| deadline + SEND_GRACE),
                queue.send(&bodies, Duration::ZERO),
            )
            .await
            {
                Some(results) => {
                    results.into_iter().map(|result| result.err().map(|error| error.to_string())).collect()
                }
                None => vec![Some("the held queue did not answer in time".to_owned()); holds.len()],
            },
        };
        let unsent = holds
            .iter()
            .zip(errors)
            .filter_map(|(hold, error)| Some((hold, format!("held, but {}; {}", error?, hold.held.finding))));
        unsent
            .flat_map(|(hold, reason)| hold.messages.iter().map(move |&position| (position, reason.clone())))
            .collect()
    }
}

fn objects(message: &Message) -> &[ObjectEvent] {
    match &message.content {
        Content::Objects(objects) | Content::FollowUp(FollowUp::Recheck { objects }) => objects,
        _ => &[],
    }
}

/// Returns the message's position and the reason, if it failed.
async fn follow_up(batch: &Batch<'_>, position: usize, work: &FollowUp) -> Option<(usize, String)> {
    let done = match work {
        FollowUp::Cascade(carry) => until(batch.deadline, batch.continue_carry(carry.clone())).await,
        FollowUp::Drop { table, partition } => {
            until(batch.deadline, batch.drop_partition(table, partition)).await
        }
        FollowUp::Recheck { .. } => return None,
    };
    let reason = done
        .map_or(Some("no time was left".to_owned()), |result| result.err().map(|error| error.to_string()))?;
    Some((position, reason))
}

/// One for each partition and code, and one for each message that could not be read.
fn holds(messages: &[Message], report: &Report, owners: &[usize]) -> Vec<Hold> {
    let mut groups = IndexMap::<_, (_, IndexMap<_, _>, Vec<_>)>::new();
    for (outcome, &position) in
        report.outcomes.iter().zip(owners).filter(|(outcome, _)| outcome.verdict == Verdict::Held)
    {
        let Some(cause) = outcome.findings.first() else { continue };
        let folder = outcome.object.path.parent().filter(|_| outcome.partition.is_empty());
        let group = groups.entry((&outcome.table, &outcome.partition, folder, cause.code)).or_insert((
            cause,
            IndexMap::new(),
            Vec::new(),
        ));
        group.1.insert(&outcome.object.path, outcome.object.clone());
        group.2.push(position);
    }
    let mut holds = Vec::new();
    for ((table, ..), (finding, objects, messages)) in groups {
        for run in runs(&Vec::from_iter(objects.into_values())) {
            let held =
                Held { table: table.clone(), finding: finding.clone(), objects: run.to_vec(), body: None };
            holds.push(Hold { held, messages: messages.clone() });
        }
    }
    for (position, message) in messages.iter().enumerate() {
        if let Content::Unreadable { finding, body } = &message.content {
            let body = Some(body.chars().take(MAX_BODY_CHARS).collect());
            holds.push(Hold {
                held: Held { table: None, finding: finding.clone(), objects: Vec::new(), body },
                messages: vec![position],
            });
        }
    }
    holds
}
