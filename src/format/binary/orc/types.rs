//! From ORC's list of types to columns. The numbers are those of `Type.Kind`.

use super::proto::OrcType;
use crate::{
    finding::{Code, Finding, quoted},
    format::{
        FileField, FileType,
        binary::{
            error::DecodeError,
            schema_builder::{RENAME, SchemaBuilder, decimal, map, namesakes, unsupported},
        },
    },
    schema::Type,
};

pub const STRUCT: i32 = 12;
const BAD_TREE: DecodeError = DecodeError::Malformed("its types do not form a tree");

/// The fields of the struct at `index`, which lie at `depth`.
pub fn fields(
    types: &[OrcType],
    index: usize,
    depth: usize,
    builder: &mut SchemaBuilder,
) -> Result<Vec<FileField>, DecodeError> {
    let parent = types.get(index).filter(|ty| ty.field_names.len() == ty.subtypes.len()).ok_or(BAD_TREE)?;
    let mut fields = Vec::with_capacity(parent.field_names.len());
    for (position, name) in parent.field_names.iter().enumerate() {
        fields.push(builder.field(name, depth, |builder| child(types, index, position, depth, builder))?);
    }
    match namesakes(&fields).first().map(|position| &fields[*position].name) {
        Some(_) if depth > 0 => builder.report_namesakes(),
        Some(name) => {
            let message =
                format!("Several columns are called {} but for case, which fails any query.", quoted(name));
            builder.report(Finding::new(Code::UNSUPPORTED_SCHEMA, message).in_column(name).with_fix(RENAME));
        }
        None => {}
    }
    Ok(fields)
}

fn child(
    types: &[OrcType],
    parent: usize,
    position: usize,
    depth: usize,
    builder: &mut SchemaBuilder,
) -> Result<FileType, DecodeError> {
    builder.budget.ty(depth)?;
    let index = *types.get(parent).and_then(|ty| ty.subtypes.get(position)).ok_or(BAD_TREE)? as usize;
    let ty = types.get(index).filter(|_| index > parent).ok_or(BAD_TREE)?;
    let mut inner = |position| child(types, index, position, depth + 1, builder);
    Ok(FileType::Declared(match ty.kind {
        0 => Type::Boolean,
        1 => Type::TinyInt,
        2 => Type::SmallInt,
        3 => Type::Int,
        4 => Type::BigInt,
        5 => Type::Float,
        6 => Type::Double,
        // As `string`, files whose `varchar` and `char` lengths differ share a table.
        7 | 16 | 17 => Type::String,
        8 => Type::Binary,
        9 => Type::Timestamp,
        10 => return Ok(FileType::Array(Box::new(inner(0)?))),
        11 => return Ok(map(inner(0)?, inner(1)?)),
        STRUCT => return fields(types, index, depth + 1, builder).map(FileType::Struct),
        13 => return Ok(unsupported("a union")),
        14 if ty.precision == 0 => {
            builder.report_on_column(
                Code::ASSUMED_SCALE,
                "states no scale and is taken as decimal(38,6).",
                None,
            );
            Type::Decimal { precision: 38, scale: 6 }
        }
        14 => return Ok(decimal(ty.precision.into(), ty.scale.into())),
        15 => Type::Date,
        18 => return Ok(unsupported("a timestamp with a time zone")),
        kind => return Ok(unsupported(format!("ORC type {kind}"))),
    }))
}
