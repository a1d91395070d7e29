//! Makes the copy of one original agree with it: writes, replaces or deletes the copy.
//!
//! The copy is looked at before the original, every write is conditional on what was seen, and afterwards the
//! original and the table are looked at again. So a slow worker cannot put an old version over a new one, and
//! whoever writes last leaves the copy right.

use std::{sync::Mutex, time::Duration};

use foldhash::HashMap;
use futures::TryStreamExt;

use super::{
    begin,
    conversion::{self, Converted, Output},
    flip::flip,
    partitions, rejects,
    survey::Member,
    target::{Definition, Target, foreign_file, refusal},
};
use crate::{
    copies::{self, Generation, Stamp, SwitchMark},
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    layout::PartitionRef,
    message::FollowUp,
    model::{ObjectEvent, Partition, S3Path, Table, TableId},
    pipeline::{
        context::Context,
        load::read_partitions,
        object::{Announced, Decided},
        race::{lock, retry_lost_races},
        route::EMPTY_OBJECT,
        sample_stream::GONE,
        tasks::cascade,
    },
    plan::PartitionValues,
    report::{Change, Checked, Verdict},
    store::{Body, ListRequest, ObjectHead, Precondition, WriteOptions, list_pages},
};

/// How far S3's clock and ours may differ.
pub const CLOCK_MARGIN_MS: u64 = 60_000;

pub enum Reconciled {
    /// With the notes on the file.
    Copied(Vec<Finding>),
    /// The same, but in a generation that queries do not read yet.
    Staged(Vec<Finding>),
    NoCopy(&'static str),
    Held(Vec<Finding>),
    OutOfTime(Finding),
}

impl Reconciled {
    /// `is_switched` says that a staged copy is, or soon will be, read by queries.
    pub fn verdict(self, object: &Announced, is_switched: bool) -> Decided {
        match self {
            Self::Staged(notes) if !is_switched => object.decided(
                Verdict::Queued,
                Some("copied; queries see it once the switch is done".to_owned()),
                notes,
            ),
            Self::Copied(notes) | Self::Staged(notes) => object.registered(Some(Checked::Whole), notes),
            Self::NoCopy(reason) => object.ignored(reason),
            Self::Held(findings) => object.held(findings),
            Self::OutOfTime(finding) => object.held(vec![finding]),
        }
    }
}

/// What is at a copy's key or at its rejects' key.
struct Found {
    path: S3Path,
    etag: Option<String>,
    stamp: Option<Stamp>,
}

/// What one attempt saw, in the order that it looked.
struct Seen<'a> {
    target: &'a Target,
    copy: Found,
    rejects: Found,
    original: &'a S3Path,
    head: Option<ObjectHead>,
}

/// `member` is absent for a path that must have no copy. Also returns the table, as it was last read.
pub async fn reconcile(
    cx: &Context,
    id: &TableId,
    original: &S3Path,
    member: Option<&Member>,
) -> Result<(Table, Reconciled)> {
    let written = Mutex::default();
    retry_lost_races(|| attempt(cx, id, original, member, &written)).await
}

/// The ETag of the original that an earlier attempt copied, with the notes on it.
type Written = Mutex<Option<(String, Vec<Finding>)>>;

async fn attempt(
    cx: &Context,
    id: &TableId,
    original: &S3Path,
    member: Option<&Member>,
    written: &Written,
) -> Result<(Table, Reconciled)> {
    let changed = |what| Error::new(ErrorKind::Conflict, "copy", original, what);
    let values: Vec<_> = member
        .iter()
        .map(|member| member.partition_ref.values.clone())
        .filter(|values| !values.is_empty())
        .collect();
    let (table, registered) =
        tokio::try_join!(copied_table(cx, id), read_partitions(cx.catalog(), id, &values))?;
    let staged = Target::staged(cx, &table).await?;
    if let Some(staged) = staged.as_ref().filter(|staged| staged.definition.sealed) {
        flip(cx, &table, staged).await?;
        return Err(changed("the table was switched"));
    }
    let in_use = Target::in_use(&table).filter(|target| cx.config.is_copy(target.generation.folder()));
    if in_use.is_none() && staged.is_none() {
        return Ok((table, Reconciled::Held(vec![copies_unavailable(id)])));
    }
    if let Some(finding) = member.and_then(|member| location_conflict(&table, member, &registered)) {
        return Ok((table, Reconciled::Held(vec![finding])));
    }
    let mut refused_rebuild = None;
    if staged.is_none() && copies::has_edited_columns(&table) {
        refused_rebuild =
            Some(begin::automatically(cx, &table, &table).await?.ok_or_else(|| changed("a rebuild began"))?);
    }

    let (mut result, mut etags) = (None, Vec::new());
    for target in in_use.iter().chain(&staged) {
        let seen = look(cx, target, original).await?;
        etags.push(seen.head.as_ref().map(|head| head.etag.clone()));
        let reconciled =
            match (member, write_copy(cx, &table, &seen, member, staged.is_some(), written).await?) {
                (Some(member), Reconciled::Copied(notes)) if !target.is_staged() => {
                    let notes =
                        notes.into_iter().chain(refused_rebuild.take().map(Finding::into_note)).collect();
                    Reconciled::Copied(publish(cx, &table, target, member, &registered, notes).await?)
                }
                (_, Reconciled::Copied(notes)) => Reconciled::Staged(notes),
                (_, other) => other,
            };
        if !matches!(result, Some(Reconciled::Copied(_))) {
            result = Some(reconciled);
        }
    }

    let (now, head) = tokio::try_join!(copied_table(cx, id), cx.store().head(original))?;
    let etag = head.map(|head| head.etag);
    let generations =
        |table: &Table| (table.descriptor.location.clone(), SwitchMark::of(table).map(|mark| mark.into));
    match result {
        _ if etags.iter().any(|seen| *seen != etag) => Err(changed("the object keeps changing")),
        Some(result) if generations(&now) == generations(&table) => Ok((now, result)),
        _ => Err(changed("the table keeps being switched")),
    }
}

async fn copied_table(cx: &Context, id: &TableId) -> Result<Table> {
    let table = cx.catalog().table(id).await?.filter(copies::has_copies);
    // Not a lost race: the event has to be routed again, which its next delivery does.
    table.ok_or_else(|| {
        Error::new(ErrorKind::Transient, "copy", id, "the table was dropped or switched back meanwhile")
    })
}

async fn look<'a>(cx: &Context, target: &'a Target, original: &'a S3Path) -> Result<Seen<'a>> {
    let find = |path: S3Path| async {
        let head = cx.store().head(&path).await?;
        let stamp =
            head.as_ref().and_then(|head| Stamp::read(&head.metadata)).filter(|stamp| stamp.is_for(original));
        Result::<_>::Ok(Found { path, etag: head.map(|head| head.etag), stamp })
    };
    let (copy, rejects) =
        tokio::try_join!(find(target.copy_of(original)), find(target.generation.rejects_of(original)))?;
    Ok(Seen { target, copy, rejects, original, head: cx.store().head(original).await? })
}

/// Leaves the generation with the original's current copy, or with none.
async fn write_copy(
    cx: &Context,
    table: &Table,
    seen: &Seen<'_>,
    member: Option<&Member>,
    is_rebuilding: bool,
    written: &Written,
) -> Result<Reconciled> {
    let target = seen.target;
    let without_copy = match (member, &seen.head) {
        (None, _) => Reconciled::NoCopy("not a file of the table"),
        (_, None) => Reconciled::NoCopy(GONE),
        (_, Some(head)) if head.size == 0 => Reconciled::NoCopy(EMPTY_OBJECT),
        (Some(member), Some(head)) => {
            if let Some(found) = [&seen.copy, &seen.rejects]
                .into_iter()
                .find(|found| found.etag.is_some() && found.stamp.is_none())
            {
                return Ok(Reconciled::Held(vec![foreign_file(&found.path)]));
            }
            if let Some(notes) = notes_if_current(seen, head) {
                let own = lock(written).clone().filter(|(etag, _)| *etag == head.etag);
                return Ok(Reconciled::Copied(own.map_or(notes, |(_, notes)| notes)));
            }
            let mut request = conversion::Request::new(
                seen.original,
                &member.partition_ref,
                &member.object.route.source,
                target.subject(),
            );
            request.may_change_types = target.is_staged();
            match conversion::convert(cx, request, head).await {
                Ok(Converted::Copy(output)) => {
                    *lock(written) = Some((head.etag.clone(), output.notes.clone()));
                    return store(cx, table, seen, head, *output).await;
                }
                Ok(Converted::NoRows) => Reconciled::NoCopy("the file has no rows"),
                Ok(Converted::Held(findings)) => Reconciled::Held(findings),
                Ok(Converted::OutOfTime(finding)) => Reconciled::OutOfTime(finding),
                Ok(Converted::NeedsRebuild(_)) if is_rebuilding => return Ok(Reconciled::Staged(Vec::new())),
                Ok(Converted::NeedsRebuild(wanted)) => {
                    match begin::automatically(cx, table, &wanted).await? {
                        Some(refusal) => Reconciled::Held(vec![refusal]),
                        None => {
                            return Err(Error::new(
                                ErrorKind::Conflict,
                                "copy",
                                seen.original,
                                "a rebuild began",
                            ));
                        }
                    }
                }
                Err(error) if error.kind == ErrorKind::Archived => {
                    Reconciled::NoCopy("the object is archived")
                }
                Err(error) => return Err(error),
            }
        }
    };
    // The rows of an earlier version must not outlive it.
    delete(cx, &seen.rejects).await?;
    if delete(cx, &seen.copy).await? {
        cx.writer.record([Change::CopiesDeleted { table: table.id.clone(), files: 1 }]);
    }
    Ok(without_copy)
}

/// Other notes were reported when the copy was written, but rejected rows are reported for as long as they last.
fn notes_if_current(seen: &Seen, head: &ObjectHead) -> Option<Vec<Finding>> {
    let stamp = seen
        .copy
        .stamp
        .as_ref()
        .filter(|stamp| stamp.is_current(&head.etag, seen.target.definition.revision))?;
    if seen.rejects.stamp.as_ref() != (stamp.rejected > 0).then_some(stamp) {
        return None;
    }
    let message = format!("The copy leaves out {} of the file's rows.", stamp.rejected);
    Some(Vec::from_iter(stamp.has_bad_rows.then(|| Finding::new(Code::ROWS_REJECTED, message))))
}

/// The table changes before the copy is written, so that every copy can be read under its table at all times.
async fn store(
    cx: &Context,
    table: &Table,
    seen: &Seen<'_>,
    head: &ObjectHead,
    mut output: Output,
) -> Result<Reconciled> {
    let target = seen.target;
    let kms_key = cx.config.copies_kms_key.clone().or(head.kms_key.clone());
    let revision = target.definition.revision + u64::from(output.changes_types);
    if let Some(after) = output.table.take() {
        let mut definition = Definition { revision, table: after, ..target.definition.clone() };
        if let Err(error) = target.save(cx, &definition, kms_key.clone()).await {
            return Ok(Reconciled::Held(vec![refusal(error)?]));
        }
        if !target.is_staged() {
            update_table(cx, table, &mut definition.table).await?;
        }
    }
    let has_bad_rows = output.notes.iter().any(|note| note.code == Code::ROWS_REJECTED);
    let mut stamp = Stamp::new(seen.original, &head.etag, revision);
    (stamp.rejected, stamp.has_bad_rows) = (output.rejected, has_bad_rows);
    let over = |found: &Found| WriteOptions {
        metadata: stamp.to_metadata(),
        kms_key: kms_key.clone(),
        precondition: found.etag.clone().map_or(Precondition::Absent, Precondition::ETag),
    };
    let writes = async {
        match output.rejects {
            Some(file) => {
                drop(cx.store().put(&seen.rejects.path, Body::File(file), &over(&seen.rejects)).await?)
            }
            None => drop(delete(cx, &seen.rejects).await?),
        }
        match output.copy {
            Some(file) => cx.store().put(&seen.copy.path, Body::File(file), &over(&seen.copy)).await,
            None => cx.store().copy(seen.original, head, &seen.copy.path, &over(&seen.copy)).await,
        }
    };
    match writes.await {
        Ok(_) => {}
        Err(error) if error.kind == ErrorKind::Archived => {
            return Ok(Reconciled::NoCopy("the object is archived"));
        }
        Err(error) => return Ok(Reconciled::Held(vec![refusal(error)?])),
    }
    let rejected = if has_bad_rows { output.rejected } else { 0 };
    cx.writer.record([Change::CopiesWritten {
        table: table.id.clone(),
        files: 1,
        rows: output.rows,
        rejected,
    }]);
    Ok(Reconciled::Copied(output.notes))
}

/// A new column needs nothing of the partitions, but Athena refuses one whose type for a column is not its table's.
async fn update_table(cx: &Context, before: &Table, after: &mut Table) -> Result<()> {
    let mut pairs = before.descriptor.columns.iter().zip(after.descriptor.columns.iter());
    let cascades = !after.partition_keys.is_empty() && pairs.any(|(old, new)| old.ty != new.ty);
    cascade::update_table(cx, before, after, cascades).await?;
    if cascades { cascade::start(cx, after).await } else { Ok(()) }
}

/// Says whether there was an object of ours to delete.
async fn delete(cx: &Context, found: &Found) -> Result<bool> {
    if found.stamp.is_some() {
        cx.store().delete(&found.path, found.etag.as_deref()).await?;
    }
    Ok(found.stamp.is_some())
}

/// Lets queries see a copy and its rejected rows. Returns the notes, with the rejects table named.
async fn publish(
    cx: &Context,
    table: &Table,
    target: &Target,
    member: &Member,
    registered: &HashMap<PartitionValues, Partition>,
    mut notes: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let partition_ref = &member.partition_ref;
    if cx.store().head(&target.generation.rejects_of(member.object.path())).await?.is_some()
        && let Some(id) = rejects::register(cx, table, &target.generation, true).await?
    {
        for note in notes.iter_mut().filter(|note| note.code == Code::ROWS_REJECTED) {
            note.message += &format!(" They are in {id}.");
        }
    }
    let is_new = !partition_ref.values.is_empty() && !registered.contains_key(&partition_ref.values);
    // Under `complete_when`, all of the partition's files are copied before it is opened.
    if is_new && member.object.route.source.complete_when.is_none() {
        // Scheduled before the partition is added, because only the worker that finds it missing does this.
        copy_earlier_files(cx, &target.generation, partition_ref, member.object.path()).await?;
    }
    // The columns may have changed since the table was read, by this very file.
    let table = if is_new { copied_table(cx, &table.id).await? } else { table.clone() };
    if Generation::in_use(&table).as_ref() == Some(&target.generation) {
        partitions::register(cx, &table, [partition_ref], registered, &member.object.route.source).await?;
    }
    Ok(notes)
}

/// Read in place, a new partition shows all the files in its folder. Those from before the table had copies will
/// have no event, so they are handed over here, or queries would see only part of the partition.
pub async fn copy_earlier_files(
    cx: &Context,
    generation: &Generation,
    partition_ref: &PartitionRef,
    own: &S3Path,
) -> Result<()> {
    let began = i64::try_from(generation.number() + CLOCK_MARGIN_MS).unwrap_or(i64::MAX);
    let mut pages = list_pages(cx.store(), &partition_ref.location, ListRequest::deep(1000));
    while let Some(page) = pages.try_next().await? {
        let earlier = (page.objects.into_iter())
            .filter(|object| object.size > 0 && object.modified_ms.is_none_or(|modified| modified < began))
            .map(|object| ObjectEvent::created(object.path, Some(object.size)));
        let mut objects: Vec<_> = earlier.collect();
        if cx.scheduler.has_worker_queue() {
            objects.retain(|object| object.path != *own);
            cx.scheduler
                .send_objects_to_worker(&objects, Duration::ZERO)
                .await
                .into_iter()
                .collect::<Result<()>>()?;
        } else if objects.iter().any(|object| object.path != *own) {
            // With its own path in it, the task is the same for every file of the partition, and runs once.
            cx.scheduler.run_inline(FollowUp::Recheck { objects }, Duration::ZERO);
        }
    }
    Ok(())
}

fn location_conflict(
    table: &Table,
    member: &Member,
    registered: &HashMap<PartitionValues, Partition>,
) -> Option<Finding> {
    let folder = copies::originals_of(table, registered.get(&member.partition_ref.values)?)?;
    let message = format!("The partition with these values reads the copies of {:?}.", folder.to_string());
    member
        .object
        .path()
        .below(&folder)
        .is_none()
        .then(|| Finding::new(Code::LOCATION_CONFLICT, message).with_fix("Move the file to that folder."))
}

pub fn copies_unavailable(id: &TableId) -> Finding {
    let message =
        format!("{id} is read from copies, but `copies` does not name their folder, or there is no worker.");
    Finding::new(Code::COPIES_UNAVAILABLE, message)
}
