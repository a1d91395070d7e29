//! Finds the element that holds one row.

use super::tree::{DOCUMENT, Node, Tree};

/// The outermost element with fields that repeats or is named as one of the root, like `ROW` in `ROWSET`.
/// Failing that, the document is one row, inside any bare wrappers.
pub fn find(tree: &Tree) -> Option<&Node> {
    let mut level = vec![tree.node(DOCUMENT)];
    while !level.is_empty() {
        let pairs =
            || level.iter().flat_map(|parent| tree.elements(parent).map(move |child| (*parent, child)));
        let rows = pairs().filter(|(parent, child)| is_row(tree, parent, child)).map(|(_, child)| child);
        if let Some(row) = rows.min_by_key(|row| std::cmp::Reverse(row.count)) {
            return Some(row);
        }
        level = pairs().map(|(_, child)| child).collect();
    }
    std::iter::successors(tree.root(), |node| {
        only_element(tree, node).filter(|child| child.has_fields() || child.repeats)
    })
    .last()
}

fn is_row(tree: &Tree, parent: &Node, child: &Node) -> bool {
    let is_singular = || {
        let (plural, singular) = (parent.tag.to_lowercase(), child.tag.to_lowercase());
        let stem = singular.strip_suffix('y').unwrap_or(&singular);
        only_element(tree, parent).is_some() && plural != singular && plural.starts_with(stem)
    };
    child.has_fields() && (child.repeats || is_root(tree, parent) && is_singular())
}

fn is_root(tree: &Tree, node: &Node) -> bool {
    tree.root().is_some_and(|root| std::ptr::eq(root, node))
}

fn only_element<'t>(tree: &'t Tree, parent: &'t Node) -> Option<&'t Node> {
    let mut elements = tree.elements(parent);
    elements.next().filter(|_| elements.next().is_none())
}
