//! Files on disk, seen as objects.

mod walk;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::UNIX_EPOCH,
};

use async_trait::async_trait;
use walk::{Paused, Walk};

use super::{Chunk, ListRequest, Listed, Listing, MAX_PAGE, Store};
use crate::{
    error::{Error, ErrorKind, Result},
    format::ByteRange,
    model::S3Path,
};

/// No key reaches outside the folder, except through a link that its owner put there.
#[derive(Clone)]
pub struct Folder(Arc<Shared>);

struct Shared {
    root: PathBuf,
    /// Set when the root itself is the one bucket.
    only_bucket: Option<String>,
    paused: Paused,
}

impl Folder {
    /// Each subfolder of `root` is a bucket.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared { root: root.into(), only_bucket: None, paused: Paused::default() }))
    }

    /// `dir` is the bucket called `name`, and there is no other.
    pub fn bucket(name: impl Into<String>, dir: impl Into<PathBuf>) -> Self {
        Self(Arc::new(Shared { root: dir.into(), only_bucket: Some(name.into()), paused: Paused::default() }))
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        action: &'static str,
        path: &S3Path,
        work: impl FnOnce(&Shared, &Path, &S3Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (shared, owned) = (self.0.clone(), path.clone());
        let task = tokio::task::spawn_blocking(move || {
            let failure = |kind, detail: String| Error::new(kind, action, &owned, detail);
            let no_bucket = || {
                let root = shared.root.display();
                failure(
                    ErrorKind::Denied,
                    format!("there is no folder for the bucket {:?} at {root}", owned.bucket),
                )
            };
            let bucket = shared.bucket_dir(&owned.bucket).ok_or_else(no_bucket)?;
            work(&shared, &bucket, &owned).map_err(|error| match error.kind() {
                _ if !bucket.is_dir() => no_bucket(),
                _ if is_absent(&error) => failure(ErrorKind::NotFound, "no such file".to_owned()),
                io::ErrorKind::PermissionDenied => failure(ErrorKind::Denied, error.to_string()),
                io::ErrorKind::UnexpectedEof => failure(ErrorKind::Conflict, "the file shrank".to_owned()),
                _ => failure(ErrorKind::Transient, error.to_string()),
            })
        });
        task.await.unwrap_or_else(|error| Err(Error::new(ErrorKind::Transient, action, path, error)))
    }
}

#[async_trait]
impl Store for Folder {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.off_thread("read", path, move |_, bucket, path| read(bucket, &path.key, range)).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        self.off_thread("list", prefix, |shared, bucket, prefix| shared.list(bucket, prefix, request)).await
    }
}

impl Shared {
    fn bucket_dir(&self, name: &str) -> Option<PathBuf> {
        match &self.only_bucket {
            Some(only) => (only == name).then(|| self.root.join(".")),
            None => is_plain_name(name).then(|| self.root.join(name)),
        }
    }

    fn list(&self, bucket: &Path, prefix: &S3Path, request: ListRequest) -> io::Result<Listing> {
        let ListRequest { shallow, limit, cursor } = request;
        if !bucket.is_dir() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let mut walk = match cursor.as_deref().and_then(|after| self.paused.resume(prefix, shallow, after)) {
            Some(walk) => walk,
            None => Walk::new(bucket, prefix, shallow, cursor.unwrap_or_default())?,
        };
        let mut listing = Listing::default();
        while listing.objects.len() + listing.folders.len() < limit.clamp(1, MAX_PAGE) {
            let Some(key) = walk.next()? else { return Ok(listing) };
            let path = S3Path::new(&prefix.bucket, key);
            if path.key.ends_with('/') {
                listing.folders.push(path);
                continue;
            }
            match bucket.join(&path.key).metadata() {
                Ok(metadata) => listing.objects.push(Listed { path, size: metadata.len() }),
                Err(error) if is_absent(&error) => {}
                Err(error) => return Err(error),
            }
        }
        if walk.has_more()? {
            listing.next = Some(walk.last_key().to_owned());
            self.paused.keep(walk);
        }
        Ok(listing)
    }
}

fn read(bucket: &Path, key: &str, range: ByteRange) -> io::Result<Chunk> {
    let path = bucket.join(key);
    // Opening a named pipe would wait for ever.
    if !key.split('/').all(is_plain_name) || !path.metadata()?.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let (size, wanted) = (metadata.len(), range.within(metadata.len()));
    let length = wanted.end - wanted.start;
    let mut bytes = Vec::with_capacity(length as usize);
    file.seek(SeekFrom::Start(wanted.start))?;
    if (file.take(length).read_to_end(&mut bytes)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    Ok(Chunk { offset: wanted.start, bytes: bytes.into(), size, etag: format!("{modified:x}-{size:x}") })
}

/// Whether the name is one step down from a folder, and nothing else.
fn is_plain_name(name: &str) -> bool {
    matches!(Path::new(name).components().next(), Some(Component::Normal(first)) if first == name)
        && !name.contains('\0')
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::InvalidFilename
    )
}
