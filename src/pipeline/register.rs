//! Registers new objects: read, plan, write, and read again after losing a race.

use std::sync::Arc;

use futures::{FutureExt, future::join_all};
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{
    batch::{Batch, Member},
    commit::Target,
    feed::{Feed, Landed, expectations},
    hints::Guess,
    race::{MAX_ROUNDS, back_off, racing},
    resolve::{Found, Homes},
};
use crate::{
    error::Result,
    finding::Finding,
    hive::open_format,
    layout::{self, PartitionRef},
    model::Table,
    plan::{CatalogState, Subject},
};

/// A file with its place in the table.
pub(super) type Placed = (Landed, PartitionRef);

impl Batch<'_> {
    pub(super) async fn register(&self, guess: Arc<Guess>, members: Vec<Arc<Member>>) {
        // An open table's data files are never read.
        if guess.is_open
            && let Ok(Some(found)) = self.read(&guess, &members).await
            && let Some(format) = open_format(&found.table)
        {
            return members
                .iter()
                .for_each(|member| self.leave_to_open_table(member, format, Some(&found.table)));
        }
        let (mut feed, expected) = Feed::new(self, members.clone(), &guess);
        let resolving = async {
            let mut since = None;
            let homes = racing(|| self.resolve(&guess, &members, since.replace(Instant::now()))).await?;
            expected.send_replace(Some(expectations(&homes)));
            Result::<_>::Ok(homes)
        };
        let (mut homes, mut lot) = match tokio::try_join!(resolving, feed.next_lot().map(Ok)) {
            Ok((homes, lot)) => (Some(homes), lot),
            Err(error) => return self.retry_all(&members, &error),
        };
        while !lot.is_empty() {
            self.settle(&guess, homes.take(), lot).await;
            lot = feed.next_lot().await;
        }
    }

    async fn settle(&self, guess: &Guess, mut first_homes: Option<Homes>, mut files: Vec<Landed>) {
        // Only rounds that settle no file count as lost.
        let (mut since, mut lost) = (None, 0);
        while lost < MAX_ROUNDS {
            let members: Vec<_> = files.iter().map(|file| file.member.clone()).collect();
            let homes = match first_homes.take() {
                Some(homes) => homes,
                None => match self.resolve(guess, &members, since).await {
                    Ok(homes) => homes,
                    Err(error) if error.is_lost_race() => {
                        since = Some(Instant::now());
                        back_off(lost).await;
                        lost += 1;
                        continue;
                    }
                    Err(error) => return self.retry_all(&members, &error),
                },
            };
            let mut tables = IndexMap::<_, (_, Vec<_>)>::new();
            for file in files {
                let home = homes.get(&file.member.index);
                let root = home.map_or(&file.member.route.root, |found| &found.root).clone();
                tables.entry(root).or_insert((home, Vec::new())).1.push(file);
            }
            let work = tables.into_values().map(|(home, files)| match home {
                Some(found) => self.join_table(found, files).boxed(),
                None => self.create_table(files).boxed(),
            });
            files = join_all(work.collect::<Vec<_>>()).await.into_iter().flatten().collect();
            if files.is_empty() {
                return;
            }
            files.sort_by_key(|file| file.member.index);
            since = Some(Instant::now());
            lost = if files.len() < members.len() { 1 } else { lost + 1 };
            back_off(lost).await;
        }
        files.iter().for_each(|file| self.retry(file.member.index, "other writers kept changing the table"));
    }

    /// Returns the files that need another round.
    pub(super) async fn join_table(&self, found: &Found, files: Vec<Landed>) -> Vec<Landed> {
        if let Some(format) = open_format(&found.table) {
            files.iter().for_each(|file| self.leave_to_open_table(&file.member, format, Some(&found.table)));
            return Vec::new();
        }
        let placed = self.place_all(files, &found.table, |member| found.slots.get(&member.index).cloned());
        let mut catalogued = CatalogState::new(Subject::Existing(&found.table));
        let partitions = placed
            .iter()
            .filter_map(|(_, partition_ref)| found.partitions.get_key_value(&partition_ref.values));
        for (values, partition) in partitions {
            catalogued.partitions.entry(values.clone()).or_insert_with(|| partition.clone());
        }
        catalogued.type_overrides = self.registrar.config.source_for(&found.root).map(|source| &**source);
        self.admit(catalogued, Target::Existing { carries_before: found.carries_before }, placed).await
    }

    /// Holds the files whose keys do not fit the table.
    pub(super) fn place_all(
        &self,
        files: Vec<Landed>,
        table: &Table,
        slot_of: impl Fn(&Member) -> Option<Result<PartitionRef, Finding>>,
    ) -> Vec<Placed> {
        let placed = files.into_iter().filter_map(|file| match slot_of(&file.member)? {
            Ok(partition_ref)
                if file.member.path().below(&partition_ref.location).is_some_and(layout::is_hidden) =>
            {
                self.ignore(file.member.index, "engines skip a folder that starts with `_` or `.`");
                None
            }
            Ok(partition_ref) => Some((file, partition_ref)),
            Err(finding) => {
                if table.version.is_some() {
                    self.assign(file.member.index, table, None);
                }
                self.hold(file.member.index, vec![finding]);
                None
            }
        });
        placed.collect()
    }
}
