//! Brings a partition's descriptor in step with its table's.
//!
//! Glue stores a full copy of the columns and the SerDe with every partition, and engines read a partition's
//! files with that copy. When a table's `price` goes from `bigint` to `double`, a partition that still says
//! `bigint` returns `19.99` as `19.0`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{state, table_update::TableUpdate};
use crate::{
    hive::{JsonSerDe, SerDe, coerces, null_needs_int},
    model::{Column, Columns, Partition, Table},
    schema::{Field, Type},
};

/// How far a partition is behind its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    /// It lacks at most appended columns, which engines take from the table.
    None,
    /// It reads the files that it has, but may not read newer ones: `int` under a `bigint` table.
    Behind,
    /// Queries fail on it or misread it: `bigint` under a `double` table.
    Stale,
}

/// Syncs any number of partitions with one table, which is parsed once.
pub struct PartitionSync(TableUpdate);

impl PartitionSync {
    pub fn new(table: &Table) -> Self {
        Self(TableUpdate::new(table))
    }

    /// The synced partition, if queries fail on it or misread it as it is.
    pub fn if_stale(&self, partition: &Partition) -> Option<Partition> {
        let (synced, staleness) = sync_partition(&self.0, partition);
        (staleness == Staleness::Stale).then_some(synced)
    }

    /// The synced partition, if it lacks more than appended columns.
    pub fn if_behind(&self, partition: &Partition) -> Option<Partition> {
        let (synced, staleness) = sync_partition(&self.0, partition);
        (staleness != Staleness::None).then_some(synced)
    }

    pub fn synced(&self, partition: &Partition) -> Partition {
        sync_partition(&self.0, partition).0
    }

    /// The partition under a table that was inferred afresh, if that differs. Of its old descriptor, only a
    /// CSV dialect survives: one that it did not inherit from `before`, or quoting that the table leaves to it.
    pub fn if_redefined(&self, partition: &Partition, before: &Table) -> Option<Partition> {
        let update = &self.0;
        let own = update.serde_of(partition);
        let has_own_dialect = matches!((&own, &update.serde), (SerDe::Csv(_), SerDe::Csv(_)))
            && (own != SerDe::of(&before.descriptor, &update.table.parameters)
                || (update.is_quoted_in_plain_table(&own)
                    && update.table.parameters.contains_key(state::QUOTED_PARTITIONS_KEY)));
        let reset = if has_own_dialect { partition.clone() } else { update.reset_partition(partition) };
        let (synced, _) = sync_partition(update, &reset);
        (synced != *partition).then_some(synced)
    }
}

/// The partition with the table's columns, JSON mappings and Avro schema, and how much it needs them. It
/// keeps its CSV dialect, its comments, and the types that only its own files have.
pub fn sync_partition(update: &TableUpdate, partition: &Partition) -> (Partition, Staleness) {
    let mut synced = partition.clone();
    let own_serde = update.serde_of(partition);
    if own_serde.format() != update.serde.format() {
        return (synced, Staleness::None);
    }
    let mut physical = PhysicalTypes {
        null_typed: state::null_typed(partition),
        lacks_int: false,
        stores_text_as_bytes: matches!(update.serde, SerDe::Parquet { .. }),
    };
    synced.descriptor.columns = synced_columns(update, &partition.descriptor.columns, &mut physical);
    // Trino converts an OpenCSVSerde partition's text only for the columns that the partition declares.
    let mut undeclared = update.columns.iter().skip(partition.descriptor.columns.len());
    let lacks_typed_column =
        update.is_quoted_in_plain_table(&own_serde) && undeclared.any(|field| !field.ty.is_string());
    let mut misreads_keys = false;
    match (own_serde, &update.serde) {
        (SerDe::Json(mut own), SerDe::Json(table)) => {
            let changes_case = own.case_sensitive != table.case_sensitive;
            let mut missing =
                table.mappings.iter().filter(|(name, key)| own.mappings.get(*name) != Some(key)).peekable();
            let lacks_mapping = missing.peek().is_some();
            // Other mappings are for keys that only new files have. But old files have `year` too, where it
            // repeats their folder, and need its mapping once it has a column.
            let keys = &update.table.partition_keys;
            misreads_keys = changes_case
                || missing.any(|(_, key)| keys.iter().any(|column| column.name.eq_ignore_ascii_case(key)));
            if changes_case || lacks_mapping {
                own.mappings.extend(table.mappings.clone());
                SerDe::Json(JsonSerDe { case_sensitive: table.case_sensitive, ..own })
                    .install(&mut synced.descriptor);
            }
        }
        (_, SerDe::Avro { literal: Some(_) }) => update.serde.install(&mut synced.descriptor),
        _ => {}
    }
    let (own, wanted) = (&partition.descriptor, &synced.descriptor);
    let by_settings = if misreads_keys || physical.lacks_int || lacks_typed_column {
        Staleness::Stale
    } else if own.serde_parameters != wanted.serde_parameters {
        Staleness::Behind
    } else {
        Staleness::None
    };
    let staleness = by_settings.max(column_staleness(update, &own.columns, &wanted.columns));
    (synced, staleness)
}

/// Whether partitions that agreed with `before` must be rewritten, as Hive's `ALTER TABLE … CASCADE` does.
pub fn needs_cascade(update: &TableUpdate, before: &Table) -> bool {
    let inherited = || Partition { descriptor: before.descriptor.clone(), ..Partition::default() };
    !before.partition_keys.is_empty()
        && before.descriptor != update.table.descriptor
        && (update.affects_partitions || sync_partition(update, &inherited()).1 == Staleness::Stale)
}

/// The columns that an engine reads in a partition: its own, and those that only the table has.
pub fn effective_columns(update: &TableUpdate, partition: &Partition) -> Vec<Field> {
    let counterpart = counterparts(update, &partition.descriptor.columns);
    let columns = update.table.descriptor.columns.iter().zip(&update.columns).enumerate();
    let effective = columns.map(|(position, (column, field))| match counterpart(position, column) {
        Some(own) if own.ty != column.ty => {
            Field::new(&column.name, own.ty.parse().unwrap_or(state::UNKNOWN_TYPE))
        }
        _ => field.clone(),
    });
    effective.collect()
}

/// A function from a table's column and its position to the partition's column that engines pair with it.
fn counterparts<'c>(
    update: &TableUpdate,
    own: &'c [Column],
) -> impl Fn(usize, &Column) -> Option<&'c Column> + use<'c> {
    let by_name = update.serde.pairs_by_name();
    let in_order =
        own.iter().zip(&update.table.descriptor.columns).all(|(own, table)| own.name == table.name);
    let index: Option<HashMap<_, _>> = (by_name && !in_order)
        .then(|| own.iter().map(|column| (column.name.to_lowercase(), column)).collect());
    move |position, column| match &index {
        Some(index) => index.get(&column.name.to_lowercase()).copied(),
        None => own.get(position).filter(|own| !by_name || own.name == column.name),
    }
}

fn synced_columns(update: &TableUpdate, own: &Columns, physical: &mut PhysicalTypes) -> Columns {
    let table_columns = &update.table.descriptor.columns;
    if own == table_columns && physical.null_typed.is_empty() {
        return own.clone();
    }
    let counterpart = counterparts(update, own);
    let has_physical_types = matches!(update.serde, SerDe::Parquet { .. } | SerDe::Orc { .. });
    let mut columns = table_columns.clone();
    for (position, (column, field)) in columns.iter_mut().zip(&update.columns).enumerate() {
        let own = counterpart(position, column).filter(|own| own.name.eq_ignore_ascii_case(&column.name));
        let may_differ = own.is_some_and(|own| own.ty != column.ty) || !physical.null_typed.is_empty();
        if has_physical_types && may_differ && field.ty != state::UNKNOWN_TYPE {
            let own_type = own.and_then(|own| own.ty.parse().ok());
            let ty = physical.partition_type(own_type.as_ref(), &field.ty, &field.name);
            if ty != field.ty {
                column.ty = ty.to_string();
            }
        }
        if let Some(own) = own {
            column.comment = own.comment.clone().or(column.comment.take());
            column.parameters.extend(own.parameters.clone());
        }
    }
    // A null-typed column that the table lacks is declared now, so that the partition is readable from the
    // moment that the table gains the column.
    if update.serde.pairs_by_name() {
        let top_level = physical.null_typed.iter().filter(|path| !path.contains(['.', '[']));
        let missing = top_level.filter(|name| !update.columns.iter().any(|field| field.name == **name));
        columns.extend(missing.map(|name| Column::new(name, Type::Int)));
    }
    columns.share_with(table_columns);
    columns
}

fn column_staleness(update: &TableUpdate, own: &[Column], wanted: &[Column]) -> Staleness {
    let counterpart = counterparts(update, own);
    // JSON and Avro are read by name, yet engines pair a partition's types with the table's by position.
    let names_matter = matches!(update.serde, SerDe::Json(_) | SerDe::Avro { .. });
    let each = wanted.iter().enumerate().filter_map(|(position, wanted)| {
        let own = counterpart(position, wanted)?;
        Some(match (own.name.eq_ignore_ascii_case(&wanted.name), own.ty == wanted.ty) {
            (true, true) => Staleness::None,
            (false, _) if names_matter => Staleness::Stale,
            (_, true) => Staleness::Behind,
            (_, false) => match (own.ty.parse(), wanted.ty.parse()) {
                (Ok(own), Ok(wanted)) if own == wanted => Staleness::None,
                (Ok(own), Ok(wanted)) if coerces(&own, &wanted) => Staleness::Behind,
                _ => Staleness::Stale,
            },
        })
    });
    each.max().unwrap_or(Staleness::None)
}

/// A Parquet or ORC partition has to declare the types that its files store, even where the table's differ.
struct PhysicalTypes {
    /// The paths that its files store with Parquet's null type, which is an INT32 on disk.
    null_typed: BTreeSet<String>,
    /// Set on finding such a path that needs `int` and does not have it.
    lacks_int: bool,
    /// Whether a column that was declared `binary` can be read as `string`, as in Parquet.
    stores_text_as_bytes: bool,
}

impl PhysicalTypes {
    /// The type to declare at `path`, where the partition has `own` and the table has `table`.
    fn partition_type(&mut self, own: Option<&Type>, table: &Type, path: &str) -> Type {
        if self.null_typed.contains(path) {
            self.lacks_int |= null_needs_int(table) && own != Some(&Type::Int);
            return if null_needs_int(table) { Type::Int } else { table.clone() };
        }
        let own_inner =
            if let Some(Type::Array(inner) | Type::Map(_, inner)) = own { Some(&**inner) } else { None };
        match (own, table) {
            (_, Type::Array(element)) => {
                Type::Array(self.partition_type(own_inner, element, &format!("{path}[]")).into())
            }
            (_, Type::Map(key, value)) => {
                Type::Map(key.clone(), self.partition_type(own_inner, value, &format!("{path}[]")).into())
            }
            (_, Type::Struct(fields)) => {
                let own_fields = if let Some(Type::Struct(own)) = own { &own[..] } else { &[] };
                let field = |Field { name, ty }: &Field| {
                    let own = own_fields.iter().find(|own| own.name.eq_ignore_ascii_case(name));
                    Field::new(
                        name,
                        self.partition_type(own.map(|own| &own.ty), ty, &format!("{path}.{name}")),
                    )
                };
                Type::Struct(fields.iter().map(field).collect())
            }
            (Some(Type::Binary), Type::String) if self.stores_text_as_bytes => Type::String,
            // An engine reads an INT64 file as `bigint` and then converts that to the table's `double`, but
            // fails if the partition itself says `double`.
            (Some(own), _)
                if !(own.is_nested() || own.is_string() && table.is_string())
                    && own.widest(table).is_none() =>
            {
                own.clone()
            }
            _ => table.clone(),
        }
    }
}
