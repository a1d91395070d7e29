//! Where objects are kept: S3, a folder or memory.

mod dry_run;
mod folder;
mod memory;
mod s3;
mod text;

use std::{collections::BTreeMap, fs::File, io};

use async_trait::async_trait;
use bytes::Bytes;
pub use dry_run::DryRun;
pub use folder::Folder;
use futures::{
    StreamExt, TryFutureExt, TryStreamExt,
    stream::{self, BoxStream},
};
pub use memory::Memory;
pub use s3::S3;
pub use text::read_text;
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};

pub use crate::format::ByteRange;
use crate::{
    error::{Error, ErrorKind, Result},
    model::S3Path,
    paging,
};

/// The most that one page of a listing holds.
const MAX_PAGE: usize = 1_000;

/// Reads and writes objects. Implementations retry transient errors themselves.
///
/// A read-only store needs only [`read`](Self::read) and [`list`](Self::list). Writes are used for copies alone.
#[async_trait]
pub trait Store: Send + Sync {
    /// A range of the current object. A range past its end gives no bytes, and still the size.
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk>;

    /// One page of what starts with `prefix`, in key order.
    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing>;

    /// Streams one version of the object from `offset` to its end. The call or the stream fails with `Conflict`
    /// if the object's ETag is not `if_match`, or if it is replaced before the rest can be read.
    ///
    /// The default reads all of it into memory.
    async fn open(&self, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
        let Chunk { bytes, size, etag, .. } =
            self.read(path, ByteRange::From { start: offset, length: u64::MAX }).await?;
        check_version("read", path, if_match, &etag)?;
        Ok(ObjectStream { size, etag, body: stream::iter([Ok(bytes)]).boxed() })
    }

    /// What is known about the object without reading it, or `None` if it is not there.
    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        match self.read(path, ByteRange::Last(0)).await {
            Ok(Chunk { size, etag, .. }) => Ok(Some(ObjectHead { size, etag, ..ObjectHead::default() })),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Writes a whole object or nothing, and returns its ETag.
    async fn put(&self, path: &S3Path, _body: Body, _options: &WriteOptions) -> Result<String> {
        Err(read_only(path))
    }

    /// Copies the version of `from` that `source` describes, and returns the copy's ETag. The copy has only the
    /// metadata in the options. `Conflict` if `from` has been replaced, and `NotFound` if it is gone.
    async fn copy(
        &self,
        _from: &S3Path,
        _source: &ObjectHead,
        to: &S3Path,
        _options: &WriteOptions,
    ) -> Result<String> {
        Err(read_only(to))
    }

    /// Deletes the object. `Conflict` if its ETag is not `if_match`. One that is not there counts as deleted.
    async fn delete(&self, path: &S3Path, _if_match: Option<&str>) -> Result<()> {
        Err(read_only(path))
    }
}

/// Every page of a listing, from the request's cursor on.
pub fn list_pages<'a>(
    store: &'a dyn Store,
    prefix: &'a S3Path,
    request: ListRequest,
) -> BoxStream<'a, Result<Listing>> {
    paging::pages(request.cursor.clone(), move |cursor| {
        store.list(prefix, ListRequest { cursor, ..request.clone() }).map_ok(|listing| {
            let next = listing.next.clone();
            (listing, next)
        })
    })
}

/// A range of one version of an object.
#[derive(Clone, Debug, Default)]
pub struct Chunk {
    /// Where the bytes start in the object.
    pub offset: u64,
    /// The bytes of the range.
    pub bytes: Bytes,
    /// The size of the whole object.
    pub size: u64,
    /// Differs between two versions of the object. S3 may leave it empty for an object of no bytes.
    pub etag: String,
}

/// One version of an object, as it arrives.
pub struct ObjectStream {
    /// The size of the whole object.
    pub size: u64,
    /// The version that is being read.
    pub etag: String,
    /// The bytes from the offset on. It ends early only after an error.
    pub body: BoxStream<'static, Result<Bytes>>,
}

impl ObjectStream {
    /// A reader for a thread that may block, such as one of `spawn_blocking`. [`Error::from_io`] gets the store's
    /// error back from a failed read.
    pub fn into_reader(self, runtime: Handle) -> impl io::BufRead + Send + 'static {
        SyncIoBridge::new_with_handle(StreamReader::new(self.body.map_err(io::Error::other)), runtime)
    }
}

/// An object's own names and values. Names are lower-case ASCII, and values may be any text.
pub type Metadata = BTreeMap<String, String>;

/// What is known about one version of an object without reading it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObjectHead {
    /// In bytes.
    pub size: u64,
    /// Differs between two versions of the object.
    pub etag: String,
    /// When it was written, in milliseconds since the epoch.
    pub modified_ms: Option<i64>,
    /// What its writer stored with it.
    pub metadata: Metadata,
    /// The KMS key that encrypts it.
    pub kms_key: Option<String>,
}

/// The content of an object to write.
#[derive(Debug)]
pub enum Body {
    /// Bytes in memory.
    Bytes(Bytes),
    /// A whole file, wherever its cursor is. It is read a part at a time.
    File(File),
}

/// How an object is written.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// Stored with the object. S3 allows 2 KB in all.
    pub metadata: Metadata,
    /// The KMS key to encrypt it with, in place of the bucket's default.
    pub kms_key: Option<String>,
    /// What must be at the key for the write to happen. Otherwise it fails with `Conflict`.
    pub precondition: Precondition,
}

/// What a write expects to replace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Precondition {
    /// Anything or nothing.
    #[default]
    None,
    /// No object.
    Absent,
    /// The version with this ETag.
    ETag(String),
}

impl Precondition {
    /// For the stores that enforce it themselves. `current` is the ETag of what is there now.
    fn check(&self, path: &S3Path, current: Option<&str>) -> Result<()> {
        let holds = match self {
            Self::None => true,
            Self::Absent => current.is_none(),
            Self::ETag(expected) => current == Some(expected),
        };
        if holds { Ok(()) } else { Err(replaced("write", path)) }
    }
}

/// Which page of a listing to return.
#[derive(Clone, Debug)]
pub struct ListRequest {
    /// Stop at the next slash, and report the folders.
    pub shallow: bool,
    /// At most 1,000.
    pub limit: usize,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// List only the keys after this one. A cursor takes precedence.
    pub start_after: Option<String>,
}

impl ListRequest {
    /// The first page of all objects below a prefix.
    pub fn deep(limit: usize) -> Self {
        Self { shallow: false, limit, cursor: None, start_after: None }
    }

    /// The first page of the objects and folders directly below a prefix.
    pub fn shallow(limit: usize) -> Self {
        Self { shallow: true, limit, cursor: None, start_after: None }
    }
}

/// One page of a listing. It may be empty and still have a successor.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// In key order.
    pub objects: Vec<Listed>,
    /// In key order. Only a shallow listing has any.
    pub folders: Vec<S3Path>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// An object in a listing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    /// Its bucket and key.
    pub path: S3Path,
    /// In bytes.
    pub size: u64,
    /// The same as [`Store::head`] gives.
    pub etag: String,
    /// When it was written, in milliseconds since the epoch.
    pub modified_ms: Option<i64>,
    /// What reading it costs.
    pub storage_class: StorageClass,
}

/// S3's storage classes, grouped by what a read does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StorageClass {
    /// A read costs one request.
    #[default]
    Standard,
    /// A read is also charged by the byte: Standard-IA, One Zone-IA and Glacier Instant Retrieval.
    InfrequentAccess,
    /// A read moves the object back to the most expensive tier.
    IntelligentTiering,
    /// The object must be restored before a read: Glacier Flexible Retrieval and Deep Archive.
    Archive,
}

fn check_version(action: &'static str, path: &S3Path, expected: Option<&str>, current: &str) -> Result<()> {
    if expected.is_some_and(|expected| expected != current) { Err(replaced(action, path)) } else { Ok(()) }
}

fn replaced(action: &'static str, path: &S3Path) -> Error {
    Error::new(ErrorKind::Conflict, action, path, "the object was replaced meanwhile")
}

fn read_only(path: &S3Path) -> Error {
    Error::new(ErrorKind::Denied, "write", path, "this store is read-only")
}
