//! Scans the rows of a file whose dialect and header are settled.

use std::sync::Arc;

use super::{
    backslashes::{self, Backslashes},
    body::{Body, Judgement},
    footer::{self, FooterSearch},
    numbers::{self, FirstValues},
    rows::{Dialect, Ending, Row, Rows, shown},
    values::{self, RowValues},
    window,
};
use crate::{
    finding::{Code, Finding},
    format::{
        CsvFormat, FileField, FileFormat, FileType, Kind, RowKind, Values, codes, lines,
        reading::Stop,
        row::Output,
        scanner::{Layout, Outcome, Pass, Scanner, Summary},
    },
    schema::Type,
};

#[derive(Clone, Debug)]
pub struct CsvLayout {
    dialect: Dialect,
    pub(super) escapes: Escapes,
    /// Whether the table undoes escapes, which settles it for a file that could be read either way.
    pub(super) table_escapes: bool,
    has_escaped_null: bool,
    /// All lines above the data, and how many of them stand above the header.
    skip_lines: u64,
    pub(super) title_lines: u64,
    /// As configured, or as the table has it. If absent, a footer is looked for; if 0, it is not.
    pub(super) footer_lines: Option<u32>,
    /// The header's cells as they stand in the file.
    header: Option<Vec<Vec<u8>>>,
    header_quote: Option<u8>,
    /// Empty when the columns have no names.
    pub(super) names: Vec<String>,
    width: usize,
    /// Whether a space follows every delimiter, as in `1, Al, Oslo`. A copy leaves those spaces out.
    pub(super) is_spaced: bool,
    pub(super) first_values: Vec<FirstValues>,
    /// What detection found.
    pub(super) findings: Vec<Finding>,
    /// For a log whose columns are documented: their types, and how the log was recognised.
    documented: Option<(Vec<Type>, &'static str)>,
    /// Whether the columns are added up, to learn if the last row is their total.
    adds_up: bool,
    /// For a copy: the footer that an earlier pass found.
    footer: Option<Finding>,
    /// For a copy: whether some row that ends early is known to be broken, which discredits them all.
    rejects_short_rows: bool,
}

/// How far the question has got whether backslash is the escape. The first one may come long after the rows that
/// settled the dialect, so a scan can open the question again, but only once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Escapes {
    Untried,
    /// The dialect has escapes. If they do not explain the rows, the file is read with this one after all.
    OnTrial {
        otherwise: Dialect,
        irregular_rows: u64,
    },
    Settled,
    /// By `csv.escape`.
    Configured,
}

impl CsvLayout {
    pub(super) fn new(dialect: Dialect, skip_lines: u64, width: usize) -> Self {
        Self {
            dialect,
            escapes: Escapes::Settled,
            table_escapes: false,
            has_escaped_null: false,
            skip_lines,
            title_lines: 0,
            footer_lines: Some(0),
            header: None,
            header_quote: None,
            names: Vec::new(),
            width,
            is_spaced: false,
            first_values: Vec::new(),
            findings: Vec::new(),
            documented: None,
            adds_up: false,
            footer: None,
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
        let field = |(index, mut values)| {
            let first: Option<&FirstValues> = self.first_values.get(index);
            codes::mark(name(index), first.is_some_and(|first| first.has_twins), &mut values);
            let documented = self.documented.as_ref().and_then(|(types, _)| types.get(index));
            let ty = documented.map_or(FileType::Text(values), |ty: &Type| FileType::Declared(ty.clone()));
            FileField { name: name(index).to_owned(), ty }
        };
        columns.into_iter().enumerate().map(field).collect()
    }
}

impl Layout for CsvLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let mut body = Body::new(self.width, self.header.as_deref().unwrap_or_default(), pass);
        body.rejects_short_rows = self.rejects_short_rows;
        let footer_search =
            if self.adds_up { FooterSearch::with_sums(self.width) } else { FooterSearch::default() };
        Box::new(CsvScanner {
            layout: self,
            pass,
            body,
            lines: 0,
            seen: Seen { footer_search, ..Seen::default() },
        })
    }
}

struct CsvScanner<'l> {
    layout: &'l CsvLayout,
    pass: Pass,
    body: Body<'l>,
    /// How many lines have been read.
    lines: u64,
    seen: Seen,
}

/// What the text below the header has shown, apart from its values.
#[derive(Default)]
struct Seen {
    double_quote: bool,
    backslash: bool,
    backslashes: Backslashes,
    /// The first line with a backslash, and the first with one that each SerDe would misread as an escape.
    first_backslash: Option<Line>,
    misread_with_quotes: Option<Line>,
    misread_without_quotes: Option<Line>,
    footer_search: FooterSearch,
    footer: Option<Finding>,
    needs_sums: bool,
}

/// A line's number, which a window does not have.
type Line = Option<u64>;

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
        self.seen.double_quote |= window.contains('"');
        self.body.forget_previous_row();
        self.scan_rows(&window[window.len() - rows.len()..], None, ending, &mut Output::default());
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<Outcome, Stop> {
        self.body.finish(&self.layout.names);
        Ok(match self.revised_dialect().or_else(|| self.revised_rows()) {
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

    /// Returns how many bytes the whole rows took.
    fn scan_rows(&mut self, text: &str, first_line: Line, ending: Ending, output: &mut Output) -> usize {
        let layout = self.layout;
        // The last lines of any piece may turn out to be the footer, so they wait for the next.
        let (text, footer) = lines::split_last(text, layout.footer_lines.unwrap_or(0));
        let bytes = text.as_bytes();
        let has_backslash = memchr::memchr(b'\\', bytes).is_some();
        self.seen.backslash |= has_backslash;
        self.seen.double_quote = self.seen.double_quote || memchr::memchr(b'"', bytes).is_some();
        let (mut rows, mut row) = (Rows::new(bytes, layout.dialect, ending), Row::default());
        let mut values = RowValues::new(text, layout.dialect, layout.has_escaped_null);
        let reads_cells = output.reads_cells();
        while rows.read(&mut row) {
            let (line, row_text) =
                (first_line.map(|first| first + row.lines_before), &text[row.offset..row.end]);
            if let Some(footer) = layout.footer.as_ref().filter(|footer| line >= footer.line) {
                let code = if line == footer.line { footer.code } else { Code::TRAILER_ROW };
                emit_footer(code, &row, row_text, line, output);
                continue;
            }
            if layout.is_spaced && self.pass.is_for_copy() {
                for cell in row.cells.iter_mut().filter(|cell| !layout.dialect.locate(cell, bytes).1) {
                    *cell = cell.trim_ascii_start();
                }
            }
            if has_backslash {
                self.seen.add_backslashes(&row, bytes, layout.dialect, line);
            }
            self.seen.footer_search.add(&row, bytes, layout.width, line);
            match self.body.take(&row, line) {
                _ if !output.is_wanted() => {}
                Judgement::Data if !reads_cells => output.emit(line, row_text, RowKind::Cells(&[])),
                Judgement::Data => {
                    values.of(&row, |cells| output.emit(line, row_text, RowKind::Cells(cells)))
                }
                Judgement::Skipped(code) => output.emit(line, row_text, RowKind::Skipped(code)),
                judgement => {
                    output.emit(line, row_text, RowKind::Rejected(&self.body.explain(judgement, &row, line)))
                }
            }
        }
        self.seen.footer_search.end_piece(bytes);
        let (length, lines) = rows.progress();
        self.lines += lines;
        if ending != Ending::File {
            return length;
        }
        self.scan_footer(footer, first_line.map(|first| first + lines), output);
        length + footer.len()
    }

    /// Checks the lines that `csv.footer_lines` takes off, and looks for a footer among the rows before them.
    fn scan_footer(&mut self, text: &str, first_line: Line, output: &mut Output) {
        let (layout, columns) = (self.layout, &self.body.columns);
        if layout.footer_lines != Some(0) && layout.footer.is_none() {
            let configured = layout.footer_lines.unwrap_or(0);
            self.seen.footer = self.seen.footer_search.find(columns, layout.dialect, configured);
            // A window has no line numbers, and its file has rows that were not read.
            self.seen.needs_sums = first_line.is_some()
                && self.seen.footer.is_none()
                && self.seen.footer_search.needs_sums(columns, layout.dialect);
        }
        for row in Rows::new(text.as_bytes(), layout.dialect, Ending::File) {
            let line = first_line.map(|first| first + row.lines_before);
            emit_footer(Code::TRAILER_ROW, &row, &text[row.offset..row.end], line, output);
            if footer::looks_like_data(&row, columns) {
                let predicate = "looks like a row of data, and would be skipped as the footer";
                self.body.findings.add(Code::FOOTER_LINES, |code| lines::finding(code, line, predicate));
            }
        }
    }

    /// The layout with a dialect that reads these rows better than the one that was tried, if there is one.
    fn revised_dialect(&self) -> Option<CsvLayout> {
        let (layout, body, backslashes) = (self.layout, &self.body, self.seen.backslashes);
        let dialect = layout.dialect;
        let has_escaped_null = backslashes.escaped_null && !backslashes.null;
        let revised =
            |dialect, escapes| CsvLayout { dialect, escapes, has_escaped_null: false, ..layout.clone() };
        let on_trial = Escapes::OnTrial { otherwise: dialect, irregular_rows: body.irregular_rows };
        let may_escape_separators =
            backslashes.separator && !backslashes.unexplained && body.irregular_rows > 0;
        match layout.escapes {
            Escapes::Untried
                if body.quoting.quoted == 0 && (backslashes.prove_escapes() || may_escape_separators) =>
            {
                return Some(CsvLayout {
                    has_escaped_null,
                    ..revised(dialect.escaped_everywhere(), on_trial)
                });
            }
            Escapes::Untried if body.quoting.stray > 0 && backslashes.may_escape_quotes() => {
                return Some(revised(Dialect { backslash_escapes: true, ..dialect }, on_trial));
            }
            Escapes::OnTrial { otherwise, irregular_rows } => {
                let is_explained = match dialect.quote {
                    Some(_) => body.quoting.stray == 0,
                    None => {
                        backslashes.prove_escapes()
                            || (!backslashes.unexplained && body.irregular_rows < irregular_rows)
                    }
                };
                if !is_explained {
                    return Some(revised(otherwise, Escapes::Settled));
                }
            }
            _ => {}
        }
        if dialect.escapes_everywhere() && has_escaped_null && !layout.has_escaped_null {
            return Some(CsvLayout { has_escaped_null, ..layout.clone() });
        }
        body.quotes_are_text(dialect.delimiter)
            .then(|| revised(Dialect::new(dialect.delimiter, None), Escapes::Settled))
    }

    /// The layout for another look at rows that were in doubt until the end. For a copy, those that are not data
    /// must also stop counting towards the columns' types.
    fn revised_rows(&self) -> Option<CsvLayout> {
        let layout = self.layout;
        match &self.seen.footer {
            _ if self.seen.needs_sums && !layout.adds_up => {
                Some(CsvLayout { adds_up: true, ..layout.clone() })
            }
            _ if self.pass != Pass::Infer => None,
            Some(footer) => Some(CsvLayout { footer: Some(footer.clone()), ..layout.clone() }),
            None if self.body.has_broken_short_row && !layout.rejects_short_rows => {
                Some(CsvLayout { rejects_short_rows: true, ..layout.clone() })
            }
            None => None,
        }
    }

    fn summary(self) -> Summary {
        let (layout, dialect, seen) = (self.layout, self.layout.dialect, self.seen);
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
        let (quote, header_quote) = match quoting.quoted {
            0 => (None, layout.header_quote),
            _ => (dialect.quote, None),
        };
        let misread = if quote.is_some() { seen.misread_with_quotes } else { seen.misread_without_quotes };
        // Escapes that act only inside quotes mean nothing in a file that turns out to have none.
        let backslash_escapes = dialect.backslash_escapes && quote == dialect.quote;
        if let (true, Some(line)) = (backslash_escapes, misread) {
            let predicate = "has a backslash that Athena would drop, since others in the file are escapes";
            findings.push(lines::finding(Code::UNREADABLE_ESCAPE, line, predicate));
        }
        let is_in_doubt = !backslash_escapes
            && quote.is_none()
            && layout.escapes != Escapes::Configured
            && !layout.table_escapes;
        if let (true, Some(line)) = (is_in_doubt && seen.backslashes.may_be_escapes(), seen.first_backslash) {
            let predicate = "has a backslash that could be an escape, and was taken for text";
            findings.push(lines::finding(Code::ESCAPE_GUESSED, line, predicate));
        }
        if layout.is_spaced && self.pass.is_for_copy() {
            let message = "A space follows every delimiter, and the copy has the values without it.";
            findings.push(Finding::new(Code::SPACED_DELIMITER, message));
        }
        let fields = layout.fields(columns);
        findings.extend(layout.findings.iter().cloned());
        findings.extend(numbers::read_as_text(&fields, &layout.first_values));
        if let Some(footer) = seen.footer.as_ref().or(layout.footer.as_ref()) {
            // That a trailer does not fit the columns is no news.
            let is_below = |finding: &Finding| match footer.line {
                Some(_) => finding.line >= footer.line,
                None => finding.line.is_none() && !dialect.aligned,
            };
            findings.retain(|finding| {
                !([Code::RAGGED_ROW, Code::SHORT_ROWS, Code::NUMBERS_AS_TEXT].contains(&finding.code)
                    && is_below(finding))
            });
            findings.push(footer.clone());
        }
        let file_format = FileFormat::Csv(CsvFormat {
            delimiter: dialect.delimiter.into(),
            quote: quote.map(char::from),
            header_quote: header_quote.map(char::from),
            stray_quote: if dialect.quote == Some(b'"') { quoting.stray > 0 } else { seen.double_quote },
            backslash: seen.backslash,
            backslash_escapes,
            reads_with_escapes: misread.is_none()
                && (dialect.backslash_escapes || layout.escapes != Escapes::Configured),
            null: seen.backslashes.null_marker(layout.has_escaped_null),
            header: layout.header.is_some(),
            skip_lines: layout.skip_lines.try_into().unwrap_or(u32::MAX),
            footer_lines: layout.footer_lines.unwrap_or(0),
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

impl Seen {
    fn add_backslashes(&mut self, row: &Row, text: &[u8], dialect: Dialect, line: Line) {
        let row_text = &text[row.offset..row.end];
        if memchr::memchr(b'\\', row_text).is_none() {
            return;
        }
        self.backslashes.add(row_text, dialect.delimiter);
        if self.backslashes.may_be_escapes() {
            self.first_backslash.get_or_insert(line);
        }
        if self.backslashes.control || self.backslashes.unexplained {
            self.misread_without_quotes.get_or_insert(line);
        }
        if self.misread_with_quotes.is_none() && backslashes::are_dropped(row, text, dialect) {
            self.misread_with_quotes = Some(line);
        }
    }
}

fn emit_footer(code: Code, row: &Row, text: &str, line: Line, output: &mut Output) {
    match row.extent() {
        0 => output.emit(line, text, RowKind::Skipped(Code::BLANK_LINES)),
        _ => output.emit(line, text, RowKind::Rejected(&footer::explain(code, text, line))),
    }
}
