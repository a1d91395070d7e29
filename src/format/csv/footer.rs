//! Finds where the data ends: at a total, at a trailer such as `TRAILER|3`, or at footnotes.

use super::{
    numbers::is_foreign,
    rows::{Dialect, Ending, Row, Rows},
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{Kind, Values, lines, scalar},
};

const TOTAL_LABELS: [&str; 14] = [
    "total",
    "totals",
    "grand total",
    "overall total",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
    "gesamtergebnis",
    "totale",
    "totaal",
    "total général",
    "total general",
    "totalt",
];
const TRAILER_LABELS: [&str; 11] = [
    "trailer",
    "trl",
    "tlr",
    "footer",
    "eof",
    "end",
    "end of file",
    "end of report",
    "record count",
    "row count",
    "count",
];
/// More thin rows than this at the end are data that ends early.
const MAX_FOOTNOTES: u64 = 30;

/// A row that may start the footer.
#[derive(Default)]
struct Candidate {
    text: Vec<u8>,
    line: Option<u64>,
    /// How many rows, blank or not, came before it.
    position: u64,
}

impl Candidate {
    fn row(&self, dialect: Dialect) -> Option<Row<'_>> {
        Rows::new(&self.text, dialect, Ending::File).next()
    }
}

/// The thin rows that have come since the last full one.
struct Tail {
    first: Candidate,
    follows_blank: bool,
    rows: u64,
}

/// Watches the rows go by, and keeps the few that could be the footer.
#[derive(Default)]
pub struct FooterSearch {
    position: u64,
    follows_blank: bool,
    full_rows: u64,
    last_full: Candidate,
    /// Where the last full row stands in the current piece. It is copied only when the piece ends.
    last_full_span: Option<std::ops::Range<usize>>,
    tail: Option<Tail>,
    /// Whether thin rows stand among the data too, which makes one at the end nothing special.
    data_has_thin_rows: bool,
    /// Of each column, over the full rows. They cost time, so they are kept only once a last row is in doubt.
    sums: Option<Vec<f64>>,
}

impl FooterSearch {
    pub fn with_sums(width: usize) -> Self {
        Self { sums: Some(vec![0.0; width]), ..Self::default() }
    }

    /// A row is thin when it ends early or has only a first value, as a spreadsheet pads a footnote.
    #[inline]
    pub fn add(&mut self, row: &Row, text: &[u8], width: usize, line: Option<u64>) {
        let (position, extent) = (self.position, row.extent());
        self.position += 1;
        let follows_blank = std::mem::replace(&mut self.follows_blank, extent == 0);
        if row.cells.len() >= width && (extent > 1 || extent == width) {
            self.full_rows += 1;
            for (sum, cell) in self.sums.iter_mut().flatten().zip(&row.cells) {
                *sum += amount(cell).unwrap_or_default();
            }
            self.data_has_thin_rows |= self.tail.take().is_some();
            self.last_full_span = Some(row.offset..row.end);
            (self.last_full.line, self.last_full.position) = (line, position);
        } else if extent > 0 && !row.is_comment() {
            let first = || Candidate { text: text[row.offset..row.end].to_vec(), line, position };
            self.tail.get_or_insert_with(|| Tail { first: first(), follows_blank, rows: 0 }).rows += 1;
        }
    }

    pub fn end_piece(&mut self, text: &[u8]) {
        if let Some(span) = self.last_full_span.take() {
            self.last_full.text = text[span].to_vec();
        }
    }

    /// Whether the last full row could be a total that only adding up can tell from data, as in `Total,65` below
    /// names and amounts, or `,65`.
    pub fn needs_sums(&self, columns: &[Values], dialect: Dialect) -> bool {
        let Some(row) = self.last_full.row(dialect) else { return false };
        let first_gap = columns.first().and_then(|column| column.example(Kind::Blank));
        let has_no_label = self.full_rows > 3 && first_gap.is_some_and(|gap| gap.line == self.last_full.line);
        self.full_rows > 1 && (has_no_label || label_code(&row) == Some(Code::TOTAL_ROW))
    }

    /// Whether a value of the last full row is the sum of those above it, give or take their rounding.
    fn last_row_adds_up(&self, dialect: Dialect) -> bool {
        let (Some(sums), Some(row)) = (&self.sums, self.last_full.row(dialect)) else { return false };
        row.cells.iter().zip(sums).any(|(cell, sum)| {
            let rounding = if scalar::classify(cell).kind == Kind::Integer { 0.0 } else { 1e-3 };
            amount(cell).is_some_and(|last| last != 0.0 && (sum - 2.0 * last).abs() <= last.abs() * rounding)
        })
    }

    /// The finding for the footer's first line, once the last row of the file has been added. `configured` is the
    /// count of lines that `csv.footer_lines` has already taken off.
    pub fn find(&self, columns: &[Values], dialect: Dialect, configured: u32) -> Option<Finding> {
        let labelled = |candidate: &Candidate, is_thin: bool| {
            let row = candidate.row(dialect)?;
            let code = label_code(&row)?;
            let enough_rows =
                self.full_rows + u64::from(is_thin) > if code == Code::TOTAL_ROW { 2 } else { 1 };
            (enough_rows && (is_thin || stands_out(&row, candidate.line, columns))).then_some(code)
        };
        let (code, start) = match (labelled(&self.last_full, false), &self.tail) {
            (Some(code), _) => (code, &self.last_full),
            _ if self.last_row_adds_up(dialect) => (Code::TOTAL_ROW, &self.last_full),
            (None, Some(tail)) if tail.rows <= MAX_FOOTNOTES && self.full_rows > 0 => {
                let is_apart = !self.data_has_thin_rows
                    && (tail.follows_blank || starts_with_foreign_text(&tail.first.row(dialect)?, columns));
                (labelled(&tail.first, true).or(is_apart.then_some(Code::TRAILER_ROW))?, &tail.first)
            }
            (None, _) => return None,
        };
        let finding = explain(code, &String::from_utf8_lossy(&start.text), start.line);
        let lines = self.position - start.position + u64::from(configured);
        let fix =
            format!("{} If every file of the table ends so, set `csv.footer_lines = {lines}`.", finding.fix);
        Some(finding.with_fix(fix))
    }
}

/// The finding for a line of the footer.
pub fn explain(code: Code, text: &str, line: Option<u64>) -> Finding {
    match code {
        Code::TOTAL_ROW => {
            lines::finding(code, line, "is a total, which queries would count as one more row")
        }
        _ => lines::finding(code, line, format!("stands below the data and is not a row: {}", quoted(text))),
    }
}

/// A number however it is written: `1234.5`, `$1,234.50`, `1.234,5 €`. Three digits after a last comma, or after a
/// second point, are thousands.
fn amount(cell: &[u8]) -> Option<f64> {
    if cell.iter().any(u8::is_ascii_alphabetic) {
        return None;
    }
    let digits = |part: &[u8]| {
        part.iter().filter(|byte| byte.is_ascii_digit()).map(|&byte| char::from(byte)).collect::<String>()
    };
    let point = cell.iter().rposition(|byte| b".,".contains(byte));
    let point = point
        .filter(|&at| digits(&cell[at..]).len() != 3 || (cell[at] == b'.' && !cell[..at].contains(&b'.')));
    let (whole, fraction) = cell.split_at(point.unwrap_or(cell.len()));
    let magnitude: f64 = format!("{}.{}", digits(whole), digits(fraction)).parse().ok()?;
    Some(if cell.contains(&b'-') || cell.contains(&b'(') { -magnitude } else { magnitude })
}

/// Whether the row's first value is a word that starts totals, or one that starts trailers.
fn label_code(row: &Row) -> Option<Code> {
    let label = row.cells.iter().map(|cell| cell.trim_ascii()).find(|cell| !cell.is_empty())?;
    let label = String::from_utf8_lossy(label).to_lowercase();
    // `Total:`, `Total (3 rows)` and `Count=3`.
    let word = label.split([':', '(', '=']).next().unwrap_or_default().trim_end();
    if TOTAL_LABELS.contains(&word) && row.filled() > 1 {
        Some(Code::TOTAL_ROW)
    } else {
        (TRAILER_LABELS.contains(&word) || TOTAL_LABELS.contains(&word)).then_some(Code::TRAILER_ROW)
    }
}

/// Whether a full row's label is the only text in its column, or the row has the only gap in some column. That
/// keeps a last customer named Total from being taken for one.
fn stands_out(row: &Row, line: Option<u64>, columns: &[Values]) -> bool {
    let mut cells = row.cells.iter().map(|cell| cell.trim_ascii()).zip(columns);
    let Some((label, column)) = cells.find(|(cell, _)| !cell.is_empty()) else { return false };
    let has_only_gap = |column: &Values| {
        line.is_some() && column.example(Kind::Blank).is_some_and(|first| first.line == line)
    };
    is_only_text(label, column) || columns.iter().any(has_only_gap)
}

fn is_only_text(cell: &[u8], column: &Values) -> bool {
    let is_first = |first: &str| cell.starts_with(first.trim_ascii().as_bytes());
    let has_others = column.examples.iter().any(|example| !matches!(example.kind, Kind::Text | Kind::Blank));
    has_others && column.example(Kind::Text).is_none_or(|first| is_first(&first.value))
}

/// Whether the row starts with words where all the others have a number or a date.
fn starts_with_foreign_text(row: &Row, columns: &[Values]) -> bool {
    let (Some(cell), Some(column)) = (row.cells.first(), columns.first()) else { return false };
    scalar::classify(cell).kind == Kind::Text && is_only_text(cell.trim_ascii(), column)
}

/// Whether a line that `csv.footer_lines` takes off looks like any other row, so that a row would be lost.
pub fn looks_like_data(row: &Row, columns: &[Values]) -> bool {
    let cells = || row.cells.iter().map(|cell| scalar::classify(cell).kind).zip(columns);
    let fits = |(kind, column): (Kind, &Values)| match kind {
        Kind::Blank => column.has(kind),
        _ => !is_foreign(kind, column),
    };
    row.cells.len() == columns.len()
        && label_code(row).is_none()
        && cells().all(fits)
        && cells().any(|(kind, column)| !matches!(kind, Kind::Text | Kind::Blank) && column.has(kind))
}
