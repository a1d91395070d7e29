//! Parquet's types are physical: a partition cannot declare what its files do not store.

use super::{
    files::{parquet, parquet_without_rows},
    lake::Lake,
};

const NULL: &str = "optional int64 k; optional int32 v (UNKNOWN);";
const STRING: &str = "optional int64 k; optional binary v (STRING);";

#[tokio::test]
async fn a_null_typed_column_takes_its_type_from_other_files_in_either_order() {
    for order in [[("1", NULL), ("2", STRING)], [("2", STRING), ("1", NULL)]] {
        let lake = Lake::new("");
        for (value, fields) in order {
            lake.registers(&format!("t/p={value}/a.parquet"), parquet(fields)).await;
        }
        assert_eq!(lake.columns("t").await, "k:bigint v:string");
        assert_eq!(lake.partition_columns("t").await, ["k:bigint v:int", "k:bigint v:string"]);
    }
}

#[tokio::test]
async fn a_null_typed_field_is_declared_once_it_has_a_type() {
    let lake = Lake::new("");
    let nested = |fields| parquet(&format!("optional group s {{ {fields} }}"));
    assert_eq!(lake.registers("t/p=1/a.parquet", nested(NULL)).await, ["no-value-yet"]);
    lake.registers("t/p=2/a.parquet", nested(STRING)).await;
    assert_eq!(
        lake.partition_columns("t").await,
        ["s:struct<k:bigint,v:int>", "s:struct<k:bigint,v:string>"]
    );
}

#[tokio::test]
async fn null_typed_and_real_files_cannot_share_a_partition() {
    for (first, second, columns) in [(NULL, STRING, "k:bigint v:string"), (STRING, NULL, "k:bigint v:int")] {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.parquet", parquet(first)).await;
        lake.holds("t/p=1/b.parquet", parquet(second), "null-typed-column").await;
        lake.delete("t/p=1/a.parquet");
        lake.registers("t/p=1/b.parquet", parquet(second)).await;
        assert_eq!(lake.partition_columns("t").await, [columns]);
    }
}

#[tokio::test]
async fn a_null_typed_column_is_held_where_no_partition_can_read_it() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.parquet", parquet("optional int64 k; optional boolean v;")).await;
    lake.holds("t/p=2/a.parquet", parquet(NULL), "null-typed-column").await;
    lake.registers("flat/a.parquet", parquet(STRING)).await;
    lake.holds("flat/b.parquet", parquet(NULL), "null-typed-column").await;
    lake.registers("ints/a.parquet", parquet("optional int64 v;")).await;
    lake.registers("ints/b.parquet", parquet(NULL)).await;
}

#[tokio::test]
async fn names_are_only_lower_cased_and_what_cannot_be_declared_is_left_out() {
    let lake = Lake::new("");
    let fields = "optional int32 Order-Id; optional int32 P; optional group s { optional int32 a-b; optional int32 Ok; }";
    assert_eq!(lake.registers("t/p=1/a.parquet", parquet(fields)).await, ["column-left-out"]);
    assert_eq!(lake.columns("t").await, "order-id:int s:struct<ok:int>");
    lake.holds("t/p=2/a.parquet", parquet("optional int32 order-id; optional int32 ORDER-ID;"), "name-clash")
        .await;
}

#[tokio::test]
async fn unsigned_columns_follow_the_uint64_setting() {
    let file = parquet(
        "optional int32 a (UINT_8); optional int32 b (UINT_16); optional int32 c (UINT_32); optional int64 d (UINT_64);",
    );
    for (setting, uint64) in [("bigint", "bigint"), ("decimal", "decimal(20,0)")] {
        let lake = Lake::new(&format!("uint64 = {setting:?}"));
        assert_eq!(lake.registers("t/p=1/a.parquet", &file).await, ["uint64-column"]);
        assert_eq!(lake.columns("t").await, format!("a:smallint b:int c:bigint d:{uint64}"));
    }
}

#[tokio::test]
async fn only_widenings_that_athena_cannot_bridge_are_carried() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.parquet", parquet("optional int32 n; optional int32 d (DECIMAL(5,2));")).await;
    lake.registers("t/p=2/a.parquet", parquet("optional int64 n;")).await;
    assert_eq!(lake.partition_columns("t").await[0], "n:int d:decimal(5,2)");
    lake.registers("t/p=3/a.parquet", parquet("optional int64 d (DECIMAL(12,2));")).await;
    assert_eq!(lake.partition_columns("t").await, ["n:bigint d:decimal(12,2)"; 3]);
}

#[tokio::test]
async fn a_column_is_not_added_while_that_would_break_queries_on_null_typed_files() {
    let (mut lake, boolean) = (Lake::new(""), parquet("optional int64 k; optional boolean v;"));
    lake.registers("t/p=1/a.parquet", parquet(NULL)).await;
    let finding = lake.holds("t/p=2/a.parquet", &boolean, "null-typed-column").await;
    assert!(finding.message.contains("s3://b/t/p=1/a.parquet"), "{finding}");

    lake.put("t/p=1/a.parquet", &boolean);
    lake.configure(r#"types = { v = "boolean" }"#);
    lake.registers("t/p=2/a.parquet", &boolean).await;
    assert_eq!(lake.partition_columns("t").await, ["k:bigint v:boolean"; 2]);
}

#[tokio::test]
async fn a_null_typed_column_without_rows_changes_nothing() {
    let (empty, boolean) = (parquet_without_rows(NULL), parquet("optional int64 k; optional boolean v;"));
    for files in [[&empty, &boolean], [&boolean, &empty]] {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.parquet", files[0]).await;
        lake.registers("t/p=1/b.parquet", files[1]).await;
        assert_eq!(lake.columns("t").await, "k:bigint v:boolean");
    }
    let lake = Lake::new("");
    lake.registers("t/p=1/a.parquet", parquet("optional group v { optional int64 a; }")).await;
    lake.holds("t/p=1/b.parquet", empty, "null-typed-column").await;
}

#[tokio::test]
async fn a_column_that_may_have_been_renamed_is_noted() {
    for (second, notes) in [
        ("optional int64 id; optional double amount;", &["possible-rename"][..]),
        ("optional int64 id; optional double total;", &["possible-rename"]),
        ("optional int64 id; optional double amt; optional double amount;", &[]),
        ("optional int64 id; optional boolean paid;", &[]),
    ] {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.parquet", parquet("optional int64 id; optional double amt;")).await;
        assert_eq!(lake.registers("t/p=2/a.parquet", parquet(second)).await, notes, "{second}");
    }
}

#[tokio::test]
async fn a_conflict_in_a_wide_struct_is_told_briefly() {
    let fields: String = (0..3000).map(|n| format!("optional int64 field_{n};")).collect();
    let lake = Lake::new("");
    lake.registers("t/p=1/a.parquet", parquet(&format!("optional group s {{ {fields} }}"))).await;
    for (other, code) in
        [("optional int64 s;", "type-conflict"), ("optional int32 s (UNKNOWN);", "null-typed-column")]
    {
        let finding = lake.holds("t/p=2/a.parquet", parquet(other), code).await;
        assert!(serde_json::to_string(&finding).unwrap().len() < 1000, "{finding:?}");
    }
}

#[tokio::test]
async fn text_that_impala_did_not_annotate_gets_a_note_whose_fix_works() {
    let impala = || parquet("optional binary name; optional group s { optional binary city; }");
    let mut lake = Lake::new("");
    assert_eq!(lake.registers("t/p=1/a.parquet", impala()).await, ["text-as-binary"]);
    assert!(lake.registers("t/p=2/a.parquet", impala()).await.is_empty());
    lake.configure(r#"types = { "name" = "string", "s.city" = "string" }"#);
    assert!(lake.registers("t/p=3/a.parquet", impala()).await.is_empty());
    assert_eq!(lake.columns("t").await, "name:string s:struct<city:string>");
    assert_eq!(lake.partition_columns("t").await, ["name:string s:struct<city:string>"; 3]);

    let uuids = parquet("optional fixed_len_byte_array(16) id (UUID);");
    assert_eq!(lake.registers("u/p=1/a.parquet", uuids).await, ["stored-values"]);
}

#[tokio::test]
async fn the_fix_for_uint64_ends_in_a_dms_rule_to_paste() {
    let outcome = Lake::new("").land("t/a.parquet", parquet("optional int64 d (UINT_64);")).await;
    let fix = &outcome.findings[0].fix;
    let rule: serde_json::Value = serde_json::from_str(&fix[fix.find('{').unwrap()..]).unwrap();
    assert_eq!(rule["object-locator"]["data-type"], "uint8");
    assert_eq!(rule["data-type"], serde_json::json!({ "type": "numeric", "precision": 20, "scale": 0 }));
}
