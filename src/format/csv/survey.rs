//! How well the first rows of a file read under one delimiter.

use super::rows::{Dialect, Ending, Quoting, Row, Rows, is_filled};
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
    /// With `quote` absent, takes whichever of `"` and `'` the rows use.
    pub fn new(text: &'a [u8], ending: Ending, delimiter: u8, quote: Option<Option<u8>>) -> Self {
        let survey = |quote| {
            let dialect = Dialect::new(delimiter, quote);
            let plain = Self::under(text, ending, dialect);
            if plain.quoting.stray > 0 && plain.cells().any(|cell| cell.contains(&b'\\')) {
                let escaped = Self::under(text, ending, Dialect { backslash_escapes: true, ..dialect });
                if escaped.quoting.stray == 0 {
                    return escaped;
                }
            }
            let has_gaps = delimiter == b' '
                && plain.rows.iter().any(|row| row.cells.iter().any(|cell| cell.is_empty()));
            let aligned = has_gaps.then(|| Self::under(text, ending, Dialect { aligned: true, ..dialect }));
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
        let mut widths: Vec<_> = rows.iter().map(|row| row.cells.len()).filter(|&width| width > 1).collect();
        let first = widths.first().copied();
        widths.sort_unstable();
        let usual = widths.chunk_by(|a, b| a == b).max_by_key(|same| (same.len(), Some(same[0]) == first));
        Self { dialect, width: usual.map_or(1, |same| same[0]), rows, quoting }
    }

    fn cells(&self) -> impl Iterator<Item = &'a [u8]> {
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
