//! The ways in which a catalog falls out of step with its lake.

use serde::Serialize;

use crate::{
    model::{Partition, TableId},
    ops::summary::Counted,
    plan::state::EMPTY_SINCE_KEY,
    report::Change,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    MissingTable,
    OutdatedTable,
    UnappliedTypes,
    MissingIndex,
    MissingPartition,
    WrongLocation,
    StaleDescriptor,
    MarkedEmpty,
    EmptyPartition,
}

impl Kind {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::MissingTable => "There are files, and no table.",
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
        }
    }

    /// What is left for a person when a repair could not mend it.
    pub fn by_hand(self) -> &'static str {
        match self {
            Self::EmptyPartition => "Drop the partition, or correct its location.",
            Self::StaleDescriptor => {
                "Run `registrar adopt` on the table and repair again, or drop the partition."
            }
            _ => "Run the repair again.",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    pub table: TableId,
    pub kind: Kind,
    /// Locations, of the table or of partitions.
    #[serde(flatten)]
    pub found: Counted<String>,
    pub mended: u64,
}

/// One thing that is out of step.
pub(super) struct Sighting<'a> {
    pub table: &'a TableId,
    pub kind: Kind,
    /// Empty for the table itself.
    pub values: &'a [String],
    pub location: &'a str,
}

impl<'a> Sighting<'a> {
    pub fn of_partition(table: &'a TableId, kind: Kind, partition: &'a Partition) -> Self {
        Self { table, kind, values: &partition.values, location: &partition.descriptor.location }
    }

    /// What must have been wrong, for the pipeline to make this change on seeing files that exist.
    pub fn behind(change: &'a Change) -> Option<Self> {
        let of_table = |kind, table: &'a crate::model::Table| Self {
            table: &table.id,
            kind,
            values: &[],
            location: &table.descriptor.location,
        };
        Some(match change {
            Change::TableCreated { table } => of_table(Kind::MissingTable, table),
            Change::TableUpdated { after, .. } => of_table(Kind::OutdatedTable, after),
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
                Self::of_partition(table, kind, after)
            }
            Change::PartitionDeleted { .. } | Change::PartitionsCascaded { .. } => return None,
        })
    }
}
