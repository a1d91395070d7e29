//! Notices a file that belongs to another data set than its table.
//!
//! Columns alone cannot tell: events of one stream often have few fields in common. Names alone cannot either:
//! `north.csv` and `south.csv` are one table. So it takes both. `users.json` with `id, email` does not join
//! `orders.json` with `id, amount`, but `part-1.json` with those same columns joins `part-0.json`.

use foldhash::HashSet;

use super::{File, digest::ByName, rules::Owner, table_update::TableUpdate};
use crate::{
    copies::root_of,
    finding::{Code, Finding, quoted},
    format::{FileField, FileFormat, FileSchema, FileType, Spread},
    hive::lacks_names,
    model::{Column, S3Path, Table},
    schema::names,
};

/// Words that writers put in the name of any file.
const GENERIC_WORDS: [&str; 16] = [
    "batch", "block", "bucket", "chunk", "data", "file", "files", "gmt", "load", "out", "output", "part",
    "run", "shard", "unload", "utc",
];
const MAX_NAME_WORDS: usize = 8;

/// What a file's key says that it holds: `orders` for `2024-05-01/orders_0003.json.gz`, and for
/// `2024-05-01/orders/part-0.json`. `None` if it has only numbers, ids and words such as `part`.
pub fn name(table: &Table, path: &S3Path) -> Option<String> {
    let root = root_of(table)?;
    let levels: Vec<_> = path.below(&root)?.split('/').collect();
    let (file_name, folders) = levels.split_last()?;
    // A folder under a key that a person named, such as `event=click`, is a value within one data set.
    let is_value = |at: usize, folder: &str| {
        folder.contains('=')
            || table.partition_keys.get(at).is_some_and(|key| !key.name.starts_with("partition_"))
    };
    let folders =
        folders.iter().enumerate().filter(|(at, folder)| !is_value(*at, folder)).map(|(_, folder)| *folder);
    let words: Vec<_> = folders.chain([stem(file_name)]).flat_map(words).take(MAX_NAME_WORDS).collect();
    (!words.is_empty()).then(|| words.join("_"))
}

/// The name without its extensions. `public.orders.snappy.parquet` keeps `public.orders`.
fn stem(file_name: &str) -> &str {
    let mut stem = file_name;
    let mut has_format = false;
    while let Some((rest, last)) = stem.rsplit_once('.') {
        if !crate::format::is_codec_extension(&last.to_ascii_lowercase())
            && std::mem::replace(&mut has_format, true)
        {
            break;
        }
        stem = rest;
    }
    stem
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter_map(|token| {
        let word = token.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
        // Generated ids are hexadecimal, or mix digits in, or have no vowels as Kubernetes' suffixes do.
        let is_id = word.chars().all(|c| c.is_ascii_hexdigit())
            || !word.chars().all(char::is_alphabetic)
            || (word.is_ascii() && !word.contains(['a', 'e', 'i', 'o', 'u', 'y']));
        let is_short = word.is_ascii() && word.len() < 3;
        (!is_id && !is_short && word.len() <= 40 && !GENERIC_WORDS.contains(&word.as_str())).then_some(word)
    })
}

/// The names that a file gives its fields. A log's are fixed by its pattern, and so say nothing.
pub fn field_names(schema: &FileSchema) -> impl Iterator<Item = &str> {
    let has_names = match &schema.file_format {
        FileFormat::Csv(csv) => csv.header,
        FileFormat::Log { .. } | FileFormat::CloudTrail => false,
        _ => !lacks_names(schema),
    };
    let fields = if has_names { &schema.fields[..] } else { &[] };
    fields.iter().map(|field| field.name.as_str())
}

/// Whether a third of the file's fields are new to the table, and it lacks a third of the table's columns.
pub fn diverges<'n>(update: &TableUpdate, field_names: impl IntoIterator<Item = &'n str>) -> bool {
    let field_names: Vec<_> = field_names.into_iter().collect();
    if field_names.iter().zip(&update.columns).all(|(name, column)| name.eq_ignore_ascii_case(&column.name)) {
        return false;
    }
    let is_key = |name: &String| update.table.partition_keys.iter().any(|key: &Column| key.name == *name);
    let in_file: HashSet<_> =
        field_names.into_iter().map(names::plain).filter(|name| !is_key(name)).collect();
    let in_table: HashSet<_> = update.columns.iter().map(|column| names::plain(&column.name)).collect();
    // A column that a person renamed or dropped, or that awaits its first value, is not new.
    let inferred = ByName::new(&update.state.columns);
    let is_known = |name: &&String| inferred.contains(name) || update.state.waiting_at(name).is_some();
    let new = in_file.difference(&in_table).filter(|name| !is_known(name)).count();
    let missing = in_table.difference(&in_file).count();
    new > 0 && missing > 0 && new * 3 >= in_file.len() && missing * 3 >= in_table.len()
}

/// Whether the file says that its name is a kind of event, as `click.json` does with `{"type":"click"}`.
fn is_kind_of_event(schema: &FileSchema, name: &str) -> bool {
    let has_only_the_name = |(at, field): (usize, &FileField)| match &field.ty {
        FileType::Text(values) => {
            !values.varies && values.examples.iter().any(|seen| names::plain(&seen.value) == name)
        }
        _ => schema
            .statistics
            .as_ref()
            .is_some_and(|statistics| statistics.columns.get(at) == Some(&Spread::only(name))),
    };
    let is_kind = |field: &FileField| {
        ["type", "event", "kind", "action"].iter().any(|word| names::lower(&field.name).contains(word))
    };
    schema.fields.iter().enumerate().filter(|(_, field)| is_kind(field)).any(has_only_the_name)
}

/// A hold, if the file has another name than the table's files and other columns too.
pub fn another_data_set(update: &TableUpdate, path: &S3Path, schema: &FileSchema) -> Option<Finding> {
    let (expected, found) = (update.state.data_set.as_deref()?, name(&update.table, path)?);
    (expected != found && diverges(update, field_names(schema)) && !is_kind_of_event(schema, &found))
        .then(|| finding(&update.table, path, expected, &found))
}

pub enum Membership {
    Same,
    Another(Finding),
    NeedsExistingFiles,
}

/// Like [`another_data_set`], but also for a table that has no name stored, such as a crawler's. Its name is
/// then taken from the files in the partition, which `neighbours` has once they have been sampled.
pub fn check<'f>(
    update: &TableUpdate,
    file: &File,
    schema: &FileSchema,
    neighbours: Option<impl Iterator<Item = (&'f S3Path, &'f FileSchema)>>,
) -> Membership {
    if update.state.data_set.is_some() {
        return another_data_set(update, file.path, schema).map_or(Membership::Same, Membership::Another);
    }
    // Where a person chose the names or froze the table, every file may diverge, and each would cost a listing.
    let named_by_hand = matches!(schema.file_format, FileFormat::Csv(_))
        && update.state.adopted
        && update.owner != Owner::Crawler;
    if named_by_hand || update.is_blank() || !update.rules(file.source).may_append() {
        return Membership::Same;
    }
    let Some(found) = name(&update.table, file.path) else { return Membership::Same };
    if !diverges(update, field_names(schema)) || is_kind_of_event(schema, &found) {
        return Membership::Same;
    }
    let Some(neighbours) = neighbours else { return Membership::NeedsExistingFiles };
    let members = neighbours.filter(|(_, schema)| !diverges(update, field_names(schema)));
    let names: Vec<_> = members.filter_map(|(path, _)| name(&update.table, path)).collect();
    match names.first() {
        Some(expected) if !names.contains(&found) => {
            Membership::Another(finding(&update.table, file.path, expected, &found))
        }
        _ => Membership::Same,
    }
}

fn finding(table: &Table, path: &S3Path, expected: &str, found: &str) -> Finding {
    let message = format!(
        "The table's files are named {}. This one is named {} and has other columns, so it is another data set, and \
         each would be rows of NULLs in the other's columns.",
        quoted(expected),
        quoted(found)
    );
    let finding = Finding::new(Code::ANOTHER_DATA_SET, message).contrasting(expected, found);
    let mut fix = match own_location(table, path, found) {
        Some(location) => {
            format!("Give each data set a folder of its own: move this file to {:?}.", location.to_string())
        }
        None => "Give each data set a folder of its own, above its partitions.".to_owned(),
    };
    if let (Some(root), Some(layout)) = (root_of(table), separating_layout(table, path, found)) {
        let needs = if layout.ends_with("{table}") { "" } else { " (which needs `copies`)" };
        fix += &format!(
            " Or run `registrar drop {}`, give the prefix {:?} a source with `layout = {layout:?}`{needs}, and run \
             `registrar backfill`.",
            table.id,
            root.to_string()
        );
    }
    finding.with_fix(fix + " If the files are one data set, add \"another-data-set\" to `accept`.")
}

/// `{partition_0}/{table}` for `2024-05-01/users/a.json`, and `{partition_0}/{table}.json` for `2024-05-01/users.json`.
/// `None` unless the name is a whole folder's or file's.
fn separating_layout(table: &Table, path: &S3Path, name: &str) -> Option<String> {
    let levels: Vec<_> = path.below(&root_of(table)?)?.split('/').collect();
    let (file_name, folders) = levels.split_last()?;
    let (depth, last) = match folders.iter().position(|folder| names::plain(folder) == name) {
        Some(depth) => (depth, "{table}".to_owned()),
        None if names::plain(stem(file_name)) == name => {
            let extension = file_name[stem(file_name).len()..].split('.').nth(1)?;
            (folders.len(), format!("{{table}}.{}", names::plain(extension)))
        }
        None => return None,
    };
    let above = folders.iter().zip(table.partition_keys.get(..depth)?).map(|(folder, key)| {
        if folder.contains('=') { format!("{0}={{{0}}}", key.name) } else { format!("{{{}}}", key.name) }
    });
    Some(above.chain([last]).collect::<Vec<_>>().join("/"))
}

/// `users/2024-05-01/a.json` for `k/2024-05-01/users/a.json`. It is beside the table, since the table would claim
/// any folder below its own.
fn own_location(table: &Table, path: &S3Path, name: &str) -> Option<S3Path> {
    let root = root_of(table)?;
    let folder = root.key.strip_suffix('/')?;
    let (parent, own) = folder.split_at(folder.rfind('/').map_or(0, |slash| slash + 1));
    let (folders, file_name) = path.below(&root)?.rsplit_once('/').unwrap_or(("", path.file_name()));
    let kept = folders.split('/').filter(|folder| !folder.is_empty() && names::plain(folder) != name);
    let rest: Vec<_> = kept.chain([file_name]).collect();
    let name = names::unique(name.to_owned(), |name| name == own);
    Some(S3Path::new(&path.bucket, format!("{parent}{name}/{}", rest.join("/"))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::TableId, plan::skeleton};

    #[test]
    fn a_name_is_the_words_that_no_writer_generated() {
        let keys = vec![Column::new("partition_0", "string")];
        let table = skeleton(TableId::new("d", "k"), &S3Path::new("b", "k/"), keys, None);
        for (rest, expected) in [
            ("2024-05-01/orders.json", Some("orders")),
            ("2024-05-01/Orders20240501_0003.csv.gz", Some("orders")),
            ("2024-05-01/orders/part-00000-abcd1234-face-4c1e-c000.snappy.parquet", Some("orders")),
            ("2024-05-01/public.order_lines.csv", Some("public_order_lines")),
            ("2024-05-01/clicks-1-2024-05-01-10-00-00-9f1c2e7a-beef", Some("clicks")),
            ("2024-05-01/web-7d9f8b6c5-xkcdq.json", Some("web")),
            ("2024-05-01/注文.csv", Some("注文")),
            ("event=click/data_0_0_0.csv", None),
            ("2024-05-01/20240501T100000Z_a.json", None),
        ] {
            assert_eq!(name(&table, &S3Path::new("b", format!("k/{rest}"))).as_deref(), expected, "{rest}");
        }
    }
}
