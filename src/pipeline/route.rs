//! The first stage: decides what the key alone can decide, and groups the other objects by table.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    object::{Announced, Decided, RoutedObject},
    table_cache::{CachedTable, TableCache},
};
use crate::{
    config::{Config, DeleteRule},
    layout::{self, Placement, Route},
    model::{ObjectChange, OpenFormat},
    report::Verdict,
};

pub(super) const EMPTY_OBJECT: &str = "the object is empty";
pub(super) const REMOVAL_IGNORED: &str = "removed, and on_delete is \"ignore\"";
pub(super) const NOT_IN_A_PARTITION: &str = "removed, and not a file of any partition";

/// Objects that need the same work on what is probably the same table.
pub(super) struct Group {
    pub job: Job,
    pub likely_table: Arc<CachedTable>,
    pub objects: Vec<Arc<RoutedObject>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Job {
    Register,
    Remove,
    /// The objects are empty, or removed under `on_delete = "ignore"`. Only their copies are affected.
    DeleteCopies,
    /// The objects are part of an open table's log.
    Follow(OpenFormat),
    /// The objects are manifests of a cost report, or files of its refreshes.
    CostReport,
}

impl Job {
    pub fn for_new_file(route: &Route) -> Self {
        if route.follows_manifest { Self::CostReport } else { Self::Register }
    }
}

pub(super) fn route(
    config: &Config,
    cache: &TableCache,
    events: Vec<Announced>,
) -> (Vec<Decided>, Vec<Group>) {
    let mut decided = Vec::new();
    let mut groups = IndexMap::new();
    for announced in events {
        match job_for(config, &announced) {
            Ok((job, route)) => {
                let likely_table = cache.likely_table(&announced.event.path, &route);
                let key = (job, likely_table.id.clone(), likely_table.root.clone(), route.member.clone());
                let group = groups.entry(key).or_insert(Group { job, likely_table, objects: Vec::new() });
                group.objects.push(Arc::new(RoutedObject { announced, route }));
            }
            Err(verdict) => decided.push(*verdict),
        }
    }
    // New tables take their names in this order.
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by(|a, b| a.objects[0].route.identity().cmp(&b.objects[0].route.identity()));
    (decided, groups)
}

fn job_for(config: &Config, announced: &Announced) -> Result<(Job, Route), Box<Decided>> {
    let is_empty = announced.event.size == Some(0);
    let verdict = match (layout::place(config, &announced.event.path), announced.event.change) {
        (Placement::Data(route), ObjectChange::Created) if is_empty => match config.copies {
            Some(_) => return Ok((Job::DeleteCopies, route)),
            None => announced.ignored(EMPTY_OBJECT),
        },
        (Placement::Data(route) | Placement::Manifest(route), ObjectChange::Created) => {
            return Ok((Job::for_new_file(&route), route));
        }
        (Placement::Marker(format, route), ObjectChange::Created) => return Ok((Job::Follow(format), route)),
        (Placement::Data(route), ObjectChange::Removed) => match route.source.on_delete {
            DeleteRule::Ignore if config.copies.is_some() => return Ok((Job::DeleteCopies, route)),
            DeleteRule::Ignore => announced.ignored(REMOVAL_IGNORED),
            _ => return Ok((Job::Remove, route)),
        },
        (_, ObjectChange::Removed) => announced.ignored(NOT_IN_A_PARTITION),
        (Placement::Held(finding), _) => announced.held(vec![finding]),
        // The note warns that queries read the file, which does no harm when it is empty.
        (Placement::Ignored { reason, .. }, _) if is_empty => announced.ignored(reason),
        (Placement::Ignored { reason, note }, _) => {
            announced.decided(Verdict::Ignored, Some(reason), Vec::from_iter(note))
        }
    };
    Err(verdict.into())
}
