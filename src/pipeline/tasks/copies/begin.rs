//! Begins a switch or a rebuild: checks that the table may be moved, and marks it.

use futures::TryStreamExt;

use super::{
    survey::{self, Depth, Member},
    target::{Target, foreign_file, refusal, starting_definition, write_definition},
};
use crate::{
    catalog::partition_pages,
    config::{ConflictRule, CopyLimit},
    copies::{self, Generation, SwitchMark},
    error::{ErrorKind, Result},
    finding::{Code, Finding},
    model::{S3Path, Table},
    pipeline::{context::Context, load::confirm_unchanged, table_index::is_split},
    report::{CopyDriftKind, SwitchPlan},
    store::{Precondition, StorageClass},
};

/// Begins a switch that no person asked for, if the table is small enough. `wanted` is the table as its copies
/// should be. Returns why not, if not.
pub async fn automatically(cx: &Context, table: &Table, wanted: &Table) -> Result<Option<Finding>> {
    // One at a time, so that the files of a batch do not each list the table.
    let mut refusals = cx.switch_refusals.lock(&table.id).await;
    if let Some(finding) = refusals.recent() {
        return Ok(Some(finding));
    }
    confirm_unchanged(cx, table).await?;
    let plan = measure(cx, table, Some(cx.config.auto_copy_limit)).await?;
    if !cx.config.auto_copy_limit.allows(plan.bytes, plan.files) {
        let finding = refused(table, "it is larger than `auto_copy_limit`");
        refusals.remember(&finding);
        return Ok(Some(finding));
    }
    match plan.obstacle {
        None => mark(cx, table, wanted).await,
        obstacle => Ok(obstacle),
    }
}

/// Stores the new generation's definition, and then the table's mark. Returns the refusal, if S3 or KMS refuses.
pub async fn mark(cx: &Context, table: &Table, wanted: &Table) -> Result<Option<Finding>> {
    let Some(folder) = &cx.config.copies else { return Ok(Some(refused(table, NO_COPIES))) };
    let number = Generation::all_of(table).map(|generation| generation.number() + 1).fold(cx.now(), u64::max);
    let mut generation = Generation::new(folder, &table.id, number);
    let definition = starting_definition(wanted);
    // The number is taken if another writer began in the same millisecond, or died after this step.
    while let Err(error) = write_definition(cx, &generation, &definition, Precondition::Absent, None).await {
        if error.kind != ErrorKind::Conflict {
            return refusal(error).map(Some);
        }
        generation = Generation::new(folder, &table.id, generation.number() + 1);
    }
    let mut marked = table.clone();
    SwitchMark { into: generation.folder().clone(), owner: None, alive_at: cx.now() }.begin(&mut marked);
    match cx.catalog().update_table(&marked).await {
        // A lost reply can hide a write that did happen, and then the definition is needed.
        Err(error) if error.is_lost_race() && !is_marked_for(cx, table, &generation).await? => {
            cx.store().delete(&generation.definition(), None).await?;
            Err(error)
        }
        marked => marked.map(|()| None),
    }
}

async fn is_marked_for(cx: &Context, table: &Table, generation: &Generation) -> Result<bool> {
    let mark = cx.catalog().table(&table.id).await?.as_ref().and_then(SwitchMark::of);
    Ok(mark.is_some_and(|mark| mark.into == *generation.folder()))
}

const NO_COPIES: &str = "`copies` names no folder";

/// Lists the table to find its size and anything that forbids a switch. Stops once it is past `limit`.
pub async fn measure(cx: &Context, table: &Table, limit: Option<CopyLimit>) -> Result<SwitchPlan> {
    let mut plan = SwitchPlan::default();
    if let Some(why) = obstacle_in_settings(cx, table) {
        return Ok(SwitchPlan { obstacle: Some(refused(table, why)), ..plan });
    }
    let (in_use, mut after, mut example) = (Target::in_use(table), None, None);
    loop {
        let page = match survey::originals(cx, table, after.as_deref()).await {
            Err(error) if error.action == "switch" => {
                return Ok(SwitchPlan { obstacle: Some(refused(table, &error.detail)), ..plan });
            }
            page => page?,
        };
        for (listed, member) in &page.originals {
            (plan.files, plan.bytes) = (plan.files + 1, plan.bytes + listed.size);
            example.get_or_insert_with(|| member.clone());
            if listed.storage_class == StorageClass::Archive {
                plan.obstacle.get_or_insert_with(|| {
                    refused(table, &format!("{:?} is archived", listed.path.to_string()))
                });
            }
        }
        if let (Some(target), None) = (&in_use, &plan.obstacle) {
            let drift = survey::compare(cx, target, after.as_deref(), &page, Depth::Names).await?;
            plan.obstacle = drift
                .iter()
                .find(|drift| drift.kind == CopyDriftKind::Foreign)
                .map(|drift| foreign_file(&drift.path));
        }
        after = page.next;
        if limit.is_some_and(|limit| !limit.allows(plan.bytes, plan.files)) {
            return Ok(plan);
        }
        if after.is_none() {
            break;
        }
    }
    let mut pages = partition_pages(cx.catalog(), &table.id, 100);
    while !table.partition_keys.is_empty()
        && let Some(partitions) = pages.try_next().await?
    {
        plan.partitions += partitions.len() as u64;
        for partition in partitions {
            let folder = copies::originals_of(table, &partition).unwrap_or_default();
            if !follows_layout(table, &folder, &partition.values, example.as_ref()) {
                let why = format!(
                    "its partition at {:?} is not where its values put it",
                    partition.descriptor.location
                );
                plan.obstacle.get_or_insert_with(|| refused(table, &why));
            }
        }
    }
    Ok(plan)
}

fn obstacle_in_settings(cx: &Context, table: &Table) -> Option<&'static str> {
    let root = copies::root_of(table).unwrap_or_default();
    let splits = cx.config.source_for(&root).is_some_and(|source| source.on_conflict == ConflictRule::Split);
    copies::structural_obstacle(table).or(match &cx.config.copies {
        None => Some(NO_COPIES),
        Some(copies) if copies.below(&root).is_some() => Some("`copies` lies inside its location"),
        Some(_) if !copies::reads_copies(table) && (splits || is_split(table)) => {
            Some("`on_conflict = \"split\"` lets it share its folder with other tables")
        }
        Some(_) => None,
    })
}

/// Whether a new file in this folder would get these values. Say that a person registered `t/old/` as `dt=1`. A
/// switch would add `dt=old` for the same folder, and queries would count its rows twice.
fn follows_layout(table: &Table, folder: &S3Path, values: &[String], example: Option<&Member>) -> bool {
    let root = copies::root_of(table).unwrap_or_default();
    let Some(Member { object, .. }) = example else { return folder.below(&root).is_some() };
    let fitted = object.route.fit(&folder.join(object.path().file_name()), &root, &table.partition_keys);
    fitted.is_ok_and(|partition_ref| partition_ref.values == values && partition_ref.location == *folder)
}

pub fn refused(table: &Table, why: &str) -> Finding {
    let id = &table.id;
    Finding::new(Code::SWITCH_REFUSED, format!("The copies of {id} were not built, because {why}."))
        .with_fix(format!("Run `registrar switch {id} copies`, which takes a table of any size and names what is in its way."))
}
