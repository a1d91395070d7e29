//! What the stages of one invocation share.

use std::sync::{Arc, Mutex};

use foldhash::HashSet;

use super::{
    cascade_log::CascadeLog,
    deadline::Deadline,
    race::lock,
    sampler::{Sampler, WholeCheck},
    scheduler::Scheduler,
    services::{Services, Worker},
    table_cache::TableCache,
    table_index::TableIndexes,
    table_locks::{LastRefusal, TableLocks},
    turns::Turns,
    writer::CatalogWriter,
};
use crate::{
    catalog::Catalog,
    config::{CheckMode, Config, Source},
    model::{S3Path, TableId},
    plan::PartitionValues,
    report::Outcome,
    store::Store,
};

/// Holds the parts that do the work, and says in which mode they run. Clones share every part.
#[derive(Clone)]
pub(super) struct Context {
    pub config: Arc<Config>,
    pub services: Services,
    /// Whether a partition that is registered at an empty location is moved to its files.
    pub is_repair: bool,
    /// Whether this is the worker function, which does the work that the event function hands over.
    pub is_worker: bool,
    /// Whether text that its sample did not cover is left unchecked, whatever the source's `check` says.
    pub only_samples: bool,
    /// Under `complete_when`, the location of the one partition that is complete and may be created.
    pub opens: Option<S3Path>,

    // These last as long as the process.
    pub sampler: Arc<Sampler>,
    pub table_cache: Arc<TableCache>,
    pub cascades: Arc<CascadeLog>,
    pub switch_refusals: Arc<TableLocks<LastRefusal>>,
    pub switch_runs: Arc<TableLocks<()>>,

    // These last for one invocation.
    pub deadline: Deadline,
    pub table_indexes: Arc<TableIndexes>,
    pub turns: Arc<Turns>,
    pub writer: Arc<CatalogWriter>,
    pub scheduler: Arc<Scheduler>,
    /// The partitions that were not created because they wait for their markers.
    pub withheld: Arc<Mutex<HashSet<(TableId, PartitionValues)>>>,
    /// See [`Report::other_files`](crate::report::Report::other_files).
    pub other_files: Arc<Mutex<Vec<Outcome>>>,
}

impl Context {
    pub fn new(config: Config, services: Services) -> Self {
        Self {
            config: Arc::new(config),
            is_repair: false,
            is_worker: false,
            only_samples: false,
            opens: None,
            withheld: Arc::default(),
            switch_refusals: Arc::default(),
            switch_runs: Arc::default(),
            other_files: Arc::default(),
            sampler: Arc::new(Sampler::new(services.store.clone())),
            table_cache: Arc::default(),
            cascades: Arc::default(),
            deadline: Deadline::default(),
            table_indexes: Arc::new(TableIndexes::new(services.catalog.clone())),
            turns: Arc::default(),
            writer: Arc::new(CatalogWriter::new(&services)),
            scheduler: Arc::new(Scheduler::new(&services)),
            services,
        }
    }

    pub fn for_invocation(&self, deadline: Deadline) -> Self {
        Self {
            deadline,
            withheld: Arc::default(),
            other_files: Arc::default(),
            table_indexes: Arc::new(TableIndexes::new(self.services.catalog.clone())),
            turns: Arc::default(),
            writer: Arc::new(CatalogWriter::new(&self.services)),
            ..self.with_own_scheduler()
        }
    }

    /// Each group of objects has its own scheduler, so that a task that fails is charged to that group alone.
    pub fn with_own_scheduler(&self) -> Self {
        Self { scheduler: Arc::new(Scheduler::new(&self.services)), ..self.clone() }
    }

    /// Whether whole files are checked and copied here, and not handed over.
    pub fn reads_whole_files(&self) -> bool {
        self.is_worker || matches!(self.services.worker, Worker::Inline)
    }

    /// Whether anyone reads the text of this source that its samples leave out.
    pub fn checks_whole(&self, source: &Source) -> bool {
        source.check == CheckMode::Whole
            && !self.only_samples
            && !matches!(self.services.worker, Worker::Absent)
    }

    /// Given if that is done here.
    pub fn whole_check(&self, source: &Source) -> Option<WholeCheck> {
        let deadline = self.deadline.for_whole_file();
        (self.checks_whole(source) && self.reads_whole_files()).then_some(WholeCheck { deadline })
    }

    /// Whether a new partition has to wait for its marker. If so, that is noted for the verdicts of its files.
    pub fn withholds(
        &self,
        source: &Source,
        table: &TableId,
        values: &PartitionValues,
        originals: &S3Path,
    ) -> bool {
        let waits = source.complete_when.is_some() && self.opens.as_ref() != Some(originals);
        if waits {
            lock(&self.withheld).insert((table.clone(), values.clone()));
        }
        waits
    }

    pub fn report_other_file(&self, outcome: Outcome) {
        lock(&self.other_files).push(outcome);
    }

    pub fn catalog(&self) -> &dyn Catalog {
        &*self.services.catalog
    }

    pub fn store(&self) -> &dyn Store {
        &*self.services.store
    }

    /// In milliseconds since the epoch.
    pub fn now(&self) -> u64 {
        (self.services.clock)()
    }
}
