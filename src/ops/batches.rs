//! Turns a listing into batches for the pipeline. The same keys always give the same batches.

use std::{collections::VecDeque, fmt, num::NonZeroUsize};

use super::cold::{ColdCounts, ReadCold, Treatment};
use crate::{
    config::Config,
    layout::{self, Placement},
    model::{ObjectEvent, S3Path},
    store::Listed,
};

const BATCH_SIZE: usize = 1000;

/// Which objects of a lake to go through.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub prefixes: Vec<S3Path>,
    /// Take only this many files of each partition: the first ones and the last ones.
    pub per_partition: Option<NonZeroUsize>,
    pub start_after: Option<S3Path>,
    pub read_cold: ReadCold,
}

impl Scope {
    pub fn covers(&self, path: &S3Path) -> bool {
        self.prefixes.iter().any(|prefix| path.below(prefix).is_some())
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.prefixes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}

#[derive(Debug, Default)]
pub struct Batch {
    pub objects: Vec<ObjectEvent>,
    /// How many keys were listed for it, including those that were skipped.
    pub listed: u64,
    /// Whether it has the first files of some table, which decide that table's name and types.
    pub starts_table: bool,
    pub cold: ColdCounts,
    /// The folders of the files that were skipped for being in cold storage.
    pub unread_folders: Vec<S3Path>,
}

impl Batch {
    fn add(&mut self, (object, treatment): (Listed, Treatment)) {
        self.cold.count(treatment, object.size);
        if let Treatment::Read | Treatment::Warm = treatment {
            self.objects.push(ObjectEvent::created(object.path, Some(object.size)));
        } else if let Some(folder) = object.path.parent()
            && self.unread_folders.last() != Some(&folder)
        {
            self.unread_folders.push(folder);
        }
    }
}

#[derive(Default)]
pub struct Batcher {
    per_partition: Option<NonZeroUsize>,
    batch: Batch,
    root: S3Path,
    partition: S3Path,
    taken: usize,
    /// The latest files of the current partition, which are taken if no more follow.
    latest: VecDeque<(Listed, Treatment)>,
}

impl Batcher {
    pub fn new(per_partition: Option<NonZeroUsize>) -> Self {
        Self { per_partition, ..Self::default() }
    }

    /// Takes the next object in key order, and gives a batch when one is full.
    pub fn push(&mut self, config: &Config, object: Listed, treatment: Treatment) -> Option<Batch> {
        let placement = layout::place(config, &object.path);
        if let Placement::Data(route) | Placement::Marker(_, route) = &placement
            && route.root != self.root
        {
            self.end_partition();
            self.root = route.root.clone();
            self.batch.starts_table = true;
        }
        self.batch.listed += 1;
        let is_read = matches!(treatment, Treatment::Read | Treatment::Warm) && object.size > 0;
        match (placement, self.per_partition) {
            (Placement::Data(route), Some(limit)) if is_read => {
                self.sample(route.partition_ref.location, (object, treatment), limit.get())
            }
            _ => self.batch.add((object, treatment)),
        }
        // The second bound keeps the progress bar moving when most files are skipped.
        let is_full = self.batch.objects.len() >= BATCH_SIZE || self.batch.listed >= 100 * BATCH_SIZE as u64;
        is_full.then(|| std::mem::take(&mut self.batch))
    }

    fn sample(&mut self, partition: S3Path, file: (Listed, Treatment), limit: usize) {
        if partition != self.partition {
            self.end_partition();
            self.partition = partition;
        }
        if self.taken < limit.div_ceil(2) {
            self.taken += 1;
            self.batch.add(file);
        } else {
            self.latest.push_back(file);
            if self.latest.len() > limit / 2 {
                self.latest.pop_front();
            }
        }
    }

    fn end_partition(&mut self) {
        self.latest.drain(..).for_each(|file| self.batch.add(file));
        self.taken = 0;
    }

    pub fn finish(mut self) -> Batch {
        self.end_partition();
        self.batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batches(keys: impl IntoIterator<Item = impl Into<String>>, per_partition: usize) -> Vec<Batch> {
        let config = Config::parse("", Some("lake")).unwrap();
        let mut batcher = Batcher::new(NonZeroUsize::new(per_partition));
        let listed =
            keys.into_iter().map(|key| Listed { path: S3Path::new("b", key), size: 1, ..Listed::default() });
        let mut batches: Vec<_> =
            listed.filter_map(|object| batcher.push(&config, object, Treatment::Read)).collect();
        batches.push(batcher.finish());
        batches
    }

    #[test]
    fn a_sample_has_the_first_and_last_files_of_each_partition() {
        let keys =
            ["1/_SUCCESS", "1/a", "1/b", "1/c", "1/d", "2/e", "3/f", "3/g"].map(|key| format!("t/p={key}"));
        for (limit, names) in [(1, "_SUCCESS a e f"), (2, "_SUCCESS a d e f g"), (3, "_SUCCESS a b d e f g")]
        {
            let batch = batches(keys.clone(), limit).remove(0);
            let taken: Vec<_> = batch.objects.iter().map(|object| object.path.file_name()).collect();
            assert_eq!((taken.join(" ").as_str(), batch.listed), (names, 8));
        }
    }

    #[test]
    fn only_the_first_batch_of_a_table_starts_it() {
        let keys = (0..3500).map(|n| format!("{}/p={n}/f", if n < 2500 { "t" } else { "u" }));
        let starts: Vec<_> = batches(keys, 0).iter().map(|batch| batch.starts_table).collect();
        assert_eq!(starts, [true, false, true, false]);
    }
}
