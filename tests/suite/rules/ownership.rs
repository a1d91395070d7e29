//! What a person wrote in the catalog stays.

use partition_registrar::{internals::plan::Owner, model::Column};

use super::lake::{Lake, id};

const RULES: [&str; 4] = ["evolve", "add-columns", "update", "log"];

#[tokio::test]
async fn a_corrected_type_survives_every_rule() {
    for rule in RULES {
        let lake = Lake::new(&format!("on_schema_change = {rule:?}"));
        lake.registers("t/p=1/a.json", r#"{"n":1,"s":{"m":1,"ours":1}}"#).await;
        lake.edit("t", |table| {
            table.descriptor.columns =
                vec![Column::new("n", "int"), Column::new("s", "struct<m:int,ours:bigint>")].into()
        })
        .await;
        for file in [r#"{"n":5000000000}"#, r#"{"n":"x"}"#, r#"{"s":{"m":1.5}}"#, r#"{"s":"x"}"#] {
            lake.holds("t/p=2/a.json", file, "type-conflict").await;
        }
    }
}

#[tokio::test]
async fn a_dropped_column_or_field_stays_dropped_while_others_evolve() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"s":{"a":1,"secret":"x"},"gone":"x"}"#).await;
    lake.edit("t", |table| table.descriptor.columns = vec![Column::new("s", "struct<a:bigint>")].into())
        .await;
    lake.registers("t/p=2/a.json", r#"{"s":{"a":1,"secret":"x","b":true},"gone":"x","new":1}"#).await;
    assert_eq!(lake.partition_columns("t").await, ["s:struct<a:bigint,b:boolean> new:bigint"; 2]);
}

#[tokio::test]
async fn csv_columns_keep_the_names_and_the_end_that_a_person_gave_them() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "a,b,c\n1,2,3\n").await;
    lake.edit("t", |table| {
        table.descriptor.columns = vec![Column::new("a", "bigint"), Column::new("better", "bigint")].into()
    })
    .await;
    assert_eq!(lake.registers("t/p=2/a.csv", "a,b,c,d\n1,2,3,4\n").await, ["column-not-added"]);
    assert_eq!(lake.columns("t").await, "a:bigint better:bigint");
}

#[tokio::test]
async fn new_partitions_follow_an_edit_and_a_repair_mends_the_old() {
    let (lake, file) = (Lake::new(""), "k,at\nx,2024-01-31 10:00:00\n");
    lake.registers("t/p=1/a.csv", file).await;
    lake.registers("t/p=2/a.csv", file).await;
    lake.edit("t", |table| table.descriptor.columns[1].ty = "timestamp".into()).await;
    lake.registers("t/p=3/a.csv", file).await;
    lake.registers("t/p=2/b.csv", file).await;
    assert_eq!(
        lake.partition_columns("t").await,
        ["k:string at:string", "k:string at:timestamp", "k:string at:timestamp"]
    );
    lake.registrar.sync_partitions(&id("t")).await.unwrap();
    assert_eq!(lake.partition_columns("t").await, ["k:string at:timestamp"; 3]);
}

#[tokio::test]
async fn a_crawlers_table_gains_columns_and_nothing_else() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,a\nx,1\n").await;
    lake.disown("t", &[("UPDATED_BY_CRAWLER", "nightly")]).await;
    lake.registers("t/p=2/a.csv", "k,a,b\nx,1,2\n").await;
    lake.holds("t/p=3/a.csv", "k,a\nx,1.5\n", "type-conflict").await;
    assert_eq!(
        (lake.columns("t").await, Owner::of(&lake.table("t").await)),
        ("k:string a:bigint b:bigint".into(), Owner::Crawler)
    );
}

#[tokio::test]
async fn anyone_elses_table_only_gains_partitions_until_it_is_named_or_adopted() {
    let mut lake = Lake::new(r#"on_schema_change = "evolve""#);
    lake.registers("t/p=1/a.json", r#"{"a":1}"#).await;
    lake.disown("t", &[("team", "sales")]).await;
    let before = lake.table("t").await;
    assert_eq!(lake.registers("t/p=2/a.json", r#"{"a":1,"b":1}"#).await, ["column-not-added"]);
    assert_eq!(lake.process([lake.delete("t/p=1/a.json")]).await.changes, []);
    assert_eq!(lake.table("t").await, before);

    lake.edit("t", |table| table.descriptor.columns[0].ty = "double".into()).await;
    lake.holds("t/p=2/b.json", r#"{"a":1.5}"#, "stale-partition").await;

    lake.configure("[[source]]\nprefix = \"s3://b/t/\"\ntable = \"t\"\non_schema_change = \"add-columns\"");
    lake.registers("t/p=2/b.json", r#"{"a":1.5,"b":1}"#).await;
    assert_eq!(
        (lake.columns("t").await, Owner::of(&lake.table("t").await)),
        ("a:double b:bigint".into(), Owner::Other)
    );

    lake.configure("");
    assert!(lake.registrar.adopt(&id("t"), false).await.unwrap().is_some());
    assert!(lake.registrar.adopt(&id("t"), false).await.unwrap().is_none());
    lake.registers("t/p=3/a.json", r#"{"b":1.5}"#).await;
    assert_eq!(
        (lake.columns("t").await, &*lake.table("t").await.parameters["team"]),
        ("a:double b:double".into(), "sales")
    );
}

#[tokio::test]
async fn a_hand_made_table_may_name_its_columns_as_it_likes() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,a\nx,1\n").await;
    lake.edit("t", |table| {
        table.descriptor.columns =
            vec![Column::new("key", "varchar(9)"), Column::new("amount", "decimal(9,2)")].into()
    })
    .await;
    lake.disown("t", &[("projection.enabled", "true")]).await;
    assert_eq!(
        lake.registers("t/p=2/a.csv", "k,a\nx,1.5\n").await,
        ["header-differs", "header-differs", "partition-projection"]
    );
}

#[tokio::test]
async fn a_dropped_partition_comes_back_with_the_next_file() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"a":1}"#).await;
    lake.catalog.delete_partitions(&id("t"), &[vec!["1".into()]]).await;
    lake.registers("t/p=1/b.json", r#"{"a":1}"#).await;
    assert_eq!(lake.partition_values("t").await, ["1"]);
}
