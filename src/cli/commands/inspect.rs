use std::{io, path::Path};

use anyhow::{Context as _, Result};
use indexmap::IndexMap;
use serde::Serialize;

use super::one_file::{self, Settings};
use crate::{
    cli::{
        Exit,
        args::{Common, Inspect, Target},
        screen::{Screen, Tone, aligned},
        view::{count, findings},
    },
    config::ReadFrom,
    copies,
    finding::{Code, Finding},
    format::{Compression, FileFormat},
    model::{Column, Format, S3Path, Table, TableId},
    ops::local_file::{Conversion, LocalFile, NoCopy},
    pipeline::Inspection,
    report::Checked,
};

/// Longer values are cut on the screen; `--json` has them whole.
const MAX_CELL_WIDTH: usize = 40;

/// What cannot be told of a file is null.
#[derive(Serialize)]
struct Inspected {
    file: String,
    format: Option<Format>,
    compression: Option<Compression>,
    columns: Vec<Column>,
    csv: Option<Dialect>,
    classifier: Option<String>,
    reason: Option<String>,
    checked: Option<Checked>,
    /// The prefix of the source whose settings were used.
    source: Option<S3Path>,
    table: Option<TableId>,
    held: bool,
    findings: Vec<Finding>,
    /// Whether engines would misread the file as it is, and a copy cures that.
    needs_copy: bool,
    /// For a local file that needs a copy, or whose table reads copies.
    copy: Option<CopySummary>,
    /// The first rows of a local file, by column.
    rows: Option<Vec<IndexMap<String, Option<String>>>>,
}

#[derive(Serialize)]
struct Dialect {
    delimiter: char,
    quote: Option<char>,
    header: bool,
    skip_lines: u32,
}

#[derive(Serialize)]
struct CopySummary {
    columns: Vec<Column>,
    rows: u64,
    rejected: u64,
}

pub async fn run(args: Inspect, options: Common, screen: &mut Screen) -> Result<Exit> {
    let settings = one_file::settings(&args.file, &args.settings, options).await?;
    let mut inspected = match &args.file {
        Target::Local(path) => {
            read_whole(path, &settings, args.rows).with_context(|| format!("cannot read {}", args.file))?
        }
        Target::S3(path) => read_sample(path, &settings).await?,
    };
    inspected.findings.iter_mut().for_each(|finding| finding.key = Some(args.file.to_string()));
    screen.present(&inspected, |screen| draw(screen, &inspected, &settings))?;
    let has_bad_rows = inspected.findings.iter().any(|finding| finding.code == Code::ROWS_REJECTED);
    Ok(Exit::of(inspected.held || has_bad_rows, false))
}

/// The table, unless its definition describes copies and says nothing about how originals are read.
fn table_in_place(settings: &Settings) -> Option<&Table> {
    settings.table.as_ref().filter(|table| !copies::reads_copies(table))
}

fn always_copies(settings: &Settings) -> bool {
    settings.table.as_ref().is_some_and(copies::reads_copies)
        || (settings.source.read_from == Some(ReadFrom::Copies) && settings.context.config.copies.is_some())
}

fn gets_a_copy(settings: &Settings, needs_copy: bool) -> bool {
    let Settings { context, table, source } = settings;
    always_copies(settings)
        || (needs_copy && copies::may_switch_unasked(&context.config, source, table.as_ref()))
}

async fn read_sample(path: &S3Path, settings: &Settings) -> Result<Inspected> {
    let registrar = settings.context.reader().await?;
    let inspection = registrar.inspect(path, &settings.source, table_in_place(settings)).await?;
    let mut inspected = describe(path.to_string(), &inspection, settings);
    if inspected.needs_copy && gets_a_copy(settings, true) {
        inspected.cure();
    }
    Ok(inspected)
}

fn read_whole(path: &Path, settings: &Settings, rows: usize) -> Result<Inspected> {
    let file = LocalFile::open(path, &settings.source)?;
    let inspection = file.check(table_in_place(settings))?;
    let mut inspected = describe(path.display().to_string(), &inspection, settings);
    let is_copied = inspected.needs_copy || always_copies(settings);
    if inspected.held && !is_copied {
        return Ok(inspected);
    }
    // Rows that are read in place have the types of the table that would read them.
    let table = if is_copied { settings.table.as_ref() } else { inspection.table.as_ref() };
    let read = file.plan_copy(table).and_then(|conversion| {
        if is_copied {
            inspected.add_copy(&conversion, settings)?;
        }
        inspected.add_rows(&conversion, rows)
    });
    match read {
        Ok(()) => {}
        Err(NoCopy::Io(error)) => return Err(error.into()),
        Err(NoCopy::NoRows) => inspected.needs_copy = false,
        Err(NoCopy::Held(findings)) if is_copied => {
            inspected.held |= gets_a_copy(settings, inspected.needs_copy);
            inspected.needs_copy = false;
            if inspected.held {
                inspected.add_findings(findings);
            }
        }
        // Engines read the file, and only its rows cannot be shown.
        Err(NoCopy::Held(_)) => {}
    }
    Ok(inspected)
}

/// The file as engines would read it in place.
fn describe(file: String, inspection: &Inspection, settings: &Settings) -> Inspected {
    let (schema, findings) = (inspection.schema.as_ref(), &inspection.findings);
    Inspected {
        file,
        format: schema.map(|schema| schema.file_format.format()),
        compression: schema.map(|schema| schema.compression),
        columns: inspection.columns.clone(),
        csv: schema.and_then(|schema| match &schema.file_format {
            FileFormat::Csv(csv) => Some(Dialect {
                delimiter: csv.delimiter,
                quote: csv.quote.or(csv.header_quote),
                header: csv.header,
                skip_lines: csv.skip_lines,
            }),
            _ => None,
        }),
        classifier: schema.map(|schema| schema.classifier.name.clone()),
        reason: schema.map(|schema| schema.classifier.reason.clone()),
        checked: schema.map(|schema| if schema.whole { Checked::Whole } else { Checked::Sample }),
        source: settings.source.prefix.clone(),
        table: settings.table.as_ref().map(|table| table.id.clone()),
        held: findings.iter().any(Finding::holds),
        needs_copy: inspection.needs_copy,
        findings: findings.clone(),
        copy: None,
        rows: None,
    }
}

impl Inspected {
    /// The faults that the file has in place only explain why it gets a copy.
    fn cure(&mut self) {
        let is_cured = |finding: &Finding| copies::calls_for_a_copy(finding, true);
        let cured = std::mem::take(&mut self.findings).into_iter().filter(is_cured);
        self.findings =
            cured.map(|finding| finding.into_note().with_fix("Nothing: its copy is right.")).collect();
        self.held = false;
    }

    fn add_findings(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            if self.findings.iter().all(|own| (own.code, &own.column) != (finding.code, &finding.column)) {
                self.findings.push(finding);
            }
        }
    }

    fn add_copy(&mut self, conversion: &Conversion, settings: &Settings) -> Result<(), NoCopy> {
        let written = conversion.write(io::sink(), io::sink())?;
        if gets_a_copy(settings, self.needs_copy) {
            self.cure();
            self.columns = conversion.columns();
        }
        self.add_findings(written.findings);
        self.copy = Some(CopySummary {
            columns: conversion.columns(),
            rows: written.rows,
            rejected: written.rejected,
        });
        Ok(())
    }

    fn add_rows(&mut self, conversion: &Conversion, count: usize) -> Result<(), NoCopy> {
        let names = || conversion.columns().into_iter().map(|column| column.name);
        let rows = if count == 0 { None } else { conversion.first_rows(count)? };
        self.rows = rows.map(|rows| rows.into_iter().map(|row| names().zip(row).collect()).collect());
        Ok(())
    }
}

fn draw(screen: &mut Screen, file: &Inspected, settings: &Settings) {
    screen.toned(Tone::Strong, &file.file);
    aligned(facts(file)).iter().for_each(|line| screen.line(format!("  {line}")));
    if let Some(rows @ [first, ..]) = file.rows.as_deref() {
        let cell = |value: &Option<String>| {
            console::truncate_str(value.as_deref().unwrap_or("NULL"), MAX_CELL_WIDTH, "…").into_owned()
        };
        let header: Vec<_> = first.keys().map(String::as_str).collect();
        screen.gap();
        screen.grid(&header, rows.iter().map(|row| row.values().map(cell).collect()));
    }
    screen.gap();
    file.findings.iter().for_each(|finding| findings::single(screen, "", finding));
    screen.gap();

    let within = findings::within(file.table.as_ref());
    let copy = match &file.copy {
        Some(CopySummary { rows, rejected: 0, .. }) => format!("a copy, of {}", count(*rows, "row")),
        Some(CopySummary { rows, rejected, .. }) => {
            format!("a copy, of {} with {rejected} set aside", count(*rows, "row"))
        }
        None => "a copy".to_owned(),
    };
    let remedy = match &file.table {
        _ if settings.context.config.copies.is_none() => "`copies` is set".to_owned(),
        Some(table) => format!("`registrar switch {table} copies`"),
        None => "`read_from` allows it".to_owned(),
    };
    match (file.held, file.needs_copy) {
        (true, true) => screen
            .toned(Tone::Bad, format!("The file needs {copy}. It would be held{within} until {remedy}.")),
        (true, false) => screen.toned(Tone::Bad, format!("The file would be held{within}.")),
        (false, _) if gets_a_copy(settings, file.needs_copy) && (file.needs_copy || file.copy.is_some()) => {
            screen.toned(Tone::Good, format!("The file can be registered{within} through {copy}."));
        }
        (false, true) => screen.toned(
            Tone::Good,
            format!("The file can be registered{within}. It reads better through {copy}."),
        ),
        (false, false) if file.format.is_some() => {
            screen.toned(Tone::Good, format!("The file can be registered{within}, and needs no copy."));
        }
        (false, false) => screen.line("The file holds no data, and would be ignored."),
    }
}

fn facts(file: &Inspected) -> Vec<Vec<String>> {
    let mut facts = Vec::new();
    let mut add =
        |label: &str, value: Option<String>| facts.extend(value.map(|value| vec![label.to_owned(), value]));
    add("format", file.format.map(|format| format.to_string()));
    add(
        "compression",
        file.compression.filter(|codec| *codec != Compression::None).map(|codec| codec.to_string()),
    );
    add(
        "dialect",
        file.csv.as_ref().map(|csv| {
            let quote = csv.quote.map_or("nothing quoted".to_owned(), |quote| format!("quote {quote}"));
            let header = if csv.header {
                format!("header on line {}", csv.skip_lines)
            } else {
                "no header".to_owned()
            };
            format!("delimiter {:?}, {quote}, {header}", csv.delimiter)
        }),
    );
    add(
        "classifier",
        file.classifier.as_ref().zip(file.reason.as_ref()).map(|(name, why)| format!("{name}: {why}")),
    );
    add(
        "checked",
        file.checked
            .map(|checked| if checked == Checked::Whole { "the whole file" } else { "a sample" }.to_owned()),
    );
    add("source", file.source.as_ref().map(ToString::to_string));
    let columns = file.copy.as_ref().map_or(&file.columns, |copy| &copy.columns);
    facts.extend(
        columns.iter().map(|column| vec!["column".to_owned(), column.name.clone(), column.ty.clone()]),
    );
    facts
}
