mod adopt;
mod audit;
mod backfill;
mod convert;
mod doctor;
mod drop;
mod explain;
mod held;
mod import_crawler;
mod inspect;
mod invoke;
mod one_file;
mod register_iceberg;
mod show;
mod suggest;
mod switch;

use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;
use serde::Serialize;

use super::{
    Exit,
    args::{Arguments, Command, Common, ScopeArgs},
    context::Context,
    screen::Screen,
};
use crate::ops::{Scope, cold::ReadCold};

pub async fn run(command: Command, options: Common, screen: &mut Screen) -> Result<Exit> {
    let options = options.without_blanks();
    match command {
        Command::Invoke(args) => invoke::run(args, options, screen).await,
        Command::Inspect(args) => inspect::run(args, options, screen).await,
        Command::Convert(args) => convert::run(args, options, screen).await,
        Command::Explain(args) => explain::run(args, options, screen).await,
        Command::Show(args) => show::run(args, options, screen).await,
        Command::Suggest(args) => suggest::run(args, options, screen).await,
        Command::Backfill(args) => backfill::run(args, options, screen).await,
        Command::Audit(args) => audit::run(args, options, screen).await,
        Command::Held(args) => held::run(args, options, screen).await,
        Command::ImportCrawler(args) => import_crawler::run(args, options, screen).await,
        Command::Adopt(args) => adopt::run(args, options, screen).await,
        Command::Switch(args) => switch::run(args, options, screen).await,
        Command::RegisterIceberg(args) => register_iceberg::run(args, options, screen).await,
        Command::Drop(args) => drop::run(args, options, screen).await,
        Command::Doctor(args) => doctor::run(args, options, screen).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "registrar", &mut script);
            let script = String::from_utf8(script)?;
            screen.present(&serde_json::json!({ "script": script }), |screen| screen.lines(&script))?;
            Ok(Exit::Clean)
        }
    }
}

/// The JSON of a command that writes: its result, beside where it wrote.
#[derive(Serialize)]
struct Written<'a, T> {
    dry_run: bool,
    /// Null for Glue.
    catalog: Option<std::borrow::Cow<'a, str>>,
    #[serde(flatten)]
    result: T,
}

impl<'a, T> Written<'a, T> {
    fn new(context: &'a Context, result: T) -> Self {
        Self {
            dry_run: context.options.dry_run,
            catalog: context.catalog_file.as_deref().map(Path::to_string_lossy),
            result,
        }
    }
}

fn scope(context: &Context, args: &ScopeArgs, writes: bool) -> Result<Scope> {
    let prefixes = context.prefixes(&args.targets)?;
    anyhow::ensure!(
        !prefixes.is_empty(),
        "name a folder or an s3:// prefix: the configuration has no [[source]]"
    );
    let read_cold = match (args.read_cold, writes && !context.options.dry_run) {
        (true, _) => ReadCold::All,
        (false, true) => ReadCold::Unregistered,
        (false, false) => ReadCold::OnePerPartition,
    };
    Ok(Scope { prefixes, per_partition: args.per_partition, start_after: None, read_cold })
}
