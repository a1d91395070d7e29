//! Delimited text as people save it.

use partition_registrar::config::BadRowsRule;

use super::{Copies, only};

const CLEAN: &str = "id,city,amount\n1,Köln,1234.5\n2,Besançon,-7.25\n3,Málaga,1000000\n";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_file_as_people_save_it_gives_the_rows_of_the_clean_one() {
    let (clean, codes) = only("a.csv", CLEAN);
    assert_eq!((clean.columns().as_str(), codes.as_str()), ("id:bigint,city:string,amount:double", ""));
    assert_eq!(clean.rows(), [r#"1|"Köln"|1234.5"#, r#"2|"Besançon"|-7.25"#, r#"3|"Málaga"|1000000.0"#]);
    let german = "id;city;amount\r\n1;Köln;1.234,5\r\n2;Besançon;-7,25\r\n3;Málaga;1.000.000\r\n";
    let cases: [(Vec<u8>, &str); 8] = [
        (german.into(), ""),
        (encoding_rs::WINDOWS_1252.encode(german).0.into(), "encoding-guessed"),
        (utf16(&CLEAN.replace(',', "\t")), ""),
        (format!("\u{feff}{CLEAN}").into(), ""),
        ("id,city,amount\n1,Köln,\"1,234.5\"\n2,Besançon,-7.25\n3,Málaga,\"1,000,000\"\n".into(), ""),
        (
            "id|city|amount\n  1|Köln| 1 234,5 \n  2|Besançon| -7,25 \n  3|Málaga| 1\u{a0}000\u{a0}000\n"
                .into(),
            "",
        ),
        (format!("Sales report\n\n{CLEAN}").into(), "title-lines blank-lines"),
        (CLEAN.replace("\n2,", "\nid,city,amount\n\n2,").into(), "repeated-header blank-lines"),
    ];
    for (file, expected) in cases {
        let (saved, codes) = only("a.csv", &file);
        let shown = String::from_utf8_lossy(&file);
        assert_eq!((saved.columns(), saved.rows()), (clean.columns(), clean.rows()), "{shown}");
        assert!(codes.split(' ').all(|code| expected.contains(code)), "{codes}: {shown}");
        assert_eq!(codes.is_empty(), expected.is_empty(), "{shown}");
    }
}

#[test]
fn quoted_values_come_out_whole() {
    let (copies, codes) = only("a.csv", "id,note\n1,\"two\nlines, \"\"quoted\"\"\"\n2,C:\\temp\n3,\n");
    assert_eq!(copies.rows(), ["1|\"two\nlines, \"quoted\"\"", r#"2|"C:\temp""#, r#"3|"""#]);
    assert_eq!(codes, "");
}

#[test]
fn a_total_goes_to_the_rejects_without_counting_as_a_bad_row() {
    let mut copies = Copies::with(|source| source.on_bad_rows = BadRowsRule::Hold);
    let file = "item,qty\na,10\nb,20\nc,35\nTotal,65\n";
    assert_eq!(copies.add("a.csv", file), "total-row");
    assert_eq!((copies.rows().len(), copies.rejects()), (3, vec![r#"5 total-row "Total,65""#.to_owned()]));

    let mut accepting = Copies::with(|source| source.accept.codes.push("total-row".parse().unwrap()));
    accepting.add("a.csv", file);
    assert_eq!(accepting.rows().len(), 4);
}

#[test]
fn a_number_is_typed_only_where_the_file_settles_its_meaning() {
    for (file, columns, first_row, expected) in [
        ("a;b\n1,234;x\n5,678;y\n", "a:string,b:string", r#""1,234"|"x""#, "ambiguous-values"),
        ("a;b\n1,234;2,5\n5,678;3\n", "a:double,b:double", "1.234|2.5", ""),
        ("a;b\n1,234;2.5\n5,678;3\n", "a:bigint,b:double", "1234|2.5", ""),
        ("a;b\n1.234;2,5\n12;3\n", "a:bigint,b:double", "1234|2.5", ""),
        ("a;b\n1.234;2\n5.678;3\n", "a:double,b:bigint", "1.234|2", ""),
        ("a;b\n1,5;x\n2.5;y\n", "a:string,b:string", r#""1,5"|"x""#, "ambiguous-values"),
        ("a,b\n(0.25),inf\n3,1.5\n", "a:double,b:double", "-0.25|inf", ""),
        ("a,b\n5,x\n6,y\n12 kg,z\n", "a:string,b:string", r#""5"|"x""#, "numbers-as-text"),
        ("a;b\n 007;1,2,3\n 008;4,5\n", "a:string,b:string", r#"" 007"|"1,2,3""#, ""),
    ] {
        let (copies, codes) = only("a.csv", file);
        assert_eq!(
            (&copies.columns()[..], &copies.rows()[0][..], &codes[..]),
            (columns, first_row, expected),
            "{file}"
        );
    }
}

#[test]
fn dates_in_any_spelling_are_typed_under_infer_dates() {
    for (first, second, ty, value, expected) in [
        ("05/06/2024", "25/12/2024", "date", "2024-06-05", ""),
        ("05/06/2024", "12/25/2024", "date", "2024-05-06", ""),
        ("05.06.2024 10:30", "25.12.2024 00:00", "timestamp", "2024-06-05 10:30:00", ""),
        ("5 Jun 2024", "25-DEC-2024", "date", "2024-06-05", ""),
        ("2024-06-05T12:00:00+02:00", "2024-12-25", "timestamp", "2024-06-05 10:00:00", ""),
        ("05/06/2024", "07/08/2024", "string", "\"05/06/2024\"", "ambiguous-values"),
    ] {
        let file = format!("id,at\n1,{first}\n2,{second}\n");
        let mut copies = Copies::with(|source| source.infer_dates = true);
        assert_eq!(copies.add("a.csv", &file), expected, "{file}");
        assert_eq!(copies.columns(), format!("id:bigint,at:{ty}"), "{file}");
        assert!(copies.rows()[0].starts_with(&format!("1|{value}")), "{file}: {:?}", copies.rows());
        assert_eq!(only("a.csv", &file).0.rows()[0], format!("1|\"{first}\""));
    }
}

#[test]
fn a_marker_that_becomes_null_is_named() {
    let (copies, codes) = only("a.csv", "code,delay\nNA,NA\nDE,5\nFR,\n");
    assert_eq!(copies.rows(), [r#""NA"|null"#, r#""DE"|5"#, r#""FR"|null"#]);
    assert_eq!(
        (&codes[..], copies.message()),
        ("null-markers", r#""delay" has "NA", which is read as NULL."#)
    );
}

#[test]
fn an_encoding_is_configured_declared_or_guessed() {
    let russian = "id,город\n1,Москва\n2,Санкт-Петербург\n3,Нижний Новгород\n";
    let (copies, codes) = only("a.csv", encoding_rs::WINDOWS_1251.encode(russian).0);
    assert_eq!((copies.rows(), &codes[..]), (only("a.csv", russian).0.rows(), "encoding-guessed"));

    let mut copies = Copies::with(|source| source.reading.csv.encoding = Some("iso-8859-2".to_owned()));
    assert_eq!(
        copies.add("a.csv", b"id,city\n1,\xa3\xf3d\xbc\n") + &copies.add("b.csv", "id,city\n2,Łódź\n"),
        ""
    );
    assert_eq!(copies.rows(), [r#"1|"Łódź""#, r#"2|"Łódź""#]);

    let xml = b"<?xml version='1.0' encoding='latin1'?><rs><r><a>\xe9</a></r><r><a>b</a></r></rs>";
    assert_eq!(only("a.xml", xml).0.rows(), [r#""é""#, r#""b""#]);
}

#[test]
fn a_code_page_is_noticed_however_late_its_first_letter_comes() {
    let file =
        format!("id,name\n{}2,Jürgen Müller aus Köln\n", "1,a plain name of some length\n".repeat(40_000));
    let (copies, codes) = only("a.csv", encoding_rs::WINDOWS_1252.encode(&file).0);
    assert_eq!(
        (&codes[..], &copies.rows()[40_000][..]),
        ("encoding-guessed", r#"2|"Jürgen Müller aus Köln""#)
    );
}

#[test]
fn one_damaged_byte_in_utf8_costs_only_its_row() {
    let (copies, codes) = only("a.csv", [CLEAN.as_bytes(), b"4,Li\xe8ge,1\n"].concat());
    assert_eq!((copies.rows(), &codes[..]), (only("a.csv", CLEAN).0.rows(), "rows-rejected"));
    assert_eq!(copies.rejects(), ["5 wrong-encoding \"4,Li\u{fffd}ge,1\""]);
}
