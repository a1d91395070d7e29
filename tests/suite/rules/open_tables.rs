//! Whichever event comes first, an Iceberg, Delta or Hudi table does not end up as a Hive table.

use partition_registrar::{internals::hive::open_format, model::OpenFormat, report::Verdict};
use serde_json::json;

use super::{
    files::parquet,
    lake::{Lake, spell},
};

fn iceberg(columns: &[&str]) -> String {
    let fields: Vec<_> = (1..)
        .zip(columns)
        .map(|(id, name)| json!({"id": id, "name": name, "required": false, "type": "long"}))
        .collect();
    json!({"format-version": 2, "table-uuid": "u", "location": "s3://b/t", "current-schema-id": 0, "schemas": [{"type": "struct", "schema-id": 0, "fields": fields}]}).to_string()
}

fn delta(columns: &[&str]) -> String {
    let fields: Vec<_> = columns
        .iter()
        .map(|name| json!({"name": name, "type": "long", "nullable": true, "metadata": {}}))
        .collect();
    let schema = json!({"type": "struct", "fields": fields}).to_string();
    format!("{}\n", json!({"metaData": {"id": "u", "schemaString": schema, "partitionColumns": ["p"]}}))
}

fn commit(version: u64) -> String {
    format!("t/_delta_log/{version:020}.json")
}

#[tokio::test]
async fn no_order_of_arrival_leaves_hive_partitions() {
    let data = parquet("optional int64 a;");
    let hint = ("t/metadata/version-hint.text".to_owned(), "1".to_owned());
    for (format, data_key, markers) in [
        (
            OpenFormat::Iceberg,
            "t/data/p=1/a.parquet",
            vec![("t/metadata/v1.metadata.json".to_owned(), iceberg(&["a", "p"])), hint],
        ),
        (OpenFormat::Delta, "t/p=1/a.parquet", vec![(commit(0), delta(&["a", "p"]))]),
        (
            OpenFormat::Hudi,
            "t/eu/oslo/a.parquet",
            vec![("t/.hoodie/hoodie.properties".to_owned(), "hoodie.table.name=t".to_owned())],
        ),
    ] {
        for order in
            ["data, then markers", "markers, then data", "data's event first, with the markers there"]
        {
            let lake = Lake::new("");
            let file = lake.put(data_key, &data);
            if order.starts_with("data,") {
                assert_eq!(lake.process([file.clone()]).await.count(Verdict::Registered), 1);
            }
            let events: Vec<_> = markers.iter().map(|(key, content)| lake.put(key, content)).collect();
            if !order.starts_with("data's") {
                lake.process(events).await;
            }
            let verdict = lake.process([file]).await.outcomes[0].verdict;
            assert_eq!(
                verdict,
                if format == OpenFormat::Hudi { Verdict::Held } else { Verdict::Ignored },
                "{format}: {order}"
            );
            for name in lake.table_names().await {
                assert_eq!(
                    (open_format(&lake.table(&name).await), lake.partitions(&name).await),
                    (Some(format), vec![]),
                    "{order}"
                );
            }
            assert_eq!(
                lake.table_names().await.contains(&"t".to_owned()),
                format != OpenFormat::Hudi,
                "{format}: {order}"
            );
        }
    }
}

#[tokio::test]
async fn iceberg_follows_the_version_hint_and_only_forward() {
    let lake = Lake::new("");
    assert_eq!(lake.land("t/metadata/v1.metadata.json", iceberg(&["a"])).await.verdict, Verdict::Ignored);
    assert_eq!(lake.table_names().await, [""; 0]);
    lake.land("t/metadata/v2.metadata.json", iceberg(&["a", "b"])).await;
    lake.registers("t/metadata/version-hint.text", "2").await;
    lake.land("t/metadata/v3.metadata.json", iceberg(&["uncommitted"])).await;
    lake.land("t/metadata/version-hint.text", "1").await;
    let table = lake.table("t").await;
    assert_eq!(
        (&*table.parameters["metadata_location"], spell(&table.descriptor.columns)),
        ("s3://b/t/metadata/v2.metadata.json", "a:bigint b:bigint".into())
    );

    lake.disown("t", &[]).await;
    assert_eq!(lake.process([lake.put("t/metadata/version-hint.text", "3")]).await.changes, []);
}

#[tokio::test]
async fn delta_takes_the_newest_schema_whatever_the_order() {
    let lake = Lake::new("");
    let commits = [delta(&["a", "p"]), delta(&["a", "p", "b"]), "{\"add\":{}}\n".to_owned()];
    let events: Vec<_> =
        (0..).zip(&commits).map(|(version, content)| lake.put(&commit(version), content)).collect();
    for event in events.into_iter().rev() {
        assert_eq!(lake.process([event]).await.count(Verdict::Registered), 1);
    }
    let table = lake.table("t").await;
    assert_eq!(
        [spell(&table.descriptor.columns), spell(&table.partition_keys)],
        ["a:bigint b:bigint", "p:bigint"]
    );
}

#[tokio::test]
async fn a_file_that_is_only_named_like_a_marker_takes_no_partitions() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"a":1}"#).await;
    assert_eq!(
        lake.process([lake.put("t/metadata/v1.metadata.json", r#"{"about":"this export"}"#)]).await.changes,
        []
    );
}
