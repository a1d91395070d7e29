//! Finds the table that each object belongs to, and reads it together with the objects' partitions.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt, future};
use indexmap::{IndexMap, IndexSet};
use tokio::time::Instant;

use super::{
    context::Context,
    object::{Decided, RoutedObject},
    race::{lock, retry_lost_races},
    route::Group,
    table_cache::CachedTable,
    table_index::{IndexedTable, SharedIndex, is_split},
};
use crate::{
    catalog::{Catalog, partition_pages},
    copies::{has_copies, originals_in, root_of},
    error::{Error, ErrorKind, Result},
    finding::Finding,
    hive::open_format,
    layout::{self, Named, PartitionRef},
    model::{Column, Partition, S3Path, Table, TableId},
    plan::{Owner, PartitionValues, table_layout},
};

/// Glue may return a page with no partitions and a cursor.
const MAX_EMPTY_PAGES: usize = 10;

/// A table as it was read, with the partitions of the objects that it was read for.
pub(super) struct TableSnapshot {
    pub table: Table,
    pub root: S3Path,
    /// By the object's position.
    partition_refs: PartitionRefs,
    pub partitions: HashMap<PartitionValues, Partition>,
    /// How many cascades this process had begun before the read.
    pub cascades_before: u64,
}

type PartitionRefs = HashMap<usize, Result<PartitionRef, Finding>>;

/// The table of each object that has one, by the object's position.
pub(super) type Snapshots = HashMap<usize, Arc<TableSnapshot>>;

impl TableSnapshot {
    /// The finding says why the object's key does not fit the table's partition keys.
    pub fn partition_ref(&self, object: &RoutedObject) -> Result<PartitionRef, Finding> {
        match self.partition_refs.get(&object.position) {
            Some(partition_ref) => partition_ref.clone(),
            None => object.route.fit(object.path(), &self.root, &self.table.partition_keys),
        }
    }

    /// The object's partition, if it is registered.
    pub fn partition(&self, object: &RoutedObject) -> Option<&Partition> {
        self.partitions.get(&self.partition_refs.get(&object.position)?.as_ref().ok()?.values)
    }
}

/// Names the table in a verdict that was reached without it, if it has copies. Then an object that is gone or
/// empty has its copy deleted.
pub(super) fn with_copied_table(snapshots: &Snapshots, decided: Decided) -> Decided {
    match snapshots.get(&decided.position) {
        Some(snapshot) if decided.table.is_none() && has_copies(&snapshot.table) => {
            let partition_ref =
                snapshot.partition_refs.get(&decided.position).and_then(|it| it.as_ref().ok());
            decided.in_table(&snapshot.table, partition_ref)
        }
        _ => decided,
    }
}

/// `since` is when a race was last lost. What was read about the database before then cannot be trusted.
pub(super) async fn load(
    cx: &Context,
    likely_table: &CachedTable,
    objects: &[Arc<RoutedObject>],
    mut since: Option<Instant>,
) -> Result<Snapshots> {
    retry_lost_races(|| try_load(cx, likely_table, objects, since.replace(Instant::now()))).await
}

async fn try_load(
    cx: &Context,
    likely_table: &CachedTable,
    objects: &[Arc<RoutedObject>],
    since: Option<Instant>,
) -> Result<Snapshots> {
    if let Some(snapshot) = read_table(cx, likely_table, objects).await?
        && !is_split(&snapshot.table)
    {
        return Ok(assign(cx, snapshot, objects));
    }
    cx.table_cache.forget(&likely_table.id);
    let mut by_table = IndexMap::<TableId, (IndexedTable, Vec<_>)>::new();
    let mut plain_folders = HashMap::default();
    for object in objects {
        if let Some(table) = closest_table(cx, object, since, &mut plain_folders).await? {
            by_table.entry(table.id.clone()).or_insert((table, Vec::new())).1.push(object.clone());
        }
    }
    let mut snapshots = Snapshots::default();
    for (IndexedTable { id, root, keys, .. }, objects) in by_table.into_values() {
        let moved = Error::new(ErrorKind::Conflict, "glue:GetTable", &id, "the table was dropped or moved");
        let snapshot = read_table(cx, &CachedTable::new(id, root, keys), &objects).await?.ok_or(moved)?;
        snapshots.extend(assign(cx, snapshot, &objects));
    }
    Ok(snapshots)
}

/// The expected table, if it is in use at the expected root. That takes one round trip when its keys are as expected,
/// because the partitions are asked for at the same time as the table.
pub(super) async fn read_table(
    cx: &Context,
    expected: &CachedTable,
    objects: &[Arc<RoutedObject>],
) -> Result<Option<TableSnapshot>> {
    let cascades_before = cx.cascades.begun();
    let fit = |keys: &[Column]| -> PartitionRefs {
        let fit_one = |object: &RoutedObject| object.route.fit(object.path(), &expected.root, keys);
        objects.iter().map(|object| (object.position, fit_one(object))).collect()
    };
    let mut partition_refs = fit(&expected.keys);
    let asked = if expected.is_open { Vec::new() } else { distinct_values(objects, &partition_refs) };
    let (table, early) =
        tokio::join!(cx.catalog().table(&expected.id), read_partitions(cx.catalog(), &expected.id, &asked));
    let is_expected = |table: &Table| {
        root_of(table).as_ref() == Some(&expected.root)
            && table_layout::deprecation(table).is_none()
            && objects.iter().all(|object| object.route.may_join(&expected.root, table_layout::member(table)))
    };
    let Some(table) = table?.filter(is_expected) else { return Ok(None) };
    if table.partition_keys != expected.keys {
        partition_refs = fit(&table.partition_keys);
    }
    let wanted =
        if open_format(&table).is_some() { Vec::new() } else { distinct_values(objects, &partition_refs) };
    let partitions = match early {
        Ok(partitions) if wanted == asked => partitions,
        Err(error) if wanted == asked && !error.is_lost_race() => return Err(error),
        // The keys were others, or the table was created between the two reads.
        _ => read_partitions(cx.catalog(), &expected.id, &wanted).await?,
    };
    Ok(Some(TableSnapshot {
        table,
        root: expected.root.clone(),
        partition_refs,
        partitions,
        cascades_before,
    }))
}

pub(super) async fn read_partitions(
    catalog: &dyn Catalog,
    id: &TableId,
    values: &[PartitionValues],
) -> Result<HashMap<PartitionValues, Partition>> {
    let partitions = if values.is_empty() { Vec::new() } else { catalog.partitions(id, values).await? };
    Ok(partitions.into_iter().map(|partition| (partition.values.clone(), partition)).collect())
}

fn assign(cx: &Context, snapshot: TableSnapshot, objects: &[Arc<RoutedObject>]) -> Snapshots {
    let mut roots = HashSet::default();
    for object in objects.iter().filter(|object| roots.insert(&object.route.root)) {
        cx.table_cache.remember(&object.route, &snapshot.table, &snapshot.root);
    }
    let snapshot = Arc::new(snapshot);
    objects.iter().map(|object| (object.position, snapshot.clone())).collect()
}

/// Whether the objects are pictures or the like that no table reads. Once the process has seen the database,
/// that takes one call: a table created for their folder since then would have its first free name.
pub(super) async fn is_unrelated(cx: &Context, group: &Group) -> Result<bool> {
    let is_picture = |object: &Arc<RoutedObject>| {
        layout::named(object.path()) == Named::NotData && !object.route.is_described() && !object.force_sync
    };
    if group.likely_table.is_remembered() || !group.objects.iter().all(is_picture) {
        return Ok(false);
    }
    let route = &group.objects[0].route;
    let database = &route.source.database;
    let is_outside = |index: &SharedIndex| {
        group.objects.iter().all(|object| lock(index).above(object.path()).next().is_none())
    };
    if let Some(index) = cx.table_cache.recent_index(database).filter(is_outside) {
        let id = TableId::new(database, lock(&index).free_name(route));
        if cx.catalog().table(&id).await?.is_none() {
            return Ok(true);
        }
    }
    let index = cx.table_indexes.get(database, None).await?;
    cx.table_cache.remember_index(database, &index);
    Ok(is_outside(&index))
}

/// The closest table around the object that it can belong to. `plain_folders` keeps the answers of
/// [`has_plain_folders`], which costs a call.
async fn closest_table(
    cx: &Context,
    object: &RoutedObject,
    since: Option<Instant>,
    plain_folders: &mut HashMap<TableId, bool>,
) -> Result<Option<IndexedTable>> {
    let route = &object.route;
    let index = cx.table_indexes.get(&route.source.database, since).await?;
    for folder in std::iter::successors(object.path().parent(), S3Path::parent) {
        let Some(table) = lock(&index).at(&folder, route).cloned() else { continue };
        let belongs = if table.is_open || folder == route.root {
            true
        } else if route.fixed_root {
            false
        } else if folder.key.len() > route.root.key.len() {
            true
        } else if table.keys.is_empty() {
            // One that we made from loose files gives way to the tables in its subfolders.
            !table.is_from_loose_files
        } else if !could_be_partition(object, &table) {
            false
        } else if let Some(&known) = plain_folders.get(&table.id) {
            known
        } else {
            let has_them = has_plain_folders(cx.catalog(), &table).await?;
            plain_folders.insert(table.id.clone(), has_them);
            has_them
        };
        if belongs {
            return Ok(Some(table));
        }
    }
    Ok(None)
}

/// Whether the table's partitions start with a word, as `sales/eu/` does. If they are `sales/dt=1/` or
/// `sales/2024/`, then `sales/archive/` is not one of them.
async fn has_plain_folders(catalog: &dyn Catalog, table: &IndexedTable) -> Result<bool> {
    let pages = partition_pages(catalog, &table.id, 10).take(MAX_EMPTY_PAGES);
    let mut filled = pages.try_filter(|page| future::ready(!page.is_empty()));
    let Some(partitions) = filled.try_next().await? else { return Ok(table.owner != Owner::Ours) };
    let mut folders = partitions.iter().filter_map(|partition| {
        Some(
            originals_in(&table.id, &table.root, partition)?
                .below(&table.root)?
                .split('/')
                .next()?
                .to_owned(),
        )
    });
    Ok(folders.any(|folder| !layout::starts_partitions(&folder) && !layout::is_export_id(&folder)))
}

/// For a table above the key's own root: the key fits, and does not name the table's keys further down.
fn could_be_partition(object: &RoutedObject, table: &IndexedTable) -> bool {
    object.route.fit(object.path(), &table.root, &table.keys).is_ok_and(|partition_ref| {
        let below = object.path().below(&partition_ref.location).unwrap_or_default();
        let mut names = below.split('/').filter_map(|folder| Some(folder.split_once('=')?.0));
        !names.any(|name| table.keys.iter().any(|key| key.name.eq_ignore_ascii_case(name)))
    })
}

fn distinct_values(objects: &[Arc<RoutedObject>], partition_refs: &PartitionRefs) -> Vec<PartitionValues> {
    let fitting = objects.iter().filter_map(|object| partition_refs.get(&object.position)?.as_ref().ok());
    let values = fitting.map(|partition_ref| &partition_ref.values).filter(|values| !values.is_empty());
    values.collect::<IndexSet<_>>().into_iter().cloned().collect()
}

pub(super) async fn existing_table(cx: &Context, id: &TableId) -> Result<Table> {
    let missing = || Error::new(ErrorKind::NotFound, "glue:GetTable", id, "there is no such table");
    cx.catalog().table(id).await?.ok_or_else(missing)
}

/// `Conflict` unless the catalog still has this version of the table.
pub(super) async fn confirm_unchanged(cx: &Context, table: &Table) -> Result<()> {
    match cx.catalog().table(&table.id).await? {
        Some(current) if current.version == table.version => Ok(()),
        _ => Err(Error::new(ErrorKind::Conflict, "glue:GetTable", &table.id, "the table has changed")),
    }
}

/// How many partitions to scan at once. Each repeats its table's columns, so a wide table gets short pages.
pub(super) fn partition_page_size(table: &Table) -> usize {
    const COLUMNS_IN_A_PAGE: usize = 50_000;
    (COLUMNS_IN_A_PAGE / table.descriptor.columns.len().max(1)).clamp(10, 1000)
}
