//! From a file's bytes to its schema and its rows. Nothing here knows of S3 or Glue.
//!
//! [`read`] takes a sample and says what the file holds, or which ranges it still needs. [`check_text`] says the
//! same of a whole text file, and [`scan_text`] gives its rows. All three detect the format from the head of the
//! file and then run the same scanner, so they cannot disagree. `scanner.rs` has the traits that a text format
//! implements, and `list.rs` lists the formats.

pub mod binary;
mod chain;
pub mod codec;
mod codes;
mod csv;
mod digits;
mod driver;
mod file_schema;
mod json;
mod lines;
mod list;
mod logs;
mod name;
pub mod open_table;
mod pieces;
mod ranges;
mod reading;
mod row;
mod sample;
pub mod scalar;
mod scanner;
mod statistics;
mod stored_as;
mod text;
mod values;
mod whole;
mod xml;

pub use codec::{is_extension as is_codec_extension, named_by as codec_named_by};
pub use driver::read;
pub use file_schema::{Classified, Compression, CsvFormat, FileFormat, FileSchema, Framing, LinePattern};
pub use json::is_data_key;
pub use list::{all, storage_formats};
pub use ranges::first_ranges;
pub use reading::{ReadHint, Reading};
pub use row::{Row, RowKind, RowSink};
pub use sample::{ByteRange, MAX_RECORD_BYTES, SAMPLE_BYTES, Sample};
pub use scalar::Kind;
pub use statistics::{Spread, Statistics};
pub use stored_as::{StorageFormat, StoredAs};
pub use values::{Containers, Example, FileField, FileType, Values};
pub use whole::{Scanned, TextFile, check_text, scan_text};
