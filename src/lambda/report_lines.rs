//! The log lines about one invocation: one for each object, change and failed message.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Value, json};
use tracing::Level;

use super::log::ReportLog;
use crate::{
    event::{Disposition, Message},
    finding::Code,
    model::{S3Path, Table},
    report::{Change, Outcome, Report, Verdict},
};

/// CloudWatch cuts an event at 256 KB, after which it is no longer JSON.
const MAX_LISTED_COLUMNS: usize = 100;
const MAX_TYPE_CHARS: usize = 1_000;

/// An outcome, with the fields that queries group by at the top.
#[derive(Serialize)]
struct ObjectLine<'a> {
    bucket: &'a str,
    key: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
    #[serde(flatten)]
    outcome: &'a Outcome,
}

pub fn write(log: &mut ReportLog, report: &Report, messages: &[Message], dispositions: &[Disposition]) {
    for outcome in report.outcomes.iter().chain(&report.other_files) {
        let S3Path { bucket, key } = &outcome.object.path;
        let code = outcome.findings.first().map(|finding| finding.code);
        let needs_attention = matches!(outcome.verdict, Verdict::Held | Verdict::Retry)
            || outcome.findings.iter().any(|finding| finding.code == Code::ROWS_REJECTED);
        let level = if needs_attention { Level::WARN } else { Level::INFO };
        log.line(level, "object", ObjectLine { bucket, key, code, outcome });
    }
    for change in &report.changes {
        let level = if matches!(change, Change::PartitionSkipped { .. }) { Level::WARN } else { Level::INFO };
        match summary(change) {
            Some(summary) => log.line(level, "change", summary),
            None => log.line(level, "change", change),
        }
    }
    for finding in &report.unreadable {
        let fields = json!({ "verdict": Verdict::Held, "code": finding.code, "findings": [finding] });
        log.line(Level::WARN, "unreadable", fields);
    }
    for (message, disposition) in messages.iter().zip(dispositions) {
        if let Disposition::Failed(reason) = disposition {
            log.line(Level::WARN, "failed", json!({ "message_id": message.id, "reason": reason }));
        }
    }
}

/// What changed, for the changes that carry whole definitions.
fn summary(change: &Change) -> Option<Value> {
    let about = |change, before: &Table, after: &Table| {
        let old: HashMap<_, _> =
            before.descriptor.columns.iter().map(|column| (&column.name, &column.ty)).collect();
        let changed =
            after.descriptor.columns.iter().filter(|column| old.get(&column.name) != Some(&&column.ty));
        let short = |ty: &String| ty.chars().take(MAX_TYPE_CHARS).collect::<String>();
        let listed = changed.clone().take(MAX_LISTED_COLUMNS).map(|column| {
            json!({ "name": column.name, "type": short(&column.ty), "was": old.get(&column.name).map(|ty| short(ty)) })
        });
        let names = before.parameters.keys().filter(|name| !after.parameters.contains_key(*name));
        let names = after.parameters.keys().chain(names);
        let parameters = names.filter(|name| before.parameters.get(*name) != after.parameters.get(*name));
        json!({
            "change": change,
            "table": after.id,
            "location": after.descriptor.location,
            "serde": after.descriptor.serde,
            "changed_columns": changed.count(),
            "columns": listed.collect::<Vec<_>>(),
            "changed_parameters": parameters.collect::<Vec<_>>(),
        })
    };
    match change {
        Change::TableCreated { table } => Some(about("table-created", &Table::default(), table)),
        Change::TableUpdated { before, after } => Some(about("table-updated", before, after)),
        Change::PartitionUpdated { table, after, .. } => Some(json!({
            "change": "partition-updated",
            "table": table,
            "values": after.values,
            "location": after.descriptor.location,
            "serde": after.descriptor.serde,
        })),
        _ => None,
    }
}
