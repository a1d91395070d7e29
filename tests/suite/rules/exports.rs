//! Cost reports, symlinks, and tables that share a root.

use partition_registrar::{
    model::{Column, ObjectEvent},
    report::Verdict,
};
use serde_json::json;

use super::{
    files::parquet,
    lake::{Lake, id, spell},
    watched::Function,
};

const ROW: &str = r#"{"a":1}"#;
const DATA: &str = "x/costs/data/BILLING_PERIOD=2024-05";
const MANIFEST: &str = "x/costs/metadata/BILLING_PERIOD=2024-05/costs-Manifest.json";

fn refresh(day: u8) -> String {
    format!("2024-05-0{day}T10:00:00.000Z-0f8fad5b-d9cb-469f-a165-70867728950e")
}

fn data_file(day: u8, number: u8) -> String {
    format!("{DATA}/{}/costs-0000{number}.snappy.parquet", refresh(day))
}

fn naming(keys: &[String]) -> String {
    json!({"dataFiles": Vec::from_iter(keys.iter().map(|key| format!("s3://b/{key}")))}).to_string()
}

/// A refresh's two files, and then its manifest.
fn delivery(day: u8) -> Vec<(String, Vec<u8>)> {
    let keys = [1, 2].map(|number| data_file(day, number));
    let manifest = (MANIFEST.to_owned(), naming(&keys).into_bytes());
    keys.into_iter().map(|key| (key, parquet("optional double cost;"))).chain([manifest]).collect()
}

fn deliver(lake: &Lake, day: u8) -> Vec<ObjectEvent> {
    delivery(day).into_iter().map(|(key, content)| lake.put(&key, content)).collect()
}

async fn assert_reads(lake: &Lake, day: u8) {
    let locations =
        Vec::from_iter(lake.partitions("costs").await.into_iter().map(|it| it.descriptor.location));
    assert_eq!(locations, [format!("s3://b/{DATA}/{}/", refresh(day))]);
}

#[tokio::test]
async fn every_order_of_events_ends_at_the_newest_refresh() {
    for seed in 0..20 {
        let (lake, mut rng, mut waiting) = (Lake::new(""), fastrand::Rng::with_seed(seed), Vec::new());
        for (key, content) in (1..=3).flat_map(delivery) {
            waiting.push(lake.put(&key, content));
            rng.shuffle(&mut waiting);
            let report = lake.process(waiting.split_off(rng.usize(..=waiting.len()))).await;
            assert_eq!(report.count(Verdict::Held), 0, "seed {seed}");
        }
        lake.process(waiting).await;
        assert_reads(&lake, 3).await;
        assert_eq!(spell(&lake.table("costs").await.partition_keys), "billing_period:string");
        let replay = lake.bucket.paths().into_iter().map(|path| ObjectEvent::created(path, None));
        assert_eq!(lake.process(replay).await.changes, [], "seed {seed}");
    }
}

#[tokio::test]
async fn a_refresh_is_not_read_before_its_manifest_nor_after_the_next() {
    let lake = Lake::new("");
    let first = deliver(&lake, 1);
    assert_eq!(lake.process(first.clone()).await.count(Verdict::Registered), 3);
    assert_eq!(lake.land(&data_file(2, 1), parquet("optional double cost;")).await.verdict, Verdict::Ignored);
    assert_reads(&lake, 1).await;
    lake.process(deliver(&lake, 2).pop()).await;
    let removal = ObjectEvent::removed(first[0].path.clone());
    assert_eq!(lake.process([first[0].clone(), removal]).await.changes, []);
    assert_reads(&lake, 2).await;
}

#[tokio::test]
async fn a_bad_manifest_or_a_bad_file_leaves_the_partition_where_it_was() {
    let lake = Lake::new("");
    lake.process(deliver(&lake, 1)).await;
    deliver(&lake, 2);
    lake.put("elsewhere/a.parquet", parquet("optional double cost;"));
    for manifest in [
        r#"{"dataFiles":["s3://b/x"#.to_owned(),
        "{}".to_owned(),
        naming(&[data_file(2, 1), data_file(2, 9)]),
        naming(&[data_file(2, 1), data_file(1, 1)]),
        naming(&[data_file(2, 1), "elsewhere/a.parquet".into()]),
        naming(&["elsewhere/a.parquet".into()]),
    ] {
        lake.holds(MANIFEST, manifest, "bad-manifest").await;
    }
    lake.put(&data_file(2, 2), parquet("optional boolean cost;"));
    let hold = lake.holds(MANIFEST, naming(&[data_file(2, 1), data_file(2, 2)]), "type-conflict").await;
    assert!(hold.message.contains("costs-00002"), "{hold}");
    assert_reads(&lake, 1).await;
}

#[tokio::test]
async fn a_slow_function_does_not_leave_an_older_refresh() {
    let lake = Lake::new("");
    lake.process(deliver(&lake, 1)).await;
    let (slow, quick) = (Function::new(&lake), Function::new(&lake));
    let newer = async { quick.invoke(deliver(&lake, 3)).await };
    slow.interrupted(deliver(&lake, 2).remove(2), "BatchUpdatePartition", newer).await;
    assert_reads(&lake, 3).await;
}

#[tokio::test]
async fn the_manifests_of_single_refreshes_will_do() {
    let lake = Lake::new("");
    let mut manifests = Vec::new();
    for day in [2, 1] {
        deliver(&lake, day);
        let own = MANIFEST.replace("/costs-", &format!("/{}/costs-", refresh(day)));
        manifests.push(lake.put(&own, naming(&[data_file(day, 1)])));
    }
    lake.delete(MANIFEST);
    lake.process(manifests).await;
    assert_reads(&lake, 2).await;
}

#[tokio::test]
async fn a_table_that_has_a_partition_for_each_refresh_is_not_added_to() {
    let mut lake = Lake::new("accept = ['repeated-snapshots']");
    lake.process(deliver(&lake, 1)).await;
    assert_eq!(spell(&lake.table("costs").await.partition_keys), "billing_period:string refresh:string");
    lake.configure("");
    let report = lake.process(deliver(&lake, 2)).await;
    assert_eq!((report.count(Verdict::Held), report.changes), (3, vec![]));
}

#[tokio::test]
async fn keys_that_only_resemble_an_export_are_ordinary() {
    let lake = Lake::new("");
    for key in [
        "a/sales/20240501-20240601/20240502T100000Z/part-1.json",
        "b/data/billing_period=2024-05/run7/a.json",
        "c/metadata/billing_period=2024-05/a.json",
        "d/kafka/shop.orders/2024/part-0.gz.parquet",
        "e/files/x/data/0f8fad5b-d9cb-469f-a165-70867728950e.parquet",
    ] {
        lake.registers(key, parquet("optional int64 a; optional int64 b;")).await;
    }
    assert_eq!(lake.table_names().await, ["data", "metadata", "sales", "shop_orders", "x_data"]);
}

#[tokio::test]
async fn tables_share_a_root_where_a_key_comes_before_them() {
    let mut lake = Lake::new("layout = '{day}/*/{table}'");
    let keys = ["1/eu/orders/a.json", "1/us/orders/a.json", "1/eu/users/a.json", "2/eu/orders/run/a.json"];
    assert_eq!(lake.process(keys.map(|key| lake.put(key, ROW))).await.count(Verdict::Registered), 4);
    lake.configure("layout = '{day}/*/{table}'");
    lake.registers("2/us/orders/a.json", ROW).await;
    assert_eq!(lake.table_names().await, ["orders", "us_orders", "users"]);
    let locations =
        Vec::from_iter(lake.partitions("orders").await.into_iter().map(|it| it.descriptor.location));
    assert_eq!(locations, ["s3://b/1/eu/orders/", "s3://b/2/eu/orders/"]);
    assert_eq!(lake.partition_values("us_orders").await, ["1", "2"]);

    // The other tables' files neither stop this one from following an overwrite, nor shape it.
    lake.registers("1/eu/users/a.json", r#"{"a":{"b":true}}"#).await;
    assert_eq!(lake.columns("users").await, "a:struct<b:boolean>");
}

#[tokio::test]
async fn exports_at_the_top_of_a_bucket_leave_the_other_folders_alone() {
    let (lake, rows) = (Lake::new(""), parquet("optional int64 a;"));
    for key in [
        "snap-1/shop/public.orders/1/part-00000-a.gz.parquet",
        "snap-1/crm/public.orders/1/part-00000-a.gz.parquet",
    ] {
        assert_eq!(lake.registers(key, &rows).await, ["repeated-snapshots"]);
    }
    lake.registers("0f8fad5b-d9cb-469f-a165-70867728950e/web/000000.gz", &rows).await;
    lake.registers("shop/users/a.json", ROW).await;
    lake.registers("p/AWSDynamoDB/data/a.json", ROW).await;
    lake.registers("p/AWSDynamoDB/01714557600000-a1b2c3d4/data/a.json", ROW).await;
    lake.registers("q/AWSDynamoDB/01714557600000-a1b2c3d4/data/a.json", ROW).await;
    lake.registers("q/AWSDynamoDB/data/a.json", ROW).await;
    let names = ["b", "crm_public_orders", "p", "p_changes", "public_orders", "q", "q_changes", "users"];
    assert_eq!(lake.table_names().await, names);
}

#[tokio::test]
async fn a_table_that_was_made_for_one_export_keeps_its_files() {
    let (lake, rows) = (Lake::new(""), parquet("optional int64 a;"));
    lake.registers("snap-1/shop/public.orders/1/old.parquet", &rows).await;
    for export in ["snap-1", "snap-2"] {
        lake.registers(&format!("{export}/shop/public.orders/1/part-00000-a.gz.parquet"), &rows).await;
    }
    assert_eq!(lake.table("public_orders").await.partition_keys, [Column::new("partition_0", "string")]);
    assert_eq!(lake.partition_values("shop_public_orders").await, ["snap-2"]);
}

#[tokio::test]
async fn a_table_in_the_files_name_is_held_without_copies() {
    let lake = Lake::new("layout = '{day}/{table}.json'");
    assert!(lake.holds("1/orders.json", ROW, "layout-mismatch").await.fix.contains("`copies`"));
}

#[tokio::test]
async fn a_symlink_is_judged_by_the_files_that_it_names() {
    let lake = Lake::new("");
    lake.put("files/1.parquet", parquet("optional int64 a;"));
    lake.put("files/2.parquet", parquet("optional int64 a; optional int64 b;"));
    lake.put("files/3.parquet", parquet("optional boolean a;"));
    lake.registers("t/dt=1/symlink.txt", "s3://b/files/1.parquet\n").await;
    lake.registers("t/dt=2/symlink.txt", "s3://b/files/2.parquet").await;
    assert_eq!(lake.columns("t").await, "a:bigint b:bigint");
    for descriptor in [lake.table("t").await.descriptor, lake.partitions("t").await.remove(1).descriptor] {
        assert!(
            descriptor.input_format.ends_with("SymlinkTextInputFormat")
                && descriptor.serde.contains("Parquet")
        );
    }

    lake.holds("t/dt=3/symlink.txt", "s3://b/files/3.parquet\n", "type-conflict").await;
    lake.holds("t/dt=3/a.parquet", parquet("optional int64 a;"), "format-conflict").await;
    for list in ["s3://b/files/1.parquet\ns3://b/files/9.parquet\n", "s3://other/a.parquet\n", "a.parquet\n"]
    {
        lake.holds("t/dt=3/symlink.txt", list, "bad-manifest").await;
    }
    assert!(
        lake.registrar.redefine(&id("t"), vec![lake.put("t/dt=1/symlink.txt", "s3://b/x")]).await.is_err()
    );
}

#[tokio::test]
async fn a_symlink_among_data_files_makes_no_table_of_symlinks() {
    let lake = Lake::new("");
    let (data, list) =
        (lake.put("t/dt=1/a.json", ROW), lake.put("t/dt=1/symlink.txt", "s3://b/t/dt=1/a.json\n"));
    for (event, verdict) in
        [(&list, Verdict::Ignored), (&data, Verdict::Registered), (&list, Verdict::Ignored)]
    {
        assert_eq!(lake.process([event.clone()]).await.outcomes[0].verdict, verdict);
    }
}
