//! Codecs, zip archives and workbooks.

use std::io::Write;

use super::{Copies, gzip, only, sheet_row, workbook, zip};

const CSV: &str = "id,name\n1,Al\n2,Bo\n";
const ROWS: [&str; 2] = [r#"1|"Al""#, r#"2|"Bo""#];

#[test]
fn the_content_counts_and_not_the_extension() {
    let mut snappy = snap::write::FrameEncoder::new(Vec::new());
    snappy.write_all(CSV.as_bytes()).unwrap();
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    lz4.write_all(CSV.as_bytes()).unwrap();
    for (name, file) in [
        ("a.csv", gzip(CSV)),
        ("a.csv.gz", CSV.into()),
        ("a.csv.gz", gzip(gzip(CSV))),
        ("a.csv.gz", zstd::encode_all(CSV.as_bytes(), 1).unwrap()),
        ("a.csv.snappy", snappy.into_inner().unwrap()),
        ("a.csv.lz4", lz4.finish().unwrap()),
        ("a.zip", zip(&[("a.csv.gz", gzip(CSV))])),
        ("a.zip.gz", gzip(zip(&[("a.csv", CSV)]))),
    ] {
        let (copies, codes) = only(name, file);
        assert_eq!((copies.rows(), &codes[..]), (ROWS.map(String::from).into(), ""), "{name}");
    }
}

#[test]
fn a_zip_of_like_files_is_one_file() {
    let files = [
        ("d/1.csv", CSV),
        ("__MACOSX/._1.csv", "\0\0"),
        ("README.txt", "Hello."),
        ("d/2.csv", "name;id\nCy;2,5\n"),
    ];
    let (copies, codes) = only("a.zip", zip(&files));
    assert_eq!((&copies.columns()[..], &codes[..]), ("id:double,name:string", "file-left-out"));
    assert_eq!(copies.rows(), [r#"1.0|"Al""#, r#"2.0|"Bo""#, r#"2.5|"Cy""#]);
}

#[test]
fn a_zip_of_unlike_or_damaged_files_is_held_with_the_name_of_one() {
    let cut = gzip(CSV.repeat(50));
    for (second, expected) in [
        (&b"id,amount\n1,2\n"[..], "archive!"),
        (br#"{"id":1,"name":"a"}"#, "archive!"),
        (&zip(&[("a.csv", CSV)]), "archive!"),
        (&cut[..cut.len() - 9], "corrupt-file!"),
    ] {
        let (copies, codes) = only("a.zip", zip(&[("one", CSV.as_bytes()), ("two", second)]));
        assert!(codes == expected && copies.message().starts_with("In \"two\": "), "{:?}", copies.findings);
    }
    let archive = zip(&[("a.csv", CSV)]);
    assert_eq!(only("a.zip", &archive[..archive.len() - 30]).1, "corrupt-file!");
}

fn sales() -> String {
    let rows: [&[&str]; 5] = [
        &["B1=Sales in May"],
        &["B3=id", "C3=note", "D3=price", "E3=day"],
        &["B4=1", "C4=\"a\", C:\\\"\nb", "D4=1.234", "E4@45413"],
        &["B5=2", "C5=1,5", "D5=5.678", "E5@45414"],
        &["B7=3", "E7@45415"],
    ];
    rows.map(sheet_row).concat()
}

#[test]
fn a_workbook_gives_its_one_sheet() {
    let (copies, _) = only("a.xlsx", workbook(&[("Empty", ""), ("Sales", &sales())]));
    assert_eq!(copies.columns(), "id:bigint,note:string,price:double,day:string");
    let first = "1|\"\"a\", C:\\\"\nb\"|1.234|\"2024-05-01\"";
    assert_eq!(copies.rows(), [first, r#"2|"1,5"|5.678|"2024-05-02""#, r#"3|""|null|"2024-05-03""#]);
}

#[test]
fn of_several_sheets_one_must_be_named() {
    let file = workbook(&[("Notes", &sheet_row(&["A1=Hello"])), ("Sales", &sales())]);
    let (copies, codes) = only("a.xlsx", &file);
    assert_eq!(
        (&codes[..], copies.message()),
        ("which-sheet!", r#"The workbook has several sheets: "Notes", "Sales"."#)
    );
    let named = |sheet: &str| Copies::with(|source| source.sheet = Some(sheet.to_owned()));
    assert_eq!(named("Costs").add("a.xlsx", &file), "which-sheet!");
    let mut copies = named("sales");
    copies.add("a.xlsx", &file);
    assert_eq!(copies.rows().len(), 3);
}
