//! A store that only pretends to write.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;
use bytes::Bytes;
use futures::TryStreamExt;

use super::{
    Body, ByteRange, Chunk, ListRequest, Listed, Listing, ObjectHead, ObjectStream, Store, WriteOptions,
    list_pages,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::S3Path,
};

const ETAG: &str = "dry-run";
/// Starts the cursors of listings that include pretended writes. The last key listed follows it.
const CURSOR: &str = "dry-run:";

/// Reads from a real store, and keeps writes in memory, where later calls see them.
///
/// Of a Parquet file or a large body it keeps only the size and the metadata, so that a dry run can copy a whole
/// table. Such an object reads as empty. Preconditions are not checked.
pub struct DryRun {
    real: Arc<dyn Store>,
    /// `None` for an object that was deleted.
    written: Mutex<BTreeMap<S3Path, Option<Pretended>>>,
}

#[derive(Clone)]
struct Pretended {
    head: ObjectHead,
    bytes: Bytes,
}

impl DryRun {
    /// Wraps `real`, which is only read.
    pub fn new(real: Arc<dyn Store>) -> Self {
        Self { real, written: Mutex::default() }
    }

    fn written(&self) -> MutexGuard<'_, BTreeMap<S3Path, Option<Pretended>>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the real store has the answer.
    fn pretended(&self, path: &S3Path) -> Option<Result<Pretended>> {
        let gone = || Error::new(ErrorKind::NotFound, "read", path, "there is no such object");
        self.written().get(path).map(|object| object.clone().ok_or_else(gone))
    }

    fn insert(&self, path: &S3Path, size: u64, bytes: Bytes, options: &WriteOptions) -> String {
        let (metadata, kms_key) = (options.metadata.clone(), options.kms_key.clone());
        let head = ObjectHead { size, etag: ETAG.to_owned(), modified_ms: None, metadata, kms_key };
        self.written().insert(path.clone(), Some(Pretended { head, bytes }));
        ETAG.to_owned()
    }

    /// One real page, with the writes that fall between `after` and its end.
    async fn list_merged(
        &self,
        prefix: &S3Path,
        request: ListRequest,
        after: Option<String>,
    ) -> Result<Listing> {
        let (shallow, limit) = (request.shallow, request.limit);
        let request = ListRequest { start_after: after.clone(), cursor: None, ..request };
        let is_empty =
            |page: &Listing| std::future::ready(Ok(page.objects.is_empty() && page.folders.is_empty()));
        let real = list_pages(&*self.real, prefix, request)
            .try_skip_while(is_empty)
            .try_next()
            .await?
            .unwrap_or_default();

        // A folder has no `Listed`.
        let objects = real.objects.into_iter().map(|object| (object.path.clone(), Some(object)));
        let mut entries: BTreeMap<_, _> =
            objects.chain(real.folders.into_iter().map(|folder| (folder, None))).collect();
        let mut end = real.next.and(entries.keys().next_back().cloned());
        let written = self.written();
        let start = S3Path::new(&prefix.bucket, after.as_deref().unwrap_or_default()).max(prefix.clone());
        for (path, object) in written.range(start..).filter(|(path, _)| Some(&path.key) != after.as_ref()) {
            let Some(rest) = path.below(prefix).filter(|_| end.as_ref().is_none_or(|end| path <= end)) else {
                break;
            };
            match (object, rest.find('/')) {
                (None, _) => drop(entries.remove(path)),
                (Some(_), Some(slash)) if shallow => drop(entries.insert(prefix.join(&rest[..=slash]), None)),
                (Some(Pretended { head, .. }), _) => {
                    let listed = Listed {
                        path: path.clone(),
                        size: head.size,
                        etag: head.etag.clone(),
                        ..Listed::default()
                    };
                    entries.insert(path.clone(), Some(listed));
                }
            }
            if entries.len() > limit {
                entries.pop_last();
                end = entries.keys().next_back().cloned();
            }
        }

        let after_folder =
            if shallow && end.as_ref().is_some_and(|end| end.key.ends_with('/')) { "\u{10ffff}" } else { "" };
        let mut listing = Listing {
            next: end.map(|end| format!("{CURSOR}{}{after_folder}", end.key)),
            ..Listing::default()
        };
        for (path, object) in entries {
            match object {
                Some(object) => listing.objects.push(object),
                None => listing.folders.push(path),
            }
        }
        Ok(listing)
    }
}

#[async_trait]
impl Store for DryRun {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        let Some(object) = self.pretended(path) else { return self.real.read(path, range).await };
        let Pretended { head, bytes } = object?;
        let (size, range) = (bytes.len() as u64, range.within(bytes.len() as u64));
        Ok(Chunk {
            offset: range.start,
            bytes: bytes.slice(range.start as usize..range.end as usize),
            size,
            etag: head.etag,
        })
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        let has_writes =
            self.written().range(prefix..).next().is_some_and(|(path, _)| path.below(prefix).is_some());
        let after = match request.cursor.as_deref().map(|cursor| cursor.strip_prefix(CURSOR)) {
            Some(Some(key)) => Some(key.to_owned()),
            None if has_writes => request.start_after.clone(),
            _ => return self.real.list(prefix, request).await,
        };
        self.list_merged(prefix, request, after).await
    }

    async fn open(&self, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
        if self.pretended(path).is_none() {
            return self.real.open(path, offset, if_match).await;
        }
        let Chunk { bytes, size, etag, .. } =
            self.read(path, ByteRange::From { start: offset, length: u64::MAX }).await?;
        Ok(ObjectStream { size, etag, body: Box::pin(futures::stream::iter([Ok(bytes)])) })
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        match self.pretended(path) {
            Some(object) => Ok(object.ok().map(|object| object.head)),
            None => self.real.head(path).await,
        }
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        let (size, bytes) = match body {
            Body::Bytes(bytes) if bytes.starts_with(b"PAR1") => (bytes.len() as u64, Bytes::new()),
            Body::Bytes(bytes) => (bytes.len() as u64, bytes),
            Body::File(file) => {
                let metadata = file
                    .metadata()
                    .map_err(|error| Error::new(ErrorKind::Transient, "write", path, error))?;
                (metadata.len(), Bytes::new())
            }
        };
        Ok(self.insert(path, size, bytes, options))
    }

    async fn copy(
        &self,
        _: &S3Path,
        source: &ObjectHead,
        to: &S3Path,
        options: &WriteOptions,
    ) -> Result<String> {
        Ok(self.insert(to, source.size, Bytes::new(), options))
    }

    async fn delete(&self, path: &S3Path, _: Option<&str>) -> Result<()> {
        self.written().insert(path.clone(), None);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Memory;

    async fn names(store: &dyn Store, request: ListRequest) -> Vec<String> {
        let pages: Vec<_> = list_pages(store, &S3Path::new("b", "t/"), request).try_collect().await.unwrap();
        let paths = pages
            .into_iter()
            .flat_map(|page| page.objects.into_iter().map(|object| object.path).chain(page.folders));
        let mut names: Vec<_> = paths.map(|path| path.key).collect();
        names.sort();
        names
    }

    #[tokio::test]
    async fn a_listing_is_that_of_a_store_that_did_write() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (real, model) = (Arc::new(Memory::new()), Memory::new());
            let dry_run = DryRun::new(real.clone());
            for step in 0..30 {
                let path = S3Path::new(
                    "b",
                    format!("{}/{}", ["s", "t", "t", "t", "u"][random.usize(..5)], random.u8(..12)),
                );
                let store: &dyn Store = if step < 12 { &*real } else { &dry_run };
                for store in [store, &model] {
                    match step % 4 {
                        3 => store.delete(&path, None).await.unwrap(),
                        _ => drop(
                            store
                                .put(&path, Body::Bytes("x".into()), &WriteOptions::default())
                                .await
                                .unwrap(),
                        ),
                    }
                }
            }
            for store in [&dry_run as &dyn Store, &model] {
                for key in ["t/5/a", "t/5/b"] {
                    store
                        .put(&S3Path::new("b", key), Body::Bytes("x".into()), &WriteOptions::default())
                        .await
                        .unwrap();
                }
            }
            for request in
                [ListRequest::deep(1), ListRequest::deep(3), ListRequest::shallow(2), ListRequest::deep(99)]
            {
                assert_eq!(
                    names(&dry_run, request.clone()).await,
                    names(&model, request).await,
                    "seed {seed}"
                );
            }
            assert_eq!(real.head(&S3Path::new("b", "t/5/a")).await.unwrap(), None);
        }
    }
}
