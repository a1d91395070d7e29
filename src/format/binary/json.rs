//! Schemas written as JSON. A level of types takes up to four levels of JSON, so the libraries' own depth
//! limits would refuse schemas that are within ours.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JsonValue, Peek};

use super::error::{DecodeError, MAX_SCHEMA_BYTES, no_longer, within};
use crate::schema::MAX_DEPTH;

const MAX_JSON_DEPTH: usize = 4 * (MAX_DEPTH + 2);
/// The key whose value is data and not schema. It is kept as a string of JSON.
pub const VERBATIM: &str = "default";

pub enum Json<'a> {
    Str(Cow<'a, str>),
    Int(i64),
    Array(Vec<Self>),
    Object(Vec<(&'static str, Self)>),
    Other,
}

impl From<JiterError> for DecodeError {
    fn from(_: JiterError) -> Self {
        Self::Malformed("the schema is not valid JSON")
    }
}

/// Parses `text`, keeping of each object only these keys.
pub fn parse<'a>(text: &'a str, keys: &[&'static str]) -> Result<Json<'a>, DecodeError> {
    no_longer(text.len(), MAX_SCHEMA_BYTES)?;
    let mut jiter = Jiter::new(text.as_bytes()).with_allow_inf_nan();
    let first = jiter.peek()?;
    let json = value(&mut jiter, first, keys, 0)?;
    jiter.finish()?;
    Ok(json)
}

fn value<'a>(
    jiter: &mut Jiter<'a>,
    first: Peek,
    keys: &[&'static str],
    depth: usize,
) -> Result<Json<'a>, DecodeError> {
    within(depth, MAX_JSON_DEPTH, DecodeError::TooDeep)?;
    match first {
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), jiter.known_array()?);
            while let Some(first) = next {
                items.push(value(jiter, first, keys, depth + 1)?);
                next = jiter.array_step()?;
            }
            Ok(Json::Array(items))
        }
        Peek::Object => {
            let kept = |key: &str| keys.iter().copied().find(|known| *known == key);
            let (mut members, mut next) = (Vec::new(), jiter.known_object()?.map(kept));
            while let Some(key) = next {
                let first = jiter.peek()?;
                match key {
                    Some(VERBATIM) => {
                        let start = jiter.current_index();
                        jiter.known_skip(first)?;
                        let text = String::from_utf8_lossy(jiter.slice_to_current(start));
                        members.push((VERBATIM, Json::Str(text)));
                    }
                    Some(key) => members.push((key, value(jiter, first, keys, depth + 1)?)),
                    None => jiter.known_skip(first)?,
                }
                next = jiter.next_key()?.map(kept);
            }
            Ok(Json::Object(members))
        }
        _ => Ok(match jiter.known_value(first)? {
            JsonValue::Str(text) => Json::Str(text),
            JsonValue::Int(number) => Json::Int(number),
            _ => Json::Other,
        }),
    }
}

/// The members of an object by key and type. Anything but an object has none.
pub trait Members<'a> {
    fn member(&self, key: &str) -> Option<&Json<'a>>;

    fn text<'s>(&'s self, key: &str) -> Option<&'s str>
    where
        'a: 's,
    {
        if let Json::Str(text) = self.member(key)? { Some(text) } else { None }
    }

    fn integer(&self, key: &str) -> Option<i64> {
        if let Json::Int(number) = self.member(key)? { Some(*number) } else { None }
    }

    fn list(&self, key: &str) -> Option<&[Json<'a>]> {
        if let Json::Array(items) = self.member(key)? { Some(items) } else { None }
    }
}

impl<'a> Members<'a> for Json<'a> {
    fn member(&self, key: &str) -> Option<&Json<'a>> {
        let Json::Object(members) = self else { return None };
        members.iter().rfind(|(name, _)| *name == key).map(|(_, value)| value)
    }
}
