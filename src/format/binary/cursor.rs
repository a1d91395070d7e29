//! Bytes and variable-length integers from a slice, as Thrift, Protocol Buffers and Avro all write them.

use super::error::DecodeError;

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn byte(&mut self) -> Result<u8, DecodeError> {
        let (&byte, rest) = self.0.split_first().ok_or(DecodeError::Short)?;
        self.0 = rest;
        Ok(byte)
    }

    pub fn take(&mut self, length: impl TryInto<usize>) -> Result<&'a [u8], DecodeError> {
        let length = length.try_into().map_err(|_| DecodeError::Malformed("a length is negative"))?;
        let taken;
        (taken, self.0) = self.0.split_at_checked(length).ok_or(DecodeError::Short)?;
        Ok(taken)
    }

    pub fn varint(&mut self) -> Result<u64, DecodeError> {
        let mut value = 0;
        for group in 0..10 {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << (7 * group);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::Malformed("a number is too long"))
    }

    pub fn zigzag(&mut self) -> Result<i64, DecodeError> {
        let value = self.varint()?;
        Ok((value >> 1).cast_signed() ^ -(value & 1).cast_signed())
    }

    /// Bytes that follow their unsigned length.
    pub fn prefixed(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.varint()?;
        self.take(length)
    }
}
