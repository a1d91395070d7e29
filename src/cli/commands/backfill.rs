use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::Written;
use crate::{
    catalog::Sqlite,
    cli::{
        Exit,
        args::{Backfill, Common},
        context::{Access, Context},
        progress,
        screen::{Screen, Tone},
        view::{count, summary},
    },
    ops::{Ending, Scope, backfill, summary::Summary},
    pipeline::{Registrar, Services},
};

#[derive(Serialize)]
struct Done<'a, T> {
    #[serde(flatten)]
    result: &'a T,
    #[serde(flatten)]
    ending: &'a Ending,
}

pub async fn run(args: Backfill, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options, &args.extent.targets).await?;
    let mut scope = super::scope(&context, &args.extent, args.start_after)?;
    if args.enqueue {
        return enqueue(&context, &scope, screen).await;
    }
    let registrar = context.registrar(Access::Write).await?;
    let mut tally = Summary::new(args.extent.detail.examples);
    if args.redefine {
        tally.add_changes(backfill::redefine(&registrar, &mut scope).await?);
    }
    let watch = progress::interruptible();
    let work = backfill::backfill(&registrar, &scope, &watch, &mut tally);
    let ending = progress::showing(&registrar, &scope, &watch, work).await;
    require_objects(&scope, &ending)?;

    screen.present(&Written::new(&context, Done { result: &tally, ending: &ending }), |screen| {
        summary::changes(screen, &tally);
        summary::causes(screen, &tally);
        summary::tables(screen, &tally);
        let headline = format!(
            "{} listed: {}",
            count(ending.listed, "object"),
            summary::verdicts(&tally.objects).to_lowercase()
        );
        summary::closing(screen, &context, &headline, tally.is_changed());
    })?;
    summary::finished(&ending)?;
    Ok(Exit::of(tally.objects.held > 0, tally.objects.retry > 0))
}

async fn enqueue(context: &Context, scope: &Scope, screen: &mut Screen) -> Result<Exit> {
    ensure!(!context.is_embedded(), "--enqueue feeds the deployed function, which cannot read local files");
    let queue = context.queue(&context.options.queue_url).await.context("--enqueue needs --queue-url")?;
    // The function does the registering, so no catalog is asked here.
    let services = Services::new(context.store().await?, std::sync::Arc::new(Sqlite::in_memory()?));
    let registrar = Registrar::new(context.config.clone(), services);
    let watch = progress::interruptible();
    let work = backfill::enqueue(&registrar, scope, &watch, (!context.options.dry_run).then_some(queue));
    let (sent, ending) = progress::showing(&registrar, scope, &watch, work).await;
    require_objects(scope, &ending)?;

    screen.present(&Written::new(context, Done { result: &sent, ending: &ending }), |screen| {
        let verb = if context.options.dry_run { "Would send" } else { "Sent" };
        let (objects, messages) = (count(sent.objects, "object"), count(sent.messages, "message"));
        screen.toned(Tone::Strong, format!("{verb} {objects} to the work queue in {messages}."));
    })?;
    summary::finished(&ending).map(|()| Exit::Clean)
}

/// A prefix with nothing under it is mistyped more often than not.
fn require_objects(scope: &Scope, ending: &Ending) -> Result<()> {
    if ending.listed == 0 {
        summary::finished(ending)?;
        ensure!(scope.start_after.is_some(), "there are no objects under {scope}");
    }
    Ok(())
}
