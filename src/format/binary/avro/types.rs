//! From an Avro schema to the types that Hive and Trino derive from it.

use super::schema::{Logical, Primitive, Record, Schema, is_valid_name};
use crate::{
    finding::Code,
    format::{
        FileField, FileType,
        binary::{
            error::DecodeError,
            schema_builder::{SchemaBuilder, map, unsupported},
        },
    },
    schema::Type,
};

pub fn fields(
    record: &Record,
    depth: usize,
    builder: &mut SchemaBuilder,
) -> Result<Vec<FileField>, DecodeError> {
    let mut fields = Vec::with_capacity(record.fields.len());
    for field in &record.fields {
        fields.push(builder.field(&field.name, depth, |builder| {
            let ty = file_type(&field.schema, depth, builder)?;
            Ok(if is_valid_name(&field.name) { ty } else { unsupported("a name that Avro does not allow") })
        })?);
    }
    Ok(fields)
}

fn file_type(schema: &Schema, depth: usize, builder: &mut SchemaBuilder) -> Result<FileType, DecodeError> {
    let mut scalar = |ty, logical: &Logical| match logical {
        Logical::Hive(ty) if !ty.is_string() => FileType::Declared(ty.clone()),
        Logical::Stored(what) => builder.stored(ty, what),
        _ => FileType::Declared(ty),
    };

    Ok(match schema {
        Schema::Primitive(primitive, logical) => {
            hive_type(*primitive).map_or(FileType::Null, |ty| scalar(ty, logical))
        }
        Schema::Fixed(fixed) if is_valid_name(fixed.name.short()) => scalar(Type::Binary, &fixed.logical),
        Schema::Enum(e)
            if is_valid_name(e.name.short()) && e.symbols.iter().all(|symbol| is_valid_name(symbol)) =>
        {
            FileType::Declared(Type::String)
        }
        Schema::Fixed(_) | Schema::Enum(_) => unsupported("a type with a name that Avro does not allow"),
        Schema::Array(item) => FileType::Array(Box::new(file_type(item, depth + 1, builder)?)),
        Schema::Map(value) => map(FileType::Declared(Type::String), file_type(value, depth + 1, builder)?),
        Schema::Record(record) => FileType::Struct(fields(record, depth + 1, builder)?),
        Schema::Recursive => {
            let predicate = "has a recursive type, which fails a query even of the other columns.";
            builder.report_on_column(
                Code::UNSUPPORTED_SCHEMA,
                predicate,
                Some("Write the file without the recursion."),
            );
            unsupported(schema.label())
        }
        Schema::Union(_) => {
            let mut union = FileType::Null;
            for branch in schema.values() {
                union = either(union, file_type(branch, depth, builder)?);
            }
            union
        }
    })
}

/// A union has a Hive type if it has one branch besides null, or if its numbers promote without loss.
fn either(one: FileType, other: FileType) -> FileType {
    use {FileType::Declared, Type::*};
    match (one, other) {
        (FileType::Null, only) => only,
        (Declared(Int), Declared(BigInt)) | (Declared(BigInt), Declared(Int)) => Declared(BigInt),
        (Declared(Int | Float), Declared(Double)) | (Declared(Double), Declared(Int | Float)) => {
            Declared(Double)
        }
        _ => unsupported("a union"),
    }
}

pub fn hive_type(primitive: Primitive) -> Option<Type> {
    Some(match primitive {
        Primitive::Null => return None,
        Primitive::Boolean => Type::Boolean,
        Primitive::Int => Type::Int,
        Primitive::Long => Type::BigInt,
        Primitive::Float => Type::Float,
        Primitive::Double => Type::Double,
        Primitive::Bytes => Type::Binary,
        Primitive::String => Type::String,
    })
}
