//! Points a table at its originals again. Every file is first registered in a dry run, to see how it would be read.

use std::sync::Arc;

use foldhash::HashMap;
use futures::TryStreamExt;

use super::{
    context::Context,
    driver, event_details,
    load::existing_table,
    object::Announced,
    sampler::Request,
    services::Services,
    switch_command::refused,
    tasks::announce,
    tasks::copies::{
        begin, cleanup, repoint_all,
        survey::{self, Member},
    },
};
use crate::{
    catalog::{DryRun, partition_pages},
    config::{Config, ReadFrom, RegisterWith, Source},
    copies::{self, Generation},
    error::{Error, ErrorKind, Result},
    finding::Code,
    format::ReadHint,
    model::{ObjectEvent, Table, TableId},
    plan::{File, redefine::redefined, table_layout},
    report::{Change, Outcome, SwitchPlan, Verdict},
};

/// The format is inferred from this many files.
const MAX_SAMPLES: usize = 200;

/// A catalog in which the table reads its originals, and the files that it would misread.
struct Trial {
    cx: Context,
    misread: Vec<Outcome>,
}

pub(super) async fn plan_switch_back(cx: &Context, id: &TableId) -> Result<SwitchPlan> {
    let table = existing_table(cx, id).await?;
    check_has_own_folders(&table)?;
    let mut plan = measure(cx, &table).await?;
    if copies::reads_copies(&table) {
        plan.misread = best_trial(cx, &table).await?.misread;
    }
    Ok(plan)
}

fn check_has_own_folders(table: &Table) -> Result<()> {
    if table_layout::shares_folders(table) {
        let why = "its originals lie in the same folders as other tables' files";
        return Err(Error::new(ErrorKind::Invalid, "switch", &table.id, why));
    }
    Ok(())
}

pub(super) async fn switch_back(cx: &Context, id: &TableId, force: bool) -> Result<()> {
    let table = existing_table(cx, id).await?;
    check_has_own_folders(&table)?;
    let generations = Generation::all_of(&table);
    let was_switched = copies::reads_copies(&table);
    if was_switched {
        if let Some(obstacle) = measure(cx, &table).await?.obstacle {
            return Err(refused(id, &obstacle));
        }
        let trial = best_trial(cx, &table).await?;
        if let Some(first) = trial.misread.first().filter(|_| !force) {
            let cause = first.findings.first().map_or("", |cause| &cause.message);
            let why = format!(
                "queries would fail on or misread {} of its files, such as {:?}: {cause} Use --force to switch all the same.",
                trial.misread.len(),
                first.object.path.to_string(),
            );
            return Err(Error::new(ErrorKind::Invalid, "switch", id, why));
        }
        apply(cx, &table, &trial.cx).await?;
        trial.misread.into_iter().for_each(|outcome| cx.report_other_file(outcome));
    } else if copies::is_switching(&table) {
        // The table has not moved yet, so giving up its mark is all that it takes.
        cx.writer.update_table(&table, &copies::switched_back(&table)).await?;
    }
    let table = existing_table(cx, id).await?;
    if !table.partition_keys.is_empty() {
        repoint_all(cx, &table).await?;
    }
    if was_switched {
        announce::send(cx, &[event_details::table_switched(id, ReadFrom::Originals)]).await?;
    }
    for generation in generations {
        cleanup::schedule(cx, id, generation.table_folder(), generation.number() + 1).await?;
    }
    Ok(())
}

/// Going back needs no place for copies, so it is measured as if `copies` still named theirs.
async fn measure(cx: &Context, table: &Table) -> Result<SwitchPlan> {
    let mut config = Config::clone(&cx.config);
    config.copies = Generation::in_use(table).map(|generation| generation.table_folder()).or(config.copies);
    let mut plan = begin::measure(&Context { config: Arc::new(config), ..cx.clone() }, table, None).await?;
    let source = copies::root_of(table).and_then(|root| cx.config.source_for(&root));
    if source.is_some_and(|source| source.read_from == Some(ReadFrom::Copies)) {
        let mut finding = begin::refused(table, "");
        finding.message =
            "Its source has `read_from = \"copies\"`, so the next file would switch it again.".to_owned();
        plan.obstacle = Some(finding);
    }
    Ok(plan)
}

/// The table keeps its columns if its originals can be read under them. Otherwise they are inferred afresh.
async fn best_trial(cx: &Context, table: &Table) -> Result<Trial> {
    let back = copies::switched_back(table);
    let originals = survey::originals(cx, table, None).await?.originals;
    let sampled: HashMap<_, _> = (originals.iter().step_by(originals.len().div_ceil(MAX_SAMPLES).max(1)))
        .map(|(listed, member)| (&listed.path, member))
        .collect();
    let requests = originals.iter().filter(|(listed, _)| sampled.contains_key(&listed.path));
    let requests = requests
        .map(|(listed, member)| Request::new(&listed.path, Some(listed.size), &member.object.route.source));
    let schemas = cx.sampler.schemas(requests.collect(), ReadHint::Nothing).await?;
    let files = schemas.iter().filter_map(|(path, schema)| {
        let Member { object, partition_ref } = sampled.get(path)?;
        Some(File { path, partition_ref, content: Ok(schema), source: &object.route.source })
    });
    let Some(inferred) = redefined(&back, &Vec::from_iter(files)) else {
        return try_definition(cx, table, back).await;
    };

    let mut with_own_columns = inferred.clone();
    with_own_columns.descriptor.columns = back.descriptor.columns.clone();
    let trial = try_definition(cx, table, with_own_columns).await?;
    if trial.misread.is_empty() || inferred.descriptor.columns == back.descriptor.columns {
        return Ok(trial);
    }
    try_definition(cx, table, inferred).await
}

async fn try_definition(cx: &Context, table: &Table, definition: Table) -> Result<Trial> {
    let mut config = Config::clone(&cx.config);
    config.copies = None;
    // Then a hold's fix does not advise the copies that the table is leaving.
    let in_place = |source: &Arc<Source>| {
        Arc::new(Source { read_from: Some(ReadFrom::Originals), ..Source::clone(source) })
    };
    config.change_sources(in_place);
    let services =
        Services::new(cx.services.store.clone(), Arc::new(DryRun::new(cx.services.catalog.clone())));
    let trial = Context::new(config, services);
    trial.catalog().update_table(&definition).await?;
    let mut pages = partition_pages(cx.catalog(), &table.id, 100);
    while !table.partition_keys.is_empty()
        && let Some(partitions) = pages.try_next().await?
    {
        let repointed: Vec<_> =
            partitions.iter().filter_map(|partition| copies::repointed(&definition, partition)).collect();
        trial.catalog().update_partitions(&table.id, &repointed).await.into_iter().collect::<Result<()>>()?;
    }

    let (mut misread, mut after) = (Vec::new(), None);
    loop {
        let page = survey::originals(cx, table, after.as_deref()).await?;
        let events = page
            .originals
            .iter()
            .map(|(listed, _)| ObjectEvent::created(listed.path.clone(), Some(listed.size)));
        let announced = events
            .enumerate()
            .map(|(position, event)| Announced { force_sync: true, ..Announced::new(position, event) });
        for outcome in driver::process(&trial, announced.collect()).await {
            match outcome.verdict {
                Verdict::Retry => {
                    return Err(Error::new(
                        ErrorKind::Transient,
                        "switch",
                        outcome.object.path,
                        outcome.reason.unwrap_or_default(),
                    ));
                }
                Verdict::Held => misread.push(outcome),
                _ if outcome.findings.iter().any(|note| note.code == Code::BLANK_LINES) => {
                    misread.push(outcome)
                }
                _ => {}
            }
        }
        after = page.next;
        if after.is_none() {
            return Ok(Trial { cx: trial, misread });
        }
    }
}

/// Writes the trial's table and partitions to the real catalog.
async fn apply(cx: &Context, before: &Table, trial: &Context) -> Result<()> {
    let after = Table { version: before.version.clone(), ..existing_table(trial, &before.id).await? };
    cx.writer.update_table(before, &after).await?;
    cx.writer
        .record([Change::TableSwitched { table: before.id.clone(), to: ReadFrom::Originals.to_string() }]);
    let mut pages = partition_pages(trial.catalog(), &before.id, 100);
    while !after.partition_keys.is_empty()
        && let Some(partitions) = pages.try_next().await?
    {
        let mut missing = Vec::new();
        for (partition, result) in
            partitions.iter().zip(cx.catalog().update_partitions(&after.id, &partitions).await)
        {
            match result {
                Err(error) if error.kind == ErrorKind::NotFound => missing.push(partition.clone()),
                result => result?,
            }
        }
        cx.writer.record([Change::PartitionsCascaded {
            table: after.id.clone(),
            count: partitions.len() - missing.len(),
        }]);
        cx.writer
            .create_partitions(&after, &missing, RegisterWith::Glue)
            .await
            .into_iter()
            .collect::<Result<()>>()?;
    }
    Ok(())
}
