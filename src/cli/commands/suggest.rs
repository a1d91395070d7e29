use std::sync::Arc;

use anyhow::{Result, bail};

use crate::{
    catalog::Sqlite,
    cli::{
        Exit,
        args::{Common, Suggest},
        context::Context,
        screen::Screen,
    },
    ops::suggest::{Limits, suggest},
    pipeline::{Registrar, Services},
};

/// Needs no catalog, and takes only the database's name from a configuration.
pub async fn run(args: Suggest, options: Common, screen: &mut Screen) -> Result<Exit> {
    let targets = [args.prefix];
    let context = Context::new(options, &targets).await?;
    let [prefix] = &context.prefixes(&targets)?[..] else {
        bail!("{} holds several buckets: name one of them", targets[0])
    };
    let services = Services::new(context.store().await?, Arc::new(Sqlite::in_memory()?));
    let registrar = Registrar::new(context.config.clone(), services);
    let limits = Limits { lists: args.max_lists.into(), files: args.max_files.into() };
    let suggestion = suggest(&registrar, prefix, &context.config.database, limits).await?;
    screen.present(&suggestion, |screen| screen.lines(&suggestion.toml))?;
    Ok(Exit::Clean)
}
