use partition_registrar::{
    event::{Content, Disposition, Envelope, Invocation, InvocationError},
    internals::message::{Cascade, FollowUp, Held, OwnMessage},
    model::{ObjectEvent, TableId},
};
use serde_json::{Value, json};

use super::{path, repository_file};

pub fn record(name: &str, key: &str) -> Value {
    json!({"eventName": name, "s3": {"bucket": {"name": "lake"}, "object": {"key": key}}})
}

pub fn notification(key: &str) -> Value {
    json!({"Records": [record("ObjectCreated:Put", key)]})
}

pub fn event_bridge(kind: &str, key: &str) -> Value {
    json!({"detail-type": kind, "detail": {"bucket": {"name": "lake"}, "object": {"key": key}}})
}

pub fn sqs(bodies: &[Value]) -> Value {
    let record =
        |(id, body): (usize, &Value)| json!({"messageId": format!("m{id}"), "body": body.to_string()});
    json!({"Records": bodies.iter().enumerate().map(record).collect::<Vec<_>>()})
}

pub fn batch(key: &str) -> Value {
    json!({"invocationSchemaVersion": "2.0", "invocationId": "i", "tasks": [{"taskId": "t", "s3Bucket": "lake", "s3Key": key}]})
}

/// Each object as `Change key`, and each other message by its kind.
pub fn contents(payload: &str) -> String {
    let describe = |content: &Content| match content {
        Content::Objects(objects) => {
            objects.iter().map(|o| format!("{:?} {}", o.change, o.path.key)).collect()
        }
        Content::FollowUp(_) => vec!["follow-up".to_owned()],
        Content::Unreadable { .. } => vec!["unreadable".to_owned()],
    };
    Invocation::parse(payload)
        .messages
        .iter()
        .flat_map(|m| describe(&m.content))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn every_sample_names_its_own_day() {
    let days = "s3-put sqs-s3 sns sqs-sns sqs-sns-raw eventbridge sqs-eventbridge batch-operations-1 batch-operations-2";
    let object = |change, day| format!("{change} orders/dt=2024-05-0{day}/orders.csv");
    let mut samples: Vec<_> =
        days.split(' ').zip(1..).map(|(name, day)| (name, object("Created", day))).collect();
    samples.extend(["s3-delete", "eventbridge-expired"].map(|name| (name, object("Removed", 1))));
    samples.push(("sqs-test-event", String::new()));
    for (name, expected) in samples {
        let payload = repository_file(&format!("events/{name}.json"));
        assert_eq!(contents(&payload), expected, "{name}");
        assert_eq!(Invocation::parse(&payload).envelope == Envelope::Sqs, name.starts_with("sqs"), "{name}");
    }
}

#[test]
#[rustfmt::skip]
fn events_are_read_directly_and_from_a_queue() {
    let named = |name| json!({"Records": [record(name, "k")]});
    for (event, expected) in [
        (notification("t/dt%3D1/topic%2B0%2B0+x.json"), "Created t/dt=1/topic+0+0 x.json"),
        (notification("t%2Fp%3D10%253A00%2F%C3%A9%"), "Created t/p=10%3A00/é%"),
        (event_bridge("Object Created", "a+b%20c"), "Created a+b%20c"),
        (batch("a+b%2B"), "Created a b+"),
        (json!({"Type": "Notification", "Message": event_bridge("Object Created", "a+b").to_string()}), "Created a+b"),
        (named("s3:ObjectCreated:CompleteMultipartUpload"), "Created k"),
        (named("ObjectRestore:Completed"), "Created k"),
        (named("ObjectRemoved:DeleteMarkerCreated"), "Removed k"),
        (named("LifecycleExpiration:Delete"), "Removed k"),
        (named("ObjectRestore:Post"), ""),
        (named("ObjectTagging:Delete"), ""),
        (event_bridge("Object Restore Completed", "k"), "Created k"),
        (event_bridge("Object Deleted", "k"), "Removed k"),
        (event_bridge("Object Tags Added", "k"), ""),
        (json!({"Event": "s3:TestEvent"}), ""),
        (json!({"Records": []}), ""),
        (event_bridge("AWS API Call via CloudTrail", "k"), "unreadable"),
        (notification("%FF"), "unreadable"),
        (notification(""), "unreadable"),
        (json!({"Records": [{"eventVersion": "3.0", "s3": record("", "k")["s3"]}]}), "unreadable"),
        (json!({"Records": [{"eventSource": "aws:kinesis"}]}), "unreadable"),
        (json!({"Type": "SubscriptionConfirmation", "Message": "Visit the address."}), "unreadable"),
        (json!({"Records": 1}), "unreadable"),
        (json!({"registrar": 2}), "unreadable"),
        (json!({}), "unreadable"),
        (json!([]), "unreadable"),
        (json!(null), "unreadable"),
    ] {
        assert_eq!(contents(&event.to_string()), expected, "{event}");
        assert_eq!(contents(&sqs(std::slice::from_ref(&event)).to_string()), expected, "{event}");
    }
}

#[test]
fn size_and_time_are_hints() {
    for (size, time, expected) in
        [(json!(7), "1970-01-01T00:00:01.5Z", (Some(7), Some(1500))), (json!("7"), "now", (None, None))]
    {
        let mut event = notification("k");
        (event["Records"][0]["s3"]["object"]["size"], event["Records"][0]["eventTime"]) = (size, time.into());
        let Content::Objects(objects) = Content::parse(&event.to_string()) else { panic!("{event}") };
        assert_eq!((objects[0].size, objects[0].time_ms), expected);
    }
}

#[test]
fn a_bad_record_is_kept_and_costs_the_others_nothing() {
    let mixed =
        json!({"Records": [record("ObjectCreated:Put", "a"), {"s3": 7}, record("ObjectCreated:Put", "b")]});
    assert_eq!(contents(&mixed.to_string()), "Created a, Created b, unreadable");
    let body = |content: Content| match content {
        Content::Unreadable { body, .. } => body,
        other => panic!("{other:?}"),
    };
    assert_eq!(body(Content::parse_parts(&mixed.to_string()).remove(1)), r#"{"Records":[{"s3":7}]}"#);
    assert_eq!(body(Content::parse(&mixed.to_string())), mixed.to_string());

    let mut payload = sqs(&[mixed, json!(0), notification("c")]);
    payload["Records"][1]["body"] = json!({"not": "text"});
    let invocation = Invocation::parse(&payload.to_string());
    assert_eq!(
        invocation.messages.iter().map(|m| m.id.as_str()).collect::<Vec<_>>(),
        ["m0", "m0", "m1", "m2"]
    );
    let failed = || Disposition::Failed("x".into());
    assert_eq!(
        invocation.reply(&[failed(), Disposition::Held("x".into()), failed(), Disposition::Done]),
        Ok(json!({"batchItemFailures": [{"itemIdentifier": "m0"}, {"itemIdentifier": "m1"}]}))
    );
}

#[test]
fn our_own_messages_come_back_as_work() {
    let objects = vec![ObjectEvent::created(path("a+b"), None)];
    let Content::Unreadable { finding, .. } = Content::parse("?") else { panic!("readable") };
    let held =
        |objects, body| OwnMessage::Held(Held { table: None, finding: finding.clone(), objects, body });
    let carry = Cascade { table: TableId::new("d", "t"), mark: 1, is_final: false, cursor: None, hops: 0 };
    for (message, expected) in [
        (OwnMessage::Objects { objects: objects.clone() }, "Created a+b"),
        (held(objects, None), "Created a+b"),
        (held(Vec::new(), Some(notification("a+b").to_string())), "Created a b"),
        (held(Vec::new(), Some("?".into())), "unreadable"),
        (OwnMessage::FollowUp(FollowUp::Cascade(carry)), "follow-up"),
    ] {
        assert_eq!(contents(&message.to_body()), expected);
        assert_eq!(contents(&sqs(&[message.to_body().parse().unwrap()]).to_string()), expected);
    }
}

#[test]
fn each_invoker_gets_the_reply_that_it_expects() {
    let (held, failed) = (Disposition::Held("why".into()), Disposition::Failed("why".into()));
    let reply = |payload: Value, dispositions: &[&Disposition]| {
        Invocation::parse(&payload.to_string())
            .reply(&dispositions.iter().copied().cloned().collect::<Vec<_>>())
    };
    assert_eq!(reply(notification("k"), &[&Disposition::Done]), Ok(json!({})));
    assert_eq!(reply(notification("k"), &[&held]), Ok(json!({"held": "why"})));
    assert_eq!(reply(notification("k"), &[&failed]), Err(InvocationError("why".into())));
    assert_eq!(reply(sqs(&[notification("k")]), &[&held]), Ok(json!({"batchItemFailures": []})));
    assert_eq!(
        reply(sqs(&[notification("k")]), &[]),
        Ok(json!({"batchItemFailures": [{"itemIdentifier": "m0"}]}))
    );
    for (disposition, code, text) in [
        (&Disposition::Done, "Succeeded", ""),
        (&held, "PermanentFailure", "why"),
        (&failed, "TemporaryFailure", "why"),
    ] {
        let expected = json!({
            "invocationSchemaVersion": "2.0", "treatMissingKeysAs": "PermanentFailure", "invocationId": "i",
            "results": [{"taskId": "t", "resultCode": code, "resultString": text}],
        });
        assert_eq!(reply(batch("k"), &[disposition]), Ok(expected));
    }
}

#[test]
#[ignore = "needs the public corpus in REGISTRAR_CORPUS"]
fn corpus_events_give_their_objects() {
    let corpus = std::env::var("REGISTRAR_CORPUS").expect("REGISTRAR_CORPUS");
    for (file, expected) in [
        ("aws-lambda-go/s3-event.json", "Created Happy Face.jpg"),
        ("aws-lambda-go/s3-event-with-decoded.json", "Created Happy Face.jpg"),
        ("aws-lambda-go/s3-restore-event.json", "Created glacier-test.txt"),
        ("aws-lambda-go/s3-lifecycle-event.json", ""),
        ("aws-lambda-go/s3-replication-event.json", ""),
        ("aws-lambda-go/sns-event.json", "unreadable"),
        ("aws-lambda-go/sqs-event.json", "unreadable"),
        ("promtail/eventbridge-s3-event.json", "Created pizza.txt"),
        ("promtail/events/s3-test-event.json", ""),
    ] {
        let payload = std::fs::read_to_string(format!("{corpus}/s3-events/{file}")).unwrap();
        assert_eq!(contents(&payload), expected, "{file}");
    }
}
