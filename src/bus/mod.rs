//! The events that tell other systems what a query can now see, and the bus that carries them.

mod event_bridge;
mod memory;

use async_trait::async_trait;
pub use event_bridge::EventBridge;
pub use memory::Memory;
use serde::{Deserialize, Serialize};

use crate::error::Result;

/// The `source` of every event.
pub const SOURCE: &str = "partition-registrar";

/// Takes events. Implementations split large requests and retry transient errors.
#[async_trait]
pub trait EventBus: Send + Sync {
    /// One result for each event, in order.
    async fn put(&self, events: &[Event]) -> Vec<Result<()>>;
}

/// One event, as docs/completion.md describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Such as `Partition Ready`.
    pub detail_type: String,
    /// A JSON object.
    pub detail: serde_json::Value,
}
