//! XML, as Glue ETL reads it: one row for each element of the row tag.
//!
//! This folder and one line in `list.rs` are all that the format needs, so it is the example to follow for another.

mod document;
mod row_json;
mod row_tag;
mod tree;

use std::sync::Arc;

use document::{Document, Failure};
use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use tree::{Node, Tree};

use super::{
    FileFormat, ReadHint, StorageFormat, StoredAs,
    reading::Stop,
    row::Output,
    scanner::{Attempt, Detected, Input, Layout, Outcome, Pass, Scanner, Summary, TextFormat},
    text::Text,
};
use crate::{
    config::reading::Rule,
    finding::{Code, Finding, quoted},
};

pub static FORMAT: TextFormat = TextFormat {
    name: STORAGE.name,
    extensions: &["xml"],
    detect,
    detect_with: |input, rule| match rule {
        Rule::XmlRowTag(tag) => Ok(read(input.text, Some(tag)).unwrap_or_default()),
        _ => Ok(None),
    },
    claims: |input| matches!(read(input.text, None), Ok(Some(_))),
    storage: Some(&STORAGE),
};

/// As a crawler declares it: with no SerDe, since only Glue's own reader takes such a table.
static STORAGE: StorageFormat = StorageFormat {
    name: "xml",
    classes: ["", "", ""],
    parameters: &["rowTag"],
    describe: |values| format!("xml with <{}> rows", values.concat()),
    note: Some((Code::NO_ATHENA_READER, "The table is XML, which only Glue ETL reads.")),
    nested_as_text: true,
    // An element that repeats in one file may happen not to in the next.
    lone_value_as_array: true,
    plain_names: true,
};

/// Holds any declaration, and the white space that some writers put before the first tag.
const START_BYTES: usize = 1024;

/// Tries the row tag of the file's table first.
fn detect(input: &Input) -> Attempt {
    match input.hint {
        ReadHint::StoredAs(stored) if *stored.format == STORAGE => {
            read(input.text, Some(&stored.values.concat())).or_else(|_| read(input.text, None))
        }
        _ => read(input.text, None),
    }
}

fn read(text: &Text, row_tag: Option<&str>) -> Attempt {
    if !starts_with_tag(text) {
        return Ok(None);
    }
    let encoding = declared_encoding(text.raw);
    let (head, ..) = encoding.decode(text.raw);
    let mut document = Document::new(row_tag, Tree::default());
    let scanned = document.scan(&head, text.whole, &mut Output::default());
    let tree = &document.tree;
    let is_html = row_tag.is_none() && tree.root().is_some_and(|root| root.tag.eq_ignore_ascii_case("html"));
    if is_html || !(document.is_xml || matches!(scanned, Err(Failure::Limit(_)))) {
        return Ok(None);
    }
    scanned.map_err(Finding::from)?;
    let (row, row_tag) = match row_tag {
        Some(tag) => (tree.root(), tag),
        None => match row_tag::find(tree) {
            Some(row) if tree.paths_to(&row.tag) == 1 => (Some(row), &row.tag[..]),
            // A row is any element of the tag, wherever it stands, so the document is read again for them all.
            Some(row) => return read(text, Some(&row.tag)),
            None => return Err(Finding::new(Code::NO_ROW_TAG, "The XML document has no elements.").into()),
        },
    };
    let summary = summary(tree, row, row_tag)?;
    let layout = XmlLayout { row_tag: row_tag.to_owned(), encoding, shape: None };
    Ok(Some(Detected { layout: Arc::new(layout), summary }))
}

fn starts_with_tag(text: &Text) -> bool {
    // Syslog starts with a number between angle brackets.
    let starts_like =
        matches!(text.head.trim_ascii_start().as_bytes(), [b'<', next, ..] if !next.is_ascii_digit());
    // Exports of share prices start with `<DATE>,<OPEN>`.
    let is_header = || {
        let after_tag = text.head.split_once('>').map_or("", |(_, after)| after);
        after_tag.starts_with([',', ';', '|']) || (after_tag.starts_with('\t') && text.name.is_csv())
    };
    starts_like && !is_header()
}

/// What the document declares, which a byte order mark overrides.
fn declared_encoding(bytes: &[u8]) -> &'static Encoding {
    let (start, ..) = UTF_8.decode(bytes.get(..START_BYTES).unwrap_or(bytes));
    let declared = match quick_xml::Reader::from_str(start.trim_start()).read_event() {
        Ok(Event::Decl(declaration)) => {
            declaration.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes()))
        }
        _ => None,
    };
    // Text that is legible this far is not UTF-16, though .NET often says so.
    declared.map_or(UTF_8, Encoding::output_encoding)
}

fn summary(tree: &Tree, row: Option<&Node>, row_tag: &str) -> Result<Summary, Stop> {
    let Some(row) = row else {
        let message = format!("The XML document has no element {}.", quoted(row_tag));
        return Err(Finding::new(Code::NO_ROW_TAG, message).into());
    };
    let fields = tree.fields(row).map_err(|error| Finding::from(Failure::Limit(error)))?;
    if fields.is_empty() {
        return Err(Stop::Empty);
    }
    Ok(Summary {
        file_format: FileFormat::StoredAs(StoredAs { format: &STORAGE, values: vec![row_tag.to_owned()] }),
        fields,
        findings: Vec::new(),
        certainty: 1.0,
        reason: format!("XML with a row for each {} element", quoted(row_tag)),
    })
}

#[derive(Debug)]
struct XmlLayout {
    row_tag: String,
    encoding: &'static Encoding,
    /// The tree of all the rows. Whether an element is an array depends on every row, so a copy reads the file
    /// once for this before it gives any.
    shape: Option<Tree>,
}

impl Layout for XmlLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let document = match &self.shape {
            Some(shape) => Document::new(Some(&self.row_tag), shape.clone()).giving_rows(),
            None => Document::new(Some(&self.row_tag), Tree::default()),
        };
        Box::new(XmlScanner { layout: self, pass, document })
    }

    fn declared_encoding(&self) -> Option<&'static Encoding> {
        Some(self.encoding)
    }
}

struct XmlScanner<'l> {
    layout: &'l XmlLayout,
    pass: Pass,
    document: Document<'l>,
}

impl Scanner for XmlScanner<'_> {
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop> {
        Ok(self.document.scan(piece, is_last, output).map_err(Finding::from)?)
    }

    fn finish(self: Box<Self>) -> Result<Outcome, Stop> {
        let (XmlLayout { row_tag, encoding, shape }, tree) = (self.layout, self.document.tree);
        if self.pass.is_for_copy() && shape.is_none() {
            let layout = XmlLayout { row_tag: row_tag.clone(), encoding, shape: Some(tree) };
            return Ok(Outcome::Again(Arc::new(layout)));
        }
        summary(&tree, tree.root(), row_tag).map(Outcome::Done)
    }
}
