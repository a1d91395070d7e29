//! Tables and partitions as lines, alone or as a diff.

use indicatif::HumanCount;
use similar::{Algorithm, ChangeTag};

use super::count;
use crate::{
    cli::screen::{Screen, Tone, aligned},
    copies,
    model::{Column, Parameters, Partition, StorageDescriptor, Table},
    ops::summary::{CopyCounts, Counted, TableSummary},
    plan::{
        Owner,
        state::{DEPRECATED_SINCE_KEY, EMPTY_SINCE_KEY},
        table_layout,
    },
    report::Change,
};

/// Longest setting that is shown, in characters; `--json` has the whole of it.
const MAX_SETTING: usize = 200;
/// Unchanged lines show where a changed column stands, unless there are more than this.
const MAX_CONTEXT: usize = 30;

type Row = Vec<String>;

pub fn owner(table: &Table) -> &'static str {
    match Owner::of(table) {
        _ if copies::is_rejects_table(table) => "registrar",
        Owner::Ours => "registrar",
        Owner::Crawler => "crawler",
        Owner::Other => "other",
    }
}

fn format(table: &Table) -> String {
    let named = ["table_type", "spark.sql.sources.provider", "classification"]
        .iter()
        .find_map(|key| table.parameters.get(*key));
    match named {
        Some(name) => name.to_lowercase(),
        None if table.table_type.contains("VIEW") => "view".to_owned(),
        None => class_name(&table.descriptor.serde).to_owned(),
    }
}

/// Name, format, number of columns, and keys.
pub fn outline(table: &Table) -> Row {
    let keys: Vec<_> = table.partition_keys.iter().map(|key| &*key.name).collect();
    let keys = if keys.is_empty() { "-".to_owned() } else { keys.join(", ") };
    vec![table.id.to_string(), format(table), table.descriptor.columns.len().to_string(), keys]
}

/// A time that the catalog keeps in milliseconds since the epoch.
pub fn timestamp(stored: &str) -> String {
    let time = stored.parse().ok().and_then(chrono::DateTime::from_timestamp_millis);
    time.map_or_else(|| stored.to_owned(), |time| time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true))
}

fn class_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

fn row<const N: usize>(cells: [&str; N]) -> Row {
    cells.map(str::to_owned).to_vec()
}

fn column_rows<'a>(label: &'a str, columns: &'a [Column]) -> impl Iterator<Item = Row> + 'a {
    columns.iter().map(move |column| row([label, &column.name, &column.ty]))
}

/// Without the registrar's own bookkeeping.
fn setting_rows(parameters: &Parameters) -> impl Iterator<Item = Row> {
    let shown = parameters
        .iter()
        .filter(|(key, _)| !key.starts_with("registrar.") && *key != "classification" && *key != "EXTERNAL");
    shown.map(|(key, value)| {
        let short: String = value.chars().take(MAX_SETTING).collect();
        row(["setting", &format!("{key} = {short:?}{}", if short.len() < value.len() { "…" } else { "" })])
    })
}

/// A table's parameters override its SerDe's, as they do for an engine.
fn serde_rows(descriptor: &StorageDescriptor, of_table: &Parameters) -> Vec<Row> {
    let mut settings = descriptor.serde_parameters.clone();
    settings.extend(of_table.clone());
    let serde = Some(class_name(&descriptor.serde)).filter(|name| !name.is_empty());
    serde.map(|name| row(["serde", name])).into_iter().chain(setting_rows(&settings)).collect()
}

fn table_rows(table: &Table) -> Vec<Row> {
    let descriptor = &table.descriptor;
    let mut rows = vec![
        row(["location", &descriptor.location]),
        row(["format", &format(table)]),
        row(["owner", owner(table)]),
    ];
    if copies::reads_copies(table) {
        rows.extend(copies::root_of(table).map(|root| row(["copies of", &root.to_string()])));
    }
    if copies::is_switching(table) {
        rows.push(row(["switch", "under way"]));
    }
    rows.extend(table_layout::deprecation(table).map(|why| row(["deprecated", why])));
    let deprecated_since = table.parameters.get(DEPRECATED_SINCE_KEY);
    rows.extend(
        deprecated_since.map(|since| row(["deprecated", &format!("no files since {}", timestamp(since))])),
    );
    rows.extend(column_rows("column", &descriptor.columns).chain(column_rows("key", &table.partition_keys)));
    rows.extend(serde_rows(descriptor, &table.parameters));
    rows
}

fn partition_rows(partition: &Partition) -> Vec<Row> {
    let descriptor = &partition.descriptor;
    let mut rows = vec![row(["location", &descriptor.location])];
    rows.extend(
        partition.parameters.get(EMPTY_SINCE_KEY).map(|since| row(["empty since", &timestamp(since)])),
    );
    rows.extend(column_rows("column", &descriptor.columns).chain(serde_rows(descriptor, &Parameters::new())));
    rows
}

fn diff(screen: &mut Screen, indent: &str, before: &[Row], after: &[Row], with_context: bool) {
    let operations = similar::capture_diff_slices(Algorithm::Myers, before, after);
    let changes = operations.iter().flat_map(|operation| operation.iter_changes(before, after));
    let (tags, rows): (Vec<_>, Vec<_>) = changes
        .filter(|change| with_context || change.tag() != ChangeTag::Equal)
        .map(|change| (change.tag(), change.value()))
        .unzip();
    for (tag, line) in tags.into_iter().zip(aligned(rows)) {
        let (tone, sign) = match tag {
            ChangeTag::Equal => (Tone::Plain, ' '),
            ChangeTag::Insert => (Tone::Good, '+'),
            ChangeTag::Delete => (Tone::Bad, '-'),
        };
        screen.toned(tone, format!("{sign} {indent}{line}"));
    }
}

/// A table as it stands.
pub fn table(screen: &mut Screen, table: &Table) {
    screen.toned(Tone::Strong, &table.id);
    let rows = table_rows(table);
    diff(screen, "", &rows, &rows, true);
}

/// What happened to a table and its partitions. `current` is drawn if the definition did not change.
pub fn changes(screen: &mut Screen, summary: &TableSummary, current: Option<&Table>) {
    match (&summary.before, &summary.after, current) {
        (None, Some(after), _) => {
            screen.tagged(Tone::Strong, &after.id, " (new)");
            diff(screen, "", &[], &table_rows(after), true);
        }
        (Some(before), Some(after), _) => {
            let (old, new) = (table_rows(before), table_rows(after));
            let moves_columns = before.descriptor.columns != after.descriptor.columns;
            let remark = if old == new { " (only the registrar's own record changed)" } else { " (changed)" };
            screen.tagged(Tone::Strong, &after.id, remark);
            diff(screen, "", &old, &new, moves_columns && new.len() <= MAX_CONTEXT);
        }
        (_, None, Some(current)) => table(screen, current),
        (_, None, None) => screen.toned(Tone::Strong, &summary.table),
    }
    let [created, updated, deleted] = summary.partition_changes();
    partitions(screen, Tone::Good, '+', created);
    partitions(screen, Tone::Warning, '~', updated);
    partitions(screen, Tone::Bad, '-', deleted);
    if summary.partitions_cascaded > 0 {
        let cascaded = count(summary.partitions_cascaded, "partition");
        screen.toned(Tone::Warning, format!("~ {cascaded} brought in step with the table"));
    }
    let CopyCounts { written, rows, rejected, deleted } = summary.copies;
    if written > 0 {
        let rejected =
            if rejected > 0 { format!(", and {} rejected", HumanCount(rejected)) } else { String::new() };
        screen.toned(
            Tone::Good,
            format!("+ {} copied, with {}{rejected}", count(written, "file"), count(rows, "row")),
        );
    }
    if deleted > 0 {
        screen.toned(Tone::Bad, format!("- the copies of {}", count(deleted, "file")));
    }
    if let Some(to) = &summary.switched_to {
        screen.toned(Tone::Warning, format!("~ queries now read {to}"));
    }
}

fn partitions(screen: &mut Screen, tone: Tone, sign: char, changes: &Counted<Change>) {
    for change in &changes.examples {
        match change {
            Change::PartitionCreated { location, .. } | Change::PartitionDeleted { location, .. } => {
                screen.toned(tone, format!("{sign} partition {location}"));
            }
            Change::PartitionUpdated { before, after, .. } => {
                screen.toned(tone, format!("{sign} partition {}", after.descriptor.location));
                diff(screen, "  ", &partition_rows(before), &partition_rows(after), false);
            }
            _ => {}
        }
    }
    match changes.more() {
        0 => {}
        all if changes.examples.is_empty() => {
            screen.toned(tone, format!("{sign} {}", count(all, "partition")))
        }
        more => screen.toned(tone, format!("{sign} and {} more", HumanCount(more))),
    }
}
