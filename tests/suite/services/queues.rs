//! What SQS and the queue in memory must both do, and SQS's limits.

use std::{sync::Arc, time::Duration};

use partition_registrar::{
    error::ErrorKind::{Denied, Invalid},
    queue::{Memory, Queue, Received, Sqs},
};

use super::{
    all_ok, kinds, sdk,
    stand_in::{StandIn, Trouble},
};

super::conformance!([sqs, memory], [a_message_stays_until_it_is_deleted, a_delay_is_kept_up_to_the_longest]);

const MINUTE: Duration = Duration::from_secs(60);

/// A queue, and a way to move its clock.
struct Subject(Arc<dyn Queue>, Box<dyn Fn(Duration)>);

fn start() -> (StandIn, Sqs) {
    let aws = StandIn::start();
    let queue = Sqs::new(&sdk(&aws), aws.create_queue("work"));
    (aws, queue)
}

fn sqs() -> Subject {
    let (aws, queue) = start();
    Subject(Arc::new(queue), Box::new(move |time| aws.advance(time)))
}

fn memory() -> Subject {
    let queue = Arc::new(Memory::new());
    Subject(queue.clone(), Box::new(move |time| queue.advance(time)))
}

fn bodies(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{number:02}")).collect()
}

async fn receive_all(queue: &dyn Queue) -> Vec<Received> {
    let mut all = Vec::new();
    while let some @ [_, ..] = &queue.receive(MINUTE).await.unwrap()[..] {
        all.extend_from_slice(some);
    }
    all.sort_by(|a, b| a.body.cmp(&b.body));
    all
}

async fn a_message_stays_until_it_is_deleted(Subject(queue, advance): Subject) {
    all_ok(queue.send(&bodies(25), Duration::ZERO).await, 25);
    let received = receive_all(&*queue).await;
    assert!(received.iter().map(|message| &message.body).eq(&bodies(25)));
    let receipts: Vec<_> = received.into_iter().map(|message| message.receipt).collect();
    queue.delete(&receipts[..11]).await.unwrap();
    queue.release(&receipts[11..23]).await.unwrap();
    assert_eq!(receive_all(&*queue).await.len(), 12);
    advance(MINUTE);
    queue.release(&receipts[23..]).await.unwrap();
    assert_eq!(receive_all(&*queue).await.len(), 14);
}

async fn a_delay_is_kept_up_to_the_longest(Subject(queue, advance): Subject) {
    all_ok(queue.send(&bodies(1), 60 * MINUTE).await, 1);
    advance(14 * MINUTE);
    assert!(receive_all(&*queue).await.is_empty());
    advance(MINUTE);
    assert_eq!(receive_all(&*queue).await.len(), 1);
}

#[tokio::test]
async fn batches_stay_within_the_size_limit() {
    let (aws, queue) = start();
    let bodies = [100_000, 100_000, 100_000, 300_000, 1].map(|bytes| "x".repeat(bytes));
    assert_eq!(kinds(queue.send(&bodies, Duration::ZERO).await), [None, None, None, Some(Invalid), None]);
    assert_eq!(aws.bodies("work").len(), 4);
}

#[tokio::test]
async fn json_with_characters_that_sqs_forbids_arrives_intact() {
    let (aws, queue) = start();
    let key = "a\u{ffff}\u{fffe}\u{1}";
    all_ok(queue.send(&[serde_json::to_string(key).unwrap()], Duration::ZERO).await, 1);
    assert_eq!(serde_json::from_str::<String>(&aws.bodies("work")[0]).unwrap(), key);
}

#[tokio::test]
async fn failed_entries_are_sent_again_and_no_others() {
    let (aws, queue) = start();
    aws.inject(Trouble::Throttle.on("sqs:").chance(0.2));
    aws.inject(Trouble::ItemError("InternalError").on("sqs:").chance(0.2));
    all_ok(queue.send(&bodies(50), Duration::ZERO).await, 50);
    let mut stored = aws.bodies("work");
    stored.sort();
    assert_eq!(stored, bodies(50));
}

#[tokio::test]
async fn a_missing_queue_is_named() {
    let aws = StandIn::start();
    let queue = Sqs::new(&sdk(&aws), format!("{}/123456789012/typo", aws.url()));
    let error = queue.send(&bodies(1), Duration::ZERO).await.remove(0).unwrap_err();
    assert_eq!((error.kind, error.action), (Denied, "sqs:SendMessage"));
    assert!(error.to_string().contains("/typo: QueueDoesNotExist"), "{error}");
}
