//! The little that is needed of `FileMetaData`: the schema and the first row group, which stand at its start.
//! The other row groups are read only for the statistics of unsigned columns.

use super::{element::Element, thrift::Value};
use crate::format::binary::{
    cursor::Cursor,
    error::{DecodeError, MAX_TYPES, within},
};

const BYTE_STREAM_SPLIT: i64 = 9;

#[derive(Default)]
pub struct Footer<'a> {
    /// Depth first, starting with the root.
    pub schema: Vec<Element<'a>>,
    pub rows: i64,
    pub has_row_groups: bool,
    /// The name of the first encrypted column.
    pub encrypted: Option<&'a str>,
    pub unsupported_codec: Option<&'static str>,
    /// The name of the first column in the encoding `BYTE_STREAM_SPLIT`.
    pub byte_split: Option<&'a str>,
}

impl<'a> Footer<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut footer = Self::default();
        let mut cursor = Cursor(bytes);
        let mut fields = Value::root(&mut cursor).fields()?;
        while let Some((id, value)) = fields.next()? {
            match id {
                2 => footer.read_schema(value)?,
                3 => footer.rows = value.integer()?,
                4 if !footer.schema.is_empty() => return footer.read_row_groups(value).map(|()| footer),
                _ => value.skip()?,
            }
        }
        Err(DecodeError::Malformed("it lacks the schema or the row groups"))
    }

    fn read_schema(&mut self, list: Value<'_, 'a>) -> Result<(), DecodeError> {
        let mut elements = list.items()?;
        while let Some(element) = elements.next() {
            self.schema.push(Element::read(element)?);
            within(self.schema.len(), MAX_TYPES, DecodeError::TooManyTypes)?;
        }
        Ok(())
    }

    fn read_row_groups(&mut self, list: Value) -> Result<(), DecodeError> {
        let mut leaves: Vec<_> = self.schema.iter_mut().skip(1).filter(|e| e.physical.is_some()).collect();
        let needs_statistics = leaves.iter().any(|leaf| leaf.can_overflow());
        let mut groups = list.items()?;
        while let Some(group) = groups.next() {
            self.has_row_groups = true;
            group.each_field(|id, value| {
                if id != 1 {
                    return value.skip();
                }
                let (mut chunks, mut leaves) = (value.items()?, leaves.iter_mut());
                while let Some(chunk) = chunks.next() {
                    let leaf =
                        leaves.next().ok_or(DecodeError::Malformed("a row group has too many columns"))?;
                    let chunk = Chunk::read(chunk, leaf.can_overflow())?;
                    leaf.overflows |= chunk.top_bit_set;
                    self.byte_split = self.byte_split.or(chunk.byte_split.then_some(leaf.name));
                    self.encrypted = self.encrypted.or(chunk.encrypted.then_some(leaf.name));
                    self.unsupported_codec = self.unsupported_codec.or(unsupported_codec(chunk.codec));
                }
                Ok(())
            })?;
            if !needs_statistics {
                break;
            }
        }
        Ok(())
    }
}

/// One column of one row group.
#[derive(Default)]
struct Chunk {
    codec: i64,
    encrypted: bool,
    byte_split: bool,
    top_bit_set: bool,
}

impl Chunk {
    fn read(value: Value, with_statistics: bool) -> Result<Self, DecodeError> {
        let mut chunk = Self::default();
        value.each_field(|id, value| match id {
            3 => value.each_field(|id, value| match id {
                2 => chunk.read_encodings(value),
                4 => value.integer().map(|codec| chunk.codec = codec),
                12 if with_statistics => chunk.read_statistics(value),
                _ => value.skip(),
            }),
            _ => {
                chunk.encrypted |= id == 8;
                value.skip()
            }
        })?;
        Ok(chunk)
    }

    fn read_encodings(&mut self, list: Value) -> Result<(), DecodeError> {
        let mut encodings = list.items()?;
        while let Some(encoding) = encodings.next() {
            self.byte_split |= encoding.integer()? == BYTE_STREAM_SPLIT;
        }
        Ok(())
    }

    /// Older writers order unsigned values as signed, so a large one may be the minimum.
    fn read_statistics(&mut self, statistics: Value) -> Result<(), DecodeError> {
        statistics.each_field(|id, value| match id {
            1 | 2 | 5 | 6 => value.bytes().map(|bound| self.top_bit_set |= bound.last() >= Some(&0x80)),
            _ => value.skip(),
        })
    }
}

fn unsupported_codec(codec: i64) -> Option<&'static str> {
    match codec {
        0..=3 | 5 | 6 => None,
        4 => Some("Brotli"),
        7 => Some("LZ4_RAW"),
        _ => Some("an unknown codec"),
    }
}
