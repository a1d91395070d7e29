//! Looks at a lake that nobody has described, and proposes a configuration for it.
//!
//! `explore` lists the keys and `candidates` sorts them into the tables that they would make with no configuration,
//! of which a few files each are read. `group` then decides which folders are one table and which files are
//! strays, and `write` says so in TOML.

mod candidates;
mod explore;
mod group;
mod likeness;
mod write;

use futures::{StreamExt, stream};
use serde::Serialize;

use self::{candidates::Candidates, likeness::Content};
use crate::{
    config::{Config, Source},
    error::{Error, ErrorKind, Result},
    model::S3Path,
    pipeline::Registrar,
};

/// How many requests are under way at once.
const CONCURRENCY: usize = 16;

/// What a look at a lake may cost.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Pages of up to 1,000 keys.
    pub lists: usize,
    /// Files to sample.
    pub files: usize,
}

#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub toml: String,
    pub tables: Vec<group::Table>,
    pub strays: Vec<group::Stray>,
    pub lists: usize,
    pub keys: usize,
    pub files_read: usize,
    /// Folders that the limits left unlisted, or with no file read.
    pub unexamined: Vec<String>,
}

/// Goes by the files alone: the registrar's own configuration and catalog play no part.
pub async fn suggest(
    registrar: &Registrar,
    prefix: &S3Path,
    database: &str,
    limits: Limits,
) -> Result<Suggestion> {
    let invalid = |detail: String| Error::new(ErrorKind::Invalid, "suggest", prefix, detail);
    let bare = format!("[[source]]\nprefix = {}", toml::Value::from(prefix.to_string()));
    let config = Config::parse(&bare, Some(database)).map_err(|error| invalid(error.to_string()))?;

    let explored = explore::explore(&*registrar.services().store, prefix, limits.lists).await?;
    if explored.objects.is_empty() && explored.unlisted.is_empty() {
        return Err(invalid("there are no objects under it".to_owned()));
    }
    let mut candidates = Candidates::sort(&config, &explored.objects);
    let wanted = candidates.files_to_read(limits.files);
    let reads = stream::iter(&wanted).map(|path| read(registrar, path)).buffered(CONCURRENCY);
    let contents = reads.collect::<Vec<_>>().await.into_iter().collect::<Result<Vec<_>>>()?;
    candidates.learn(wanted.iter().zip(contents));

    let mut grouping = group::group(prefix, candidates);
    grouping.unexamined.extend(explored.unlisted);
    let mut suggestion = Suggestion {
        toml: String::new(),
        lists: explored.lists,
        keys: explored.objects.len(),
        files_read: wanted.len(),
        unexamined: grouping.unexamined.iter().map(S3Path::to_string).collect(),
        tables: grouping.tables,
        strays: grouping.strays,
    };
    suggestion.toml = write::to_toml(&write::Report {
        prefix,
        database,
        effort: format!(
            "Keys listed: {}; requests for them: {}; files sampled: {}.",
            suggestion.keys, suggestion.lists, suggestion.files_read
        ),
        tables: &suggestion.tables,
        alternatives: &grouping.alternatives,
        strays: &suggestion.strays,
        unexamined: &suggestion.unexamined,
    });
    Ok(suggestion)
}

async fn read(registrar: &Registrar, path: &S3Path) -> Result<Content> {
    match registrar.inspect(path, &Source::default(), None).await {
        Ok(inspection) => Ok(Content::of(path, inspection)),
        // One file that has gone or is forbidden says nothing about its folder.
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Denied) => Ok(Content::Unknown),
        Err(error) => Err(error),
    }
}
