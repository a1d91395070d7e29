//! What is worth saying about a layout when its table is created.

use super::{
    folder::{after_uuid, calendar_depth, folders, is_year, starts_like},
    keys::KeyValue,
};
use crate::{
    finding::{Code, Finding, quoted},
    model::S3Path,
};

pub fn on_layout(path: &S3Path, root: usize, parts: &[KeyValue], described: bool) -> Vec<Finding> {
    let minute = by_the_minute(parts).map(|part| {
        let message = format!("The key {} may start a new partition every minute.", quoted(&part.name));
        Finding::new(Code::PARTITION_A_MINUTE, message).in_column(&part.name)
    });
    let guessed = (!described).then(|| [on_year_in_root(&path.key, root), on_inventory_data(path)]);
    minute.into_iter().chain(guessed.into_iter().flatten().flatten()).collect()
}

fn by_the_minute(parts: &[KeyValue]) -> Option<&KeyValue> {
    let is_minute = |part: &&KeyValue| {
        let digits = || part.value.bytes().filter(u8::is_ascii_digit);
        let is_time = part.value.get(..4).is_some_and(is_year)
            && ["####-##-##", "########T"].iter().any(|shape| starts_like(&part.value, shape))
            && !part.value.contains(|c: char| c.is_alphabetic() && c != 'T' && c != 'Z');
        ["minute", "min"].contains(&part.name.as_str())
            || (is_time && digits().count() >= 12 && digits().skip(10).take(2).any(|digit| digit != b'0'))
    };
    let calendar =
        parts.windows(5).find(|run| calendar_depth(run.iter().map(|part| part.value.as_str())) == 5);
    calendar.and_then(<[KeyValue]>::last).or_else(|| parts.iter().find(is_minute))
}

/// Firehose writes `events-2024/05/01/` for the prefix `events-`.
fn on_year_in_root(key: &str, root: usize) -> Option<Finding> {
    let own = folders(key, 0).find(|folder| folder.end == root)?.name;
    let year = own.get(own.len().checked_sub(4)?..)?;
    (calendar_depth(std::iter::once(year).chain(folders(key, root).map(|folder| folder.name))) >= 3).then(
        || {
            let message =
                format!("The table's folder {} ends in the year of the dates below it.", quoted(own));
            Finding::new(Code::TABLE_A_YEAR, message)
        },
    )
}

fn on_inventory_data(path: &S3Path) -> Option<Finding> {
    let file = path.file_name();
    let in_data = path.key.strip_suffix(file)?.ends_with("/data/");
    (in_data && matches!(after_uuid(file), Some(".csv.gz" | ".orc" | ".parquet"))).then(inventory)
}

pub fn on_inventory_list(path: &S3Path) -> Option<Finding> {
    (path.file_name() == "symlink.txt" && path.key.contains("/hive/dt=")).then(inventory)
}

fn inventory() -> Finding {
    let message = "The key looks like one of S3 Inventory, whose `data/` folder holds every snapshot together. \
                   A table there lists each object once for each snapshot.";
    let fix = "For an inventory, `exclude` the folder, and query `hive/` through a table with \
               SymlinkTextInputFormat, as the S3 guide describes.";
    Finding::new(Code::REPEATED_SNAPSHOTS, message).with_fix(fix).into_note()
}
