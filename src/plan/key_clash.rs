//! A field with the name of a partition key. No table can have both, and the folder's value would win.
//!
//! With `movies/2024/05/a.json` and `{"year":1994}`:
//!
//! - A new table calls its key `partition_year`, since `year` was only our name for that folder.
//! - A table that has the key already gets the column `year_2`, if its SerDe can map a name. Otherwise the file
//!   is held.
//! - Where the field only repeats its folder, as writers often make it do, it needs no column.

use super::{File, table_update::TableUpdate};
use crate::{
    config::Folders,
    finding::{Code, Finding, quoted},
    format::{FileSchema, FileType, Kind, Spread},
    hive::{JsonLibrary, SerDe},
    model::{Column, Table},
    schema::names,
};

/// The keys of a new table, with the names that we made up changed wherever a file has a field of that name.
pub fn rename_invented_keys<'n>(
    table: &Table,
    file: &File,
    field_names: impl IntoIterator<Item = &'n str>,
) -> Vec<Column> {
    let mut keys = table.partition_keys.clone();
    if !(0..keys.len()).any(|position| is_invented(table, file, position)) {
        return keys;
    }
    let fields: foldhash::HashSet<_> = field_names.into_iter().map(names::plain).collect();
    for (position, key) in keys.iter_mut().enumerate() {
        if fields.contains(&key.name) && is_invented(table, file, position) {
            let name = format!("partition_{}", key.name.trim_start_matches("partition_"));
            let is_key = |name: &str| table.partition_keys.iter().any(|key| key.name == name);
            key.name = names::unique(name, |name| fields.contains(name) || is_key(name));
        }
    }
    keys
}

/// Whether the key's name is ours: no `name=value` folder, `layout` or `types` spells it.
fn is_invented(table: &Table, file: &File, position: usize) -> bool {
    let Some(root) = table.descriptor.folder() else { return false };
    let folders: Vec<_> = file.path.below(&root).unwrap_or_default().split('/').collect();
    let is_ours = match file.source.mapping.folders {
        Folders::Inferred => folders.get(position).is_some_and(|folder| !folder.contains('=')),
        // A renamed key is matched by position, which works only where each folder is one value.
        Folders::Preset(_) => {
            file.partition_ref.values.iter().eq(folders.iter().take(table.partition_keys.len()))
        }
        Folders::Layout { .. } => false,
    };
    is_ours
        && table.partition_keys.get(position).is_some_and(|key| !file.source.types.contains_key(&key.name))
}

/// Whether the field at `position` has the folder's value and no other; `None` if the file does not say.
pub fn repeats_folder(schema: &FileSchema, position: usize, folder: &str) -> Option<bool> {
    let stated = schema.statistics.as_ref().and_then(|statistics| statistics.columns.get(position));
    repeats(&schema.fields.get(position)?.ty, stated.copied().unwrap_or(Spread::UNKNOWN), folder)
}

/// The same for a field of this type, of which the file's statistics state this spread.
pub fn repeats(ty: &FileType, stated: Spread, folder: &str) -> Option<bool> {
    let spread = match ty {
        FileType::Text(values) if values.varies || values.has(Kind::Nested) => Spread::SEVERAL,
        FileType::Text(values) => match values.examples.iter().find(|example| example.kind != Kind::Blank) {
            Some(example) => Spread::only(&example.value),
            None => Spread::NO_VALUES,
        },
        FileType::Null => Spread::NO_VALUES,
        FileType::Array(_) | FileType::Map(..) | FileType::Struct(_) => Spread::SEVERAL,
        _ => stated,
    };
    (spread != Spread::UNKNOWN).then(|| spread == Spread::NO_VALUES || spread == Spread::only(folder))
}

#[derive(Default)]
pub struct Clashes {
    /// The fields that need a column under another name.
    pub to_rename: Vec<String>,
    /// About those that cannot have one.
    pub findings: Vec<Finding>,
}

pub fn find(update: &TableUpdate, file: &File, schema: &FileSchema) -> Clashes {
    let mut clashes = Clashes::default();
    let can_rename = match &update.serde {
        SerDe::Json(json) => json.serde == JsonLibrary::OpenX,
        // Read by position, so every field gets a column under a name that is free.
        SerDe::Csv(_) | SerDe::Log(_) | SerDe::CloudTrail => return clashes,
        SerDe::Parquet { by_position: true } | SerDe::Orc { by_position: true } => return clashes,
        _ => false,
    };
    for (key_position, (key, folder)) in
        update.table.partition_keys.iter().zip(&file.partition_ref.values).enumerate()
    {
        let Some(position) =
            schema.fields.iter().position(|field| field.name.eq_ignore_ascii_case(&key.name))
        else {
            continue;
        };
        let is_invented = is_invented(&update.table, file, key_position);
        match repeats_folder(schema, position, folder) {
            // `registrar inspect` plans a file that is in no folder.
            _ if folder.is_empty() => {}
            Some(true) => {}
            _ if can_rename => clashes.to_rename.push(schema.fields[position].name.clone()),
            // The writer that named the folder wrote the field too, most likely from one value.
            None if !is_invented => clashes.findings.extend(update.is_blank().then(|| unverified(&key.name))),
            _ if update.rules(file.source).may_append() => {
                clashes.findings.push(shadowed(&key.name, folder, is_invented))
            }
            _ => clashes.findings.push(shadowed(&key.name, folder, false).into_note()),
        }
    }
    clashes
}

fn shadowed(name: &str, folder: &str, is_invented: bool) -> Finding {
    let message = format!(
        "{} is a partition key and also a field of the file, so queries would return the folder's {} in place of the \
         field's own values.",
        quoted(name),
        quoted(folder)
    );
    let finding = Finding::new(Code::SHADOWED_COLUMN, message).in_column(name);
    if !is_invented {
        return finding;
    }
    finding
        .with_fix(format!("Run `registrar backfill --redefine`, which renames the key to partition_{name}."))
}

fn unverified(name: &str) -> Finding {
    let message = format!(
        "{} is a partition key and also a field. Queries return the folder's value, and the file has no statistics to \
         show that the field's is the same.",
        quoted(name)
    );
    let fix = "Nothing, if the field repeats its folder. Otherwise write it under another name.";
    Finding::new(Code::COLUMN_LEFT_OUT, message).in_column(name).with_fix(fix)
}
