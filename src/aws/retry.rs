//! Retries, timeouts and batches.
//!
//! The SDK's own retries stop once a shared bucket of tokens is empty, which a burst of throttled calls does
//! at once, and they cover neither a streamed body nor one item of a batch.

use std::{fmt::Display, time::Duration};

use aws_config::{SdkConfig, retry::RetryConfig};
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use crate::error::{Error, ErrorKind, Result};

/// How long a first attempt waits for an answer. It doubles with each silence, so a slow call still ends.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_SILENCES: u32 = 3;
/// Enough to single out two bad items of a hundred. Past it, the cause is taken to be common to all.
const MAX_HALVINGS: usize = 16;
const BATCHES_AT_ONCE: usize = 8;

/// Makes calls with the attempts, pauses and attempt timeout of an [`SdkConfig`].
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    pauses: ExponentialBuilder,
    patience: Duration,
}

impl RetryPolicy {
    pub fn new(sdk: &SdkConfig) -> Self {
        let retries = sdk.retry_config().cloned().unwrap_or_else(RetryConfig::standard);
        let pauses = ExponentialBuilder::new()
            .with_jitter()
            .with_min_delay(retries.initial_backoff())
            .with_max_delay(retries.max_backoff())
            .with_max_times(retries.max_attempts().saturating_sub(1) as usize);
        let patience = sdk.timeout_config().and_then(|timeouts| timeouts.operation_attempt_timeout());
        Self { pauses, patience: patience.unwrap_or(PATIENCE) }
    }

    /// Sends one request until it is answered or refused.
    pub async fn call<T, E, F>(
        &self,
        action: &'static str,
        resource: &(impl Display + Sync),
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        self.repeat(|patience| {
            // The SDK's futures take tens of kilobytes, which every caller's would otherwise carry.
            let answer = Self::within(patience, action, resource, Box::pin(send()));
            async move { answer.await?.map_err(|error| super::error(action, resource, &error)) }
        })
        .await
    }

    /// Repeats an attempt while its fault is a passing one. It is told how long to wait for an answer.
    pub(crate) async fn repeat<T, F>(&self, attempt: impl Fn(Duration) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut pauses, mut patience, mut silences) = (self.pauses(), self.patience, 0);
        loop {
            let started = Instant::now();
            let error = match attempt(patience).await {
                Err(error) if error.kind == ErrorKind::Transient => error,
                settled => return settled,
            };
            if started.elapsed() >= patience {
                (patience, silences) = (patience.saturating_mul(2), silences + 1);
            }
            tracing::debug!(%error, "attempt failed");
            match pauses.next() {
                Some(pause) if silences < MAX_SILENCES => sleep(pause).await,
                _ => return Err(error),
            }
        }
    }

    pub(crate) async fn within<T>(
        patience: Duration,
        action: &'static str,
        resource: &(impl Display + Sync),
        answer: impl Future<Output = T>,
    ) -> Result<T> {
        let silence =
            |_| Error::new(ErrorKind::Transient, action, resource, format!("no answer for {patience:?}"));
        timeout(patience, answer).await.map_err(silence)
    }

    /// The jittered waits between the attempts of one call.
    pub(crate) fn pauses(&self) -> ExponentialBackoff {
        self.pauses.build()
    }

    /// Settles each item of one batch. `send` answers for the items that it is given, in order.
    ///
    /// Items with a passing fault are sent again. A batch that is refused whole is halved, so that one bad
    /// item costs the others nothing.
    pub(crate) async fn each<'a, I, F>(
        &self,
        items: &'a [I],
        send: impl Fn(Vec<&'a I>) -> F,
    ) -> Vec<Result<()>>
    where
        F: Future<Output = Result<Vec<Result<()>>>>,
    {
        let mut results = vec![Ok(()); items.len()];
        let mut groups = vec![((0..items.len()).collect::<Vec<_>>(), self.pauses())];
        let mut halvings = 0;
        while let Some((mut group, mut pauses)) = groups.pop() {
            match send(group.iter().map(|&index| &items[index]).collect()).await {
                Ok(answers) => {
                    group.iter().zip(answers).for_each(|(&index, answer)| results[index] = answer);
                    group.retain(|&index| {
                        results[index].as_ref().is_err_and(|error| error.kind == ErrorKind::Transient)
                    });
                    if let Some(pause) = pauses.next().filter(|_| !group.is_empty()) {
                        sleep(pause).await;
                        groups.push((group, pauses));
                    }
                }
                Err(error)
                    if error.kind == ErrorKind::Invalid && group.len() > 1 && halvings < MAX_HALVINGS =>
                {
                    halvings += 1;
                    let second = group.split_off(group.len() / 2);
                    groups.extend([(second, self.pauses()), (group, pauses)]);
                }
                Err(error) => group.iter().for_each(|&index| results[index] = Err(error.clone())),
            }
        }
        results
    }
}

/// Splits items into batches within both limits. An item over `max_bytes` travels alone.
pub(crate) fn split<I>(items: &[I], max_items: usize, max_bytes: usize, bytes: fn(&I) -> usize) -> Vec<&[I]> {
    let (mut batches, mut rest) = (Vec::new(), items);
    while !rest.is_empty() {
        let mut total = 0;
        let fitting = rest.iter().take(max_items).take_while(|item| {
            total += bytes(item);
            total <= max_bytes
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count().max(1));
        batches.push(batch);
    }
    batches
}

/// Works on a few batches at a time, and joins their results in order.
pub(crate) async fn in_batches<B, T, F>(batches: Vec<B>, work: impl FnMut(B) -> F) -> Vec<T>
where
    F: Future<Output = Vec<T>>,
{
    let numbered = |(index, work): (usize, F)| async move { (index, work.await) };
    let pending: Vec<_> = batches.into_iter().map(work).enumerate().map(numbered).collect();
    // Unordered, so that a batch that is being retried does not keep later ones from starting.
    let mut done: Vec<_> = stream::iter(pending).buffer_unordered(BATCHES_AT_ONCE).collect().await;
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_respect_both_limits() {
        let batches = split(&[1, 1, 1, 1, 5, 20, 5, 6], 3, 10, |&bytes| bytes);
        assert_eq!(batches, [&[1, 1, 1][..], &[1, 5], &[20], &[5], &[6]]);
    }
}
