//! Sums up any number of reports, by table and cause, in memory that does not grow with the registered objects.

use std::{collections::BTreeMap, hash::BuildHasher};

use foldhash::{HashSet, quality::RandomState};
use serde::{Serialize, Serializer};

use crate::{
    finding::{Code, Finding, Level},
    model::{S3Path, Table, TableId},
    report::{Change, Outcome, Report, Verdict},
};

/// Past this many different reasons, the rest are counted together.
const MAX_REASONS: usize = 50;

/// How many there are of something, and the first few.
#[derive(Clone, Debug, Serialize)]
pub struct Counted<T> {
    pub count: u64,
    pub examples: Vec<T>,
}

impl<T> Default for Counted<T> {
    fn default() -> Self {
        Self { count: 0, examples: Vec::new() }
    }
}

impl<T> Counted<T> {
    /// How many are not among the examples.
    pub fn more(&self) -> u64 {
        self.count.saturating_sub(self.examples.len() as u64)
    }

    pub fn add(&mut self, keep: usize, example: impl FnOnce() -> T) {
        self.count += 1;
        if self.examples.len() < keep {
            self.examples.push(example());
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Verdicts {
    pub registered: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub queued: u64,
    pub ignored: u64,
    pub held: u64,
    pub retry: u64,
}

pub(super) fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Verdicts {
    fn add(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Registered => &mut self.registered,
            Verdict::Queued => &mut self.queued,
            Verdict::Ignored => &mut self.ignored,
            Verdict::Held => &mut self.held,
            Verdict::Retry => &mut self.retry,
        } += 1;
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TableSummary {
    pub table: TableId,
    pub objects: Verdicts,
    /// The definition before the first change; absent if the table is new or unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Table>,
    /// The definition after the last change; absent if the table is unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Table>,
    pub partitions_created: Counted<Change>,
    pub partitions_updated: Counted<Change>,
    pub partitions_deleted: Counted<Change>,
    #[serde(rename = "partitions_carried")]
    pub partitions_cascaded: u64,
    #[serde(skip_serializing_if = "CopyCounts::is_empty")]
    pub copies: CopyCounts,
    /// `copies` or `originals`, after the last switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched_to: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CopyCounts {
    pub written: u64,
    pub rows: u64,
    pub rejected: u64,
    pub deleted: u64,
}

impl CopyCounts {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl TableSummary {
    pub fn created(&self) -> Option<&Table> {
        self.after.as_ref().filter(|_| self.before.is_none())
    }

    pub fn partition_changes(&self) -> [&Counted<Change>; 3] {
        [&self.partitions_created, &self.partitions_updated, &self.partitions_deleted]
    }

    pub fn is_changed(&self) -> bool {
        self.after.is_some()
            || self.partitions_cascaded > 0
            || !self.copies.is_empty()
            || self.partition_changes().iter().any(|kind| kind.count > 0)
    }
}

/// Findings that differ in their fix, so that each fix is printed once.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DistinctFixes(pub Vec<Finding>);

impl DistinctFixes {
    const MAX: usize = 10;

    pub fn add(&mut self, finding: &Finding) {
        if self.0.len() < Self::MAX && self.0.iter().all(|known| known.fix != finding.fix) {
            self.0.push(finding.clone());
        }
    }
}

/// The objects of one table that have one finding.
#[derive(Clone, Debug, Serialize)]
pub struct FindingGroup {
    pub table: Option<TableId>,
    pub code: Code,
    pub level: Level,
    #[serde(flatten)]
    pub objects: Counted<S3Path>,
    pub findings: DistinctFixes,
}

impl FindingGroup {
    pub fn needs_attention(&self) -> bool {
        self.level == Level::Hold || self.code == Code::ROWS_REJECTED
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    #[serde(skip)]
    keep: usize,
    #[serde(skip)]
    hasher: RandomState,
    /// A hash for each file and finding that needs attention.
    #[serde(skip)]
    reported: HashSet<u64>,
    #[serde(skip)]
    held: HashSet<u64>,
    pub objects: Verdicts,
    #[serde(serialize_with = "values")]
    pub tables: BTreeMap<TableId, TableSummary>,
    /// Notes come before holds.
    #[serde(serialize_with = "values")]
    pub findings: BTreeMap<(Level, Option<TableId>, Code), FindingGroup>,
    /// By reason.
    pub ignored: BTreeMap<String, Counted<S3Path>>,
    /// By reason.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub queued: BTreeMap<String, Counted<S3Path>>,
    /// By reason.
    pub retry: BTreeMap<String, Counted<S3Path>>,
}

/// Writes a map whose values repeat their keys as a list.
pub(super) fn values<K, V: Serialize, S: Serializer>(
    map: &BTreeMap<K, V>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(map.values())
}

impl Summary {
    /// Keeps `examples` keys of each cause, and as many partitions of each kind of change.
    pub fn new(examples: usize) -> Self {
        Self { keep: examples, ..Self::default() }
    }

    pub fn add(&mut self, report: Report) {
        for outcome in &report.outcomes {
            self.count_verdict(outcome);
            self.add_causes(outcome);
        }
        report.other_files.iter().for_each(|outcome| self.add_causes(outcome));
        self.add_changes(report.changes);
    }

    pub fn is_changed(&self) -> bool {
        self.tables.values().any(TableSummary::is_changed)
    }

    /// Whether a file is held, or has rows that were rejected.
    pub fn needs_attention(&self) -> bool {
        self.objects.held > 0 || self.findings.values().any(FindingGroup::needs_attention)
    }

    pub fn files_with_rejected_rows(&self) -> u64 {
        let groups = self.findings.values().filter(|group| group.code == Code::ROWS_REJECTED);
        groups.map(|group| group.objects.count).sum()
    }

    /// Includes those that a switch met, which are not among `objects`.
    pub fn held_files(&self) -> u64 {
        self.held.len() as u64
    }

    fn table(&mut self, id: &TableId) -> &mut TableSummary {
        self.tables
            .entry(id.clone())
            .or_insert_with(|| TableSummary { table: id.clone(), ..TableSummary::default() })
    }

    fn count_verdict(&mut self, outcome: &Outcome) {
        self.objects.add(outcome.verdict);
        if let Some(id) = &outcome.table {
            self.table(id).objects.add(outcome.verdict);
        }
    }

    fn add_causes(&mut self, outcome: &Outcome) {
        let (path, keep) = (&outcome.object.path, self.keep);
        let mut counted = Vec::new();
        for finding in &outcome.findings {
            let (table, code, level) = (&outcome.table, finding.code, finding.level);
            let group = self.findings.entry((level, table.clone(), code)).or_insert_with(|| FindingGroup {
                table: table.clone(),
                code,
                level,
                objects: Counted::default(),
                findings: DistinctFixes::default(),
            });
            group.findings.add(finding);
            if !counted.contains(&(code, level)) {
                counted.push((code, level));
                // A switch meets files that the listing reaches before or after it.
                if !group.needs_attention() || self.reported.insert(self.hasher.hash_one((path, code))) {
                    group.objects.add(keep, || path.clone());
                }
            }
        }
        let reason = outcome.reason.as_deref().unwrap_or_default();
        match outcome.verdict {
            Verdict::Ignored => add_reason(&mut self.ignored, keep, path, reason),
            Verdict::Retry => add_reason(&mut self.retry, keep, path, reason),
            Verdict::Queued => add_reason(&mut self.queued, keep, path, reason),
            Verdict::Held => {
                self.held.insert(self.hasher.hash_one(path));
            }
            Verdict::Registered => {}
        }
    }

    /// Counts a folder that could not be checked like an object to retry.
    pub fn add_failure(&mut self, folder: &S3Path, reason: &str) {
        self.objects.retry += 1;
        add_reason(&mut self.retry, self.keep, folder, reason);
    }

    pub fn add_changes(&mut self, changes: impl IntoIterator<Item = Change>) {
        let keep = self.keep;
        for change in changes {
            match change {
                Change::TableCreated { table } => {
                    let summary = self.table(&table.id);
                    (summary.before, summary.after) = (None, Some(*table));
                }
                Change::TableUpdated { before, after } => {
                    let summary = self.table(&after.id);
                    if summary.after.replace(*after).is_none() {
                        summary.before = Some(*before);
                    }
                }
                Change::PartitionCreated { ref table, .. } => {
                    self.table(table).partitions_created.add(keep, || change)
                }
                Change::PartitionUpdated { ref table, .. } => {
                    self.table(table).partitions_updated.add(keep, || change)
                }
                Change::PartitionDeleted { ref table, .. } => {
                    self.table(table).partitions_deleted.add(keep, || change)
                }
                Change::PartitionSkipped { location, reason, .. } => {
                    self.add_failure(&S3Path::from_location(&location).unwrap_or_default(), &reason);
                }
                Change::CopiesWritten { table, files, rows, rejected } => {
                    let copies = &mut self.table(&table).copies;
                    copies.written += files;
                    copies.rows += rows;
                    copies.rejected += rejected;
                }
                Change::CopiesDeleted { table, files } => self.table(&table).copies.deleted += files,
                Change::TableSwitched { table, to } => self.table(&table).switched_to = Some(to),
                Change::PartitionsCascaded { table, count } => {
                    self.table(&table).partitions_cascaded += count as u64
                }
            }
        }
    }
}

fn add_reason(reasons: &mut BTreeMap<String, Counted<S3Path>>, keep: usize, path: &S3Path, reason: &str) {
    // One missing permission is one reason, whichever key it names.
    let mut reason = if path.key.is_empty() {
        reason.to_owned()
    } else {
        reason.replace(&format!("/{}", path.key), "/…")
    };
    if reasons.len() >= MAX_REASONS && !reasons.contains_key(&reason) {
        reason = "other reasons".to_owned();
    }
    reasons.entry(reason).or_default().add(keep, || path.clone());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ObjectEvent;

    fn outcome(n: usize, verdict: Verdict, reason: String, findings: Vec<Finding>) -> Outcome {
        let object = ObjectEvent::created(S3Path::new("b", format!("t/{n}")), None);
        let table = Some(TableId::new("d", "t"));
        Outcome {
            object,
            verdict,
            reason: Some(reason),
            table,
            partition: Vec::new(),
            checked: None,
            findings,
        }
    }

    #[test]
    fn a_file_counts_once_under_a_code_and_every_fix_is_kept() {
        let findings = ["a", "b", "a"].map(|fix| Finding::new(Code::TYPE_CONFLICT, "").with_fix(fix));
        let mut summary = Summary::new(2);
        (0..5).for_each(|n| summary.add_causes(&outcome(n, Verdict::Held, String::new(), findings.to_vec())));
        let group = summary.findings.into_values().next().unwrap();
        assert_eq!((group.objects.count, group.objects.examples.len(), group.findings.0.len()), (5, 2, 2));
    }

    #[test]
    fn reasons_stay_few() {
        let mut summary = Summary::new(1);
        for n in 0..500 {
            summary.add_causes(&outcome(
                n,
                Verdict::Retry,
                format!("s3:GetObject on s3://b/t/{n}: denied"),
                vec![],
            ));
            summary.add_causes(&outcome(n, Verdict::Ignored, format!("reason {n}"), vec![]));
        }
        assert_eq!(summary.retry["s3:GetObject on s3://b/…: denied"].count, 500);
        assert_eq!(summary.ignored.len(), MAX_REASONS + 1);
    }
}
