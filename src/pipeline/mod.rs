//! The one driver behind the Lambda and every command.

mod admit;
mod batch;
mod carry;
mod commit;
mod create;
mod directory;
mod feed;
mod handle;
mod hints;
mod inquire;
mod markers;
mod open_log;
mod open_table;
mod probe;
mod race;
mod register;
mod removal;
mod resolve;
mod sampler;
mod services;
mod split;
mod upkeep;
mod weight;

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub use inquire::{Inspection, Located};
pub use services::{FollowUps, Services};
use tokio::time::Instant;

use crate::{
    config::Config,
    model::{ObjectEvent, Partition, Table},
    plan::PartitionSync,
    report::Report,
};

/// Cheap to clone; clones share their hints and their budgets of memory.
#[derive(Clone)]
pub struct Registrar {
    config: Arc<Config>,
    services: Services,
    sampler: Arc<sampler::Sampler>,
    shapes: weight::Budget,
    hints: Arc<hints::Hints>,
    carries: Arc<carry::Carries>,
    relocates: bool,
}

impl Registrar {
    pub fn new(config: Config, services: Services) -> Self {
        let sampler = Arc::new(sampler::Sampler::new(services.store.clone()));
        Self {
            config: Arc::new(config),
            services,
            sampler,
            shapes: weight::Budget::new(),
            hints: Arc::default(),
            carries: Arc::default(),
            relocates: false,
        }
    }

    /// A registrar that also moves a partition to its files when its registered location is empty.
    pub fn repairing(&self) -> Self {
        Self { relocates: true, ..self.clone() }
    }

    /// A registrar with another [`Services::max_writer_lifetime`], which a function learns only from its deadline.
    pub fn with_max_writer_lifetime(&self, max_writer_lifetime: Duration) -> Self {
        Self { services: Services { max_writer_lifetime, ..self.services.clone() }, ..self.clone() }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn services(&self) -> &Services {
        &self.services
    }

    /// Gives each object its verdict. What is unfinished at the deadline is `retry`.
    pub async fn process(&self, objects: Vec<ObjectEvent>, deadline: Option<Instant>) -> Report {
        let batch = batch::Batch::new(self, objects, deadline);
        batch.run(|_| false).await;
        batch.into_report()
    }
}

/// Whether the partition's descriptor has fallen behind the table's in a way that misreads or fails.
pub fn is_stale(table: &Table, partition: &Partition) -> bool {
    PartitionSync::new(table).if_stale(partition).is_some()
}

/// Every critical section here leaves its data whole, so a poisoned lock is still good.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
