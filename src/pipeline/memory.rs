//! The one pool of memory that samples, and the schemas read from them, are counted against.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    format::{FileField, FileType},
    model::Format,
};

/// For the whole process.
pub(super) const POOL_BYTES: u64 = 72 << 20;
/// What one field of a schema takes. A field of a text file also keeps examples of its values.
const BINARY_FIELD_BYTES: u64 = 120;
const TEXT_FIELD_BYTES: u64 = 3 * BINARY_FIELD_BYTES;

#[derive(Clone)]
pub(super) struct MemoryPool {
    kib: Arc<Semaphore>,
    /// Lets one reservation at a time exceed the pool. Without it, samples that each hold some memory and
    /// each need more would wait for one another for ever.
    overdraft: Arc<Semaphore>,
}

/// Memory that goes back to the pool when this is dropped.
pub(super) struct Reservation {
    pool: MemoryPool,
    kib: Option<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl MemoryPool {
    pub fn new() -> Self {
        Self {
            kib: Arc::new(Semaphore::new(kib(POOL_BYTES) as usize)),
            overdraft: Arc::new(Semaphore::new(1)),
        }
    }

    pub fn empty_reservation(&self) -> Reservation {
        Reservation { pool: self.clone(), kib: None, overdraft: None }
    }

    pub fn try_reserve(&self, bytes: u64) -> Option<Reservation> {
        let permit = self.kib.clone().try_acquire_many_owned(kib(bytes)).ok()?;
        Some(Reservation { kib: Some(permit), ..self.empty_reservation() })
    }
}

impl Reservation {
    /// Waits until the pool has the bytes, or until it is this reservation's turn to exceed the pool.
    pub async fn grow_to(&mut self, bytes: u64) {
        let missing = kib(bytes).saturating_sub(self.held_kib());
        if missing == 0 || self.overdraft.is_some() {
            return;
        }
        tokio::select! {
            biased;
            Ok(more) = self.pool.kib.clone().acquire_many_owned(missing) => match &mut self.kib {
                Some(held) => held.merge(more),
                None => self.kib = Some(more),
            },
            overdraft = self.pool.overdraft.clone().acquire_owned() => self.overdraft = overdraft.ok(),
        }
    }

    pub fn shrink_to(&mut self, bytes: u64) {
        let spare = self.held_kib().saturating_sub(kib(bytes));
        drop(self.kib.as_mut().and_then(|held| held.split(spare as usize)));
        self.overdraft = None;
    }

    fn held_kib(&self) -> u32 {
        self.kib.as_ref().map_or(0, |held| held.num_permits() as u32)
    }
}

fn kib(bytes: u64) -> u32 {
    bytes.min(POOL_BYTES).div_ceil(1024) as u32
}

/// What the schema of a file of this table will take, before any has been read.
pub(super) fn expected_schema_bytes(columns: usize, format: Option<Format>) -> u64 {
    let is_binary = format.is_some_and(|format| format.is_binary());
    columns as u64 * if is_binary { BINARY_FIELD_BYTES } else { TEXT_FIELD_BYTES }
}

pub(super) fn schema_bytes(fields: &[FileField]) -> u64 {
    fn of_type(ty: &FileType) -> u64 {
        match ty {
            FileType::Struct(fields) => BINARY_FIELD_BYTES + schema_bytes(fields),
            FileType::Array(inner) | FileType::Map(_, inner) => of_type(inner),
            FileType::Text(_) => TEXT_FIELD_BYTES,
            _ => BINARY_FIELD_BYTES,
        }
    }
    fields.iter().map(|field| of_type(&field.ty)).sum()
}
