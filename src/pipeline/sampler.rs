//! Reads an object's sample and infers its schema, within the process's limits on requests, memory and threads.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::{join_all, try_join_all};
use tokio::sync::Semaphore;

use super::{
    memory::{MemoryPool, Reservation, schema_bytes},
    original::{StoredOriginal, failed_call},
};
use crate::{
    config::Source,
    convert,
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    format::{self, ByteRange, FileSchema, ReadHint, Reading, Sample},
    model::{Format, S3Path},
    store::{Chunk, Store},
};

/// Well inside Lambda's 1,024 file descriptors.
const MAX_REQUESTS: usize = 384;
/// Each covers one more read of a growing sample, or one fresh start on an object that was replaced.
const MAX_STEPS: usize = 32;
/// Together they leave some of the runtime's 16 blocking threads for host lookups and local files, which a reader
/// of whole files waits for.
const MAX_PARSERS: usize = 4;
const MAX_WHOLE_FILE_READERS: usize = 8;

pub(super) struct Sampler {
    store: Arc<dyn Store>,
    pub memory: MemoryPool,
    requests: Semaphore,
    parsers: Arc<Semaphore>,
    /// Separate from the parsers, so that a sample never waits for a file of gigabytes.
    whole_file_readers: Arc<Semaphore>,
}

pub(super) enum Sampled {
    Schema(FileSchema),
    Unreadable(Finding),
    Empty,
    Gone,
    Failed(Error),
}

#[derive(Clone)]
pub(super) struct Request {
    pub path: S3Path,
    pub size: Option<u64>,
    pub source: Arc<Source>,
    pub likely_format: Option<Format>,
    /// Given when text that the sample does not cover is to be read to its end.
    pub whole_check: Option<WholeCheck>,
}

#[derive(Clone, Copy)]
pub(super) struct WholeCheck {
    pub deadline: Option<std::time::Instant>,
}

/// The bytes read so far, all of one version of the object.
pub(super) struct Fetched {
    request: Request,
    sample: Sample,
    etag: Option<String>,
    bytes: u64,
    /// The first read's failure, which [`Sampler::infer`] reports.
    error: Option<Error>,
    memory: Reservation,
}

impl Sampler {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let parsers = Arc::new(Semaphore::new(cores.min(MAX_PARSERS)));
        Self {
            store,
            memory: MemoryPool::new(),
            requests: Semaphore::new(MAX_REQUESTS),
            parsers,
            whole_file_readers: Arc::new(Semaphore::new(cores.min(MAX_WHOLE_FILE_READERS))),
        }
    }

    pub async fn sample(&self, request: Request, hint: Arc<ReadHint>) -> Sampled {
        self.infer(self.fetch(request, self.memory.empty_reservation()).await, hint).await.0
    }

    /// The schemas of those files that have one, in order. Fails if any read fails.
    pub async fn schemas(&self, requests: Vec<Request>, hint: ReadHint) -> Result<Vec<(S3Path, FileSchema)>> {
        let hint = Arc::new(hint);
        let samples = requests.into_iter().map(|request| async {
            let path = request.path.clone();
            match self.sample(request, hint.clone()).await {
                Sampled::Schema(schema) => Some(Ok((path, schema))),
                Sampled::Failed(error) => Some(Err(error)),
                Sampled::Unreadable(_) | Sampled::Empty | Sampled::Gone => None,
            }
        });
        join_all(samples.collect::<Vec<_>>()).await.into_iter().flatten().collect()
    }

    /// Makes the first read, which needs to know nothing about the table.
    pub async fn fetch(&self, request: Request, memory: Reservation) -> Fetched {
        let ranges = request.first_ranges();
        let mut fetched =
            Fetched { request, sample: Sample::default(), etag: None, bytes: 0, error: None, memory };
        fetched.error = self.extend(&mut fetched, &ranges).await.err();
        fetched
    }

    /// Parses the sample, and reads more for as long as the parser asks for it. The reservation that comes
    /// back covers the schema.
    pub async fn infer(&self, mut fetched: Fetched, hint: Arc<ReadHint>) -> (Sampled, Reservation) {
        let sampled = match self.try_infer(&mut fetched, hint).await {
            Ok(sampled) => sampled,
            Err(error) if error.kind == ErrorKind::NotFound => Sampled::Gone,
            Err(error) if error.kind == ErrorKind::Archived => Sampled::Unreadable(Finding::new(
                Code::ARCHIVED_OBJECT,
                Code::ARCHIVED_OBJECT.meaning().cause,
            )),
            Err(error) => Sampled::Failed(error),
        };
        let Fetched { mut memory, .. } = fetched;
        memory.shrink_to(if let Sampled::Schema(schema) = &sampled {
            schema_bytes(&schema.fields)
        } else {
            0
        });
        (sampled, memory)
    }

    async fn try_infer(&self, fetched: &mut Fetched, hint: Arc<ReadHint>) -> Result<Sampled> {
        if let Some(error) = fetched.error.take() {
            return Err(error);
        }
        for _ in 0..MAX_STEPS {
            let ranges = if fetched.etag.is_none() {
                fetched.request.first_ranges()
            } else {
                let (request, sample) = (fetched.request.clone(), std::mem::take(&mut fetched.sample));
                let own_hint = hint.clone();
                let parse = move || {
                    (
                        format::read(request.path.file_name(), &sample, &request.source.reading, &own_hint),
                        sample,
                    )
                };
                match self.parse(parse).await {
                    Ok((Reading::Need(ranges), sample)) => {
                        fetched.sample = sample;
                        ranges
                    }
                    Ok((Reading::FileSchema(schema), sample)) => {
                        return self.check_rest(fetched, sample.size(), schema, hint).await;
                    }
                    Ok((Reading::Empty, _)) => return Ok(Sampled::Empty),
                    Ok((Reading::Unreadable(finding), _)) | Err(finding) => {
                        return Ok(Sampled::Unreadable(finding));
                    }
                }
            };
            self.extend(fetched, &ranges).await?;
        }
        Err(Error::new(
            ErrorKind::Conflict,
            "s3:GetObject",
            &fetched.request.path,
            "the object keeps changing",
        ))
    }

    /// Reads a text file to its end, if that was asked for and could change the verdict.
    async fn check_rest(
        &self,
        fetched: &mut Fetched,
        size: u64,
        sampled: FileSchema,
        hint: Arc<ReadHint>,
    ) -> Result<Sampled> {
        let Request { path, source, whole_check, .. } = fetched.request.clone();
        let is_held =
            sampled.findings.iter().any(|finding| finding.holds() && !source.accept.covers(finding.code));
        let (Some(WholeCheck { deadline }), Some(etag), false) =
            (whole_check, &fetched.etag, sampled.whole || is_held)
        else {
            return Ok(Sampled::Schema(sampled));
        };
        // The sample's bytes are gone, and this may take minutes.
        fetched.memory.shrink_to(schema_bytes(&sampled.fields));
        let original = StoredOriginal::new(self.store.clone(), &self.memory, &path, size, etag).await?;
        let checked =
            self.parse_whole(move || convert::check(original.input(deadline), &source.reading, &hint)).await;
        match checked.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(Reading::FileSchema(schema)) => Ok(Sampled::Schema(schema)),
            Ok(Reading::Empty | Reading::Need(_)) => Ok(Sampled::Schema(sampled)),
            Ok(Reading::Unreadable(finding))
            | Err(convert::Error::Held(finding) | convert::Error::OutOfTime(finding)) => {
                Ok(Sampled::Unreadable(finding))
            }
            Err(convert::Error::Io(error)) => Err(failed_call(&path, error)),
        }
    }

    /// Runs the parser of a sample.
    pub async fn parse<T: Send + 'static>(
        &self,
        parser: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Finding> {
        run_blocking(&self.parsers, parser).await
    }

    /// Runs something that reads a whole file.
    pub async fn parse_whole<T: Send + 'static>(
        &self,
        reader: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Finding> {
        run_blocking(&self.whole_file_readers, reader).await
    }

    /// Hands the start of an object to `parser`; `None` if the object is not there.
    pub async fn parse_start<T: Send + 'static>(
        &self,
        path: &S3Path,
        length: u64,
        parser: impl FnOnce(Bytes) -> Result<T, Finding> + Send + 'static,
    ) -> Result<Option<Result<T, Finding>>> {
        let mut memory = self.memory.empty_reservation();
        memory.grow_to(length).await;
        match self.read(path, ByteRange::From { start: 0, length }).await {
            Ok(chunk) => Ok(Some(self.parse(move || parser(chunk.bytes)).await.flatten())),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Adds ranges to the sample. If the object has been replaced, the sample is left empty instead.
    async fn extend(&self, fetched: &mut Fetched, ranges: &[ByteRange]) -> Result<()> {
        let size = if fetched.etag.is_some() { Some(fetched.sample.size()) } else { fetched.request.size };
        fetched.bytes = fetched.bytes.saturating_add(length(ranges, size));
        fetched.memory.grow_to(fetched.bytes).await;
        let reads: Vec<_> = ranges.iter().map(|&range| self.read(&fetched.request.path, range)).collect();
        for chunk in try_join_all(reads).await? {
            match &fetched.etag {
                Some(etag) if *etag != chunk.etag => {
                    (fetched.sample, fetched.etag, fetched.bytes) = (Sample::default(), None, 0);
                    break;
                }
                Some(_) => {}
                None => (fetched.sample, fetched.etag) = (Sample::new(chunk.size), Some(chunk.etag)),
            }
            if !chunk.bytes.is_empty() {
                fetched.sample.add(chunk.offset, chunk.bytes);
            }
        }
        Ok(())
    }

    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        let _permit = self.requests.acquire().await;
        self.store.read(path, range).await
    }
}

impl Request {
    pub fn new(path: &S3Path, size: Option<u64>, source: &Arc<Source>) -> Self {
        Self { path: path.clone(), size, source: source.clone(), likely_format: None, whole_check: None }
    }

    fn first_ranges(&self) -> Vec<ByteRange> {
        format::first_ranges(self.path.file_name(), self.size, self.likely_format)
    }

    pub fn first_bytes(&self) -> u64 {
        length(&self.first_ranges(), self.size)
    }
}

impl Fetched {
    /// A binary file states its own schema. Text is read the way its table reads it.
    pub fn needs_hint(&self) -> bool {
        self.error.is_none() && format::binary::recognise(&self.sample).is_none()
    }
}

fn length(ranges: &[ByteRange], size: Option<u64>) -> u64 {
    ranges.iter().map(|range| range.length().min(size.unwrap_or(u64::MAX))).fold(0, u64::saturating_add)
}

/// Runs a parser on a blocking thread, so that it cannot delay other objects' calls. Decoders are other people's
/// code, and one that panics costs only its own object.
async fn run_blocking<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    parser: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Finding> {
    let turn = turns.clone().acquire_owned().await;
    let parsed = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        parser()
    });
    parsed.await.map_err(|_| Finding::new(Code::CORRUPT_FILE, "A decoder failed on the file's bytes."))
}
