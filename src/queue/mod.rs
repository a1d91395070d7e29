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

/// A queue of text messages that are delivered at least once, in any order.
#[async_trait]
pub trait Queue: Send + Sync {
    /// One result for each body, in order.
    async fn send(&self, bodies: &[String], delay: Duration) -> Vec<Result<()>>;

    /// Some messages, hidden from others for `hide_for`; none only if the queue looks empty.
    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>>;

    /// Removes received messages for good.
    async fn delete(&self, receipts: &[String]) -> Result<()>;

    /// Makes received messages visible again.
    async fn release(&self, receipts: &[String]) -> Result<()>;
}

/// A message that is hidden from other receivers for now.
#[derive(Clone, Debug)]
pub struct Received {
    /// The same in each delivery.
    pub id: String,
    /// Deletes or releases this delivery.
    pub receipt: String,
    /// The text that was sent.
    pub body: String,
}
