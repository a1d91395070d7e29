//! From Glue crawlers to the configuration that replaces them.

mod classifier;
mod crawler;
pub mod glue;
mod section;

use std::collections::BTreeSet;

use glue::{CatalogTable, Classifier, ClassifierFields, Crawler, Output, given};
pub(crate) use section::Section;
use toml::Value;

use super::{Config, ConfigError};
use crate::model::TableId;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("{EXPECTED_JSON}: {0}")]
    Json(serde_json::Error),
    #[error("{EXPECTED_JSON}")]
    UnknownOutput,
    /// `toml` has the comments that say why each target was left out.
    #[error("no crawler has a target in S3 that can be imported\n\n{toml}")]
    NoTargets { toml: String },
    #[error("the crawlers give no valid configuration: {0}")]
    Config(ConfigError),
}

const EXPECTED_JSON: &str = "not the JSON output of `aws glue get-crawler`, `get-classifier` or `get-table`";

/// What Glue has said about some crawlers.
#[derive(Clone, Debug, Default)]
pub struct Export {
    pub crawlers: Vec<Crawler>,
    pub classifiers: Vec<Classifier>,
    /// Those that catalog targets name.
    pub tables: Vec<CatalogTable>,
}

impl Export {
    /// Adds the output of `get-crawler`, `get-classifier` and `get-table`, or of their plural forms.
    /// The text may hold several, one after another.
    pub fn add_json(&mut self, text: &str) -> Result<(), ImportError> {
        let mut known = false;
        for output in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
            let Output { crawler, crawlers, classifier, classifiers, table, table_list } =
                output.map_err(ImportError::Json)?;
            known |= add(&mut self.crawlers, crawler, crawlers)
                | add(&mut self.classifiers, classifier, classifiers)
                | add(&mut self.tables, table, table_list);
        }
        if known { Ok(()) } else { Err(ImportError::UnknownOutput) }
    }

    /// The classifiers that a crawler names and that are not here.
    pub fn missing_classifiers(&self) -> Vec<String> {
        self.classifier_names().into_iter().filter(|name| self.classifier(name).is_none()).cloned().collect()
    }

    /// The tables that a catalog target names and that are not here.
    pub fn missing_tables(&self) -> Vec<TableId> {
        let targets = self.crawlers.iter().flat_map(|crawler| &crawler.targets.catalog_targets);
        let ids = targets
            .flat_map(|target| target.tables.iter().map(|name| TableId::new(&target.database_name, name)));
        let missing: BTreeSet<_> = ids.filter(|id| self.location(&id.database, &id.name).is_none()).collect();
        missing.into_iter().collect()
    }

    /// The configuration, which [`Config::parse`] accepts. `database` serves crawlers that name none.
    pub fn to_toml(&self, database: Option<&str>) -> Result<String, ImportError> {
        let used = self.classifier_names().into_iter().filter_map(|name| self.classifier(name));
        let classifiers: Vec<_> = used.map(|(kind, fields)| classifier::section(kind, fields)).collect();
        let usable: Vec<_> = classifiers
            .iter()
            .filter(|section| !section.disabled)
            .filter_map(|section| section.text("name"))
            .collect();

        let mut seen = BTreeSet::new();
        let mut sections: Vec<(&str, Section)> = Vec::new();
        for crawler in self.crawlers.iter().filter(|crawler| seen.insert(&crawler.name)) {
            let own = crawler::sections(crawler, self, &usable, database);
            sections.extend(own.into_iter().map(|section| (crawler.name.as_str(), section)));
        }
        mark_overlaps(&mut sections);

        let first = sections.iter().map(|(_, section)| section).find(|section| prefix(section).is_some());
        let mut top = self.top_level();
        top.set_given("database", first.and_then(|section| section.text("database")));
        let all =
            std::iter::once(&top).chain(sections.iter().map(|(_, section)| section)).chain(&classifiers);
        let toml = all.map(Section::to_string).collect::<Vec<_>>().join("\n");
        // With no source, a configuration would cover every bucket.
        if first.is_none() {
            return Err(ImportError::NoTargets { toml });
        }
        Config::parse(&toml, None).map_err(ImportError::Config)?;
        Ok(toml)
    }

    fn top_level(&self) -> Section {
        let mut top = Section::default();
        top.comment(
            "Imported from AWS Glue. Check it with `registrar backfill --dry-run` before stopping a crawler.",
        );
        let catalogs: BTreeSet<_> = self.crawlers.iter().map(|crawler| given(&crawler.catalog_id)).collect();
        if catalogs.len() == 1 {
            top.set_given("catalog_id", catalogs.into_iter().flatten().next());
        } else if !catalogs.is_empty() {
            top.no_equivalent("a CatalogId for each crawler", "One deployment writes to one `catalog_id`.");
        }
        top
    }

    fn classifier_names(&self) -> BTreeSet<&String> {
        self.crawlers.iter().flat_map(|crawler| &crawler.classifiers).collect()
    }

    fn classifier(&self, name: &str) -> Option<(&Classifier, &ClassifierFields)> {
        self.classifiers
            .iter()
            .filter_map(|kind| Some((kind, kind.fields()?)))
            .find(|(_, fields)| fields.name == name)
    }

    fn location(&self, database: &str, name: &str) -> Option<&str> {
        let is_named = |table: &&CatalogTable| {
            table.database_name.eq_ignore_ascii_case(database) && table.name.eq_ignore_ascii_case(name)
        };
        given(&self.tables.iter().find(is_named)?.storage_descriptor.location)
    }
}

fn add<T>(all: &mut Vec<T>, one: Option<T>, many: Option<Vec<T>>) -> bool {
    let is_there = one.is_some() || many.is_some();
    all.extend(one.into_iter().chain(many.into_iter().flatten()));
    is_there
}

fn prefix(section: &Section) -> Option<&str> {
    section.text("prefix").filter(|_| !section.disabled)
}

/// Crawlers may read one key twice, but here a key has one source, which inherits from those around it.
fn mark_overlaps(sections: &mut [(&str, Section)]) {
    let resets: [(&str, Value); 4] = [
        ("table_prefix", "".into()),
        ("exclude", Value::Array(Vec::new())),
        ("classifiers", Value::Array(Vec::new())),
        ("partition_index", false.into()),
    ];
    for index in 0..sections.len() {
        let Some(own) = prefix(&sections[index].1) else { continue };
        let around = sections.iter().enumerate().filter_map(|(other, (crawler, section))| {
            let outer =
                prefix(section).filter(|outer| own.starts_with(outer) && (*outer != own || other < index))?;
            Some((outer, *crawler, section))
        });
        let Some((outer, crawler, around)) = around.max_by_key(|(outer, ..)| outer.len()) else { continue };
        let mut section = sections[index].1.clone();
        section.comment(format!("Overlap: crawler {crawler} also reads {outer}."));
        if outer == own {
            section.disable("a prefix can have only one source.");
        } else {
            section.comment("Keys under the longer prefix follow this source alone.");
            let has_root = |section: &Section| {
                ["table", "table_level"].iter().any(|key| section.settings.contains_key(*key))
            };
            if has_root(around) && !has_root(&section) {
                section.comment(
                    "It inherits that source's `table` or `table_level` unless it is given its own.",
                );
            }
            for (key, reset) in resets.iter().filter(|(key, _)| around.settings.contains_key(*key)) {
                section.settings.entry(*key).or_insert_with(|| reset.clone());
            }
        }
        sections[index].1 = section;
    }
}
