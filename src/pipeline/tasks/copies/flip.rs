//! The one write that points a table at a finished generation.

use super::{
    begin,
    target::{Definition, Target},
};
use crate::{
    config::ReadFrom,
    copies,
    error::{Error, ErrorKind, Result},
    model::{StorageDescriptor, Table},
    pipeline::context::Context,
    plan::{
        self,
        state::{PENDING_KEY, RECORD_KEY, VERSION_KEY},
    },
    report::Change,
};

/// The definition is sealed first. Otherwise a worker could add a column to it after we had read it, and the table
/// would lack a column that a copy has. Whoever finds a sealed definition may finish the flip.
pub async fn flip(cx: &Context, table: &Table, staged: &Target) -> Result<()> {
    if copies::has_edited_columns(table) {
        // A person changed a column while the copies were being written, so they are written again.
        return match begin::mark(cx, table, table).await? {
            Some(refusal) => Err(Error::new(ErrorKind::Denied, "switch", &table.id, &refusal.message)),
            None => Ok(()),
        };
    }
    let definition = &staged.definition;
    if !definition.sealed {
        staged.save(cx, &Definition { sealed: true, ..definition.clone() }, None).await?;
    }
    let after = copies::flipped(
        table,
        with_definition(table, &definition.table),
        staged.generation.folder(),
        definition.revision,
    );
    cx.writer.update_table(table, &after).await?;
    cx.writer.record([Change::TableSwitched { table: table.id.clone(), to: ReadFrom::Copies.to_string() }]);
    Ok(())
}

/// The table as it is now, with whatever a person has written on it meanwhile, in the columns and format of `staged`.
fn with_definition(table: &Table, staged: &Table) -> Table {
    let mut next = plan::in_copy_format(table);
    let columns = plan::keep_comments(staged.descriptor.columns.to_vec(), &table.descriptor.columns).into();
    let (location, fetched) = (table.descriptor.location.clone(), table.descriptor.fetched.clone());
    next.descriptor = StorageDescriptor { columns, location, fetched, ..staged.descriptor.clone() };
    // What the planner keeps in the parameters describes the columns, so it goes with them.
    let describes_columns = |key: &str| [VERSION_KEY, RECORD_KEY, "avro.schema.literal"].contains(&key);
    let described = staged.parameters.iter().filter(|(key, _)| describes_columns(key));
    next.parameters.extend(described.map(|(key, value)| (key.clone(), value.clone())));
    // Every partition is about to be rewritten, so a cascade has nothing left to do.
    next.parameters.remove(PENDING_KEY);
    next
}
