//! The settings that apply under one prefix.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use serde::Deserialize;

use super::{glob::Globs, preset::Preset, reading::ReadOptions, template::Template};
use crate::{finding::Code, model::S3Path, schema::Type};

/// SQS's longest delay.
pub const MAX_DELETE_GRACE: Duration = Duration::from_secs(15 * 60);

/// One `[[source]]`, with what it inherits from the sources around it.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The folder that it covers. Absent for the default source.
    pub prefix: Option<S3Path>,
    /// Where its tables go.
    pub database: String,
    /// The table that this source names, which lets us change it even if someone else made it.
    pub table: Option<String>,
    /// Goes before derived names, not before `table`.
    pub table_prefix: String,
    #[doc(hidden)]
    pub mapping: TableMapping,
    #[doc(hidden)]
    pub filter: Filter,
    /// Whether its tables get a partition index.
    pub partition_index: bool,
    /// Absent when the default for the table's owner applies.
    pub on_schema_change: Option<SchemaRule>,
    /// What to do with a file that its table cannot read.
    pub on_conflict: ConflictRule,
    /// What to do with a partition whose last file is removed.
    pub on_delete: DeleteRule,
    /// How long a partition stays empty before [`DeleteRule::Delete`] drops it.
    pub delete_grace: Duration,
    /// The service through which partitions are added.
    pub register_with: RegisterWith,
    /// Types that replace the inferred ones, by lower-case column name, partition key, or dotted path to a
    /// struct field.
    pub types: BTreeMap<String, Type>,
    /// Whether dates and timestamps in text files get those types.
    pub infer_dates: bool,
    /// How Parquet's unsigned 64-bit integers are declared.
    pub uint64: Uint64,
    /// Findings that do not hold a file.
    pub accept: Accept,
    /// Absent when no source spells it out. That means [`ReadFrom::Auto`] for tables that were created while
    /// copies were configured, and no automatic switch for the others.
    pub read_from: Option<ReadFrom>,
    /// How much of a text file is checked.
    pub check: CheckMode,
    /// The name of the file that marks a new partition as complete.
    pub complete_when: Option<String>,
    /// What to do with rows that a copy cannot hold.
    pub on_bad_rows: BadRowsRule,
    /// The sheet to read from a workbook that has several.
    pub sheet: Option<String>,
    #[doc(hidden)]
    pub reading: ReadOptions,
}

impl Source {
    /// Whether the prefix is itself a table's location.
    pub(super) fn is_one_table(&self) -> bool {
        let Some(prefix) = &self.prefix else { return false };
        match (self.mapping.root, &self.mapping.folders) {
            (Root::Prefix(_), _) => true,
            (Root::Level(level), _) => level <= level_of(prefix),
            (Root::Inferred, Folders::Layout { template, .. }) => !template.has_root(),
            (Root::Inferred, _) => false,
        }
    }
}

/// A folder's `table_level`, where the bucket is level 1.
pub(super) fn level_of(folder: &S3Path) -> usize {
    folder.key.matches('/').count() + 1
}

/// How keys map to tables. Offsets count bytes of a key, and stay those of the source that gave the setting.
#[derive(Clone, Debug, Default)]
pub struct TableMapping {
    /// No inferred root ends before this offset.
    pub min_root: usize,
    pub root: Root,
    pub folders: Folders,
}

/// What sets a table's location.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Root {
    /// The folders' names, or `{table}` in a layout.
    #[default]
    Inferred,
    /// `table`: the root ends at this offset.
    Prefix(usize),
    /// `table_level`, where the bucket is level 1.
    Level(usize),
}

/// What gives the partition keys.
#[derive(Clone, Debug, Default)]
pub enum Folders {
    #[default]
    Inferred,
    Layout {
        template: Arc<Template>,
        offset: usize,
    },
    Preset(&'static Preset),
}

/// `include` and `exclude`, each with the offset at which its patterns start to match.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub(super) include: Option<(Globs, usize)>,
    pub(super) exclude: Option<(Globs, usize)>,
}

impl Filter {
    /// Why the key is left out, if it is.
    pub fn rejection(&self, key: &str) -> Option<String> {
        let rest = |offset: &usize| key.get(*offset..).unwrap_or_default();
        if let Some(pattern) = self.exclude.as_ref().and_then(|(globs, offset)| globs.find(rest(offset))) {
            return Some(format!("excluded by the pattern {pattern:?}"));
        }
        let (globs, offset) = self.include.as_ref()?;
        (!globs.is_empty() && globs.find(rest(offset)).is_none())
            .then(|| "matches no `include` pattern".to_owned())
    }
}

/// `on_schema_change`: which changes a new file may make to its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SchemaRule {
    /// Appends columns and widens types.
    Evolve,
    /// Only appends columns.
    AddColumns,
    /// As `Evolve`, and also lets text columns fall back to `string` and takes a renamed header.
    Update,
    /// Changes nothing.
    Log,
}

/// `on_conflict`: what to do with a file that its table cannot read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConflictRule {
    /// Holds the file.
    #[default]
    Hold,
    /// Sends a new partition in another format to the table `<table>_<format>`.
    Split,
}

/// `on_delete`: what to do with a partition whose last file is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeleteRule {
    /// Marks it as empty.
    #[default]
    Deprecate,
    /// Drops it after the grace period.
    Delete,
    /// Leaves it as it is.
    Ignore,
}

/// `register_with`: the service through which partitions are added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegisterWith {
    /// Glue's `BatchCreatePartition`.
    #[default]
    Glue,
    /// Athena's `ALTER TABLE … ADD IF NOT EXISTS`.
    Athena,
}

/// `uint64`: how Parquet's unsigned 64-bit integers are declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Uint64 {
    /// As `bigint`, for Athena.
    #[default]
    BigInt,
    /// As `decimal(20,0)`, for Spark.
    Decimal,
}

/// `read_from`: which files a table's queries read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ReadFrom {
    /// The originals for as long as engines read them correctly, and then copies.
    #[default]
    Auto,
    /// The files as they were delivered.
    Originals,
    /// A clean copy of each file.
    Copies,
}

/// `check`: how much of a text file is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckMode {
    /// The worker reads what the sample did not cover.
    #[default]
    Whole,
    /// Only the sample.
    Sample,
}

/// `on_bad_rows`: what to do with rows that cannot be read under the table's types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BadRowsRule {
    /// Moves them to the table `<table>_rejects`, and copies the other rows.
    #[default]
    Reject,
    /// Holds the whole file.
    Hold,
}

/// Findings to register with a note rather than hold.
#[derive(Clone, Debug, Default)]
pub struct Accept {
    /// `"*"`: every finding.
    pub all: bool,
    /// Those that are listed.
    pub codes: Vec<Code>,
}

impl Accept {
    /// Whether a file with this finding is registered.
    pub fn covers(&self, code: Code) -> bool {
        self.all || self.codes.contains(&code)
    }
}
