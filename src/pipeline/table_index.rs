//! A database's tables by location, which Glue cannot look up. Read at most once an invocation,
//! unless a race is lost.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use foldhash::HashMap;
use futures::TryStreamExt;
use tokio::time::Instant;

use super::race::lock;
use crate::{
    catalog::{Catalog, table_pages},
    copies::root_of,
    error::Result,
    finding::{Code, Finding},
    hive::open_format,
    layout::{self, Route},
    model::{Column, Format, S3Path, Table, TableId},
    plan::{Owner, state::InferenceState, table_layout},
};

#[derive(Clone)]
pub(super) struct IndexedTable {
    pub id: TableId,
    pub root: S3Path,
    member: Option<String>,
    pub keys: Vec<Column>,
    pub owner: Owner,
    pub is_open: bool,
    /// Shares its location with the table that it was split from.
    pub is_split: bool,
    /// We made it, with no partition keys, from the files that lay directly in its folder.
    pub is_from_loose_files: bool,
    pub is_deprecated: bool,
}

/// Holds only what the catalog has confirmed.
#[derive(Default)]
pub(super) struct TableIndex {
    by_root: BTreeMap<S3Path, Vec<IndexedTable>>,
    /// Every name, including those of views, with its table's owner.
    names: HashMap<String, Owner>,
    /// The roots and members for which this invocation is waiting for CreateTable's answer.
    pub creating: Vec<(S3Path, Option<String>)>,
    /// What this invocation has written, and when. A scan that was under way may have missed it.
    written: Vec<(Instant, IndexedTable)>,
}

pub(super) type SharedIndex = Arc<Mutex<TableIndex>>;

#[derive(Default)]
struct Database {
    index: SharedIndex,
    /// When the last scan began. The lock is held during a scan, so that callers share it.
    scanned: tokio::sync::Mutex<Option<Instant>>,
}

/// The indexes that one invocation has read, by database.
pub(super) struct TableIndexes {
    catalog: Arc<dyn Catalog>,
    databases: Mutex<HashMap<String, Arc<Database>>>,
}

impl TableIndexes {
    pub fn new(catalog: Arc<dyn Catalog>) -> Self {
        Self { catalog, databases: Mutex::default() }
    }

    /// The database as it was at some time after `since`, or else at any time in this invocation.
    pub async fn get(&self, name: &str, since: Option<Instant>) -> Result<SharedIndex> {
        let database = lock(&self.databases).entry(name.to_owned()).or_default().clone();
        let mut scanned = database.scanned.lock().await;
        if scanned.is_some_and(|started| since.is_none_or(|since| started > since)) {
            return Ok(database.index.clone());
        }
        let (started, mut fresh) = (Instant::now(), TableIndex::default());
        let mut pages = table_pages(&*self.catalog, name);
        while let Some(tables) = pages.try_next().await? {
            tables.iter().for_each(|table| fresh.add(table));
        }
        let mut index = lock(&database.index);
        for (_, table) in index.written.iter().filter(|(time, _)| *time >= started) {
            fresh.insert(table.clone());
        }
        fresh.creating = std::mem::take(&mut index.creating);
        (*index, *scanned) = (fresh, Some(started));
        Ok(database.index.clone())
    }
}

impl IndexedTable {
    fn of(table: &Table) -> Option<Self> {
        Some(Self {
            id: table.id.clone(),
            root: root_of(table)?,
            member: table_layout::member(table).map(str::to_owned),
            keys: table.partition_keys.clone(),
            owner: Owner::of(table),
            is_open: open_format(table).is_some(),
            is_split: is_split(table),
            is_from_loose_files: table_layout::is_from_loose_files(table),
            is_deprecated: table_layout::deprecation(table).is_some(),
        })
    }
}

impl TableIndex {
    fn add(&mut self, table: &Table) {
        match IndexedTable::of(table) {
            Some(entry) => self.insert(entry),
            None => drop(self.names.insert(table.id.name.clone(), Owner::of(table))),
        }
    }

    fn insert(&mut self, entry: IndexedTable) {
        self.names.insert(entry.id.name.clone(), entry.owner);
        let entries = self.by_root.entry(entry.root.clone()).or_default();
        entries.retain(|other| other.id != entry.id);
        entries.push(entry);
    }

    /// Notes a table that the catalog has just created or updated.
    pub fn add_written(&mut self, table: &Table) {
        if let Some(entry) = IndexedTable::of(table) {
            self.written.push((Instant::now(), entry.clone()));
            self.insert(entry);
        }
    }

    /// The table in use at exactly this folder; of several, the one that the route names, then ours.
    pub fn at(&self, folder: &S3Path, route: &Route) -> Option<&IndexedTable> {
        let entries = self
            .in_use_at(folder)
            .filter(|entry| !entry.is_split && route.may_join(folder, entry.member.as_deref()));
        entries.min_by_key(|entry| (entry.id.name != route.name, entry.owner, &entry.id.name))
    }

    fn in_use_at(&self, folder: &S3Path) -> impl Iterator<Item = &IndexedTable> + use<'_> {
        self.by_root.get(folder).into_iter().flatten().filter(|entry| !entry.is_deprecated)
    }

    /// A Hive table at this folder that could be used again.
    pub fn deprecated_at(&self, folder: &S3Path) -> Option<&IndexedTable> {
        self.by_root.get(folder)?.iter().find(|entry| entry.is_deprecated && entry.is_from_loose_files)
    }

    /// The tables in use that have a folder to themselves, at or below this one.
    pub fn at_or_below<'d>(&'d self, root: &'d S3Path) -> impl Iterator<Item = &'d IndexedTable> {
        self.by_root
            .range(root..)
            .take_while(|(other, _)| other.below(root).is_some())
            .flat_map(|(_, entries)| entries)
            .filter(|entry| !entry.is_deprecated && entry.member.is_none())
    }

    /// The tables in use that have a folder to themselves above a path, the closest first.
    pub fn above(&self, path: &S3Path) -> impl Iterator<Item = &IndexedTable> + use<'_> {
        std::iter::successors(path.parent(), S3Path::parent)
            .flat_map(|folder| self.in_use_at(&folder))
            .filter(|entry| entry.member.is_none())
    }

    /// Whether the folder lies in one that engines skip below some table's location.
    pub fn hides(&self, folder: &S3Path) -> bool {
        self.above(folder).any(|table| !table_layout::is_visible_from(&table.root, folder))
    }

    pub fn free_name(&self, route: &Route) -> String {
        route.names().find(|name| !self.names.contains_key(name)).unwrap_or_else(|| route.name.clone())
    }

    /// Whether the name is in use by anything but a split at this root.
    pub fn gives_name_to_another(&self, name: &str, root: &S3Path) -> bool {
        self.names.contains_key(name)
            && !self.in_use_at(root).any(|entry| entry.is_split && entry.id.name == name)
    }

    /// Refuses a table that would read another's files. `sales/dt=1/` may stand beside the table
    /// `sales/archive/`, because a word never becomes one of its partitions.
    pub fn check_overlap(&self, route: &Route, keys: &[Column]) -> Result<(), Finding> {
        let root = &route.root;
        // These read only the partitions that their layout gives them, and a table further down keeps its files.
        if route.member.is_some() || (route.fixed_keys && !route.fixed_root && !keys.is_empty()) {
            return Ok(());
        }
        let takes_words = keys.is_empty() || route.fixed_root;
        let would_read = |table: &&IndexedTable| {
            let first_folder = table.root.below(root).and_then(|rest| rest.split('/').next());
            table.root != *root
                && table_layout::is_visible_from(root, &table.root)
                && (takes_words || first_folder.is_some_and(layout::starts_partitions))
        };
        let Some(below) = self.at_or_below(root).find(would_read) else { return Ok(()) };
        let fix = format!(
            "Move the file into a folder of its own. If the two should be one table, run `registrar drop {}` \
             and give the prefix a source with `table`.",
            below.id
        );
        Err(table_layout::overlap(root, &below.root).with_fix(fix))
    }

    pub fn check_room(&self, max_tables: usize) -> Result<(), Finding> {
        let ours = self.names.values().filter(|owner| **owner == Owner::Ours).count() + self.creating.len();
        if ours < max_tables {
            return Ok(());
        }
        let message =
            format!("The database already has {ours} tables of ours, and `max_tables` is {max_tables}.");
        Err(Finding::new(Code::TOO_MANY_TABLES, message))
    }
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
