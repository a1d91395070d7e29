//! Brings a partition's descriptor in step with its table's.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{draft::Draft, state};
use crate::{
    hive::{JsonSerDe, SerDe, coerces, null_needs_int},
    layout::PartitionRef,
    model::{Column, Columns, Partition, StorageDescriptor, Table},
    schema::{Field, Type},
};

/// How far a partition is from what [`Draft::mended`] makes of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Staleness {
    /// It lacks at most columns that were appended, which engines read from the table.
    None,
    /// It reads the files that were checked against it, and may not read newer ones.
    Behind,
    /// Queries fail on it or misread it.
    Stale,
}

impl Draft {
    pub fn inherited(&self, partition_ref: &PartitionRef) -> Partition {
        let descriptor = StorageDescriptor {
            location: partition_ref.location.to_string(),
            ..self.table.descriptor.clone()
        };
        Partition { values: partition_ref.values.clone(), descriptor, ..Partition::default() }
    }

    pub fn reader_of(&self, partition: &Partition) -> SerDe {
        SerDe::of(&partition.descriptor, &self.table.parameters)
    }

    /// The partition with the table's columns, mappings and Avro schema. It keeps its dialect, its comments,
    /// and the types that only its own files have.
    pub fn mended(&self, partition: &Partition) -> (Partition, Staleness) {
        let mut mended = partition.clone();
        let own_reader = self.reader_of(partition);
        if own_reader.format() != self.reader.format() {
            return (mended, Staleness::None);
        }
        let mut kept = OwnTypes { null_typed: state::null_typed(partition), misses_a_null: false };
        mended.descriptor.columns = self.columns_for(&partition.descriptor.columns, &mut kept);
        let mut undeclared = self.columns.iter().skip(partition.descriptor.columns.len());
        let misses_a_type =
            self.is_quoted_alone(&own_reader) && undeclared.any(|field| !field.ty.is_string());
        let mut changes_case = false;
        match (own_reader, &self.reader) {
            (SerDe::Json(mut own), SerDe::Json(table)) => {
                changes_case = own.case_sensitive != table.case_sensitive;
                if changes_case
                    || table.mappings.iter().any(|(name, key)| own.mappings.get(name) != Some(key))
                {
                    own.mappings.extend(table.mappings.clone());
                    SerDe::Json(JsonSerDe { case_sensitive: table.case_sensitive, ..own })
                        .install(&mut mended.descriptor);
                }
            }
            (_, SerDe::Avro { literal: Some(_) }) => self.reader.install(&mut mended.descriptor),
            _ => {}
        }
        let (own, wanted) = (&partition.descriptor, &mended.descriptor);
        let lag = if changes_case || kept.misses_a_null || misses_a_type {
            Staleness::Stale
        } else {
            let settings_differ = own.serde_parameters != wanted.serde_parameters;
            self.column_lag(&own.columns, &wanted.columns).max(if settings_differ {
                Staleness::Behind
            } else {
                Staleness::None
            })
        };
        (mended, lag)
    }

    /// Whether partitions that agreed with `before` have to be rewritten.
    pub fn needs_cascade(&self, before: &Table) -> bool {
        let old = || Partition { descriptor: before.descriptor.clone(), ..Partition::default() };
        !before.partition_keys.is_empty()
            && before.descriptor != self.table.descriptor
            && (self.unsettles_partitions || self.mended(&old()).1 == Staleness::Stale)
    }

    /// The columns that an engine reads in a partition: its own, and those that only the table has.
    pub fn effective_columns(&self, partition: &Partition) -> Vec<Field> {
        let own = &partition.descriptor.columns;
        let paired = self.pairing(own);
        let columns = self.table.descriptor.columns.iter().zip(&self.columns).enumerate();
        let effective = columns.map(|(position, (column, field))| match paired(position, column) {
            Some(own) if own.ty != column.ty => {
                Field::new(&column.name, own.ty.parse().unwrap_or(state::UNKNOWN_TYPE))
            }
            _ => field.clone(),
        });
        effective.collect()
    }

    /// Finds the partition's counterpart of a table's column.
    fn pairing<'c>(&self, own: &'c [Column]) -> impl Fn(usize, &Column) -> Option<&'c Column> + use<'c> {
        let by_name = self.reader.pairs_by_name();
        let in_order =
            own.iter().zip(&self.table.descriptor.columns).all(|(own, table)| own.name == table.name);
        let index: Option<HashMap<_, _>> = (by_name && !in_order)
            .then(|| own.iter().map(|column| (column.name.to_lowercase(), column)).collect());
        move |position, column| match &index {
            Some(index) => index.get(&column.name.to_lowercase()).copied(),
            None => own.get(position).filter(|own| !by_name || own.name == column.name),
        }
    }

    fn columns_for(&self, own: &Columns, kept: &mut OwnTypes) -> Columns {
        if *own == self.table.descriptor.columns && kept.null_typed.is_empty() {
            return own.clone();
        }
        let paired = self.pairing(own);
        let types_are_physical = matches!(self.reader, SerDe::Parquet { .. } | SerDe::Orc { .. });
        let mut columns = self.table.descriptor.columns.clone();
        for (position, (column, field)) in columns.iter_mut().zip(&self.columns).enumerate() {
            let own = paired(position, column).filter(|own| own.name.eq_ignore_ascii_case(&column.name));
            let differs = own.is_some_and(|own| own.ty != column.ty) || !kept.null_typed.is_empty();
            if types_are_physical && differs && field.ty != state::UNKNOWN_TYPE {
                let ty = kept.ty(own.and_then(|own| own.ty.parse().ok()).as_ref(), &field.ty, &field.name);
                if ty != field.ty {
                    column.ty = ty.to_string();
                }
            }
            if let Some(own) = own {
                column.comment = own.comment.clone().or(column.comment.take());
                column.parameters.extend(own.parameters.clone());
            }
        }
        // Declared ahead of the table, so that the partition is readable the moment the table gains the column.
        let is_missing = |path: &&String| {
            !path.contains(['.', '[']) && !self.columns.iter().any(|field| field.name == **path)
        };
        let ahead = kept.null_typed.iter().filter(is_missing).filter(|_| self.reader.pairs_by_name());
        columns.extend(ahead.map(|name| Column::new(name, Type::Int)));
        columns.share_with(&self.table.descriptor.columns);
        columns
    }

    fn column_lag(&self, own: &[Column], wanted: &[Column]) -> Staleness {
        let paired = self.pairing(own);
        // These read fields by name, yet pair a partition's types with the table's by position.
        let names_matter = matches!(self.reader, SerDe::Json(_) | SerDe::Avro { .. });
        let lags = wanted.iter().enumerate().filter_map(|(position, wanted)| {
            let own = paired(position, wanted)?;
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
        lags.max().unwrap_or(Staleness::None)
    }
}

/// Where a Parquet or ORC partition must keep a type that the table does not have.
struct OwnTypes {
    null_typed: BTreeSet<String>,
    misses_a_null: bool,
}

impl OwnTypes {
    fn ty(&mut self, own: Option<&Type>, table: &Type, path: &str) -> Type {
        if self.null_typed.contains(path) {
            self.misses_a_null |= null_needs_int(table) && own != Some(&Type::Int);
            return if null_needs_int(table) { Type::Int } else { table.clone() };
        }
        let own_inner =
            if let Some(Type::Array(inner) | Type::Map(_, inner)) = own { Some(&**inner) } else { None };
        match (own, table) {
            (_, Type::Array(element)) => {
                Type::Array(self.ty(own_inner, element, &format!("{path}[]")).into())
            }
            (_, Type::Map(key, value)) => {
                Type::Map(key.clone(), self.ty(own_inner, value, &format!("{path}[]")).into())
            }
            (_, Type::Struct(fields)) => {
                let own_fields = if let Some(Type::Struct(own)) = own { &own[..] } else { &[] };
                let field = |Field { name, ty }: &Field| {
                    let own = own_fields.iter().find(|own| own.name.eq_ignore_ascii_case(name));
                    Field::new(name, self.ty(own.map(|own| &own.ty), ty, &format!("{path}.{name}")))
                };
                Type::Struct(fields.iter().map(field).collect())
            }
            // The engine may convert between families after reading, but its file reader never does.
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
