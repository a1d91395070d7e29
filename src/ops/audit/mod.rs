//! Compares the lake and the configuration with the catalog.
//!
//! Drift is whatever the pipeline would change. An audit runs it against a scratch copy of the catalog and a
//! repair against the real one, so the two cannot disagree.

mod drift;
mod partitions;

use std::{collections::BTreeMap, hash::BuildHasher};

pub use drift::{Drift, Kind};
use foldhash::{HashMap, HashSet, quality::RandomState};
use serde::Serialize;

use self::drift::Sighting;
use super::{
    Ending, Scope, Watch, backfill, dry_run_services,
    summary::{Counted, Summary, values},
};
use crate::{
    config::Source,
    error::{Error, Result},
    model::{S3Path, Table, TableId},
    pipeline::Registrar,
    report::{Report, Verdict},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Look,
    /// Also works out every change that a repair would make.
    Rehearse,
    Repair,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Audit {
    #[serde(serialize_with = "values")]
    pub drift: BTreeMap<(TableId, Kind), Drift>,
    pub partitions_checked: u64,
    /// Its held objects are the unreadable files. Its changes were made only under [`Mode::Repair`].
    #[serde(flatten)]
    pub tally: Summary,
    #[serde(flatten)]
    pub ending: Ending,
}

impl Audit {
    pub fn unmended(&self) -> u64 {
        self.drift.values().map(|drift| drift.found.count.saturating_sub(drift.mended)).sum()
    }
}

/// Keeps `examples` locations of each kind of drift in each table.
pub async fn audit(
    registrar: &Registrar,
    scope: &Scope,
    mode: Mode,
    examples: usize,
    watch: &Watch,
) -> Audit {
    let writer = match mode {
        Mode::Repair => registrar.clone(),
        Mode::Look | Mode::Rehearse => {
            Registrar::new(registrar.config().clone(), dry_run_services(registrar.services()))
        }
    }
    .repairing();
    let mut auditor = Auditor {
        real: registrar,
        writer: &writer,
        scope,
        mode,
        examples,
        watch,
        audit: Audit { tally: Summary::new(examples), ..Audit::default() },
        hasher: RandomState::default(),
        occupied: HashSet::default(),
        sighted: HashSet::default(),
        file_names: HashMap::default(),
    };
    if let Err(error) = auditor.run().await {
        auditor.audit.ending.error = Some(error);
    }
    auditor.audit.ending.interrupted = watch.is_stopped();
    auditor.audit.ending.reached = None;
    auditor.audit
}

/// Remembers nothing of an object, and of a partition only a hash.
struct Auditor<'a> {
    real: &'a Registrar,
    writer: &'a Registrar,
    scope: &'a Scope,
    mode: Mode,
    examples: usize,
    watch: &'a Watch,
    audit: Audit,
    hasher: RandomState,
    /// Folders with a data file somewhere below them.
    occupied: HashSet<u64>,
    /// Tables and partitions that have been reported.
    sighted: HashSet<u64>,
    /// For each table, a file name that its source's `include` and `exclude` let through.
    file_names: HashMap<TableId, String>,
}

impl<'a> Auditor<'a> {
    /// Settings come first, since pinned types decide which files can be read.
    async fn run(&mut self) -> Result<()> {
        let (real, writer, scope, watch) = (self.real, self.writer, self.scope, self.watch);
        let catalog = &*real.services().catalog;
        let tables = super::tables(catalog, real.config(), |table| self.source_of(table).is_some()).await?;
        for table in tables.iter().take_while(|_| !watch.is_stopped()) {
            if let Err(error) = self.check_settings(table).await {
                self.could_not_check(table.descriptor.folder(), &error);
            }
        }
        self.audit.ending = backfill::process(writer, scope, watch, |report| self.add(report)).await;
        if !self.audit.ending.is_complete() {
            return Ok(());
        }
        let partitioned = tables.iter().filter(|table| !table.partition_keys.is_empty());
        for table in partitioned.take_while(|_| !watch.is_stopped()) {
            if let Err(error) = self.check_partitions(&table.id).await {
                self.could_not_check(table.descriptor.folder(), &error);
            }
        }
        Ok(())
    }

    /// One table or location that cannot be read costs the others nothing.
    fn could_not_check(&mut self, folder: Option<S3Path>, error: &Error) {
        self.audit.tally.add_failure(&folder.unwrap_or_default(), &error.to_string());
    }

    /// Absent for a table outside the audit.
    fn source_of(&self, table: &Table) -> Option<&'a Source> {
        let root = table.descriptor.folder()?;
        let inner =
            self.scope.prefixes.iter().find_map(|prefix| {
                root.below(prefix).map(|_| &root).or(prefix.below(&root).map(|_| prefix))
            })?;
        let source = self.real.config().source_for(inner)?;
        (source.database == table.id.database).then_some(source)
    }

    async fn check_settings(&mut self, table: &Table) -> Result<()> {
        let Some(source) = self.source_of(table) else { return Ok(()) };
        let sighting =
            |kind| Sighting { table: &table.id, kind, values: &[], location: &table.descriptor.location };
        let mended = self.mode == Mode::Repair;
        if !source.types.is_empty() {
            let changes = self.writer.apply_type_overrides(&table.id).await?;
            if !changes.is_empty() {
                self.sight(sighting(Kind::UnappliedTypes), mended);
            }
            self.audit.tally.add_changes(changes);
        }
        let catalog = &self.writer.services().catalog;
        if source.partition_index && !catalog.has_partition_index(&table.id).await? {
            catalog.create_partition_index(table).await?;
            self.sight(sighting(Kind::MissingIndex), mended);
        }
        Ok(())
    }

    fn add(&mut self, report: Report) {
        for outcome in report.outcomes.iter().filter(|outcome| outcome.verdict != Verdict::Ignored) {
            let path = &outcome.object.path;
            for folder in std::iter::successors(path.parent(), S3Path::parent) {
                if !self.occupied.insert(self.hasher.hash_one(folder)) {
                    break;
                }
            }
            if let Some(id) = outcome.table.as_ref().filter(|id| !self.file_names.contains_key(id)) {
                self.file_names.insert(id.clone(), path.file_name().to_owned());
            }
        }
        for sighting in report.changes.iter().filter_map(Sighting::behind) {
            // A table that was missing cannot be outdated too.
            let was_missing = self.audit.drift.contains_key(&(sighting.table.clone(), Kind::MissingTable));
            if !(was_missing && sighting.kind == Kind::OutdatedTable) {
                self.sight(sighting, self.mode == Mode::Repair);
            }
        }
        self.audit.tally.add(report);
    }

    /// A partition is reported once, for the first thing found wrong with it. Says whether this was the first.
    fn sight(&mut self, Sighting { table, kind, values, location }: Sighting, mended: bool) -> bool {
        let identity = (table, values, values.is_empty().then_some(kind));
        if !self.sighted.insert(self.hasher.hash_one(identity)) {
            return false;
        }
        let drift = self.audit.drift.entry((table.clone(), kind)).or_insert_with(|| Drift {
            table: table.clone(),
            kind,
            found: Counted::default(),
            mended: 0,
        });
        drift.found.add(self.examples, || location.to_owned());
        drift.mended += u64::from(mended);
        true
    }

    fn count_mended(&mut self, table: &TableId, kind: Kind, mended: usize) {
        if let (Mode::Repair, Some(drift)) = (self.mode, self.audit.drift.get_mut(&(table.clone(), kind))) {
            drift.mended += mended as u64;
        }
    }
}
