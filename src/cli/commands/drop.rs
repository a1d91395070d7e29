use anyhow::{Result, ensure};

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Common, DropTable},
        context::{Access, Context},
        screen::Screen,
        view::{definition, report},
    },
    copies,
    plan::Owner,
};

pub async fn run(args: DropTable, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options.with_database_of(Some(&args.table)), &[]).await?;
    context.require_catalog_file()?;
    let registrar = context.registrar(Access::Write).await?;
    let catalog = &*registrar.services().catalog;
    let table = context.table(catalog, &args.table).await?;
    ensure!(
        Owner::of(&table) == Owner::Ours || copies::is_rejects_table(&table),
        "{} is not the registrar's; drop it with the tool that made it",
        table.id
    );
    catalog.delete_table(&table.id).await?;
    registrar.delete_copies(&table).await?;

    let verb = if context.options.dry_run { "Would drop" } else { "Dropped" };
    screen.present(&Written::new(&context, serde_json::json!({ "dropped": table })), |screen| {
        definition::table(screen, &table);
        if copies::reads_copies(&table) {
            screen.gap();
            screen.line("Its copies and its rejects table go with it.");
        }
        screen.gap();
        screen.line(
            "Its original files stay. The next file, or a backfill, gives them a table if they have none.",
        );
        report::closing(screen, &context, &format!("{verb} {}", table.id), true);
    })?;
    Ok(Exit::Clean)
}
