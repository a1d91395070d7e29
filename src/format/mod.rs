//! From bytes to a file's shape, or to the ranges still needed. Nothing here does I/O.

pub mod binary;
mod chain;
mod codec;
mod csv;
mod digits;
mod driver;
mod file_schema;
mod json;
mod lines;
mod logs;
mod name;
pub mod open_table;
mod ranges;
mod sample;
mod scalar;
mod text;
mod values;
mod xml;

pub use codec::is_extension as is_codec_extension;
pub use driver::read;
pub use file_schema::{
    Classified, Compression, CsvFormat, FileField, FileFormat, FileSchema, FileType, Framing, LinePattern,
};
pub use ranges::{MAX_RECORD_BYTES, SAMPLE_BYTES, first_ranges};
pub use sample::{ByteRange, Sample};
pub use values::{Example, Kind, Values};

use crate::finding::Finding;

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    FileSchema(FileSchema),
    /// Add these to the sample and read again.
    Need(Vec<ByteRange>),
    /// No bytes, or only white space once decompressed.
    Empty,
    Unreadable(Finding),
}

/// How the file's table reads its files. It is verified first, and detection runs only if it fails.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ReadHint {
    #[default]
    Nothing,
    Csv {
        delimiter: char,
        quote: Option<char>,
        skip_lines: u32,
        /// The table's column names, which [`crate::schema::names::plain`] made from the header if they are ours.
        columns: Vec<String>,
    },
    Log(LinePattern),
    Xml {
        row_tag: String,
    },
}
