//! Finds what two racing writers did to one partition. Glue cannot write a partition conditionally, so each
//! writer looks again after its write: at once, and through the queue in case it crashes.

use std::sync::Arc;

use foldhash::HashSet;
use futures::future::join_all;
use indexmap::IndexMap;

use super::{
    context::Context,
    folder::{Rechecks, list_up_to, recheck},
    load::{TableSnapshot, read_partitions},
    object::{RoutedObject, SampledFile},
    sampler::Request,
    scheduler::Wait,
    table_index::{is_split, split_family},
};
use crate::{
    config::ConflictRule,
    error::{ErrorKind, Result},
    hive::SerDe,
    layout::{self, PartitionRef, Placement},
    model::{Format, ObjectEvent, Partition, S3Path, Table},
    plan::{self, CatalogState, Decision, File, Rules, Subject, state},
    store::{ListRequest, Listed},
};

const MAX_LISTED: usize = 1000;
const MAX_SAMPLED: usize = 200;
/// Their schemas are in memory together.
const SAMPLED_AT_ONCE: usize = 16;
/// S3 dates an object from the start of its upload, so one that landed later may look this much older.
const UPLOAD_TIME_MS: i64 = 15 * 60 * 1000;

/// Has the files judged again that landed while their partition got another descriptor, and that it misreads.
///
/// `1,"Doe, J"` moves its partition to OpenCSVSerde once the files there are known to be safe. `2,5" pipe` can
/// land between that check and the write, and be registered under the old SerDe. `causes` are registered files
/// whose partitions were written, and `snapshot` was read after that.
pub(super) async fn recheck_late_files(
    cx: &Context,
    snapshot: &TableSnapshot,
    causes: &[Arc<RoutedObject>],
) -> Result<()> {
    let table = &snapshot.table;
    let is_csv = SerDe::of(&table.descriptor, &table.parameters).format() == Some(Format::Csv);
    let mut by_partition = IndexMap::<_, Vec<_>>::new();
    for cause in causes {
        if is_csv || snapshot.partition(cause).is_some_and(|it| !state::null_typed(it).is_empty()) {
            let Ok(partition_ref) = snapshot.partition_ref(cause) else { continue };
            by_partition.entry(partition_ref).or_default().push(&**cause);
        }
    }
    for (partition_ref, causes) in by_partition {
        let late = late_files(cx, &partition_ref.location, &causes).await?;
        let mut misread = Vec::new();
        for files in late.chunks(SAMPLED_AT_ONCE) {
            misread.extend(not_read_as_they_are(cx, snapshot, &partition_ref, causes[0], files).await?);
        }
        recheck(cx, &misread, Wait::Nothing).await?;
    }
    Ok(())
}

/// The other data files of a partition that may be newer than one of `causes`, the newest first.
async fn late_files(cx: &Context, location: &S3Path, causes: &[&RoutedObject]) -> Result<Vec<Listed>> {
    let paths: HashSet<_> = causes.iter().map(|cause| cause.path()).collect();
    let (own, mut others): (Vec<_>, Vec<_>) =
        data_files(cx, location).await?.into_iter().partition(|file| paths.contains(&file.path));
    let since = own.iter().map(|file| file.modified_ms).min().flatten().map(|time| time - UPLOAD_TIME_MS);
    others.retain(|file| file.modified_ms >= since);
    others.sort_by_key(|file| std::cmp::Reverse(file.modified_ms));
    others.truncate(MAX_SAMPLED);
    Ok(others)
}

async fn not_read_as_they_are(
    cx: &Context,
    snapshot: &TableSnapshot,
    partition_ref: &PartitionRef,
    cause: &RoutedObject,
    files: &[Listed],
) -> Result<Vec<ObjectEvent>> {
    let (table, partition, source) = (&snapshot.table, snapshot.partition(cause), &cause.route.source);
    let hint = plan::read_hint(table, partition.map_or(&table.descriptor, |it| &it.descriptor));
    let requests = files.iter().map(|file| Request::new(&file.path, Some(file.size), source)).collect();
    let schemas = cx.sampler.schemas(requests, hint).await?;
    let mut state = CatalogState::new(Subject::Existing(table));
    state.partitions.extend(partition.map(|partition| (partition.values.clone(), partition.clone())));
    let misread = schemas.iter().filter(|(path, schema)| {
        let plan = plan::plan(&state, &[File { path, partition_ref, content: Ok(schema), source }]);
        matches!(plan.decisions[..], [Decision::Held(_) | Decision::NeedsExistingFiles])
    });
    Ok(misread.map(|(path, _)| ObjectEvent::created(path.clone(), None)).collect())
}

/// Under `on_conflict = "split"`, two formats can open one partition at the same time, each in its own table.
/// A writer that finds both takes back the one in its file's format. Says whether it took any back.
///
/// If both writers do, both start again. At least one sees the other, because each looks after it has written.
pub(super) async fn give_up_shared_partitions(
    cx: &Context,
    snapshot: &TableSnapshot,
    files: &[SampledFile],
) -> Result<bool> {
    let table = &snapshot.table;
    let mut formats = IndexMap::new();
    for file in files.iter().filter(|file| file.force_sync) {
        let source = &file.object.route.source;
        if source.on_conflict == ConflictRule::Split
            && Rules::of(table, source).may_update_partitions
            && let (Some(partition), Ok(schema)) = (snapshot.partition(&file.object), &file.content)
        {
            formats.insert(partition.values.clone(), schema.file_format.format());
        }
    }
    if formats.is_empty() {
        return Ok(false);
    }
    let (values, family) = (Vec::from_iter(formats.keys().cloned()), split_family(table));
    let reads: Vec<_> = family.iter().map(|id| read_partitions(cx.catalog(), id, &values)).collect();
    let mut gave_up = false;
    for (id, shared) in family.iter().zip(join_all(reads).await) {
        let shared = match shared {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            Ok(shared) if shared.is_empty() => continue,
            shared => shared?,
        };
        // Somebody else's table may only happen to have a sibling's name.
        let Some(other) = cx.catalog().table(id).await? else { continue };
        if other.descriptor.location != table.descriptor.location || !(is_split(&other) || is_split(table)) {
            continue;
        }
        let other_format = SerDe::of(&other.descriptor, &other.parameters).format();
        for (values, theirs) in &shared {
            match (other_format == formats.get(values).copied(), snapshot.partitions.get(values)) {
                (false, Some(ours)) => give_up(cx, table, ours, files).await?,
                _ => give_up(cx, &other, theirs, files).await?,
            }
            gave_up = true;
        }
    }
    Ok(gave_up)
}

/// Other files may have been registered in the partition meanwhile, so they are judged again.
async fn give_up(cx: &Context, table: &Table, partition: &Partition, batch: &[SampledFile]) -> Result<()> {
    let location = partition.descriptor.folder().unwrap_or_default();
    let others = || async {
        let mut files = data_files(cx, &location).await?;
        files.retain(|other| batch.iter().all(|file| *file.object.path() != other.path));
        Result::Ok(files)
    };
    let rechecks = Rechecks::before_write(cx, &others().await?).await?;
    cx.writer.delete_partitions(&table.id, std::slice::from_ref(partition)).await?;
    rechecks.after_write(cx, &others().await?).await
}

async fn data_files(cx: &Context, location: &S3Path) -> Result<Vec<Listed>> {
    let mut files = list_up_to(cx.store(), location, ListRequest::deep(MAX_LISTED)).await?.objects;
    files.retain(|file| file.size > 0 && matches!(layout::place(&cx.config, &file.path), Placement::Data(_)));
    Ok(files)
}
