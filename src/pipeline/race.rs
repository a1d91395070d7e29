//! Sharing with other writers: locks inside the process, and trying again after another process came first.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crate::error::Result;

/// How often a step reads and plans again after losing a race.
pub(super) const MAX_ROUNDS: u32 = 40;

/// Spreads out writers that keep losing to each other. A first loss is retried at once.
pub(super) async fn back_off(round: u32) {
    if round > 1 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(..=10 << round.min(6)))).await;
    }
}

/// Repeats a read-and-write step for as long as it loses races.
pub(super) async fn retry_lost_races<T, F: Future<Output = Result<T>>>(
    mut step: impl FnMut() -> F,
) -> Result<T> {
    for round in 1..MAX_ROUNDS {
        match step().await {
            Err(error) if error.is_lost_race() => back_off(round).await,
            result => return result,
        }
    }
    step().await
}

/// Every critical section in the pipeline leaves its data whole, so a poisoned lock is still good.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
