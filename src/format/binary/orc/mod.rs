//! ORC: the file ends with its footer, a postscript and one byte for the postscript's length.
//!
//! The `orc-rust` crate is not used because it unwraps decompression errors, so a damaged file would panic.

mod codec;
mod proto;
mod types;

use prost::Message;

use self::{
    codec::Codec,
    proto::{Footer, PostScript},
};
use super::{
    bytes_from,
    error::{DecodeError, MAX_FOOTER_BYTES, no_longer},
    need, need_tail,
    schema_builder::{SchemaBuilder, unsupported_codec},
    unreadable,
};
use crate::{
    finding::{Code, Finding},
    format::{FileFormat, Reading, Sample},
};

pub const MAGIC: &[u8] = b"ORC";
/// The postscript's last field, with its key and length. The earliest writers left it out.
const MAGIC_FIELD: &[u8] = b"\x82\xf4\x03\x03ORC";
const MAX_POSTSCRIPT_BYTES: u64 = 256;
const ACID_COLUMNS: [&str; 6] =
    ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

pub fn ends(sample: &Sample) -> bool {
    sample.tail().split_last().is_some_and(|(_, rest)| rest.ends_with(MAGIC_FIELD))
}

pub fn read(sample: &Sample) -> Result<Reading, DecodeError> {
    if let Some(need) = need_tail(sample, MAX_POSTSCRIPT_BYTES) {
        return Ok(need);
    }
    let Some((postscript, end)) = postscript(sample) else {
        let message = "The file starts as ORC but has no footer: it was cut short, or never closed.";
        return Ok(unreadable(Code::CORRUPT_FILE, message));
    };
    let length = postscript.footer_length;
    let start =
        end.checked_sub(length).ok_or(DecodeError::Malformed("its length is greater than the file's"))?;
    no_longer(length, MAX_FOOTER_BYTES)?;
    let Some(codec) = Codec::from_repr(postscript.compression) else {
        let name = match postscript.compression {
            3 => "LZO",
            6 => "Brotli",
            _ => "an unknown codec",
        };
        return Ok(Reading::Unreadable(unsupported_codec("ORC", name)));
    };
    let Some(bytes) = bytes_from(sample, start).get(..length as usize) else {
        return Ok(need(sample, start, end));
    };
    let footer = Footer::read(&codec.decompress(bytes)?)?;

    let mut builder = SchemaBuilder::default();
    if postscript.version.first() > Some(&0) {
        let finding = Finding::new(Code::UNSUPPORTED_SCHEMA, "The file is in a pre-release format of ORC 2.");
        builder.report(finding.with_fix("Write the file in ORC format 0.12."));
    }
    describe(&footer, builder)
}

/// The postscript and the offset at which it starts.
fn postscript(sample: &Sample) -> Option<(PostScript, u64)> {
    let (&length, rest) = sample.tail().split_last()?;
    let postscript = PostScript::decode(rest.get(rest.len().checked_sub(length.into())?..)?).ok()?;
    (postscript.footer_length > 0).then_some((postscript, sample.size().checked_sub(1 + u64::from(length))?))
}

fn describe(footer: &Footer, mut builder: SchemaBuilder) -> Result<Reading, DecodeError> {
    let root = footer.types.first().ok_or(DecodeError::Malformed("it lists no types"))?;
    if root.kind != types::STRUCT {
        let message = "The rows of the ORC file are single values, not structs of named columns.";
        return Ok(unreadable(Code::UNSUPPORTED_SCHEMA, message));
    }
    if root.field_names == ACID_COLUMNS {
        let message = "The file belongs to a Hive ACID table: it holds changes to rows, not the rows.";
        let fix = "Export the table from Hive without transactions, or exclude its folder.";
        return Ok(Reading::Unreadable(Finding::new(Code::UNSUPPORTED_SCHEMA, message).with_fix(fix)));
    }
    if footer.encrypted {
        let message = "Some columns are encrypted, and would read as their masks.";
        builder.report(Finding::new(Code::ENCRYPTED_FILE, message));
    }
    if root.field_names.iter().all(|name| name.strip_prefix("_col").is_some_and(|n| n.parse::<u32>().is_ok()))
    {
        builder.report(Finding::new(Code::UNNAMED_COLUMNS, Code::UNNAMED_COLUMNS.meaning().cause));
    }
    let fields = types::fields(&footer.types, 0, 0, &mut builder)?;
    Ok(builder.finish(FileFormat::Orc, fields, footer.rows > 0))
}
