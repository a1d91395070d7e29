//! The ways in which a catalog falls out of step with its lake, and the log of those found.

use std::{collections::BTreeMap, hash::BuildHasher};

use foldhash::{HashSet, quality::RandomState};
use serde::{Serialize, Serializer};

use crate::{
    copies::is_rejects_table,
    model::{Partition, Table, TableId},
    ops::summary::Counted,
    plan::state::EMPTY_SINCE_KEY,
    report::Change,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    MissingTable,
    DuplicateTable,
    UnusedTable,
    MergedTable,
    WrongDefinition,
    OutdatedTable,
    OutdatedParameters,
    UnappliedTypes,
    MissingIndex,
    MissingPartition,
    WrongLocation,
    StaleDescriptor,
    DuplicatePartition,
    MarkedEmpty,
    EmptyPartition,
    NeedsCopies,
    UnfinishedSwitch,
    UnswitchedPartition,
    MissingCopy,
    OutdatedCopy,
    OrphanedCopy,
    ForeignFile,
}

impl Kind {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::MissingTable => "There are files, and no table.",
            Self::DuplicateTable => "Two tables have one location, and may share out its partitions.",
            Self::UnusedTable => "The table gets no more files.",
            Self::MergedTable => "The table mixes two data sets, so each has NULLs in the other's columns.",
            Self::WrongDefinition => "Queries return other values than the files hold.",
            Self::OutdatedParameters => "An earlier release wrote the table's parameters.",
            Self::DuplicatePartition => {
                "The partition is in two tables of a split, and each reads all its files."
            }
            Self::OutdatedTable => "The table's definition is behind its files.",
            Self::UnappliedTypes => "The table does not have the configured `types` yet.",
            Self::MissingIndex => "The table does not have the configured partition index yet.",
            Self::MissingPartition => "There are files, and no partition, so queries miss them.",
            Self::WrongLocation => "The partition points to an empty folder, and its files lie elsewhere.",
            Self::StaleDescriptor => {
                "The partition's columns or SerDe are behind, so queries fail or misread it."
            }
            Self::MarkedEmpty => "The partition is marked as empty, and has files.",
            Self::EmptyPartition => "The partition has no files.",
            Self::NeedsCopies => "Engines misread some of the table's files, and it has no copies yet.",
            Self::UnfinishedSwitch => "A switch has not ended, or the copies no longer fit the table.",
            Self::UnswitchedPartition => "The partition is missing, or does not point at its copies.",
            Self::MissingCopy => "The file has no copy, so queries miss its rows.",
            Self::OutdatedCopy => "The copy is of an earlier version of the file.",
            Self::OrphanedCopy => "The file is gone, and queries still read its copy.",
            Self::ForeignFile => {
                "Someone else wrote this file among the copies. It blocks a rebuild or a switch back."
            }
        }
    }

    /// What a person should do when `--repair` could not.
    pub fn manual_fix(self) -> &'static str {
        match self {
            Self::EmptyPartition => "Drop the partition, or correct its location.",
            Self::StaleDescriptor => {
                "Run `registrar adopt` on the table and repair again, or drop the partition."
            }
            Self::DuplicatePartition => {
                "Move one format's files to another partition, and drop this one from that format's table."
            }
            Self::ForeignFile => "Move it to the table's own folder, or delete it. The registrar never does.",
            _ => "Run the repair again.",
        }
    }
}

/// All the differences of one kind in one table.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    pub table: TableId,
    pub kind: Kind,
    /// Locations, of the table or of partitions.
    #[serde(flatten)]
    pub found: Counted<String>,
    #[serde(rename = "mended")]
    pub repaired: u64,
    /// What exactly is wrong, and the command that mends it, for drift that `--repair` leaves to a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// One table or partition that is out of step.
pub(super) struct Difference<'a> {
    pub table: &'a TableId,
    kind: Kind,
    /// Empty for the table itself.
    values: &'a [String],
    location: &'a str,
}

impl<'a> Difference<'a> {
    pub fn in_table(kind: Kind, table: &'a Table) -> Self {
        Self { table: &table.id, kind, values: &[], location: &table.descriptor.location }
    }

    pub fn in_partition(kind: Kind, table: &'a TableId, partition: &'a Partition) -> Self {
        Self { table, kind, values: &partition.values, location: &partition.descriptor.location }
    }

    /// `path` has one file or folder, or none for the table as a whole.
    pub fn at_path(kind: Kind, table: &'a TableId, path: &'a [String]) -> Self {
        Self { table, kind, values: path, location: path.first().map_or("", String::as_str) }
    }

    /// The difference that a change removes: if the pipeline creates a partition, that partition was missing.
    pub fn removed_by(change: &'a Change) -> Option<Self> {
        Some(match change {
            Change::TableCreated { table } if !is_rejects_table(table) => {
                Self::in_table(Kind::MissingTable, table)
            }
            Change::TableUpdated { after, .. } => Self::in_table(Kind::OutdatedTable, after),
            Change::PartitionCreated { table, values, location } => {
                Self { table, kind: Kind::MissingPartition, values, location }
            }
            Change::PartitionUpdated { table, before, after } => {
                let kind = if before.descriptor.folder() != after.descriptor.folder() {
                    Kind::WrongLocation
                } else if before.descriptor == after.descriptor
                    && before.parameters.contains_key(EMPTY_SINCE_KEY)
                {
                    Kind::MarkedEmpty
                } else {
                    Kind::StaleDescriptor
                };
                Self::in_partition(kind, table, after)
            }
            _ => return None,
        })
    }
}

/// The drift found so far. It keeps only a hash of each partition, so that millions of them fit in memory.
#[derive(Debug, Default)]
pub struct DriftLog {
    max_examples: usize,
    groups: BTreeMap<(TableId, Kind), Drift>,
    hasher: RandomState,
    reported: HashSet<u64>,
}

impl DriftLog {
    pub(super) fn new(max_examples: usize) -> Self {
        Self { max_examples, ..Self::default() }
    }

    /// By table, then kind.
    pub fn groups(&self) -> impl Iterator<Item = &Drift> {
        self.groups.values()
    }

    pub fn found(&self) -> u64 {
        self.groups().map(|drift| drift.found.count).sum()
    }

    pub fn unrepaired(&self) -> u64 {
        self.groups().map(|drift| drift.found.count.saturating_sub(drift.repaired)).sum()
    }

    /// Returns whether the difference is new. A partition is reported once, for the first thing wrong with it.
    pub(super) fn add(&mut self, difference: Difference, repaired: bool) -> bool {
        let Difference { table, kind, values, location } = difference;
        // A table that this audit creates and then extends was missing, not outdated as well.
        if kind == Kind::OutdatedTable && self.groups.contains_key(&(table.clone(), Kind::MissingTable)) {
            return false;
        }
        let identity = (table, values, values.is_empty().then_some(kind));
        if !self.reported.insert(self.hasher.hash_one(identity)) {
            return false;
        }
        let drift = self.groups.entry((table.clone(), kind)).or_insert_with(|| Drift {
            table: table.clone(),
            kind,
            found: Counted::default(),
            repaired: 0,
            detail: None,
            fix: None,
        });
        drift.found.add(if location.is_empty() { 0 } else { self.max_examples }, || location.to_owned());
        drift.repaired += u64::from(repaired);
        true
    }

    /// For drift that a repair does not touch, because mending it drops or redefines a table.
    pub(super) fn add_for_a_person(&mut self, difference: Difference, detail: impl ToString, fix: String) {
        let key = (difference.table.clone(), difference.kind);
        self.add(difference, false);
        if let Some(drift) = self.groups.get_mut(&key) {
            (drift.detail, drift.fix) = (Some(detail.to_string()), Some(fix));
        }
    }

    /// For differences that were added before their repair was tried.
    pub(super) fn count_repaired(&mut self, table: &TableId, kind: Kind, count: usize) {
        if let Some(drift) = self.groups.get_mut(&(table.clone(), kind)) {
            drift.repaired += count as u64;
        }
    }
}

impl Serialize for DriftLog {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.groups())
    }
}
