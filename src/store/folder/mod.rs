//! Files on disk, seen as objects.

mod walk;
mod write;

use std::{
    collections::HashMap,
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use async_trait::async_trait;
use futures::{StreamExt, stream};
use walk::{Paused, Walk};

use super::{
    Body, ByteRange, Chunk, ListRequest, Listed, Listing, MAX_PAGE, ObjectHead, ObjectStream, StorageClass,
    Store, WriteOptions, check_version,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::S3Path,
};

/// How much of a stream is read at a time.
const PIECE_BYTES: u64 = 1 << 20;

/// A store on disk. No key reaches outside its bucket's folder, except through a link that the owner put there.
///
/// A file's ETag is made from its size and modification time. Its metadata is kept in a hidden folder beside it.
#[derive(Clone)]
pub struct Folder {
    root: PathBuf,
    /// Set when the root itself is the one bucket.
    only_bucket: Option<String>,
    /// Buckets outside the root, which are empty until their folder is made.
    extra_buckets: HashMap<String, PathBuf>,
    paused: Arc<Paused>,
}

impl Folder {
    /// Each subfolder of `root` is a bucket.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), only_bucket: None, extra_buckets: HashMap::new(), paused: Arc::default() }
    }

    /// `dir` is the bucket called `name`, and there is no other.
    pub fn bucket(name: impl Into<String>, dir: impl Into<PathBuf>) -> Self {
        Self { only_bucket: Some(name.into()), ..Self::new(dir) }
    }

    /// Adds the bucket `name` at `dir`, which is created by the first write.
    #[must_use]
    pub fn with_bucket(mut self, name: impl Into<String>, dir: impl Into<PathBuf>) -> Self {
        self.extra_buckets.insert(name.into(), dir.into());
        self
    }

    /// Runs `work` on a blocking thread, with the folder of the path's bucket.
    async fn in_bucket<T: Send + 'static>(
        &self,
        action: &'static str,
        path: &S3Path,
        work: impl FnOnce(&Path, &S3Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let no_bucket = || {
            let detail =
                format!("there is no folder for the bucket {:?} at {}", path.bucket, self.root.display());
            Error::new(ErrorKind::Denied, action, path, detail)
        };
        let (bucket, must_exist) = match (self.extra_buckets.get(&path.bucket), &self.only_bucket) {
            (Some(dir), _) => (dir.clone(), false),
            (None, Some(only)) if *only == path.bucket => (self.root.join("."), true),
            (None, None) if is_plain_name(&path.bucket) => (self.root.join(&path.bucket), true),
            _ => return Err(no_bucket()),
        };
        let owned = path.clone();
        let task = tokio::task::spawn_blocking(move || {
            (!must_exist || bucket.is_dir()).then(|| work(&bucket, &owned))
        });
        let done = task.await.unwrap_or_else(|panic| Some(Err(panic.into())));
        done.ok_or_else(no_bucket)?.map_err(|error| store_error(action, path, error))
    }
}

#[async_trait]
impl Store for Folder {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.in_bucket("read", path, move |bucket, path| read(bucket, &path.key, range)).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        let paused = self.paused.clone();
        self.in_bucket("list", prefix, move |bucket, prefix| list(bucket, prefix, request, &paused)).await
    }

    async fn open(&self, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
        let piece_at = |start| ByteRange::From { start, length: PIECE_BYTES };
        let Chunk { bytes, size, etag, .. } = self.read(path, piece_at(offset)).await?;
        check_version("read", path, if_match, &etag)?;
        let source = Arc::new((self.clone(), path.clone(), etag.clone()));
        let starts = (offset.saturating_add(PIECE_BYTES)..size).step_by(PIECE_BYTES as usize);
        let rest = stream::iter(starts).then(move |start| {
            let source = source.clone();
            async move {
                let (folder, path, etag) = &*source;
                let piece = folder.read(path, piece_at(start)).await?;
                check_version("read", path, Some(etag), &piece.etag)?;
                Ok(piece.bytes)
            }
        });
        Ok(ObjectStream { size, etag, body: stream::iter([Ok(bytes)]).chain(rest).boxed() })
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        self.in_bucket("read", path, |bucket, path| write::head(bucket, &path.key)).await
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        let options = options.clone();
        self.in_bucket("write", path, move |bucket, path| write::put(bucket, path, body, &options)).await
    }

    async fn copy(
        &self,
        from: &S3Path,
        source: &ObjectHead,
        to: &S3Path,
        options: &WriteOptions,
    ) -> Result<String> {
        let (file, metadata) = self.in_bucket("read", from, |bucket, path| open(bucket, &path.key)).await?;
        check_version("read", from, Some(&source.etag), &etag(&metadata))?;
        self.put(to, Body::File(file), options).await
    }

    async fn delete(&self, path: &S3Path, if_match: Option<&str>) -> Result<()> {
        let if_match = if_match.map(str::to_owned);
        self.in_bucket("delete", path, move |bucket, path| write::delete(bucket, path, if_match.as_deref()))
            .await
    }
}

fn list(bucket: &Path, prefix: &S3Path, request: ListRequest, paused: &Paused) -> io::Result<Listing> {
    let ListRequest { shallow, limit, cursor, start_after } = request;
    let mut walk = match cursor.as_deref().and_then(|after| paused.resume(prefix, shallow, after)) {
        Some(walk) => walk,
        None => Walk::new(bucket, prefix, shallow, cursor.or(start_after).unwrap_or_default())?,
    };
    let mut listing = Listing::default();
    while listing.objects.len() + listing.folders.len() < limit.clamp(1, MAX_PAGE) {
        let Some(key) = walk.next()? else { return Ok(listing) };
        let path = S3Path::new(&prefix.bucket, key);
        if path.key.ends_with('/') {
            listing.folders.push(path);
        } else if let Some(metadata) = unless_absent(bucket.join(&path.key).metadata())? {
            listing.objects.push(Listed {
                path,
                size: metadata.len(),
                etag: etag(&metadata),
                modified_ms: Some(modified(&metadata).as_millis() as i64),
                storage_class: StorageClass::Standard,
            });
        }
    }
    if walk.has_more()? {
        listing.next = Some(walk.last_key().to_owned());
        paused.keep(walk);
    }
    Ok(listing)
}

fn read(bucket: &Path, key: &str, range: ByteRange) -> io::Result<Chunk> {
    let (mut file, metadata) = open(bucket, key)?;
    let (size, wanted) = (metadata.len(), range.within(metadata.len()));
    let length = wanted.end - wanted.start;
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(wanted.start))?;
    if (file.take(length).read_to_end(&mut bytes)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Chunk { offset: wanted.start, bytes: bytes.into(), size, etag: etag(&metadata) })
}

fn open(bucket: &Path, key: &str) -> io::Result<(File, Metadata)> {
    let path = bucket.join(key);
    // Opening a named pipe would wait for ever.
    if !is_plain_key(key) || !path.metadata()?.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    Ok((file, metadata))
}

fn etag(metadata: &Metadata) -> String {
    format!("{:x}-{:x}", modified(metadata).as_nanos(), metadata.len())
}

/// The time of the last write, since the epoch.
fn modified(metadata: &Metadata) -> Duration {
    metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default()
}

fn is_plain_key(key: &str) -> bool {
    key.split('/').all(is_plain_name)
}

/// Whether the name is one step down from a folder, and not the store's own hidden folder.
fn is_plain_name(name: &str) -> bool {
    matches!(Path::new(name).components().next(), Some(Component::Normal(first)) if first == name)
        && !name.contains('\0')
        && name != write::HIDDEN_FOLDER
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename
    )
}

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if is_absent(&error) => Ok(None),
        result => result.map(Some),
    }
}

fn store_error(action: &'static str, path: &S3Path, error: io::Error) -> Error {
    if let Some(own) = Error::from_io(&error) {
        return own.clone();
    }
    let (kind, detail) = match error.kind() {
        // No file can have this key: a name is too long, or a file and a folder would share one.
        io::ErrorKind::InvalidFilename
        | io::ErrorKind::NotADirectory
        | io::ErrorKind::IsADirectory
        | io::ErrorKind::AlreadyExists
            if action == "write" =>
        {
            (ErrorKind::Invalid, error.to_string())
        }
        _ if is_absent(&error) => (ErrorKind::NotFound, "no such file".to_owned()),
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            (ErrorKind::Denied, error.to_string())
        }
        io::ErrorKind::UnexpectedEof => (ErrorKind::Conflict, "the file shrank".to_owned()),
        _ => (ErrorKind::Transient, error.to_string()),
    };
    Error::new(kind, action, path, detail).with_source(error)
}
