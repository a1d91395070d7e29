//! Runs a switch or a rebuild that has begun: copies every file, points the table at the copies, and catches up.
//!
//! While the mark is on the table, each new or removed file is reconciled by its own event. The passes here cover
//! the files from before, and the writers that read the table before it was marked or flipped.

use std::time::Duration;

use futures::future::try_join_all;
use indexmap::{IndexMap, IndexSet};

use super::{
    cleanup,
    flip::flip,
    partitions,
    reconcile::{CLOCK_MARGIN_MS, Reconciled, reconcile},
    rejects,
    survey::{self, Depth, Member, Page},
    target::{Target, foreign_file},
};
use crate::{
    config::ReadFrom,
    copies::{self, Generation, SwitchMark},
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    layout::PartitionRef,
    message::{FollowUp, Switch, SwitchPass},
    model::{ObjectEvent, S3Path, Table},
    pipeline::{
        context::Context,
        event_details,
        load::read_partitions,
        object::Announced,
        race::{MAX_ROUNDS, back_off, retry_lost_races},
        scheduler::Wait,
        tasks::announce,
    },
    plan::PartitionValues,
    queue::MAX_DELAY,
    report::{CopyDrift, CopyDriftKind},
};

/// At seven minutes a hop, about ten days. A chain that is longer has gone wrong, and its mark goes stale.
const MAX_HOPS: u32 = 2000;
/// Longer than a message can be delayed or hidden between two of its deliveries.
const STALE_AFTER_MS: u64 = 2 * 3_600_000;
const REPORT_EVERY_MS: u64 = 600_000;
const FILES_AT_ONCE: usize = 32;
/// Larger files are converted one at a time, so that each has the whole core and its time can be judged.
const BYTES_AT_ONCE: u64 = 64 << 20;

enum Progress {
    Next(SwitchPass, Option<String>),
    /// The rest needs a fresh invocation.
    Paused(Option<String>),
    /// The table is switched, or a finding says why the switch cannot go on.
    Ended,
}

impl Progress {
    /// The next page of this pass if it has one, and otherwise the next pass.
    fn after(pass: SwitchPass, next_page: Option<String>, next_pass: SwitchPass) -> Self {
        Self::Next(if next_page.is_some() { pass } else { next_pass }, next_page)
    }
}

/// Sees to it that the table's switch, if it has one, is being run. A command runs it to its end.
pub async fn resume(cx: &Context, table: &Table, takes_over: bool) -> Result<()> {
    let Some(mark) = SwitchMark::of(table) else { return Ok(()) };
    let task = Switch::new(table.id.clone(), mark.into.clone(), fastrand::u64(..));
    if !cx.scheduler.has_worker_queue() {
        let _one_at_a_time = cx.switch_runs.lock(&table.id).await;
        return run(cx, Switch { takes_over: true, ..task }).await;
    }
    if takes_over || is_unattended(cx, &mark) {
        cx.scheduler
            .send_task_to_worker(FollowUp::Switch(Switch { takes_over, ..task }), Duration::ZERO)
            .await?;
    }
    Ok(())
}

fn is_unattended(cx: &Context, mark: &SwitchMark) -> bool {
    mark.owner.is_none() || cx.now().saturating_sub(mark.alive_at) > STALE_AFTER_MS
}

pub async fn run(cx: &Context, mut task: Switch) -> Result<()> {
    let (mut is_fresh, mut lost_races) = (true, 0);
    while let Some((table, mark)) = retry_lost_races(|| claim(cx, &task)).await? {
        if mark.into != task.into {
            // A person's edit made the switch start again.
            task = Switch::new(task.table, mark.into.clone(), task.token);
        }
        task.takes_over = false;
        let progress = match step(cx, &table, &mark, &mut task, is_fresh).await {
            Err(error) if error.is_lost_race() && lost_races < MAX_ROUNDS => {
                lost_races += 1;
                back_off(lost_races).await;
                continue;
            }
            progress => progress?,
        };
        lost_races = 0;
        let (pass, after, mut pauses) = match progress {
            Progress::Ended => return Ok(()),
            Progress::Next(pass, after) => (pass, after, cx.deadline.is_half_spent()),
            Progress::Paused(after) => (task.pass, after, true),
        };
        let mut delay = Duration::ZERO;
        if pass == SwitchPass::FinalRepoint && task.pass != pass {
            // No function runs for longer than SQS's longest delay, so by then every writer has seen the new table.
            (delay, pauses) = (MAX_DELAY, true);
        }
        (task.pass, task.after, is_fresh) = (pass, after, false);
        if pauses && cx.scheduler.has_worker_queue() {
            if task.hops >= MAX_HOPS {
                return Err(Error::new(
                    ErrorKind::Transient,
                    "switch",
                    &task.table,
                    "it has not ended after 2,000 invocations",
                ));
            }
            let rest = FollowUp::Switch(Switch { hops: task.hops + 1, ..task });
            return cx.scheduler.send_task_to_worker(rest, delay).await;
        }
        if !delay.is_zero() {
            tokio::time::sleep(cx.scheduler.delay(Wait::OtherWriters)).await;
        }
    }
    Ok(())
}

/// The table and its mark, if this chain of tasks owns the mark or wins the compare-and-swap for it.
async fn claim(cx: &Context, task: &Switch) -> Result<Option<(Table, SwitchMark)>> {
    let Some(mut table) = cx.catalog().table(&task.table).await? else { return Ok(None) };
    let Some(mut mark) = SwitchMark::of(&table) else { return Ok(None) };
    let is_owner = mark.owner == Some(task.token);
    if !is_owner && !task.takes_over && !is_unattended(cx, &mark) {
        return Ok(None);
    }
    if !is_owner || cx.now().saturating_sub(mark.alive_at) > REPORT_EVERY_MS {
        (mark.owner, mark.alive_at) = (Some(task.token), cx.now());
        mark.store(&mut table);
        cx.catalog().update_table(&table).await?;
        let Some(claimed) = cx.catalog().table(&task.table).await? else { return Ok(None) };
        table = claimed;
    }
    Ok(SwitchMark::of(&table).filter(|mark| mark.owner == Some(task.token)).map(|mark| (table, mark)))
}

/// Does one page of the task's pass.
async fn step(
    cx: &Context,
    table: &Table,
    mark: &SwitchMark,
    task: &mut Switch,
    is_fresh: bool,
) -> Result<Progress> {
    use SwitchPass::*;
    let after = task.after.clone();
    if let Some(staged) = Target::staged(cx, table).await? {
        return match task.pass {
            FindForeign => find_foreign(cx, table, after.as_deref()).await,
            // A type changed during the pass, so the copies from before that are written again.
            Flip if staged.definition.revision != task.revision && !staged.definition.sealed => {
                Ok(Progress::Next(Copy, None))
            }
            Flip => flip(cx, table, &staged).await.map(|()| Progress::Next(Flip, None)),
            _ => {
                if after.is_none() {
                    task.revision = staged.definition.revision;
                }
                let page = survey::originals(cx, table, after.as_deref()).await?;
                let drift = survey::compare(cx, &staged, after.as_deref(), &page, Depth::Stamps).await?;
                let stopped = mend(cx, table, &page, drift, after, is_fresh).await?;
                Ok(stopped.unwrap_or(Progress::after(Copy, page.next, FindForeign)))
            }
        };
    }
    let (Some(target), generation) = (Target::in_use(table), Generation::at(mark.into.clone())) else {
        return Ok(Progress::Ended);
    };
    match task.pass {
        Copy | FindForeign | Flip => Ok(Progress::Next(Repoint, None)),
        pass @ (Repoint | FinalRepoint) => {
            let next = if table.partition_keys.is_empty() {
                None
            } else {
                partitions::repoint_page(cx, table, after).await?
            };
            if next.is_none() {
                rejects::follow(cx, table, &generation).await?;
            }
            Ok(Progress::after(pass, next, if pass == Repoint { CatchUp } else { FinalCatchUp }))
        }
        pass @ (CatchUp | FinalCatchUp) => {
            let page = survey::originals(cx, table, after.as_deref()).await?;
            let stopped = catch_up(cx, table, &target, &page, after, is_fresh).await?;
            let has_other_writers =
                cx.scheduler.has_worker_queue() || !cx.scheduler.delay(Wait::OtherWriters).is_zero();
            if pass == CatchUp && stopped.is_none() && page.next.is_none() {
                announce::send(cx, &[event_details::table_switched(&table.id, ReadFrom::Copies)]).await?;
            }
            match (stopped, page.next) {
                (Some(stopped), _) => Ok(stopped),
                (None, Some(next)) => Ok(Progress::Next(pass, Some(next))),
                (None, None) if pass == CatchUp && has_other_writers => {
                    Ok(Progress::Next(FinalRepoint, None))
                }
                (None, None) => finish(cx, table, &generation).await,
            }
        }
    }
}

/// The generation in use is about to be left, and with it the rows of any INSERT since the switch began.
async fn find_foreign(cx: &Context, table: &Table, after: Option<&str>) -> Result<Progress> {
    let Some(in_use) = Target::in_use(table) else { return Ok(Progress::Next(SwitchPass::Flip, None)) };
    let page = survey::originals(cx, table, after).await?;
    let drift = survey::compare(cx, &in_use, after, &page, Depth::Names).await?;
    if let Some(foreign) = drift.iter().find(|drift| drift.kind == CopyDriftKind::Foreign) {
        report_foreign(cx, table, &foreign.path);
        return Ok(Progress::Ended);
    }
    Ok(Progress::after(SwitchPass::FindForeign, page.next, SwitchPass::Flip))
}

fn report_foreign(cx: &Context, table: &Table, path: &S3Path) {
    let fix = format!(
        "Move the file into the table's original folder, or delete it. Then run `registrar switch {} copies`.",
        table.id
    );
    let file = Announced::new(0, ObjectEvent::created(path.clone(), None));
    cx.report_other_file(file.held(vec![foreign_file(path).with_fix(fix)]).in_table(table, None).outcome);
}

/// Mends a page of the generation in use, and registers the partitions that have copies.
async fn catch_up(
    cx: &Context,
    table: &Table,
    target: &Target,
    page: &Page,
    after: Option<String>,
    is_fresh: bool,
) -> Result<Option<Progress>> {
    let mut drift = survey::compare(cx, target, after.as_deref(), page, Depth::Stamps).await?;
    register_partitions(cx, table, page, &drift).await?;
    // A file from before the switch that has no copy was held in the first pass, and has been reported.
    let began = i64::try_from(target.generation.number().saturating_sub(CLOCK_MARGIN_MS)).unwrap_or(0);
    let is_old = |path: &S3Path| {
        page.originals.iter().any(|(listed, _)| {
            listed.path == *path && listed.modified_ms.is_some_and(|modified| modified < began)
        })
    };
    drift.retain(|drift| drift.kind != CopyDriftKind::Missing || !is_old(&drift.path));
    mend(cx, table, page, drift, after, is_fresh).await
}

/// The partitions of the page's originals that have no drift, by their values.
fn copied_partitions<'a>(page: &'a Page, drift: &[CopyDrift]) -> IndexMap<PartitionValues, &'a PartitionRef> {
    let drifted: IndexSet<_> = drift.iter().map(|drift| &drift.path).collect();
    let copied = page
        .originals
        .iter()
        .filter(|(listed, _)| !drifted.contains(&listed.path))
        .map(|(_, member)| &member.partition_ref);
    copied.filter(|wanted| !wanted.values.is_empty()).map(|wanted| (wanted.values.clone(), wanted)).collect()
}

async fn register_partitions(cx: &Context, table: &Table, page: &Page, drift: &[CopyDrift]) -> Result<()> {
    let Some((_, first)) = page.originals.first() else { return Ok(()) };
    let wanted = copied_partitions(page, drift);
    let registered =
        read_partitions(cx.catalog(), &table.id, &Vec::from_iter(wanted.keys().cloned())).await?;
    partitions::register(cx, table, wanted.into_values(), &registered, &first.object.route.source).await
}

/// The folders on this page that have copies, but no partition through which queries could read them.
pub async fn unregistered_partitions(
    cx: &Context,
    table: &Table,
    page: &Page,
    drift: &[CopyDrift],
) -> Result<Vec<CopyDrift>> {
    let mut wanted = copied_partitions(page, drift);
    let registered =
        read_partitions(cx.catalog(), &table.id, &Vec::from_iter(wanted.keys().cloned())).await?;
    let waits = |wanted: &PartitionRef| {
        cx.config.source_for(&wanted.location).is_some_and(|source| source.complete_when.is_some())
    };
    wanted.retain(|values, wanted| !registered.contains_key(values) && !waits(wanted));
    Ok(wanted
        .values()
        .map(|wanted| CopyDrift { kind: CopyDriftKind::Partition, path: wanted.location.clone() })
        .collect())
}

/// Reconciles the files that differ, in key order, and reports those that need a person. `Some` if it stopped early.
async fn mend(
    cx: &Context,
    table: &Table,
    page: &Page,
    drift: Vec<CopyDrift>,
    mut after: Option<String>,
    mut is_fresh: bool,
) -> Result<Option<Progress>> {
    let (foreign, drift): (Vec<_>, Vec<_>) =
        drift.into_iter().partition(|drift| drift.kind == CopyDriftKind::Foreign);
    foreign.iter().for_each(|drift| report_foreign(cx, table, &drift.path));
    let paths: Vec<_> = drift.into_iter().map(|drift| drift.path).collect();
    let members = survey::members(cx, table, &paths).await?;
    let sizes: foldhash::HashMap<_, _> =
        page.originals.iter().map(|(listed, _)| (&listed.path, listed.size)).collect();
    let mut rest = paths.as_slice();
    while !rest.is_empty() {
        let mut bytes = 0;
        let fitting = rest.iter().take(FILES_AT_ONCE).take_while(|path| {
            bytes += sizes.get(path).copied().unwrap_or(0);
            bytes <= BYTES_AT_ONCE
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count().max(1));
        let reconciles: Vec<_> =
            batch.iter().map(|path| reconcile(cx, &table.id, path, members.get(path))).collect();
        let results = try_join_all(reconciles).await?;
        if !is_fresh && results.iter().any(|(_, result)| matches!(result, Reconciled::OutOfTime(_))) {
            return Ok(Some(Progress::Paused(after)));
        }
        let mut is_refused = false;
        for (path, (_, result)) in batch.iter().zip(results) {
            is_refused |= matches!(&result, Reconciled::Held(findings) if findings.iter().any(|cause| cause.code == Code::COPY_REFUSED));
            report(cx, table, members.get(path), result);
        }
        if is_refused {
            // The file itself is good, and going on would take its rows from queries.
            return Ok(Some(Progress::Ended));
        }
        is_fresh = false;
        // Only a key of this page is a safe place to go on from.
        after = batch.iter().rfind(|path| sizes.contains_key(path)).map(|path| path.key.clone()).or(after);
        if cx.deadline.is_half_spent() && !rest.is_empty() {
            return Ok(Some(Progress::Paused(after)));
        }
    }
    Ok(None)
}

/// For `audit --repair`.
pub async fn repair(cx: &Context, table: &Table, page: &Page, drift: Vec<CopyDrift>) -> Result<()> {
    register_partitions(cx, table, page, &drift).await?;
    mend(cx, table, page, drift, None, true).await.map(drop)
}

fn report(cx: &Context, table: &Table, member: Option<&Member>, result: Reconciled) {
    let Some(Member { object, partition_ref }) = member else { return };
    let has_bad_rows = |notes: &[Finding]| notes.iter().any(|note| note.code == Code::ROWS_REJECTED);
    if matches!(&result, Reconciled::Held(_) | Reconciled::OutOfTime(_))
        || matches!(&result, Reconciled::Copied(notes) | Reconciled::Staged(notes) if has_bad_rows(notes))
    {
        cx.report_other_file(result.verdict(object, true).in_table(table, Some(partition_ref)).outcome);
    }
}

async fn finish(cx: &Context, table: &Table, generation: &Generation) -> Result<Progress> {
    // Read again, because catching up may have changed the table or begun another rebuild.
    let current = cx.catalog().table(&table.id).await?;
    let Some(current) =
        current.filter(|current| SwitchMark::of(current).is_some_and(|mark| mark.is_flipped(current)))
    else {
        return Ok(Progress::Next(SwitchPass::Copy, None));
    };
    cleanup::schedule(cx, &table.id, generation.table_folder(), generation.number()).await?;
    cx.catalog().update_table(&copies::finished(&current)).await?;
    Ok(Progress::Ended)
}
