//! The rows that a copy leaves out, as Parquet for the table `<table>_rejects`.

use std::io::Write;

use super::{
    Error, Target,
    column::Fields,
    parquet_writer::{ParquetWriter, SMALL_ROW_GROUP_BYTES, failure},
    value::Value,
};
use crate::{finding::Finding, model::Column, schema::Type};

const BATCH_BYTES: usize = 1024 * 1024;

/// Whether the rejects repeat each row. Under Lake Formation they must not, since they have none of its grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RejectText {
    Keep,
    /// Also leaves values out of the messages.
    Omit,
}

pub fn rejects_columns(text: RejectText) -> Vec<Column> {
    targets(text).iter().map(|target| Column::new(&target.name, &target.ty)).collect()
}

fn targets(text: RejectText) -> Vec<Target> {
    let names =
        ["key", "line", "code", "message"].into_iter().chain((text == RejectText::Keep).then_some("text"));
    names.map(|name| Target::new(name, if name == "line" { &Type::BigInt } else { &Type::String })).collect()
}

/// Writes nothing until it has a row.
pub struct Rejects<W: Write + Send> {
    output: Option<W>,
    writer: Option<ParquetWriter<W>>,
    columns: Fields,
    text: RejectText,
    rows: usize,
    bytes: usize,
}

impl<W: Write + Send> Rejects<W> {
    pub fn new(output: W, text: RejectText) -> Self {
        Self {
            output: Some(output),
            writer: None,
            columns: Fields::new("", &targets(text)),
            text,
            rows: 0,
            bytes: 0,
        }
    }

    pub fn add(&mut self, key: &str, line: u64, finding: &Finding, text: &str) -> Result<(), Error> {
        if let Some(output) = self.output.take() {
            let empty = self.columns.finish(0).map_err(failure)?;
            self.writer = Some(ParquetWriter::new(output, empty, SMALL_ROW_GROUP_BYTES)?);
        }
        let message = match self.text {
            RejectText::Keep => &finding.message,
            RejectText::Omit => finding.code.meaning().cause,
        };
        let (line, code) = (Value::Integer(line.into()), Value::Text(finding.code.name()));
        let values = [Value::Text(key), line, code, Value::Text(message), Value::Text(text)];
        self.columns.columns.iter_mut().zip(values).try_for_each(|(column, value)| column.push(value))?;
        self.rows += 1;
        self.bytes += key.len() + message.len() + text.len();
        if self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let rows = std::mem::take(&mut self.rows);
        self.bytes = 0;
        match &mut self.writer {
            Some(writer) if rows > 0 => writer.write(self.columns.finish(rows).map_err(failure)?),
            _ => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<(), Error> {
        self.flush()?;
        self.writer.map_or(Ok(()), ParquetWriter::finish)
    }
}
