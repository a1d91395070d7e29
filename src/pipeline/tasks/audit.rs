//! The scheduled audit, which makes up for events that were lost.
//!
//! It compares listings with the catalog and reads no file. For each difference it sends the event that should
//! have come, so the repair is an ordinary registration or removal, with the usual retries and holds. Each step
//! does at least one page, and queues its own rest when half of the invocation's time is spent.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::cascade::{self, Swept};
use crate::{
    catalog::table_pages,
    config::DeleteRule,
    copies::{Generation, Stamp, is_rejects_table, reads_copies, revision, root_of},
    error::{Error, ErrorKind, Result},
    hive::{SerDe, open_format},
    message::{AuditStep, FollowUp, OwnMessage},
    model::{Format, ObjectEvent, S3Path, TableId},
    pipeline::{
        context::Context,
        load::{TableSnapshot, load},
        object::{Announced, RoutedObject},
        probe,
        route::{Job, route},
        services::FollowUps,
        slices::slices,
    },
    plan::{PartitionSync, Rules, state::EMPTY_SINCE_KEY},
    store::{ListRequest, Listed, StorageClass},
};

const PAGE: usize = 1_000;
const CALLS_AT_ONCE: usize = 32;
/// With the longest keys, a message stays under SQS's limit.
const OBJECTS_IN_A_MESSAGE: usize = 25;

pub async fn run(cx: &Context, mut step: AuditStep) -> Result<()> {
    loop {
        let rest = match step {
            AuditStep::Start { buckets, prefixes } => return start(cx, &buckets, &prefixes).await,
            AuditStep::Files { prefix, cursor } => {
                let cursor = check_files(cx, &prefix, cursor).await?;
                cursor.is_some().then_some(AuditStep::Files { prefix, cursor })
            }
            AuditStep::StalePartitions { table, cursor } => {
                match cascade::sweep(cx, &table, None, cursor, 1, &PartitionSync::if_stale).await? {
                    Swept::Paused(cursor) => Some(AuditStep::StalePartitions { table, cursor }),
                    Swept::Finished | Swept::Superseded => None,
                }
            }
            AuditStep::EmptyPartitions { table, cursor } => {
                let cursor = check_partitions(cx, &table, cursor).await?;
                cursor.is_some().then_some(AuditStep::EmptyPartitions { table, cursor })
            }
        };
        match rest {
            None => return Ok(()),
            Some(rest) if cx.deadline.is_half_spent() => return queue_steps(cx, vec![rest]).await,
            Some(rest) => step = rest,
        }
    }
}

/// Queues a step for each prefix and table. Both lists are separated by commas, as the template has them.
async fn start(cx: &Context, buckets: &str, prefixes: &str) -> Result<()> {
    let scope: Vec<_> = buckets
        .split(',')
        .flat_map(|bucket| prefixes.split(',').map(move |key| S3Path::new(bucket, key)))
        .collect();
    let is_in_scope = |path: &S3Path| scope.iter().any(|prefix| path.below(prefix).is_some());
    let copies = cx.config.copies.iter().filter(|copies| !is_in_scope(copies));
    let files = |prefix: &S3Path| AuditStep::Files { prefix: prefix.clone(), cursor: None };
    let mut steps: Vec<_> = scope.iter().chain(copies).map(files).collect();

    let sources = cx.config.sources.iter().map(|source| &source.database);
    for database in std::collections::BTreeSet::from_iter(sources.chain([&cx.config.database])) {
        let mut pages = table_pages(cx.catalog(), database);
        while let Some(tables) = pages.try_next().await? {
            for table in tables.iter().filter(|table| !table.partition_keys.is_empty()) {
                let Some(source) =
                    root_of(table).filter(is_in_scope).and_then(|root| cx.config.source_for(&root))
                else {
                    continue;
                };
                // The partitions of copies follow their files.
                let is_in_place =
                    !reads_copies(table) && !is_rejects_table(table) && open_format(table).is_none();
                if is_in_place
                    && source.database == *database
                    && Rules::of(table, source).may_update_partitions
                {
                    steps.push(AuditStep::StalePartitions { table: table.id.clone(), cursor: None });
                    if source.on_delete != DeleteRule::Ignore {
                        steps.push(AuditStep::EmptyPartitions { table: table.id.clone(), cursor: None });
                    }
                }
            }
        }
    }
    queue_steps(cx, steps).await
}

/// Announces the files of one page that the catalog lacks, and the removals that left a copy behind.
async fn check_files(cx: &Context, prefix: &S3Path, cursor: Option<String>) -> Result<Option<String>> {
    let listing = cx.store().list(prefix, ListRequest { cursor, ..ListRequest::deep(PAGE) }).await?;
    let is_copy =
        |file: &Listed| cx.config.copies.as_ref().is_some_and(|copies| file.path.below(copies).is_some());
    let readable = listing
        .objects
        .into_iter()
        .filter(|file| file.size > 0 && file.storage_class != StorageClass::Archive);
    let (copies, files): (Vec<_>, Vec<_>) = readable.partition(is_copy);

    let mut events = ask_each(copies.iter().map(|copy| removal_behind(cx, &copy.path)).collect()).await?;
    let announced = files.iter().enumerate().map(|(position, file)| {
        Announced::new(position, ObjectEvent::created(file.path.clone(), Some(file.size)))
    });
    for group in route(&cx.config, &cx.table_cache, announced.collect()).1 {
        // Which file of a log or which manifest is current is for its own job to say.
        if group.job != Job::Register {
            events.extend(group.objects.iter().map(|object| object.event.clone()));
            continue;
        }
        for slice in slices(cx, &group).await {
            let snapshots = load(cx, &slice.likely_table, &slice.objects, None).await?;
            let checks = slice.objects.iter().map(|object| {
                let snapshot = snapshots.get(&object.position).map(|snapshot| &**snapshot);
                if_lacking(cx, object, &files[object.position].etag, snapshot)
            });
            events.extend(ask_each(checks.collect()).await?);
        }
    }
    announce(cx, &events).await?;
    Ok(listing.next)
}

/// The object's event, unless queries already see the object.
async fn if_lacking(
    cx: &Context,
    object: &RoutedObject,
    etag: &str,
    snapshot: Option<&TableSnapshot>,
) -> Result<Option<ObjectEvent>> {
    let Some(snapshot @ TableSnapshot { table, root, .. }) = snapshot else {
        return Ok(Some(object.event.clone()));
    };
    let mut is_visible = table.partition_keys.is_empty()
        || open_format(table).is_some()
        || snapshot
            .partition(object)
            .is_some_and(|partition| !partition.parameters.contains_key(EMPTY_SINCE_KEY));
    if is_visible
        && let Some(generation) = Generation::in_use(table)
        && let Some(below_root) = object.path().below(root)
    {
        let format = SerDe::of(&table.descriptor, &table.parameters).format().unwrap_or(Format::Parquet);
        let stamp = stamp_of(cx, &generation.copy_of(below_root, format)).await?;
        is_visible = stamp.is_some_and(|stamp| stamp.is_current(etag, revision(table)));
    }
    Ok((!is_visible).then(|| object.event.clone()))
}

/// The removal of the copy's original, if that is gone.
async fn removal_behind(cx: &Context, copy: &S3Path) -> Result<Option<ObjectEvent>> {
    let Some(original) = stamp_of(cx, copy).await?.and_then(|stamp| stamp.original()) else {
        return Ok(None);
    };
    match cx.store().head(&original).await {
        // Another deployment may keep its copies in the same folder.
        Err(error) if error.kind == ErrorKind::Denied => Ok(None),
        head => Ok(head?.is_none().then(|| ObjectEvent::removed(original))),
    }
}

async fn stamp_of(cx: &Context, copy: &S3Path) -> Result<Option<Stamp>> {
    Ok(cx.store().head(copy).await?.and_then(|head| Stamp::read(&head.metadata)))
}

/// Announces a removal in each partition of one page that has no files.
async fn check_partitions(cx: &Context, id: &TableId, cursor: Option<String>) -> Result<Option<String>> {
    let page = match cx.catalog().scan_partitions(id, PAGE, cursor).await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(None),
        page => page?,
    };
    let unmarked = page.items.iter().filter(|partition| !partition.parameters.contains_key(EMPTY_SINCE_KEY));
    let checks = unmarked.map(|partition| async move {
        let is_empty = probe::is_vacated(cx.store(), partition).await?;
        let folder = partition.descriptor.folder();
        Ok(if is_empty { folder.map(|folder| ObjectEvent::removed(folder.join("removed"))) } else { None })
    });
    announce(cx, &ask_each(checks.collect()).await?).await?;
    Ok(page.next)
}

async fn ask_each(
    checks: Vec<impl Future<Output = Result<Option<ObjectEvent>>>>,
) -> Result<Vec<ObjectEvent>> {
    let answers: Vec<_> = stream::iter(checks).buffered(CALLS_AT_ONCE).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

async fn announce(cx: &Context, events: &[ObjectEvent]) -> Result<()> {
    let FollowUps::Queue(queue) = &cx.services.follow_ups else {
        return Err(Error::new(
            ErrorKind::Denied,
            "audit",
            "the lake",
            "a scheduled audit needs the event queue",
        ));
    };
    if !events.is_empty() {
        tracing::info!(count = events.len(), "the audit announced objects that the catalog lacks");
    }
    let message = |objects: &[ObjectEvent]| OwnMessage::Objects { objects: objects.to_vec() }.to_body();
    let bodies: Vec<_> = events.chunks(OBJECTS_IN_A_MESSAGE).map(message).collect();
    queue.send(&bodies, Duration::ZERO).await.into_iter().collect()
}

async fn queue_steps(cx: &Context, steps: Vec<AuditStep>) -> Result<()> {
    let tasks = steps.into_iter().map(FollowUp::Audit).collect();
    cx.scheduler.send_tasks_to_worker(tasks, Duration::ZERO).await.into_iter().collect()
}
