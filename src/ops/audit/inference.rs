//! Finds tables that were inferred wrongly, by inferring them again from a few of their files.
//!
//! A file is checked the way its table reads it. So a table that cuts JSON at its commas, or that has merged two
//! data sets, finds nothing wrong with its own files. A fresh look in an empty catalog does.
//!
//! A few files also give fewer columns and narrower types than all of them did, so only the differences that a
//! sample cannot explain are reported.

use std::sync::Arc;

use super::{Audit, Context, Difference, Kind, SeenFiles};
use crate::{
    catalog::{Catalog, Sqlite},
    copies::reads_copies,
    error::Result,
    finding::{Code, Finding, quoted},
    hive::{SerDe, open_format},
    model::{Column, Table},
    pipeline::{Registrar, Services, Worker},
    plan::{self, state::InferenceState},
    report::{Report, Verdict},
};

pub(super) async fn check(
    cx: &Context<'_>,
    table: &Table,
    seen: &SeenFiles,
    audit: &mut Audit,
) -> Result<()> {
    let was_inferred =
        InferenceState::of(table).is_some_and(|state| !state.adopted && state.split_from.is_none());
    let files = seen.sample(&table.id);
    if !was_inferred || reads_copies(table) || open_format(table).is_some() || files.is_empty() {
        return Ok(());
    }
    let catalog = Arc::new(Sqlite::in_memory()?);
    let mut config = cx.real.config().clone();
    config.copies = None;
    let fresh = Registrar::new(
        config,
        Services {
            worker: Worker::Absent,
            ..Services::new(cx.real.services().store.clone(), catalog.clone())
        },
    );
    let report = fresh.process(files, None).await;

    let location = &table.descriptor.location;
    if let Some(finding) = other_data_set(&report) {
        let fix = format!("{} Then run `registrar drop {}` and `registrar backfill`.", finding.fix, table.id);
        audit.drift.add_for_a_person(Difference::in_table(Kind::MergedTable, table), &finding.message, fix);
    } else if let Some(id) = report.outcomes.iter().find(|outcome| outcome.verdict == Verdict::Registered)
        && let Some(id) = &id.table
        && let Some(fresh) = catalog.table(id).await?
        && fresh.descriptor.folder() == table.descriptor.folder()
        && let Some(detail) = misreading(table, &fresh)
    {
        let fix = format!("Run `registrar backfill --redefine '{}'`.", location.replace('\'', r"'\''"));
        audit.drift.add_for_a_person(Difference::in_table(Kind::WrongDefinition, table), detail, fix);
    }
    Ok(())
}

fn other_data_set(report: &Report) -> Option<&Finding> {
    report
        .outcomes
        .iter()
        .flat_map(|outcome| &outcome.findings)
        .find(|finding| finding.code == Code::ANOTHER_DATA_SET)
}

/// How `table` misreads the files that gave `fresh`. What a person has edited is taken to be meant.
fn misreading(table: &Table, fresh: &Table) -> Option<String> {
    let edited = plan::edited_columns(table);
    for column in fresh.descriptor.columns.iter().filter(|column| !edited.contains(&column.name)) {
        if let Some(own) = table.descriptor.columns.iter().find(|own| own.name == column.name)
            && column.ty == "string"
            && is_number(own)
        {
            let name = quoted(&column.name);
            return Some(format!("The column {name} is {}, and holds codes that are not numbers.", own.ty));
        }
    }
    let serde = |table: &Table| SerDe::of(&table.descriptor, &table.parameters);
    if !edited.is_empty() {
        return None;
    }
    match (serde(table), serde(fresh)) {
        // Rust lowers `İ` to `i` and a combining dot, and the SerDe's Java may not, so the key is never found.
        (SerDe::Json(own), _)
            if !own.case_sensitive && own.mappings.values().any(|key| key.contains('\u{307}')) =>
        {
            Some("A JSON key with the letter İ is mapped in a way that reads NULL.".to_owned())
        }
        (SerDe::Csv(_), SerDe::Log(_)) => Some("Its log lines are cut as if they were CSV.".to_owned()),
        (SerDe::Csv(own), SerDe::Csv(right)) if own.delimiter != right.delimiter => Some(format!(
            "Its rows are cut at {:?}, and the files' delimiter is {:?}.",
            own.delimiter, right.delimiter
        )),
        (SerDe::Csv(own), SerDe::Csv(right)) => match (own.quote, right.quote) {
            (Some(_), None) if fresh.descriptor.columns.iter().any(is_number) => {
                Some("It has OpenCSVSerde, which reads the numbers of its unquoted files as text.".to_owned())
            }
            (None, None) if own.escape.is_none() && right.escape.is_some() => {
                Some("Its SerDe does not undo the files' escapes.".to_owned())
            }
            _ => None,
        },
        _ => None,
    }
}

/// The types that inference gives to numbers in text.
fn is_number(column: &Column) -> bool {
    ["bigint", "double"].contains(&column.ty.as_str()) || column.ty.starts_with("decimal")
}
