//! Objects in Intelligent-Tiering and Glacier.

use std::time::Duration;

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Large enough for Intelligent-Tiering to move, unless `small`.
fn put_tiered(desk: &Desk, key: &str, days: u32, small: bool) {
    desk.aws.put("b", key, format!("id,name\n{}", "1,ann\n".repeat(if small { 1 } else { 25_000 })));
    desk.aws.set_storage_class("b", key, "INTELLIGENT_TIERING");
    desk.aws.set_age("b", key, DAY * days);
}

/// The keys that were read since the last look.
fn reads(desk: &Desk) -> Vec<String> {
    let calls = desk.aws.take_calls().into_iter().filter(|call| call.action == "s3:GetObject");
    let keys: std::collections::BTreeSet<_> = calls.map(|call| call.resource.replace("b/t/", "")).collect();
    keys.into_iter().collect()
}

#[test]
fn cold_objects_in_registered_partitions_stay_unread_unless_asked() {
    let desk = Desk::new();
    put_tiered(&desk, "t/p=1/cold.csv", 40, false);
    put_tiered(&desk, "t/p=2/recent.csv", 20, false);
    put_tiered(&desk, "t/p=2/small.csv", 40, true);
    desk.run("backfill s3://b --database d", 0).says(&["warmed 1 object (150.01 kB)"]);
    assert_eq!(desk.aws.partition_count("d", "t"), 2);
    desk.aws.take_calls();

    for command in ["backfill", "backfill --dry-run", "audit", "audit --repair"] {
        desk.run(&format!("{command} s3://b --database d"), 0).says(&["unread 1 object", "--read-cold"]);
        assert_eq!(reads(&desk), ["p=2/recent.csv", "p=2/small.csv"], "{command}");
    }
    let enqueue =
        format!("backfill s3://b --database d --enqueue --queue-url {}", desk.aws.create_queue("work"));
    desk.run(&enqueue, 0).says(&["unread 1 object", "Sent 2 objects"]);

    assert_eq!(desk.json("audit s3://b --database d --read-cold", 0)["cold"]["warmed"]["objects"], 1);
    assert_eq!(reads(&desk).len(), 3);
}

#[test]
fn a_dry_run_reads_one_cold_file_of_a_new_partition_and_says_what_the_rest_will_cost() {
    let desk = Desk::new();
    ["p=1/a", "p=1/b", "p=1/c", "p=2/a"]
        .iter()
        .for_each(|key| put_tiered(&desk, &format!("t/{key}.csv"), 99, false));
    desk.run("backfill s3://b --database d --dry-run", 0).says(&["warmed 2 objects", "would warm 2 objects"]);
    assert_eq!(reads(&desk), ["p=1/a.csv", "p=2/a.csv"]);
    desk.run("backfill s3://b --database d", 0).says(&["warmed 4 objects", "4 registered"]);
}

#[test]
fn objects_in_glacier_are_normal() {
    let desk = Desk::new();
    ["p=1/a", "p=2/a", "p=2/b"].iter().for_each(|key| desk.aws.put("b", &format!("t/{key}.csv"), GOOD));
    desk.run("backfill s3://b --database d", 0);
    desk.aws.put("b", "t/p=0/a.csv", GOOD);
    ["p=0/a", "p=1/a", "p=2/a"].iter().for_each(|key| desk.aws.archive("b", &format!("t/{key}.csv")));
    desk.aws.take_calls();

    desk.run("audit s3://b --database d", 0).says(&["archived 3 objects", "no drift"]);
    assert_eq!(reads(&desk), ["p=2/b.csv"]);
    desk.run("backfill s3://b --database d", 0).says(&["is unchanged"]);
    // The archive tiers of Intelligent-Tiering show only in the answer to a read, as these now do.
    desk.run("audit s3://b --database d --read-cold", 0).says(&["no drift"]);
    desk.run("doctor s3://b/t --database d --json", 1).says(&["p=2/b.csv can be read"]);
}
