//! What one folder's name says.

use crate::{
    finding::{Code, Finding, quoted},
    schema::names,
};

/// One folder of a key.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'k> {
    pub name: &'k str,
    /// Offsets in the key: of the name, and of what follows its slash.
    pub start: usize,
    pub end: usize,
}

/// The key up to its last slash.
pub fn directory(key: &str) -> &str {
    &key[..key.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The key's folders, from the one at `offset` on.
pub fn folders(key: &str, offset: usize) -> impl Iterator<Item = Segment<'_>> {
    directory(key).get(offset..).unwrap_or_default().split_terminator('/').scan(offset, |end, name| {
        let start = std::mem::replace(end, *end + name.len() + 1);
        Some(Segment { name, start, end: *end })
    })
}

/// The halves of `key=value`, as they are written.
pub fn key_value(folder: &str) -> Option<(&str, &str)> {
    folder.split_once('=').filter(|(key, _)| key.contains(char::is_alphanumeric))
}

pub fn same_key(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || names::plain(a) == names::plain(b)
}

/// Whether a folder's name is `key=value`, a number or a date, and so would end a table's root.
pub fn starts_partitions(folder: &str) -> bool {
    // `#` is a digit. Whatever follows a whole date, such as a time or a run's id, changes nothing.
    const DATES: [&str; 6] = ["####-##-##", "####_##_##", "####.##.##", "####-Q#", "####Q#", "####-W##"];
    let is_figures = folder.starts_with(|c: char| c.is_ascii_digit())
        && folder.chars().all(|c| c.is_ascii_digit() || "-_.: ".contains(c));
    let is_compact_date = starts_like(folder, "########")
        && folder.get(..4).is_some_and(is_year)
        && folder.get(8..).is_some_and(|rest| rest.starts_with(['T', '-', '_']));
    is_figures
        || is_compact_date
        || key_value(folder).is_some()
        || DATES.iter().any(|shape| starts_like(folder, shape))
}

/// Whether the text starts as `shape` does, where `#` is a digit and `x` a hexadecimal one.
pub fn starts_like(text: &str, shape: &str) -> bool {
    text.len() >= shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, expected)| match expected {
            b'#' => byte.is_ascii_digit(),
            b'x' => byte.is_ascii_hexdigit(),
            _ => byte == expected,
        })
}

/// What follows the UUID that a name starts with.
pub fn after_uuid(name: &str) -> Option<&str> {
    const UUID: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    name.get(UUID.len()..).filter(|_| starts_like(name, UUID))
}

/// Whether a folder is named by the id of a CloudWatch Logs or DynamoDB export.
pub fn is_export_id(folder: &str) -> bool {
    after_uuid(folder) == Some("") || starts_like(folder, "##############-xxxxxxxx")
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_year(text: &str) -> bool {
    text.len() == 4 && calendar_depth([text]) == 1
}

/// How many of these names, from the first, read as year, month, day, hour and minute.
pub fn calendar_depth<'a>(names: impl IntoIterator<Item = &'a str>) -> usize {
    let units = [(4, 1900..=2099), (2, 1..=12), (2, 1..=31), (2, 0..=23), (2, 0..=59)];
    let fits = |(name, (width, range)): &(&str, (usize, std::ops::RangeInclusive<u16>))| {
        name.len() <= *width && starts_like(name, "#") && name.parse().is_ok_and(|n| range.contains(&n))
    };
    names.into_iter().zip(units).take_while(fits).count()
}

/// Engines read a location as a path: they merge slashes and resolve dots.
pub fn check_reachable(key: &str) -> Result<(), Finding> {
    let problem = folders(key, 0).find_map(|Segment { name, .. }| match name {
        "" => Some("The key has `//` or starts with a slash, and engines look for it without.".to_owned()),
        "." | ".." => Some(format!("The key has a folder named `{name}`, which engines resolve as a path.")),
        _ if name.contains(char::is_control) => {
            Some(format!("The folder {} holds a control character.", quoted(name)))
        }
        _ => None,
    });
    problem.map_or(Ok(()), |message| Err(Finding::new(Code::UNREACHABLE_KEY, message)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_dates_and_keys_start_partitions() {
        for folder in [
            "dt=1",
            "_day=",
            "7",
            "2024-05",
            "01-05-2024",
            "2019-08-25--12",
            "2024-05-01T10-00Z",
            "20240501T100000Z",
            "20240501-20240601",
            "2024-05-01_run7",
            "2024-Q1",
        ] {
            assert!(starts_partitions(folder), "{folder}");
        }
        for folder in ["orders", "v2", "2fa", "01_raw", "2024-migration", "=1", "", "12345678-abcd", "١٢"] {
            assert!(!starts_partitions(folder), "{folder}");
        }
    }
}
