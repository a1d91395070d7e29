//! From the common options to a configuration and the services that a command works with.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use aws_config::SdkConfig;
use tokio::sync::OnceCell;

use super::{
    args::{Common, Target},
    local::{self, LocalLake},
};
use crate::{
    aws,
    catalog::{Catalog, Glue, Sqlite},
    config::{Config, ConfigError},
    connect::{self, QueueUrls},
    model::{S3Path, Table, TableId},
    ops::{self, Conversions},
    pipeline::{Registrar, Services},
    queue::{Queue, Sqs},
    store::{Folder, S3, Store, read_text},
};

/// Where neither the options nor the configuration name one, and the catalog is not Glue.
const DEFAULT_DATABASE: &str = "lake";
/// How long a command waits for running functions before the final pass of a cascade.
const MAX_WRITER_LIFETIME: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Leaves no catalog file behind where there was none.
    Read,
    /// Becomes a dry run under `--dry-run`.
    Write,
}

pub struct Context {
    pub options: Common,
    pub config: Config,
    /// Whether the options or the configuration named a database.
    pub has_database: bool,
    /// `--whole`, of the commands that have it.
    pub whole: bool,
    /// Both are absent against AWS.
    lake: Option<LocalLake>,
    pub catalog_file: Option<PathBuf>,
    sdk: OnceCell<SdkConfig>,
}

impl Context {
    /// A local path among `targets` selects local files and a SQLite catalog, as `--lake` and `--catalog` do.
    pub async fn new(options: Common, targets: &[Target]) -> Result<Self> {
        let sdk = OnceCell::new();
        let text = match &options.config {
            Some(uri) if uri.contains("://") => {
                read_text(uri, &S3::new(load_sdk(&sdk, &options).await)).await?
            }
            Some(path) => read_text(path, &Folder::new(".")).await?,
            None => String::new(),
        };
        let (config, has_database) = match Config::parse(&text, options.database.as_deref()) {
            Err(ConfigError::NoDatabase { .. }) => (Config::parse(&text, Some(DEFAULT_DATABASE)), false),
            parsed => (parsed, true),
        };
        let config =
            config.with_context(|| format!("in {}", options.config.as_deref().unwrap_or("the options")))?;

        let mut config = match &options.copies {
            Some(copies) => config.with_copies(copies)?,
            None => config,
        };
        config.event_bus = options.event_bus.clone().filter(|bus| !bus.is_empty()).or(config.event_bus);

        let local = targets.iter().find_map(|target| match target {
            Target::Local(path) => Some(path.as_path()),
            Target::S3(_) => None,
        });
        let lake = match (&options.lake, local) {
            (Some(lake), _) => Some(LocalLake::lake(lake)?),
            (None, Some(path)) => Some(LocalLake::around(path, &config)?),
            (None, None) => None,
        };
        let catalog_file = match (&options.catalog, options.lake.as_deref().or(local)) {
            (Some(file), _) => Some(file.clone()),
            (None, Some(data)) => Some(local::default_catalog(data)?),
            (None, None) => None,
        };
        let config = match &catalog_file {
            Some(file) => config.with_default_copies(&local::default_copies(file).to_string())?,
            None => config,
        };
        Ok(Self { options, config, has_database, whole: false, lake, catalog_file, sdk })
    }

    pub fn is_local(&self) -> bool {
        self.catalog_file.is_some()
    }

    pub async fn sdk(&self) -> &SdkConfig {
        load_sdk(&self.sdk, &self.options).await
    }

    pub async fn store(&self) -> Result<Arc<dyn Store>> {
        let Some(catalog_file) = &self.catalog_file else { return Ok(Arc::new(S3::new(self.sdk().await))) };
        let lake = self.lake.clone().map_or_else(|| LocalLake::lake(Path::new(".")), Ok)?;
        Ok(Arc::new(match &self.config.copies {
            Some(copies) if !lake.has_bucket(&copies.bucket) => {
                lake.store().with_bucket(&copies.bucket, catalog_file.with_file_name(&copies.bucket))
            }
            _ => lake.store(),
        }))
    }

    pub async fn catalog(&self, access: Access) -> Result<Arc<dyn Catalog>> {
        let writes = access == Access::Write && !self.options.dry_run;
        Ok(match &self.catalog_file {
            Some(file) if writes || file.exists() => Arc::new(Sqlite::open(file)?),
            Some(_) => Arc::new(Sqlite::in_memory()?),
            None if self.has_database => {
                Arc::new(Glue::new(self.sdk().await, self.config.catalog_id.clone()))
            }
            None => bail!(
                "no database is named: give --database or --config for Glue, or --lake DIR or --catalog FILE to work without AWS"
            ),
        })
    }

    /// For commands that have nothing to say about a catalog that is not there.
    pub fn require_catalog_file(&self) -> Result<()> {
        match &self.catalog_file {
            Some(file) if !file.exists() => bail!(
                "there is no catalog at {}: `registrar invoke` or `registrar backfill` makes it, and --catalog names another",
                file.display()
            ),
            _ => Ok(()),
        }
    }

    /// Absent without a URL, and for a local lake, which never reaches the network.
    pub async fn queue(&self, url: &Option<String>) -> Option<Arc<dyn Queue>> {
        match url {
            Some(url) if !self.is_local() => Some(Arc::new(Sqs::new(self.sdk().await, url))),
            _ => None,
        }
    }

    /// A dry run converts files only where that is cheap, or was asked for with `--whole`.
    pub fn conversions(&self) -> Conversions {
        if self.is_local() || self.whole { Conversions::Tried } else { Conversions::Named }
    }

    pub async fn registrar(&self, access: Access) -> Result<Registrar> {
        let mut services = Services::new(self.store().await?, self.catalog(access).await?);
        if access == Access::Write && self.options.dry_run {
            return Ok(ops::dry_run(&Registrar::new(self.config.clone(), services), self.conversions()));
        }
        if access == Access::Write && !self.is_local() {
            let (work, held) = (self.options.queue_url.clone(), self.options.held_queue_url.clone());
            let worker = self.options.worker_queue_url.clone();
            services = connect::aws(self.sdk().await, &self.config, &QueueUrls { work, held, worker });
            services.max_writer_lifetime = MAX_WRITER_LIFETIME;
        }
        Ok(Registrar::new(self.config.clone(), services))
    }

    /// A registrar that only reads. Where no database is named, its catalog is empty.
    pub async fn reader(&self) -> Result<Registrar> {
        if self.has_database || self.is_local() {
            return self.registrar(Access::Read).await;
        }
        Ok(Registrar::new(
            self.config.clone(),
            Services::new(self.store().await?, Arc::new(Sqlite::in_memory()?)),
        ))
    }

    /// The key of one object.
    pub fn object(&self, target: &Target) -> Result<S3Path> {
        match &self.paths(target)?[..] {
            [path] if !path.file_name().is_empty() => Ok(path.clone()),
            _ => bail!("{target} is a folder: name one file"),
        }
    }

    /// With no targets, every source, or failing that every bucket of the lake.
    pub fn prefixes(&self, targets: &[Target]) -> Result<Vec<S3Path>> {
        let mut prefixes = Vec::new();
        for target in targets {
            ensure!(
                !matches!(target, Target::Local(path) if path.is_file()),
                "{target} is a file: name a folder"
            );
            prefixes.extend(self.paths(target)?.into_iter().map(S3Path::into_folder));
        }
        if targets.is_empty() {
            prefixes.extend(self.config.sources.iter().filter_map(|source| source.prefix.clone()));
        }
        if let (Some(lake), true) = (&self.lake, prefixes.is_empty()) {
            prefixes = lake.paths(lake.dir())?;
            prefixes.retain(|bucket| bucket.bucket != local::COPIES_BUCKET);
            ensure!(!prefixes.is_empty(), "{} has no subfolders to stand for buckets", lake.dir().display());
        }
        Ok(prefixes)
    }

    fn paths(&self, target: &Target) -> Result<Vec<S3Path>> {
        match (target, &self.lake) {
            (Target::S3(path), _) => Ok(vec![path.clone()]),
            (Target::Local(path), Some(lake)) => lake.paths(path),
            (Target::Local(path), None) => LocalLake::around(path, &self.config)?.paths(path),
        }
    }

    /// Finds `DATABASE.NAME`, or `NAME` in any of the configured databases.
    pub async fn table(&self, catalog: &dyn Catalog, name: &str) -> Result<Table> {
        self.require_catalog_file()?;
        let name = name.to_lowercase();
        let ids = match name.split_once('.') {
            Some((database, name)) => vec![TableId::new(database, name)],
            None => ops::databases(&self.config)
                .into_iter()
                .map(|database| TableId::new(database, &name))
                .collect(),
        };
        let mut found = Vec::new();
        for id in &ids {
            found.extend(catalog.table(id).await?);
        }
        let listed =
            |ids: Vec<&TableId>| ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
        ensure!(
            found.len() < 2,
            "say which table you mean: {}",
            listed(found.iter().map(|table| &table.id).collect())
        );
        found.pop().ok_or_else(|| {
            anyhow!("there is no table {}; `registrar show` lists them", listed(ids.iter().collect()))
        })
    }
}

async fn load_sdk<'a>(sdk: &'a OnceCell<SdkConfig>, options: &Common) -> &'a SdkConfig {
    sdk.get_or_init(|| aws::load(options.profile.as_deref(), options.region.as_deref())).await
}
