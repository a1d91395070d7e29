//! Splits delimited text into rows and cells.
//!
//! The `csv` crate gives the values and hides how they were quoted. Here that is the question: whether a file
//! needs OpenCSVSerde, and whether that SerDe would read it. The crate also lets one unclosed quote swallow the
//! rest of the file, where this costs only its own row.

use memchr::{memchr, memchr2, memchr3};

use super::stops::Stops;
use crate::{
    finding::quoted,
    format::{MAX_RECORD_BYTES, lines},
    schema::MAX_FIELDS,
};

/// Where the text ends, which decides what to make of a quote that is still open there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    File,
    Sample,
    /// More of the file follows.
    Piece,
}

impl Ending {
    /// How long a value may be and still be taken for one that the end of the text cut in two.
    fn longest_cut_value(self) -> usize {
        match self {
            Self::File => 0,
            Self::Sample => 256 * 1024,
            Self::Piece => MAX_RECORD_BYTES - MAX_RECORD_BYTES / 10,
        }
    }
}

/// A delimiter as a message shows it.
pub fn shown(delimiter: u8) -> String {
    quoted(char::from(delimiter).encode_utf8(&mut [0; 4]))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Whether a quote inside a quoted value is written `\"`, as Spark does, rather than doubled. Without a quote
    /// character, a backslash protects whatever follows it in any cell.
    pub backslash_escapes: bool,
    /// Whether runs of the delimiter count as one, as in columns aligned with spaces.
    pub aligned: bool,
}

impl Dialect {
    pub fn new(delimiter: u8, quote: Option<u8>) -> Self {
        Self { delimiter, quote, backslash_escapes: false, aligned: false }
    }

    pub fn escaped_everywhere(self) -> Self {
        Self { quote: None, backslash_escapes: true, ..self }
    }

    pub fn escapes_everywhere(self) -> bool {
        self.backslash_escapes && self.quote.is_none()
    }

    /// Where a cell stands in the text that it was split from, and whether it was in quotes.
    #[inline]
    pub fn locate(self, cell: &[u8], text: &[u8]) -> (std::ops::Range<usize>, bool) {
        let start = cell.as_ptr().addr() - text.as_ptr().addr();
        (start..start + cell.len(), start > 0 && Some(text[start - 1]) == self.quote)
    }
}

/// How the quote character is used, counted in cells.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quoting {
    pub quoted: usize,
    /// Quoted, and holding a delimiter or a line end.
    pub needed: usize,
    pub multiline: usize,
    /// Not quoted, yet holding the character.
    pub stray: usize,
    /// Stray, with a quote at its start that nothing closes.
    pub unclosed: usize,
}

impl std::ops::AddAssign for Quoting {
    fn add_assign(&mut self, other: Self) {
        self.quoted += other.quoted;
        self.needed += other.needed;
        self.multiline += other.multiline;
        self.stray += other.stray;
        self.unclosed += other.unclosed;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Row<'a> {
    /// Without their outer quotes. At most one more than [`MAX_FIELDS`].
    pub cells: Vec<&'a [u8]>,
    pub quoting: Quoting,
    /// Where the row starts: in bytes, and in lines before it.
    pub offset: usize,
    pub lines_before: u64,
    /// Where its last cell ends.
    pub end: usize,
    /// If not, every cell is its own value.
    pub may_have_escapes: bool,
}

impl<'a> Row<'a> {
    /// How many cells there are up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| is_filled(cell)).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| is_filled(cell)).count()
    }

    pub fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|cell| cell.starts_with(b"#"))
    }

    #[inline]
    fn push(&mut self, cell: &'a [u8]) {
        if self.cells.len() <= MAX_FIELDS {
            self.cells.push(cell);
        }
    }
}

#[inline]
pub fn is_filled(cell: &[u8]) -> bool {
    !cell.trim_ascii_start().is_empty()
}

pub struct Rows<'a> {
    text: &'a [u8],
    /// Where the next row starts.
    at: usize,
    stops: Stops<'a>,
    lines: u64,
    dialect: Dialect,
    ending: Ending,
}

enum Closing {
    /// After a value of this length.
    At(usize),
    Misplaced,
    Missing,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a [u8], dialect: Dialect, ending: Ending) -> Self {
        let special = dialect.quote.unwrap_or(if dialect.backslash_escapes { b'\\' } else { b'\n' });
        let stops = Stops::new(text, [dialect.delimiter, b'\n', b'\r', special]);
        Self { text, at: 0, stops, lines: 0, dialect, ending }
    }

    /// How many bytes and lines the rows so far have taken.
    pub fn progress(&self) -> (usize, u64) {
        (self.at, self.lines)
    }

    /// Fills `row` with the next row; false when there is none.
    pub fn read(&mut self, row: &mut Row<'a>) -> bool {
        let (text, mut start) = (self.text, self.at);
        if start >= text.len() {
            return false;
        }
        row.cells.clear();
        (row.quoting, row.offset, row.lines_before) = (Quoting::default(), start, self.lines);
        row.may_have_escapes = false;
        let end = loop {
            let stop = self.stops.take();
            let end = match text.get(stop) {
                Some(&quote) if !self.ends_cell(quote) => self.take_cell_with_quote(start, stop, quote, row),
                _ => {
                    row.push(&text[start..stop]);
                    Some(stop)
                }
            };
            match end {
                Some(end) if text.get(end) == Some(&self.dialect.delimiter) => start = end + 1,
                Some(end) => break end,
                None => {
                    // The row is left for the next piece, and nothing more is read from this one.
                    (self.text, self.lines) = (&text[..self.at], row.lines_before);
                    return false;
                }
            }
        };
        if self.dialect.aligned {
            row.cells.retain(|cell| !cell.is_empty());
        }
        row.end = end;
        self.at = end + lines::end_length(&text[end..]);
        // The LF of a CRLF is a stop too.
        if self.at > end + 1 {
            self.stops.take();
        }
        self.lines += 1;
        true
    }

    #[inline]
    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.dialect.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Returns where the cell ends, having taken that stop; `None` when the text ends inside it.
    fn take_cell_with_quote(
        &mut self,
        start: usize,
        first_quote: usize,
        quote: u8,
        row: &mut Row<'a>,
    ) -> Option<usize> {
        if self.dialect.quote.is_none() {
            return self.take_escaped_cell(start, first_quote, row);
        }
        // Nearly every one is a whole value in quotes, with no quote or line end inside.
        if first_quote == start && !self.dialect.backslash_escapes {
            let (mut close, mut needed) = (self.stops.take(), false);
            while self.text.get(close) == Some(&self.dialect.delimiter) {
                (close, needed) = (self.stops.take(), true);
            }
            if self.text.get(close) == Some(&quote)
                && self.text.get(close + 1).is_none_or(|&next| self.ends_cell(next))
            {
                row.quoting.quoted += 1;
                row.quoting.needed += usize::from(needed);
                row.push(&self.text[start + 1..close]);
                return Some(self.stops.take());
            }
        }
        let rest = self.take_awkward_cell(&self.text[start..], quote, row)?;
        self.stops.seek(self.text.len() - rest.len());
        Some(self.stops.take())
    }

    /// The same for a cell with a backslash at `at`, in a file that escapes instead of quoting.
    fn take_escaped_cell(&mut self, start: usize, mut at: usize, row: &mut Row<'a>) -> Option<usize> {
        let text = self.text;
        while text.get(at) == Some(&b'\\') {
            // Redshift escapes the CR and the LF of a line end each on its own.
            if let Some(b'\n' | b'\r') = text.get(at + 1) {
                row.quoting.multiline += 1;
                self.lines += u64::from(lines::end_length(&text[at + 1..]) == 1);
            }
            self.stops.seek(at + 2);
            at = self.stops.take();
        }
        if at == text.len() && self.ending != Ending::File {
            return None;
        }
        row.may_have_escapes = true;
        row.push(&text[start..at]);
        Some(at)
    }

    /// Returns what follows the cell that `text` starts with.
    fn take_awkward_cell(&mut self, text: &'a [u8], quote: u8, row: &mut Row<'a>) -> Option<&'a [u8]> {
        let opened = self.unpadded(text).strip_prefix(&[quote]);
        match opened.map(|inside| (inside, self.closing(inside, quote))) {
            Some((inside, Closing::At(length))) => {
                let value = &inside[..length];
                row.quoting.quoted += 1;
                row.may_have_escapes = true;
                if self.cell_length(value) < length {
                    let ends = lines::count_ends(value);
                    row.quoting.needed += 1;
                    row.quoting.multiline += usize::from(ends > 0);
                    self.lines += ends;
                }
                row.push(value);
                // OpenCSVSerde takes a closing quote for text if spaces follow it.
                let rest = self.unpadded(&inside[length + 1..]);
                row.quoting.stray += usize::from(rest.len() < inside.len() - length - 1);
                Some(rest)
            }
            Some((inside, Closing::Missing)) if inside.len() < self.ending.longest_cut_value() => None,
            _ => {
                let (cell, rest) = text.split_at(self.cell_length(text));
                let quotes = cell.iter().filter(|&&byte| byte == quote).count();
                row.quoting.stray += usize::from(quotes > 0);
                row.quoting.unclosed += usize::from(opened.is_some() && quotes % 2 == 1);
                row.push(cell);
                Some(rest)
            }
        }
    }

    #[inline]
    fn unpadded(&self, mut text: &'a [u8]) -> &'a [u8] {
        while self.dialect.delimiter != b' '
            && let [b' ', rest @ ..] = text
        {
            text = rest;
        }
        text
    }

    #[inline]
    fn cell_length(&self, text: &[u8]) -> usize {
        memchr3(self.dialect.delimiter, b'\n', b'\r', text).unwrap_or(text.len())
    }

    #[inline]
    fn closing(&self, inside: &'a [u8], quote: u8) -> Closing {
        let mut from = 0;
        while let Some(rest) = inside.get(from..) {
            let found = if self.dialect.backslash_escapes {
                memchr2(quote, b'\\', rest)
            } else {
                memchr(quote, rest)
            };
            let Some(at) = found.map(|found| from + found) else { break };
            match inside.get(at + 1) {
                _ if inside[at] != quote => from = at + 2,
                Some(&next) if next == quote => from = at + 2,
                _ if self.unpadded(&inside[at + 1..]).first().is_some_and(|&next| !self.ends_cell(next)) => {
                    return Closing::Misplaced;
                }
                _ => return Closing::At(at),
            }
        }
        Closing::Missing
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        let mut row = Row::default();
        self.read(&mut row).then_some(row)
    }
}
