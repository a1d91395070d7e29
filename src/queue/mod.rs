//! The work queue, the held queue and the dead-letter queue.

mod memory;
mod sqs;

use std::time::Duration;

use async_trait::async_trait;
pub use memory::Memory;
pub use sqs::Sqs;

use crate::error::Result;

/// SQS's longest delay.
pub const MAX_DELAY: Duration = Duration::from_secs(900);
/// The most messages that one call to SQS carries.
const MAX_BATCH: usize = 10;

#[async_trait]
pub trait Queue: Send + Sync {
    /// One result for each body, in order.
    async fn send(&self, bodies: &[String], delay: Duration) -> Vec<Result<()>>;

    /// Some messages, hidden from others for `hide_for`; none only if the queue looks empty.
    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>>;

    async fn delete(&self, receipts: &[String]) -> Result<()>;

    /// Makes received messages visible again.
    async fn release(&self, receipts: &[String]) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Received {
    pub id: String,
    pub receipt: String,
    pub body: String,
}
