use anyhow::Result;

use super::Written;
use crate::cli::{
    Exit,
    args::{Common, RegisterIceberg},
    context::{Access, Context},
    screen::Screen,
    view::report,
};

pub async fn run(args: RegisterIceberg, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options, &[]).await?;
    let path = context.object(&args.metadata_file)?;
    let (id, changes) = context.registrar(Access::Write).await?.register_iceberg(&path).await?;

    let headline = match (changes.is_empty(), context.options.dry_run) {
        (true, _) => format!("{id} points to that file already"),
        (false, false) => format!("Registered {id}"),
        (false, true) => format!("Would register {id}"),
    };
    let result = serde_json::json!({ "table": id, "changes": changes });
    screen.present(&Written::new(&context, result), |screen| {
        report::written(screen, &context, &changes, &headline)
    })?;
    Ok(Exit::Clean)
}
