//! Questions about one object, which write nothing.

use std::sync::Arc;

use super::{
    context::Context,
    load::load,
    object::{Announced, RoutedObject},
    race::lock,
    sampler::{Request, Sampled, Sampler},
};
use crate::{
    config::{ConflictRule, Source},
    copies,
    error::{Error, ErrorKind, Result},
    finding::Finding,
    format::{FileSchema, ReadHint, Reading},
    layout::{PartitionRef, Route},
    model::{Column, ObjectEvent, S3Path, Table, TableId},
    plan::{self, CatalogState, Decision, File, Subject},
};

/// One file beside the table that it would make or join.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// Absent for a file that is empty or cannot be read.
    pub schema: Option<FileSchema>,
    /// The file's columns as a new table would declare them.
    pub columns: Vec<Column>,
    /// Why the file would be held, or the notes that it would be registered with.
    pub findings: Vec<Finding>,
    /// Whether queries would read a clean copy better than the file itself.
    pub needs_copy: bool,
    /// The table as it would be with the file in it.
    pub table: Option<Table>,
}

impl Inspection {
    /// For a file that has been read already.
    pub(crate) fn of(path: &S3Path, reading: Reading, source: &Source, table: Option<&Table>) -> Self {
        // A file of another format is reported as a conflict, because there is no sibling table to check it against.
        let source = Source { on_conflict: ConflictRule::Hold, ..source.clone() };
        match reading {
            Reading::FileSchema(schema) => plan_alone(path, schema, &source, table),
            Reading::Unreadable(finding) => {
                Self { needs_copy: finding.code.cured_by_copy(), findings: vec![finding], ..Self::default() }
            }
            Reading::Empty | Reading::Need(_) => Self::default(),
        }
    }
}

/// Where the catalog, as it stands, puts a key.
#[derive(Clone, Debug)]
pub struct Located {
    /// The table that the key belongs to, or the name that a new one would get.
    pub id: TableId,
    /// Absent when the table would be created.
    pub table: Option<Table>,
    /// The key's partition, or why it does not fit the table.
    pub partition_ref: Result<PartitionRef, Finding>,
    /// Whether queries already read that partition.
    pub registered: bool,
}

pub(super) async fn inspect(
    sampler: &Sampler,
    path: &S3Path,
    source: &Source,
    table: Option<&Table>,
) -> Result<Inspection> {
    let source = Arc::new(source.clone());
    let hint = table.map_or(ReadHint::Nothing, |table| plan::read_hint(table, &table.descriptor));
    match sampler.sample(Request::new(path, None, &source), Arc::new(hint)).await {
        Sampled::Schema(schema) => Ok(Inspection::of(path, Reading::FileSchema(schema), &source, table)),
        Sampled::Unreadable(finding) => {
            Ok(Inspection::of(path, Reading::Unreadable(finding), &source, table))
        }
        Sampled::Empty => Ok(Inspection::default()),
        Sampled::Gone => {
            Err(Error::new(ErrorKind::NotFound, "s3:GetObject", path, "there is no such object"))
        }
        Sampled::Failed(error) => Err(error),
    }
}

/// Plans the file as the first of a new partition.
fn plan_alone(path: &S3Path, schema: FileSchema, source: &Source, table: Option<&Table>) -> Inspection {
    let location = path.parent().unwrap_or_default();
    let skeleton = plan::skeleton(TableId::default(), &location, Vec::new(), None);
    let subject = table.map_or(Subject::New { skeleton: &skeleton, format: None }, Subject::Existing);
    let values = subject.table().partition_keys.iter().map(|_| String::new()).collect();
    let partition_ref = PartitionRef { values, location };
    let mut state = CatalogState { type_overrides: Some(source), ..CatalogState::new(subject) };
    state.existing_files.insert(partition_ref.values.clone(), Vec::new());
    let files = [File { path, partition_ref: &partition_ref, content: Ok(&schema), source }];
    let mut plan = plan::plan(&state, &files);
    // An unpartitioned table's other files are not read, so they are taken to survive a change of its SerDe.
    if let Some(change) = plan.unchecked.get(&partition_ref.values) {
        state.checked_changes.insert(partition_ref.values.clone(), vec![change.checked(None)]);
        plan = plan::plan(&state, &files);
    }
    let needs_copy = copies::is_better_copied(&plan, table.is_none());
    let findings = match plan.decisions.pop() {
        Some(Decision::Registered { notes: findings, .. } | Decision::Held(findings)) => findings,
        _ => Vec::new(),
    };
    let columns = match (table, &plan.table) {
        (None, Some(new)) => new.descriptor.columns.to_vec(),
        _ => plan::columns_for(&schema, source),
    };
    Inspection {
        schema: Some(schema),
        columns,
        findings,
        needs_copy,
        table: plan.table.or_else(|| table.cloned()),
    }
}

pub(super) async fn locate(cx: &Context, path: &S3Path, route: &Route) -> Result<Located> {
    let announced = Announced::new(0, ObjectEvent::created(path.clone(), None));
    let object = Arc::new(RoutedObject { announced, route: route.clone() });
    let likely_table = cx.table_cache.likely_table(path, route);
    let Some(snapshot) = load(cx, &likely_table, std::slice::from_ref(&object), None).await?.remove(&0)
    else {
        let index = cx.table_indexes.get(&route.source.database, None).await?;
        let id = TableId::new(&route.source.database, lock(&index).free_name(route));
        return Ok(Located {
            id,
            table: None,
            partition_ref: Ok(route.partition_ref.clone()),
            registered: false,
        });
    };
    let partition_ref = snapshot.partition_ref(&object);
    let is_unpartitioned = partition_ref.as_ref().is_ok_and(|partition_ref| partition_ref.values.is_empty());
    let registered = is_unpartitioned || snapshot.partition(&object).is_some();
    Ok(Located {
        id: snapshot.table.id.clone(),
        table: Some(snapshot.table.clone()),
        partition_ref,
        registered,
    })
}
