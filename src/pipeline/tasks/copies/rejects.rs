//! The table of rejected rows, `<table>_rejects`.

use crate::{
    convert::{self, RejectText},
    copies::{self, Generation},
    error::{Error, ErrorKind, Result},
    model::{StorageDescriptor, Table, TableId},
    pipeline::context::Context,
    plan,
    store::ListRequest,
};

/// A user's own folder may be called `orders_rejects`, so a few more names are tried.
const NAMES_TRIED: usize = 9;

/// Points the rejects table at the generation in use, and returns its name. It is created only if `is_needed`.
pub async fn register(
    cx: &Context,
    table: &Table,
    generation: &Generation,
    is_needed: bool,
) -> Result<Option<TableId>> {
    let text = if table.lake_formation { RejectText::Omit } else { RejectText::Keep };
    let parquet = plan::in_copy_format(&Table::default()).descriptor;
    for id in names(&table.id) {
        let folder = generation.rejects_folder();
        match cx.catalog().table(&id).await? {
            None if is_needed => {
                let columns = convert::rejects_columns(text);
                cx.writer
                    .create_table(
                        &copies::rejects_table(id.clone(), &table.id, &folder, columns, parquet),
                        false,
                    )
                    .await?;
            }
            None => return Ok(None),
            Some(other) if !copies::is_rejects_table(&other) => continue,
            Some(before) if before.descriptor.folder().as_ref() != Some(&folder) => {
                let descriptor =
                    StorageDescriptor { location: folder.to_string(), ..before.descriptor.clone() };
                cx.writer.update_table(&before, &Table { descriptor, ..before.clone() }).await?;
            }
            Some(_) => {}
        }
        return Ok(Some(id));
    }
    Err(Error::new(
        ErrorKind::Invalid,
        "glue:CreateTable",
        &table.id,
        "every name for its rejects table is taken",
    ))
}

pub async fn drop_table(cx: &Context, of: &TableId) -> Result<()> {
    for id in names(of) {
        match cx.catalog().table(&id).await? {
            Some(table) if copies::is_rejects_table(&table) => return cx.catalog().delete_table(&id).await,
            Some(_) => {}
            None => break,
        }
    }
    Ok(())
}

fn names(of: &TableId) -> impl Iterator<Item = TableId> {
    let suffixes = [String::new()].into_iter().chain((2..=NAMES_TRIED).map(|number| format!("_{number}")));
    suffixes.map(|suffix| TableId::new(&of.database, format!("{}_rejects{suffix}", of.name)))
}

/// After a switch: creates the table if the new generation has rejected rows, and repoints it if it exists.
pub async fn follow(cx: &Context, table: &Table, generation: &Generation) -> Result<()> {
    let listing = cx.store().list(&generation.rejects_folder(), ListRequest::deep(1)).await?;
    register(cx, table, generation, !listing.objects.is_empty() || listing.next.is_some()).await.map(drop)
}
