//! Bounded looks at what one partition's location holds.

use std::sync::Arc;

use super::{context::Context, sampler::Request};
use crate::{
    config::Source,
    error::{ErrorKind, Result},
    format::FileSchema,
    layout::{self, PartitionRef},
    model::{Partition, S3Path},
    plan::{self, CatalogState},
    store::{ListRequest, Listed, Store},
};

const MAX_FILES: usize = 200;
/// Pages of nothing but hidden and empty files to read before giving up on proving a location empty.
const MAX_PAGES: usize = 10;

pub(super) struct Contents {
    /// Some of the files that engines read there.
    pub files: Vec<Listed>,
    /// Proven, which is more than `files` being empty.
    pub is_empty: bool,
}

pub(super) async fn contents(store: &dyn Store, location: &S3Path) -> Result<Contents> {
    let is_read = |object: &Listed| {
        object.size > 0 && object.path.below(location).is_some_and(|rest| !layout::is_hidden(rest))
    };
    let mut request = ListRequest::deep(MAX_FILES);
    for _ in 0..MAX_PAGES {
        let listing = store.list(location, request).await?;
        let files: Vec<_> = listing.objects.into_iter().filter(is_read).take(MAX_FILES).collect();
        if !files.is_empty() || listing.next.is_none() {
            return Ok(Contents { is_empty: files.is_empty(), files });
        }
        request = ListRequest { cursor: listing.next, ..ListRequest::deep(1000) };
    }
    Ok(Contents { files: Vec::new(), is_empty: false })
}

/// The files beside `path`, as its partition reads them now.
pub(super) async fn existing_files(
    cx: &Context,
    state: &CatalogState<'_>,
    path: &S3Path,
    partition_ref: &PartitionRef,
    source: &Arc<Source>,
) -> Result<Vec<(S3Path, FileSchema)>> {
    let table = state.subject.table();
    let partition = state.partitions.get(&partition_ref.values);
    let descriptor = partition.map_or(&table.descriptor, |partition| &partition.descriptor);
    let location = descriptor.folder().unwrap_or_else(|| partition_ref.location.clone());
    let others = contents(cx.store(), &location).await?.files.into_iter().filter(|other| other.path != *path);
    let requests = others.map(|other| Request::new(&other.path, Some(other.size), source));
    cx.sampler.schemas(requests.collect(), plan::read_hint(table, descriptor)).await
}

/// Whether the partition is registered where there are no files. A location that we may not list is not.
pub(super) async fn is_vacated(store: &dyn Store, partition: &Partition) -> Result<bool> {
    let Some(location) = partition.descriptor.folder() else {
        return Ok(partition.descriptor.location.is_empty());
    };
    match contents(store, &location).await {
        Err(error) if error.kind == ErrorKind::Denied => Ok(false),
        contents => Ok(contents?.is_empty),
    }
}
