//! Whether the backslashes of a file are text or escapes.
//!
//! Two kinds of writer escape with a backslash. Spark does so only inside quotes: `"say \"no\""`, but `C:\temp`.
//! Redshift, Snowflake, Postgres and MySQL can do without quotes, and then escape everywhere: `Doe\, J`, `C:\\temp`.

use super::rows::{Dialect, Row};

/// How Hive, Redshift, Postgres and MySQL write NULL.
pub const NULL: &str = "\\N";
/// How Snowflake does, because it escapes that backslash too.
pub const ESCAPED_NULL: &str = "\\\\N";

/// What followed the backslashes so far, if they are taken for escapes in a file without quotes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backslashes {
    pub null: bool,
    pub escaped_null: bool,
    doubled: bool,
    quote: bool,
    /// A delimiter or a line end.
    pub separator: bool,
    /// One of the letters by which Postgres writes a control character, as in `\n`. SerDes do not undo these.
    pub control: bool,
    /// Something that no writer escapes, as in `C:\Users`. One is enough to show that backslashes are text.
    pub unexplained: bool,
}

impl Backslashes {
    /// Adds those of one row, as it stands in the file.
    pub fn add(&mut self, row: &[u8], delimiter: u8) {
        let mut from = 0;
        while let Some(at) = row.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)).map(|at| from + at)
        {
            let is_cell = |marker: &str| {
                let after = row[at..].strip_prefix(marker.as_bytes());
                (at == 0 || row[at - 1] == delimiter)
                    && after.is_some_and(|after| after.first().is_none_or(|&next| next == delimiter))
            };
            *match row.get(at + 1) {
                _ if is_cell(NULL) => &mut self.null,
                _ if is_cell(ESCAPED_NULL) => &mut self.escaped_null,
                Some(b'\\') => &mut self.doubled,
                Some(b'"' | b'\'') => &mut self.quote,
                None | Some(b'\n' | b'\r') => &mut self.separator,
                Some(&next) if next == delimiter => &mut self.separator,
                Some(&next) if control_character(next).is_some() => &mut self.control,
                Some(_) => &mut self.unexplained,
            } = true;
            from = at + 2;
        }
    }

    /// Whether NULLs show the file to come from a database that escapes. `\N` alone does not, since Hive writes it
    /// without escaping anything, and `C:\new` must stay as it is.
    pub fn prove_escapes(&self) -> bool {
        !self.unexplained && (self.escaped_null || (self.null && self.doubled))
    }

    pub fn may_escape_quotes(&self) -> bool {
        self.quote
    }

    /// How the file writes NULL, if it has any.
    pub fn null_marker(&self, has_escaped_null: bool) -> Option<&'static str> {
        if has_escaped_null { Some(ESCAPED_NULL) } else { self.null.then_some(NULL) }
    }

    /// Whether the values would differ if the backslashes were escapes, and nothing rules that out.
    pub fn may_be_escapes(&self) -> bool {
        !self.unexplained && (self.doubled || self.separator)
    }
}

/// The character that Postgres means by a backslash and this letter.
pub fn control_character(letter: u8) -> Option<char> {
    Some(match letter {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'v' => '\u{b}',
        _ => return None,
    })
}

/// Whether OpenCSVSerde, with backslash as its escape, would drop one that belongs to a value of the row. It keeps
/// only those that are doubled, and Spark doubles none outside quotes.
pub fn are_dropped(row: &Row, text: &[u8], dialect: Dialect) -> bool {
    row.cells.iter().any(|cell| {
        let mut bytes = cell.iter();
        while bytes.any(|&byte| byte == b'\\') {
            let is_escape =
                |&next: &u8| next == b'\\' || next == dialect.delimiter || Some(next) == dialect.quote;
            if !dialect.locate(cell, text).1 || !bytes.next().is_some_and(is_escape) {
                return true;
            }
        }
        false
    })
}
