//! Reads a text file from start to end, in memory that does not depend on its size.
//!
//! Both entry points take `open`, which gives the decompressed bytes from the start. It is called again when a
//! late row shows that the file must be read another way, as the first `\"` does. An error of the reader or of
//! the sink comes back as it is.

use std::{
    io::{self, Read},
    sync::Arc,
};

use encoding_rs::{Encoding, UTF_8};

use super::{
    FileSchema, ReadHint, Reading, RowSink,
    chain::{self, Winner},
    lines,
    name::Name,
    pieces::{Halt, Pieces},
    reading::Stop,
    row::{Output, Skipped},
    sample::HEAD_SIZES,
    scanner::{Input, Layout, Outcome, Pass},
    text::{Excerpt, Text},
};
use crate::{
    config::reading::ReadOptions,
    finding::{Code, Finding},
};

/// How engines would read the file in place: what [`super::read`] says of a sample, but of every row.
pub fn check_text<R: Read>(
    file_name: &str,
    mut open: impl FnMut() -> io::Result<R>,
    options: &ReadOptions,
    hint: &ReadHint,
) -> io::Result<Reading> {
    let mut check = || {
        let (mut winner, head) = detect(file_name, open()?, options, hint, false)?;
        let mut head = Some(head);
        loop {
            let reader = head.take().map_or_else(|| open().map(replay_nothing), Ok)?;
            let layout = &winner.detected.layout;
            let mut pieces = match (layout.declared_encoding(), options.charset()) {
                (None, Some(charset)) => Pieces::configured(reader, charset),
                (declared, _) => Pieces::new(reader, declared.unwrap_or(UTF_8)),
            };
            let mut scanner = layout.scanner(Pass::Check);
            while pieces.feed(&mut *scanner, &mut Output::default())? {}
            match scanner.finish()? {
                Outcome::Again(revised) => winner.detected.layout = revised,
                Outcome::Done(summary) => {
                    winner.detected.summary = summary;
                    return Ok(winner.into_schema(&pieces.decoded(), true));
                }
            }
        }
    };
    match check() {
        Ok(schema) => Ok(Reading::FileSchema(schema)),
        Err(Halt::Stop(stop)) => Ok(stop.into()),
        Err(Halt::Io(error)) => Err(error),
    }
}

/// What [`scan_text`] made of a file.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "there is one for each file")]
pub enum Scanned<S> {
    /// With a sink that has seen exactly the rows that [`TextFile::read_rows`] gives.
    Rows(TextFile, S),
    Empty,
    Unreadable(Finding),
}

/// A text file whose rows can be copied.
#[derive(Clone, Debug)]
pub struct TextFile {
    /// The fields of the rows of data. Its findings are about reading the file in place.
    pub schema: FileSchema,
    pub rows: u64,
    pub rejected: u64,
    /// What a copy leaves out, and what was guessed.
    pub notes: Vec<Finding>,
    layout: Arc<dyn Layout>,
    encoding: &'static Encoding,
}

/// The first pass of a copy, which settles how to read the rows and finds their fields.
///
/// The text must be UTF-8, unless it has a byte order mark or declares its encoding; `csv.encoding` is for the
/// caller to apply. Other bytes give `not-utf8`.
pub fn scan_text<R: Read, S: RowSink>(
    file_name: &str,
    mut open: impl FnMut() -> io::Result<R>,
    options: &ReadOptions,
    hint: &ReadHint,
    mut new_sink: impl FnMut() -> S,
) -> io::Result<Scanned<S>> {
    let mut scan = || {
        let (mut winner, head) = detect(file_name, open()?, options, hint, true)?;
        let (mut head, mut encoding) = (Some(head), UTF_8);
        loop {
            let reader = head.take().map_or_else(|| open().map(replay_nothing), Ok)?;
            let (layout, mut sink) = (winner.detected.layout.clone(), new_sink());
            let (mut pieces, mut output) = (Pieces::new(reader, encoding), Output::to(&mut sink));
            let mut scanner = layout.scanner(Pass::Infer);
            while pieces.feed(&mut *scanner, &mut output)? && !pieces.decoded().is_malformed {}
            let decoded = pieces.decoded();
            if decoded.is_malformed {
                // A declaration is believed only now, because the caller may have decoded the text already.
                match layout.declared_encoding() {
                    Some(declared) if declared != encoding => encoding = declared,
                    _ => return Err(Stop::from(decoded.not_utf8()).into()),
                }
                continue;
            }
            match scanner.finish()? {
                Outcome::Again(revised) => winner.detected.layout = revised,
                Outcome::Done(summary) => {
                    let guesses =
                        summary.findings.iter().filter(|finding| KEPT_NOTES.contains(&finding.code));
                    let notes = guesses.cloned().chain(output.skipped.iter().map(left_out)).collect();
                    let (rows, rejected) = (output.rows, output.rejected);
                    winner.detected.summary = summary;
                    let schema = winner.into_schema(&decoded, true);
                    return Ok((TextFile { schema, rows, rejected, notes, layout, encoding }, sink));
                }
            }
        }
    };
    match scan() {
        Ok((file, sink)) => Ok(Scanned::Rows(file, sink)),
        Err(Halt::Io(error)) => Err(error),
        Err(Halt::Stop(stop)) => Ok(match Reading::from(stop) {
            Reading::Unreadable(finding) => Scanned::Unreadable(finding),
            _ => Scanned::Empty,
        }),
    }
}

impl TextFile {
    /// The second pass of a copy. `text` must be the bytes that [`scan_text`] read.
    pub fn read_rows(&self, text: impl Read, sink: &mut dyn RowSink) -> io::Result<()> {
        let (mut pieces, mut output) = (Pieces::new(text, self.encoding), Output::to(sink));
        let mut scanner = self.layout.scanner(Pass::Write);
        loop {
            match pieces.feed(&mut *scanner, &mut output) {
                Ok(true) => {}
                Ok(false) if (output.rows, output.rejected) == (self.rows, self.rejected) => return Ok(()),
                Err(Halt::Io(error)) => return Err(error),
                Ok(false) | Err(Halt::Stop(_)) => {
                    return Err(io::Error::other("the file changed between two passes over it"));
                }
            }
        }
    }
}

/// Notes that are as true of a copy as of its original.
const KEPT_NOTES: [Code; 5] =
    [Code::HEADER_GUESSED, Code::SPACED_DELIMITER, Code::ESCAPE_GUESSED, Code::ROW_NAMES, Code::SHORT_ROWS];

fn left_out(&Skipped { code, first_line, count }: &Skipped) -> Finding {
    let what = match code {
        Code::BLANK_LINES => "is blank",
        Code::REPEATED_HEADER => "repeats the header",
        Code::COMMENT_LINES => "is a comment",
        _ => "stands above the table",
    };
    let others = match count {
        1 => String::new(),
        _ => format!(", with {} more like it", count - 1),
    };
    lines::finding(code, Some(first_line), format!("{what}, and is left out of the copy{others}"))
        .with_fix("Nothing, unless these lines are data.")
        .into_note()
}

/// A reader with the bytes that detection took from it put back in front.
type Replay<R> = io::Chain<io::Cursor<Vec<u8>>, R>;

fn replay_nothing<R: Read>(reader: R) -> Replay<R> {
    io::Cursor::new(Vec::new()).chain(reader)
}

/// Detects the format from the same head as a sample has.
fn detect<R: Read>(
    file_name: &str,
    mut reader: R,
    options: &ReadOptions,
    hint: &ReadHint,
    for_copy: bool,
) -> Result<(Winner, Replay<R>), Halt> {
    let mut head = Vec::new();
    for (index, size) in HEAD_SIZES.into_iter().enumerate() {
        (&mut reader).take((size + 1 - head.len()) as u64).read_to_end(&mut head)?;
        let (whole, last_try) = (head.len() <= size, index + 1 == HEAD_SIZES.len());
        let excerpt = Excerpt { name: Name::new(file_name), parts: &[&head], whole, last_try };
        let charset = if for_copy { None } else { options.charset() };
        let detected = Text::decode(excerpt, charset)
            .and_then(|text| chain::detect(&Input { text: &text, options, hint, for_copy }));
        match detected {
            Ok(winner) => return Ok((winner, io::Cursor::new(head).chain(reader))),
            Err(Stop::Grow) => {}
            Err(stop) => return Err(stop.into()),
        }
    }
    Err(Stop::Grow.into())
}
