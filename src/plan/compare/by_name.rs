//! Pairs a file's fields with columns or struct fields of the same name.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::{
    Walk,
    infer::infer_field,
    json_names::{fold_key, json_name, key_of, remember_spelling, reserve_json_names, undotted},
    value::compare_column,
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileField, is_data_key},
    hive::SerDe,
    plan::{digest::ByName, edit::Edit},
    schema::{Field, names},
};

/// `recorded` is what we inferred for these fields. It is `None` inside a type that a person chose, which
/// never changes.
pub(super) fn compare_by_name(
    walk: &mut Walk,
    declared: &[Field],
    recorded: Option<&[Field]>,
    file: &[FileField],
) {
    let inferred = ByName::new(recorded.unwrap_or_default());
    let index: HashMap<_, _> =
        (declared.iter().enumerate()).map(|(at, field)| (key_of(walk, &field.name), at)).collect();
    reserve_json_names(walk, file);
    walk.result.edits.reserve(file.len().saturating_sub(declared.len()));
    let mut new_data_keys = Vec::new();
    for (field, (key, repeated)) in file.iter().zip(lookup_keys(walk, file)) {
        let found = index.get(&key).or_else(|| index.get(undotted(walk, &key)?.as_str()));
        if let Some((at, column)) = found.and_then(|&at| Some((at, declared.get(at)?))) {
            remember_spelling(walk, &column.name, &field.name, false);
            walk.within(&column.name, at, |walk| {
                if repeated {
                    walk.report(name_clash(&field.name))
                } else {
                    compare_column(walk, &column.ty, inferred.get(&column.name, at), &field.ty)
                }
            });
        } else if !walk.is_partition_key(&field.name)
            || walk.definition.evidence.shadowed.contains(&field.name)
        {
            walk.result.undeclared += 1;
            let Some(name) = new_name(walk, field, key, repeated) else { continue };
            // If we inferred it once and the table lacks it, a person dropped it.
            if !inferred.contains(&name)
                && append_field(walk, name, field, recorded.is_some())
                && is_data_key(&field.name)
            {
                new_data_keys.push(&field.name);
            }
        }
    }
    if let (Some(key), SerDe::Json(_)) = (new_data_keys.first(), walk.definition.serde)
        && (new_data_keys.len() > 1 || declared.iter().any(|field| is_data_key(&field.name)))
    {
        walk.report(keys_are_data(walk, key));
    }
}

/// Keys such as `user_1042` add a column with every file, until the table is past Glue's limits.
fn keys_are_data(walk: &Walk, key: &str) -> Finding {
    let message =
        format!("Keys such as {} look like values, and each new one adds a field to the table.", quoted(key));
    let finding = Finding::new(Code::KEYS_ARE_DATA, message);
    if walk.field.path.is_empty() {
        return finding;
    }
    finding.with_fix(format!(
        "Pin `types = {{ {:?} = \"map<string,string>\" }}`, or a map of the values' own type.",
        walk.override_name()
    ))
}

/// The fields of a new struct.
pub(super) fn infer_fields(walk: &mut Walk, file: &[FileField]) -> Vec<Field> {
    reserve_json_names(walk, file);
    let inferred = file.iter().zip(lookup_keys(walk, file)).filter_map(|(field, (key, repeated))| {
        let name = new_name(walk, field, key, repeated)?;
        infer_field(walk, name, field)
    });
    inferred.collect()
}

/// Says whether the field was appended.
pub(super) fn append_field(walk: &mut Walk, name: String, file: &FileField, may_extend: bool) -> bool {
    if !(may_extend && walk.definition.rules.may_append()) {
        let message =
            format!("The table has no column for {}, so queries do not see it.", quoted(&file.name));
        walk.within(&name, 0, |walk| walk.report(Finding::new(Code::COLUMN_NOT_ADDED, message)));
        return false;
    }
    let Some(field) = infer_field(walk, name, file) else { return false };
    walk.result.edits.push(Edit::Append(walk.field.address.clone(), field));
    true
}

/// Each field's name as the SerDe compares it, and whether another field has the same.
fn lookup_keys<'f>(walk: &Walk, file: &'f [FileField]) -> Vec<(Cow<'f, str>, bool)> {
    let keys: Vec<_> = file.iter().map(|field| fold_key(walk, &field.name)).collect();
    let mut seen = HashSet::with_capacity_and_hasher(keys.len(), Default::default());
    let repeated: HashSet<String> =
        keys.iter().filter_map(|key| seen.replace(&**key)).map(str::to_owned).collect();
    keys.into_iter()
        .map(|key| {
            let is_repeated = repeated.contains(&*key);
            (key, is_repeated)
        })
        .collect()
}

/// The name of a new column or field; `None`, with a note, when it cannot have one.
fn new_name(walk: &mut Walk, field: &FileField, key: Cow<str>, repeated: bool) -> Option<String> {
    let name = match walk.json {
        _ if repeated || field.name.is_empty() => None,
        Some(_) => json_name(walk, &field.name),
        // Without a mapping, a renamed field would read NULL.
        None => Some(key.into_owned()),
    };
    let name = name.filter(|name| is_declarable(name, walk.field.address.is_empty()));
    if name.is_none() {
        let cause = if repeated { "differs from another name only in case" } else { "cannot be declared" };
        let message = format!("The name {} {cause}, so it is left out.", quoted(&field.name));
        walk.within(&field.name, 0, |walk| walk.report(Finding::new(Code::COLUMN_LEFT_OUT, message)));
    }
    name
}

pub fn is_declarable(name: &str, top_level: bool) -> bool {
    // One odd character in a struct's type string makes the whole table unreadable.
    let allowed = |c: char| match top_level {
        true => !c.is_control() && c != ',',
        false => (c.is_alphanumeric() && c.len_utf16() == 1) || matches!(c, '_' | '.'),
    };
    (1..=names::MAX_NAME_BYTES).contains(&name.len())
        && (names::is_plain_ascii(name) || name.chars().all(allowed))
}

pub(super) fn name_clash(name: &str) -> Finding {
    let message =
        format!("{} differs from another name only in case, and one column would read either.", quoted(name));
    Finding::new(Code::NAME_CLASH, message)
}
