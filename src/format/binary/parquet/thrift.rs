//! Thrift's compact protocol. It allocates nothing and bounds its recursion, whatever the bytes claim.

use crate::format::binary::{cursor::Cursor, error::DecodeError};

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
const STRUCT: u8 = 12;
const UUID: u8 = 13;

/// Parquet's own structures nest about eight deep.
const MAX_NESTING: u8 = 32;
const WRONG_TYPE: DecodeError = DecodeError::Malformed("a value has the wrong type");

/// One value, which must be read or skipped before the next.
pub struct Value<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    kind: u8,
}

impl<'c, 'a> Value<'c, 'a> {
    pub fn root(cursor: &'c mut Cursor<'a>) -> Self {
        Self { cursor, kind: STRUCT }
    }

    pub fn boolean(self) -> Result<bool, DecodeError> {
        matches!(self.kind, TRUE | FALSE).then_some(self.kind == TRUE).ok_or(WRONG_TYPE)
    }

    pub fn integer(self) -> Result<i64, DecodeError> {
        match self.kind {
            BYTE => Ok(self.cursor.byte()?.cast_signed().into()),
            I16..=I64 => self.cursor.zigzag(),
            _ => Err(WRONG_TYPE),
        }
    }

    pub fn bytes(self) -> Result<&'a [u8], DecodeError> {
        if self.kind == BINARY { self.cursor.prefixed() } else { Err(WRONG_TYPE) }
    }

    pub fn fields(self) -> Result<Fields<'c, 'a>, DecodeError> {
        (self.kind == STRUCT).then_some(Fields { cursor: self.cursor, id: 0 }).ok_or(WRONG_TYPE)
    }

    /// Hands each field of a struct to `visit`, with its id.
    pub fn each_field(
        self,
        mut visit: impl FnMut(i64, Value<'_, 'a>) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        let mut fields = self.fields()?;
        while let Some((id, value)) = fields.next()? {
            visit(id, value)?;
        }
        Ok(())
    }

    pub fn items(self) -> Result<Items<'c, 'a>, DecodeError> {
        if !matches!(self.kind, LIST | SET) {
            return Err(WRONG_TYPE);
        }
        let header = self.cursor.byte()?;
        let left = if header >> 4 == 15 { self.cursor.varint()? } else { (header >> 4).into() };
        Ok(Items { cursor: self.cursor, kind: item_kind(header), left })
    }

    pub fn skip(self) -> Result<(), DecodeError> {
        self.skip_within(MAX_NESTING)
    }

    #[inline]
    fn skip_within(self, levels: u8) -> Result<(), DecodeError> {
        match self.kind {
            TRUE | FALSE => Ok(()),
            BYTE => self.cursor.byte().map(drop),
            I16..=I64 => self.cursor.varint().map(drop),
            DOUBLE => self.cursor.take(8).map(drop),
            BINARY => self.cursor.prefixed().map(drop),
            UUID => self.cursor.take(16).map(drop),
            _ => self
                .skip_container(levels.checked_sub(1).ok_or(DecodeError::Malformed("it nests without end"))?),
        }
    }

    fn skip_container(self, levels: u8) -> Result<(), DecodeError> {
        match self.kind {
            STRUCT => self.each_field(|_, value| value.skip_within(levels)),
            MAP => {
                let entries = self.cursor.varint()?;
                let kinds = if entries == 0 { 0 } else { self.cursor.byte()? };
                (0..entries).flat_map(|_| [kinds >> 4, kinds]).try_for_each(|kind| {
                    Value { cursor: self.cursor, kind: item_kind(kind) }.skip_within(levels)
                })
            }
            _ => {
                let mut items = self.items()?;
                while let Some(item) = items.next() {
                    item.skip_within(levels)?;
                }
                Ok(())
            }
        }
    }
}

/// A boolean in a container takes a byte, while one in a struct is part of the field's header.
fn item_kind(header: u8) -> u8 {
    match header & 15 {
        TRUE | FALSE => BYTE,
        kind => kind,
    }
}

pub struct Fields<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    id: i64,
}

impl<'a> Fields<'_, 'a> {
    #[inline]
    pub fn next(&mut self) -> Result<Option<(i64, Value<'_, 'a>)>, DecodeError> {
        let header = self.cursor.byte()?;
        self.id = match header >> 4 {
            _ if header & 15 == 0 => return Ok(None),
            0 => self.cursor.zigzag()?,
            step => self.id.wrapping_add(step.into()),
        };
        Ok(Some((self.id, Value { cursor: self.cursor, kind: header & 15 })))
    }
}

pub struct Items<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    kind: u8,
    left: u64,
}

impl<'a> Items<'_, 'a> {
    pub fn next(&mut self) -> Option<Value<'_, 'a>> {
        self.left = self.left.checked_sub(1)?;
        Some(Value { cursor: self.cursor, kind: self.kind })
    }
}
