//! Lists enough of a lake to see each of its tables, within a limit on requests.

use futures::{StreamExt, TryStreamExt, stream};

use super::CONCURRENCY;
use crate::{
    error::Result,
    layout::starts_partitions,
    model::S3Path,
    store::{ListRequest, Listed, Store, list_pages},
};

const KEYS_PER_PAGE: usize = 1000;
/// A folder that needs more pages than this is listed one subfolder at a time, so that a large table does not hide
/// the ones after it.
const PAGES_PER_FOLDER: usize = 3;
/// Bounds memory, whatever the limit on requests.
const MAX_KEYS: usize = 300_000;

#[derive(Default)]
pub struct Explored {
    pub objects: Vec<Listed>,
    pub lists: usize,
    pub unlisted: Vec<S3Path>,
}

/// What one folder's listing gave.
#[derive(Default)]
struct Visit {
    objects: Vec<Listed>,
    subfolders: Vec<S3Path>,
    lists: usize,
    /// Set when it has more subfolders that may be tables than one page holds.
    unlisted: Option<S3Path>,
}

/// Goes level by level, so that the limit cuts the depth before it cuts the breadth.
pub async fn explore(store: &dyn Store, prefix: &S3Path, max_lists: usize) -> Result<Explored> {
    let mut explored = Explored::default();
    let mut waiting = std::collections::VecDeque::from([prefix.clone()]);
    while !waiting.is_empty() && explored.objects.len() < MAX_KEYS {
        let affordable = (max_lists - explored.lists) / (PAGES_PER_FOLDER + 1);
        if affordable == 0 {
            break;
        }
        let folders: Vec<_> = waiting.drain(..waiting.len().min(affordable).min(CONCURRENCY)).collect();
        let visits = stream::iter(&folders).map(|folder| visit(store, folder)).buffered(CONCURRENCY);
        for visit in visits.try_collect::<Vec<_>>().await? {
            explored.objects.extend(visit.objects);
            explored.lists += visit.lists;
            explored.unlisted.extend(visit.unlisted);
            waiting.extend(visit.subfolders);
        }
    }
    explored.unlisted.extend(waiting);
    explored.objects.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(explored)
}

async fn visit(store: &dyn Store, folder: &S3Path) -> Result<Visit> {
    let mut visit = Visit::default();
    let mut pages = list_pages(store, folder, ListRequest::deep(KEYS_PER_PAGE)).take(PAGES_PER_FOLDER);
    while let Some(page) = pages.try_next().await? {
        visit.lists += 1;
        visit.objects.extend(page.objects);
        if page.next.is_none() {
            return Ok(visit);
        }
    }
    let page = store.list(folder, ListRequest::shallow(KEYS_PER_PAGE)).await?;
    let is_partition =
        |sub: &S3Path| starts_partitions(sub.below(folder).unwrap_or_default().trim_end_matches('/'));
    let (partitions, mut subfolders): (Vec<_>, Vec<_>) = page.folders.into_iter().partition(is_partition);
    let unlisted = (page.next.is_some() && subfolders.len() > partitions.len()).then(|| folder.clone());
    // Partitions are alike, so the oldest and the newest stand for the rest.
    subfolders.extend(partitions.first().cloned());
    subfolders.extend(partitions.last().filter(|_| partitions.len() > 1).cloned());
    Ok(Visit { objects: page.objects, subfolders, lists: visit.lists + 1, unlisted })
}
