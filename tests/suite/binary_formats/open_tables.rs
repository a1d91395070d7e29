use std::io::Write;

use partition_registrar::internals::format::open_table::{OpenSchema, delta_schema, iceberg_schema};
use serde_json::{Value, json};

fn spell(schema: &OpenSchema) -> String {
    schema.columns.iter().map(|column| format!("{}:{}", column.name, column.ty)).collect::<Vec<_>>().join(",")
}

fn schema(id: u8, ty: &Value) -> Value {
    json!({"type": "struct", "schema-id": id, "fields": [{"id": 1, "name": "My Col", "type": ty}]})
}

fn commit(ty: &Value) -> String {
    let metadata = json!({"schemaString": schema(0, ty).to_string(), "partitionColumns": ["My Col"]});
    let info = json!({"commitInfo": {"note": "metaData", "metaData": 1}});
    format!("{info}\n{}\n{}\n", json!({"metaData": metadata}), json!({"add": {"tags": {"metaData": "x"}}}))
}

#[test]
fn iceberg_types_become_glue_types() {
    for (ty, expected) in [
        (json!("long"), "bigint"),
        (json!("decimal(9, 2)"), "decimal(9,2)"),
        (json!("timestamptz_ns"), "timestamp"),
        (json!("time"), "string"),
        (json!("uuid"), "string"),
        (json!("fixed[16]"), "binary"),
        (json!("geometry(srid:4326)"), "binary"),
        (json!({"type": "list", "element": "int"}), "array<int>"),
        (
            json!({"type": "map", "key": "date", "value": schema(0, &json!("float"))}),
            "map<date,struct<my_col:float>>",
        ),
    ] {
        let schemas = [schema(0, &json!("binary")), schema(1, &ty), schema(2, &json!("binary"))];
        let metadata = json!({"current-schema-id": 1, "schemas": schemas}).to_string();
        assert_eq!(spell(&iceberg_schema(metadata.as_bytes()).unwrap()), format!("my col:{expected}"));
    }
}

#[test]
fn iceberg_metadata_may_be_of_version_one_or_gzip() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    write!(gzip, "{}", json!({"format-version": 1, "schema": schema(0, &json!("int"))})).unwrap();
    assert_eq!(spell(&iceberg_schema(&gzip.finish().unwrap()).unwrap()), "my col:int");
}

#[test]
fn bad_iceberg_metadata_gets_a_finding() {
    let deep = (0..65).fold(json!("int"), |element, _| json!({"type": "list", "element": element}));
    for (metadata, expected) in [
        (r#"{"schemas":["#.to_owned(), "is cut short"),
        ("[1]".to_owned(), "is damaged"),
        (" ".repeat(48 << 20), "is longer than 48 MiB"),
        (
            json!({"current-schema-id": 3, "schemas": [schema(0, &json!("int"))]}).to_string(),
            "lacks its current schema",
        ),
        (json!({"schema": schema(0, &json!({"type": "list"}))}).to_string(), "incomplete"),
        (json!({"schema": schema(0, &deep)}).to_string(), "nests more than 64"),
    ] {
        let message = iceberg_schema(metadata.as_bytes()).unwrap_err().message.clone();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn delta_types_become_glue_types() {
    for (ty, expected) in [
        (json!("byte"), "tinyint"),
        (json!("short"), "smallint"),
        (json!("integer"), "int"),
        (json!("timestamp_ntz"), "timestamp"),
        (json!({"type": "array", "elementType": "long"}), "array<bigint>"),
        (
            json!({"type": "map", "keyType": "string", "valueType": "decimal(3,1)"}),
            "map<string,decimal(3,1)>",
        ),
        (json!({"type": "udt", "sqlType": "double"}), "double"),
    ] {
        let schema = delta_schema(commit(&ty).as_bytes()).unwrap().unwrap();
        assert_eq!(
            (spell(&schema), schema.partitioned_by),
            (format!("my col:{expected}"), vec!["my col".to_owned()])
        );
    }
}

#[test]
fn a_cut_delta_commit_fails_only_if_its_schema_is_cut() {
    let commit = commit(&json!("long"));
    let (start, end) = (commit.find("\n{\"metaData").unwrap(), commit.find("\n{\"add").unwrap());
    for length in 0..commit.len() {
        let outcome = delta_schema(&commit.as_bytes()[..length]).map(|schema| schema.is_some()).ok();
        let expected = if length >= end { Some(true) } else { (length < start + 13).then_some(false) };
        assert_eq!(outcome, expected, "{}", &commit[..length]);
    }
}
