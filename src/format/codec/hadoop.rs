//! Hadoop's framing of Snappy and LZ4: each block is its plain length, then chunks that each have a length.

use std::io::{self, BufRead, Cursor, ErrorKind, Read};

use crate::format::Compression;

/// Hadoop writes 256 KiB unless told otherwise.
const MAX_BLOCK_BYTES: usize = 16 * 1024 * 1024;

/// The framing has no magic bytes, so the first chunk is tried under each codec.
pub fn detect(head: &[u8], named: Compression) -> Option<Compression> {
    let codecs = [Compression::Snappy, Compression::Lz4];
    // The stream starts with a big-endian length, whose first byte is too low to be text.
    head.first().filter(|&&byte| byte <= 7)?;
    let decodes =
        |&codec: &Compression| head[0] == 0 && Blocks::new(codec, head).next_chunk().is_ok_and(|more| more);
    codecs.into_iter().find(decodes).or(codecs.contains(&named).then_some(named))
}

/// Decompresses one chunk at a time.
pub struct Blocks<R> {
    codec: Compression,
    input: R,
    /// Plain bytes that the current block still owes.
    owed: usize,
    chunk: Cursor<Vec<u8>>,
}

impl<R: BufRead> Blocks<R> {
    pub fn new(codec: Compression, input: R) -> Self {
        Self { codec, input, owed: 0, chunk: Cursor::default() }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.input.read_exact(&mut bytes)?;
        Some(u32::from_be_bytes(bytes) as usize)
            .filter(|&length| length <= MAX_BLOCK_BYTES)
            .ok_or_else(|| io::Error::new(ErrorKind::FileTooLarge, "a block is larger than 16 MiB"))
    }

    /// False at the end of the input.
    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.owed == 0 {
            if self.input.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.owed = self.length()?;
        }
        let length = self.length()?;
        let mut packed = Vec::new();
        if self.input.by_ref().take(length as u64).read_to_end(&mut packed)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // Neither codec packs more than 255 bytes into one.
        let mut plain = vec![0; self.owed.min(packed.len().saturating_mul(255))];
        let written = match self.codec {
            Compression::Snappy => {
                snap::raw::Decoder::new().decompress(&packed, &mut plain).map_err(io::Error::other)
            }
            _ => lz4_flex::block::decompress_into(&packed, &mut plain).map_err(io::Error::other),
        }?;
        if written == 0 {
            return Err(io::Error::other("a chunk is empty"));
        }
        plain.truncate(written);
        self.owed -= written;
        self.chunk = Cursor::new(plain);
        Ok(true)
    }
}

impl<R: BufRead> Read for Blocks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 && !self.next_chunk()? {
            return Ok(0);
        }
        self.chunk.read(buffer)
    }
}
