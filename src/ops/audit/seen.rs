//! What an audit remembers of its listing.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet, quality::RandomState};

use crate::{
    model::{ObjectEvent, S3Path, TableId},
    ops::even_sample::EvenSample,
    report::{Outcome, Verdict},
};

/// Of each table, this many first files are kept, and up to twice as many from all over it. The first ones are
/// neighbours, so they show two kinds of file in one folder, which every nth file may not.
const SAMPLE_SIZE: usize = 8;

/// Its memory does not grow with the number of objects.
#[derive(Default)]
pub(super) struct SeenFiles {
    hasher: RandomState,
    /// Hashes of the folders with a data file somewhere below them.
    folders: HashSet<u64>,
    tables: HashMap<TableId, TableFiles>,
}

struct TableFiles {
    /// A name that the source's `include` and `exclude` let through.
    file_name: String,
    first: Vec<ObjectEvent>,
    rest: EvenSample<ObjectEvent>,
}

impl SeenFiles {
    pub fn add(&mut self, outcome: &Outcome) {
        if outcome.verdict == Verdict::Ignored {
            return;
        }
        let object = &outcome.object;
        self.add_folder(object.path.parent());
        let Some(id) = &outcome.table else { return };
        let files = self.tables.entry(id.clone()).or_insert_with(|| TableFiles {
            file_name: object.path.file_name().to_owned(),
            first: Vec::new(),
            rest: EvenSample::new(SAMPLE_SIZE),
        });
        match outcome.verdict {
            Verdict::Registered if files.first.len() < SAMPLE_SIZE => files.first.push(object.clone()),
            Verdict::Registered => files.rest.add(object.clone()),
            _ => {}
        }
    }

    pub fn add_folder(&mut self, folder: Option<S3Path>) {
        for folder in std::iter::successors(folder, S3Path::parent) {
            if !self.folders.insert(self.hasher.hash_one(folder)) {
                break;
            }
        }
    }

    pub fn has_files(&self, folder: &S3Path) -> bool {
        self.folders.contains(&self.hasher.hash_one(folder))
    }

    /// The name of one of the table's files, if any went to it.
    pub fn file_name(&self, table: &TableId) -> Option<&str> {
        Some(&self.tables.get(table)?.file_name)
    }

    /// A few of the table's registered files, in key order.
    pub fn sample(&self, table: &TableId) -> Vec<ObjectEvent> {
        let files = self.tables.get(table).into_iter();
        files.flat_map(|files| files.first.iter().chain(files.rest.items())).cloned().collect()
    }
}
