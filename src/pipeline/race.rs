//! Deadlines, and trying again after another writer came first.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::Error;

/// How often a step reads and plans again after losing a race.
pub(super) const MAX_ROUNDS: u32 = 40;

/// `None` if the deadline came first.
pub(super) async fn until<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline, work).await.ok(),
        None => Some(work.await),
    }
}

/// Spreads out writers that keep losing to each other. A first loss is retried at once.
pub(super) async fn back_off(round: u32) {
    if round > 1 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..=10 << round.min(6)))).await;
    }
}

/// Repeats a read-and-write step for as long as it loses races.
pub(super) async fn racing<T, F: Future<Output = Result<T, Error>>>(
    mut step: impl FnMut() -> F,
) -> Result<T, Error> {
    for round in 1..MAX_ROUNDS {
        match step().await {
            Err(error) if error.is_lost_race() => back_off(round).await,
            result => return result,
        }
    }
    step().await
}
