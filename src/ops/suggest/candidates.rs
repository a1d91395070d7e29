//! Sorts keys into the tables that they would make with no configuration, and picks the files to read.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use super::likeness::Content;
use crate::{
    config::Config,
    layout::{self, Named, Placement},
    model::S3Path,
    store::{Listed, StorageClass},
};

#[derive(Default)]
pub struct Candidates {
    /// By root.
    pub folders: BTreeMap<S3Path, Candidate>,
    /// Open tables and the folders of known producers, which need no configuration: each one's name and kind.
    pub recognised: BTreeMap<S3Path, (String, String)>,
    /// Keys that no layout could place, and why.
    pub unplaced: Vec<(S3Path, String)>,
}

/// The files that would make one table.
pub struct Candidate {
    pub name: String,
    /// The largest first.
    pub series: Vec<Series>,
}

/// Files with the same partition keys, and names that differ only in their numbers. One writer made them, so a few
/// stand for all, and a stray is a series of its own.
pub struct Series {
    pub keys: Vec<String>,
    /// Whether all their partition folders are `key=value`.
    pub is_hive_style: bool,
    pub files: Vec<Listed>,
    pub contents: Vec<Content>,
}

impl Candidates {
    pub fn sort(config: &Config, objects: &[Listed]) -> Self {
        let mut candidates = Self::default();
        let mut series = BTreeMap::<(S3Path, String, Vec<String>, String), Series>::new();
        for object in objects.iter().filter(|object| object.size > 0) {
            match layout::place(config, &object.path) {
                Placement::Ignored { .. } | Placement::Manifest(_) => {}
                Placement::Held(finding) => {
                    candidates.unplaced.push((object.path.clone(), finding.message.clone()))
                }
                Placement::Marker(format, route) => {
                    candidates
                        .recognised
                        .insert(route.root, (route.name, format!("a table in {format}'s format")));
                }
                Placement::Data(route) if route.is_described() => {
                    candidates
                        .recognised
                        .insert(route.root, (route.name, "folders that a preset knows".to_owned()));
                }
                Placement::Data(route) => {
                    let keys: Vec<_> = route.keys.iter().map(|key| key.name.clone()).collect();
                    let folders = route.partition_ref.location.below(&route.root).unwrap_or_default();
                    let is_hive_style = folders.split_terminator('/').all(|folder| folder.contains('='));
                    let new =
                        Series { keys: keys.clone(), is_hive_style, files: Vec::new(), contents: Vec::new() };
                    let id = (route.root, route.name, keys, without_numbers(object.path.file_name()));
                    series.entry(id).or_insert(new).files.push(object.clone());
                }
            }
        }
        for ((root, name, ..), series) in series {
            let mut above = std::iter::successors(Some(root.clone()), S3Path::parent);
            if !above.any(|folder| candidates.recognised.contains_key(&folder)) {
                candidates
                    .folders
                    .entry(root)
                    .or_insert(Candidate { name, series: Vec::new() })
                    .series
                    .push(series);
            }
        }
        for candidate in candidates.folders.values_mut() {
            candidate
                .series
                .sort_by_key(|series| (Reverse(series.files.len()), layout::named(&series.files[0].path)));
        }
        candidates
    }

    /// Every folder gets its first file before any gets a second.
    pub fn files_to_read(&self, limit: usize) -> Vec<S3Path> {
        let mut ranked: Vec<_> = self
            .folders
            .values()
            .flat_map(|candidate| candidate.files_to_read().into_iter().enumerate())
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().take(limit).map(|(_, path)| path.clone()).collect()
    }

    pub fn learn<'a>(&mut self, contents: impl Iterator<Item = (&'a S3Path, Content)>) {
        let mut contents: HashMap<_, _> = contents.collect();
        for series in self.folders.values_mut().flat_map(|candidate| &mut candidate.series) {
            series.contents = match layout::named(&series.files[0].path) {
                Named::NotData => vec![Content::Stray("The extension is not one of data.".to_owned())],
                _ => series.files.iter().filter_map(|file| contents.remove(&file.path)).collect(),
            };
        }
    }
}

impl Candidate {
    /// The newest file of each series, then the oldest of the largest.
    fn files_to_read(&self) -> Vec<&S3Path> {
        const MAX_SERIES: usize = 12;
        let series =
            self.series.iter().filter(|series| layout::named(&series.files[0].path) != Named::NotData);
        let mut readable: Vec<_> = series.map(Series::readable).take(MAX_SERIES).collect();
        let mut paths: Vec<_> = readable.iter_mut().filter_map(Vec::pop).collect();
        paths.extend(readable.first().and_then(|largest| largest.first()));
        paths
    }
}

impl Series {
    /// A read of a colder object costs more, or moves it to a dearer tier, so one is read only if nothing else is.
    fn readable(&self) -> Vec<&S3Path> {
        let of_class = |wanted: fn(StorageClass) -> bool| {
            self.files.iter().filter(move |file| wanted(file.storage_class)).map(|file| &file.path)
        };
        let standard: Vec<_> = of_class(|class| class == StorageClass::Standard).collect();
        match standard.is_empty() {
            true => of_class(|class| class != StorageClass::Archive).next_back().into_iter().collect(),
            false => standard,
        }
    }
}

/// `part-00017-9f3a.csv` gives `part-#-#.csv`.
fn without_numbers(name: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric();
    let mut pattern = String::new();
    for piece in name.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let is_number = word.contains(|c: char| c.is_ascii_digit())
            || (word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit()));
        pattern.extend([if is_number { "#" } else { word }, &piece[word.len()..]]);
    }
    pattern
}
