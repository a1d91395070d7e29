//! The parameters of a table, our own record among them.

use partition_registrar::{
    internals::plan::{edited_columns, upgraded},
    model::Table,
};

use super::{
    files::gzip,
    lake::{Lake, config},
};

#[tokio::test]
async fn the_record_has_no_names_and_takes_six_characters_a_column() {
    let lake = Lake::new("");
    let columns: String = (0..1000).map(|n| format!(r#""customer_attribute_{n}":1,"#)).collect();
    let special = r#""taxId":9007199254740993,"diagnosis":[],"employee":{"salary":1,"bonus":{}}"#;
    lake.registers("t/p=1/a.json", format!("{{{columns}{special}}}")).await;
    let stored = lake.table("t").await.parameters["registrar.record"].to_lowercase();
    for name in ["customer", "taxid", "diagnosis", "employee", "salary", "bonus"] {
        assert!(!stored.contains(name), "{name}");
    }
    assert!(stored.len() < 6200, "{}", stored.len());
}

#[tokio::test]
async fn the_codec_is_declared_while_every_file_has_it() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json.gz", gzip(r#"{"a":1}"#)).await;
    assert_eq!(lake.table("t").await.parameters["compressionType"], "gzip");
    for (key, file) in [("t/p=2/a.json", br#"{"a":1}"#.to_vec()), ("t/p=3/a.json.gz", gzip(r#"{"a":1}"#))] {
        lake.registers(key, file).await;
        assert_eq!(lake.table("t").await.parameters["compressionType"], "none");
    }
}

#[tokio::test]
async fn athena_is_told_to_use_a_partition_index() {
    for (settings, enabled) in [("partition_index = true", Some("true")), ("", None)] {
        let lake = Lake::new(settings);
        lake.registers("t/p=1/a.json", r#"{"a":1}"#).await;
        let parameters = lake.table("t").await.parameters;
        assert_eq!(parameters.get("partition_filtering.enabled").map(String::as_str), enabled);
    }
}

#[tokio::test]
async fn an_upgrade_keeps_a_persons_edits() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"id":1,"n":1}"#).await;
    let as_released = |table: &mut Table| {
        let record = r#"{"columns":[["id","bigint"],["ssn","string"],["n","bigint"]]}"#;
        table
            .parameters
            .extend([("registrar.version".into(), "1".into()), ("registrar.record".into(), record.into())]);
        table.parameters.remove("compressionType");
        table.descriptor.columns[0].ty = "int".into();
    };
    lake.edit("t", as_released).await;

    let config = config("partition_index = true");
    let source = config.source_for(&super::lake::path("t/")).unwrap();
    let table = upgraded(&lake.table("t").await, source, Some("a.json.gz")).unwrap();
    let parameters = ["registrar.version", "compressionType", "partition_filtering.enabled"];
    assert_eq!(parameters.map(|key| &*table.parameters[key]), ["2", "gzip", "true"]);
    assert_eq!((upgraded(&table, source, None), edited_columns(&table)), (None, vec!["id".to_owned()]));

    lake.catalog.update_table(&table).await.unwrap();
    lake.holds("t/p=2/a.json", r#"{"id":1.5}"#, "type-conflict").await;
    lake.registers("t/p=2/a.json", r#"{"id":1,"ssn":"x","n":1.5}"#).await;
    assert_eq!(lake.columns("t").await, "id:int n:double");
}
