//! Converts one original into temporary files. Nothing is written to the store or the catalog here.

use std::{fs::File, sync::Arc};

use crate::{
    config::Source,
    convert::{self, RejectText},
    copies,
    error::Result,
    finding::Finding,
    layout::PartitionRef,
    model::{Format, S3Path, Table},
    pipeline::{
        context::Context,
        original::{StoredOriginal, failed_call},
    },
    plan::{self, CopyDecision, Subject},
    store::ObjectHead,
};

pub struct Request {
    pub path: S3Path,
    pub partition_ref: PartitionRef,
    pub source: Arc<Source>,
    pub table: Table,
    /// Whether the table has no columns yet.
    pub is_new: bool,
    /// The format that such a table must have, if that is settled.
    pub format: Option<Format>,
    /// Whether to write the copy even if the table's other copies would have to be written again.
    pub may_change_types: bool,
}

pub enum Converted {
    Copy(Box<Output>),
    NoRows,
    Held(Vec<Finding>),
    OutOfTime(Finding),
    /// The table as this file needs it, under which its other copies could not be read.
    NeedsRebuild(Box<Table>),
}

pub struct Output {
    /// Absent when the original needs no change, so that S3 can copy it.
    pub copy: Option<File>,
    pub rejects: Option<File>,
    pub rows: u64,
    pub rejected: u64,
    pub notes: Vec<Finding>,
    /// The table, if the file changes it.
    pub table: Option<Table>,
    pub changes_types: bool,
}

impl Request {
    pub fn new(path: &S3Path, partition_ref: &PartitionRef, source: &Arc<Source>, subject: Subject) -> Self {
        Self {
            path: path.clone(),
            partition_ref: partition_ref.clone(),
            source: source.clone(),
            table: subject.table().clone(),
            is_new: subject.existing().is_none(),
            format: if let Subject::New { format, .. } = subject { format } else { None },
            may_change_types: true,
        }
    }
}

pub async fn convert(cx: &Context, request: Request, head: &ObjectHead) -> Result<Converted> {
    let path = request.path.clone();
    let original =
        StoredOriginal::new(cx.services.store.clone(), &cx.sampler.memory, &path, head.size, &head.etag)
            .await?;
    let deadline = cx.deadline.for_whole_file();
    let converted = cx.sampler.parse_whole(move || scan_and_write(original.input(deadline), &request)).await;
    match converted.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(converted) => Ok(converted),
        Err(convert::Error::OutOfTime(finding)) => Ok(Converted::OutOfTime(finding)),
        Err(convert::Error::Held(finding)) => Ok(Converted::Held(vec![finding])),
        Err(convert::Error::Io(error)) => Err(failed_call(&path, error)),
    }
}

fn scan_and_write(input: convert::Input, request: &Request) -> Result<Converted, convert::Error> {
    let Request { path, partition_ref, source, .. } = request;
    // The planner reads a file's folders from its table's location on, so it is shown the table at its root.
    let location = &request.table.descriptor.location;
    let table =
        &at_location(request.table.clone(), &copies::root_of(&request.table).unwrap_or_default().to_string());
    let subject = if request.is_new {
        Subject::New { skeleton: table, format: request.format }
    } else {
        Subject::Existing(table)
    };
    let scan = convert::scan(input, source, table)?;
    let planned = match plan::plan_copy(subject, path, partition_ref, source, &scan) {
        CopyDecision::Hold(findings) => return Ok(Converted::Held(findings)),
        CopyDecision::NoRows => return Ok(Converted::NoRows),
        CopyDecision::Copy(planned) => *planned,
    };
    let mut output = Output {
        copy: None,
        rejects: None,
        rows: 0,
        rejected: 0,
        notes: planned.notes,
        table: planned.table.map(|table| at_location(table, location)),
        changes_types: planned.rebuild,
    };
    if !planned.plan.as_it_is {
        let temporary = || tempfile::tempfile().map_err(convert::Error::Io);
        let (copy, rejects) = (temporary()?, temporary()?);
        // Under Lake Formation, a row's text could show a column to people from whom it is hidden.
        let text = if table.lake_formation { RejectText::Omit } else { RejectText::Keep };
        let written = convert::write(input, &scan, &planned.plan, &copy, &rejects, text)?;
        (output.rows, output.rejected) = (written.rows, written.rejected);
        (output.copy, output.rejects) = (Some(copy), (written.rejected > 0).then_some(rejects));
        output.notes.extend(written.findings);
    }
    // Decided only now, so that a file which is held for its rows cannot cause a rebuild.
    Ok(match output.table.take_if(|_| planned.rebuild && !request.may_change_types) {
        Some(table) => Converted::NeedsRebuild(table.into()),
        None => Converted::Copy(output.into()),
    })
}

fn at_location(mut table: Table, location: &str) -> Table {
    table.descriptor.location = location.to_owned();
    table
}
