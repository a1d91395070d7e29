//! `complete_when`: a new partition appears only once its producer has marked it as complete.
//!
//! Files are checked and copied as they land, but their partition is withheld. One task for the partition waits
//! for the marker, judges all its files together, and only then opens it.

use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt, future::try_join_all, stream};
use indexmap::IndexMap;
use twox_hash::XxHash64;

use super::{
    context::Context, driver, event_details, inspect::locate, object::Announced, race::lock, scheduler::Wait,
    tasks::announce,
};
use crate::{
    copies::root_of,
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    layout::{self, Placement, Route},
    message::{Completion, FollowUp},
    model::{ObjectChange, ObjectEvent, S3Path},
    queue::MAX_DELAY,
    report::{Outcome, Verdict},
    store::{ListRequest, Listed, list_pages},
};

const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// A marker above the partition sends it no event, so it looks again after a quarter of its wait so far.
const MIN_PAUSE: Duration = Duration::from_secs(5);
const PARTITIONS_AT_ONCE: usize = 8;
/// Enough to find a data file beside a marker.
const FILES_BESIDE_A_MARKER: usize = 100;

/// A file whose partition was withheld is not registered yet.
pub(super) fn mark_waiting(cx: &Context, outcomes: &mut [Outcome]) {
    for outcome in outcomes.iter_mut().filter(|outcome| outcome.verdict == Verdict::Registered) {
        if let Some(marker) = marker_for(cx, outcome).filter(|_| is_withheld(cx, outcome)) {
            (outcome.verdict, outcome.reason) =
                (Verdict::Queued, Some(format!("its partition waits for {marker}")));
        }
    }
}

fn marker_for<'a>(cx: &'a Context, outcome: &Outcome) -> Option<&'a str> {
    cx.config.source_for(&outcome.object.path)?.complete_when.as_deref()
}

/// Starts the wait for each partition that these objects may have added to, completed, or freed of a bad file.
pub(super) async fn await_markers(cx: &Context, outcomes: &mut [Outcome]) {
    let mut by_folder = IndexMap::<S3Path, Vec<usize>>::new();
    for (position, outcome) in outcomes.iter().enumerate() {
        let (Some(marker), false) =
            (marker_for(cx, outcome), matches!(outcome.verdict, Verdict::Registered | Verdict::Retry))
        else {
            continue;
        };
        let folder = match layout::place(&cx.config, &outcome.object.path) {
            Placement::Data(route) if !route.keys.is_empty() => Some(route.partition_ref.location),
            _ if outcome.object.path.file_name() == marker
                && outcome.object.change == ObjectChange::Created =>
            {
                outcome.object.path.parent()
            }
            _ => None,
        };
        // The event function has started the wait for whatever it handed to the worker.
        if let Some(folder) = folder.filter(|_| !cx.is_worker) {
            by_folder.entry(folder).or_default().push(position);
        }
    }
    let starts: Vec<_> = by_folder
        .values()
        .map(|positions| {
            start(cx, positions.iter().map(|&position| &outcomes[position].object).collect()).boxed()
        })
        .collect();
    let results: Vec<_> = stream::iter(starts).buffered(PARTITIONS_AT_ONCE).collect().await;
    for (positions, result) in by_folder.into_values().zip(results) {
        for position in positions {
            let own = &mut outcomes[position];
            match &result {
                Ok(opened)
                    if own.verdict == Verdict::Queued
                        && opened.iter().any(|other| other.object.path == own.object.path) =>
                {
                    (own.verdict, own.reason) = (Verdict::Registered, None);
                }
                Ok(_) => {}
                Err(error) => own.retry(error),
            }
        }
    }
}

fn is_withheld(cx: &Context, outcome: &Outcome) -> bool {
    let values = outcome.partition.iter().map(|(_, value)| value.clone()).collect();
    outcome.table.clone().is_some_and(|table| lock(&cx.withheld).contains(&(table, values)))
}

/// Returns the partition's registered files, if it was opened here and now.
async fn start(cx: &Context, events: Vec<&ObjectEvent>) -> Result<Vec<Outcome>> {
    let by_kind_then_key = events.iter().map(|event| (data_route(cx, &event.path).is_none(), &event.path));
    let Some((_, first)) = by_kind_then_key.min() else { return Ok(Vec::new()) };
    let is_file =
        |event: &&ObjectEvent| event.change == ObjectChange::Created && data_route(cx, &event.path).is_some();
    let task = Completion {
        path: first.clone(),
        always_runs: !events.iter().all(is_file)
            || !(cx.scheduler.has_worker_queue() || cx.scheduler.is_durable()),
        waited_seconds: 0,
        held_listing: None,
        opens: false,
    };
    if cx.scheduler.has_worker_queue() {
        return schedule(cx, task, Duration::ZERO).await.map(|()| Vec::new());
    }
    run(cx, task).await
}

async fn schedule(cx: &Context, task: Completion, delay: Duration) -> Result<()> {
    let task = FollowUp::Completion(task);
    if cx.scheduler.has_worker_queue() {
        cx.scheduler.send_task_to_worker(task, delay).await
    } else if cx.scheduler.is_durable() {
        cx.scheduler.schedule(vec![task], Wait::Grace(delay)).await.map(drop)
    } else {
        // With no queue, the marker's own event or a later backfill opens the partition.
        Ok(())
    }
}

fn data_route(cx: &Context, path: &S3Path) -> Option<Route> {
    if let Placement::Data(route) = layout::place(&cx.config, path) { Some(route) } else { None }
}

/// A partition that is not registered yet.
struct Waiting {
    root: S3Path,
    location: S3Path,
    marker: String,
    /// In key order.
    files: Vec<Listed>,
}

/// Looks at the partition once, and opens it if it is complete. Returns its registered files if it did.
pub(super) async fn run(cx: &Context, mut task: Completion) -> Result<Vec<Outcome>> {
    let Some(waiting) = find(cx, &task).await? else { return Ok(Vec::new()) };
    let Some(first) = waiting.files.first() else { return Ok(Vec::new()) };
    // Every batch of events starts a task. Only that of the partition's first file goes on, unless the task came
    // from a marker or a removal, which may be the partition's last event.
    if !task.always_runs && !task.opens && task.path > first.path {
        return Ok(Vec::new());
    }
    if task.opens {
        return open(cx, &waiting).await;
    }
    let listing = listing_hash(&waiting.files);
    if task.held_listing != Some(listing) && has_marker(cx, &waiting).await? {
        let verdicts: Vec<_> =
            judge(cx, &waiting, None).await?.into_iter().map(|outcome| outcome.verdict).collect();
        task.held_listing = verdicts.contains(&Verdict::Held).then_some(listing);
        // A file is queued while its table is being switched.
        if task.held_listing.is_none() && !verdicts.contains(&Verdict::Queued) {
            if !cx.scheduler.has_worker_queue() && !cx.scheduler.is_durable() {
                return open(cx, &waiting).await;
            }
            // A message of its own, which is delivered again until the event is sent, although the partition is there.
            return schedule(cx, Completion { opens: true, ..task }, Duration::ZERO)
                .await
                .map(|()| Vec::new());
        }
    }
    let waited = Duration::from_secs(task.waited_seconds);
    if waited >= MAX_WAIT {
        report_incomplete(cx, &waiting, task.held_listing.is_some());
        return Ok(Vec::new());
    }
    let pause = (waited / 4).clamp(MIN_PAUSE, MAX_DELAY);
    // Other tasks look only once, and leave the waiting to the first file's.
    if task.path <= first.path && data_route(cx, &task.path).is_some() {
        schedule(
            cx,
            Completion { waited_seconds: (waited + pause).as_secs(), always_runs: false, ..task },
            pause,
        )
        .await?;
    }
    Ok(Vec::new())
}

/// The partition of the task's file, or the one that its marker lies in.
async fn find(cx: &Context, task: &Completion) -> Result<Option<Waiting>> {
    let (mut file, marker_folder) =
        (task.path.clone(), task.path.parent().filter(|_| data_route(cx, &task.path).is_none()));
    if let Some(folder) = &marker_folder {
        let beside = cx.store().list(folder, ListRequest::deep(FILES_BESIDE_A_MARKER)).await?.objects;
        let Some(data) = beside.into_iter().find(|listed| data_route(cx, &listed.path).is_some()) else {
            return Ok(None);
        };
        file = data.path;
    }
    let Some(route) = data_route(cx, &file) else { return Ok(None) };
    let located = locate(cx, &file, &route).await?;
    let (Some(marker), Ok(partition_ref)) = (route.source.complete_when.clone(), located.partition_ref)
    else {
        return Ok(None);
    };
    let location = partition_ref.location;
    if (located.registered && !task.opens)
        || partition_ref.values.is_empty()
        || marker_folder.is_some_and(|folder| folder != location)
    {
        return Ok(None);
    }
    let mut files = Vec::new();
    let mut pages = list_pages(cx.store(), &location, ListRequest::deep(1000));
    while let Some(page) = pages.try_next().await? {
        files.extend(
            page.objects
                .into_iter()
                .filter(|listed| listed.size > 0 && data_route(cx, &listed.path).is_some()),
        );
    }
    drop(pages);
    Ok(Some(Waiting {
        root: located.table.as_ref().and_then(root_of).unwrap_or(route.root),
        location,
        marker,
        files,
    }))
}

/// Spark's `partitionBy` writes one marker at the table's root, and yesterday's job has left one there already. So a
/// marker above the partition counts only if it is no older than the partition's files.
async fn has_marker(cx: &Context, waiting: &Waiting) -> Result<bool> {
    let folders = std::iter::successors(Some(waiting.location.clone()), S3Path::parent);
    let markers: Vec<_> = folders
        .take_while(|folder| folder.below(&waiting.root).is_some())
        .map(|folder| folder.join(&waiting.marker))
        .collect();
    let heads =
        try_join_all(markers.iter().map(|marker| cx.store().head(marker)).collect::<Vec<_>>()).await?;
    let newest = waiting.files.iter().map(|file| file.modified_ms).max().flatten();
    let mut heads = heads.into_iter();
    Ok(heads.next().flatten().is_some() || heads.flatten().any(|above| above.modified_ms >= newest))
}

fn listing_hash(files: &[Listed]) -> u64 {
    files
        .iter()
        .fold(0, |hash, file| XxHash64::oneshot(hash, format!("{}\0{}", file.path.key, file.etag).as_bytes()))
}

/// Takes all the partition's files through the pipeline. Their own events report their findings.
async fn judge(cx: &Context, waiting: &Waiting, opens: Option<&S3Path>) -> Result<Vec<Outcome>> {
    let cx = Context { opens: opens.cloned(), withheld: Default::default(), ..cx.clone() };
    let events = waiting.files.iter().map(|file| ObjectEvent::created(file.path.clone(), Some(file.size)));
    let announced = events.enumerate().map(|(position, event)| Announced::new(position, event)).collect();
    let outcomes = driver::process(&cx, announced).boxed().await;
    match outcomes.iter().find(|outcome| outcome.verdict == Verdict::Retry) {
        Some(Outcome { object, reason, .. }) => Err(Error::new(
            ErrorKind::Transient,
            "register",
            &object.path,
            reason.as_deref().unwrap_or_default(),
        )),
        None => Ok(outcomes),
    }
}

async fn open(cx: &Context, waiting: &Waiting) -> Result<Vec<Outcome>> {
    let mut outcomes = judge(cx, waiting, Some(&waiting.location)).await?;
    if let Some(late) =
        outcomes.iter().find(|outcome| matches!(outcome.verdict, Verdict::Held | Verdict::Queued))
    {
        // It landed after the marker. The partition is not announced while queries lack or misread that file.
        let why = "the file is not registered, so its partition is not ready";
        return Err(Error::new(ErrorKind::Transient, "register", &late.object.path, why));
    }
    outcomes.retain(|outcome| outcome.verdict == Verdict::Registered);
    if !outcomes.is_empty() {
        let files = Vec::from_iter(&outcomes);
        announce::send(
            cx,
            &[
                event_details::objects_registered(&files),
                event_details::partition_ready(&waiting.location, &files),
            ],
        )
        .await?;
    }
    Ok(outcomes)
}

fn report_incomplete(cx: &Context, waiting: &Waiting, has_held_file: bool) {
    let (location, marker) = (waiting.location.to_string(), &waiting.marker);
    let finding = match has_held_file {
        true => Finding::new(
            Code::INCOMPLETE,
            format!("For a day, a file in {location:?} has been held, so the partition is not registered."),
        )
        .with_fix("Fix or remove the held file. Then run `registrar held retry`."),
        false => Finding::new(
            Code::INCOMPLETE,
            format!("For a day, {location:?} has had files but no {marker:?}."),
        ),
    };
    for file in &waiting.files {
        let file = Announced::new(0, ObjectEvent::created(file.path.clone(), Some(file.size)));
        cx.report_other_file(file.held(vec![finding.clone()]).outcome);
    }
}
