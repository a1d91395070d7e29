//! Sends events to the bus, each at least once. Whatever an event is about is delivered again if it cannot be sent.

use indexmap::IndexMap;

use crate::{
    bus::Event,
    copies::column_hash,
    error::{Error, ErrorKind, Result},
    message::{FollowUp, SchemaChange},
    pipeline::{context::Context, event_details, scheduler::Wait},
    report::{Checked, Outcome, Verdict},
};

pub async fn send(cx: &Context, events: &[Event]) -> Result<()> {
    match &cx.services.event_bus {
        // No file is to blame for the bus's refusal.
        Some(bus) if !events.is_empty() => bus
            .put(events)
            .await
            .into_iter()
            .collect::<Result<()>>()
            .map_err(|error| Error { kind: ErrorKind::Transient, ..error }),
        _ => Ok(()),
    }
}

/// One event for each partition's registered objects, and one for each cause of its holds. The objects of an
/// event that could not be sent are to be retried.
pub async fn outcomes(cx: &Context, outcomes: &mut [Outcome]) {
    let Some(bus) = &cx.services.event_bus else { return };
    let mut groups = IndexMap::<_, Vec<usize>>::new();
    for (position, outcome) in outcomes.iter().enumerate() {
        let cause = match outcome.verdict {
            Verdict::Registered if !awaits_check(cx, outcome) => None,
            Verdict::Held => outcome.findings.first().map(|cause| cause.code),
            _ => continue,
        };
        groups.entry((&outcome.table, &outcome.partition, cause)).or_default().push(position);
    }
    let event = |((_, _, cause), positions): (&(_, _, Option<_>), &Vec<usize>)| {
        let alike: Vec<_> = positions.iter().map(|&position| &outcomes[position]).collect();
        if cause.is_some() {
            event_details::object_held(&alike)
        } else {
            event_details::objects_registered(&alike)
        }
    };
    let events: Vec<_> = groups.iter().map(event).collect();
    let positions: Vec<_> = groups.into_values().collect();
    let results = if events.is_empty() { Vec::new() } else { bus.put(&events).await };
    for (positions, result) in positions.into_iter().zip(results) {
        if let Err(error) = result {
            positions.into_iter().for_each(|position| outcomes[position].retry(&error));
        }
    }
}

/// The worker announces such a file, once it has read the rest.
fn awaits_check(cx: &Context, outcome: &Outcome) -> bool {
    outcome.checked == Some(Checked::Sample)
        && !cx.reads_whole_files()
        && cx.config.source_for(&outcome.object.path).is_some_and(|source| cx.checks_whole(source))
}

/// A file that changes its table does not change it again when it is delivered again. So the event is queued
/// before the write, and sent here if the write has happened.
pub async fn schema_change(cx: &Context, change: SchemaChange) -> Result<()> {
    match cx.catalog().table(&change.table).await? {
        Some(table) if column_hash(&table) != change.columns_before => send(cx, &[change.event]).await,
        Some(_) if !change.has_waited => {
            let later = FollowUp::SchemaChange(SchemaChange { has_waited: true, ..change });
            cx.scheduler.schedule(vec![later], Wait::OtherWriters).await.map(drop)
        }
        _ => Ok(()),
    }
}
