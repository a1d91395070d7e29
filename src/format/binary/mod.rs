//! Formats that state their own schema: Parquet, ORC and Avro.

mod avro;
pub mod avro_literal;
mod cursor;
pub mod error;
pub(super) mod json;
mod orc;
pub mod parquet;
mod schema_builder;

use super::{ByteRange, Reading, Sample};
use crate::{
    finding::{Code, Finding},
    model::Format,
};

/// The first read from the end of a file that is likely Parquet or ORC, and from the start of an Avro file.
pub const FIRST_READ_BYTES: u64 = 64 * 1024;

/// The binary format whose magic bytes stand at the start or the end of what has been read.
pub fn recognise(sample: &Sample) -> Option<Format> {
    let starts_with = |magic: &[u8]| sample.head().strip_prefix(magic).is_some_and(is_not_text);
    if parquet::ends(sample) {
        Some(Format::Parquet)
    } else if orc::ends(sample) {
        Some(Format::Orc)
    } else if starts_with(parquet::MAGIC) || starts_with(parquet::ENCRYPTED_MAGIC) {
        Some(Format::Parquet)
    } else if starts_with(orc::MAGIC) {
        Some(Format::Orc)
    } else {
        starts_with(avro::MAGIC).then_some(Format::Avro)
    }
}

/// Tells what follows a magic number from the rest of a CSV header such as `ORCID,name`.
fn is_not_text(bytes: &[u8]) -> bool {
    // Hive separates text fields and their parts with the bytes 1 to 3.
    let is_binary = |byte: &u8| *byte < b' ' && !matches!(byte, 1..=3 | b'\t' | b'\n' | b'\r');
    bytes.is_empty() || bytes.iter().take(64).any(is_binary)
}

/// Reads a file that [`recognise`] gave this format.
pub fn read(format: Format, sample: &Sample) -> Reading {
    let (part, reading) = match format {
        Format::Parquet => ("Parquet footer", parquet::read(sample)),
        Format::Orc => ("ORC footer", orc::read(sample)),
        Format::Avro => ("Avro header", avro::read(sample)),
        _ => return unreadable(Code::UNKNOWN_FORMAT, format!("A {format} file states no schema.")),
    };
    reading.unwrap_or_else(|error| Reading::Unreadable(error.in_part(part)))
}

fn unreadable(code: Code, message: impl Into<String>) -> Reading {
    Reading::Unreadable(Finding::new(code, message))
}

/// What has been read from `start` on, without a gap.
fn bytes_from(sample: &Sample, start: u64) -> &[u8] {
    let within =
        |(offset, bytes): (u64, _)| <[u8]>::get(bytes, usize::try_from(start.checked_sub(offset)?).ok()?..);
    sample.stretches().find_map(within).unwrap_or_default()
}

/// Asks for what the sample lacks of the bytes from `start` to `end`.
fn need(sample: &Sample, start: u64, end: u64) -> Reading {
    let start = start + bytes_from(sample, start).len() as u64;
    let end = end.min(sample.size() - sample.tail().len() as u64);
    Reading::Need(vec![ByteRange::From { start, length: end.saturating_sub(start) }])
}

/// Asks for the end of the file, unless the sample has its last `length` bytes.
fn need_tail(sample: &Sample, length: u64) -> Option<Reading> {
    let lacking = (sample.tail().len() as u64) < length.min(sample.size());
    lacking.then(|| Reading::Need(vec![ByteRange::Last(FIRST_READ_BYTES)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_spells_a_magic_number_is_text() {
        for text in
            ["ORCID,name\n1,a\n", "PAR1,PAR2\n1,2\n", "PARENT\tID\n", "id,code\n1,PAR1", "Obj\x01a\x01b\n"]
        {
            assert_eq!(recognise(&Sample::whole(text)), None, "{text}");
        }
    }
}
