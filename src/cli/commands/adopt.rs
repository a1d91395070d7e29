use anyhow::Result;

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Adopt, Common},
        context::{Access, Context},
        screen::Screen,
        view::report,
    },
    config::Config,
    copies::{reads_copies, root_of},
    hive::open_format,
    model::Table,
    ops,
    plan::{Owner, state::InferenceState},
};

pub async fn run(args: Adopt, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context =
        Context::new(options.with_database_of(args.tables.first().map(String::as_str)), &[]).await?;
    context.require_catalog_file()?;
    let registrar = context.registrar(Access::Write).await?;
    let catalog = &*registrar.services().catalog;

    // Every name is looked up first, so that a mistyped one changes nothing.
    let mut ids = Vec::new();
    for name in &args.tables {
        ids.push(context.table(catalog, name).await?.id);
    }
    if args.all {
        let config = registrar.config();
        let tables = ops::tables(catalog, config, |table| is_one_of_all(table, config, args.release)).await?;
        ids.extend(tables.into_iter().map(|table| table.id));
    }
    let mut changes = Vec::new();
    for id in &ids {
        changes.extend(registrar.adopt(id, args.release).await?);
    }

    let what = match (&ids[..], changes.len()) {
        ([id], _) => id.to_string(),
        (_, 1) => "1 table".to_owned(),
        (_, count) => format!("{count} tables"),
    };
    let headline = match (args.release, changes.is_empty(), context.options.dry_run) {
        (false, true, _) if ids.len() != 1 => "No table is left to adopt".to_owned(),
        (true, true, _) if ids.len() != 1 => "No table is left to release".to_owned(),
        (false, true, _) => format!("{what} is the registrar's already"),
        (true, true, _) => format!("{what} is not the registrar's"),
        (false, false, false) => format!("Adopted {what}"),
        (true, false, false) => format!("Released {what}"),
        (false, false, true) => format!("Would adopt {what}"),
        (true, false, true) => format!("Would release {what}"),
    };
    let result = match &ids[..] {
        [id] if !args.all => serde_json::json!({ "table": id, "changes": changes }),
        _ => serde_json::json!({ "tables": ids, "changes": changes }),
    };
    screen.present(&Written::new(&context, result), |screen| {
        report::written(screen, &context, &changes, &headline)
    })?;
    Ok(Exit::Clean)
}

/// `--all` takes the crawlers' tables that a source covers, and releases the tables that were adopted. A table
/// that a person made has to be named.
fn is_one_of_all(table: &Table, config: &Config, release: bool) -> bool {
    let source = root_of(table).and_then(|root| config.source_for(&root));
    let is_covered = source.is_some_and(|source| source.database == table.id.database);
    let is_wanted = if release {
        InferenceState::of(table).is_some_and(|state| state.adopted) && !reads_copies(table)
    } else {
        Owner::of(table) == Owner::Crawler
    };
    is_covered && is_wanted && open_format(table).is_none()
}
