//! Points each billing period's partition at the newest complete refresh, so that a sum counts every cost once.
//!
//! An event for a data file or for a manifest only says which period to look at. What the manifests say now
//! decides, so the order of events does not matter.

use std::sync::Arc;

use futures::FutureExt;
use indexmap::IndexMap;

use super::{
    context::Context,
    hand_over::hand_over,
    load::load,
    manifest::{self, Manifests, Refresh},
    object::{Announced, Decided, RoutedObject, retry_all},
    race::MAX_ROUNDS,
    register::register_group,
    route::{Group, Job},
};
use crate::{
    error::Result,
    layout::{self, BillingPeriod, Placement, Role},
    model::ObjectEvent,
    report::Verdict,
};

const NOT_CURRENT: &str = "part of a cost report's refresh that the newest manifest does not name";
const OTHER_MANIFEST: &str = "a manifest of a cost report that calls for no change";

/// Returns a verdict for each object.
pub(super) async fn follow_manifests(cx: &Context, group: &Group) -> Vec<Decided> {
    let mut by_period = IndexMap::<_, Vec<_>>::new();
    for object in &group.objects {
        by_period
            .entry(BillingPeriod::of(object.path()).map(|(period, _)| period))
            .or_default()
            .push(object.clone());
    }
    let mut decided = Vec::new();
    for (period, objects) in by_period {
        decided.extend(match &period {
            Some(period) => follow_period(cx, group, period, &objects)
                .await
                .unwrap_or_else(|error| retry_all(&objects, error)),
            None => objects.iter().map(|object| object.ignored(NOT_CURRENT)).collect(),
        });
    }
    decided
}

async fn follow_period(
    cx: &Context,
    group: &Group,
    period: &BillingPeriod,
    objects: &[Arc<RoutedObject>],
) -> Result<Vec<Decided>> {
    let mut manifests = manifest::read(cx, period).await?;
    for _ in 0..MAX_ROUNDS {
        let Some(refresh) = &manifests.current else { return Ok(verdicts(objects, &manifests, Vec::new())) };
        let (decided, may_have_moved) = register_refresh(cx, group, refresh, objects).await?;
        // Another process may have followed a newer manifest meanwhile, and this one have undone that.
        let newer = if may_have_moved { Some(manifest::read(cx, period).await?) } else { None };
        match newer.filter(|newer| newer.current != manifests.current) {
            Some(newer) => manifests = newer,
            None => return Ok(verdicts(objects, &manifests, decided)),
        }
    }
    Ok(retry_all(objects, "the manifest keeps changing"))
}

/// Registers all of the refresh's files if its partition is not there yet, and otherwise just those that were
/// announced. Also says whether it was all.
async fn register_refresh(
    cx: &Context,
    group: &Group,
    refresh: &Refresh,
    objects: &[Arc<RoutedObject>],
) -> Result<(Vec<Decided>, bool)> {
    let is_announced_file = |object: &&Arc<RoutedObject>| {
        object.path().below(&refresh.folder).is_some() && role(object) == Some(Role::Refresh)
    };
    let mut files: Vec<_> = objects.iter().filter(is_announced_file).cloned().collect();
    let unannounced = refresh.files.iter().filter(|file| files.iter().all(|own| *own.path() != file.path));
    // These have no event, so they take positions that no event has.
    let unannounced: Vec<_> = (unannounced.zip((0..usize::MAX).rev()))
        .filter_map(|(file, position)| {
            let Placement::Data(route) = layout::place(&cx.config, &file.path) else { return None };
            let event = ObjectEvent::created(file.path.clone(), Some(file.size));
            Some(Arc::new(RoutedObject { announced: Announced::new(position, event), route }))
        })
        .collect();
    let Some(example) = files.first().or(unannounced.first()).cloned() else {
        return Ok((Vec::new(), false));
    };

    let snapshots = load(cx, &group.likely_table, std::slice::from_ref(&example), None).await?;
    let partition = snapshots.get(&example.position).and_then(|snapshot| snapshot.partition(&example));
    let is_there = partition.is_some_and(|it| it.descriptor.folder().as_ref() == Some(&refresh.folder));
    if !is_there {
        files.extend(unannounced.iter().cloned());
    } else if files.is_empty() && objects.iter().any(|object| *object.path() == refresh.manifest) {
        // The manifest's verdict is that of its files.
        files.push(example);
    }
    if files.is_empty() {
        return Ok((Vec::new(), false));
    }
    let files = Group { job: Job::Register, likely_table: group.likely_table.clone(), objects: files };
    let decided = register_group(cx, &files).boxed().await;
    // The driver hands over the announced files. Most others were ignored when they came, and are unchecked.
    let (mut own, others): (Vec<_>, _) = (decided.into_iter())
        .partition(|file| is_there || objects.iter().any(|object| object.position == file.position));
    own.extend(hand_over(cx, &unannounced, others).boxed().await);
    Ok((own, !is_there))
}

fn role(object: &RoutedObject) -> Option<Role> {
    BillingPeriod::of(object.path()).map(|(_, role)| role)
}

/// `files` has the verdicts on the files of the current refresh.
fn verdicts(objects: &[Arc<RoutedObject>], manifests: &Manifests, files: Vec<Decided>) -> Vec<Decided> {
    let first = |verdict| files.iter().map(|file| &file.outcome).find(|outcome| outcome.verdict == verdict);
    if let Some(unfinished) = first(Verdict::Retry) {
        return retry_all(objects, unfinished.reason.as_deref().unwrap_or_default());
    }
    let is_current =
        |object: &RoutedObject| manifests.current.as_ref().is_some_and(|it| it.manifest == *object.path());
    let mut decided = Vec::new();
    for object in objects.iter().filter(|object| files.iter().all(|file| file.position != object.position)) {
        let bad = manifests.bad.iter().find(|(path, _)| path == object.path());
        decided.push(match (bad, first(Verdict::Held).or(first(Verdict::Registered))) {
            (Some((_, finding)), _) => object.held(vec![finding.clone()]),
            (None, Some(file)) if is_current(object) => {
                let mut findings = file.findings.clone();
                for finding in &mut findings {
                    finding.message = format!("In {:?}: {}", file.object.path.file_name(), finding.message);
                }
                let mut own = object.decided(file.verdict, None, findings);
                (own.outcome.table, own.outcome.partition) = (file.table.clone(), file.partition.clone());
                own
            }
            _ if role(object) == Some(Role::Refresh) => object.ignored(NOT_CURRENT),
            // A legacy report puts its manifests among its data.
            _ => {
                let is_read = BillingPeriod::of(object.path()).is_some_and(|(it, _)| it.metadata == it.data);
                let notes = Vec::from_iter(is_read.then(layout::read_by_engines));
                object.decided(Verdict::Ignored, Some(OTHER_MANIFEST.to_owned()), notes)
            }
        });
    }
    decided.extend(files.into_iter().filter(|file| objects.iter().any(|own| own.position == file.position)));
    decided
}
