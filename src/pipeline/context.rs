//! What the stages of one invocation share.

use std::sync::Arc;

use super::{
    cascade_log::CascadeLog, deadline::Deadline, naming::Turns, sampler::Sampler, scheduler::Scheduler,
    services::Services, table_cache::TableCache, table_index::TableIndexes, writer::CatalogWriter,
};
use crate::{catalog::Catalog, config::Config, store::Store};

/// Holds the parts that do the work, and has no logic of its own. Clones share every part.
#[derive(Clone)]
pub(super) struct Context {
    pub config: Arc<Config>,
    pub services: Services,
    /// Whether a partition that is registered at an empty location is moved to its files.
    pub is_repair: bool,

    // These last as long as the process.
    pub sampler: Arc<Sampler>,
    pub table_cache: Arc<TableCache>,
    pub cascades: Arc<CascadeLog>,

    // These last for one invocation.
    pub deadline: Deadline,
    pub table_indexes: Arc<TableIndexes>,
    pub turns: Arc<Turns>,
    pub writer: Arc<CatalogWriter>,
    pub scheduler: Arc<Scheduler>,
}

impl Context {
    pub fn new(config: Config, services: Services) -> Self {
        Self {
            config: Arc::new(config),
            is_repair: false,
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
