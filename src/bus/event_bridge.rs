//! An EventBridge bus.

use std::sync::OnceLock;

use async_trait::async_trait;
use aws_sdk_eventbridge::{Client, types::PutEventsRequestEntry};

use super::{Event, EventBus, SOURCE};
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    error::{Error, ErrorKind, Result},
};

const ACTION: &str = "events:PutEvents";
const MAX_BATCH: usize = 10;
/// Under PutEvents' 256 KB, with room for each entry's other fields.
const MAX_BATCH_BYTES: usize = 240_000;

/// An EventBridge bus.
pub struct EventBridge {
    sdk: SdkConfig,
    /// Made on first use, so that it costs a cold start nothing.
    client: OnceLock<Client>,
    retry: RetryPolicy,
    bus: String,
}

impl EventBridge {
    /// `bus` is a name or an ARN. Makes no call.
    pub fn new(sdk: &SdkConfig, bus: impl Into<String>) -> Self {
        Self { sdk: sdk.clone(), client: OnceLock::new(), retry: RetryPolicy::new(sdk), bus: bus.into() }
    }

    async fn attempt(&self, entries: Vec<&PutEventsRequestEntry>) -> Result<Vec<Result<()>>> {
        let client = self
            .client
            .get_or_init(|| Client::from_conf(aws::bare_config!(aws_sdk_eventbridge, &self.sdk).build()));
        let call = client.put_events().set_entries(Some(entries.iter().copied().cloned().collect()));
        let answer = self.retry.call(ACTION, &self.bus, || call.clone().send()).await?;
        if answer.entries().len() != entries.len() {
            return Err(Error::new(
                ErrorKind::Transient,
                ACTION,
                &self.bus,
                "the answer does not cover every event",
            ));
        }
        let results = answer.entries().iter().map(|entry| match entry.error_code() {
            Some(code) => Err(aws::refusal(ACTION, &self.bus, 400, Some(code), entry.error_message())),
            None => Ok(()),
        });
        Ok(results.collect())
    }
}

#[async_trait]
impl EventBus for EventBridge {
    async fn put(&self, events: &[Event]) -> Vec<Result<()>> {
        let entry = |event: &Event| {
            let entry = PutEventsRequestEntry::builder().event_bus_name(&self.bus).source(SOURCE);
            entry.detail_type(&event.detail_type).detail(event.detail.to_string()).build()
        };
        let entries: Vec<_> = events.iter().map(entry).collect();
        let batches =
            aws::split(&entries, MAX_BATCH, MAX_BATCH_BYTES, |entry| entry.detail().map_or(0, str::len));
        aws::in_batches(batches, |batch| aws::send_batch(&self.retry, batch, |entries| self.attempt(entries)))
            .await
    }
}
