//! Checks of whole tables: their settings, and whether they should exist at all.

use super::{Audit, Context, Difference, Kind, SeenFiles};
use crate::{
    copies::root_of,
    error::Result,
    hive::open_format,
    layout::{self, Placement},
    model::Table,
    plan::{self, Owner, state::InferenceState, table_layout},
    report::Change,
    store::ListRequest,
};

/// The function may be updating the same table.
const MAX_ATTEMPTS: u32 = 10;
/// Words in the reasons for ignoring files that 0.1.0 made tables of. Other files that are not data, such as
/// manifests, may be all that is left of a real table.
const ONCE_TAKEN_FOR_DATA: [&str; 3] = ["checkpoint", "dlt", "RDS"];

/// Whether the table has the `types` and the partition index that its source asks for.
pub(super) async fn check_settings(cx: &Context<'_>, table: &Table, audit: &mut Audit) -> Result<()> {
    let Some(source) = cx.source_of(table) else { return Ok(()) };
    // New types for a table of copies take a rebuild, which is found as an unfinished switch.
    if !source.types.is_empty() && !super::has_copies(table) {
        let changes = cx.writer.apply_type_overrides(&table.id).await?;
        if !changes.is_empty() {
            audit.drift.add(Difference::in_table(Kind::UnappliedTypes, table), cx.repairs());
        }
        audit.summary.add_changes(changes);
    }
    let catalog = &cx.writer.services().catalog;
    if source.partition_index && !catalog.has_partition_index(&table.id).await? {
        catalog.create_partition_index(table).await?;
        audit.drift.add(Difference::in_table(Kind::MissingIndex, table), cx.repairs());
    }
    Ok(())
}

/// Whether the table has the parameters that this release writes.
pub(super) async fn check_parameters(
    cx: &Context<'_>,
    table: &Table,
    seen: &SeenFiles,
    audit: &mut Audit,
) -> Result<()> {
    let (Some(source), catalog) = (cx.source_of(table), &cx.writer.services().catalog) else { return Ok(()) };
    let mut before = table.clone();
    for attempt in 1.. {
        let Some(after) = plan::upgraded(&before, source, seen.file_name(&table.id)) else { break };
        match catalog.update_table(&after).await {
            Ok(()) => {
                audit.drift.add(Difference::in_table(Kind::OutdatedParameters, table), cx.repairs());
                audit
                    .summary
                    .add_changes([Change::TableUpdated { before: before.into(), after: after.into() }]);
                break;
            }
            Err(error) if error.is_lost_race() && attempt < MAX_ATTEMPTS => {
                let Some(current) = catalog.table(&table.id).await? else { break };
                before = current;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Reports a table of ours that only a person can drop, and says whether it is one. `all` are the audit's tables.
pub(super) async fn check_is_needless(
    cx: &Context<'_>,
    table: &Table,
    all: &[Table],
    seen: &SeenFiles,
    audit: &mut Audit,
) -> Result<bool> {
    let Some(state) = InferenceState::of(table).filter(|state| !state.adopted) else { return Ok(false) };
    let is_iceberg_data = open_format(table).is_some()
        && state.commit.is_none()
        && table.descriptor.folder().is_some_and(|folder| folder.key.ends_with("/data/"));
    let (kind, detail) = if let Some(why) = table_layout::deprecation(table) {
        (Kind::UnusedTable, why.to_owned())
    } else if is_iceberg_data {
        (
            Kind::UnusedTable,
            "It was made from an Iceberg table's data files, before the first commit.".to_owned(),
        )
    } else if let Some(other) = preferred_twin(table, all, seen) {
        (Kind::DuplicateTable, format!("The other is {}, which is the one to keep.", other.id))
    } else if let Some(why) = why_it_has_no_data(cx, table, seen).await? {
        (Kind::UnusedTable, why)
    } else {
        return Ok(false);
    };
    let fix = format!("Run `registrar drop {}`, then `registrar audit --repair`.", table.id);
    audit.drift.add_for_a_person(Difference::in_table(kind, table), detail, fix);
    Ok(true)
}

/// Another table of the same files that makes this one needless. Someone else's table counts only if it is
/// Spark's, whose location 0.1.0 misread. Otherwise a person may well want both.
fn preferred_twin<'a>(table: &Table, all: &'a [Table], seen: &SeenFiles) -> Option<&'a Table> {
    let root = root_of(table)?;
    let is_candidate = |table: &Table| {
        (Owner::of(table) == Owner::Ours || table.descriptor.location.contains("-__PLACEHOLDER__"))
            && table_layout::deprecation(table).is_none()
            && InferenceState::split_from(table).is_none()
    };
    let twins = all.iter().filter(|other| {
        other.id.database == table.id.database
            && root_of(other).as_ref() == Some(&root)
            && table_layout::member(other) == table_layout::member(table)
            && is_candidate(other)
    });
    // Of two tables of ours, the one that new files go to is kept.
    let rank = |other: &&'a Table| {
        (Owner::of(other) == Owner::Ours, seen.file_name(&other.id).is_none(), other.id.name.len(), &other.id)
    };
    twins.min_by_key(rank).filter(|best| best.id != table.id && is_candidate(table))
}

/// For a table made from files that are not data, such as Spark's checkpoints.
async fn why_it_has_no_data(cx: &Context<'_>, table: &Table, seen: &SeenFiles) -> Result<Option<String>> {
    let (Some(root), Some(source)) = (root_of(table), cx.source_of(table)) else { return Ok(None) };
    if seen.has_files(&root) || !cx.scope.covers(&root) || open_format(table).is_some() {
        return Ok(None);
    }
    let page = cx.real.services().store.list(&root, ListRequest::deep(100)).await?;
    // A table whose files were removed or excluded is not a mistake, and hidden files prove nothing.
    let visible = page.objects.iter().filter(|object| {
        object.size > 0
            && object.path.below(&root).is_some_and(|rest| !layout::is_hidden(rest))
            && source.filter.rejection(&object.path.key).is_none()
    });
    let mut why = None;
    for object in visible {
        match layout::place(cx.real.config(), &object.path) {
            Placement::Ignored { reason, .. }
                if ONCE_TAKEN_FOR_DATA.iter().any(|word| reason.contains(word)) =>
            {
                why = Some(format!("Its files are not data: {reason}."));
            }
            _ => return Ok(None),
        }
    }
    Ok(why)
}
