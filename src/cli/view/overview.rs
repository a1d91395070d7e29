//! The report of a run over a whole lake. It stays short however large the lake is, and ends with what needs action.

use std::collections::BTreeMap;

use indicatif::HumanCount;

use super::{count, definition, findings, report};
use crate::{
    cli::screen::{Screen, Tone},
    ops::{
        cold::ColdCounts,
        summary::{Counted, FindingGroup, Summary, TableSummary},
    },
};

/// Definitions are printed only for a few tables with a few columns in all.
const MAX_DEFINITIONS: usize = 3;
const MAX_DEFINED_COLUMNS: usize = 40;
const MAX_TABLE_ROWS: usize = 20;
const MAX_REASONS: usize = 5;
/// With more groups of notes, or of holds, than this, those of one code are merged across tables.
const MAX_GROUPS: usize = 3;
const MAX_EXAMPLES: usize = 3;

pub fn draw(screen: &mut Screen, summary: &Summary, cold: &ColdCounts, verbose: bool) {
    if verbose {
        report::changes(screen, summary);
        table_grid(screen, summary.tables.values().collect(), usize::MAX);
        report::cold(screen, cold);
        return report::causes(screen, summary);
    }
    let mut is_abridged = changes(screen, summary);
    report::cold(screen, cold);
    ignored(screen, summary);
    report::queued(screen, summary);

    let (urgent, notes): (Vec<_>, Vec<_>) =
        summary.findings.values().partition(|group| group.needs_attention());
    is_abridged |= notes.len() > MAX_GROUPS || urgent.len() > MAX_GROUPS;
    if notes.len() > MAX_GROUPS {
        screen.gap();
        by_code(&notes).for_each(|groups| heading(screen, &groups));
    } else {
        notes.iter().for_each(|group| report::finding_group(screen, group));
    }
    if is_abridged {
        screen.gap();
        screen.toned(Tone::Faint, "--verbose prints every table and finding in full.");
    }
    if urgent.len() > MAX_GROUPS {
        by_code(&urgent).for_each(|groups| merged(screen, &groups));
    } else {
        urgent.iter().for_each(|group| report::finding_group(screen, group));
    }
    report::retries(screen, summary);
}

/// The tables that changed: as diffs if those are short, and otherwise a line each. Says whether it left out diffs.
pub fn changes(screen: &mut Screen, summary: &Summary) -> bool {
    let changed: Vec<_> = summary.tables.values().filter(|table| table.is_changed()).collect();
    let columns =
        changed.iter().filter_map(|table| table.created()).map(|table| table.descriptor.columns.len());
    if changed.len() <= MAX_DEFINITIONS && columns.sum::<usize>() <= MAX_DEFINED_COLUMNS {
        report::changes(screen, summary);
        return false;
    }
    table_grid(screen, changed, MAX_TABLE_ROWS);
    true
}

/// Changes to existing tables come first, since people already query those.
fn table_grid(screen: &mut Screen, mut tables: Vec<&TableSummary>, limit: usize) {
    if tables.is_empty() {
        return;
    }
    tables.sort_by_key(|table| table.before.is_none());
    let rows = tables.iter().take(limit).map(|table| {
        let state = match (&table.before, &table.after) {
            (None, Some(_)) => "new",
            (Some(_), _) if table.switched_to.is_some() => "switched",
            (Some(_), _) => "changed",
            (None, None) => "-",
        };
        let mut row = table.after.as_ref().map_or_else(
            || [table.table.to_string()].into_iter().chain(["-"; 3].map(String::from)).collect(),
            definition::outline,
        );
        row.insert(1, state.to_owned());
        let numbers = [table.objects.registered, table.objects.held, table.partitions_created.count];
        row.extend(numbers.map(|number| HumanCount(number).to_string()));
        row
    });
    screen.gap();
    screen.grid(
        &["TABLE", "CHANGE", "FORMAT", "COLUMNS", "KEYS", "REGISTERED", "HELD", "NEW PARTITIONS"],
        rows,
    );
    if tables.len() > limit {
        screen.toned(Tone::Faint, format!("and {}", count((tables.len() - limit) as u64, "more table")));
    }
}

/// A line for each of the commonest reasons.
fn ignored(screen: &mut Screen, summary: &Summary) {
    let mut reasons: Vec<_> = summary.ignored.iter().collect();
    reasons.sort_by_key(|(_, objects)| std::cmp::Reverse(objects.count));
    let (shown, rest) = reasons.split_at(reasons.len().min(MAX_REASONS));
    screen.gap();
    for (reason, objects) in shown {
        let example = objects.examples.first().map(|path| format!(", as {path}")).unwrap_or_default();
        screen.tagged(
            Tone::Faint,
            "ignored",
            format!(" {}: {reason}{example}", count(objects.count, "object")),
        );
    }
    if !rest.is_empty() {
        let objects = count(rest.iter().map(|(_, objects)| objects.count).sum(), "object");
        screen.tagged(Tone::Faint, "ignored", format!(" {objects} for other reasons"));
    }
}

fn by_code<'a>(groups: &[&'a FindingGroup]) -> impl Iterator<Item = Vec<&'a FindingGroup>> {
    let mut codes = BTreeMap::<_, Vec<_>>::new();
    for group in groups {
        codes.entry((group.level, group.code)).or_default().push(*group);
    }
    codes.into_values()
}

/// `held key-mismatch: 10 objects in 4 tables`, for groups of one code.
fn heading(screen: &mut Screen, groups: &[&FindingGroup]) {
    let Some(first) = groups.first() else { return };
    let objects = count(groups.iter().map(|group| group.objects.count).sum(), "object");
    let within = match groups {
        [only] => findings::within(only.table.as_ref()),
        _ => format!(" in {}", count(groups.len() as u64, "table")),
    };
    let (tone, label) = findings::label(first.level);
    screen.tagged(tone, format!("{label} {}:", first.code), format!(" {objects}{within}"));
}

/// The first table's finding with its fix, and a key from each of the first few tables.
fn merged(screen: &mut Screen, groups: &[&FindingGroup]) {
    screen.gap();
    heading(screen, groups);
    let first = groups.first().and_then(|group| group.findings.0.get(..1));
    findings::with_fixes(screen, first.unwrap_or_default());
    let per_table = if groups.len() == 1 { usize::MAX } else { 1 };
    let keys =
        groups.iter().take(MAX_EXAMPLES).flat_map(|group| group.objects.examples.iter().take(per_table));
    let count = groups.iter().map(|group| group.objects.count).sum();
    super::examples(screen, &Counted { count, examples: keys.collect() });
}
