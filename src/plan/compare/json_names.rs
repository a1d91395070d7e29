//! Names for JSON keys. A SerDe mapping applies at every depth, so one name means one key in the whole table.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::{HashMap, HashSet};

use super::{Walk, by_name::name_clash};
use crate::{
    format::{FileField, FileType},
    hive::{JsonLibrary, JsonSerDe, SerDe},
    plan::edit::{Edit, Memory},
    schema::{
        Field, Type,
        names::{self, lower},
    },
};

pub(super) struct JsonNames<'a> {
    reader: &'a JsonSerDe,
    case_sensitive: bool,
    mappings: Cow<'a, BTreeMap<String, String>>,
    /// Every name in use with its key, gathered when the first new name is needed.
    taken: Option<HashMap<String, String>>,
    /// The names that the file brings, with their keys as it spells them.
    added: BTreeMap<String, String>,
}

impl<'a> Walk<'a> {
    pub(super) fn start_json(&mut self, reader: &'a JsonSerDe, file: &[FileField]) {
        let clash = if reader.case_sensitive { None } else { case_clash(file) };
        if reader.serde != JsonLibrary::OpenX {
            return clash.into_iter().for_each(|key| self.report(name_clash(key)));
        }
        let (case_sensitive, mut mappings) = (reader.case_sensitive, Cow::Borrowed(&reader.mappings));
        let record = self.against.record;
        // Once case matters, a key that is not mapped in its exact spelling reads NULL.
        let spellings_known = !record.adopted && record.spellings.values().all(|key| !key.is_empty());
        let switches = clash.is_some() && spellings_known && self.against.rules.may_append();
        if switches {
            self.out.edits.push(Edit::CaseSensitive);
            self.out
                .edits
                .extend(record.spellings.iter().map(|(name, key)| Edit::Map(name.clone(), key.clone())));
            mappings.to_mut().extend(record.spellings.clone());
        } else if let Some(key) = clash {
            self.report(name_clash(key));
        }
        let case_sensitive = case_sensitive || switches;
        self.json = Some(JsonNames { reader, case_sensitive, mappings, taken: None, added: BTreeMap::new() });
    }

    pub(super) fn finish_json(&mut self) {
        let Some(json) = &mut self.json else { return };
        for (name, spelling) in std::mem::take(&mut json.added) {
            let key = self.fold(&spelling).into_owned();
            if self.key_of(&name) != key {
                self.out.edits.push(Edit::Map(name, key));
            }
        }
    }

    /// A file's name for a field, as the reader compares it.
    pub(super) fn fold<'k>(&self, key: &'k str) -> Cow<'k, str> {
        match (&self.json, self.against.reader) {
            (Some(json), _) if json.case_sensitive => key.into(),
            (_, SerDe::Xml { .. }) => names::plain(key).into(),
            _ => lower(key),
        }
    }

    /// The key that a column or field reads, comparable with [`Self::fold`].
    pub(super) fn key_of<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let name = lower(name);
        match self.json.as_ref().and_then(|json| json.mappings.get(&*name)) {
            Some(key) => self.fold(key).into_owned().into(),
            None => name,
        }
    }

    pub(super) fn undotted(&self, key: &str) -> Option<String> {
        self.json.as_ref().filter(|json| json.reader.dots_as_underscores).map(|_| key.replace('.', "_"))
    }

    /// Lets keys that need no mapping keep their own names, whatever stands before them in the file.
    pub(super) fn reserve_json_names(&mut self, file: &[FileField]) {
        let needs_mapping = |walk: &Self, field: &FileField| {
            !walk.fold(&field.name).chars().all(|c| c == '_' || c.is_lowercase() || c.is_ascii_digit())
        };
        if self.json.is_some() && file.iter().any(|field| needs_mapping(self, field)) {
            let plain: Vec<_> = file.iter().filter(|field| !needs_mapping(self, field)).collect();
            plain.into_iter().for_each(|field| drop(self.json_name(&field.name)));
        }
    }

    /// The name that reads this key, if the SerDe takes mappings.
    pub(super) fn json_name(&mut self, key: &str) -> Option<String> {
        let key = self.fold(key).into_owned();
        let mut taken = match self.json.as_mut()?.taken.take() {
            Some(taken) => taken,
            None => self.names_in_use(),
        };
        let base =
            Some(names::plain(&key)).filter(|name| !name.is_empty()).unwrap_or_else(|| "field".to_owned());
        let name = names::unique(base, |name| {
            taken.get(name).is_some_and(|other| *other != key) || (name != key && self.is_partition_key(name))
        });
        taken.insert(name.clone(), key);
        self.json.as_mut()?.taken = Some(taken);
        Some(name)
    }

    /// Keeps what a later switch to case-sensitive keys needs to know, and the mapping of a `new` name.
    pub(super) fn note_spelling(&mut self, name: &str, key: &str, new: bool) {
        let Some(json) = &mut self.json else { return };
        let earlier = if new { json.added.insert(name.to_owned(), key.to_owned()) } else { None };
        if json.case_sensitive || self.against.record.adopted {
            return;
        }
        let recorded = self.against.record.spellings.get(name).map(String::as_str);
        let read_hint = recorded.or(earlier.as_deref()).map_or_else(|| self.key_of(name), Cow::from);
        if read_hint == key || read_hint.is_empty() {
            return;
        }
        let first_use = new && earlier.is_none() && !uses_name(&self.against.record.columns, name);
        if !first_use || key != lower(key) {
            self.remember(Memory::Spelling(name.to_owned(), if first_use { key } else { "" }.to_owned()));
        }
    }

    fn names_in_use(&self) -> HashMap<String, String> {
        let mut names: Vec<&str> =
            self.json.iter().flat_map(|json| json.mappings.keys()).map(String::as_str).collect();
        for columns in [self.against.columns, &self.against.record.columns] {
            visit_names(columns, &mut |name| names.push(name));
        }
        names.into_iter().map(|name| (name.to_lowercase(), self.key_of(name).into_owned())).collect()
    }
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
