//! What Athena can read, and the descriptors that make it do so.

mod cells;
mod classes;
mod coercion;
pub mod ddl;
mod dialect;
mod install;
mod serde;

pub use cells::Cells;
pub use classes::{MAPPING, SYMLINKS, has_symlinks, open_format};
pub use coercion::{coerces, converts_text, null_needs_int, reads_null};
pub use install::{install_open, table_parameters};
pub use serde::{CsvSerDe, JsonLibrary, JsonSerDe, SerDe, lacks_names};
