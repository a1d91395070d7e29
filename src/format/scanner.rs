//! What a text format implements.
//!
//! A [`TextFormat`] looks at the head of a file and, if the file is of its kind, settles a [`Layout`]: for CSV,
//! the delimiter, the quoting and the header. The layout starts a [`Scanner`] for each pass over the file. The
//! scanner is fed the text piece by piece, gives rows to an [`Output`], and keeps the statistics of its columns.

use std::{fmt::Debug, sync::Arc};

use encoding_rs::Encoding;

use super::{FileField, FileFormat, ReadHint, StorageFormat, reading::Stop, row::Output, text::Text};
use crate::{
    config::reading::{ReadOptions, Rule},
    finding::Finding,
};

/// An entry in the list of text formats.
pub struct TextFormat {
    /// Its name in a source's `formats`, and in a verdict.
    pub name: &'static str,
    /// Lower-case extensions that show a file to be text before it is read.
    pub extensions: &'static [&'static str],
    pub detect: fn(&Input) -> Attempt,
    /// Tries a source's `[[classifier]]` entry, if its rule is one that this format understands.
    pub detect_with: fn(&Input, &Rule) -> Attempt,
    /// Whether the file is of this format beyond doubt, so that no other may take it. JSON has commas, but is
    /// not CSV just because `formats` leaves JSON out.
    pub claims: fn(&Input) -> bool,
    /// How its tables are declared, unless `crate::hive` has a SerDe for it.
    pub storage: Option<&'static StorageFormat>,
}

impl TextFormat {
    /// A format with nothing but a name and a way to detect it.
    pub const fn new(name: &'static str, detect: fn(&Input) -> Attempt) -> Self {
        Self { name, extensions: &[], detect, detect_with: |_, _| Ok(None), claims: |_| false, storage: None }
    }
}

/// What detection goes by.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a Text<'a>,
    pub options: &'a ReadOptions,
    pub hint: &'a ReadHint,
    /// Whether the rows go into a copy, which can unpack what an engine would read as it stands.
    pub for_copy: bool,
}

/// `None` when the file is not of the format's kind.
pub type Attempt = Result<Option<Detected>, Stop>;

/// How to read a file, and what its sample holds when read that way.
pub struct Detected {
    pub layout: Arc<dyn Layout>,
    pub summary: Summary,
}

/// Why a file is being scanned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// To learn how engines would read the file, from its head and two windows.
    Sample,
    /// The same, from all of it.
    Check,
    /// To learn the columns of a copy. Rows that it leaves out must not count, and no number of them ends the scan.
    Infer,
    /// To write the copy. It gives the same rows as `Infer`, and needs no statistics.
    Write,
}

impl Pass {
    pub fn is_for_copy(self) -> bool {
        matches!(self, Self::Infer | Self::Write)
    }
}

/// Everything that is settled about a file before its rows are read.
pub trait Layout: Debug + Send + Sync {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_>;

    /// The encoding that the file declares, in a format whose readers honour that.
    fn declared_encoding(&self) -> Option<&'static Encoding> {
        None
    }
}

/// One pass over a file.
pub trait Scanner {
    /// Reads the whole rows at the start of `piece`, and returns how many bytes they took. The rest comes again at
    /// the start of the next piece. A piece never ends between the CR and the LF of a line end.
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop>;

    /// Reads whole lines from later in the file, if the format can tell where a row starts in them.
    fn scan_window(&mut self, _window: &str, _reaches_end: bool) -> Result<(), Stop> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Outcome, Stop>;
}

pub enum Outcome {
    Done(Summary),
    /// The rows showed the layout to be wrong, so the file is to be read again with this one. A scanner must not
    /// return to a layout that it has tried.
    Again(Arc<dyn Layout>),
}

/// What a pass found.
#[derive(Debug)]
pub struct Summary {
    pub file_format: FileFormat,
    pub fields: Vec<FileField>,
    /// What engines would misread in the file as it stands.
    pub findings: Vec<Finding>,
    /// The share of the rows that fit; 1 is certain.
    pub certainty: f64,
    /// Why the file is taken for this format.
    pub reason: String,
}

/// Scans a sample under a layout.
pub fn scan_sample(layout: impl Layout + 'static, text: &Text) -> Result<Detected, Stop> {
    let mut layout: Arc<dyn Layout> = Arc::new(layout);
    loop {
        let mut scanner = layout.scanner(Pass::Sample);
        scanner.scan(&text.head, text.whole, &mut Output::default())?;
        for (index, window) in text.windows.iter().enumerate() {
            scanner.scan_window(window, index + 1 == text.windows.len())?;
        }
        match scanner.finish()? {
            Outcome::Done(summary) => return Ok(Detected { layout, summary }),
            Outcome::Again(revised) => layout = revised,
        }
    }
}
