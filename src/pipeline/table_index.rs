//! A database's tables by location, which Glue cannot look up. Read at most once an invocation,
//! unless a race is lost.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use foldhash::{HashMap, HashSet};
use tokio::time::Instant;

use super::race::lock;
use crate::{
    catalog::Catalog,
    error::{ErrorKind, Result},
    finding::{Code, Finding},
    hive::open_format,
    layout::Route,
    model::{Column, Format, S3Path, Table, TableId},
    plan::{Owner, state::InferenceState, table_layout},
};

#[derive(Clone)]
pub(super) struct IndexedTable {
    pub id: TableId,
    pub root: S3Path,
    pub keys: Vec<Column>,
    pub owner: Owner,
    pub is_open: bool,
    /// Shares its location with the table that it was split from.
    pub is_split: bool,
}

#[derive(Default)]
pub(super) struct TableIndex {
    by_root: BTreeMap<S3Path, Vec<IndexedTable>>,
    names: HashSet<String>,
    /// How many of the tables are ours.
    ours: usize,
}

pub(super) type SharedIndex = Arc<Mutex<TableIndex>>;

/// An index with the time at which its scan began. The lock is held during a scan, so that callers share it.
type Scan = tokio::sync::Mutex<Option<(Instant, SharedIndex)>>;

/// The indexes that one invocation has read, by database.
pub(super) struct TableIndexes {
    catalog: Arc<dyn Catalog>,
    scans: Mutex<HashMap<String, Arc<Scan>>>,
}

impl TableIndexes {
    pub fn new(catalog: Arc<dyn Catalog>) -> Self {
        Self { catalog, scans: Mutex::default() }
    }

    /// The database as it was at some time after `since`, or else at any time in this invocation.
    pub async fn get(&self, database: &str, since: Option<Instant>) -> Result<SharedIndex> {
        let scan = lock(&self.scans).entry(database.to_owned()).or_default().clone();
        let mut scan = scan.lock().await;
        if let Some((started, index)) = &*scan
            && since.is_none_or(|since| *started > since)
        {
            return Ok(index.clone());
        }
        let (started, mut index, mut cursor) = (Instant::now(), TableIndex::default(), None);
        loop {
            let page = match self.catalog.tables(database, cursor).await {
                Err(error) if error.kind == ErrorKind::NotFound => break,
                page => page?,
            };
            page.items.iter().for_each(|table| index.add(table));
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(scan.insert((started, Arc::new(Mutex::new(index)))).1.clone())
    }
}

impl TableIndex {
    pub fn add(&mut self, table: &Table) {
        let owner = Owner::of(table);
        self.names.insert(table.id.name.clone());
        self.ours += usize::from(owner == Owner::Ours);
        if let Some(root) = root_of(table) {
            let (id, keys) = (table.id.clone(), table.partition_keys.clone());
            let entry = IndexedTable {
                id,
                root: root.clone(),
                keys,
                owner,
                is_open: open_format(table).is_some(),
                is_split: is_split(table),
            };
            self.by_root.entry(root).or_default().push(entry);
        }
    }

    /// The table at exactly this folder; of several, the one that the route names, then ours.
    pub fn at(&self, folder: &S3Path, route: &Route) -> Option<&IndexedTable> {
        let entries = self.by_root.get(folder)?.iter().filter(|entry| !entry.is_split);
        entries.min_by_key(|entry| (entry.id.name != route.name, entry.owner, &entry.id.name))
    }

    pub fn at_or_below<'d>(&'d self, root: &'d S3Path) -> impl Iterator<Item = &'d IndexedTable> {
        self.by_root
            .range(root..)
            .take_while(|(other, _)| other.below(root).is_some())
            .flat_map(|(_, entries)| entries)
    }

    /// Whether the folder lies in one that engines skip below some table's location.
    pub fn hides(&self, folder: &S3Path) -> bool {
        std::iter::successors(folder.parent(), S3Path::parent)
            .any(|above| self.by_root.contains_key(&above) && !table_layout::is_visible_from(&above, folder))
    }

    pub fn free_name(&self, route: &Route) -> String {
        route.names().find(|name| !self.names.contains(name)).unwrap_or_else(|| route.name.clone())
    }

    /// Whether the name is in use by anything but a split at this root.
    pub fn gives_name_to_another(&self, name: &str, root: &S3Path) -> bool {
        let mut here = self.by_root.get(root).into_iter().flatten();
        self.names.contains(name) && !here.any(|entry| entry.is_split && entry.id.name == name)
    }

    pub fn allows(&self, root: &S3Path, max_tables: usize) -> Result<(), Finding> {
        if let Some(below) = self
            .at_or_below(root)
            .find(|entry| entry.root != *root && table_layout::is_visible_from(root, &entry.root))
        {
            let fix = format!(
                "Move the file into a folder of its own. If the two should be one table, drop {} first.",
                below.id
            );
            return Err(table_layout::overlap(root, &below.root.to_string()).with_fix(fix));
        }
        self.has_room(max_tables)
    }

    pub fn has_room(&self, max_tables: usize) -> Result<(), Finding> {
        let message = format!(
            "The database already has {} tables of ours, and `max_tables` is {max_tables}.",
            self.ours
        );
        if self.ours < max_tables { Ok(()) } else { Err(Finding::new(Code::TOO_MANY_TABLES, message)) }
    }
}

/// The folder whose files the table reads; a view has none.
pub(super) fn root_of(table: &Table) -> Option<S3Path> {
    table.descriptor.folder().filter(|_| !table.table_type.ends_with("VIEW"))
}

pub(super) fn is_split(table: &Table) -> bool {
    InferenceState::split_from(table).is_some()
}

/// The table that takes the files of this format under `on_conflict = "split"`.
pub(super) fn sibling_id(main: &TableId, format: Format) -> TableId {
    TableId::new(&main.database, format!("{}_{format}", main.name))
}

/// The other tables that a split of this one may have.
pub(super) fn split_family(table: &Table) -> Vec<TableId> {
    let main_name = InferenceState::split_from(table).unwrap_or_else(|| table.id.name.clone());
    let main = TableId::new(&table.id.database, main_name);
    let siblings = crate::format::all().map(|format| sibling_id(&main, format));
    siblings.chain([main.clone()]).filter(|id| *id != table.id).collect()
}
