//! What the footer of a Parquet file says about a copy of it.

use std::{ops::Range, sync::Arc};

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use parquet::{
    arrow::parquet_to_arrow_schema,
    basic::Type as Physical,
    file::{metadata::ColumnChunkMetaData, statistics::Statistics},
    schema::types::SchemaDescriptor,
};

use super::{Error, Input, ScannedField, error::decoding};
use crate::{
    finding::{Code, Finding},
    format::{
        FileField, FileSchema, FileType, Sample, Spread,
        binary::{
            error::DecodeError,
            parquet::{Footer, footer_range, spread_of},
        },
    },
    schema::Type,
};

pub const PART: &str = "Parquet file";

#[derive(Debug)]
pub struct ParquetFile {
    /// As engines read it in place.
    pub schema: FileSchema,
    pub rows: u64,
    /// Kept as bytes, because all its row groups together would take ten times as much once decoded.
    pub footer: Bytes,
    /// The types in which its values are decoded.
    pub arrow: SchemaRef,
    /// For each field, the columns of the file that are inside it.
    pub leaves: Vec<Range<usize>>,
}

/// What the statistics of all row groups show of one column.
#[derive(Clone, Copy)]
struct Contents {
    spread: Spread,
    has_big_integers: bool,
    /// As an unsigned number, a value may have its top bit set.
    may_overflow: bool,
}

impl ParquetFile {
    /// `sample` holds the end of the file.
    pub fn open(
        input: Input,
        sample: &Sample,
        schema: FileSchema,
    ) -> Result<(Self, Vec<ScannedField>), Error> {
        let range = footer_range(sample).map_err(in_footer)?;
        let footer = match sample.starting_at(range.start).get(..(range.end - range.start) as usize) {
            Some(bytes) => Bytes::copy_from_slice(bytes),
            None => input.read_range(range)?,
        };
        decoding(PART, || {
            let decoded = Footer::read(&footer).map_err(in_footer)?;
            let (mut rows, mut contents) = (0u64, vec![Contents::NOTHING; decoded.schema.num_columns()]);
            for metadata in decoded.each_row_group() {
                let metadata = metadata.map_err(in_footer)?;
                rows = rows.saturating_add(metadata.row_group(0).num_rows().unsigned_abs());
                contents
                    .iter_mut()
                    .zip(metadata.row_group(0).columns())
                    .for_each(|(known, chunk)| known.add(chunk));
            }
            let as_stated = parquet_to_arrow_schema(&decoded.schema, None).map_err(|error| {
                let cause = DecodeError::from(error);
                Finding::new(Code::UNSUPPORTED_SCHEMA, format!("The Parquet schema {cause}."))
            })?;
            let mut walk = Walk { columns: &decoded.schema, contents: &contents, next_leaf: 0 };
            let (mut arrow, mut leaves, mut fields) = (Vec::new(), Vec::new(), Vec::new());
            for field in as_stated.fields() {
                let start = walk.next_leaf;
                let (decoded_as, ty) = walk.field(field);
                let mut scanned = ScannedField::new(field.name(), ty);
                if !field.data_type().is_nested() {
                    scanned.spread = contents[start].spread;
                    scanned.has_big_integers =
                        field.data_type().is_integer() && contents[start].has_big_integers;
                }
                arrow.push(decoded_as);
                leaves.push(start..walk.next_leaf);
                fields.push(scanned);
            }
            Ok((
                Self { schema, rows, footer: footer.clone(), arrow: Arc::new(Schema::new(arrow)), leaves },
                fields,
            ))
        })
    }
}

pub fn in_footer(error: DecodeError) -> Error {
    error.in_part("Parquet footer").into()
}

impl Contents {
    const NOTHING: Self = Self { spread: Spread::NO_VALUES, has_big_integers: false, may_overflow: false };

    fn add(&mut self, chunk: &ColumnChunkMetaData) {
        let spread = spread_of(chunk);
        self.spread = self.spread.merge(spread);
        if spread == Spread::NO_VALUES {
            return;
        }
        let Some(Statistics::Int64(statistics)) = chunk.statistics() else {
            self.may_overflow = true;
            return;
        };
        for bound in [statistics.min_opt(), statistics.max_opt()] {
            self.may_overflow |= bound.is_none_or(|bound| *bound < 0);
            self.has_big_integers |= bound.is_some_and(|bound| bound.unsigned_abs() > 1 << 53);
        }
    }
}

/// Visits the fields depth first, which is the order of the file's columns.
struct Walk<'a> {
    columns: &'a SchemaDescriptor,
    contents: &'a [Contents],
    next_leaf: usize,
}

impl Walk<'_> {
    /// The field with the types to decode it in, and what it is to a table.
    fn field(&mut self, field: &FieldRef) -> (FieldRef, FileType) {
        let (data_type, ty) = match field.data_type() {
            DataType::List(item) => {
                let (item, ty) = self.field(item);
                (DataType::List(item), FileType::Array(ty.into()))
            }
            DataType::Map(entries, is_sorted) => {
                let (entries, entry) = self.field(entries);
                let ty = match entry {
                    FileType::Struct(entry)
                        if entry.len() == 2
                            && matches!(entry[0].ty, FileType::Declared(_) | FileType::Unsigned { .. }) =>
                    {
                        FileType::Map(entry[0].ty.clone().into(), entry[1].ty.clone().into())
                    }
                    _ => FileType::Unsupported("a map with nested keys".to_owned()),
                };
                (DataType::Map(entries, *is_sorted), ty)
            }
            DataType::Struct(members) => {
                let (members, types): (Vec<_>, Vec<_>) =
                    members.iter().map(|member| self.field(member)).unzip();
                let names: foldhash::HashSet<_> = members.iter().map(|member| member.name()).collect();
                let named = members
                    .iter()
                    .zip(types)
                    .map(|(member, ty)| FileField { name: member.name().clone(), ty });
                let ty = match names.len() == members.len() {
                    true => FileType::Struct(named.collect()),
                    false => FileType::Unsupported("a struct with two fields of one name".to_owned()),
                };
                (DataType::Struct(members.into()), ty)
            }
            scalar => self.leaf(scalar),
        };
        (Arc::new(Field::clone(field).with_data_type(data_type)), ty)
    }

    fn leaf(&mut self, data_type: &DataType) -> (DataType, FileType) {
        use DataType as D;
        let (column, contents) = (self.columns.column(self.next_leaf), self.contents[self.next_leaf]);
        self.next_leaf += 1;
        let decoded_as = match data_type {
            // A view does not copy a long value from the dictionary for each row that has it.
            D::Utf8 => D::Utf8View,
            D::Binary => D::BinaryView,
            // As nanoseconds, dates after 2262 would wrap around, and 9999-12-31 is a common one.
            _ if column.physical_type() == Physical::INT96 => D::Timestamp(TimeUnit::Microsecond, None),
            other => other.clone(),
        };
        let declared = match *data_type {
            D::Null => return (decoded_as, FileType::Null),
            D::UInt32 => return (decoded_as, FileType::Unsigned { bits: 32, overflows: false }),
            D::UInt64 => {
                return (decoded_as, FileType::Unsigned { bits: 64, overflows: contents.may_overflow });
            }
            D::Boolean => Type::Boolean,
            D::Int8 => Type::TinyInt,
            D::Int16 | D::UInt8 => Type::SmallInt,
            D::Int32 | D::UInt16 => Type::Int,
            D::Int64 | D::Time64(_) => Type::BigInt,
            D::Float16 | D::Float32 => Type::Float,
            D::Float64 => Type::Double,
            D::Decimal128(precision, scale @ 0..) => Type::Decimal { precision, scale: scale.unsigned_abs() },
            D::Utf8 => Type::String,
            D::Binary | D::FixedSizeBinary(_) => Type::Binary,
            D::Date32 => Type::Date,
            D::Timestamp(..) => Type::Timestamp,
            _ => return (decoded_as, FileType::Unsupported(data_type.to_string())),
        };
        (decoded_as, FileType::Declared(declared))
    }
}
