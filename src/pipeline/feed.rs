//! Samples one table's objects in parallel, and hands them over in lots that fit in memory.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use tokio::{sync::watch, task::JoinSet, time::Instant};

use super::{
    batch::{Batch, Member},
    hints::Guess,
    race::until,
    resolve::{Found, Homes},
    sampler::{Request, Sampled},
    weight::{self, Share},
};
use crate::{
    finding::Finding,
    format::{FileSchema, ReadHint},
    model::Format,
    plan,
};

/// Less than the sampler allows, so that one table's stalled reads leave room for the others.
const OBJECTS_AT_ONCE: u64 = 256;
const BYTES_AT_ONCE: u64 = 20 << 20;
/// A table's shapes that are being made, and those that are being planned.
const RUNNING_WEIGHT: u32 = weight::TOTAL / 6;
const LOT_WEIGHT: u32 = weight::TOTAL / 3;
/// After this long with no new sample, those that have arrived stop waiting for the rest.
const LULL: Duration = Duration::from_secs(2);

/// A member with its content.
pub(super) struct Landed {
    pub member: Arc<Member>,
    pub content: Result<FileSchema, Finding>,
    /// What a text file was read under.
    pub read_hint: Option<Arc<ReadHint>>,
    /// Whether its partition is to be brought fully in step with the table.
    pub force_sync: bool,
    pub _share: Share,
}

/// What each member's table expects of it, by member index.
pub(super) type Expectations = Arc<HashMap<usize, Arc<ReadHint>>>;

type Finished = (Arc<Member>, Sampled, Option<Arc<ReadHint>>, Share);

pub(super) struct Feed<'b> {
    batch: &'b Batch<'b>,
    waiting: std::vec::IntoIter<Arc<Member>>,
    likely_format: Option<Format>,
    expectations: watch::Receiver<Option<Expectations>>,
    /// Of the heaviest shape so far.
    weight: Option<u32>,
    running: JoinSet<Finished>,
}

impl<'b> Feed<'b> {
    /// Text files are read once the sender has said what their tables expect.
    pub fn new(
        batch: &'b Batch<'b>,
        members: Vec<Arc<Member>>,
        guess: &Guess,
    ) -> (Self, watch::Sender<Option<Expectations>>) {
        let (sender, expectations) = watch::channel(None);
        (
            Self {
                batch,
                waiting: members.into_iter(),
                likely_format: guess.format,
                expectations,
                weight: guess.width.map(|width| weight::of_columns(width, guess.format)),
                running: JoinSet::new(),
            },
            sender,
        )
    }

    /// In the batch's order; empty when all are done or time is up.
    pub async fn next_lot(&mut self) -> Vec<Landed> {
        let (mut lot, mut lot_weight) = (Vec::<Landed>::new(), 0);
        while lot_weight < LOT_WEIGHT {
            self.top_up(lot.is_empty());
            let lull = (!lot.is_empty()).then(|| Instant::now() + LULL);
            let patience = lull.into_iter().chain(self.batch.cutoff).min();
            let Some(Some(joined)) = until(patience, self.running.join_next()).await else { break };
            let Ok((member, sampled, read_hint, mut share)) = joined else { continue };
            let Some(content) = self.batch.content(&member, sampled) else { continue };
            let weight = content.as_ref().map_or(1, |shape| weight::of_fields(&shape.fields));
            self.weight = self.weight.max(content.is_ok().then_some(weight));
            lot_weight += weight;
            share.shrink_to(weight);
            lot.push(Landed { force_sync: member.recheck, member, content, read_hint, _share: share });
        }
        lot.sort_by_key(|landed| landed.member.index);
        lot
    }

    fn top_up(&mut self, lot_is_empty: bool) {
        if self.batch.cutoff.is_some_and(|cutoff| Instant::now() >= cutoff) {
            return;
        }
        let weight = self.weight.unwrap_or(weight::UNKNOWN).max(1);
        while let Some(next) = self.waiting.as_slice().first() {
            let bytes = next.request(self.likely_format).first_bytes().max(1);
            let room =
                u64::from(RUNNING_WEIGHT / weight).min(BYTES_AT_ONCE / bytes).clamp(1, OBJECTS_AT_ONCE);
            if self.running.len() as u64 >= room {
                break;
            }
            // One object may always go ahead, so that no table waits for a slow one.
            let is_idle = lot_is_empty && self.running.is_empty();
            let share = self.batch.registrar.shapes.try_take(weight).or_else(|| is_idle.then(Share::default));
            let Some((share, member)) = share.and_then(|share| Some((share, self.waiting.next()?))) else {
                break;
            };
            let (sampler, likely_format) = (self.batch.registrar.sampler.clone(), self.likely_format);
            let mut expectations = self.expectations.clone();
            self.running.spawn(async move {
                let read_hint = async {
                    let all = expectations.wait_for(Option::is_some).await.ok().and_then(|all| all.clone());
                    all.and_then(|all| all.get(&member.index).cloned()).unwrap_or_default()
                };
                let (sampled, read_hint) =
                    sampler.sample_when_known(member.request(likely_format), read_hint).await;
                (member, sampled, read_hint, share)
            });
        }
    }
}

impl Batch<'_> {
    /// An object that has no content gets its verdict here.
    pub(super) fn content(&self, member: &Member, sampled: Sampled) -> Option<Result<FileSchema, Finding>> {
        match sampled {
            Sampled::FileSchema(shape) => return Some(Ok(shape)),
            Sampled::Unreadable(finding) => return Some(Err(finding)),
            Sampled::Empty => self.ignore(member.index, "the object is empty"),
            Sampled::Gone => self.ignore(member.index, "the object is gone"),
            Sampled::Failed(error) => self.retry(member.index, error),
        }
        None
    }
}

impl Member {
    pub fn request(&self, likely_format: Option<Format>) -> Request<'_> {
        Request {
            path: self.path(),
            size: self.object.size,
            options: &self.route.source.reading,
            likely_format,
        }
    }
}

pub(super) fn expectations(homes: &Homes) -> Expectations {
    let mut by_descriptor = HashMap::default();
    let read_hint = |(&index, found): (&usize, &Arc<Found>)| {
        let table = &found.table;
        let partition_ref = found.slots.get(&index).and_then(|partition_ref| partition_ref.as_ref().ok());
        let descriptor = partition_ref
            .and_then(|partition_ref| found.partitions.get(&partition_ref.values))
            .map_or(&table.descriptor, |partition| &partition.descriptor);
        let key = (table.id.name.clone(), descriptor.serde.clone(), descriptor.serde_parameters.clone());
        (
            index,
            Arc::clone(
                by_descriptor.entry(key).or_insert_with(|| Arc::new(plan::read_hint(table, descriptor))),
            ),
        )
    };
    Arc::new(homes.iter().map(read_hint).collect())
}
