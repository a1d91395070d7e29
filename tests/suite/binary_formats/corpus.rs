//! Other projects' test files, against what pyarrow and fastavro read from them.

use std::{collections::HashMap, path::PathBuf};

use partition_registrar::internals::format::Reading;
use serde_json::Value;

use super::{read, spell_fields, xml::rows};

/// The files that are held or have a column left out, though the reference reader takes them.
const SHORTFALLS: &[(&str, &str)] = &[
    ("byte_stream_split.zstd", "unsupported-codec"),
    ("byte_stream_split_extended", "unsupported-codec unsupported-schema"),
    ("encrypt_columns_plaintext_footer", "encrypted-file left-out"),
    ("float16_nonzeros_and_nans", "unsupported-schema"),
    ("geospatial/", "unsupported-schema"),
    ("lz4_raw_compressed", "unsupported-codec"),
    ("repeated_primitive_no_list", "left-out"),
    ("unknown-logical-type", "unsupported-schema"),
    ("decimal64_v2", "unsupported-schema"),
    ("testUnionAndTimestamp", "left-out"),
];

/// What we make of the files that the reference reader refuses.
const REFUSED: &[(&str, &str)] = &[
    ("incorrect_map_schema", "my_map:map<string,string>"),
    ("uniform_encryption", "[encrypted-file]"),
    ("testTimestamp", "[unsupported-schema]"),
    ("testWithoutCompressionBlockSize", "[unsupported-schema]"),
    ("testLzo", "[unsupported-codec]"),
    ("zero.orc", "Empty"),
    ("syncInMeta", "ID:bigint,First:string,Last:string,Phone:string,Age:int"),
    ("test.avro12", "[unknown-format]"),
];

fn corpus() -> PathBuf {
    std::env::var_os("REGISTRAR_CORPUS").expect("REGISTRAR_CORPUS names the corpus folder").into()
}

fn read_file(name: &str) -> Reading {
    read(name.rsplit('/').next().unwrap(), &std::fs::read(corpus().join(name)).unwrap())
}

fn listed<'a>(list: &[(&str, &'a str)], name: &str) -> &'a str {
    list.iter().find(|(part, _)| name.contains(part)).map_or("", |(_, expected)| expected)
}

/// Rewrites pyarrow's spelling of a type as Hive's, word by word.
fn from_arrow(ty: &str) -> String {
    let rewrites = [
        (r" not null| \('[^']*'\)", ""),
        (r"list<\w+: ", "array<"),
        (r"sparse_union<[^>]*>|time32\[ms\]", "?"),
        (r"fixed_size_binary\[\d+\]|halffloat", "binary"),
        (r"timestamp\[[^\]]*\]", "timestamp"),
        (r"date32\[day\]", "date"),
        (r"decimal128", "decimal"),
        (r"\bbool\b", "boolean"),
        (r"\bint8\b", "tinyint"),
        (r"\bint16\b", "smallint"),
        (r"\bint32\b", "int"),
        (r"\bint64\b", "bigint"),
        (r" ", ""),
    ];
    let rewrite = |ty: String, (from, to): (&str, &str)| {
        regex::Regex::new(from).unwrap().replace_all(&ty, to).into_owned()
    };
    rewrites.into_iter().fold(ty.to_owned(), rewrite)
}

/// No file in the corpus has two types of one short name, so namespaces are passed over.
fn from_avro(schema: &Value, named: &mut HashMap<String, String>) -> String {
    let kind = match schema {
        Value::Array(branches) => {
            return from_avro(branches.iter().find(|branch| *branch != "null").unwrap(), named);
        }
        Value::String(name) => name,
        _ => schema["type"].as_str().unwrap(),
    };
    let ty = match (kind, schema["logicalType"].as_str()) {
        ("int", Some("date")) => "date".to_owned(),
        ("long", Some("timestamp-millis")) => "timestamp".to_owned(),
        ("bytes", Some("decimal")) => format!("decimal({},{})", schema["precision"], schema["scale"]),
        ("long", _) => "bigint".to_owned(),
        ("bytes" | "fixed", _) => "binary".to_owned(),
        ("enum", _) => "string".to_owned(),
        ("array", _) => format!("array<{}>", from_avro(&schema["items"], named)),
        ("map", _) => format!("map<string,{}>", from_avro(&schema["values"], named)),
        ("record", _) => {
            let field = |field: &Value| {
                format!("{}:{}", field["name"].as_str().unwrap(), from_avro(&field["type"], named))
            };
            format!(
                "struct<{}>",
                schema["fields"].as_array().unwrap().iter().map(field).collect::<Vec<_>>().join(",")
            )
        }
        (name, _) => named.get(name.rsplit('.').next().unwrap()).map_or(name, String::as_str).to_owned(),
    };
    named.extend(schema["name"].as_str().map(|name| (name.to_owned(), ty.clone())));
    ty
}

fn reference_type(reference: &Value) -> String {
    let Some(columns) = reference["columns"].as_array() else {
        return from_avro(&reference["schema"], &mut HashMap::new());
    };
    let column = |column: &Value| {
        format!("{}:{}", column[0].as_str().unwrap().replace(' ', "\u{a0}"), column[1].as_str().unwrap())
    };
    from_arrow(&format!("struct<{}>", columns.iter().map(column).collect::<Vec<_>>().join(",")))
        .replace('\u{a0}', " ")
}

#[test]
#[ignore = "needs the public files in REGISTRAR_CORPUS"]
fn corpus_files_give_their_reference_schema_or_a_finding() {
    let references = std::fs::read_to_string(corpus().join("reference-schemas.jsonl")).unwrap();
    let references: Vec<Value> = references.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let files = ["parquet", "orc", "avro"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(corpus().join(folder)));
    assert_eq!(files.filter(|entry| entry.as_ref().unwrap().file_type().is_file()).count(), references.len());
    for reference in references {
        let name = reference["file"].as_str().unwrap();
        let reading = read_file(name);
        if reference.get("reader_error").is_some() {
            assert_eq!(super::summarise(&reading), listed(REFUSED, name), "{name}");
            continue;
        }
        let expected = reference_type(&reference);
        let Reading::FileSchema(shape) = reading else {
            assert_eq!((expected.as_str(), reading), ("struct<>", Reading::Empty), "{name}");
            continue;
        };
        // A field that is left out may have any type in the reference.
        let ours = format!("struct<{}>", spell_fields(&shape.fields));
        let pattern = format!("^{}$", regex::escape(&ours).replace(r"\?", "[^,]+"));
        assert!(regex::Regex::new(&pattern).unwrap().is_match(&expected), "{name}\n{ours}\n{expected}");
        let holds =
            shape.findings.iter().filter(|finding| finding.holds()).map(|finding| finding.code.name());
        let shortfalls: Vec<_> = holds.chain(ours.contains('?').then_some("left-out")).collect();
        assert_eq!(shortfalls.join(" "), listed(SHORTFALLS, name), "{name}");
    }
}

#[test]
#[ignore = "needs the public files in REGISTRAR_CORPUS"]
fn corpus_xml_gives_its_rows() {
    let car = "ROW year:Integer,make:Text,model:Text,comment:Text";
    let book = |rest| format!("book _id:Text,author:Text,title:Text,{rest}");
    let dated = |dates| book(format!("genre:Text,price:Fraction,{dates},description:Text"));
    let expected = HashMap::from([
        ("ages.xml", "person age:struct<_VALUE:Integer,_born:Date>,name:Text".to_owned()),
        ("books.xml", dated("publish_date:Date")),
        ("books-nested-array.xml", dated("publish_date:array<Date>")),
        ("books-nested-object.xml", dated("publish_dates:struct<publish_date:Date>")),
        ("books-namespaces.xml", "book _id:Text,author:Text".to_owned()),
        ("books-complicated.xml", book("genre:struct<genreid:Integer,name:Text>,price:Fraction,publish_dates:struct<publish_date:array<struct<year:Integer,month:Integer,day:Digits|Integer,_tag:Text>>>".to_owned())),
        ("cars.xml", car.to_owned()),
        ("cars.xml.gz", car.to_owned()),
        ("cars.xml.bz2", car.to_owned()),
        ("cars-iso-8859-1.xml", car.to_owned()),
        ("cars-attribute.xml", car.replace("comment:Text", "comment:struct<_VALUE:Text,_foo:Text>")),
        ("cars-no-indentation.xml", car.replace("make:Text", "make:struct<_VALUE:Text,name:struct<name:Text>>")),
        ("null-numbers.xml", "ROW name:Text,age:Integer".to_owned()),
        ("self-closing-tag.xml", "ROW non-empty-tag:Integer,self-closing-tag:".to_owned()),
        ("topics-namespaces.xml", "Topic _id:,catid:Integer".to_owned()),
    ]);
    assert_eq!(std::fs::read_dir(corpus().join("xml")).unwrap().count(), expected.len());
    for (name, expected) in expected {
        assert_eq!(rows(&read_file(&format!("xml/{name}"))), expected, "{name}");
    }
}
