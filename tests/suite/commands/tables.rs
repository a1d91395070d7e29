//! `show` and `adopt`.

use super::*;

#[test]
fn show_lists_tables_then_partitions_then_statements() {
    let desk = Desk::with_samples();
    desk.run("backfill sample-lake", 0);
    let show = |rest: &str| desk.run(&format!("show --catalog registrar.sqlite {rest}"), 0);
    show("").says(&[
        "lake.clicks json 5 year, month, day 2 registrar s3://sample-lake/clicks/",
        "lake.orders csv 6 dt 9 registrar",
        "lake.stock parquet 4 warehouse 2 registrar",
    ]);
    show("stock")
        .says(&["unit_cost decimal(8,2)", "warehouse=north s3://sample-lake/stock/warehouse=north/"]);
    assert!(
        !show("LAKE.orders --limit 2").says(&["dt=2024-05-02", "2 of 9 partitions"]).out.contains("05-03")
    );
    show("orders --ddl").says(&["CREATE EXTERNAL TABLE", ";\n\nALTER TABLE", "'2024-05-09'"]);
    show("--database other").says(&["no tables in the database other"]);
    desk.run("show order --catalog registrar.sqlite", 2).complains(&["there is no table lake.order"]);
}

#[test]
fn a_name_is_looked_for_in_every_configured_database() {
    let desk = Desk::new();
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/x/\"\n[[source]]\nprefix = \"s3://b/y/\"\ndatabase = \"e\"\n");
    ["x/t/a.csv", "y/t/a.csv", "y/u/a.csv"].iter().for_each(|key| desk.land(key, GOOD));
    desk.run("backfill --lake lake --config c.toml", 0);
    desk.run("show u --lake lake --config c.toml", 0).says(&["e.u"]);
    desk.run("show t --lake lake --config c.toml", 2).complains(&["d.t or e.t"]);
}

#[test]
fn only_an_adopted_table_evolves() {
    let desk = Desk::new();
    desk.aws.put("b", "t/p=1/a.csv", GOOD);
    desk.run("backfill s3://b --database d", 0);
    let owner = || desk.json("show d.t", 0)["tables"][0]["owner"].take();
    let width =
        || desk.aws.table("d", "t").unwrap()["StorageDescriptor"]["Columns"].as_array().unwrap().len();

    desk.run("adopt d.t --release", 0).says(&["- owner registrar", "+ owner other", "Released d.t"]);
    desk.aws.put("b", "t/p=2/a.csv", WIDER);
    desk.run("backfill s3://b --database d", 0);
    assert_eq!((owner(), width()), (json!("other"), 2));

    desk.run("adopt d.t --dry-run", 0).says(&["+ owner registrar", "Would adopt d.t"]);
    assert_eq!(owner(), "other");
    assert_eq!(each(&desk.json("adopt d.t", 0)["changes"], "change"), json!(["table-updated"]));
    desk.run("adopt d.t", 0).says(&["already"]);
    desk.run("backfill s3://b --database d", 0);
    assert_eq!((owner(), width()), (json!("registrar"), 3));
}

#[test]
fn drop_removes_only_a_table_of_ours_and_no_file() {
    let desk = Desk::new();
    ["t/p=1/a.csv", "u/p=1/a.csv"].iter().for_each(|key| desk.aws.put("b", key, GOOD));
    desk.run("backfill s3://b --database d", 0);
    desk.run("adopt d.u --release", 0);
    desk.aws.take_calls();

    desk.run("drop d.u", 2).complains(&["d.u is not the registrar's"]);
    desk.run("drop d.typo", 2).complains(&["there is no table d.typo"]);
    desk.run("drop d.t --dry-run", 0).says(&["Would drop d.t", "nothing was written"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
    desk.run("drop d.t", 0).says(&["Dropped d.t"]);
    assert_eq!(writes(&desk.aws), ["glue:DeleteTable"]);
    assert!(desk.aws.table("d", "t").is_none() && desk.aws.table("d", "u").is_some());
}

#[test]
fn a_name_that_hive_would_take_for_a_variable_gets_no_ddl() {
    let desk = Desk::new();
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/\"\n");
    desk.land("t/a.csv", "variable,n\nx,1\n");
    desk.run("backfill --lake lake --config c.toml", 0);
    // As a person could rename the column in the console.
    let catalog = rusqlite::Connection::open(desk.path("registrar.sqlite")).unwrap();
    catalog.execute("UPDATE tables SET definition = replace(definition, 'variable', '${x}')", []).unwrap();
    catalog
        .execute("UPDATE descriptors SET definition = replace(definition, 'variable', '${x}')", [])
        .unwrap();
    desk.run("show t --ddl --lake lake --config c.toml", 2).complains(&["DDL", "${x}"]);
}
