//! A store that only pretends to write.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Body, ByteRange, Chunk, ListRequest, Listing, ObjectHead, ObjectStream, Store, WriteOptions};
use crate::{error::Result, model::S3Path};

const ETAG: &str = "dry-run";

/// Reads from a real store. Every write succeeds and has no effect, so later reads do not see it.
pub struct DryRun(Arc<dyn Store>);

impl DryRun {
    /// Wraps `real`, which is only read.
    pub fn new(real: Arc<dyn Store>) -> Self {
        Self(real)
    }
}

#[async_trait]
impl Store for DryRun {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.0.read(path, range).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        self.0.list(prefix, request).await
    }

    async fn open(&self, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
        self.0.open(path, offset, if_match).await
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        self.0.head(path).await
    }

    async fn put(&self, _: &S3Path, _: Body, _: &WriteOptions) -> Result<String> {
        Ok(ETAG.to_owned())
    }

    async fn copy(&self, _: &S3Path, _: &ObjectHead, _: &S3Path, _: &WriteOptions) -> Result<String> {
        Ok(ETAG.to_owned())
    }

    async fn delete(&self, _: &S3Path, _: Option<&str>) -> Result<()> {
        Ok(())
    }
}
