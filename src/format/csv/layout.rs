//! Scans the rows of a file whose dialect and header are settled.

use std::sync::Arc;

use super::{
    body::{Body, Judgement},
    numbers,
    rows::{Dialect, Ending, Row, Rows, shown},
    values::{self, RowValues},
    window,
};
use crate::{
    finding::{Code, Finding},
    format::{
        CsvFormat, FileField, FileFormat, FileType, Kind, RowKind, Values, lines,
        reading::Stop,
        row::Output,
        scanner::{Layout, Outcome, Pass, Scanner, Summary},
    },
    schema::Type,
};

#[derive(Clone, Debug)]
pub struct CsvLayout {
    dialect: Dialect,
    /// Whether backslash has been tried as the escape, so that the scan does not come back to it.
    tried_escapes: bool,
    /// Whether that is being tried now, and is to be given up unless it explains every quote.
    escapes_on_trial: bool,
    /// All lines above the data, and how many of them stand above the header.
    skip_lines: u64,
    pub title_lines: u64,
    /// The header's cells as they stand in the file.
    header: Option<Vec<Vec<u8>>>,
    header_quote: Option<u8>,
    /// Empty when the columns have no names.
    pub names: Vec<String>,
    width: usize,
    /// For each column of a new table, whether most of its first values are numbers.
    pub mostly_numbers: Vec<bool>,
    /// What detection found.
    pub findings: Vec<Finding>,
    /// For a log whose columns are documented: their types, and how the log was recognised.
    documented: Option<(Vec<Type>, &'static str)>,
    /// For a copy: the line of the total, which ends the data.
    total_line: Option<u64>,
    /// For a copy: whether some row that ends early is known to be broken, which discredits them all.
    rejects_short_rows: bool,
}

impl CsvLayout {
    pub(super) fn new(dialect: Dialect, skip_lines: u64, width: usize) -> Self {
        Self {
            dialect,
            tried_escapes: dialect.backslash_escapes,
            escapes_on_trial: false,
            skip_lines,
            title_lines: 0,
            header: None,
            header_quote: None,
            names: Vec::new(),
            width,
            mostly_numbers: Vec::new(),
            findings: Vec::new(),
            documented: None,
            total_line: None,
            rejects_short_rows: false,
        }
    }

    /// Unquoted rows under a header, with columns whose types are not to be inferred.
    pub fn documented(
        delimiter: u8,
        skip_lines: u64,
        columns: Vec<(String, Type)>,
        reason: &'static str,
    ) -> Self {
        let layout = Self::new(Dialect::new(delimiter, None), skip_lines, columns.len());
        let (names, types) = columns.into_iter().unzip();
        Self { header: Some(Vec::new()), names, documented: Some((types, reason)), ..layout }
    }

    pub(super) fn set_header(&mut self, header: &Row) {
        let is_quoted = header.quoting.quoted > 0;
        let name = |cell: &&[u8]| {
            let mut name = String::new();
            values::unescape(&String::from_utf8_lossy(cell), is_quoted, self.dialect, &mut name);
            name
        };
        self.names = header.cells.iter().map(name).collect();
        self.header = Some(header.cells.iter().map(|cell| cell.to_vec()).collect());
        self.header_quote = self.dialect.quote.filter(|_| is_quoted);
    }

    fn fields(&self, mut columns: Vec<Values>) -> Vec<FileField> {
        let name = |index: usize| self.names.get(index).map_or("", String::as_str);
        // A delimiter at the end of every line makes no column.
        let is_real = |(index, column): (usize, &Values)| {
            self.header.is_none()
                || !name(index).trim().is_empty()
                || column.examples.iter().any(|example| example.kind != Kind::Blank)
        };
        let with_values = columns.iter().enumerate().rposition(is_real);
        let with_names = self.names.iter().rposition(|name| !name.trim().is_empty());
        columns.resize_with(with_values.max(with_names).map_or(1, |last| last + 1), Values::default);
        let field = |(index, values)| {
            let documented: Option<&Type> = self.documented.as_ref().and_then(|(types, _)| types.get(index));
            let ty = documented.map_or(FileType::Text(values), |ty| FileType::Declared(ty.clone()));
            FileField { name: name(index).to_owned(), ty }
        };
        columns.into_iter().enumerate().map(field).collect()
    }
}

impl Layout for CsvLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let mut body = Body::new(self.width, self.header.as_deref().unwrap_or_default(), pass);
        body.rejects_short_rows = self.rejects_short_rows;
        Box::new(CsvScanner {
            layout: self,
            pass,
            body,
            lines: 0,
            has_backslash: false,
            has_double_quote: false,
        })
    }
}

struct CsvScanner<'l> {
    layout: &'l CsvLayout,
    pass: Pass,
    body: Body<'l>,
    /// How many lines have been read.
    lines: u64,
    /// Whether these stand anywhere below the header.
    has_backslash: bool,
    has_double_quote: bool,
}

impl Scanner for CsvScanner<'_> {
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop> {
        let text = lines::complete(piece, is_last);
        let data = self.skip_top(text, output);
        let ending = match self.pass {
            _ if is_last => Ending::File,
            Pass::Sample => Ending::Sample,
            _ => Ending::Piece,
        };
        Ok(text.len() - data.len() + self.scan_rows(data, Some(self.lines + 1), ending, output))
    }

    fn scan_window(&mut self, window: &str, reaches_end: bool) -> Result<(), Stop> {
        let rows = window::rows_of(window.as_bytes(), self.layout.dialect, self.layout.width, reaches_end);
        let ending = if reaches_end { Ending::File } else { Ending::Sample };
        self.has_double_quote |= window.contains('"');
        self.scan_rows(&window[window.len() - rows.len()..], None, ending, &mut Output::default());
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Outcome, Stop> {
        self.body.finish(&self.layout.names);
        Ok(match self.revised_layout() {
            Some(layout) => Outcome::Again(Arc::new(layout)),
            None => Outcome::Done(self.summary()),
        })
    }
}

impl CsvScanner<'_> {
    /// Passes over the titles and the header, and returns what follows them.
    fn skip_top<'t>(&mut self, mut text: &'t str, output: &mut Output) -> &'t str {
        while self.lines < self.layout.skip_lines && !text.is_empty() {
            let (line, rest) = lines::split_first(text.as_bytes());
            self.lines += 1;
            if self.lines <= self.layout.title_lines {
                output.emit(Some(self.lines), &text[..line.len()], RowKind::Skipped(Code::TITLE_LINES));
            }
            text = &text[text.len() - rest.len()..];
        }
        text
    }

    /// Returns how many bytes the whole rows took. `first_line` is absent for a window.
    fn scan_rows(
        &mut self,
        text: &str,
        first_line: Option<u64>,
        ending: Ending,
        output: &mut Output,
    ) -> usize {
        let (bytes, dialect) = (text.as_bytes(), self.layout.dialect);
        self.has_backslash = self.has_backslash || memchr::memchr(b'\\', bytes).is_some();
        self.has_double_quote = self.has_double_quote || memchr::memchr(b'"', bytes).is_some();
        let (mut rows, mut row) = (Rows::new(bytes, dialect, ending), Row::default());
        let mut values = RowValues::new(text, dialect);
        let mut last_filled = None;
        if first_line.is_none() {
            self.body.forget_previous_row();
        }
        while rows.read(&mut row) {
            let line = first_line.map(|first| first + row.lines_before);
            let judgement = match self.layout.total_line {
                Some(total) if line == Some(total) => Judgement::Total,
                _ => self.body.take(&row, line),
            };
            if judgement != Judgement::Skipped(Code::BLANK_LINES) {
                last_filled = Some((row.offset..row.end, line));
            }
            if output.is_wanted() {
                let row_text = &text[row.offset..row.end];
                match judgement {
                    Judgement::Data => {
                        values.of(&row, |cells| output.emit(line, row_text, RowKind::Cells(cells)))
                    }
                    Judgement::Skipped(code) => output.emit(line, row_text, RowKind::Skipped(code)),
                    _ => output.emit(
                        line,
                        row_text,
                        RowKind::Rejected(&self.body.explain(judgement, &row, line)),
                    ),
                }
            }
        }
        if let Some((span, line)) = last_filled {
            self.body.last_row = (bytes[span].to_vec(), line);
        }
        if ending == Ending::File {
            self.body.check_total(dialect);
        }
        let (length, lines) = rows.progress();
        self.lines += lines;
        length
    }

    /// The layout that reads these rows better than the one that was tried, if there is one.
    fn revised_layout(&self) -> Option<CsvLayout> {
        let (layout, body) = (self.layout, &self.body);
        let dialect = layout.dialect;
        let with_escapes = |backslash_escapes| CsvLayout {
            dialect: Dialect { backslash_escapes, ..dialect },
            tried_escapes: true,
            ..layout.clone()
        };
        // The first `\"` may come long after the rows that settled the dialect.
        if body.misuses_quotes() && self.has_backslash && !layout.tried_escapes {
            return Some(CsvLayout { escapes_on_trial: true, ..with_escapes(true) });
        }
        if body.misuses_quotes() && layout.escapes_on_trial {
            return Some(CsvLayout { escapes_on_trial: false, ..with_escapes(false) });
        }
        if body.quotes_are_text(dialect.delimiter) {
            return Some(CsvLayout { dialect: Dialect::new(dialect.delimiter, None), ..layout.clone() });
        }
        if self.pass != Pass::Infer {
            return None;
        }
        // These rows have already counted towards the columns' types.
        if let (Some(line), None) = (body.total_line, layout.total_line) {
            return Some(CsvLayout { total_line: Some(line), ..layout.clone() });
        }
        let must_reject = body.has_broken_short_row && !layout.rejects_short_rows;
        must_reject.then(|| CsvLayout { rejects_short_rows: true, ..layout.clone() })
    }

    fn summary(self) -> Summary {
        let (layout, dialect) = (self.layout, self.layout.dialect);
        let Body { quoting, rows, misfits, findings, mut columns, .. } = self.body;
        let mut findings = findings.0;
        numbers::mark_thousands_points(&mut columns, dialect.delimiter);
        if dialect.aligned {
            let message =
                "The columns are aligned with runs of spaces, and Athena starts a new column at each space.";
            let finding =
                Finding::new(Code::RAGGED_ROW, message).with_fix("Put one delimiter between values.");
            findings.insert(0, finding);
        }
        let fields = layout.fields(columns);
        findings.extend(layout.findings.iter().cloned());
        findings.extend(numbers::read_as_text(&fields, &layout.mostly_numbers));
        let (quote, header_quote) = match quoting.quoted {
            0 => (None, layout.header_quote),
            _ => (dialect.quote, None),
        };
        let file_format = FileFormat::Csv(CsvFormat {
            delimiter: dialect.delimiter.into(),
            quote: quote.map(char::from),
            header_quote: header_quote.map(char::from),
            stray_quote: if dialect.quote == Some(b'"') { quoting.stray > 0 } else { self.has_double_quote },
            backslash: self.has_backslash,
            backslash_escapes: dialect.backslash_escapes,
            header: layout.header.is_some(),
            skip_lines: layout.skip_lines.try_into().unwrap_or(u32::MAX),
            named: !layout.names.is_empty(),
            encoding: None,
        });
        let fitting = rows.saturating_sub(misfits);
        let reason = match layout.documented {
            Some((_, reason)) => reason.to_owned(),
            None => {
                format!(
                    "{} divides {fitting} of {rows} rows into {} columns",
                    shown(dialect.delimiter),
                    layout.width
                )
            }
        };
        let certainty = if misfits == 0 { 1.0 } else { fitting as f64 / rows.max(1) as f64 };
        Summary { file_format, fields, findings, certainty, reason }
    }
}
