//! Remembers which table a folder led to. A hint only picks what to read first; the catalog's answer decides.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use foldhash::HashMap;
use tokio::time::Instant;

use super::lock;
use crate::{
    hive::{SerDe, open_format},
    layout::Route,
    model::{Column, Format, S3Path, Table, TableId},
};

const MAX_HINTS: usize = 50_000;
/// Reading a table cannot show that a closer one has been made, so a hint at one above a key's root expires.
const ABOVE_LIFETIME: Duration = Duration::from_secs(300);

pub(super) struct Guess {
    pub id: TableId,
    pub root: S3Path,
    pub keys: Vec<Column>,
    pub format: Option<Format>,
    /// How many columns the table has.
    pub width: Option<usize>,
    pub is_open: bool,
    expires: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Hints(Mutex<HashMap<(String, S3Path), Arc<Guess>>>);

impl Guess {
    pub fn new(id: TableId, root: S3Path, keys: Vec<Column>) -> Self {
        Self { id, root, keys, format: None, width: None, is_open: false, expires: None }
    }
}

impl Hints {
    pub fn guess(&self, path: &S3Path, route: &Route) -> Arc<Guess> {
        let hints = lock(&self.0);
        let deeper = std::iter::successors(path.parent(), S3Path::parent);
        let deeper = deeper.take_while(|folder| !route.fixed_root && folder.key.len() > route.root.key.len());
        let mut key = (route.source.database.clone(), S3Path::default());
        let hinted = deeper.chain([route.root.clone()]).find_map(|folder| {
            key.1 = folder;
            hints.get(&key).filter(|hint| hint.expires.is_none_or(|expires| Instant::now() < expires))
        });
        let id = || TableId::new(&route.source.database, &route.name);
        hinted.cloned().unwrap_or_else(|| Arc::new(Guess::new(id(), route.root.clone(), route.keys.clone())))
    }

    /// Notes that keys with this route belong to the table at `root`.
    pub fn learn(&self, route: &Route, table: &Table, root: &S3Path) {
        let is_above = root.key.len() < route.root.key.len();
        let is_open = open_format(table).is_some();
        let guess = Guess {
            format: SerDe::of(&table.descriptor, &table.parameters).format(),
            width: Some(table.descriptor.columns.len()),
            is_open,
            expires: (is_above && !is_open).then(|| Instant::now() + ABOVE_LIFETIME),
            ..Guess::new(table.id.clone(), root.clone(), table.partition_keys.clone())
        };
        let mut hints = lock(&self.0);
        if hints.len() >= MAX_HINTS {
            hints.clear();
        }
        hints.insert(
            (table.id.database.clone(), if is_above { &route.root } else { root }.clone()),
            Arc::new(guess),
        );
    }

    pub fn forget(&self, id: &TableId) {
        lock(&self.0).retain(|_, hint| hint.id != *id);
    }
}
