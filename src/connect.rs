//! The services on AWS, as both the function and the CLI use them.

use std::sync::Arc;

use crate::{
    aws::SdkConfig,
    bus::{EventBridge, EventBus},
    catalog::{Athena, Glue},
    config::Config,
    pipeline::{FollowUps, Services, Worker},
    queue::{Queue, Sqs},
    store::S3,
};

/// The queues of a deployment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QueueUrls {
    /// Takes events and follow-up work.
    pub work: Option<String>,
    /// Keeps held objects.
    pub held: Option<String>,
    /// Takes whole-file checks and copies.
    pub worker: Option<String>,
}

/// S3, Glue, Athena and the given queues. Work that has no queue is done inline.
pub fn aws(sdk: &SdkConfig, config: &Config, urls: &QueueUrls) -> Services {
    let queue = |url: &String| Arc::new(Sqs::new(sdk, url)) as Arc<dyn Queue>;
    let glue = Glue::new(sdk, config.catalog_id.clone());
    Services {
        athena: Some(Arc::new(Athena::new(sdk, config.athena.clone()))),
        follow_ups: urls.work.as_ref().map(queue).map_or(FollowUps::Inline, FollowUps::Queue),
        worker: urls.worker.as_ref().map(queue).map_or(Worker::Inline, Worker::Queue),
        event_bus: config
            .event_bus
            .as_ref()
            .map(|bus| Arc::new(EventBridge::new(sdk, bus)) as Arc<dyn EventBus>),
        held_queue: urls.held.as_ref().map(queue),
        ..Services::new(Arc::new(S3::new(sdk)), Arc::new(glue))
    }
}
