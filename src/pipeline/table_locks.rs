//! Lets the tasks of one process take turns at a table.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use foldhash::HashMap;
use tokio::{sync::OwnedMutexGuard, time::Instant};

use super::race::lock;
use crate::{finding::Finding, model::TableId};

const REFUSAL_LIFETIME: Duration = Duration::from_secs(900);

/// One lock for each table. Other processes are kept out by compare-and-swap, not by these.
#[derive(Default)]
pub(super) struct TableLocks<T>(Mutex<HashMap<TableId, Arc<tokio::sync::Mutex<T>>>>);

impl<T: Default> TableLocks<T> {
    pub async fn lock(&self, id: &TableId) -> OwnedMutexGuard<T> {
        let own = lock(&self.0).entry(id.clone()).or_default().clone();
        own.lock_owned().await
    }
}

/// Finding that a table is too large to switch takes a hundred listings, which its next file need not repeat.
#[derive(Default)]
pub(super) struct LastRefusal(Option<(Instant, Finding)>);

impl LastRefusal {
    pub fn recent(&self) -> Option<Finding> {
        self.0
            .as_ref()
            .filter(|(when, _)| when.elapsed() < REFUSAL_LIFETIME)
            .map(|(_, finding)| finding.clone())
    }

    pub fn remember(&mut self, finding: &Finding) {
        self.0 = Some((Instant::now(), finding.clone()));
    }
}
