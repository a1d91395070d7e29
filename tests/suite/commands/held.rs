use std::time::Duration;

use partition_registrar::{
    finding::{Code, Finding},
    internals::message::{Held, OwnMessage},
    model::{ObjectEvent, S3Path, TableId},
};

use super::*;
use crate::services::stand_in::Trouble;

/// 28 held messages, one of them about no object, and 2 dead letters.
struct Backlog {
    desk: Desk,
    queues: String,
}

impl Backlog {
    fn new() -> Self {
        let desk = Desk::new();
        let [work, held, dead] = ["work", "held", "dead"].map(|name| desk.aws.create_queue(name));
        for key in (0..25).map(|n| format!("t/p={n}/a.csv")).chain(["u/p=0/a.csv".to_owned()]) {
            desk.aws.put("b", &key, "PAR1");
        }
        let hold = |table: Option<&str>, code, n| {
            let object = |table| ObjectEvent::created(S3Path::new("b", format!("{table}/p={n}/a.csv")), None);
            let held = Held {
                table: table.map(|name| TableId::new("d", name)),
                finding: Finding::new(code, "It is wrong."),
                objects: table.map(object).into_iter().collect(),
                body: None,
            };
            desk.aws.send("held", &OwnMessage::Held(held).to_body());
        };
        (0..25).for_each(|n| hold(Some("t"), Code::TYPE_CONFLICT, n));
        hold(Some("t"), Code::CORRUPT_FILE, 0);
        hold(Some("u"), Code::TYPE_CONFLICT, 0);
        hold(None, Code::UNREADABLE_MESSAGE, 0);
        ["t/p=99/a.csv", "v/p=1/a.csv"].iter().for_each(|key| desk.aws.send("dead", &event(key).to_string()));
        Self {
            desk,
            queues: format!(
                "--database d --queue-url {work} --held-queue-url {held} --dead-letter-queue-url {dead}"
            ),
        }
    }

    #[track_caller]
    fn run(&self, arguments: &str, exit: i32) -> Printed {
        run(
            self.desk.command(&format!("held {arguments} {}", self.queues)).env("AWS_MAX_ATTEMPTS", "1"),
            exit,
        )
    }

    /// How many messages of the work, held and dead-letter queues a reader would get right now.
    fn visible(&self) -> [usize; 3] {
        ["work", "held", "dead"].map(|queue| self.desk.aws.receive(queue, 1000, Duration::ZERO).len())
    }
}

#[test]
fn list_groups_by_table_and_cause_and_puts_everything_back() {
    let backlog = Backlog::new();
    backlog.run("list", 1).says(&[
        "type-conflict: 25 objects in d.t",
        "corrupt-file: 1 object in d.t",
        "dead-letter: 1 object in d.v",
        "Fix: Write the file again",
        "30 messages waiting",
    ]);
    assert_eq!(backlog.visible(), [0, 28, 2]);
    for (filter, messages) in [
        ("--table T", 27),
        ("--table d.u", 1),
        ("--code type-conflict", 26),
        ("--code dead-letter --table t", 1),
    ] {
        assert_eq!(backlog.run(&format!("list {filter} --json"), 1).json()["messages"], messages, "{filter}");
    }
    backlog.run("list --table other", 0).says(&["No message matches"]);
}

#[test]
fn retry_moves_only_what_was_chosen() {
    let backlog = Backlog::new();
    backlog.run("retry --table t --dry-run", 0).says(&["Would retry 27 messages"]);
    assert_eq!(backlog.visible(), [0, 28, 2]);
    backlog.run("retry --table t", 0).says(&["Retried 27 messages"]);
    assert_eq!(backlog.visible(), [27, 2, 1]);
    assert!(backlog.desk.aws.bodies("work").contains(&event("t/p=99/a.csv").to_string()));
    backlog.run("retry", 1).says(&["Retried 2 messages", "Left 1 message"]);
    assert_eq!(backlog.visible(), [29, 1, 0]);
}

#[test]
fn dismiss_deletes_only_what_was_chosen() {
    let backlog = Backlog::new();
    backlog.run("dismiss --all --dry-run", 0).says(&["Would dismiss 30 messages"]);
    backlog.run("dismiss --table t --code type-conflict", 0).says(&["Dismissed 25 messages"]);
    assert_eq!(backlog.visible(), [0, 3, 2]);
    backlog.run("dismiss --all", 0);
    backlog.run("list", 0).says(&["No message is waiting"]);
    assert!(backlog.desk.aws.bodies("held").is_empty());
}

#[test]
fn no_fault_loses_a_message() {
    for (rule, visible) in [
        (Trouble::Deny.on("sqs:SendMessage"), [0, 28, 2]),
        (Trouble::ItemError("InternalError").on("sqs:SendMessage").times(4), [25, 5, 0]),
        (Trouble::Deny.on("sqs:DeleteMessage"), [29, 28, 2]),
        (Trouble::Deny.on("sqs:ReceiveMessage").at("dead"), [27, 1, 2]),
    ] {
        let backlog = Backlog::new();
        backlog.desk.aws.inject(rule.clone());
        backlog.run("retry", 2).complains(&["sqs:"]);
        assert_eq!(backlog.visible(), visible, "{rule:?}");
    }
}

#[test]
fn a_corrected_file_is_registered_on_retry() {
    let desk = Desk::new();
    let queues = format!(
        "--queue-url {} --held-queue-url {}",
        desk.aws.create_queue("work"),
        desk.aws.create_queue("held")
    );
    desk.aws.put("b", "t/p=1/a.json", "[{\"a\":1},{\"a\":2}]");
    desk.announce("e.json", "t/p=1/a.json");
    desk.run(&format!("invoke e.json --database d {queues}"), 1);
    desk.aws.put("b", "t/p=1/a.json", "{\"a\":1}\n{\"a\":2}\n");
    desk.run(&format!("held retry --code json-framing {queues}"), 0);

    let record = json!({ "eventSource": "aws:sqs", "messageId": "m", "body": desk.aws.bodies("work")[0] });
    desk.write("e.json", json!({ "Records": [record] }).to_string());
    assert_eq!(desk.json("invoke e.json --database d", 0)["replies"], json!([{ "batchItemFailures": [] }]));
    assert_eq!(desk.aws.partition_count("d", "t"), 1);
}

#[test]
fn list_clears_what_is_gone_or_registered_and_keeps_the_rest() {
    let desk = Desk::new();
    let options = format!("--database d --held-queue-url {}", desk.aws.create_queue("held"));
    let invoke = |key: &str, exit| {
        desk.announce("event.json", key);
        desk.run(&format!("invoke event.json {options}"), exit);
    };
    desk.aws.put("b", "t/p=0/a.csv", GOOD);
    invoke("t/p=0/a.csv", 0);
    // The last one's fault lies past its sample, in a partition that is registered.
    let rows = format!("1,{}\n", "a".repeat(997)).repeat(1500);
    let late = format!("id,name\n{rows}six,flo\n{rows}{rows}");
    let files =
        ["p=removed/a", "p=registered/a", "p=fixed/a", "p=wrong/a"].map(|key| (key, CONFLICTING.to_owned()));
    for (key, content) in files.into_iter().chain([("p=0/late", late)]) {
        desk.aws.put("b", &format!("t/{key}.csv"), content);
        invoke(&format!("t/{key}.csv"), 1);
    }
    desk.aws.remove("b", "t/p=removed/a.csv");
    desk.aws.put("b", "t/p=fixed/a.csv", GOOD);
    desk.aws.put("b", "t/p=registered/a.csv", GOOD);
    invoke("t/p=registered/a.csv", 0);

    let list = |more: &str| desk.run(&format!("held list {options} {more}"), 1);
    list("--no-check").says(&["5 messages waiting"]);
    list("--dry-run").says(&["Would clear 2 messages", "3 messages waiting"]);
    desk.aws.inject(Trouble::Deny.on("s3:GetObject"));
    list("").says(&["5 messages waiting"]);
    desk.aws.heal();
    list("").says(&["Cleared 2 messages", "1 object would pass now", "p=0/late.csv", "p=wrong/a.csv"]);
    assert_eq!((desk.aws.bodies("held").len(), desk.aws.partition_count("d", "t")), (3, 2));
}
