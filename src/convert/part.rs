//! What the first pass learns about a file.

use encoding_rs::Encoding;

use super::{parquet_file::ParquetFile, spelling::Spelling, spool::Spool};
use crate::{
    finding::Finding,
    format::{FileFormat, FileSchema, FileType, Spread, TextFile},
};

/// What a copy of a file can hold.
#[derive(Debug, Default)]
pub struct Scan {
    /// In the file's own names. A column of numbers such as `1.234,5` is described as if they were plain.
    pub fields: Vec<ScannedField>,
    pub notes: Vec<Finding>,
    /// The values of a file that has only one line, which was taken for a header.
    pub lone_header: Vec<String>,
    /// One for each file of a zip archive that has rows, and otherwise at most one.
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScannedField {
    pub name: String,
    pub ty: FileType,
    /// What Parquet's statistics show of the values in all row groups.
    pub spread: Spread,
    /// Whether Parquet's statistics show an integer that a double would round.
    pub has_big_integers: bool,
}

impl ScannedField {
    pub fn new(name: impl Into<String>, ty: FileType) -> Self {
        Self { name: name.into(), ty, spread: Spread::UNKNOWN, has_big_integers: false }
    }

    /// If so, the type that the file states means nothing: pandas writes any empty column as `double`.
    pub fn is_all_null(&self) -> bool {
        self.spread == Spread::NO_VALUES
    }
}

impl Scan {
    /// What the file is when read in place, or the first one in an archive. `None` if there are no rows.
    pub fn schema(&self) -> Option<&FileSchema> {
        self.parts.first().map(Part::schema)
    }

    /// Whether the fields have names, unlike those of a CSV file without a header.
    pub fn is_named(&self) -> bool {
        self.schema().is_some_and(is_named)
    }

    /// Whether the file is Parquet that engines read with exactly these fields.
    pub fn is_readable_parquet(&self) -> bool {
        let [Part { rows: Rows::Parquet(file), spool: None, .. }] = &self.parts[..] else { return false };
        let as_read = file.schema.fields.iter().map(|field| (&field.name, &field.ty));
        !file.schema.findings.iter().any(Finding::holds)
            && as_read.eq(self.fields.iter().map(|field| (&field.name, &field.ty)))
    }
}

pub fn is_named(schema: &FileSchema) -> bool {
    !matches!(&schema.file_format, FileFormat::Csv(csv) if !csv.named)
}

/// One file, or one file of an archive.
#[derive(Debug)]
pub struct Part {
    /// Its name in the archive.
    pub member: Option<String>,
    /// Its bytes, unless they are the original's.
    pub spool: Option<Spool>,
    pub rows: Rows,
    /// For each of its fields, the position among those of the [`Scan`].
    pub positions: Vec<usize>,
}

#[derive(Debug)]
pub enum Rows {
    Text {
        file: TextFile,
        encoding: Option<&'static Encoding>,
        spellings: Vec<Spelling>,
    },
    Parquet(ParquetFile),
    /// ORC and Avro, whose rows are never decoded.
    Opaque(FileSchema),
}

impl Part {
    pub fn schema(&self) -> &FileSchema {
        match &self.rows {
            Rows::Text { file, .. } => &file.schema,
            Rows::Parquet(file) => &file.schema,
            Rows::Opaque(schema) => schema,
        }
    }
}
