//! The JSON schemas of Iceberg and Delta as Glue columns. Engines take the types from the table's own metadata,
//! so a type that Hive lacks is shown as the nearest that it has.

use serde_json::Value;

use crate::{
    format::binary::{
        error::{Budget, DecodeError},
        json,
    },
    model::Column,
    schema::{Field, Type, names},
};

/// Iceberg's spelling, then Delta's.
const ELEMENT: [&str; 2] = ["element", "elementType"];
const KEY: [&str; 2] = ["key", "keyType"];
const VALUE: [&str; 2] = ["value", "valueType"];
const INCOMPLETE: DecodeError = DecodeError::Malformed("a type in the schema is incomplete");

pub fn columns(schema: &str) -> Result<Vec<Column>, DecodeError> {
    let fields = fields(&json::parse(schema)?, 0, &mut Budget::default())?;
    Ok(fields.into_iter().map(|field| Column::new(field.name, field.ty)).collect())
}

fn fields(parent: &Value, depth: usize, budget: &mut Budget) -> Result<Vec<Field>, DecodeError> {
    let field = |json: &Value| {
        let name = json["name"].as_str().ok_or(INCOMPLETE)?;
        budget.field(name)?;
        // A type string cannot quote the name of a struct's field.
        let name = if depth == 0 { name.to_lowercase() } else { names::plain(name) };
        let name = if name.is_empty() { "_".to_owned() } else { name };
        Ok(Field::new(name, ty(json.get("type"), depth, budget)?))
    };
    parent["fields"].as_array().ok_or(INCOMPLETE)?.iter().map(field).collect()
}

fn ty(json: Option<&Value>, depth: usize, budget: &mut Budget) -> Result<Type, DecodeError> {
    budget.ty(depth)?;
    let json = json.ok_or(INCOMPLETE)?;
    if let Value::String(name) = json {
        return Ok(scalar(name));
    }
    let mut inner = |keys: [&str; 2]| ty(keys.iter().find_map(|key| json.get(key)), depth + 1, budget);
    Ok(match json["type"].as_str().ok_or(INCOMPLETE)? {
        "list" | "array" => Type::Array(Box::new(inner(ELEMENT)?)),
        "map" => Type::Map(Box::new(inner(KEY)?), Box::new(inner(VALUE)?)),
        "udt" => inner(["sqlType"; 2])?,
        "struct" => match fields(json, depth + 1, budget)? {
            none if none.is_empty() => Type::String,
            fields => Type::Struct(fields),
        },
        _ => return Err(INCOMPLETE),
    })
}

fn scalar(name: &str) -> Type {
    match name.split(['(', '[']).next().unwrap_or(name) {
        "byte" => Type::TinyInt,
        "short" => Type::SmallInt,
        "long" => Type::BigInt,
        "fixed" | "geometry" | "geography" | "variant" => Type::Binary,
        base if base.starts_with("timestamp") => Type::Timestamp,
        _ => name.parse().ok().filter(|ty: &Type| !ty.is_nested()).unwrap_or(Type::String),
    }
}
