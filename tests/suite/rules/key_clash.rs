//! A field with the name of a partition key keeps its values.

use super::{
    files::{avro, parquet_of},
    lake::{Lake, id, spell},
};

#[tokio::test]
async fn a_key_that_we_named_gives_way_in_a_new_table() {
    let files: [Vec<u8>; 3] = [
        r#"{"n":1,"Year":1994}"#.into(),
        "n,year\n1,1994\n".into(),
        parquet_of(&[("n", &[1]), ("year", &[1994])]),
    ];
    for settings in ["", "[[source]]\nprefix = \"s3://b/movies/\"\npreset = \"firehose\""] {
        for file in &files {
            let lake = Lake::new(settings);
            lake.registers("movies/2024/05/02/10/f", file).await;
            lake.registers("movies/2025/01/01/00/f", file).await;
            let keys = spell(&lake.table("movies").await.partition_keys);
            assert_eq!(keys, "partition_year:string month:string day:string hour:string");
            assert_eq!(lake.columns("movies").await, "n:bigint year:bigint");
            assert_eq!(lake.partition_values("movies").await, ["2024/05/02/10", "2025/01/01/00"]);
        }
    }
}

#[tokio::test]
async fn a_json_field_needs_no_column_until_it_differs_from_its_folder() {
    let lake = Lake::new("");
    lake.registers("t/month=05/a.json", "{\"n\":1,\"month\":5}\n{\"month\":5}\n{\"month\":null}").await;
    assert_eq!(lake.columns("t").await, "n:bigint");
    lake.registers("t/month=06/a.json", "{\"month\":6}\n{\"month\":7}").await;
    assert_eq!(lake.partition_columns("t").await, ["n:bigint month_2:bigint"; 2]);
    for partition in lake.partitions("t").await {
        assert_eq!(partition.descriptor.serde_parameters["mapping.month_2"], "month");
    }
}

#[tokio::test]
async fn a_parquet_field_is_left_out_only_where_it_repeats_its_folder() {
    let lake = Lake::new("");
    let file = |years| parquet_of(&[("n", &[1, 2]), ("year", years)]);
    assert_eq!(lake.registers("t/year=2024/a", file(&[2024, 2024])).await, [""; 0]);
    lake.holds("t/year=2025/a", file(&[2024, 2024]), "shadowed-column").await;
    lake.holds("t/year=2024/b", file(&[2024, 2025]), "shadowed-column").await;
}

#[tokio::test]
async fn a_later_parquet_field_is_held_until_a_redefine_renames_our_key() {
    let (lake, later) = (Lake::new(""), parquet_of(&[("n", &[1]), ("year", &[1994])]));
    let first = lake.land("t/2024/05/a", parquet_of(&[("n", &[1])])).await.object;
    assert!(lake.holds("t/2024/06/a", &later, "shadowed-column").await.fix.contains("--redefine"));
    lake.registrar.redefine(&id("t"), vec![first, lake.put("t/2024/06/a", &later)]).await.unwrap();
    lake.registers("t/2024/06/a", &later).await;
    assert_eq!(lake.columns("t").await, "n:bigint year:bigint");
}

#[tokio::test]
async fn a_field_without_statistics_is_noted_once() {
    let (lake, file) = (Lake::new(""), avro(r#"{"name":"n","type":"long"},{"name":"dt","type":"string"}"#));
    assert_eq!(lake.registers("t/dt=1/a.avro", &file).await, ["column-left-out"]);
    assert_eq!(lake.registers("t/dt=2/a.avro", &file).await, [""; 0]);
}
