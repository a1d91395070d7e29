use partition_registrar::internals::format::SAMPLE_BYTES;

use super::*;

/// About this many bytes of rows like `row`.
fn rows(row: &str, bytes: usize) -> String {
    row.repeat(bytes / row.len())
}

fn long(prefix: &str, suffix: &str) -> String {
    format!("{prefix}{}{suffix}", "x".repeat(500))
}

fn reads_in_each_trip(file: &File) -> Vec<usize> {
    file.trips().1.iter().map(Vec::len).collect()
}

#[test]
fn a_small_object_takes_one_read_whatever_the_event_said() {
    let text = rows(&long("1,", "\n"), 900_000);
    for stated_size in [None, Some(0), Some(text.len() as u64), Some(1_000_000)] {
        for (name, bytes) in
            [("a.csv", text.clone().into_bytes()), ("a", text.clone().into_bytes()), ("a.gz", gzip(&text))]
        {
            let file = File { stated_size: Some(stated_size), ..file(name, bytes) };
            assert_eq!((reads_in_each_trip(&file), file.shape().whole), (vec![1], true));
        }
    }
}

#[test]
fn a_wrong_hint_costs_one_more_trip() {
    let text = rows(&long("1,", "\n"), 3 * SAMPLE_BYTES);
    let right = file("a.csv", &text);
    assert_eq!(reads_in_each_trip(&right), [3]);
    for wrong in [
        file("a.parquet", &text),
        file("a.avro", &text),
        File { table_format: Some(Format::Orc), ..file("a", &text) },
        File { stated_size: Some(None), ..file("a.csv", &text) },
        File { stated_size: Some(Some(1 << 30)), ..file("a.csv", &text) },
    ] {
        assert_eq!((wrong.trips().1.len(), wrong.shape()), (2, right.shape()));
    }
}

#[test]
fn windows_see_a_column_change_late() {
    for (header, early, middle, last, summary) in [
        (
            "a,b,c\n",
            "1,1,",
            "1.5,1,",
            "1,z,x",
            ", skip=1 | a:Integer+Fraction b:Integer+Text c:Text | numbers-as-text",
        ),
        (
            "",
            "{\"a\":1,\"c\":\"",
            "{\"a\":1.5,\"c\":\"",
            "{\"b\":1}",
            "Lines | a:Integer+Fraction c:Text b:Integer",
        ),
    ] {
        let part =
            |start| rows(&long(start, if header.is_empty() { "é\"}\n" } else { "é\n" }), 2 * SAMPLE_BYTES);
        let file = file("a", [header, &part(early), &part(middle), &part(early), last].concat());
        assert_eq!((file.summary().as_str(), file.shape().whole), (summary, false));
    }
    let ragged = format!("{}1,2,3\n", rows(&long("1,\"", "\"\n"), 2 * SAMPLE_BYTES));
    assert_eq!(file("a.csv", ragged).codes(), "ragged-row");
}

#[test]
fn a_window_inside_a_value_or_a_character_finds_nothing_false() {
    let value = format!("{}\n", "é,日,\"\"本\"\",".repeat(9)).repeat(12);
    for shift in (0..1500).step_by(187) {
        let text = format!(
            "id,v,n\n1,{},2\n{}",
            "x".repeat(shift + 1),
            rows(&format!("1,\"{value}\",2\n"), SAMPLE_BYTES + 200_000)
        );
        let text = format!("{text}1,{},2\n", "x".repeat(shift / 2 + 1));
        assert_eq!(
            file("a.csv", text).summary(),
            ", quote=\" skip=1 | id:Integer v:Text n:Integer | quoted-newline@3"
        );
    }
}

#[test]
fn the_sample_grows_until_it_holds_a_record() {
    let record = |bytes: usize| format!("{{\"a\":\"{}\",\"b\":1}}\n", "é".repeat(bytes / 2));
    assert_eq!(file("a.json", record(3 * SAMPLE_BYTES)).summary(), "Lines | a:Text b:Integer");
    assert_eq!(file("a.json", record(11 * SAMPLE_BYTES)).summary(), "limit-exceeded");
    let joined = rows(&long("{\"a\":\"", "\"}"), 2 * SAMPLE_BYTES);
    assert_eq!(file("a", joined).summary(), "Stream | a:Text | json-framing@1");
}

#[test]
fn a_compressed_file_is_read_only_as_far_as_the_sample_needs() {
    let mut random = fastrand::Rng::with_seed(1);
    let block: String = (0..200)
        .map(|_| format!("1,x{}\n", (0..500).map(|_| random.alphanumeric()).collect::<String>()))
        .collect();
    let file = file("a.csv.gz", gzip(block).repeat(60));
    let read: u64 = file.trips().1.iter().flatten().map(|range| range.length()).sum();
    assert_eq!((file.summary().as_str(), read), (", | :Integer :Text", SAMPLE_BYTES as u64));
}
