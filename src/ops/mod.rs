//! What the commands do to a whole lake, catalog or queue. Objects go through the same pipeline as events do.

pub mod audit;
pub mod backfill;
mod batches;
pub mod cold;
pub mod cost;
pub mod crawlers;
pub mod doctor;
mod even_sample;
pub mod held;
mod listing;
pub mod local_file;
mod runner;
mod still_held;
pub mod suggest;
pub mod summary;

use std::{collections::BTreeSet, sync::Arc};

pub use batches::Scope;
use futures::{TryStreamExt, stream::BoxStream};
pub use runner::{Progress, RunStatus, count_objects};

use crate::{
    catalog::{Catalog, DryRun, partition_pages, table_pages},
    config::Config,
    error::Result,
    layout::{self, Placement},
    model::{Partition, S3Path, Table, TableId},
    pipeline::{Registrar, Services, Worker},
    queue, store,
};

const PARTITIONS_PER_PAGE: usize = 1000;

/// What a dry run does about a file that takes reading whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversions {
    /// Gives it the verdict `queued`, and reads only its sample.
    Named,
    /// Does the work and throws the copy away, which shows its columns and its rejected rows.
    Tried,
}

/// A registrar that reads what this one reads, and keeps its writes in memory.
pub fn dry_run(registrar: &Registrar, conversions: Conversions) -> Registrar {
    let real = registrar.services();
    let worker = match conversions {
        Conversions::Named => Worker::Queue(Arc::new(queue::Memory::new())),
        Conversions::Tried => Worker::Inline,
    };
    let store = Arc::new(store::DryRun::new(real.store.clone()));
    let services = Services { worker, ..Services::new(store, Arc::new(DryRun::new(real.catalog.clone()))) };
    Registrar::new(registrar.config().clone(), services)
}

/// Every database that the configuration writes to.
pub fn databases(config: &Config) -> BTreeSet<&str> {
    config.sources.iter().map(|source| &*source.database).chain([&*config.database]).collect()
}

/// The table that a key implies, going by the configuration alone.
fn implied_table(config: &Config, path: &S3Path) -> Option<TableId> {
    match layout::place(config, path) {
        Placement::Data(route) | Placement::Marker(_, route) | Placement::Manifest(route) => {
            Some(TableId::new(&route.source.database, route.name))
        }
        Placement::Ignored { .. } | Placement::Held(_) => None,
    }
}

/// The wanted tables of the configured databases, in order. A missing database has none.
pub async fn tables(
    catalog: &dyn Catalog,
    config: &Config,
    wanted: impl Fn(&Table) -> bool,
) -> Result<Vec<Table>> {
    let mut tables = Vec::new();
    for database in databases(config) {
        let mut pages = table_pages(catalog, database);
        while let Some(page) = pages.try_next().await? {
            tables.extend(page.into_iter().filter(&wanted));
        }
    }
    tables.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(tables)
}

/// A table's partitions, a page at a time.
pub fn partitions<'a>(catalog: &'a dyn Catalog, id: &'a TableId) -> BoxStream<'a, Result<Vec<Partition>>> {
    partition_pages(catalog, id, PARTITIONS_PER_PAGE)
}
