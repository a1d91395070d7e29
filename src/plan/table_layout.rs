//! What the files around a new table say about it, so that whichever came first does not decide alone.

use std::{cmp::Reverse, hash::Hash};

use indexmap::IndexMap;

use super::{
    Owner,
    state::{self, InferenceState},
};
use crate::{
    finding::{Code, Finding},
    format::{FileField, FileFormat, FileSchema, FileType, Kind},
    hive::{SYMLINKS, has_symlinks, open_format},
    layout::{self, Route},
    model::{Column, S3Path, Table},
};

/// On a table of ours that is out of use: a sentence that says why.
pub const DEPRECATED_KEY: &str = "registrar.deprecated";
/// On a table that shares its root with others: its [`Route::member`].
const MEMBER_KEY: &str = "registrar.member";
/// On a cost report's table, whose partitions move from refresh to refresh.
const FOLLOWS_MANIFEST_KEY: &str = "registrar.follows_manifest";
const MAX_STRAYS: usize = 10;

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
        siblings.iter().partition(|sibling| sibling.route.identity() == route.identity());
    let key_names =
        |sibling: &Sibling| sibling.route.keys.iter().map(|key| key.name.clone()).collect::<Vec<_>>();
    let mut by_keys = group_by(own.iter().copied(), |sibling| key_names(sibling));
    let loose = own.iter().filter(|sibling| sibling.route.keys.is_empty());
    if by_keys.len() > 1 && are_strays(loose.map(|sibling| &sibling.path)) {
        by_keys.retain(|names, _| !names.is_empty());
    }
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
        return Err(overlap(&route.root, other.route.own_folder()));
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

/// Whether files that lie directly in a folder of partitions are strays, and not the table's data. A few are,
/// however few partitions have arrived yet. DMS's full load is not.
pub fn are_strays<'a>(loose: impl Iterator<Item = &'a S3Path>) -> bool {
    let loose: Vec<_> = loose.collect();
    loose.len() <= MAX_STRAYS && !loose.iter().any(|path| layout::is_dms_load(path.file_name()))
}

/// Whether we made the table, with no partition keys, from the files that lay directly in its folder.
pub fn is_from_loose_files(table: &Table) -> bool {
    table.partition_keys.is_empty()
        && member(table).is_none()
        && open_format(table).is_none()
        && InferenceState::of(table).is_some_and(|state| !state.adopted)
}

/// Whether nobody has changed the columns of such a table, so that defining it afresh loses nothing.
pub fn may_gain_keys(table: &Table) -> bool {
    is_from_loose_files(table)
        && !has_symlinks(&table.descriptor)
        && InferenceState::of(table).is_some_and(|it| it.columns == state::fields(&table.descriptor.columns))
}

/// Which of the tables at its root this is, if it shares that.
pub fn member(table: &Table) -> Option<&str> {
    table.parameters.get(MEMBER_KEY).map(String::as_str)
}

/// Whether the table is told from others by its files' names, and not by their folders.
pub fn shares_folders(table: &Table) -> bool {
    member(table).is_some_and(|member| !member.ends_with('/'))
}

pub fn follows_manifest(table: &Table) -> bool {
    table.parameters.contains_key(FOLLOWS_MANIFEST_KEY)
}

/// Gives a new table what follows from its first file's key.
pub fn prepare(skeleton: &mut Table, route: &Route, first: &S3Path) {
    skeleton.parameters.extend(route.member.clone().map(|member| (MEMBER_KEY.to_owned(), member)));
    if route.follows_manifest {
        skeleton.parameters.insert(FOLLOWS_MANIFEST_KEY.to_owned(), "true".to_owned());
    }
    if layout::is_symlink(first) {
        skeleton.descriptor.input_format = SYMLINKS[0].to_owned();
    }
}

/// Whether this is a data file of S3 Inventory. Its folder holds every snapshot together, and so makes no table.
/// Each row starts with the bucket that the key names.
pub fn is_inventory_data(path: &S3Path, schema: &FileSchema) -> bool {
    let bucket = path.key.rsplit('/').nth(3);
    layout::is_inventory_data(path)
        && match &schema.fields[..] {
            [first, second, ..] if [&first.name, &second.name] == ["bucket", "key"] => true,
            [FileField { ty: FileType::Text(values), name }, _, ..] => {
                Some(name.as_str()) == bucket || values.examples.iter().any(|it| Some(&*it.value) == bucket)
            }
            _ => false,
        }
}

/// Why a table of ours is out of use, if it is. It gets no more files, and waits for a person to drop it.
pub fn deprecation(table: &Table) -> Option<&str> {
    let why = table.parameters.get(DEPRECATED_KEY)?;
    (Owner::of(table) == Owner::Ours).then_some(why)
}

/// `None` puts the table back in use.
pub fn set_deprecation(table: &mut Table, why: Option<&str>) {
    table.parameters.remove(DEPRECATED_KEY);
    table.parameters.extend(why.map(|why| (DEPRECATED_KEY.to_owned(), why.to_owned())));
}

pub fn overlap(root: &S3Path, below: &S3Path) -> Finding {
    let below = below.to_string();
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

/// Whether a table could be created from this file alone.
pub fn can_define_a_table(schema: &FileSchema) -> bool {
    !has_no_rows(schema) && !schema.findings.iter().any(Finding::holds)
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
