//! From a table, its partitions and the shapes of new files to changes and verdicts. Nothing here does I/O.

mod compare;
mod draft;
mod edit;
mod judge;
mod mend;
pub mod open_table;
mod planner;
mod quoting;
mod rules;
mod serve;
mod slot;
pub mod state;
pub mod table_layout;
mod type_overrides;
mod upkeep;

use foldhash::{HashMap, HashSet};
pub use rules::{Owner, Rules};
pub use upkeep::{
    PartitionSync, adopted, columns_for, keep_comments, read_hint, redefined, released, skeleton,
    with_type_overrides,
};

use crate::{
    config::Source,
    finding::Finding,
    format::FileSchema,
    layout::PartitionRef,
    model::{Format, Partition, S3Path, Table, TableId},
};

/// A partition's values.
pub type PartitionValues = Vec<String>;

pub struct File<'a> {
    pub path: &'a S3Path,
    pub partition_ref: &'a PartitionRef,
    pub content: Result<&'a FileSchema, &'a Finding>,
    pub source: &'a Source,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Existing(&'a Table),
    /// A table with its name, location and keys, and the format that its folder mostly holds.
    New {
        skeleton: &'a Table,
        format: Option<Format>,
    },
}

impl<'a> Subject<'a> {
    pub fn table(self) -> &'a Table {
        let (Self::Existing(table) | Self::New { skeleton: table, .. }) = self;
        table
    }

    pub fn existing(self) -> Option<&'a Table> {
        if let Self::Existing(table) = self { Some(table) } else { None }
    }
}

/// What has been read about the table and the files' partitions.
pub struct CatalogState<'a> {
    pub subject: Subject<'a>,
    pub partitions: HashMap<PartitionValues, Partition>,
    /// The files already at a location, where [`Decision::NeedsExistingFiles`] asked for them.
    pub existing_files: HashMap<PartitionValues, Vec<(S3Path, FileSchema)>>,
    /// Partitions that another table of a split has.
    pub in_siblings: HashMap<PartitionValues, TableId>,
    /// Partitions to move to their files, because the registered location is empty.
    pub vacated: HashSet<PartitionValues>,
    /// The source whose `types` apply to the columns that the table has already.
    pub type_overrides: Option<&'a Source>,
    /// Bring each file's partition fully in step, whether or not the file needs it.
    pub force_sync: bool,
}

impl<'a> CatalogState<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        let (partitions, existing_files, in_siblings, vacated) = Default::default();
        Self {
            subject,
            partitions,
            existing_files,
            in_siblings,
            vacated,
            type_overrides: None,
            force_sync: false,
        }
    }

    /// Whether engines already read the location of this partition.
    pub fn has(&self, values: &PartitionValues) -> bool {
        if values.is_empty() {
            self.subject.existing().is_some()
        } else {
            self.partitions.contains_key(values)
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Holds once the plan is written. The flags say which changes this file asked for.
    Registered {
        notes: Vec<Finding>,
        shapes_table: bool,
        shapes_partition: bool,
    },
    Held(Vec<Finding>),
    /// Has nothing to query, and no table to join.
    NoRows,
    /// Belongs in the sibling table of this format.
    Split(Format),
    /// Its partition's descriptor must change, which depends on the files that are there.
    NeedsExistingFiles,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// The table to create or update, if anything about it is new.
    pub table: Option<Table>,
    /// Whether the update has to be carried to the partitions.
    pub cascade: bool,
    pub create: Vec<Partition>,
    /// Each partition as it was read and as it should be.
    pub update: Vec<(Partition, Partition)>,
    /// One for each file, in order.
    pub decisions: Vec<Decision>,
}

pub fn plan(catalogued: &CatalogState, files: &[File]) -> Plan {
    let mut order: Vec<_> = files.iter().enumerate().collect();
    if catalogued.subject.existing().is_none() {
        order.sort_by_cached_key(|(_, file)| {
            file.content.map_or((true, true, usize::MAX), table_layout::weakness)
        });
    }
    let mut planner = planner::Planner::new(catalogued);
    let mut decisions: Vec<_> =
        order.into_iter().map(|(position, file)| (position, planner.admit(file))).collect();
    decisions.sort_by_key(|(position, _)| *position);
    planner.finish(decisions.into_iter().map(|(_, decision)| decision).collect())
}
