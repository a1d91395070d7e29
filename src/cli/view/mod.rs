//! Output that several commands share.

pub mod definition;
pub mod findings;
pub mod overview;
pub mod report;

use indicatif::{DecimalBytes, HumanCount};

use super::screen::{Screen, Tone};
use crate::ops::summary::Counted;

/// `1 file`, `2,000 files`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(number), if number == 1 { "" } else { "s" })
}

/// `3 files (1.20 GB)`.
pub fn size(number: u64, noun: &str, bytes: u64) -> String {
    format!("{} ({})", count(number, noun), DecimalBytes(bytes))
}

/// `dt=2024-05-01, region=eu`.
pub fn assignments<K: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (K, V)>) -> String {
    let pairs: Vec<_> =
        pairs.into_iter().map(|(key, value)| format!("{}={}", key.as_ref(), value.as_ref())).collect();
    pairs.join(", ")
}

/// Each example on an indented line, then how many are left out.
pub fn examples(screen: &mut Screen, counted: &Counted<impl std::fmt::Display>) {
    counted.examples.iter().for_each(|example| screen.toned(Tone::Faint, format!("    {example}")));
    let more = counted.more();
    if more > 0 && !counted.examples.is_empty() {
        screen.toned(Tone::Faint, format!("    and {} more", HumanCount(more)));
    }
}
