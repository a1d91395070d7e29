//! Finds the markers of Iceberg, Delta and Hudi tables, and keeps their data files out of Hive tables.

use std::sync::Arc;

use futures::future::join_all;
use tokio::time::Instant;

use super::{
    batch::{Batch, Member},
    lock,
};
use crate::{
    error::{ErrorKind, Result},
    finding::{Code, Finding},
    hive::open_format,
    layout::{self, Placement, Route},
    model::{OpenFormat, S3Path, Table},
    plan::{Owner, open_table},
    store::ListRequest,
};

/// How far above a table's root an open table's own may lie.
const MAX_ANCESTORS: usize = 5;

pub(super) struct OpenTable {
    format: OpenFormat,
    markers: Vec<S3Path>,
}

impl Batch<'_> {
    /// The open table whose folder holds this object, if its markers are there.
    pub(super) async fn enclosing_open_table(&self, member: &Member) -> Result<Option<OpenTable>> {
        let root = &member.route.root;
        let folders = std::iter::successors(Some(root.clone()), S3Path::parent).take(1 + MAX_ANCESTORS);
        let candidates = folders.flat_map(|folder| {
            let iceberg = folder == *root || member.path().below(&folder.join("data/")).is_some();
            [OpenFormat::Delta, OpenFormat::Hudi]
                .into_iter()
                .chain(iceberg.then_some(OpenFormat::Iceberg))
                .map(move |format| (format, folder.clone()))
        });
        let candidates: Vec<_> = candidates.collect();
        let probes: Vec<_> =
            candidates.iter().map(|(format, folder)| self.markers(*format, folder)).collect();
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

    /// Registers the open table where that is possible, and gives its data files their verdict.
    pub(super) async fn yield_to(&self, open: OpenTable, members: &[Arc<Member>]) -> Result<()> {
        let route =
            open.markers.iter().find_map(|marker| match layout::place(&self.registrar.config, marker) {
                Placement::Marker(_, route) => Some(route),
                _ => None,
            });
        if let Some(route) = route {
            self.follow(open.format, &route, &open.markers).await?;
        }
        members.iter().for_each(|member| self.leave_to_open_table(member, open.format, None));
        Ok(())
    }

    pub(super) fn leave_to_open_table(&self, member: &Member, format: OpenFormat, table: Option<&Table>) {
        table.into_iter().for_each(|table| self.assign(member.index, table, None));
        match format {
            OpenFormat::Hudi if table.is_none_or(|table| Owner::of(table) == Owner::Ours) => {
                self.hold(member.index, vec![hudi()])
            }
            _ => self.ignore(
                member.index,
                format!("a data file of the {format} table around it, whose log decides what queries read"),
            ),
        }
    }

    async fn markers(&self, format: OpenFormat, root: &S3Path) -> Result<Vec<S3Path>> {
        let (folder, limit) = match format {
            OpenFormat::Iceberg => ("metadata/", 1000),
            OpenFormat::Delta => ("_delta_log/", 10),
            OpenFormat::Hudi => (".hoodie/", 10),
        };
        let listing =
            self.registrar.services.store.list(&root.join(folder), ListRequest::deep(limit)).await?;
        let is_marker =
            |path: &S3Path| layout::marker(path).is_some_and(|(of, at)| of == format && at == *root);
        Ok(listing.objects.into_iter().map(|object| object.path).filter(is_marker).collect())
    }

    /// Takes the partitions from each table of ours that was made from the open table's data files.
    pub(super) async fn correct_tables(
        &self,
        format: OpenFormat,
        route: &Route,
        since: Option<Instant>,
    ) -> Result<bool> {
        let directory = self.directory(&route.source.database, since).await?;
        let data = if format == OpenFormat::Iceberg { route.root.join("data/") } else { route.root.clone() };
        let mistaken: Vec<_> = (lock(&directory).at_or_below(&route.root))
            .filter(|entry| {
                entry.owner == Owner::Ours
                    && !entry.is_open
                    && (entry.root == route.root || entry.root.below(&data).is_some())
            })
            .map(|entry| entry.id.clone())
            .collect();
        if mistaken.is_empty() || !self.is_genuine(format, &route.root).await? {
            return Ok(false);
        }
        for id in mistaken {
            let Some(table) = self.catalog().table(&id).await?.filter(|table| open_format(table).is_none())
            else {
                continue;
            };
            self.drop_all_partitions(&id).await?;
            self.update(&table, &mut open_table::corrected(&table, format), false).await?;
        }
        Ok(true)
    }

    /// Dropping partitions takes more proof than a key's spelling.
    async fn is_genuine(&self, format: OpenFormat, root: &S3Path) -> Result<bool> {
        let markers = self.markers(format, root).await?;
        match markers
            .iter()
            .find(|marker| marker.key.ends_with(".metadata.json"))
            .filter(|_| format == OpenFormat::Iceberg)
        {
            Some(metadata) => Ok(self.iceberg_metadata(metadata).await?.is_some_and(|schema| schema.is_ok())),
            None => Ok(markers
                .iter()
                .any(|marker| format != OpenFormat::Iceberg || marker.key.ends_with(".avro"))),
        }
    }
}

pub(super) fn hudi() -> Finding {
    Finding::new(
        Code::HUDI_TABLE,
        "The folder is a Hudi table; read as plain files, it would return every version of a row.",
    )
}
