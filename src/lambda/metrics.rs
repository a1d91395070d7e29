//! One invocation's metrics, in CloudWatch's embedded format.

use serde_json::{Value, json};

use crate::{
    model::ObjectChange,
    report::{Change, Report, Verdict},
};

const NAMESPACE: &str = "PartitionRegistrar";
const LATENCY: &str = "LandingToRegisteredMs";
/// The most values that one metric may have in one document.
const MAX_VALUES: usize = 100;

/// CloudWatch charges for each metric of each function, so a function reports only those that it can affect.
pub(super) fn document(
    report: &Report,
    function_name: &str,
    is_worker: bool,
    now_ms: u64,
    dry_run: bool,
) -> Value {
    let changes =
        |counted: fn(&Change) -> bool| report.changes.iter().filter(|change| counted(change)).count();
    let others_held = report.other_files.iter().filter(|outcome| outcome.verdict == Verdict::Held).count();
    let mut counts = vec![
        ("Registered", report.count(Verdict::Registered)),
        ("Held", report.count(Verdict::Held) + others_held + report.unreadable.len()),
        ("Retried", report.count(Verdict::Retry)),
        ("TablesCreated", changes(|change| matches!(change, Change::TableCreated { .. }))),
        ("PartitionsCreated", changes(|change| matches!(change, Change::PartitionCreated { .. }))),
        ("SchemaChanges", changes(changes_columns)),
    ];
    if is_worker {
        let (mut copies, mut rejected_rows) = (0, 0);
        for change in &report.changes {
            if let Change::CopiesWritten { files, rejected, .. } = change {
                copies += *files as usize;
                rejected_rows += *rejected as usize;
            }
        }
        counts.extend([("CopiesWritten", copies), ("RowsRejected", rejected_rows)]);
    } else {
        counts.extend([
            ("Queued", report.count(Verdict::Queued)),
            ("Ignored", report.count(Verdict::Ignored)),
            ("PartitionsSkipped", changes(|change| matches!(change, Change::PartitionSkipped { .. }))),
        ]);
    }
    let mut document = json!({ "FunctionName": function_name });
    let mut declared = Vec::new();
    let mut add = |name: &str, unit: &str, value: Value| {
        declared.push(json!({ "Name": name, "Unit": unit }));
        document[name] = value;
    };
    counts.into_iter().for_each(|(name, count)| add(name, "Count", count.into()));
    let latencies = latencies(report, now_ms);
    if !latencies.is_empty() {
        add(LATENCY, "Milliseconds", latencies.into());
    }
    if dry_run {
        document["dry_run"] = true.into();
    }
    document["_aws"] = json!({
        "Timestamp": now_ms,
        "CloudWatchMetrics": [{ "Namespace": NAMESPACE, "Dimensions": [["FunctionName"]], "Metrics": declared }],
    });
    document
}

/// One document for each watched table that got files, for the alarm on a table that has gone quiet.
pub(super) fn arrivals(report: &Report, watched: &[String], now_ms: u64) -> Vec<Value> {
    let document = |table: &String| {
        let arrived = report.outcomes.iter().filter(|outcome| {
            outcome.object.change == ObjectChange::Created
                && matches!(outcome.verdict, Verdict::Registered | Verdict::Queued)
                && outcome.table.as_ref().is_some_and(|id| id.to_string() == *table)
        });
        let metrics = [json!({ "Name": "Arrivals", "Unit": "Count" })];
        let declared = [json!({ "Namespace": NAMESPACE, "Dimensions": [["Table"]], "Metrics": metrics })];
        let count = arrived.count();
        let aws = json!({ "Timestamp": now_ms, "CloudWatchMetrics": declared });
        (count > 0).then(|| json!({ "Table": table, "Arrivals": count, "_aws": aws }))
    };
    watched.iter().filter_map(document).collect()
}

fn changes_columns(change: &Change) -> bool {
    matches!(change, Change::TableUpdated { before, after } if before.descriptor.columns != after.descriptor.columns)
}

/// Of a large batch, evenly spaced ranks from the fastest to the slowest, which keeps its percentiles.
fn latencies(report: &Report, now_ms: u64) -> Vec<u64> {
    let registered = report.outcomes.iter().filter(|outcome| outcome.verdict == Verdict::Registered);
    let landed = registered.filter(|outcome| outcome.object.change == ObjectChange::Created);
    let times = landed.filter_map(|outcome| u64::try_from(outcome.object.time_ms?).ok());
    let mut all: Vec<_> = times.map(|time| now_ms.saturating_sub(time)).collect();
    if all.len() <= MAX_VALUES {
        return all;
    }
    all.sort_unstable();
    (0..MAX_VALUES).map(|rank| all[rank * (all.len() - 1) / (MAX_VALUES - 1)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::{ObjectEvent, S3Path},
        report::Outcome,
    };

    #[test]
    fn a_large_batch_keeps_its_fastest_and_slowest_within_the_limit() {
        let outcome = |time| Outcome {
            object: ObjectEvent { time_ms: Some(time), ..ObjectEvent::created(S3Path::new("b", "k"), None) },
            verdict: Verdict::Registered,
            reason: None,
            table: None,
            partition: Vec::new(),
            checked: None,
            findings: Vec::new(),
        };
        let report = Report { outcomes: (0..1_000).map(outcome).collect(), ..Report::default() };
        let document = document(&report, "f", false, 1_000, false);
        let latencies = document[LATENCY].as_array().unwrap();
        assert_eq!((latencies.len(), &latencies[0], &latencies[99]), (100, &json!(1), &json!(1_000)));
        assert_eq!(document["Registered"], 1_000);
    }

    #[test]
    fn every_declared_metric_has_a_value() {
        let document = document(&Report::default(), "f", false, 0, false);
        let declared = document["_aws"]["CloudWatchMetrics"][0]["Metrics"].as_array().unwrap();
        assert_eq!(declared.len(), 9);
        assert!(declared.iter().all(|metric| document[metric["Name"].as_str().unwrap()] == 0));
    }
}
