//! A table follows its files once none of the old schema remains.

use partition_registrar::report::Verdict;

use super::{files::parquet, lake::Lake};

const OLD: &str = "sku,price\na,1.5\n";
const NEW: &str = "sku,qty,price\na,7,1.5\n";

#[tokio::test]
async fn the_only_file_is_replaced() {
    for key in ["t/stock.csv", "t/p=1/stock.csv"] {
        let lake = Lake::new("");
        lake.registers(key, OLD).await;
        lake.edit("t", |table| table.descriptor.columns[1].comment = Some("In euros".into())).await;
        assert_eq!(lake.registers(key, NEW).await, ["table-redefined"]);
        assert_eq!(lake.columns("t").await, "sku:string qty:bigint price:double");
        assert_eq!(lake.table("t").await.descriptor.columns[2].comment.as_deref(), Some("In euros"));
    }
}

#[tokio::test]
async fn every_partition_follows_a_new_type_once_the_last_old_file_is_gone() {
    let (lake, new) = (Lake::new(""), parquet("optional binary v (STRING);"));
    for value in 1..=3 {
        lake.registers(&format!("t/p={value}/old.parquet"), parquet("optional int64 v;")).await;
    }
    lake.delete("t/p=1/old.parquet");
    lake.delete("t/p=2/old.parquet");
    assert!(lake.holds("t/p=1/new.parquet", &new, "type-conflict").await.fix.contains("--redefine"));
    lake.delete("t/p=3/old.parquet");
    lake.put("t/p=2/new.parquet", &new);
    lake.registers("t/p=1/new.parquet", &new).await;
    assert_eq!(lake.partition_columns("t").await, ["v:string"; 3]);
}

#[tokio::test]
async fn a_table_does_not_follow_at_the_cost_of_what_a_person_chose() {
    type Edit = fn(&mut partition_registrar::model::Table);
    let edits: [(&str, Edit); 3] = [
        ("", |table| table.descriptor.columns[1].ty = "decimal(9,2)".into()),
        ("", |table| table.descriptor.columns[1].comment = Some("In euros".into())),
        (r#"on_schema_change = "add-columns""#, |_| {}),
    ];
    for (settings, edit) in edits {
        let lake = Lake::new(settings);
        lake.registers("t/stock.csv", OLD).await;
        lake.edit("t", edit).await;
        lake.holds("t/stock.csv", "qty,sku\n7,a\n", "columns-moved").await;
    }
}

#[tokio::test]
async fn new_files_that_disagree_or_are_too_many_to_check_stay_held() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", OLD).await;
    lake.put("t/p=2/a.csv", "price,sku\n1.5,a\n");
    lake.holds("t/p=1/a.csv", NEW, "columns-moved").await;

    let report = lake.process((0..201).map(|n| lake.put(&format!("t/p={n}/a.csv"), NEW))).await;
    assert_eq!(report.count(Verdict::Held), 201);
}
