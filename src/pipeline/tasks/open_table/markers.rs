//! Finds the markers of Iceberg, Delta and Hudi tables, and corrects Hive tables made from their data files.

use futures::future::join_all;
use tokio::time::Instant;

use super::log::iceberg_metadata;
use crate::{
    error::{ErrorKind, Result},
    hive::open_format,
    layout::{self, Route},
    model::{OpenFormat, S3Path},
    pipeline::{context::Context, folder::list_up_to, object::RoutedObject, race::lock},
    plan::{Owner, open_table, table_layout},
    store::{ListRequest, Store},
};

/// How far above a table's root an open table's own may lie.
const MAX_ANCESTORS: usize = 5;

pub struct OpenTable {
    pub format: OpenFormat,
    pub markers: Vec<S3Path>,
}

/// The open table whose folder holds this object, if its markers are there.
pub async fn enclosing(store: &dyn Store, object: &RoutedObject) -> Result<Option<OpenTable>> {
    let root = &object.route.root;
    let mut candidates = Vec::new();
    for folder in std::iter::successors(Some(root.clone()), S3Path::parent).take(1 + MAX_ANCESTORS) {
        candidates.extend([(OpenFormat::Delta, folder.clone()), (OpenFormat::Hudi, folder.clone())]);
        if folder == *root || object.path().below(&folder.join("data/")).is_some() {
            candidates.push((OpenFormat::Iceberg, folder));
        }
    }
    let probes: Vec<_> =
        candidates.iter().map(|(format, folder)| list_markers(store, *format, folder)).collect();
    for ((format, folder), markers) in candidates.iter().zip(join_all(probes).await) {
        match markers {
            // The function may list only its own prefixes.
            Err(error) if error.kind == ErrorKind::Denied && folder != root => {}
            Err(error) => return Err(error),
            Ok(markers) if markers.is_empty() => {}
            Ok(markers) => return Ok(Some(OpenTable { format: *format, markers })),
        }
    }
    Ok(None)
}

async fn list_markers(store: &dyn Store, format: OpenFormat, root: &S3Path) -> Result<Vec<S3Path>> {
    let (folder, limit) = match format {
        OpenFormat::Iceberg => ("metadata/", 1000),
        OpenFormat::Delta => ("_delta_log/", 10),
        OpenFormat::Hudi => (".hoodie/", 10),
    };
    let listing = list_up_to(store, &root.join(folder), ListRequest::deep(limit)).await?;
    let is_marker = |path: &S3Path| layout::marker(path).is_some_and(|(of, at)| of == format && at == *root);
    Ok(listing.objects.into_iter().map(|object| object.path).filter(is_marker).collect())
}

/// Data files can land before an open table's first commit, and then look like a Hive table. This takes the
/// partitions from each table of ours that was made that way, and says whether there was one. One at the root
/// becomes the open table's entry. One further down, such as `data`, is deprecated.
pub async fn correct_tables(
    cx: &Context,
    format: OpenFormat,
    route: &Route,
    since: Option<Instant>,
) -> Result<bool> {
    let index = cx.table_indexes.get(&route.source.database, since).await?;
    let data = if format == OpenFormat::Iceberg { route.root.join("data/") } else { route.root.clone() };
    let mistaken: Vec<_> = (lock(&index).at_or_below(&route.root))
        .filter(|table| table.owner == Owner::Ours && !table.is_open)
        .filter(|table| table.root == route.root || table.root.below(&data).is_some())
        .map(|table| (table.id.clone(), table.root == route.root))
        .collect();
    if mistaken.is_empty() || !is_genuine(cx, format, &route.root).await? {
        return Ok(false);
    }
    for (id, is_at_root) in mistaken {
        if let Some(table) = cx.catalog().table(&id).await?
            && open_format(&table).is_none()
        {
            cx.writer.delete_all_partitions(&id).await?;
            let mut corrected = open_table::corrected(&table, format);
            let why = format!("It was made from data files of the {format} table at {}.", route.root);
            table_layout::set_deprecation(&mut corrected, (!is_at_root).then_some(&why));
            cx.writer.update_table(&table, &corrected).await?;
            lock(&index).add_written(&corrected);
        }
    }
    Ok(true)
}

/// Dropping partitions takes more proof than a key's spelling.
async fn is_genuine(cx: &Context, format: OpenFormat, root: &S3Path) -> Result<bool> {
    let markers = list_markers(cx.store(), format, root).await?;
    if format != OpenFormat::Iceberg {
        return Ok(!markers.is_empty());
    }
    match markers.iter().find(|marker| marker.key.ends_with(".metadata.json")) {
        Some(metadata) => Ok(matches!(iceberg_metadata(&cx.sampler, metadata).await?, Some(Ok(_)))),
        None => Ok(markers.iter().any(|marker| marker.key.ends_with(".avro"))),
    }
}
