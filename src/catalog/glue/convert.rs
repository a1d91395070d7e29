//! Between Glue's definitions and the model.
//!
//! An update replaces a whole definition, so whatever the model has no field for is kept as [`Fetched`] and
//! sent back.

use std::collections::HashMap;

use aws_sdk_glue::{error::BuildError, primitives::DateTime, types as glue};

use crate::model::{
    Column, ColumnsInterner, Fetched, Parameters, Partition, StorageDescriptor, Table, TableId,
};

/// The reason why a definition cannot be written.
type Result<T> = std::result::Result<T, String>;

/// What crawlers and Athena write for a table that is not bucketed.
const NO_BUCKETS: i32 = -1;

struct TableRest {
    table: glue::Table,
    /// The table as it was read, without its volatile parameters.
    original: Table,
}

struct PartitionRest {
    last_access_time: Option<DateTime>,
    last_analyzed_time: Option<DateTime>,
    descriptor: Fetched,
}

pub(super) fn table(mut table: glue::Table, database: &str, lists: &ColumnsInterner) -> Table {
    let bucketed =
        table.storage_descriptor.as_ref().is_some_and(|descriptor| descriptor.number_of_buckets > 0);
    let mut descriptor = table.storage_descriptor.take().map(descriptor).unwrap_or_default();
    lists.intern(&mut descriptor.columns);
    let read = Table {
        // Behind a link to a database, a table gives the name of the database that it really is in.
        id: TableId::new(database.to_lowercase(), &table.name),
        table_type: table.table_type.take().unwrap_or_default(),
        partition_keys: columns(table.partition_keys.take()),
        parameters: parameters(table.parameters.take()),
        version: table.version_id.take(),
        bucketed,
        lake_formation: table.is_registered_with_lake_formation,
        fetched: Fetched::default(),
        descriptor,
    };
    let original = without_volatile_parameters(&read);
    Table { fetched: Fetched::new(TableRest { table, original }), ..read }
}

/// Whether an update changes only Iceberg's pointer or our own parameters. Glue keeps at most 100,000 versions
/// of a table, which a commit each minute would use up in 69 days, so such an update archives none.
pub(super) fn changes_only_volatile_parameters(table: &Table) -> bool {
    table.fetched.get::<TableRest>().is_some_and(|rest| rest.original == without_volatile_parameters(table))
}

fn without_volatile_parameters(table: &Table) -> Table {
    let mut table = table.clone();
    table.parameters.retain(|name, _| {
        !name.starts_with("registrar.")
            && !matches!(&**name, "metadata_location" | "previous_metadata_location")
    });
    table
}

pub(super) fn was_fetched(table: &Table) -> bool {
    table.fetched.get::<TableRest>().is_some()
}

pub(super) fn table_input(table: &Table) -> Result<glue::TableInput> {
    let rest = table.fetched.get::<TableRest>();
    let mut input = glue::TableInput::builder();
    if let Some(TableRest { table: old, .. }) = rest {
        if let Some(target) = &old.target_table {
            let (database, name) =
                (target.database_name().unwrap_or_default(), target.name().unwrap_or_default());
            return Err(format!(
                "this is a resource link; change {database}.{name} in the catalog that owns it"
            ));
        }
        if old.view_definition.is_some() {
            return Err("this is a view, which is never changed".to_owned());
        }
        input = input
            .set_description(old.description.clone())
            .set_owner(old.owner.clone())
            .set_last_access_time(old.last_access_time)
            .set_last_analyzed_time(old.last_analyzed_time)
            .retention(old.retention)
            .set_view_original_text(old.view_original_text.clone())
            .set_view_expanded_text(old.view_expanded_text.clone())
            .set_federated_table(old.federated_table.clone());
    }
    let base =
        rest.and_then(|rest| rest.original.descriptor.fetched.get()).or(table.descriptor.fetched.get());
    let descriptor = descriptor_input(&table.descriptor, base)?;
    if base.is_some_and(|base| base.schema_reference != descriptor.schema_reference) {
        return Err(
            "the table's columns come from the schema registry; add a version of the schema there".to_owned()
        );
    }
    input
        .name(&table.id.name)
        .set_table_type(non_empty(&table.table_type))
        .storage_descriptor(descriptor)
        .set_partition_keys(Some(column_inputs(&table.partition_keys)?))
        .set_parameters(Some(parameter_inputs(&table.parameters)))
        .build()
        .map_err(unbuilt)
}

/// An index on those of the keys whose type Glue can index, if there are any.
pub(super) fn partition_index(table: &Table) -> Option<glue::PartitionIndex> {
    const TYPES: [&str; 8] = ["string", "char", "varchar", "tinyint", "smallint", "int", "bigint", "date"];
    let can_index = |key: &&Column| key.ty.split('(').next().is_some_and(|name| TYPES.contains(&name));
    let keys: Vec<_> = table.partition_keys.iter().filter(can_index).map(|key| key.name.clone()).collect();
    let keys = Some(keys).filter(|keys| !keys.is_empty())?;
    glue::PartitionIndex::builder().index_name("registrar").set_keys(Some(keys)).build().ok()
}

pub(super) fn partitions(
    partitions: Option<Vec<glue::Partition>>,
    lists: &ColumnsInterner,
) -> Vec<Partition> {
    let sharing = |mut partition: Partition| {
        lists.intern(&mut partition.descriptor.columns);
        partition
    };
    partitions.into_iter().flatten().map(partition).map(sharing).collect()
}

fn partition(partition: glue::Partition) -> Partition {
    let glue::Partition { values, storage_descriptor, last_access_time, last_analyzed_time, .. } = partition;
    let descriptor = storage_descriptor.map(descriptor).unwrap_or_default();
    let rest = PartitionRest { last_access_time, last_analyzed_time, descriptor: descriptor.fetched.clone() };
    Partition {
        values: values.unwrap_or_default(),
        descriptor,
        parameters: parameters(partition.parameters),
        fetched: Fetched::new(rest),
    }
}

pub(super) fn partition_input(partition: &Partition) -> Result<glue::PartitionInput> {
    let rest = partition.fetched.get::<PartitionRest>();
    let own = rest.and_then(|rest| rest.descriptor.get::<glue::StorageDescriptor>());
    let mut descriptor = descriptor_input(&partition.descriptor, own.or(partition.descriptor.fetched.get()))?;
    // Inherited from the table, these would make every partition read the same files again.
    descriptor.additional_locations = own.and_then(|own| own.additional_locations.clone());
    Ok(glue::PartitionInput::builder()
        .set_values(Some(partition.values.clone()))
        .storage_descriptor(descriptor)
        .set_parameters(Some(parameter_inputs(&partition.parameters)))
        .set_last_access_time(rest.and_then(|rest| rest.last_access_time))
        .set_last_analyzed_time(rest.and_then(|rest| rest.last_analyzed_time))
        .build())
}

pub(super) fn value_list(values: &[String]) -> Result<glue::PartitionValueList> {
    glue::PartitionValueList::builder().set_values(Some(values.to_vec())).build().map_err(unbuilt)
}

pub(super) fn update_entry(partition: &Partition) -> Result<glue::BatchUpdatePartitionRequestEntry> {
    let entry =
        glue::BatchUpdatePartitionRequestEntry::builder().partition_input(partition_input(partition)?);
    entry.set_partition_value_list(Some(partition.values.clone())).build().map_err(unbuilt)
}

fn descriptor(mut rest: glue::StorageDescriptor) -> StorageDescriptor {
    // Columns from the schema registry stay in the rest, to show later whether they were changed.
    let listed = if rest.schema_reference.is_some() { rest.columns.clone() } else { rest.columns.take() };
    let serde =
        rest.serde_info.as_mut().map(|info| (info.serialization_library.take(), info.parameters.take()));
    let (serde, serde_parameters) = serde.unwrap_or_default();
    StorageDescriptor {
        location: rest.location.take().unwrap_or_default(),
        columns: columns(listed).into(),
        input_format: rest.input_format.take().unwrap_or_default(),
        output_format: rest.output_format.take().unwrap_or_default(),
        serde: serde.unwrap_or_default(),
        serde_parameters: parameters(serde_parameters),
        fetched: Fetched::new(rest),
    }
}

fn descriptor_input(
    new: &StorageDescriptor,
    base: Option<&glue::StorageDescriptor>,
) -> Result<glue::StorageDescriptor> {
    let blank = || glue::StorageDescriptor::builder().number_of_buckets(NO_BUCKETS).build();
    let mut input = base.cloned().unwrap_or_else(blank);
    // Glue takes columns or a reference to the schema registry, never both.
    if input.schema_reference.is_none() || columns(input.columns.take()) != *new.columns {
        (input.columns, input.schema_reference) = (Some(column_inputs(&new.columns)?), None);
    }
    input.location = non_empty(&new.location);
    input.input_format = non_empty(&new.input_format);
    input.output_format = non_empty(&new.output_format);
    let serde = input.serde_info.get_or_insert_with(|| glue::SerDeInfo::builder().build());
    serde.serialization_library = non_empty(&new.serde);
    serde.parameters = Some(parameter_inputs(&new.serde_parameters));
    Ok(input)
}

fn columns(columns: Option<Vec<glue::Column>>) -> Vec<Column> {
    let column = |column: glue::Column| Column {
        name: column.name,
        ty: column.r#type.unwrap_or_default(),
        comment: column.comment,
        parameters: parameters(column.parameters),
    };
    columns.unwrap_or_default().into_iter().map(column).collect()
}

fn column_inputs(columns: &[Column]) -> Result<Vec<glue::Column>> {
    let input = |column: &Column| {
        glue::Column::builder()
            .name(&column.name)
            .set_type(non_empty(&column.ty))
            .set_comment(column.comment.clone())
            // Glue refuses even an empty map on a partition key.
            .set_parameters((!column.parameters.is_empty()).then(|| parameter_inputs(&column.parameters)))
            .build()
            .map_err(unbuilt)
    };
    columns.iter().map(input).collect()
}

fn parameters(parameters: Option<HashMap<String, String>>) -> Parameters {
    parameters.map(Parameters::from_iter).unwrap_or_default()
}

fn parameter_inputs(parameters: &Parameters) -> HashMap<String, String> {
    parameters.iter().map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn non_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn unbuilt(error: BuildError) -> String {
    error.to_string()
}
