//! Decides what new files mean for a table: its next definition, the partitions to write, and whether each
//! file is registered or held. Nothing here does I/O.
//!
//! For each file, `planner` asks two questions. Can the table read it, perhaps after gaining a column (`merge`,
//! which uses `compare`)? And can its partition read it (`descriptor`)? The changes gather in a `TableUpdate`.

mod compare;
mod copy;
mod data_set;
mod descriptor;
mod digest;
mod dms;
mod doubts;
mod edit;
mod field_path;
mod key_clash;
mod maintenance;
mod merge;
pub mod open_table;
mod partition_sync;
mod planner;
mod properties;
pub mod redefine;
mod rules;
pub mod state;
pub mod table_layout;
mod table_update;
#[cfg(test)]
mod tests;
mod type_overrides;

pub use copy::{CopyDecision, PlannedCopy, in_copy_format, plan_copy, plan_lone_copy};
use foldhash::{HashMap, HashSet};
pub use maintenance::{
    adopted, columns_for, edited_columns, keep_comments, read_hint, released, skeleton, upgraded,
    with_type_overrides,
};
pub use partition_sync::PartitionSync;
pub use rules::{Owner, Rules};

pub use self::descriptor::{CheckedChange, DescriptorChange};
use crate::{
    config::Source,
    finding::Finding,
    format::{FileFormat, FileSchema},
    layout::PartitionRef,
    model::{Format, Partition, S3Path, Table, TableId},
};

/// A partition's values.
pub type PartitionValues = Vec<String>;

/// A new file, with its schema or the reason that it has none.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub path: &'a S3Path,
    pub partition_ref: &'a PartitionRef,
    pub content: Result<&'a FileSchema, &'a Finding>,
    pub source: &'a Source,
}

/// The table that a plan is for.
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
    /// A few of the files already at a location, where [`Decision::NeedsExistingFiles`] asked for them.
    pub existing_files: HashMap<PartitionValues, Vec<(S3Path, FileSchema)>>,
    /// The answers to earlier plans' [`Plan::unchecked`].
    pub checked_changes: HashMap<PartitionValues, Vec<CheckedChange>>,
    /// Partitions that another table of an `on_conflict = "split"` has, with that table.
    pub in_siblings: HashMap<PartitionValues, TableId>,
    /// Partitions to move to their files, because the registered location is empty.
    pub vacated: HashSet<PartitionValues>,
    /// The source whose `types` apply to the columns that the table has already.
    pub type_overrides: Option<&'a Source>,
    /// Sync each file's partition with the table, whether or not the file needs it.
    pub force_sync: bool,
}

impl<'a> CatalogState<'a> {
    pub fn new(subject: Subject<'a>) -> Self {
        Self {
            subject,
            partitions: HashMap::default(),
            existing_files: HashMap::default(),
            checked_changes: HashMap::default(),
            in_siblings: HashMap::default(),
            vacated: HashSet::default(),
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

/// What becomes of one file.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// True once the plan is written. The flags say which of its writes this file depends on.
    Registered {
        notes: Vec<Finding>,
        changes_table: bool,
        changes_partition: bool,
    },
    Held(Vec<Finding>),
    /// Has nothing to query, and no table to join.
    NoRows,
    /// Belongs in the sibling table of this format.
    Split(Format),
    /// The answer depends on the other files of its partition, as when its descriptor must change.
    NeedsExistingFiles,
}

/// The writes to make, and what they mean for each file.
#[derive(Debug, Default)]
pub struct Plan {
    /// The table to create or update, if anything about it is new.
    pub table: Option<Table>,
    /// Whether the update must cascade to the table's other partitions.
    pub cascade: bool,
    pub create: Vec<Partition>,
    /// Each partition as it was read and as it should be.
    pub update: Vec<(Partition, Partition)>,
    /// One for each file, in order.
    pub decisions: Vec<Decision>,
    /// For each partition, the first change of its descriptor that led to [`Decision::NeedsExistingFiles`].
    pub unchecked: HashMap<PartitionValues, DescriptorChange>,
}

/// Plans files of one table. A new table is defined by the file that says most about it, wherever that stands.
pub fn plan(catalog: &CatalogState, files: &[File]) -> Plan {
    let mut order: Vec<_> = files.iter().enumerate().collect();
    if catalog.subject.existing().is_none() {
        order.sort_by_cached_key(|(_, file)| {
            let Ok(schema) = file.content else { return ((true, true, usize::MAX), true) };
            // A table cannot become case-sensitive once it has read one key in two spellings.
            let is_case_sensitive = matches!(schema.file_format, FileFormat::Json(_))
                && compare::needs_exact_keys(&schema.fields);
            (table_layout::first_file_rank(schema), !is_case_sensitive)
        });
    }
    let mut planner = planner::Planner::new(catalog, files);
    let mut decisions: Vec<_> =
        order.into_iter().map(|(position, file)| (position, planner.decide(file))).collect();
    decisions.sort_by_key(|(position, _)| *position);
    planner.finish(decisions.into_iter().map(|(_, decision)| decision).collect())
}
