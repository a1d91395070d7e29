//! Writes one row as a JSON object, shaped like the fields of the whole file.

use std::ops::Range;

use super::tree::{TEXT_FIELD, Tree};
use crate::format::{MAX_RECORD_BYTES, binary::error::DecodeError};

/// An element or an attribute.
struct Item {
    node: usize,
    /// Its own text, in `RowJson::texts`.
    text: Range<usize>,
    /// The index after its last descendant.
    end: usize,
}

/// Keeps a row until it ends, because the elements of one array need not stand together.
#[derive(Default)]
pub struct RowJson {
    /// In the order of the document.
    items: Vec<Item>,
    open: Vec<usize>,
    texts: String,
    json: String,
}

impl RowJson {
    pub fn open(&mut self, node: usize) -> Result<(), DecodeError> {
        if self.texts.len() + self.items.len() * size_of::<Item>() > MAX_RECORD_BYTES {
            return Err(DecodeError::TooLong(MAX_RECORD_BYTES));
        }
        self.open.push(self.items.len());
        self.items.push(Item { node, text: 0..0, end: 0 });
        Ok(())
    }

    pub fn close(&mut self, text: &str) {
        let (Some(index), end) = (self.open.pop(), self.items.len()) else { return };
        let start = self.texts.len();
        self.texts.push_str(text);
        (self.items[index].text, self.items[index].end) = (start..self.texts.len(), end);
    }

    /// The row that has just been closed.
    pub fn finish(&mut self, tree: &Tree) -> &str {
        let mut json = std::mem::take(&mut self.json).into_bytes();
        json.clear();
        self.write_object(0, tree, &mut json);
        self.items.clear();
        self.texts.clear();
        self.json = String::from_utf8(json).unwrap_or_default();
        &self.json
    }

    fn write_object(&self, index: usize, tree: &Tree, json: &mut Vec<u8>) {
        let item = &self.items[index];
        let siblings = std::iter::successors(Some(index + 1), |&child| Some(self.items.get(child)?.end));
        let mut children: Vec<_> = siblings.take_while(|&child| child < item.end).collect();
        children.sort_by_key(|&child| self.items[child].node);
        json.push(b'{');
        if !item.text.is_empty() {
            write_key(TEXT_FIELD, json);
            write_string(&self.texts[item.text.clone()], json);
        }
        for same in children.chunk_by(|&a, &b| self.items[a].node == self.items[b].node) {
            let node = tree.node(self.items[same[0]].node);
            write_key(&node.name, json);
            json.extend(node.repeats.then_some(b'['));
            for (position, &child) in same.iter().enumerate() {
                json.extend((position > 0).then_some(b','));
                match &self.texts[self.items[child].text.clone()] {
                    _ if node.has_fields() => self.write_object(child, tree, json),
                    "" => json.extend(b"null"),
                    text => write_string(text, json),
                }
            }
            json.extend(node.repeats.then_some(b']'));
        }
        json.push(b'}');
    }
}

fn write_key(key: &str, json: &mut Vec<u8>) {
    if json.last() != Some(&b'{') {
        json.push(b',');
    }
    write_string(key, json);
    json.push(b':');
}

fn write_string(text: &str, json: &mut Vec<u8>) {
    // Writing a string to memory cannot fail.
    let _ = serde_json::to_writer(json, text);
}
