//! Files in the order of their keys, a page at a time.

use std::{
    collections::VecDeque,
    fs::{self, DirEntry},
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use super::{MAX_PAGE, is_absent, is_plain_name, write::HIDDEN_FOLDER};
use crate::model::S3Path;

/// About 50 MB of names.
const MAX_PAUSED_NAMES: usize = 1_000_000;

pub(super) struct Walk {
    bucket: PathBuf,
    prefix: S3Path,
    shallow: bool,
    /// Only keys after this one are still to come.
    last_key: String,
    /// Each open folder's key, and its remaining names from last to first. A folder's name ends in a slash,
    /// which makes the order of names that of keys.
    open: Vec<(String, Vec<Box<str>>)>,
}

impl Walk {
    pub(super) fn new(bucket: &Path, prefix: &S3Path, shallow: bool, after: String) -> io::Result<Self> {
        let (folder, start) = prefix.key.split_at(prefix.key.rfind('/').map_or(0, |slash| slash + 1));
        let (bucket, prefix) = (bucket.to_owned(), prefix.clone());
        let mut walk = Self { bucket, prefix, shallow, last_key: after, open: Vec::new() };
        if folder.split_terminator('/').all(is_plain_name) {
            walk.enter(folder.to_owned(), start)?;
        }
        Ok(walk)
    }

    pub(super) fn last_key(&self) -> &str {
        &self.last_key
    }

    /// The key of the next file or, in a shallow walk, folder.
    pub(super) fn next(&mut self) -> io::Result<Option<String>> {
        self.has_more()?;
        let key = self.open.last_mut().and_then(|(folder, names)| Some([folder, &*names.pop()?].concat()));
        Ok(key.inspect(|key| self.last_key.clone_from(key)))
    }

    /// Moves on until the next name is one to report.
    pub(super) fn has_more(&mut self) -> io::Result<bool> {
        while let Some((folder, names)) = self.open.last_mut() {
            let Some(name) = names.last() else {
                self.open.pop();
                continue;
            };
            if !name.ends_with('/') {
                return Ok(true);
            }
            let key = [folder, &**name].concat();
            if self.shallow && holds_a_file(&self.bucket.join(&key))? {
                return Ok(true);
            }
            names.pop();
            if !self.shallow {
                self.enter(key, "")?;
            }
        }
        Ok(false)
    }

    fn enter(&mut self, folder: String, start: &str) -> io::Result<()> {
        let after = match self.last_key.strip_prefix(&folder) {
            Some(after) => after,
            None if self.last_key > folder => return Ok(()),
            None => "",
        };
        let is_to_come =
            |name: &str| name > after || !self.shallow && name.ends_with('/') && after.starts_with(name);
        let mut names = Vec::new();
        for name in names_in(&self.bucket.join(&folder))? {
            let name = name?;
            if name.starts_with(start) && is_to_come(&name) {
                names.push(name);
            }
        }
        names.sort_unstable_by(|a, b| b.cmp(a));
        self.open.push((folder, names));
        Ok(())
    }

    fn names_left(&self) -> usize {
        self.open.iter().map(|(_, names)| names.len()).sum()
    }
}

/// In S3 a folder exists only through the objects below it.
fn holds_a_file(dir: &Path) -> io::Result<bool> {
    for name in names_in(dir)? {
        let name = name?;
        if !name.ends_with('/') || holds_a_file(&dir.join(&*name))? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn names_in(dir: &Path) -> io::Result<impl Iterator<Item = io::Result<Box<str>>> + use<>> {
    let entries = match fs::read_dir(dir) {
        Ok(entries) => Some(entries),
        Err(error) if is_absent(&error) => None,
        Err(error) => return Err(io::Error::new(error.kind(), format!("{}: {error}", dir.display()))),
    };
    Ok(entries.into_iter().flatten().filter_map(|entry| entry.map(|entry| name_of(&entry)).transpose()))
}

/// `None` for what no key can name: a device, a name that is not UTF-8, a link to nowhere or into a loop.
fn name_of(entry: &DirEntry) -> Option<Box<str>> {
    let mut name = entry.file_name().into_string().ok().filter(|name| name != HIDDEN_FOLDER)?;
    let mut kind = entry.file_type().ok()?;
    if kind.is_symlink() {
        let (link, target) = (entry.path(), entry.path().canonicalize().ok()?);
        kind = target.metadata().ok()?.file_type();
        let encloses = |above: &Path| above.canonicalize().is_ok_and(|above| above.starts_with(&target));
        if kind.is_dir() && link.ancestors().skip(1).any(encloses) {
            return None;
        }
    }
    if kind.is_dir() {
        name.push('/');
    }
    (kind.is_dir() || kind.is_file()).then(|| name.into())
}

/// Walks between two pages, so that a large folder is read and sorted once. A cursor works without them.
#[derive(Default)]
pub(super) struct Paused(Mutex<VecDeque<Walk>>);

impl Paused {
    pub(super) fn resume(&self, prefix: &S3Path, shallow: bool, after: &str) -> Option<Walk> {
        let mut walks = self.walks();
        let matches =
            |walk: &Walk| walk.last_key == after && walk.shallow == shallow && walk.prefix == *prefix;
        let index = walks.iter().rposition(matches)?;
        walks.remove(index)
    }

    pub(super) fn keep(&self, walk: Walk) {
        // An older walk at the same place has seen less of what is there now.
        drop(self.resume(&walk.prefix, walk.shallow, &walk.last_key));
        if walk.names_left() < MAX_PAGE {
            return;
        }
        let mut walks = self.walks();
        let mut names: usize = walks.iter().map(Walk::names_left).sum();
        while names > MAX_PAUSED_NAMES {
            names -= walks.pop_front().map_or(names, |oldest| oldest.names_left());
        }
        walks.push_back(walk);
    }

    fn walks(&self) -> MutexGuard<'_, VecDeque<Walk>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
