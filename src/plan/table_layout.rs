//! What the files around a new table say about it, so that whichever came first does not decide alone.

use std::{cmp::Reverse, hash::Hash};

use indexmap::IndexMap;

use crate::{
    finding::{Code, Finding},
    format::{FileField, FileFormat, FileSchema, FileType, Kind},
    layout::{self, Route},
    model::{Column, S3Path},
};

/// A data file at or below the new table's root.
pub struct Sibling {
    pub path: S3Path,
    pub route: Route,
    /// Whether it is among the files being registered, whose content is known.
    pub in_batch: bool,
}

pub struct TableLayout {
    pub keys: Vec<Column>,
    /// Files of the commonest kind, which decide the format; the first that can be read does.
    pub typical: Vec<S3Path>,
}

/// `siblings` starts with the files being registered.
pub fn infer_table_layout(route: &Route, siblings: &[Sibling]) -> Result<TableLayout, Finding> {
    let (own, deeper): (Vec<_>, Vec<_>) =
        siblings.iter().partition(|sibling| sibling.route.root == route.root);
    let key_names =
        |sibling: &Sibling| sibling.route.keys.iter().map(|key| key.name.clone()).collect::<Vec<_>>();
    let by_keys = group_by(own.iter().copied(), |sibling| key_names(sibling));
    // In a tie, the shallowest partitioning is the one that every file fits.
    let winners = by_keys
        .into_iter()
        .min_by_key(|(names, files)| (Reverse(files.len()), names.is_empty(), names.len()));
    let (keys, voters) = match winners {
        Some((_, voters)) if !route.fixed_keys => {
            (voters.first().map_or(&route.keys, |voter| &voter.route.keys), voters)
        }
        _ => (&route.keys, own),
    };
    if keys.is_empty()
        && !route.fixed_root
        && let Some(other) = deeper.first()
    {
        return Err(overlap(&route.root, &other.route.root.to_string()));
    }
    let by_extension = group_by(voters.iter().copied(), |sibling| extension(&sibling.path));
    let beside_batch = |file: &&Sibling| {
        voters.iter().any(|other| other.in_batch && other.route.partition_ref == file.route.partition_ref)
    };
    let commonest = by_extension.into_iter().min_by_key(|(extension, files)| {
        // A lone summary beside a lone Parquet file is the stray one.
        let outranks = matches!(extension.as_str(), "parquet" | "orc" | "avro")
            && files.iter().take(8).any(beside_batch);
        (Reverse(files.len()), !outranks)
    });
    let typical = commonest.into_iter().flat_map(|(_, files)| files).map(|file| file.path.clone());
    Ok(TableLayout { keys: keys.clone(), typical: typical.collect() })
}

/// Whether `folder` is at or below `root`, with no folder between them that engines skip.
pub fn is_visible_from(root: &S3Path, folder: &S3Path) -> bool {
    folder.below(root).is_some() && !layout::has_hidden_folder(&folder.key, root.key.len())
}

pub fn overlap(root: &S3Path, below: &str) -> Finding {
    let message =
        format!("A table at {:?} would lie above {below:?} and read its files too.", root.to_string());
    Finding::new(Code::TABLE_OVERLAP, message)
}

/// The value that occurs most often; of several, the first.
pub fn commonest<T: Hash + Eq + Clone>(values: impl Iterator<Item = T>) -> Option<T> {
    group_by(values, T::clone)
        .into_iter()
        .min_by_key(|(_, alike)| Reverse(alike.len()))
        .map(|(value, _)| value)
}

fn group_by<T, K: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> IndexMap<K, Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    items.for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// The last extension that is not a codec's; empty for a name whose dots only separate ids.
fn extension(path: &S3Path) -> String {
    let name = path.file_name().to_ascii_lowercase();
    let last = name.split('.').skip(1).filter(|part| !crate::format::is_codec_extension(part)).last();
    last.filter(|part| part.len() <= 8 && part.chars().all(|c| c.is_ascii_alphabetic()))
        .unwrap_or_default()
        .to_owned()
}

/// Sorts the best file to define a table first. One with no rows, a guessed header or empty columns would
/// fix choices on no evidence, and later files would be held for them.
pub fn first_file_rank(schema: &FileSchema) -> (bool, bool, usize) {
    let is_blank = |field: &&FileField| match (&schema.file_format, &field.ty) {
        (FileFormat::Csv(_), FileType::Text(values)) => {
            values.examples.iter().all(|seen| seen.kind == Kind::Blank)
        }
        (FileFormat::Parquet, FileType::Array(element)) => **element == FileType::Null,
        (file_format, ty) => (file_format, ty) == (&FileFormat::Parquet, &FileType::Null),
    };
    let blanks = schema.fields.iter().filter(is_blank).count();
    (has_no_rows(schema), schema.findings.iter().any(|finding| finding.code == Code::HEADER_GUESSED), blanks)
}

/// A CSV header with nothing under it, or JSON such as `{}`.
pub fn has_no_rows(schema: &FileSchema) -> bool {
    match schema.file_format {
        FileFormat::Csv(_) => schema
            .fields
            .iter()
            .all(|field| matches!(&field.ty, FileType::Text(values) if values.examples.is_empty())),
        FileFormat::Json(_) => schema.fields.is_empty(),
        _ => false,
    }
}
