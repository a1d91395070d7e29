//! Judges each row below the header, and gathers the values of those that are data.

use super::{
    numbers::{is_foreign, label},
    rows::{Quoting, Row},
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{
        Example, Values,
        lines::{self, Findings},
        scalar,
        scanner::Pass,
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judgement {
    Data,
    Skipped(Code),
    /// It has too many values or too few. The text adds to the message.
    Ragged(&'static str),
    UnclosedQuote,
}

#[derive(Default)]
pub struct Body<'l> {
    pub columns: Vec<Values>,
    pub quoting: Quoting,
    pub rows: u64,
    pub misfits: u64,
    pub findings: Findings,
    /// How many rows have too many values or too few.
    pub irregular_rows: u64,
    pub rejects_short_rows: bool,
    /// Whether a row that ends early has lost values in its middle, or is half of a row.
    pub has_broken_short_row: bool,
    header: &'l [Vec<u8>],
    is_for_copy: bool,
    keeps_values: bool,
    previous_width: usize,
    /// The values of rows that end early, kept apart until it is clear that they have not moved.
    short_rows: Vec<Values>,
    /// What to say if quotes turn out to be misused.
    stray_quote: Option<Finding>,
    unclosed_quote: Option<Finding>,
}

impl<'l> Body<'l> {
    pub fn new(width: usize, header: &'l [Vec<u8>], pass: Pass) -> Self {
        let (is_for_copy, keeps_values) = (pass.is_for_copy(), pass != Pass::Write);
        Self { columns: vec![Values::default(); width], header, is_for_copy, keeps_values, ..Self::default() }
    }

    pub fn forget_previous_row(&mut self) {
        self.previous_width = 0;
    }

    #[inline]
    pub fn take(&mut self, row: &Row, line: Option<u64>) -> Judgement {
        let (width, cells, extent) = (self.columns.len(), &row.cells[..], row.extent());
        let previous_width = std::mem::replace(&mut self.previous_width, cells.len());
        if row.quoting != Quoting::default() {
            self.note_quotes(row, line);
            if self.is_for_copy && row.quoting.unclosed > 0 {
                return Judgement::UnclosedQuote;
            }
        }
        if extent == 0 {
            return self.take_blank(row, line);
        }
        self.rows += 1;
        let is_name = |(cell, name): (&&[u8], &Vec<u8>)| cell.trim_ascii_start() == name.trim_ascii_start();
        if width > 1 && cells.len() == self.header.len() && cells.iter().zip(self.header).all(is_name) {
            self.misfits += 1;
            self.findings.add(Code::REPEATED_HEADER, |code| lines::finding(code, line, "repeats the header"));
            return Judgement::Skipped(Code::REPEATED_HEADER);
        }
        if cells.len() < width || extent > width {
            return self.take_irregular(row, line, previous_width);
        }
        if self.keeps_values {
            observe(&mut self.columns, cells, line);
        }
        Judgement::Data
    }

    fn take_blank(&mut self, row: &Row, line: Option<u64>) -> Judgement {
        self.findings.blank_line(line);
        // In a file of one column, `""` is how a writer keeps an empty value from looking like a blank line.
        let is_value = self.columns.len() == 1 && row.quoting.quoted > 0;
        if row.cells.len() >= self.columns.len() && (is_value || !self.is_for_copy) {
            self.rows += 1;
            observe(&mut self.columns, &row.cells, line);
        }
        if is_value && self.is_for_copy { Judgement::Data } else { Judgement::Skipped(Code::BLANK_LINES) }
    }

    fn take_irregular(&mut self, row: &Row, line: Option<u64>, previous_width: usize) -> Judgement {
        let (width, found) = (self.columns.len(), row.cells.len());
        self.irregular_rows += 1;
        // An unquoted line break in a value leaves two rows that have one value more than the columns between them.
        let continues = previous_width > 1 && previous_width + found == width + 1 && found != previous_width;
        let remark = if row.is_comment() && found < width {
            ", and Athena skips no comments"
        } else if found > width {
            ""
        } else if continues {
            self.has_broken_short_row = true;
            ", and seems to continue the line before"
        } else if self.rejects_short_rows {
            ""
        } else {
            let predicate = || format!("has {found} of {width} values; the columns after them are NULL");
            self.findings.add(Code::SHORT_ROWS, |code| lines::finding(code, line, predicate()));
            self.short_rows.resize_with(width, Values::default);
            observe(&mut self.short_rows, &row.cells, line);
            return Judgement::Data;
        };
        self.misfits += 1;
        if !self.findings.has(Code::RAGGED_ROW) {
            self.findings.0.push(self.explain(Judgement::Ragged(remark), row, line));
        }
        match row.is_comment() && found < width {
            true => Judgement::Skipped(Code::COMMENT_LINES),
            false => Judgement::Ragged(remark),
        }
    }

    /// The finding for a row that is rejected.
    pub fn explain(&self, judgement: Judgement, row: &Row, line: Option<u64>) -> Finding {
        match judgement {
            Judgement::Ragged(remark) => {
                let (width, found) = (self.columns.len(), row.cells.len());
                let values = if found == 1 { "value" } else { "values" };
                let predicate = format!("has {found} {values} where {width} are expected{remark}");
                lines::finding(Code::RAGGED_ROW, line, predicate).contrasting(width, found)
            }
            _ => {
                let predicate = "opens a quote that is not closed where the value ends";
                lines::finding(Code::UNBALANCED_QUOTE, line, predicate)
            }
        }
    }

    fn note_quotes(&mut self, row: &Row, line: Option<u64>) {
        self.quoting += row.quoting;
        if row.quoting.stray > 0 && self.stray_quote.is_none() {
            let predicate = "has a quote inside a value that is not quoted, while other values are";
            self.stray_quote = Some(lines::finding(Code::UNBALANCED_QUOTE, line, predicate));
        }
        if row.quoting.unclosed > 0 && self.unclosed_quote.is_none() {
            self.unclosed_quote = Some(self.explain(Judgement::UnclosedQuote, row, line));
        }
        if row.quoting.multiline > 0 {
            let predicate = match row.quoting.quoted {
                0 => "has an escaped line break inside a value, where Athena would start a new row",
                _ => "has a line break inside a quoted value, where Athena would start a new row",
            };
            self.findings.add(Code::QUOTED_NEWLINE, |code| lines::finding(code, line, predicate));
        }
    }

    /// Whether quotes are plain text here. Writers of tab-separated files seldom quote, and leave quotes as they are.
    pub fn quotes_are_text(&self, delimiter: u8) -> bool {
        let Quoting { quoted, needed, stray, .. } = self.quoting;
        b"\t\x01".contains(&delimiter) && needed == 0 && stray > quoted
    }

    fn misuses_quotes(&self) -> bool {
        self.quoting.unclosed > 0 || (self.quoting.stray > 0 && self.quoting.quoted > 0)
    }

    /// Settles what needs every row to have been seen.
    pub fn finish(&mut self, names: &[String]) {
        if self.misuses_quotes() {
            // It comes first, because it is the cause of any ragged row.
            self.findings.0.splice(..0, self.unclosed_quote.take().or(self.stray_quote.take()));
        }
        for (index, (column, short)) in
            self.columns.iter_mut().zip(std::mem::take(&mut self.short_rows)).enumerate()
        {
            let Some(moved) = short.examples.iter().find(|example| has_moved(example, column)) else {
                column.merge(short);
                continue;
            };
            self.misfits += 1;
            self.has_broken_short_row = true;
            let name = label(names.get(index), index);
            let predicate = format!(
                "ends early and has {} in column {}, unlike the full rows",
                quoted(&moved.value),
                quoted(&name)
            );
            self.findings
                .add(Code::RAGGED_ROW, |code| lines::finding(code, moved.line, predicate).in_column(name));
        }
        if self.findings.has(Code::RAGGED_ROW) && !self.is_for_copy {
            self.findings.0.retain(|finding| finding.code != Code::SHORT_ROWS);
        }
    }
}

/// Spaces around a number make it text, but show nothing about its column.
fn has_moved(example: &Example, column: &Values) -> bool {
    is_foreign(example.kind, column)
        && is_foreign(scalar::classify(example.value.trim().as_bytes()).kind, column)
}

#[inline]
fn observe(columns: &mut [Values], cells: &[&[u8]], line: Option<u64>) {
    for (column, cell) in columns.iter_mut().zip(cells) {
        column.observe(cell, line);
    }
}
