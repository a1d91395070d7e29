//! What a table says about all of its files together: their codec, their quoting and their name.
//!
//! Each starts as the first file has it, and changes at most once. That way the order of arrival does not matter.

use super::{
    File, data_set, rules::Owner, state::QUOTED_PARTITIONS_KEY, table_layout::has_no_rows,
    table_update::TableUpdate,
};
use crate::{
    config::{RegisterWith, Source},
    format::{Compression, FileFormat, FileSchema},
    hive::{SerDe, converts_text},
    model::{StorageDescriptor, Table},
    schema::Type,
};

/// Engines go by each file's extension, but a crawler refuses to take over a table that lacks this.
pub const COMPRESSION_KEY: &str = "compressionType";
/// Athena uses a partition index only where this is set.
const PARTITION_FILTERING_KEY: &str = "partition_filtering.enabled";

/// Sets the properties of a new table from its first file.
pub fn start(update: &mut TableUpdate, schema: &FileSchema, source: &Source) {
    update.table.parameters.remove(COMPRESSION_KEY);
    add_compression(update, schema.compression);
    enable_partition_filtering(&mut update.table, source);
    update.state.only_quoted_files = matches!(&update.serde, SerDe::Csv(csv) if csv.quote.is_some());
    update.store_state();
}

pub fn add_compression(update: &mut TableUpdate, compression: Compression) {
    if !update.table.parameters.contains_key(COMPRESSION_KEY) {
        update.table.parameters.insert(COMPRESSION_KEY.to_owned(), compression.to_string());
        update.state.only_one_codec = compression != Compression::None;
    }
}

pub fn enable_partition_filtering(table: &mut Table, source: &Source) {
    if source.partition_index && !table.partition_keys.is_empty() {
        table.parameters.entry(PARTITION_FILTERING_KEY.to_owned()).or_insert_with(|| true.to_string());
    }
}

/// The table once its properties cover this file too. `evolved` is what the file's columns made of `current`.
pub fn follow(
    current: &TableUpdate,
    mut evolved: Option<TableUpdate>,
    file: &File,
    schema: &FileSchema,
) -> Option<TableUpdate> {
    let update = evolved.as_ref().unwrap_or(current);
    if update.owner != Owner::Ours || !current.rules(file.source).may_append() || has_no_rows(schema) {
        return evolved;
    }
    let has_other_codec = update.state.only_one_codec
        && update.table.parameters.get(COMPRESSION_KEY) != Some(&schema.compression.to_string());
    let plain_serde = plain_serde(update, schema, file.source);
    if has_other_codec || plain_serde.is_some() {
        evolved.get_or_insert_with(|| current.clone());
    }
    // The rest is not worth a version of the table by itself.
    let mut update = evolved?;
    if has_other_codec {
        update.table.parameters.insert(COMPRESSION_KEY.to_owned(), Compression::None.to_string());
        update.state.only_one_codec = false;
    }
    if let Some(serde) = plain_serde {
        update.set_serde(serde);
        update.table.parameters.insert(QUOTED_PARTITIONS_KEY.to_owned(), true.to_string());
        update.state.only_quoted_files = false;
        update.affects_partitions = true;
    }
    add_compression(&mut update, schema.compression);
    if update.state.data_set.is_none() && !data_set::diverges(current, data_set::field_names(schema)) {
        update.state.data_set = data_set::name(&update.table, file.path);
    }
    update.store_state();
    Some(update)
}

/// LazySimpleSerDe, for a table that has OpenCSVSerde only because a quoted file came first.
///
/// Trino shows every column of an OpenCSVSerde table as text, so `max` of 100 and 9 is `'9'`. Under LazySimpleSerDe
/// the table has its types, and the quoted partitions keep OpenCSVSerde for themselves. That is the table that the
/// same files make when the plain one comes first.
fn plain_serde(update: &TableUpdate, schema: &FileSchema, source: &Source) -> Option<SerDe> {
    let (SerDe::Csv(quoted), FileFormat::Csv(dialect)) = (&update.serde, &schema.file_format) else {
        return None;
    };
    if !update.state.only_quoted_files || quoted.quote.is_none() || dialect.quote.is_some() {
        return None;
    }
    let partitions_may_differ =
        !update.table.partition_keys.is_empty() && source.register_with == RegisterWith::Glue;
    // OpenCSVSerde reads a date from a number, and LazySimpleSerDe from text.
    let reads_alike = |ty: &Type| converts_text(ty) && !matches!(ty, Type::Date | Type::Timestamp);
    let mut ours = StorageDescriptor::default();
    update.serde.install(&mut ours);
    let is_unedited = ours.serde_parameters == update.table.descriptor.serde_parameters;
    (partitions_may_differ && is_unedited && update.columns.iter().all(|column| reads_alike(&column.ty)))
        .then(|| SerDe::Csv(quoted.adapted_to(dialect)))
}
