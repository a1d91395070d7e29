//! Removal events, and the follow-up work that goes through the function's own queue.

use std::{sync::Arc, time::Duration};

use partition_registrar::{
    event::{Content, Disposition, Message},
    internals::plan::state::{EMPTY_SINCE_KEY, PENDING_KEY},
    pipeline::{FollowUps, Registrar, Services},
    queue::Memory,
    report::Verdict,
};

use super::lake::{Lake, config, id};

const ROW: &str = r#"{"a":1}"#;

fn with_queue(settings: &str) -> (Lake, Arc<Memory>) {
    let (mut lake, queue) = (Lake::new(settings), Arc::new(Memory::new()));
    let services = Services {
        follow_ups: FollowUps::Queue(queue.clone()),
        max_writer_lifetime: Duration::from_secs(60),
        ..lake.registrar.services().clone()
    };
    lake.registrar = Registrar::new(config(settings), services);
    (lake, queue)
}

async fn deliver(lake: &Lake, body: &str) {
    let (_, dispositions) =
        lake.registrar.handle(&[Message { id: "m".into(), content: Content::parse(body) }], None).await;
    assert_eq!(dispositions, [Disposition::Done]);
}

async fn marks(lake: &Lake) -> Vec<bool> {
    lake.partitions("t")
        .await
        .iter()
        .map(|partition| partition.parameters.contains_key(EMPTY_SINCE_KEY))
        .collect()
}

#[tokio::test]
async fn an_empty_partition_is_marked_and_the_next_file_clears_the_mark() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", ROW).await;
    lake.registers("t/p=1/b.json", ROW).await;
    lake.put("t/p=1/_SUCCESS", "done");
    assert_eq!(lake.process([lake.delete("t/p=1/a.json")]).await.changes, []);
    assert_eq!(lake.process([lake.delete("t/p=1/b.json")]).await.count(Verdict::Ignored), 1);
    assert_eq!(marks(&lake).await, [true]);
    lake.registers("t/p=1/c.json", ROW).await;
    assert_eq!(marks(&lake).await, [false]);
}

#[tokio::test]
async fn ignore_leaves_an_empty_partition_alone() {
    let lake = Lake::new(r#"on_delete = "ignore""#);
    lake.registers("t/p=1/a.json", ROW).await;
    assert_eq!(lake.process([lake.delete("t/p=1/a.json")]).await.changes, []);
}

#[tokio::test]
async fn delete_waits_and_spares_a_prefix_that_was_only_briefly_empty() {
    let (lake, queue) = with_queue(r#"on_delete = "delete""#);
    lake.process(["t/p=1/a.json", "t/p=2/a.json"].map(|key| lake.put(key, ROW))).await;
    lake.process(["t/p=1/a.json", "t/p=2/a.json"].map(|key| lake.delete(key))).await;
    assert_eq!(marks(&lake).await, [true, true]);
    lake.put("t/p=2/late.json", ROW);
    for (body, delay) in queue.drain() {
        assert_eq!(delay, Duration::from_secs(900));
        deliver(&lake, &body).await;
    }
    assert_eq!((lake.partition_values("t").await, marks(&lake).await), (vec!["2".to_owned()], vec![false]));
}

#[tokio::test]
async fn a_repeated_drop_restores_the_partition_with_its_edits_if_a_file_has_landed() {
    let (lake, queue) = with_queue(r#"on_delete = "delete""#);
    lake.registers("t/p=1/a.json", ROW).await;
    let mut edited = lake.partitions("t").await;
    edited[0].parameters.insert("owner".into(), "sales".into());
    lake.catalog.update_partitions(&id("t"), &edited).await;
    lake.process([lake.delete("t/p=1/a.json")]).await;
    let (drop, _) = queue.drain().remove(0);
    deliver(&lake, &drop).await;
    assert_eq!(lake.partitions("t").await, []);
    lake.put("t/p=1/b.json", ROW);
    deliver(&lake, &drop).await;
    assert_eq!(lake.partitions("t").await, edited);
}

#[tokio::test]
async fn a_carry_continues_through_the_queue_and_catches_a_partition_from_the_race() {
    let (lake, queue) = with_queue("");
    lake.registers("t/p=0/a.json", ROW).await;
    let stale = lake.partitions("t").await.remove(0);
    let like_stale =
        |n: usize| partition_registrar::model::Partition { values: vec![n.to_string()], ..stale.clone() };
    lake.catalog.create_partitions(&id("t"), &(1..2500).map(like_stale).collect::<Vec<_>>()).await;
    assert_eq!(lake.land("t/p=wide/a.json", r#"{"a":1.5}"#).await.verdict, Verdict::Registered);

    let mut messages = queue.drain();
    messages.sort_by_key(|(_, delay)| *delay);
    assert_eq!(messages.iter().map(|(_, delay)| delay.as_secs()).collect::<Vec<_>>(), [0, 120]);
    deliver(&lake, &messages[0].0).await;
    assert!(lake.table("t").await.parameters.contains_key(PENDING_KEY));
    lake.catalog.create_partitions(&id("t"), &[like_stale(2500)]).await;
    deliver(&lake, &messages[1].0).await;
    assert!(!lake.table("t").await.parameters.contains_key(PENDING_KEY));
    assert_eq!((lake.registrar.sync_partitions(&id("t")).await.unwrap(), queue.drain()), (vec![], vec![]));
}

#[tokio::test]
async fn anyone_who_sees_an_abandoned_mark_resumes_the_carry() {
    let (lake, queue) = with_queue("");
    lake.registers("t/p=1/a.json", ROW).await;
    lake.edit("t", |table| {
        table.descriptor.columns[0].ty = "double".into();
        table.parameters.insert(PENDING_KEY.into(), "1000".into());
    })
    .await;
    lake.registers("t/p=2/a.json", ROW).await;
    let messages = queue.drain();
    assert_eq!(messages.len(), 1);
    deliver(&lake, &messages[0].0).await;
    assert_eq!(lake.partition_columns("t").await, ["a:double"; 2]);
}
