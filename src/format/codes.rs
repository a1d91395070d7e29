//! Tells version numbers from fractions. As doubles, versions 1.10 and 1.1 would be the same.

use super::{Kind, Values};

/// Last words of the names of columns whose values are labels, however much they look like numbers.
const CODE_WORDS: [&str; 16] = [
    "version", "ver", "release", "rel", "revision", "rev", "build", "firmware", "chapter", "section",
    "clause", "code", "sku", "icd", "icd9", "wbs",
];
/// Words in the names of columns in which people write both 1.10 and 1.1, and mean the same.
const AMOUNT_WORDS: [&str; 12] =
    ["price", "amount", "amt", "cost", "total", "rate", "fee", "tax", "value", "balance", "weight", "score"];

/// Makes the column's fractions text if it is one of codes, and a number would lose a zero of one of them.
/// `is_proved` when [`has_twins`] says so of its first values.
pub fn mark(name: &str, is_proved: bool, column: &mut Values) {
    let Some(padded) = column.padded_fraction.take() else { return };
    let words = words(name);
    let is_code = match words.last() {
        Some(last) if CODE_WORDS.contains(&last.as_str()) => true,
        _ => is_proved && !words.iter().any(|word| AMOUNT_WORDS.contains(&word.as_str())),
    };
    if is_code {
        column.record(Kind::Digits, padded.value.as_bytes(), padded.line);
    }
}

/// Whether these values all look like versions, and two of them would be one number, as 1.1 and 1.10 would.
pub fn has_twins<'a>(values: impl Iterator<Item = &'a [u8]>) -> bool {
    let is_part = |part: &[u8]| matches!(part, [b'0'..=b'9'] | [b'1'..=b'9', b'0'..=b'9']);
    let mut versions = Vec::new();
    for value in values.filter(|value| !value.is_empty()) {
        match value.iter().position(|&byte| byte == b'.') {
            Some(point) if is_part(&value[..point]) && is_part(&value[point + 1..]) => versions.push(value),
            None if is_part(value) => {}
            _ => return false,
        }
    }
    versions.iter().any(|version| version.strip_suffix(b"0").is_some_and(|twin| versions.contains(&twin)))
}

/// `App Version`, `app_version` and `appVersion` all give `app` and `version`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
