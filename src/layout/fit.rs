//! Puts a key into a table whose partition keys are given.

use super::{
    PartitionRef,
    folder::{Segment, calendar_depth, folders, key_value, same_key},
    is_dms_load,
    keys::{KeyValue, UNNAMED},
    template::AppliedTemplate,
    value,
};
use crate::{
    finding::{Code, Finding, quoted},
    model::{Column, S3Path},
};

const JOIN_FOLDERS: &str = "Give the source `table` and a `layout` with the table's own keys. \
    `{day}/{day}/{day}` joins three folders as 2024-05-01, and `{day/day/day}` as 2024/05/01.";

/// The partition of `path` in a table at `root` with these keys.
pub fn partition_in(
    path: &S3Path,
    root: &S3Path,
    keys: &[Column],
    template: Option<&AppliedTemplate>,
) -> Result<PartitionRef, Finding> {
    if path.below(root).is_none() {
        let message = format!("The key is not under {:?}.", root.to_string());
        return Err(Finding::new(Code::KEY_MISMATCH, message));
    }
    let offset = root.key.len();
    let parts = match template {
        Some(template) => by_template(template, &path.key, offset, keys)?,
        None => by_position(&path.key, offset, keys)?,
    };
    partition_ref(path, offset, keys, parts)
}

/// For layouts whose locations do not follow from counting folders. The table's keys may have other names, but
/// there must be as many.
pub fn by_template_alone(
    path: &S3Path,
    root: &S3Path,
    keys: &[Column],
    applied: &AppliedTemplate,
) -> Result<PartitionRef, Finding> {
    match applied.read(&path.key, root.key.len()).filter(|read| read.parts.len() == keys.len()) {
        Some(read) => partition_ref(path, root.key.len(), keys, read.parts),
        None => {
            let problem = format!("has the layout {}/", applied.template);
            Err(mismatch(&path.key, root.key.len(), keys, problem).with_fix(
                "Drop the table with `registrar drop`, and run `registrar backfill` on its folder.",
            ))
        }
    }
}

/// Checks each value against its key's type. The location ends after the last key's folder.
pub fn partition_ref(
    path: &S3Path,
    root: usize,
    keys: &[Column],
    parts: Vec<KeyValue>,
) -> Result<PartitionRef, Finding> {
    keys.iter().zip(&parts).try_for_each(|(key, part)| value::check(key, &part.value))?;
    let end = parts.iter().map(|part| part.end).max().unwrap_or(root);
    let location = S3Path::new(&path.bucket, path.key.get(..end).unwrap_or_default());
    Ok(PartitionRef { values: parts.into_iter().map(|part| part.value).collect(), location })
}

fn by_template(
    applied: &AppliedTemplate,
    key: &str,
    root: usize,
    keys: &[Column],
) -> Result<Vec<KeyValue>, Finding> {
    let Some(partitioning) = applied.read(key, root) else {
        return by_position(key, root, keys);
    };
    // Under `{year}/{month}/{day}` a table may have the keys (year, month), but not (year, day), whose values
    // would not determine one location.
    let leading = partitioning.parts.get(..keys.len()).unwrap_or_default();
    let named = |key: &Column| leading.iter().find(|part| same_key(&part.name, &key.name)).cloned();
    if let Some(parts) = keys.iter().map(named).collect() {
        return Ok(parts);
    }
    // The table's keys have other names than the layout's, so they match by position. That is refused if the
    // layout uses one of those names at another position.
    let in_layout = |key: &Column| partitioning.parts.iter().position(|part| same_key(&part.name, &key.name));
    let is_aligned =
        keys.iter().enumerate().all(|(index, key)| in_layout(key).is_none_or(|own| own == index));
    let folders_decide = keys.len() > partitioning.parts.len()
        || keys.iter().any(|key| key.name.starts_with(UNNAMED))
        || folders(key, root).take(keys.len()).any(|folder| key_value(folder.name).is_some());
    if is_aligned && folders_decide {
        return by_position(key, root, keys);
    }
    if is_aligned && keys.len() == partitioning.parts.len() {
        return Ok(partitioning.parts);
    }
    let (expected, template) = (listed(keys), &applied.template);
    let message =
        format!("The table's partition keys are {expected}, but the key {key:?} has the layout {template}/.");
    Err(Finding::new(Code::KEY_MISMATCH, message).with_fix(JOIN_FOLDERS).contrasting(expected, template))
}

fn by_position(key: &str, root: usize, keys: &[Column]) -> Result<Vec<KeyValue>, Finding> {
    let mut below = folders(key, root);
    let part = |column: &Column| {
        let Some(Segment { name, start, end }) = below.next() else {
            return Err(mismatch(key, root, keys, format!("has no folder for {}", quoted(&column.name))));
        };
        let written = match key_value(name) {
            Some((own, value)) if same_key(own, &column.name) => value,
            Some((own, _)) => {
                let problem = format!("has {} in the place of {}", quoted(own), quoted(&column.name));
                return Err(mismatch(key, root, keys, problem));
            }
            // For the key `dt` and the folders `2024/05/01/`, the partition `dt=2024` would contain the table's
            // real partitions and repeat their rows.
            None if names_a_date(&column.name)
                && calendar_depth(folders(key, start).map(|folder| folder.name)) >= 2 =>
            {
                let problem = format!("spreads the date of {} over several folders", quoted(&column.name));
                return Err(mismatch(key, root, keys, problem).with_fix(JOIN_FOLDERS));
            }
            None => name,
        };
        Ok(KeyValue { name: String::new(), value: value::decode(written), end })
    };
    keys.iter().map(part).collect()
}

/// Whether a key's name says that it holds more of a date than the year.
fn names_a_date(name: &str) -> bool {
    const WORDS: [&str; 9] = ["date", "datehour", "day", "ds", "dt", "hour", "month", "time", "timestamp"];
    let has =
        |words: &[&str]| name.split('_').any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)));
    has(&WORDS) && !has(&["year", "yr", "y", "yyyy"])
}

fn mismatch(key: &str, root: usize, keys: &[Column], problem: String) -> Finding {
    let (expected, rest) = (listed(keys), key.get(root..).unwrap_or_default());
    let message =
        format!("The table's partition keys are {expected}, but {rest:?} below its root {problem}.");
    let finding = Finding::new(Code::KEY_MISMATCH, message).contrasting(expected, rest.escape_debug());
    if !is_dms_load(rest) {
        return finding;
    }
    finding.with_fix(
        "DMS writes its full load above the dated folders. Set `preset = \"dms-cdc\"` to keep this table for the \
         changes alone, or set `preset = \"dms\"`, drop the table and backfill it, for one table of both.",
    )
}

fn listed(keys: &[Column]) -> String {
    keys.iter().map(|key| key.name.escape_debug().to_string()).collect::<Vec<_>>().join("/")
}
