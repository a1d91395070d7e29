//! Infers one of our tables afresh from its files, when a person asks for it.

use super::{context::Context, maintenance::existing_table, sampler::Request, tasks::cascade};
use crate::{
    error::{Error, ErrorKind, Result},
    format::ReadHint,
    hive::open_format,
    layout::{self, Placement},
    model::{ObjectEvent, Table, TableId},
    plan::{
        self, Owner,
        table_layout::{self, Sibling},
    },
};

/// Spread evenly over the objects given.
const MAX_SAMPLES: usize = 200;

pub(super) async fn redefine(cx: &Context, id: &TableId, objects: Vec<ObjectEvent>) -> Result<()> {
    let before = existing_table(cx, id).await?;
    let mut after = infer_again(cx, &before, objects).await?;
    let key_names = |table: &Table| Vec::from_iter(table.partition_keys.iter().map(|key| key.name.clone()));
    if key_names(&after) != key_names(&before) {
        cx.writer.delete_all_partitions(id).await?;
    }
    let cascades = after.descriptor != before.descriptor && !after.partition_keys.is_empty();
    if after != before {
        cascade::update_table(cx, &before, &mut after, cascades).await?;
    }
    cascade::sweep(cx, id, None, None, usize::MAX, &|sync, partition| sync.if_redefined(partition, &before))
        .await?;
    cx.table_cache.forget(id);
    if cascades { cascade::start(cx, &after).await } else { cascade::resume(cx, &after).await }
}

async fn infer_again(cx: &Context, table: &Table, objects: Vec<ObjectEvent>) -> Result<Table> {
    let refuse = |why: &str| Error::new(ErrorKind::Invalid, "redefine", &table.id, why);
    if Owner::of(table) != Owner::Ours || open_format(table).is_some() {
        return Err(refuse(
            "only a Hive table of ours can be redefined; `registrar adopt` makes a table ours",
        ));
    }
    let stride = objects.len().div_ceil(MAX_SAMPLES).max(1);
    let files: Vec<_> = (objects.into_iter().step_by(stride))
        .filter_map(|object| match layout::place(&cx.config, &object.path) {
            Placement::Data(route) => Some(Sibling { path: object.path, route, in_batch: true }),
            _ => None,
        })
        .collect();
    let source = &files.first().ok_or_else(|| refuse("it has no data files"))?.route.source;
    let requests = files.iter().map(|file| Request::new(&file.path, None, &file.route.source)).collect();
    let schemas = cx.sampler.schemas(requests, ReadHint::Nothing).await?;
    let schemas: Vec<_> = schemas.into_iter().map(|(_, schema)| schema).collect();

    let mut template = table.clone();
    let root = table.descriptor.folder().unwrap_or_default();
    if let Some(file) = files.iter().find(|file| file.route.root == root)
        && let Ok(table_layout) = table_layout::infer_table_layout(&file.route, &files)
    {
        template.partition_keys = plan::keep_comments(table_layout.keys, &table.partition_keys);
    }
    plan::redefined(&template, &schemas, source).ok_or_else(|| refuse("none of its files can be read"))
}
