use std::sync::Arc;

use ::parquet::{
    data_type::{DataType, Int32Type, Int64Type},
    file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};
use partition_registrar::internals::format::ReadHint;
use proptest::prelude::*;

use super::{fixture, read_in_rounds, refusal, seeded, summarise, summary, varint};

fn writer(fields: &str) -> SerializedFileWriter<Vec<u8>> {
    let schema = parse_message_type(&format!("message m {{ {fields} }}")).unwrap();
    SerializedFileWriter::new(Vec::new(), Arc::new(schema), Default::default()).unwrap()
}

fn schema(fields: &str) -> String {
    summary("a.parquet", &writer(fields).into_inner().unwrap())
}

/// One row group for each value, which every column holds.
fn with_groups<T: DataType>(fields: &str, values: &[T::T]) -> Vec<u8> {
    let mut file = writer(fields);
    for value in values {
        let mut group = file.next_row_group().unwrap();
        while let Some(mut column) = group.next_column().unwrap() {
            column.typed::<T>().write_batch(std::slice::from_ref(value), None, None).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

fn around(footer: &[u8]) -> Vec<u8> {
    [b"PAR1\x15\x00", footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// A footer with these schema elements and no row groups.
fn footer_of(count: usize, elements: &[u8]) -> Vec<u8> {
    [b"\x29\xfc", &varint(count as u64)[..], elements, b"\x29\x0c\x00"].concat()
}

/// Physical type, annotation and the type that reads it.
const SCALARS: &[(&str, &str, &str)] = &[
    ("boolean", "", "boolean"),
    ("int32", "", "int"),
    ("int32", "(INT_8)", "tinyint"),
    ("int32", "(INTEGER(16,true))", "smallint"),
    ("int32", "(UINT_8)", "smallint"),
    ("int32", "(INTEGER(16,false))", "int"),
    ("int32", "(UINT_32)", "uint32"),
    ("int64", "(INTEGER(64,false))", "uint64"),
    ("int64", "(INT_64)", "bigint"),
    ("float", "", "float"),
    ("double", "", "double"),
    ("int32", "(DATE)", "date"),
    ("int96", "", "timestamp"),
    ("int64", "(TIMESTAMP_MILLIS)", "timestamp"),
    ("int64", "(TIMESTAMP(NANOS,false))", "timestamp"),
    ("int32", "(TIME_MILLIS)", "?"),
    ("int32", "(DECIMAL(9,2))", "decimal(9,2)"),
    ("fixed_len_byte_array(16)", "(DECIMAL(38,38))", "decimal(38,38)"),
    ("binary", "(DECIMAL(39,0))", "?"),
    ("binary", "", "binary"),
    ("binary", "(UTF8)", "string"),
    ("binary", "(ENUM)", "string"),
    ("binary", "(JSON)", "string"),
    ("fixed_len_byte_array(3)", "", "binary"),
    ("int32", "(UNKNOWN)", "null"),
];

#[test]
fn scalars_get_the_type_that_reads_them() {
    for (physical, annotation, ty) in SCALARS {
        assert_eq!(schema(&format!("optional {physical} X {annotation};")), format!("X:{ty}"));
    }
}

#[test]
fn types_that_athena_lacks_get_a_finding() {
    for (field, expected) in [
        ("int64 a (TIME_MICROS); required int64 b (TIME_MICROS);", "a:bigint,b:bigint [stored-values]"),
        ("fixed_len_byte_array(16) a (UUID);", "a:binary [stored-values]"),
        ("fixed_len_byte_array(12) a (INTERVAL);", "a:binary [stored-values]"),
        ("fixed_len_byte_array(2) a (FLOAT16);", "a:binary [unsupported-schema]"),
        ("int32 a; required int32 b; required int32 A;", "a:?,b:int,A:?"),
        ("group s { required int32 a; required int32 A; }", "s:struct<a:?,A:?> [unsupported-schema]"),
    ] {
        assert_eq!(schema(&format!("required {field}")), expected);
    }
}

#[test]
fn older_lists_and_maps_are_read_as_trino_reads_them() {
    for (group, expected) in [
        ("(LIST) { repeated int32 e; }", "array<int>"),
        ("(LIST) { repeated group bag { optional int32 array_element; } }", "array<int>"),
        ("(LIST) { repeated group array { required int32 a; } }", "array<struct<a:int>>"),
        ("(LIST) { repeated group l_tuple { required int32 a; } }", "array<struct<a:int>>"),
        (
            "(LIST) { repeated group e { required int32 a; required float b; } }",
            "array<struct<a:int,b:float>>",
        ),
        ("(LIST) { repeated group array (LIST) { repeated int32 array; } }", "array<array<int>>"),
        ("(LIST) { repeated group list { repeated int32 a; } }", "array<?>"),
        ("(LIST) { required int32 e; }", "?"),
        (
            "(MAP) { repeated group map (MAP_KEY_VALUE) { required int32 k; optional float v; } }",
            "map<int,float>",
        ),
        ("(MAP_KEY_VALUE) { repeated group map { required int32 k; optional float v; } }", "map<int,float>"),
        ("(MAP) { repeated group key_value { required int32 key; } }", "array<int>"),
        ("(MAP) { repeated group m { required group k { required int32 a; } optional float v; } }", "?"),
        ("{ repeated int32 a; repeated group b { required int32 c; } }", "struct<a:?,b:?>"),
    ] {
        assert_eq!(
            schema(&format!("optional group l {group} optional int32 z;")),
            format!("l:{expected},z:int")
        );
    }
}

#[test]
fn an_unsigned_overflow_is_found_in_any_row_group() {
    let wide = "required int64 signed; required group s { required int64 u (UINT_64); }";
    let narrow = "required int32 u (UINT_32);";
    for (file, expected) in [
        (with_groups::<Int64Type>(wide, &[0, i64::MAX]), "signed:bigint,s:struct<u:uint64>"),
        (with_groups::<Int64Type>(wide, &[0, 1, i64::MIN, 2]), "signed:bigint,s:struct<u:uint64!>"),
        (with_groups::<Int32Type>(narrow, &[255, i32::MAX]), "u:uint32"),
        (with_groups::<Int32Type>(narrow, &[1, -1]), "u:uint32!"),
    ] {
        assert_eq!(summary("a.parquet", &file), expected);
    }
}

#[test]
fn only_the_start_of_a_long_footer_is_read_unless_statistics_are_needed() {
    let values: Vec<i64> = (0..700).chain([-1]).collect();
    let read = |annotation| {
        let fields: String =
            (0..8).map(|n| format!("required int64 c{n}{} {annotation};", "x".repeat(200))).collect();
        let (reading, rounds) =
            read_in_rounds("a.parquet", &with_groups::<Int64Type>(&fields, &values), &ReadHint::Nothing);
        (summarise(&reading).rsplit(':').next().unwrap().to_owned(), rounds)
    };
    assert_eq!(read(""), ("bigint".to_owned(), vec![64 << 10, 1 << 20]));
    let (ty, rounds) = read("(UINT_64)");
    assert_eq!((ty.as_str(), rounds.len()), ("uint64!", 3));
}

#[test]
fn files_that_would_fail_a_query_are_held() {
    for (name, expected) in [
        ("brotli.parquet", "x:double [unsupported-codec]"),
        ("lz4-raw.parquet", "x:double [unsupported-codec]"),
        ("byte-split.parquet", "x:double [unsupported-codec]"),
        ("no-columns.parquet", "[unsupported-schema]"),
    ] {
        assert_eq!(summary(name, &fixture(name)), expected);
    }
    assert_eq!(schema(""), "Empty");
    assert_eq!(summary("a.parquet", b"PARE\x01\x00\x00\x00x\x01\x00\x00\x00PARE"), "[encrypted-file]");
    assert!(refusal("a.parquet", &fixture("brotli.parquet")[..100]).contains("has no footer"));
    assert!(refusal("a.parquet", b"PAR1\x15\x00\xff\x00\x00\x00PAR1").contains("greater than the file's"));
}

#[test]
fn limits_are_named() {
    let (group, leaf) = (&b"\x35\x00\x18\x01g\x15\x02\x00"[..], &b"\x15\x02\x25\x00\x18\x01x\x00"[..]);
    let nested = |levels: usize| around(&footer_of(levels + 2, &[&group.repeat(levels + 1), leaf].concat()));
    let wide = |columns: usize| {
        let root = [b"\x48\x01m\x15", &varint(2 * columns as u64)[..], b"\x00"].concat();
        around(&footer_of(columns + 1, &[root, leaf.repeat(columns)].concat()))
    };
    let long = around(&[b"\x18", &varint(33 << 20)[..], &vec![0; 33 << 20]].concat());
    assert!(summary("a.parquet", &nested(64)).contains("x:int"));
    assert!(summary("a.parquet", &wide(10_000)).starts_with("x:"));
    for (file, expected) in [
        (nested(65), "limit-exceeded: The Parquet footer nests more than 64 levels deep."),
        (nested(90_000), "limit-exceeded: The Parquet footer nests more than 64 levels deep."),
        (wide(10_001), "limit-exceeded: The Parquet footer has more than 10000 columns and struct fields."),
        (long, "limit-exceeded: The Parquet footer is longer than 32 MiB."),
        (around(&footer_of(usize::MAX, leaf)[..20]), "corrupt-file: The Parquet footer is cut short."),
        // The crate would read this string as a number, and its content as further fields.
        (
            around(&footer_of(1, b"\x18\x01x\x00")),
            "corrupt-file: The Parquet footer is damaged: a value has the wrong type.",
        ),
        (around(&[0x1c; 50_000]), "corrupt-file: The Parquet footer is damaged: it nests without end."),
    ] {
        assert_eq!(refusal("a.parquet", &file), expected);
    }
}

/// A field's declaration with `$` for its name, and its type.
fn any_field() -> impl Strategy<Value = (String, String)> {
    let scalar = prop::sample::select(SCALARS)
        .prop_map(|(physical, annotation, ty)| (format!("{physical} $ {annotation};"), ty.to_owned()));
    scalar.prop_recursive(5, 40, 4, |inner| {
        let list = inner.clone().prop_map(|(item, ty)| {
            let item = item.replace('$', "element");
            (
                format!("group $ (LIST) {{ repeated group list {{ optional {item} }} }}"),
                format!("array<{ty}>"),
            )
        });
        let map = inner.clone().prop_map(|(value, ty)| {
            let entry = format!("required binary key (UTF8); optional {}", value.replace('$', "value"));
            (
                format!("group $ (MAP) {{ repeated group key_value {{ {entry} }} }}"),
                format!("map<string,{ty}>"),
            )
        });
        let group = prop::collection::vec(inner, 1..4).prop_map(|fields| {
            let named = fields.iter().enumerate().map(|(n, (field, ty))| {
                (format!("required {}", field.replace('$', &format!("F{n}"))), format!("F{n}:{ty}"))
            });
            let (fields, types): (String, Vec<_>) = named.unzip();
            (format!("group $ {{ {fields} }}"), format!("struct<{}>", types.join(",")))
        });
        prop_oneof![list, map, group]
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_schema_round_trips((field, ty) in any_field()) {
        prop_assert_eq!(schema(&format!("optional {}", field.replace('$', "c"))), format!("c:{ty}"));
    }
}
