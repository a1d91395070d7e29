use anyhow::Result;
use indicatif::HumanCount;

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{self, Common},
        context::{Access, Context},
        progress,
        screen::{Screen, Tone},
        view::{count, examples, overview, report},
    },
    ops::{
        self,
        audit::{self, Audit, Drift, Kind, Mode},
    },
};

pub async fn run(args: args::Audit, options: Common, screen: &mut Screen) -> Result<Exit> {
    let mut context = Context::new(options, &args.scope.targets).await?;
    context.whole = args.scope.whole;
    let scope = super::scope(&context, &args.scope, args.repair)?;
    let (mode, access) = match (args.repair, context.options.dry_run) {
        (false, _) => (Mode::Check, Access::Read),
        (true, true) => (Mode::DryRun, Access::Read),
        (true, false) => (Mode::Repair, Access::Write),
    };
    let registrar = context.registrar(access).await?;
    let writer = if mode == Mode::Repair {
        registrar.clone()
    } else {
        ops::dry_run(&registrar, context.conversions())
    };
    let writer = if context.whole { writer } else { writer.sampling() };
    let progress = progress::stop_on_ctrl_c();
    let work = audit::audit(&registrar, writer, &scope, mode, args.scope.detail.examples, &progress);
    let audit = progress::with_bar(&registrar, &scope, &progress, work).await;
    if audit.status.listed == 0
        && audit.partitions_checked == 0
        && audit.drift.found() == 0
        && audit.summary.retry.is_empty()
    {
        report::finished(&audit.status)?;
        anyhow::bail!("there are no objects and no partitions under {scope}");
    }

    let document = Written { dry_run: mode != Mode::Repair, ..Written::new(&context, &audit) };
    screen.present(&document, |screen| draw(screen, &context, &audit, mode, args.scope.verbose))?;
    report::finished(&audit.status)?;
    Ok(Exit::of(
        audit.drift.unrepaired() > 0 || audit.summary.needs_attention(),
        audit.summary.objects.retry > 0,
    ))
}

fn draw(screen: &mut Screen, context: &Context, audit: &Audit, mode: Mode, verbose: bool) {
    if mode != Mode::Check && verbose {
        report::changes(screen, &audit.summary);
    } else if mode != Mode::Check {
        overview::changes(screen, &audit.summary);
    }
    // After an upgrade every table has old parameters, which would bury the rest.
    let is_routine = |drift: &&Drift| drift.kind == Kind::OutdatedParameters;
    let routine = audit.drift.groups().filter(is_routine).count() as u64;
    let sums_up = routine > 1 && !verbose;
    if sums_up {
        screen.gap();
        let mended = if mode == Mode::Repair { ", all mended" } else { "" };
        screen.tagged(
            Tone::Warning,
            format!("{}:", Kind::OutdatedParameters),
            format!(" {}{mended}", count(routine, "table")),
        );
        screen.line(format!("  {}", Kind::OutdatedParameters.meaning()));
    }
    for drift in audit.drift.groups().filter(|drift| !(sums_up && is_routine(drift))) {
        let is_repaired = drift.repaired >= drift.found.count;
        let mended = if mode == Mode::Repair {
            format!(", {} mended", HumanCount(drift.repaired))
        } else {
            String::new()
        };
        screen.gap();
        screen.tagged(
            if is_repaired { Tone::Good } else { Tone::Warning },
            format!("{}:", drift.kind),
            format!(" {} in {}{mended}", HumanCount(drift.found.count), drift.table),
        );
        screen.line(format!("  {}", drift.kind.meaning()));
        drift.detail.iter().for_each(|detail| screen.line(format!("  {detail}")));
        if drift.fix.is_some() || (mode == Mode::Repair && !is_repaired) || drift.kind == Kind::ForeignFile {
            screen.line(format!("  Fix: {}", drift.fix.as_deref().unwrap_or(drift.kind.manual_fix())));
        }
        examples(screen, &drift.found);
    }
    report::cold(screen, &audit.status.cold);
    report::problems(screen, &audit.summary, false);

    let found = audit.drift.found();
    let objects = audit.summary.objects;
    let mut results = Vec::new();
    if found > 0 {
        results.push(count(found, "difference"));
        if mode == Mode::Repair {
            results.push(format!("{} mended", HumanCount(found - audit.drift.unrepaired())));
        }
    }
    if audit.summary.held_files() > 0 {
        results.push(format!("{} held", count(audit.summary.held_files(), "object")));
    }
    if objects.retry > 0 {
        results.push(format!("{} not checked", count(objects.retry, "object")));
    }
    if !audit.status.is_complete() {
        results.push("unfinished".to_owned());
    }
    let results = if results.is_empty() { "no drift".to_owned() } else { results.join(", ") };
    let headline = format!(
        "Compared {} with {}: {results}",
        count(audit.status.listed, "object"),
        count(audit.partitions_checked, "partition")
    );
    if mode == Mode::Check {
        screen.gap();
        screen.tagged(
            Tone::Strong,
            format!("{headline}."),
            if found > 0 { " --repair mends what the rules allow." } else { "" },
        );
    } else {
        report::closing(
            screen,
            context,
            &headline,
            audit.summary.is_changed() || found > audit.drift.unrepaired(),
        );
    }
}
