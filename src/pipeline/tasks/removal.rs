//! Removed objects. An event proves nothing, because a new file may have landed since. So each step lists the
//! partition before it writes, and again afterwards.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use indexmap::IndexMap;

use crate::{
    config::{ConflictRule, DeleteRule, Source},
    error::{ErrorKind, Result},
    hive::open_format,
    message::FollowUp,
    model::{ObjectEvent, Partition, Table, TableId},
    pipeline::{
        context::Context,
        load::{TableSnapshot, load, read_partitions, read_table},
        object::{Decided, RoutedObject, retry_all},
        probe::{Contents, contents},
        route::{Group, NOT_IN_A_PARTITION},
        scheduler::{Scheduled, Wait},
        table_cache::CachedTable,
        table_index::split_family,
    },
    plan::{PartitionSync, Rules, state::EMPTY_SINCE_KEY},
};

const PARTITIONS_AT_ONCE: usize = 32;

pub async fn remove_group(cx: &Context, group: &Group) -> Vec<Decided> {
    let snapshots = match load(cx, &group.likely_table, &group.objects, None).await {
        Ok(snapshots) => snapshots,
        Err(error) => return retry_all(&group.objects, error),
    };
    let mut decided = Vec::new();
    let mut by_partition = IndexMap::<_, (&TableSnapshot, Vec<_>)>::new();
    for object in &group.objects {
        if let Some(snapshot) = snapshots.get(&object.position)
            && open_format(&snapshot.table).is_none()
            && let Ok(partition_ref) = snapshot.partition_ref(object)
            && !partition_ref.values.is_empty()
        {
            by_partition.entry(partition_ref).or_insert((snapshot, Vec::new())).1.push(object.clone());
        } else {
            decided.push(object.ignored(NOT_IN_A_PARTITION));
        }
    }
    for some in Vec::from_iter(by_partition).chunks(PARTITIONS_AT_ONCE) {
        let checks = some.iter().map(|(_, (snapshot, objects))| after_removal(cx, snapshot, &objects[0]));
        let states = join_all(checks.collect::<Vec<_>>()).await;
        for ((partition_ref, (snapshot, objects)), state) in some.iter().zip(states) {
            let verdicts = objects.iter().map(|object| match &state {
                Ok(state) => object.ignored(format!("removed; {state}")),
                Err(error) => object.retry(error),
            });
            decided.extend(verdicts.map(|verdict| verdict.in_table(&snapshot.table, Some(partition_ref))));
        }
    }
    decided
}

/// Finds the partition that read the object, in this table or in another of its split. Says what became of it.
async fn after_removal(
    cx: &Context,
    snapshot: &TableSnapshot,
    object: &Arc<RoutedObject>,
) -> Result<&'static str> {
    let source = &*object.route.source;
    let partition_in = |snapshot: &TableSnapshot| {
        let partition = snapshot.partition(object)?;
        object.path().below(&partition.descriptor.folder()?).map(|_| partition.clone())
    };
    if let Some(partition) = partition_in(snapshot) {
        return mark_if_empty(cx, &snapshot.table, &partition, source).await;
    }
    if source.on_conflict == ConflictRule::Split {
        for id in split_family(&snapshot.table) {
            let expected = CachedTable::new(id, snapshot.root.clone(), snapshot.table.partition_keys.clone());
            if let Some(sibling) = read_table(cx, &expected, std::slice::from_ref(object)).await?
                && let Some(partition) = partition_in(&sibling)
            {
                return mark_if_empty(cx, &sibling.table, &partition, source).await;
            }
        }
    }
    Ok("no partition is registered there")
}

async fn mark_if_empty(
    cx: &Context,
    table: &Table,
    partition: &Partition,
    source: &Source,
) -> Result<&'static str> {
    const MARKED: &str = "the partition is marked as empty";
    if !Rules::of(table, source).may_update_partitions {
        return Ok("the table is not ours to change");
    }
    let location = partition.descriptor.folder().unwrap_or_default();
    let mut found = contents(cx.store(), &location).await?;
    let mut marked = partition.clone();
    if found.is_empty && !marked.parameters.contains_key(EMPTY_SINCE_KEY) {
        marked.parameters.insert(EMPTY_SINCE_KEY.to_owned(), cx.now().to_string());
        match cx.writer.update_partitions(&table.id, &[(partition.clone(), marked.clone())]).await.pop() {
            Some(Err(error)) if error.kind == ErrorKind::NotFound => return Ok("the partition is gone"),
            written => written.transpose()?,
        };
        found = contents(cx.store(), &location).await?;
    }
    if !found.is_empty {
        if marked.parameters.contains_key(EMPTY_SINCE_KEY) {
            register_again(cx, found);
        }
        return Ok("the partition still has files");
    }
    if source.on_delete != DeleteRule::Delete {
        return Ok(MARKED);
    }
    // These columns can be taken from the table again, and could make the message too large.
    marked
        .descriptor
        .columns
        .retain(|column| column.comment.is_some() || !table.descriptor.columns.contains(column));
    let drop = FollowUp::Drop { table: table.id.clone(), partition: marked.into() };
    Ok(match cx.scheduler.schedule(vec![drop], Wait::Grace(source.delete_grace)).await? {
        Scheduled::Queued => "the partition is empty, and is dropped after its grace period",
        Scheduled::Inline => "the partition was empty",
        Scheduled::Never => MARKED,
    })
}

/// Drops a partition that has kept its mark and stayed empty. However far an earlier attempt got, a location
/// with files ends up registered.
pub async fn drop_partition(cx: &Context, id: &TableId, marked: &Partition) -> Result<()> {
    let (Some(table), Some(location)) = (cx.catalog().table(id).await?, marked.descriptor.folder()) else {
        return Ok(());
    };
    let (Some(source), None) = (cx.config.source_for(&location), open_format(&table)) else { return Ok(()) };
    let current =
        read_partitions(cx.catalog(), id, std::slice::from_ref(&marked.values)).await?.remove(&marked.values);
    let is_due = |current: &Partition| {
        current.parameters.get(EMPTY_SINCE_KEY) == marked.parameters.get(EMPTY_SINCE_KEY)
            && current.descriptor.location == marked.descriptor.location
            && source.on_delete == DeleteRule::Delete
            && Rules::of(&table, source).may_update_partitions
    };
    let dropped = match current {
        Some(current) if is_due(&current) && contents(cx.store(), &location).await?.is_empty => {
            cx.writer.delete_partitions(id, std::slice::from_ref(&current)).await?;
            Some(current)
        }
        Some(_) => None,
        None => Some(marked.clone()),
    };
    let found = contents(cx.store(), &location).await?;
    if found.is_empty {
        return Ok(());
    }
    if let Some(dropped) = dropped {
        let mut restored = PartitionSync::new(&table).mended(&dropped);
        restored.parameters.remove(EMPTY_SINCE_KEY);
        match cx.writer.create_partitions(&table, &[restored], source.register_with).await.pop() {
            Some(Err(error)) if error.kind != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    register_again(cx, found);
    Ok(())
}

/// Registering the files clears the mark, and restores whatever our own write may have undone for them.
fn register_again(cx: &Context, found: Contents) {
    let objects =
        found.files.into_iter().map(|file| ObjectEvent::created(file.path, Some(file.size))).collect();
    cx.scheduler.run_inline(FollowUp::Recheck { objects }, Duration::ZERO);
}
