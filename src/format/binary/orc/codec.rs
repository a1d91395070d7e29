//! ORC's compression: chunks with a three-byte header, each compressed on its own or stored as it is.

use std::{borrow::Cow, io::Read};

use crate::format::binary::{
    cursor::Cursor,
    error::{DecodeError, MAX_FOOTER_BYTES, no_longer, within},
};

const UNDECODABLE: DecodeError = DecodeError::Malformed("it does not decompress");
/// Enough for the longest footer in chunks of 4 KiB, the smallest that writers choose.
const MAX_CHUNKS: usize = MAX_FOOTER_BYTES / 4096;
/// The most that one byte of an LZ4 block expands to.
const LZ4_RATIO: usize = 255;

/// The codecs that Athena reads, with their numbers in `CompressionKind`.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(i32)]
pub enum Codec {
    None,
    Zlib,
    Snappy,
    Lz4 = 4,
    Zstd,
}

impl Codec {
    pub fn decompress(self, bytes: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
        if self == Self::None {
            return Ok(bytes.into());
        }
        let (mut cursor, mut output, mut chunks) = (Cursor(bytes), Vec::new(), 0);
        while !cursor.0.is_empty() {
            let header = u32::from_le_bytes([cursor.byte()?, cursor.byte()?, cursor.byte()?, 0]);
            let codec = if header & 1 == 1 { Self::None } else { self };
            codec.append(cursor.take(header >> 1)?, &mut output)?;
            no_longer(output.len(), MAX_FOOTER_BYTES)?;
            chunks += 1;
            within(chunks, MAX_CHUNKS, DecodeError::TooLong(MAX_FOOTER_BYTES))?;
        }
        Ok(output.into())
    }

    fn append(self, chunk: &[u8], output: &mut Vec<u8>) -> Result<(), DecodeError> {
        let (start, room) = (output.len(), MAX_FOOTER_BYTES + 1 - output.len());
        let mut stream = |reader: &mut dyn Read| reader.take(room as u64).read_to_end(output).ok();
        let appended = match self {
            Self::None => stream(&mut &chunk[..]),
            Self::Zlib => stream(&mut flate2::bufread::DeflateDecoder::new(chunk)),
            Self::Zstd => zstd::Decoder::with_buffer(chunk).ok().and_then(|mut decoder| stream(&mut decoder)),
            Self::Snappy => {
                let length = snap::raw::decompress_len(chunk).map_err(|_| UNDECODABLE)?;
                no_longer(start.saturating_add(length), MAX_FOOTER_BYTES)?;
                output.resize(start + length, 0);
                snap::raw::Decoder::new().decompress(chunk, &mut output[start..]).ok()
            }
            Self::Lz4 => {
                let block = lz4_flex::block::decompress(chunk, room.min(chunk.len() * LZ4_RATIO));
                block.ok().and_then(|block| stream(&mut &block[..]))
            }
        };
        appended.map(drop).ok_or(UNDECODABLE)
    }
}
