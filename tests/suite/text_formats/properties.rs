//! Seeded, so that a failure names the seed that repeats it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::*;

const KINDS: [&str; 5] = ["Integer", "Fraction", "Boolean", "Date", "Text"];

fn value(kind: &str, random: &mut Rng) -> Value {
    let words = ["alpha", "é", "b, c", "d;e", "say \"hi\"", "it's", "x|y", "C:\\tmp", "two words"];
    match kind {
        "Integer" => json!(random.i64(..)),
        "Fraction" => json!(f64::from(random.i32(..)) + 0.5),
        "Boolean" => json!(random.bool()),
        "Date" => json!(format!("2024-{:02}-{:02}", random.u8(1..13), random.u8(1..29))),
        _ => json!(random.choice(words).unwrap()),
    }
}

/// A file from the `csv` crate's writer, its delimiter and its fields.
fn delimited(random: &mut Rng) -> (Vec<u8>, char, String) {
    let delimiter = *random.choice(b",\t;|\x01").unwrap();
    let mut kinds: Vec<_> = (0..random.usize(1..8)).map(|_| random.choice(KINDS).unwrap()).collect();
    kinds.insert(random.usize(..=kinds.len()), "Integer");
    let mut writer = ::csv::WriterBuilder::new()
        .delimiter(delimiter)
        .quote_style(random.choice([::csv::QuoteStyle::Necessary, ::csv::QuoteStyle::Always]).unwrap())
        .terminator(random.choice([::csv::Terminator::CRLF, ::csv::Terminator::Any(b'\n')]).unwrap())
        .from_writer(Vec::new());
    let names: Vec<_> = (0..kinds.len())
        .map(|index| if random.bool() { format!("c{index}") } else { format!("c {index}") })
        .collect();
    writer.write_record(&names).unwrap();
    for _ in 0..random.usize(1..12) {
        let cells = kinds.iter().map(|kind| value(kind, random));
        writer.write_record(cells.map(|cell| cell.as_str().map_or(cell.to_string(), str::to_owned))).unwrap();
    }
    let fields: Vec<_> = names.iter().zip(kinds).map(|(name, kind)| format!("{name}:{kind}")).collect();
    (writer.into_inner().unwrap(), delimiter.into(), fields.join(" "))
}

/// A value and its type.
fn nested(random: &mut Rng, depth: u8, must_be_object: bool) -> (Value, String) {
    match if must_be_object { 0 } else { random.u8(if depth < 4 { 0 } else { 2 }..5) } {
        0 => {
            let fields: Vec<_> = (0..random.u8(1..5))
                .map(|index| (format!("k\"é{index}"), nested(random, depth + 1, false)))
                .collect();
            let types: Vec<_> = fields.iter().map(|(name, (_, ty))| format!("{name}:{ty}")).collect();
            let object: Map<_, _> = fields.into_iter().map(|(name, (value, _))| (name, value)).collect();
            (object.into(), format!("{{{}}}", types.join(" ")))
        }
        1 => {
            let (element, ty) = nested(random, depth + 1, false);
            (json!([null, element]), format!("[{ty}]"))
        }
        _ => random.choice(KINDS).map(|kind| (value(kind, random), kind.to_owned())).unwrap(),
    }
}

#[test]
fn what_a_csv_writer_wrote_comes_back() {
    for seed in 0..400 {
        let (bytes, delimiter, written) = delimited(&mut Rng::with_seed(seed));
        let shape = file("part-0", &bytes).shape();
        let FileFormat::Csv(csv) = &shape.file_format else { panic!("seed {seed}: {shape:?}") };
        let found = (csv.delimiter, fields(&shape.fields), codes(&shape.findings));
        assert_eq!(found, (delimiter, written, String::new()), "seed {seed}: {}", bytes.escape_ascii());
        let file = file("part-0", &bytes);
        assert_eq!(file.checked(), Reading::FileSchema(shape), "seed {seed}");
        let records =
            ::csv::ReaderBuilder::new().delimiter(delimiter as u8).from_reader(&bytes[..]).into_records();
        let rows: Vec<_> = records.map(|row| row.unwrap().iter().collect::<Vec<_>>().join("|")).collect();
        assert_eq!(file.copied().unwrap().1, rows, "seed {seed}");
    }
}

#[test]
fn what_a_json_writer_wrote_comes_back() {
    for seed in 0..200 {
        let (record, written) = nested(&mut Rng::with_seed(seed), 0, true);
        for text in [format!("{record}\n{record}\n"), format!("{record:#}"), json!([record]).to_string()] {
            assert_eq!(
                format!("{{{}}}", fields(&file("part-0", text).shape().fields)),
                written,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn no_truncation_or_mutation_panics_or_hangs() {
    const MEANINGFUL: &[u8] = b"\"'\\\n\r,; \t#{}[]:-.0\0\xff\xc3";
    let log = b"Mar  7 04:02:16 web1 sshd[42]: hello\n#Version: 1\n#Fields: a b\n1\t2\nsrcaddr bytes\n1 2\n";
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let text = match seed % 3 {
            0 => delimited(&mut random).0,
            1 => format!("{0}\n{0:#}", nested(&mut random, 0, true).0).into_bytes(),
            _ => log[random.choice([0, 37, 66]).unwrap()..].to_vec(),
        };
        let (name, valid) = match seed % 10 {
            0 => random.choice(codecs::packed(&text)).map(|(_, name, bytes)| (name, bytes)).unwrap(),
            _ => (random.choice(["a", "a.csv", "a.json"]).unwrap(), text),
        };
        for _ in 0..6 {
            let mut bytes =
                valid[..if random.bool() { valid.len() } else { random.usize(1..valid.len()) }].to_vec();
            for _ in 0..random.usize(..5) {
                let at = random.usize(..bytes.len());
                bytes[at] = if random.bool() { random.u8(..) } else { *random.choice(MEANINGFUL).unwrap() };
            }
            let known = if random.bool() { ReadHint::Nothing } else { table(',', random.u32(..3), "c0 c1") };
            let outcome = std::panic::catch_unwind(|| {
                let file = file(name, &bytes).under(known);
                (file.trips(), file.checked(), file.copied().is_ok())
            });
            assert!(outcome.is_ok(), "seed {seed}: {}", bytes.escape_ascii());
        }
    }
}
