//! How many partitions to read at a time. Each repeats all of its table's columns, and the SDK needs several
//! times an answer's size to parse it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::{
    catalog::MAX_PAGE,
    model::{StorageDescriptor, TableId},
};

const MAX_ANSWER_BYTES: usize = 2 << 20;
/// For a table that has not been read yet.
pub(super) const FIRST_PAGE: usize = 100;
const MAX_TABLES: usize = 50_000;

#[derive(Default)]
pub(super) struct PageSizes(Mutex<HashMap<TableId, usize>>);

impl PageSizes {
    pub fn of(&self, id: &TableId) -> usize {
        self.sizes().get(id).copied().unwrap_or(FIRST_PAGE)
    }

    pub fn knows(&self, id: &TableId) -> bool {
        self.sizes().contains_key(id)
    }

    pub fn learn(&self, id: &TableId, descriptor: &StorageDescriptor) {
        let size = (MAX_ANSWER_BYTES / wire_bytes(descriptor).max(1)).clamp(1, MAX_PAGE);
        let mut sizes = self.sizes();
        if sizes.len() >= MAX_TABLES {
            sizes.clear();
        }
        sizes.insert(id.clone(), size);
    }

    fn sizes(&self) -> MutexGuard<'_, HashMap<TableId, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Roughly what the descriptor adds to a request or an answer.
pub(super) fn wire_bytes(descriptor: &StorageDescriptor) -> usize {
    const COLUMN_OVERHEAD: usize = r#"{"Name":"","Type":""},"#.len();
    let columns =
        descriptor.columns.iter().map(|column| column.name.len() + column.ty.len() + COLUMN_OVERHEAD);
    columns.chain(descriptor.serde_parameters.iter().map(|(name, value)| name.len() + value.len())).sum()
}
