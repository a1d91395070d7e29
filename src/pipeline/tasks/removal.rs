//! Removed objects. An event proves nothing, because a new file may have landed since. So each step lists the
//! partition before it writes, and again afterwards.

use std::{borrow::Cow, sync::Arc, time::Duration};

use foldhash::HashSet;
use futures::future::join_all;
use indexmap::IndexMap;

use super::empty_table;
use crate::{
    config::{ConflictRule, DeleteRule, Source},
    copies::{originals_of, repointed},
    error::{ErrorKind, Result},
    hive::open_format,
    message::FollowUp,
    model::{ObjectChange, ObjectEvent, Partition, S3Path, Table, TableId},
    pipeline::{
        context::Context,
        load::{
            Snapshots, TableSnapshot, is_unrelated, load, read_partitions, read_table, with_copied_table,
        },
        object::{Decided, RoutedObject, retry_all},
        probe::{Contents, contents},
        route::{EMPTY_OBJECT, Group, NOT_IN_A_PARTITION, REMOVAL_IGNORED},
        scheduler::{Scheduled, Wait},
        table_cache::CachedTable,
        table_index::split_family,
    },
    plan::{PartitionSync, Rules, state::EMPTY_SINCE_KEY},
};

const PARTITIONS_AT_ONCE: usize = 32;

/// What the removals in one partition came to.
struct Removed {
    /// What became of the partition.
    state: &'static str,
    is_empty: bool,
    /// The objects that are there after all.
    restored: HashSet<S3Path>,
}

/// Returns the verdicts, and the objects that exist although their events say "removed".
pub async fn remove_group(cx: &Context, group: &Group) -> (Vec<Decided>, Vec<Arc<RoutedObject>>) {
    let loading = async {
        match is_unrelated(cx, group).await? {
            true => Ok(Snapshots::default()),
            false => load(cx, &group.likely_table, &group.objects, None).await,
        }
    };
    let snapshots = match loading.await {
        Ok(snapshots) => snapshots,
        Err(error) => return (retry_all(&group.objects, error), Vec::new()),
    };
    let (mut decided, mut restored) = (Vec::new(), Vec::new());
    let mut by_partition = IndexMap::<_, (&TableSnapshot, Vec<_>)>::new();
    let mut perhaps_empty = IndexMap::new();
    for object in &group.objects {
        if let Some(snapshot) = snapshots.get(&object.position)
            && open_format(&snapshot.table).is_none()
        {
            match snapshot.partition_ref(object) {
                Ok(partition_ref) if !partition_ref.values.is_empty() => {
                    by_partition
                        .entry(partition_ref)
                        .or_insert((snapshot, Vec::new()))
                        .1
                        .push(object.clone());
                    continue;
                }
                _ => perhaps_empty.insert(&snapshot.table.id, (&snapshot.table, object.route.source.clone())),
            };
        }
        decided.push(with_copied_table(&snapshots, object.ignored(NOT_IN_A_PARTITION)));
    }
    for some in Vec::from_iter(by_partition).chunks(PARTITIONS_AT_ONCE) {
        let checks = some.iter().map(|(partition_ref, (snapshot, objects))| {
            after_removal(cx, snapshot, &partition_ref.location, objects)
        });
        let results = join_all(checks.collect::<Vec<_>>()).await;
        for ((partition_ref, (snapshot, objects)), result) in some.iter().zip(results) {
            if result.as_ref().is_ok_and(|removed| removed.is_empty) {
                perhaps_empty.insert(&snapshot.table.id, (&snapshot.table, objects[0].route.source.clone()));
            }
            for object in objects {
                let verdict = match &result {
                    Ok(removed) if removed.restored.contains(object.path()) => {
                        restored.push(object.clone());
                        continue;
                    }
                    Ok(removed) => object.ignored(format!("removed; {}", removed.state)),
                    Err(error) => object.retry(error),
                };
                decided.push(verdict.in_table(&snapshot.table, Some(partition_ref)));
            }
        }
    }
    for (table, source) in perhaps_empty.into_values() {
        if let Err(error) = empty_table::refresh(cx, table, &source).await {
            return (retry_all(&group.objects, error), Vec::new());
        }
    }
    (decided, restored)
}

/// Objects that change nothing in the catalog. Their verdicts name the table if it has copies of them to delete.
pub async fn find_copied_tables(cx: &Context, group: &Group) -> Vec<Decided> {
    let verdict = |object: &Arc<RoutedObject>| match object.event.change {
        ObjectChange::Created => object.ignored(EMPTY_OBJECT),
        ObjectChange::Removed => object.ignored(REMOVAL_IGNORED),
    };
    match load(cx, &group.likely_table, &group.objects, None).await {
        Ok(snapshots) => {
            group.objects.iter().map(|object| with_copied_table(&snapshots, verdict(object))).collect()
        }
        Err(error) => retry_all(&group.objects, error),
    }
}

async fn after_removal(
    cx: &Context,
    snapshot: &TableSnapshot,
    location: &S3Path,
    objects: &[Arc<RoutedObject>],
) -> Result<Removed> {
    let source = &objects[0].route.source;
    let registered = registered_partition(cx, snapshot, &objects[0]).await?;
    let location =
        registered.as_ref().and_then(|(table, it)| originals_of(table, it)).unwrap_or(location.clone());
    let found = contents(cx.store(), &location).await?;
    let is_listed = |object: &&Arc<RoutedObject>| found.files.iter().any(|file| file.path == *object.path());
    let mut restored: HashSet<_> = objects.iter().filter(is_listed).map(|it| it.path().clone()).collect();
    let is_empty = found.is_empty;
    let state = match registered {
        Some((table, partition)) => mark_if_empty(cx, &table, &partition, source, found).await?,
        None => {
            // The listing shows only the first files, and one of these may be all that brings the partition back.
            for object in objects {
                if !found.is_empty && restored.is_empty() && cx.store().head(object.path()).await?.is_some() {
                    restored.insert(object.path().clone());
                }
            }
            "no partition is registered there"
        }
    };
    Ok(Removed { state, is_empty, restored })
}

/// The partition that read the object, in this table or in another of its split.
async fn registered_partition<'s>(
    cx: &Context,
    snapshot: &'s TableSnapshot,
    object: &Arc<RoutedObject>,
) -> Result<Option<(Cow<'s, Table>, Partition)>> {
    let partition_in = |snapshot: &TableSnapshot| {
        let partition = snapshot.partition(object)?;
        object.path().below(&originals_of(&snapshot.table, partition)?).map(|_| partition.clone())
    };
    if let Some(partition) = partition_in(snapshot) {
        return Ok(Some((Cow::Borrowed(&snapshot.table), partition)));
    }
    if object.route.source.on_conflict == ConflictRule::Split {
        for id in split_family(&snapshot.table) {
            let expected = CachedTable::new(id, snapshot.root.clone(), snapshot.table.partition_keys.clone());
            if let Some(sibling) = read_table(cx, &expected, std::slice::from_ref(object)).await?
                && let Some(partition) = partition_in(&sibling)
            {
                return Ok(Some((Cow::Owned(sibling.table), partition)));
            }
        }
    }
    Ok(None)
}

/// `found` is what the partition's location held just now. Says what became of the partition.
async fn mark_if_empty(
    cx: &Context,
    table: &Table,
    partition: &Partition,
    source: &Source,
    found: Contents,
) -> Result<&'static str> {
    const HAS_FILES: &str = "the partition still has files";
    if !Rules::of(table, source).may_update_partitions {
        return Ok("the table is not ours to change");
    }
    let earlier_mark = empty_since(partition);
    if !found.is_empty {
        if earlier_mark.is_some() {
            register_again(cx, found);
        }
        return Ok(HAS_FILES);
    }
    let mut marked = partition.clone();
    marked.parameters.insert(EMPTY_SINCE_KEY.to_owned(), earlier_mark.unwrap_or(cx.now()).to_string());

    // Whoever sets a mark has queued its drop first. So a thousand removals from one partition send one message.
    let is_waiting = |since: u64| Duration::from_millis(cx.now().saturating_sub(since)) < source.delete_grace;
    let scheduled = match source.on_delete {
        DeleteRule::Delete if cx.scheduler.is_durable() && earlier_mark.is_some_and(is_waiting) => {
            Scheduled::Queued
        }
        DeleteRule::Delete => schedule_drop(cx, table, marked.clone(), source).await?,
        _ => Scheduled::Never,
    };
    if earlier_mark.is_none() {
        match cx.writer.update_partitions(&table.id, &[(partition.clone(), marked)]).await.pop() {
            Some(Err(error)) if error.kind == ErrorKind::NotFound => return Ok("the partition is gone"),
            written => written.transpose()?,
        };
        let found = contents(cx.store(), &originals_of(table, partition).unwrap_or_default()).await?;
        if !found.is_empty {
            register_again(cx, found);
            return Ok(HAS_FILES);
        }
    }
    Ok(match scheduled {
        Scheduled::Queued => "the partition is empty, and is dropped after its grace period",
        Scheduled::Inline => "the partition was empty",
        Scheduled::Never => "the partition is marked as empty",
    })
}

async fn schedule_drop(
    cx: &Context,
    table: &Table,
    mut marked: Partition,
    source: &Source,
) -> Result<Scheduled> {
    // These columns can be taken from the table again, and could make the message too large.
    let columns = &mut marked.descriptor.columns;
    columns.retain(|column| column.comment.is_some() || !table.descriptor.columns.contains(column));
    let drop = FollowUp::Drop { table: table.id.clone(), partition: marked.into() };
    cx.scheduler.schedule(vec![drop], Wait::Grace(source.delete_grace)).await
}

fn empty_since(partition: &Partition) -> Option<u64> {
    partition.parameters.get(EMPTY_SINCE_KEY).map(|since| since.parse().unwrap_or(0))
}

/// Drops a partition that has kept its mark and stayed empty. However far an earlier attempt got, a location
/// with files ends up registered.
pub async fn drop_partition(cx: &Context, id: &TableId, marked: &Partition) -> Result<()> {
    let Some(table) = cx.catalog().table(id).await? else { return Ok(()) };
    let Some(location) = originals_of(&table, marked) else { return Ok(()) };
    let (Some(source), None) = (cx.config.source_for(&location), open_format(&table)) else { return Ok(()) };
    let current =
        read_partitions(cx.catalog(), id, std::slice::from_ref(&marked.values)).await?.remove(&marked.values);
    let is_due = |current: &Partition| {
        empty_since(current).is_some_and(|since| Some(since) <= empty_since(marked))
            && originals_of(&table, current).as_ref() == Some(&location)
            && source.on_delete == DeleteRule::Delete
            && Rules::of(&table, source).may_update_partitions
    };
    let dropped = match current {
        Some(current) if is_due(&current) && contents(cx.store(), &location).await?.is_empty => {
            cx.writer.delete_partitions(id, std::slice::from_ref(&current)).await?;
            Some(current)
        }
        // The message may have overtaken its mark, whose writer is not going to send another.
        Some(current) if empty_since(&current).is_none() && cx.scheduler.is_durable() => {
            let found = contents(cx.store(), &location).await?;
            return mark_if_empty(cx, &table, &current, source, found).await.map(drop);
        }
        Some(_) => None,
        None => Some(marked.clone()),
    };
    let found = contents(cx.store(), &location).await?;
    if found.is_empty {
        return Ok(());
    }
    if let Some(dropped) = dropped {
        let mut restored = restored_partition(&table, &dropped);
        restored.parameters.remove(EMPTY_SINCE_KEY);
        match cx.writer.create_partitions(&table, &[restored], source.register_with).await.pop() {
            Some(Err(error)) if error.kind != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    register_again(cx, found);
    Ok(())
}

/// The table may have been switched, or switched back, while the drop was waiting.
fn restored_partition(table: &Table, dropped: &Partition) -> Partition {
    repointed(table, dropped).unwrap_or_else(|| PartitionSync::new(table).synced(dropped))
}

/// Registering the files clears the mark, and restores whatever our own write may have undone for them.
fn register_again(cx: &Context, found: Contents) {
    let objects =
        found.files.into_iter().map(|file| ObjectEvent::created(file.path, Some(file.size))).collect();
    cx.scheduler.run_inline(FollowUp::Recheck { objects }, Duration::ZERO);
}
