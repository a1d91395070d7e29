//! Bounded looks at what a table's folder holds, for decisions that one file should not make alone.

use std::{borrow::Borrow, sync::Arc};

use foldhash::HashSet;
use futures::{StreamExt, TryStreamExt, future::join_all};
use tokio::time::Instant;

use super::{
    context::Context,
    sampler::{Request, Sampled},
    scheduler::{WRITE_TIME, Wait},
};
use crate::{
    error::Result,
    finding::Code,
    format::FileSchema,
    layout::{self, Named, Placement, Route},
    message::{FollowUp, runs},
    model::{ObjectEvent, S3Path},
    plan::table_layout::{self, Sibling},
    store::{ListRequest, Listed, Listing, StorageClass, Store, list_pages},
};

const MAX_FILES: usize = 1000;
/// S3 may cut a page short, even to nothing, where it has many delete markers to pass over.
const MAX_PAGES: usize = 10;
const MAX_SAMPLED_FOR_A_SCHEMA: usize = 3;
const MAX_SAMPLED_FOR_JUNK: usize = 50;

/// A file whose key says that it is data.
#[derive(Clone)]
pub(super) struct FolderFile {
    pub listed: Listed,
    pub route: Route,
}

pub(super) struct FolderFiles {
    pub files: Vec<FolderFile>,
    /// Whether those are all.
    pub is_complete: bool,
}

/// Follows the continuation token until it has `request.limit` entries. `next` is set if there may be more.
pub(super) async fn list_up_to(store: &dyn Store, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
    let (limit, mut all) = (request.limit, Listing::default());
    let mut pages = list_pages(store, prefix, request).take(MAX_PAGES);
    while all.objects.len() + all.folders.len() < limit
        && let Some(page) = pages.try_next().await?
    {
        all.objects.extend(page.objects);
        all.folders.extend(page.folders);
        all.next = page.next;
    }
    Ok(all)
}

/// The first data files at or below `root` that an engine would read from there.
pub(super) async fn files_below(cx: &Context, root: &S3Path) -> Result<FolderFiles> {
    data_files(cx, root, ListRequest::deep(MAX_FILES)).await
}

/// The first data files directly in `root`.
pub(super) async fn files_in(cx: &Context, root: &S3Path) -> Result<FolderFiles> {
    data_files(cx, root, ListRequest::shallow(MAX_FILES)).await
}

async fn data_files(cx: &Context, root: &S3Path, request: ListRequest) -> Result<FolderFiles> {
    let listing = list_up_to(cx.store(), root, request).await?;
    let files =
        listing.objects.into_iter().filter(|listed| listed.size > 0).filter_map(
            |listed| match layout::place(&cx.config, &listed.path) {
                Placement::Data(route) if table_layout::is_visible_from(root, &route.root) => {
                    Some(FolderFile { listed, route })
                }
                _ => None,
            },
        );
    Ok(FolderFiles { files: files.collect(), is_complete: listing.next.is_none() })
}

impl Borrow<Listed> for FolderFile {
    fn borrow(&self) -> &Listed {
        &self.listed
    }
}

impl FolderFile {
    pub fn path(&self) -> &S3Path {
        &self.listed.path
    }

    pub fn sibling(&self) -> Sibling {
        Sibling { path: self.path().clone(), route: self.route.clone(), in_batch: false }
    }

    async fn sample(&self, cx: &Context) -> Sampled {
        let request = Request::new(self.path(), Some(self.listed.size), &self.route.source);
        cx.sampler.sample(request, Arc::default()).await
    }
}

/// A file that could define a table, with its schema. Only the likeliest few are read.
pub(super) async fn first_to_define_a_table<'f>(
    cx: &Context,
    mut likely: Vec<&'f FolderFile>,
) -> Result<Option<(&'f FolderFile, FileSchema)>> {
    likely.retain(|file| layout::named(file.path()) != Named::NotData);
    likely.sort_by_key(|file| (layout::named(file.path()), std::cmp::Reverse(file.listed.size)));
    for file in likely.into_iter().take(MAX_SAMPLED_FOR_A_SCHEMA) {
        match file.sample(cx).await {
            Sampled::Schema(schema) if table_layout::can_define_a_table(&schema) => {
                return Ok(Some((file, schema)));
            }
            Sampled::Failed(error) => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}

/// The files that were ignored for as long as there was no table to read them. Pictures and the like are known
/// by name. Of the files whose names say nothing, the smallest are read, since error pages are short.
pub(super) async fn junk(cx: &Context, files: Vec<&FolderFile>) -> Result<Vec<FolderFile>> {
    let named = |named| files.iter().copied().filter(move |file| layout::named(file.path()) == named);
    let mut unknown: Vec<_> =
        named(Named::Unknown).filter(|file| file.listed.storage_class == StorageClass::Standard).collect();
    unknown.sort_by_key(|file| file.listed.size);
    unknown.truncate(MAX_SAMPLED_FOR_JUNK);
    let mut junk: Vec<_> = named(Named::NotData).cloned().collect();
    let samples: Vec<_> = (unknown.iter())
        .map(|file| async {
            match file.sample(cx).await {
                Sampled::Failed(error) => Err(error),
                Sampled::Unreadable(finding) => Ok(finding.code == Code::UNKNOWN_FORMAT),
                _ => Ok(false),
            }
        })
        .collect();
    let are_junk = join_all(samples).await;
    for (file, is_junk) in unknown.iter().zip(are_junk) {
        junk.extend(is_junk?.then(|| FolderFile::clone(file)));
    }
    Ok(junk)
}

/// Has files judged again, because a write to the catalog changes their verdicts.
///
/// Those that are known beforehand are queued before the write, with a short delay, so that a crash just after
/// it cannot lose them. Those that landed meanwhile follow afterwards.
pub(super) struct Rechecks {
    queued: Vec<ObjectEvent>,
    queued_at: Instant,
}

impl Rechecks {
    pub async fn before_write(cx: &Context, files: &[impl Borrow<Listed>]) -> Result<Self> {
        let rechecks = Self { queued: events(files), queued_at: Instant::now() };
        if cx.scheduler.is_durable() {
            recheck(cx, &rechecks.queued, Wait::Grace(WRITE_TIME)).await?;
        }
        Ok(rechecks)
    }

    pub async fn after_write(self, cx: &Context, files: &[impl Borrow<Listed>]) -> Result<()> {
        let queued: HashSet<_> = self.queued.iter().map(|object| &object.path).collect();
        let mut objects = events(files);
        objects.retain(|object| !queued.contains(&object.path));
        if !cx.scheduler.is_durable() || self.queued_at.elapsed() >= WRITE_TIME {
            objects.extend(self.queued);
        }
        recheck(cx, &objects, Wait::Nothing).await
    }
}

fn events(files: &[impl Borrow<Listed>]) -> Vec<ObjectEvent> {
    let event = |file: &Listed| ObjectEvent::created(file.path.clone(), Some(file.size));
    files.iter().map(|file| event(file.borrow())).collect()
}

pub(super) async fn recheck(cx: &Context, objects: &[ObjectEvent], wait: Wait) -> Result<()> {
    let tasks = runs(objects).map(|run| FollowUp::Recheck { objects: run.to_vec() }).collect();
    cx.scheduler.schedule(tasks, wait).await.map(drop)
}
