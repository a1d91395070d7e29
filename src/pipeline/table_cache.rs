//! Remembers which table a folder led to. That only picks what to read first; the catalog's answer decides.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use foldhash::HashMap;
use tokio::time::Instant;

use super::race::lock;
use crate::{
    hive::{SerDe, open_format},
    layout::Route,
    model::{Column, Format, S3Path, Table, TableId},
};

const MAX_ENTRIES: usize = 50_000;
/// Say that `sales/eu/` led to the table at `sales/`. Someone may later create a table at `sales/eu/`, and
/// reading `sales` would never show that, so such an entry expires.
const OUTER_TABLE_LIFETIME: Duration = Duration::from_secs(300);

/// Enough of a table to ask for it, its partitions and its files' samples all at once.
pub(super) struct CachedTable {
    pub id: TableId,
    pub root: S3Path,
    pub keys: Vec<Column>,
    pub format: Option<Format>,
    pub column_count: Option<usize>,
    /// Whether it is an Iceberg, Delta or Hudi table.
    pub is_open: bool,
    expires: Option<Instant>,
}

/// By database and folder.
#[derive(Default)]
pub(super) struct TableCache(Mutex<HashMap<(String, S3Path), Arc<CachedTable>>>);

impl CachedTable {
    pub fn new(id: TableId, root: S3Path, keys: Vec<Column>) -> Self {
        Self { id, root, keys, format: None, column_count: None, is_open: false, expires: None }
    }
}

impl TableCache {
    /// The closest table that is remembered around the path, or else the one that its key implies.
    pub fn likely_table(&self, path: &S3Path, route: &Route) -> Arc<CachedTable> {
        let entries = lock(&self.0);
        let below_root = std::iter::successors(path.parent(), S3Path::parent)
            .take_while(|folder| !route.fixed_root && folder.key.len() > route.root.key.len());
        let mut key = (route.source.database.clone(), S3Path::default());
        let cached = below_root.chain([route.root.clone()]).find_map(|folder| {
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
            expires: (is_outer && !is_open).then(|| Instant::now() + OUTER_TABLE_LIFETIME),
            ..CachedTable::new(table.id.clone(), root.clone(), table.partition_keys.clone())
        };
        let folder = if is_outer { &route.root } else { root };
        let mut entries = lock(&self.0);
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert((table.id.database.clone(), folder.clone()), Arc::new(entry));
    }

    pub fn forget(&self, id: &TableId) {
        lock(&self.0).retain(|_, entry| entry.id != *id);
    }
}
