use std::{process::Stdio, time::Duration};

use partition_registrar::internals::message::OwnMessage;

use super::*;
use crate::services::stand_in::Trouble;

#[test]
fn every_way_to_name_a_folder_gives_the_same_location() {
    let desk = Desk::with_samples();
    for (arguments, partitions) in [
        ("sample-lake", 9),
        ("sample-lake/sample-lake/", 9),
        ("sample-lake/sample-lake/orders", 9),
        ("sample-lake/sample-lake/orders/dt=2024-05-02", 1),
        ("--lake sample-lake", 9),
        ("--lake sample-lake sample-lake", 9),
        ("--lake sample-lake s3://sample-lake/orders sample-lake/sample-lake/orders/dt=2024-05-02", 9),
    ] {
        let result = desk.json(&format!("backfill {arguments} --dry-run"), 0);
        let orders = result["tables"]
            .as_array()
            .unwrap()
            .iter()
            .find(|table| table["table"]["name"] == "orders")
            .unwrap();
        assert_eq!(orders["after"]["descriptor"]["location"], "s3://sample-lake/orders/", "{arguments}");
        assert_eq!(orders["partitions_created"]["count"], partitions, "{arguments}");
    }
    desk.run("backfill --lake sample-lake s3://sample-lake/order", 2)
        .complains(&["no objects under s3://sample-lake/order/"]);
}

#[test]
fn a_dry_run_groups_holds_by_table_and_code_with_their_fixes() {
    let desk = Desk::new();
    desk.land("t/p=0/a.csv", GOOD);
    desk.run("backfill --lake lake", 0);
    for n in 1..=5 {
        desk.land(&format!("t/p={n}/a.csv"), CONFLICTING);
        desk.land(&format!("t/p={n}/_SUCCESS"), "");
        desk.land(&format!("u/p={n}/a.json"), "[{\"a\":1},{\"a\":2}]");
    }
    let printed = desk.run("backfill --lake lake --dry-run", 1);
    printed.says(&[
        "held type-conflict: 5 objects in lake.t",
        "held json-framing: 5 objects in lake.u",
        "and 2 more",
    ]);
    printed.says(&["16 objects listed: 1 registered, 5 ignored, 10 held"]);
    let groups = desk.json("backfill --lake lake --dry-run --examples 9", 1)["findings"].take();
    let conflict = groups.as_array().unwrap().iter().find(|group| group["code"] == "type-conflict").unwrap();
    assert_eq!(conflict["examples"].as_array().unwrap().len(), 5);
    assert!(conflict["findings"][0]["fix"].as_str().unwrap().contains("types"));
}

#[test]
fn key_order_decides_which_folder_gets_the_plain_name() {
    let desk = Desk::new();
    for folder in ["dev", "prod", "test"] {
        desk.aws.put("b", &format!("{folder}/orders/p=1/a.csv"), GOOD);
    }
    desk.aws.inject(Trouble::Delay(Duration::from_millis(200)).on("s3:GetObject").at("dev/"));
    desk.run("backfill s3://b --database d", 0);
    for (name, folder) in [("orders", "dev"), ("prod_orders", "prod"), ("test_orders", "test")] {
        let table = desk.aws.table("d", name).unwrap();
        assert_eq!(table["StorageDescriptor"]["Location"], format!("s3://b/{folder}/orders/"));
    }
}

#[test]
fn small_folders_behind_a_large_one_cost_a_call_for_a_thousand_keys() {
    let desk = Desk::new();
    (0..1000).for_each(|n| desk.aws.put("b", &format!("t/a/_{n}"), ""));
    (0..20_000).for_each(|n| desk.aws.put("b", &format!("t/b{n}/_SUCCESS"), ""));
    assert_eq!(desk.json("backfill s3://b --database d", 0)["listed"], 21_000);
    assert!((21..=26).contains(&desk.aws.count("s3:ListBucket")), "{:?}", desk.aws.take_counts());
}

#[test]
fn the_report_of_a_large_lake_is_short_and_ends_with_what_needs_action() {
    let desk = Desk::new();
    for n in 0..30 {
        desk.land(&format!("t{n:02}/p=1/a.csv"), "id,amount\n1,2\n\n3,4\n");
        desk.land(&format!("t{n:02}/p=1/_SUCCESS"), "");
        if n % 3 == 0 {
            desk.land(&format!("t{n:02}/q=2/a.csv"), GOOD);
        }
    }
    desk.land("u/p=1/a.parquet", "PAR1\0\0\0\0\0\0\0\0\0\0\0\0");
    let verbose = desk.run("backfill --lake lake --dry-run --verbose", 1);
    verbose.says(&["lake.t29 (new)", "held key-mismatch: 1 object in lake.t27"]);

    let printed = desk.run("backfill --lake lake", 1);
    printed.says(&[
        "lake.t00 new csv 2 p 1 1 1",
        "and 10 more tables",
        "note blank-lines: 30 objects in 30 tables",
        "--verbose",
    ]);
    let lines: Vec<_> = printed.out.lines().collect();
    assert!(lines.len() < 50, "{}", printed.out);
    let end = lines[lines.len() - 18..].join("\n");
    for phrase in [
        "held key-mismatch: 10 objects in 10 tables",
        "held corrupt-file: 1 object in lake.u",
        "Fix:",
        "11 held",
    ] {
        assert!(end.contains(phrase), "{phrase:?} is not in\n{end}");
    }
}

#[test]
fn a_few_files_of_each_partition_can_stand_for_all() {
    let desk = Desk::new();
    (0..60).for_each(|n| {
        desk.aws.put("b", &format!("t/p={}/{n:02}.csv", n / 20), if n == 59 { WIDER } else { GOOD })
    });
    let result = desk.json("backfill s3://b/t --database d --per-partition 2", 0);
    assert_eq!((&result["listed"], &result["objects"]["registered"]), (&json!(60), &json!(6)));
    assert!(columns(&result["tables"][0]["after"]["descriptor"]["columns"]).ends_with("city:string"));
    assert_eq!(desk.aws.partition_count("d", "t"), 3);
}

#[test]
fn objects_to_retry_exit_2_and_the_next_run_takes_them() {
    let desk = Desk::new();
    ["t/p=1/a.csv", "u/p=1/a.csv", "u/p=2/a.csv"].iter().for_each(|key| desk.aws.put("b", key, GOOD));
    desk.aws.inject(Trouble::Deny.on("s3:GetObject").at("u/"));
    desk.run("backfill s3://b --database d", 2)
        .says(&["retry 2 objects: s3:GetObject on", "1 registered, 2 to retry"]);
    desk.aws.heal();
    desk.run("backfill s3://b --database d", 0);
    assert_eq!(desk.aws.partition_count("d", "u"), 2);

    desk.aws.take_calls();
    desk.run("backfill s3://b --database d", 0).says(&["is unchanged"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
}

#[test]
fn redefine_is_the_way_out_of_a_wrong_first_guess() {
    let desk = Desk::new();
    // Under `evolve`, a table this small would follow its new files by itself.
    desk.write("registrar.toml", "[[source]]\nprefix = \"s3://b/\"\non_schema_change = \"add-columns\"\n");
    desk.land("t/p=1/a.csv", "note,by\ntest upload,ann\n");
    desk.land("u/p=1/a.csv", GOOD);
    desk.run("backfill --lake lake", 0);
    desk.land("t/p=1/a.csv", GOOD);
    desk.land("t/p=2/a.csv", GOOD);
    desk.run("backfill --lake lake --config registrar.toml", 1);

    desk.run("backfill --lake lake --redefine", 2).complains(&["both lake.t and lake.u"]);
    desk.run("backfill --lake lake s3://b/t --redefine --dry-run", 0)
        .says(&["- column note string", "+ column id bigint"]);
    assert_eq!(columns(&desk.table()["descriptor"]["columns"]), "note:string by:string");
    // Files outside the folder that served as evidence are registered too.
    desk.run("backfill --lake lake s3://b/t/p=1 --redefine", 0);
    let table = desk.table();
    assert_eq!(
        (columns(&table["descriptor"]["columns"]).as_str(), &table["partition_count"]),
        ("id:bigint name:string", &json!(2))
    );
    desk.run("audit --lake lake", 0);

    desk.run("adopt t --release --lake lake", 0);
    desk.run("backfill --lake lake s3://b/t --redefine", 2).complains(&["registrar adopt"]);
}

#[test]
fn enqueue_sends_every_data_key_once_and_reads_none() {
    let desk = Desk::new();
    let keys: Vec<_> = (0..95).map(|n| format!("t/p={n:02}/a.csv")).collect();
    keys.iter().map(String::as_str).chain(["t/_SUCCESS"]).for_each(|key| desk.aws.put("b", key, GOOD));
    let enqueue = format!("backfill s3://b --enqueue --queue-url {}", desk.aws.create_queue("work"));

    desk.run(&format!("{enqueue} --dry-run"), 0).says(&["Would send 95 objects"]);
    assert!(desk.aws.bodies("work").is_empty());
    desk.run(&enqueue, 0).says(&["Sent 95 objects to the work queue in 10 messages"]);
    let objects = desk.aws.bodies("work").into_iter().flat_map(|body| match OwnMessage::from_body(&body) {
        Ok(OwnMessage::Objects { objects }) => objects,
        other => panic!("{other:?}"),
    });
    let mut sent: Vec<_> = objects.map(|object| object.path.key).collect();
    sent.sort();
    assert_eq!(sent, keys);
    assert_eq!(desk.aws.count("s3:GetObject") + desk.aws.count("glue:GetTable"), 0);

    desk.aws.inject(Trouble::Deny.on("sqs:SendMessage"));
    desk.run(&enqueue, 2).complains(&["sqs:SendMessage"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_finishes_the_batch_and_says_where_to_resume() {
    let desk = Desk::new();
    let content = |n| if n % 100 == 0 { GOOD } else { "" };
    (0..3000).for_each(|n| desk.aws.put("b", &format!("t/p={:02}/{n:04}.csv", n / 100), content(n)));
    let backfill = "backfill s3://b --database d --json";
    // The first batch runs alone, and waits here for long enough that the signal arrives during it.
    desk.aws.inject(Trouble::Delay(Duration::from_secs(2)).on("glue:CreateTable").times(1));
    let child = desk.command(backfill).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while desk.aws.count("s3:GetObject") == 0 {
        std::thread::sleep(Duration::from_millis(10));
    }
    run(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]), 0);

    let printed = Printed::of(child.wait_with_output().unwrap(), 2);
    printed.complains(&["interrupted after 1,000 objects", "--start-after 's3://b/t/p=09/0999.csv'"]);
    assert_eq!(desk.aws.partition_count("d", "t"), 10);
    let reached = printed.json()["reached"].take();
    let rest = desk.run(&format!("{backfill} --start-after {}", reached.as_str().unwrap()), 0).json();
    assert_eq!((&rest["listed"], desk.aws.partition_count("d", "t")), (&json!(2000), 30));
}
