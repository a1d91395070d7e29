//! Chooses the storage descriptor of a file's partition, once the table has accepted the file.
//!
//! One descriptor reads all the files of a partition. Three choices are tried, the smallest change first:
//!
//! 1. **The descriptor that the partition has**, or would inherit. This is the usual case, and writes nothing.
//! 2. **That descriptor, synced with the table.** A JSON file brings the field `user.plan`. The table gains
//!    it, but the partition would read it as NULL until it declares the field too.
//! 3. **A descriptor of its own.** `1,"Doe, J"` lands in a LazySimpleSerDe table and needs OpenCSVSerde. That
//!    changes how the partition's other files are read, so they are checked first. If one of them holds
//!    `5" pipe`, which OpenCSVSerde misreads, the new file is held instead.
//!
//! An unpartitioned table counts as its own only partition.

use std::collections::BTreeSet;

use super::{
    compare::{Definition, compare},
    merge::avro_conflict,
    partition_sync::{Staleness, effective_columns, sync_partition},
    rules::Rules,
    state::{self, EMPTY_SINCE_KEY},
    table_update::TableUpdate,
};
use crate::{
    config::{RegisterWith, SchemaRule, Source},
    finding::{Code, Finding},
    format::{FileFormat, FileSchema, FileType, binary::avro_literal},
    hive::{CsvSerDe, SerDe},
    model::{Partition, S3Path},
};

/// A partition, and the files that depend on its descriptor.
pub struct PartitionContents<'a> {
    pub partition: &'a Partition,
    /// Whether the catalog has it already.
    pub registered: bool,
    pub staleness: Staleness,
    /// The files that this plan has put in it so far.
    pub planned_files: &'a [(&'a S3Path, &'a FileSchema)],
    /// The changes that the files at its location have been checked against.
    pub checked_changes: &'a [CheckedChange],
}

/// A new descriptor for a registered partition. It is safe only if it misreads none of the files that are there.
///
/// The caller asks about one file at a time, because the schemas of 200 wide files would not fit in memory.
#[derive(Debug)]
pub struct DescriptorChange {
    update: TableUpdate,
    before: Partition,
    after: Partition,
}

/// What came of checking a [`DescriptorChange`].
#[derive(Clone, Debug)]
pub struct CheckedChange {
    before: Partition,
    after: Partition,
    misread: Option<S3Path>,
}

impl DescriptorChange {
    pub fn would_misread(&self, schema: &FileSchema, source: &Source) -> bool {
        would_misread(&self.update, schema, &self.before, &self.after, self.update.rules(source))
    }

    /// `misread` is a file that the change would misread, if there is one.
    pub fn checked(&self, misread: Option<S3Path>) -> CheckedChange {
        CheckedChange { before: self.before.clone(), after: self.after.clone(), misread }
    }
}

impl CheckedChange {
    /// Columns are not compared. Other files of the plan may append some, and the files that were checked lack those.
    fn covers(&self, before: &Partition, after: &Partition) -> bool {
        [(&self.before, before), (&self.after, after)].into_iter().all(|(checked, planned)| {
            checked.descriptor.serde == planned.descriptor.serde
                && checked.descriptor.serde_parameters == planned.descriptor.serde_parameters
                && checked.parameters == planned.parameters
        })
    }
}

/// A file that its table has accepted.
#[derive(Clone, Copy)]
pub struct AcceptedFile<'a> {
    pub schema: &'a FileSchema,
    pub rules: Rules<'a>,
    /// How many of its fields the table does not read. The partition may miss as many.
    pub undeclared: usize,
    /// The holds that the source's `accept` turned into notes. They are no fault of the partition either.
    pub accepted_codes: &'a [Code],
    /// The columns that it stores with Parquet's null type.
    pub null_typed: &'a BTreeSet<String>,
}

pub enum Choice {
    Unchanged,
    Changed(Box<Partition>),
    /// The answer depends on the files that are in the partition.
    NeedsExistingFiles(Box<DescriptorChange>),
    Refused(Finding),
}

pub fn choose_descriptor(update: &TableUpdate, contents: &PartitionContents, file: AcceptedFile) -> Choice {
    let PartitionContents { partition, registered, staleness, .. } = *contents;
    let is_unpartitioned = update.table.partition_keys.is_empty();
    let may_write = !registered || file.rules.may_update_partitions;
    // `ALTER TABLE ADD PARTITION` can only inherit the table's descriptor.
    let through_ddl = file.rules.source.register_with == RegisterWith::Athena && !is_unpartitioned;
    let changes_frozen_table = is_unpartitioned && registered && !file.rules.may_append();
    let may_have_own = may_write && !through_ddl && !changes_frozen_table;
    // A partition lists its null-typed columns, so that it can declare them `int` once the table has them.
    // They do no harm until then, so a partition that cannot list them is not refused for it.
    let lists_null_typed = |partition| {
        file.null_typed.is_empty()
            || is_unpartitioned
            || !may_have_own
            || file.null_typed.is_subset(&state::null_typed(partition))
    };

    // 1. As it is.
    let as_it_is =
        if staleness == Staleness::Stale { Err(stale()) } else { can_read(update, partition, file) };
    let is_outdated = staleness == Staleness::Behind || partition.parameters.contains_key(EMPTY_SINCE_KEY);
    if as_it_is.is_ok() && !(may_write && is_outdated) && lists_null_typed(partition) {
        return Choice::Unchanged;
    }
    if !may_write {
        return Choice::Refused(as_it_is.err().unwrap_or_else(stale));
    }

    // 2. Synced with the table.
    let (mut synced, _) = sync_partition(update, partition);
    synced.parameters.remove(EMPTY_SINCE_KEY);
    let cause = match can_read(update, &synced, file) {
        Ok(()) if lists_null_typed(&synced) => return Choice::Changed(synced.into()),
        Ok(()) => stale(),
        Err(cause) => cause,
    };

    // 3. A descriptor of its own. An unpartitioned table cannot declare `int` and the column's real type at once.
    let own = own_descriptors(update, &synced, file).into_iter().find(|candidate| {
        (!is_unpartitioned || state::null_typed(candidate).is_empty())
            && can_read(update, candidate, file).is_ok()
    });
    match own {
        Some(own) if may_have_own => replace_if_harmless(update, contents, file.rules, &synced, own, cause),
        Some(_) if through_ddl => Choice::Refused(needs_own_descriptor(&cause)),
        _ => Choice::Refused(cause),
    }
}

/// Takes `after` unless it misreads one of the partition's other files. `cause` is why `before` will not do.
fn replace_if_harmless(
    update: &TableUpdate,
    contents: &PartitionContents,
    rules: Rules,
    before: &Partition,
    after: Partition,
    cause: Finding,
) -> Choice {
    if reads_alike(update, before, &after) {
        return Choice::Changed(after.into());
    }
    let checked = contents.checked_changes.iter().find(|checked| checked.covers(before, &after));
    let mut planned = contents.planned_files.iter();
    let misread = planned.find(|(_, schema)| would_misread(update, schema, before, &after, rules));
    match misread.map(|&(path, _)| path).or(checked.and_then(|checked| checked.misread.as_ref())) {
        Some(misread) => Choice::Refused(blocked_by(cause, misread)),
        None if contents.registered && checked.is_none() => {
            let change = DescriptorChange { update: update.clone(), before: before.clone(), after };
            Choice::NeedsExistingFiles(change.into())
        }
        None => Choice::Changed(after.into()),
    }
}

/// Whether the partition's descriptor reads the file as well as the table's does.
fn can_read(update: &TableUpdate, partition: &Partition, file: AcceptedFile) -> Result<(), Finding> {
    let serde = update.serde_of(partition);
    let unless_accepted =
        |finding: Finding| if file.accepted_codes.contains(&finding.code) { Ok(()) } else { Err(finding) };
    match (&serde, &file.schema.file_format) {
        (_, file_format) if !serde.is_for(file_format) => {
            return Err(format_conflict(&serde, file_format, "partition"));
        }
        (SerDe::Csv(serde), FileFormat::Csv(dialect)) => {
            serde.skips(dialect).or_else(unless_accepted)?;
            serde.splits(dialect)?;
        }
        (SerDe::Avro { literal: Some(literal) }, FileFormat::Avro { schema }) if serde != update.serde => {
            avro_literal::resolves(literal, schema)
                .map_err(|cause| avro_conflict(&cause))
                .or_else(unless_accepted)?;
        }
        _ => {}
    }
    let own_columns = (partition.descriptor.columns != update.table.descriptor.columns)
        .then(|| effective_columns(update, partition));
    let definition = Definition {
        columns: own_columns.as_ref().unwrap_or(&update.columns),
        is_partition: true,
        ..update.definition(&serde, Rules { schema: SchemaRule::Log, ..file.rules })
    };
    let comparison = compare(definition, file.schema);
    comparison.findings.into_iter().filter(Finding::holds).try_for_each(unless_accepted)?;
    if comparison.undeclared > file.undeclared {
        let message =
            "The partition lacks a struct field or a mapping that the table has, so it would read NULL.";
        return Err(Finding::new(Code::STALE_PARTITION, message));
    }
    Ok(())
}

/// The partition with the file's CSV dialect or null-typed columns, the smallest change first.
fn own_descriptors(update: &TableUpdate, partition: &Partition, file: AcceptedFile) -> Vec<Partition> {
    let with_dialect = |mut partition: Partition, serde: CsvSerDe| {
        SerDe::Csv(serde).install(&mut partition.descriptor);
        partition
    };
    let with_null_typed = |mut partition: Partition, paths: &BTreeSet<String>| {
        state::set_null_typed(&mut partition, paths);
        sync_partition(update, &partition).0
    };
    let reset = update.reset_partition(partition);
    let (SerDe::Csv(table), FileFormat::Csv(dialect)) = (&update.serde, &file.schema.file_format) else {
        let all_null_typed = &state::null_typed(partition) | file.null_typed;
        return vec![
            with_null_typed(partition.clone(), &all_null_typed),
            with_null_typed(reset, file.null_typed),
        ];
    };
    let mut candidates = Vec::new();
    if let SerDe::Csv(own @ CsvSerDe { lenient: false, .. }) = update.serde_of(partition) {
        candidates.push(with_dialect(partition.clone(), CsvSerDe { lenient: true, ..own }));
    }
    candidates.push(with_dialect(reset, table.adapted_to(dialect)));
    candidates
}

/// Whether every file that is readable under both gives the same values, so that none needs checking.
fn reads_alike(update: &TableUpdate, a: &Partition, b: &Partition) -> bool {
    let strict = |partition| match update.serde_of(partition) {
        SerDe::Csv(csv) => SerDe::Csv(CsvSerDe { lenient: false, ..csv }),
        serde => serde,
    };
    strict(a) == strict(b) && effective_columns(update, a) == effective_columns(update, b)
}

/// Whether a file that `before` reads would fail or give other values under `after`.
fn would_misread(
    update: &TableUpdate,
    schema: &FileSchema,
    before: &Partition,
    after: &Partition,
    rules: Rules,
) -> bool {
    let null_typed = &BTreeSet::new();
    let file = AcceptedFile { schema, rules, undeclared: usize::MAX, accepted_codes: &[], null_typed };
    // In a string column, LazySimpleSerDe reads `\N` as NULL and OpenCSVSerde reads it as text.
    let is_hive_null = |ty: &FileType| matches!(ty, FileType::Text(values) if values.examples.iter().any(|example| example.value == "\\N"));
    let mut pairs = schema.fields.iter().zip(&update.columns);
    let changes_nulls = update.serde_of(before).is_plain_csv() != update.serde_of(after).is_plain_csv()
        && pairs.any(|(field, column)| column.ty.is_string() && is_hive_null(&field.ty));
    can_read(update, before, file).is_ok() && (changes_nulls || can_read(update, after, file).is_err())
}

/// `owner` is what has the SerDe: "table" or "partition".
pub fn format_conflict(serde: &SerDe, file_format: &FileFormat, owner: &str) -> Finding {
    let (expected, found) = (serde.describe(), file_format.describe());
    Finding::new(Code::FORMAT_CONFLICT, format!("The {owner} reads {expected}, and the file is {found}."))
        .contrasting(expected, found)
}

fn stale() -> Finding {
    Finding::new(Code::STALE_PARTITION, "The partition's columns do not agree with the table's.")
}

fn needs_own_descriptor(cause: &Finding) -> Finding {
    let mut finding = Finding::new(Code::NEEDS_OWN_DESCRIPTOR, &cause.message);
    finding.column.clone_from(&cause.column);
    finding.expected.clone_from(&cause.expected);
    finding.found.clone_from(&cause.found);
    finding
}

/// The hold for a file whose descriptor would misread the file at `other`.
fn blocked_by(mut cause: Finding, other: &S3Path) -> Finding {
    // The `int` is our own stand-in for the null type, so a type conflict with it would only confuse.
    if cause.code == Code::TYPE_CONFLICT && cause.expected.as_deref() == Some("int") {
        let column = cause.column.clone().unwrap_or_default();
        let message =
            format!("The partition declares {column:?} as int, for files that store it with the null type.");
        cause = Finding::new(Code::NULL_TYPED_COLUMN, message)
            .in_column(column)
            .contrasting("null", cause.found.as_deref().unwrap_or_default())
            .with_fix(format!(
                "Write {:?} again with an explicit schema, and any file like it in the partition, so that the column \
                 keeps its type when it has no values.",
                other.file_name()
            ));
    }
    cause.message += &format!(" A descriptor for this file would misread {:?} beside it.", other.file_name());
    cause
}
