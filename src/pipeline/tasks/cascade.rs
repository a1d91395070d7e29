//! Cascades a table's change to the partitions that could not be read under it, as Hive's `CASCADE` does.
//!
//! The change and a pending mark are one write, and a first pass over the partitions follows at once. But another
//! invocation may have read the old columns just before, and add a partition with them just after. So a final
//! pass runs when every such invocation has ended, and clears the mark.

use std::time::Duration;

use crate::{
    copies,
    error::{ErrorKind, Result},
    message::{Cascade, FollowUp},
    model::{Partition, Table, TableId},
    pipeline::{
        context::Context, load::partition_page_size, race::retry_lost_races, scheduler::Wait,
        tasks::copies::if_stray,
    },
    plan::{
        PartitionSync,
        state::{PENDING_KEY, pending_mark},
    },
    report::Change,
};

/// Enough for the ten million partitions that Glue allows a table; a chain that is longer has gone wrong.
const MAX_HOPS: u32 = 2000;
/// The invocation that made the change has verdicts to return, so it leaves further pages to the queue.
const FIRST_PAGES: usize = 2;

pub enum Swept {
    Finished,
    /// The mark has changed, and whoever changed it carries on.
    Superseded,
    Paused(Option<String>),
}

/// Gives a partition as it should be, if it has to change.
type Rewrite<'a> = &'a (dyn Fn(&PartitionSync, &Partition) -> Option<Partition> + Sync);

/// Updates a table. With `cascade`, the same write sets the pending mark, and the caller calls [`start`] next.
pub async fn update_table(cx: &Context, before: &Table, after: &mut Table, cascade: bool) -> Result<()> {
    copies::carry_column_hash(before, after);
    if !cascade {
        return cx.writer.update_table(before, after).await;
    }
    let mark = cx.now().max(pending_mark(after).map_or(0, |earlier| earlier.saturating_add(1)));
    after.parameters.insert(PENDING_KEY.to_owned(), mark.to_string());
    let final_pass = Cascade { table: after.id.clone(), mark, is_final: true, cursor: None, hops: 0 };
    // Scheduled before the mark is written, so that no crash can leave a mark without its final pass.
    cx.scheduler.schedule(vec![FollowUp::Cascade(final_pass)], Wait::OtherWriters).await?;
    cx.writer.update_table(before, after).await?;
    cx.cascades.begin();
    Ok(())
}

/// Runs the first pass for the mark that this invocation has just set.
pub async fn start(cx: &Context, table: &Table) -> Result<()> {
    let final_pass_is_next = !cx.scheduler.is_durable() && cx.scheduler.delay(Wait::OtherWriters).is_zero();
    match pending_mark(table) {
        Some(mark) if !final_pass_is_next => run_pass(cx, pass(table, mark, false)).await,
        _ => Ok(()),
    }
}

/// Takes over the cascade of a mark that someone else set, if nothing says that they will finish it.
pub async fn resume(cx: &Context, table: &Table) -> Result<()> {
    let Some(mark) = pending_mark(table) else { return Ok(()) };
    let is_overdue = Duration::from_millis(cx.now().saturating_sub(mark)) >= cx.scheduler.overdue_after();
    let pass = pass(table, mark, is_overdue);
    match (cx.scheduler.is_durable(), is_overdue) {
        _ if cx.cascades.is_done(&pass) => Ok(()),
        (true, false) => Ok(()),
        (true, true) => {
            cx.scheduler.schedule(vec![FollowUp::Cascade(pass.clone())], Wait::Nothing).await?;
            cx.cascades.set_done(&pass);
            Ok(())
        }
        (false, _) => run_pass(cx, pass).await,
    }
}

/// Runs a pass that was scheduled.
pub async fn run(cx: &Context, pass: Cascade) -> Result<()> {
    run_pages(cx, pass, usize::MAX).await
}

fn pass(table: &Table, mark: u64, is_final: bool) -> Cascade {
    Cascade { table: table.id.clone(), mark, is_final, cursor: None, hops: 1 }
}

async fn run_pass(cx: &Context, pass: Cascade) -> Result<()> {
    let pages = if cx.scheduler.is_durable() { FIRST_PAGES } else { usize::MAX };
    run_pages(cx, pass.clone(), pages).await?;
    cx.cascades.set_done(&pass);
    Ok(())
}

async fn run_pages(cx: &Context, pass: Cascade, pages: usize) -> Result<()> {
    match sweep(cx, &pass.table, Some(pass.mark), pass.cursor.clone(), pages, &PartitionSync::if_stale)
        .await?
    {
        Swept::Finished if pass.is_final => clear_mark(cx, &pass.table, pass.mark).await,
        Swept::Finished | Swept::Superseded => Ok(()),
        Swept::Paused(cursor) if pass.hops < MAX_HOPS && cx.scheduler.is_durable() => {
            let rest = FollowUp::Cascade(Cascade { cursor, hops: pass.hops + 1, ..pass });
            cx.scheduler.schedule(vec![rest], Wait::Nothing).await.map(drop)
        }
        Swept::Paused(_) => {
            tracing::warn!(table = %pass.table, "a schema change has not reached every partition; run `registrar audit --repair`");
            Ok(())
        }
    }
}

/// Rewrites partitions a page at a time. Given a `mark`, it stops when the table no longer has that mark.
pub async fn sweep(
    cx: &Context,
    id: &TableId,
    mark: Option<u64>,
    mut cursor: Option<String>,
    pages: usize,
    rewrite: Rewrite<'_>,
) -> Result<Swept> {
    let current_table = || async {
        let table = cx.catalog().table(id).await?;
        Result::Ok(table.filter(|table| mark.is_none() || pending_mark(table) == mark))
    };
    let Some(table) = current_table().await? else { return Ok(Swept::Superseded) };
    let limit = partition_page_size(&table);
    let mut may_restart = cursor.is_some();
    for _ in 0..pages {
        let page = match cx.catalog().scan_partitions(id, limit, cursor.take()).await {
            // A cursor can expire while its message waits.
            Err(error) if error.kind == ErrorKind::Invalid && std::mem::take(&mut may_restart) => continue,
            page => page?,
        };
        // Read after the page, so that no partition is set back to a table that is older than it.
        let Some(table) = current_table().await? else { return Ok(Swept::Superseded) };
        let sync = PartitionSync::new(&table);
        let rewritten = page
            .items
            .iter()
            .filter(|partition| !is_left_behind(cx, &table, partition))
            .filter_map(|partition| rewrite(&sync, partition))
            .collect();
        write_partitions(cx, table, rewritten).await?;
        cursor = page.next;
        if cursor.is_none() {
            return Ok(Swept::Finished);
        }
        if cx.deadline.is_near() {
            break;
        }
    }
    Ok(Swept::Paused(cursor))
}

/// Whether the partition reads originals while its table reads copies, or the other way round. It is in another
/// format than the table, and the switch will repoint it.
fn is_left_behind(cx: &Context, table: &Table, partition: &Partition) -> bool {
    if_stray(cx, table, partition).is_some()
}

/// Writes partitions that match `table`, and writes them again if the table changed meanwhile.
///
/// A partition that the catalog refuses for good is reported and skipped, so that it cannot hold up the others.
async fn write_partitions(cx: &Context, mut table: Table, mut partitions: Vec<Partition>) -> Result<()> {
    let mut count = None;
    while !partitions.is_empty() {
        let results = cx.catalog().update_partitions(&table.id, &partitions).await;
        for (partition, result) in std::mem::take(&mut partitions).into_iter().zip(results) {
            match result {
                Ok(()) => partitions.push(partition),
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) if error.refuses_the_item() => cx.writer.record([Change::PartitionSkipped {
                    table: table.id.clone(),
                    values: partition.values,
                    location: partition.descriptor.location,
                    reason: error.to_string(),
                }]),
                Err(error) => return Err(error),
            }
        }
        count.get_or_insert(partitions.len());
        match cx.catalog().table(&table.id).await? {
            Some(current) if current.descriptor != table.descriptor => table = current,
            _ => break,
        }
        let sync = PartitionSync::new(&table);
        partitions = partitions
            .iter()
            .filter(|partition| !is_left_behind(cx, &table, partition))
            .filter_map(|partition| sync.if_behind(partition))
            .collect();
    }
    cx.writer.record(
        count.filter(|&count| count > 0).map(|count| Change::PartitionsCascaded { table: table.id, count }),
    );
    Ok(())
}

pub async fn clear_mark(cx: &Context, id: &TableId, mark: u64) -> Result<()> {
    retry_lost_races(|| async {
        match cx.catalog().table(id).await? {
            Some(mut table) if pending_mark(&table) == Some(mark) => {
                table.parameters.remove(PENDING_KEY);
                cx.catalog().update_table(&table).await
            }
            _ => Ok(()),
        }
    })
    .await
}
