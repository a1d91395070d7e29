//! What a file holds, in its own names and before any table is considered.

use serde::Serialize;

use super::{FileField, Statistics, StoredAs};
use crate::{finding::Finding, model::Format};

#[derive(Clone, Debug, PartialEq)]
pub struct FileSchema {
    pub file_format: FileFormat,
    /// Around the whole file; a binary format's inner codec is not reported.
    pub compression: Compression,
    /// Shared, so that a batch of files with one schema is planned once.
    pub fields: std::sync::Arc<[FileField]>,
    /// What is true of the file under any table. A file with a hold still has its fields.
    pub findings: Vec<Finding>,
    /// Whether the check covers the whole file, as a footer or a header does, or only a sample.
    pub whole: bool,
    pub classifier: Classified,
    /// Only Parquet files have them, and they may cover only the first row group.
    pub statistics: Option<Statistics>,
}

/// Which classifier won, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classified {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileFormat {
    Parquet,
    Orc,
    Avro {
        schema: String,
    },
    Csv(CsvFormat),
    Json(Framing),
    CloudTrail,
    /// One field for each capture, in order.
    Log {
        classification: String,
        pattern: LinePattern,
    },
    /// A text format that describes its own tables.
    StoredAs(StoredAs),
}

impl FileFormat {
    /// What the file is, for a message: "parquet", "a log (alb)".
    pub fn describe(&self) -> String {
        match self {
            Self::StoredAs(stored) => stored.describe(),
            Self::Log { classification, .. } => format!("a log ({classification})"),
            _ => self.format().to_string(),
        }
    }

    pub fn format(&self) -> Format {
        match self {
            Self::Parquet => Format::Parquet,
            Self::Orc => Format::Orc,
            Self::Avro { .. } => Format::Avro,
            Self::Csv(_) => Format::Csv,
            Self::Json(_) => Format::Json,
            Self::CloudTrail => Format::CloudTrail,
            Self::StoredAs(stored) => Format::Other(stored.format.name),
            Self::Log { .. } => Format::Log,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CsvFormat {
    pub delimiter: char,
    /// Set when a field of a data row is quoted, so that only OpenCSVSerde reads the file.
    pub quote: Option<char>,
    /// Set when only names in the header are quoted.
    pub header_quote: Option<char>,
    /// Whether a `"` stands inside an unquoted field of a data row, which OpenCSVSerde misreads.
    pub stray_quote: bool,
    /// Whether a data row holds a backslash.
    pub backslash: bool,
    /// Whether backslash must be the escape: inside quotes as Spark has it (`\"`), or else everywhere (`\,`).
    pub backslash_escapes: bool,
    /// Whether every backslash could be an escape, so that the file may share a location with such files.
    pub reads_with_escapes: bool,
    /// `\N`, or Snowflake's `\\N`, if the file has one.
    pub null: Option<&'static str>,
    /// Whether a line of names stands above the data.
    pub header: bool,
    /// Lines above the first data row: titles, blank lines and the header.
    pub skip_lines: u32,
    /// Lines below the last data row, as configured.
    pub footer_lines: u32,
    /// Whether the fields' names come from a header or the configuration. If not, they are empty.
    pub named: bool,
    /// The Java name of the configured encoding, when the text needed it.
    pub encoding: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Lines,
    /// Pretty-printed, or several records on a line.
    Stream,
    /// Records inside a top-level array or under a JSON path.
    Nested,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinePattern {
    /// For `RegexSerDe`: matches the whole line, in syntax that Java and Rust share.
    Regex(String),
    Grok {
        pattern: String,
        custom_patterns: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Zstd,
    Bzip2,
    Snappy,
    Lz4,
    Deflate,
}
