//! Where objects are read from: S3 or a folder.

mod folder;
mod s3;
mod text;

use async_trait::async_trait;
use bytes::Bytes;
pub use folder::Folder;
pub use s3::S3;
pub use text::read_text;

use crate::{error::Result, format::ByteRange, model::S3Path};

/// The most that one page of a listing holds.
const MAX_PAGE: usize = 1_000;

#[async_trait]
pub trait Store: Send + Sync {
    /// A range of the current object. A range past its end gives no bytes, and still the size.
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk>;

    /// One page of what starts with `prefix`, in key order.
    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing>;
}

#[derive(Clone, Debug, Default)]
pub struct Chunk {
    pub offset: u64,
    pub bytes: Bytes,
    /// Of the whole object.
    pub size: u64,
    /// Differs between two versions of the object.
    pub etag: String,
}

#[derive(Clone, Debug)]
pub struct ListRequest {
    /// Stop at the next slash, and report the folders.
    pub shallow: bool,
    /// At most 1,000.
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

impl ListRequest {
    pub fn deep(limit: usize) -> Self {
        Self { shallow: false, limit, cursor: None }
    }

    pub fn shallow(limit: usize) -> Self {
        Self { shallow: true, limit, cursor: None }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub objects: Vec<Listed>,
    pub folders: Vec<S3Path>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    pub path: S3Path,
    pub size: u64,
}
