//! What this process remembers about cascades.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, Ordering},
};

use foldhash::HashSet;

use super::race::lock;
use crate::{message::Cascade, model::TableId};

#[derive(Default)]
pub(super) struct CascadeLog {
    begun: AtomicU64,
    done: Mutex<HashSet<(TableId, u64, bool)>>,
}

impl CascadeLog {
    /// How many cascades this process has begun. If the count rises between reading a table and adding a
    /// partition to it, that partition may have the old columns and the cascade may have missed it.
    pub fn begun(&self) -> u64 {
        self.begun.load(Ordering::SeqCst)
    }

    pub fn begin(&self) {
        self.begun.fetch_add(1, Ordering::SeqCst);
    }

    /// Whether this process has run or queued the pass, so that the next event need not.
    pub fn is_done(&self, pass: &Cascade) -> bool {
        lock(&self.done).contains(&key(pass))
    }

    pub fn set_done(&self, pass: &Cascade) {
        lock(&self.done).insert(key(pass));
    }
}

fn key(pass: &Cascade) -> (TableId, u64, bool) {
    (pass.table.clone(), pass.mark, pass.is_final)
}
