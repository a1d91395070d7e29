//! Turns a row's cells into the values that were written, by undoing their escapes.

use std::ops::Range;

use super::rows::{Dialect, Row};

/// How Hive, Redshift, Snowflake and Postgres write NULL.
const NULL: &[u8] = b"\\N";

/// The values of the rows of one piece of text. They borrow from it, unless their row has an escape.
pub struct RowValues<'a> {
    piece: &'a str,
    dialect: Dialect,
    borrowed: Vec<Option<&'a str>>,
    /// The values of a row with escapes, end to end, and where each is.
    unescaped: String,
    spans: Vec<Option<Range<usize>>>,
}

impl<'a> RowValues<'a> {
    pub fn new(piece: &'a str, dialect: Dialect) -> Self {
        Self { piece, dialect, borrowed: Vec::new(), unescaped: String::new(), spans: Vec::new() }
    }

    /// Calls `take` with the values of a row that was split from the piece.
    #[inline]
    pub fn of(&mut self, row: &Row<'a>, take: impl FnOnce(&[Option<&str>])) {
        let (piece, dialect) = (self.piece, self.dialect);
        // Rows are split as bytes, at ASCII characters, so a cell's place in the piece gives it back as text.
        let locate = |cell: &[u8]| {
            let start = cell.as_ptr().addr() - piece.as_ptr().addr();
            let is_quoted = || start > 0 && Some(piece.as_bytes()[start - 1]) == dialect.quote;
            (cell != NULL || is_quoted()).then(|| (&piece[start..start + cell.len()], is_quoted()))
        };
        if !row.may_have_escapes {
            self.borrowed.clear();
            self.borrowed.extend(row.cells.iter().map(|cell| locate(cell).map(|(text, _)| text)));
            return take(&self.borrowed);
        }
        self.unescaped.clear();
        self.spans.clear();
        for cell in &row.cells {
            let span = locate(cell).map(|(text, is_quoted)| {
                let start = self.unescaped.len();
                unescape(text, is_quoted, dialect, &mut self.unescaped);
                start..self.unescaped.len()
            });
            self.spans.push(span);
        }
        let values: Vec<_> = self.spans.iter().map(|span| Some(&self.unescaped[span.clone()?])).collect();
        take(&values);
    }
}

/// Appends the value of a cell that has lost its outer quotes.
pub fn unescape(mut cell: &str, is_quoted: bool, dialect: Dialect, value: &mut String) {
    let Some(quote) = dialect.quote.filter(|_| is_quoted) else { return value.push_str(cell) };
    let escape = if dialect.backslash_escapes { b'\\' } else { quote };
    while let Some(at) = memchr::memchr2(quote, escape, cell.as_bytes()) {
        let (found, next) = (cell.as_bytes()[at], cell.as_bytes().get(at + 1).copied());
        let is_escape = next == Some(quote) || next == Some(found);
        value.push_str(&cell[..at]);
        value.push(char::from(if is_escape { next.unwrap_or(found) } else { found }));
        cell = &cell[at + 1 + usize::from(is_escape)..];
    }
    value.push_str(cell);
}
