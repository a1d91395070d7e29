//! Decides what a copy of one file means for its table: the columns afterwards, and how the file's fields fill them.
//!
//! A table of copies changes under the same policy as one that is read in place. But since we write its files,
//! names need not keep their order (`names`), and a type can widen further than engines bridge (`widen`). The
//! copies that exist must then be written again, which [`PlannedCopy::rebuild`] says.

mod found;
mod names;
mod operation;
mod types;
mod widen;

use super::{
    CatalogState, Decision, File, Subject, data_set, doubts, key_clash, maintenance,
    merge::{accept_holds, past_glue_limit},
    properties::{self, COMPRESSION_KEY},
    state::{self, UNKNOWN_TYPE},
    table_update::TableUpdate,
};
use crate::{
    config::{BadRowsRule, Source},
    convert::{CopyPlan, Scan, Target},
    finding::{Code, Finding, quoted},
    format::{Compression, FileFormat, FileSchema},
    hive::{self, SerDe},
    layout::PartitionRef,
    model::{Format, S3Path, Table, TableId},
    schema::names::plain,
};

/// A SerDe parameter of a table of copies: the format of the originals that it was made from, unless that is Parquet.
const ORIGINALS_FORMAT: &str = "registrar.originals_format";

#[derive(Debug)]
pub enum CopyDecision {
    Hold(Vec<Finding>),
    /// There is nothing to copy.
    NoRows,
    Copy(Box<PlannedCopy>),
}

#[derive(Debug)]
pub struct PlannedCopy {
    /// The table to create or update, in the format of its copies, if anything about it is new.
    pub table: Option<Table>,
    /// Whether the copies that exist would fail or lack values under that table.
    pub rebuild: bool,
    pub notes: Vec<Finding>,
    pub plan: CopyPlan,
}

/// The table as it reads copies. ORC and Avro keep their format, and everything else becomes Parquet.
pub fn in_copy_format(table: &Table) -> Table {
    let mut table = table.clone();
    let serde = SerDe::of(&table.descriptor, &table.parameters);
    if serde.format().is_some_and(Format::is_binary) {
        return table;
    }
    // A mapping says which JSON key a column holds, and the next copies need to know that too.
    table.descriptor.serde_parameters.clear();
    SerDe::Parquet { by_position: false }.install_in_table(&mut table);
    if let Some(format) = serde.format() {
        table.descriptor.serde_parameters.insert(ORIGINALS_FORMAT.to_owned(), format.to_string());
    }
    if let SerDe::Json(json) = serde {
        json.mappings.iter().for_each(|(name, key)| names::store_mapping(&mut table, name, key));
    }
    for (key, value) in hive::table_parameters(&FileFormat::Parquet) {
        table.parameters.remove(key);
        table.parameters.extend(value.map(|value| (key.to_owned(), value)));
    }
    for key in [state::QUOTED_PARTITIONS_KEY, "skip.footer.line.count"] {
        table.parameters.remove(key);
    }
    table.parameters.insert(COMPRESSION_KEY.to_owned(), Compression::None.to_string());
    table
}

/// Plans the copy of a file that has no table.
pub fn plan_lone_copy(source: &Source, scan: &Scan) -> CopyDecision {
    let root = S3Path::new("local", "");
    let skeleton = maintenance::skeleton(TableId::default(), &root, Vec::new(), None);
    let (path, partition_ref) =
        (S3Path::new("local", "file"), PartitionRef { values: Vec::new(), location: root });
    plan_copy(Subject::New { skeleton: &skeleton, format: None }, &path, &partition_ref, source, scan)
}

/// `subject` may still have the format of its originals.
pub fn plan_copy(
    subject: Subject,
    path: &S3Path,
    partition_ref: &PartitionRef,
    source: &Source,
    scan: &Scan,
) -> CopyDecision {
    let Some(schema) = scan.schema() else { return without_rows(subject, &scan.lone_header) };
    let file = File { path, partition_ref, content: Ok(schema), source };
    let table_format = match subject {
        Subject::Existing(table) => SerDe::of(&table.descriptor, &table.parameters).format(),
        Subject::New { format, .. } => format,
    };
    let is_kept = |format: Option<Format>| matches!(format, Some(Format::Orc | Format::Avro));
    if is_kept(table_format) || is_kept(Some(schema.file_format.format())) {
        return plan_as_it_is(subject, file, schema);
    }
    let before = subject.existing().map(in_copy_format);
    let mut update =
        before.as_ref().map_or_else(|| new_table(subject.table(), &file, schema), TableUpdate::new);
    let mut findings = scan.notes.clone();
    findings.extend(data_set::another_data_set(&update, path, schema));

    let operation = operation::align(&mut update, scan, source);
    let aligned = update.clone();
    let fitted = types::fit(&update, &file, scan, operation.is_filled);
    findings.extend(stranger(&aligned, schema, &fitted.positions));
    // Storing the record again would migrate it, which is not worth a version of the table by itself.
    if !fitted.edits.is_empty() {
        update.apply(fitted.edits);
    }
    findings.extend(doubts::find(&aligned, &update, schema).filter(|_| !operation.is_filled));
    fitted.mappings.iter().for_each(|(name, key)| names::store_mapping(&mut update.table, name, key));
    findings.extend(operation.note.into_iter().chain(fitted.findings).chain(past_glue_limit(&update)));
    accept_holds(&mut findings, source);
    if fitted.positions.iter().all(Option::is_none) && !findings.iter().any(Finding::holds) {
        let message = "Partition keys aside, no field of the file has both a value and a column.";
        findings.push(Finding::new(Code::NO_COLUMNS, message));
    }
    if findings.iter().any(Finding::holds) {
        findings.retain(Finding::holds);
        return CopyDecision::Hold(findings);
    }
    let mut plan = CopyPlan {
        format: Format::Parquet,
        as_it_is: fitted.is_identical && scan.is_readable_parquet(),
        targets: fitted.targets,
        positions: fitted.positions,
        fills_operation: operation.is_filled,
        holds_bad_rows: source.on_bad_rows == BadRowsRule::Hold,
    };
    leave_out_unknown_types(&mut plan);
    let rebuild = before.is_some() && (fitted.rebuild || operation.is_added);
    let table = (before.as_ref() != Some(&update.table)).then_some(update.table);
    CopyDecision::Copy(Box::new(PlannedCopy { table, rebuild, notes: findings, plan }))
}

/// A lone line is a header without rows, unless it looks like an error message that was saved in place of data.
fn without_rows(subject: Subject, header: &[String]) -> CopyDecision {
    let columns = &subject.table().descriptor.columns;
    let known: foldhash::HashSet<_> = columns.iter().map(|column| plain(&column.name)).collect();
    let is_foreign = !known.is_empty() && !header.iter().any(|name| known.contains(&plain(name)));
    let has_controls =
        header.iter().any(|name| name.contains(|c: char| c.is_control() && !c.is_whitespace()));
    if header.is_empty() || !(is_foreign || has_controls) {
        return CopyDecision::NoRows;
    }
    let message = format!(
        "The file has one line, {}, which is neither a row nor the table's header.",
        quoted(&header.join(" "))
    );
    CopyDecision::Hold(vec![
        Finding::new(Code::UNKNOWN_FORMAT, message).with_fix("Write the file again, or remove it."),
    ])
}

/// A hold for a file that has none of the table's columns, such as `{"error":"denied"}` among CSV files. Only
/// records of the table's own format may be that sparse.
fn stranger(update: &TableUpdate, schema: &FileSchema, positions: &[Option<usize>]) -> Option<Finding> {
    let format = schema.file_format.format();
    let originals = update.table.descriptor.serde_parameters.get(ORIGINALS_FORMAT);
    let is_own_format =
        originals.map_or(format == Format::Parquet, |originals| *originals == format.to_string());
    let has_a_column = positions.iter().flatten().any(|position| *position < update.columns.len());
    if has_a_column
        || update.columns.is_empty()
        || (is_own_format && !matches!(format, Format::Csv | Format::Log))
    {
        return None;
    }
    let fix = "Move the file out of the table. If it belongs there, add \"another-data-set\" to `accept`.";
    Some(Finding::new(Code::ANOTHER_DATA_SET, "The file has none of the table's columns.").with_fix(fix))
}

fn new_table(skeleton: &Table, file: &File, schema: &FileSchema) -> TableUpdate {
    let mut table = in_copy_format(skeleton);
    table.partition_keys = key_clash::rename_invented_keys(skeleton, file, data_set::field_names(schema));
    if schema.file_format != FileFormat::Parquet {
        let format = schema.file_format.format().to_string();
        table.descriptor.serde_parameters.insert(ORIGINALS_FORMAT.to_owned(), format);
    }
    properties::enable_partition_filtering(&mut table, file.source);
    let mut update = TableUpdate::new(&table);
    update.state.data_set = data_set::name(&table, file.path);
    update
}

/// A column whose type we cannot parse gets no values, and reads as NULL when the copy lacks it.
fn leave_out_unknown_types(plan: &mut CopyPlan) {
    while let Some(gone) = plan.targets.iter().position(|target| target.ty == UNKNOWN_TYPE) {
        plan.targets.remove(gone);
        plan.positions
            .iter_mut()
            .flatten()
            .filter(|position| **position > gone)
            .for_each(|position| *position -= 1);
    }
}

/// ORC and Avro are never rewritten, so a copy is planned as its original would be.
fn plan_as_it_is(subject: Subject, file: File, schema: &FileSchema) -> CopyDecision {
    let format = schema.file_format.format();
    let mut planned = super::plan(&CatalogState::new(subject), &[file]);
    let notes = match planned.decisions.pop() {
        Some(Decision::Registered { notes, .. }) if format != Format::Parquet && format.is_binary() => notes,
        Some(Decision::Held(findings)) => return CopyDecision::Hold(findings),
        Some(Decision::NoRows) => return CopyDecision::NoRows,
        _ => {
            let message =
                format!("The file is {format}, which cannot join a table of copies in another format.");
            return CopyDecision::Hold(vec![Finding::new(Code::FORMAT_CONFLICT, message)]);
        }
    };
    let columns = state::fields(&planned.table.as_ref().unwrap_or(subject.table()).descriptor.columns);
    let plan = CopyPlan {
        format,
        as_it_is: true,
        targets: columns.iter().map(|column| Target::new(&column.name, &column.ty)).collect(),
        positions: Vec::new(),
        fills_operation: false,
        holds_bad_rows: false,
    };
    CopyDecision::Copy(Box::new(PlannedCopy { table: planned.table, rebuild: false, notes, plan }))
}
