//! Everything outside the process that the pipeline calls.

use std::{sync::Arc, time::Duration};

use crate::{
    bus::EventBus,
    catalog::{Catalog, PartitionAdder},
    queue::Queue,
    store::Store,
};

/// The store, the catalog and the queues that a [`Registrar`](super::Registrar) works with.
#[derive(Clone)]
pub struct Services {
    /// Where the objects are.
    pub store: Arc<dyn Store>,
    /// Where tables and partitions are registered.
    pub catalog: Arc<dyn Catalog>,
    /// For sources with `register_with = "athena"`. Without it they write to the catalog.
    pub athena: Option<Arc<dyn PartitionAdder>>,
    /// Where work goes that must wait or that outlasts an invocation.
    pub follow_ups: FollowUps,
    /// Who checks whole files, writes copies and switches tables.
    pub worker: Worker,
    /// Where held objects are reported. Without it, a message with a held object is failed.
    pub held_queue: Option<Arc<dyn Queue>>,
    /// Where events go that tell other systems what happened.
    pub event_bus: Option<Arc<dyn EventBus>>,
    /// The longest that another invocation may act on what it has read: the function's timeout.
    pub max_writer_lifetime: Duration,
    /// Gives the milliseconds since the epoch.
    pub clock: Arc<dyn Fn() -> u64 + Send + Sync>,
}

/// Where work goes that must wait or that outlasts an invocation.
#[derive(Clone)]
pub enum FollowUps {
    /// It is sent to the queue that invokes the function.
    Queue(Arc<dyn Queue>),
    /// It is done before returning, as commands need. They wait for other writers, but not for a grace period.
    Inline,
    /// For a function with no queue of its own: a later event finishes a cascade, and no partition is dropped.
    NextEvent,
}

/// Who does the work that takes a whole file.
#[derive(Clone)]
pub enum Worker {
    /// It is sent to the queue that invokes the worker function.
    Queue(Arc<dyn Queue>),
    /// It is done before returning.
    Inline,
    /// Files are only sampled, and one that needs a copy is held.
    Absent,
}

impl Services {
    /// No queues: whole files and follow-up work are done inline without waiting.
    pub fn new(store: Arc<dyn Store>, catalog: Arc<dyn Catalog>) -> Self {
        Self {
            store,
            catalog,
            athena: None,
            follow_ups: FollowUps::Inline,
            worker: Worker::Inline,
            held_queue: None,
            event_bus: None,
            max_writer_lifetime: Duration::ZERO,
            clock: Arc::new(|| chrono::Utc::now().timestamp_millis().unsigned_abs()),
        }
    }
}
