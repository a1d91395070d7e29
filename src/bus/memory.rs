//! An event bus in memory, for tests.

use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;

use super::{Event, EventBus};
use crate::error::Result;

/// Keeps the events that it is given.
#[derive(Debug, Default)]
pub struct Memory(Mutex<Vec<Event>>);

impl Memory {
    /// Removes and returns every event so far.
    pub fn drain(&self) -> Vec<Event> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[async_trait]
impl EventBus for Memory {
    async fn put(&self, events: &[Event]) -> Vec<Result<()>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend_from_slice(events);
        vec![Ok(()); events.len()]
    }
}
