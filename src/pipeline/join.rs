//! One round for the files of one table: plan, commit, and say what became of each file.

use std::sync::Arc;

use foldhash::HashSet;
use futures::future::join_all;
use indexmap::{IndexMap, IndexSet};

use super::{
    commit::{Committed, Stopped, Target, Written, commit},
    context::Context,
    create_as_copies::create_as_copies,
    load::{TableSnapshot, read_partitions},
    object::{
        Again, Decided, NO_ROWS, PlacedFile, RoutedObject, SampleAge, SampledFile, Step, after_error,
        decide_all,
    },
    overwrite,
    probe::{self, Answer},
    services::Worker,
    symlinks,
    table_index::split_family,
    tasks::{copies::repoint_strays, open_table},
    verify,
};
use crate::{
    config::ConflictRule,
    copies,
    error::{ErrorKind, Result},
    finding::{Code, Finding},
    format::ReadHint,
    hive::open_format,
    layout::{self, PartitionRef, is_symlink},
    model::Table,
    plan::{self, CatalogState, Decision, File, Plan, Rules, Subject, redefine::is_misfit},
    report::{Checked, Verdict},
};

/// Each reads up to 200 files, so further partitions wait for the next round.
const PROBES_A_ROUND: usize = 8;
const ALREADY_VISIBLE: &str =
    " Its location is registered, so queries read the file until it is fixed or removed.";

/// Adds files to a table that exists.
pub(super) async fn join_table(
    cx: &Context,
    snapshot: &TableSnapshot,
    mut files: Vec<SampledFile>,
) -> Vec<Step> {
    let table = &snapshot.table;
    if let Some(format) = open_format(table) {
        return decide_all(files, |file| open_table::data_file_verdict(&file.object, format, Some(table)));
    }
    if copies::reads_copies(table) {
        return decide_all(files, |file| queued_for_copy(snapshot, &file.object));
    }
    // After a switch back, a worker that was still running may have left a partition at the copies.
    match repoint_strays(cx, table, snapshot.partitions.values()).await {
        Ok(false) => {}
        Ok(true) => return files.into_iter().map(|file| Step::Again(file, Again::Verify)).collect(),
        Err(error) => return after_error(files, &error),
    }
    let mut steps = symlinks::take_misfits(table, &mut files);
    steps.extend(join_hive_table(cx, snapshot, files).await);
    steps
}

async fn join_hive_table(cx: &Context, snapshot: &TableSnapshot, files: Vec<SampledFile>) -> Vec<Step> {
    let table = &snapshot.table;
    match verify::give_up_shared_partitions(cx, snapshot, &files).await {
        Ok(false) => {}
        Ok(true) => return files.into_iter().map(|file| Step::Again(file, Again::Conflict)).collect(),
        Err(error) => return after_error(files, &error),
    }
    let mut verified =
        Vec::from_iter(files.iter().filter(|file| file.force_sync).map(|file| file.object.clone()));
    let mut state = CatalogState::new(Subject::Existing(table));
    for partition in files.iter().filter_map(|file| snapshot.partition(&file.object)) {
        state.partitions.entry(partition.values.clone()).or_insert_with(|| partition.clone());
    }
    state.type_overrides = cx.config.source_for(&snapshot.root).map(|source| &**source);
    let target = Target::Existing { cascades_before: snapshot.cascades_before };
    let mut steps = plan_and_commit(cx, state, target, files, |object| snapshot.partition_ref(object)).await;

    let registered: HashSet<_> = steps.iter().filter_map(registered_position).collect();
    verified.retain(|object| registered.contains(&object.position));
    if let Err(error) = verify::recheck_late_files(cx, snapshot, &verified).await {
        let is_unverified = |position| verified.iter().any(|object| object.position == position);
        steps.retain(|step| !registered_position(step).is_some_and(is_unverified));
        steps.extend(verified.iter().map(|object| Step::Decided(object.retry(&error))));
    }
    steps
}

fn registered_position(step: &Step) -> Option<usize> {
    match step {
        Step::Decided(decided) if decided.outcome.verdict == Verdict::Registered => Some(decided.position),
        _ => None,
    }
}

/// The verdict on a file of a table that is read from copies, until the last stage has dealt with it.
pub(super) fn queued_for_copy(snapshot: &TableSnapshot, object: &RoutedObject) -> Decided {
    match snapshot.partition_ref(object) {
        Ok(partition_ref) => object.queued(None).in_table(&snapshot.table, Some(&partition_ref)),
        Err(mismatch) => object.held(vec![mismatch]).in_table(&snapshot.table, None),
    }
}

fn starts_as_copies(cx: &Context, target: Target, plan: &Plan, files: &[PlacedFile]) -> bool {
    matches!(target, Target::New { named_by: Some(_), .. })
        && !matches!(cx.services.worker, Worker::Absent)
        && files
            .first()
            .is_some_and(|first| copies::starts_as_copies(&cx.config, &first.file.object.route.source, plan))
}

/// Returns one step for each file.
pub(super) async fn plan_and_commit(
    cx: &Context,
    mut state: CatalogState<'_>,
    target: Target<'_>,
    files: Vec<SampledFile>,
    partition_of: impl Fn(&RoutedObject) -> Result<PartitionRef, Finding>,
) -> Vec<Step> {
    let (mut files, mut steps) = place(files, state.subject.existing(), partition_of);
    state.force_sync = files.iter().any(|placed| placed.file.force_sync);
    match plan_or_redefine(cx, &mut state, &mut files).await {
        Ok(None) => steps.extend(files.into_iter().map(|placed| Step::Again(placed.file, Again::Conflict))),
        Ok(Some(plan)) if starts_as_copies(cx, target, &plan, &files) => {
            steps.extend(Box::pin(create_as_copies(cx, state.subject, target, files)).await);
        }
        Ok(Some(mut plan)) => {
            let committed = commit(cx, state.subject.table(), target, &mut plan, &files).await;
            steps.extend(conclude(&state, plan, &committed, files));
        }
        Err(error) => {
            steps.extend(after_error(files.into_iter().map(|placed| placed.file).collect(), &error))
        }
    }
    steps
}

/// Finds each file's partition. A file that has none gets its verdict instead.
fn place(
    files: Vec<SampledFile>,
    table: Option<&Table>,
    partition_of: impl Fn(&RoutedObject) -> Result<PartitionRef, Finding>,
) -> (Vec<PlacedFile>, Vec<Step>) {
    let (mut placed, mut steps) = (Vec::new(), Vec::new());
    for file in files {
        let object = &file.object;
        match (partition_of(object), table) {
            (Ok(partition_ref), _)
                if object.path().below(&partition_ref.location).is_some_and(layout::is_hidden) =>
            {
                steps
                    .push(Step::Decided(object.ignored("engines skip a folder that starts with `_` or `.`")));
            }
            (Ok(partition_ref), _) => placed.push(PlacedFile { file, partition_ref }),
            (Err(finding), Some(table)) => {
                steps.push(Step::Decided(object.held(vec![finding]).in_table(table, None)))
            }
            (Err(finding), None) => steps.push(Step::Decided(object.held(vec![finding]))),
        }
    }
    (placed, steps)
}

/// `None` if the table has followed an overwrite instead, so that the files need another round.
async fn plan_or_redefine(
    cx: &Context,
    state: &mut CatalogState<'_>,
    files: &mut [PlacedFile],
) -> Result<Option<Plan>> {
    let plan = plan_with_probes(cx, state, files).await?;
    match state.subject.existing() {
        Some(table) if overwrite::follow(cx, table, files, &plan.decisions).await? => Ok(None),
        _ => Ok(Some(plan)),
    }
}

/// Plans, reads what the plan turns out to depend on, and plans again.
async fn plan_with_probes(cx: &Context, state: &mut CatalogState<'_>, placed: &[PlacedFile]) -> Result<Plan> {
    let files: Vec<_> = (placed.iter())
        .map(|PlacedFile { file, partition_ref }| File {
            path: file.object.path(),
            partition_ref,
            content: file.content.as_ref(),
            source: &file.object.route.source,
        })
        .collect();
    find_in_siblings(cx, state, &files).await?;
    if cx.is_repair {
        find_vacated(cx, state, &files).await?;
    }
    find_refreshed(state, placed);
    let mut probed_partitions = HashSet::default();
    loop {
        let plan = plan::plan(state, &files);
        // A partition moves to a refresh only if all of that can be read.
        let is_blocking = |(placed, decision): &(&PlacedFile, &Decision)| {
            placed.file.object.route.follows_manifest && matches!(decision, Decision::Held(_))
        };
        if let Some((blocking, Decision::Held(cause))) = placed.iter().zip(&plan.decisions).find(is_blocking)
            && state.vacated.contains(&blocking.partition_ref.values)
        {
            return Ok(refuse_refresh(blocking, cause, placed.len()));
        }
        let mut unprobed: IndexMap<_, _> = (placed.iter().zip(&plan.decisions))
            .filter(|(_, decision)| **decision == Decision::NeedsExistingFiles)
            .map(|(placed, _)| (&placed.partition_ref.values, placed))
            .collect();
        unprobed.retain(|&values, _| {
            probed_partitions.contains(values)
                || (probed_partitions.len() < PROBES_A_ROUND && probed_partitions.insert(values))
        });
        if unprobed.is_empty() {
            return Ok(plan);
        }
        let probes = unprobed
            .iter()
            .map(|(values, placed)| probe::answer(cx, state, placed, plan.unchecked.get(*values)));
        let answers = join_all(probes.collect::<Vec<_>>()).await;
        for (values, answer) in unprobed.into_keys().cloned().zip(answers) {
            match answer? {
                Answer::Checked(checked) => state.checked_changes.entry(values).or_default().push(*checked),
                Answer::Neighbours(neighbours) => drop(state.existing_files.insert(values, neighbours)),
            }
        }
    }
}

/// Finds which of the partitions that this table lacks are in another table of its split.
async fn find_in_siblings(cx: &Context, state: &mut CatalogState<'_>, files: &[File<'_>]) -> Result<()> {
    let missing: IndexSet<_> = (files.iter())
        .filter(|file| file.source.on_conflict == ConflictRule::Split)
        .map(|file| file.partition_ref.values.clone())
        .filter(|values| !values.is_empty() && !state.has(values))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let (table, missing) = (state.subject.table(), Vec::from_iter(missing));
    let family = split_family(table);
    let reads: Vec<_> = family.iter().map(|id| read_partitions(cx.catalog(), id, &missing)).collect();
    for (id, partitions) in family.iter().zip(join_all(reads).await) {
        let partitions = match partitions {
            Err(error) if error.kind == ErrorKind::NotFound => continue,
            partitions => partitions?,
        };
        for (values, partition) in partitions {
            if partition.descriptor.location.starts_with(&table.descriptor.location) {
                state.in_siblings.insert(values, id.clone());
            }
        }
    }
    Ok(())
}

/// Finds the partitions of a cost report that are at another refresh than their files.
fn find_refreshed(state: &mut CatalogState, files: &[PlacedFile]) {
    for PlacedFile { file, partition_ref } in files.iter().filter(|it| it.file.object.route.follows_manifest)
    {
        if let Some(partition) = state.partitions.get(&partition_ref.values)
            && partition.descriptor.folder().as_ref() != Some(&partition_ref.location)
            && Rules::of(state.subject.table(), &file.object.route.source).may_update_partitions
        {
            state.vacated.insert(partition_ref.values.clone());
        }
    }
}

/// A plan that writes nothing, and holds every file of a refresh for the sake of one.
fn refuse_refresh(blocking: &PlacedFile, cause: &[Finding], files: usize) -> Plan {
    let mut shared = cause.to_vec();
    for finding in &mut shared {
        let name = blocking.file.object.path().file_name();
        finding.message = format!("The refresh is not used, because of {name:?}. {}", finding.message);
    }
    Plan { decisions: vec![Decision::Held(shared); files], ..Plan::default() }
}

/// Finds the partitions that are registered at an empty location while their files lie elsewhere.
async fn find_vacated(cx: &Context, state: &mut CatalogState<'_>, files: &[File<'_>]) -> Result<()> {
    let mut probed = HashSet::default();
    for file in files {
        let values = &file.partition_ref.values;
        if let Some(partition) = state.partitions.get(values)
            && partition.descriptor.folder().is_none_or(|folder| file.path.below(&folder).is_none())
            && probed.insert(values)
            && Rules::of(state.subject.table(), file.source).may_update_partitions
            && probe::is_vacated(cx.store(), partition).await?
        {
            state.vacated.insert(values.clone());
        }
    }
    Ok(())
}

/// Combines the planner's decision on each file with what came of the writes.
fn conclude(
    state: &CatalogState,
    plan: Plan,
    committed: &Result<Committed, Stopped>,
    files: Vec<PlacedFile>,
) -> Vec<Step> {
    let table = plan.table.as_ref().or(state.subject.existing());
    let mut main_table = None;
    let mut is_first_of_table = state.subject.existing().is_none();
    let step = |(PlacedFile { file, partition_ref }, decision): (PlacedFile, Decision)| {
        let object = &*file.object;
        let written = committed.as_ref().ok().and_then(|committed| committed.get(&partition_ref.values));
        let verdict = match (committed, decision) {
            (Err(Stopped::Refused(finding)), _) => return Step::Decided(object.held(vec![finding.clone()])),
            (Err(Stopped::Failed(error)), decision) => {
                // When Glue refuses a change to the table, the files that did not ask for it may do without it.
                let asked_for_it = matches!(decision, Decision::Registered { changes_table: true, .. });
                if error.is_lost_race() || (error.kind == ErrorKind::Invalid && !asked_for_it) {
                    return Step::Again(file, Again::Conflict);
                }
                object.not_written(error)
            }
            (Ok(_), Decision::Registered { mut notes, .. }) => match written {
                Some(Err(error)) if error.is_lost_race() => return Step::Again(file, Again::Conflict),
                Some(Err(error)) => object.not_written(error),
                Some(Ok(Written::Unverified)) => return Step::Again(file, Again::Verify),
                Some(Ok(Written::Settled)) | None => {
                    if std::mem::take(&mut is_first_of_table) {
                        notes.extend(object.route.notes.clone());
                    }
                    object.registered(how_much_was_checked(&file, &notes), notes)
                }
            },
            (Ok(_), Decision::NoRows) => object.ignored(NO_ROWS),
            (Ok(_), Decision::NeedsExistingFiles) => return Step::Again(file, Again::NeedsExistingFiles),
            (Ok(_), Decision::Split(format)) => {
                let main = main_table
                    .get_or_insert_with(|| Arc::new(table.unwrap_or(state.subject.table()).clone()));
                return Step::Again(file, Again::OtherFormat(main.clone(), format));
            }
            (Ok(_), held)
                if is_misfit(&held)
                    && file.age == SampleAge::BeforeConflict
                    && !is_symlink(object.path()) =>
            {
                let hint = file.read_hint.as_deref().cloned().unwrap_or_default();
                return Step::Again(file, Again::Resample(hint));
            }
            (Ok(_), Decision::Held(mut findings)) => match table.map(|table| other_read_hint(&file, table)) {
                None => object.without_table(findings),
                Some(Some(hint)) => return Step::Again(file, Again::Resample(hint)),
                Some(None) => {
                    let is_read =
                        state.has(&partition_ref.values) && !state.vacated.contains(&partition_ref.values);
                    if is_read || matches!(written, Some(Ok(_))) {
                        warn_that_it_is_visible(&mut findings);
                    }
                    object.held(findings)
                }
            },
        };
        Step::Decided(match table {
            Some(table) => verdict.in_table(table, Some(&partition_ref)),
            None => verdict,
        })
    };
    files.into_iter().zip(plan.decisions).map(step).collect()
}

fn how_much_was_checked(file: &SampledFile, notes: &[Finding]) -> Option<Checked> {
    match &file.content {
        _ if notes.iter().any(|note| note.code == Code::UNKNOWN_SERDE) => None,
        Ok(schema) if schema.whole => Some(Checked::Whole),
        Ok(_) => Some(Checked::Sample),
        Err(_) => None,
    }
}

fn warn_that_it_is_visible(findings: &mut [Finding]) {
    if let Some(cause) = findings.first_mut()
        && cause.code != Code::LOCATION_CONFLICT
    {
        cause.message += ALREADY_VISIBLE;
    }
}

/// How the table reads its files, if this file was read another way. That happens when the table was created
/// in the same round: a file of nothing but words shows its header only once the table's names are known.
fn other_read_hint(file: &SampledFile, table: &Table) -> Option<ReadHint> {
    let used = file.read_hint.as_deref()?;
    let hint = plan::read_hint(table, &table.descriptor);
    let agrees = match (used, &hint) {
        (ReadHint::Csv { skip_lines: used, .. }, ReadHint::Csv { skip_lines, .. }) => used == skip_lines,
        _ => *used == hint || hint == ReadHint::Nothing,
    };
    (!agrees).then_some(hint)
}
