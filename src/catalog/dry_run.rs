//! A catalog that only pretends to write.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    ops::Bound::{Excluded, Unbounded},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use async_trait::async_trait;

use super::{Catalog, MAX_PAGE, Page, rules};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Parameters, Partition, StorageDescriptor, Table, TableId},
};

/// A scan goes through the real catalog first, then through the partitions that exist only here.
const REAL_CURSOR: &str = "real:";
const ADDED_CURSOR: &str = "added:";
const RECENT_DESCRIPTORS: usize = 64;

/// Keeps writes in memory, where later reads see them. The real catalog is only read.
pub struct DryRun {
    real: Arc<dyn Catalog>,
    writes: Mutex<Writes>,
}

#[derive(Default)]
struct Writes {
    databases: BTreeSet<String>,
    tables: BTreeMap<TableId, Table>,
    /// Tables that were created here, so that all of their partitions are here too.
    added_tables: BTreeSet<TableId>,
    /// Tables whose namesake in the real catalog counts as gone.
    deleted_tables: BTreeSet<TableId>,
    indexed_tables: BTreeSet<TableId>,
    partitions: HashMap<TableId, BTreeMap<Box<str>, Written>>,
    /// Recent descriptors, each as it was given and as it is stored. Partitions share the stored one, so that
    /// a million of them fit in memory.
    descriptors: VecDeque<(StorageDescriptor, Arc<StorageDescriptor>)>,
    versions: u64,
}

struct Written {
    /// The real catalog does not have it.
    added: bool,
    /// Absent once deleted.
    shared: Option<Arc<StorageDescriptor>>,
    location: Box<str>,
    parameters: Parameters,
}

impl Written {
    fn partition(&self, key: &str) -> Option<Partition> {
        Some(Partition {
            values: rules::key_values(key),
            descriptor: StorageDescriptor {
                location: self.location.to_string(),
                ..StorageDescriptor::clone(self.shared.as_ref()?)
            },
            parameters: self.parameters.clone(),
            ..Partition::default()
        })
    }
}

impl Writes {
    fn put_table(&mut self, mut table: Table) {
        self.versions += 1;
        table.version = Some(format!("dry-{}", self.versions));
        self.tables.insert(table.id.clone(), table);
    }

    fn share(&mut self, descriptor: &StorageDescriptor) -> Result<Arc<StorageDescriptor>, String> {
        let mut recent = self.descriptors.iter();
        if let Some((_, shared)) = recent.find(|(given, _)| rules::same_but_for_location(given, descriptor)) {
            return Ok(shared.clone());
        }
        let shared = Arc::new(rules::shared_part(descriptor)?);
        self.descriptors.push_front((descriptor.clone(), shared.clone()));
        self.descriptors.truncate(RECENT_DESCRIPTORS);
        Ok(shared)
    }

    /// A partition of the real catalog as the writes have left it.
    fn seen(&self, id: &TableId, real: Partition) -> Option<Partition> {
        let key = rules::values_key(&real.values);
        match self.partitions.get(id).and_then(|written| written.get(&*key)) {
            Some(written) => written.partition(&key).filter(|_| !written.added),
            None => Some(real),
        }
    }
}

impl DryRun {
    /// Wraps `real`, which is only read.
    pub fn new(real: Arc<dyn Catalog>) -> Self {
        Self { real, writes: Mutex::default() }
    }

    /// Forgets every write.
    pub fn clear(&self) {
        *self.writes() = Writes::default();
    }

    fn writes(&self) -> MutexGuard<'_, Writes> {
        self.writes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False for a table that was created here, and `NotFound` for one that was deleted here.
    fn has_real_partitions(&self, id: &TableId) -> Result<bool> {
        let writes = self.writes();
        let added = writes.added_tables.contains(id);
        if !added && writes.deleted_tables.contains(id) {
            return Err(Error::new(ErrorKind::NotFound, "read partitions", id, "no such table"));
        }
        Ok(!added)
    }

    async fn real_table(&self, id: &TableId) -> Result<Option<Table>> {
        if self.writes().deleted_tables.contains(&rules::lower_id(id)) {
            return Ok(None);
        }
        self.real.table(id).await
    }

    async fn real_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        if !self.has_real_partitions(id)? {
            return Ok(Vec::new());
        }
        self.real.partitions(id, values).await
    }

    async fn existing_table(&self, action: &'static str, id: &TableId) -> Result<Table> {
        self.table(id).await?.ok_or_else(|| Error::new(ErrorKind::NotFound, action, id, "no such table"))
    }

    /// Writes each partition, or deletes it where none is given. `refuse` is told whether it exists.
    async fn write(
        &self,
        action: &'static str,
        id: &TableId,
        items: Vec<(&Vec<String>, Option<&Partition>)>,
        refuse: fn(bool) -> Option<(ErrorKind, &'static str)>,
    ) -> Vec<Result<()>> {
        let id = &rules::lower_id(id);
        let values: Vec<_> = items.iter().map(|(values, _)| values.to_vec()).collect();
        let (table, real) =
            match tokio::try_join!(self.existing_table(action, id), self.real_partitions(id, &values)) {
                Ok(both) => both,
                Err(error) => return vec![Err(error); items.len()],
            };
        let real: BTreeSet<_> = real.iter().map(|partition| &partition.values).collect();
        let mut writes = self.writes();
        let mut write = |values: &Vec<String>, partition: Option<&Partition>| {
            let added = !real.contains(values);
            let mut new =
                Written { added, shared: None, location: Box::default(), parameters: Parameters::new() };
            if let Some(partition) = partition {
                let checked = rules::check_partition(partition, table.partition_keys.len());
                let shared = checked.and_then(|()| writes.share(&partition.descriptor));
                new.shared =
                    Some(shared.map_err(|reason| Error::new(ErrorKind::Invalid, action, id, reason))?);
                new.location = partition.descriptor.location.as_str().into();
                new.parameters = partition.parameters.clone();
            }
            let (written, key) =
                (writes.partitions.entry(id.clone()).or_default(), rules::values_key(values));
            if let Some((kind, detail)) =
                refuse(written.get(&*key).map_or(!added, |old| old.shared.is_some()))
            {
                return Err(Error::new(kind, action, id, detail));
            }
            written.insert(key.into(), new);
            Ok(())
        };
        items.into_iter().map(|(values, partition)| write(values, partition)).collect()
    }
}

fn with_values(partitions: &[Partition]) -> Vec<(&Vec<String>, Option<&Partition>)> {
    partitions.iter().map(|partition| (&partition.values, Some(partition))).collect()
}

#[async_trait]
impl Catalog for DryRun {
    async fn table(&self, id: &TableId) -> Result<Option<Table>> {
        if let Some(written) = self.writes().tables.get(&rules::lower_id(id)) {
            return Ok(Some(written.clone()));
        }
        self.real_table(id).await
    }

    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        let database = database.to_lowercase();
        let real = self.real.tables(&database, cursor).await;
        let writes = self.writes();
        let Page { mut items, next } = match real {
            Err(error) if error.kind == ErrorKind::NotFound && writes.databases.contains(&database) => {
                Page { items: Vec::new(), next: None }
            }
            real => real?,
        };
        items.retain(|table| {
            !writes.added_tables.contains(&table.id) && !writes.deleted_tables.contains(&table.id)
        });
        for table in &mut items {
            if let Some(written) = writes.tables.get(&table.id) {
                table.clone_from(written);
            }
        }
        let added = writes.added_tables.iter().filter(|id| next.is_none() && id.database == database);
        items.extend(added.filter_map(|id| writes.tables.get(id).cloned()));
        Ok(Page { items, next })
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        let invalid = |reason| Error::new(ErrorKind::Invalid, "create database", name, reason);
        rules::check_name("the database name", name).map_err(invalid)?;
        self.writes().databases.insert(name.to_lowercase());
        Ok(())
    }

    async fn create_table(&self, table: &Table, _index: bool) -> Result<()> {
        let error = |kind, detail: &str| Error::new(kind, "create table", &table.id, detail);
        let table = rules::stored_table(table).map_err(|reason| error(ErrorKind::Invalid, &reason))?;
        if !self.writes().databases.contains(&table.id.database) {
            self.real.tables(&table.id.database, None).await?;
            self.writes().databases.insert(table.id.database.clone());
        }
        let is_real = self.real_table(&table.id).await?.is_some();
        let mut writes = self.writes();
        if is_real || !writes.added_tables.insert(table.id.clone()) {
            return Err(error(ErrorKind::AlreadyExists, "the table exists already"));
        }
        writes.indexed_tables.insert(table.id.clone());
        writes.put_table(table);
        Ok(())
    }

    async fn update_table(&self, table: &Table) -> Result<()> {
        const ACTION: &str = "update table";
        let error = |kind, detail: &str| Error::new(kind, ACTION, &table.id, detail);
        let table = rules::stored_table(table).map_err(|reason| error(ErrorKind::Invalid, &reason))?;
        let current = self.existing_table(ACTION, &table.id).await?;
        let mut writes = self.writes();
        if writes.tables.get(&table.id).unwrap_or(&current).version != table.version {
            return Err(error(ErrorKind::Conflict, "the table has changed since it was read"));
        }
        writes.put_table(table);
        Ok(())
    }

    async fn delete_table(&self, id: &TableId) -> Result<()> {
        let (id, mut writes) = (rules::lower_id(id), self.writes());
        writes.tables.remove(&id);
        writes.added_tables.remove(&id);
        writes.partitions.remove(&id);
        writes.deleted_tables.insert(id);
        Ok(())
    }

    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        let id = &rules::lower_id(id);
        let real = self.real_partitions(id, values).await?;
        let writes = self.writes();
        let keys: BTreeSet<_> = values.iter().map(|values| rules::values_key(values)).collect();
        let added = keys.iter().filter_map(|key| {
            writes.partitions.get(id)?.get(&**key).filter(|written| written.added)?.partition(key)
        });
        Ok(real.into_iter().filter_map(|real| writes.seen(id, real)).chain(added).collect())
    }

    async fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        let (id, limit, cursor) =
            (&rules::lower_id(id), limit.clamp(1, MAX_PAGE), cursor.unwrap_or_default());
        let after = cursor.strip_prefix(ADDED_CURSOR);
        if self.has_real_partitions(id)? && after.is_none() {
            let real_cursor = cursor.strip_prefix(REAL_CURSOR).map(str::to_owned);
            let real = self.real.scan_partitions(id, limit, real_cursor).await?;
            let writes = self.writes();
            let next = match real.next {
                Some(next) => Some(format!("{REAL_CURSOR}{next}")),
                None => writes.partitions.contains_key(id).then(|| ADDED_CURSOR.to_owned()),
            };
            return Ok(Page {
                items: real.items.into_iter().filter_map(|real| writes.seen(id, real)).collect(),
                next,
            });
        }
        let writes = self.writes();
        let rest = (Excluded(after.unwrap_or_default()), Unbounded);
        let rest = writes.partitions.get(id).into_iter().flat_map(|written| written.range::<str, _>(rest));
        let added =
            rest.filter(|(_, written)| written.added).filter_map(|(key, written)| written.partition(key));
        let items: Vec<_> = added.take(limit).collect();
        let next =
            items.get(limit - 1).map(|last| format!("{ADDED_CURSOR}{}", rules::values_key(&last.values)));
        Ok(Page { items, next })
    }

    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        let refuse =
            |exists: bool| exists.then_some((ErrorKind::AlreadyExists, "the partition exists already"));
        self.write("create partitions", id, with_values(partitions), refuse).await
    }

    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        let refuse = |exists: bool| (!exists).then_some((ErrorKind::NotFound, "no such partition"));
        self.write("update partitions", id, with_values(partitions), refuse).await
    }

    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>> {
        self.write("delete partitions", id, values.iter().map(|values| (values, None)).collect(), |_| None)
            .await
    }

    async fn has_partition_index(&self, id: &TableId) -> Result<bool> {
        if self.writes().indexed_tables.contains(id) {
            return Ok(true);
        }
        self.real.has_partition_index(id).await
    }

    async fn keys_are_frozen(&self, id: &TableId) -> Result<bool> {
        Ok(self.has_real_partitions(id)? && self.real.keys_are_frozen(id).await?)
    }

    async fn create_partition_index(&self, table: &Table) -> Result<()> {
        self.writes().indexed_tables.insert(table.id.clone());
        Ok(())
    }
}
