//! Turns a row's cells into the values that were written, by undoing their escapes.

use std::ops::Range;

use super::{
    backslashes::{ESCAPED_NULL, NULL, control_character},
    rows::{Dialect, Row},
};

/// The values of the rows of one piece of text. They borrow from it, unless their row has an escape.
pub struct RowValues<'a> {
    piece: &'a str,
    dialect: Dialect,
    has_escaped_null: bool,
    borrowed: Vec<Option<&'a str>>,
    /// The values of a row with escapes, end to end, and where each is.
    unescaped: String,
    spans: Vec<Option<Range<usize>>>,
}

impl<'a> RowValues<'a> {
    pub fn new(piece: &'a str, dialect: Dialect, has_escaped_null: bool) -> Self {
        Self {
            piece,
            dialect,
            has_escaped_null,
            borrowed: Vec::new(),
            unescaped: String::new(),
            spans: Vec::new(),
        }
    }

    /// Calls `take` with the values of a row that was split from the piece.
    #[inline]
    pub fn of(&mut self, row: &Row<'a>, take: impl FnOnce(&[Option<&str>])) {
        let Self { piece, dialect, has_escaped_null, .. } = *self;
        // Rows are split as bytes, at ASCII characters, so a cell's place in the piece gives it back as text.
        let text_of = |cell: &[u8]| {
            let (span, is_quoted) = dialect.locate(cell, piece.as_bytes());
            let text = &piece[span];
            let is_null = !is_quoted && (text == NULL || (has_escaped_null && text == ESCAPED_NULL));
            (!is_null).then_some((text, is_quoted))
        };
        if !row.may_have_escapes {
            self.borrowed.clear();
            self.borrowed.extend(row.cells.iter().map(|cell| text_of(cell).map(|(text, _)| text)));
            return take(&self.borrowed);
        }
        self.unescaped.clear();
        self.spans.clear();
        for cell in &row.cells {
            let span = text_of(cell).map(|(text, is_quoted)| {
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
    let quote = match dialect.quote {
        Some(quote) if is_quoted => quote,
        None if dialect.backslash_escapes => b'\\',
        _ => return value.push_str(cell),
    };
    let escape = if dialect.backslash_escapes { b'\\' } else { quote };
    while let Some(at) = memchr::memchr2(quote, escape, cell.as_bytes()) {
        let found = cell.as_bytes()[at];
        let meant = match cell.as_bytes().get(at + 1).copied() {
            Some(next) if next == quote || next == found => Some(next.into()),
            _ if found != b'\\' => None,
            Some(next) if next == dialect.delimiter || b"\n\r\"'".contains(&next) => Some(next.into()),
            Some(letter) if !is_quoted => control_character(letter),
            _ => None,
        };
        value.push_str(&cell[..at]);
        value.push(meant.unwrap_or(found.into()));
        cell = &cell[at + 1 + usize::from(meant.is_some())..];
    }
    value.push_str(cell);
}
