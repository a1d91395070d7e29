//! Where a walk through a table's nested columns stands.

use super::edit::Address;

/// One field, by name and by position.
#[derive(Default)]
pub struct FieldPath {
    /// As findings spell it: `order.lines[].price`.
    pub path: String,
    /// The position at each level, which is how an edit names the field.
    pub address: Address,
    /// The length of `path` before each level.
    starts: Vec<usize>,
}

impl FieldPath {
    /// Steps down to a field, or with `[]` to the elements of an array or a map.
    pub fn push(&mut self, name: &str, position: usize) {
        self.starts.push(self.path.len());
        if !self.path.is_empty() && name != "[]" {
            self.path.push('.');
        }
        self.path.push_str(name);
        self.address.push(position);
    }

    pub fn pop(&mut self) {
        self.address.pop();
        self.path.truncate(self.starts.pop().unwrap_or(0));
    }
}
