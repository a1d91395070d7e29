//! Reads what an open table's own log has committed.

use super::batch::Batch;
use crate::{
    error::Result,
    finding::Finding,
    format::open_table::{OpenSchema, delta_schema, iceberg_schema},
    model::{Column, S3Path},
    plan::{
        open_table::{self, Committed},
        state::Commit,
    },
};

const MAX_ICEBERG_METADATA_BYTES: u64 = 48 << 20;
/// A commit's schema stands before its list of files.
const DELTA_COMMIT_BYTES: u64 = 4 << 20;

impl Batch<'_> {
    pub(super) async fn iceberg_metadata(
        &self,
        path: &S3Path,
    ) -> Result<Option<Result<OpenSchema, Finding>>> {
        self.registrar
            .sampler
            .read_start(path, MAX_ICEBERG_METADATA_BYTES, |bytes| iceberg_schema(&bytes))
            .await
    }

    /// The commit that the version hint names, if it is newer than `current`.
    pub(super) async fn iceberg_commit(
        &self,
        root: &S3Path,
        current: Option<&Commit>,
    ) -> Result<Option<Result<Committed, Finding>>> {
        let hint = root.join("metadata/version-hint.text");
        let hinted = self
            .registrar
            .sampler
            .read_start(&hint, 1024, |bytes| open_table::hinted(&String::from_utf8_lossy(&bytes)))
            .await?;
        let newer =
            hinted.flatten().filter(|(version, _)| current.is_none_or(|current| current.version < *version));
        let Some((version, names)) = newer else { return Ok(None) };
        for path in names.iter().map(|name| root.join("metadata/").join(name)) {
            if let Some(schema) = self.iceberg_metadata(&path).await? {
                return Ok(Some(schema.map(|schema| Committed {
                    commit: Commit { version, file: path.to_string() },
                    schema,
                })));
            }
        }
        Ok(None)
    }

    /// The newest of these commits that sets a schema, if it is newer than `current`.
    pub(super) async fn delta_commit(
        &self,
        root: &S3Path,
        markers: &[S3Path],
        current: Option<&Commit>,
    ) -> Result<Option<Result<Committed, Finding>>> {
        let mut versions: std::collections::BTreeSet<_> =
            markers.iter().filter_map(open_table::delta_version).chain([0]).collect();
        versions.retain(|version| current.is_none_or(|current| current.version < *version));
        let mut existing = None;
        for version in versions.into_iter().rev() {
            let path = root.join(&format!("_delta_log/{version:020}.json"));
            let commit = Commit { version, file: path.to_string() };
            match self
                .registrar
                .sampler
                .read_start(&path, DELTA_COMMIT_BYTES, |bytes| delta_schema(&bytes))
                .await?
                .map(Result::transpose)
            {
                Some(Some(schema)) => return Ok(Some(schema.map(|schema| Committed { commit, schema }))),
                Some(None) => existing = Some(commit),
                None => {}
            }
        }
        // The first commit has been cleaned up. Engines take the schema from the log, and need only some column.
        let schema =
            OpenSchema { columns: vec![Column::new("col", "array<string>")], partitioned_by: Vec::new() };
        Ok(existing
            .filter(|_| current.is_none())
            .map(|commit| Ok(Committed { commit: Commit { version: 0, ..commit }, schema })))
    }
}
