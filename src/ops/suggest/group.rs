//! Decides which folders are partitions of one table, and which files belong to none.
//!
//! Like a crawler, it joins folders whose files are alike: `sales/eu/` and `sales/us/` become `sales`. Unlike one, it
//! leaves them apart when their names say that they are tables, as `customers/` and `suppliers/` do.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    candidates::{Candidate, Candidates, Series},
    likeness::{Content, Shape},
};
use crate::{finding::Code, layout::is_dms_load, model::S3Path, schema::names};

/// Words in the names of folders that hold the same rows again, or the same table at another stage.
const STAGES: &str = "dev development test testing qa uat stage staging prod production sandbox raw clean cleaned curated \
    processed bronze silver gold backup bak old copy archive tmp temp latest current v1 v2 v3";
/// Words in the names of tables that are not plurals.
const TABLE_WORDS: &str = "dim fact fct stg tbl table lookup customer supplier vendor user account employee order invoice \
    payment product item address contact";
/// A name for a key, and words that its values have.
const KEY_NAMES: [(&str, &str); 2] = [
    (
        "region",
        "eu us uk ap ca sa na emea apac latam amer americas europe asia africa north south east west central",
    ),
    ("platform", "ios android web mobile desktop windows macos linux"),
];

#[derive(Clone, Debug, Serialize)]
pub struct Table {
    pub name: String,
    #[serde(serialize_with = "as_text")]
    pub root: S3Path,
    /// What its files hold.
    pub content: String,
    pub keys: Vec<String>,
    /// Of those that were listed.
    pub files: usize,
    /// The plain-word folders that were joined, below the root.
    pub folders: Vec<String>,
    /// Present when the table needs a source of its own.
    pub layout: Option<String>,
    /// What keeps engines from reading its files in place.
    pub holds: Vec<Code>,
    #[serde(skip)]
    inner: Option<Inner>,
}

/// What it takes to compare a table with its neighbours.
#[derive(Clone, Debug)]
struct Inner {
    shape: Shape,
    /// The keys that its folders give with no configuration.
    keys: Vec<String>,
    is_hive_style: bool,
    /// How many levels of plain words lie above those.
    depth: usize,
}

#[derive(Debug, Serialize)]
pub struct Stray {
    /// For `exclude`.
    pub pattern: String,
    pub reason: String,
}

#[derive(Default)]
pub struct Grouping {
    pub tables: Vec<Table>,
    /// Sources that were not chosen but could be right, each with the reason.
    pub alternatives: Vec<(Table, String)>,
    pub strays: Vec<Stray>,
    pub unexamined: Vec<S3Path>,
}

/// A folder of plain words, down to where the partitions start.
#[derive(Default)]
struct Node {
    candidate: Option<Candidate>,
    recognised: Option<(String, String)>,
    children: BTreeMap<String, Node>,
}

impl Node {
    fn at(&mut self, folder: &S3Path, prefix: &S3Path) -> &mut Self {
        let names = folder.below(prefix).unwrap_or_default().split_terminator('/');
        names.fold(self, |node, name| node.children.entry(name.to_owned()).or_default())
    }
}

pub fn group(prefix: &S3Path, candidates: Candidates) -> Grouping {
    let mut top = Node::default();
    for (root, candidate) in candidates.folders {
        top.at(&root, prefix).candidate = Some(candidate);
    }
    for (root, recognised) in candidates.recognised {
        top.at(&root, prefix).recognised = Some(recognised);
    }
    let mut grouper = Grouper { prefix, grouping: Grouping::default() };
    for (path, reason) in candidates.unplaced {
        grouper.exclude(&path, "", reason);
    }
    let mut tables = grouper.tables_of(prefix, top);
    name_apart(&mut tables);
    Grouping { tables, ..grouper.grouping }
}

struct Grouper<'a> {
    prefix: &'a S3Path,
    grouping: Grouping,
}

impl Grouper<'_> {
    fn tables_of(&mut self, folder: &S3Path, node: Node) -> Vec<Table> {
        if let Some((name, content)) = node.recognised {
            return vec![Table::new(name, folder, content)];
        }
        let below = node
            .children
            .into_iter()
            .flat_map(|(name, child)| self.tables_of(&folder.join(&format!("{name}/")), child));
        let below: Vec<_> = below.collect();
        let own = node.candidate.as_ref().and_then(|candidate| self.table_of(folder, candidate));
        // A table's location holds everything below it, so of a table and those inside it only one side can stay.
        match (own, &node.candidate) {
            (Some(own), _) if below.is_empty() => vec![own],
            (Some(own), _) if !own.keys.is_empty() && below.iter().all(|table| table.inner.is_some()) => {
                for table in below {
                    self.exclude(&table.root, "**", format!("It lies inside the table {}.", own.name));
                }
                vec![own]
            }
            (Some(own), Some(candidate)) => {
                let reason = format!("The file lies beside tables' folders, and is {}.", own.content);
                for series in &candidate.series {
                    self.exclude_series(folder, series, &reason);
                }
                self.join(folder, below)
            }
            _ => self.join(folder, below),
        }
    }

    /// The table that most of a folder's files make. The others are excluded.
    fn table_of(&mut self, folder: &S3Path, candidate: &Candidate) -> Option<Table> {
        let all = &candidate.series;
        let fits = |main: &Series, main_shape: &Shape, series: &Series| match content(series) {
            Content::Rows(shape) => series.keys == main.keys && main_shape.admits(shape),
            Content::Stray(_) => false,
            Content::Unknown => series.keys == main.keys,
        };
        let with_rows = all.iter().filter_map(|series| match content(series) {
            Content::Rows(shape) => Some((series, shape)),
            _ => None,
        });
        let files = |&(main, shape): &(&Series, &Shape)| -> usize {
            all.iter().filter(|series| fits(main, shape, series)).map(|series| series.files.len()).sum()
        };
        // Partitions count for more than loose files, and the first of equals wins.
        let main = with_rows.rev().max_by_key(|main| (!main.0.keys.is_empty(), files(main)));
        if main.is_none() && all.iter().all(|series| matches!(content(series), Content::Unknown)) {
            self.grouping.unexamined.push(folder.clone());
            return None;
        }
        // DMS writes a full load into the root and its changes into dated folders, and they are one table.
        let is_dms = all.iter().any(|series| is_dms_load(series.files[0].path.file_name()));
        for series in all.iter().filter(|series| !main.is_some_and(|(main, shape)| fits(main, shape, series)))
        {
            let reason = match (content(series), main) {
                (Content::Stray(reason), _) => reason.clone(),
                (_, None) => continue,
                _ if is_dms => continue,
                (Content::Rows(shape), Some((main, usual))) if series.keys == main.keys => {
                    format!("It is {}, and most files here are {}.", shape.describe(), usual.describe())
                }
                (_, Some((main, _))) => {
                    format!("It is not in folders of {}, as most files here are.", main.keys.join("/"))
                }
            };
            self.exclude_series(folder, series, &reason);
        }
        let (series, shape) = main?;
        let is_other_data =
            |other: &Series| matches!(content(other), Content::Rows(_)) && !fits(series, shape, other);
        if let Some(layout) = layout_by_file_name(all).filter(|_| all.iter().any(is_other_data)) {
            let content = "a data set in each file name".to_owned();
            let table = Table { layout: Some(layout), ..Table::new(candidate.name.clone(), folder, content) };
            let why = "a table for each name needs `copies`. To have them, use this source and exclude none of them.";
            self.grouping.alternatives.push((table, why.to_owned()));
        }
        let table = Table {
            files: files(&(series, shape)),
            holds: shape.holds.clone(),
            ..Table::new(candidate.name.clone(), folder, shape.describe())
        };
        if is_dms {
            return Some(Table { layout: Some(String::new()), ..table });
        }
        let inner = Inner {
            shape: shape.clone(),
            keys: series.keys.clone(),
            is_hive_style: series.is_hive_style,
            depth: 0,
        };
        Some(Table { keys: series.keys.clone(), inner: Some(inner), ..table })
    }

    /// One table at `folder`, if all those below it are alike and their folders could be values of a key.
    fn join(&mut self, folder: &S3Path, below: Vec<Table>) -> Vec<Table> {
        let Some(joined) = joined(folder, &below) else { return below };
        let mut names: Vec<_> = joined.folders.iter().filter_map(|path| path.split('/').next()).collect();
        names.dedup();
        let has_word = |name: &str, list: &str| {
            names::plain(name).split('_').any(|word| list.split(' ').any(|known| known == word))
        };
        let is_table_name = |name: &&&str| {
            let is_plural = name.len() > 3
                && name.ends_with('s')
                && !["ss", "us", "is", "os"].iter().any(|end| name.ends_with(end));
            // `customer_17` is one customer's folder.
            is_plural || (has_word(name, TABLE_WORDS) && !name.contains(|c: char| c.is_ascii_digit()))
        };
        let reason = if names.len() < 2 {
            return below;
        } else if folder.key.is_empty() {
            "they are at the top of the bucket"
        } else if names.iter().any(|name| has_word(name, STAGES)) {
            "a name suggests a copy or another stage, whose rows would be counted twice"
        } else if names.iter().filter(is_table_name).count() * 2 > names.len() && key_name(&names).is_none() {
            "their names are like those of tables"
        } else {
            self.grouping.alternatives.retain(|(table, _)| table.root.below(folder).is_none());
            return vec![joined];
        };
        let why = format!("these stay separate tables, because {reason}. To join them, use this source.");
        self.grouping.alternatives.push((joined, why));
        below
    }

    fn exclude_series(&mut self, root: &S3Path, series: &Series, reason: &str) {
        /// More files than this get one pattern, if their names allow it.
        const MAX_NAMED: usize = 3;
        let first = series.files[0].path.file_name();
        if series.files.len() > MAX_NAMED
            && !series.keys.is_empty()
            && series.files.iter().all(|file| file.path.file_name() == first)
        {
            let depth = series.files[0].path.below(root).unwrap_or_default().matches('/').count();
            return self.exclude(
                root,
                &format!("{}{}", "*/".repeat(depth), escaped(first)),
                reason.to_owned(),
            );
        }
        let is_named_so = series.files.len() > MAX_NAMED
            && crate::layout::named(&series.files[0].path) == crate::layout::Named::NotData;
        match first.rsplit_once('.') {
            Some((_, extension)) if is_named_so => {
                self.exclude(root, &format!("**/*.{}", escaped(extension)), reason.to_owned())
            }
            _ => series.files.iter().for_each(|file| self.exclude(&file.path, "", reason.to_owned())),
        }
    }

    fn exclude(&mut self, path: &S3Path, wildcard: &str, reason: String) {
        let pattern = escaped(path.below(self.prefix).unwrap_or_default()) + wildcard;
        if !self.grouping.strays.iter().rev().take(100).any(|stray| stray.pattern == pattern) {
            self.grouping.strays.push(Stray { pattern, reason });
        }
    }
}

impl Table {
    fn new(name: String, root: &S3Path, content: String) -> Self {
        let root = root.clone();
        Self {
            name,
            root,
            content,
            keys: Vec::new(),
            files: 0,
            folders: Vec::new(),
            layout: None,
            holds: Vec::new(),
            inner: None,
        }
    }
}

/// What a series holds: rows if any of its sampled files has some.
fn content(series: &Series) -> &Content {
    let rows = series.contents.iter().rev().find(|content| matches!(content, Content::Rows(_)));
    rows.or(series.contents.first()).unwrap_or(&Content::Unknown)
}

/// `{dt}/{table}.csv`, if each series of data is one name over and over, with the same extension and keys.
fn layout_by_file_name(all: &[Series]) -> Option<String> {
    let data = all.iter().filter(|series| matches!(content(series), Content::Rows(_)));
    let mut layouts = data.map(|series| {
        let name = series.files[0].path.file_name();
        let (_, extension) = name.split_once('.')?;
        let folders: String = series.keys.iter().map(|key| format!("{{{key}}}/")).collect();
        let is_one_name = series.files.iter().all(|file| file.path.file_name() == name);
        (is_one_name && !name.contains(|c: char| c.is_ascii_digit()))
            .then(|| format!("{folders}{{table}}.{extension}"))
    });
    let first = layouts.next()??;
    layouts.all(|layout| layout.as_ref() == Some(&first)).then_some(first)
}

/// The table that these would make together, if they are alike and lie at the same depth.
fn joined(folder: &S3Path, tables: &[Table]) -> Option<Table> {
    let first = tables.first()?.inner.as_ref()?;
    let mut folders = Vec::new();
    for table in tables {
        let (inner, path) = (table.inner.as_ref()?, table.root.below(folder)?);
        if inner.keys != first.keys || !first.shape.is_like(&inner.shape) {
            return None;
        }
        match inner.depth {
            0 => folders.push(path.trim_end_matches('/').to_owned()),
            _ => folders.extend(table.folders.iter().map(|below| format!("{path}{below}"))),
        }
    }
    let depth = folders[0].split('/').count();
    if folders.iter().any(|path| path.split('/').count() != depth) {
        return None;
    }
    let mut keys: Vec<String> = Vec::new();
    for level in 0..depth {
        let values: Vec<_> = folders.iter().filter_map(|path| path.split('/').nth(level)).collect();
        let is_taken = |name: &str| {
            keys.iter().chain(&first.keys).any(|key| key == name)
                || first.shape.columns.iter().any(|column| column.name == name)
        };
        let name = names::unique(key_name(&values).unwrap_or("category").to_owned(), is_taken);
        keys.push(name);
    }
    keys.extend(first.keys.iter().cloned());
    // `key=value` folders after a template are keys without being named in it.
    let is_hive_style =
        tables.iter().filter_map(|table| table.inner.as_ref()).all(|inner| inner.is_hive_style);
    let spelled: Vec<_> = keys
        .iter()
        .take(if is_hive_style { depth } else { keys.len() })
        .map(|key| format!("{{{key}}}"))
        .collect();
    let mut holds: Vec<_> = tables.iter().flat_map(|table| table.holds.iter().copied()).collect();
    holds.sort_by_key(|code| code.name());
    holds.dedup();
    Some(Table {
        keys,
        files: tables.iter().map(|table| table.files).sum(),
        folders,
        layout: Some(spelled.join("/")),
        holds,
        inner: Some(Inner { depth, is_hive_style, ..first.clone() }),
        ..Table::new(
            folder_names(folder).next().unwrap_or_else(|| "table".to_owned()),
            folder,
            first.shape.describe(),
        )
    })
}

/// The name of a key, if most of its values are words that we know.
fn key_name(values: &[&str]) -> Option<&'static str> {
    let is_among = |value: &str, list: &str| {
        names::plain(value).split('_').next().is_some_and(|word| list.split(' ').any(|known| known == word))
    };
    let fits = |list: &str| values.iter().filter(|value| is_among(value, list)).count() * 2 > values.len();
    KEY_NAMES.iter().find(|(_, list)| fits(list)).map(|(name, _)| *name)
}

/// The names of a folder and those above it, up to the bucket, as a table's name would spell them.
fn folder_names(folder: &S3Path) -> impl Iterator<Item = String> {
    folder.key.rsplit('/').chain([&folder.bucket[..]]).map(names::plain).filter(|name| !name.is_empty())
}

/// A source's `table` must be free, so one that another table has gets its parent folder's name in front.
fn name_apart(tables: &mut [Table]) {
    for index in 0..tables.len() {
        let is_taken =
            |name: &str| tables.iter().enumerate().any(|(other, table)| other != index && table.name == name);
        let Table { name, root, layout, .. } = &tables[index];
        if layout.is_some() && is_taken(name) {
            let qualified =
                folder_names(root).nth(1).map_or(name.clone(), |parent| format!("{parent}_{name}"));
            tables[index].name = names::unique(qualified, is_taken);
        }
    }
}

/// A key as a pattern that matches only itself.
fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

fn as_text<S: serde::Serializer>(path: &S3Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(path)
}
