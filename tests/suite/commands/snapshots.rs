//! The main outputs in full, as text and as `--json`. `INSTA_UPDATE=always cargo test snapshots` accepts a change.

use super::*;

/// Snapshots the JSON of a dry run, if the command writes, and then the text of the real run.
#[track_caller]
fn snapshot(desk: &Desk, name: &str, arguments: &str, exit: i32) {
    let json = desk.run(&format!("{arguments} --json --dry-run"), exit).out;
    let text = desk.run(arguments, exit).out;
    // The stored format has tests of its own, and the stand-in's port differs in every run.
    let filters =
        vec![(r#""registrar\.record": ".*""#, r#""registrar.record": "…""#), (r"http://\S+", "URL")];
    insta::with_settings!({ filters => filters, omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, format!("$ registrar {arguments}\n{text}\n$ … --json --dry-run\n{json}"));
    });
}

#[test]
fn the_sample_lake() {
    let desk = Desk::with_samples();
    for (name, arguments) in [
        ("invoke", "invoke events/s3-put.json"),
        ("explain", "explain s3://sample-lake/clicks/2024/05/03/clicks.json"),
        ("inspect", "inspect sample-lake/sample-lake/orders/dt=2024-05-09/orders.csv --table orders"),
        ("backfill", "backfill s3://sample-lake/stock"),
        ("show", "show"),
        ("show_table", "show stock"),
        ("show_ddl", "show orders --ddl"),
        ("adopt", "adopt stock --release"),
        ("doctor", "doctor"),
    ] {
        snapshot(&desk, name, &format!("{arguments} --lake sample-lake"), 0);
    }
}

#[test]
fn a_lake_with_drift_and_a_bad_file() {
    let desk = Desk::new();
    desk.land("t/p=1/a.csv", GOOD);
    desk.run("backfill --lake lake", 0);
    desk.land("t/p=2/a.csv", WIDER);
    desk.land("t/p=2/_SUCCESS", "");
    desk.land("t/q=3/a.csv", GOOD);
    snapshot(&desk, "audit", "audit --lake lake", 1);
    snapshot(&desk, "backfill_with_a_hold", "backfill --lake lake", 1);
}

#[test]
fn the_held_queue() {
    let desk = Desk::new();
    desk.aws.put("b", "t/p=1/a.parquet", "PAR1\0\0\0\0\0\0\0\0\0\0\0\0");
    desk.announce("event.json", "t/p=1/a.parquet");
    let queue = format!("--database d --held-queue-url {}", desk.aws.create_queue("held"));
    desk.run(&format!("invoke event.json {queue}"), 1);
    snapshot(&desk, "held", &format!("held list {queue}"), 1);
}
