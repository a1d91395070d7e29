//! Reads a document piece by piece, and adds its elements to a tree.

use std::borrow::Cow;

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesRef, BytesStart, Event},
};

use super::{
    row_json::RowJson,
    tree::{DOCUMENT, Tree, is_tagged},
};
use crate::{
    finding::{Code, Finding},
    format::{MAX_RECORD_BYTES, RowKind, binary::error::DecodeError, row::Output},
    schema::MAX_DEPTH,
};

/// How deep elements may nest, counting those around the rows.
const MAX_OPEN: usize = 16 * MAX_DEPTH;

/// Why a scan stopped before the end.
pub enum Failure {
    Malformed { why: &'static str, line: u64 },
    Limit(DecodeError),
}

impl From<DecodeError> for Failure {
    fn from(error: DecodeError) -> Self {
        Self::Limit(error)
    }
}

impl From<Failure> for Finding {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Limit(error) => error.in_part("XML document"),
            Failure::Malformed { why, line } => {
                let message = format!("The XML document is damaged at line {line}: {why}.");
                Finding::new(Code::CORRUPT_FILE, message).at_line(line)
            }
        }
    }
}

pub struct Document<'a> {
    /// Of the rows if there is a row tag, and else of the whole document.
    pub tree: Tree,
    /// Whether a declaration or a whole element has shown the text to be XML.
    pub is_xml: bool,
    row_tag: Option<&'a str>,
    /// The names of all open elements, end to end, and where each starts. The parser would check end tags
    /// itself, but it sees only one piece.
    names: String,
    name_starts: Vec<usize>,
    /// The open elements that belong to the tree: each one's node, and where its own text starts in `text`.
    open: Vec<(usize, usize)>,
    text: String,
    line: u64,
    /// The row that is being read and its first line, when rows are to be given.
    row: Option<(RowJson, u64)>,
}

impl<'a> Document<'a> {
    pub fn new(row_tag: Option<&'a str>, tree: Tree) -> Self {
        Self {
            tree,
            is_xml: false,
            row_tag,
            names: String::new(),
            name_starts: Vec::new(),
            open: Vec::new(),
            text: String::new(),
            line: 1,
            row: None,
        }
    }

    pub fn giving_rows(self) -> Self {
        Self { row: Some((RowJson::default(), 1)), ..self }
    }

    /// Returns how many bytes were read, which leaves out any markup that the piece cuts.
    pub fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Failure> {
        let piece = if is_last { piece } else { &piece[..piece.rfind('>').map_or(0, |last| last + 1)] };
        // The parser drops U+FEFF at the start of its input, and leaves it out of its positions.
        let text = piece.trim_start_matches('\u{feff}');
        self.add_text(&piece[..piece.len() - text.len()])?;
        let mut reader = Reader::from_str(text);
        let config = reader.config_mut();
        (config.check_end_names, config.allow_unmatched_ends) = (false, true);
        let mut read = 0;
        loop {
            let event = reader.read_event();
            let position = (reader.buffer_position() as usize).min(text.len());
            if event.is_err() && !is_last && position == text.len() {
                return Ok(piece.len() - text.len() + read);
            }
            self.line += memchr::memchr_iter(b'\n', &text.as_bytes()[read..position]).count() as u64;
            read = position;
            match event.map_err(|error| self.malformed(describe(&error)))? {
                Event::Start(element) => self.start(&element)?,
                Event::End(element) => self.end(element.name().0, output)?,
                Event::Empty(element) => {
                    self.start(&element)?;
                    self.end(element.name().0, output)?;
                }
                Event::Text(text) if self.name_starts.is_empty() && !text.trim().is_empty() => {
                    return Err(self.malformed("there is text outside the root element"));
                }
                Event::Text(text) => self.add_text(&text.xml10_content())?,
                Event::CData(text) => self.add_text(&text.xml10_content())?,
                Event::GeneralRef(entity) => self.add_text(&resolve(&entity))?,
                Event::Decl(_) => self.is_xml = true,
                Event::Comment(_) | Event::PI(_) | Event::DocType(_) => {}
                Event::Eof if is_last && !self.name_starts.is_empty() => {
                    return Err(self.malformed("it ends inside an element"));
                }
                Event::Eof => return Ok(piece.len()),
            }
        }
    }

    fn malformed(&self, why: &'static str) -> Failure {
        Failure::Malformed { why, line: self.line }
    }

    fn start(&mut self, element: &BytesStart) -> Result<(), Failure> {
        if !element.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(self.malformed("an element's name does not start with a letter"));
        }
        if self.name_starts.len() == MAX_OPEN || self.names.len() > MAX_RECORD_BYTES {
            return Err(DecodeError::TooDeep.into());
        }
        self.name_starts.push(self.names.len());
        self.names.push_str(element.name().0);
        if self.open.is_empty() && self.row_tag.is_some_and(|tag| !is_tagged(element.name(), tag)) {
            return Ok(());
        }
        let parent = self.open.last().map_or(DOCUMENT, |(node, _)| *node);
        let node = self.tree.add_element(parent, element.name(), self.open.len())?;
        self.open.push((node, self.text.len()));
        if let Some((row, first_line)) = &mut self.row {
            if self.open.len() == 1 {
                *first_line = self.line;
            }
            row.open(node)?;
        }
        for attribute in element.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| self.malformed("an attribute is not of the form name=\"value\""))?;
            let key = attribute.key;
            if key.as_namespace_binding().is_none() && !key.0.starts_with("xsi:") {
                let child = self.tree.add_attribute(node, key, self.open.len())?;
                let value =
                    attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or(attribute.value.clone());
                self.tree.observe(child, value.trim(), self.line);
                if let Some((row, _)) = &mut self.row {
                    row.open(child)?;
                    row.close(value.trim());
                }
            }
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) -> Result<(), Failure> {
        let Some(&(_, start)) = self.open.last() else { return Ok(()) };
        // Values are trimmed in the end. Doing it now keeps the indentation between children from piling up.
        self.text.push_str(if self.text.len() == start { text.trim_start() } else { text });
        if self.text.len() > MAX_RECORD_BYTES {
            return Err(DecodeError::TooLong(MAX_RECORD_BYTES).into());
        }
        Ok(())
    }

    fn end(&mut self, name: &str, output: &mut Output) -> Result<(), Failure> {
        match self.name_starts.pop() {
            Some(start) if self.names[start..] == *name => self.names.truncate(start),
            _ => return Err(self.malformed("an end tag does not match its start tag")),
        }
        self.is_xml = true;
        let Some((node, start)) = self.open.pop() else { return Ok(()) };
        let value = self.text[start..].trim_end();
        self.tree.observe(node, value, self.line);
        if let Some((row, first_line)) = &mut self.row {
            row.close(value);
            if self.open.is_empty() {
                let json = row.finish(&self.tree);
                output.emit(Some(*first_line), json, RowKind::Json(json));
            }
        }
        self.text.truncate(start);
        Ok(())
    }
}

/// Entities that a DTD defines are never expanded, since they can grow without bound. They stay as they are written.
fn resolve(entity: &BytesRef) -> Cow<'static, str> {
    match (entity.resolve_char_ref(), resolve_xml_entity(entity)) {
        (Ok(Some(character)), _) => character.to_string().into(),
        (_, Some(text)) => text.into(),
        _ => format!("&{};", &**entity).into(),
    }
}

/// The library's own messages quote names of any length.
fn describe(error: &quick_xml::Error) -> &'static str {
    use quick_xml::{Error::IllFormed, errors::IllFormedError::UnclosedReference};
    match error {
        IllFormed(UnclosedReference) => "an `&` is not written as `&amp;`",
        _ => "some markup is unclosed or invalid",
    }
}
