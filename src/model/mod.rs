//! Objects, tables and partitions, without SDK types.

mod columns;
mod kinds;
pub mod limits;
mod object;
mod table;

pub use columns::Columns;
pub(crate) use columns::ColumnsInterner;
pub use kinds::{Format, OpenFormat};
pub use object::{ObjectChange, ObjectEvent, ParseS3PathError, S3Path};
pub use table::{Column, Fetched, Parameters, Partition, StorageDescriptor, Table, TableId};
