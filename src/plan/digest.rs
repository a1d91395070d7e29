//! Stores columns without their names.
//!
//! Lake Formation can hide a column from someone who still sees the table's parameters, and Glue limits the size
//! of a whole definition. So a stored column is five characters of a hash of its name, and a letter for its type:
//! `id bigint, tags array<string>` takes 13 characters. That is enough to find the columns again in the table,
//! and to recognise a dropped one when a file brings it. It is no encryption: a guessed name can be confirmed.

use std::{borrow::Cow, cell::OnceCell, fmt::Write};

use foldhash::HashMap;

use crate::schema::{Field, MAX_DEPTH, Type, names::lower};

const DIGEST_CHARS: usize = 5;
const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// Starts the stand-in name of a field that is known only by its digest. Glue stores no name that has it.
const UNNAMED: char = '\0';
const LETTERS: [(char, Type); 11] = [
    ('b', Type::Boolean),
    ('y', Type::TinyInt),
    ('h', Type::SmallInt),
    ('i', Type::Int),
    ('l', Type::BigInt),
    ('f', Type::Float),
    ('d', Type::Double),
    ('s', Type::String),
    ('x', Type::Binary),
    ('D', Type::Date),
    ('T', Type::Timestamp),
];

/// The digest of a name in any case. Catalogs store it, so it must never change, which the standard library's
/// and `foldhash`'s hashes do not promise. This is FNV-1a, with a last multiplication to mix the top bits.
pub fn of_name(name: &str) -> String {
    if let Some(digest) = name.strip_prefix(UNNAMED) {
        return digest.to_owned();
    }
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = lower(name).bytes().fold(0xcbf2_9ce4_8422_2325, step).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (1..=DIGEST_CHARS).map(|at| char::from(ALPHABET[(hash >> (64 - 6 * at)) as usize % 64])).collect()
}

/// A path such as `order.lines[].price`, with each name replaced by its digest.
pub fn of_path(path: &str) -> String {
    let step = |step: &str| {
        let name = step.trim_end_matches("[]");
        of_name(name) + &step[name.len()..]
    };
    path.split('.').map(step).collect::<Vec<_>>().join(".")
}

/// The name that [`decode`] gives a field of this name that the table no longer has.
pub fn stand_in(name: &str) -> String {
    format!("{UNNAMED}{}", of_name(name))
}

/// Whether a decoded field had this name.
pub fn is_named(field: &Field, name: &str) -> bool {
    field.name == name || (field.name.starts_with(UNNAMED) && field.name == stand_in(name))
}

pub fn encode(fields: &[Field]) -> String {
    let mut text = String::new();
    write_fields(fields, &mut text);
    text
}

fn write_fields(fields: &[Field], text: &mut String) {
    for field in fields {
        text.push_str(&of_name(&field.name));
        write_type(&field.ty, text);
    }
}

fn write_type(ty: &Type, text: &mut String) {
    match ty {
        Type::Array(element) => {
            text.push('a');
            write_type(element, text);
        }
        Type::Map(key, value) => {
            text.push('m');
            write_type(key, text);
            write_type(value, text);
        }
        Type::Struct(fields) => {
            text.push('<');
            write_fields(fields, text);
            text.push('>');
        }
        _ => match LETTERS.iter().find(|(_, scalar)| scalar == ty) {
            Some((letter, _)) => text.push(*letter),
            // Writing to a string cannot fail.
            None => write!(text, "'{ty}'").unwrap_or_default(),
        },
    }
}

/// The encoded fields, named after those of `declared` that have the same digest. `None` if the text is damaged.
pub fn decode(mut text: &str, declared: &[Field]) -> Option<Vec<Field>> {
    let fields = read_fields(&mut text, declared, 0)?;
    text.is_empty().then_some(fields)
}

fn read_fields(text: &mut &str, declared: &[Field], depth: usize) -> Option<Vec<Field>> {
    let by_digest: OnceCell<HashMap<_, _>> = OnceCell::new();
    let mut fields = Vec::new();
    while !text.is_empty() && !text.starts_with('>') {
        let digest;
        (digest, *text) = text.split_at_checked(DIGEST_CHARS)?;
        let in_place = declared.get(fields.len()).filter(|field| of_name(&field.name) == digest);
        let same = in_place.or_else(|| {
            let index = || declared.iter().map(|field| (of_name(&field.name), field)).collect();
            by_digest.get_or_init(index).get(digest).copied()
        });
        let name = same.map_or_else(|| format!("{UNNAMED}{digest}"), |field| field.name.clone());
        fields.push(Field { name, ty: read_type(text, same.map(|field| &field.ty), depth)? });
    }
    Some(fields)
}

fn read_type(text: &mut &str, declared: Option<&Type>, depth: usize) -> Option<Type> {
    if depth > MAX_DEPTH {
        return None;
    }
    let letter = text.chars().next()?;
    *text = &text[letter.len_utf8()..];
    let (inner, fields) = match declared {
        Some(Type::Array(inner) | Type::Map(_, inner)) => (Some(&**inner), &[][..]),
        Some(Type::Struct(fields)) => (None, &fields[..]),
        _ => (None, &[][..]),
    };
    match letter {
        'a' => Some(Type::Array(read_type(text, inner, depth + 1)?.into())),
        'm' => Some(Type::Map(
            read_type(text, None, depth + 1)?.into(),
            read_type(text, inner, depth + 1)?.into(),
        )),
        '<' => {
            let fields = read_fields(text, fields, depth + 1)?;
            *text = text.strip_prefix('>')?;
            Some(Type::Struct(fields))
        }
        '\'' => {
            let spelled;
            (spelled, *text) = text.split_once('\'')?;
            spelled.parse().ok()
        }
        _ => LETTERS.into_iter().find(|(known, _)| *known == letter).map(|(_, ty)| ty),
    }
}

/// Finds fields by name, also those that [`decode`] could not name. Lists usually agree in order, so the index
/// is built only when they do not.
pub struct ByName<'f> {
    fields: &'f [Field],
    index: OnceCell<HashMap<Cow<'f, str>, &'f Type>>,
}

impl<'f> ByName<'f> {
    pub fn new(fields: &'f [Field]) -> Self {
        Self { fields, index: OnceCell::new() }
    }

    pub fn get(&self, name: &str, likely_position: usize) -> Option<&'f Type> {
        if let Some(field) = self.fields.get(likely_position).filter(|field| field.name == name) {
            return Some(&field.ty);
        }
        let key = |name: &'f str| if name.starts_with(UNNAMED) { name.into() } else { lower(name) };
        let index = self
            .index
            .get_or_init(|| self.fields.iter().map(|field| (key(&field.name), &field.ty)).collect());
        index.get(&*lower(name)).or_else(|| index.get(stand_in(name).as_str())).copied()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.get(name, usize::MAX).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(text: &str) -> Vec<Field> {
        let Ok(Type::Struct(fields)) = format!("struct<{text}>").parse() else { panic!("{text}") };
        fields
    }

    #[test]
    fn every_type_comes_back() {
        let all = fields(
            "a:boolean,b:tinyint,c:smallint,d:int,e:bigint,f:float,g:double,h:decimal(9,2),i:string,j:varchar(3),\
             k:char(2),l:binary,m:date,n:timestamp,größe:array<map<int,struct<p:int,q:array<struct<r:date>>>>>",
        );
        assert_eq!(decode(&encode(&all), &all), Some(all));
    }

    #[test]
    fn a_moved_field_is_named_and_a_dropped_one_is_still_recognised() {
        let text = encode(&fields("id:bigint,ssn:string,s:struct<a:int,salary:double>"));
        let decoded = decode(&text, &fields("s:struct<a:int>,id:int")).unwrap();
        assert_eq!((&decoded[0], decoded[2].name.as_str()), (&Field::new("id", Type::BigInt), "s"));
        assert!(is_named(&decoded[1], "SSN") && !is_named(&decoded[1], "sn"));
        assert_eq!(ByName::new(&decoded).get("ssn", 0), Some(&Type::String));
        assert_eq!(encode(&decoded), text);
    }

    #[test]
    fn damaged_text_is_refused() {
        let bottomless = format!("AAAAA{}l", "a".repeat(100_000));
        for text in
            ["AAAA", "AAAAA", "AAAAAq", "AAAAA<", "AAAAAl>", "AAAAA'int", "AAAAé", "AAAAAé", &bottomless]
        {
            assert_eq!(decode(text, &[]), None, "{text:.20}");
        }
    }
}
