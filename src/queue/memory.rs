//! A queue in memory, for tests and dry runs.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use async_trait::async_trait;

use super::{MAX_DELAY, Queue, Received};
use crate::error::Result;

/// A queue in memory. Its clock stands still until [`Memory::advance`] moves it.
#[derive(Debug, Default)]
pub struct Memory(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    now: Duration,
    sent: u64,
    /// Each body with the time at which it is visible, in the order of sending.
    messages: BTreeMap<u64, (String, Duration)>,
}

impl Memory {
    /// An empty queue.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets time pass, so that delayed and hidden messages become visible.
    pub fn advance(&self, time: Duration) {
        self.state().now += time;
    }

    /// Every message that has not been deleted, visible or not.
    pub fn bodies(&self) -> Vec<String> {
        self.state().messages.values().map(|(body, _)| body.clone()).collect()
    }

    /// Removes every message, and gives each body with the time left until it would be visible.
    pub fn drain(&self) -> Vec<(String, Duration)> {
        let mut state = self.state();
        let messages = std::mem::take(&mut state.messages);
        messages.into_values().map(|(body, due)| (body, due.saturating_sub(state.now))).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Queue for Memory {
    async fn send(&self, bodies: &[String], delay: Duration) -> Vec<Result<()>> {
        let State { now, sent, messages } = &mut *self.state();
        for body in bodies {
            *sent += 1;
            messages.insert(*sent, (body.clone(), *now + delay.min(MAX_DELAY)));
        }
        vec![Ok(()); bodies.len()]
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>> {
        let State { now, messages, .. } = &mut *self.state();
        let visible = messages.iter_mut().filter(|(_, (_, due))| due <= now).take(super::MAX_BATCH);
        let received = visible.map(|(id, (body, due))| {
            *due = now.saturating_add(hide_for);
            Received { id: id.to_string(), receipt: id.to_string(), body: body.clone() }
        });
        Ok(received.collect())
    }

    async fn delete(&self, receipts: &[String]) -> Result<()> {
        let mut state = self.state();
        for id in ids(receipts) {
            state.messages.remove(&id);
        }
        Ok(())
    }

    async fn release(&self, receipts: &[String]) -> Result<()> {
        let State { now, messages, .. } = &mut *self.state();
        for id in ids(receipts) {
            messages.entry(id).and_modify(|(_, due)| *due = *now);
        }
        Ok(())
    }
}

fn ids(receipts: &[String]) -> impl Iterator<Item = u64> {
    receipts.iter().filter_map(|receipt| receipt.parse().ok())
}
