//! Reads the JSON of an Avro schema.

use std::rc::Rc;

use foldhash::{HashMap, HashSet, HashSetExt};
use serde_json::Value;

use super::schema::{Enum, Field, Fixed, Logical, Name, Primitive, Record, Schema};
use crate::{
    format::binary::{
        error::{Budget, DecodeError},
        json,
        schema_builder::decimal_type,
    },
    schema::Type,
};

const INCOMPLETE: DecodeError = DecodeError::Malformed("a type in the schema lacks a required attribute");

pub fn parse(text: &str) -> Result<Schema, DecodeError> {
    Parser::default().schema(&json::parse(text)?, "", 0)
}

#[derive(Default)]
struct Parser {
    named: HashMap<String, Schema>,
    budget: Budget,
}

impl Parser {
    /// The root is at level 0, and so a column at level 1.
    fn schema(&mut self, json: &Value, namespace: &str, level: usize) -> Result<Schema, DecodeError> {
        let Value::Array(branches) = json else { return self.single(json, namespace, level) };
        let branches = branches.iter().map(|branch| self.single(branch, namespace, level));
        branches.collect::<Result<_, _>>().map(Schema::Union)
    }

    fn single(&mut self, json: &Value, namespace: &str, level: usize) -> Result<Schema, DecodeError> {
        self.budget.ty(level.saturating_sub(1))?;
        let kind = match json {
            Value::String(name) => name,
            _ => json["type"].as_str().ok_or(INCOMPLETE)?,
        };
        if let Ok(primitive) = kind.parse() {
            return Ok(Schema::Primitive(primitive, logical(json, Some(primitive))));
        }
        let mut inner = |key| self.schema(json.get(key).ok_or(INCOMPLETE)?, namespace, level + 1);
        match (json, kind) {
            (Value::Object(_), "array") => Ok(Schema::Array(Box::new(inner("items")?))),
            (Value::Object(_), "map") => Ok(Schema::Map(Box::new(inner("values")?))),
            (Value::Object(_), "record" | "error" | "enum" | "fixed") => {
                self.define(json, kind, namespace, level)
            }
            _ => {
                let known = self.named.get(&full_name(kind, namespace)).or_else(|| self.named.get(kind));
                let schema =
                    known.ok_or(DecodeError::Malformed("the schema uses a type that it does not define"))?;
                self.budget.name(namespace)?;
                charge(schema, level, &mut self.budget)?;
                Ok(schema.clone())
            }
        }
    }

    fn define(
        &mut self,
        json: &Value,
        kind: &str,
        namespace: &str,
        level: usize,
    ) -> Result<Schema, DecodeError> {
        let full = full_name(
            json["name"].as_str().ok_or(INCOMPLETE)?,
            json["namespace"].as_str().unwrap_or(namespace),
        );
        let namespace = full.rsplit_once('.').map_or("", |(namespace, _)| namespace);
        let mut name = Name { full: full.clone(), aliases: Vec::new() };
        self.budget.name(&full)?;
        for alias in texts(json["aliases"].as_array()) {
            self.budget.name(namespace)?;
            name.aliases.push(full_name(&alias, namespace));
        }
        if self.named.insert(full.clone(), Schema::Recursive).is_some() {
            return Err(DecodeError::Malformed("the schema defines one name twice"));
        }
        let schema = match kind {
            "enum" => Schema::Enum(Rc::new(Enum { name, symbols: texts(json["symbols"].as_array()) })),
            "fixed" => {
                let size = json["size"].as_i64().filter(|size| *size >= 0).ok_or(INCOMPLETE)?;
                Schema::Fixed(Rc::new(Fixed { name, size, logical: logical(json, None) }))
            }
            _ => {
                let fields =
                    self.fields(json["fields"].as_array().ok_or(INCOMPLETE)?, namespace, level + 1)?;
                Schema::Record(Rc::new(Record { name, fields }))
            }
        };
        self.named.insert(full, schema.clone());
        Ok(schema)
    }

    fn fields(&mut self, list: &[Value], namespace: &str, level: usize) -> Result<Vec<Field>, DecodeError> {
        let mut names = HashSet::with_capacity(list.len());
        let mut fields = Vec::with_capacity(list.len());
        for json in list {
            let name = json["name"].as_str().ok_or(INCOMPLETE)?;
            self.budget.field(name)?;
            if !names.insert(name) {
                return Err(DecodeError::Malformed("a record has two fields of one name"));
            }
            let schema = self.schema(json.get("type").ok_or(INCOMPLETE)?, namespace, level)?;
            let default = json.get("default").map(Value::to_string);
            let doc = json["doc"].as_str().map(str::to_owned);
            fields.push(Field {
                name: name.to_owned(),
                aliases: texts(json["aliases"].as_array()),
                schema,
                default,
                doc,
            });
        }
        Ok(fields)
    }
}

/// Counts one more use of a named type, so that every later walk of the tree is bounded.
fn charge(schema: &Schema, level: usize, budget: &mut Budget) -> Result<(), DecodeError> {
    let inner = |schema: &Schema, budget: &mut Budget| {
        schema.branches().iter().try_for_each(|branch| {
            budget.ty(level)?;
            charge(branch, level + 1, budget)
        })
    };
    match schema {
        Schema::Array(item) | Schema::Map(item) => inner(item, budget),
        Schema::Record(record) => {
            charge_name(&record.name, budget)?;
            record.fields.iter().try_for_each(|field| {
                budget.field(&field.name)?;
                field
                    .default
                    .iter()
                    .chain(&field.doc)
                    .chain(&field.aliases)
                    .try_for_each(|text| budget.name(text))?;
                inner(&field.schema, budget)
            })
        }
        Schema::Enum(e) => {
            charge_name(&e.name, budget)?;
            e.symbols.iter().try_for_each(|symbol| budget.name(symbol))
        }
        Schema::Fixed(fixed) => charge_name(&fixed.name, budget),
        Schema::Primitive(..) | Schema::Union(_) | Schema::Recursive => Ok(()),
    }
}

fn charge_name(name: &Name, budget: &mut Budget) -> Result<(), DecodeError> {
    name.aliases.iter().chain([&name.full]).try_for_each(|name| budget.name(name))
}

fn texts(list: Option<&Vec<Value>>) -> Vec<String> {
    list.into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.trim_start_matches('.').to_owned()
    } else {
        format!("{namespace}.{name}")
    }
}

/// The logical type of a primitive or, given none, of a fixed.
fn logical(json: &Value, base: Option<Primitive>) -> Logical {
    use Primitive::{Bytes, Int, Long, String};
    let Some(name) = json["logicalType"].as_str() else { return Logical::None };
    let length = || json["maxLength"].as_i64().and_then(|length| length.try_into().ok());
    let decimal = || decimal_type(json["precision"].as_i64()?, json["scale"].as_i64().unwrap_or(0));
    match (base, name) {
        (Some(Int), "date") => Logical::Hive(Type::Date),
        (Some(Long), "timestamp-millis") => Logical::Hive(Type::Timestamp),
        (Some(Bytes), "decimal") => decimal().map_or(Logical::Stored("oversized decimals"), Logical::Hive),
        (Some(String), "varchar") => length().map(Type::Varchar).map_or(Logical::None, Logical::Hive),
        (Some(String), "char") => length().map(Type::Char).map_or(Logical::None, Logical::Hive),
        (Some(Int), "time-millis") => Logical::Stored("times of day in milliseconds"),
        (Some(Long), "time-micros") => Logical::Stored("times of day in microseconds"),
        (Some(Long), "local-timestamp-millis") => Logical::Stored("local timestamps in milliseconds"),
        (Some(Long), "timestamp-micros" | "local-timestamp-micros") => {
            Logical::Stored("timestamps in microseconds")
        }
        (Some(Long), "timestamp-nanos" | "local-timestamp-nanos") => {
            Logical::Stored("timestamps in nanoseconds")
        }
        (Some(Bytes), "big-decimal") => Logical::Stored("decimals of varying scale"),
        (None, "decimal") => Logical::Stored("fixed-size decimals"),
        (None, "duration") => Logical::Stored("durations"),
        (None, "uuid") => Logical::Stored("UUIDs"),
        _ => Logical::None,
    }
}
