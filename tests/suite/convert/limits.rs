//! Bombs, deadlines and errors of I/O.

use std::{
    io::{self, Read},
    time::Instant,
};

use bytes::Bytes;
use partition_registrar::{
    config::Source,
    internals::{
        convert::{self, Error, Input, Original, RejectText},
        format::{ReadHint, Reading},
        plan::{self, CopyDecision},
    },
    model::Table,
};

use super::{gzip, only, read, sheet_row, workbook, zip};

fn input(original: &dyn Original) -> Input<'_> {
    Input { original, key: "b/a.csv", deadline: None }
}

fn planned(input: Input, source: &Source) -> (convert::Scan, convert::CopyPlan) {
    let scan = convert::scan(input, source, &Table::default()).unwrap();
    let CopyDecision::Copy(planned) = plan::plan_lone_copy(source, &scan) else { panic!("no copy") };
    (scan, planned.plan)
}

#[test]
fn what_is_past_a_limit_is_held_with_its_cause() {
    let many: Vec<_> = (0..1001).map(|n| format!("{n}.csv")).collect();
    // The directory claims 4 GB for a file of a few bytes.
    let mut bomb = zip(&[("a.csv", "a,b\n1,2\n")]);
    let directory = bomb.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[directory + 24..directory + 28].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    let corners = sheet_row(&["A1=1"]) + &sheet_row(&["XFD1048576=2"]);
    for (file, cause) in [
        (gzip(gzip(gzip(gzip("a,b\n1,2\n")))), "compressed more than 3 times"),
        (
            zip(&many.iter().map(|name| (name.as_str(), "a,b\n1,2\n")).collect::<Vec<_>>()),
            "more than 1000 entries",
        ),
        (bomb, "decompression bomb"),
        (workbook(&[("s", &corners)]), "spans more than 100000000 cells"),
        (
            workbook(&[("s", &sheet_row(&[&format!("A1={}", "x".repeat(2 << 20))]))]),
            "a cell of more than 1 MiB",
        ),
    ] {
        let (copies, codes) = only("a", file);
        assert!(codes == "limit-exceeded!" && copies.message().contains(cause), "{:?}", copies.findings);
    }
}

#[test]
fn a_stream_that_expands_without_end_is_a_bomb() {
    let frame = zstd::encode_all(&[b"PAR1\x15", &[0; 16 << 20][..]].concat()[..], 1).unwrap();
    let (copies, codes) = only("a.zst", frame.repeat(100_000));
    assert!(codes == "limit-exceeded!" && copies.message().contains("decompression bomb"), "{codes}");
}

#[test]
fn a_record_that_would_fill_the_memory_is_rejected() {
    let fields: Vec<_> = (0..400).map(|n| format!(r#""f{n}":1"#)).collect();
    let file = format!("{{\"l\":[{{{}}}]}}\n{{\"l\":[{}{{}}]}}\n", fields.join(","), "{},".repeat(20_000));
    let (copies, _) =
        only("a.json", file.replacen("\n", &format!("\n{}", file.split_inclusive('\n').next().unwrap()), 1));
    assert!(copies.rows().len() == 2 && copies.rejects()[0].starts_with("3 limit-exceeded"));
}

#[test]
fn a_deadline_that_has_passed_ends_the_work() {
    let original = Bytes::from("a,b\n1,2\n");
    let late = Input { deadline: Some(Instant::now()), ..input(&original) };
    let outcome = convert::scan(late, &Source::default(), &Table::default());
    assert!(matches!(outcome, Err(Error::OutOfTime(finding)) if finding.code.name() == "too-large"));
}

/// Breaks off after half of its bytes.
struct Breaking(Bytes);
struct Reset;

impl Original for Breaking {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.0.open(offset)?.take(self.size() / 2).chain(Reset)))
    }
}

impl Read for Reset {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ConnectionReset.into())
    }
}

impl io::Write for Reset {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::ConnectionReset.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn an_error_of_io_is_never_taken_for_damage() {
    let mut random = fastrand::Rng::with_seed(1);
    let csv: String = (0..120_000).map(|n| format!("{n},{}\n", random.u64(..1 << 60))).collect();
    let is_reset =
        |error| matches!(error, Error::Io(error) if error.kind() == io::ErrorKind::ConnectionReset);
    let source = Source::default();
    for file in [gzip(gzip(&csv)), zip(&[("a.csv", &csv)]), csv.into()] {
        assert!(is_reset(
            convert::scan(input(&Breaking(file.into())), &source, &Table::default()).unwrap_err()
        ));
    }
    let original = Bytes::from("a,b\n1,2\n");
    let (scan, plan) = planned(input(&original), &source);
    assert!(is_reset(
        convert::write(input(&original), &scan, &plan, Reset, io::sink(), RejectText::Keep).unwrap_err()
    ));
}

#[test]
fn the_check_finds_what_lies_past_the_sample() {
    let csv = format!(
        "id,note\n{}2,\"a\nb\"\n",
        "1,a note of some length, quoted or not\n".replace(',', ";").replacen(';', ",", 1).repeat(40_000)
    );
    let codes = |file: Vec<u8>| {
        let original = Bytes::from(file);
        match convert::check(
            Input { key: "a.csv.gz", ..input(&original) },
            &Default::default(),
            &ReadHint::Nothing,
        )
        .unwrap()
        {
            Reading::FileSchema(schema) => {
                schema.findings.iter().map(|finding| finding.code.name()).collect()
            }
            Reading::Unreadable(finding) => vec![finding.code.name()],
            other => panic!("{other:?}"),
        }
    };
    let packed = gzip(&csv);
    assert_eq!(codes(packed[..packed.len() - 20].to_vec()), ["corrupt-file"]);
    assert_eq!(codes(gzip(&packed)), ["archive"]);
    assert_eq!(codes(packed), ["quoted-newline"]);
    assert_eq!(codes(csv.into()), ["codec-extension", "quoted-newline"]);
}

#[test]
fn a_preview_shows_the_first_rows_as_a_query_would() {
    let original = Bytes::from(r#"[{"a":1,"s":{"l":[0.5,null]}},{"a":null},{"a":3}]"#);
    let input = Input { key: "a.json", ..input(&original) };
    let (scan, plan) = planned(input, &Source::default());
    let first = vec![Some("1".to_owned()), Some("{l=[0.5, null]}".to_owned())];
    assert_eq!(convert::preview(input, &scan, &plan, 2).unwrap(), Some(vec![first, vec![None, None]]));
    assert_eq!(convert::preview(input, &scan, &plan, 9).unwrap().unwrap().len(), 3);
}

#[test]
fn rejects_without_text_repeat_no_value() {
    let original = Bytes::from("id,qty\n1,1\n2,secret\n3,3\n");
    let source = super::Copies::pinning("qty", "int").source;
    let (scan, plan) = planned(input(&original), &source);
    let mut rejects = Vec::new();
    let written =
        convert::write(input(&original), &scan, &plan, io::sink(), &mut rejects, RejectText::Omit).unwrap();
    assert_eq!((written.rows, written.rejected), (2, 1));
    let row = &read(&rejects)[0];
    assert_eq!(row.iter().map(|(name, _)| &name[..]).collect::<Vec<_>>(), ["key", "line", "code", "message"]);
    assert!(!format!("{row:?}").contains("secret"));
}
