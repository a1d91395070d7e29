//! `complete_when`, and the events on the bus.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use partition_registrar::{
    bus::{Event, EventBus, Memory},
    error::{Error, ErrorKind, Result},
    event::Disposition,
    internals::message::OwnMessage,
    report::Verdict,
};
use serde_json::json;

use super::deployment::{Deployment, config, message};

const WAITS: &str = "complete_when = \"_SUCCESS\"";

#[derive(Default)]
struct Bus {
    events: Memory,
    is_down: AtomicBool,
}

#[async_trait]
impl EventBus for Bus {
    async fn put(&self, events: &[Event]) -> Vec<Result<()>> {
        match self.is_down.load(Ordering::SeqCst) {
            true => {
                vec![Err(Error::new(ErrorKind::Denied, "events:PutEvents", "bus", "denied")); events.len()]
            }
            false => self.events.put(events).await,
        }
    }
}

impl Bus {
    fn types(&self) -> Vec<String> {
        self.events.drain().into_iter().map(|event| event.detail_type).collect()
    }
}

fn with_bus(settings: &str) -> (Deployment, Arc<Bus>) {
    let bus = Arc::<Bus>::default();
    (Deployment { bus: Some(bus.clone()), ..Deployment::new(settings) }, bus)
}

fn part(number: usize) -> String {
    format!("id,amount\n{number},{number}0\n")
}

/// So that the next object is younger than the last.
async fn tick() {
    tokio::time::sleep(Duration::from_millis(3)).await;
}

#[tokio::test]
async fn a_partition_appears_whole_and_once_in_every_order_of_events() {
    for (seed, marker) in (0..24).zip(["t/p=1/_SUCCESS", "t/_SUCCESS"].into_iter().cycle()) {
        let read_from = ["auto", "copies"][seed as usize / 2 % 2];
        let (mut deployment, bus) = with_bus(&format!("{WAITS}\nread_from = \"{read_from}\""));
        let mut rng = fastrand::Rng::with_seed(seed);
        // Yesterday's job left its marker at the root.
        let _old = deployment.lake.put("t/_SUCCESS", "");
        tick().await;
        let mut due = Vec::new();
        for number in 1..=4 {
            due.push(deployment.lake.put(&format!("t/p=1/part-{number}.csv"), part(number)));
            if rng.bool() {
                let event = due.swap_remove(rng.usize(..due.len()));
                assert_eq!(deployment.deliver(event).await.verdict, Verdict::Queued);
                deployment.wait_once().await;
                assert_eq!(deployment.rows("t").await, [""; 0]);
            }
        }
        assert_eq!(bus.types(), [""; 0]);
        due.push(deployment.lake.put(marker, ""));
        rng.shuffle(&mut due);
        for event in due {
            deployment.deliver(event).await;
            assert!([0, 4].contains(&deployment.rows("t").await.len()), "seed {seed}");
        }
        deployment.wait().await;
        assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30", "4,40"], "seed {seed}");
        let ready: Vec<_> =
            bus.events.drain().into_iter().filter(|event| event.detail_type == "Partition Ready").collect();
        assert_eq!(ready.len(), 1, "seed {seed}");
        let detail = &ready[0].detail;
        assert_eq!(
            [&detail["partition"], &detail["count"], &detail["location"]],
            [&json!({"p": "1"}), &json!(4), &json!("s3://b/t/p=1/")]
        );
        assert_eq!(deployment.held_codes(), [""; 0]);
    }
}

#[tokio::test]
async fn a_held_file_keeps_its_partition_back_until_it_is_fixed_or_removed() {
    for is_removed in [false, true] {
        let mut deployment = Deployment::with(config("", WAITS));
        deployment.land("t/p=1/a.csv", part(1)).await;
        deployment.land("t/p=1/b.csv", "amount,id\n20,2\n").await;
        deployment.land("t/p=1/_SUCCESS", "").await;
        deployment.wait_once().await;
        assert_eq!((deployment.held_codes(), deployment.rows("t").await.len()), (vec!["columns-moved"], 0));
        let _last = if is_removed {
            deployment.remove("t/p=1/b.csv").await
        } else {
            deployment.land("t/p=1/b.csv", part(2)).await
        };
        deployment.wait().await;
        assert_eq!(deployment.rows("t").await.len(), if is_removed { 1 } else { 2 });
    }
}

#[tokio::test]
async fn a_partition_that_waits_a_day_is_held_and_its_marker_still_opens_it() {
    let (mut deployment, bus) = with_bus(WAITS);
    for number in 1..=3 {
        deployment.land(&format!("t/p=1/{number}.csv"), part(number)).await;
    }
    assert_eq!(deployment.delayed.len(), 1, "one task waits for the whole partition");
    assert!(deployment.wait().await.len() < 130);
    assert_eq!((deployment.held_codes(), bus.types()), (vec!["incomplete"], vec!["Object Held".to_owned()]));
    deployment.land("t/p=1/_SUCCESS", "").await;
    assert_eq!(deployment.rows("t").await.len(), 3);
}

#[tokio::test]
async fn a_command_opens_complete_partitions_and_leaves_the_others() {
    let deployment = Deployment::new("complete_when = \"_done\"");
    let files = [("t/p=1/a.csv", part(1)), ("t/p=1/_done", String::new()), ("t/p=2/a.csv", part(2))];
    let report = deployment
        .command()
        .process(files.map(|(key, content)| deployment.lake.put(key, content)).into(), None)
        .await;
    let verdicts: Vec<_> = report.outcomes.iter().map(|outcome| outcome.verdict).collect();
    assert_eq!(verdicts, [Verdict::Registered, Verdict::Ignored, Verdict::Queued]);
    assert_eq!(deployment.rows("t").await, ["1,10"]);
}

#[tokio::test]
async fn each_kind_of_event_follows_what_a_query_sees() {
    let (mut deployment, bus) = with_bus("");
    deployment.land("t/p=1/a.csv", part(1)).await;
    let detail = json!({"database": "db", "table": "t", "partition": {"p": "1"}, "count": 1, "objects": ["s3://b/t/p=1/a.csv"]});
    assert_eq!(bus.events.drain(), [Event { detail_type: "Objects Registered".into(), detail }]);

    deployment.land("t/p=1/b.csv", "id,amount,note\n2,20,x\n").await;
    deployment.wait().await;
    let events = bus.events.drain();
    assert_eq!(
        (events.len(), &events[1].detail_type[..], &events[1].detail["added"]),
        (2, "Schema Changed", &json!(["note"]))
    );

    deployment.announce(deployment.lake.put("t/p=1/c.csv", "amount,id\n30,3\n")).await;
    assert_eq!(bus.types(), [""; 0], "the file is only queued");
    deployment.wait().await;
    assert_eq!(bus.types(), ["Table Switched"]);

    deployment.land("t/p=1/d.parquet", b"PAR1\x15\x04 cut short").await;
    let held = bus.events.drain().remove(0);
    assert_eq!((&held.detail_type[..], &held.detail["code"]), ("Object Held", &json!("corrupt-file")));
}

#[tokio::test]
async fn an_event_that_cannot_be_sent_is_delivered_again() {
    let (mut deployment, bus) = with_bus(WAITS);
    deployment.land("t/p=1/a.csv", part(1)).await;
    let events = [
        deployment.lake.put("t/p=1/_SUCCESS", ""),
        deployment.lake.put("t/p=1/b.csv", "id,amount,note\n2,20,x\n"),
        deployment.lake.put("t/p=1/c.csv", "amount,id\n30,3\n"),
    ];
    let mut due: Vec<_> = events
        .into_iter()
        .map(|event| (false, OwnMessage::Objects { objects: vec![event] }.to_body()))
        .collect();
    let mut failures = 0;
    // Each message finds the bus down at its first delivery.
    while let Some((is_work, body)) = due.pop() {
        let registrar = if is_work { deployment.function().as_worker() } else { deployment.function() };
        for is_down in [true, false] {
            bus.is_down.store(is_down, Ordering::SeqCst);
            if !matches!(registrar.handle(&message(&body), None).await.1[0], Disposition::Failed(_)) {
                break;
            }
            assert!(is_down, "{body}");
            failures += 1;
        }
        due.extend(deployment.take_due());
        if due.is_empty() {
            due.append(&mut deployment.delayed);
        }
    }
    let mut types = bus.types();
    types.sort();
    types.dedup();
    assert_eq!(types, ["Objects Registered", "Partition Ready", "Schema Changed", "Table Switched"]);
    assert!(failures >= 3 && deployment.rows("t").await.len() == 3);
}
