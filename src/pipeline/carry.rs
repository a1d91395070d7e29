//! Carries a table's change to the partitions that could not be read under it.
//!
//! The change and its pending mark are one write. A first pass follows at once. A closing pass runs when no
//! invocation can still create a partition from the old columns, and clears the mark.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use foldhash::HashSet;
use tokio::time::Instant;

use super::{FollowUps, batch::Batch, lock, race::racing};
use crate::{
    error::{ErrorKind, Result},
    message::{Cascade, FollowUp, OwnMessage},
    model::{Partition, Table, TableId},
    plan::{
        PartitionSync,
        state::{PENDING_KEY, pending_mark},
    },
    queue::MAX_DELAY,
    report::Change,
};

/// Enough for the ten million partitions that Glue allows a table; a chain that is longer has gone wrong.
const MAX_HOPS: u32 = 2000;
/// The invocation that made the change has verdicts to return, so it leaves the rest to the queue.
const FIRST_PAGES: usize = 2;
const COLUMNS_IN_A_PAGE: usize = 50_000;

/// What this process has done about carries.
#[derive(Default)]
pub(super) struct Carries {
    begun: AtomicU64,
    /// Table, mark, and whether the pass was the closing one.
    resumed: Mutex<HashSet<(TableId, u64, bool)>>,
}

impl Carries {
    pub fn begun(&self) -> u64 {
        self.begun.load(Ordering::SeqCst)
    }

    pub fn begin(&self) {
        self.begun.fetch_add(1, Ordering::SeqCst);
    }
}

pub(super) enum Swept {
    Finished,
    /// The mark has changed, and whoever changed it carries on.
    Superseded,
    Paused(Option<String>),
}

type Mend<'a> = &'a (dyn Fn(&PartitionSync, &Partition) -> Option<Partition> + Sync);

impl Batch<'_> {
    /// The closing pass is queued before the mark is written, so that no crash can leave a mark without one.
    pub(super) async fn mark_pending(&self, table: &mut Table) -> Result<()> {
        let services = &self.registrar.services;
        let mark = (services.clock)().max(pending_mark(table).map_or(0, |earlier| earlier.saturating_add(1)));
        table.parameters.insert(PENDING_KEY.to_owned(), mark.to_string());
        let closing = Cascade { table: table.id.clone(), mark, closing: true, cursor: None, hops: 0 };
        self.send(vec![FollowUp::Cascade(closing)], 2 * services.max_writer_lifetime).await
    }

    /// Starts the carry that this invocation has just marked, or resumes one that seems abandoned.
    pub(super) async fn see_to_carry(&self, table: &Table, just_marked: bool) -> Result<()> {
        let Some(mark) = pending_mark(table) else { return Ok(()) };
        let services = &self.registrar.services;
        let age = Duration::from_millis((services.clock)().saturating_sub(mark));
        let is_abandoned = age > 4 * services.max_writer_lifetime + MAX_DELAY;
        let closing = match services.follow_ups {
            FollowUps::Queue(_) if !just_marked && !is_abandoned => return Ok(()),
            FollowUps::Queue(_) => !just_marked,
            FollowUps::NextEvent => age >= 2 * services.max_writer_lifetime,
            FollowUps::Inline => just_marked || is_abandoned || services.max_writer_lifetime.is_zero(),
        };
        let attempt = (table.id.clone(), mark, closing);
        if lock(&self.registrar.carries.resumed).contains(&attempt) {
            return Ok(());
        }
        let carry = Cascade { table: table.id.clone(), mark, closing, cursor: None, hops: 1 };
        match services.follow_ups {
            FollowUps::Queue(_) if closing => {
                self.send(vec![FollowUp::Cascade(carry)], Duration::ZERO).await?
            }
            FollowUps::Queue(_) => self.carry(carry, FIRST_PAGES).await?,
            FollowUps::Inline if just_marked && !services.max_writer_lifetime.is_zero() => {
                self.carry(Cascade { closing: false, ..carry.clone() }, usize::MAX).await?;
                tokio::time::sleep(services.max_writer_lifetime).await;
                self.carry(carry, usize::MAX).await?;
            }
            _ => self.carry(carry, usize::MAX).await?,
        }
        lock(&self.registrar.carries.resumed).insert(attempt);
        Ok(())
    }

    pub(super) async fn continue_carry(&self, carry: Cascade) -> Result<()> {
        let still_to_wait = (2 * self.registrar.services.max_writer_lifetime).saturating_sub(MAX_DELAY);
        match self.registrar.services.follow_ups {
            FollowUps::Queue(_) if carry.hops == 0 && !still_to_wait.is_zero() => {
                self.send(vec![FollowUp::Cascade(Cascade { hops: 1, ..carry })], still_to_wait).await
            }
            _ => self.carry(carry, usize::MAX).await,
        }
    }

    async fn carry(&self, carry: Cascade, pages: usize) -> Result<()> {
        match self
            .sweep(&carry.table, Some(carry.mark), carry.cursor.clone(), pages, &PartitionSync::if_stale)
            .await?
        {
            Swept::Finished if carry.closing => self.clear_mark(&carry.table, carry.mark).await,
            Swept::Paused(cursor)
                if carry.hops < MAX_HOPS
                    && matches!(self.registrar.services.follow_ups, FollowUps::Queue(_)) =>
            {
                self.send(
                    vec![FollowUp::Cascade(Cascade { cursor, hops: carry.hops + 1, ..carry })],
                    Duration::ZERO,
                )
                .await
            }
            Swept::Paused(_) => {
                tracing::warn!(table = %carry.table, "a schema change has not reached every partition; run `registrar audit --repair`");
                Ok(())
            }
            Swept::Finished | Swept::Superseded => Ok(()),
        }
    }

    /// Rewrites the partitions that `mend` changes, a page at a time, for as long as the table has `mark`.
    pub(super) async fn sweep(
        &self,
        id: &TableId,
        mark: Option<u64>,
        mut cursor: Option<String>,
        pages: usize,
        mend: Mend<'_>,
    ) -> Result<Swept> {
        let current = || async {
            Result::Ok(
                self.catalog().table(id).await?.filter(|table| mark.is_none() || pending_mark(table) == mark),
            )
        };
        let Some(table) = current().await? else { return Ok(Swept::Superseded) };
        let limit = (COLUMNS_IN_A_PAGE / table.descriptor.columns.len().max(1)).clamp(10, 1000);
        let mut may_restart = cursor.is_some();
        for _ in 0..pages {
            let page = match self.catalog().scan_partitions(id, limit, cursor.take()).await {
                // A cursor can expire while its message waits.
                Err(error) if error.kind == ErrorKind::Invalid && std::mem::take(&mut may_restart) => {
                    continue;
                }
                page => page?,
            };
            // Read after the page, so that no partition is newer than the table that it is mended to.
            let Some(table) = current().await? else { return Ok(Swept::Superseded) };
            let mender = PartitionSync::new(&table);
            let mended = page.items.iter().filter_map(|partition| mend(&mender, partition)).collect();
            self.write_in_step(table, mended).await?;
            cursor = page.next;
            if cursor.is_none() {
                return Ok(Swept::Finished);
            }
            if self.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff) {
                break;
            }
        }
        Ok(Swept::Paused(cursor))
    }

    /// Writes partitions that were mended to `table`, and again if the table moved on meanwhile.
    async fn write_in_step(&self, mut table: Table, mut partitions: Vec<Partition>) -> Result<()> {
        let count = partitions.len();
        while !partitions.is_empty() {
            let results = self.catalog().update_partitions(&table.id, &partitions).await;
            results
                .into_iter()
                .filter(|result| !matches!(result, Err(error) if error.kind == ErrorKind::NotFound))
                .collect::<Result<()>>()?;
            let Some(current) = self
                .catalog()
                .table(&table.id)
                .await?
                .filter(|current| current.descriptor != table.descriptor)
            else {
                break;
            };
            let mender = PartitionSync::new(&current);
            partitions = partitions.iter().filter_map(|partition| mender.if_behind(partition)).collect();
            table = current;
        }
        self.changed((count > 0).then_some(Change::PartitionsCascaded { table: table.id, count }));
        Ok(())
    }

    pub(super) async fn clear_mark(&self, id: &TableId, mark: u64) -> Result<()> {
        racing(|| async {
            let Some(mut table) =
                self.catalog().table(id).await?.filter(|table| pending_mark(table) == Some(mark))
            else {
                return Ok(());
            };
            table.parameters.remove(PENDING_KEY);
            self.catalog().update_table(&table).await
        })
        .await
    }

    /// Does nothing where there is no queue; callers then do the work themselves.
    pub(super) async fn send(&self, work: Vec<FollowUp>, delay: Duration) -> Result<()> {
        let FollowUps::Queue(queue) = &self.registrar.services.follow_ups else { return Ok(()) };
        let bodies: Vec<_> = work.into_iter().map(|work| OwnMessage::FollowUp(work).to_body()).collect();
        let sent: Result<()> = if bodies.is_empty() {
            Ok(())
        } else {
            queue.send(&bodies, delay.min(MAX_DELAY)).await.into_iter().collect()
        };
        // No file is to blame for a queue's refusal.
        sent.map_err(|error| crate::error::Error { kind: ErrorKind::Transient, ..error })
    }
}
