//! Writes to the catalog, and keeps a list of what was written for the report.

use std::sync::{Arc, Mutex};

use super::{
    event_details,
    race::lock,
    scheduler::{Scheduler, WRITE_TIME, Wait},
    services::Services,
};
use crate::{
    bus::Event,
    catalog::{Catalog, PartitionAdder},
    config::RegisterWith,
    copies::column_hash,
    error::{ErrorKind, Result},
    message::{FollowUp, SchemaChange},
    model::{Partition, Table, TableId},
    report::Change,
};

pub(super) struct CatalogWriter {
    catalog: Arc<dyn Catalog>,
    athena: Option<Arc<dyn PartitionAdder>>,
    changes: Mutex<Vec<Change>>,
    /// Given if there is an event bus.
    scheduler: Option<Scheduler>,
    /// Those that had no queue to wait in.
    events: Mutex<Vec<Event>>,
}

impl CatalogWriter {
    pub fn new(services: &Services) -> Self {
        Self {
            catalog: services.catalog.clone(),
            athena: services.athena.clone(),
            changes: Mutex::default(),
            scheduler: services.event_bus.as_ref().map(|_| Scheduler::new(services)),
            events: Mutex::default(),
        }
    }

    /// Also creates the database, if that is missing.
    pub async fn create_table(&self, table: &Table, with_index: bool) -> Result<()> {
        match self.catalog.create_table(table, with_index).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.catalog.create_database(&table.id.database).await?;
                self.catalog.create_table(table, with_index).await?;
            }
            result => result?,
        }
        self.record([Change::TableCreated { table: table.clone().into() }]);
        Ok(())
    }

    pub async fn update_table(&self, before: &Table, after: &Table) -> Result<()> {
        let mut event = self.scheduler.as_ref().and_then(|_| event_details::schema_changed(before, after));
        // Queued before the write, so that no crash can leave a change without its event.
        if let Some(scheduler) = self.scheduler.as_ref().filter(|scheduler| scheduler.is_durable())
            && let Some(event) = event.take()
        {
            let change = SchemaChange {
                table: after.id.clone(),
                columns_before: column_hash(before),
                event,
                has_waited: false,
            };
            scheduler.schedule(vec![FollowUp::SchemaChange(change)], Wait::Grace(WRITE_TIME)).await?;
        }
        self.catalog.update_table(after).await?;
        lock(&self.events).extend(event);
        self.record([Change::TableUpdated { before: before.clone().into(), after: after.clone().into() }]);
        Ok(())
    }

    /// One result for each partition.
    pub async fn create_partitions(
        &self,
        table: &Table,
        partitions: &[Partition],
        with: RegisterWith,
    ) -> Vec<Result<()>> {
        let results = match (&self.athena, with) {
            _ if partitions.is_empty() => Vec::new(),
            (Some(athena), RegisterWith::Athena) => athena.add_partitions(table, partitions).await,
            _ => self.catalog.create_partitions(&table.id, partitions).await,
        };
        self.record(succeeded(partitions, &results).map(|partition| Change::PartitionCreated {
            table: table.id.clone(),
            values: partition.values.clone(),
            location: partition.descriptor.location.clone(),
        }));
        results
    }

    /// Writes the second partition of each pair over the first. One result for each pair.
    pub async fn update_partitions(&self, id: &TableId, pairs: &[(Partition, Partition)]) -> Vec<Result<()>> {
        if pairs.is_empty() {
            return Vec::new();
        }
        let partitions: Vec<_> = pairs.iter().map(|(_, after)| after.clone()).collect();
        let results = self.catalog.update_partitions(id, &partitions).await;
        self.record(succeeded(pairs, &results).map(|(before, after)| Change::PartitionUpdated {
            table: id.clone(),
            before: before.clone().into(),
            after: after.clone().into(),
        }));
        results
    }

    pub async fn delete_partitions(&self, id: &TableId, partitions: &[Partition]) -> Result<()> {
        let values: Vec<_> = partitions.iter().map(|partition| partition.values.clone()).collect();
        let results = self.catalog.delete_partitions(id, &values).await;
        self.record(succeeded(partitions, &results).map(|partition| Change::PartitionDeleted {
            table: id.clone(),
            values: partition.values.clone(),
            location: partition.descriptor.location.clone(),
        }));
        results.into_iter().collect()
    }

    pub async fn delete_all_partitions(&self, id: &TableId) -> Result<()> {
        let mut cursor = None;
        loop {
            let page = self.catalog.scan_partitions(id, 500, cursor).await?;
            self.delete_partitions(id, &page.items).await?;
            // Deleting may disturb a cursor, so the scan starts again unless the page had nothing to delete.
            cursor = match page.next {
                None => return Ok(()),
                Some(next) if page.items.is_empty() => Some(next),
                Some(_) => None,
            };
        }
    }

    /// Counts of the same kind that follow each other are reported as one change.
    pub fn record(&self, changes: impl IntoIterator<Item = Change>) {
        let mut all = lock(&self.changes);
        for change in changes {
            match (all.last_mut(), change) {
                (
                    Some(Change::PartitionsCascaded { table, count }),
                    Change::PartitionsCascaded { table: next, count: more },
                ) if *table == next => *count += more,
                (
                    Some(Change::CopiesWritten { table, files, rows, rejected }),
                    Change::CopiesWritten { table: next, files: more_files, rows: more_rows, rejected: more },
                ) if *table == next => {
                    (*files, *rows, *rejected) = (*files + more_files, *rows + more_rows, *rejected + more)
                }
                (
                    Some(Change::CopiesDeleted { table, files }),
                    Change::CopiesDeleted { table: next, files: more },
                ) if *table == next => *files += more,
                (_, change) => all.push(change),
            }
        }
    }

    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut *lock(&self.events))
    }

    pub fn take_changes(&self) -> Vec<Change> {
        std::mem::take(&mut *lock(&self.changes))
    }
}

fn succeeded<'a, T>(items: &'a [T], results: &'a [Result<()>]) -> impl Iterator<Item = &'a T> {
    items.iter().zip(results).filter(|(_, result)| result.is_ok()).map(|(item, _)| item)
}
