//! Deletes the generations that a table has left, once no query can still be reading them.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};

use super::{partitions::repoint_all, target::foreign_file};
use crate::{
    copies::{Generation, Stamp, SwitchMark},
    error::Result,
    message::{Cleanup, FollowUp},
    model::{ObjectEvent, S3Path, TableId},
    pipeline::{context::Context, object::Announced},
    queue::MAX_DELAY,
    store::{ListRequest, list_pages},
};

/// An hour, in steps of SQS's longest delay. Athena ends a query after 30 minutes by default.
const WAITS: u32 = 4;
const DELETES_AT_ONCE: usize = 32;

/// Deletes the generations in `folder` whose numbers are below `before`: in an hour, or now if there is no queue.
pub async fn schedule(cx: &Context, table: &TableId, folder: S3Path, before: u64) -> Result<()> {
    run(cx, Cleanup { table: table.clone(), folder, before, waits: WAITS, after: None }).await
}

pub async fn run(cx: &Context, task: Cleanup) -> Result<()> {
    if task.waits > 0 && cx.scheduler.has_worker_queue() {
        let later = FollowUp::Cleanup(Cleanup { waits: task.waits - 1, ..task });
        return cx.scheduler.send_task_to_worker(later, MAX_DELAY).await;
    }
    let mut kept = Vec::new();
    if let Some(table) = cx.catalog().table(&task.table).await? {
        // A person may have restored an earlier version of the table.
        kept.extend(
            table.descriptor.folder().into_iter().chain(SwitchMark::of(&table).map(|mark| mark.into)),
        );
        if task.after.is_none() && !table.partition_keys.is_empty() {
            repoint_all(cx, &table).await?;
        }
    }
    let kept: Vec<_> = kept.iter().filter_map(|folder| Generation::number_of(&task.folder, folder)).collect();
    let request = ListRequest { start_after: task.after.clone(), ..ListRequest::deep(1000) };
    let mut pages = list_pages(cx.store(), &task.folder, request);
    while let Some(page) = pages.try_next().await? {
        let numbered = page
            .objects
            .iter()
            .filter_map(|object| Some((Generation::number_of(&task.folder, &object.path)?, object)));
        let (old, new): (Vec<_>, Vec<_>) = numbered.partition(|(number, _)| *number < task.before);
        let deletes: Vec<_> =
            (old.iter().filter(|(number, object)| !kept.contains(number) && object.size > 0))
                .map(|(_, object)| delete_if_ours(cx, &object.path))
                .collect();
        stream::iter(deletes).buffer_unordered(DELETES_AT_ONCE).try_collect::<()>().await?;
        // Generations are listed in the order of their numbers.
        if !new.is_empty() {
            break;
        }
        if cx.deadline.is_half_spent() && page.next.is_some() {
            let after = page.objects.last().map(|last| last.path.key.clone()).or(task.after.clone());
            let rest = FollowUp::Cleanup(Cleanup { after, ..task.clone() });
            return cx.scheduler.send_task_to_worker(rest, Duration::ZERO).await;
        }
    }
    Ok(())
}

async fn delete_if_ours(cx: &Context, path: &S3Path) -> Result<()> {
    match cx.store().head(path).await? {
        Some(head) if Stamp::read(&head.metadata).is_some() => {
            cx.store().delete(path, Some(&head.etag)).await
        }
        Some(head) => {
            let file = Announced::new(0, ObjectEvent::created(path.clone(), Some(head.size)));
            cx.report_other_file(file.held(vec![foreign_file(path)]).outcome);
            Ok(())
        }
        None => Ok(()),
    }
}
