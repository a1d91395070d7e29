//! Adds a JSON record to the columns.

use jiter::{Jiter, JiterError, Peek};

use super::{
    column::{Column, Data, Fields, Pushed, RowSize},
    spelling::Spelling,
    value::Value,
};
use crate::{
    finding::{Code, Finding},
    format::FileFormat,
    schema::names,
};

/// The field that holds the text of an XML element that also has attributes.
pub const XML_TEXT: &str = "_VALUE";

pub struct JsonRecord<'a> {
    pub json: &'a str,
    pub format: &'a FileFormat,
    /// For each column.
    pub spellings: &'a [Spelling],
    pub size: &'a mut RowSize,
}

impl JsonRecord<'_> {
    pub fn push(&mut self, columns: &mut Fields, row: usize) -> Pushed {
        let mut jiter = Jiter::new(self.json.as_bytes()).with_allow_inf_nan();
        jiter.peek().map_err(malformed)?;
        self.object(&mut jiter, columns, row, self.spellings)
    }

    fn object(
        &mut self,
        jiter: &mut Jiter,
        fields: &mut Fields,
        row: usize,
        spellings: &[Spelling],
    ) -> Pushed {
        let mut expected = 0;
        let mut next = jiter.known_object().map_err(malformed)?;
        while let Some(key) = next {
            // Records nearly always repeat the order of their keys, which saves hashing them.
            let found = match fields.sources.get_index(expected) {
                Some((name, position)) if **name == *key => Some((expected, name, position)),
                // CloudTrail's columns are fixed, and in lower case.
                _ if *self.format == FileFormat::CloudTrail => fields.sources.get_full(&*names::lower(key)),
                _ => fields.sources.get_full(key),
            };
            if let Some((index, _, &position)) = found {
                expected = index + 1;
                let (peek, spelling) = (jiter.peek().map_err(malformed)?, spellings.get(position));
                self.value(jiter, peek, fields.at(position, row), spelling.copied().unwrap_or_default())?;
            } else {
                jiter.next_skip().map_err(malformed)?;
            }
            next = jiter.next_key().map_err(malformed)?;
        }
        Ok(())
    }

    fn value(&mut self, jiter: &mut Jiter, peek: Peek, column: &mut Column, spelling: Spelling) -> Pushed {
        let (row, is_xml) = (
            column.len(),
            matches!(self.format, FileFormat::StoredAs(stored) if stored.format.lone_value_as_array),
        );
        match (&mut column.data, peek) {
            (_, Peek::Null) => {
                column.push_null();
                return jiter.known_null().map_err(malformed);
            }
            (Data::Struct(fields), Peek::Object) => self.object(jiter, fields, row, &[])?,
            (Data::List { items, .. }, Peek::Array) => {
                let mut next = jiter.known_array().map_err(malformed)?;
                while let Some(peek) = next {
                    self.size.add_values(items.width)?;
                    self.value(jiter, peek, items, Spelling::Plain)?;
                    next = jiter.array_step().map_err(malformed)?;
                }
            }
            (Data::Map { keys, values, .. }, Peek::Object) => {
                let mut seen = foldhash::HashSet::default();
                let mut next = jiter.known_object().map_err(malformed)?;
                while let Some(key) = next {
                    self.size.add_values(1 + values.width)?;
                    // A map with a repeated key fails the queries that read it.
                    if !seen.insert(key.to_owned()) {
                        return Err(column.misfit("an object that repeats a key"));
                    }
                    keys.push(Value::Text(key))?;
                    let peek = jiter.peek().map_err(malformed)?;
                    self.value(jiter, peek, values, Spelling::Plain)?;
                    next = jiter.next_key().map_err(malformed)?;
                }
            }
            // An element that repeats, or that has attributes, only in other files.
            (Data::List { items, .. }, _) if is_xml => self.value(jiter, peek, items, Spelling::Plain)?,
            (Data::Struct(fields), Peek::String) if is_xml && fields.sources.contains_key(XML_TEXT) => {
                self.value(jiter, peek, fields.at(fields.sources[XML_TEXT], row), Spelling::Plain)?;
            }
            (_, Peek::String) => return column.push_text(jiter.known_str().map_err(malformed)?, spelling),
            _ => return push_as_text(self.json, jiter, peek, column),
        }
        column.end_nested();
        Ok(())
    }
}

/// Adds a number, a boolean, or an array or object in a column that is not of its kind.
fn push_as_text(record: &str, jiter: &mut Jiter, peek: Peek, column: &mut Column) -> Pushed {
    let start = jiter.current_index();
    jiter.known_skip(peek).map_err(malformed)?;
    let json = &record[start..jiter.current_index()];
    if !matches!(peek, Peek::Array | Peek::Object) {
        return column.push_text(json, Spelling::Plain);
    }
    match (&column.data, compact(json).as_str()) {
        // PHP writes an empty object as `[]`.
        (Data::Map { .. }, "[]") | (Data::List { .. }, "{}") => column.end_nested(),
        (Data::Struct(_), "[]") => column.push_null_for("[]"),
        (_, json) => column.push(Value::Text(json))?,
    }
    Ok(())
}

/// Without the white space between tokens, as the JSON SerDe gives an object under `string`.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let is_kept = |c: &char| {
        in_string ^= *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        in_string || !c.is_ascii_whitespace()
    };
    json.chars().filter(is_kept).collect()
}

/// The scanner has checked the syntax, but not what the escapes in strings stand for.
#[cold]
fn malformed(error: JiterError) -> Finding {
    Finding::new(Code::MALFORMED_JSON, format!("The record is not valid JSON: {}.", error.error_type))
}
