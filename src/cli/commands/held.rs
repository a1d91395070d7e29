use anyhow::{Result, ensure};

use super::Written;
use crate::{
    cli::{
        Exit,
        args::{Common, Held},
        context::Context,
        progress,
        screen::{Screen, Tone},
        view::{count, examples, findings},
    },
    ops::held::{self, Action, Backlog, Cause, MessageFilter, QueueSummary, Recheck},
};

pub async fn run(command: Held, options: Common, screen: &mut Screen) -> Result<Exit> {
    let (Held::List { selection, .. } | Held::Retry(selection) | Held::Dismiss { selection, .. }) = &command;
    let context = Context::new(options.with_database_of(selection.table.as_deref()), &[]).await?;
    let options = &context.options;
    ensure!(
        !context.is_local(),
        "a local lake has no held queue: `registrar audit` lists the files that cannot be read"
    );
    let (action, verbs) = match command {
        Held::List { .. } => (Action::List, None),
        Held::Retry(_) => (Action::Retry, Some(("Retried", "Would retry"))),
        Held::Dismiss { .. } if options.dry_run => (Action::List, Some(("Dismissed", "Would dismiss"))),
        Held::Dismiss { .. } => (Action::Dismiss, Some(("Dismissed", "Would dismiss"))),
    };
    let backlogs = backlogs(&context, action).await?;
    // Without a database, a table's full name would be a guess.
    let config = (context.has_database || selection.table.is_some()).then_some(&context.config);
    let filter = MessageFilter {
        table: selection.table.as_ref().map(|name| name.to_lowercase()),
        cause: selection.code,
    };
    let recheck = match command {
        Held::List { no_check: false, .. } => Some(Recheck {
            registrar: context.reader().await?,
            has_catalog: context.has_database,
            dry_run: options.dry_run,
        }),
        _ => None,
    };
    let progress = progress::stop_on_ctrl_c();
    let summary = held::apply(
        &backlogs,
        config,
        &filter,
        action,
        recheck.as_ref(),
        selection.detail.examples,
        &progress,
    )
    .await;
    if let (Some(error), 0) = (&summary.error, summary.messages) {
        return Err(error.clone().into());
    }

    let headline = match verbs {
        _ if summary.messages == 0 && (filter.table.is_some() || filter.cause.is_some()) => {
            "No message matches".to_owned()
        }
        _ if summary.messages == 0 => "No message is waiting".to_owned(),
        None => format!("{} waiting", count(summary.messages, "message")),
        Some((_, would)) if options.dry_run => {
            format!("{would} {}", count(summary.messages - summary.unretriable, "message"))
        }
        Some((did, _)) => format!("{did} {}", count(summary.removed, "message")),
    };
    screen.present(&Written::new(&context, &summary), |screen| {
        draw(screen, &summary, &headline, options.dry_run)
    })?;
    summary.error.map_or(Ok(()), Err)?;
    ensure!(!progress.is_stopped(), "interrupted; what was not finished is back in its queue");
    let is_waiting = if verbs.is_none() { summary.messages > 0 } else { summary.unretriable > 0 };
    Ok(Exit::of(is_waiting || summary.partial, false))
}

/// The queues that have a URL. A dead letter goes back to the queue that it came from.
async fn backlogs(context: &Context, action: Action) -> Result<Vec<Backlog>> {
    let options = &context.options;
    let mut backlogs = Vec::new();
    for (url, holds_dead_letters, retry_url, option) in [
        (&options.held_queue_url, false, &options.queue_url, "--queue-url"),
        (&options.dead_letter_queue_url, true, &options.queue_url, "--queue-url"),
        (&options.worker_dead_letter_queue_url, true, &options.worker_queue_url, "--worker-queue-url"),
    ] {
        let Some(queue) = context.queue(url).await else { continue };
        ensure!(
            action != Action::Retry || retry_url.is_some(),
            "a retry needs {option}, to send the messages to"
        );
        let retry_to = if options.dry_run { None } else { context.queue(retry_url).await };
        backlogs.push(Backlog { queue, holds_dead_letters, retry_to });
    }
    ensure!(
        !backlogs.is_empty(),
        "give --held-queue-url, --dead-letter-queue-url or --worker-dead-letter-queue-url; the stack's outputs have them"
    );
    Ok(backlogs)
}

fn draw(screen: &mut Screen, summary: &QueueSummary, headline: &str, dry_run: bool) {
    for group in summary.groups.values() {
        let (within, messages) = (findings::within(group.table.as_ref()), count(group.messages, "message"));
        let amount = match group.objects.count {
            0 => format!(" {messages}{within}"),
            objects => format!(" {}{within} ({messages})", count(objects, "object")),
        };
        screen.gap();
        screen.tagged(Tone::Bad, format!("{}:", group.code), amount);
        if group.code == Cause::DeadLetter {
            screen.line("  The function failed on these again and again; its log says why.");
            screen.line("  Fix: Mend the cause, often a missing permission, then run `registrar held retry --code dead-letter`.");
        } else {
            findings::with_fixes(screen, &group.findings.0);
        }
        if group.fixed > 0 {
            screen.toned(
                Tone::Good,
                format!("  {} would pass now: run `registrar held retry`.", count(group.fixed, "object")),
            );
        }
        examples(screen, &group.objects);
    }
    screen.gap();
    if summary.cleared > 0 {
        let verb = if dry_run { "Would clear" } else { "Cleared" };
        screen.line(format!(
            "{verb} {} whose objects are gone or registered.",
            count(summary.cleared, "message")
        ));
    }
    screen.toned(Tone::Strong, format!("{headline}."));
    if summary.unretriable > 0 {
        screen.line(format!(
            "Left {} with no object to retry; `registrar held dismiss` removes those.",
            count(summary.unretriable, "message")
        ));
    }
    if summary.partial {
        screen.line("The queues may hold more than one run looks at.");
    }
}
