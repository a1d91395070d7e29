//! Column and field names for JSON keys.
//!
//! The key `user-id` becomes the column `user_id`, with the SerDe parameter `mapping.user_id = user-id`. Such a
//! mapping applies at every depth, so one name means one key in the whole table: a nested key `user id` has
//! to be called `user_id_2`.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::{HashMap, HashSet};

use super::{Walk, by_name::name_clash};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileField, FileType},
    hive::{JsonLibrary, JsonSerDe},
    plan::{
        digest,
        edit::{Edit, Observation},
        state::Capitals,
    },
    schema::{
        Field, Type,
        names::{self, lower},
    },
};

/// The one letter whose lower case is two characters, `i` and a combining dot. Unless the table is
/// case-sensitive, Trino finds the key `İsim` under no name or mapping.
const DOTTED_CAPITAL_I: char = 'İ';
const DOTTED_SMALL_I: &str = "i\u{307}";

pub(super) struct JsonNames<'a> {
    serde: &'a JsonSerDe,
    case_sensitive: bool,
    mappings: Cow<'a, BTreeMap<String, String>>,
    /// Every name in use with its key, gathered when the first new name is needed.
    taken: Option<HashMap<String, String>>,
    /// The names that the file brings, with their keys as it spells them.
    added: BTreeMap<String, String>,
}

/// Makes the table case-sensitive if the file has keys such as `URL` and `Url` in one object, or `İsim`.
pub(super) fn start_json<'a>(walk: &mut Walk<'a>, serde: &'a JsonSerDe, file: &[FileField]) {
    let clash = if serde.case_sensitive { None } else { case_clash(file) };
    if serde.serde != JsonLibrary::OpenX {
        return clash.into_iter().for_each(|key| walk.report(name_clash(key)));
    }
    let (case_sensitive, mut mappings) = (serde.case_sensitive, Cow::Borrowed(&serde.mappings));
    let state = walk.definition.state;
    // Once case matters, a key that is not mapped in its exact spelling reads NULL.
    let dotted =
        if serde.case_sensitive { None } else { find_key(file, &|key| key.contains(DOTTED_CAPITAL_I)) };
    let switches = (clash.is_some() || dotted.is_some())
        && state.knows_spellings()
        && walk.definition.rules.may_append();
    if switches {
        walk.result.edits.push(Edit::CaseSensitive);
        visit_names(walk.definition.columns, &mut |name| {
            if let Some(capitals) = state.capitals(name) {
                let key = capitals.spell(&lower(serde.mappings.get(name).map_or(name, String::as_str)));
                walk.result.edits.push(Edit::Map(name.to_owned(), key.clone()));
                mappings.to_mut().insert(name.to_owned(), key);
            }
        });
    } else if let Some(key) = clash {
        walk.report(name_clash(key));
    } else if let Some(key) = dotted {
        let message = format!(
            "The key {} reads NULL, because only a case-sensitive table finds a key with İ.",
            quoted(key)
        );
        let fix = "Run `registrar backfill --redefine`, which makes the table case-sensitive if files spell each key one way.";
        walk.report(Finding::new(Code::COLUMN_LEFT_OUT, message).in_column(key).with_fix(fix));
    }
    let case_sensitive = case_sensitive || switches;
    walk.json = Some(JsonNames { serde, case_sensitive, mappings, taken: None, added: BTreeMap::new() });
}

/// Maps each new name that would not find its key by itself.
pub(super) fn finish_json(walk: &mut Walk) {
    let Some(json) = &mut walk.json else { return };
    for (name, spelling) in std::mem::take(&mut json.added) {
        let key = fold_key(walk, &spelling).into_owned();
        if key_of(walk, &name) != key {
            walk.result.edits.push(Edit::Map(name, key));
        }
    }
}

/// A file's name for a field, as the SerDe compares it.
pub(super) fn fold_key<'k>(walk: &Walk, key: &'k str) -> Cow<'k, str> {
    match (&walk.json, walk.definition.serde) {
        (Some(json), _) if json.case_sensitive => key.into(),
        (_, serde) if serde.has_plain_names() => names::plain(key).into(),
        _ => lower(key),
    }
}

/// The key that a column or field reads, comparable with [`fold_key`].
pub(super) fn key_of<'n>(walk: &Walk, name: &'n str) -> Cow<'n, str> {
    let name = lower(name);
    match walk.json.as_ref().and_then(|json| json.mappings.get(&*name)) {
        Some(key) => fold_key(walk, key).into_owned().into(),
        None => name,
    }
}

pub(super) fn undotted(walk: &Walk, key: &str) -> Option<String> {
    walk.json.as_ref().filter(|json| json.serde.dots_as_underscores).map(|_| key.replace('.', "_"))
}

/// Names the plain keys first. In `{"a-b":1,"a_b":2}`, the name `a_b` goes to the second key.
pub(super) fn reserve_json_names(walk: &mut Walk, file: &[FileField]) {
    let needs_mapping = |walk: &Walk, field: &FileField| {
        !fold_key(walk, &field.name).chars().all(|c| c == '_' || c.is_lowercase() || c.is_ascii_digit())
    };
    if walk.json.is_some() && file.iter().any(|field| needs_mapping(walk, field)) {
        let plain: Vec<_> = file
            .iter()
            .filter(|field| !needs_mapping(walk, field) && !walk.is_partition_key(&field.name))
            .collect();
        for field in plain {
            json_name(walk, &field.name);
        }
    }
}

/// The name that reads this key, if the SerDe takes mappings.
pub(super) fn json_name(walk: &mut Walk, key: &str) -> Option<String> {
    let key = fold_key(walk, key).into_owned();
    let mut taken = match walk.json.as_mut()?.taken.take() {
        Some(taken) => taken,
        None => names_in_use(walk),
    };
    let mut base = names::plain(&lower(&key).replace(DOTTED_SMALL_I, "i"));
    if base.is_empty() {
        base.push_str("field");
    }
    let name = names::unique(base, |name| match taken.get(name) {
        _ if walk.is_partition_key(name) => true,
        Some(other) => *other != key,
        // A dropped name stays with its key, which would otherwise come back under another name.
        None => taken.contains_key(&digest::stand_in(name)) && key_of(walk, name) != lower(&key),
    });
    taken.insert(name.clone(), key);
    walk.json.as_mut()?.taken = Some(taken);
    Some(name)
}

/// Remembers that `userid` is spelled `userId`, which needs a mapping if the table ever becomes case-sensitive.
/// A second spelling makes that impossible, and is remembered as unknown.
pub(super) fn remember_spelling(walk: &mut Walk, name: &str, key: &str, new: bool) {
    let Some(json) = &mut walk.json else { return };
    let earlier = if new { json.added.insert(name.to_owned(), key.to_owned()) } else { None };
    if json.case_sensitive || walk.definition.state.adopted {
        return;
    }
    let state = walk.definition.state;
    let is_known = match (state.capitals(name), earlier.as_deref()) {
        (Some(known), _) => known == Capitals::UNKNOWN || known == Capitals::of(key),
        (None, Some(earlier)) => earlier == key,
        (None, None) => key_of(walk, name) == key,
    };
    if is_known {
        return;
    }
    let first_use = new && earlier.is_none() && !uses_name(&state.columns, name);
    if !first_use {
        walk.remember(Observation::Spelling(name.to_owned(), Capitals::UNKNOWN));
    } else if key != lower(key) {
        walk.remember(Observation::Spelling(name.to_owned(), Capitals::of(key)));
    }
}

fn names_in_use(walk: &Walk) -> HashMap<String, String> {
    let mut names: Vec<&str> =
        walk.json.iter().flat_map(|json| json.mappings.keys()).map(String::as_str).collect();
    visit_names(walk.definition.columns, &mut |name| names.push(name));
    let mut taken: HashMap<_, _> =
        names.into_iter().map(|name| (name.to_lowercase(), key_of(walk, name).into_owned())).collect();
    visit_names(&walk.definition.state.columns, &mut |name| {
        if !taken.contains_key(&*lower(name)) {
            taken.insert(digest::stand_in(name), String::new());
        }
    });
    taken
}

fn uses_name(fields: &[Field], name: &str) -> bool {
    let (mut used, stand_in) = (false, digest::stand_in(name));
    visit_names(fields, &mut |other| used |= other == name || other == stand_in);
    used
}

fn visit_names<'f>(fields: &'f [Field], visit: &mut impl FnMut(&'f str)) {
    for field in fields {
        visit(&field.name);
        let mut ty = &field.ty;
        while let Type::Array(inner) | Type::Map(_, inner) = ty {
            ty = inner;
        }
        if let Type::Struct(fields) = ty {
            visit_names(fields, visit);
        }
    }
}

/// Whether a file needs a case-sensitive table.
pub fn needs_exact_keys(file: &[FileField]) -> bool {
    case_clash(file).is_some() || find_key(file, &|key| key.contains(DOTTED_CAPITAL_I)).is_some()
}

/// A key that differs only in case from another of the same object.
fn case_clash(file: &[FileField]) -> Option<&str> {
    let mut seen = HashSet::default();
    file.iter().find_map(|field| {
        if seen.insert(lower(&field.name)) {
            case_clash(inner_fields(&field.ty))
        } else {
            Some(field.name.as_str())
        }
    })
}

/// The first key at any depth that passes the test.
fn find_key<'f>(file: &'f [FileField], test: &impl Fn(&str) -> bool) -> Option<&'f str> {
    file.iter().find_map(|field| {
        if test(&field.name) { Some(field.name.as_str()) } else { find_key(inner_fields(&field.ty), test) }
    })
}

/// The fields of the struct that a type is or holds.
fn inner_fields(ty: &FileType) -> &[FileField] {
    match ty {
        FileType::Struct(fields) => fields,
        FileType::Array(inner) | FileType::Map(_, inner) => inner_fields(inner),
        FileType::Text(values) => {
            values.containers.as_ref().map_or(&[], |containers| inner_fields(&containers.ty))
        }
        _ => &[],
    }
}
