//! What a file's name suggests. It picks the first ranges and settles close calls; the bytes decide the rest.

use super::{Compression, codec};
use crate::model::Format;

pub const CSV_EXTENSIONS: &[&str] = &["csv", "tsv", "tab", "psv"];
pub const JSON_EXTENSIONS: &[&str] = &["json", "jsonl", "ndjson"];

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    /// The extension, or the one before a codec's.
    extension: &'a str,
}

impl<'a> Name<'a> {
    pub fn new(text: &'a str) -> Self {
        let compressed = codec::named_by(&text.to_ascii_lowercase()) != Compression::None;
        let mut extensions = text.split_once('.').into_iter().flat_map(|(_, rest)| rest.rsplit('.'));
        Self { text, extension: extensions.nth(compressed.into()).unwrap_or_default() }
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        extensions.iter().any(|extension| self.extension.eq_ignore_ascii_case(extension))
    }

    pub fn is_csv(&self) -> bool {
        self.has_extension(CSV_EXTENSIONS)
    }

    pub fn is_json(&self) -> bool {
        self.has_extension(JSON_EXTENSIONS)
    }

    pub fn binary_format(&self) -> Option<Format> {
        match self.extension.to_ascii_lowercase().as_str() {
            "parquet" | "parq" | "pq" => Some(Format::Parquet),
            "orc" => Some(Format::Orc),
            "avro" => Some(Format::Avro),
            _ => None,
        }
    }

    pub fn delimiter(&self) -> Option<u8> {
        match self.extension.to_ascii_lowercase().as_str() {
            "tsv" | "tab" => Some(b'\t'),
            "psv" => Some(b'|'),
            _ => None,
        }
    }
}
