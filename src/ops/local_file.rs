//! Reads one file on disk whole, for `inspect` and `convert`. Everything here blocks.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::{
    config::Source,
    convert::{self, Input, PreviewRow, RejectText, Scan, Written},
    finding::Finding,
    format::ReadHint,
    layout::PartitionRef,
    model::{Column, S3Path, Table},
    pipeline::Inspection,
    plan::{self, CopyDecision, PlannedCopy, Subject},
};

/// Why a file has no copy.
#[derive(Debug)]
pub enum NoCopy {
    Held(Vec<Finding>),
    NoRows,
    Io(io::Error),
}

impl From<convert::Error> for NoCopy {
    fn from(error: convert::Error) -> Self {
        match error {
            convert::Error::Io(error) => Self::Io(error),
            convert::Error::Held(finding) | convert::Error::OutOfTime(finding) => Self::Held(vec![finding]),
        }
    }
}

pub struct LocalFile<'a> {
    original: convert::LocalFile,
    /// Only its file name matters.
    path: S3Path,
    source: &'a Source,
}

impl<'a> LocalFile<'a> {
    pub fn open(path: &Path, source: &'a Source) -> io::Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self { original: convert::LocalFile::new(path)?, path: S3Path::new("local", name), source })
    }

    fn input(&self) -> Input<'_> {
        Input { original: &self.original, key: &self.path.key, deadline: None }
    }

    /// How engines would read the file as it is, alone or in `table`.
    pub fn check(&self, table: Option<&Table>) -> Result<Inspection, convert::Error> {
        let hint = table.map_or(ReadHint::Nothing, |table| plan::read_hint(table, &table.descriptor));
        let reading = convert::check(self.input(), &self.source.reading, &hint)?;
        Ok(Inspection::of(&self.path, reading, self.source, table))
    }

    /// Plans a copy, alone or as the first file of a new partition of `table`.
    pub fn plan_copy(&self, table: Option<&Table>) -> Result<Conversion<'_>, NoCopy> {
        let scan = convert::scan(self.input(), self.source, table.unwrap_or(&Table::default()))?;
        let decision = match table {
            Some(table) => {
                let values = vec![String::new(); table.partition_keys.len()];
                let partition = PartitionRef { values, location: S3Path::new("local", "") };
                plan::plan_copy(Subject::Existing(table), &self.path, &partition, self.source, &scan)
            }
            None => plan::plan_lone_copy(self.source, &scan),
        };
        match decision {
            CopyDecision::Copy(planned) => Ok(Conversion { input: self.input(), scan, planned }),
            CopyDecision::Hold(findings) => Err(NoCopy::Held(findings)),
            CopyDecision::NoRows => Err(NoCopy::NoRows),
        }
    }
}

/// A copy that has been planned, and can be written.
pub struct Conversion<'a> {
    input: Input<'a>,
    scan: Scan,
    pub planned: Box<PlannedCopy>,
}

impl Conversion<'_> {
    pub fn columns(&self) -> Vec<Column> {
        self.planned.plan.columns()
    }

    /// The result's findings include the plan's notes.
    pub fn write(&self, copy: impl Write + Send, rejects: impl Write + Send) -> Result<Written, NoCopy> {
        let mut written =
            convert::write(self.input, &self.scan, &self.planned.plan, copy, rejects, RejectText::Keep)?;
        written.findings.extend(self.planned.notes.iter().cloned());
        Ok(written)
    }

    /// `None` for ORC and Avro, whose rows are never decoded.
    pub fn first_rows(&self, count: usize) -> Result<Option<Vec<PreviewRow>>, NoCopy> {
        Ok(convert::preview(self.input, &self.scan, &self.planned.plan, count)?)
    }
}
