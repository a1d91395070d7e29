//! Builds a [`FileSchema`] from the types that a Parquet, ORC or Avro file states.

use foldhash::{HashMap, HashMapExt};

use super::error::{Budget, DecodeError};
use crate::{
    finding::{Code, Finding, quoted},
    format::{Classified, Compression, FileField, FileFormat, FileSchema, FileType, Reading, Statistics},
    schema::{Type, names},
};

pub const RENAME: &str = "Give each field a name of its own.";

/// Collects findings and counts against the limits while a file's types are walked.
#[derive(Default)]
pub struct SchemaBuilder {
    pub budget: Budget,
    pub statistics: Option<Statistics>,
    findings: Vec<Finding>,
    /// Findings whose column is not known yet, since the walk is still inside it.
    pending: Vec<Finding>,
}

impl SchemaBuilder {
    pub fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Reports a fact about the column being walked; `predicate` follows its name. Each is said once a file,
    /// so that a wide file gets no more findings than a narrow one.
    pub fn report_on_column(&mut self, code: Code, predicate: &str, fix: Option<&str>) {
        if !self.findings.iter().chain(&self.pending).any(|said| said.message.ends_with(predicate)) {
            self.pending.push(Finding::new(code, predicate).with_fix(fix.unwrap_or(code.meaning().fix)));
        }
    }

    pub fn report_namesakes(&mut self) {
        let predicate = "has fields whose names differ at most in case, which fails a query.";
        self.report_on_column(Code::UNSUPPORTED_SCHEMA, predicate, Some(RENAME));
    }

    /// A column, at depth 0, or a struct field, whose type `walk` finds.
    pub fn field(
        &mut self,
        name: &str,
        depth: usize,
        walk: impl FnOnce(&mut Self) -> Result<FileType, DecodeError>,
    ) -> Result<FileField, DecodeError> {
        self.budget.field(name)?;
        let earlier = self.pending.len();
        let ty = walk(self)?;
        if is_left_out(&ty) {
            // A note on how its values read would contradict the one that says that it has no column.
            let about_it = self.pending.split_off(earlier);
            self.pending.extend(about_it.into_iter().filter(Finding::holds));
        }
        if depth == 0 {
            for mut finding in self.pending.drain(..) {
                finding.message = format!("Column {} {}", quoted(name), finding.message);
                self.findings.push(finding.in_column(name));
            }
        }
        Ok(FileField { name: name.to_owned(), ty })
    }

    /// For values that Athena has no type for: notes that a query returns them as stored, and gives that type.
    pub fn stored(&mut self, ty: Type, what: &str) -> FileType {
        self.report_on_column(
            Code::STORED_VALUES,
            &format!("holds {what}, which a query returns as {ty}."),
            None,
        );
        FileType::Declared(ty)
    }

    pub fn report_codec(&mut self, format: &str, codec: &str) {
        self.report(unsupported_codec(format, codec));
    }

    pub fn finish(self, file_format: FileFormat, fields: Vec<FileField>, has_data: bool) -> Reading {
        if fields.is_empty() && !has_data {
            return Reading::Empty;
        }
        if fields.is_empty() {
            let finding = Finding::new(Code::UNSUPPORTED_SCHEMA, "The file has no columns.");
            return Reading::Unreadable(
                finding.with_fix("Remove the file, and write none for an empty result."),
            );
        }
        let classifier = Classified {
            name: file_format.format().to_string(),
            reason: "the file has the format's magic bytes and states its schema".to_owned(),
        };
        let (compression, findings) = (Compression::None, self.findings);
        Reading::FileSchema(FileSchema {
            file_format,
            compression,
            fields: fields.into(),
            findings,
            whole: true,
            classifier,
            statistics: self.statistics,
        })
    }
}

fn is_left_out(ty: &FileType) -> bool {
    match ty {
        FileType::Array(inner) | FileType::Map(_, inner) => is_left_out(inner),
        _ => matches!(ty, FileType::Unsupported(_)),
    }
}

/// The positions of the fields whose names are the same in lower case, which is how Trino knows them.
pub fn namesakes(fields: &[FileField]) -> Vec<usize> {
    let (mut seen, mut positions) = (HashMap::with_capacity(fields.len()), Vec::new());
    for (position, FileField { name, .. }) in fields.iter().enumerate() {
        if let Some(earlier) = seen.insert(names::lower(name), position) {
            positions.extend([earlier, position]);
        }
    }
    positions
}

pub fn unsupported_codec(format: &str, codec: &str) -> Finding {
    let message = format!("The file is compressed with {codec}, which Athena does not read in {format}.");
    Finding::new(Code::UNSUPPORTED_CODEC, message)
}

pub fn unsupported(what: impl Into<String>) -> FileType {
    FileType::Unsupported(what.into())
}

/// The Hive type of a decimal, if there is one.
pub fn decimal_type(precision: i64, scale: i64) -> Option<Type> {
    let (precision, scale) = (u8::try_from(precision).ok()?, u8::try_from(scale).ok()?);
    ((1..=Type::MAX_PRECISION).contains(&precision) && scale <= precision)
        .then_some(Type::Decimal { precision, scale })
}

pub fn decimal(precision: i64, scale: i64) -> FileType {
    decimal_type(precision, scale)
        .map_or_else(|| unsupported(format!("decimal({precision},{scale})")), FileType::Declared)
}

pub fn map(key: FileType, value: FileType) -> FileType {
    match key {
        FileType::Array(_) | FileType::Map(..) | FileType::Struct(_) => unsupported("a map with nested keys"),
        _ => FileType::Map(Box::new(key), Box::new(value)),
    }
}
