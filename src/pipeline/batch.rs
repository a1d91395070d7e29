//! One run of the pipeline: sorts objects by table, and collects what becomes of them.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use foldhash::HashMap;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{Registrar, directory::Directories, feed::Landed, hints::Guess, lock, race::until};
use crate::{
    catalog::Catalog,
    config::DeleteRule,
    error::{Error, ErrorKind},
    finding::{Code, Finding},
    layout::{self, PartitionRef, Placement, Route},
    model::{ObjectChange, ObjectEvent, OpenFormat, S3Path, Table},
    report::{Change, Checked, Outcome, Report, Verdict},
};

/// Kept back from the deadline, so that what has been sampled can still be written.
const WRITE_RESERVE: Duration = Duration::from_secs(4);
const TABLES_AT_ONCE: usize = 64;

pub(super) struct Batch<'r> {
    pub registrar: &'r Registrar,
    pub deadline: Option<Instant>,
    /// No sample or sweep goes on past this.
    pub cutoff: Option<Instant>,
    pub directories: Directories,
    outcomes: Mutex<Vec<Outcome>>,
    /// Each repeated event with the first of its kind.
    repeats: Mutex<Vec<(usize, usize)>>,
    changes: Mutex<Vec<Change>>,
}

/// An object of the batch that belongs to a table.
pub(super) struct Member {
    pub index: usize,
    pub object: ObjectEvent,
    pub route: Route,
    /// Whether its partition is to be brought fully in step with the table.
    pub recheck: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Job {
    Register,
    Remove,
    Follow(OpenFormat),
}

impl<'r> Batch<'r> {
    pub fn new(registrar: &'r Registrar, objects: Vec<ObjectEvent>, deadline: Option<Instant>) -> Self {
        let unfinished = |object| {
            let (table, partition, checked, findings) = Default::default();
            Outcome { object, verdict: Verdict::Retry, reason: None, table, partition, checked, findings }
        };
        let reserve =
            |deadline: Instant| WRITE_RESERVE.min(deadline.saturating_duration_since(Instant::now()) / 3);
        Self {
            registrar,
            deadline,
            cutoff: deadline.map(|deadline| deadline - reserve(deadline)),
            directories: Directories::default(),
            outcomes: Mutex::new(objects.into_iter().map(unfinished).collect()),
            repeats: Mutex::default(),
            changes: Mutex::default(),
        }
    }

    pub fn catalog(&self) -> &'r dyn Catalog {
        &*self.registrar.services.catalog
    }

    /// Boxed, because a removal runs a batch of its own for the files that it finds.
    pub fn run(&self, is_recheck: impl Fn(usize) -> bool) -> BoxFuture<'_, ()> {
        let mut groups = self.sort(is_recheck).into_iter();
        let work = async move {
            let mut running = FuturesUnordered::new();
            loop {
                for (job, guess, members) in groups.by_ref().take(TABLES_AT_ONCE - running.len()) {
                    running.push(match job {
                        Job::Register => self.register(guess, members).boxed(),
                        Job::Remove => self.remove(guess, members).boxed(),
                        Job::Follow(format) => self.follow_markers(format, members).boxed(),
                    });
                }
                if running.next().await.is_none() {
                    break;
                }
            }
        };
        until(self.deadline, work).map(drop).boxed()
    }

    /// Settles what the key alone decides, and groups the rest by the table that each probably belongs to.
    fn sort(&self, is_recheck: impl Fn(usize) -> bool) -> Vec<(Job, Arc<Guess>, Vec<Arc<Member>>)> {
        let objects: Vec<_> = lock(&self.outcomes).iter().map(|outcome| outcome.object.clone()).collect();
        let mut firsts = HashMap::default();
        let mut groups = IndexMap::<_, (_, Vec<_>)>::new();
        for (index, object) in objects.iter().enumerate() {
            let recheck = is_recheck(index);
            let first = *firsts.entry((&object.path, object.change, object.size, recheck)).or_insert(index);
            if first != index {
                lock(&self.repeats).push((index, first));
                continue;
            }
            let Some((job, route)) = self.place(index, object) else { continue };
            let guess = self.registrar.hints.guess(&object.path, &route);
            let group =
                groups.entry((job, guess.id.clone(), guess.root.clone())).or_insert((guess, Vec::new()));
            group.1.push(Arc::new(Member { index, object: object.clone(), route, recheck }));
        }
        groups.into_iter().map(|((job, ..), (guess, members))| (job, guess, members)).collect()
    }

    fn place(&self, index: usize, object: &ObjectEvent) -> Option<(Job, Route)> {
        match (layout::place(&self.registrar.config, &object.path), object.change) {
            (Placement::Data(_), ObjectChange::Created) if object.size == Some(0) => {
                self.ignore(index, "the object is empty")
            }
            (Placement::Data(route), ObjectChange::Created) => return Some((Job::Register, route)),
            (Placement::Marker(format, route), ObjectChange::Created) => {
                return Some((Job::Follow(format), route));
            }
            (Placement::Data(route), ObjectChange::Removed) => match route.source.on_delete {
                DeleteRule::Ignore => self.ignore(index, "removed, and on_delete is \"ignore\""),
                _ => return Some((Job::Remove, route)),
            },
            (_, ObjectChange::Removed) => self.ignore(index, "removed, and not a file of any partition"),
            (Placement::Held(finding), _) => self.hold(index, vec![finding]),
            (Placement::Ignored { reason, note }, _) => {
                let note = note.filter(|_| object.size != Some(0));
                self.conclude(index, Verdict::Ignored, Some(reason), note.into_iter().collect());
            }
        }
        None
    }

    pub fn ignore(&self, index: usize, reason: impl Into<String>) {
        self.conclude(index, Verdict::Ignored, Some(reason.into()), Vec::new());
    }

    pub fn hold(&self, index: usize, findings: Vec<Finding>) {
        self.conclude(index, Verdict::Held, None, findings);
    }

    pub fn accept(&self, index: usize, checked: Option<Checked>, notes: Vec<Finding>) {
        self.conclude(index, Verdict::Registered, None, notes);
        self.amend(index, |outcome| outcome.checked = checked);
    }

    pub fn retry(&self, index: usize, reason: impl ToString) {
        self.conclude(index, Verdict::Retry, Some(reason.to_string()), Vec::new());
    }

    /// For a write to the catalog: one that can never succeed holds the object.
    pub fn fail(&self, index: usize, error: &Error) {
        match error.kind {
            ErrorKind::Invalid => {
                self.hold(index, vec![Finding::new(Code::CATALOG_REFUSED, error.to_string())])
            }
            _ => self.retry(index, error),
        }
    }

    pub fn retry_all<'m>(&self, members: impl IntoIterator<Item = &'m Arc<Member>>, error: &Error) {
        members.into_iter().for_each(|member| self.retry(member.index, error));
    }

    /// The files for another round if the fault is a lost race; otherwise they are left to the next delivery.
    pub fn again_after(&self, error: &Error, files: Vec<Landed>) -> Vec<Landed> {
        if error.is_lost_race() {
            return files;
        }
        self.retry_all(files.iter().map(|file| &file.member), error);
        Vec::new()
    }

    pub fn assign(&self, index: usize, table: &Table, partition_ref: Option<&PartitionRef>) {
        let values = partition_ref.into_iter().flat_map(|partition_ref| partition_ref.values.iter().cloned());
        let partition = table.partition_keys.iter().map(|key| key.name.clone()).zip(values).collect();
        self.amend(index, |outcome| (outcome.table, outcome.partition) = (Some(table.id.clone()), partition));
    }

    pub fn changed(&self, changes: impl IntoIterator<Item = Change>) {
        let mut all = lock(&self.changes);
        for change in changes {
            match (all.last_mut(), change) {
                (
                    Some(Change::PartitionsCascaded { table, count }),
                    Change::PartitionsCascaded { table: next, count: more },
                ) if *table == next => *count += more,
                (_, change) => all.push(change),
            }
        }
    }

    fn conclude(&self, index: usize, verdict: Verdict, reason: Option<String>, mut findings: Vec<Finding>) {
        self.amend(index, |outcome| {
            findings.iter_mut().for_each(|finding| finding.key = Some(outcome.object.path.to_string()));
            (outcome.verdict, outcome.reason, outcome.findings, outcome.checked) =
                (verdict, reason, findings, None);
        });
    }

    fn amend(&self, index: usize, change: impl FnOnce(&mut Outcome)) {
        lock(&self.outcomes).get_mut(index).map(change);
    }

    pub fn into_report(self) -> Report {
        let mut outcomes = std::mem::take(&mut *lock(&self.outcomes));
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.verdict == Verdict::Retry) {
            outcome.reason.get_or_insert_with(|| "no time was left".to_owned());
        }
        for &(repeat, first) in lock(&self.repeats).iter() {
            outcomes[repeat] = Outcome { object: outcomes[repeat].object.clone(), ..outcomes[first].clone() };
        }
        Report { outcomes, changes: std::mem::take(&mut *lock(&self.changes)), unreadable: Vec::new() }
    }
}

impl Member {
    pub fn path(&self) -> &S3Path {
        &self.object.path
    }
}
