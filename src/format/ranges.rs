//! Which bytes of an object to ask for.

use super::{
    ByteRange, Compression, SAMPLE_BYTES, Sample, binary::FIRST_READ_BYTES, codec, list::TEXT_FORMATS,
    name::Name,
};
use crate::model::Format;

/// As long as a usual footer, so that the last window also serves a Parquet file with no extension.
const WINDOW_BYTES: u64 = FIRST_READ_BYTES;

/// The ranges to ask for in the first round trip. `size` is the event's and may be out of date.
pub fn first_ranges(file_name: &str, size: Option<u64>, table_format: Option<Format>) -> Vec<ByteRange> {
    let name = Name::new(file_name);
    let start = |length| vec![ByteRange::From { start: 0, length }];
    let large = size.filter(|&size| size > SAMPLE_BYTES as u64);
    let is_text = TEXT_FORMATS.iter().any(|format| name.has_extension(format.extensions));
    let likely = if is_text { None } else { name.binary_format().or(table_format) };
    match (likely, codec::named_by(&file_name.to_ascii_lowercase()), large) {
        (Some(Format::Parquet | Format::Orc), ..) => vec![ByteRange::Last(FIRST_READ_BYTES)],
        (Some(Format::Avro), ..) => start(FIRST_READ_BYTES),
        // These codecs at least halve nearly any text. So does bzip2, but it needs two whole blocks of 900 KB.
        (_, Compression::Gzip | Compression::Zstd, Some(_)) => start(SAMPLE_BYTES as u64 / 2),
        (_, Compression::None, Some(size)) => plain_text(size, SAMPLE_BYTES),
        _ => start(SAMPLE_BYTES as u64),
    }
}

/// The start of an uncompressed file and, unless that is all of it, windows in its middle and at its end.
pub fn plain_text(size: u64, head_bytes: usize) -> Vec<ByteRange> {
    let head = head_bytes as u64;
    let Some(unread) = size.checked_sub(head + 2 * WINDOW_BYTES).filter(|&unread| unread > 0) else {
        return vec![ByteRange::From { start: 0, length: size }];
    };
    vec![
        ByteRange::From { start: 0, length: head },
        ByteRange::From { start: head + unread / 2, length: WINDOW_BYTES },
        ByteRange::Last(WINDOW_BYTES),
    ]
}

/// The bytes of each range, or else the parts of them that are still to be read.
pub fn cut<'a>(sample: &'a Sample, ranges: &[ByteRange]) -> Result<Vec<&'a [u8]>, Vec<ByteRange>> {
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for range in ranges {
        let wanted = range.within(sample.size());
        let bytes = sample.starting_at(wanted.start);
        match bytes.get(..(wanted.end - wanted.start) as usize) {
            Some(bytes) => found.push(bytes),
            None => {
                let start = wanted.start + bytes.len() as u64;
                missing.push(ByteRange::From { start, length: wanted.end - start });
            }
        }
    }
    if missing.is_empty() { Ok(found) } else { Err(missing) }
}
