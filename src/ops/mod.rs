//! What the commands do to a whole lake, catalog or queue. Objects go through the same pipeline as events do.

pub mod audit;
pub mod backfill;
mod batches;
pub mod crawlers;
pub mod doctor;
pub mod held;
mod listing;
mod runner;
pub mod summary;

use std::{collections::BTreeSet, sync::Arc};

pub use batches::Scope;
use futures::{Stream, TryStreamExt, stream};
pub use runner::{Progress, RunStatus, count_objects};

use crate::{
    catalog::{Catalog, DryRun, Page},
    config::Config,
    error::{ErrorKind, Result},
    layout::{self, Placement},
    model::{Partition, S3Path, Table, TableId},
    pipeline::{Registrar, Services},
};

const PARTITIONS_PER_PAGE: usize = 1000;

/// A registrar that reads what this one reads, and keeps its writes in memory.
pub fn dry_run(registrar: &Registrar) -> Registrar {
    let real = registrar.services();
    let services = Services::new(real.store.clone(), Arc::new(DryRun::new(real.catalog.clone())));
    Registrar::new(registrar.config().clone(), services)
}

/// Every database that the configuration writes to.
pub fn databases(config: &Config) -> BTreeSet<&str> {
    config.sources.iter().map(|source| &*source.database).chain([&*config.database]).collect()
}

/// The table that a key implies, going by the configuration alone.
fn implied_table(config: &Config, path: &S3Path) -> Option<TableId> {
    match layout::place(config, path) {
        Placement::Data(route) | Placement::Marker(_, route) => {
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
        let mut pages = std::pin::pin!(pages(|cursor| catalog.tables(database, cursor)));
        loop {
            match pages.try_next().await {
                Ok(Some(page)) => tables.extend(page.into_iter().filter(&wanted)),
                Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
                _ => break,
            }
        }
    }
    tables.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(tables)
}

/// A table's partitions, a page at a time.
pub fn partitions<'a>(
    catalog: &'a dyn Catalog,
    id: &'a TableId,
) -> impl Stream<Item = Result<Vec<Partition>>> + Unpin {
    Box::pin(pages(move |cursor| catalog.scan_partitions(id, PARTITIONS_PER_PAGE, cursor)))
}

fn pages<T, F: Future<Output = Result<Page<T>>>>(
    fetch: impl Fn(Option<String>) -> F,
) -> impl Stream<Item = Result<Vec<T>>> {
    stream::try_unfold(Some(None), move |cursor| {
        let page = cursor.map(&fetch);
        async move {
            let Some(page) = page else { return Ok(None) };
            let Page { items, next } = page.await?;
            Ok(Some((items, next.map(Some))))
        }
    })
}
