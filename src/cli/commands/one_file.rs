//! The settings under which `inspect` and `convert` read their one file.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use crate::{
    cli::{
        args::{Common, FileSettings, Target},
        context::{Access, Context},
    },
    config::{Config, Source},
    copies::root_of,
    layout::{self, Placement},
    model::{S3Path, Table},
};

pub struct Settings {
    pub context: Context,
    pub table: Option<Table>,
    pub source: Arc<Source>,
}

/// The source is the first of: `--source`, the table's, that of the file's own key, and the only one.
pub async fn settings(file: &Target, args: &FileSettings, options: Common) -> Result<Settings> {
    // A local file does not select the SQLite catalog: a producer checks its output against Glue's table.
    let context = Context::new(options.with_database_of(args.table.as_deref()), &[]).await?;
    let config = &context.config;
    let table = match &args.table {
        Some(name) => Some(context.table(&*context.catalog(Access::Read).await?, name).await?),
        None => None,
    };
    let name = match file {
        Target::S3(_) => context.object(file)?.file_name().to_owned(),
        Target::Local(path) => {
            let metadata = path.metadata().with_context(|| format!("cannot open {file}"))?;
            ensure!(!metadata.is_dir(), "{file} is a folder: name one file");
            ensure!(metadata.is_file(), "{file} is a pipe or a device, and only a file can be read twice");
            path.file_name().unwrap_or_default().to_string_lossy().into_owned()
        }
    };
    let source = match &args.source {
        Some(prefix) => source_at(config, &prefix.clone().into_folder().join(&name))
            .with_context(|| format!("no [[source]] covers {prefix}"))?,
        None => {
            let in_table = table.as_ref().and_then(root_of).map(|root| root.join(&name));
            let keys = [in_table, context.object(file).ok()];
            match (keys.iter().flatten().find_map(|key| source_at(config, key)), &config.sources[..]) {
                (Some(source), _) => source,
                (None, [only]) => only.clone(),
                (None, _) => config.default_source().clone(),
            }
        }
    };
    Ok(Settings { context, table, source })
}

/// With its preset applied, where the key shows which one that is.
fn source_at(config: &Config, key: &S3Path) -> Option<Arc<Source>> {
    match layout::place(config, key) {
        Placement::Data(route) => Some(route.source),
        _ => config.source_for(key).cloned(),
    }
}
