//! Merges the elements of a document into one tree, with a node for each distinct path.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use quick_xml::{
    Reader,
    events::{BytesStart, Event},
    name::QName,
};

use crate::format::{
    FileField, FileType, Values,
    binary::error::{Budget, DecodeError},
};

/// Glue's names for an element's own text, and for the start of an attribute's name.
const TEXT_FIELD: &str = "_VALUE";
const ATTRIBUTE_PREFIX: char = '_';

#[derive(Default)]
pub struct Node {
    /// As the document spells it, with its prefix.
    pub tag: String,
    /// Attributes and elements, by field name.
    children: IndexMap<String, usize, RandomState>,
    pub is_attribute: bool,
    pub count: u64,
    /// Whether it stood twice in one parent.
    pub repeats: bool,
    /// The parent's count when it was last seen.
    last_parent: u64,
    text: Values,
}

impl Node {
    pub fn has_fields(&self) -> bool {
        !self.children.is_empty()
    }
}

/// Why a scan stopped before the end.
pub enum Stop {
    Malformed { why: &'static str, line: u64 },
    Limit(DecodeError),
}

/// The first node stands for the document; given a row tag, its one child stands for every row.
pub struct Tree {
    nodes: Vec<Node>,
    /// The open elements that belong to the tree, each with where its text starts in `text`.
    open: Vec<(usize, usize)>,
    text: String,
    budget: Budget,
    line: u64,
    /// Whether a declaration or a whole element has shown the text to be XML.
    pub is_xml: bool,
}

impl Tree {
    pub fn scan(document: &str, whole: bool, row_tag: Option<&str>) -> (Self, Result<(), Stop>) {
        let (nodes, (open, text, budget, is_xml)) =
            (vec![Node { count: 1, ..Node::default() }], Default::default());
        let mut tree = Self { nodes, open, text, budget, line: 1, is_xml };
        let outcome = tree.read(document, whole, row_tag);
        (tree, outcome)
    }

    fn read(&mut self, document: &str, whole: bool, row_tag: Option<&str>) -> Result<(), Stop> {
        let mut reader = Reader::from_str(document);
        reader.config_mut().expand_empty_elements = true;
        let (mut depth, mut counted) = (0usize, 0);
        loop {
            let event = reader.read_event();
            let position = reader.buffer_position() as usize;
            let passed = document.as_bytes().get(counted..position).unwrap_or_default();
            self.line += passed.iter().filter(|byte| **byte == b'\n').count() as u64;
            counted = position;
            match event {
                Ok(Event::Start(element)) => {
                    depth += 1;
                    if !element.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                        return Err(self.malformed("an element's name does not start with a letter"));
                    }
                    if !self.open.is_empty() || row_tag.is_none_or(|tag| is_tagged(element.name(), tag)) {
                        self.start(&element)?;
                    }
                }
                Ok(Event::End(_)) => {
                    (depth, self.is_xml) = (depth.saturating_sub(1), true);
                    self.end();
                }
                Ok(Event::Text(text)) if depth == 0 && !text.trim().is_empty() => {
                    return Err(self.malformed("there is text outside the root element"));
                }
                Ok(Event::Text(text)) => self.add_text(&text),
                Ok(Event::CData(text)) => self.add_text(&text),
                // Entities are never expanded, so each stands for some text.
                Ok(Event::GeneralRef(entity)) => {
                    let character = entity.resolve_char_ref().ok().flatten().unwrap_or('&');
                    self.add_text(character.encode_utf8(&mut [0; 4]));
                }
                Ok(Event::Decl(_)) => self.is_xml = true,
                Ok(Event::Comment(_) | Event::PI(_) | Event::DocType(_) | Event::Empty(_)) => {}
                Ok(Event::Eof) if whole && depth > 0 => {
                    return Err(self.malformed("it ends inside an element"));
                }
                Ok(Event::Eof) => return Ok(()),
                Err(_) if !whole && position >= document.len() => return Ok(()),
                Err(error) => return Err(self.malformed(describe(&error))),
            }
        }
    }

    fn malformed(&self, why: &'static str) -> Stop {
        Stop::Malformed { why, line: self.line }
    }

    fn start(&mut self, element: &BytesStart) -> Result<(), Stop> {
        let parent = self.open.last().map_or(0, |(index, _)| *index);
        let index = self.occurrence(parent, element.local_name().as_ref(), element.name().0)?;
        self.open.push((index, self.text.len()));
        for attribute in element.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|_| self.malformed("an attribute is not of the form name=\"value\""))?;
            let key = attribute.key;
            if key.as_namespace_binding().is_none() && !key.0.starts_with("xsi:") {
                let child =
                    self.occurrence(index, &format!("{ATTRIBUTE_PREFIX}{}", key.local_name().as_ref()), "")?;
                self.nodes[child].is_attribute = true;
                observe(&mut self.nodes[child].text, &attribute.value, self.line);
            }
        }
        Ok(())
    }

    /// Counts one more of a parent's children and returns its node.
    fn occurrence(&mut self, parent: usize, name: &str, tag: &str) -> Result<usize, Stop> {
        let index = match self.nodes[parent].children.get(name) {
            Some(index) => *index,
            None => {
                self.budget.ty(self.open.len().saturating_sub(1)).map_err(Stop::Limit)?;
                self.budget.field(name).map_err(Stop::Limit)?;
                let index = self.nodes.len();
                self.nodes.push(Node { tag: tag.to_owned(), ..Node::default() });
                self.nodes[parent].children.insert(name.to_owned(), index);
                index
            }
        };
        let parent_count = self.nodes[parent].count;
        let node = &mut self.nodes[index];
        node.count += 1;
        node.repeats |= std::mem::replace(&mut node.last_parent, parent_count) == parent_count;
        Ok(index)
    }

    fn add_text(&mut self, text: &str) {
        if !self.open.is_empty() {
            self.text.push_str(text);
        }
    }

    fn end(&mut self) {
        if let Some((index, start)) = self.open.pop() {
            observe(&mut self.nodes[index].text, &self.text[start..], self.line);
            self.text.truncate(start);
        }
    }

    pub fn document(&self) -> &Node {
        &self.nodes[0]
    }

    /// In how many places of the tree an element has this tag.
    pub fn paths_to(&self, tag: &str) -> usize {
        self.nodes.iter().filter(|node| is_tagged(QName(&node.tag), tag)).count()
    }

    pub fn elements<'t>(&'t self, parent: &'t Node) -> impl Iterator<Item = &'t Node> {
        parent.children.values().map(|index| &self.nodes[*index]).filter(|child| !child.is_attribute)
    }

    /// The fields of an element, which lie at `depth`.
    pub fn fields(
        &self,
        node: &Node,
        depth: usize,
        budget: &mut Budget,
    ) -> Result<Vec<FileField>, DecodeError> {
        let mut fields = Vec::new();
        if !node.text.examples.is_empty() {
            budget.ty(depth)?;
            fields.push(FileField { name: TEXT_FIELD.to_owned(), ty: FileType::Text(node.text.clone()) });
        }
        for (name, index) in &node.children {
            let child = &self.nodes[*index];
            let depth = depth + usize::from(child.repeats);
            budget.ty(depth)?;
            let ty = match child.has_fields() {
                true => FileType::Struct(self.fields(child, depth + 1, budget)?),
                false => FileType::Text(child.text.clone()),
            };
            let ty = if child.repeats { FileType::Array(Box::new(ty)) } else { ty };
            fields.push(FileField { name: name.clone(), ty });
        }
        Ok(fields)
    }
}

fn is_tagged(name: QName, tag: &str) -> bool {
    name.0 == tag || name.local_name().as_ref() == tag
}

fn observe(values: &mut Values, text: &str, line: u64) {
    let text = text.trim();
    if !text.is_empty() {
        values.observe(text.as_bytes(), Some(line));
    }
}

/// The library's own messages quote names of any length.
fn describe(error: &quick_xml::Error) -> &'static str {
    use quick_xml::{Error::*, errors::IllFormedError::*};
    match error {
        IllFormed(MismatchedEndTag { .. } | UnmatchedEndTag(_)) => "an end tag does not match its start tag",
        IllFormed(UnclosedReference) => "an `&` is not written as `&amp;`",
        _ => "some markup is unclosed or invalid",
    }
}
