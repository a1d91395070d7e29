//! Writes a grouping as a configuration, with the evidence in its comments.

use super::group::{Stray, Table};
use crate::{config::import::Section, finding::Code, model::S3Path};

/// Longer lists in comments are cut.
const MAX_LISTED: usize = 8;
const MAX_STRAYS_EXPLAINED: usize = 50;

pub struct Report<'a> {
    pub prefix: &'a S3Path,
    pub database: &'a str,
    pub effort: String,
    pub tables: &'a [Table],
    pub alternatives: &'a [(Table, String)],
    pub strays: &'a [Stray],
    pub unexamined: &'a [String],
}

pub fn to_toml(report: &Report) -> String {
    let mut sections = vec![top(report), whole_prefix(report)];
    for table in report.tables.iter().filter(|table| needs_source(table)) {
        let own = source(table, report.prefix);
        // Two sources cannot have one prefix.
        if table.root == *report.prefix {
            sections[1].comments.extend(own.comments);
            sections[1].settings.extend(own.settings);
        } else {
            sections.push(own);
        }
    }
    for (table, reason) in report.alternatives {
        let mut section = source(table, report.prefix);
        section.disable(reason);
        sections.push(section);
    }
    sections.iter().map(Section::to_string).collect::<Vec<_>>().join("\n")
}

fn top(report: &Report) -> Section {
    let mut top = Section::default();
    top.comment(format!("Suggested for {}. {}", report.prefix, report.effort));
    top.comment("Check it against every file with `registrar backfill --dry-run --config FILE`.");
    if !report.unexamined.is_empty() {
        top.comment(format!(
            "Not examined, for the limits or for lack of a readable file: {}.",
            listed(report.unexamined)
        ));
    }
    let needs_copies = |table: &&Table| table.holds.iter().any(|code| code.cured_by_copy());
    let names: Vec<_> = report.tables.iter().filter(needs_copies).map(|table| table.name.clone()).collect();
    if !names.is_empty() {
        top.comment(format!(
            "Athena can read {} only through copies. Outside a local lake, set:",
            listed(&names)
        ));
        top.comment("copies = \"s3://BUCKET/PREFIX/\"");
    }
    top.set("database", report.database);
    top
}

fn whole_prefix(report: &Report) -> Section {
    let mut section = Section::new("[[source]]");
    let mut plain = report.tables.iter().filter(|table| !needs_source(table)).peekable();
    if plain.peek().is_some() {
        section.comment("These tables need no setting:");
    }
    for table in plain {
        section.comment(format!("  {}: {}", shown(table, report.prefix), evidence(table)));
    }
    if !report.strays.is_empty() {
        section.comment("These files are excluded. Move any that lie in a table's folders, where queries still read them:");
    }
    for Stray { pattern, reason } in report.strays.iter().take(MAX_STRAYS_EXPLAINED) {
        section.comment(format!("  {pattern}: {reason}"));
    }
    if let Some(more @ 1..) = report.strays.len().checked_sub(MAX_STRAYS_EXPLAINED) {
        section.comment(format!("  and {more} more, which `--json` explains"));
    }
    section.set("prefix", report.prefix.to_string());
    let patterns: Vec<_> = report.strays.iter().map(|stray| stray.pattern.clone()).collect();
    section.set_given("exclude", (!patterns.is_empty()).then_some(patterns));
    section
}

fn needs_source(table: &Table) -> bool {
    table.layout.is_some() || table.holds.contains(&Code::SINGLE_COLUMN)
}

fn source(table: &Table, prefix: &S3Path) -> Section {
    let mut section = Section::new("[[source]]");
    section.comment(format!("{}: {}", shown(table, prefix), evidence(table)));
    if !table.folders.is_empty() {
        let count = table.folders.len();
        section.comment(format!(
            "The files of its {count} folders are alike: {}. The keys' names are guesses.",
            listed(&table.folders)
        ));
    }
    section.set("prefix", table.root.to_string());
    if let Some(layout) = &table.layout {
        section.set_given("table", (!layout.contains("{table}")).then_some(table.name.as_str()));
        match layout.is_empty() {
            true => section.set("preset", "dms"),
            false => section.set("layout", layout.as_str()),
        }
    }
    if table.holds.contains(&Code::SINGLE_COLUMN) {
        section.set("csv", toml::Table::from_iter([("allow_single_column".to_owned(), true.into())]));
    }
    section
}

fn shown<'a>(table: &'a Table, prefix: &S3Path) -> &'a str {
    table.root.below(prefix).filter(|below| !below.is_empty()).unwrap_or(&table.name)
}

/// `csv with id, name; 12 files; keys dt`
fn evidence(table: &Table) -> String {
    let mut parts = vec![table.content.clone()];
    if table.files > 0 {
        parts.push(format!("{} file{}", table.files, if table.files == 1 { "" } else { "s" }));
    }
    if !table.keys.is_empty() {
        parts.push(format!("keys {}", table.keys.join(", ")));
    }
    let holds: Vec<_> =
        table.holds.iter().filter(|code| **code != Code::SINGLE_COLUMN).map(Code::to_string).collect();
    if !holds.is_empty() {
        parts.push(format!("in place {}", holds.join(", ")));
    }
    parts.join("; ")
}

fn listed(items: &[String]) -> String {
    match items.split_at_checked(MAX_LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}
