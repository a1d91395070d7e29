//! Switches a table when a person asks for it, and audits its copies.

use std::sync::Arc;

use futures::TryStreamExt;

use super::{
    context::Context,
    load::existing_table,
    race::retry_lost_races,
    tasks::copies::{
        begin, cleanup, rejects, repoint_strays,
        survey::{self, Depth},
        switch,
        target::Target,
    },
};
use crate::{
    catalog::partition_pages,
    config::{Config, CopyLimit},
    copies::{self, Generation},
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    model::{Table, TableId},
    plan,
    report::{CopyDrift, CopyDriftKind},
};

/// Builds the table's copies and points it at them, or finishes a switch that was begun. A table that has copies
/// gets new ones only if they no longer fit its columns, its files or the `copies` setting.
pub(super) async fn switch_to_copies(cx: &Context, id: &TableId) -> Result<()> {
    let table = existing_table(cx, id).await?;
    if is_up_to_date(cx, &table) && !copies::is_switching(&table) {
        // Files may have been held because the rebuild that they need was past the limit, which a person may exceed.
        let mut config = Config::clone(&cx.config);
        config.auto_copy_limit = CopyLimit { bytes: u64::MAX, files: u64::MAX };
        let cx = Context { config: Arc::new(config), switch_refusals: Arc::default(), ..cx.clone() };
        return Box::pin(audit_copies(&cx, id, true)).await.map(drop);
    }
    let is_resumable = match Target::staged(cx, &table).await {
        Err(error) if error.kind == ErrorKind::NotFound => false,
        staged => staged?.is_some() || is_up_to_date(cx, &table),
    };
    if is_resumable {
        return switch::resume(cx, &table, true).await;
    }
    rebuild(cx, id).await
}

fn is_up_to_date(cx: &Context, table: &Table) -> bool {
    Target::in_use(table).is_some_and(|target| cx.config.is_copy(target.generation.folder()))
        && !copies::has_edited_columns(table)
        && with_type_overrides(cx, table) == *table
}

fn with_type_overrides(cx: &Context, table: &Table) -> Table {
    let source = copies::root_of(table).and_then(|root| cx.config.source_for(&root));
    source
        .and_then(|source| plan::with_type_overrides(table, source))
        .map_or_else(|| table.clone(), |(table, _)| table)
}

/// Copies every file into a new generation, under the table's columns and its source's `types`.
async fn rebuild(cx: &Context, id: &TableId) -> Result<()> {
    if let Some(obstacle) = begin::measure(cx, &existing_table(cx, id).await?, None).await?.obstacle {
        return Err(refused(id, &obstacle));
    }
    retry_lost_races(|| async {
        let table = existing_table(cx, id).await?;
        begin::mark(cx, &table, &with_type_overrides(cx, &table))
            .await?
            .map_or(Ok(()), |refusal| Err(refused(id, &refusal)))
    })
    .await?;
    switch::resume(cx, &existing_table(cx, id).await?, true).await
}

pub(super) fn refused(id: &TableId, why: &Finding) -> Error {
    let advice = if why.code == Code::SWITCH_REFUSED { "" } else { &why.fix };
    Error::new(ErrorKind::Invalid, "switch", id, format!("{} {advice}", why.message).trim_end())
}

/// How the table's copies differ from its originals. With `repair`, what can be mended is mended.
pub(super) async fn audit_copies(cx: &Context, id: &TableId, repair: bool) -> Result<Vec<CopyDrift>> {
    let mut table = existing_table(cx, id).await?;
    let mut found = Vec::new();
    if copies::is_switching(&table) || (copies::reads_copies(&table) && !is_up_to_date(cx, &table)) {
        found.push(CopyDrift {
            kind: CopyDriftKind::Unfinished,
            path: copies::root_of(&table).unwrap_or_default(),
        });
        if repair {
            switch_to_copies(cx, id).await?;
            table = existing_table(cx, id).await?;
        }
    }
    let Some(target) = Target::in_use(&table).filter(|_| !copies::is_switching(&table)) else {
        return Ok(found);
    };
    let mut pages = partition_pages(cx.catalog(), id, 100);
    while !table.partition_keys.is_empty()
        && let Some(partitions) = pages.try_next().await?
    {
        let strays = partitions.iter().filter(|partition| copies::repointed(&table, partition).is_some());
        let paths = strays.filter_map(|partition| copies::originals_of(&table, partition));
        found.extend(paths.map(|path| CopyDrift { kind: CopyDriftKind::Partition, path }));
        if repair {
            repoint_strays(cx, &table, &partitions).await?;
        }
    }
    let mut after = None;
    loop {
        let page = survey::originals(cx, &table, after.as_deref()).await?;
        let drift = survey::compare(cx, &target, after.as_deref(), &page, Depth::Stamps).await?;
        found.extend(switch::unregistered_partitions(cx, &table, &page, &drift).await?);
        found.extend(drift.iter().cloned());
        if repair {
            switch::repair(cx, &table, &page, drift).await?;
        }
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    if repair {
        // A file that was missing may have needed other types.
        switch::resume(cx, &existing_table(cx, id).await?, false).await?;
    }
    Ok(found)
}

pub(super) async fn delete_copies(cx: &Context, dropped: &Table) -> Result<()> {
    rejects::drop_table(cx, &dropped.id).await?;
    for generation in Generation::all_of(dropped) {
        cleanup::schedule(cx, &dropped.id, generation.table_folder(), generation.number() + 1).await?;
    }
    Ok(())
}
