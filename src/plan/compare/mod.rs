//! Compares a file's fields with a table's or a partition's columns: what fits, what must change, and what cannot.
//!
//! `by_name` and `by_position` pair fields with columns. `value` checks each pair, and `infer` gives a type to
//! each field that has no column. All of them descend into nested types with one [`Walk`].

mod by_name;
mod by_position;
mod infer;
mod json_names;
mod value;

use std::collections::BTreeSet;

pub use self::json_names::needs_exact_keys;
use self::{by_name::compare_by_name, by_position::compare_by_position};
pub(super) use self::{
    by_name::is_declarable,
    by_position::{is_operation, positional_names},
};
use super::{
    edit::{Edit, Observation},
    rules::{Owner, Rules},
    state::InferenceState,
};
use crate::{
    finding::{Code, Finding},
    format::{Containers, FileFormat, FileSchema, FileType},
    hive::{Cells, JsonLibrary, SerDe, lacks_names},
    model::Column,
    plan::field_path::FieldPath,
    schema::{Field, Type, names},
};

/// One file can have the same fault in thousands of columns.
const MAX_FINDINGS_PER_CODE: usize = 5;

/// What a file is compared with.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub serde: &'a SerDe,
    pub columns: &'a [Field],
    pub partition_keys: &'a [Column],
    pub state: &'a InferenceState,
    pub rules: Rules<'a>,
    /// A partition's descriptor must read the file as it stands, where a table may leave that to the partition.
    pub is_partition: bool,
    pub evidence: Evidence<'a>,
}

/// What the file's key and the rest of its batch add to its schema.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// Fields that are named like a partition key and have values of their own.
    pub shadowed: &'a [String],
    /// From [`map_paths`]. A new column there is a map, even if this file's `{"total":0}` looks like a struct.
    pub map_paths: &'a [String],
}

/// The paths at which any of these JSON files has a map, sorted.
pub fn map_paths<'s>(schemas: impl Iterator<Item = &'s FileSchema>) -> Vec<String> {
    fn visit(ty: &FileType, path: &dyn Fn() -> String, found: &mut BTreeSet<String>) {
        match ty {
            FileType::Map(_, value) => {
                found.insert(path());
                visit(value, &|| path() + "[]", found);
            }
            FileType::Array(element) => visit(element, &|| path() + "[]", found),
            FileType::Struct(fields) => {
                for field in fields {
                    visit(&field.ty, &|| format!("{}.{}", path(), names::plain(&field.name)), found);
                }
            }
            _ => {}
        }
    }
    let mut found = BTreeSet::new();
    let json = schemas.filter(|schema| matches!(schema.file_format, FileFormat::Json(_)));
    for field in json.flat_map(|schema| schema.fields.iter()) {
        visit(&field.ty, &|| names::plain(&field.name), &mut found);
    }
    found.into_iter().collect()
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub edits: Vec<Edit>,
    pub findings: Vec<Finding>,
    /// How many of the file's fields the definition does not read.
    pub undeclared: usize,
    /// Null-typed Parquet columns that the file's partition has to declare `int`, now or once they have a type.
    pub null_typed: BTreeSet<String>,
}

/// Where the comparison is, and what it has found so far.
struct Walk<'a> {
    definition: Definition<'a>,
    cells: Cells,
    /// False only for a Parquet file that is known to be empty.
    has_rows: bool,
    json: Option<json_names::JsonNames<'a>>,
    field: FieldPath,
    result: Comparison,
}

pub fn compare(definition: Definition, schema: &FileSchema) -> Comparison {
    let cells = Cells::of(definition.serde);
    let mut walk = Walk {
        definition,
        cells,
        has_rows: schema.statistics.as_ref().is_none_or(|statistics| statistics.has_rows),
        json: None,
        field: FieldPath::default(),
        result: Comparison::default(),
    };
    match (definition.serde, &schema.file_format) {
        // The pattern or the input format decides the fields, and the table's own was verified.
        (SerDe::Log(_) | SerDe::CloudTrail, _) if !definition.columns.is_empty() => {}
        (_, FileFormat::Csv(csv)) => compare_by_position(&mut walk, &schema.fields, csv.named),
        (SerDe::Log(_), _) => compare_by_position(&mut walk, &schema.fields, true),
        (SerDe::Orc { by_position: true } | SerDe::Parquet { by_position: true }, _) => {
            compare_by_position(&mut walk, &schema.fields, !lacks_names(schema));
        }
        _ if lacks_names(schema) => {
            let finding = Finding::new(
                Code::FORMAT_CONFLICT,
                "The table reads ORC by name, and the file has no column names.",
            );
            walk.report(
                finding.with_fix(
                    "Write the file with names, or set `orc.column.index.access=true` on the table.",
                ),
            );
        }
        (serde, _) => {
            if let SerDe::Json(json) = serde {
                json_names::start_json(&mut walk, json, &schema.fields);
            }
            compare_by_name(&mut walk, definition.columns, Some(&definition.state.columns), &schema.fields);
            json_names::finish_json(&mut walk);
        }
    }
    walk.result
}

impl Walk<'_> {
    /// Runs `visit` one step further down the path.
    fn within<T>(&mut self, name: &str, position: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.field.push(name, position);
        let result = visit(self);
        self.field.pop();
        result
    }

    fn report(&mut self, mut finding: Finding) {
        let alike = self.result.findings.iter().filter(|other| other.code == finding.code).count();
        if alike < MAX_FINDINGS_PER_CODE {
            if !self.field.path.is_empty() {
                finding = finding.in_column(&self.field.path);
            }
            self.result.findings.push(finding);
        }
    }

    fn remember(&mut self, memory: Observation) {
        if self.definition.rules.owner == Owner::Ours && self.definition.rules.may_append() {
            self.result.edits.push(Edit::Remember(memory));
        }
    }

    /// The path as `types` spells it.
    fn override_name(&self) -> String {
        self.field.path.replace("[]", "").to_lowercase()
    }

    fn type_override(&self) -> Option<Type> {
        let type_overrides = &self.definition.rules.source.types;
        if type_overrides.is_empty() { None } else { type_overrides.get(&self.override_name()).cloned() }
    }

    fn is_binary(&self) -> bool {
        self.definition.serde.format().is_some_and(|format| format.is_binary())
    }

    /// The type inside `Text` if it stands only beside `""` or `[]`, and the SerDe reads those as "none".
    fn containers<'f>(&self, file: &'f FileType) -> Option<&'f Containers> {
        let FileType::Text(values) = file else { return None };
        if self.is_openx() { values.containers.as_deref() } else { None }
    }

    fn is_openx(&self) -> bool {
        matches!(self.definition.serde, SerDe::Json(json) if json.serde == JsonLibrary::OpenX)
    }

    /// Only a top-level column can clash with a key.
    fn is_partition_key(&self, name: &str) -> bool {
        self.field.address.is_empty()
            && self.definition.partition_keys.iter().any(|key| key.name.eq_ignore_ascii_case(name))
    }
}
