//! Finds the table that each object belongs to, and reads it together with the objects' partitions.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use tokio::time::Instant;

use super::{
    batch::{Batch, Member},
    directory::{Entry, is_split, own_root},
    hints::Guess,
    lock,
};
use crate::{
    error::{Error, ErrorKind, Result},
    finding::Finding,
    hive::open_format,
    layout::{self, PartitionRef},
    model::{Column, Partition, S3Path, Table, TableId},
    plan::{Owner, PartitionValues},
};

/// A table as it was read, with the partitions that were asked for.
pub(super) struct Found {
    pub table: Table,
    pub root: S3Path,
    /// By member index.
    pub slots: HashMap<usize, Result<PartitionRef, Finding>>,
    pub partitions: HashMap<PartitionValues, Partition>,
    /// How many carries this process had begun before the read.
    pub carries_before: u64,
}

/// The table of each member that has one, by member index.
pub(super) type Homes = HashMap<usize, Arc<Found>>;

impl Batch<'_> {
    /// `since` is when a race was last lost, before which nothing read about the database can be trusted.
    pub(super) async fn resolve(
        &self,
        guess: &Guess,
        members: &[Arc<Member>],
        since: Option<Instant>,
    ) -> Result<Homes> {
        let mut homes = Homes::default();
        if let Some(found) = self.read(guess, members).await?.filter(|found| !is_split(&found.table)) {
            self.house(found, members, &mut homes);
            return Ok(homes);
        }
        self.registrar.hints.forget(&guess.id);
        let mut claims = IndexMap::<TableId, (Entry, Vec<_>)>::new();
        let mut plain_folders = HashMap::default();
        for member in members {
            if let Some(entry) = self.claimant(member, since, &mut plain_folders).await? {
                claims.entry(entry.id.clone()).or_insert((entry, Vec::new())).1.push(member.clone());
            }
        }
        for (Entry { id, root, keys, .. }, members) in claims.into_values() {
            let moved =
                Error::new(ErrorKind::Conflict, "glue:GetTable", &id, "the table was dropped or moved");
            let found = self.read(&Guess::new(id, root, keys), &members).await?.ok_or(moved)?;
            self.house(found, &members, &mut homes);
        }
        Ok(homes)
    }

    /// The guessed table, if it is at the guessed root. One round trip when its keys were guessed right.
    pub(super) async fn read(&self, guess: &Guess, members: &[Arc<Member>]) -> Result<Option<Found>> {
        let carries_before = self.registrar.carries.begun();
        let fit = |keys: &[Column]| -> HashMap<_, _> {
            members
                .iter()
                .map(|member| (member.index, member.route.fit(member.path(), &guess.root, keys)))
                .collect()
        };
        let mut slots = fit(&guess.keys);
        let guessed = if guess.is_open { Vec::new() } else { distinct_values(members, &slots) };
        let (table, early) =
            tokio::join!(self.catalog().table(&guess.id), self.partitions(&guess.id, &guessed));
        let Some(table) = table?.filter(|table| own_root(table).as_ref() == Some(&guess.root)) else {
            return Ok(None);
        };
        if table.partition_keys != guess.keys {
            slots = fit(&table.partition_keys);
        }
        let wanted =
            if open_format(&table).is_some() { Vec::new() } else { distinct_values(members, &slots) };
        let partitions = match early {
            Ok(partitions) if wanted == guessed => partitions,
            // The table may have been created between the two reads.
            Err(error) if wanted == guessed && !error.is_lost_race() => return Err(error),
            _ => self.partitions(&guess.id, &wanted).await?,
        };
        Ok(Some(Found { table, root: guess.root.clone(), slots, partitions, carries_before }))
    }

    pub(super) async fn partitions(
        &self,
        id: &TableId,
        values: &[PartitionValues],
    ) -> Result<HashMap<PartitionValues, Partition>> {
        let partitions =
            if values.is_empty() { Vec::new() } else { self.catalog().partitions(id, values).await? };
        Ok(partitions.into_iter().map(|partition| (partition.values.clone(), partition)).collect())
    }

    fn house(&self, found: Found, members: &[Arc<Member>], homes: &mut Homes) {
        let found = Arc::new(found);
        let mut roots = HashSet::default();
        for member in members {
            if roots.insert(&member.route.root) {
                self.registrar.hints.learn(&member.route, &found.table, &found.root);
            }
            homes.insert(member.index, found.clone());
        }
    }

    /// The closest table around the object that it can belong to.
    async fn claimant(
        &self,
        member: &Member,
        since: Option<Instant>,
        plain_folders: &mut HashMap<TableId, bool>,
    ) -> Result<Option<Entry>> {
        let route = &member.route;
        let directory = self.directory(&route.source.database, since).await?;
        for folder in std::iter::successors(member.path().parent(), S3Path::parent) {
            let Some(entry) = lock(&directory).at(&folder, route).cloned() else { continue };
            let claims = if entry.is_open || folder == route.root {
                true
            } else if route.fixed_root {
                false
            } else if folder.key.len() > route.root.key.len() || entry.keys.is_empty() {
                true
            } else if !could_be_partition(member, &entry) {
                false
            } else {
                if !plain_folders.contains_key(&entry.id) {
                    plain_folders.insert(entry.id.clone(), self.has_plain_folders(&entry).await?);
                }
                plain_folders.get(&entry.id) == Some(&true)
            };
            if claims {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Whether the table's partitions start with a word, as `sales/eu/` does. If they are `sales/dt=1/` or
    /// `sales/2024/`, then `sales/archive/` is not one of them.
    async fn has_plain_folders(&self, entry: &Entry) -> Result<bool> {
        let page = self.catalog().scan_partitions(&entry.id, 10, None).await?;
        let mut folders = page.items.iter().filter_map(|partition| {
            Some(partition.descriptor.folder()?.below(&entry.root)?.split('/').next()?.to_owned())
        });
        Ok(match page.items.is_empty() {
            true => entry.owner != Owner::Ours,
            false => folders.any(|folder| !layout::starts_partitions(&folder)),
        })
    }
}

/// For a table above the key's own root: the key fits, and does not name the table's keys further down.
fn could_be_partition(member: &Member, entry: &Entry) -> bool {
    member.route.fit(member.path(), &entry.root, &entry.keys).is_ok_and(|partition_ref| {
        let below = member.path().below(&partition_ref.location).unwrap_or_default();
        let mut names = below.split('/').filter_map(|folder| Some(folder.split_once('=')?.0));
        !names.any(|name| entry.keys.iter().any(|key| key.name.eq_ignore_ascii_case(name)))
    })
}

fn distinct_values(
    members: &[Arc<Member>],
    slots: &HashMap<usize, Result<PartitionRef, Finding>>,
) -> Vec<PartitionValues> {
    let values = members.iter().filter_map(|member| Some(&slots.get(&member.index)?.as_ref().ok()?.values));
    values.filter(|values| !values.is_empty()).collect::<IndexSet<_>>().into_iter().cloned().collect()
}
