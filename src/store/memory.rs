//! Objects in memory, for tests.

use std::{
    collections::BTreeMap,
    io::{Read, Seek},
    sync::{Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;

use super::{
    Body, ByteRange, Chunk, ListRequest, Listed, Listing, MAX_PAGE, ObjectHead, StorageClass, Store,
    WriteOptions, check_version,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::S3Path,
};

/// A store that behaves like S3, in which every bucket exists.
#[derive(Debug, Default)]
pub struct Memory(Mutex<Objects>);

impl Memory {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes an object, as a producer would.
    pub fn insert(&self, path: S3Path, bytes: impl Into<Bytes>) {
        self.objects().insert(path, bytes.into(), &WriteOptions::default());
    }

    /// Removes an object, if it is there.
    pub fn remove(&self, path: &S3Path) {
        self.objects().by_path.remove(path);
    }

    /// An object's content, whatever its storage class.
    pub fn get(&self, path: &S3Path) -> Option<Bytes> {
        self.objects().by_path.get(path).map(|object| object.bytes.clone())
    }

    /// The path of every object, in order.
    pub fn paths(&self) -> Vec<S3Path> {
        self.objects().by_path.keys().cloned().collect()
    }

    /// Moves an object to another class. Reading one in [`StorageClass::Archive`] fails.
    pub fn set_storage_class(&self, path: &S3Path, class: StorageClass) {
        if let Some(object) = self.objects().by_path.get_mut(path) {
            object.class = class;
        }
    }

    fn objects(&self) -> MutexGuard<'_, Objects> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Store for Memory {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        let objects = self.objects();
        let Object { bytes, head, .. } = objects.readable(path)?;
        let wanted = range.within(head.size);
        let bytes = bytes.slice(wanted.start as usize..wanted.end as usize);
        Ok(Chunk { offset: wanted.start, bytes, size: head.size, etag: head.etag.clone() })
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        let (objects, mut listing) = (self.objects(), Listing::default());
        // A key with a zero byte appended is the next possible one.
        let first = request.cursor.or(request.start_after.map(|key| key + "\0")).unwrap_or_default();
        let first = S3Path::new(&prefix.bucket, first.max(prefix.key.clone()));
        for (path, Object { head, class, .. }) in objects.by_path.range(first..) {
            let Some(rest) = path.below(prefix) else { break };
            let folder = match rest.find('/') {
                Some(slash) if request.shallow => Some(prefix.join(&rest[..=slash])),
                _ => None,
            };
            if folder.is_some() && folder.as_ref() == listing.folders.last() {
                continue;
            }
            if listing.objects.len() + listing.folders.len() == request.limit.clamp(1, MAX_PAGE) {
                listing.next = Some(path.key.clone());
                break;
            }
            match folder {
                Some(folder) => listing.folders.push(folder),
                None => listing.objects.push(Listed {
                    path: path.clone(),
                    size: head.size,
                    etag: head.etag.clone(),
                    modified_ms: head.modified_ms,
                    storage_class: *class,
                }),
            }
        }
        Ok(listing)
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        Ok(self.objects().by_path.get(path).map(|object| object.head.clone()))
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        let bytes = match body {
            Body::Bytes(bytes) => bytes,
            Body::File(mut file) => {
                let mut bytes = Vec::new();
                file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(|error| {
                    Error::new(ErrorKind::Transient, "write", path, &error).with_source(error)
                })?;
                bytes.into()
            }
        };
        self.objects().write(path, bytes, options)
    }

    async fn copy(
        &self,
        from: &S3Path,
        source: &ObjectHead,
        to: &S3Path,
        options: &WriteOptions,
    ) -> Result<String> {
        let mut objects = self.objects();
        let original = objects.readable(from)?;
        check_version("read", from, Some(&source.etag), &original.head.etag)?;
        let bytes = original.bytes.clone();
        objects.write(to, bytes, options)
    }

    async fn delete(&self, path: &S3Path, if_match: Option<&str>) -> Result<()> {
        let mut objects = self.objects();
        if let Some(object) = objects.by_path.get(path) {
            check_version("delete", path, if_match, &object.head.etag)?;
            objects.by_path.remove(path);
        }
        Ok(())
    }
}

#[derive(Debug, Default)]
struct Objects {
    by_path: BTreeMap<S3Path, Object>,
    /// Numbers the ETags.
    writes: u64,
}

#[derive(Debug)]
struct Object {
    bytes: Bytes,
    head: ObjectHead,
    class: StorageClass,
}

impl Objects {
    fn readable(&self, path: &S3Path) -> Result<&Object> {
        let error = |kind, detail| Err(Error::new(kind, "s3:GetObject", path, detail));
        match self.by_path.get(path) {
            None => error(ErrorKind::NotFound, "no such key"),
            Some(Object { class: StorageClass::Archive, .. }) => {
                error(ErrorKind::Archived, "the object is archived")
            }
            Some(object) => Ok(object),
        }
    }

    fn write(&mut self, path: &S3Path, bytes: Bytes, options: &WriteOptions) -> Result<String> {
        options.precondition.check(path, self.by_path.get(path).map(|old| &*old.head.etag))?;
        Ok(self.insert(path.clone(), bytes, options))
    }

    fn insert(&mut self, path: S3Path, bytes: Bytes, options: &WriteOptions) -> String {
        self.writes += 1;
        let etag = format!("\"{:032x}\"", self.writes);
        let head = ObjectHead {
            size: bytes.len() as u64,
            etag: etag.clone(),
            modified_ms: Some(chrono::Utc::now().timestamp_millis()),
            metadata: options.metadata.clone(),
            kms_key: options.kms_key.clone(),
        };
        self.by_path.insert(path, Object { bytes, head, class: StorageClass::Standard });
        etag
    }
}
