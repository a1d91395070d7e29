use std::path::Path;

use anyhow::{Context as _, Result, ensure};

use crate::{
    aws,
    cli::{
        Exit,
        args::{Common, ImportCrawler},
        screen::Screen,
    },
    config::import::Export,
    ops::crawlers,
};

/// Reads no configuration, since its output is the first.
pub async fn run(args: ImportCrawler, options: Common, screen: &mut Screen) -> Result<Exit> {
    let is_file =
        |argument: &&String| argument.to_lowercase().ends_with(".json") || Path::new(argument).is_file();
    let (files, names): (Vec<_>, Vec<_>) = args.crawlers.iter().partition(is_file);
    let mut export = Export::default();
    for file in &files {
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {file}"))?;
        export.add_json(&text).with_context(|| format!("in {file}"))?;
    }
    if files.is_empty() {
        let sdk = aws::load(options.profile.as_deref(), options.region.as_deref()).await;
        crawlers::fetch(&sdk, (!args.all).then_some(&names[..]), &mut export).await?;
        ensure!(!export.crawlers.is_empty(), "this account has no crawlers in this region");
    } else if !names.is_empty() {
        for name in &names {
            ensure!(
                export.crawlers.iter().any(|crawler| crawler.name == **name),
                "the files have no crawler called {name}"
            );
        }
        export.crawlers.retain(|crawler| names.contains(&&crawler.name));
    }
    let toml = export.to_toml(options.database.as_deref())?;
    let names: Vec<_> = export.crawlers.iter().map(|crawler| &crawler.name).collect();
    screen.present(&serde_json::json!({ "crawlers": names, "toml": toml }), |screen| screen.lines(&toml))?;
    Ok(Exit::Clean)
}
