//! Lists a table's originals a page at a time, and compares them with a generation's copies.

use std::sync::Arc;

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};

use super::target::Target;
use crate::{
    copies::{self, Stamp},
    error::{Error, ErrorKind, Result},
    layout::{self, BillingPeriod, PartitionRef, Role},
    model::{ObjectEvent, S3Path, Table},
    pipeline::{
        context::Context,
        load::load,
        object::{Announced, RoutedObject},
        route::{Group, Job, route},
    },
    plan::table_layout::member,
    report::{CopyDrift, CopyDriftKind},
    store::{ListRequest, Listed, list_pages},
};

const PAGE: usize = 1000;
const HEADS_AT_ONCE: usize = 32;

/// An object whose events lead to the table, with its partition there.
#[derive(Clone)]
pub struct Member {
    pub object: Arc<RoutedObject>,
    pub partition_ref: PartitionRef,
}

pub struct Page {
    /// In key order.
    pub originals: Vec<(Listed, Member)>,
    /// The key that the next page starts after.
    pub next: Option<String>,
}

/// Which of these paths are data files of the table. They are routed as their events would be, so that a file of
/// another table further down is not taken for one.
pub async fn members(cx: &Context, table: &Table, paths: &[S3Path]) -> Result<HashMap<S3Path, Member>> {
    let events = paths
        .iter()
        .enumerate()
        .map(|(position, path)| Announced::new(position, ObjectEvent::created(path.clone(), None)));
    let (root, mut members) = (copies::root_of(table), HashMap::default());
    let groups = route(&cx.config, &cx.table_cache, events.collect()).1;
    let is_own = |group: &Group| Some(&group.objects[0].route.root) == root.as_ref();
    let has_refresh = |group: &Group| {
        group
            .objects
            .iter()
            .any(|object| matches!(BillingPeriod::of(object.path()), Some((_, Role::Refresh))))
    };
    // A table that is older than its report's first refresh does not say so itself.
    if groups.iter().any(|group| group.job == Job::CostReport && is_own(group) && has_refresh(group)) {
        let why = "its partitions follow the refreshes of a cost report";
        return Err(Error::new(ErrorKind::Invalid, "switch", &table.id, why));
    }
    let is_wanted = |group: &Group| {
        group.job == Job::Register
            && (!is_own(group) || group.objects[0].route.member.as_deref() == member(table))
    };
    for group in groups.into_iter().filter(is_wanted) {
        let snapshots = load(cx, &group.likely_table, &group.objects, None).await?;
        for object in group.objects {
            let Some(snapshot) = snapshots.get(&object.position) else { continue };
            if snapshot.table.id != table.id && Some(&snapshot.root) == root.as_ref() {
                let why = format!(
                    "new files in its folder go to {}, which has the same location",
                    snapshot.table.id
                );
                return Err(Error::new(ErrorKind::Invalid, "switch", &table.id, why));
            }
            if snapshot.table.id == table.id
                && let Ok(partition_ref) = snapshot.partition_ref(&object)
                && !object.path().below(&partition_ref.location).is_some_and(layout::is_hidden)
            {
                members.insert(object.path().clone(), Member { object, partition_ref });
            }
        }
    }
    Ok(members)
}

pub async fn originals(cx: &Context, table: &Table, after: Option<&str>) -> Result<Page> {
    let root = copies::root_of(table).unwrap_or_default();
    if cx.config.source_for(&root).is_none() {
        // Every copy would look like an orphan.
        return Err(Error::new(
            ErrorKind::Invalid,
            "switch",
            &table.id,
            "no source in the configuration covers its folder",
        ));
    }
    let request = ListRequest { start_after: after.map(str::to_owned), ..ListRequest::deep(PAGE) };
    let mut pages = list_pages(cx.store(), &root, request)
        .try_skip_while(|page| std::future::ready(Ok(page.objects.is_empty())));
    let listing = pages.try_next().await?.unwrap_or_default();
    let next = listing.next.and(listing.objects.last()).map(|last| last.path.key.clone());
    let objects: Vec<_> = listing.objects.into_iter().filter(|object| object.size > 0).collect();
    let mut members =
        members(cx, table, &Vec::from_iter(objects.iter().map(|object| object.path.clone()))).await?;
    let originals =
        objects.into_iter().filter_map(|listed| members.remove(&listed.path).map(|member| (listed, member)));
    Ok(Page { originals: originals.collect(), next })
}

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Finds orphaned and foreign files, at one call for each.
    Names,
    /// Also finds missing and outdated copies, at one call for every copy.
    Stamps,
}

/// How the generation differs from the page of originals that starts after `after`. The listings are not one
/// snapshot, so whoever acts on a difference looks at that file again.
pub async fn compare(
    cx: &Context,
    target: &Target,
    after: Option<&str>,
    page: &Page,
    depth: Depth,
) -> Result<Vec<CopyDrift>> {
    let root = target.root();
    let copy_key = |key: &str| target.copy_of(&S3Path::new(&root.bucket, key)).key;
    let listed =
        list_between(cx, target.generation.folder(), after.map(copy_key), page.next.as_deref().map(copy_key))
            .await?;
    let mut etags: HashMap<_, _> =
        page.originals.iter().map(|(listed, _)| (target.copy_of(&listed.path), Some(listed))).collect();
    for copy in listed {
        etags.entry(copy).or_insert(None);
    }
    let mut looks = Vec::new();
    for (copy, original) in
        etags.into_iter().filter(|(_, original)| depth == Depth::Stamps || original.is_none())
    {
        looks.push(compare_copy(cx, target, copy, original));
    }
    let mut drift: Vec<_> = stream::iter(looks).buffer_unordered(HEADS_AT_ONCE).try_collect().await?;
    if page.next.is_none() && depth == Depth::Stamps {
        let rejects = list_between(cx, &target.generation.rejects_folder(), None, None).await?;
        let looks: Vec<_> = rejects.into_iter().map(|rejects| compare_rejects(cx, target, rejects)).collect();
        drift.extend(stream::iter(looks).buffer_unordered(HEADS_AT_ONCE).try_collect::<Vec<_>>().await?);
    }
    let mut drift: Vec<_> = drift.into_iter().flatten().collect();
    drift.sort_by(|a, b| a.path.cmp(&b.path));
    drift.dedup_by(|a, b| a.path == b.path);
    Ok(drift)
}

/// The files that engines would read in a folder, after one key and up to another.
async fn list_between(
    cx: &Context,
    folder: &S3Path,
    after: Option<String>,
    last: Option<String>,
) -> Result<Vec<S3Path>> {
    let mut pages =
        list_pages(cx.store(), folder, ListRequest { start_after: after, ..ListRequest::deep(PAGE) });
    let mut paths = Vec::new();
    while let Some(page) = pages.try_next().await? {
        for object in page.objects {
            if last.as_ref().is_some_and(|last| object.path.key > *last) {
                return Ok(paths);
            }
            if object.size > 0 {
                paths.push(object.path);
            }
        }
    }
    Ok(paths)
}

async fn compare_copy(
    cx: &Context,
    target: &Target,
    copy: S3Path,
    listed: Option<&Listed>,
) -> Result<Option<CopyDrift>> {
    let drift = |kind, path: &S3Path| Some(CopyDrift { kind, path: path.clone() });
    let Some(head) = cx.store().head(&copy).await? else {
        return Ok(listed.and_then(|listed| drift(CopyDriftKind::Missing, &listed.path)));
    };
    let stamped = target.original_of(&copy).zip(Stamp::read(&head.metadata));
    let Some((original, stamp)) = stamped.filter(|(original, stamp)| stamp.is_for(original)) else {
        return Ok(drift(CopyDriftKind::Foreign, &copy));
    };
    let etag = match listed {
        Some(listed) => listed.etag.clone(),
        // Its original may be on a neighbouring page, or may have landed since the listing.
        None => match cx.store().head(&original).await? {
            Some(head)
                if members(cx, &target.definition.table, std::slice::from_ref(&original)).await?.len()
                    == 1 =>
            {
                head.etag
            }
            _ => return Ok(drift(CopyDriftKind::Orphaned, &original)),
        },
    };
    Ok(if stamp.is_current(&etag, target.definition.revision) {
        None
    } else {
        drift(CopyDriftKind::Outdated, &original)
    })
}

/// Rejected rows are written just before their copy, so a crash can leave them without one.
async fn compare_rejects(cx: &Context, target: &Target, rejects: S3Path) -> Result<Option<CopyDrift>> {
    let stamp = cx.store().head(&rejects).await?.and_then(|head| Stamp::read(&head.metadata));
    let Some(original) = stamp.as_ref().and_then(Stamp::original) else { return Ok(None) };
    let copy_stamp =
        cx.store().head(&target.copy_of(&original)).await?.and_then(|head| Stamp::read(&head.metadata));
    Ok((copy_stamp != stamp).then_some(CopyDrift { kind: CopyDriftKind::Orphaned, path: original }))
}
