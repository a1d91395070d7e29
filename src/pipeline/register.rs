//! Registers new objects: the stages in order, and the rounds that a file may need.

use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{
    context::Context,
    create::create_table,
    deadline::OUT_OF_TIME,
    join::{join_table, queued_for_copy},
    load::{Snapshots, TableSnapshot, is_unrelated, load, read_table, with_copied_table},
    loose_files,
    object::{
        Again, Decided, NOT_DATA, RoutedObject, SampleAge, SampledFile, Step, after_error, objects_of,
        retry_all,
    },
    race::{MAX_ROUNDS, back_off},
    route::Group,
    sample_stream::{SampleStream, resample},
    split::join_sibling,
    symlinks,
    table_cache::CachedTable,
    tasks::{empty_table, open_table},
};
use crate::{
    copies::{has_copies, reads_copies},
    error::Result,
    format::ReadHint,
    hive::open_format,
};

/// Takes new objects through the stages, and returns a verdict for each.
pub(super) async fn register_group(cx: &Context, group: &Group) -> Vec<Decided> {
    if let Some(decided) = skip_open_table(cx, group).await {
        return decided;
    }
    if let Some(Ok(true)) = cx.deadline.run(is_unrelated(cx, group)).await {
        return group.objects.iter().map(|object| object.ignored(NOT_DATA)).collect();
    }

    // First round trip: load the table and its partitions, and fetch the samples meanwhile.
    let mut samples = SampleStream::new(cx, group);
    let loading = samples.fetch_during(load(cx, &group.likely_table, &group.objects, None));
    let snapshots = match cx.deadline.run(loading).await {
        Some(Ok(snapshots)) => snapshots,
        Some(Err(error)) => return retry_all(&group.objects, error),
        None => return retry_all(&group.objects, OUT_OF_TIME),
    };
    if let Some(Err(error)) = cx.deadline.run(empty_table::clear_marks(cx, &snapshots, &group.objects)).await
    {
        return retry_all(&group.objects, error);
    }

    // A table that is read from copies needs no samples: the worker reads each file whole.
    let copied = |object: &Arc<RoutedObject>| {
        let snapshot = snapshots.get(&object.position).filter(|snapshot| reads_copies(&snapshot.table))?;
        let may_change = loose_files::may_add_keys(cx, &snapshot.table, &snapshot.root, &object.route);
        (!may_change).then(|| queued_for_copy(snapshot, object))
    };
    if let Some(queued) = group.objects.iter().map(copied).collect() {
        return queued;
    }

    // Infer each file's schema, reading text the way that its table does.
    samples.infer_under(&snapshots, &group.objects);

    // Plan, and commit in a second round trip if something is new. One chunk is enough for most groups.
    let mut decided = Vec::with_capacity(group.objects.len());
    let switching: Snapshots = snapshots
        .iter()
        .filter(|(_, it)| has_copies(&it.table))
        .map(|(position, it)| (*position, it.clone()))
        .collect();
    let mut snapshots = Some(snapshots);
    while let Some(files) = samples.next_chunk().await {
        let (files, unresolved) = symlinks::resolve(cx, files).await;
        decided.extend(unresolved);
        decided.extend(commit_with_retry(cx, &group.likely_table, snapshots.take(), files).await);
    }
    decided.extend(samples.finish().map(|verdict| with_copied_table(&switching, verdict)));
    decided
}

/// The data files of an Iceberg, Delta or Hudi table are never read, so they need no sample.
async fn skip_open_table(cx: &Context, group: &Group) -> Option<Vec<Decided>> {
    if !group.likely_table.is_open {
        return None;
    }
    let table = cx.deadline.run(read_table(cx, &group.likely_table, &group.objects)).await?.ok()??.table;
    let format = open_format(&table)?;
    Some(
        group
            .objects
            .iter()
            .map(|object| open_table::data_file_verdict(object, format, Some(&table)))
            .collect(),
    )
}

/// Plans and commits until every file has its verdict. Without `snapshots`, and after each round, the catalog
/// is read again.
async fn commit_with_retry(
    cx: &Context,
    likely_table: &CachedTable,
    mut snapshots: Option<Snapshots>,
    mut files: Vec<SampledFile>,
) -> Vec<Decided> {
    let mut decided = Vec::new();
    let mut last_round_end = None;
    let mut rounds_without_progress = 0;
    loop {
        let objects = objects_of(&files);
        let attempt = async {
            back_off(rounds_without_progress).await;
            let snapshots = match snapshots.take() {
                Some(snapshots) => snapshots,
                None => load(cx, likely_table, &objects, last_round_end).await?,
            };
            Result::<_>::Ok(round(cx, &snapshots, files).await)
        };
        let steps = match cx.deadline.run(attempt).await {
            Some(Ok(steps)) => steps,
            Some(Err(error)) => retry_all(&objects, error).into_iter().map(Step::Decided).collect(),
            None => retry_all(&objects, OUT_OF_TIME).into_iter().map(Step::Decided).collect(),
        };
        files = Vec::new();
        for step in steps {
            match step {
                Step::Decided(verdict) => decided.push(verdict),
                Step::Again(file, Again::Verify) => files.push(SampledFile { force_sync: true, ..file }),
                Step::Again(file, Again::Conflict) if file.age == SampleAge::Fresh => {
                    files.push(SampledFile { age: SampleAge::BeforeConflict, ..file })
                }
                Step::Again(file, _) => files.push(file),
            }
        }
        files.sort_by_key(|file| file.object.position);
        last_round_end = Some(Instant::now());
        rounds_without_progress = if files.len() < objects.len() { 1 } else { rounds_without_progress + 1 };
        if files.is_empty() || rounds_without_progress == MAX_ROUNDS {
            decided.extend(retry_all(&objects_of(&files), "other writers kept changing the table"));
            return decided;
        }
    }
}

/// A group's files may turn out to belong to several tables, which are planned side by side.
async fn round(cx: &Context, snapshots: &Snapshots, files: Vec<SampledFile>) -> Vec<Step> {
    let mut by_root = IndexMap::<_, (Option<&Arc<TableSnapshot>>, Vec<_>)>::new();
    for file in files {
        let snapshot = snapshots.get(&file.object.position);
        let root = snapshot.map_or(&file.object.route.root, |snapshot| &snapshot.root).clone();
        by_root.entry(root).or_insert((snapshot, Vec::new())).1.push(file);
    }
    let mut tables = Vec::new();
    for (snapshot, files) in by_root.into_values() {
        tables.push(async move {
            let steps = match snapshot {
                Some(snapshot) => join_or_add_keys(cx, snapshot, files).await,
                None => create_table(cx, files).await,
            };
            resample_where_asked(cx, split_off_other_formats(cx, steps).await).await
        });
    }
    join_all(tables).await.into_iter().flatten().collect()
}

async fn join_or_add_keys(cx: &Context, snapshot: &TableSnapshot, files: Vec<SampledFile>) -> Vec<Step> {
    match loose_files::add_partition_keys(cx, &snapshot.table, &snapshot.root, &files).await {
        Ok(false) => join_table(cx, snapshot, files).await,
        // The files were read the way that the loose files are.
        Ok(true) => {
            files.into_iter().map(|file| Step::Again(file, Again::Resample(ReadHint::Nothing))).collect()
        }
        Err(error) => after_error(files, &error),
    }
}

async fn split_off_other_formats(cx: &Context, steps: Vec<Step>) -> Vec<Step> {
    let (mut next, mut by_format) = (Vec::new(), IndexMap::new());
    for step in steps {
        match step {
            Step::Again(file, Again::OtherFormat(main, format)) => {
                by_format.entry(format).or_insert((main, Vec::new())).1.push(file);
            }
            step => next.push(step),
        }
    }
    // One after another, so that two formats cannot both take a partition.
    for (format, (main, files)) in by_format {
        next.extend(join_sibling(cx, &main, format, files).await);
    }
    next
}

async fn resample_where_asked(cx: &Context, steps: Vec<Step>) -> Vec<Step> {
    let (mut next, mut resampling) = (Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Again(file, Again::Resample(hint)) => resampling.push(resample(cx, file, hint)),
            step => next.push(step),
        }
    }
    next.extend(join_all(resampling).await.into_iter().map(|resampled| match resampled {
        Ok(file) => Step::Again(file, Again::Conflict),
        Err(verdict) => Step::Decided(*verdict),
    }));
    next
}
