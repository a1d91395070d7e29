//! Column and field names for JSON keys.
//!
//! The key `user-id` becomes the column `user_id`, with the SerDe parameter `mapping.user_id = user-id`. Such a
//! mapping applies at every depth, so one name means one key in the whole table: a nested key `user id` has
//! to be called `user_id_2`.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::{HashMap, HashSet};

use super::{Walk, by_name::name_clash};
use crate::{
    format::{FileField, FileType},
    hive::{JsonLibrary, JsonSerDe},
    plan::edit::{Edit, Observation},
    schema::{
        Field, Type,
        names::{self, lower},
    },
};

pub(super) struct JsonNames<'a> {
    serde: &'a JsonSerDe,
    case_sensitive: bool,
    mappings: Cow<'a, BTreeMap<String, String>>,
    /// Every name in use with its key, gathered when the first new name is needed.
    taken: Option<HashMap<String, String>>,
    /// The names that the file brings, with their keys as it spells them.
    added: BTreeMap<String, String>,
}

/// Makes the table case-sensitive if the file has keys such as `URL` and `Url` in one object.
pub(super) fn start_json<'a>(walk: &mut Walk<'a>, serde: &'a JsonSerDe, file: &[FileField]) {
    let clash = if serde.case_sensitive { None } else { case_clash(file) };
    if serde.serde != JsonLibrary::OpenX {
        return clash.into_iter().for_each(|key| walk.report(name_clash(key)));
    }
    let (case_sensitive, mut mappings) = (serde.case_sensitive, Cow::Borrowed(&serde.mappings));
    let state = walk.definition.state;
    // Once case matters, a key that is not mapped in its exact spelling reads NULL.
    let spellings_known = !state.adopted && state.spellings.values().all(|key| !key.is_empty());
    let switches = clash.is_some() && spellings_known && walk.definition.rules.may_append();
    if switches {
        walk.result.edits.push(Edit::CaseSensitive);
        walk.result
            .edits
            .extend(state.spellings.iter().map(|(name, key)| Edit::Map(name.clone(), key.clone())));
        mappings.to_mut().extend(state.spellings.clone());
    } else if let Some(key) = clash {
        walk.report(name_clash(key));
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
        let plain: Vec<_> = file.iter().filter(|field| !needs_mapping(walk, field)).collect();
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
    let base = Some(names::plain(&key)).filter(|name| !name.is_empty()).unwrap_or_else(|| "field".to_owned());
    let name = names::unique(base, |name| {
        taken.get(name).is_some_and(|other| *other != key) || (name != key && walk.is_partition_key(name))
    });
    taken.insert(name.clone(), key);
    walk.json.as_mut()?.taken = Some(taken);
    Some(name)
}

/// Remembers that `userid` is spelled `userId`, which needs a mapping if the table ever becomes case-sensitive.
/// A second spelling makes that impossible, and is remembered as an empty one.
pub(super) fn remember_spelling(walk: &mut Walk, name: &str, key: &str, new: bool) {
    let Some(json) = &mut walk.json else { return };
    let earlier = if new { json.added.insert(name.to_owned(), key.to_owned()) } else { None };
    if json.case_sensitive || walk.definition.state.adopted {
        return;
    }
    let recorded = walk.definition.state.spellings.get(name).map(String::as_str);
    let known = recorded.or(earlier.as_deref()).map_or_else(|| key_of(walk, name), Cow::from);
    if known == key || known.is_empty() {
        return;
    }
    let first_use = new && earlier.is_none() && !uses_name(&walk.definition.state.columns, name);
    if !first_use || key != lower(key) {
        walk.remember(Observation::Spelling(name.to_owned(), if first_use { key } else { "" }.to_owned()));
    }
}

fn names_in_use(walk: &Walk) -> HashMap<String, String> {
    let mut names: Vec<&str> =
        walk.json.iter().flat_map(|json| json.mappings.keys()).map(String::as_str).collect();
    for columns in [walk.definition.columns, &walk.definition.state.columns] {
        visit_names(columns, &mut |name| names.push(name));
    }
    names.into_iter().map(|name| (name.to_lowercase(), key_of(walk, name).into_owned())).collect()
}

fn uses_name(fields: &[Field], name: &str) -> bool {
    let mut used = false;
    visit_names(fields, &mut |other| used |= other == name);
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

/// A key that differs only in case from another of the same object.
fn case_clash(file: &[FileField]) -> Option<&str> {
    let mut seen = HashSet::default();
    file.iter().find_map(|field| {
        let mut ty = &field.ty;
        while let FileType::Array(inner) | FileType::Map(_, inner) = ty {
            ty = inner;
        }
        match ty {
            _ if !seen.insert(lower(&field.name)) => Some(field.name.as_str()),
            FileType::Struct(fields) => case_clash(fields),
            _ => None,
        }
    })
}
