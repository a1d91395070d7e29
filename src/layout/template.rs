//! The partition keys and values that a key's folders give under a template.

use std::sync::Arc;

use super::{
    folder::{Segment, folders, is_year, key_value, same_key},
    keys::{KeyValue, Partitioning},
    value::{NULL_VALUE, decode},
};
use crate::{
    config::template::{Match, TABLE, Template},
    schema::names,
};

/// A template, and how it applies to the keys of one table.
#[derive(Clone, Debug)]
pub struct AppliedTemplate {
    pub template: Arc<Template>,
    /// The offset in a key of the template's first folder.
    pub start: usize,
    /// The table's name, with placeholders.
    pub table: Option<&'static str>,
}

impl AppliedTemplate {
    /// The offset at which the template ends the key's root.
    pub fn root(&self, key: &str) -> Option<usize> {
        if self.template.has_root() {
            self.template.match_at(key, self.start)?.root
        } else {
            Some(self.start)
        }
    }

    /// The keys and values of `key`. A template need not mention the `key=value` folders around it:
    /// `{year}/{month}` reads `region=eu/2024/05/` as three keys.
    pub fn read(&self, key: &str, root: usize) -> Option<Partitioning> {
        let (mut partitioning, start) = match self.read_at(key, self.start, root) {
            Some(partitioning) => (partitioning, self.start),
            None if self.template.has_root() => return None,
            None => {
                let before = self.hive_style_keys(key, self.start, &[]);
                let start = before.last()?.end;
                let mut partitioning = self.read_at(key, start, root)?;
                if partitioning.parts.iter().any(|part| part.name == "year" && !is_year(&part.value)) {
                    return None;
                }
                partitioning.parts.splice(..0, before);
                (partitioning, start)
            }
        };
        if let Some(end) = partitioning.parts.last().map(|last| last.end)
            && key.get(start.max(root)..end).is_some_and(|own| !own.contains('='))
        {
            partitioning.parts.extend(self.hive_style_keys(key, end, &partitioning.parts));
        }
        Some(partitioning)
    }

    /// The run of `key=value` folders at `offset`, up to one whose key is taken.
    fn hive_style_keys(&self, key: &str, offset: usize, taken: &[KeyValue]) -> Vec<KeyValue> {
        let mut parts: Vec<KeyValue> = Vec::new();
        for Segment { name, end, .. } in folders(key, offset) {
            let Some((name, value)) = key_value(name) else { break };
            let name = names::plain(name);
            let earlier = taken.iter().chain(&parts).map(|part| part.name.as_str());
            if self.template.names().chain(earlier).any(|other| other == name) {
                break;
            }
            parts.push(KeyValue { name, value: decode(value), end });
        }
        parts
    }

    /// `None` also when a folder contradicts the name that the template gives it.
    fn read_at(&self, key: &str, start: usize, root: usize) -> Option<Partitioning> {
        let found = self.template.match_at(key, start)?;
        let mut partitioning = Partitioning {
            parts: Vec::new(),
            table: self.table.map(str::to_owned),
            member: member(key, root, &found),
            is_in_file_name: found.is_in_file_name,
        };
        for (placeholder, range) in found.pieces {
            let name = placeholder.name.as_str();
            let (before, mut text, after) = (&key[..range.start], &key[range.clone()], &key[range.end..]);
            if name == TABLE {
                partitioning.table =
                    Some(partitioning.table.map_or(text.to_owned(), |above| format!("{above}_{text}")));
                continue;
            }
            if let Some((written, value)) =
                key_value(text).filter(|_| before.is_empty() || before.ends_with('/'))
            {
                text = same_key(written, name).then_some(value)?;
            }
            // If the source's prefix is one folder too short, `{year}` lands on a word such as `orders`.
            if name == "year" && text != NULL_VALUE && !text.contains(|c: char| c.is_ascii_digit()) {
                return None;
            }
            let is_in_name = self.table.is_some_and(|table| table.split(['{', '}']).any(|word| word == name));
            if is_in_name {
                partitioning.table =
                    partitioning.table.map(|table| table.replace(&format!("{{{name}}}"), text));
            }
            // A placeholder in the root is no partition key. Nor is one that names the table and shares its
            // folder with a key.
            if range.start < root || (is_in_name && !after.starts_with('/')) {
                continue;
            }
            let (value, end) = (decode(text), range.end + after.find('/')? + 1);
            match partitioning.parts.iter_mut().find(|part| part.name == name) {
                Some(part) => {
                    (part.value, part.end) = (format!("{}{}{value}", part.value, placeholder.joiner), end)
                }
                None => partitioning.parts.push(KeyValue { name: name.to_owned(), value, end }),
            }
        }
        if let Some(last) = partitioning.parts.last_mut() {
            last.end = found.end;
        }
        Some(partitioning)
    }
}

/// What tells a table from the others at its root, if `{table}` lies below that: the folders from the root to the
/// table's name, with `*` for each key's value. That is `*/shop/orders/` under `{day}/*/{table}`, and `*/orders`
/// under `{day}/{table}_*.csv`.
fn member(key: &str, root: usize, found: &Match) -> Option<String> {
    let (tables, keys): (Vec<_>, Vec<_>) =
        found.pieces.iter().filter(|(_, range)| range.start >= root).partition(|(it, _)| it.name == TABLE);
    let last = tables.last()?.1.end;
    let end = key[last..].find('/').map_or(found.end, |slash| last + slash + 1);
    let (mut member, mut position) = (String::new(), root);
    for (_, range) in keys.iter().filter(|(_, range)| range.end <= end) {
        member += &key[position..range.start];
        member.push('*');
        position = range.end;
    }
    member += key.get(position..end)?;
    let in_file_name =
        tables.iter().filter(|(_, range)| range.start >= end).map(|(_, range)| &key[range.clone()]);
    Some(member + &Vec::from_iter(in_file_name).join("_"))
}
