//! Bounded looks at what one partition's location holds.

use futures::future::join_all;

use super::{
    batch::Batch,
    sampler::{Request, Sampled},
};
use crate::{
    error::{ErrorKind, Result},
    format::FileSchema,
    layout,
    model::S3Path,
    plan::{self, CatalogState, File, Rules},
    store::{ListRequest, Listed},
};

const MAX_RESIDENTS: usize = 200;
/// Pages of nothing but debris to read before giving up on proving a location empty.
const MAX_PAGES: usize = 10;

pub(super) struct Contents {
    /// Some of the files that engines read there.
    pub files: Vec<Listed>,
    pub is_empty: bool,
}

impl Batch<'_> {
    pub(super) async fn contents(&self, location: &S3Path) -> Result<Contents> {
        let mut request = ListRequest::deep(MAX_RESIDENTS);
        for _ in 0..MAX_PAGES {
            let listing = self.registrar.services.store.list(location, request).await?;
            let is_read = |object: &Listed| {
                object.size > 0 && object.path.below(location).is_some_and(|rest| !layout::is_hidden(rest))
            };
            let files: Vec<_> = listing.objects.into_iter().filter(is_read).take(MAX_RESIDENTS).collect();
            if !files.is_empty() || listing.next.is_none() {
                return Ok(Contents { is_empty: files.is_empty(), files });
            }
            request = ListRequest { cursor: listing.next, ..ListRequest::deep(1000) };
        }
        Ok(Contents { files: Vec::new(), is_empty: false })
    }

    /// The files beside this one, as its partition reads them now.
    pub(super) async fn existing_files(
        &self,
        catalogued: &CatalogState<'_>,
        file: &File<'_>,
    ) -> Result<Vec<(S3Path, FileSchema)>> {
        let table = catalogued.subject.table();
        let descriptor = catalogued
            .partitions
            .get(&file.partition_ref.values)
            .map_or(&table.descriptor, |partition| &partition.descriptor);
        let read_hint = plan::read_hint(table, descriptor);
        let mut others = self
            .contents(&descriptor.folder().unwrap_or_else(|| file.partition_ref.location.clone()))
            .await?
            .files;
        others.retain(|other| other.path != *file.path);
        let samples = others.iter().map(|Listed { path, size, .. }| {
            let request =
                Request { path, size: Some(*size), options: &file.source.reading, likely_format: None };
            self.registrar.sampler.sample(request, &read_hint)
        });
        let samples = join_all(samples.collect::<Vec<_>>()).await;
        let shapes = others.into_iter().zip(samples).filter_map(|(other, sampled)| match sampled {
            Sampled::FileSchema(shape) => Some(Ok((other.path, shape))),
            Sampled::Failed(error) => Some(Err(error)),
            Sampled::Unreadable(_) | Sampled::Empty | Sampled::Gone => None,
        });
        shapes.collect()
    }

    /// In a repair, finds the partitions that are registered at an empty location while their files lie elsewhere.
    pub(super) async fn find_vacated(
        &self,
        catalogued: &mut CatalogState<'_>,
        files: &[File<'_>],
    ) -> Result<()> {
        let mut probed = foldhash::HashSet::default();
        for file in files.iter().filter(|_| self.registrar.relocates) {
            let Some(partition) = catalogued.partitions.get(&file.partition_ref.values) else { continue };
            let folder = partition.descriptor.folder();
            if folder.as_ref().is_some_and(|folder| file.path.below(folder).is_some())
                || !probed.insert(&file.partition_ref.values)
                || !Rules::of(catalogued.subject.table(), file.source).may_update_partitions
            {
                continue;
            }
            let is_empty = match &folder {
                None => partition.descriptor.location.is_empty(),
                Some(folder) => match self.contents(folder).await {
                    Err(error) if error.kind == ErrorKind::Denied => false,
                    contents => contents?.is_empty,
                },
            };
            catalogued.vacated.extend(is_empty.then(|| file.partition_ref.values.clone()));
        }
        Ok(())
    }
}
