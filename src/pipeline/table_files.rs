//! Samples files of a table that no event announced, so that the planner can look at them together.

use super::{context::Context, sampler::Request};
use crate::{
    error::Result,
    format::{FileSchema, ReadHint},
    layout::PartitionRef,
    model::{Column, S3Path},
    plan::{File, table_layout::Sibling},
};

/// The files that have a schema and lie in a partition.
pub(super) struct TableFiles<'a>(Vec<(&'a Sibling, PartitionRef, FileSchema)>);

impl<'a> TableFiles<'a> {
    /// For a table at `root` with these keys.
    pub async fn sample(
        cx: &Context,
        files: &'a [Sibling],
        root: &S3Path,
        keys: &[Column],
        hint: ReadHint,
    ) -> Result<Self> {
        let requests = files.iter().map(|file| Request::new(&file.path, None, &file.route.source));
        let schemas = cx.sampler.schemas(requests.collect(), hint).await?;
        // The schemas are in the order of the files, less those that have none.
        let mut files = files.iter();
        let sampled = schemas.into_iter().filter_map(|(path, schema)| {
            let file = files.find(|file| file.path == path)?;
            Some((file, file.route.fit(&path, root, keys).ok()?, schema))
        });
        Ok(Self(sampled.collect()))
    }

    pub fn to_plan(&self) -> Vec<File<'_>> {
        let files = self.0.iter().map(|(Sibling { path, route, .. }, partition_ref, schema)| File {
            path,
            partition_ref,
            content: Ok(schema),
            source: &route.source,
        });
        files.collect()
    }
}
