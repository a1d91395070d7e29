use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Backfill, Common},
        context::{Access, Context},
        progress,
        screen::{Screen, Tone},
        view::{count, overview, report},
    },
    ops::{RunStatus, Scope, backfill, cold::ReadCold, summary::Summary},
};

#[derive(Serialize)]
struct Done<'a, T> {
    #[serde(flatten)]
    result: &'a T,
    #[serde(flatten)]
    status: &'a RunStatus,
}

pub async fn run(args: Backfill, options: Common, screen: &mut Screen) -> Result<Exit> {
    let mut context = Context::new(options, &args.scope.targets).await?;
    context.whole = args.scope.whole;
    let mut scope = Scope { start_after: args.start_after, ..super::scope(&context, &args.scope, true)? };
    if args.enqueue {
        // Listing warms nothing, so a dry run can count exactly what the real one would send.
        if scope.read_cold == ReadCold::OnePerPartition {
            scope.read_cold = ReadCold::Unregistered;
        }
        return enqueue(&context, &scope, screen).await;
    }
    let registrar = context.registrar(Access::Write).await?;
    let registrar = if args.scope.whole { registrar } else { registrar.sampling() };
    let mut summary = Summary::new(args.scope.detail.examples);
    if args.redefine {
        summary.add_changes(backfill::redefine(&registrar, &mut scope).await?);
    }
    let progress = progress::stop_on_ctrl_c();
    let work = backfill::backfill(&registrar, &scope, &progress, &mut summary);
    let status = progress::with_bar(&registrar, &scope, &progress, work).await;
    require_objects(&scope, &status)?;

    screen.present(&Written::new(&context, Done { result: &summary, status: &status }), |screen| {
        overview::draw(screen, &summary, &status.cold, args.scope.verbose);
        let rejected = match summary.files_with_rejected_rows() {
            0 => String::new(),
            files => format!(", {files} with rejected rows"),
        };
        let headline = format!(
            "{} listed: {}{rejected}",
            count(status.listed, "object"),
            report::verdicts(&summary.objects).to_lowercase()
        );
        report::closing(screen, &context, &headline, summary.is_changed());
    })?;
    report::finished(&status)?;
    Ok(Exit::of(summary.needs_attention(), summary.objects.retry > 0))
}

async fn enqueue(context: &Context, scope: &Scope, screen: &mut Screen) -> Result<Exit> {
    ensure!(!context.is_local(), "--enqueue feeds the deployed function, which cannot read local files");
    let queue = context.queue(&context.options.queue_url).await.context("--enqueue needs --queue-url")?;
    // The function does the registering. The catalog is asked only which cold objects can be left unread.
    let registrar = context.reader().await?;
    let progress = progress::stop_on_ctrl_c();
    let work = backfill::enqueue(&registrar, scope, &progress, (!context.options.dry_run).then_some(queue));
    let (sent, status) = progress::with_bar(&registrar, scope, &progress, work).await;
    require_objects(scope, &status)?;

    screen.present(&Written::new(context, Done { result: &sent, status: &status }), |screen| {
        report::cold(screen, &status.cold);
        screen.gap();
        let verb = if context.options.dry_run { "Would send" } else { "Sent" };
        let (objects, messages) = (count(sent.objects, "object"), count(sent.messages, "message"));
        screen.toned(Tone::Strong, format!("{verb} {objects} to the work queue in {messages}."));
    })?;
    report::finished(&status).map(|()| Exit::Clean)
}

/// A prefix with nothing under it is mistyped more often than not.
fn require_objects(scope: &Scope, status: &RunStatus) -> Result<()> {
    if status.listed == 0 {
        report::finished(status)?;
        ensure!(scope.start_after.is_some(), "there are no objects under {scope}");
    }
    Ok(())
}
