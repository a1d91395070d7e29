//! Compares the lake and the configuration with the catalog.
//!
//! Drift is whatever the pipeline would change. An audit runs the pipeline as a dry run and a repair runs it
//! for real, so the two cannot disagree. Beyond that, it looks for tables that should not exist (`tables`) or were
//! inferred wrongly (`inference`). Those are left to a person, with the command that mends them.

mod copies;
mod drift;
mod inference;
mod partitions;
mod seen;
mod tables;

use foldhash::HashSet;
use serde::Serialize;

pub use self::drift::{Drift, Kind};
use self::{
    drift::{Difference, DriftLog},
    seen::SeenFiles,
};
use super::{Progress, RunStatus, Scope, backfill, summary::Summary};
use crate::{
    config::Source,
    copies::{CopyStatus, is_rejects_table, root_of},
    error::{Error, Result},
    model::{S3Path, Table, TableId},
    pipeline::Registrar,
    report::{Change, Verdict},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Check,
    /// Also works out every change that a repair would make.
    DryRun,
    Repair,
}

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub drift: DriftLog,
    pub partitions_checked: u64,
    /// Its held objects are the unreadable files. Its changes were made only under [`Mode::Repair`].
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(flatten)]
    pub status: RunStatus,
}

impl Audit {
    /// Records a table or location that could not be read. The audit goes on with the others.
    fn could_not_check(&mut self, folder: Option<S3Path>, error: &Error) {
        self.summary.add_failure(&folder.unwrap_or_default(), &error.to_string());
    }
}

/// What every step of an audit works with.
struct Context<'a> {
    real: &'a Registrar,
    /// The real registrar in a repair, and otherwise a dry run of it.
    writer: Registrar,
    scope: &'a Scope,
    mode: Mode,
    progress: &'a Progress,
}

impl Context<'_> {
    fn repairs(&self) -> bool {
        self.mode == Mode::Repair
    }

    /// Absent for a table outside the audit.
    fn source_of(&self, table: &Table) -> Option<&Source> {
        let root = root_of(table)?;
        // The audit may cover the whole table or a folder inside it. The longer path picks the source.
        let inner = self.scope.prefixes.iter().find_map(|prefix| {
            if root.below(prefix).is_some() { Some(&root) } else { prefix.below(&root).map(|_| prefix) }
        })?;
        let source = self.real.config().source_for(inner)?;
        (source.database == table.id.database).then_some(source)
    }
}

/// `writer` is `registrar` itself for a repair, and otherwise a dry run of it. Keeps `examples` locations of each kind of drift in each table.
pub async fn audit(
    registrar: &Registrar,
    writer: Registrar,
    scope: &Scope,
    mode: Mode,
    examples: usize,
    progress: &Progress,
) -> Audit {
    let cx = Context { real: registrar, writer: writer.repairing(), scope, mode, progress };
    let mut audit =
        Audit { drift: DriftLog::new(examples), summary: Summary::new(examples), ..Audit::default() };
    if let Err(error) = run(&cx, &mut audit).await {
        audit.status.error = Some(error);
    }
    audit.status.interrupted = progress.is_stopped();
    // An audit cannot be resumed: it needs the whole listing to tell which partitions are empty.
    audit.status.reached = None;
    audit
}

/// Tables come first, because a type from the configuration decides which files can be read.
async fn run(cx: &Context<'_>, audit: &mut Audit) -> Result<()> {
    let in_scope = |table: &Table| cx.source_of(table).is_some() && !is_rejects_table(table);
    let tables = super::tables(&*cx.real.services().catalog, cx.real.config(), in_scope).await?;
    for table in tables.iter().take_while(|_| !cx.progress.is_stopped()) {
        let check = async {
            tables::check_settings(cx, table, audit).await?;
            if has_copies(table) { copies::check(cx, table, audit).await } else { Ok(()) }
        };
        if let Err(error) = check.await {
            audit.could_not_check(root_of(table), &error);
        }
    }
    let with_copies = tables.iter().filter(|table| has_copies(table)).map(|table| &table.id).collect();
    let seen = check_files(cx, &with_copies, audit).await;
    if !audit.status.is_complete() {
        return Ok(());
    }
    // As the files have left them, and without those that they created.
    let existed = |table: &Table| tables.binary_search_by(|other| other.id.cmp(&table.id)).is_ok();
    let tables = super::tables(&*cx.writer.services().catalog, cx.real.config(), existed).await?;
    for table in tables.iter().take_while(|_| !cx.progress.is_stopped()) {
        if let Err(error) = check_table(cx, table, &tables, &seen, audit).await {
            audit.could_not_check(root_of(table), &error);
        }
    }
    Ok(())
}

fn has_copies(table: &Table) -> bool {
    CopyStatus::of(table).has_copies
}

async fn check_table(
    cx: &Context<'_>,
    table: &Table,
    all: &[Table],
    seen: &SeenFiles,
    audit: &mut Audit,
) -> Result<()> {
    tables::check_parameters(cx, table, seen, audit).await?;
    if tables::check_is_needless(cx, table, all, seen, audit).await? {
        return Ok(());
    }
    inference::check(cx, table, seen, audit).await?;
    if table.partition_keys.is_empty() { Ok(()) } else { partitions::check(cx, &table.id, seen, audit).await }
}

/// Puts every file through the pipeline, and records each change that it makes as drift. The tables `with_copies`
/// have had their drift recorded already.
async fn check_files(cx: &Context<'_>, with_copies: &HashSet<&TableId>, audit: &mut Audit) -> SeenFiles {
    let mut seen = SeenFiles::default();
    audit.status = backfill::process(&cx.writer, cx.scope, cx.progress, |report, unread_folders| {
        unread_folders.into_iter().for_each(|folder| seen.add_folder(Some(folder)));
        report.outcomes.iter().for_each(|outcome| seen.add(outcome));
        // A switch updates the table and its partitions, which are not further differences.
        let queued = report.outcomes.iter().filter(|outcome| outcome.verdict == Verdict::Queued);
        let switched = report.changes.iter().filter_map(|change| match change {
            Change::TableSwitched { table, .. } => Some(table),
            _ => None,
        });
        let mut switching: HashSet<_> =
            queued.filter_map(|outcome| outcome.table.as_ref()).chain(switched).collect();
        switching.retain(|id| !with_copies.contains(id));
        for id in &switching {
            audit.drift.add(Difference::at_path(Kind::NeedsCopies, id, &[]), cx.repairs());
        }
        for difference in report.changes.iter().filter_map(Difference::removed_by) {
            if !with_copies.contains(difference.table) && !switching.contains(difference.table) {
                audit.drift.add(difference, cx.repairs());
            }
        }
        audit.summary.add(report);
    })
    .await;
    seen
}
