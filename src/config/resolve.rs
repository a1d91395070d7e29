//! Fills in what each source inherits, and checks the settings that only make sense together.

use std::{collections::HashMap, sync::Arc};

use toml::Spanned;

use super::{
    Config, ConfigError, DEFAULT_MAX_TABLES, Folders, MAX_DELETE_GRACE, Root, Source, copies,
    error::Lines,
    file::{self, Entry, File},
    reading::Classifier,
    source::level_of,
};
use crate::model::S3Path;

pub fn config(file: File, lines: Lines, database: Option<&str>) -> Result<Config, ConfigError> {
    let database = match database.filter(|name| !name.is_empty()) {
        Some(name) => file::name(name)
            .map_err(|why| ConfigError::Setting { line: None, message: format!("database: {why}") })?,
        None => file.database.map(|name| name.0).unwrap_or_default(),
    };
    let mut default = Source { database, delete_grace: MAX_DELETE_GRACE, ..Source::default() };
    let sources = sources(file.source, &default, &classifiers(file.classifier, lines)?, lines)?;
    if default.database.is_empty() {
        default.database = sources.first().ok_or(ConfigError::NoDatabase { line: None })?.database.clone();
    }
    let copies = match &file.copies {
        Some(text) => copies::location(text.get_ref(), &sources).map_err(|why| lines.error(text, why))?,
        None => None,
    };
    Ok(Config {
        database: default.database.clone(),
        catalog_id: file.catalog_id.map(|id| id.0),
        max_tables: file.max_tables.unwrap_or(DEFAULT_MAX_TABLES),
        athena: file.athena,
        copies,
        copies_is_set: file.copies.is_some(),
        event_bus: file.event_bus.filter(|bus| !bus.is_empty()),
        copies_kms_key: file.copies_kms_key.map(|key| key.0),
        auto_copy_limit: file.auto_copy_limit,
        sources,
        default_source: Arc::new(default),
    })
}

fn classifiers(entries: Vec<Spanned<Classifier>>, lines: Lines) -> Result<Vec<Classifier>, ConfigError> {
    let mut all: Vec<Classifier> = Vec::new();
    for entry in entries {
        let name = &entry.get_ref().name;
        if all.iter().any(|earlier| earlier.name == *name) {
            return Err(lines.error(&entry, format!("another classifier is named {name:?}")));
        }
        all.push(entry.into_inner());
    }
    Ok(all)
}

/// The sources in the file's order. Shorter prefixes are resolved first, since longer ones inherit from them.
fn sources(
    entries: Vec<Entry>,
    default: &Source,
    known: &[Classifier],
    lines: Lines,
) -> Result<Vec<Arc<Source>>, ConfigError> {
    let order: Vec<S3Path> = entries.iter().map(|entry| entry.prefix.get_ref().0.clone()).collect();
    let mut entries: Vec<_> = entries.into_iter().zip(&order).collect();
    entries.sort_by_key(|(_, prefix)| prefix.key.len());

    let mut resolved: HashMap<&S3Path, Source> = HashMap::new();
    let mut named: HashMap<(String, String), &S3Path> = HashMap::new();
    for (entry, prefix) in entries {
        if resolved.contains_key(prefix) {
            return Err(lines.error(&entry.prefix, format!("another source has the prefix {prefix}")));
        }
        let parent = std::iter::successors(prefix.parent(), S3Path::parent).find_map(|up| resolved.get(&up));
        let source = inherit(&entry, parent.unwrap_or(default), known, lines)?;
        if let Some(table) = &entry.table
            && let Some(other) = named.insert((source.database.clone(), table.get_ref().0.clone()), prefix)
        {
            return Err(lines.error(table, format!("{other} names this table too, and a table has one root")));
        }
        resolved.insert(prefix, source);
    }
    let finished = order.iter().filter_map(|prefix| resolved.remove(prefix)).map(|mut source| {
        if let Folders::Preset(preset) = source.mapping.folders {
            preset.apply(&mut source);
        }
        Arc::new(source)
    });
    Ok(finished.collect())
}

fn inherit(
    entry: &Entry,
    parent: &Source,
    known: &[Classifier],
    lines: Lines,
) -> Result<Source, ConfigError> {
    fn set<T>(setting: &mut T, own: Option<T>) {
        if let Some(own) = own {
            *setting = own;
        }
    }

    let prefix = &entry.prefix.get_ref().0;
    let mut source = Source { prefix: Some(prefix.clone()), ..parent.clone() };
    set(&mut source.database, entry.database.as_ref().map(|name| name.0.clone()));
    set(&mut source.table_prefix, entry.table_prefix.as_ref().map(|prefix| prefix.0.clone()));
    set(&mut source.filter.include, entry.include.clone().map(|globs| Some((globs, prefix.key.len()))));
    set(&mut source.filter.exclude, entry.exclude.clone().map(|globs| Some((globs, prefix.key.len()))));
    set(&mut source.partition_index, entry.partition_index);
    set(&mut source.on_schema_change, entry.on_schema_change.map(Some));
    set(&mut source.on_conflict, entry.on_conflict);
    set(&mut source.on_delete, entry.on_delete);
    set(&mut source.delete_grace, entry.delete_grace.as_ref().map(|grace| grace.0));
    set(&mut source.register_with, entry.register_with);
    set(&mut source.read_from, entry.read_from.map(Some));
    set(&mut source.check, entry.check);
    set(
        &mut source.complete_when,
        entry.complete_when.as_ref().map(|name| Some(name.0.clone()).filter(|name| !name.is_empty())),
    );
    set(&mut source.on_bad_rows, entry.on_bad_rows);
    set(&mut source.sheet, entry.sheet.as_ref().map(|name| Some(name.0.clone())));
    set(&mut source.infer_dates, entry.infer_dates);
    set(&mut source.uint64, entry.uint64);
    set(&mut source.accept, entry.accept.as_ref().map(|accepted| accepted.0.clone()));
    set(&mut source.reading.formats, entry.formats.clone());
    set(&mut source.reading.csv, entry.csv.clone().map(|csv| csv.or(&parent.reading.csv)));
    set(&mut source.reading.json, entry.json);
    source.types.extend(entry.types.iter().flat_map(|overrides| overrides.get_ref().0.clone()));
    if let Some(names) = &entry.classifiers {
        source.reading.classifiers =
            names.iter().map(|name| classifier(name, known, lines)).collect::<Result<_, _>>()?;
    }
    if source.database.is_empty() {
        return Err(ConfigError::NoDatabase { line: lines.of(&entry.prefix) });
    }
    check_mapping(entry, lines)?;
    inherit_mapping(&mut source, entry, parent.prefix.is_none());
    Ok(source)
}

fn classifier(name: &Spanned<String>, known: &[Classifier], lines: Lines) -> Result<Classifier, ConfigError> {
    known.iter().find(|classifier| classifier.name == *name.get_ref()).cloned().ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|classifier| classifier.name.as_str()).collect();
        let choices = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let message = format!(
            "no [[classifier]] is named {:?}; the file has {choices}. Built-in ones go in `formats`",
            name.get_ref()
        );
        lines.error(name, message)
    })
}

fn check_mapping(entry: &Entry, lines: Lines) -> Result<(), ConfigError> {
    const ONE_ROOT: &str = "`table`, `table_level` and `{table}` in `layout` each set the root; keep one";
    if let Some(level) = &entry.table_level {
        let least = level_of(&entry.prefix.get_ref().0);
        if entry.table.is_some() {
            return Err(lines.error(level, ONE_ROOT));
        }
        if level.get_ref().get() < least {
            let message =
                format!("the bucket is level 1 and the prefix is level {least}; use {least} or more");
            return Err(lines.error(level, message));
        }
    }
    let Some(layout) = &entry.layout else { return Ok(()) };
    if entry.preset.is_some() {
        return Err(lines.error(layout, "`layout` and `preset` each describe the folders; keep one"));
    }
    if layout.get_ref().has_root() && (entry.table.is_some() || entry.table_level.is_some()) {
        return Err(lines.error(layout, ONE_ROOT));
    }
    if let Some(overrides) = &entry.types
        && let Some(key) = layout
            .get_ref()
            .names()
            .find(|key| overrides.get_ref().0.get(*key).is_some_and(|ty| ty.is_nested()))
    {
        return Err(
            lines.error(overrides, format!("the partition key {key:?} cannot be an array, map or struct"))
        );
    }
    Ok(())
}

/// A source that says nothing about tables leaves its keys in the tables of the source around it.
fn inherit_mapping(source: &mut Source, entry: &Entry, outermost: bool) {
    let prefix = &entry.prefix.get_ref().0;
    let offset = prefix.key.len();
    let mapping = &mut source.mapping;

    let layout = entry.layout.as_ref().map(Spanned::get_ref);
    let folders = layout
        .map(|template| Folders::Layout { template: template.clone(), offset })
        .or(entry.preset.as_ref().map(|preset| Folders::Preset(preset.0)));
    let root = (entry.table.as_ref().map(|_| Root::Prefix(offset)))
        .or(entry.table_level.as_ref().map(|level| Root::Level(level.get_ref().get())));

    let renames = entry.database.is_some() || entry.table_prefix.is_some();
    if outermost || renames || folders.is_some() || root.is_some() {
        mapping.min_root = offset;
    }
    // A `layout` or `preset` describes the folders from this prefix on. So it drops the inherited root, unless
    // that is a `table_level` at or below the prefix and the layout has no `{table}` of its own.
    let keeps_level = matches!(mapping.root, Root::Level(level) if level >= level_of(prefix))
        && layout.is_some_and(|template| !template.has_root());
    if root.is_some() || (folders.is_some() && !keeps_level) {
        mapping.root = root.unwrap_or_default();
        source.table = entry.table.as_ref().map(|name| name.get_ref().0.clone());
    }
    if let Some(folders) = folders {
        mapping.folders = folders;
    }
}
