//! The one place that decides where and when follow-up work runs.

use std::{sync::Mutex, time::Duration};

use tokio::time::Instant;

use super::{
    race::lock,
    services::{FollowUps, Services, Worker},
};
use crate::{
    error::{Error, ErrorKind, Result},
    message::{FollowUp, OwnMessage},
    model::ObjectEvent,
    queue::MAX_DELAY,
};

/// Longer than a write to the catalog usually takes.
pub(super) const WRITE_TIME: Duration = Duration::from_secs(2);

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
    worker: Worker,
    max_writer_lifetime: Duration,
    inline: Mutex<Vec<(Instant, FollowUp)>>,
}

impl Scheduler {
    pub fn new(services: &Services) -> Self {
        Self {
            follow_ups: services.follow_ups.clone(),
            worker: services.worker.clone(),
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
                    Some(error) => Err(transient(error)),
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

    pub fn has_worker_queue(&self) -> bool {
        matches!(self.worker, Worker::Queue(_))
    }

    /// One message and one result for each object, because a worker takes one file at a time.
    pub async fn send_objects_to_worker(&self, objects: &[ObjectEvent], delay: Duration) -> Vec<Result<()>> {
        let messages = objects.iter().map(|object| OwnMessage::Objects { objects: vec![object.clone()] });
        self.send_to_worker(messages.collect(), delay).await
    }

    /// One result for each task.
    pub async fn send_tasks_to_worker(&self, tasks: Vec<FollowUp>, delay: Duration) -> Vec<Result<()>> {
        self.send_to_worker(tasks.into_iter().map(OwnMessage::FollowUp).collect(), delay).await
    }

    pub async fn send_task_to_worker(&self, task: FollowUp, delay: Duration) -> Result<()> {
        self.send_tasks_to_worker(vec![task], delay).await.into_iter().collect()
    }

    async fn send_to_worker(&self, messages: Vec<OwnMessage>, delay: Duration) -> Vec<Result<()>> {
        let bodies: Vec<_> = messages.iter().map(OwnMessage::to_body).collect();
        let results = match &self.worker {
            _ if bodies.is_empty() => Vec::new(),
            Worker::Queue(queue) => queue.send(&bodies, delay).await,
            Worker::Inline | Worker::Absent => {
                let error =
                    Error::new(ErrorKind::Denied, "sqs:SendMessage", "the worker's queue", "there is none");
                vec![Err(error); bodies.len()]
            }
        };
        results.into_iter().map(|result| result.map_err(transient)).collect()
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

/// No file is to blame for a queue's refusal, so none may be held for it.
fn transient(error: Error) -> Error {
    Error { kind: ErrorKind::Transient, ..error }
}
