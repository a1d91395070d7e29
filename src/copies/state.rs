//! What a table's parameters say about its copies, and the table at each step of a switch.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::model::{Column, Parameters, S3Path, StorageDescriptor, Table, TableId};

/// The originals' root, on a table whose location is its copies.
const SOURCE_KEY: &str = "registrar.source";
/// A [`SwitchMark`], as JSON.
const SWITCH_KEY: &str = "registrar.switch";
/// A hash of the columns as we last left them. If it no longer fits, a person has changed a name or a type.
const COLUMNS_KEY: &str = "registrar.copied_columns";
/// What the stamps of current copies say.
const REVISION_KEY: &str = "registrar.revision";
/// On a table that we created while copies were configured, and may therefore switch unasked.
const AUTOMATIC_KEY: &str = "registrar.auto_copies";
/// On a rejects table: the name of the table whose rejected rows it holds.
const REJECTS_OF_KEY: &str = "registrar.rejects_of";
/// Engines take these from the table, even for a partition in another format.
const SKIP_PREFIX: &str = "skip.";

/// On a table whose copies are being built, or whose partitions are being pointed at them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SwitchMark {
    /// The folder of the generation that is being built.
    pub into: S3Path,
    /// The token of the chain of tasks that does the work, once one has claimed it.
    pub owner: Option<u64>,
    /// When that chain last reported, in milliseconds since the epoch.
    pub alive_at: u64,
}

impl SwitchMark {
    pub fn of(table: &Table) -> Option<Self> {
        serde_json::from_str(table.parameters.get(SWITCH_KEY)?).ok()
    }

    pub fn store(&self, table: &mut Table) {
        // There is no map whose keys could fail to serialize.
        table.parameters.insert(SWITCH_KEY.to_owned(), serde_json::to_string(self).unwrap_or_default());
    }

    /// Stores the mark of a switch that begins from the table's columns as they are now.
    pub fn begin(&self, table: &mut Table) {
        self.store(table);
        store_column_hash(table);
    }

    /// Whether the table's location is already the new generation.
    pub fn is_flipped(&self, table: &Table) -> bool {
        table.descriptor.folder().as_ref() == Some(&self.into)
    }
}

/// The folder of the table's original files. A view has none.
pub fn root_of(table: &Table) -> Option<S3Path> {
    match table.parameters.get(SOURCE_KEY) {
        _ if table.table_type.ends_with("VIEW") => None,
        Some(root) => S3Path::from_location(root),
        None => table.descriptor.folder(),
    }
}

pub fn reads_copies(table: &Table) -> bool {
    table.parameters.contains_key(SOURCE_KEY)
}

pub fn is_switching(table: &Table) -> bool {
    table.parameters.contains_key(SWITCH_KEY)
}

/// Whether the table is read from copies, or is being switched to them.
pub fn has_copies(table: &Table) -> bool {
    reads_copies(table) || is_switching(table)
}

pub fn is_rejects_table(table: &Table) -> bool {
    table.parameters.contains_key(REJECTS_OF_KEY)
}

pub fn revision(table: &Table) -> u64 {
    table.parameters.get(REVISION_KEY).and_then(|revision| revision.parse().ok()).unwrap_or(0)
}

pub fn mark_automatic(table: &mut Table) {
    table.parameters.insert(AUTOMATIC_KEY.to_owned(), "true".to_owned());
}

pub(super) fn is_automatic(table: &Table) -> bool {
    table.parameters.contains_key(AUTOMATIC_KEY)
}

/// Makes `folder` the table's location, and remembers where its originals are.
pub fn place(table: &mut Table, folder: &S3Path) {
    let root = root_of(table).unwrap_or_default();
    table.parameters.insert(SOURCE_KEY.to_owned(), root.to_string());
    set_location(&mut table.descriptor, folder);
    store_column_hash(table);
}

/// Spark reads the SerDe's `path` in preference to the location.
fn set_location(descriptor: &mut StorageDescriptor, folder: &S3Path) {
    descriptor.location = folder.to_string();
    if let Some(path) = descriptor.serde_parameters.get_mut("path") {
        *path = folder.to_string();
    }
}

/// Whether a person has changed a column's name or type since the copies were planned.
pub fn has_edited_columns(table: &Table) -> bool {
    table.parameters.get(COLUMNS_KEY).is_some_and(|stored| *stored != column_hash(table))
}

/// Called for each of our own changes, so that it is not taken for a person's.
pub fn carry_column_hash(before: &Table, after: &mut Table) {
    if before.parameters.contains_key(COLUMNS_KEY) && !has_edited_columns(before) {
        store_column_hash(after);
    }
}

fn store_column_hash(table: &mut Table) {
    table.parameters.insert(COLUMNS_KEY.to_owned(), column_hash(table));
}

pub fn column_hash(table: &Table) -> String {
    let mut hasher = XxHash64::with_seed(0);
    for column in table.descriptor.columns.iter() {
        hasher.write(format!("{}\0{}\0", column.name, column.ty).as_bytes());
    }
    format!("{:016x}", hasher.finish())
}

/// The table once it reads the generation in `folder`. `next` is its current definition with that generation's
/// columns and format.
pub fn flipped(current: &Table, mut next: Table, folder: &S3Path, revision: u64) -> Table {
    // Until the switch is finished, some partitions may still be text with a header.
    let skips = current.parameters.iter().filter(|(key, _)| key.starts_with(SKIP_PREFIX));
    next.parameters.extend(skips.map(|(key, value)| (key.clone(), value.clone())));
    next.parameters.insert(REVISION_KEY.to_owned(), revision.to_string());
    place(&mut next, folder);
    next
}

/// The table once every partition reads the new generation.
pub fn finished(table: &Table) -> Table {
    let mut finished = table.clone();
    finished.parameters.retain(|key, _| key != SWITCH_KEY && !key.starts_with(SKIP_PREFIX));
    finished
}

/// The table at its originals again, still in its copies' format. It will not be switched again unasked.
pub fn switched_back(table: &Table) -> Table {
    let mut back = table.clone();
    set_location(&mut back.descriptor, &root_of(table).unwrap_or_default());
    let ours = [SOURCE_KEY, SWITCH_KEY, COLUMNS_KEY, REVISION_KEY, AUTOMATIC_KEY];
    back.parameters.retain(|key, _| !ours.contains(&key.as_str()));
    back
}

/// The table of the rows that the copies of `of` could not hold. `parquet` gives the Hive classes.
pub fn rejects_table(
    id: TableId,
    of: &TableId,
    folder: &S3Path,
    columns: Vec<Column>,
    parquet: StorageDescriptor,
) -> Table {
    let parameters = [("EXTERNAL", "TRUE"), ("classification", "parquet"), (REJECTS_OF_KEY, &of.name)];
    Table {
        id,
        table_type: "EXTERNAL_TABLE".to_owned(),
        descriptor: StorageDescriptor { location: folder.to_string(), columns: columns.into(), ..parquet },
        parameters: Parameters::from(parameters.map(|(key, value)| (key.to_owned(), value.to_owned()))),
        ..Table::default()
    }
}
