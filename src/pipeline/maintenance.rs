//! Changes to a whole table that a person asks for.

use super::{context::Context, load::existing_table, race::retry_lost_races, switch_command, tasks::cascade};
use crate::{
    config::{Config, Source},
    copies::{reads_copies, root_of},
    error::{Error, ErrorKind, Result},
    hive::open_format,
    model::{Partition, Table, TableId},
    plan::{self, PartitionSync, Rules, state::pending_mark},
};

/// Whether the partition's descriptor has fallen behind the table's in a way that misreads or fails.
pub fn is_stale(table: &Table, partition: &Partition) -> bool {
    PartitionSync::new(table).if_stale(partition).is_some()
}

pub(super) async fn sync_partitions(cx: &Context, id: &TableId) -> Result<()> {
    let table = existing_table(cx, id).await?;
    if !Rules::of(&table, source_of(&cx.config, &table)).may_update_partitions
        || open_format(&table).is_some()
    {
        return Ok(());
    }
    cascade::sweep(cx, id, None, None, usize::MAX, &PartitionSync::if_stale).await?;
    match pending_mark(&table) {
        Some(mark) => cascade::clear_mark(cx, id, mark).await,
        None => Ok(()),
    }
}

pub(super) async fn adopt(cx: &Context, id: &TableId, release: bool) -> Result<()> {
    alter_table(cx, id, |table| match release {
        true => Ok(Some((plan::released(table), false))),
        false if open_format(table).is_some() || root_of(table).is_none() => {
            let why = "a view, a link or an open table belongs to its own engine";
            Err(Error::new(ErrorKind::Invalid, "adopt", id, why))
        }
        false => Ok(Some((plan::adopted(table), false))),
    })
    .await
}

pub(super) async fn apply_type_overrides(cx: &Context, id: &TableId) -> Result<()> {
    let table = existing_table(cx, id).await?;
    if reads_copies(&table) {
        // Copies have their types in them, so they are written again before the table changes.
        return match plan::with_type_overrides(&table, source_of(&cx.config, &table)) {
            Some(_) => switch_command::switch_to_copies(cx, id).await,
            None => Ok(()),
        };
    }
    alter_table(cx, id, |table| match open_format(table) {
        Some(_) => Ok(None),
        None => Ok(plan::with_type_overrides(table, source_of(&cx.config, table))),
    })
    .await
}

/// `alter` gives the new table, and whether the change must cascade to the partitions.
async fn alter_table(
    cx: &Context,
    id: &TableId,
    alter: impl Fn(&Table) -> Result<Option<(Table, bool)>>,
) -> Result<()> {
    // Inside the loop, a missing table would count as a lost race and be asked for again and again.
    existing_table(cx, id).await?;
    retry_lost_races(|| async {
        let before = existing_table(cx, id).await?;
        let Some((mut after, cascades)) = alter(&before)?.filter(|(after, _)| *after != before) else {
            return Ok(());
        };
        cascade::update_table(cx, &before, &mut after, cascades).await?;
        if cascades { cascade::start(cx, &after).await } else { Ok(()) }
    })
    .await
}

fn source_of<'a>(config: &'a Config, table: &Table) -> &'a Source {
    root_of(table).and_then(|root| config.source_for(&root)).unwrap_or(config.default_source())
}
