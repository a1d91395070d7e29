//! The commands on tables that read clean copies.

use super::{convert::rows, *};

const ARRAY: &str = "[{\"id\":1},\n{\"id\":2}]";

/// A local lake with its default copies, which the other tests of commands turn off.
fn lake() -> Desk {
    Desk { has_copies: true, ..Desk::new() }
}

/// The folder on disk of the table `t`.
fn generation(desk: &Desk) -> PathBuf {
    desk.path(desk.table()["descriptor"]["location"].as_str().unwrap().strip_prefix("s3://").unwrap())
}

fn kinds(audit: &Value) -> Value {
    each(&audit["drift"], "kind")
}

#[test]
fn a_local_lake_keeps_its_copies_beside_its_catalog() {
    let desk = lake();
    desk.land("t/p=1/a.json", ARRAY);
    desk.run("backfill --lake lake --dry-run", 0).says(&["+ column id bigint", "1 file copied, with 2 rows"]);
    assert!(!desk.path("registrar-copies").exists());

    desk.run("backfill --lake lake", 0).says(&["copies of s3://b/t/", "1 registered"]);
    let copy = generation(&desk).join("p=1/a.json.parquet");
    assert!(copy.starts_with(desk.path("registrar-copies/lake/t")));
    assert_eq!(rows(copy), ["{id: 1}", "{id: 2}"]);
    desk.run("backfill --lake lake", 0).says(&["is unchanged"]);

    desk.run("show --lake lake", 0).says(&["lake.t parquet 1 p 1 registrar copies of s3://b/t/"]);
    desk.run("explain s3://b/t/p=2/b.json --lake lake", 0).says(&[
        "root s3://b/t/",
        "copy s3://registrar-copies/lake/t/",
        "/p=2/b.json.parquet",
    ]);
    desk.run("doctor --lake lake", 0).says(&["tables that read from it: 1"]);
    desk.run("doctor --lake lake --copies none", 1).says(&["lake.t reads copies", "its new files are held"]);
    desk.run("audit --lake lake", 0).says(&["Compared 1 object with 1 partition: no drift"]);

    let folder = generation(&desk);
    desk.run("drop t --lake lake", 0);
    assert!(!folder.join("p=1/a.json.parquet").exists() && desk.path("lake/b/t/p=1/a.json").exists());
}

#[test]
fn switch_shows_its_cost_and_goes_back_only_when_that_is_safe() {
    let desk = lake();
    desk.land("t/p=1/a.csv", GOOD);
    desk.run("backfill --lake lake", 0);
    let before = desk.table();
    desk.run("switch t originals --lake lake", 0).says(&["reads originals already"]);
    desk.run("switch t copies --lake lake --copies none", 2).complains(&["copies"]);
    desk.run("switch t copies --lake lake --dry-run", 0).says(&[
        "originals 1 file (20 B)",
        "cost under $0.01",
        "read-only",
        "Would switch lake.t to copies",
    ]);
    assert_eq!(desk.table(), before);

    desk.run("switch t copies --lake lake", 0)
        .says(&["1 file copied, with 2 rows", "Switched lake.t to copies"]);
    desk.run("switch t copies --lake lake", 0).says(&["reads copies already"]);
    desk.land("t/p=2/a.csv", "id,name\n3,\"two\nlines\"\n");
    desk.run("backfill --lake lake", 0);
    desk.run("switch t originals --lake lake", 1).says(&[
        "quoted-newline",
        "s3://b/t/p=2/a.csv",
        "without --force",
    ]);
    assert_eq!(desk.table()["copies_of"], "s3://b/t/");

    desk.run("switch t originals --lake lake --force", 1).says(&["Switched lake.t to originals"]);
    assert_eq!(desk.table()["descriptor"]["location"], "s3://b/t/");
}

#[test]
fn rejected_rows_make_a_command_exit_1() {
    let desk = lake();
    desk.land("t/p=1/a.csv", GOOD);
    desk.run("backfill --lake lake", 0);
    desk.land("t/p=2/a.csv", "id,name\n5,ed\nsix,flo\n7,gus\n");
    desk.announce("event.json", "t/p=2/a.csv");
    desk.run("inspect lake/b/t/p=2/a.csv --table t --lake lake", 1)
        .says(&["rows-rejected", "2 rows with 1 set aside"]);
    desk.run("invoke event.json --lake lake --dry-run", 1).says(&["rows-rejected"]);
    desk.run("backfill --lake lake", 1).says(&["note rows-rejected: 1 object in lake.t", "and 1 rejected"]);
    assert_eq!(each(&desk.json("show --lake lake", 0)["tables"], "name"), json!(["t", "t_rejects"]));
}

#[test]
fn audit_finds_and_repairs_missing_outdated_and_orphaned_copies_and_leaves_foreign_files() {
    let desk = lake();
    ["missing", "outdated", "orphaned"]
        .iter()
        .for_each(|name| desk.land(&format!("t/p=1/{name}.json"), ARRAY));
    desk.land("t/p=1/no rows.json", "[]");
    desk.run("backfill --lake lake", 0);
    desk.run("audit --lake lake", 0).says(&["no drift"]);

    let folder = generation(&desk).join("p=1");
    fs::rename(folder.join("missing.json.parquet"), folder.join("inserted")).unwrap();
    desk.land("t/p=1/outdated.json", "[{\"id\":30}]");
    fs::remove_file(desk.path("lake/b/t/p=1/orphaned.json")).unwrap();
    let all = json!(["missing-copy", "outdated-copy", "orphaned-copy", "foreign-file"]);
    for options in ["", "--repair --dry-run"] {
        assert_eq!(kinds(&desk.json(&format!("audit --lake lake {options}"), 1)), all);
        assert!(folder.join("orphaned.json.parquet").exists());
    }

    let repair = desk.json("audit --lake lake --repair", 1);
    assert_eq!((kinds(&repair), each(&repair["drift"], "mended")), (all, json!([1, 1, 1, 0])));
    assert_eq!(rows(folder.join("outdated.json.parquet")), ["{id: 30}"]);
    assert!(folder.join("missing.json.parquet").exists() && !folder.join("orphaned.json.parquet").exists());
    fs::remove_file(folder.join("inserted")).unwrap();
    desk.run("audit --lake lake", 0);

    desk.land("t/p=1/cut.parquet", "PAR1\0\0\0\0\0\0\0\0\0\0\0\0");
    desk.run("audit --lake lake", 1).says(&["held corrupt-file: 1 object", "partition: 1 object held."]);
}

#[test]
fn whole_reads_past_the_sample() {
    let desk = Desk::new();
    let rows = format!("1,{}\n", "a".repeat(997)).repeat(1500);
    desk.aws.put("b", "t/p=1/a.csv", format!("id,name\n{rows}2.75,bob\n{rows}{rows}{rows}"));
    let id_type = || desk.aws.table("d", "t").unwrap()["StorageDescriptor"]["Columns"][0]["Type"].clone();
    desk.run("backfill s3://b --database d", 0);
    assert_eq!(id_type(), "bigint");
    desk.run("audit s3://b --database d", 0);
    assert_eq!(kinds(&desk.json("audit s3://b --database d --whole", 1))[0], "outdated-table");
    assert_eq!(id_type(), "bigint");

    let queues = format!(
        "--queue-url {} --worker-queue-url {}",
        desk.aws.create_queue("work"),
        desk.aws.create_queue("worker")
    );
    desk.run(&format!("backfill s3://b --database d --whole {queues}"), 0);
    assert_eq!((id_type(), desk.aws.bodies("worker").len()), (json!("bigint"), 1));
    desk.run(
        &format!("backfill s3://b --database d --whole --queue-url {}", desk.aws.create_queue("work")),
        0,
    );
    assert_eq!(id_type(), "double");
}

#[test]
fn with_the_worker_s_queue_commands_hand_their_work_over() {
    let desk = Desk::new();
    desk.aws.create_bucket("c");
    desk.aws.put("b", "t/p=1/a.csv", GOOD);
    desk.aws.put("b", "u/p=1/a.json", ARRAY);
    let options =
        format!("--database d --copies s3://c/ --worker-queue-url {}", desk.aws.create_queue("worker"));
    desk.run(&format!("backfill s3://b {options} --dry-run"), 0).says(&["queued 1 object", "json-framing"]);
    assert_eq!(kinds(&desk.json(&format!("audit s3://b/u {options}"), 1)), json!(["needs-copies"]));
    assert_eq!(writes(&desk.aws), [""; 0]);

    desk.run(&format!("backfill s3://b {options}"), 0).says(&["1 registered, 1 queued"]);
    desk.run(&format!("switch t copies {options}"), 0).says(&["The worker is switching d.t"]);
    desk.run("show d.t", 0).says(&["switch under way"]);
    assert_eq!(desk.aws.bodies("worker").len(), 2);

    // The worker's dead letters go back to the worker.
    let dead = desk.aws.create_queue("dead");
    desk.aws.bodies("worker").iter().for_each(|body| desk.aws.send("dead", body));
    desk.run(&format!("held list {options} --worker-dead-letter-queue-url {dead}"), 1)
        .says(&["dead-letter: 1 message in d.t", "dead-letter: 1 object in d.u"]);
    desk.run(&format!("held retry {options} --worker-dead-letter-queue-url {dead}"), 0);
    assert_eq!(desk.aws.bodies("worker").len(), 4);
}

#[test]
fn inspect_says_whether_a_file_needs_a_copy_and_shows_its_rows() {
    let desk = lake();
    desk.write("plain.csv", "id,name\n1,ann\n2,bob\n");
    desk.write("array.json", ARRAY);
    desk.write(
        "late.csv",
        format!("id,name\n{0}2.75,bob\n{0}{0}", format!("1,{}\n", "a".repeat(997)).repeat(1500)),
    );
    desk.run("inspect plain.csv --rows 1", 0).says(&["id name\n1 ann\n\n", "needs no copy"]);
    assert_eq!(columns(&desk.json("inspect late.csv", 0)["columns"]), "id:double name:string");

    let file = desk.json("inspect array.json", 1);
    assert_eq!((&file["needs_copy"], &file["held"]), (&json!(true), &json!(true)));
    assert_eq!(file["rows"], json!([{ "id": "1" }, { "id": "2" }]));
    desk.run("inspect array.json", 1).says(&["needs a copy, of 2 rows", "until `copies` is set"]);
    desk.run("inspect array.json --copies s3://c/", 0).says(&["can be registered through a copy, of 2 rows"]);
    desk.aws.put("b", "t/a.json", ARRAY);
    desk.run("inspect s3://b/t/a.json --copies s3://c/", 0).says(&["can be registered through a copy."]);
}
