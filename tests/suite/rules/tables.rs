//! A table is identified by its location, and created only after a look at its folder.

use partition_registrar::{
    config::Config,
    model::{Column, Table},
    pipeline::Registrar,
    report::Verdict,
};

use super::{
    files::parquet,
    lake::{Lake, id, spell},
};

const ROW: &str = r#"{"a":1}"#;

/// Copies one of our tables to another name and location, as someone else's.
async fn hand_made(lake: &Lake, like: &str, name: &str, location: &str, keys: &[&str]) {
    let mut table = Table { id: id(name), version: None, ..lake.table(like).await };
    table.descriptor.location = location.into();
    table.partition_keys = keys.iter().map(|key| Column::new(*key, "string")).collect();
    table.parameters.retain(|key, _| !key.starts_with("registrar."));
    lake.catalog.create_table(&table, false).await.unwrap();
}

#[tokio::test]
async fn a_name_that_another_location_has_is_qualified() {
    let mut lake = Lake::new("");
    let report =
        lake.process(["eu/orders/p=1/a.json", "us/orders/p=2/a.json"].map(|key| lake.put(key, ROW))).await;
    assert_eq!((report.count(Verdict::Registered), lake.table_names().await.len()), (2, 2));
    lake.configure("");
    lake.registers("asia/orders/p=3/a.json", ROW).await;
    assert_eq!(lake.partition_values("asia_orders").await, ["3"]);
}

#[tokio::test]
async fn an_existing_table_is_found_under_any_name_and_its_keys_win() {
    let lake = Lake::new("");
    lake.registers("seed/p=1/a.json", ROW).await;
    hand_made(&lake, "seed", "daily", "s3://b/logs", &["y", "m"]).await;
    hand_made(&lake, "seed", "by_region", "s3://b/sales/", &["region", "year"]).await;
    hand_made(&lake, "seed", "deep", "s3://b/v/2024/events/", &["dt"]).await;
    for key in [
        "logs/2024/05/31/a.json",
        "sales/eu/2024/a.json",
        "sales/us/2023/a.json",
        "v/2024/events/dt=1/a.json",
    ] {
        lake.registers(key, ROW).await;
    }
    assert_eq!(lake.table_names().await, ["by_region", "daily", "deep", "seed"]);
    assert_eq!(lake.partitions("daily").await[0].descriptor.location, "s3://b/logs/2024/05/");
    assert_eq!(lake.partition_values("by_region").await, ["eu/2024", "us/2023"]);
    assert_eq!(lake.partition_values("deep").await, ["1"]);
}

#[tokio::test]
async fn a_word_beside_key_value_folders_is_not_one_of_them() {
    let lake = Lake::new("");
    lake.registers("sales/dt=1/a.json", ROW).await;
    lake.registers("sales/archive/a.json", ROW).await;
    lake.registers("sales/orders/dt=2/a.json", ROW).await;
    assert_eq!(lake.table_names().await, ["archive", "orders", "sales"]);
    assert_eq!(lake.partition_values("sales").await, ["1"]);
}

#[tokio::test]
async fn keys_that_do_not_fit_are_held() {
    let lake = Lake::new("");
    lake.registers("t/k=x y/b=2/f.json", ROW).await;
    lake.registers("t/k=x y/b=2/deeper/f.json", ROW).await;
    for key in ["t/k=1/f.json", "t/f.json", "t/b=1/k=2/f.json"] {
        assert_eq!(lake.land(key, ROW).await.verdict, Verdict::Held, "{key}");
    }
    lake.holds("t/k=x%20y/b=2/f.json", ROW, "location-conflict").await;
    assert_eq!(lake.partition_values("t").await, ["x y/2"]);
}

#[tokio::test]
async fn only_a_repair_moves_a_partition_and_only_from_an_empty_location() {
    let lake = Lake::new("");
    lake.registers("t/k=x y/f.json", ROW).await;
    let moved = vec![lake.put("t/k=x%20y/f.json", ROW)];
    assert_eq!(lake.registrar.repairing().process(moved.clone(), None).await.count(Verdict::Held), 1);
    lake.delete("t/k=x y/f.json");
    assert_eq!(lake.process(moved.clone()).await.count(Verdict::Held), 1);
    assert_eq!(lake.registrar.repairing().process(moved, None).await.count(Verdict::Registered), 1);
    assert_eq!(lake.partitions("t").await[0].descriptor.location, "s3://b/t/k=x%20y/");
}

#[tokio::test]
async fn an_early_stray_decides_neither_format_nor_depth() {
    for stray in ["t/summary.json", "t/dt=1/summary.json", "t/dt=0/summary.json"] {
        let lake = Lake::new("");
        let data =
            ["t/dt=1/a.parquet", "t/dt=2/a.parquet"].map(|key| lake.put(key, parquet("optional int32 a;")));
        assert_eq!(lake.land(stray, ROW).await.verdict, Verdict::Held, "{stray}");
        assert_eq!(lake.process(data).await.count(Verdict::Registered), 2);
        let table = lake.table("t").await;
        assert_eq!(
            (spell(&table.partition_keys), &*table.parameters["classification"]),
            ("dt:string".into(), "parquet")
        );
    }
}

#[tokio::test]
async fn no_table_is_created_above_another() {
    let lake = Lake::new("");
    let below = lake.put("lake/orders/p=1/a.json", ROW);
    lake.holds("lake/notes.json", ROW, "table-overlap").await;
    lake.process([below]).await;
    lake.holds("lake/notes.json", ROW, "table-overlap").await;
    hand_made(&lake, "orders", "deep", "s3://b/v/2024/events/", &["dt"]).await;
    lake.holds("v/2023/a.json", ROW, "table-overlap").await;
}

#[tokio::test]
async fn what_is_not_data_is_ignored_outside_a_table_and_held_inside() {
    let (lake, junk) = (Lake::new(""), [0x89, b'P', b'N', b'G', 0, 1, 2, 3, 0, 0, 0xff]);
    assert_eq!(lake.land("pictures/logo.png", junk).await.verdict, Verdict::Ignored);
    lake.registers("t/p=1/a.json", ROW).await;
    lake.holds("t/p=1/logo.png", junk, "unknown-format").await;
    assert_eq!(lake.table_names().await, ["t"]);
}

#[tokio::test]
async fn max_tables_caps_what_we_create() {
    let mut lake = Lake::new("");
    lake.registrar = Registrar::new(
        Config::parse("max_tables = 3", Some("db")).unwrap(),
        lake.registrar.services().clone(),
    );
    let report = lake.process((0..5).map(|n| lake.put(&format!("account_{n}/a.json"), ROW))).await;
    assert_eq!((report.count(Verdict::Registered), lake.table_names().await.len()), (3, 3));
    lake.holds("one_more/a.json", ROW, "too-many-tables").await;
}

#[tokio::test]
async fn a_hidden_folder_of_a_table_neither_makes_a_table_nor_stands_in_its_way() {
    let lake = Lake::new("");
    let staged = lake.put("t/_staging/job7/dt=2/a.json", ROW);
    lake.registers("t/a.json", ROW).await;
    lake.registers("u/dt=1/a.json", ROW).await;
    let report = lake.process([staged, lake.put("u/_staging/job8/dt=2/a.json", ROW)]).await;
    assert_eq!((report.count(Verdict::Ignored), lake.table_names().await), (2, vec!["t".into(), "u".into()]));
}

#[tokio::test]
async fn an_unrecognised_file_is_held_where_the_configuration_expects_a_table() {
    let lake = Lake::new("[[source]]\nprefix = \"s3://b/t/\"\ntable = \"t\"\nformats = [\"parquet\"]");
    lake.holds("t/p=1/a.json", ROW, "unknown-format").await;
}
