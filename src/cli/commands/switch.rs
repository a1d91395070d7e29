use anyhow::{Result, bail};
use indicatif::HumanCount;
use serde::Serialize;

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Common, Destination, Switch},
        context::{Access, Context},
        screen::{Screen, Tone, aligned, remark_on_stderr},
        view::{count, report, size},
    },
    config::ReadFrom,
    copies,
    model::TableId,
    ops::{cost::CopyCost, summary::Summary},
    report::{Report, SwitchPlan},
};

const EXAMPLES: usize = 3;

#[derive(Serialize)]
struct Switched<'a> {
    table: &'a TableId,
    to: String,
    files: u64,
    bytes: u64,
    partitions: u64,
    /// Null for a switch back, which writes no file.
    cost: Option<CopyCost>,
    /// Whether the worker is still to do it.
    queued: bool,
    #[serde(flatten)]
    summary: &'a Summary,
}

pub async fn run(args: Switch, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options.with_database_of(Some(&args.table)), &[]).await?;
    context.require_catalog_file()?;
    let registrar = context.registrar(Access::Write).await?;
    let table = context.table(&*registrar.services().catalog, &args.table).await?;
    let (id, dry_run) = (&table.id, context.options.dry_run);
    let to = match args.to {
        Destination::Copies => ReadFrom::Copies,
        Destination::Originals => ReadFrom::Originals,
    };
    // A table that reads copies may still need new ones, for another type or folder.
    if to == ReadFrom::Originals && !copies::CopyStatus::of(&table).has_copies {
        let document = serde_json::json!({ "table": id, "to": to.to_string(), "unchanged": true });
        screen.present(&Written::new(&context, document), |screen| {
            report::closing(screen, &context, &format!("{id} reads {to} already"), false);
        })?;
        return Ok(Exit::Clean);
    }

    let SwitchPlan { files, bytes, partitions, obstacle, misread } = registrar.plan_switch(id, to).await?;
    if let Some(obstacle) = obstacle {
        bail!("{id} cannot be switched to {to}. {}\nFix: {}", obstacle.message, obstacle.fix);
    }
    let mut summary = Summary::new(EXAMPLES);
    let is_refused = !misread.is_empty() && !args.force;
    summary.add(Report { other_files: misread, ..Report::default() });
    if !dry_run && !is_refused {
        if to == ReadFrom::Copies && console::user_attended_stderr() {
            remark_on_stderr(format!(
                "Copying {}. Run the command again if it is interrupted.",
                size(files, "file", bytes)
            ));
        }
        summary.add(registrar.switch(id, to, args.force).await?);
    }
    let is_done =
        registrar.services().catalog.table(id).await?.is_none_or(|table| !copies::is_switching(&table));
    let switched = Switched {
        table: id,
        to: to.to_string(),
        files,
        bytes,
        partitions,
        cost: (to == ReadFrom::Copies).then(|| CopyCost::of(files, bytes)),
        queued: !dry_run && !is_done,
        summary: &summary,
    };

    screen.present(&Written::new(&context, &switched), |screen| {
        if dry_run {
            draw_plan(screen, &switched);
        }
        report::changes(screen, &summary);
        report::problems(screen, &summary, true);
        let headline = match (is_refused, dry_run, switched.queued) {
            (true, ..) => {
                format!("Queries would misread these files, so {id} stays on copies without --force")
            }
            (_, true, _) => format!("Would switch {id} to {to}"),
            (_, _, true) => {
                format!("The worker is switching {id} to {to}; `registrar show {id}` says when it is done")
            }
            _ if !summary.is_changed() => format!("{id} reads {to} already"),
            _ => format!("Switched {id} to {to}"),
        };
        report::closing(screen, &context, &headline, !is_refused && (dry_run || summary.is_changed()));
    })?;
    Ok(Exit::of(summary.needs_attention(), summary.objects.retry > 0))
}

fn draw_plan(screen: &mut Screen, plan: &Switched) {
    let mut facts = vec![
        ("originals", size(plan.files, "file", plan.bytes)),
        ("partitions", HumanCount(plan.partitions).to_string()),
    ];
    if let Some(cost) = &plan.cost {
        let dollars = |amount: f64| {
            if amount < 0.01 { "under $0.01".to_owned() } else { format!("about ${amount:.2}") }
        };
        facts.push((
            "cost",
            format!(
                "{} once, for {} and the worker's time",
                dollars(cost.once_usd),
                count(cost.requests, "request")
            ),
        ));
        facts.push((
            "storage",
            format!("{} a month, if the copies are as large as the originals", dollars(cost.monthly_usd)),
        ));
    }
    screen.toned(Tone::Strong, plan.table);
    let rows = facts.into_iter().map(|(label, value)| vec![label.to_owned(), value]);
    aligned(rows).iter().for_each(|line| screen.line(format!("  {line}")));
    if plan.cost.is_some() {
        screen.gap();
        report::effects_of_a_switch(screen);
    }
}
