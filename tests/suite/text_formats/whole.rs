//! Whole files: the check of how engines would read them, and the rows that a copy gets.

use std::io::{self, Read};

use partition_registrar::internals::format::{Row, RowKind, RowSink, SAMPLE_BYTES, Scanned, TextFile};

use super::*;

/// Each row as `a|b|∅`, as its JSON, as `-code@line` if skipped, or as `!code@line text` if rejected.
#[derive(Debug, Default, PartialEq)]
pub struct Spelled(pub Vec<String>);

impl RowSink for Spelled {
    fn row(&mut self, row: &Row) -> io::Result<()> {
        self.0.push(match row.kind {
            RowKind::Cells(cells) => {
                cells.iter().map(|cell| cell.unwrap_or("∅")).collect::<Vec<_>>().join("|")
            }
            RowKind::Json(json) => json.to_owned(),
            RowKind::Skipped(code) => format!("-{code}@{}", row.line),
            RowKind::Rejected(finding) => format!("!{}@{} {}", finding.code, row.line, row.text),
        });
        Ok(())
    }
}

impl File {
    pub fn checked(&self) -> Reading {
        format::check_text(self.name, || Ok(&self.bytes[..]), &self.options, &self.known).unwrap()
    }

    /// As [`File::summary`], but of the whole file.
    pub fn whole_summary(&self) -> String {
        summarise(self.checked())
    }

    /// Both passes of a copy, which must give the same rows.
    pub fn copied(&self) -> Result<(TextFile, Vec<String>), String> {
        let open = || Ok(&self.bytes[..]);
        match format::scan_text(self.name, open, &self.options, &self.known, Spelled::default).unwrap() {
            Scanned::Rows(file, first) => {
                let mut second = Spelled::default();
                file.read_rows(&self.bytes[..], &mut second).unwrap();
                assert!(first == second, "the passes differ");
                Ok((file, second.0))
            }
            Scanned::Empty => Err("empty".to_owned()),
            Scanned::Unreadable(finding) => Err(codes(&[finding])),
        }
    }

    /// `fields ; row ; row …`
    pub fn copy(&self) -> String {
        match self.copied() {
            Ok((file, rows)) => [vec![fields(&file.schema.fields)], rows].concat().join(" ; "),
            Err(why) => why,
        }
    }
}

/// Enough of these rows to pass the sample's head, and how many that is.
fn filler(row: &str) -> (String, usize) {
    let count = SAMPLE_BYTES * 5 / 4 / row.len();
    (row.repeat(count), count)
}

fn padded(prefix: &str, suffix: &str) -> String {
    format!("{prefix}{}{suffix}", "é".repeat(150))
}

#[test]
fn csv_gives_its_values_and_sets_the_rest_aside() {
    let cases = [
        ("id,v\r\n1,\"a\r\nb\"\r\n2,\"say \"\"hi\"\"\"\r\n", "id:Integer v:Text ; 1|a\r\nb ; 2|say \"hi\""),
        ("id;v\n1;'it''s; so'\n2;\\N\n", "id:Integer v:Text+Blank ; 1|it's; so ; 2|∅"),
        ("id,v\n1,\"a \\\"b\\\"\"\n2,c\n", "id:Integer v:Text ; 1|a \"b\" ; 2|c"),
        ("id,v\n1,\"a, b\"\n2,5\" pipe\n", "id:Integer v:Text ; 1|a, b ; 2|5\" pipe"),
        (
            "Sales\n\nid,n\n1,2\n\n,\n# late\nid,n\n3,4\n",
            "id:Integer n:Integer ; -title-lines@1 ; -title-lines@2 ; 1|2 ; -blank-lines@5 ; -blank-lines@6 ; \
             -comment-lines@7 ; -repeated-header@8 ; 3|4",
        ),
        (
            "id,n\n1,2\n2,3\nTotal,5\n\n",
            "id:Integer n:Integer ; 1|2 ; 2|3 ; !total-row@4 Total,5 ; -blank-lines@5",
        ),
        ("id,n\n1,2\nx,y,z\n3,4\n4,5\n", "id:Integer n:Integer ; 1|2 ; !ragged-row@3 x,y,z ; 3|4 ; 4|5"),
        ("id,v,n\n1,a,2\n2,b\n3,c,4\n", "id:Integer v:Text n:Integer ; 1|a|2 ; 2|b ; 3|c|4"),
        ("id,v,n\n1,a,2\n2,7\n3,c,4\n", "id:Integer v:Text n:Integer ; 1|a|2 ; !ragged-row@3 2,7 ; 3|c|4"),
        (
            "id,v,n\n1,a,2\n2,b\nc,3\n4,d,5\n5,e,6\n",
            "id:Integer v:Text n:Integer ; 1|a|2 ; !ragged-row@3 2,b ; !ragged-row@4 c,3 ; 4|d|5 ; 5|e|6",
        ),
        ("id,v\n1,a\n2,\"b\n3,c\n", "id:Integer v:Text ; 1|a ; !unbalanced-quote@3 2,\"b ; 3|c"),
        ("x   y    z\n1   2.5  3\n10  2.5  30\n", "x:Integer y:Fraction z:Integer ; 1|2.5|3 ; 10|2.5|30"),
        ("id,v,n\n1, \"a, b\" ,2\n", "id:Integer v:Text n:Integer ; 1|a, b|2"),
        (
            "id, v, n\n1, a, 2\nid, v, n\n2, \" b\",  3\n",
            "id:Integer  v:Text  n:Integer ; 1|a|2 ; -repeated-header@3 ; 2| b|3",
        ),
        ("id,v\n1, a\n2, b\n", "id:Integer v:Text ; 1| a ; 2| b"),
        ("id,x,n\n1,2,3\n2,4 \n3,5,6\n", "id:Integer x:Integer+Text n:Integer ; 1|2|3 ; 2|4  ; 3|5|6"),
        (" \n", "empty"),
    ];
    assert_all(&cases, |text| file("a.csv", text).copy());
}

#[test]
fn json_gives_a_row_for_each_record_in_any_framing() {
    let rows = r#"a:Integer ; {"a":1} ; {"a":2}"#;
    let cases = [
        ("{\"a\":1}\r\n{\"a\":2}", rows),
        ("{\"a\":1}{\"a\":2}", rows),
        ("\u{feff}[ {\"a\":1} ,\n {\"a\":2} ]\n", rows),
        ("[{\"a\":1}][{\"a\":2}]", rows),
        ("{\"a\":1},\n{\"a\":2},\n", rows),
        ("{\n \"a\":1\n}\n{\n \"a\":2\n}\n", "a:Integer ; {\n \"a\":1\n} ; {\n \"a\":2\n}"),
        (
            "{\"a\":1}\n{\"a\":\"x\",\"b\n[INFO] done\n\n7\n{\"a\":2}\n",
            "a:Integer ; {\"a\":1} ; !malformed-json@2 {\"a\":\"x\",\"b ; !malformed-json@3 [INFO] done ; \
             -blank-lines@4 ; !malformed-json@5 7 ; {\"a\":2}",
        ),
        (r#"{"a":1}{"b":oops}{"a":2}"#, r#"a:Integer ; {"a":1} ; !malformed-json@1 {"b":oops} ; {"a":2}"#),
        (
            r#"[{"a":1},{"b":[oops,"]"]},null,{"a":2}]"#,
            r#"a:Integer ; {"a":1} ; !malformed-json@1 {"b":[oops,"]"]} ; !malformed-json@1 null ; {"a":2}"#,
        ),
        (
            "{\n \"b\":oops\n}\n{\n \"a\":2\n}\n",
            "a:Integer ; !malformed-json@1 {\n \"b\":oops\n} ; {\n \"a\":2\n}",
        ),
        ("[{\"a\":1},\n{\"a\":2}", "malformed-json@2"),
        ("[{\"a\":1},\n{\"a\":", "malformed-json@2"),
    ];
    assert_all(&cases, |text| file("a.json", text).copy());
    let under_path =
        file("a.json", r#"{"n":2,"x":{"items":[{"z":0}]},"items":[{"a":1},{"a":2}],"more":false}"#);
    assert_eq!(under_path.with("classifier = [{ name = 'p', json_path = '$.items[*]' }]").copy(), rows);
}

#[test]
fn wrapped_aws_events_become_rows() {
    let event = r#"{"eventVersion":"1","eventTime":"t","eventSource":"s","eventID":"i"}"#;
    let (trail, rows) = file("a.json", format!("{{\"Records\":[{event},{event}]}}")).copied().unwrap();
    assert_eq!((trail.schema.fields.len(), rows), (29, vec![event.to_owned(); 2]));

    let payload = |kind: &str, events: &str| {
        format!(
            r#"{{"messageType":"{kind}","owner":"012","logGroup":"g","logStream":"s","subscriptionFilters":["f"],"logEvents":[{events}]}}"#
        )
    };
    let text = payload("CONTROL_MESSAGE", r#"{"id":"","timestamp":1,"message":"CWL CONTROL MESSAGE"}"#)
        + &payload(
            "DATA_MESSAGE",
            r#"{"id":"1","timestamp":5,"message":"a\n"},{"id":"2","timestamp":6,"message":"b"}"#,
        );
    assert_eq!(
        file("a", text).copy(),
        r#"owner:string logGroup:string logStream:string id:string timestamp:bigint message:string ; {"owner":"012","logGroup":"g","logStream":"s","id":"1","timestamp":5,"message":"a\n"} ; {"owner":"012","logGroup":"g","logStream":"s","id":"2","timestamp":6,"message":"b"}"#
    );
}

#[test]
fn xml_rows_are_shaped_like_the_whole_file() {
    let text = "<rs>\n<r id='a&lt;'><t>1</t><p>x &amp; <![CDATA[<y>]]></p><e/></r>\n\
                <r><t>2</t><p k='v'>z</p><t>3</t></r></rs>";
    assert_eq!(
        file("a.xml", text).copy(),
        r#"_id:Text t:[Integer] p:{_VALUE:Text _k:Text} e: ; {"_id":"a<","t":["1"],"p":{"_VALUE":"x & <y>"},"e":null} ; {"t":["2","3"],"p":{"_VALUE":"z","_k":"v"}}"#
    );
    let latin1 = b"<?xml version='1.0' encoding='ISO-8859-1'?><rs><r><n>J\xfcrgen</n></r></rs>";
    assert_eq!(file("a.xml", latin1).copy(), r#"n:Text ; {"n":"Jürgen"}"#);
}

#[test]
fn log_lines_give_their_fields() {
    let text = "1.2.3.4 - al [10/Oct/2024:13:55:36 +0000] \"GET / HTTP/1.1\" 200 -\nrestarted\n";
    let (_, rows) = file("access.log", text).copied().unwrap();
    assert_eq!(
        rows,
        ["1.2.3.4|-|al|10/Oct/2024:13:55:36 +0000|GET|/|1.1|∅|200|∅", "!unmatched-line@2 restarted"]
    );
    let padded = file("access.log", text.replace("-\nrestarted", "5 "));
    assert_eq!((padded.codes().as_str(), padded.copied().unwrap().0.rows), ("unmatched-line@1", 1));
    let grok =
        file("a.log", "a 1\nb 2\n").with("classifier = [{ name = 'g', grok = '%{WORD:w} %{INT:n:int}' }]");
    assert_eq!(grok.copy(), "w:string n:int ; a|1 ; b|2");
}

#[test]
fn the_check_sees_what_lies_between_the_windows() {
    let (csv, count) = filler(&padded("1,", "\n"));
    let (json, records) = filler(&padded("{\"a\":1,\"c\":\"", "\"}\n"));
    let line = count + 2;
    for (late, expected) in [
        (&b"2.75,x\n"[..], ", skip=1 | n:Integer+Fraction v:Text".to_owned()),
        (b"2,\"x, y\"\n", ", quote=\" skip=1 | n:Integer v:Text".to_owned()),
        (b"2,\"x \\\"y\\\"\"\n3,\"z\"\n", ", quote=\" escaped skip=1 | n:Integer v:Text".to_owned()),
        (b"2,\"x\ny\"\n", format!(", quote=\" skip=1 | n:Integer v:Text | quoted-newline@{line}")),
        (b"2,\"x\n", format!(", stray skip=1 | n:Integer v:Text | unbalanced-quote@{line}")),
        (b"2,x,y\n", format!(", skip=1 | n:Integer v:Text | ragged-row@{line}")),
        (b"2,J\xfcrgen\n", format!(", skip=1 | n:Integer v:Text | not-utf8@{line}")),
    ] {
        let file = file("a.csv", [b"n,v\n", csv.as_bytes(), late, csv.as_bytes()].concat());
        assert_eq!(
            (file.summary().as_str(), file.whole_summary()),
            (", skip=1 | n:Integer v:Text", expected)
        );
    }
    for (late, expected) in [
        ("{\"b\":true}\n", "Lines | a:Integer c:Text b:Boolean".to_owned()),
        ("{\"a\":\n", format!("Lines | a:Integer+Nested c:Text | malformed-json@{}", records + 1)),
        ("{}{}\n", format!("Stream | a:Integer c:Text | json-framing@{}", records + 1)),
    ] {
        let file = file("a.json", [&json, late, &json].concat());
        assert_eq!((file.summary().as_str(), file.whole_summary()), ("Lines | a:Integer c:Text", expected));
    }
}

#[test]
fn rows_come_whole_wherever_the_pieces_are_cut() {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> =
        (0..2500).map(|_| format!("a\r\n,\"<{}z", "日".repeat(random.usize(..120)))).collect();
    let json = |value: &String| serde_json::json!({ "v": value }).to_string();
    let join =
        |row: &dyn Fn(&String) -> String, joint| values.iter().map(row).collect::<Vec<_>>().join(joint);
    for shift in 0..3 {
        let gap = " ".repeat(shift * 7);
        let csv =
            format!("n,v{gap}\r\n{}", join(&|value| format!("1,\"{}\"", value.replace('"', "\"\"")), "\r\n"));
        let expected: Vec<_> = values.iter().map(|value| format!("1|{value}")).collect();
        assert!(file("a.csv", csv).copied().unwrap().1 == expected);

        let expected: Vec<_> = values.iter().map(json).collect();
        for text in [join(&json, "\r\n"), join(&json, ""), format!("[{}]", join(&json, ","))] {
            assert!(file("a.json", gap.clone() + &text).copied().unwrap().1 == expected);
        }
        let row =
            |value: &String| format!("<r><v>{}</v></r>", value.replace('<', "&lt;").replace('\r', "&#13;"));
        assert!(file("a.xml", format!("<rs>{gap}{}</rs>", join(&row, "\n"))).copied().unwrap().1 == expected);
    }
}

#[test]
fn a_late_record_past_the_limit_is_refused() {
    let (json, records) = filler(&padded("{\"c\":\"", "\"}\n"));
    let file = file("a.json", format!("{json}{{\"c\":\"{}\"}}\n", "x".repeat(11 * SAMPLE_BYTES)));
    assert_eq!(file.copy(), format!("limit-exceeded@{}", records + 1));
}

#[test]
fn errors_of_the_reader_and_the_sink_come_back() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::TimedOut.into())
        }
    }
    impl RowSink for Broken {
        fn row(&mut self, _: &Row) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }
    }
    let (text, options) = (filler(&padded("1,", "\n")).0, ReadOptions::default());
    let checked =
        format::check_text("a.csv", || Ok(text.as_bytes().chain(Broken)), &options, &ReadHint::Nothing);
    assert_eq!(checked.unwrap_err().kind(), io::ErrorKind::TimedOut);
    let scanned = format::scan_text("a.csv", || Ok(text.as_bytes()), &options, &ReadHint::Nothing, || Broken);
    assert_eq!(scanned.err().map(|error| error.kind()), Some(io::ErrorKind::StorageFull));
}
