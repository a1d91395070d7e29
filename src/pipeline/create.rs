//! Creates a table, with a bounded look at its folder before and after.
//!
//! The look before keeps one stray file from deciding the table. The look after finds what landed in between:
//! its event may have been handled while there was no table yet.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    commit::Target,
    context::Context,
    folder::{self, FolderFile, Rechecks},
    join::plan_and_commit,
    loose_files,
    object::{Again, RoutedObject, SampledFile, Step, after_error, decide_all, objects_of, retry_all},
    race::lock,
    sampler::{Request, Sampled},
    services::Worker,
    symlinks,
    table_index::SharedIndex,
    tasks::open_table::{self, OpenTable},
};
use crate::{
    error::Result,
    finding::{Code, Finding},
    layout::{self, Named, Route, is_symlink},
    model::{Column, Format, OpenFormat, S3Path, TableId},
    plan::{
        self, CatalogState, Subject,
        table_layout::{self, Sibling, TableLayout},
    },
};

const SIBLINGS_SAMPLED: usize = 3;

/// Why a folder gets no new Hive table.
enum Obstacle {
    InOpenTable(OpenFormat),
    /// A table here would also read the files of another table.
    Overlap(Finding),
    /// It has a deprecated table, which is now in use again.
    Revived,
    /// The files are lists of paths, in a folder that also has data.
    SymlinksBesideData,
}

struct NewTable {
    keys: Vec<Column>,
    format: Option<Format>,
    /// The folder's files that are not in the batch.
    others: Vec<FolderFile>,
}

/// The files share a root, at which no table is in use. Returns one step for each.
pub(super) async fn create_table(cx: &Context, mut files: Vec<SampledFile>) -> Vec<Step> {
    let mut steps = Vec::new();
    if files.iter().any(|file| !is_symlink(file.object.path())) {
        let lists = files.extract_if(.., |file| is_symlink(file.object.path())).collect();
        steps = decide_all(lists, |file| symlinks::beside_data(&file.object));
    }
    steps.extend(create_from(cx, files).await);
    steps
}

async fn create_from(cx: &Context, mut files: Vec<SampledFile>) -> Vec<Step> {
    let Some(first) = files.first().map(|file| file.object.clone()) else { return Vec::new() };
    if first.route.shares_folders && matches!(cx.services.worker, Worker::Absent) {
        return decide_all(files, |file| file.object.held(vec![layout::needs_copies(&first.route.name)]));
    }
    let is_inventory = |file: &SampledFile| {
        file.content.as_ref().is_ok_and(|schema| table_layout::is_inventory_data(file.object.path(), schema))
    };
    if !first.route.is_described() && files.iter().any(is_inventory) {
        return decide_all(files, |file| {
            file.object.ignored("a file of S3 Inventory, read through its symlink.txt")
        });
    }
    let root = &first.route.root;
    let index = match cx.table_indexes.get(&first.route.source.database, None).await {
        Ok(index) => index,
        Err(error) => return after_error(files, &error),
    };
    if !first.route.fixed_root && lock(&index).hides(root) {
        return decide_all(files, |file| file.object.ignored("in a hidden folder of a table"));
    }

    // Junk makes no table, but an unpartitioned table further up may read it.
    let mut steps = Vec::new();
    let cause = |file: &SampledFile| Vec::from_iter(file.content.as_ref().err().cloned());
    let is_junk = |file: &SampledFile| file.content.as_ref().is_err_and(|cause| file.object.is_junk(cause));
    if !loose_files::tables_above(cx, &lock(&index), root).is_empty() {
        let junk = files.extract_if(.., |file| is_junk(file)).collect();
        steps = decide_all(junk, |file| file.object.held(cause(file)));
    }
    if files.iter().all(is_junk) {
        steps.extend(decide_all(files, |file| file.object.without_table(cause(file))));
        return steps;
    }

    steps.extend(match look_before(cx, &index, &first, &files).await {
        Ok(Ok(new)) => create(cx, &index, &first, new, files).await,
        Ok(Err(Obstacle::InOpenTable(format))) => leave_to_open_table(&objects_of(&files), format),
        Ok(Err(Obstacle::Overlap(overlap))) => decide_all(files, |file| {
            file.object.without_table(vec![file.content.as_ref().err().unwrap_or(&overlap).clone()])
        }),
        Ok(Err(Obstacle::Revived)) => {
            files.into_iter().map(|file| Step::Again(file, Again::Conflict)).collect()
        }
        Ok(Err(Obstacle::SymlinksBesideData)) => {
            decide_all(files, |file| symlinks::beside_data(&file.object))
        }
        Err(error) => after_error(files, &error),
    });
    steps
}

async fn look_before(
    cx: &Context,
    index: &SharedIndex,
    first: &RoutedObject,
    files: &[SampledFile],
) -> Result<Result<NewTable, Obstacle>> {
    let route = &first.route;
    let (enclosing, listing) =
        tokio::join!(open_table::enclosing(cx.store(), first), folder::files_below(cx, &route.root));
    if let Some(format) = register_open_table(cx, enclosing).await? {
        return Ok(Err(Obstacle::InOpenTable(format)));
    }
    // Iceberg writes its data files before the metadata that would show the folder for what it is.
    if !route.fixed_root && files.iter().all(|file| layout::is_iceberg_data(file.object.path())) {
        return Ok(Err(Obstacle::InOpenTable(OpenFormat::Iceberg)));
    }
    let in_batch: HashSet<_> = files.iter().map(|file| file.object.path()).collect();
    let mut others = listing?.files;
    if let Some(conflict) = other_producer(cx, first, &others).await? {
        return Ok(Err(Obstacle::Overlap(conflict)));
    }
    let is_own = |other: &FolderFile| other.route.identity() == route.identity();
    others.retain(|other| !in_batch.contains(other.path()) && (route.member.is_none() || is_own(other)));
    if !is_symlink(first.path()) {
        others.retain(|other| !is_symlink(other.path()));
    } else if others.iter().any(|other| is_own(other) && !is_symlink(other.path())) {
        return Ok(Err(Obstacle::SymlinksBesideData));
    }

    let inferred = table_layout::infer_table_layout(route, &siblings(cx, route, files, &others).await?);
    let keys = inferred.as_ref().map_or(&[][..], |layout| &layout.keys);
    let known_overlap = lock(index).check_overlap(route, keys);
    let TableLayout { keys, typical } = match known_overlap.and(inferred) {
        Ok(layout) => layout,
        Err(overlap) => return Ok(Err(Obstacle::Overlap(overlap))),
    };
    let deprecated = lock(index).deprecated_at(&route.root).map(|table| table.id.clone());
    if let Some(id) = deprecated {
        loose_files::set_deprecation(cx, index, &id, None).await?;
        return Ok(Err(Obstacle::Revived));
    }
    let format = typical_format(cx, &typical, files, route).await?;
    Ok(Ok(NewTable { keys, format, others }))
}

/// Two kinds of load balancer can log to one folder, and each kind has its own name for the table. Racing
/// functions must ask for the same name, so the oldest file's kind gets the folder.
async fn other_producer(
    cx: &Context,
    first: &RoutedObject,
    listed: &[FolderFile],
) -> Result<Option<Finding>> {
    let route = &first.route;
    let own = listed.iter().filter(|file| file.route.identity() == route.identity());
    let mut own: Vec<_> = own.collect();
    own.sort_by_key(|file| file.listed.modified_ms);
    let older = own.into_iter().take_while(|file| file.route.name != route.name).collect();
    Ok(folder::first_to_define_a_table(cx, older).await?.map(|(other, _)| {
        let (expected, found) = (&other.route.name, &route.name);
        let message = format!("The folder holds the files of {expected:?}, and this is one of {found:?}.");
        Finding::new(Code::FORMAT_CONFLICT, message).with_fix("Give each producer a prefix of its own.")
    }))
}

async fn create(
    cx: &Context,
    index: &SharedIndex,
    first: &RoutedObject,
    NewTable { keys, format, others }: NewTable,
    files: Vec<SampledFile>,
) -> Vec<Step> {
    let (route, objects) = (&first.route, objects_of(&files));
    // A folder whose files are all held comes here with each event, and should not have its junk read each time.
    let is_likely =
        files.iter().any(|file| file.content.as_ref().is_ok_and(table_layout::can_define_a_table));
    let searched = if is_likely { &others[..] } else { &[] };
    let rechecks = async { Rechecks::before_write(cx, &junk(cx, route, &keys, searched).await?).await };
    let rechecks = match rechecks.await {
        Ok(rechecks) => rechecks,
        Err(error) => return after_error(files, &error),
    };

    let id = TableId::new(&route.source.database, lock(index).free_name(route));
    let mut skeleton = plan::skeleton(id, &route.root, keys, None);
    table_layout::prepare(&mut skeleton, route, first.path());
    let state = CatalogState::new(Subject::New { skeleton: &skeleton, format });
    let target = Target::New { index, named_by: Some(route) };
    let partition_of =
        |object: &RoutedObject| object.route.fit(object.path(), &route.root, &skeleton.partition_keys);
    let steps = plan_and_commit(cx, state, target, files, partition_of).await;
    if lock(index).at(&route.root, route).is_none() {
        return steps;
    }

    let seen = objects.iter().map(|object| object.path()).chain(searched.iter().map(FolderFile::path));
    let seen: HashSet<_> = seen.collect();
    match look_after(cx, index, first, &skeleton.partition_keys, &seen, rechecks).await {
        Ok(Some(Obstacle::InOpenTable(format))) => leave_to_open_table(&objects, format),
        Ok(Some(Obstacle::Overlap(overlap))) => {
            objects.iter().map(|object| Step::Decided(object.held(vec![overlap.clone()]))).collect()
        }
        Ok(_) => steps,
        Err(error) => retry_all(&objects, error).into_iter().map(Step::Decided).collect(),
    }
}

/// `seen` has the files that the look before has dealt with.
async fn look_after(
    cx: &Context,
    index: &SharedIndex,
    first: &RoutedObject,
    keys: &[Column],
    seen: &HashSet<&S3Path>,
    rechecks: Rechecks,
) -> Result<Option<Obstacle>> {
    let route = &first.route;
    let (enclosing, listing) =
        tokio::join!(open_table::enclosing(cx.store(), first), folder::files_below(cx, &route.root));
    if let Some(format) = register_open_table(cx, enclosing).await? {
        return Ok(Some(Obstacle::InOpenTable(format)));
    }
    let mut landed = listing?.files;
    landed.retain(|file| !seen.contains(file.path()));
    if keys.is_empty() && !route.fixed_root {
        let deeper = landed.iter().filter(|file| file.route.identity() != route.identity()).collect();
        if let Some((file, _)) = folder::first_to_define_a_table(cx, deeper).await? {
            loose_files::deprecate_tables_above(cx, index, file.route.own_folder()).await?;
            return Ok(Some(Obstacle::Overlap(table_layout::overlap(&route.root, file.route.own_folder()))));
        }
    }
    rechecks.after_write(cx, &junk(cx, route, keys, &landed).await?).await?;
    Ok(None)
}

async fn register_open_table(
    cx: &Context,
    enclosing: Result<Option<OpenTable>>,
) -> Result<Option<OpenFormat>> {
    let Some(open) = enclosing? else { return Ok(None) };
    open_table::register(cx, &open).await?;
    Ok(Some(open.format))
}

fn leave_to_open_table(objects: &[Arc<RoutedObject>], format: OpenFormat) -> Vec<Step> {
    objects.iter().map(|object| Step::Decided(open_table::data_file_verdict(object, format, None))).collect()
}

/// The files that have a say in the table's layout: the readable ones of the batch, then the folder's others.
async fn siblings(
    cx: &Context,
    route: &Route,
    files: &[SampledFile],
    others: &[FolderFile],
) -> Result<Vec<Sibling>> {
    let own = files.iter().filter(|file| file.content.is_ok()).map(|file| Sibling {
        path: file.object.path().clone(),
        route: file.object.route.clone(),
        in_batch: true,
    });
    let mut siblings: Vec<_> = own.collect();
    let mut others: Vec<_> =
        others.iter().filter(|file| layout::named(file.path()) != Named::NotData).collect();
    // Files in subfolders would have loose files held, so they count only if they really are data.
    if siblings.iter().all(|sibling| sibling.route.keys.is_empty()) && !route.is_described() {
        let is_loose = |file: &&FolderFile| file.path().parent().as_ref() == Some(&route.root);
        let in_subfolders = others.iter().copied().filter(|file| !is_loose(file)).collect();
        if folder::first_to_define_a_table(cx, in_subfolders).await?.is_none() {
            others.retain(is_loose);
        }
    }
    siblings.extend(others.into_iter().map(FolderFile::sibling));
    Ok(siblings)
}

/// The format that the folder mostly holds, so that one stray file cannot decide the table's format.
async fn typical_format(
    cx: &Context,
    typical: &[S3Path],
    files: &[SampledFile],
    route: &Route,
) -> Result<Option<Format>> {
    let sampled: HashMap<_, _> =
        files.iter().filter_map(|file| Some((file.object.path(), file.content.as_ref().ok()?))).collect();
    let in_batch = table_layout::commonest(
        typical.iter().filter_map(|path| Some(sampled.get(path)?.file_format.format())),
    );
    if in_batch.is_some() || sampled.is_empty() {
        return Ok(in_batch);
    }
    for path in typical.iter().take(SIBLINGS_SAMPLED) {
        match cx.sampler.sample(Request::new(path, None, &route.source), Arc::default()).await {
            Sampled::Schema(schema) => return Ok(Some(schema.file_format.format())),
            Sampled::Failed(error) => return Err(error),
            Sampled::Unreadable(_) | Sampled::Empty | Sampled::Gone => {}
        }
    }
    Ok(None)
}

/// The files that were ignored as junk, and that a table with these keys will read.
async fn junk(cx: &Context, route: &Route, keys: &[Column], files: &[FolderFile]) -> Result<Vec<FolderFile>> {
    let in_table = |file: &&FolderFile| {
        (keys.is_empty() && route.member.is_none()) || file.route.identity() == route.identity()
    };
    folder::junk(cx, files.iter().filter(in_table).filter(|file| !file.route.is_described()).collect()).await
}
