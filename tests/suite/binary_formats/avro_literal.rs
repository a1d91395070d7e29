use partition_registrar::{
    internals::format::{
        FileFormat, Reading,
        binary::avro_literal::{covering, resolves},
    },
    model::Column,
};
use serde_json::{Value, json};

use super::{
    avro::{decimal, enumeration, fixed, logical, record},
    fixture, read, spell,
};

fn row(fields: &[(&str, Value)]) -> String {
    record("row", fields).to_string()
}

fn columns(columns: &[(&str, &str)]) -> Vec<Column> {
    columns.iter().map(|(name, ty)| Column::new(*name, ty)).collect()
}

fn field(literal: &str, position: usize) -> Value {
    serde_json::from_str::<Value>(literal).unwrap()["fields"][position].take()
}

#[test]
fn resolution_follows_avro() {
    let array = |items| json!({"type": "array", "items": items});
    let one = |name, ty: &str| record(name, &[("x", json!(ty))]);
    let aliased = json!({"type": "enum", "name": "b.E", "aliases": ["a.E"], "symbols": ["x"]});
    for (reader, writer, refusal) in [
        (json!("long"), json!("int"), ""),
        (json!("double"), json!("long"), ""),
        (json!("string"), json!("bytes"), ""),
        (json!("int"), json!("long"), r#"field "a" is written as long, which Avro cannot read as int"#),
        (json!("string"), json!("int"), "written as int"),
        (json!(["null", "long"]), json!(["int", "null", "long"]), ""),
        (json!("int"), json!(["null", "int"]), "written as null"),
        (array(json!("long")), array(json!("int")), ""),
        (array(one("R", "int")), array(one("R", "long")), r#"field "a.x" is written as long"#),
        (json!(["null", one("R", "int")]), one("S", "int"), ""),
        (json!([one("R", "int"), one("S", "string")]), one("S", "string"), ""),
        (one("R", "int"), record("R", &[]), r#"field "a.x" is not in the file and has no default"#),
        (record("R", &[]), one("R", "int"), ""),
        (one("R", "int"), record("R", &[("X", json!("int"))]), r#"written as "X" and would read as null"#),
        (enumeration("b.E", &["x", "y"]), enumeration("a.E", &["y"]), ""),
        (enumeration("E", &["x"]), enumeration("E", &["y"]), r#"has the symbol "y""#),
        (json!(["null", enumeration("b.E", &["x"])]), enumeration("a.E", &["x"]), r#"as enum "b.E""#),
        (json!(["null", aliased]), enumeration("a.E", &["x"]), ""),
        (json!("string"), enumeration("E", &["x"]), "written as enum"),
        (fixed("F", 2), fixed("F", 3), "written as fixed(3)"),
        (json!("bytes"), fixed("F", 3), "written as fixed(3)"),
        (decimal(12, 2), decimal(9, 2), ""),
        (decimal(12, 4), decimal(9, 2), "written as decimal(9,2)"),
        (logical("long", "timestamp-millis"), logical("long", "timestamp-micros"), "microseconds"),
        (logical("long", "timestamp-millis"), logical("int", "date"), "written as date"),
    ] {
        let why = resolves(&row(&[("a", reader.clone())]), &row(&[("a", writer.clone())]))
            .err()
            .unwrap_or_default();
        assert!(why.contains(refusal) && why.is_empty() == refusal.is_empty(), "{reader} {writer}: {why}");
    }
}

#[test]
fn a_new_literal_has_the_columns_in_their_order_and_the_files_names() {
    let writer = row(&[("day", json!("string")), ("userId", json!("int"))]);
    let literal = covering(&columns(&[("userid", "bigint"), ("at", "date")]), None, &writer).unwrap();
    let fields = json!([
        {"name": "userId", "type": ["null", "long"], "default": null},
        {"name": "at", "type": ["null", logical("int", "date")], "default": null},
    ]);
    assert_eq!(
        literal,
        json!({"type": "record", "name": "row", "namespace": "", "fields": fields}).to_string()
    );
}

#[test]
fn a_literal_that_serves_is_kept_to_the_letter() {
    let current = r#"{ "type": "record", "name": "Mine", "fields": [ {"name": "A", "type": "long"} ] }"#;
    let literal = covering(&columns(&[("a", "bigint")]), Some(current), &row(&[("A", json!("int"))]));
    assert_eq!(literal.unwrap(), current);
}

#[test]
fn a_rewrite_keeps_defaults_aliases_and_docs() {
    let kept =
        json!({"name": "a", "type": ["long", "null"], "default": 5, "doc": "Mine.", "aliases": ["old"]});
    let current = json!({"type": "record", "name": "row", "fields": [kept]}).to_string();
    let writer = row(&[("old", json!("int")), ("b", json!("int"))]);
    let literal = covering(&columns(&[("a", "bigint"), ("b", "int")]), Some(&current), &writer).unwrap();
    assert_eq!(field(&literal, 0), kept);
}

#[test]
fn a_literal_grows_to_read_every_file_so_far() {
    let address = |name, fields: &[(&str, Value)]| record(name, fields);
    let (zip, city) = (("Zip", json!("int")), ("City", json!("string")));
    let files = [
        row(&[
            ("id", json!("int")),
            ("e", enumeration("E", &["x"])),
            ("f", json!("E")),
            ("home", address("n.A", std::slice::from_ref(&zip))),
            ("work", json!("n.A")),
        ]),
        row(&[
            ("e", json!(["null", enumeration("E", &["y", "x"])])),
            ("ID", json!("long")),
            ("work", address("m.B", &[city, zip])),
        ]),
        row(&[("f", enumeration("E", &["z"])), ("id", json!("null"))]),
    ];
    let table = |id, work| {
        columns(&[("id", id), ("e", "string"), ("f", "string"), ("home", "struct<zip:int>"), ("work", work)])
    };
    let (first, later) = (table("int", "struct<zip:int>"), table("bigint", "struct<zip:int,city:string>"));
    let mut literal = covering(&first, None, &files[0]).unwrap();
    assert_eq!(field(&literal, 4)["type"], json!(["null", "n.A"]));
    for file in &files[1..] {
        literal = covering(&later, Some(&literal), file).unwrap();
    }
    for file in &files {
        assert_eq!(resolves(&literal, file), Ok(()));
        assert_eq!(covering(&later, Some(&literal), file).unwrap(), literal);
    }
    assert_eq!(field(&literal, 0)["aliases"], json!(["ID"]));
    assert_eq!(field(&literal, 1)["type"][1]["symbols"], json!(["x", "y", "z"]));
    assert_eq!(field(&literal, 4)["type"][1]["name"], "A");
}

#[test]
fn what_no_literal_can_read_is_refused_by_name() {
    let nested_default = json!({"name": "a", "type": {"type": "array", "items": "int"}, "default": [1]});
    let nested_default = json!({"type": "record", "name": "row", "fields": [nested_default]}).to_string();
    let one = |ty| row(&[("a", ty)]);
    for (ty, current, writer, refusal) in [
        ("int", one(json!("int")), one(json!("long")), "is written as long"),
        ("string", one(enumeration("E", &["x"])), one(json!("string")), "is written as string"),
        ("string", one(json!("int")), one(json!("string")), "in earlier files"),
        ("binary", one(fixed("F", 1)), one(fixed("F", 2)), "is written as fixed(2)"),
        ("decimal(12,4)", one(decimal(9, 2)), one(decimal(12, 4)), "in earlier files"),
        ("int", one(json!("int")), record("other", &[("A", json!("int"))]).to_string(), "would read as null"),
        ("map<int,int>", row(&[]), row(&[]), "keys are not strings"),
        ("uniontype<int>", row(&[]), row(&[]), "which Avro lacks"),
        ("array<bigint>", nested_default, row(&[]), "nested default"),
    ] {
        let why = covering(&columns(&[("a", ty)]), Some(&current), &writer).unwrap_err();
        assert!(why.contains(r#"field "a""#) && why.contains(refusal), "{why}");
    }
}

#[test]
fn a_literal_fits_in_glue() {
    let wide: Vec<_> = (0..9000).map(|n| Column::new(format!("a_long_column_name_{n}"), "int")).collect();
    assert!(covering(&wide, None, &row(&[])).unwrap_err().contains("512000 bytes"));
}

#[test]
fn random_schemas_are_covered_once() {
    for name in (0..10).map(|seed| format!("random-{seed}.avro")) {
        let Reading::FileSchema(shape) = read(&name, &fixture(&name)) else { panic!("{name}") };
        let FileFormat::Avro { schema } = &shape.file_format else { panic!("{name}") };
        let column = |field: &partition_registrar::internals::format::FileField| {
            Column::new(field.name.to_lowercase(), spell(&field.ty).to_lowercase())
        };
        let columns: Vec<_> = shape.fields.iter().map(column).collect();
        let literal = covering(&columns, None, schema).unwrap();
        assert_eq!(resolves(&literal, &row(&[])), Ok(()));
        assert_eq!(covering(&columns, Some(&literal), schema).unwrap(), literal);
        assert_eq!(&covering(&columns, Some(schema), schema).unwrap(), schema);
    }
}
