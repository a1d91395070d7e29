//! Avro container files: the magic bytes, a map that holds the schema, and a marker that also ends each block.
//!
//! The `apache-avro` crate is not used because its schema resolution differs from that of Hive and Trino: it calls
//! timestamps in microseconds and in milliseconds compatible, and it refuses a record that was renamed.

mod cover;
mod parse;
mod print;
mod resolve;
mod schema;
mod types;

pub use self::{
    cover::{cover, declares},
    parse::parse,
    print::print,
    resolve::resolve,
    schema::Schema,
};
use super::{
    FIRST_READ_BYTES,
    cursor::Cursor,
    error::{DecodeError, MAX_SCHEMA_BYTES, no_longer},
    need,
    schema_builder::SchemaBuilder,
    unreadable,
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileFormat, Reading, Sample},
};

pub const MAGIC: &[u8] = b"Obj\x01";
const MARKER_BYTES: usize = 16;
const ATHENA_CODECS: [&str; 5] = ["null", "deflate", "snappy", "bzip2", "zstandard"];
/// The second read, which holds the header of some 10,000 columns.
const LONG_HEADER_BYTES: u64 = 16 * FIRST_READ_BYTES;

struct Header<'a> {
    schema: &'a str,
    codec: &'a str,
    marker: &'a [u8],
    length: usize,
}

pub fn read(sample: &Sample) -> Result<Reading, DecodeError> {
    let head = sample.head();
    let have = head.len() as u64;
    let header = match header(head.get(..MAX_SCHEMA_BYTES).unwrap_or(head)) {
        Err(DecodeError::Short) if have < sample.size() || head.len() > MAX_SCHEMA_BYTES => {
            no_longer(have + 1, MAX_SCHEMA_BYTES)?;
            let end = if have < LONG_HEADER_BYTES { LONG_HEADER_BYTES } else { MAX_SCHEMA_BYTES as u64 };
            return Ok(need(sample, 0, end));
        }
        header => header?,
    };
    let Schema::Record(record) = parse(header.schema)? else {
        let message = "The rows of the Avro file are not records of named fields.";
        return Ok(unreadable(Code::UNSUPPORTED_SCHEMA, message));
    };
    let mut builder = SchemaBuilder::default();
    if sample.tail().last_chunk::<MARKER_BYTES>().is_some_and(|end| end != header.marker) {
        builder.report(Finding::new(Code::CORRUPT_FILE, "The last block of the Avro file is cut short."));
    }
    if !ATHENA_CODECS.contains(&header.codec) {
        builder.report_codec("Avro", &quoted(header.codec));
    }
    let fields = types::fields(&record, 0, &mut builder)?;
    let has_rows = sample.size() > header.length as u64;
    Ok(builder.finish(FileFormat::Avro { schema: header.schema.to_owned() }, fields, has_rows))
}

fn header(bytes: &[u8]) -> Result<Header<'_>, DecodeError> {
    let mut cursor = Cursor(bytes);
    cursor.take(MAGIC.len())?;
    let (mut schema, mut codec) = (None, "null");
    let text = |value| str::from_utf8(value).map_err(|_| DecodeError::Malformed("it is not UTF-8"));
    loop {
        let entries = match cursor.zigzag()? {
            0 => break,
            // A negative count is followed by the block's length in bytes.
            count @ ..0 => cursor.zigzag().map(|_| count.unsigned_abs())?,
            count => count.unsigned_abs(),
        };
        for _ in 0..entries {
            let mut next = || cursor.zigzag().and_then(|length| cursor.take(length));
            match (next()?, next()?) {
                (b"avro.schema", value) => schema = Some(text(value)?),
                (b"avro.codec", value) => codec = text(value)?,
                _ => {}
            }
        }
    }
    let marker = cursor.take(MARKER_BYTES)?;
    let schema = schema.ok_or(DecodeError::Malformed("it holds no schema"))?;
    Ok(Header { schema, codec, marker, length: bytes.len() - cursor.0.len() })
}
