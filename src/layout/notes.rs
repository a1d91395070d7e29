//! What is worth saying about a layout when its table is created.

use super::{
    folder::{calendar_depth, folders, is_year, starts_like},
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
    minute.into_iter().chain(on_year_in_root(&path.key, root).filter(|_| !described)).collect()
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

pub fn on_snapshots(key: &str) -> Finding {
    let message = format!(
        "Each {} is a full copy, so a query over several counts each row once for each.",
        quoted(key)
    );
    let fix = format!("Filter every query to one value of {}.", quoted(key));
    Finding::new(Code::REPEATED_SNAPSHOTS, message).in_column(key).with_fix(fix).into_note()
}
