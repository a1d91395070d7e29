//! Compares a table's copies with its originals.

use foldhash::HashSet;

use super::{Audit, Context, Difference, Kind};
use crate::{
    error::Result,
    model::{ObjectEvent, S3Path, Table},
    ops::{self, Conversions},
    pipeline::Worker,
    report::{CopyDrift, CopyDriftKind, Report, Verdict},
};

const FILES_AT_ONCE: usize = 100;

pub(super) async fn check(cx: &Context<'_>, table: &Table, audit: &mut Audit) -> Result<()> {
    let (mut found, _) = cx.real.audit_copies(&table.id, false).await?;
    // A foreign file lies among the copies, and an unfinished switch concerns the whole table.
    found.retain(|drift| {
        matches!(drift.kind, CopyDriftKind::Foreign | CopyDriftKind::Unfinished)
            || cx.scope.covers(&drift.path)
    });
    let without_rows = rightly_without_copy(cx, &found, audit).await;
    found.retain(|drift| !without_rows.contains(&drift.path));

    let mut left: HashSet<_> = found.iter().map(|drift| drift.path.clone()).collect();
    if cx.repairs() && found.iter().any(|drift| drift.kind != CopyDriftKind::Foreign) {
        audit.summary.add(cx.real.audit_copies(&table.id, true).await?.1);
        let remaining = match cx.real.services().worker {
            // The worker has been told, and does the rest in its own time.
            Worker::Queue(_) => {
                found.iter().filter(|drift| drift.kind == CopyDriftKind::Foreign).cloned().collect()
            }
            _ => cx.real.audit_copies(&table.id, false).await?.0,
        };
        left = remaining.into_iter().map(|drift| drift.path).collect();
    }
    for CopyDrift { kind, path } in &found {
        let kind = match kind {
            CopyDriftKind::Missing => Kind::MissingCopy,
            CopyDriftKind::Outdated => Kind::OutdatedCopy,
            CopyDriftKind::Orphaned => Kind::OrphanedCopy,
            CopyDriftKind::Foreign => Kind::ForeignFile,
            CopyDriftKind::Partition => Kind::UnswitchedPartition,
            CopyDriftKind::Unfinished => Kind::UnfinishedSwitch,
        };
        audit.drift.add(Difference::at_path(kind, &table.id, &[path.to_string()]), !left.contains(path));
    }
    Ok(())
}

/// A file that is held or has no rows has no copy either, and only converting it tells. The held ones are reported.
async fn rightly_without_copy(cx: &Context<'_>, found: &[CopyDrift], audit: &mut Audit) -> HashSet<S3Path> {
    let missing: Vec<_> = found.iter().filter(|drift| drift.kind == CopyDriftKind::Missing).collect();
    let trial = ops::dry_run(cx.real, Conversions::Tried);
    let mut paths = HashSet::default();
    for drift in missing.chunks(FILES_AT_ONCE) {
        let files = drift.iter().map(|drift| ObjectEvent::created(drift.path.clone(), None)).collect();
        let mut outcomes = trial.process(files, None).await.outcomes;
        outcomes.retain(|outcome| matches!(outcome.verdict, Verdict::Held | Verdict::Ignored));
        paths.extend(outcomes.iter().map(|outcome| outcome.object.path.clone()));
        audit.summary.add(Report { other_files: outcomes, ..Report::default() });
    }
    paths
}
