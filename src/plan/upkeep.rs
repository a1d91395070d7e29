//! Decisions about a table that no single file prompts.

use super::{
    compare::compare,
    draft::Draft,
    edit::Edit,
    mend::Staleness,
    rules::Rules,
    state::{self, InferenceState},
    table_layout,
};
use crate::{
    config::{SchemaRule, Source},
    finding::Finding,
    format::{FileSchema, ReadHint},
    hive::SerDe,
    model::{Column, Partition, S3Path, StorageDescriptor, Table, TableId},
};

/// A new table before any file has given it a format.
pub fn skeleton(
    id: TableId,
    root: &S3Path,
    partition_keys: Vec<Column>,
    split_from: Option<&TableId>,
) -> Table {
    let mut table = Table {
        id,
        table_type: "EXTERNAL_TABLE".to_owned(),
        descriptor: StorageDescriptor { location: root.to_string(), ..StorageDescriptor::default() },
        partition_keys,
        parameters: [("EXTERNAL".to_owned(), "TRUE".to_owned())].into(),
        ..Table::default()
    };
    InferenceState { split_from: split_from.map(|id| id.name.clone()), ..InferenceState::default() }
        .store(&mut table.parameters);
    table
}

/// What a sampler should verify in the files under this descriptor of the table.
pub fn read_hint(table: &Table, descriptor: &StorageDescriptor) -> ReadHint {
    SerDe::of(descriptor, &table.parameters).read_hint(&table.descriptor.columns)
}

/// The columns that a new table would have for this file, even if the file is held.
pub fn columns_for(shape: &FileSchema, source: &Source) -> Vec<Column> {
    let blank = Draft::blank(&Table::default(), shape, source);
    let edits = compare(blank.definition(&blank.reader, blank.rules(source)), shape).edits;
    let columns = edits.into_iter().filter_map(|edit| match edit {
        Edit::Append(_, field) => Some(Column::new(field.name, field.ty)),
        _ => None,
    });
    columns.collect()
}

/// The table with the source's `types` applied, and whether that must be carried; `None` if it has them.
pub fn with_type_overrides(table: &Table, source: &Source) -> Option<(Table, bool)> {
    let mut draft = Draft::of(table);
    draft.apply_type_overrides(source);
    let carry = draft.needs_cascade(table);
    (draft.table != *table).then_some((draft.table, carry))
}

pub fn adopted(table: &Table) -> Table {
    let mut adopted = table.clone();
    if !table.parameters.contains_key(state::RECORD_KEY) {
        InferenceState::adopting(table).store(&mut adopted.parameters);
    }
    adopted
}

pub fn released(table: &Table) -> Table {
    let mut released = table.clone();
    InferenceState::erase(&mut released.parameters);
    released
}

/// The table as these files define it together, keeping its comments and other parameters.
pub fn redefined(table: &Table, shapes: &[FileSchema], source: &Source) -> Option<Table> {
    let accepted = |finding: &Finding| !finding.holds() || source.accept.covers(finding.code);
    let format = table_layout::commonest(shapes.iter().map(|shape| shape.file_format.format()))?;
    let mut shapes: Vec<_> = shapes.iter().filter(|shape| shape.file_format.format() == format).collect();
    shapes.sort_by_cached_key(|shape| (!shape.findings.iter().all(accepted), table_layout::weakness(shape)));
    let mut draft = Draft::blank(table, shapes.first()?, source);
    for shape in
        shapes.into_iter().filter(|shape| draft.reader.is_for(&shape.file_format)).collect::<Vec<_>>()
    {
        // With all the files in view, a column that is text in any of them is a string.
        let rules = Rules { schema: SchemaRule::Update, ..draft.rules(source) };
        if let (Some(evolved), comparison) = draft.absorb(shape, None, rules)
            && comparison.findings.iter().all(accepted)
        {
            draft = evolved;
        }
    }
    draft.table.descriptor.columns =
        keep_comments(draft.table.descriptor.columns.to_vec(), &table.descriptor.columns).into();
    Some(draft.table).filter(|table| !table.descriptor.columns.is_empty())
}

/// The columns with what people wrote about the old ones of the same names.
pub fn keep_comments(mut columns: Vec<Column>, old: &[Column]) -> Vec<Column> {
    let annotated: Vec<_> =
        old.iter().filter(|old| old.comment.is_some() || !old.parameters.is_empty()).collect();
    for column in &mut columns {
        if let Some(old) = annotated.iter().find(|old| old.name == column.name) {
            (column.comment, column.parameters) = (old.comment.clone(), old.parameters.clone());
        }
    }
    columns
}

/// Mends any number of one table's partitions.
pub struct PartitionSync(Draft);

impl PartitionSync {
    pub fn new(table: &Table) -> Self {
        Self(Draft::of(table))
    }

    /// The partition in step with the table, if queries fail on it or misread it as it is.
    pub fn if_stale(&self, partition: &Partition) -> Option<Partition> {
        let (mended, lag) = self.0.mended(partition);
        (lag == Staleness::Stale).then_some(mended)
    }

    /// The partition in step with the table, if it lacks more than appended columns.
    pub fn if_behind(&self, partition: &Partition) -> Option<Partition> {
        let (mended, lag) = self.0.mended(partition);
        (lag != Staleness::None).then_some(mended)
    }

    pub fn mended(&self, partition: &Partition) -> Partition {
        self.0.mended(partition).0
    }

    /// The partition under a table that was defined afresh: only a CSV dialect of its own survives.
    pub fn if_redefined(&self, partition: &Partition, before: &Table) -> Option<Partition> {
        let mut reset = partition.clone();
        let (own, inherited) =
            (self.0.reader_of(partition), SerDe::of(&before.descriptor, &self.0.table.parameters));
        if !(matches!((&own, &self.0.reader), (SerDe::Csv(_), SerDe::Csv(_))) && own != inherited) {
            let StorageDescriptor { location, fetched, .. } = reset.descriptor;
            reset.descriptor = StorageDescriptor { location, fetched, ..self.0.table.descriptor.clone() };
        }
        Some(self.mended(&reset)).filter(|reset| reset != partition)
    }
}
