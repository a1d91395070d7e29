//! From a Parquet schema to the types under which Trino reads it.
//!
//! The crate derives a converted type, the older form of annotation, from each logical type that has one.
//! So the logical type is looked at only where it says more.

use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, Type as Physical},
    schema::types::Type as Node,
};

use super::footer::{Storage, unsigned_bits};
use crate::{
    finding::Code,
    format::{
        FileField, FileType,
        binary::{
            error::DecodeError,
            schema_builder::{SchemaBuilder, decimal, map, namesakes, unsupported},
        },
    },
    schema::Type,
};

pub fn columns(
    root: &Node,
    storage: &Storage,
    builder: &mut SchemaBuilder,
) -> Result<Vec<FileField>, DecodeError> {
    Walk { storage, leaves_seen: 0 }.fields(root, 0, builder)
}

/// Visits the schema depth first, which is the order of the columns in a row group.
struct Walk<'a> {
    storage: &'a Storage,
    leaves_seen: usize,
}

impl Walk<'_> {
    fn fields(
        &mut self,
        group: &Node,
        depth: usize,
        builder: &mut SchemaBuilder,
    ) -> Result<Vec<FileField>, DecodeError> {
        let mut fields = Vec::with_capacity(group.get_fields().len());
        for node in group.get_fields() {
            fields.push(builder.field(node.name(), depth, |builder| self.member(node, depth, builder))?);
        }
        for position in namesakes(&fields) {
            fields[position].ty =
                unsupported("one of several fields of the same name, which all fail a query");
            if depth > 0 {
                builder.report_namesakes();
            }
        }
        Ok(fields)
    }

    /// The type of a node that is not the repeated part of a list or a map.
    fn member(
        &mut self,
        node: &Node,
        depth: usize,
        builder: &mut SchemaBuilder,
    ) -> Result<FileType, DecodeError> {
        let ty = self.value(node, depth, builder)?;
        Ok(if is_repeated(node) { unsupported("a repeated field outside a list") } else { ty })
    }

    fn value(
        &mut self,
        node: &Node,
        depth: usize,
        builder: &mut SchemaBuilder,
    ) -> Result<FileType, DecodeError> {
        builder.budget.ty(depth)?;
        if let Some(what) = node.get_basic_info().logical_type_ref().and_then(too_new) {
            let predicate =
                format!("holds {what}, a type so new that it fails a query even of the other columns.");
            let fix = "Write the column as plain binary or as a 32-bit float.";
            builder.report_on_column(Code::UNSUPPORTED_SCHEMA, &predicate, Some(fix));
        }
        if node.is_primitive() {
            let overflows = self.storage.overflows.get(self.leaves_seen) == Some(&true);
            self.leaves_seen += 1;
            return Ok(scalar(node, overflows, builder));
        }
        let is_map = match node.get_basic_info().converted_type() {
            ConvertedType::LIST => false,
            ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE => true,
            _ => return self.fields(node, depth + 1, builder).map(FileType::Struct),
        };
        let entry = match node.get_fields() {
            [entry] if is_repeated(entry) => entry,
            _ => {
                self.fields(node, depth + 1, builder)?;
                return Ok(unsupported("a list or map without one repeated field"));
            }
        };
        let item = match if entry.is_group() { entry.get_fields() } else { &[] } {
            [key, value] if is_map => {
                return Ok(map(
                    self.member(key, depth + 1, builder)?,
                    self.member(value, depth + 1, builder)?,
                ));
            }
            // A map without values reads as the list of its keys.
            [item] if wraps_item(entry, node) => self.member(item, depth + 1, builder)?,
            _ => self.value(entry, depth + 1, builder)?,
        };
        Ok(FileType::Array(Box::new(item)))
    }
}

fn is_repeated(node: &Node) -> bool {
    node.get_basic_info().repetition() == Repetition::REPEATED
}

/// Whether a list's repeated group is only a wrapper. In the older two-level lists it is the item itself.
fn wraps_item(entry: &Node, list: &Node) -> bool {
    let is_named = |name: &str| entry.name().eq_ignore_ascii_case(name);
    entry.get_basic_info().converted_type() == ConvertedType::NONE
        && !is_named("array")
        && !is_named(&format!("{}_tuple", list.name()))
}

/// Names a logical type that is newer than UUID. Trino 434 cannot open a file that has one.
fn too_new(logical: &LogicalType) -> Option<&'static str> {
    match logical {
        LogicalType::Float16 => Some("16-bit floats"),
        LogicalType::Variant(_) => Some("variants"),
        LogicalType::Geometry(_) | LogicalType::Geography(_) => Some("geospatial values"),
        LogicalType::File | LogicalType::_Unknown { .. } => Some("values of an unknown logical type"),
        _ => None,
    }
}

fn scalar(leaf: &Node, overflows: bool, builder: &mut SchemaBuilder) -> FileType {
    use {ConvertedType as C, LogicalType as L, Physical as P};
    if let Some(bits) = unsigned_bits(leaf) {
        return FileType::Unsigned { bits, overflows };
    }
    let info = leaf.get_basic_info();
    FileType::Declared(match (leaf.get_physical_type(), info.converted_type(), info.logical_type_ref()) {
        (_, _, Some(L::Unknown)) => return FileType::Null,
        (_, C::DECIMAL, _) => return decimal(leaf.get_precision().into(), leaf.get_scale().into()),
        (_, C::INT_8, _) => Type::TinyInt,
        (_, C::UINT_8 | C::INT_16, _) => Type::SmallInt,
        (_, C::UINT_16 | C::INT_32, _) | (P::INT32, C::NONE, None) => Type::Int,
        (_, C::INT_64, _) | (P::INT64, C::NONE, None) => Type::BigInt,
        (_, C::DATE, _) => Type::Date,
        (_, C::TIME_MILLIS, _) => return unsupported("a time of day in milliseconds"),
        (_, C::TIME_MICROS, _) | (_, _, Some(L::Time(_))) => {
            return builder.stored(Type::BigInt, "times of day");
        }
        (_, C::TIMESTAMP_MILLIS | C::TIMESTAMP_MICROS, _)
        | (_, _, Some(L::Timestamp(_)))
        | (P::INT96, ..) => Type::Timestamp,
        (P::INT32 | P::INT64, ..) => return unsupported("an integer with an unknown annotation"),
        (P::BOOLEAN, ..) => Type::Boolean,
        (P::FLOAT, ..) => Type::Float,
        (P::DOUBLE, ..) => Type::Double,
        (_, C::UTF8 | C::ENUM | C::JSON, _) => Type::String,
        (_, C::BSON, _) => return builder.stored(Type::Binary, "BSON"),
        (_, C::INTERVAL, _) => return builder.stored(Type::Binary, "intervals"),
        (_, _, Some(L::Uuid)) => return builder.stored(Type::Binary, "UUIDs"),
        (P::BYTE_ARRAY | P::FIXED_LEN_BYTE_ARRAY, ..) => Type::Binary,
    })
}
