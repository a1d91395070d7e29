//! The events that tell other systems what a query can now see, and the bus that carries them.

mod event;
mod event_bridge;
mod memory;

use async_trait::async_trait;
pub use event::Event;
pub use event_bridge::EventBridge;
pub use memory::Memory;

use crate::error::Result;

/// The `source` of every event.
pub const SOURCE: &str = "partition-registrar";

/// Takes events. Implementations split large requests and retry transient errors.
#[async_trait]
pub trait EventBus: Send + Sync {
    /// One result for each event, in order.
    async fn put(&self, events: &[Event]) -> Vec<Result<()>>;
}
