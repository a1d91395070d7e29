//! Infers a table afresh from its files: when a person asks, or when all of them have been replaced.

use foldhash::HashMap;

use super::{
    CatalogState, Decision, File, PartitionValues, Plan, Subject, keep_comments,
    rules::Owner,
    table_layout::{commonest, has_no_rows},
    table_update::TableUpdate,
};
use crate::{
    config::{ConflictRule, SchemaRule, Source},
    finding::{Code, Finding},
    format::FileFormat,
    model::{Column, Partition, StorageDescriptor, Table},
};

/// The holds that a file gets for being unlike the table's earlier files, and not for a fault of its own.
const MISFITS: [Code; 8] = [
    Code::TYPE_CONFLICT,
    Code::COLUMNS_MOVED,
    Code::HEADER_RENAMED,
    Code::HEADER_LINES,
    Code::OPERATION_COLUMN,
    Code::NULL_TYPED_COLUMN,
    Code::FORMAT_CONFLICT,
    Code::ANOTHER_DATA_SET,
];

/// The table as these files define it together, keeping its comments and other parameters.
pub fn redefined(table: &Table, files: &[File]) -> Option<Table> {
    // With all the files in view, a column that is text in any of them is a string.
    let source = &Source { on_schema_change: Some(SchemaRule::Update), ..files.first()?.source.clone() };
    define(table, &files.iter().map(|file| File { source, ..*file }).collect::<Vec<_>>()).table
}

/// Plans the files as if `table` were new.
fn define(table: &Table, files: &[File]) -> Plan {
    let format = commonest(files.iter().filter_map(|file| Some(file.content.ok()?.file_format.format())));
    let mut plan = super::plan(&CatalogState::new(Subject::New { skeleton: table, format }), files);
    if let Some(new) = &mut plan.table {
        new.descriptor.columns =
            keep_comments(new.descriptor.columns.to_vec(), &table.descriptor.columns).into();
    }
    plan
}

/// Whether the file is held only for being unlike the files that defined its table.
pub fn is_misfit(decision: &Decision) -> bool {
    matches!(decision, Decision::Held(findings) if findings.iter().all(|finding| MISFITS.contains(&finding.code)))
}

/// Adds `--redefine` to the fix of each file that may be the first of an overwrite.
pub(super) fn suggest(decisions: &mut [Decision]) {
    for decision in decisions {
        if is_misfit(decision)
            && let Decision::Held(findings) = decision
            && let Some(cause) = findings.first_mut()
            && ![Code::ANOTHER_DATA_SET, Code::OPERATION_COLUMN].contains(&cause.code)
            && !cause.fix.contains("--redefine")
        {
            cause.fix +=
                " If all of the table's files are now like this one, run `registrar backfill --redefine`.";
        }
    }
}

/// Whether the table is as we inferred it and free to evolve, so that it may follow an overwrite by itself.
pub fn may_follow_overwrite(table: &Table, source: &Source) -> bool {
    let update = TableUpdate::new(table);
    update.owner == Owner::Ours
        && !update.state.adopted
        && !crate::hive::has_symlinks(&table.descriptor)
        && update.state.columns == update.columns
        && update.rules(source).may_widen()
        && source.on_conflict == ConflictRule::Hold
}

/// Whether the table as it stands reads the rows of any of these files.
pub fn reads_any(table: &Table, files: &[File]) -> bool {
    let decisions = super::plan(&CatalogState::new(Subject::Existing(table)), files).decisions;
    let has_rows = |file: &File| file.content.is_ok_and(|schema| !has_no_rows(schema));
    files.iter().zip(&decisions).any(|(file, decision)| has_rows(file) && !is_misfit(decision))
}

/// A table whose files have all been replaced, with the partitions that read the new ones.
pub struct Overwritten {
    pub table: Table,
    partitions: HashMap<PartitionValues, Partition>,
}

impl Overwritten {
    /// `files` are all that the table has. `None` unless they agree with each other, and the new table keeps the
    /// keys, and everything that a person wrote or could rely on a header for.
    pub fn new(before: &Table, files: &[File]) -> Option<Self> {
        let Plan { table, create, decisions, .. } = define(before, files);
        let table = table?;
        let agree = decisions.iter().all(|decision| matches!(decision, Decision::Registered { .. }));
        let is_kept = |old: &Column| {
            (old.comment.is_none() && old.parameters.is_empty())
                || table.descriptor.columns.iter().any(|new| new.name == old.name)
        };
        // A file that has lost its header is more likely a mistake than a wish for `col0`, `col1`…
        let is_headerless = |file: &File| {
            file.content.is_ok_and(|schema| matches!(&schema.file_format, FileFormat::Csv(csv) if !csv.named))
        };
        let had_names = before.descriptor.columns.first().is_some_and(|column| column.name != "col0");
        let follows = agree
            && table.partition_keys == before.partition_keys
            && before.descriptor.columns.iter().all(is_kept)
            && !(had_names && files.iter().any(is_headerless));
        let partitions = create.into_iter().map(|partition| (partition.values.clone(), partition)).collect();
        follows.then_some(Self { table, partitions })
    }

    /// A registered partition as it has to be, if it has files.
    pub fn rewrite(&self, partition: &Partition) -> Option<Partition> {
        let planned = self.partitions.get(&partition.values)?;
        let StorageDescriptor { location, fetched, .. } = partition.descriptor.clone();
        let descriptor = StorageDescriptor { location, fetched, ..planned.descriptor.clone() };
        let mut rewritten = Partition { descriptor, ..partition.clone() };
        super::state::set_null_typed(&mut rewritten, &super::state::null_typed(planned));
        Some(rewritten)
    }

    /// For the files that the old table held with `cause`.
    pub fn note(cause: &Finding) -> Finding {
        let message = format!(
            "No file of the old schema remains, so the table now follows the new files. {}",
            cause.message
        );
        Finding::new(Code::TABLE_REDEFINED, message)
    }
}
