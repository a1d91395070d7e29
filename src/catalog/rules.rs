//! What Glue refuses or rewrites, for the catalogs that must behave like it.

use crate::model::{
    Column, Parameters, Partition, StorageDescriptor, Table, TableId,
    limits::{MAX_LOCATION, MAX_NAME, MAX_PARAMETER, MAX_PARTITION_VALUE, MAX_TYPE},
};

/// The reason for a refusal.
type Checked = Result<(), String>;

pub(super) fn lower_id(id: &TableId) -> TableId {
    TableId::new(id.database.to_lowercase(), id.name.to_lowercase())
}

/// The table as Glue would keep it, or why Glue would not.
pub(super) fn stored_table(table: &Table) -> Result<Table, String> {
    check_name("the table name", &table.id.name)?;
    check_descriptor(&table.descriptor)?;
    check_columns(&table.partition_keys)?;
    check_parameters(&table.parameters)?;
    let mut stored = Table { id: lower_id(&table.id), ..table.clone() };
    lower_names(&mut stored.descriptor.columns);
    lower_names(&mut stored.partition_keys);
    Ok(stored)
}

/// What the partitions of a table mostly have in common: the descriptor without its location.
pub(super) fn shared_part(descriptor: &StorageDescriptor) -> Result<StorageDescriptor, String> {
    let mut shared = StorageDescriptor { location: String::new(), ..descriptor.clone() };
    check_descriptor(&shared)?;
    lower_names(&mut shared.columns);
    Ok(shared)
}

pub(super) fn same_but_for_location(a: &StorageDescriptor, b: &StorageDescriptor) -> bool {
    let StorageDescriptor {
        location: _,
        columns,
        input_format,
        output_format,
        serde,
        serde_parameters,
        fetched: _,
    } = a;
    (columns, input_format, output_format, serde, serde_parameters)
        == (&b.columns, &b.input_format, &b.output_format, &b.serde, &b.serde_parameters)
}

/// Checks all but the [`shared_part`].
pub(super) fn check_partition(partition: &Partition, keys: usize) -> Checked {
    if partition.values.len() != keys {
        return Err(format!("{} partition values were given for {keys} keys", partition.values.len()));
    }
    check_values(&partition.values)?;
    check_length("the location", &partition.descriptor.location, MAX_LOCATION)?;
    check_parameters(&partition.parameters)
}

pub(super) fn check_values(values: &[String]) -> Checked {
    if values.is_empty() || values.iter().any(String::is_empty) {
        return Err("a partition value is empty".to_owned());
    }
    values.iter().try_for_each(|value| check_length("a partition value", value, MAX_PARTITION_VALUE))
}

pub(super) fn check_name(what: &str, name: &str) -> Checked {
    if name.is_empty() {
        return Err(format!("{what} is empty"));
    }
    check_line(what, name, MAX_NAME)
}

/// One string for a partition's values, which sorts as they do unless they hold control characters.
pub(super) fn values_key(values: &[String]) -> String {
    let escaped: Vec<_> =
        values.iter().map(|value| value.replace('\u{2}', "\u{2}2").replace('\u{1}', "\u{2}1")).collect();
    escaped.join("\u{1}")
}

pub(super) fn key_values(key: &str) -> Vec<String> {
    key.split('\u{1}').map(|value| value.replace("\u{2}1", "\u{1}").replace("\u{2}2", "\u{2}")).collect()
}

fn lower_names(columns: &mut [Column]) {
    columns.iter_mut().for_each(|column| column.name = column.name.to_lowercase());
}

fn check_descriptor(descriptor: &StorageDescriptor) -> Checked {
    check_length("the location", &descriptor.location, MAX_LOCATION)?;
    check_columns(&descriptor.columns)?;
    check_parameters(&descriptor.serde_parameters)
}

fn check_columns(columns: &[Column]) -> Checked {
    columns.iter().try_for_each(|column| {
        check_name("a column name", &column.name)?;
        check_line("a column type", &column.ty, MAX_TYPE)?;
        check_line("a column comment", column.comment.as_deref().unwrap_or_default(), MAX_NAME)
    })
}

fn check_parameters(parameters: &Parameters) -> Checked {
    parameters.iter().try_for_each(|(name, value)| {
        check_name("a parameter name", name)?;
        check_length(name, value, MAX_PARAMETER)
    })
}

fn check_line(what: &str, text: &str, limit: usize) -> Checked {
    if text.bytes().any(|byte| byte < b' ' && byte != b'\t') {
        return Err(format!("{what} has a control character"));
    }
    check_length(what, text, limit)
}

fn check_length(what: &str, text: &str, limit: usize) -> Checked {
    if text.len() > limit && text.chars().count() > limit {
        return Err(format!("{what} is longer than {limit} characters"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_survive_their_key() {
        for values in [&["a", "b"][..], &["a\u{1}b"], &["\u{2}1", "\u{2}\u{1}2", "\u{2}\u{2}21"]] {
            let values: Vec<_> = values.iter().map(ToString::to_string).collect();
            assert_eq!(key_values(&values_key(&values)), values);
        }
    }
}
