//! Parquet: the file ends with its footer, the footer's length and the magic bytes.

mod footer;
mod guard;
mod spread;
mod types;

use std::ops::Range;

pub use self::{footer::Footer, guard::unpacked_page_size, spread::of as spread_of};
use super::{
    bytes_from,
    error::{DecodeError, MAX_FOOTER_BYTES, no_longer},
    need, need_tail,
    schema_builder::SchemaBuilder,
    unreadable,
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileFormat, Reading, Sample},
};

pub const MAGIC: &[u8] = b"PAR1";
pub const ENCRYPTED_MAGIC: &[u8] = b"PARE";
const TRAILER_BYTES: u64 = 8;
/// Holds the schema and one row group of some 5,000 columns, however many row groups follow.
const FOOTER_START_BYTES: u64 = 1024 * 1024;

/// The footer's length and the magic bytes.
fn trailer(sample: &Sample) -> Option<(u64, &[u8])> {
    let (length, magic) = sample.tail().last_chunk::<8>()?.split_first_chunk()?;
    [MAGIC, ENCRYPTED_MAGIC].contains(&magic).then(|| (u32::from_le_bytes(*length).into(), magic))
}

/// Whether the file ends as Parquet does. If text happens to end in `PAR1`, the four characters before that
/// read as a footer length of 144 MiB or more, since the lowest character of text is the tab.
pub fn ends(sample: &Sample) -> bool {
    trailer(sample).is_some_and(|(length, _)| length < sample.size().min(u64::from(b'\t') << 24))
}

/// Where the whole footer is, given a sample with the end of the file.
pub fn footer_range(sample: &Sample) -> Result<Range<u64>, DecodeError> {
    let (length, _) = trailer(sample).ok_or(DecodeError::Short)?;
    no_longer(length, MAX_FOOTER_BYTES)?;
    locate(sample, length)
}

fn locate(sample: &Sample, length: u64) -> Result<Range<u64>, DecodeError> {
    let end = sample.size().saturating_sub(TRAILER_BYTES);
    let start = end.checked_sub(length).filter(|start| *start >= MAGIC.len() as u64);
    Ok(start.ok_or(DecodeError::Malformed("its length is greater than the file's"))?..end)
}

pub fn read(sample: &Sample) -> Result<Reading, DecodeError> {
    if let Some(need) = need_tail(sample, TRAILER_BYTES) {
        return Ok(need);
    }
    let Some((length, magic)) = trailer(sample) else {
        let message = "The file starts as Parquet but has no footer: it was cut short, or never closed.";
        return Ok(unreadable(Code::CORRUPT_FILE, message));
    };
    if magic == ENCRYPTED_MAGIC {
        return Ok(unreadable(Code::ENCRYPTED_FILE, "The Parquet footer is encrypted."));
    }
    let Range { start, end } = locate(sample, length)?;
    let bytes = bytes_from(sample, start);
    let bytes = bytes.get(..length as usize).unwrap_or(bytes);
    let have = bytes.len() as u64;
    // A sample may hold more than the limit, and must give the same answer as one that does not.
    match Footer::read(bytes.get(..MAX_FOOTER_BYTES).unwrap_or(bytes)).and_then(|footer| describe(&footer)) {
        Err(DecodeError::Short) if have < length.min(FOOTER_START_BYTES) => {
            Ok(need(sample, start, end.min(start + FOOTER_START_BYTES)))
        }
        Err(DecodeError::Short) => {
            no_longer(length, MAX_FOOTER_BYTES)?;
            if have < length { Ok(need(sample, start, end)) } else { Err(DecodeError::Short) }
        }
        reading => reading,
    }
}

fn describe(footer: &Footer) -> Result<Reading, DecodeError> {
    let mut builder = SchemaBuilder::default();
    let storage = footer.storage()?;
    let name = |position: usize| footer.schema.columns()[position].name();
    if let Some(column) = storage.encrypted.map(name) {
        let message = format!("Column {} is encrypted.", quoted(column));
        builder.report(Finding::new(Code::ENCRYPTED_FILE, message).in_column(column));
    }
    if let Some(codec) = storage.unsupported_codec.filter(|_| footer.rows > 0) {
        builder.report_codec("Parquet", codec);
    }
    if let Some(column) = storage.byte_split.map(name).filter(|_| footer.rows > 0) {
        let message =
            format!("Column {} is encoded as BYTE_STREAM_SPLIT, on which queries fail.", quoted(column));
        let finding = Finding::new(Code::UNSUPPORTED_CODEC, message).in_column(column);
        builder.report(finding.with_fix("Write the file without that encoding."));
    }
    let fields = types::columns(footer.schema.root_schema(), &storage, &mut builder)?;
    builder.statistics = Some(footer.statistics(&storage));
    // Even an empty row group fails a query if it has no columns.
    Ok(builder.finish(FileFormat::Parquet, fields, footer.has_row_groups()))
}
