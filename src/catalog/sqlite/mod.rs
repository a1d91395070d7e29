//! The embedded catalog: one SQLite file that behaves like Glue.

mod rows;

use std::{
    fmt::Display,
    path::Path,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use rows::{Failure, Rows};
use rusqlite::{
    Connection, ErrorCode,
    TransactionBehavior::{self, Deferred, Immediate},
};

use super::{Catalog, Page};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Partition, Table, TableId},
};

/// Kept in `user_version`.
const FORMAT: i32 = 1;
/// "PReg", kept in `application_id`.
const APPLICATION: i32 = 0x5052_6567;
const WAIT_FOR_OTHER_WRITERS: Duration = Duration::from_secs(60);

/// A catalog in one SQLite file. Every call is one transaction, so several processes may share the file.
pub struct Sqlite(Mutex<Connection>);

impl Sqlite {
    /// Creates the file if it is missing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::prepare(Connection::open(path)).map_err(|failure| error("open", path.display(), failure))
    }

    /// An empty catalog that is gone when it is dropped.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory()).map_err(|failure| error("open", "memory", failure))
    }

    fn prepare(connection: rusqlite::Result<Connection>) -> Result<Self, Failure> {
        let mut connection = connection?;
        connection.busy_timeout(WAIT_FOR_OTHER_WRITERS)?;
        if is_blank(&connection)? {
            let transaction = connection.transaction_with_behavior(Immediate)?;
            if is_blank(&transaction)? {
                transaction.execute_batch(include_str!("schema.sql"))?;
                transaction.pragma_update(None, "application_id", APPLICATION)?;
                transaction.pragma_update(None, "user_version", FORMAT)?;
            }
            transaction.commit()?;
        }
        Ok(Self(Mutex::new(connection)))
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        action: &'static str,
        resource: impl Display,
        work: impl FnOnce(Rows) -> Result<T, Failure>,
    ) -> Result<T> {
        let mut connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let run = || {
            let transaction = connection.transaction_with_behavior(behavior)?;
            let value = work(Rows(&transaction))?;
            transaction.commit()?;
            Ok(value)
        };
        run().map_err(|failure| error(action, resource, failure))
    }

    fn write_each(
        &self,
        action: &'static str,
        id: &TableId,
        count: usize,
        work: impl FnOnce(Rows) -> Result<Vec<Result<(), Failure>>, Failure>,
    ) -> Vec<Result<()>> {
        match self.transact(Immediate, action, id, work) {
            Ok(results) => {
                results.into_iter().map(|each| each.map_err(|why| error(action, id, why))).collect()
            }
            Err(error) => vec![Err(error); count],
        }
    }
}

/// Whether the file is still empty. One that is neither empty nor a catalog that we can read is refused.
fn is_blank(connection: &Connection) -> Result<bool, Failure> {
    let marks = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                 FROM pragma_application_id, pragma_user_version";
    let refuse = |detail| Err(Failure::Refused(ErrorKind::Invalid, detail));
    match connection.query_row(marks, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(true),
        (APPLICATION, FORMAT, _) => Ok(false),
        (APPLICATION, format, _) => refuse(format!("catalog format {format} needs a newer release")),
        _ => refuse("this database belongs to another program".to_owned()),
    }
}

fn error(action: &'static str, resource: impl Display, failure: Failure) -> Error {
    let error = |kind, detail: String| Error::new(kind, action, resource, detail);
    match failure {
        Failure::Refused(kind, detail) => error(kind, detail),
        Failure::Json(source) => {
            error(ErrorKind::Denied, format!("the catalog file is damaged: {source}")).with_source(source)
        }
        Failure::Sqlite(source) => {
            let kind = match source.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => ErrorKind::Transient,
                _ => ErrorKind::Denied,
            };
            error(kind, source.to_string()).with_source(source)
        }
    }
}

#[async_trait]
impl Catalog for Sqlite {
    async fn table(&self, id: &TableId) -> Result<Option<Table>> {
        self.transact(Deferred, "read table", id, |rows| rows.table(id))
    }

    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        self.transact(Deferred, "list tables", database, |rows| rows.tables(database, cursor))
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        self.transact(Immediate, "create database", name, |rows| rows.create_database(name))
    }

    async fn create_table(&self, table: &Table, _index: bool) -> Result<()> {
        self.transact(Immediate, "create table", &table.id, |rows| rows.create_table(table))
    }

    async fn update_table(&self, table: &Table) -> Result<()> {
        self.transact(Immediate, "update table", &table.id, |rows| rows.update_table(table))
    }

    async fn delete_table(&self, id: &TableId) -> Result<()> {
        self.transact(Immediate, "delete table", id, |rows| rows.delete_table(id))
    }

    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        self.transact(Deferred, "read partitions", id, |rows| rows.partitions(id, values))
    }

    async fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        self.transact(Deferred, "list partitions", id, |rows| rows.scan_partitions(id, limit, cursor))
    }

    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.write_each("create partitions", id, partitions.len(), |rows| {
            rows.create_partitions(id, partitions)
        })
    }

    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.write_each("update partitions", id, partitions.len(), |rows| {
            rows.update_partitions(id, partitions)
        })
    }

    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>> {
        let deleted =
            self.transact(Immediate, "delete partitions", id, |rows| rows.delete_partitions(id, values));
        vec![deleted; values.len()]
    }
}
