//! What goes into reading a file, and what comes out.

use super::{ByteRange, FileSchema, LinePattern, MAX_RECORD_BYTES, StoredAs};
use crate::{
    finding::{Code, Finding},
    schema::MAX_FIELDS,
};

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
        /// Whether backslash is the escape.
        escapes: bool,
        skip_lines: u32,
        footer_lines: u32,
        /// The table's column names, which [`crate::schema::names::plain`] made from the header if they are ours.
        columns: Vec<String>,
    },
    /// A table of copies, whose originals may each have a dialect and titles of their own.
    Columns(Vec<String>),
    Log(LinePattern),
    StoredAs(StoredAs),
}

/// Why text gives no schema.
#[derive(Debug)]
pub enum Stop {
    /// The sample holds no whole record yet.
    Grow,
    Empty,
    Unreadable(Finding),
}

pub fn too_many_fields() -> Finding {
    Finding::new(Code::LIMIT_EXCEEDED, format!("The file has more than {MAX_FIELDS} columns and fields."))
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Unreadable(finding)
    }
}

/// For when the sample can grow no further.
impl From<Stop> for Reading {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Empty => Self::Empty,
            Stop::Unreadable(finding) => Self::Unreadable(finding),
            Stop::Grow => {
                let message =
                    format!("No record ends within the first {} MiB of text.", MAX_RECORD_BYTES >> 20);
                Self::Unreadable(
                    Finding::new(Code::LIMIT_EXCEEDED, message)
                        .with_fix("Write smaller records, one a line."),
                )
            }
        }
    }
}
