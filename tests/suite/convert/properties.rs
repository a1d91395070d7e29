//! Seeded random files.

use super::{Copies, gzip, only, sheet_row, workbook, zip};

#[test]
fn whatever_the_csv_crate_writes_comes_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let delimiter = random.choice(*b",;\t|").unwrap();
        let quoting = random.choice([csv::QuoteStyle::Always, csv::QuoteStyle::Necessary]).unwrap();
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).quote_style(quoting).from_writer(Vec::new());
        writer.write_record(["id", "note", "amount"]).unwrap();
        let mut expected = Vec::new();
        for id in 0..random.usize(3..30) {
            let pieces = ["a", "é", " ", "\"", "\n", "\r\n", ",", ";", "NA", "1"];
            let note: String = ["x"]
                .into_iter()
                .chain((0..random.usize(..6)).map(|_| random.choice(pieces).unwrap()))
                .collect();
            let amount = f64::from(random.i32(..)) + 0.25;
            let spelled =
                if delimiter == b';' { amount.to_string().replace('.', ",") } else { amount.to_string() };
            writer.write_record([&id.to_string(), &note, &spelled]).unwrap();
            expected.push(format!("{id}|\"{note}\"|{amount}"));
        }
        let file = writer.into_inner().unwrap();
        assert_eq!(only("a.csv", &file).0.rows(), expected, "{}", String::from_utf8_lossy(&file));
    }
}

fn any_json(random: &mut fastrand::Rng, depth: u32) -> String {
    let scalars = ["null", "1", "2.5", "\"\"", "\"a\"", "true", "\"007\"", "9007199254740993"];
    let count = random.usize(..3);
    match random.u8(..if depth == 0 { 1 } else { 3 }) {
        0 => random.choice(scalars).unwrap().to_owned(),
        1 => format!("[{}]", (0..count).map(|_| any_json(random, depth - 1)).collect::<Vec<_>>().join(",")),
        _ => {
            let mut member = |_| {
                format!(
                    "\"{}\":{}",
                    random.choice(["a", "A", "b-c", "u_10001", "u_10002"]).unwrap(),
                    any_json(random, depth - 1)
                )
            };
            format!("{{{}}}", (0..count).map(&mut member).collect::<Vec<_>>().join(","))
        }
    }
}

#[test]
fn every_record_of_any_json_is_a_row_or_a_reject() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..400 {
        let (mut copies, mut records) = (Copies::default(), 0);
        for file in 0..4 {
            // Plain records keep the odd one from being most of the file.
            let text =
                format!("{{\"id\":1}}\n{{\"id\":2}}\n{{\"id\":3,\"v\":{}}}\n", any_json(&mut random, 3));
            let codes = copies.add("part-0.json", &text);
            assert!(
                file > 0
                    || copies.rejects().is_empty()
                    || format!("{:?}", copies.findings).contains("repeats a key"),
                "{text}"
            );
            records += if codes.contains('!') { 0 } else { 3 };
        }
        assert_eq!(copies.rows().len() + copies.rejects().len(), records);
    }
}

#[test]
fn a_damaged_file_gives_a_copy_or_a_finding() {
    let fixture =
        |name| std::fs::read(format!("{}/tests/fixtures/binary/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let sheet = sheet_row(&["A1=id", "B1=day"]) + &sheet_row(&["A2=1", "B2@45413"]);
    let mut random = fastrand::Rng::with_seed(1);
    let (mut copied, mut held) = (0, 0);
    for file in [
        fixture("lz4-raw.parquet"),
        fixture("byte-split.parquet"),
        workbook(&[("s", &sheet)]),
        zip(&[("a.csv", "a;b\n1,5;x\n")]),
        gzip(r#"[{"a":[{"b":1}]},{"a":[]}]"#),
    ] {
        for _ in 0..200 {
            let mut file = file.clone();
            let position = random.usize(..file.len());
            file[position] = random.u8(..);
            *(if only("a", file).1.contains('!') { &mut held } else { &mut copied }) += 1;
        }
    }
    assert!(copied > 100 && held > 100, "{copied} copied and {held} held");
}
