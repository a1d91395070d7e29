//! Merges the elements of a document into one tree, with a node for each distinct path.

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use quick_xml::name::QName;

use crate::format::{
    FileField, FileType, Values,
    binary::error::{Budget, DecodeError},
    codes,
};

/// Glue's names for an element's own text, and for the start of an attribute's name.
pub const TEXT_FIELD: &str = "_VALUE";
const ATTRIBUTE_PREFIX: char = '_';
/// The node above the root element.
pub const DOCUMENT: usize = 0;

#[derive(Clone, Debug, Default)]
pub struct Node {
    /// The name of its field.
    pub name: String,
    /// As the document spells it, with its prefix. Empty for an attribute.
    pub tag: String,
    /// Attributes and elements, by field name.
    children: IndexMap<String, usize, RandomState>,
    is_attribute: bool,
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

/// Given a row tag, the document's one child stands for every row.
#[derive(Clone, Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    budget: Budget,
}

impl Default for Tree {
    fn default() -> Self {
        Self { nodes: vec![Node { count: 1, ..Node::default() }], budget: Budget::default() }
    }
}

impl Tree {
    /// Counts an element that has `depth` others around it, and returns its node.
    pub fn add_element(&mut self, parent: usize, name: QName, depth: usize) -> Result<usize, DecodeError> {
        self.add(parent, name.local_name().as_ref(), name.0, depth)
    }

    pub fn add_attribute(&mut self, element: usize, name: QName, depth: usize) -> Result<usize, DecodeError> {
        let index =
            self.add(element, &format!("{ATTRIBUTE_PREFIX}{}", name.local_name().as_ref()), "", depth)?;
        self.nodes[index].is_attribute = true;
        Ok(index)
    }

    fn add(&mut self, parent: usize, name: &str, tag: &str, depth: usize) -> Result<usize, DecodeError> {
        let index = match self.nodes[parent].children.get(name) {
            Some(index) => *index,
            None => {
                self.budget.ty(depth.saturating_sub(1))?;
                self.budget.field(name)?;
                let index = self.nodes.len();
                self.nodes.push(Node { name: name.to_owned(), tag: tag.to_owned(), ..Node::default() });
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

    /// Records the text of an element or an attribute.
    pub fn observe(&mut self, node: usize, text: &str, line: u64) {
        if !text.is_empty() {
            self.nodes[node].text.observe(text.as_bytes(), Some(line));
        }
    }

    pub fn node(&self, index: usize) -> &Node {
        &self.nodes[index]
    }

    pub fn root(&self) -> Option<&Node> {
        self.elements(self.node(DOCUMENT)).next()
    }

    /// In how many places of the tree an element has this tag.
    pub fn paths_to(&self, tag: &str) -> usize {
        self.nodes.iter().filter(|node| is_tagged(QName(&node.tag), tag)).count()
    }

    pub fn elements<'t>(&'t self, parent: &'t Node) -> impl Iterator<Item = &'t Node> {
        parent.children.values().map(|index| &self.nodes[*index]).filter(|child| !child.is_attribute)
    }

    /// The fields of the element that is a row.
    pub fn fields(&self, row: &Node) -> Result<Vec<FileField>, DecodeError> {
        self.fields_at(row, 0, &mut Budget::default())
    }

    fn fields_at(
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
        for child in node.children.values().map(|index| &self.nodes[*index]) {
            let depth = depth + usize::from(child.repeats);
            budget.ty(depth)?;
            let ty = match child.has_fields() {
                true => FileType::Struct(self.fields_at(child, depth + 1, budget)?),
                false => {
                    let mut values = child.text.clone();
                    codes::mark(&child.name, false, &mut values);
                    FileType::Text(values)
                }
            };
            let ty = if child.repeats { FileType::Array(Box::new(ty)) } else { ty };
            fields.push(FileField { name: child.name.clone(), ty });
        }
        Ok(fields)
    }
}

pub fn is_tagged(name: QName, tag: &str) -> bool {
    name.0 == tag || name.local_name().as_ref() == tag
}
