//! Bounded looks at what one partition's location holds.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};

use super::{
    context::Context,
    object::PlacedFile,
    sampler::{Request, Sampled},
};
use crate::{
    error::{ErrorKind, Result},
    format::{FileSchema, ReadHint},
    layout,
    model::{ObjectEvent, Partition, S3Path},
    plan::{self, CatalogState, CheckedChange, DescriptorChange},
    store::{ListRequest, Listed, Store},
};

const MAX_FILES: usize = 200;
const FILES_AT_ONCE: usize = 10;
const MAX_NEIGHBOURS: usize = 8;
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

/// What the planner asked about a partition's files.
pub(super) enum Answer {
    Checked(Box<CheckedChange>),
    Neighbours(Vec<(S3Path, FileSchema)>),
}

/// Reads the files beside this one, as its partition reads them now: all of them if there is a change to check,
/// and otherwise a few.
pub(super) async fn answer(
    cx: &Context,
    state: &CatalogState<'_>,
    PlacedFile { file, partition_ref }: &PlacedFile,
    change: Option<&DescriptorChange>,
) -> Result<Answer> {
    let (table, source) = (state.subject.table(), &file.object.route.source);
    let partition = state.partitions.get(&partition_ref.values);
    let descriptor = partition.map_or(&table.descriptor, |partition| &partition.descriptor);
    let location = descriptor.folder().unwrap_or_else(|| partition_ref.location.clone());
    let hint = plan::read_hint(table, descriptor);
    let others = contents(cx.store(), &location).await?.files;
    let others = others.iter().filter(|other| other.path != *file.object.path());
    let mut requests: Vec<_> =
        others.map(|other| Request::new(&other.path, Some(other.size), source)).collect();
    let Some(change) = change else {
        // From all over the listing, since files of one data set have neighbouring names.
        let step = requests.len().div_ceil(MAX_NEIGHBOURS).max(1);
        requests = requests.into_iter().step_by(step).collect();
        return cx.sampler.schemas(requests, hint).await.map(Answer::Neighbours);
    };
    let misread = first_misread(cx, requests, &Arc::new(hint), change).await?;
    Ok(Answer::Checked(change.checked(misread).into()))
}

async fn first_misread(
    cx: &Context,
    requests: Vec<Request>,
    hint: &Arc<ReadHint>,
    change: &DescriptorChange,
) -> Result<Option<S3Path>> {
    // Each schema is dropped as soon as it has been judged.
    let check = |request: Request| async move {
        let request = Request { whole_check: cx.whole_check(&request.source), ..request };
        match cx.sampler.sample(request.clone(), hint.clone()).await {
            Sampled::Schema(schema) if change.would_misread(&schema, &request.source) => {
                Ok(Some(request.path))
            }
            // A `5" pipe` past the sample was harmless until now. The worker looks for it once the change is written.
            Sampled::Schema(schema)
                if !schema.whole && cx.checks_whole(&request.source) && !cx.reads_whole_files() =>
            {
                let (object, delay) =
                    (ObjectEvent::created(request.path, request.size), cx.services.max_writer_lifetime);
                let sent = cx.scheduler.send_objects_to_worker(&[object], delay).await;
                sent.into_iter().collect::<Result<()>>().map(|()| None)
            }
            Sampled::Failed(error) => Err(error),
            _ => Ok(None),
        }
    };
    let checks: Vec<_> = requests.into_iter().map(check).collect();
    let mut checks = stream::iter(checks).buffered(FILES_AT_ONCE);
    while let Some(misread) = checks.try_next().await? {
        if misread.is_some() {
            return Ok(misread);
        }
    }
    Ok(None)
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
