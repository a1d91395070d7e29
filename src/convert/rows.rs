//! The second pass of a copy: reads every row again, and gives it the table's columns and types or rejects it.

use std::io;

use arrow_array::{ArrayRef, StructArray};

use super::{
    CopyPlan, Error, Input, Scan,
    column::{Fields, Pushed, RowSize},
    encoding, from_arrow,
    from_json::JsonRecord,
    input::Timer,
    parquet_file::ParquetFile,
    parquet_reader,
    parquet_writer::failure,
    part::{Part, Rows},
    spelling::Spelling,
    spool::Spool,
    unpack::Content,
    value::{Value, shown},
};
use crate::{
    finding::{Code, Finding},
    format::{FileFormat, Row, RowKind, RowSink},
};

/// A batch is small enough to stay in the processor's cache, unless its table is wide.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 8 * 1024 * 1024;

/// Where rows go.
pub trait Output {
    /// How many rows a batch may have.
    fn batch_rows(&self) -> usize {
        BATCH_ROWS
    }

    fn batch(&mut self, rows: StructArray) -> Result<(), Error>;

    /// `member` is the file's name in its archive. In a Parquet file, `line` counts rows.
    fn reject(&mut self, member: Option<&str>, line: u64, finding: &Finding, text: &str)
    -> Result<(), Error>;
}

/// The columns of a copy, with no rows.
pub fn empty(plan: &CopyPlan) -> Result<StructArray, Error> {
    Fields::new("", &plan.targets).finish(0).map_err(failure)
}

/// Gives every row to `output`, and returns notes on the values.
pub fn convert(
    input: Input,
    scan: &Scan,
    plan: &CopyPlan,
    output: &mut dyn Output,
) -> Result<Vec<Finding>, Error> {
    let columns = Fields::new("", &plan.targets);
    let (row_bytes, max_rows) = (columns.width() * RowSize::BYTES_A_VALUE, output.batch_rows());
    let fills_operation = plan.fills_operation;
    let mut batch = Batch { columns, rows: 0, bytes: 0, row_bytes, max_rows, fills_operation, output };
    for part in &scan.parts {
        let positions: Vec<_> = part.positions.iter().map(|position| plan.positions[*position]).collect();
        let result = convert_part(input, part, &positions, &mut batch);
        result.map_err(|error| match &part.member {
            Some(name) => error.in_member(name),
            None => error,
        })?;
    }
    batch.flush()?;
    let mut notes = Vec::new();
    batch.columns.collect_notes(&mut notes);
    Ok(notes)
}

/// `positions` gives the column for each of the part's fields.
fn convert_part(
    input: Input,
    part: &Part,
    positions: &[Option<usize>],
    batch: &mut Batch,
) -> Result<(), Error> {
    let member = part.member.as_deref();
    match &part.rows {
        Rows::Text { file, encoding, spellings: of_fields } => {
            let input = match &part.spool {
                Some(spool) => Input { original: spool, key: member.unwrap_or_default(), ..input },
                None => input,
            };
            let mut spellings = vec![Spelling::Plain; batch.columns.columns.len()];
            for (position, spelling) in positions.iter().zip(of_fields) {
                position.iter().for_each(|position| spellings[*position] = *spelling);
            }
            let (format, decoded_from) = (&file.schema.file_format, encoding.map(|encoding| encoding.name()));
            let mut sink = TextRows { batch, member, positions, spellings, format, decoded_from };
            Ok(file.read_rows(encoding::decoded(Content::open(input)?, *encoding), &mut sink)?)
        }
        Rows::Parquet(file) => {
            let spool = part.spool.clone().map_or_else(|| Spool::of(input), Ok)?;
            convert_parquet(file, &spool, member, positions, Timer::start(input.deadline), batch)
        }
        Rows::Opaque(schema) => {
            let message = format!("A file in {} cannot be rewritten.", schema.file_format.describe());
            Err(Error::held(Code::FORMAT_CONFLICT, message))
        }
    }
}

fn convert_parquet(
    file: &ParquetFile,
    spool: &Spool,
    member: Option<&str>,
    positions: &[Option<usize>],
    timer: Timer,
    batch: &mut Batch,
) -> Result<(), Error> {
    let (fields, columns): (Vec<_>, Vec<_>) =
        positions.iter().enumerate().filter_map(|(field, column)| Some((field, (*column)?))).unzip();
    let row_text = |arrays: &[ArrayRef], row| {
        let named = fields
            .iter()
            .zip(arrays)
            .map(|(field, array)| (file.arrow.field(*field).name().clone(), shown(array, row)));
        named.collect::<serde_json::Value>().to_string()
    };
    let mut number = 0;
    parquet_reader::each_batch(file, spool, &fields, timer, |arrays| {
        for row in 0..arrays[0].len() {
            number += 1;
            let mut size = RowSize::default();
            let pushed = arrays.iter().zip(&columns).try_for_each(|(array, column)| {
                from_arrow::push(array, row, batch.columns.at(*column, batch.rows), &mut size)
            });
            match pushed {
                Ok(()) => batch.keep_row(size.0)?,
                // The text of a row that is too large would be too large as well.
                Err(finding) if finding.code == Code::LIMIT_EXCEEDED => {
                    batch.reject_row(member, number, &finding, "")?
                }
                Err(finding) => batch.reject_row(member, number, &finding, &row_text(arrays, row))?,
            }
        }
        Ok(())
    })
}

/// The rows that have not been handed over yet.
struct Batch<'o> {
    columns: Fields,
    rows: usize,
    bytes: usize,
    /// What any row takes, however few values it has.
    row_bytes: usize,
    max_rows: usize,
    fills_operation: bool,
    output: &'o mut dyn Output,
}

impl Batch<'_> {
    /// Ends a row whose values have been added, and whose text and arrays take so many bytes.
    #[inline]
    fn keep_row(&mut self, bytes: usize) -> Result<(), Error> {
        if self.fills_operation {
            self.columns.at(0, self.rows).push(Value::Text("I"))?;
        }
        self.rows += 1;
        self.bytes += self.row_bytes + bytes;
        if self.rows >= self.max_rows || self.bytes >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn reject_row(
        &mut self,
        member: Option<&str>,
        line: u64,
        finding: &Finding,
        text: &str,
    ) -> Result<(), Error> {
        self.columns.truncate(self.rows);
        self.output.reject(member, line, finding, text)
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.bytes = 0;
        match std::mem::take(&mut self.rows) {
            0 => Ok(()),
            rows => self.output.batch(self.columns.finish(rows).map_err(failure)?),
        }
    }
}

struct TextRows<'a, 'o> {
    batch: &'a mut Batch<'o>,
    member: Option<&'a str>,
    /// The column for each cell.
    positions: &'a [Option<usize>],
    /// For each column.
    spellings: Vec<Spelling>,
    format: &'a FileFormat,
    decoded_from: Option<&'static str>,
}

impl TextRows<'_, '_> {
    #[inline]
    fn push_cells(&mut self, cells: &[Option<&str>]) -> Pushed {
        let Batch { columns, rows, .. } = &mut *self.batch;
        for (cell, position) in cells.iter().zip(self.positions) {
            if let (Some(cell), &Some(position)) = (cell, position) {
                columns.at(position, *rows).push_text(cell, self.spellings[position])?;
            }
        }
        Ok(())
    }
}

impl RowSink for TextRows<'_, '_> {
    fn row(&mut self, row: &Row) -> io::Result<()> {
        let mut size = RowSize::default();
        let pushed = match (row.kind, self.decoded_from) {
            (RowKind::Skipped(_), _) => return Ok(()),
            (RowKind::Rejected(finding), _) => Err(finding.clone()),
            (_, Some(encoding)) if row.text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(Finding::new(Code::WRONG_ENCODING, format!("The row has bytes that are not {encoding}.")))
            }
            (RowKind::Cells(cells), _) => self.push_cells(cells),
            (RowKind::Json(json), _) => {
                let mut record =
                    JsonRecord { json, format: self.format, spellings: &self.spellings, size: &mut size };
                record.push(&mut self.batch.columns, self.batch.rows)
            }
        };
        match pushed {
            Ok(()) => self.batch.keep_row(row.text.len() + size.0),
            Err(finding) => self.batch.reject_row(self.member, row.line, &finding, row.text),
        }
        .map_err(Error::into_io)
    }
}
