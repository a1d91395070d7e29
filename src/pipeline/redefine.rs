//! Infers one of our tables afresh from its files, when a person asks for it.

use std::collections::{BTreeMap, HashMap};

use futures::TryStreamExt;

use super::{
    context::Context, load::existing_table, race::retry_lost_races, table_files::TableFiles, tasks::cascade,
};
use crate::{
    catalog::partition_pages,
    config::RegisterWith,
    error::{Error, ErrorKind, Result},
    format::ReadHint,
    hive::open_format,
    layout::{self, Placement},
    model::{Column, ObjectEvent, Partition, S3Path, Table, TableId},
    plan::{
        self, Owner,
        table_layout::{self, Sibling},
    },
    store::{ListRequest, list_pages},
};

const PAGE: usize = 1000;

pub(super) async fn redefine(cx: &Context, id: &TableId, objects: Vec<ObjectEvent>) -> Result<()> {
    let before = existing_table(cx, id).await?;
    check_is_ours(&before)?;
    let files: Vec<_> = objects
        .into_iter()
        .filter_map(|object| match layout::place(&cx.config, &object.path) {
            Placement::Data(route) if route.member.as_deref() == table_layout::member(&before) => {
                Some(Sibling { path: object.path, route, in_batch: true })
            }
            _ => None,
        })
        .collect();
    if files.is_empty() {
        return Err(refusal(&before, "it has no data files"));
    }
    let keys = infer_keys(&before, &files);
    let root = before.descriptor.folder().unwrap_or_default();
    let sampled = TableFiles::sample(cx, &files, &root, &keys, ReadHint::Nothing).await?;

    let define = |table: &Table| {
        check_is_ours(table)?;
        let partition_keys = plan::keep_comments(keys.clone(), &table.partition_keys);
        plan::redefine::redefined(&Table { partition_keys, ..table.clone() }, &sampled.to_plan())
            .ok_or_else(|| refusal(table, "none of its files can be read"))
    };
    // Planned once before anything is written, so that a refusal changes nothing.
    let planned = define(&before)?;
    let update = retry_lost_races(|| async {
        let current = existing_table(cx, id).await?;
        let mut after = define(&current)?;
        let cascades = after.descriptor != current.descriptor && !after.partition_keys.is_empty();
        if after != current {
            cascade::update_table(cx, &current, &mut after, cascades).await?;
        }
        Ok((after, cascades))
    });
    let (after, cascades) = if key_names(&planned) == key_names(&before) {
        update.await?
    } else {
        repartition(cx, &before, &planned, update).await?
    };
    cascade::sweep(cx, id, None, None, usize::MAX, &|sync, partition| sync.if_redefined(partition, &before))
        .await?;
    cx.table_cache.forget(id);
    if cascades { cascade::start(cx, &after).await } else { cascade::resume(cx, &after).await }
}

fn refusal(table: &Table, why: impl ToString) -> Error {
    Error::new(ErrorKind::Invalid, "redefine", &table.id, why)
}

fn check_is_ours(table: &Table) -> Result<()> {
    if crate::copies::reads_copies(table) {
        let why = format!(
            "it is read from copies; pin its types in `types`, or run `registrar switch {} originals --force` first",
            table.id
        );
        return Err(refusal(table, why));
    }
    if crate::hive::has_symlinks(&table.descriptor) {
        return Err(refusal(
            table,
            "it is read through symlinks; run `registrar drop`, and then `registrar backfill`",
        ));
    }
    if Owner::of(table) != Owner::Ours || open_format(table).is_some() {
        let why = "only a Hive table of ours can be redefined; `registrar adopt` makes a table ours";
        return Err(refusal(table, why));
    }
    Ok(())
}

fn key_names(table: &Table) -> Vec<&str> {
    table.partition_keys.iter().map(|key| key.name.as_str()).collect()
}

/// The keys that a new table at this root would get. The table's own, if no file implies that root.
fn infer_keys(table: &Table, files: &[Sibling]) -> Vec<Column> {
    let root = table.descriptor.folder().unwrap_or_default();
    let file = files.iter().find(|file| file.route.root == root);
    let inferred = file.and_then(|file| table_layout::infer_table_layout(&file.route, files).ok());
    inferred.map_or_else(|| table.partition_keys.clone(), |layout| layout.keys)
}

/// Runs `update`, which gives the table the keys of `planned`, and moves the partitions to those keys.
///
/// Partitions whose values stay the same, as when a key is only renamed, are left alone. Glue cannot delete a
/// partition whose number of values differs from the table's number of keys, so the others go before the update.
/// They are put back if it fails.
async fn repartition<T>(
    cx: &Context,
    before: &Table,
    planned: &Table,
    update: impl Future<Output = Result<T>>,
) -> Result<T> {
    if before.partition_keys.is_empty() {
        return update.await;
    }
    if cx.catalog().keys_are_frozen(&before.id).await? {
        let why = format!(
            "its keys would become ({}), which Glue refuses while it has a partition index; run \
             `registrar drop {}` and backfill it, or delete the index first",
            key_names(planned).join(", "),
            before.id
        );
        return Err(refusal(before, why));
    }
    let old = partition_pages(cx.catalog(), &before.id, PAGE).try_concat().await?;
    let mut new = replacements(cx, planned, &old).await?;
    let outdated: Vec<_> = old
        .into_iter()
        .filter(|partition| {
            let stays = new.get(&partition.values).is_some_and(|new| new.descriptor == partition.descriptor);
            if stays {
                new.remove(&partition.values);
            }
            !stays
        })
        .collect();
    // Creating a partition that exists changes nothing, and proves that we may create the others.
    create_partitions(cx, before, outdated.get(..1).unwrap_or_default()).await?;

    let updated = async {
        cx.writer.delete_partitions(&before.id, &outdated).await?;
        update.await
    };
    match updated.await {
        Ok(result) => {
            create_partitions(cx, planned, &Vec::from_iter(new.into_values())).await?;
            Ok(result)
        }
        Err(error) => {
            create_partitions(cx, before, &outdated).await?;
            Err(error)
        }
    }
}

/// The partitions, under the keys of `planned`, of the files that the old partitions hold. They come from the
/// listing alone, so files that cannot be read today, such as those in Glacier, keep a partition too.
async fn replacements(
    cx: &Context,
    planned: &Table,
    old: &[Partition],
) -> Result<BTreeMap<Vec<String>, Partition>> {
    let root = planned.descriptor.folder().unwrap_or_default();
    let mut by_location = HashMap::new();
    for partition in old {
        let Some(location) = partition.descriptor.folder().filter(|folder| folder.below(&root).is_some())
        else {
            let why = format!(
                "its keys would become ({}), and the partition at {:?} lies outside its location, so it could \
                 not be registered again; drop that partition first",
                key_names(planned).join(", "),
                partition.descriptor.location
            );
            return Err(refusal(planned, why));
        };
        by_location.insert(location, partition);
    }

    let mut new = BTreeMap::new();
    let mut pages = list_pages(cx.store(), &root, ListRequest::deep(PAGE));
    while !planned.partition_keys.is_empty()
        && let Some(page) = pages.try_next().await?
    {
        for path in page.objects.iter().map(|object| &object.path) {
            let mut folders = std::iter::successors(path.parent(), S3Path::parent);
            if let Some(&old) = folders.find_map(|folder| by_location.get(&folder))
                && let Placement::Data(route) = layout::place(&cx.config, path)
                && let Ok(fitted) = route.fit(path, &root, &planned.partition_keys)
            {
                new.entry(fitted.values.clone()).or_insert_with(|| {
                    let mut partition = Partition { values: fitted.values, ..old.clone() };
                    if old.descriptor.folder().as_ref() != Some(&fitted.location) {
                        partition.descriptor.location = fitted.location.to_string();
                    }
                    partition
                });
            }
        }
    }
    Ok(new)
}

/// Those that exist already count as created.
async fn create_partitions(cx: &Context, table: &Table, partitions: &[Partition]) -> Result<()> {
    let results = cx.writer.create_partitions(table, partitions, RegisterWith::Glue).await;
    let mut errors = results.into_iter().filter_map(Result::err);
    errors.find(|error| error.kind != ErrorKind::AlreadyExists).map_or(Ok(()), Err)
}
