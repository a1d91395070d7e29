//! The layouts that AWS's own services write, described in `presets.toml`.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock, OnceLock},
};

use regex::Regex;
use serde::Deserialize;

use super::{Source, glob::Globs, reading::BuiltIn, template::Template};
use crate::schema::Type;

/// Every preset's `automatic` texts.
const AUTOMATIC_TEXTS: [&str; 8] = [
    "AWSLogs/",
    "BILLING_PERIOD=",
    "billing_period=",
    "01-20",
    ".gz.parquet",
    "AWSDynamoDB/",
    "/hive/dt=",
    "/000",
];

static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        preset: Vec<Preset>,
    }
    toml::from_str::<File>(include_str!("presets.toml")).expect("the tests read the same text").preset
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    /// With no configuration, it applies to the keys that fit it and hold one of these texts.
    #[serde(default)]
    automatic: Vec<String>,
    /// Like a source's `types`.
    #[serde(default)]
    types: BTreeMap<String, Type>,
    #[serde(default)]
    formats: Vec<BuiltIn>,
    /// Whether a key that fits no layout has its folders inferred, rather than being held.
    #[serde(default)]
    pub infers: bool,
    /// Tried in order.
    pub layouts: Vec<Layout>,
    #[serde(default)]
    siblings: Vec<Sibling>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenLayout")]
pub struct Layout {
    /// With a root it may start at any folder; without one it starts where the inferred root ends.
    pub template: Arc<Template>,
    /// The table's name, with `{name}` for a folder's value. Without it the root names the table.
    pub table: Option<String>,
    /// Text that the file's name must hold.
    pub file: String,
    pub repeats: Option<Repeats>,
    /// A regular expression that the key must match. The template starts where its first group does.
    key: Option<String>,
    compiled: OnceLock<Option<Regex>>,
}

/// How a producer delivers the same rows again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Repeats {
    /// Each partition is a full copy, and a query picks one.
    Snapshots,
    /// The last folder is another full copy of its partition, and a manifest names the current one.
    Refreshes,
    /// The same, for a source that accepts `repeated-snapshots`: each copy is a partition.
    AcceptedRefreshes,
}

impl Layout {
    /// Whether the layout is for keys of one exact shape, and so says where its template starts.
    pub fn is_anchored(&self) -> bool {
        self.key.is_some()
    }

    /// The offset at which the template starts, if the key has that shape.
    pub fn anchor(&self, key: &str) -> Option<usize> {
        let regex = self.compiled.get_or_init(|| Regex::new(self.key.as_ref()?).ok()).as_ref()?;
        Some(regex.captures(key)?.get(1)?.start())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLayout {
    root: Option<String>,
    folders: String,
    table: Option<String>,
    #[serde(default)]
    file: String,
    repeats: Option<Repeats>,
    key: Option<String>,
}

impl TryFrom<WrittenLayout> for Layout {
    type Error = String;

    fn try_from(written: WrittenLayout) -> Result<Self, String> {
        let WrittenLayout { root, folders, table, file, repeats, key } = written;
        let template = Arc::new(Template::new(root.as_deref(), &folders)?);
        Ok(Self { template, table, file, repeats, key, compiled: OnceLock::new() })
    }
}

/// Files that the service writes beside its data.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sibling {
    keys: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<Globs>,
    pub reason: String,
    /// Whether they share folders with the data, so that engines read them.
    #[serde(default)]
    pub among_data: bool,
}

impl Preset {
    pub fn all() -> &'static [Self] {
        &PRESETS
    }

    pub fn named(name: &str) -> Result<&'static Self, String> {
        Self::all().iter().find(|preset| preset.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().iter().map(|preset| preset.name.as_str()).collect();
            format!("{name:?} is not a preset; use one of {}", names.join(", "))
        })
    }

    /// Those to try on a key that no setting describes. An ordinary key does not even load them.
    pub fn automatic_for(key: &str) -> impl Iterator<Item = &'static Self> + Clone {
        let is_in = |text: &str| key.contains(text);
        let candidates = if AUTOMATIC_TEXTS.into_iter().any(is_in) { Self::all() } else { &[] };
        candidates.iter().filter(move |preset| preset.automatic.iter().any(|text| is_in(text)))
    }

    pub fn sibling(&self, key: &str) -> Option<&Sibling> {
        self.siblings.iter().find(|sibling| {
            let compile = || sibling.keys.clone().try_into().expect("the tests compile the same patterns");
            sibling.compiled.get_or_init(compile).find(key).is_some()
        })
    }

    /// Sets the format and the types, unless the source has chosen its own.
    pub fn apply(&self, source: &mut Source) {
        if source.reading.formats.is_empty() {
            source.reading.formats.clone_from(&self.formats);
        }
        for (path, ty) in &self.types {
            source.types.entry(path.clone()).or_insert_with(|| ty.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_loads_and_takes_no_ordinary_key_for_a_sibling() {
        assert!(Preset::all().len() >= 8);
        assert!(Preset::all().iter().all(|preset| preset.sibling("orders/dt=1/a.csv").is_none()));
        for preset in Preset::all() {
            assert!(preset.automatic.iter().all(|text| AUTOMATIC_TEXTS.contains(&text.as_str())));
            assert!(preset.layouts.iter().flat_map(|layout| &layout.key).all(|key| Regex::new(key).is_ok()));
        }
    }
}
