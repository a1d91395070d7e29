//! How a source's files are read: `classifiers`, `formats`, `csv` and `json`.

mod bounded;
mod classifier;
mod csv;
mod grok;
mod json_path;

pub use bounded::{BoundedRegex, TooMuchWork, WorkBudget};
pub use classifier::{Classifier, Rule};
pub use csv::{Charset, CsvOptions, HeaderOption};
pub use grok::{Grok, GrokField};
pub use json_path::{JsonPath, Step};
use serde::Deserialize;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Tried in order, before the built-in ones.
    pub classifiers: Vec<Classifier>,
    /// The built-in classifiers to try; all of them when empty.
    pub formats: Vec<BuiltIn>,
    pub csv: CsvOptions,
    pub json: JsonOptions,
}

impl ReadOptions {
    /// Whether `formats` lets a file be of the format with this name.
    pub fn allows(&self, format: &str) -> bool {
        self.formats.is_empty() || self.formats.iter().any(|listed| listed.0 == format)
    }

    /// The encoding that the source or one of its classifiers names, unless that is UTF-8.
    pub fn charset(&self) -> Option<Charset> {
        let of_classifiers = self.classifiers.iter().filter_map(|classifier| match &*classifier.rule {
            Rule::Csv(csv) => Some(csv),
            _ => None,
        });
        let named = std::iter::once(&self.csv).chain(of_classifiers).find_map(CsvOptions::charset);
        named.filter(|charset| charset.encoding != encoding_rs::UTF_8)
    }
}

/// The name of a format that needs no configuration, such as `csv` or `alb`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn(pub &'static str);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JsonOptions {
    #[serde(default)]
    pub serde: JsonSerde,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JsonSerde {
    #[default]
    OpenX,
    Ion,
}
