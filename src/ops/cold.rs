//! Keeps a backfill or an audit from reading objects that lie in cheap storage.
//!
//! Intelligent-Tiering moves an object that nobody has read for 30 days to a cheaper tier, and any read, even of
//! one byte, moves it back. A listing does not say which tier an object is in, so every object that is old enough
//! counts as cold. Objects in Glacier cannot be read at all, and Athena skips them.

use foldhash::HashSet;
use serde::Serialize;

use crate::{
    copies::root_of,
    error::{ErrorKind, Result},
    layout::{self, PartitionRef, Placement, Route},
    model::{S3Path, Table},
    pipeline::Registrar,
    plan::state::EMPTY_SINCE_KEY,
    store::{Listed, StorageClass},
};

const COLD_AFTER_MS: i64 = 30 * 24 * 60 * 60 * 1000;
/// Smaller objects stay in the frequent tier.
const MIN_TIERED_BYTES: u64 = 128 * 1024;

/// Which cold objects a run reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadCold {
    /// Those in partitions that are not registered yet.
    #[default]
    Unregistered,
    /// One in each partition that is not registered yet, which is enough for a run that writes nothing.
    OnePerPartition,
    All,
}

/// What a run does with one listed object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Read,
    /// Read, which moves it back to the frequent tier.
    Warm,
    /// Left unread, because its partition is registered.
    Leave,
    /// Left unread by a run that writes nothing, though a real run would read it.
    Postpone,
    Archived,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Amount {
    pub objects: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.objects += other.objects;
        self.bytes += other.bytes;
    }
}

/// The cold objects of a run, by their [`Treatment`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ColdCounts {
    pub warmed: Amount,
    pub left: Amount,
    pub postponed: Amount,
    pub archived: Amount,
}

impl ColdCounts {
    pub fn count(&mut self, treatment: Treatment, bytes: u64) {
        *match treatment {
            Treatment::Read => return,
            Treatment::Warm => &mut self.warmed,
            Treatment::Leave => &mut self.left,
            Treatment::Postpone => &mut self.postponed,
            Treatment::Archived => &mut self.archived,
        } += Amount { objects: 1, bytes };
    }

    pub fn add(&mut self, other: Self) {
        self.warmed += other.warmed;
        self.left += other.left;
        self.postponed += other.postponed;
        self.archived += other.archived;
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Decides the treatment of each object of a listing. It asks the catalog only where there are cold objects.
pub struct ColdFilter {
    registrar: Registrar,
    policy: ReadCold,
    /// The latest route, with its table.
    table: Option<(Route, Option<Table>)>,
    /// The latest partition that was found unregistered. The run registers it while more of its files are
    /// still being listed, and those must be read too.
    unregistered: Option<S3Path>,
}

impl ColdFilter {
    pub fn new(registrar: Registrar, policy: ReadCold) -> Self {
        Self { registrar, policy, table: None, unregistered: None }
    }

    /// One treatment for each object of a page, which must be in key order.
    pub async fn treatments(&mut self, page: &[Listed]) -> Result<Vec<Treatment>> {
        let now_ms = (self.registrar.services().clock)().cast_signed();
        let mut treatments = vec![Treatment::Read; page.len()];
        let mut cold = Vec::new();
        for (index, object) in page.iter().enumerate() {
            let is_archived = object.storage_class == StorageClass::Archive;
            if !is_archived && !is_cold(object, now_ms) {
                continue;
            }
            let Placement::Data(route) = layout::place(self.registrar.config(), &object.path) else {
                continue;
            };
            match (self.policy, is_archived) {
                // A restored object is listed as archived too, so under `All` it gets its chance.
                (ReadCold::All, true) => {}
                (ReadCold::All, false) => treatments[index] = Treatment::Warm,
                (_, true) => treatments[index] = Treatment::Archived,
                (_, false) => cold.push((index, route)),
            }
        }
        for same_table in cold.chunk_by(|(_, a), (_, b)| a.identity() == b.identity()) {
            let files: Vec<_> = same_table.iter().map(|(index, route)| (&page[*index].path, route)).collect();
            for ((index, _), (location, is_registered)) in
                same_table.iter().zip(self.partitions_of(&files).await?)
            {
                let continues = self.unregistered.as_ref() == Some(&location);
                treatments[*index] = match (continues, self.policy) {
                    (true, ReadCold::OnePerPartition) => Treatment::Postpone,
                    (false, _) if is_registered => Treatment::Leave,
                    _ => {
                        self.unregistered = Some(location);
                        Treatment::Warm
                    }
                };
            }
        }
        Ok(treatments)
    }

    /// For files of one table: the location of each one's partition, and whether that is registered.
    async fn partitions_of(&mut self, files: &[(&S3Path, &Route)]) -> Result<Vec<(S3Path, bool)>> {
        let Some(&(path, route)) = files.first() else { return Ok(Vec::new()) };
        if self.table.as_ref().is_none_or(|(latest, _)| latest.identity() != route.identity()) {
            self.table = Some((route.clone(), self.registrar.locate(path, route).await?.table));
        }
        let table = self.table.as_ref().and_then(|(_, table)| table.as_ref());
        let fit = |&(path, route): &(&S3Path, &Route)| {
            let table = table?;
            route.fit(path, &root_of(table)?, &table.partition_keys).ok()
        };
        let fitted: Vec<_> = files.iter().map(fit).collect();
        let wanted: HashSet<_> = fitted.iter().flatten().collect();
        let registered = match table {
            Some(table) if !table.partition_keys.is_empty() => {
                registered(&self.registrar, table, wanted).await?
            }
            _ => wanted,
        };
        let answers = files.iter().zip(&fitted).map(|((_, route), fitted)| match fitted {
            Some(partition) => (partition.location.clone(), registered.contains(partition)),
            None => (route.partition_ref.location.clone(), false),
        });
        Ok(answers.collect())
    }
}

fn is_cold(object: &Listed, now_ms: i64) -> bool {
    object.storage_class == StorageClass::IntelligentTiering
        && object.size >= MIN_TIERED_BYTES
        && object.modified_ms.is_some_and(|modified| now_ms.saturating_sub(modified) >= COLD_AFTER_MS)
}

/// Those of `wanted` that the catalog has, at their location or at that of their copies, and not marked as empty.
async fn registered<'a>(
    registrar: &Registrar,
    table: &Table,
    mut wanted: HashSet<&'a PartitionRef>,
) -> Result<HashSet<&'a PartitionRef>> {
    let values: HashSet<_> = wanted.iter().map(|partition| partition.values.clone()).collect();
    let found = match registrar.services().catalog.partitions(&table.id, &Vec::from_iter(values)).await {
        Err(error) if error.kind == ErrorKind::NotFound => Vec::new(),
        found => found?,
    };
    let in_use = found.iter().filter(|partition| !partition.parameters.contains_key(EMPTY_SINCE_KEY));
    let locations: foldhash::HashMap<_, _> =
        in_use.filter_map(|partition| Some((&partition.values, partition.descriptor.folder()?))).collect();
    wanted.retain(|partition| {
        let location = locations.get(&partition.values);
        location
            .is_some_and(|location| *location == partition.location || registrar.config().is_copy(location))
    });
    Ok(wanted)
}
