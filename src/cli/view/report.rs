//! Many objects at once, by table and cause.

use indicatif::HumanCount;

use super::{count, definition, examples, findings, size};
use crate::{
    cli::{
        context::Context,
        screen::{Screen, Tone},
    },
    ops::{
        RunStatus,
        cold::ColdCounts,
        summary::{FindingGroup, Summary, Verdicts},
    },
    report::Change,
};

/// The whole report of a command that only changes definitions.
pub fn written(screen: &mut Screen, context: &Context, written: &[Change], headline: &str) {
    let mut summary = Summary::new(0);
    summary.add_changes(written.iter().cloned());
    changes(screen, &summary);
    closing(screen, context, headline, summary.is_changed());
}

pub fn changes(screen: &mut Screen, summary: &Summary) {
    for table in summary.tables.values().filter(|table| table.is_changed()) {
        screen.gap();
        definition::changes(screen, table, None);
    }
}

/// What matters most comes last, where the eye is when the command ends.
pub fn causes(screen: &mut Screen, summary: &Summary) {
    for (reason, objects) in &summary.ignored {
        screen.gap();
        screen.tagged(Tone::Faint, "ignored", format!(" {}: {reason}", count(objects.count, "object")));
        examples(screen, objects);
    }
    queued(screen, summary);
    problems(screen, summary, true);
}

/// Files that were handed to the worker, or in a dry run would be copied.
pub fn queued(screen: &mut Screen, summary: &Summary) {
    for (reason, objects) in &summary.queued {
        screen.gap();
        screen.tagged(Tone::Warning, "queued", format!(" {}: {reason}", count(objects.count, "object")));
        examples(screen, objects);
    }
}

pub fn effects_of_a_switch(screen: &mut Screen) {
    screen.line(
        "A table on copies keeps its name, columns and partitions, and gets a new location and format.",
    );
    screen.line(
        "It is read-only, $path names a copy, a Glue job's bookmark starts again, and no crawler finds it.",
    );
    screen.line("Whoever queries it must be able to read the copies.");
}

/// Notes, then rejected rows and holds, then failures.
pub fn problems(screen: &mut Screen, summary: &Summary, with_notes: bool) {
    let (urgent, notes): (Vec<_>, Vec<_>) =
        summary.findings.values().partition(|group| group.needs_attention());
    if with_notes {
        notes.into_iter().for_each(|group| finding_group(screen, group));
    }
    urgent.into_iter().for_each(|group| finding_group(screen, group));
    retries(screen, summary);
}

pub fn finding_group(screen: &mut Screen, group: &FindingGroup) {
    let (tone, label) = findings::label(group.level);
    let (objects, within) = (count(group.objects.count, "object"), findings::within(group.table.as_ref()));
    screen.gap();
    screen.tagged(tone, format!("{label} {}:", group.code), format!(" {objects}{within}"));
    findings::with_fixes(screen, &group.findings.0);
    examples(screen, &group.objects);
}

pub fn retries(screen: &mut Screen, summary: &Summary) {
    for (reason, objects) in &summary.retry {
        screen.gap();
        screen.tagged(Tone::Bad, "retry", format!(" {}: {reason}", count(objects.count, "object")));
        examples(screen, objects);
    }
}

/// What the run did about objects in cold storage.
pub fn cold(screen: &mut Screen, cold: &ColdCounts) {
    for (amount, tone, label, meaning) in [
        (cold.archived, Tone::Faint, "archived", "in Glacier, which queries skip."),
        (
            cold.left,
            Tone::Faint,
            "unread",
            "in Intelligent-Tiering, in registered partitions. --read-cold reads them.",
        ),
        (
            cold.warmed,
            Tone::Warning,
            "warmed",
            "in Intelligent-Tiering. A read moves them back to the frequent tier.",
        ),
        (
            cold.postponed,
            Tone::Warning,
            "would warm",
            "more in Intelligent-Tiering, which a real run reads. --per-partition 1 spares them.",
        ),
    ] {
        if amount.objects > 0 {
            screen.gap();
            screen.tagged(
                tone,
                label,
                format!(" {} {meaning}", size(amount.objects, "object", amount.bytes)),
            );
        }
    }
}

/// `3 registered, 1 held`.
pub fn verdicts(&Verdicts { registered, queued, ignored, held, retry }: &Verdicts) -> String {
    let counts = [
        (registered, "registered"),
        (queued, "queued"),
        (ignored, "ignored"),
        (held, "held"),
        (retry, "to retry"),
    ];
    let parts: Vec<_> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{} {word}", HumanCount(*number)))
        .collect();
    if parts.is_empty() { "No objects".to_owned() } else { parts.join(", ") }
}

/// The last line of a command that writes: what it did, and where that went.
pub fn closing(screen: &mut Screen, context: &Context, headline: &str, is_changed: bool) {
    let catalog = match &context.catalog_file {
        Some(file) => format!("The catalog in {}", file.display()),
        None => "The Glue catalog".to_owned(),
    };
    let effect = match (context.options.dry_run, is_changed) {
        (true, true) => "Dry run: nothing was written".to_owned(),
        (true, false) => "Dry run: nothing would change".to_owned(),
        (false, true) => format!("{catalog} was updated"),
        (false, false) => format!("{catalog} is unchanged"),
    };
    screen.gap();
    screen.tagged(Tone::Strong, format!("{headline}."), format!(" {effect}."));
}

/// Turns work that was cut short into the command's error.
pub fn finished(status: &RunStatus) -> anyhow::Result<()> {
    let resume = match &status.reached {
        Some(key) => format!(
            "\nRun it again, or resume with --start-after '{}'",
            key.to_string().replace('\'', r"'\''")
        ),
        None => String::new(),
    };
    match &status.error {
        Some(error) => anyhow::bail!("{error}{resume}"),
        None if status.interrupted => {
            anyhow::bail!("interrupted after {}{resume}", count(status.listed, "object"))
        }
        None => Ok(()),
    }
}
