//! Decisions about a table that no single file prompts.

use super::{
    compare::compare,
    digest::ByName,
    edit::Edit,
    partition_sync::needs_cascade,
    properties,
    rules::Owner,
    state::{self, InferenceState},
    table_update::TableUpdate,
    type_overrides,
};
use crate::{
    config::Source,
    format::{self, Compression, FileSchema, ReadHint},
    hive::{self, SerDe},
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

/// The table with what release 0.1.0 did not write: the record in version 2, `compressionType` and
/// `partition_filtering.enabled`. `None` if it has them. A text table's codec is taken from `file_name`, the name of
/// one of its files.
pub fn upgraded(table: &Table, source: &Source, file_name: Option<&str>) -> Option<Table> {
    let mut update = TableUpdate::new(table);
    if hive::open_format(table).is_none() {
        let compression = match update.serde.format() {
            Some(format) if format.is_binary() => Some(Compression::None),
            _ => file_name.map(format::codec_named_by),
        };
        if let (Owner::Ours, Some(compression)) = (update.owner, compression) {
            properties::add_compression(&mut update, compression);
        }
        if update.rules(source).may_update_partitions {
            properties::enable_partition_filtering(&mut update.table, source);
        }
    }
    update.store_state();
    (update.table != *table).then_some(update.table)
}

/// The names of the columns that a person added, renamed or retyped. Empty for a table that is not ours.
pub fn edited_columns(table: &Table) -> Vec<String> {
    let update = TableUpdate::new(table);
    let inferred = ByName::new(&update.state.columns);
    let edited = update
        .columns
        .iter()
        .enumerate()
        .filter(|(at, column)| inferred.get(&column.name, *at) != Some(&column.ty));
    edited.map(|(_, column)| column.name.clone()).collect()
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
