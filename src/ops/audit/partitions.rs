//! The catalog's side of an audit: partitions that no listed file speaks for.

use std::hash::BuildHasher;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Auditor, Kind, Mode, Sighting};
use crate::{
    config::DeleteRule,
    error::Result,
    model::{ObjectEvent, Partition, Table, TableId},
    ops,
    plan::{PartitionSync, state::EMPTY_SINCE_KEY},
    report::{Change, Report, Verdict},
};

const PROBES_AT_ONCE: usize = 32;

impl Auditor<'_> {
    pub(super) async fn check_partitions(&mut self, id: &TableId) -> Result<()> {
        let services = self.real.services();
        // Read again, since a repair may have changed it.
        let Some(table) = &services.catalog.table(id).await? else { return Ok(()) };
        let mut pages = ops::partitions(&*services.catalog, &table.id);
        let mender = PartitionSync::new(table);
        let is_stale = |partition: &Partition| mender.if_stale(partition).is_some();
        let mut stale = 0;
        while let Some(mut page) = pages.try_next().await? {
            if self.watch.is_stopped() {
                return Ok(());
            }
            page.retain(|partition| self.covers(table, partition));
            self.audit.partitions_checked += page.len() as u64;
            for partition in page.iter().filter(|partition| is_stale(partition)) {
                stale += usize::from(
                    self.sight(Sighting::of_partition(&table.id, Kind::StaleDescriptor, partition), false),
                );
            }
            self.check_emptiness(table, &page).await;
        }
        if stale > 0 && self.mode != Mode::Look {
            self.audit.tally.add_changes(self.writer.sync_partitions(&table.id).await?);
            let count_stale = async |count: usize, page: Vec<Partition>| {
                Ok(count
                    + page
                        .iter()
                        .filter(|partition| self.covers(table, partition) && is_stale(partition))
                        .count())
            };
            let left = ops::partitions(&*services.catalog, &table.id).try_fold(0, count_stale).await?;
            self.count_mended(&table.id, Kind::StaleDescriptor, stale.saturating_sub(left));
        }
        Ok(())
    }

    /// An audit of a whole table covers its partitions wherever they lie.
    fn covers(&self, table: &Table, partition: &Partition) -> bool {
        let mut folders = [&table.descriptor, &partition.descriptor]
            .into_iter()
            .filter_map(|descriptor| descriptor.folder());
        folders.any(|folder| self.scope.prefixes.iter().any(|prefix| folder.below(prefix).is_some()))
    }

    async fn check_emptiness(&mut self, table: &Table, page: &[Partition]) {
        if self.source_of(table).is_none_or(|source| source.on_delete == DeleteRule::Ignore) {
            return;
        }
        let unmarked = page.iter().filter(|partition| !partition.parameters.contains_key(EMPTY_SINCE_KEY));
        let unseen: Vec<_> = unmarked
            .filter_map(|partition| Some((partition, partition.descriptor.folder()?)))
            .filter(|(_, folder)| !self.occupied.contains(&self.hasher.hash_one(folder)))
            .collect();
        // A file may have landed since the listing, or lie outside it.
        let probes =
            stream::iter(&unseen).map(|(_, folder)| self.real.is_empty(folder)).buffered(PROBES_AT_ONCE);
        let answers: Vec<_> = probes.collect().await;

        let mut removals = Vec::new();
        for ((partition, folder), is_empty) in unseen.iter().zip(answers) {
            if let Err(error) = is_empty {
                self.could_not_check(Some(folder.clone()), &error);
            } else if is_empty == Ok(true)
                && self.sight(Sighting::of_partition(&table.id, Kind::EmptyPartition, partition), false)
            {
                let file_name = self.file_names.get(&table.id).map_or("removed", String::as_str);
                removals.push(ObjectEvent::removed(folder.join(file_name)));
            }
        }
        if self.mode == Mode::Look || removals.is_empty() {
            return;
        }
        let Report { mut outcomes, changes, .. } = self.writer.process(removals, None).await;
        let mut mended: Vec<_> = changes
            .iter()
            .filter_map(|change| match change {
                Change::PartitionUpdated { after, .. } => Some(&after.values),
                Change::PartitionDeleted { values, .. } => Some(values),
                _ => None,
            })
            .collect();
        mended.sort();
        mended.dedup();
        self.count_mended(&table.id, Kind::EmptyPartition, mended.len());
        // The removed objects are made up, so only their failures are worth telling.
        outcomes.retain(|outcome| outcome.verdict == Verdict::Retry);
        self.audit.tally.add(Report { outcomes, changes, ..Report::default() });
    }
}
