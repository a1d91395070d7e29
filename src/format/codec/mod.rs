//! Compression around a whole text file, found from its first bytes.

mod hadoop;
mod opaque;

use std::io::{self, BufRead, Read};

use hadoop::Blocks;
pub use opaque::refusal;

use super::{Compression, FileSchema};
use crate::{
    finding::{Code, Finding},
    model::Format,
};

/// The extensions by which engines pick a codec. No other spelling counts.
const EXTENSIONS: [(Compression, &str); 6] = [
    (Compression::Gzip, ".gz"),
    (Compression::Zstd, ".zst"),
    (Compression::Bzip2, ".bz2"),
    (Compression::Snappy, ".snappy"),
    (Compression::Lz4, ".lz4"),
    (Compression::Deflate, ".deflate"),
];

/// Spellings that people use for a codec and that engines do not know.
const OTHER_EXTENSIONS: [&str; 2] = [".gzip", ".zstd"];

/// Whether this part of a file's name, in lower case and without its dot, stands for a codec.
pub fn is_extension(part: &str) -> bool {
    let known = EXTENSIONS.iter().map(|(_, extension)| extension);
    known.chain(&OTHER_EXTENSIONS).any(|extension| extension[1..] == *part)
}

/// The codec with which engines would read a file of this name.
pub fn named_by(file_name: &str) -> Compression {
    EXTENSIONS
        .iter()
        .find(|(_, extension)| file_name.ends_with(extension))
        .map_or(Compression::None, |named| named.0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Codec {
    pub compression: Compression,
    /// Snappy or LZ4 in the frame format of its own tools, rather than in Hadoop's blocks.
    own_frames: bool,
}

/// Why decompressing a sample stopped.
#[derive(Debug)]
pub enum End {
    /// The output reached its limit.
    Full,
    /// The input ran out where a stream may end.
    Clean,
    /// The input ran out in the middle of a stream.
    Starved,
    Failed(Finding),
}

impl Codec {
    pub fn detect(head: &[u8], file_name: &str) -> Option<Self> {
        let named = named_by(file_name);
        let (compression, own_frames) = match head {
            [0x1f, 0x8b, ..] => (Compression::Gzip, false),
            // A zstd stream may start with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => (Compression::Zstd, false),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                (Compression::Bzip2, false)
            }
            [0xff, 6, 0, 0, b's', b'N', b'a', b'P', b'p', b'Y', ..] => (Compression::Snappy, true),
            [0x04, 0x22, 0x4d, 0x18, ..] => (Compression::Lz4, true),
            [0x78, 0x9c | 0xda, ..] => (Compression::Deflate, false),
            [0x78, 0x01 | 0x5e, ..] if named == Compression::Deflate => (named, false),
            _ => (hadoop::detect(head, named)?, false),
        };
        Some(Self { compression, own_frames })
    }

    /// Decompresses until the output is one byte past `limit`, and no further.
    pub fn decompress(self, input: &[u8], limit: usize) -> (Vec<u8>, End) {
        let mut output = Vec::with_capacity(input.len().saturating_mul(16).min(limit + 1));
        let outcome =
            self.reader(input).and_then(|reader| reader.take(limit as u64 + 1).read_to_end(&mut output));
        let end = match outcome {
            _ if output.len() > limit => End::Full,
            Ok(_) => End::Clean,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => End::Starved,
            Err(error) => End::Failed(self.damage(&error)),
        };
        (output, end)
    }

    /// The finding for an error of [`Self::reader`] that did not come from its input.
    pub fn damage(self, error: &io::Error) -> Finding {
        let (code, state) = match error.kind() {
            io::ErrorKind::UnexpectedEof => (Code::CORRUPT_FILE, "cut short".to_owned()),
            io::ErrorKind::FileTooLarge => (Code::LIMIT_EXCEEDED, format!("past a limit: {error}")),
            _ => (Code::CORRUPT_FILE, format!("damaged: {error}")),
        };
        Finding::new(code, format!("The {} stream is {state}.", self.compression))
    }

    /// The decompressed bytes, as a stream.
    pub fn reader<'a>(self, input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self.compression {
            Compression::None => Box::new(input),
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Compression::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(input)),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Compression::Snappy if self.own_frames => Box::new(snap::read::FrameDecoder::new(input)),
            Compression::Lz4 if self.own_frames => Box::new(lz4_flex::frame::FrameDecoder::new(input)),
            Compression::Snappy | Compression::Lz4 => Box::new(Blocks::new(self.compression, input)),
        })
    }
}

/// Adds the codec to the schema of the text inside it, with a finding if engines would not undo it.
pub fn with_codec(mut schema: FileSchema, codec: Option<Codec>, file_name: &str) -> FileSchema {
    schema.compression = codec.map(|codec| codec.compression).unwrap_or_default();
    schema.findings.splice(..0, finding(codec, file_name));
    schema
}

/// The finding for a codec around something other than text.
pub fn wrapped(inner: &[u8], codec: Codec) -> Option<Finding> {
    let outer = codec.compression;
    if let Some(second) = Codec::detect(inner, "") {
        let message =
            format!("The file is {} inside {outer}, and Athena undoes only one.", second.compression);
        return Some(Finding::new(Code::ARCHIVE, message).with_fix("Compress the data only once."));
    }
    let format = match inner {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Format::Parquet,
        [b'O', b'R', b'C', next, ..] if !next.is_ascii_graphic() && !b" \t\r\n".contains(next) => Format::Orc,
        [b'O', b'b', b'j', 1, ..] => Format::Avro,
        _ => return refusal(inner),
    };
    let message = format!("The file is {format} inside {outer}, which no engine can open.");
    Some(
        Finding::new(Code::ARCHIVE, message)
            .with_fix("Upload the file without that layer, and set a codec in its writer."),
    )
}

/// Why an engine would not decompress this file as it is, if it would not.
fn finding(codec: Option<Codec>, file_name: &str) -> Option<Finding> {
    let (actual, named) = (codec.map_or(Compression::None, |codec| codec.compression), named_by(file_name));
    if codec.is_some_and(|codec| codec.own_frames) {
        let message = format!("The file is in {actual}'s own frame format, and Athena reads only Hadoop's.");
        return Some(Finding::new(Code::UNSUPPORTED_COMPRESSION, message));
    }
    if actual == Compression::Deflate {
        let message = "The file is compressed with deflate, which Athena's guide lists for Avro only.";
        return Some(Finding::new(Code::UNSUPPORTED_COMPRESSION, message));
    }
    if actual == named {
        return None;
    }
    let finding = match EXTENSIONS.iter().find(|(compression, _)| *compression == actual) {
        Some((_, extension)) => Finding::new(
            Code::CODEC_EXTENSION,
            format!(
                "The file is {actual}, but Athena would not know, as its name does not end in {extension}."
            ),
        )
        .with_fix(format!("Give the file a name that ends in `{extension}`, in lower case.")),
        None => Finding::new(
            Code::CODEC_EXTENSION,
            format!("The file is not compressed, but its extension would make Athena read it as {named}."),
        )
        .with_fix("Compress the file, or remove the extension."),
    };
    Some(finding.contrasting(named, actual))
}
