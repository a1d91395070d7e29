//! The rows that scanners find, and where they go.

use std::io;

use crate::finding::{Code, Finding};

/// A row of data, or text that stands among the rows. It borrows from the scanner's buffer.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The line that it starts on, counted from 1.
    pub line: u64,
    /// As it stands in the file, without its line end. A row that was assembled from markup gives its JSON.
    pub text: &'a str,
    pub kind: RowKind<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum RowKind<'a> {
    /// Values in the order of the file's fields, without their quotes and escapes. `None` is NULL. There may be
    /// fewer than there are fields, and then the rest are NULL; any beyond the fields are empty.
    Cells(&'a [Option<&'a str>]),
    /// One valid JSON object, whose keys are the file's fields.
    Json(&'a str),
    /// Not data, and no loss: a title, a blank line, a comment or a repeated header.
    Skipped(Code),
    /// Text that cannot be a row, and why: it is malformed, or a total or a trailer.
    Rejected(&'a Finding),
}

/// Takes the rows of a file in order.
pub trait RowSink {
    /// An error ends the scan, and comes back to its caller as it is.
    fn row(&mut self, row: &Row<'_>) -> io::Result<()>;

    /// If not, a scanner may spare itself the unquoting, and give rows without their cells.
    fn reads_cells(&self) -> bool {
        true
    }
}

/// For callers that want only the schema and the counts.
impl RowSink for () {
    fn row(&mut self, _: &Row<'_>) -> io::Result<()> {
        Ok(())
    }

    fn reads_cells(&self) -> bool {
        false
    }
}

/// Stands between a scanner and its sink. It counts the rows, and keeps the sink's first error until the end of
/// the piece, so that scanners have no errors to pass on.
#[derive(Default)]
pub struct Output<'s> {
    sink: Option<&'s mut dyn RowSink>,
    error: Option<io::Error>,
    pub rows: u64,
    pub rejected: u64,
    pub skipped: Vec<Skipped>,
}

/// The lines that were skipped for one reason.
pub struct Skipped {
    pub code: Code,
    pub first_line: u64,
    pub count: u64,
}

impl<'s> Output<'s> {
    pub fn to(sink: &'s mut dyn RowSink) -> Self {
        Self { sink: Some(sink), ..Self::default() }
    }

    /// Whether anybody takes the rows. If not, a scanner can spare itself the work of preparing them.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.sink.is_some()
    }

    /// See [`RowSink::reads_cells`].
    pub fn reads_cells(&self) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.reads_cells())
    }

    /// Lines have no number only in a sample's windows, whose rows nobody takes.
    #[inline]
    pub fn emit(&mut self, line: Option<u64>, text: &str, kind: RowKind<'_>) {
        let (Some(sink), Some(line)) = (&mut self.sink, line) else { return };
        match kind {
            RowKind::Cells(_) | RowKind::Json(_) => self.rows += 1,
            RowKind::Rejected(_) => self.rejected += 1,
            RowKind::Skipped(code) => match self.skipped.iter_mut().find(|skipped| skipped.code == code) {
                Some(skipped) => skipped.count += 1,
                None => self.skipped.push(Skipped { code, first_line: line, count: 1 }),
            },
        }
        if let Err(error) = sink.row(&Row { line, text, kind }) {
            (self.sink, self.error) = (None, Some(error));
        }
    }

    /// The sink's error, if it gave one.
    pub fn status(&mut self) -> io::Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}
