//! Conditional writes and metadata for files on disk.
//!
//! The metadata of `t/a.parquet` is in `t/.registrar-metadata/a.parquet.meta`. Engines skip folders that start
//! with a dot, and the store does not list this one.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{etag, is_plain_key, modified, open, unless_absent};
use crate::{
    model::S3Path,
    store::{Body, Metadata, ObjectHead, WriteOptions, check_version},
};

pub const HIDDEN_FOLDER: &str = ".registrar-metadata";

/// The attributes of a file by its ETag. A file that another program replaces therefore has none.
type Sidecar = BTreeMap<String, Attributes>;

#[derive(Default, Serialize, Deserialize)]
struct Attributes {
    metadata: Metadata,
    kms_key: Option<String>,
}

pub fn head(bucket: &Path, key: &str) -> io::Result<Option<ObjectHead>> {
    let Some((_, file)) = unless_absent(open(bucket, key))? else { return Ok(None) };
    let etag = etag(&file);
    let Attributes { metadata, kms_key } = read_sidecar(bucket, key)?.remove(&etag).unwrap_or_default();
    let modified_ms = Some(modified(&file).as_millis() as i64);
    Ok(Some(ObjectHead { size: file.len(), etag, modified_ms, metadata, kms_key }))
}

pub fn put(bucket: &Path, path: &S3Path, body: Body, options: &WriteOptions) -> io::Result<String> {
    if !is_plain_key(&path.key) {
        return Err(io::ErrorKind::InvalidFilename.into());
    }
    let content = stage(bucket, body)?;
    let new_etag = etag(&content.as_file().metadata()?);

    let _lock = lock(bucket)?;
    let old = head(bucket, &path.key)?;
    options.precondition.check(path, old.as_ref().map(|old| &*old.etag)).map_err(io::Error::other)?;
    // The sidecar goes first and describes both versions, so a crash between the two renames loses no metadata.
    let attributes = Attributes { metadata: options.metadata.clone(), kms_key: options.kms_key.clone() };
    let mut sidecar = Sidecar::new();
    sidecar.extend(old.map(|old| (old.etag, Attributes { metadata: old.metadata, kms_key: old.kms_key })));
    sidecar.insert(new_etag.clone(), attributes);
    let sidecar_path = sidecar_path(bucket, &path.key);
    fs::create_dir_all(sidecar_path.parent().unwrap_or(bucket))?;
    stage(bucket, Body::Bytes(serde_json::to_vec(&sidecar)?.into()))?.persist(sidecar_path)?;
    content.persist(bucket.join(&path.key))?;
    Ok(new_etag)
}

pub fn delete(bucket: &Path, path: &S3Path, if_match: Option<&str>) -> io::Result<()> {
    if head(bucket, &path.key)?.is_none() {
        return Ok(());
    }
    let _lock = lock(bucket)?;
    let Some(old) = head(bucket, &path.key)? else { return Ok(()) };
    check_version("delete", path, if_match, &old.etag).map_err(io::Error::other)?;
    let sidecar = sidecar_path(bucket, &path.key);
    fs::remove_file(bucket.join(&path.key))?;
    unless_absent(fs::remove_file(&sidecar))?;
    // As in S3, a folder goes with its last object. Removing one that is not empty fails, which ends the climb.
    for folder in sidecar.ancestors().skip(1).take_while(|folder| *folder != bucket) {
        if unless_absent(fs::remove_dir(folder)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Writes the body to a temporary file in the bucket, from where a rename makes it visible whole.
fn stage(bucket: &Path, body: Body) -> io::Result<NamedTempFile> {
    // Unlike a plain temporary file, this one gets the usual permissions, so that engines can read it.
    let create = |path: &Path| File::create_new(path);
    let mut staged = tempfile::Builder::new().make_in(own_folder(bucket)?, create)?;
    match body {
        Body::Bytes(bytes) => staged.write_all(&bytes)?,
        Body::File(mut file) => {
            file.rewind()?;
            io::copy(&mut file, staged.as_file_mut())?;
        }
    }
    // The file system's own clock is too coarse to give two quick writes different ETags.
    staged.as_file().set_modified(SystemTime::now())?;
    Ok(staged)
}

/// Keeps other writers of the bucket out, also those in other processes, until it is dropped.
fn lock(bucket: &Path) -> io::Result<File> {
    let file = File::create(own_folder(bucket)?.join("lock"))?;
    file.lock()?;
    Ok(file)
}

fn own_folder(bucket: &Path) -> io::Result<PathBuf> {
    let folder = bucket.join(HIDDEN_FOLDER);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn read_sidecar(bucket: &Path, key: &str) -> io::Result<Sidecar> {
    let json = unless_absent(fs::read(sidecar_path(bucket, key)))?;
    // A damaged sidecar proves nothing about its file, so it counts as none.
    Ok(json.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default())
}

fn sidecar_path(bucket: &Path, key: &str) -> PathBuf {
    let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
    bucket.join(folder).join(HIDDEN_FOLDER).join(format!("{name}.meta"))
}
