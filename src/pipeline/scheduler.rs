//! The one place that decides where and when follow-up work runs.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use super::{
    race::lock,
    services::{FollowUps, Services},
};
use crate::{
    error::{Error, ErrorKind, Result},
    message::{FollowUp, OwnMessage},
    queue::MAX_DELAY,
};

/// What a task waits for.
#[derive(Clone, Copy)]
pub(super) enum Wait {
    Nothing,
    /// Until every invocation that is running now has ended.
    OtherWriters,
    /// A courtesy to producers, which a command skips because a person asked for the work.
    Grace(Duration),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scheduled {
    Queued,
    /// The driver runs it before this invocation returns.
    Inline,
    /// A function with no queue cannot wait.
    Never,
}

pub(super) struct Scheduler {
    follow_ups: FollowUps,
    max_writer_lifetime: Duration,
    inline: Mutex<Vec<(Instant, FollowUp)>>,
}

impl Scheduler {
    pub fn new(services: &Services) -> Self {
        Self {
            follow_ups: services.follow_ups.clone(),
            max_writer_lifetime: services.max_writer_lifetime,
            inline: Mutex::default(),
        }
    }

    /// Whether a task survives a crash of this process.
    pub fn is_durable(&self) -> bool {
        matches!(self.follow_ups, FollowUps::Queue(_))
    }

    pub fn delay(&self, wait: Wait) -> Duration {
        match (wait, &self.follow_ups) {
            (Wait::Nothing, _) | (Wait::Grace(_), FollowUps::Inline) => Duration::ZERO,
            (Wait::Grace(period), _) => period,
            (Wait::OtherWriters, FollowUps::Inline) => self.max_writer_lifetime,
            // One lifetime for the invocation that schedules the task, and one for a writer that starts as it ends.
            (Wait::OtherWriters, _) => 2 * self.max_writer_lifetime,
        }
    }

    /// The age at which a task that waits for other writers counts as lost, so that an event may take it over.
    pub fn overdue_after(&self) -> Duration {
        match self.follow_ups {
            FollowUps::NextEvent => self.delay(Wait::OtherWriters),
            FollowUps::Inline if self.max_writer_lifetime.is_zero() => Duration::ZERO,
            _ => 4 * self.max_writer_lifetime + MAX_DELAY,
        }
    }

    pub async fn schedule(&self, tasks: Vec<FollowUp>, wait: Wait) -> Result<Scheduled> {
        let delay = self.delay(wait);
        match &self.follow_ups {
            FollowUps::Queue(_) if tasks.is_empty() => Ok(Scheduled::Queued),
            FollowUps::Queue(queue) => {
                let body = |task| match delay.saturating_sub(MAX_DELAY).as_secs() {
                    0 => OwnMessage::FollowUp(task).to_body(),
                    seconds => {
                        OwnMessage::FollowUp(FollowUp::Wait { seconds, then: Box::new(task) }).to_body()
                    }
                };
                let bodies: Vec<_> = tasks.into_iter().map(body).collect();
                match queue.send(&bodies, delay.min(MAX_DELAY)).await.into_iter().find_map(Result::err) {
                    // No file is to blame for a queue's refusal, so none may be held for it.
                    Some(error) => Err(Error { kind: ErrorKind::Transient, ..error }),
                    None => Ok(Scheduled::Queued),
                }
            }
            FollowUps::NextEvent if !delay.is_zero() || matches!(wait, Wait::Grace(_)) => {
                Ok(Scheduled::Never)
            }
            FollowUps::NextEvent | FollowUps::Inline => {
                tasks.into_iter().for_each(|task| self.run_inline(task, delay));
                Ok(Scheduled::Inline)
            }
        }
    }

    /// Has the driver run the task before this invocation returns, whether or not there is a queue.
    pub fn run_inline(&self, task: FollowUp, delay: Duration) {
        let mut inline = lock(&self.inline);
        if inline.iter().all(|(_, other)| *other != task) {
            inline.push((Instant::now() + delay, task));
        }
    }

    /// Waits for the inline task that is due first.
    pub async fn next_inline(&self) -> Option<FollowUp> {
        let (due, task) = {
            let mut inline = lock(&self.inline);
            let first = (0..inline.len()).min_by_key(|&position| inline[position].0)?;
            inline.remove(first)
        };
        if due > Instant::now() {
            tokio::time::sleep_until(due).await;
        }
        Some(task)
    }
}
