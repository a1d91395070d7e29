//! Settings, resolved from the TOML file. docs/configuration.md describes each key.
//!
//! ```
//! use partition_registrar::config::{Config, DeleteRule};
//!
//! let toml = r#"
//!     database = "lake"
//!
//!     [[source]]
//!     prefix = "s3://acme-lake/orders/"
//!     on_delete = "delete"
//! "#;
//! let config = Config::parse(toml, None)?;
//! assert_eq!(config.sources[0].on_delete, DeleteRule::Delete);
//! # Ok::<(), partition_registrar::config::ConfigError>(())
//! ```

mod copies;
mod error;
mod file;
mod glob;
mod resolve;
mod source;

// Visible only for this repository's tests and fuzzers. Nothing in these is stable.
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod preset;
#[doc(hidden)]
pub mod reading;
#[doc(hidden)]
pub mod template;

use std::sync::Arc;

pub use copies::CopyLimit;
pub use error::ConfigError;
use serde::Deserialize;
pub use source::{
    Accept, BadRowsRule, CheckMode, ConflictRule, DeleteRule, ReadFrom, RegisterWith, SchemaRule, Source,
    Uint64,
};
pub(crate) use source::{Folders, MAX_DELETE_GRACE, Root};

use crate::model::S3Path;

const DEFAULT_MAX_TABLES: usize = 500;

/// A whole configuration, checked, with every source's inherited settings filled in.
#[derive(Clone, Debug)]
pub struct Config {
    /// The Glue database of the sources that name none.
    pub database: String,
    /// The account that owns the catalog, if it is not the caller's.
    pub catalog_id: Option<String>,
    /// The most tables that the registrar creates in one database.
    pub max_tables: usize,
    /// For sources with [`RegisterWith::Athena`].
    pub athena: AthenaOptions,
    /// The folder for clean copies. Without it, a file that engines cannot read in place is held.
    pub copies: Option<S3Path>,
    /// The name or ARN of the EventBridge bus that is told what happened.
    pub event_bus: Option<String>,
    /// The KMS key of every copy. Without it, a copy takes its original's key.
    pub copies_kms_key: Option<String>,
    /// The largest table that is switched or rebuilt automatically.
    pub auto_copy_limit: CopyLimit,
    /// The `[[source]]` entries, in the file's order.
    pub sources: Vec<Arc<Source>>,
    default_source: Arc<Source>,
    /// Tells `copies = "none"` from no setting.
    copies_is_set: bool,
}

/// How `ALTER TABLE … ADD PARTITION` statements are run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AthenaOptions {
    /// Absent for `primary`.
    pub workgroup: Option<String>,
    /// An `s3://` folder for query results, unless the workgroup has one.
    #[serde(default, deserialize_with = "file::s3_uri")]
    pub output_location: Option<String>,
    /// Athena's name for the catalog, where it is not the account's own.
    pub catalog: Option<String>,
}

impl Config {
    /// Reads a TOML file; the empty text is the default configuration. `database` overrides the file's.
    pub fn parse(toml: &str, database: Option<&str>) -> Result<Self, ConfigError> {
        let file = toml::from_str(toml).map_err(ConfigError::Toml)?;
        resolve::config(file, error::Lines(toml), database)
    }

    /// Replaces the file's `copies`, as `REGISTRAR_COPIES` does: with an `s3://` folder, or with `none`.
    pub fn with_copies(self, copies: &str) -> Result<Self, ConfigError> {
        match copies::location(copies.trim(), &self.sources) {
            Ok(copies) => Ok(Self { copies, copies_is_set: true, ..self }),
            Err(why) => Err(ConfigError::Setting { line: None, message: format!("copies: {why}") }),
        }
    }

    /// As [`with_copies`](Self::with_copies), unless `copies` has been set, even to `none`.
    pub fn with_default_copies(self, copies: &str) -> Result<Self, ConfigError> {
        if self.copies_is_set { Ok(self) } else { self.with_copies(copies) }
    }

    /// Replaces every source, including the default one.
    pub(crate) fn change_sources(&mut self, change: impl Fn(&Arc<Source>) -> Arc<Source>) {
        self.sources.iter_mut().chain([&mut self.default_source]).for_each(|source| *source = change(source));
    }

    /// Whether any source has `complete_when`.
    pub(crate) fn waits_for_markers(&self) -> bool {
        self.sources.iter().chain([&self.default_source]).any(|source| source.complete_when.is_some())
    }

    /// Whether `path` lies in the folder for copies.
    pub fn is_copy(&self, path: &S3Path) -> bool {
        self.copies.as_ref().is_some_and(|copies| path.below(copies).is_some())
    }

    /// The source with the longest prefix of `path`. With no sources, every path has the default one.
    pub fn source_for(&self, path: &S3Path) -> Option<&Arc<Source>> {
        if self.sources.is_empty() {
            return Some(&self.default_source);
        }
        let rests =
            self.sources.iter().filter_map(|source| Some((path.below(source.prefix.as_ref()?)?, source)));
        rests.min_by_key(|(rest, _)| rest.len()).map(|(_, source)| source)
    }

    /// The settings that apply where the file names no source.
    pub fn default_source(&self) -> &Arc<Source> {
        &self.default_source
    }
}
