//! Marks a table as deprecated while it has no files, as a crawler does. The table stays, and its next file
//! clears the mark.

use std::sync::Arc;

use foldhash::HashSet;

use crate::{
    config::Source,
    copies::root_of,
    error::Result,
    model::Table,
    pipeline::{
        context::Context, load::Snapshots, object::RoutedObject, probe::contents, race::retry_lost_races,
    },
    plan::{Rules, state::DEPRECATED_SINCE_KEY},
};

/// Each write is followed by another listing, in case a file came or went meanwhile.
const MAX_WRITES: usize = 3;

fn is_marked(table: &Table) -> bool {
    table.parameters.contains_key(DEPRECATED_SINCE_KEY)
}

/// Sets or clears the mark by what a listing shows. An event proves nothing, since it may be late or repeated.
pub async fn refresh(cx: &Context, table: &Table, source: &Source) -> Result<()> {
    let Some(root) = root_of(table) else { return Ok(()) };
    if !Rules::of(table, source).may_update_partitions {
        return Ok(());
    }
    let mut has_mark = is_marked(table);
    for _ in 0..MAX_WRITES {
        let is_empty = contents(cx.store(), &root).await?.is_empty;
        if is_empty == has_mark {
            break;
        }
        retry_lost_races(|| async {
            let Some(before) = cx.catalog().table(&table.id).await? else { return Ok(()) };
            if is_marked(&before) == is_empty {
                return Ok(());
            }
            let mut after = before.clone();
            after.parameters.remove(DEPRECATED_SINCE_KEY);
            after
                .parameters
                .extend(is_empty.then(|| (DEPRECATED_SINCE_KEY.to_owned(), cx.now().to_string())));
            cx.writer.update_table(&before, &after).await
        })
        .await?;
        has_mark = is_empty;
    }
    Ok(())
}

/// For new objects: refreshes those of their tables that have the mark.
pub async fn clear_marks(cx: &Context, snapshots: &Snapshots, objects: &[Arc<RoutedObject>]) -> Result<()> {
    let mut seen = HashSet::default();
    for object in objects {
        if let Some(snapshot) = snapshots.get(&object.position)
            && is_marked(&snapshot.table)
            && seen.insert(&snapshot.table.id)
        {
            refresh(cx, &snapshot.table, &object.route.source).await?;
        }
    }
    Ok(())
}
