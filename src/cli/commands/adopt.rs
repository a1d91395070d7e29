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
    ops::summary::Summary,
};

pub async fn run(args: Adopt, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options.with_database_of(Some(&args.table)), &[]).await?;
    context.require_catalog_file()?;
    let registrar = context.registrar(Access::Write).await?;
    let id = context.table(&*registrar.services().catalog, &args.table).await?.id;
    let changes: Vec<_> = registrar.adopt(&id, args.release).await?.into_iter().collect();

    let headline = match (args.release, changes.is_empty(), context.options.dry_run) {
        (false, true, _) => format!("{id} is the registrar's already"),
        (true, true, _) => format!("{id} is not the registrar's"),
        (false, false, false) => format!("Adopted {id}"),
        (true, false, false) => format!("Released {id}"),
        (false, false, true) => format!("Would adopt {id}"),
        (true, false, true) => format!("Would release {id}"),
    };
    screen.present(
        &Written::new(&context, serde_json::json!({ "table": id, "changes": changes })),
        |screen| {
            let mut summary = Summary::new(0);
            summary.add_changes(changes.iter().cloned());
            report::changes(screen, &summary);
            report::closing(screen, &context, &headline, summary.is_changed());
        },
    )?;
    Ok(Exit::Clean)
}
