//! Questions about one object, which write nothing.

use std::sync::Arc;

use super::{
    Registrar,
    batch::{Batch, Member},
    lock,
    sampler::{Request, Sampled},
};
use crate::{
    config::Source,
    error::{Error, ErrorKind, Result},
    finding::Finding,
    format::{FileSchema, ReadHint},
    layout::{PartitionRef, Route},
    model::{Column, ObjectEvent, S3Path, Table, TableId},
    plan::{self, CatalogState, Decision, File, Subject},
};

/// One file beside the table that it would make or join.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// Absent for a file that is empty or cannot be read.
    pub shape: Option<FileSchema>,
    /// The file's columns as a new table would declare them.
    pub columns: Vec<Column>,
    pub findings: Vec<Finding>,
}

/// Where the catalog, as it stands, puts a key.
#[derive(Clone, Debug)]
pub struct Located {
    pub id: TableId,
    /// Absent when the table would be created.
    pub table: Option<Table>,
    pub partition_ref: Result<PartitionRef, Finding>,
    pub registered: bool,
}

impl Registrar {
    /// Reads one file under a source's settings, and checks it against `table` if given, as the first file
    /// of a new partition.
    pub async fn inspect(&self, path: &S3Path, source: &Source, table: Option<&Table>) -> Result<Inspection> {
        let read_hint = table.map_or(ReadHint::Nothing, |table| plan::read_hint(table, &table.descriptor));
        let request = Request { path, size: None, options: &source.reading, likely_format: None };
        let shape = match self.sampler.sample(request, &read_hint).await {
            Sampled::FileSchema(shape) => shape,
            Sampled::Unreadable(finding) => {
                return Ok(Inspection { shape: None, columns: Vec::new(), findings: vec![finding] });
            }
            Sampled::Empty => {
                return Ok(Inspection { shape: None, columns: Vec::new(), findings: Vec::new() });
            }
            Sampled::Gone => {
                return Err(Error::new(ErrorKind::NotFound, "s3:GetObject", path, "there is no such object"));
            }
            Sampled::Failed(error) => return Err(error),
        };
        let location = path.parent().unwrap_or_default();
        let skeleton = plan::skeleton(TableId::default(), &location, Vec::new(), None);
        let subject = table.map_or(Subject::New { skeleton: &skeleton, format: None }, Subject::Existing);
        let partition_ref = PartitionRef {
            values: subject.table().partition_keys.iter().map(|key| key.name.clone()).collect(),
            location,
        };
        let mut catalogued = CatalogState { type_overrides: Some(source), ..CatalogState::new(subject) };
        catalogued.existing_files.insert(partition_ref.values.clone(), Vec::new());
        let source = &Source { on_conflict: crate::config::ConflictRule::Hold, ..source.clone() };
        let mut plan = plan::plan(
            &catalogued,
            &[File { path, partition_ref: &partition_ref, content: Ok(&shape), source }],
        );
        let findings = match plan.decisions.pop() {
            Some(Decision::Registered { notes: findings, .. } | Decision::Held(findings)) => findings,
            _ => Vec::new(),
        };
        let columns = match plan.table.filter(|_| table.is_none()) {
            Some(new) => new.descriptor.columns.to_vec(),
            None => plan::columns_for(&shape, source),
        };
        Ok(Inspection { shape: Some(shape), columns, findings })
    }

    /// Whether a location holds nothing that engines would read.
    pub async fn is_empty(&self, location: &S3Path) -> Result<bool> {
        Ok(Batch::new(self, Vec::new(), None).contents(location).await?.is_empty)
    }

    /// Does not read the object.
    pub async fn locate(&self, path: &S3Path, route: &Route) -> Result<Located> {
        let batch = Batch::new(self, Vec::new(), None);
        let member = Arc::new(Member {
            index: 0,
            object: ObjectEvent::created(path.clone(), None),
            route: route.clone(),
            recheck: false,
        });
        let Some(found) = batch.resolve(&self.hints.guess(path, route), &[member], None).await?.remove(&0)
        else {
            let name = lock(&*batch.directory(&route.source.database, None).await?).free_name(route);
            let id = TableId::new(&route.source.database, name);
            return Ok(Located {
                id,
                table: None,
                partition_ref: Ok(route.partition_ref.clone()),
                registered: false,
            });
        };
        let partition_ref = route.fit(path, &found.root, &found.table.partition_keys);
        let registered = partition_ref.as_ref().is_ok_and(|partition_ref| {
            partition_ref.values.is_empty() || found.partitions.contains_key(&partition_ref.values)
        });
        Ok(Located {
            id: found.table.id.clone(),
            table: Some(found.table.clone()),
            partition_ref,
            registered,
        })
    }
}
