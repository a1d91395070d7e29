//! The parts of `orc_proto.proto` that describe a file's columns.

use prost::Message;

use crate::format::binary::{
    cursor::Cursor,
    error::{DecodeError, MAX_SCHEMA_BYTES, MAX_TYPES, no_longer, within},
};

const NOT_PROTOBUF: DecodeError = DecodeError::Malformed("it is not valid Protocol Buffers");

#[derive(Message)]
pub struct PostScript {
    #[prost(uint64, tag = "1")]
    pub footer_length: u64,
    #[prost(int32, tag = "2")]
    pub compression: i32,
    #[prost(uint32, repeated, tag = "4")]
    pub version: Vec<u32>,
}

#[derive(Message)]
pub struct OrcType {
    #[prost(int32, tag = "1")]
    pub kind: i32,
    #[prost(uint32, repeated, tag = "2")]
    pub subtypes: Vec<u32>,
    #[prost(string, repeated, tag = "3")]
    pub field_names: Vec<String>,
    #[prost(uint32, tag = "5")]
    pub precision: u32,
    #[prost(uint32, tag = "6")]
    pub scale: u32,
}

#[derive(Default)]
pub struct Footer {
    /// Depth first, starting with the root.
    pub types: Vec<OrcType>,
    pub rows: u64,
    pub encrypted: bool,
}

impl Footer {
    /// Goes field by field, so that the types are counted before they take memory.
    pub fn read(bytes: &[u8]) -> Result<Self, DecodeError> {
        let (mut footer, mut cursor, mut type_bytes) = (Self::default(), Cursor(bytes), 0);
        while !cursor.0.is_empty() {
            let key = cursor.varint()?;
            match (key >> 3, key & 7) {
                (4, 2) => {
                    let message = cursor.prefixed()?;
                    type_bytes += message.len();
                    no_longer(type_bytes, MAX_SCHEMA_BYTES)?;
                    footer.types.push(OrcType::decode(message).map_err(|_| NOT_PROTOBUF)?);
                    within(footer.types.len(), MAX_TYPES, DecodeError::TooManyTypes)?;
                }
                (6, 0) => footer.rows = cursor.varint()?,
                (10, 2) => footer.encrypted = !cursor.prefixed()?.is_empty(),
                (_, 0) => _ = cursor.varint()?,
                (_, 1) => _ = cursor.take(8)?,
                (_, 2) => _ = cursor.prefixed()?,
                (_, 5) => _ = cursor.take(4)?,
                _ => return Err(NOT_PROTOBUF),
            }
        }
        Ok(footer)
    }
}
