//! When an invocation has to stop.

use std::time::Duration;

use tokio::time::Instant;

/// The reason given for whatever the deadline cut short.
pub(super) const OUT_OF_TIME: &str = "no time was left";
/// Kept back from the deadline, so that what has been sampled can still be written.
const WRITE_RESERVE: Duration = Duration::from_secs(4);

/// Commands have none.
#[derive(Clone, Copy, Default)]
pub(super) struct Deadline {
    pub end: Option<Instant>,
    /// No new sample or page of partitions is started after this.
    pub cutoff: Option<Instant>,
}

impl Deadline {
    pub fn at(end: Option<Instant>) -> Self {
        let reserve = |end: Instant| WRITE_RESERVE.min(end.saturating_duration_since(Instant::now()) / 3);
        Self { end, cutoff: end.map(|end| end - reserve(end)) }
    }

    pub fn is_near(self) -> bool {
        self.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff)
    }

    /// `None` if the deadline came first.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> Option<T> {
        until(self.end, work).await
    }
}

/// `None` if `end` came first.
pub(super) async fn until<T>(end: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match end {
        Some(end) => tokio::time::timeout_at(end, work).await.ok(),
        None => Some(work.await),
    }
}
