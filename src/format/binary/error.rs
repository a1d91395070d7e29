//! Why a stated schema cannot be read, and the limits on one.

use crate::{
    finding::{Code, Finding},
    schema::{MAX_DEPTH, MAX_FIELDS},
};

const MIB: usize = 1024 * 1024;
/// Most that is read of a Parquet or ORC footer, and most that an ORC footer is decompressed to.
pub const MAX_FOOTER_BYTES: usize = 32 * MIB;
/// Longest Avro header, ORC type list or open table schema, and most bytes in all of a schema's names.
pub const MAX_SCHEMA_BYTES: usize = 4 * MIB;
/// An Iceberg metadata file is read and decompressed only this far.
pub const MAX_METADATA_BYTES: usize = 48 * MIB;
/// Most types in one schema, counting the unnamed ones inside arrays, maps and unions.
pub const MAX_TYPES: usize = 10 * MAX_FIELDS;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// The bytes end before the structure does.
    #[error("is cut short")]
    Short,
    #[error("is damaged: {0}")]
    Malformed(&'static str),
    /// A library refuses the bytes, for this reason.
    #[error("is damaged: {0}")]
    Refused(String),
    #[error("nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("has more than {MAX_FIELDS} columns and struct fields")]
    TooManyFields,
    #[error("has more than {MAX_TYPES} types")]
    TooManyTypes,
    /// Longer than this many bytes.
    #[error("is longer than {} MiB", .0 / MIB)]
    TooLong(usize),
}

impl DecodeError {
    /// A library's message may repeat any text from the file, so it is cut short and its control characters go.
    pub fn refused(reason: impl ToString) -> Self {
        let reason = reason.to_string();
        Self::Refused(reason.trim_end_matches('.').chars().filter(|c| !c.is_control()).take(200).collect())
    }

    /// The finding, given the part of the file that was being read.
    pub fn in_part(self, part: &str) -> Finding {
        let is_damage = matches!(self, Self::Short | Self::Malformed(_) | Self::Refused(_));
        Finding::new(
            if is_damage { Code::CORRUPT_FILE } else { Code::LIMIT_EXCEEDED },
            format!("The {part} {self}."),
        )
    }
}

/// Bounds the tree built from a schema, which can be far larger than its bytes where types are reused.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    types: usize,
    fields: usize,
    name_bytes: usize,
}

impl Budget {
    /// Counts one type; a column's own is at depth 0.
    pub fn ty(&mut self, depth: usize) -> Result<(), DecodeError> {
        self.types += 1;
        within(depth, MAX_DEPTH, DecodeError::TooDeep)?;
        within(self.types, MAX_TYPES, DecodeError::TooManyTypes)
    }

    pub fn field(&mut self, name: &str) -> Result<(), DecodeError> {
        self.fields += 1;
        within(self.fields, MAX_FIELDS, DecodeError::TooManyFields)?;
        self.name(name)
    }

    pub fn name(&mut self, name: &str) -> Result<(), DecodeError> {
        self.name_bytes += name.len() + 1;
        no_longer(self.name_bytes, MAX_SCHEMA_BYTES)
    }
}

pub fn within(count: usize, limit: usize, error: DecodeError) -> Result<(), DecodeError> {
    if count <= limit { Ok(()) } else { Err(error) }
}

pub fn no_longer(bytes: impl TryInto<usize>, limit: usize) -> Result<(), DecodeError> {
    within(bytes.try_into().unwrap_or(usize::MAX), limit, DecodeError::TooLong(limit))
}
