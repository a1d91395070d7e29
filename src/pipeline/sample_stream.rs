//! Samples one group's objects in parallel, and hands them over in chunks that fit in memory.

use std::{collections::VecDeque, pin::pin, sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};
use tokio::{
    task::{Id, JoinError, JoinSet},
    time::Instant,
};

use super::{
    context::Context,
    deadline::{OUT_OF_TIME, until},
    load::Snapshots,
    memory::{POOL_BYTES, Reservation, expected_schema_bytes, schema_bytes},
    object::{Decided, RoutedObject, SampleAge, SampledFile},
    route::{EMPTY_OBJECT, Group},
    sampler::{Fetched, Request, Sampled},
};
use crate::{
    finding::Code,
    format::ReadHint,
    model::{Format, S3Path},
    plan,
    report::Verdict,
};

/// No table may take all requests or all memory, so that one whose reads stall leaves room for the others.
const MAX_RUNNING: u64 = 256;
const MAX_RUNNING_BYTES: u64 = POOL_BYTES / 3;
const MAX_CHUNK_BYTES: u64 = POOL_BYTES / 4;
/// Assumed of a new table until one of its files has been read.
const UNKNOWN_COLUMNS: usize = 500;
/// How long samples of text may occupy memory while their table is being read.
const MAX_TABLE_WAIT: Duration = Duration::from_secs(1);
/// After this long with no new sample, those that have arrived stop waiting for the rest.
const MAX_STRAGGLER_WAIT: Duration = Duration::from_secs(2);

pub(super) const GONE: &str = "the object is gone";

/// How each object's table reads its files, by the object's position.
type ReadHints = HashMap<usize, Arc<ReadHint>>;

enum Progress {
    NeedsHint(Fetched),
    Done(Sampled, Reservation, Option<Arc<ReadHint>>),
}

/// Objects go from `waiting` to `running` to `chunk`, or to `decided` if they have no content.
pub(super) struct SampleStream {
    cx: Context,
    /// A table that is read from copies is not expected to need samples.
    fetches_early: bool,
    likely_format: Option<Format>,
    /// The largest so far.
    schema_bytes: Option<u64>,
    /// Absent until the table has been read.
    read_hints: Option<ReadHints>,
    waiting: VecDeque<Arc<RoutedObject>>,
    tasks: JoinSet<Progress>,
    running: HashMap<Id, Arc<RoutedObject>>,
    /// Text that was fetched before its table had been read.
    without_hint: Vec<(Arc<RoutedObject>, Fetched)>,
    chunk: Vec<SampledFile>,
    chunk_bytes: u64,
    chunk_folders: HashSet<Option<S3Path>>,
    decided: Vec<Decided>,
}

impl SampleStream {
    pub fn new(cx: &Context, group: &Group) -> Self {
        let table = &group.likely_table;
        Self {
            cx: cx.clone(),
            fetches_early: !table.reads_copies,
            likely_format: table.format,
            schema_bytes: table.column_count.map(|columns| expected_schema_bytes(columns, table.format)),
            read_hints: None,
            waiting: group.objects.iter().cloned().collect(),
            tasks: JoinSet::new(),
            running: HashMap::default(),
            without_hint: Vec::new(),
            chunk: Vec::new(),
            chunk_bytes: 0,
            chunk_folders: HashSet::default(),
            decided: Vec::new(),
        }
    }

    /// Fetches samples for as long as `load` takes, so that both share one round trip.
    pub async fn fetch_during<T>(&mut self, load: impl Future<Output = T>) -> T {
        let mut load = pin!(load);
        let patience_ends = Instant::now() + MAX_TABLE_WAIT;
        loop {
            let is_patient = self.fetches_early && Instant::now() < patience_ends;
            if is_patient {
                self.start_more();
            } else {
                // The table is slow. Other tables get the memory, and these samples are fetched again later.
                self.waiting.extend(self.without_hint.drain(..).map(|(object, _)| object));
            }
            tokio::select! {
                biased;
                loaded = &mut load => return loaded,
                Some(joined) = self.tasks.join_next_with_id() => self.collect(joined),
                () = tokio::time::sleep_until(patience_ends), if is_patient => {}
            }
        }
    }

    /// From now on, text is read the way that its table, or its partition, reads it.
    pub fn infer_under(&mut self, snapshots: &Snapshots, objects: &[Arc<RoutedObject>]) {
        let mut by_descriptor = HashMap::default();
        let hints = objects.iter().filter_map(|object| {
            let snapshot = snapshots.get(&object.position)?;
            let table = &snapshot.table;
            let descriptor =
                snapshot.partition(object).map_or(&table.descriptor, |partition| &partition.descriptor);
            let hint = by_descriptor
                .entry((&table.id, &descriptor.serde, &descriptor.serde_parameters))
                .or_insert_with(|| Arc::new(plan::read_hint(table, descriptor)));
            Some((object.position, hint.clone()))
        });
        self.read_hints = Some(hints.collect());
        for (object, fetched) in std::mem::take(&mut self.without_hint) {
            self.spawn(object, async move { fetched });
        }
    }

    /// The next files, in the order of their events. `None` when all are done or time is up.
    pub async fn next_chunk(&mut self) -> Option<Vec<SampledFile>> {
        while self.chunk_bytes < MAX_CHUNK_BYTES {
            self.start_more();
            let stragglers_end = (!self.chunk.is_empty()).then(|| Instant::now() + MAX_STRAGGLER_WAIT);
            let end = stragglers_end.into_iter().chain(self.cx.deadline.cutoff).min();
            let Some(Some(joined)) = until(end, self.tasks.join_next_with_id()).await else { break };
            self.collect(joined);
        }
        self.chunk_bytes = 0;
        self.chunk_folders.clear();
        self.chunk.sort_by_key(|file| file.object.position);
        Some(std::mem::take(&mut self.chunk)).filter(|chunk| !chunk.is_empty())
    }

    /// The verdicts of the objects that never reached a chunk.
    pub fn finish(self) -> impl Iterator<Item = Decided> {
        let unfinished = self.waiting.into_iter().chain(self.running.into_values());
        self.decided.into_iter().chain(unfinished.map(|object| object.retry(OUT_OF_TIME)))
    }

    fn start_more(&mut self) {
        let schema_bytes = self.schema_bytes.unwrap_or(expected_schema_bytes(UNKNOWN_COLUMNS, None));
        while !self.cx.deadline.is_near()
            && self.chunk_bytes < MAX_CHUNK_BYTES
            && let Some(object) = self.waiting.front().cloned()
        {
            let request = Request { likely_format: self.likely_format, ..request_for(&self.cx, &object) };
            let bytes = (request.first_bytes() + schema_bytes).max(1);
            let in_progress = (self.running.len() + self.without_hint.len()) as u64;
            if in_progress >= (MAX_RUNNING_BYTES / bytes).clamp(1, MAX_RUNNING) {
                return;
            }
            let memory = match self.cx.sampler.memory.try_reserve(bytes) {
                Some(memory) => memory,
                // With nothing else to do, one object goes ahead and waits for its memory.
                None if in_progress == 0 && self.chunk.is_empty() => {
                    self.cx.sampler.memory.empty_reservation()
                }
                None => return,
            };
            self.waiting.pop_front();
            let sampler = self.cx.sampler.clone();
            self.spawn(object, async move { sampler.fetch(request, memory).await });
        }
    }

    fn spawn(&mut self, object: Arc<RoutedObject>, fetch: impl Future<Output = Fetched> + Send + 'static) {
        let sampler = self.cx.sampler.clone();
        let hint =
            self.read_hints.as_ref().map(|hints| hints.get(&object.position).cloned().unwrap_or_default());
        let task = self.tasks.spawn(async move {
            let fetched = fetch.await;
            let hint = match (fetched.needs_hint(), hint) {
                (true, None) => return Progress::NeedsHint(fetched),
                (true, hint) => hint,
                (false, _) => None,
            };
            let (sampled, memory) = sampler.infer(fetched, hint.clone().unwrap_or_default()).await;
            Progress::Done(sampled, memory, hint)
        });
        self.running.insert(task.id(), object);
    }

    /// A narrow file that adds a column makes the planner copy the table's columns for its partition. The widest
    /// file so far stands for the table, which may not exist yet.
    fn planning_bytes(&mut self, file: &SampledFile) -> u64 {
        let is_new_folder = self.chunk_folders.insert(file.object.path().parent());
        if is_new_folder { self.schema_bytes.unwrap_or(0) / 4 } else { 0 }
    }

    fn collect(&mut self, joined: Result<(Id, Progress), JoinError>) {
        let id = joined.as_ref().map_or_else(JoinError::id, |(id, _)| *id);
        let Some(object) = self.running.remove(&id) else { return };
        match joined.map(|(_, progress)| progress) {
            Err(error) => self.decided.push(object.retry(format!("sampling failed: {error}"))),
            Ok(Progress::NeedsHint(fetched)) if self.read_hints.is_some() => {
                self.spawn(object, async { fetched })
            }
            Ok(Progress::NeedsHint(fetched)) => self.without_hint.push((object, fetched)),
            Ok(Progress::Done(sampled, memory, read_hint)) => {
                match sampled_file(object, sampled, memory, read_hint) {
                    Ok(file) => {
                        let bytes = file.content.as_ref().ok().map(|schema| schema_bytes(&schema.fields));
                        self.schema_bytes = self.schema_bytes.max(bytes);
                        self.chunk_bytes += bytes.unwrap_or(0).max(self.planning_bytes(&file));
                        self.chunk.push(file);
                    }
                    Err(decided) => self.decided.push(*decided),
                }
            }
        }
    }
}

/// Samples a file again, the way that its table turned out to read it.
pub(super) async fn resample(
    cx: &Context,
    file: SampledFile,
    hint: ReadHint,
) -> Result<SampledFile, Box<Decided>> {
    let SampledFile { object, force_sync, _memory, .. } = file;
    let hint = Arc::new(hint);
    let (sampled, memory) =
        cx.sampler.infer(cx.sampler.fetch(request_for(cx, &object), _memory).await, hint.clone()).await;
    Ok(SampledFile {
        force_sync,
        age: SampleAge::Retaken,
        ..sampled_file(object, sampled, memory, Some(hint))?
    })
}

fn request_for(cx: &Context, object: &RoutedObject) -> Request {
    let source = &object.route.source;
    Request { whole_check: cx.whole_check(source), ..Request::new(object.path(), object.event.size, source) }
}

/// An object that has no content gets its verdict instead.
fn sampled_file(
    object: Arc<RoutedObject>,
    sampled: Sampled,
    memory: Reservation,
    read_hint: Option<Arc<ReadHint>>,
) -> Result<SampledFile, Box<Decided>> {
    let content = match sampled {
        Sampled::Schema(schema) => Ok(schema),
        Sampled::Unreadable(note) if note.code == Code::ARCHIVED_OBJECT => {
            let reason = "the object is archived, and Athena skips it".to_owned();
            return Err(object.decided(Verdict::Ignored, Some(reason), vec![note]).into());
        }
        Sampled::Unreadable(finding) => Err(finding),
        Sampled::Empty => return Err(object.ignored(EMPTY_OBJECT).into()),
        Sampled::Gone => return Err(object.ignored(GONE).into()),
        Sampled::Failed(error) => return Err(object.retry(error).into()),
    };
    Ok(SampledFile {
        force_sync: object.force_sync,
        object,
        content,
        read_hint,
        age: SampleAge::Fresh,
        _memory: memory,
    })
}
