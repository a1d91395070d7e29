//! An object of the store as a file that the blocking converter can read.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;
use futures::TryStreamExt;
use tokio::runtime::Handle;

use super::memory::{MemoryPool, Reservation};
use crate::{
    convert::{Input, Original},
    error::{Error, ErrorKind, Result},
    model::S3Path,
    store::Store,
};

/// A file up to this size is fetched once and kept for both passes. A larger one is streamed for each.
const MAX_KEPT_BYTES: u64 = 4 << 20;

/// One version of an object.
pub(super) struct StoredOriginal {
    store: Arc<dyn Store>,
    runtime: Handle,
    path: S3Path,
    uri: String,
    size: u64,
    etag: String,
    kept: Option<(Bytes, Reservation)>,
}

impl StoredOriginal {
    pub async fn new(
        store: Arc<dyn Store>,
        memory: &MemoryPool,
        path: &S3Path,
        size: u64,
        etag: &str,
    ) -> Result<Self> {
        let mut kept = None;
        if size <= MAX_KEPT_BYTES
            && let Some(reservation) = memory.try_reserve(size)
        {
            let pieces: Vec<Bytes> = store.open(path, 0, Some(etag)).await?.body.try_collect().await?;
            kept = Some((pieces.concat().into(), reservation));
        }
        let (path, uri, etag) = (path.clone(), path.to_string(), etag.to_owned());
        Ok(Self { store, runtime: Handle::current(), path, uri, size, etag, kept })
    }

    pub fn input(&self, deadline: Option<std::time::Instant>) -> Input<'_> {
        Input { original: self, key: &self.uri, deadline }
    }
}

impl Original for StoredOriginal {
    fn size(&self) -> u64 {
        self.size
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        if let Some((bytes, _)) = &self.kept {
            return bytes.open(offset);
        }
        let stream = self.runtime.block_on(self.store.open(&self.path, offset, Some(&self.etag)));
        Ok(Box::new(stream.map_err(io::Error::other)?.into_reader(self.runtime.clone())))
    }
}

/// The store's own error where it has one. Otherwise a temporary file could not be written.
pub(super) fn failed_call(path: &S3Path, error: io::Error) -> Error {
    Error::from_io(&error)
        .cloned()
        .unwrap_or_else(|| Error::new(ErrorKind::Transient, "convert", path, error))
}
