//! How well the first rows of a file read under one delimiter.

use super::{
    backslashes::Backslashes,
    rows::{Dialect, Ending, Quoting, Row, Rows, is_filled},
};
use crate::format::{Kind, lines, scalar};

const MAX_ROWS: usize = 120;
/// Past this many bytes, a few rows are enough.
const ENOUGH_BYTES: usize = 24 * 1024;
const MIN_ROWS: usize = 4;

pub struct Survey<'a> {
    pub dialect: Dialect,
    /// The first rows that are not blank, after any comments but the last.
    pub rows: Vec<Row<'a>>,
    /// The usual number of cells; 1 if no row has more.
    pub width: usize,
    pub quoting: Quoting,
    /// Whether the header lacks a name for the first column. It has been given an empty one.
    pub has_row_names: bool,
}

/// The lines at the start that begin with `#`, up to the last of them, which may be the header.
#[derive(Clone, Copy, Default)]
pub struct Comments {
    pub bytes: usize,
    pub lines: u64,
}

impl Comments {
    pub fn of(text: &[u8]) -> Self {
        let (mut comments, mut rest, mut lines) = (Self::default(), text, 0);
        while !rest.is_empty() {
            let (line, after) = lines::split_first(rest);
            if line.starts_with(b"#") {
                comments = Self { bytes: text.len() - rest.len(), lines };
            } else if is_filled(line) {
                return comments;
            }
            (rest, lines) = (after, lines + 1);
        }
        // Every line starts with `#`, as colours and ticket numbers do.
        Self::default()
    }
}

impl<'a> Survey<'a> {
    /// With `quote` absent, takes whichever of `"` and `'` the rows use. With `escapes` absent, backslash is the
    /// escape only if the rows prove it.
    pub fn new(
        text: &'a [u8],
        ending: Ending,
        delimiter: u8,
        quote: Option<Option<u8>>,
        escapes: Option<bool>,
    ) -> Self {
        let under = |dialect| Self::under(text, ending, dialect);
        let survey = |quote| {
            let dialect = Dialect::new(delimiter, quote);
            let plain = under(dialect);
            if let Some(escaped) = plain.with_escapes(text, ending, escapes) {
                return escaped;
            }
            let has_gaps = delimiter == b' ' && !plain.has_row_names && plain.cells().any(<[u8]>::is_empty);
            let aligned = has_gaps.then(|| under(Dialect { aligned: true, ..dialect }));
            aligned.filter(|aligned| aligned.regularity() >= plain.regularity()).unwrap_or(plain)
        };
        if let Some(quote) = quote {
            return survey(quote);
        }
        let double = survey(Some(b'"'));
        if !double.cells().any(|cell| cell.trim_ascii_start().starts_with(b"'")) {
            return double;
        }
        let single = survey(Some(b'\''));
        let Quoting { quoted, needed, multiline, stray, .. } = single.quoting;
        let is_habit = needed > multiline || quoted * 2 >= single.rows.len();
        let reads_better =
            quoted > double.quoting.quoted && quoted > stray && single.regularity() >= double.regularity();
        if is_habit && reads_better { single } else { double }
    }

    /// The same rows with backslash as the escape, if that is `configured` or reads them better.
    fn with_escapes(&self, text: &'a [u8], ending: Ending, configured: Option<bool>) -> Option<Self> {
        let mut backslashes = Backslashes::default();
        self.rows.iter().for_each(|row| backslashes.add(&text[row.offset..row.end], self.dialect.delimiter));
        let in_quotes = || Self::under(text, ending, Dialect { backslash_escapes: true, ..self.dialect });
        let everywhere = || Self::under(text, ending, self.dialect.escaped_everywhere());
        match configured {
            Some(false) => None,
            Some(true) => {
                Some(in_quotes()).filter(|survey| survey.quoting.quoted > 0).or_else(|| Some(everywhere()))
            }
            None if self.quoting.stray > 0 && backslashes.may_escape_quotes() => {
                Some(in_quotes()).filter(|survey| survey.quoting.stray == 0)
            }
            None if self.quoting.quoted == 0 && backslashes.may_be_escapes() => {
                Some(everywhere()).filter(|survey| survey.regularity() > self.regularity())
            }
            None => None,
        }
    }

    fn under(text: &'a [u8], ending: Ending, dialect: Dialect) -> Self {
        let (mut rows, mut quoting) = (Vec::new(), Quoting::default());
        let (mut source, mut row) = (Rows::new(text, dialect, ending), Row::default());
        while rows.len() < MAX_ROWS
            && source.read(&mut row)
            && (rows.len() < MIN_ROWS || row.offset < ENOUGH_BYTES)
        {
            if row.extent() > 0 {
                quoting += row.quoting;
                rows.push(row.clone());
            }
        }
        let has_row_names = has_row_names(&rows, dialect.delimiter);
        if has_row_names {
            rows[0].cells.insert(0, b"");
        }
        let mut widths: Vec<_> = rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1).collect();
        let first = widths.first().copied();
        widths.sort_unstable();
        let usual = widths.chunk_by(|a, b| a == b).max_by_key(|same| (same.len(), Some(same[0]) == first));
        Self { dialect, width: usual.map_or(1, |same| same[0]), rows, quoting, has_row_names }
    }

    pub fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
        self.rows.iter().flat_map(|row| row.cells.iter().copied())
    }

    /// The rows of the usual width.
    pub fn regular_rows(&self) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(|row| row.cells.len() == self.width)
    }

    /// From 0 to 1: how far the rows agree on their width. A title costs little, and a ragged row less than one
    /// that the delimiter does not divide at all.
    pub fn regularity(&self) -> f64 {
        let rows = || self.rows.iter().filter(|row| !row.is_comment() || row.cells.len() == self.width);
        let above = rows().take_while(|row| row.cells.len() != self.width).count();
        let (mut total, mut agreeing) = (above as f64 * 0.2, 0.0);
        for row in rows().skip(above) {
            total += 1.0;
            agreeing += match row.cells.len() {
                width if width == self.width => 1.0,
                1 => 0.0,
                _ => 0.5,
            };
        }
        let regular = self.regular_rows().count();
        // One divided line among others shows nothing, and a header that is not divided speaks against.
        let start = match above {
            0 => 1.0,
            _ if regular == 1 => 0.5,
            _ => 0.85,
        };
        if total > 0.0 { start * agreeing / total } else { 0.0 }
    }

    /// From 0 to 1: how far the cells look like single values, rather than pieces of some other split.
    pub fn tidiness(&self) -> f64 {
        let (mut total, mut tidy) = (0.0, 0.0);
        for row in self.rows.iter().filter(|row| row.cells.len() > 1) {
            let cells = row.cells.len() as f64;
            // A cell that had to be quoted may hold anything.
            let excused = row.quoting.quoted as f64;
            let flaws: f64 = row.cells.iter().map(|cell| flaw(cell, self.dialect.delimiter)).sum();
            total += 1.0;
            tidy += 1.0 - ((flaws - excused).max(0.0) + row.quoting.stray as f64 * 0.7).min(cells) / cells;
        }
        if total > 0.0 { tidy / total } else { 0.0 }
    }

    /// The share of cells in regular rows that are numbers, dates or booleans.
    pub fn typed_share(&self) -> f64 {
        let typed =
            |cell: &&&[u8]| !matches!(scalar::classify(cell.trim_ascii()).kind, Kind::Text | Kind::Blank);
        let cells = || self.regular_rows().flat_map(|row| &row.cells);
        cells().filter(typed).count() as f64 / cells().count().max(1) as f64
    }
}

/// Whether these rows are as R's `write.table` writes them: each starts with a name of its own, and the header has
/// no cell above those. R quotes the header and the names; where that is turned off, the names must count up or be
/// words beside numbers, and the delimiter must not be one that a stray value could have brought in.
fn has_row_names(rows: &[Row], delimiter: u8) -> bool {
    let [header, below @ ..] = rows else { return false };
    let kind = |cell: &[u8]| scalar::classify(cell).kind;
    let is_shifted = !below.is_empty()
        && below.iter().all(|row| row.cells.len() == header.cells.len() + 1 && is_filled(row.cells[0]))
        && below.iter().any(|row| row.extent() == row.cells.len())
        && header.cells.iter().all(|cell| kind(cell) == Kind::Text);
    let are_distinct = || {
        below
            .iter()
            .enumerate()
            .all(|(at, row)| below[..at].iter().all(|other| other.cells[0] != row.cells[0]))
    };
    let is_quoted =
        header.quoting.quoted == header.cells.len() && below.iter().all(|row| row.quoting.quoted > 0);
    let counts_up =
        || below.iter().zip(1..).all(|(row, number)| scalar::classify(row.cells[0]).integer == number);
    let is_matrix = || {
        below
            .iter()
            .all(|row| row.cells.iter().enumerate().all(|(at, cell)| (at == 0) == (kind(cell) == Kind::Text)))
    };
    let may_be_unquoted = b" \t".contains(&delimiter) && header.cells.len() > 1 && below.len() > 1;
    is_shifted && are_distinct() && (is_quoted || (may_be_unquoted && (counts_up() || is_matrix())))
}

/// From 0 to 1: how much a cell looks as if another delimiter should have divided it.
fn flaw(cell: &[u8], delimiter: u8) -> f64 {
    let cell = cell.trim_ascii();
    let mut worst: f64 = 0.0;
    let mut depth = 0i32;
    for (at, byte) in cell.iter().enumerate() {
        let in_prose = || cell.get(at + 1) == Some(&b' ');
        worst = worst.max(match byte {
            b'\t' | 1 => 0.9,
            b',' if in_prose() => 0.15,
            b';' if in_prose() => 0.3,
            b',' if scalar::classify(cell).kind == Kind::FormattedNumber => return 0.0,
            b',' => 0.4,
            b';' | b'|' => 0.6,
            b'(' | b'[' | b'{' => {
                depth += 1;
                continue;
            }
            b')' | b']' | b'}' => {
                depth -= 1;
                continue;
            }
            _ => continue,
        });
    }
    let is_numbers = |cell: &[u8]| {
        let mut words = cell.split(|&byte| byte == b' ').filter(|word| !word.is_empty());
        words.clone().count() > 2 && words.all(|word| scalar::classify(word).kind != Kind::Text)
    };
    match depth {
        0 if worst == 0.0 && delimiter != b' ' && cell.contains(&b' ') && is_numbers(cell) => 0.4,
        0 => worst,
        _ => worst.max(0.5),
    }
}
