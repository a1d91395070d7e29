//! Creates a table, after a bounded look at what else its folder holds.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    commit::Target,
    context::Context,
    join::{held_without_table, plan_and_commit},
    object::{RoutedObject, SampledFile, Step, after_error, decide_all, objects_of, retry_all},
    race::lock,
    sampler::{Request, Sampled},
    table_index::SharedIndex,
    tasks::open_table::{self, OpenTable},
};
use crate::{
    error::Result,
    finding::Finding,
    layout::{self, Placement, Route},
    model::{Format, OpenFormat, S3Path, Table, TableId},
    plan::{
        self, CatalogState, Subject,
        table_layout::{self, Sibling, TableLayout},
    },
    store::ListRequest,
};

const SIBLINGS_LISTED: usize = 1000;
const SIBLINGS_SAMPLED: usize = 3;

/// What a folder with no table turned out to be.
enum Folder {
    /// Engines skip it, below another table's location.
    Hidden,
    InOpenTable(OpenFormat),
    /// A table here would also read the files of another.
    Overlapping(Finding),
    NewTable {
        skeleton: Box<Table>,
        format: Option<Format>,
        index: SharedIndex,
    },
}

/// The files share a root, at which there is no table. Returns one step for each.
pub(super) async fn create_table(cx: &Context, files: Vec<SampledFile>) -> Vec<Step> {
    let objects = objects_of(&files);
    let Some(first) = objects.first() else { return Vec::new() };
    let (skeleton, format, index) = match look_at_folder(cx, first, &files).await {
        Ok(Folder::NewTable { skeleton, format, index }) => (skeleton, format, index),
        Ok(Folder::Hidden) => {
            return decide_all(files, |file| file.object.ignored("in a hidden folder of a table"));
        }
        Ok(Folder::InOpenTable(format)) => return leave_to_open_table(&objects, format),
        Ok(Folder::Overlapping(overlap)) => {
            return decide_all(files, |file| {
                held_without_table(
                    &file.object,
                    vec![file.content.as_ref().err().unwrap_or(&overlap).clone()],
                )
            });
        }
        Err(error) => return after_error(files, &error),
    };
    let route = &first.route;
    let state = CatalogState::new(Subject::New { skeleton: &skeleton, format });
    let target = Target::New { index: &index, named_by: Some(route) };
    let partition_of =
        |object: &RoutedObject| object.route.fit(object.path(), &route.root, &skeleton.partition_keys);
    let steps = plan_and_commit(cx, state, target, files, partition_of).await;
    if lock(&index).at(&route.root, route).is_none() {
        return steps;
    }
    // An open table's first commit may have landed meanwhile, and been handled before there was a table to correct.
    match register_open_table(cx, open_table::enclosing(cx.store(), first).await).await {
        Ok(None) => steps,
        Ok(Some(format)) => leave_to_open_table(&objects, format),
        Err(error) => retry_all(&objects, error).into_iter().map(Step::Decided).collect(),
    }
}

async fn look_at_folder(cx: &Context, first: &RoutedObject, files: &[SampledFile]) -> Result<Folder> {
    let route = &first.route;
    let index = cx.table_indexes.get(&route.source.database, None).await?;
    if !route.fixed_root && lock(&index).hides(&route.root) {
        return Ok(Folder::Hidden);
    }
    let (enclosing, siblings) =
        tokio::join!(open_table::enclosing(cx.store(), first), siblings(cx, route, files));
    if let Some(format) = register_open_table(cx, enclosing).await? {
        return Ok(Folder::InOpenTable(format));
    }
    let TableLayout { keys, typical } = match table_layout::infer_table_layout(route, &siblings?) {
        Ok(table_layout) => table_layout,
        Err(overlap) => return Ok(Folder::Overlapping(overlap)),
    };
    let format = typical_format(cx, &typical, files, route).await?;
    let id = TableId::new(&route.source.database, lock(&index).free_name(route));
    Ok(Folder::NewTable { skeleton: plan::skeleton(id, &route.root, keys, None).into(), format, index })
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

/// The readable files of the batch, then others at or below the root.
async fn siblings(cx: &Context, route: &Route, files: &[SampledFile]) -> Result<Vec<Sibling>> {
    let listing = cx.store().list(&route.root, ListRequest::deep(SIBLINGS_LISTED)).await?;
    let in_batch: HashSet<_> = files.iter().map(|file| file.object.path()).collect();
    let own = files.iter().filter(|file| file.content.is_ok()).map(|file| Sibling {
        path: file.object.path().clone(),
        route: file.object.route.clone(),
        in_batch: true,
    });
    let others =
        listing.objects.into_iter().filter(|object| object.size > 0 && !in_batch.contains(&object.path));
    let others = others.filter_map(|object| match layout::place(&cx.config, &object.path) {
        Placement::Data(other) if table_layout::is_visible_from(&route.root, &other.root) => {
            Some(Sibling { path: object.path, route: other, in_batch: false })
        }
        _ => None,
    });
    Ok(own.chain(others).collect())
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
