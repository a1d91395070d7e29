//! Reads whole files: checks them, and writes clean Parquet copies of them.
//!
//! A copy takes three steps. [`scan`] reads the file and says what it holds. [`crate::plan::plan_copy`] decides,
//! without I/O, what that means for the table. [`write`] reads the file again and writes the copy and its rejected
//! rows. Everything here blocks, and its memory does not depend on the size of the file.
//!
//! On the way in, a file loses its codecs (`unpack`), its archive (`archive`, `workbook`) and its encoding
//! (`encoding`), and then `format` finds its rows. On the way out, values get their types in `scalars`, gather in
//! `column`, and go to `parquet_writer`.

mod archive;
mod check;
mod column;
mod conventions;
mod copy_plan;
mod dates;
mod encoding;
mod error;
mod from_arrow;
mod from_json;
mod input;
mod merge;
mod parquet_file;
mod parquet_reader;
mod parquet_writer;
mod part;
mod rejects;
mod rows;
mod scalars;
mod scan;
mod spelling;
mod spool;
mod unpack;
mod value;
mod workbook;
mod write;

pub use check::check;
pub use copy_plan::{CopyPlan, Target};
pub use dates::is_date;
pub use error::Error;
pub use from_json::XML_TEXT;
pub use input::{Input, LocalFile, Original};
pub use merge::{merge_types, wider_type};
pub use part::{Scan, ScannedField};
pub use rejects::{RejectText, rejects_columns};
pub use scan::scan;
pub use write::{PreviewRow, Written, preview, write};
