//! Objects, tables and partitions, without SDK types.

mod columns;
mod kinds;
mod object;
mod table;

pub use columns::Columns;
pub use kinds::{Format, OpenFormat};
pub use object::{ObjectChange, ObjectEvent, S3Path};
pub use table::{Column, Fetched, Parameters, Partition, StorageDescriptor, Table, TableId};
