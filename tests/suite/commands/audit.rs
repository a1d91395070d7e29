use super::*;

fn registered_lake() -> Desk {
    let desk = Desk::new();
    (1..=3).for_each(|n| desk.land(&format!("t/p={n}/a.csv"), GOOD));
    desk.run("backfill --lake lake", 0);
    desk
}

/// Finds exactly these kinds without writing, mends them, and then finds nothing.
#[track_caller]
fn finds_and_mends(desk: &Desk, options: &str, kinds: Value) {
    let before = desk.table();
    assert_eq!(each(&desk.json(&format!("audit --lake lake {options}"), 1)["drift"], "kind"), kinds);
    desk.run(&format!("audit --lake lake {options} --repair --dry-run"), 1)
        .says(&["Dry run: nothing was written"]);
    assert_eq!(desk.table(), before);
    assert_eq!(each(&desk.json(&format!("audit --lake lake {options} --repair"), 0)["drift"], "kind"), kinds);
    desk.run(&format!("audit --lake lake {options}"), 0).says(&["no drift"]);
}

#[test]
fn files_whose_events_were_lost() {
    let desk = registered_lake();
    desk.land("t/p=4/a.csv", WIDER);
    desk.land("u/a.csv", GOOD);
    desk.run("audit --lake lake", 1).says(&["missing-partition: 1 in lake.t", "s3://b/t/p=4/", "--repair"]);
    finds_and_mends(&desk, "", json!(["outdated-table", "missing-partition", "missing-table"]));
}

#[test]
fn a_partition_that_empties_and_fills_again() {
    let desk = registered_lake();
    fs::remove_file(desk.path("lake/b/t/p=2/a.csv")).unwrap();
    desk.land("t/p=2/_SUCCESS", "done");
    finds_and_mends(&desk, "", json!(["empty-partition"]));
    desk.run("show t --lake lake", 0).says(&["s3://b/t/p=2/ empty since 20"]);

    desk.land("t/p=2/b.csv", GOOD);
    finds_and_mends(&desk, "", json!(["marked-empty"]));
}

#[test]
fn on_delete_decides_what_an_empty_partition_means() {
    let desk = registered_lake();
    fs::remove_dir_all(desk.path("lake/b/t/p=2")).unwrap();
    for rule in ["ignore", "delete"] {
        let source =
            format!("[[source]]\nprefix = \"s3://b/\"\ninclude = [\"**.csv\"]\non_delete = \"{rule}\"");
        desk.write(format!("{rule}.toml"), source);
    }
    desk.run("audit --lake lake --config ignore.toml", 0);
    finds_and_mends(&desk, "--config delete.toml", json!(["empty-partition"]));
    assert_eq!(desk.table()["partition_count"], 2);
}

#[test]
fn an_audit_keeps_to_its_prefix() {
    let desk = registered_lake();
    fs::remove_dir_all(desk.path("lake/b/t/p=2")).unwrap();
    desk.run("audit --lake lake s3://b/t/p=1", 0).says(&["1 object with 1 partition"]);
    desk.run("audit --lake lake s3://b/t/p=2", 1).says(&["empty-partition"]);
    desk.run("audit --lake lake s3://b/typo", 2).complains(&["s3://b/typo/"]);
}

#[test]
fn pinned_types_that_the_table_lacks() {
    let desk = registered_lake();
    desk.write("c.toml", "[[source]]\nprefix = \"s3://b/\"\ntypes = { id = \"string\" }");
    finds_and_mends(&desk, "--config c.toml", json!(["unapplied-types"]));
    assert_eq!(columns(&desk.table()["descriptor"]["columns"]), "id:string name:string");
}

#[test]
fn a_partition_index_that_the_table_lacks() {
    let desk = Desk::new();
    desk.aws.put("b", "t/p=1/a.csv", GOOD);
    desk.run("backfill s3://b --database d", 0);
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/\"\npartition_index = true");
    desk.aws.take_calls();
    desk.run("audit --config c.toml", 1).says(&["missing-index: 1 in d.t"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
    desk.run("audit --config c.toml --repair", 0);
    assert_eq!(writes(&desk.aws), ["glue:CreatePartitionIndex", "glue:UpdateTable"]);
    desk.run("audit --config c.toml", 0);
}

#[test]
fn what_a_repair_cannot_mend_still_exits_1() {
    let desk = registered_lake();
    desk.land("t/p=1/b.csv", CONFLICTING);
    desk.run("audit --lake lake --repair", 1)
        .says(&["held type-conflict: 1 object in lake.t", "s3://b/t/p=1/b.csv"]);

    fs::remove_dir_all(desk.path("lake/b/t/p=1")).unwrap();
    desk.run("adopt t --release --lake lake", 0);
    desk.run("audit --lake lake --repair", 1).says(&[
        "empty-partition: 1 in lake.t, 0 mended",
        "Fix:",
        "is unchanged",
    ]);
}

#[test]
fn a_location_that_cannot_be_listed_costs_the_rest_nothing() {
    let desk = Desk::new();
    desk.aws.put("b", "t/p=1/a.csv", GOOD);
    desk.run("backfill s3://b --database d", 0);
    let partitions = [("2", "s3://closed/t/p=2/"), ("3", "s3://b/t/p=3/")];
    desk.aws.add_partitions(
        "d",
        "t",
        partitions.map(|(value, location)| (vec![value.to_owned()], location.to_owned())),
    );
    desk.run("audit s3://b --database d", 2)
        .says(&["s3:ListBucket on s3://closed/", "empty-partition: 1 in d.t"]);
}
