//! `backfill --redefine` when it changes a table's partition keys.

use super::*;
use crate::services::stand_in::Trouble;

/// The table `d.t` with the key `a`, for a lake whose folders give the keys `a` and `b`.
fn table_with_too_few_keys(settings: &str) -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", format!("database = \"d\"\n[[source]]\nprefix = \"s3://b/\"\n{settings}"));
    desk.aws.put("b", "t/a=1/first.csv", GOOD);
    desk.run("backfill --config c.toml", 0);
    desk.aws.remove("b", "t/a=1/first.csv");
    ["a=1/b=x", "a=1/b=y", "a=2/b=x"]
        .iter()
        .for_each(|key| desk.aws.put("b", &format!("t/{key}/f.csv"), GOOD));
    desk.run("backfill --config c.toml", 0);
    assert_eq!(values(&desk), json!([["1"], ["2"]]));
    desk.aws.take_calls();
    desk
}

fn values(desk: &Desk) -> Value {
    each(&desk.aws.partitions("d", "t").into(), "Values")
}

const REDEFINE: &str = "backfill --config c.toml --redefine";

#[test]
fn lost_races_are_retried_and_files_in_glacier_keep_a_partition() {
    let desk = table_with_too_few_keys("");
    desk.aws.archive("b", "t/a=1/b=y/f.csv");
    desk.aws.inject(Trouble::Refuse(400, "ConcurrentModificationException").on("glue:UpdateTable").times(3));
    desk.run(REDEFINE, 0);
    assert_eq!(values(&desk), json!([["1", "x"], ["1", "y"], ["2", "x"]]));
    assert_eq!(desk.aws.partitions("d", "t")[1]["StorageDescriptor"]["Location"], "s3://b/t/a=1/b=y/");
}

#[test]
fn a_refused_write_leaves_the_partitions_as_they_were() {
    for action in ["glue:UpdateTable", "glue:BatchCreatePartition"] {
        let desk = table_with_too_few_keys("");
        desk.aws.inject(Trouble::Deny.on(action));
        desk.run(REDEFINE, 2).complains(&[action]);
        assert_eq!(values(&desk), json!([["1"], ["2"]]), "{action}");
    }
}

#[test]
fn an_indexed_table_is_refused_before_anything_is_dropped() {
    let desk = table_with_too_few_keys("partition_index = true");
    desk.run(REDEFINE, 2).complains(&["partition index", "registrar drop d.t"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
}

#[test]
fn a_partition_outside_the_table_s_location_is_not_dropped() {
    let desk = table_with_too_few_keys("");
    desk.aws.add_partitions("d", "t", [(vec!["3".to_owned()], "s3://elsewhere/t/".to_owned())]);
    desk.run(REDEFINE, 2).complains(&["s3://elsewhere/t/", "could not be registered again"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
}

#[test]
fn a_key_that_is_only_renamed_keeps_its_partitions() {
    let desk = Desk::new();
    desk.aws.put("b", "t/7/f.csv", GOOD);
    desk.run("backfill s3://b --database d", 0);
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/t/\"\nlayout = \"{batch}\"");
    desk.aws.take_calls();
    desk.run(REDEFINE, 0).says(&["+ key batch"]);
    assert_eq!((writes(&desk.aws), values(&desk)), (vec!["glue:UpdateTable".to_owned()], json!([["7"]])));
}
