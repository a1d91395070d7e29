//! Writes a copy and its rejects, or shows its first rows.

use std::io::{self, Write};

use arrow_array::{Array, StructArray};

use super::{
    CopyPlan, Error, Input, RejectText, Scan,
    error::in_member,
    parquet_writer::{ParquetWriter, row_group_bytes},
    part::Rows,
    rejects::Rejects,
    rows::{self, Output},
    value::shown,
};
use crate::{
    finding::{Code, Finding},
    model::Format,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Written {
    /// Zero for ORC and Avro, whose rows are not counted.
    pub rows: u64,
    /// The rows among the rejects, totals and trailers included.
    pub rejected: u64,
    pub findings: Vec<Finding>,
}

/// Writes the copy, and the rejects if there are any. After an error both outputs are to be thrown away.
pub fn write(
    input: Input,
    scan: &Scan,
    plan: &CopyPlan,
    mut copy: impl Write + Send,
    rejects: impl Write + Send,
    text: RejectText,
) -> Result<Written, Error> {
    if plan.as_it_is {
        io::copy(&mut input.open(0)?, &mut copy)?;
        copy.flush()?;
        let rows =
            scan.parts.iter().map(|part| if let Rows::Parquet(file) = &part.rows { file.rows } else { 0 });
        return Ok(Written { rows: rows.sum(), ..Written::default() });
    }
    let mut files = Files {
        key: input.key,
        copy: ParquetWriter::new(copy, rows::empty(plan)?, row_group_bytes(plan.targets.len()))?,
        rejects: Rejects::new(rejects, text),
        holds_bad_rows: plan.holds_bad_rows,
        written: Written::default(),
        bad_rows: 0,
        first_bad_row: None,
    };
    let notes = rows::convert(input, scan, plan, &mut files)?;
    let Files { copy, rejects, mut written, bad_rows, first_bad_row, .. } = files;
    if let Some(first) = first_bad_row {
        let count = format!("{bad_rows} of {} rows cannot be read.", bad_rows + written.rows);
        if bad_rows > written.rows {
            return Err(about_bad_rows(Code::TOO_MANY_BAD_ROWS, &count, &first).into());
        }
        written.findings.push(about_bad_rows(Code::ROWS_REJECTED, &count, &first));
    }
    written.findings.extend(notes);
    copy.finish()?;
    rejects.finish()?;
    Ok(written)
}

/// A finding with the place and the fix of the first bad row.
fn about_bad_rows(code: Code, summary: &str, first: &Finding) -> Finding {
    let mut finding =
        Finding::new(code, format!("{summary} {}", first.message)).at_line(first.line).with_fix(&first.fix);
    finding.column.clone_from(&first.column);
    finding
}

struct Files<'a, C: Write + Send, R: Write + Send> {
    key: &'a str,
    copy: ParquetWriter<C>,
    rejects: Rejects<R>,
    holds_bad_rows: bool,
    written: Written,
    bad_rows: u64,
    first_bad_row: Option<Finding>,
}

impl<C: Write + Send, R: Write + Send> Output for Files<'_, C, R> {
    fn batch(&mut self, rows: StructArray) -> Result<(), Error> {
        self.written.rows += rows.len() as u64;
        self.copy.write(rows)
    }

    fn reject(
        &mut self,
        member: Option<&str>,
        line: u64,
        finding: &Finding,
        text: &str,
    ) -> Result<(), Error> {
        let mut finding = in_member(finding.clone(), member);
        self.rejects.add(self.key, line, &finding, text)?;
        self.written.rejected += 1;
        if NOT_DATA.contains(&finding.code) {
            if self.written.findings.iter().all(|other| other.code != finding.code) {
                let fix = "Nothing: it is among the rejects. If it is data, set `csv.footer_lines = 0`.";
                let message = format!("Line {line} is a total or a trailer, and is left out of the copy.");
                self.written
                    .findings
                    .push(Finding::new(finding.code, message).at_line(line).with_fix(fix).into_note());
            }
            return Ok(());
        }
        self.bad_rows += 1;
        if self.first_bad_row.is_none() {
            // A scanner's finding names its line already.
            if finding.line.is_none() {
                finding.message = format!("Line {line}: {}", finding.message);
            }
            let first = self.first_bad_row.insert(finding.at_line(line));
            if self.holds_bad_rows {
                let summary = "A row cannot be read, and `on_bad_rows` is \"hold\".";
                return Err(about_bad_rows(Code::TOO_MANY_BAD_ROWS, summary, first).into());
            }
        }
        Ok(())
    }
}

/// These rows are rejected without being bad.
const NOT_DATA: [Code; 3] = [Code::TOTAL_ROW, Code::TRAILER_ROW, Code::FOOTER_LINES];

/// A value for each column, as a query would show it; `None` is NULL.
pub type PreviewRow = Vec<Option<String>>;

/// The first rows of a copy. `None` for ORC and Avro, whose rows are never decoded.
pub fn preview(
    input: Input,
    scan: &Scan,
    plan: &CopyPlan,
    count: usize,
) -> Result<Option<Vec<PreviewRow>>, Error> {
    if plan.format != Format::Parquet {
        return Ok(None);
    }
    let mut preview = Preview { rows: Vec::new(), count };
    match rows::convert(input, scan, plan, &mut preview) {
        Err(error) if preview.rows.len() < count => Err(error),
        _ => Ok(Some(preview.rows)),
    }
}

struct Preview {
    rows: Vec<PreviewRow>,
    count: usize,
}

impl Output for Preview {
    fn batch_rows(&self) -> usize {
        self.count
    }

    fn batch(&mut self, rows: StructArray) -> Result<(), Error> {
        let row = |at| rows.columns().iter().map(|column| shown(column, at)).collect();
        self.rows.extend((0..rows.len()).take(self.count - self.rows.len()).map(row));
        // Only an error ends a pass early.
        if self.rows.len() < self.count { Ok(()) } else { Err(Error::Io(io::Error::other("enough rows"))) }
    }

    fn reject(&mut self, _: Option<&str>, _: u64, _: &Finding, _: &str) -> Result<(), Error> {
        Ok(())
    }
}
