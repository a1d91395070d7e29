//! The statements behind each call, inside one transaction.

use std::collections::{BTreeSet, HashMap, hash_map::Entry};

use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::{
    catalog::{MAX_PAGE, Page, rules},
    error::ErrorKind,
    model::{Partition, StorageDescriptor, Table, TableId},
};

const TABLES_PER_PAGE: usize = 100;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("{1}")]
    Refused(ErrorKind, String),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

type Result<T> = std::result::Result<T, Failure>;

fn refused(kind: ErrorKind, detail: &str) -> Failure {
    Failure::Refused(kind, detail.to_owned())
}

fn invalid(detail: String) -> Failure {
    Failure::Refused(ErrorKind::Invalid, detail)
}

pub(super) struct Rows<'a>(pub &'a Connection);

impl Rows<'_> {
    pub fn table(&self, id: &TableId) -> Result<Option<Table>> {
        let id = rules::lower_id(id);
        let mut select = self
            .0
            .prepare_cached("SELECT definition, version FROM tables WHERE database = ? AND name = ?")?;
        select.query_and_then([id.database, id.name], table_from)?.next().transpose()
    }

    pub fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        let database = self.existing_database(database)?;
        let mut select = self.0.prepare_cached(
            "SELECT definition, version FROM tables WHERE database = ? AND name > ? ORDER BY name LIMIT ?",
        )?;
        let from = params![database, cursor.unwrap_or_default(), TABLES_PER_PAGE as i64];
        let items = select.query_and_then(from, table_from)?.collect::<Result<Vec<_>>>()?;
        Ok(Page { next: items.get(TABLES_PER_PAGE - 1).map(|last| last.id.name.clone()), items })
    }

    pub fn create_database(&self, name: &str) -> Result<()> {
        rules::check_name("the database name", name).map_err(invalid)?;
        self.0.execute("INSERT OR IGNORE INTO databases VALUES (?)", [name.to_lowercase()])?;
        Ok(())
    }

    pub fn create_table(&self, table: &Table) -> Result<()> {
        let table = Table { version: None, ..rules::stored_table(table).map_err(invalid)? };
        let database = self.existing_database(&table.id.database)?;
        let insert =
            "INSERT OR IGNORE INTO tables (database, name, version, keys, definition) VALUES (?, ?, 0, ?, ?)";
        let row = params![
            database,
            table.id.name,
            table.partition_keys.len() as i64,
            serde_json::to_string(&table)?
        ];
        match self.0.execute(insert, row)? {
            0 => Err(refused(ErrorKind::AlreadyExists, "the table exists already")),
            _ => Ok(()),
        }
    }

    pub fn update_table(&self, table: &Table) -> Result<()> {
        let mut table = rules::stored_table(table).map_err(invalid)?;
        let (table_id, _) = self.existing_table(&table.id)?;
        let update =
            "UPDATE tables SET version = version + 1, keys = ?, definition = ? WHERE id = ? AND version = ?";
        let version = table.version.take();
        let row =
            params![table.partition_keys.len() as i64, serde_json::to_string(&table)?, table_id, version];
        match self.0.execute(update, row)? {
            0 => Err(refused(ErrorKind::Conflict, "the table has changed since it was read")),
            _ => Ok(()),
        }
    }

    pub fn delete_table(&self, id: &TableId) -> Result<()> {
        let TableId { database, name } = &rules::lower_id(id);
        // Foreign keys are enforced only where SQLite was built so, and a new table may get this row's id.
        let partitions = "DELETE FROM partitions \
                          WHERE table_id IN (SELECT id FROM tables WHERE database = ? AND name = ?)";
        self.0.execute(partitions, [database, name])?;
        self.0.execute("DELETE FROM tables WHERE database = ? AND name = ?", [database, name])?;
        Ok(())
    }

    pub fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        let (table_id, _) = self.existing_table(id)?;
        let mut select = self.0.prepare_cached(
            "SELECT key, location, descriptor_id, parameters FROM partitions WHERE table_id = ? AND key = ?",
        )?;
        let (mut found, mut descriptors) = (Vec::new(), HashMap::new());
        for key in values.iter().map(|values| rules::values_key(values)).collect::<BTreeSet<_>>() {
            if let Some(row) = select.query(params![table_id, key])?.next()? {
                found.push(self.partition_from(row, &mut descriptors)?);
            }
        }
        Ok(found)
    }

    /// The cursor is the last key, so writes between two pages neither repeat nor skip a partition.
    pub fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        let ((table_id, _), limit) = (self.existing_table(id)?, limit.clamp(1, MAX_PAGE));
        let mut select = self.0.prepare_cached(
            "SELECT key, location, descriptor_id, parameters FROM partitions \
             WHERE table_id = ? AND key > ? ORDER BY key LIMIT ?",
        )?;
        let mut descriptors = HashMap::new();
        let from = params![table_id, cursor.unwrap_or_default(), limit as i64];
        let items = select.query_and_then(from, |row| self.partition_from(row, &mut descriptors))?;
        let items = items.collect::<Result<Vec<_>>>()?;
        Ok(Page { next: items.get(limit - 1).map(|last| rules::values_key(&last.values)), items })
    }

    pub fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Result<Vec<Result<()>>> {
        let insert = "INSERT OR IGNORE INTO partitions VALUES (?1, ?2, ?3, ?4, ?5)";
        self.write(id, partitions, insert, || {
            refused(ErrorKind::AlreadyExists, "the partition exists already")
        })
    }

    pub fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Result<Vec<Result<()>>> {
        let update = "UPDATE partitions SET location = ?3, descriptor_id = ?4, parameters = ?5 \
                      WHERE table_id = ?1 AND key = ?2";
        self.write(id, partitions, update, || refused(ErrorKind::NotFound, "no such partition"))
    }

    pub fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<()> {
        let (table_id, _) = self.existing_table(id)?;
        let mut delete = self.0.prepare_cached("DELETE FROM partitions WHERE table_id = ? AND key = ?")?;
        for values in values {
            delete.execute(params![table_id, rules::values_key(values)])?;
        }
        Ok(())
    }

    fn write(
        &self,
        id: &TableId,
        partitions: &[Partition],
        statement: &str,
        no_effect: fn() -> Failure,
    ) -> Result<Vec<Result<()>>> {
        let (table_id, keys) = self.existing_table(id)?;
        let mut statement = self.0.prepare_cached(statement)?;
        let mut results = Vec::with_capacity(partitions.len());
        for alike in partitions.chunk_by(|a, b| rules::same_but_for_location(&a.descriptor, &b.descriptor)) {
            let descriptor_id = match rules::shared_part(&alike[0].descriptor) {
                Ok(shared) => Ok(self.descriptor_id(&shared)?),
                Err(reason) => Err(reason),
            };
            for partition in alike {
                let Partition { values, descriptor, parameters, .. } = partition;
                results.push(match rules::check_partition(partition, keys).and(descriptor_id.clone()) {
                    Ok(descriptor_id) => {
                        let (key, parameters) =
                            (rules::values_key(values), serde_json::to_string(parameters)?);
                        let row = params![table_id, key, descriptor.location, descriptor_id, parameters];
                        if statement.execute(row)? == 0 { Err(no_effect()) } else { Ok(()) }
                    }
                    Err(reason) => Err(invalid(reason)),
                });
            }
        }
        Ok(results)
    }

    fn descriptor_id(&self, shared: &StorageDescriptor) -> Result<i64> {
        let definition = serde_json::to_string(shared)?;
        self.0
            .prepare_cached("INSERT OR IGNORE INTO descriptors (definition) VALUES (?)")?
            .execute([&definition])?;
        let mut select = self.0.prepare_cached("SELECT id FROM descriptors WHERE definition = ?")?;
        Ok(select.query_row([definition], |row| row.get(0))?)
    }

    fn partition_from(
        &self,
        row: &Row,
        descriptors: &mut HashMap<i64, StorageDescriptor>,
    ) -> Result<Partition> {
        let (key, location, descriptor_id, parameters): (String, String, i64, String) = row.try_into()?;
        let shared = match descriptors.entry(descriptor_id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let mut select = self.0.prepare_cached("SELECT definition FROM descriptors WHERE id = ?")?;
                let definition: String = select.query_row([descriptor_id], |row| row.get(0))?;
                new.insert(serde_json::from_str(&definition)?)
            }
        };
        Ok(Partition {
            values: rules::key_values(&key),
            descriptor: StorageDescriptor { location, ..shared.clone() },
            parameters: serde_json::from_str(&parameters)?,
            ..Partition::default()
        })
    }

    fn existing_database(&self, name: &str) -> Result<String> {
        let mut select = self.0.prepare_cached("SELECT name FROM databases WHERE name = ?")?;
        let found = select.query_row([name.to_lowercase()], |row| row.get(0)).optional()?;
        found.ok_or_else(|| refused(ErrorKind::NotFound, "no such database"))
    }

    /// The table's row, and how many partition keys it has.
    fn existing_table(&self, id: &TableId) -> Result<(i64, usize)> {
        let id = rules::lower_id(id);
        let mut select =
            self.0.prepare_cached("SELECT id, keys FROM tables WHERE database = ? AND name = ?")?;
        let found = select.query_row([id.database, id.name], |row| <(i64, u32)>::try_from(row)).optional()?;
        let (table_id, keys) = found.ok_or_else(|| refused(ErrorKind::NotFound, "no such table"))?;
        Ok((table_id, keys as usize))
    }
}

fn table_from(row: &Row) -> Result<Table> {
    let (definition, version): (String, i64) = row.try_into()?;
    Ok(Table { version: Some(version.to_string()), ..serde_json::from_str(&definition)? })
}
