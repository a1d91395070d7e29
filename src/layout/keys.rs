//! The partition keys and values that a key's folders give by their own names.

use super::{
    folder::{Segment, calendar_depth, folders, key_value, same_key},
    value::decode,
};
use crate::{
    finding::{Code, Finding, quoted},
    schema::names,
};

const CALENDAR: [&str; 4] = ["year", "month", "day", "hour"];
/// Starts the name of a key whose folder says nothing, here and in a crawler's tables.
pub const UNNAMED: &str = "partition_";

/// What the folders below a root say.
#[derive(Clone, Debug, Default)]
pub struct Partitioning {
    pub parts: Vec<KeyValue>,
    /// The table's name, if the folders give one.
    pub table: Option<String>,
    /// See [`Route::member`](super::Route::member).
    pub member: Option<String>,
    pub is_in_file_name: bool,
}

/// One partition key with its decoded value.
#[derive(Clone, Debug)]
pub struct KeyValue {
    pub name: String,
    pub value: String,
    /// The offset in the key at which the location ends, if this is the table's last key.
    pub end: usize,
}

/// `dt=1/` names its own key, `2024/05/01/` gives year, month and day, and any other folder is `partition_N`.
pub fn infer(key: &str, root: usize) -> Result<Partitioning, Finding> {
    let below: Vec<Segment> = folders(key, root).collect();
    let calendar = (0..below.len())
        .map(|start| {
            start..start + calendar_depth(below[start..].iter().map(|folder| folder.name)).min(CALENDAR.len())
        })
        .filter(|run| !run.is_empty())
        .min_by_key(|run| std::cmp::Reverse(run.len()))
        // A year alone is clearly one only where no other number stands beside it.
        .filter(|run| {
            run.len() > 1 || below.iter().filter(|folder| folder.name.parse::<u64>().is_ok()).count() == 1
        })
        .unwrap_or_default();
    // A bare folder after the last `key=value`, as in `dt=1/run7/`, is no key, unless it is part of a date.
    let last_named = below.iter().rposition(|folder| key_value(folder.name).is_some());
    let count = last_named.map_or(below.len(), |last| (last + 1).max(calendar.end));

    let mut parts: Vec<KeyValue> = Vec::with_capacity(count);
    for (index, folder) in below.iter().take(count).enumerate() {
        let (name, value) = match key_value(folder.name) {
            Some((name, value)) => (names::plain(name), value),
            None => {
                let taken = |name: &str| {
                    below
                        .iter()
                        .filter_map(|folder| key_value(folder.name))
                        .any(|(key, _)| same_key(key, name))
                };
                let unit = calendar.contains(&index).then(|| CALENDAR[index - calendar.start]);
                let unit = unit.filter(|unit| !taken(unit)).map(str::to_owned);
                (unit.unwrap_or_else(|| names::unique(format!("{UNNAMED}{index}"), taken)), folder.name)
            }
        };
        if parts.iter().any(|part| part.name == name) {
            let message = format!("Two folders give the partition key {}.", quoted(&name));
            return Err(Finding::new(Code::REPEATED_KEY, message).in_column(name));
        }
        parts.push(KeyValue { name, value: decode(value), end: folder.end });
    }
    Ok(Partitioning { parts, ..Partitioning::default() })
}
