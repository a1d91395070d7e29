//! What happened to each object, and to the catalog.

use serde::Serialize;

use crate::{
    finding::Finding,
    model::{ObjectEvent, Partition, Table, TableId},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Registered,
    Ignored,
    Held,
    Retry,
}

/// How much of a registered file was checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Checked {
    Whole,
    Sample,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub object: ObjectEvent,
    pub verdict: Verdict,
    /// Why it was ignored or must be retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<TableId>,
    /// Each partition key with its value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partition: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Checked>,
    /// For a held object, the cause comes first.
    pub findings: Vec<Finding>,
}

/// A write to the catalog, or in a dry run one that would have been made.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "change", rename_all = "kebab-case")]
pub enum Change {
    TableCreated {
        table: Box<Table>,
    },
    TableUpdated {
        before: Box<Table>,
        after: Box<Table>,
    },
    PartitionCreated {
        table: TableId,
        values: Vec<String>,
        location: String,
    },
    PartitionUpdated {
        table: TableId,
        before: Box<Partition>,
        after: Box<Partition>,
    },
    PartitionDeleted {
        table: TableId,
        values: Vec<String>,
        location: String,
    },
    /// Counted, not listed, because a table may have millions.
    #[serde(rename = "partitions-carried")]
    PartitionsCascaded {
        table: TableId,
        count: usize,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    /// One for each object, in the order given.
    pub outcomes: Vec<Outcome>,
    pub changes: Vec<Change>,
    /// About messages that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<Finding>,
}

impl Report {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.outcomes.iter().filter(|outcome| outcome.verdict == verdict).count()
    }
}
