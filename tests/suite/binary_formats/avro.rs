use serde_json::{Value, json};

use super::{fixture, refusal, summary, varint};

fn container(schema: &str, codec: &str) -> Vec<u8> {
    let text = |text: &str| [&varint(2 * text.len() as u64), text.as_bytes()].concat();
    let entries = ["avro.codec", codec, "avro.schema", schema].map(text).concat();
    [b"Obj\x01\x04", &entries[..], &[0], &[7; 16]].concat()
}

pub fn record(name: &str, fields: &[(&str, Value)]) -> Value {
    let fields: Vec<_> = fields.iter().map(|(name, ty)| json!({"name": name, "type": ty})).collect();
    json!({"type": "record", "name": name, "fields": fields})
}

pub fn logical(base: &str, name: &str) -> Value {
    json!({"type": base, "logicalType": name})
}

pub fn decimal(precision: u8, scale: u8) -> Value {
    json!({"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale})
}

pub fn enumeration(name: &str, symbols: &[&str]) -> Value {
    json!({"type": "enum", "name": name, "symbols": symbols})
}

pub fn fixed(name: &str, size: u8) -> Value {
    json!({"type": "fixed", "name": name, "size": size})
}

fn file(fields: &[(&str, Value)]) -> Vec<u8> {
    container(&record("row", fields).to_string(), "null")
}

#[test]
fn types_are_those_that_hive_derives() {
    let fixed_decimal =
        json!({"type": "fixed", "name": "F", "size": 5, "logicalType": "decimal", "precision": 9});
    for (ty, expected) in [
        (json!("null"), "null"),
        (json!({"type": "string", "avro.java.string": "String"}), "string"),
        (json!(["long", "null"]), "bigint"),
        (json!(["null", "int", "long"]), "bigint"),
        (json!(["float", "double"]), "double"),
        (json!(["long", "double"]), "?"),
        (json!(["int", "string", "long"]), "?"),
        (json!([logical("int", "date"), "long"]), "?"),
        // A column that is left out gets no note on how its values read.
        (json!(["null", logical("long", "timestamp-micros"), "string"]), "?"),
        (json!({"type": "array", "items": [logical("int", "time-millis"), "string"]}), "array<?>"),
        (record("R", &[("a", json!([decimal(39, 0), "int"])), ("b", json!("int"))]), "struct<a:?,b:int>"),
        (logical("string", "uuid"), "string"),
        (logical("string", "date"), "string"),
        (json!({"type": "string", "logicalType": "varchar", "maxLength": 3}), "string"),
        (logical("long", "timestamp-micros"), "bigint [stored-values]"),
        (logical("int", "time-millis"), "int [stored-values]"),
        (decimal(39, 0), "binary [stored-values]"),
        (fixed_decimal, "binary [stored-values]"),
        (enumeration("E", &["a"]), "string"),
        (enumeration("E", &["a-b"]), "?"),
        (record("R", &[("a-b", json!("int")), ("c", json!("int"))]), "struct<a-b:?,c:int>"),
        (
            record("n.R", &[("a", fixed("F", 1)), ("b", json!("F")), ("c", json!("n.F"))]),
            "struct<a:binary,b:binary,c:binary>",
        ),
        (record("R", &[("next", json!(["null", "R"]))]), "struct<next:?> [unsupported-schema]"),
    ] {
        assert_eq!(summary("a.avro", &file(&[("A", ty.clone())])), format!("A:{expected}"), "{ty}");
    }
}

#[test]
fn files_that_would_fail_a_query_are_held() {
    let row = record("row", &[("a", json!("int"))]).to_string();
    let whole = fixture("random-0.avro");
    assert!(summary("a.avro", &whole[..whole.len() - 1]).ends_with(" [corrupt-file]"));
    for (file, expected) in [
        (container(&row, "xz"), "a:int [unsupported-codec]"),
        (container(&row, "zstandard"), "a:int"),
        (container(&row, "null")[..40].to_vec(), "[corrupt-file]"),
        (container(r#""string""#, "null"), "[unsupported-schema]"),
        (container("{", "null"), "[corrupt-file]"),
        (file(&[("a", json!("Unknown"))]), "[corrupt-file]"),
        (file(&[("a", json!("int")), ("a", json!("int"))]), "[corrupt-file]"),
        (file(&[("a", fixed("F", 1)), ("b", fixed("F", 2))]), "[corrupt-file]"),
        (file(&[]), "Empty"),
    ] {
        assert_eq!(summary("a.avro", &file), expected);
    }
}

#[test]
fn limits_are_named() {
    let nested = |levels| {
        let open = |n| format!(r#"{{"type":"record","name":"r{n}","fields":[{{"name":"f","type":["null","#);
        container(
            &format!(r#"{}"int"{}"#, (0..=levels).map(open).collect::<String>(), "]}]}".repeat(levels + 1)),
            "null",
        )
    };
    // Each record holds the one before it, so little text describes a vast or deep tree.
    let reused = |uses: &[&str], levels| {
        let names: Vec<_> = (0..levels).map(|n| format!("r{n}")).collect();
        let before = |n: usize| json!(n.checked_sub(1).map_or("int", |n| &names[n]));
        let level =
            |n: usize| record(&names[n], &uses.iter().map(|name| (*name, before(n))).collect::<Vec<_>>());
        file(&(0..levels).map(|n| (names[n].as_str(), level(n))).collect::<Vec<_>>())
    };
    let documented = |bytes| file(&[("a", json!({"type": "int", "doc": "x".repeat(bytes)}))]);
    assert!(summary("a.avro", &nested(64)).contains("f:int"));
    assert!(summary("a.avro", &reused(&["a"], 64)).contains("a:int"));
    assert_eq!(summary("a.avro", &documented(2 << 20)), "a:int");
    for (file, expected) in [
        (nested(65), "nests more than 64 levels deep"),
        (container(&"[".repeat(500_000), "null"), "nests more than 64 levels deep"),
        (reused(&["a"], 65), "nests more than 64 levels deep"),
        (reused(&["a", "b"], 60), "has more than 10000 columns and struct fields"),
        (reused(&[&"a".repeat(10_000), "b"], 11), "is longer than 4 MiB"),
        (documented(4 << 20), "is longer than 4 MiB"),
    ] {
        assert_eq!(refusal("a.avro", &file), format!("limit-exceeded: The Avro header {expected}."));
    }
}

#[test]
fn a_default_of_nan_from_python_is_read() {
    let schema = r#"{"type":"record","name":"NaN","fields":[{"name":"NaN","type":"double","default":NaN}]}"#;
    assert_eq!(summary("a.avro", &container(schema, "null")), "NaN:double");
}
