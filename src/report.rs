//! What happened to each object, and to the catalog.

use serde::Serialize;

use crate::{
    finding::Finding,
    model::{ObjectEvent, Partition, S3Path, Table, TableId},
};

/// What became of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Queries return its rows.
    Registered,
    /// It was handed to the worker, which makes its clean copy, or its partition waits for `complete_when`.
    Queued,
    /// It is not data, is empty or is gone.
    Ignored,
    /// It needs a person; its first finding says why.
    Held,
    /// A call failed or time ran out, and the event should be delivered again.
    Retry,
}

/// How much of a registered file was checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Checked {
    /// Every row, or a footer or header that covers them all.
    Whole,
    /// Its start, and for plain text its end.
    Sample,
}

/// One object with its verdict.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    /// The event, as it was given.
    #[serde(flatten)]
    pub object: ObjectEvent,
    /// What became of it.
    pub verdict: Verdict,
    /// Why it was ignored or queued, or must be retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The table that it belongs to, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<TableId>,
    /// Each partition key with its value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partition: Vec<(String, String)>,
    /// How much of it was read, if it was registered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// For a held object, the cause comes first.
    pub findings: Vec<Finding>,
}

impl Outcome {
    /// For an object whose verdict stands only once some later step has succeeded.
    pub(crate) fn retry(&mut self, reason: impl ToString) {
        (self.verdict, self.reason, self.checked) = (Verdict::Retry, Some(reason.to_string()), None);
    }
}

/// A write to the catalog, or in a dry run one that would have been made.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the variants' fields explain themselves")]
pub enum Change {
    /// A new table.
    TableCreated { table: Box<Table> },
    /// A change to a table's definition.
    TableUpdated { before: Box<Table>, after: Box<Table> },
    /// A new partition.
    PartitionCreated { table: TableId, values: Vec<String>, location: String },
    /// A change to one partition's definition.
    PartitionUpdated { table: TableId, before: Box<Partition>, after: Box<Partition> },
    /// A partition that was dropped. Its files are untouched.
    PartitionDeleted { table: TableId, values: Vec<String>, location: String },
    /// Clean copies that were written, with their rows and the bad rows that went to the rejects table.
    CopiesWritten { table: TableId, files: u64, rows: u64, rejected: u64 },
    /// Copies whose originals are gone or held.
    CopiesDeleted { table: TableId, files: u64 },
    /// A table whose queries now read `copies`, a new generation of them, or `originals`.
    TableSwitched { table: TableId, to: String },
    /// Partitions that followed a change to their table. They are counted and not listed,
    /// because a table may have millions.
    #[serde(rename = "partitions-carried")]
    PartitionsCascaded { table: TableId, count: usize },
    /// A partition that should have followed its table, and that the catalog refused to change. Queries may fail
    /// on it until the cause is removed and `registrar audit --repair` has run.
    PartitionSkipped { table: TableId, values: Vec<String>, location: String, reason: String },
}

/// What one invocation did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// One for each object, in the order given.
    pub outcomes: Vec<Outcome>,
    /// In the order written.
    pub changes: Vec<Change>,
    /// Files besides those given that a switch or a repair met, and that are held or have rejected rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_files: Vec<Outcome>,
    /// About messages that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Finding>,
}

impl Report {
    /// How many objects got this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.verdict == verdict).count()
    }
}

/// What switching a table would take.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SwitchPlan {
    /// How many originals the table has.
    pub files: u64,
    /// Their total size.
    pub bytes: u64,
    /// How many partitions would be repointed.
    pub partitions: u64,
    /// Why the table cannot be switched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Finding>,
    /// For a switch back: the files that queries would fail on or misread.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub misread: Vec<Outcome>,
}

/// One way in which a table's copies differ from its originals.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CopyDrift {
    /// What is wrong.
    pub kind: CopyDriftKind,
    /// The original or its folder. For a foreign file, that file.
    pub path: S3Path,
}

/// What is wrong with a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CopyDriftKind {
    /// The original has no copy: it is held, has no rows, or its event was lost.
    Missing,
    /// The copy is of another version of the original.
    Outdated,
    /// The original is gone, or is no longer a file of the table.
    Orphaned,
    /// A file among the copies that we did not write.
    Foreign,
    /// The folder's partition is missing, or does not point at its copies.
    Partition,
    /// A switch has not ended, or the copies no longer fit the table's columns or the `copies` setting.
    Unfinished,
}
