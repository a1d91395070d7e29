//! Reads objects' samples, within one budget of requests and bytes for the whole process.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::future::try_join_all;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    config::reading::ReadOptions,
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    format::{self, ByteRange, FileSchema, ReadHint, Reading, Sample},
    model::{Format, S3Path},
    store::{Chunk, Store},
};

/// Well inside Lambda's 1,024 file descriptors.
const MAX_REQUESTS: usize = 384;
const MAX_KIB_IN_FLIGHT: u32 = 32 * 1024;
/// How long a sample may use up the budget while its table is being read.
const TABLE_PATIENCE: Duration = Duration::from_secs(1);
/// Each covers one more read of a growing sample, or one fresh start on an object that was replaced.
const MAX_STEPS: usize = 32;

pub(super) struct Sampler {
    store: Arc<dyn Store>,
    requests: Semaphore,
    kib: Semaphore,
    /// A sample that must grow cannot wait for bytes that others like it hold, so one at a time may overdraw.
    overdraft: Semaphore,
}

pub(super) enum Sampled {
    FileSchema(FileSchema),
    Unreadable(Finding),
    Empty,
    Gone,
    Failed(Error),
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub path: &'a S3Path,
    pub size: Option<u64>,
    pub options: &'a ReadOptions,
    pub likely_format: Option<Format>,
}

/// One version of an object, and the share of the budget that its bytes take.
#[derive(Default)]
struct Held<'s> {
    sample: Sample,
    etag: Option<String>,
    permits: Vec<SemaphorePermit<'s>>,
    overdrawn: bool,
}

impl Sampler {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let [requests, kib, overdraft] = [MAX_REQUESTS, MAX_KIB_IN_FLIGHT as usize, 1].map(Semaphore::new);
        Self { store, requests, kib, overdraft }
    }

    pub async fn sample(&self, request: Request<'_>, read_hint: &ReadHint) -> Sampled {
        self.sample_when_known(request, std::future::ready(Arc::new(read_hint.clone()))).await.0
    }

    /// Starts reading at once, and waits for `known` only if the object turns out to be text. Also returns
    /// what it was read under, if that mattered.
    pub async fn sample_when_known(
        &self,
        request: Request<'_>,
        read_hint: impl Future<Output = Arc<ReadHint>>,
    ) -> (Sampled, Option<Arc<ReadHint>>) {
        let mut used = None;
        let sampled = match self.drive(request, read_hint, &mut used).await {
            Ok(Reading::FileSchema(shape)) => Sampled::FileSchema(shape),
            Ok(Reading::Unreadable(finding)) => Sampled::Unreadable(finding),
            Ok(Reading::Empty) => Sampled::Empty,
            Ok(Reading::Need(_)) => Sampled::Failed(Error::new(
                ErrorKind::Conflict,
                "s3:GetObject",
                request.path,
                "the object keeps changing",
            )),
            Err(error) => match error.kind {
                ErrorKind::NotFound => Sampled::Gone,
                ErrorKind::Archived => {
                    Sampled::Unreadable(Finding::new(Code::ARCHIVED_OBJECT, error.to_string()))
                }
                _ => Sampled::Failed(error),
            },
        };
        (sampled, used)
    }

    async fn drive(
        &self,
        request: Request<'_>,
        read_hint: impl Future<Output = Arc<ReadHint>>,
        used: &mut Option<Arc<ReadHint>>,
    ) -> Result<Reading> {
        let name = request.path.file_name();
        let (mut read_hint, mut held, mut ranges) =
            (std::pin::pin!(read_hint), Held::default(), request.first_ranges());
        for _ in 0..MAX_STEPS {
            let size = if held.etag.is_some() { Some(held.sample.size()) } else { request.size };
            self.reserve(&mut held, &ranges, size).await;
            let chunks =
                try_join_all(ranges.iter().map(|&range| self.read(request.path, range)).collect::<Vec<_>>())
                    .await?;
            let mut usable = chunks.into_iter().all(|chunk| held.add(chunk));
            if usable && used.is_none() && format::binary::recognise(&held.sample).is_none() {
                *used = tokio::time::timeout(TABLE_PATIENCE, &mut read_hint).await.ok();
                if used.is_none() {
                    (held, usable) = (Held::default(), false);
                    *used = Some((&mut read_hint).await);
                }
            }
            if !usable {
                (held, ranges) = (Held::default(), request.first_ranges());
                continue;
            }
            match read_guarded(
                name,
                &held.sample,
                request.options,
                used.as_deref().unwrap_or(&ReadHint::Nothing),
            ) {
                Reading::Need(more) => ranges = more,
                reading => return Ok(reading),
            }
        }
        Ok(Reading::Need(ranges))
    }

    /// Hands the start of an object to `parse`; `None` if the object is not there.
    pub async fn read_start<T>(
        &self,
        path: &S3Path,
        length: u64,
        parse: impl FnOnce(Bytes) -> T,
    ) -> Result<Option<T>> {
        let (mut held, range) = (Held::default(), ByteRange::From { start: 0, length });
        self.reserve(&mut held, &[range], None).await;
        match self.read(path, range).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            chunk => Ok(Some(parse(chunk?.bytes))),
        }
    }

    async fn reserve<'s>(&'s self, held: &mut Held<'s>, ranges: &[ByteRange], size: Option<u64>) {
        let kib =
            u32::try_from(length(ranges, size).div_ceil(1024)).unwrap_or(u32::MAX).min(MAX_KIB_IN_FLIGHT);
        let permit = match self.kib.try_acquire_many(kib) {
            Ok(permit) => Some(permit),
            Err(_) if held.permits.is_empty() => self.kib.acquire_many(kib).await.ok(),
            Err(_) if held.overdrawn => None,
            Err(_) => tokio::select! {
                permit = self.kib.acquire_many(kib) => permit.ok(),
                permit = self.overdraft.acquire() => permit.ok().inspect(|_| held.overdrawn = true),
            },
        };
        held.permits.extend(permit);
    }

    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        let _permit = self.requests.acquire().await;
        self.store.read(path, range).await
    }
}

impl Request<'_> {
    fn first_ranges(&self) -> Vec<ByteRange> {
        format::first_ranges(self.path.file_name(), self.size, self.likely_format)
    }

    pub fn first_bytes(&self) -> u64 {
        length(&self.first_ranges(), self.size)
    }
}

fn length(ranges: &[ByteRange], size: Option<u64>) -> u64 {
    ranges.iter().map(|range| range.length().min(size.unwrap_or(u64::MAX))).fold(0, u64::saturating_add)
}

impl Held<'_> {
    /// False if the chunk is of another version.
    fn add(&mut self, chunk: Chunk) -> bool {
        match &self.etag {
            Some(etag) if *etag != chunk.etag => return false,
            Some(_) => {}
            None => (self.sample, self.etag) = (Sample::new(chunk.size), Some(chunk.etag)),
        }
        if !chunk.bytes.is_empty() {
            self.sample.add(chunk.offset, chunk.bytes);
        }
        true
    }
}

/// Decoders are other people's code; one that panics costs only its own object.
fn read_guarded(name: &str, sample: &Sample, options: &ReadOptions, read_hint: &ReadHint) -> Reading {
    catch_unwind(AssertUnwindSafe(|| format::read(name, sample, options, read_hint))).unwrap_or_else(|_| {
        Reading::Unreadable(Finding::new(Code::CORRUPT_FILE, "A decoder failed on the file's bytes."))
    })
}
