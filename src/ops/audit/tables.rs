//! Checks of a table's definition that need none of its files.

use super::{Audit, Context, Difference, Kind};
use crate::{error::Result, model::Table};

/// Whether the table has the `types` and the partition index that its source asks for.
pub(super) async fn check_settings(cx: &Context<'_>, table: &Table, audit: &mut Audit) -> Result<()> {
    let Some(source) = cx.source_of(table) else { return Ok(()) };
    if !source.types.is_empty() {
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
