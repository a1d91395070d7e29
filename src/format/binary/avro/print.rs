//! Writes a schema as JSON. Avro allows one definition of a name, whereas the tree may hold several.

use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::schema::{Field, Logical, Name, Primitive, Record, Schema, is_valid_name};
use crate::schema::Type;

pub fn print(schema: &Schema) -> String {
    let mut printer = Printer::default();
    printer.collect(schema);
    printer.schema(schema).to_string()
}

#[derive(Default)]
struct Printer<'a> {
    /// The enums and fixeds, whose names must stay as they are, with the symbols of all their uses.
    /// An entry is emptied when its definition is written.
    undefined: HashMap<&'a str, Option<IndexSet<&'a str>>>,
    records: HashMap<String, &'a Record>,
    renamed: usize,
}

impl<'a> Printer<'a> {
    fn collect(&mut self, schema: &'a Schema) {
        let mut reserve = |name: &'a str, symbols: &'a [String]| {
            self.undefined
                .entry(name)
                .or_default()
                .get_or_insert_default()
                .extend(symbols.iter().map(String::as_str));
        };
        match schema {
            Schema::Enum(e) => reserve(&e.name.full, &e.symbols),
            Schema::Fixed(fixed) => reserve(&fixed.name.full, &[]),
            Schema::Array(inner) | Schema::Map(inner) => self.collect(inner),
            Schema::Union(branches) => branches.iter().for_each(|branch| self.collect(branch)),
            Schema::Record(record) => record.fields.iter().for_each(|field| self.collect(&field.schema)),
            Schema::Primitive(..) | Schema::Recursive => {}
        }
    }

    fn schema(&mut self, schema: &'a Schema) -> Value {
        match schema {
            Schema::Primitive(primitive, Logical::Hive(ty)) => logical(&primitive.to_string(), ty),
            Schema::Primitive(primitive, _) => primitive.to_string().into(),
            Schema::Array(item) => object([("type", "array".into()), ("items", self.schema(item))]),
            Schema::Map(value) => object([("type", "map".into()), ("values", self.schema(value))]),
            Schema::Union(branches) => branches.iter().map(|branch| self.schema(branch)).collect(),
            Schema::Record(record) => self.record(record),
            Schema::Enum(e) => match self.take_undefined(&e.name.full) {
                Some(symbols) => definition("enum", &e.name, ("symbols", symbols.into_iter().collect())),
                None => e.name.full.as_str().into(),
            },
            Schema::Fixed(fixed) => match self.take_undefined(&fixed.name.full) {
                Some(_) => definition("fixed", &fixed.name, ("size", fixed.size.into())),
                None => fixed.name.full.as_str().into(),
            },
            Schema::Recursive => Value::Null,
        }
    }

    fn take_undefined(&mut self, name: &str) -> Option<IndexSet<&'a str>> {
        self.undefined.get_mut(name)?.take()
    }

    /// Two uses of a record differ once their columns have evolved apart. The later one then moves to a
    /// namespace of its own, which keeps the short name that the specification matches records by.
    fn record(&mut self, record: &'a Record) -> Value {
        if self.records.get(&record.name.full) == Some(&record) {
            return record.name.full.as_str().into();
        }
        let mut name = record.name.clone();
        if !name.full.split('.').all(is_valid_name) || name.short().parse::<Primitive>().is_ok() {
            name.full = "row".to_owned();
        }
        while self.undefined.contains_key(name.full.as_str()) || self.records.contains_key(&name.full) {
            self.renamed += 1;
            name = Name { full: format!("use{}.{}", self.renamed, name.short()), aliases: Vec::new() };
        }
        self.records.insert(name.full.clone(), record);
        let fields = record.fields.iter().map(|field| self.field(field)).collect();
        definition("record", &name, ("fields", fields))
    }

    fn field(&mut self, field: &'a Field) -> Value {
        let mut json = object([("name", field.name.as_str().into()), ("type", self.schema(&field.schema))]);
        json["default"] = field.default.as_ref().and_then(|text| text.parse().ok()).unwrap_or_default();
        if let Some(doc) = &field.doc {
            json["doc"] = doc.as_str().into();
        }
        with_aliases(json, field.aliases.clone())
    }
}

/// Unlike `json!`, this moves its members in rather than copying them at every level.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().collect()
}

/// The namespace is always stated, so that a name without one does not inherit it.
fn definition(kind: &str, name: &Name, content: (&str, Value)) -> Value {
    let (namespace, short) = name.full.rsplit_once('.').unwrap_or(("", &name.full));
    let json =
        object([("type", kind.into()), ("name", short.into()), ("namespace", namespace.into()), content]);
    // A leading dot keeps an alias out of the type's namespace.
    let absolute = |alias: &String| format!("{}{alias}", if alias.contains('.') { "" } else { "." });
    with_aliases(json, name.aliases.iter().map(absolute).collect())
}

fn with_aliases(mut json: Value, aliases: Vec<String>) -> Value {
    if !aliases.is_empty() {
        json["aliases"] = aliases.into();
    }
    json
}

fn logical(base: &str, ty: &Type) -> Value {
    match ty {
        Type::Decimal { precision, scale } => {
            json!({"type": base, "logicalType": "decimal", "precision": precision, "scale": scale})
        }
        Type::Varchar(length) => json!({"type": base, "logicalType": "varchar", "maxLength": length}),
        Type::Char(length) => json!({"type": base, "logicalType": "char", "maxLength": length}),
        Type::Timestamp => json!({"type": base, "logicalType": "timestamp-millis"}),
        _ => json!({"type": base, "logicalType": ty.to_string()}),
    }
}
