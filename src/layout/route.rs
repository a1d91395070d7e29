//! The table that a key implies, and its names.

use std::sync::Arc;

use super::{
    fit,
    folder::{check_reachable, folders},
    is_symlink, keys, notes,
    root::RootChoice,
    template::AppliedTemplate,
};
use crate::{
    config::{CheckMode, Folders, ReadFrom, Root, Source, preset::Repeats},
    finding::Finding,
    model::{Column, S3Path},
    schema::names::plain,
};

/// The table that a key implies. A table that already exists at or around the root overrides the keys.
#[derive(Clone, Debug)]
pub struct Route {
    /// With its preset applied.
    pub source: Arc<Source>,
    /// The table's location, ending in a slash.
    pub root: S3Path,
    /// Which of the tables at the root it is, where the layout has a key before `{table}`. Under `{day}/{table}`,
    /// `orders` and `users` share a root, and are the members `*/orders/` and `*/users/`.
    pub member: Option<String>,
    /// Whether other tables' files lie in the same folders, so that the table must be read from copies.
    pub shares_folders: bool,
    /// Whether the file is part of one refresh of a cost report, which counts only while a manifest names it.
    pub follows_manifest: bool,
    /// The table's name, unless another location has it.
    pub name: String,
    /// Whether the configuration or a preset fixed the root, so that no table elsewhere may claim the key.
    pub fixed_root: bool,
    /// Whether the configuration or a preset fixed the keys, so that other files of the table cannot change them.
    pub fixed_keys: bool,
    /// The partition keys of a new table, with pinned types.
    pub keys: Vec<Column>,
    /// The partition under those keys.
    pub partition_ref: PartitionRef,
    /// How the root and the keys were chosen, for `explain`.
    pub reason: &'static str,
    /// Reported once, when the table is created.
    pub notes: Vec<Finding>,
    pub(super) applied: Option<AppliedTemplate>,
}

/// A partition's identity. An unpartitioned table has one, with no values, at its root.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartitionRef {
    pub values: Vec<String>,
    /// The literal key prefix, ending in a slash.
    pub location: S3Path,
}

impl Route {
    pub(super) fn new(source: &Arc<Source>, path: &S3Path, choice: RootChoice) -> Result<Self, Finding> {
        check_reachable(&path.key)?;
        let root = S3Path::new(&path.bucket, path.key.get(..choice.root).unwrap_or_default());
        let (applied, partitioning) = match choice.applied {
            Some((applied, partitioning)) => (Some(applied), partitioning),
            None => (None, keys::infer(&path.key, choice.root)?),
        };
        let mut notes = notes::on_layout(path, choice.root, &partitioning.parts, applied.is_some());
        if let (Some(Repeats::Snapshots | Repeats::AcceptedRefreshes), Some(key)) =
            (choice.repeats, partitioning.parts.last())
        {
            notes.push(notes::on_snapshots(&key.name));
        }
        let keys: Vec<Column> =
            partitioning.parts.iter().map(|part| key_column(source, &part.name)).collect();
        let mut source = source.clone();
        if let Some(automatic) = choice.preset.filter(|_| matches!(source.mapping.folders, Folders::Inferred))
        {
            automatic.apply(Arc::make_mut(&mut source));
        }
        let follows_manifest = choice.repeats == Some(Repeats::Refreshes);
        if partitioning.is_in_file_name {
            Arc::make_mut(&mut source).read_from = Some(ReadFrom::Copies);
        } else if follows_manifest || is_symlink(path) {
            Arc::make_mut(&mut source).read_from = Some(ReadFrom::Originals);
        }
        if is_symlink(path) {
            Arc::make_mut(&mut source).check = CheckMode::Sample;
        }
        Ok(Self {
            partition_ref: fit::partition_ref(path, choice.root, &keys, partitioning.parts)?,
            name: table_name(&source, &root, partitioning.table.as_deref()),
            member: partitioning.member,
            shares_folders: partitioning.is_in_file_name,
            follows_manifest,
            fixed_root: choice.fixed_root,
            fixed_keys: applied.is_some(),
            reason: choice.reason,
            source,
            root,
            keys,
            notes,
            applied,
        })
    }

    /// The route to an open table at `root`, whose partition keys do not come from folders.
    pub(super) fn bare(source: &Arc<Source>, root: S3Path, reason: &'static str) -> Self {
        Self {
            source: source.clone(),
            name: table_name(source, &root, None),
            partition_ref: PartitionRef { values: Vec::new(), location: root.clone() },
            root,
            member: None,
            shares_folders: false,
            follows_manifest: false,
            fixed_root: true,
            fixed_keys: true,
            keys: Vec::new(),
            reason,
            notes: Vec::new(),
            applied: None,
        }
    }

    /// The partition of `path` in an existing table at `root`, whose keys' names, order and types win.
    pub fn fit(&self, path: &S3Path, root: &S3Path, keys: &[Column]) -> Result<PartitionRef, Finding> {
        let template = if *root == self.root { self.applied.as_ref() } else { None };
        let fitted = match template {
            Some(template) if self.member.is_some() || self.follows_manifest => {
                fit::by_template_alone(path, root, keys, template)
            }
            _ => fit::partition_in(path, root, keys, template),
        };
        fitted.map_err(|mut finding| {
            finding.key = Some(path.to_string());
            finding
        })
    }

    /// What identifies the table within its database.
    pub fn identity(&self) -> (&S3Path, Option<&str>) {
        (&self.root, self.member.as_deref())
    }

    /// The highest folder around the key that no other table shares.
    pub fn own_folder(&self) -> &S3Path {
        if self.member.is_some() { &self.partition_ref.location } else { &self.root }
    }

    /// Whether the key may belong to a table with this root and member. A table that was made further down,
    /// before the folders were recognised, keeps its files.
    pub fn may_join(&self, root: &S3Path, member: Option<&str>) -> bool {
        match (&self.member, member) {
            (None, None) => true,
            (Some(_), None) => !self.fixed_root && root.key.len() > self.root.key.len(),
            (_, Some(_)) => self.identity() == (root, member),
        }
    }

    /// The names to try in turn, without end: `orders`, `eu_orders`, `lake_eu_orders`, `orders_2` and so on.
    pub fn names(&self) -> impl Iterator<Item = String> + '_ {
        let qualified = std::iter::once_with(|| self.qualified_names()).flatten();
        let numbered = (2u64..).map(|count| format!("{}_{count}", plain(&self.name)));
        std::iter::once(self.name.clone()).chain(qualified).chain(numbered)
    }

    /// The first of [`Self::names`], up to `orders_2`.
    pub fn likely_names(&self) -> impl Iterator<Item = String> + '_ {
        self.names().take(ancestors(&self.root).count() + 1)
    }

    /// Whether the configuration or a preset says that the folder holds a table.
    pub fn is_described(&self) -> bool {
        self.fixed_root || self.fixed_keys
    }

    fn qualified_names(&self) -> Vec<String> {
        let (prefix, own) = match self.name.strip_prefix(&self.source.table_prefix) {
            Some(own) => (self.source.table_prefix.as_str(), own),
            None => ("", self.name.as_str()),
        };
        // A folder that the template spells out is the same for every table, so it tells none apart.
        let is_spelled = |folder: &str| self.applied.as_ref().is_some_and(|by| by.template.spells(folder));
        let below = folders(self.member.as_deref().unwrap_or_default(), 0).map(|folder| folder.name);
        let mut above: Vec<String> = ancestors(&self.root)
            .chain(below)
            .filter(|name| !is_spelled(name))
            .map(plain)
            .filter(|name| !name.is_empty())
            .collect();
        above.pop_if(|last| format!("_{own}_").contains(&format!("_{last}_")));
        let mut name = own.to_owned();
        let qualify = |folder: &String| {
            name = format!("{folder}_{name}");
            prefixed(prefix, &name)
        };
        above.iter().rev().map(qualify).collect()
    }
}

fn key_column(source: &Source, name: &str) -> Column {
    match source.types.get(name).filter(|ty| !ty.is_nested()) {
        Some(ty) => Column::new(name, ty),
        None => Column::new(name, "string"),
    }
}

/// The bucket, then each folder.
fn ancestors(root: &S3Path) -> impl Iterator<Item = &str> {
    std::iter::once(root.bucket.as_str()).chain(folders(&root.key, 0).map(|folder| folder.name))
}

fn table_name(source: &Source, root: &S3Path, from_template: Option<&str>) -> String {
    if let Some(table) = &source.table
        && source.mapping.root == Root::Prefix(root.key.len())
    {
        return table.clone();
    }
    let candidates = ancestors(root).chain(from_template).filter(|name| name.contains(char::is_alphanumeric));
    prefixed(&source.table_prefix, candidates.last().unwrap_or("table"))
}

/// The prefix stays as it is written, since a crawler's may hold a hyphen.
fn prefixed(prefix: &str, name: &str) -> String {
    let mut name = format!("{prefix}{}", plain(name));
    name.truncate(name.floor_char_boundary(crate::schema::names::MAX_NAME_BYTES - 16));
    name
}
