use std::{sync::Arc, time::Duration};

use crate::{
    catalog::{Catalog, PartitionAdder},
    queue::Queue,
    store::Store,
};

/// Everything outside the process.
#[derive(Clone)]
pub struct Services {
    pub store: Arc<dyn Store>,
    pub catalog: Arc<dyn Catalog>,
    /// For sources with `register_with = "athena"`. Without it they write to the catalog.
    pub athena: Option<Arc<dyn PartitionAdder>>,
    pub follow_ups: FollowUps,
    /// Without it, a message with a held object is failed.
    pub held_queue: Option<Arc<dyn Queue>>,
    /// The longest that another invocation may act on what it has read: the function's timeout.
    pub max_writer_lifetime: Duration,
    /// Milliseconds since the epoch.
    pub clock: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// Where work goes that must wait or that outlasts an invocation.
#[derive(Clone)]
pub enum FollowUps {
    Queue(Arc<dyn Queue>),
    /// Done before returning, waiting for `settle` but not for a grace period: for commands.
    Inline,
    /// A function with no queue of its own: a later event resumes a carry, and no partition is dropped.
    NextEvent,
}

impl Services {
    /// No queues, and follow-up work done inline without waiting.
    pub fn new(store: Arc<dyn Store>, catalog: Arc<dyn Catalog>) -> Self {
        Self {
            store,
            catalog,
            athena: None,
            follow_ups: FollowUps::Inline,
            held_queue: None,
            max_writer_lifetime: Duration::ZERO,
            clock: Arc::new(|| chrono::Utc::now().timestamp_millis().unsigned_abs()),
        }
    }
}
