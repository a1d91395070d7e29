//! Reads what an open table's own log has committed.

use std::collections::BTreeSet;

use crate::{
    error::Result,
    finding::Finding,
    format::open_table::{OpenSchema, delta_schema, iceberg_schema},
    model::{Column, S3Path},
    pipeline::sampler::Sampler,
    plan::{
        open_table::{self, Committed},
        state::Commit,
    },
};

const MAX_ICEBERG_METADATA_BYTES: u64 = 48 << 20;
/// A commit's schema stands before its list of files.
const DELTA_COMMIT_BYTES: u64 = 4 << 20;

/// `None` if there is no such file or commit, and a finding if it cannot be read.
type Found<T> = Option<Result<T, Finding>>;

pub async fn iceberg_metadata(sampler: &Sampler, path: &S3Path) -> Result<Found<OpenSchema>> {
    sampler.parse_start(path, MAX_ICEBERG_METADATA_BYTES, |bytes| iceberg_schema(&bytes)).await
}

/// The commit that the version hint names, if it is newer than `current`.
pub async fn iceberg_commit(
    sampler: &Sampler,
    root: &S3Path,
    current: Option<&Commit>,
) -> Result<Found<Committed>> {
    let hint = root.join("metadata/version-hint.text");
    let hinted =
        sampler.parse_start(&hint, 1024, |bytes| Ok(open_table::hinted(&String::from_utf8_lossy(&bytes))));
    let Some(Ok(Some((version, names)))) = hinted.await? else { return Ok(None) };
    if current.is_some_and(|current| current.version >= version) {
        return Ok(None);
    }
    for path in names.iter().map(|name| root.join("metadata/").join(name)) {
        if let Some(schema) = iceberg_metadata(sampler, &path).await? {
            let commit = Commit { version, file: path.to_string() };
            return Ok(Some(schema.map(|schema| Committed { commit, schema })));
        }
    }
    Ok(None)
}

/// The newest of these commits that sets a schema, if it is newer than `current`.
pub async fn delta_commit(
    sampler: &Sampler,
    root: &S3Path,
    markers: &[S3Path],
    current: Option<&Commit>,
) -> Result<Found<Committed>> {
    let mut versions: BTreeSet<_> = markers.iter().filter_map(open_table::delta_version).chain([0]).collect();
    versions.retain(|version| current.is_none_or(|current| current.version < *version));
    let mut without_schema = None;
    for version in versions.into_iter().rev() {
        let path = root.join(&format!("_delta_log/{version:020}.json"));
        let commit = Commit { version, file: path.to_string() };
        match sampler.parse_start(&path, DELTA_COMMIT_BYTES, |bytes| delta_schema(&bytes)).await? {
            Some(Ok(Some(schema))) => return Ok(Some(Ok(Committed { commit, schema }))),
            Some(Ok(None)) => without_schema = Some(commit),
            Some(Err(finding)) => return Ok(Some(Err(finding))),
            None => {}
        }
    }
    let (Some(commit), None) = (without_schema, current) else { return Ok(None) };
    // The first commit has been cleaned up. Engines take the schema from the log, and need only some column.
    let schema =
        OpenSchema { columns: vec![Column::new("col", "array<string>")], partitioned_by: Vec::new() };
    Ok(Some(Ok(Committed { commit: Commit { version: 0, ..commit }, schema })))
}
