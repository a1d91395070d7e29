//! Decisions about a table that no single file prompts.

use super::{
    compare::compare,
    edit::Edit,
    merge::{Merged, merge_schema},
    partition_sync::needs_cascade,
    rules::Rules,
    state::{self, InferenceState},
    table_layout,
    table_update::TableUpdate,
    type_overrides,
};
use crate::{
    config::{SchemaRule, Source},
    finding::Finding,
    format::{FileSchema, ReadHint},
    hive::SerDe,
    model::{Column, S3Path, StorageDescriptor, Table, TableId},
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
    InferenceState::blank(split_from.map(|id| id.name.clone())).store(&mut table.parameters);
    table
}

/// What a sampler should verify in the files under this descriptor of the table.
pub fn read_hint(table: &Table, descriptor: &StorageDescriptor) -> ReadHint {
    SerDe::of(descriptor, &table.parameters).read_hint(&table.descriptor.columns)
}

/// The columns that a new table would have for this file, even if the file is held.
pub fn columns_for(schema: &FileSchema, source: &Source) -> Vec<Column> {
    let blank = TableUpdate::blank(&Table::default(), schema, source);
    let edits = compare(blank.definition(&blank.serde, blank.rules(source)), schema).edits;
    let columns = edits.into_iter().filter_map(|edit| match edit {
        Edit::Append(_, field) => Some(Column::new(field.name, field.ty)),
        _ => None,
    });
    columns.collect()
}

/// The table with the source's `types` applied, and whether that must cascade; `None` if it has them.
pub fn with_type_overrides(table: &Table, source: &Source) -> Option<(Table, bool)> {
    let mut update = TableUpdate::new(table);
    type_overrides::apply(&mut update, source);
    let cascade = needs_cascade(&update, table);
    (update.table != *table).then_some((update.table, cascade))
}

/// The table as ours, with its columns taken as inferred.
pub fn adopted(table: &Table) -> Table {
    let mut adopted = table.clone();
    if !table.parameters.contains_key(state::RECORD_KEY) {
        InferenceState::adopting(table).store(&mut adopted.parameters);
    }
    adopted
}

/// The table as nobody's.
pub fn released(table: &Table) -> Table {
    let mut released = table.clone();
    InferenceState::erase(&mut released.parameters);
    released
}

/// The table as these files define it together, keeping its comments and other parameters.
pub fn redefined(table: &Table, schemas: &[FileSchema], source: &Source) -> Option<Table> {
    let accepted = |finding: &Finding| !finding.holds() || source.accept.covers(finding.code);
    let format = table_layout::commonest(schemas.iter().map(|schema| schema.file_format.format()))?;
    let mut schemas: Vec<_> = schemas.iter().filter(|schema| schema.file_format.format() == format).collect();
    schemas.sort_by_cached_key(|schema| {
        (!schema.findings.iter().all(accepted), table_layout::first_file_rank(schema))
    });
    let mut update = TableUpdate::blank(table, schemas.first()?, source);
    for schema in
        schemas.into_iter().filter(|schema| update.serde.is_for(&schema.file_format)).collect::<Vec<_>>()
    {
        // With all the files in view, a column that is text in any of them is a string.
        let rules = Rules { schema: SchemaRule::Update, ..update.rules(source) };
        if let Merged { evolved: Some(evolved), comparison } = merge_schema(&update, schema, None, rules)
            && comparison.findings.iter().all(accepted)
        {
            update = evolved;
        }
    }
    update.table.descriptor.columns =
        keep_comments(update.table.descriptor.columns.to_vec(), &table.descriptor.columns).into();
    (!update.is_blank()).then_some(update.table)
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
