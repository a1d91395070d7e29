//! How files and folders on disk stand for buckets and keys, and where their catalog goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::{config::Config, layout, model::S3Path, store::Folder};

const CATALOG_FILE: &str = "registrar.sqlite";
/// Also the name of its folder, which lies beside the catalog.
pub const COPIES_BUCKET: &str = "registrar-copies";

#[derive(Clone, Debug, PartialEq)]
pub enum LocalLake {
    /// Its subfolders are the buckets.
    Lake(PathBuf),
    Bucket(PathBuf),
}

impl LocalLake {
    pub fn lake(dir: &Path) -> Result<Self> {
        let dir = resolve(dir)?;
        ensure!(dir.is_dir(), "the lake {} is not a folder", dir.display());
        Ok(Self::Lake(dir))
    }

    /// The bucket of a path given without `--lake`. A folder named as a source's bucket is that bucket.
    /// Otherwise a folder of tables is a bucket, and a table lies in the bucket that its parent is.
    pub fn around(path: &Path, config: &Config) -> Result<Self> {
        let path = resolve(path)?;
        let buckets = || config.sources.iter().filter_map(|source| Some(&source.prefix.as_ref()?.bucket));
        if buckets().any(|bucket| path.join(bucket).is_dir()) {
            return Ok(Self::Lake(path));
        }
        if let Some(dir) =
            path.ancestors().find(|dir| dir.is_dir() && buckets().any(|bucket| name(dir) == *bucket))
        {
            return Ok(Self::Bucket(dir.to_owned()));
        }
        if path.is_dir() && !layout::starts_partitions(&name(&path)) {
            let folders = subfolders(&path)?;
            if folders == [name(&path)] && holds_tables(&subfolders(&path.join(name(&path)))?) {
                return Ok(Self::Lake(path));
            }
            if holds_tables(&folders) {
                return Ok(Self::Bucket(path));
            }
        }
        let table = path.ancestors().find(|dir| dir.is_dir() && !layout::starts_partitions(&name(dir)));
        Ok(Self::Bucket(table.and_then(Path::parent).unwrap_or(&path).to_owned()))
    }

    pub fn dir(&self) -> &Path {
        let (Self::Lake(dir) | Self::Bucket(dir)) = self;
        dir
    }

    pub fn has_bucket(&self, bucket: &str) -> bool {
        match self {
            Self::Lake(dir) => bucket != COPIES_BUCKET && dir.join(bucket).is_dir(),
            Self::Bucket(dir) => name(dir) == bucket,
        }
    }

    pub fn store(&self) -> Folder {
        match self {
            Self::Lake(dir) => Folder::new(dir),
            Self::Bucket(dir) => Folder::bucket(name(dir), dir),
        }
    }

    /// A file's key or a folder's prefix. The lake itself stands for all its buckets.
    pub fn paths(&self, path: &Path) -> Result<Vec<S3Path>> {
        let path = resolve(path)?;
        let Ok(inside) = path.strip_prefix(self.dir()) else {
            bail!(
                "{} is outside {}; name a folder that holds it with --lake",
                path.display(),
                self.dir().display()
            );
        };
        let parts: Option<Vec<_>> = inside.iter().map(|part| part.to_str()).collect();
        let parts = parts.with_context(|| format!("{} is not UTF-8, as a key must be", path.display()))?;
        let found = match (self, &parts[..]) {
            (Self::Bucket(dir), key) => S3Path::new(name(dir), key.join("/")),
            (Self::Lake(_), [bucket, key @ ..]) if path.is_dir() || !key.is_empty() => {
                S3Path::new(*bucket, key.join("/"))
            }
            (Self::Lake(dir), []) => {
                return Ok(subfolders(dir)?.iter().map(|bucket| S3Path::new(bucket, "")).collect());
            }
            (Self::Lake(_), _) => {
                bail!("{} is in no bucket: the lake's subfolders are the buckets", path.display())
            }
        };
        Ok(vec![if path.is_dir() { found.into_folder() } else { found }])
    }
}

/// In the current folder, or beside the data when the current folder is part of it.
pub fn default_catalog(data: &Path) -> Result<PathBuf> {
    let data = resolve(data)?;
    if resolve(Path::new("."))?.starts_with(&data) {
        return Ok(data.parent().context("name a catalog file with --catalog")?.join(CATALOG_FILE));
    }
    Ok(CATALOG_FILE.into())
}

/// Two catalogs in one folder may have tables of the same names, so each gets its own prefix.
pub fn default_copies(catalog: &Path) -> S3Path {
    let prefix = if name(catalog) == CATALOG_FILE {
        String::new()
    } else {
        crate::schema::names::plain(&name(catalog))
    };
    S3Path::new(COPIES_BUCKET, prefix).into_folder()
}

/// Absolute. A link to a file keeps its own name, since the name says how the file is compressed.
fn resolve(path: &Path) -> Result<PathBuf> {
    let resolved =
        path.canonicalize().and_then(|real| match (std::path::absolute(path)?.parent(), path.file_name()) {
            (Some(folder), Some(file)) if !real.is_dir() => Ok(folder.canonicalize()?.join(file)),
            _ => Ok(real),
        });
    resolved.with_context(|| format!("cannot open {}", path.display()))
}

fn name(dir: &Path) -> String {
    dir.file_name().map_or("local".into(), |name| name.to_string_lossy().into_owned())
}

fn holds_tables(folders: &[String]) -> bool {
    !folders.is_empty() && !folders.iter().any(|folder| layout::starts_partitions(folder))
}

/// Without hidden ones, in order.
fn subfolders(dir: &Path) -> Result<Vec<String>> {
    let entries = dir.read_dir().with_context(|| format!("cannot list {}", dir.display()))?;
    let paths = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir());
    let visible = |folder: &String| layout::starts_partitions(folder) || !layout::is_hidden(folder);
    let mut names: Vec<_> = paths.map(|path| name(&path)).filter(visible).collect();
    names.sort();
    Ok(names)
}
