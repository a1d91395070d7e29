//! What each event on the bus says. Nothing here does I/O.

use serde_json::{Map, Value, json};

use crate::{
    bus::Event,
    config::ReadFrom,
    model::{Column, S3Path, Table, TableId},
    report::Outcome,
};

/// Lists are cut to this length, so that an event stays far below EventBridge's 256 KB. Counts are never cut.
const MAX_LISTED: usize = 20;

/// The outcomes share a table and a partition.
pub(super) fn objects_registered(outcomes: &[&Outcome]) -> Event {
    event("Objects Registered", about_objects(outcomes))
}

/// The outcomes share a table, a partition and a cause.
pub(super) fn object_held(outcomes: &[&Outcome]) -> Event {
    let mut detail = about_objects(outcomes);
    if let Some(cause) = outcomes.first().and_then(|outcome| outcome.findings.first()) {
        let fields = [("code", cause.code.name()), ("message", &cause.message), ("fix", &cause.fix)];
        detail.extend(fields.map(|(name, value)| (name.to_owned(), json!(value))));
    }
    event("Object Held", detail)
}

/// The outcomes are all of the partition's files.
pub(super) fn partition_ready(location: &S3Path, outcomes: &[&Outcome]) -> Event {
    let mut detail = about_objects(outcomes);
    detail.insert("location".to_owned(), json!(location));
    event("Partition Ready", detail)
}

pub(super) fn table_switched(id: &TableId, to: ReadFrom) -> Event {
    let mut detail = about_table(Some(id));
    detail.insert("read_from".to_owned(), json!(to.to_string()));
    event("Table Switched", detail)
}

/// `None` if the columns have the same names and types.
pub(super) fn schema_changed(before: &Table, after: &Table) -> Option<Event> {
    let types = |table: &Table| -> foldhash::HashMap<String, String> {
        table.descriptor.columns.iter().map(|column| (column.name.clone(), column.ty.clone())).collect()
    };
    let (old, new) = (types(before), types(after));
    let names = |table: &Table, keep: &dyn Fn(&Column) -> bool| {
        let kept = table.descriptor.columns.iter().filter(|column| keep(column));
        json!(kept.map(|column| &column.name).take(MAX_LISTED).collect::<Vec<_>>())
    };
    let mut detail = about_table(Some(&after.id));
    detail.extend([
        ("added".to_owned(), names(after, &|column| !old.contains_key(&column.name))),
        (
            "changed".to_owned(),
            names(after, &|column| old.get(&column.name).is_some_and(|ty| *ty != column.ty)),
        ),
        ("removed".to_owned(), names(before, &|column| !new.contains_key(&column.name))),
    ]);
    (old != new).then(|| event("Schema Changed", detail))
}

fn about_table(id: Option<&TableId>) -> Map<String, Value> {
    let fields = [("database", id.map(|id| &id.database)), ("table", id.map(|id| &id.name))];
    fields.into_iter().map(|(name, value)| (name.to_owned(), json!(value))).collect()
}

fn about_objects(outcomes: &[&Outcome]) -> Map<String, Value> {
    let first = outcomes.first();
    let mut detail = about_table(first.and_then(|first| first.table.as_ref()));
    let partition =
        first.iter().flat_map(|first| &first.partition).map(|(key, value)| (key.clone(), json!(value)));
    let objects: Vec<_> = outcomes.iter().take(MAX_LISTED).map(|outcome| &outcome.object.path).collect();
    detail.extend([
        ("partition".to_owned(), Value::Object(partition.collect())),
        ("count".to_owned(), json!(outcomes.len())),
        ("objects".to_owned(), json!(objects)),
    ]);
    detail
}

fn event(detail_type: &str, detail: Map<String, Value>) -> Event {
    Event { detail_type: detail_type.to_owned(), detail: Value::Object(detail) }
}
