//! Retries and timeouts.
//!
//! This replaces the SDK's own retries. They stop once a shared bucket of tokens is empty, which a burst of
//! throttled calls does at once, and they cover neither a streamed body nor one item of a batch.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use aws_config::{SdkConfig, retry::RetryConfig};
use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep};

use crate::error::{Error, ErrorKind, Result};

/// How long a first attempt waits for an answer. It doubles after each timeout, so that a slow call still ends.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_TIMEOUTS: u32 = 3;
/// The slowest upload that a first attempt waits for.
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;

/// Makes calls with the attempts, backoff and attempt timeout of an [`SdkConfig`].
///
/// A throttled call gets its attempts back while other calls of the same client succeed: the service is working,
/// and this call only has to wait its turn. So a backfill that meets Glue's rate limit slows down and finishes,
/// and a service that refuses everything still ends in an error.
#[derive(Clone, Debug)]
pub struct RetryPolicy {
    backoff: ExponentialBuilder,
    attempt_timeout: Duration,
    traffic: Arc<Traffic>,
}

/// What the calls of one client know of each other.
#[derive(Debug, Default)]
struct Traffic {
    successes: AtomicU64,
    /// The throttled calls that are waiting for their turn.
    waiting: AtomicU32,
}

/// Counts one call as waiting until it is dropped, which also happens when the call is cancelled.
struct Waiting<'a>(&'a Traffic);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.waiting.fetch_sub(1, Relaxed);
    }
}

impl Traffic {
    /// Waits longer the more calls are waiting, so that together they retry at a steady rate. With a `pause` of
    /// 40 ms, that is at most 50 retries a second, whether ten calls wait or a thousand.
    async fn wait_for_turn(&self, pause: Duration) {
        let waiting = self.waiting.fetch_add(1, Relaxed) + 1;
        let _waiting = Waiting(self);
        sleep(pause.mul_f64(0.5 + fastrand::f64() * f64::from(waiting))).await;
    }
}

impl RetryPolicy {
    /// The policy for one service's client.
    pub fn new(sdk: &SdkConfig) -> Self {
        let retries = sdk.retry_config().cloned().unwrap_or_else(RetryConfig::standard);
        let backoff = ExponentialBuilder::new()
            .with_jitter()
            .with_min_delay(retries.initial_backoff())
            .with_max_delay(retries.max_backoff())
            .with_max_times(retries.max_attempts().saturating_sub(1) as usize);
        let configured = sdk.timeout_config().and_then(|timeouts| timeouts.operation_attempt_timeout());
        Self { backoff, attempt_timeout: configured.unwrap_or(ATTEMPT_TIMEOUT), traffic: Arc::default() }
    }

    /// Sends a request until it succeeds, is refused for good, or runs out of attempts. `action` and `resource`
    /// name it in the error.
    pub async fn call<T, E, F>(
        &self,
        action: &'static str,
        resource: &(impl Display + Sync),
        send: impl Fn() -> F,
    ) -> Result<T>
    where
        E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
        F: Future<Output = Result<T, SdkError<E, HttpResponse>>>,
    {
        self.repeat(|timeout| {
            // The SDK's futures take tens of kilobytes, which every caller's would otherwise carry.
            let answer = within(timeout, action, resource, Box::pin(send()));
            async move { answer.await?.map_err(|error| super::error(action, resource, error)) }
        })
        .await
    }

    /// The same policy, with time for a request that moves this many bytes before it is answered.
    pub(crate) fn for_transfer(&self, bytes: u64) -> Self {
        let attempt_timeout = self.attempt_timeout + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND);
        Self { attempt_timeout, ..self.clone() }
    }

    /// Repeats an attempt while its error is transient. The attempt is told how long to wait for an answer.
    pub(crate) async fn repeat<T, F>(&self, attempt: impl Fn(Duration) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut backoff, mut timeout, mut timeouts) = (self.backoff(), self.attempt_timeout, 0);
        let mut successes = self.traffic.successes.load(Relaxed);
        loop {
            let started = Instant::now();
            let error = match attempt(timeout).await {
                Err(error) if error.kind == ErrorKind::Transient => error,
                result => {
                    // A refusal such as "not found" also shows that the service admits calls.
                    self.traffic.successes.fetch_add(1, Relaxed);
                    return result;
                }
            };
            if started.elapsed() >= timeout {
                timeout = timeout.saturating_mul(2);
                timeouts += 1;
            }
            tracing::debug!(%error, "attempt failed");
            let successes_before = std::mem::replace(&mut successes, self.traffic.successes.load(Relaxed));
            let waits_for_turn = error.throttled && successes > successes_before;
            if waits_for_turn {
                backoff = self.backoff();
            }
            match backoff.next() {
                Some(pause) if waits_for_turn => self.traffic.wait_for_turn(pause).await,
                Some(pause) if timeouts < MAX_TIMEOUTS => sleep(pause).await,
                _ => return Err(error),
            }
        }
    }

    /// The jittered pauses between the attempts of one call.
    pub(crate) fn backoff(&self) -> ExponentialBackoff {
        self.backoff.build()
    }
}

/// Waits for an answer, and gives a transient error when none comes in time.
pub async fn within<T>(
    timeout: Duration,
    action: &'static str,
    resource: &(impl Display + Sync),
    answer: impl Future<Output = T>,
) -> Result<T> {
    let timed_out =
        |_| Error::new(ErrorKind::Transient, action, resource, format!("no answer for {timeout:?}"));
    tokio::time::timeout(timeout, answer).await.map_err(timed_out)
}
