//! Parses the schemas that Avro, Iceberg and Delta write as JSON.

use serde::Deserialize;
use serde_json::Value;

use super::error::{DecodeError, MAX_SCHEMA_BYTES, MAX_TYPES, no_longer, within};
use crate::schema::MAX_DEPTH;

/// A level of types takes up to four levels of JSON, so serde_json's own limit of 128 would refuse schemas
/// that are within ours.
const MAX_JSON_DEPTH: usize = 4 * (MAX_DEPTH + 2);
/// A parsed value takes some 100 bytes, however short its text is.
const MAX_VALUES: usize = 3 * MAX_TYPES;

pub fn parse(text: &str) -> Result<Value, DecodeError> {
    no_longer(text.len(), MAX_SCHEMA_BYTES)?;
    let json = bounded(text.as_bytes())?;
    let mut parser = serde_json::Deserializer::from_slice(&json);
    parser.disable_recursion_limit();
    let value = Value::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    value.map_err(|_| DecodeError::Malformed("the schema is not valid JSON"))
}

/// Checks the depth and the number of values. Also replaces `NaN` and `Infinity` by `null`: they are not JSON,
/// but Python's Avro writers state them as defaults.
fn bounded(mut text: &[u8]) -> Result<Vec<u8>, DecodeError> {
    let mut json = Vec::with_capacity(text.len());
    let (mut depth, mut values, mut in_string) = (0usize, 0, false);
    while let Some(&byte) = text.first() {
        let mut length = 1;
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => length = text.len().min(2),
            _ if in_string => {}
            b'[' | b'{' => (depth, values) = (depth + 1, values + 1),
            b']' | b'}' => depth = depth.saturating_sub(1),
            b',' => values += 1,
            _ => {
                let words: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
                if let Some(rest) = words.into_iter().find_map(|word| text.strip_prefix(word)) {
                    json.extend(b"null");
                    text = rest;
                    continue;
                }
            }
        }
        within(depth, MAX_JSON_DEPTH, DecodeError::TooDeep)?;
        within(values, MAX_VALUES, DecodeError::TooManyTypes)?;
        json.extend(&text[..length]);
        text = &text[length..];
    }
    Ok(json)
}
