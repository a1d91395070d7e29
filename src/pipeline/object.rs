//! An object on its way through the stages: routed, then sampled, then decided.

use std::sync::Arc;

use super::memory::Reservation;
use crate::{
    copies::CopyStatus,
    error::{Error, ErrorKind},
    finding::{Code, Finding},
    format::{FileSchema, ReadHint},
    layout::{self, Named, PartitionRef, Route},
    model::{Format, ObjectEvent, S3Path, Table, TableId},
    report::{Checked, Outcome, Verdict},
};

pub(super) const NO_ROWS: &str = "the file has no rows, so it cannot define a table";
pub(super) const NOT_DATA: &str = "not a data file, and outside every table";

/// An event with its position among the invocation's events.
#[derive(Clone)]
pub(super) struct Announced {
    pub position: usize,
    pub event: ObjectEvent,
    /// Whether its partition is to be brought fully in step with the table.
    pub force_sync: bool,
    /// Whether it had no rows to offer 15 minutes ago, and is now looked at again.
    pub has_waited: bool,
}

/// An object whose key leads to a table.
pub(super) struct RoutedObject {
    pub announced: Announced,
    pub route: Route,
}

/// An object with what its sample showed.
pub(super) struct SampledFile {
    pub object: Arc<RoutedObject>,
    pub content: Result<FileSchema, Finding>,
    /// What a text file was read under.
    pub read_hint: Option<Arc<ReadHint>>,
    pub force_sync: bool,
    pub age: SampleAge,
    pub _memory: Reservation,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SampleAge {
    /// Taken while the table was read.
    Fresh,
    /// Another writer has changed the table since, perhaps for a newer version of this very object.
    BeforeConflict,
    Retaken,
}

/// A file with its partition in one table.
pub(super) struct PlacedFile {
    pub file: SampledFile,
    pub partition_ref: PartitionRef,
}

/// An object's verdict. Every stage returns one of these, or the object itself, for each object that it takes.
#[must_use]
#[derive(Clone)]
pub(super) struct Decided {
    pub position: usize,
    pub outcome: Outcome,
    /// What the last stage needs to know about its table.
    pub table: Option<(TableId, CopyStatus)>,
}

/// What one round of planning and committing did with a file.
#[must_use]
pub(super) enum Step {
    Decided(Decided),
    Again(SampledFile, Again),
}

/// Why a file needs another round.
pub(super) enum Again {
    /// Another writer changed the catalog first, or the change that another file asked for was refused.
    Conflict,
    /// Its partition must change, and this round had no room to look at the files that are there.
    NeedsExistingFiles,
    /// Its partition was written in a way that another writer may have undone, so it is read back.
    Verify,
    /// It was read before its table's format was settled, and may look different under it.
    Resample(ReadHint),
    /// Under `on_conflict = "split"`, it belongs in the sibling of this table.
    OtherFormat(Arc<Table>, Format),
}

impl Announced {
    pub fn new(position: usize, event: ObjectEvent) -> Self {
        Self { position, event, force_sync: false, has_waited: false }
    }

    /// `cause` is the code that engines would have misread it for, unless its table has copies anyway.
    pub fn queued(&self, cause: Option<Code>) -> Decided {
        let reason = cause.map_or("its table is read from copies".to_owned(), |code| {
            format!("it needs a clean copy ({code})")
        });
        self.decided(Verdict::Queued, Some(reason), Vec::new())
    }

    pub fn registered(&self, checked: Option<Checked>, notes: Vec<Finding>) -> Decided {
        let mut decided = self.decided(Verdict::Registered, None, notes);
        decided.outcome.checked = checked;
        decided
    }

    pub fn ignored(&self, reason: impl Into<String>) -> Decided {
        self.decided(Verdict::Ignored, Some(reason.into()), Vec::new())
    }

    /// The first finding is the cause.
    pub fn held(&self, findings: Vec<Finding>) -> Decided {
        self.decided(Verdict::Held, None, findings)
    }

    pub fn retry(&self, reason: impl ToString) -> Decided {
        self.decided(Verdict::Retry, Some(reason.to_string()), Vec::new())
    }

    /// After a failed write to the catalog. One that can never succeed holds the object.
    pub fn not_written(&self, error: &Error) -> Decided {
        match error.kind {
            ErrorKind::Invalid => self.held(vec![Finding::new(Code::CATALOG_REFUSED, error.to_string())]),
            _ => self.retry(error),
        }
    }

    pub fn decided(&self, verdict: Verdict, reason: Option<String>, mut findings: Vec<Finding>) -> Decided {
        findings.iter_mut().for_each(|finding| finding.key = Some(self.event.path.to_string()));
        let object = self.event.clone();
        let outcome =
            Outcome { object, verdict, reason, table: None, partition: Vec::new(), checked: None, findings };
        Decided { position: self.position, outcome, table: None }
    }
}

impl std::ops::Deref for RoutedObject {
    type Target = Announced;

    fn deref(&self) -> &Announced {
        &self.announced
    }
}

impl RoutedObject {
    pub fn path(&self) -> &S3Path {
        &self.event.path
    }

    /// Whether a file that cannot be read for this cause was never meant to be data. It was if it is called
    /// `a.parquet`, or if the configuration describes its folder.
    pub fn is_junk(&self, cause: &Finding) -> bool {
        cause.code == Code::UNKNOWN_FORMAT
            && !self.route.is_described()
            && layout::named(self.path()) != Named::Data
    }

    /// The verdict on a file that makes no table and has none to join. Junk there harms no query.
    pub fn without_table(&self, findings: Vec<Finding>) -> Decided {
        match findings.first() {
            Some(cause) if self.is_junk(cause) => self.ignored(format!("{NOT_DATA}. {}", cause.message)),
            _ => self.held(findings),
        }
    }
}

impl Decided {
    /// Names the table, and the partition if the object has one there.
    pub fn in_table(mut self, table: &Table, partition_ref: Option<&PartitionRef>) -> Self {
        let keys = table.partition_keys.iter().map(|key| key.name.clone());
        let values = partition_ref.into_iter().flat_map(|partition_ref| partition_ref.values.iter().cloned());
        self.outcome.table = Some(table.id.clone());
        self.outcome.partition = keys.zip(values).collect();
        self.table = Some((table.id.clone(), CopyStatus::of(table)));
        self
    }

    /// A later verdict on the same object, which stays in this table and partition unless it names its own.
    pub fn replaced_by(self, mut later: Self) -> Self {
        if later.table.is_none() {
            (later.table, later.outcome.table, later.outcome.partition) =
                (self.table, self.outcome.table, self.outcome.partition);
        }
        later
    }
}

pub(super) fn retry_all(objects: &[Arc<RoutedObject>], reason: impl ToString) -> Vec<Decided> {
    objects.iter().map(|object| object.retry(reason.to_string())).collect()
}

pub(super) fn objects_of(files: &[SampledFile]) -> Vec<Arc<RoutedObject>> {
    files.iter().map(|file| file.object.clone()).collect()
}

/// Gives each file the verdict that `decide` returns.
pub(super) fn decide_all(files: Vec<SampledFile>, decide: impl Fn(&SampledFile) -> Decided) -> Vec<Step> {
    files.iter().map(decide).map(Step::Decided).collect()
}

/// After a lost race the files get another round. After any other error they wait for their next delivery.
pub(super) fn after_error(files: Vec<SampledFile>, error: &Error) -> Vec<Step> {
    if error.is_lost_race() {
        files.into_iter().map(|file| Step::Again(file, Again::Conflict)).collect()
    } else {
        decide_all(files, |file| file.object.retry(error))
    }
}
