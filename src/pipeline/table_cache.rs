//! Remembers which table a folder led to. That only picks what to read first; the catalog's answer decides.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use foldhash::{HashMap, HashSet};
use tokio::time::Instant;

use super::{race::lock, table_index::SharedIndex};
use crate::{
    copies,
    hive::{SerDe, open_format},
    layout::Route,
    model::{Column, Format, S3Path, Table, TableId},
    plan::table_layout,
};

const MAX_ENTRIES: usize = 50_000;
/// Say that `sales/eu/` led to the table at `sales/`. Someone may later create a table at `sales/eu/`, and
/// reading `sales` would never show that, so such an entry expires.
const OUTER_TABLE_LIFETIME: Duration = Duration::from_secs(300);
/// For this long, a picture may be ignored in a subfolder of a table that another process has just created.
const INDEX_LIFETIME: Duration = Duration::from_secs(60);

/// Enough of a table to ask for it, its partitions and its files' samples all at once.
pub(super) struct CachedTable {
    pub id: TableId,
    pub root: S3Path,
    pub keys: Vec<Column>,
    pub format: Option<Format>,
    pub column_count: Option<usize>,
    /// Whether it is an Iceberg, Delta or Hudi table.
    pub is_open: bool,
    pub reads_copies: bool,
    expires: Option<Instant>,
}

/// A database, a folder, and which of the tables there is meant if they share it.
type Place = (String, S3Path, Option<String>);

#[derive(Default)]
pub(super) struct TableCache {
    tables: Mutex<HashMap<Place, Arc<CachedTable>>>,
    /// By database, each with the time at which it expires.
    indexes: Mutex<HashMap<String, (Instant, SharedIndex)>>,
    /// Tables that were found to keep their lack of keys, although some files are in folders such as `2024/`.
    unpartitioned: Mutex<HashSet<TableId>>,
}

impl CachedTable {
    pub fn new(id: TableId, root: S3Path, keys: Vec<Column>) -> Self {
        Self {
            id,
            root,
            keys,
            format: None,
            column_count: None,
            is_open: false,
            reads_copies: false,
            expires: None,
        }
    }

    /// Whether the table has been read before, as opposed to guessed from a key.
    pub fn is_remembered(&self) -> bool {
        self.column_count.is_some()
    }
}

impl TableCache {
    /// The closest table that is remembered around the path, or else the one that its key implies.
    pub fn likely_table(&self, path: &S3Path, route: &Route) -> Arc<CachedTable> {
        let entries = lock(&self.tables);
        let below_root = std::iter::successors(path.parent(), S3Path::parent)
            .take_while(|folder| !route.fixed_root && folder.key.len() > route.root.key.len());
        let mut key = (route.source.database.clone(), S3Path::default(), None);
        let cached = below_root.chain([route.root.clone()]).find_map(|folder| {
            key.2 = route.member.clone().filter(|_| folder == route.root);
            key.1 = folder;
            entries.get(&key).filter(|entry| entry.expires.is_none_or(|expires| Instant::now() < expires))
        });
        cached.cloned().unwrap_or_else(|| {
            let id = TableId::new(&route.source.database, &route.name);
            Arc::new(CachedTable::new(id, route.root.clone(), route.keys.clone()))
        })
    }

    /// Notes that keys with this route belong to the table at `root`.
    pub fn remember(&self, route: &Route, table: &Table, root: &S3Path) {
        let is_outer = root.key.len() < route.root.key.len();
        let is_open = open_format(table).is_some();
        let entry = CachedTable {
            format: SerDe::of(&table.descriptor, &table.parameters).format(),
            column_count: Some(table.descriptor.columns.len()),
            is_open,
            reads_copies: copies::reads_copies(table),
            expires: (is_outer && !is_open).then(|| Instant::now() + OUTER_TABLE_LIFETIME),
            ..CachedTable::new(table.id.clone(), root.clone(), table.partition_keys.clone())
        };
        let folder = if is_outer { &route.root } else { root };
        let mut entries = lock(&self.tables);
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(
            (table.id.database.clone(), folder.clone(), table_layout::member(table).map(str::to_owned)),
            Arc::new(entry),
        );
    }

    pub fn forget(&self, id: &TableId) {
        lock(&self.tables).retain(|_, entry| entry.id != *id);
        lock(&self.unpartitioned).remove(id);
    }

    /// The database as an invocation saw it a short time ago.
    pub fn recent_index(&self, database: &str) -> Option<SharedIndex> {
        let indexes = lock(&self.indexes);
        indexes.get(database).filter(|(expires, _)| Instant::now() < *expires).map(|(_, index)| index.clone())
    }

    pub fn remember_index(&self, database: &str, index: &SharedIndex) {
        lock(&self.indexes).insert(database.to_owned(), (Instant::now() + INDEX_LIFETIME, index.clone()));
    }

    pub fn forget_index(&self, database: &str) {
        lock(&self.indexes).remove(database);
    }

    pub fn stays_unpartitioned(&self, id: &TableId) -> bool {
        lock(&self.unpartitioned).contains(id)
    }

    pub fn keep_unpartitioned(&self, id: &TableId) {
        lock(&self.unpartitioned).insert(id.clone());
    }
}
