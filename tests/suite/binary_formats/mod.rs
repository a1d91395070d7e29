//! Parquet, ORC, Avro, XML and the metadata of open tables, from bytes to shapes.

mod avro;
mod avro_literal;
mod corpus;
mod damage;
mod open_tables;
mod orc;
mod parquet;
mod xml;

use std::path::{Path, PathBuf};

use bytes::Bytes;
use partition_registrar::{
    config::reading::ReadOptions,
    internals::format::{self, FileField, FileType, ReadHint, Reading, Sample},
};

/// Reads as the pipeline does, range by range. Also returns how many bytes each round fetched.
fn read_in_rounds(name: &str, file: &[u8], known: &ReadHint) -> (Reading, Vec<u64>) {
    let size = file.len() as u64;
    let (mut sample, mut rounds) = (Sample::new(size), Vec::new());
    let mut ranges = format::first_ranges(name, Some(size), None);
    loop {
        let spans: Vec<_> = ranges.iter().map(|range| range.within(size)).collect();
        rounds.push(spans.iter().map(|span| span.end - span.start).sum());
        assert!(rounds.len() <= 5, "{name} is read without end: {rounds:?}");
        for span in spans {
            sample.add(span.start, Bytes::copy_from_slice(&file[span.start as usize..span.end as usize]));
        }
        match format::read(name, &sample, &ReadOptions::default(), known) {
            Reading::Need(more) => ranges = more,
            reading => return (reading, rounds),
        }
    }
}

fn read(name: &str, file: &[u8]) -> Reading {
    read_in_rounds(name, file, &ReadHint::Nothing).0
}

/// The fields, then the codes of any findings.
fn summary(name: &str, file: &[u8]) -> String {
    summarise(&read(name, file))
}

fn summarise(reading: &Reading) -> String {
    match reading {
        Reading::FileSchema(shape) => {
            let codes = shape.findings.iter().map(|finding| format!(" [{}]", finding.code));
            [spell_fields(&shape.fields)].into_iter().chain(codes).collect()
        }
        Reading::Unreadable(finding) => format!("[{}]", finding.code),
        other => format!("{other:?}"),
    }
}

fn spell_fields(fields: &[FileField]) -> String {
    fields.iter().map(|field| format!("{}:{}", field.name, spell(&field.ty))).collect::<Vec<_>>().join(",")
}

/// As Hive spells types, with `?` for one that it lacks and the kinds of value seen for text.
fn spell(ty: &FileType) -> String {
    match ty {
        FileType::Declared(ty) => ty.to_string(),
        FileType::Unsigned { bits, overflows } => format!("uint{bits}{}", if *overflows { "!" } else { "" }),
        FileType::Null => "null".to_owned(),
        FileType::Text(values) => {
            values.examples.iter().map(|example| format!("{:?}", example.kind)).collect::<Vec<_>>().join("|")
        }
        FileType::Array(item) => format!("array<{}>", spell(item)),
        FileType::Map(key, value) => format!("map<{},{}>", spell(key), spell(value)),
        FileType::Struct(fields) => format!("struct<{}>", spell_fields(fields)),
        FileType::Unsupported(_) => "?".to_owned(),
    }
}

/// The message of the finding that makes a file unreadable.
fn refusal(name: &str, file: &[u8]) -> String {
    match read(name, file) {
        Reading::Unreadable(finding) => format!("{}: {}", finding.code, finding.message),
        other => panic!("{name} was read as {}", summarise(&other)),
    }
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/binary")
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixtures().join(name)).unwrap()
}

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

#[test]
fn random_schemas_written_by_pyarrow_and_fastavro_round_trip() {
    let expected: std::collections::BTreeMap<String, String> =
        serde_json::from_slice(&fixture("expected.json")).unwrap();
    assert_eq!(expected.len(), 30);
    for (name, ty) in expected {
        assert_eq!(format!("struct<{}>", summary(&name, &fixture(&name))), ty, "{name}");
        let unnamed = summary("part-0", &fixture(&name));
        assert_eq!(format!("struct<{unnamed}>"), ty, "{name} without its extension");
    }
}
