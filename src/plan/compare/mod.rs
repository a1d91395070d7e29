//! Walks a file's fields beside a definition's columns: what fits, what must change, and what cannot.

mod by_name;
mod by_position;
mod infer;
mod json_names;
mod value;

use std::collections::BTreeSet;

use super::{
    edit::{Address, Edit, Memory},
    rules::{Owner, Rules},
    state::InferenceState,
};
use crate::{
    finding::{Code, Finding},
    format::{FileFormat, FileSchema},
    hive::{Cells, SerDe, lacks_names},
    model::Column,
    schema::{Field, Type},
};

/// One file can have the same fault in thousands of columns.
const MAX_FINDINGS_PER_CODE: usize = 5;

/// What a file is compared with.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub reader: &'a SerDe,
    pub columns: &'a [Field],
    pub partition_keys: &'a [Column],
    pub record: &'a InferenceState,
    pub rules: Rules<'a>,
    /// For a partition's descriptor, which has to read the file as it stands.
    pub exact: bool,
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

struct Walk<'a> {
    against: Definition<'a>,
    cells: Cells,
    json: Option<json_names::JsonNames<'a>>,
    /// As people write it: `order.lines[].price`.
    path: String,
    address: Address,
    out: Comparison,
}

pub fn compare(against: Definition, shape: &FileSchema) -> Comparison {
    let cells = Cells::of(against.reader);
    let mut walk = Walk {
        against,
        cells,
        json: None,
        path: String::new(),
        address: Vec::new(),
        out: Comparison::default(),
    };
    match (against.reader, &shape.file_format) {
        // The pattern or the input format decides the fields, and the table's own was verified.
        (SerDe::Log(_) | SerDe::CloudTrail, _) if !against.columns.is_empty() => {}
        (_, FileFormat::Csv(csv)) => walk.by_position(&shape.fields, csv.named),
        (SerDe::Log(_), _) => walk.by_position(&shape.fields, true),
        (SerDe::Orc { by_position: true } | SerDe::Parquet { by_position: true }, _) => {
            walk.by_position(&shape.fields, !lacks_names(shape));
        }
        _ if lacks_names(shape) => {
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
        (reader, _) => {
            if let SerDe::Json(json) = reader {
                walk.start_json(json, &shape.fields);
            }
            walk.by_name(against.columns, Some(&against.record.columns), &shape.fields);
            walk.finish_json();
        }
    }
    walk.out
}

impl Walk<'_> {
    /// Runs `visit` one step further down the path.
    fn within<T>(&mut self, name: &str, position: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        if length > 0 && name != "[]" {
            self.path.push('.');
        }
        self.path.push_str(name);
        self.address.push(position);
        let result = visit(self);
        self.address.pop();
        self.path.truncate(length);
        result
    }

    fn report(&mut self, mut finding: Finding) {
        let alike = self.out.findings.iter().filter(|other| other.code == finding.code).count();
        if alike < MAX_FINDINGS_PER_CODE {
            if !self.path.is_empty() {
                finding = finding.in_column(&self.path);
            }
            self.out.findings.push(finding);
        }
    }

    fn remember(&mut self, memory: Memory) {
        if self.against.rules.owner == Owner::Ours && self.against.rules.may_append() {
            self.out.edits.push(Edit::Remember(memory));
        }
    }

    /// The path as `types` spells it.
    fn pin_name(&self) -> String {
        self.path.replace("[]", "").to_lowercase()
    }

    fn pin(&self) -> Option<Type> {
        let type_overrides = &self.against.rules.source.types;
        if type_overrides.is_empty() { None } else { type_overrides.get(&self.pin_name()).cloned() }
    }

    fn is_binary(&self) -> bool {
        self.against.reader.format().is_some_and(|format| format.is_binary())
    }

    fn is_partition_key(&self, name: &str) -> bool {
        self.address.is_empty()
            && self.against.partition_keys.iter().any(|key| key.name.eq_ignore_ascii_case(name))
    }
}
