//! Where tables and partitions are kept: Glue or SQLite.

mod athena;
mod dry_run;
mod glue;
mod rules;
#[cfg(feature = "sqlite")]
mod sqlite;

use async_trait::async_trait;
pub use athena::Athena;
pub use dry_run::DryRun;
use futures::stream::BoxStream;
pub use glue::Glue;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;

use crate::{
    error::{Error, ErrorKind, Result},
    model::{Partition, Table, TableId},
    paging,
};

/// The most partitions that Glue returns at once.
const MAX_PAGE: usize = 1_000;

/// Reads and writes tables and partitions.
///
/// Implementations split large requests and retry transient errors. Each write of partitions answers with one
/// result for each, in order.
#[async_trait]
pub trait Catalog: Send + Sync {
    /// `None` when the table or its database is missing.
    async fn table(&self, id: &TableId) -> Result<Option<Table>>;

    /// `NotFound` when the database is missing.
    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>>;

    /// Succeeds if it exists already.
    async fn create_database(&self, name: &str) -> Result<()>;

    /// `NotFound` when the database is missing. `index` asks for a partition index on the keys that allow one.
    async fn create_table(&self, table: &Table, index: bool) -> Result<()>;

    /// `Conflict` unless the catalog still has `table.version`.
    async fn update_table(&self, table: &Table) -> Result<()>;

    /// Deletes a table with its partitions, and no file. A table that is not there counts as deleted.
    async fn delete_table(&self, id: &TableId) -> Result<()> {
        Err(Error::new(ErrorKind::Denied, "delete table", id, "this catalog cannot delete tables"))
    }

    /// Those that exist, in any order. `NotFound` when the table is missing.
    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>>;

    /// A page of at most `limit` partitions, which may be empty and still have a successor.
    async fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>>;

    /// `AlreadyExists` for each that is there.
    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>>;

    /// `NotFound` for each that is not there.
    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>>;

    /// A partition that is not there counts as deleted.
    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>>;

    /// False only if the table could have a partition index and has none.
    async fn has_partition_index(&self, _id: &TableId) -> Result<bool> {
        Ok(true)
    }

    /// Whether the catalog refuses to change the table's partition keys, as Glue does once they are indexed.
    async fn keys_are_frozen(&self, _id: &TableId) -> Result<bool> {
        Ok(false)
    }

    /// Succeeds if ours exists already, or no key allows one. Glue fills it in the background.
    async fn create_partition_index(&self, _table: &Table) -> Result<()> {
        Ok(())
    }
}

/// Adds partitions through DDL. They inherit the table's descriptor, and those that exist are left alone.
#[async_trait]
pub trait PartitionAdder: Send + Sync {
    /// One result for each partition, in order.
    async fn add_partitions(&self, table: &Table, partitions: &[Partition]) -> Vec<Result<()>>;
}

/// One page of a listing.
#[derive(Clone, Debug)]
pub struct Page<T> {
    /// May be empty even if another page follows.
    pub items: Vec<T>,
    /// The cursor of the next page, if there is one.
    pub next: Option<String>,
}

/// A database's tables, a page at a time. A missing database has none.
pub fn table_pages<'a>(catalog: &'a dyn Catalog, database: &'a str) -> BoxStream<'a, Result<Vec<Table>>> {
    paging::pages(None, move |cursor| async move {
        match catalog.tables(database, cursor).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok((Vec::new(), None)),
            page => page.map(|page| (page.items, page.next)),
        }
    })
}

/// A table's partitions, at most `page_size` at a time.
pub fn partition_pages<'a>(
    catalog: &'a dyn Catalog,
    id: &'a TableId,
    page_size: usize,
) -> BoxStream<'a, Result<Vec<Partition>>> {
    paging::pages(None, move |cursor| async move {
        catalog.scan_partitions(id, page_size, cursor).await.map(|page| (page.items, page.next))
    })
}
