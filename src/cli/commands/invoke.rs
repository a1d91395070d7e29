use std::{path::Path, sync::Arc};

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Common, Invoke},
        context::{Access, Context},
        screen::{Screen, Tone},
        view::{assignments, count, definition, findings, report},
    },
    event::{Disposition, Invocation},
    model::Table,
    ops::summary::Summary,
    pipeline::Registrar,
    queue::Memory,
    report::{Checked, Outcome, Report, Verdict},
};

/// More objects than this are summed up by cause.
const MAX_LISTED: usize = 20;
const EXAMPLES: usize = 3;

#[derive(Default, Serialize)]
struct Invoked {
    #[serde(flatten)]
    report: Report,
    /// Those that the objects belong to, as they now stand.
    tables: Vec<Table>,
    /// The function's answer to each event; an invocation that would fail has `{"error": …}`.
    replies: Vec<serde_json::Value>,
    /// Why messages would be delivered again.
    failures: Vec<String>,
}

pub async fn run(args: Invoke, options: Common, screen: &mut Screen) -> Result<Exit> {
    let payloads = args.events.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
    let context = Context::new(options, &[]).await?;
    let mut services = context.registrar(Access::Write).await?.services().clone();
    // A hold is printed here, so it need not fail its message for want of a held queue.
    services.held_queue.get_or_insert_with(|| Arc::new(Memory::default()));
    let registrar = Registrar::new(context.config.clone(), services);

    let mut invoked = Invoked::default();
    for payload in &payloads {
        let invocation = Invocation::parse(payload);
        let (handled, dispositions) = registrar.handle(&invocation.messages, None).await;
        invoked.replies.push(
            invocation.reply(&dispositions).unwrap_or_else(|error| serde_json::json!({ "error": error })),
        );
        invoked.failures.extend(dispositions.into_iter().filter_map(|disposition| match disposition {
            Disposition::Failed(reason) => Some(reason),
            Disposition::Done | Disposition::Held(_) => None,
        }));
        invoked.report.outcomes.extend(handled.outcomes);
        invoked.report.changes.extend(handled.changes);
        invoked.report.other_files.extend(handled.other_files);
        invoked.report.unreadable.extend(handled.unreadable);
    }
    let is_small = invoked.report.outcomes.len() <= MAX_LISTED;
    let mut summary = Summary::new(if is_small { MAX_LISTED } else { EXAMPLES });
    summary.add(invoked.report.clone());
    for id in summary.tables.keys() {
        // Only for display: if the catalog cannot be read, the outcomes have said so.
        invoked.tables.extend(registrar.services().catalog.table(id).await.ok().flatten());
    }

    screen.present(&Written::new(&context, &invoked), |screen| {
        for table in summary.tables.values() {
            let current = invoked.tables.iter().find(|current| current.id == table.table);
            if current.is_some() || table.is_changed() {
                screen.gap();
                definition::changes(screen, table, current);
            }
        }
        screen.gap();
        if is_small {
            invoked
                .report
                .outcomes
                .iter()
                .chain(&invoked.report.other_files)
                .for_each(|outcome| draw_outcome(screen, outcome));
        } else {
            report::causes(screen, &summary);
        }
        invoked.report.unreadable.iter().for_each(|finding| findings::single(screen, "", finding));
        if summary.objects.retry == 0 {
            invoked
                .failures
                .iter()
                .for_each(|reason| screen.tagged(Tone::Bad, "retry", format!(" {reason}")));
        }
        let mut headline = report::verdicts(&summary.objects);
        if !invoked.report.unreadable.is_empty() {
            headline += &format!(", {}", count(invoked.report.unreadable.len() as u64, "unreadable message"));
        }
        report::closing(screen, &context, &headline, summary.is_changed());
    })?;
    let held = summary.needs_attention() || !invoked.report.unreadable.is_empty();
    Ok(Exit::of(held, summary.objects.retry > 0 || !invoked.failures.is_empty()))
}

fn read(path: &Path) -> Result<String> {
    let text = if path == Path::new("-") {
        std::io::read_to_string(std::io::stdin())
    } else {
        std::fs::read_to_string(path)
    };
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn draw_outcome(screen: &mut Screen, outcome: &Outcome) {
    const INDENT: &str = "            ";
    let tone = match outcome.verdict {
        Verdict::Registered | Verdict::Queued => Tone::Good,
        Verdict::Ignored => Tone::Faint,
        Verdict::Held | Verdict::Retry => Tone::Bad,
    };
    screen.tagged(tone, format!("{:1$}", outcome.verdict, INDENT.len()), &outcome.object.path);
    let partition = assignments(outcome.partition.iter().map(|(key, value)| (key, value)));
    let details = [
        outcome.table.as_ref().map(|id| format!("table {id}")),
        (!partition.is_empty()).then(|| format!("partition {partition}")),
        outcome.checked.map(|checked| {
            if checked == Checked::Whole { "whole file checked" } else { "sample checked" }.to_owned()
        }),
        outcome.reason.clone(),
    ];
    let details: Vec<_> = details.into_iter().flatten().collect();
    if !details.is_empty() {
        screen.line(format!("{INDENT}{}", details.join("; ")));
    }
    outcome.findings.iter().for_each(|finding| findings::single(screen, INDENT, finding));
}
