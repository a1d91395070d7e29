//! Gives a new table its name, and creates it.
//!
//! Every process tries a folder's names in the same order: `orders`, `eu_orders`, `lake_eu_orders`. It passes
//! over a name only when the catalog has shown that another location has it. So two processes that race for one
//! folder ask for the same name, CreateTable refuses one of them, and the folder gets one table.

use std::sync::Mutex;

use super::{
    context::Context,
    loose_files,
    race::lock,
    table_index::TableIndex,
    tasks::copies::target::{Definition, refusal, write_definition},
    turns::{Running, lies_above},
};
use crate::{
    copies::{self, Generation},
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    hive::open_format,
    layout::Route,
    model::{S3Path, Table},
    store::Precondition,
};

/// Creates the table, under the first free name of `named_by` if that is given. The sibling of a split has its
/// name already. The finding says why the table may not be created.
pub(super) async fn create(
    cx: &Context,
    table: &mut Table,
    index: &Mutex<TableIndex>,
    named_by: Option<&Route>,
    with_partition_index: bool,
) -> Result<Result<(), Finding>> {
    let root = named_by.map(|route| route.root.clone()).unwrap_or_default();
    let identity = (root.clone(), named_by.and_then(|route| route.member.clone()));
    {
        let mut index = lock(index);
        if let Some(route) = named_by {
            if index.at(&root, route).is_some() || index.creating.contains(&identity) {
                let why = "the folder has just been given a table";
                return Err(Error::new(ErrorKind::AlreadyExists, "glue:CreateTable", &root, why));
            }
            // An open table reads only the files that its log names.
            if open_format(table).is_none()
                && let Err(overlap) = index.check_overlap(route, &table.partition_keys)
            {
                return Ok(Err(overlap));
            }
            table.id.name = index.free_name(route);
        }
        if let Err(too_many) = index.check_room(cx.config.max_tables) {
            return Ok(Err(too_many));
        }
        index.creating.push(identity.clone());
    }
    let _creating = Creating { index, identity };
    if let Some(refusal) = place_copies(cx, table).await? {
        return Ok(Err(refusal));
    }
    // This comes first, so that no crash can leave the new table under one that is still in use.
    if let Some(route) = named_by {
        loose_files::deprecate_tables_above(cx, index, route.own_folder()).await?;
    }
    cx.writer.create_table(table, with_partition_index).await?;
    lock(index).add_written(table);
    cx.table_cache.forget_index(&table.id.database);
    Ok(Ok(()))
}

/// Lets the table be switched later, and gives one that starts as copies its first generation. Returns the
/// finding if S3 or KMS refuses to store anything there.
async fn place_copies(cx: &Context, table: &mut Table) -> Result<Option<Finding>> {
    let Some(folder) = cx.config.copies.as_ref().filter(|_| open_format(table).is_none()) else {
        return Ok(None);
    };
    copies::mark_automatic(table);
    if !copies::reads_copies(table) {
        return Ok(None);
    }
    if folder.below(&copies::root_of(table).unwrap_or_default()).is_some() {
        let message = format!("The folder for copies, {folder}, lies inside the table's own.");
        let fix = "Move the file into a folder of its own, or set `copies` to a folder outside the table.";
        return Ok(Some(Finding::new(Code::TABLE_OVERLAP, message).with_fix(fix)));
    }
    let generation = Generation::new(folder, &table.id, cx.now());
    copies::place(table, generation.folder());
    match write_definition(cx, &generation, &Definition::new(table.clone()), Precondition::None, None).await {
        Ok(()) => Ok(None),
        Err(error) => refusal(error).map(Some),
    }
}

/// Takes a table out of [`TableIndex::creating`], however the attempt ends.
struct Creating<'a> {
    index: &'a Mutex<TableIndex>,
    identity: (S3Path, Option<String>),
}

impl Drop for Creating<'_> {
    fn drop(&mut self) {
        let creating = &mut lock(self.index).creating;
        if let Some(position) = creating.iter().position(|other| *other == self.identity) {
            creating.swap_remove(position);
        }
    }
}

/// Returns once no earlier group can change the name that a new table for this route would get, or what lies
/// above it. That costs no call unless there is a rival.
pub(super) async fn wait_for_turn(cx: &Context, route: &Route) -> Result<()> {
    let mut rivals = cx.turns.rivals(route);
    if rivals.is_empty() {
        return Ok(());
    }
    let index = cx.table_indexes.get(&route.source.database, None).await?;
    loop {
        let next = {
            let index = lock(&index);
            let needs_table = |route: &Route| index.at(&route.root, route).is_none();
            let name = index.free_name(route);
            rivals.iter().position(|Running { first, .. }| {
                let other = &first.route;
                needs_table(route)
                    && needs_table(other)
                    && (lies_above(other, route) || other.likely_names().any(|own| own == name))
            })
        };
        let Some(next) = next else { return Ok(()) };
        drop(rivals.remove(next).end.lock().await);
    }
}
