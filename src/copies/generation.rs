//! Where one complete set of a table's copies lies.
//!
//! ```text
//! COPIES/lake/orders/1714557600000/dt=2024-05-01/a.csv.parquet    the copy of dt=2024-05-01/a.csv
//! COPIES/lake/orders/1714557600000-rejects/3f…9c.parquet          its rejected rows
//! COPIES/lake/orders/1714557600000.json                           the definition that the copies follow
//! ```

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::state::{SwitchMark, reads_copies, root_of};
use crate::{
    model::{Format, Partition, S3Path, StorageDescriptor, Table, TableId},
    plan::state::NULL_TYPED_KEY,
};

/// A generation's number is the time that it began, in milliseconds since the epoch.
const DIGITS: usize = 13;
const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// The folder of one generation, which is the table's location while that generation is in use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Generation(S3Path);

impl Generation {
    pub fn new(copies: &S3Path, table: &TableId, number: u64) -> Self {
        Self(copies.join(&format!("{}{number:0DIGITS$}/", table_part(table))))
    }

    pub fn at(folder: S3Path) -> Self {
        Self(folder)
    }

    /// The generation that queries read, if the table is read from copies.
    pub fn in_use(table: &Table) -> Option<Self> {
        table.descriptor.folder().filter(|_| reads_copies(table)).map(Self)
    }

    /// The generation in use and the one that is being built.
    pub fn all_of(table: &Table) -> impl Iterator<Item = Self> + use<> {
        Self::in_use(table).into_iter().chain(SwitchMark::of(table).map(|mark| Self(mark.into)))
    }

    pub fn folder(&self) -> &S3Path {
        &self.0
    }

    /// The folder that holds all of the table's generations.
    pub fn table_folder(&self) -> S3Path {
        self.0.parent().unwrap_or_default()
    }

    pub fn number(&self) -> u64 {
        Self::number_of(&self.table_folder(), &self.0).unwrap_or(0)
    }

    /// The generation that an object in a table's folder belongs to.
    pub fn number_of(table_folder: &S3Path, path: &S3Path) -> Option<u64> {
        let (digits, rest) = path.below(table_folder)?.split_at_checked(DIGITS)?;
        ["/", "-rejects/", ".json"].iter().find(|suffix| rest.starts_with(*suffix))?;
        digits.parse().ok()
    }

    /// The extension is added even where the original has it, or `a` and `a.parquet` would share a copy.
    pub fn copy_of(&self, below_root: &str, format: Format) -> S3Path {
        self.0.join(&format!("{below_root}.{format}"))
    }

    /// The inverse of [`Self::copy_of`].
    pub fn below_root<'a>(&self, copy: &'a S3Path, format: Format) -> Option<&'a str> {
        copy.below(&self.0)?.strip_suffix(&format!(".{format}"))
    }

    pub fn rejects_folder(&self) -> S3Path {
        self.beside("-rejects/")
    }

    /// Named by a hash, so that the rejects table needs neither partitions nor subfolders.
    pub fn rejects_of(&self, original: &S3Path) -> S3Path {
        let [high, low] = [0, 1].map(|seed| XxHash64::oneshot(seed, original.key.as_bytes()));
        self.rejects_folder().join(&format!("{high:016x}{low:016x}.parquet"))
    }

    pub fn definition(&self) -> S3Path {
        self.beside(".json")
    }

    fn beside(&self, suffix: &str) -> S3Path {
        S3Path::new(&self.0.bucket, format!("{}{suffix}", self.0.key.trim_end_matches('/')))
    }
}

fn table_part(table: &TableId) -> String {
    let [database, name] =
        [&table.database, &table.name].map(|name| utf8_percent_encode(name, ESCAPED_IN_NAMES));
    format!("{database}/{name}/")
}

/// The folder of the originals that a partition stands for, whether it points at them or at any generation.
pub fn originals_of(table: &Table, partition: &Partition) -> Option<S3Path> {
    let (Some(root), Some(folder)) = (root_of(table), partition.descriptor.folder()) else {
        return partition.descriptor.folder();
    };
    match Generation::in_use(table).and_then(|generation| folder.below(generation.folder())) {
        Some(below_root) => Some(root.join(below_root)),
        None => originals_in(&table.id, &root, partition),
    }
}

/// The same, for a table of which only the name and the root are known.
pub fn originals_in(table: &TableId, root: &S3Path, partition: &Partition) -> Option<S3Path> {
    let folder = partition.descriptor.folder()?;
    if folder.below(root).is_some() {
        return Some(folder);
    }
    let table_part = table_part(table);
    let below_root = folder.key.match_indices(&table_part).find_map(|(start, _)| {
        let (number, rest) = folder.key[start + table_part.len()..].split_once('/')?;
        (number.len() == DIGITS && number.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
    });
    Some(below_root.map_or(folder.clone(), |below_root| root.join(below_root)))
}

/// The partition in its table's format and below its table's location. `None` if it is there already, or if it
/// stands for a folder outside the table.
pub fn repointed(table: &Table, partition: &Partition) -> Option<Partition> {
    let location = table.descriptor.folder()?.join(originals_of(table, partition)?.below(&root_of(table)?)?);
    if partition.descriptor.folder().as_ref() == Some(&location) {
        return None;
    }
    let fetched = partition.descriptor.fetched.clone();
    let descriptor =
        StorageDescriptor { location: location.to_string(), fetched, ..table.descriptor.clone() };
    let mut parameters = partition.parameters.clone();
    // These describe the files that the partition no longer reads.
    parameters.retain(|key, _| {
        !key.starts_with("skip.")
            && !["classification", "compressionType", NULL_TYPED_KEY].contains(&key.as_str())
    });
    Some(Partition { descriptor, parameters, ..partition.clone() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_originals_never_share_a_copy() {
        let generation = Generation::new(&S3Path::new("c", "x/"), &TableId::new("lake", "a/../b"), 7);
        assert_eq!(generation.folder().key, "x/lake/a%2F%2E%2E%2Fb/0000000000007/");
        assert_eq!(generation.number(), 7);
        for original in ["dt=1/a", "dt=1/a.parquet"] {
            let copy = generation.copy_of(original, Format::Parquet);
            assert_eq!(generation.below_root(&copy, Format::Parquet), Some(original));
        }
    }
}
