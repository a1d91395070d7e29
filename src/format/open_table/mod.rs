//! What the catalog needs from the metadata of Iceberg and Delta tables.

mod types;

use std::io::Read;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use super::binary::error::MAX_METADATA_BYTES;
use super::binary::error::{DecodeError, no_longer};
use crate::{finding::Finding, model::Column};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

#[derive(Clone, Debug, PartialEq)]
pub struct OpenSchema {
    /// Every column, those that partition the table included.
    pub columns: Vec<Column>,
    /// Delta's partition columns; empty for Iceberg.
    pub partitioned_by: Vec<String>,
}

/// The current schema in an Iceberg metadata file, plain or gzip.
pub fn iceberg_schema(metadata: &[u8]) -> Result<OpenSchema, Finding> {
    let columns = if metadata.starts_with(GZIP_MAGIC) {
        gunzip(metadata).and_then(|plain| iceberg_columns(&plain))
    } else {
        iceberg_columns(metadata)
    };
    let columns = columns.map_err(|error| error.in_part("Iceberg metadata"))?;
    Ok(OpenSchema { columns, partitioned_by: Vec::new() })
}

fn gunzip(bytes: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut plain = Vec::new();
    let mut decoder = flate2::bufread::MultiGzDecoder::new(bytes).take(MAX_METADATA_BYTES as u64);
    decoder.read_to_end(&mut plain).map_err(|_| DecodeError::Malformed("it does not decompress"))?;
    Ok(plain)
}

fn iceberg_columns(json: &[u8]) -> Result<Vec<Column>, DecodeError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Metadata<'a> {
        current_schema_id: Option<i64>,
        #[serde(borrow)]
        schemas: Option<&'a RawValue>,
        /// Format version 1 may have only this.
        schema: Option<&'a RawValue>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "kebab-case")]
    struct Identified {
        schema_id: Option<i64>,
    }

    // A file that fills the limit has been cut there.
    no_longer(json.len() + 1, MAX_METADATA_BYTES)?;
    let metadata: Metadata = serde_json::from_slice(json).map_err(not_json)?;
    let mut current = None;
    // One at a time, since a list of them all could take many times the file's size.
    let mut jiter = jiter::Jiter::new(metadata.schemas.map_or("[]", RawValue::get).as_bytes());
    let mut next = jiter.next_array()?;
    while let (Some(first), None) = (next, current) {
        let start = jiter.current_index();
        jiter.known_skip(first)?;
        let schema: &RawValue = serde_json::from_slice(jiter.slice_to_current(start)).map_err(not_json)?;
        let Identified { schema_id } = serde_json::from_str(schema.get()).map_err(not_json)?;
        current = (schema_id == metadata.current_schema_id).then_some(schema);
        next = jiter.array_step()?;
    }
    types::columns(
        current.or(metadata.schema).ok_or(DecodeError::Malformed("it lacks its current schema"))?.get(),
    )
}

/// The schema in a Delta commit, if the commit sets one. The bytes may end in the middle of a line.
pub fn delta_schema(commit: &[u8]) -> Result<Option<OpenSchema>, Finding> {
    let is_candidate = |line: &&[u8]| memchr::memmem::find(line, br#""metaData""#).is_some();
    let mut lines = commit.split(|byte| *byte == b'\n').filter(is_candidate);
    let schema = lines.find_map(|line| delta_action(line).transpose()).transpose();
    schema.map_err(|error| error.in_part("schema in the Delta commit"))
}

fn delta_action(line: &[u8]) -> Result<Option<OpenSchema>, DecodeError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Action {
        meta_data: Option<Metadata>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        schema_string: String,
        #[serde(default)]
        partition_columns: Vec<String>,
    }

    let metadata = match serde_json::from_slice::<Action>(line) {
        Ok(action) => action.meta_data,
        // An action is an object with one key, so a cut line shows which action it was.
        Err(error) if error.is_eof() && jiter::Jiter::new(line).next_object() != Ok(Some("metaData")) => None,
        Err(error) => return Err(not_json(error)),
    };
    let Some(metadata) = metadata else { return Ok(None) };
    let partitioned_by = metadata.partition_columns.iter().map(|name| name.to_lowercase()).collect();
    Ok(Some(OpenSchema { columns: types::columns(&metadata.schema_string)?, partitioned_by }))
}

impl From<jiter::JiterError> for DecodeError {
    fn from(_: jiter::JiterError) -> Self {
        Self::Malformed("the schema is not valid JSON")
    }
}

fn not_json(error: serde_json::Error) -> DecodeError {
    if error.is_eof() {
        DecodeError::Short
    } else {
        DecodeError::Malformed("it is not the JSON that the format prescribes")
    }
}
