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
    start: Option<Instant>,
}

impl Deadline {
    pub fn at(end: Option<Instant>) -> Self {
        let reserve = |end: Instant| WRITE_RESERVE.min(end.saturating_duration_since(Instant::now()) / 3);
        Self { end, cutoff: end.map(|end| end - reserve(end)), start: Some(Instant::now()) }
    }

    pub fn is_near(self) -> bool {
        self.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff)
    }

    /// Work on many files stops here and goes on in a new invocation, so that each file has minutes to itself.
    pub fn is_half_spent(self) -> bool {
        self.part(0.5).is_some_and(|half| Instant::now() >= half)
    }

    /// When reading a whole file must end, to leave time for storing its copy.
    pub fn for_whole_file(self) -> Option<std::time::Instant> {
        self.part(0.85).map(|end| std::time::Instant::now() + end.saturating_duration_since(Instant::now()))
    }

    fn part(self, fraction: f64) -> Option<Instant> {
        let (start, end) = self.start.zip(self.end)?;
        Some(start + end.saturating_duration_since(start).mul_f64(fraction))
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
