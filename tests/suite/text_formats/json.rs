use super::*;

fn check(cases: &[(&str, &str)]) {
    assert_all(cases, |text| file("part-0", text).summary());
}

#[test]
fn framings_are_told_apart() {
    check(&[
        ("{\"a\":1}\n{\"b\":true}", "Lines | a:Integer b:Boolean"),
        ("\u{feff}{\"a\":1}\r\n  {\"a\":2.5} \r\n", "Lines | a:Integer+Fraction"),
        ("{\"a\":1}\n\n{\"a\":2}\n", "Lines | a:Integer | blank-lines@2"),
        ("{\"a\":1}{\"b\":2}", "Stream | a:Integer b:Integer | json-framing@1"),
        ("{\"a\":1}\n{\n  \"a\": 1\n}\n", "Stream | a:Integer | json-framing@2"),
        ("[{\"a\":1},{\"a\":2}]", "Nested | a:Integer | json-framing@1"),
        ("[1,2]\n", "Nested | json-framing@1 malformed-json@1"),
        (" \n\n", "Empty"),
        ("{\"a\":1}\t5\n{\"a\":2}\t6\n", r"\t stray | :Text :Integer"),
    ]);
}

#[test]
fn a_malformed_record_is_held_at_its_line() {
    check(&[
        ("{\"a\":1}\n{\"a\":\n{\"b\":2}\n", "Lines | a:Integer+Nested b:Integer | malformed-json@2"),
        ("{\"a\":1}\n{\"a\":2", "Lines | a:Integer | malformed-json@2"),
        ("{\"a\":1}\nnull\n{\"b\":1}\n", "Lines | a:Integer b:Integer | malformed-json@2"),
        ("{\"a\":1},\n{\"a\":2}\n", "Lines | a:Integer | malformed-json@1"),
        ("{'a': 1}\n", "Lines | malformed-json@1"),
        ("{\n\"a\": 1,\n\"b\": oops\n}", "Lines | a:Integer b: | malformed-json@3"),
    ]);
}

#[test]
fn values_nest_and_mix() {
    check(&[
        (
            r#"{"r":[{"a":1,"z":2},{"a":1,"m":"x"}],"e":[],"o":{},"n":null}"#,
            "Lines | r:[{a:Integer z:Integer m:Text}] e:[] o:{} n:",
        ),
        (r#"{"URL":1,"Url":2,"\u00e9":3}"#, "Lines | URL:Integer Url:Integer é:Integer"),
        (
            r#"{"a":"12","b":12345678901234567890,"c":"2024-01-31","d":NaN}"#,
            "Lines | a:Integer(string) b:Digits c:Date d:Blank",
        ),
        ("{\"a\":{\"b\":1},\"c\":[1]}\n{\"a\":\"N/A\",\"c\":{}}", "Lines | a:Blank+Nested c:Nested"),
    ]);
}

#[test]
fn objects_keyed_by_data_are_maps() {
    check(&[
        (r#"{"m":{"2024-01-31":1}}"#, "Lines | m:map<Integer>"),
        (r#"{"m":{"user_1001":{"a":1},"user_1002":{"b":2.5}}}"#, "Lines | m:map<{a:Integer b:Fraction}>"),
        (r#"{"m":{"p50":1,"p99":2},"2024":1}"#, "Lines | m:{p50:Integer p99:Integer} 2024:Integer"),
    ]);
    let word = |n: u32| n.to_string().bytes().map(|digit| char::from(digit + 55)).collect::<String>();
    let ever_new: String = (0..12_000).map(|n| format!("{{\"m\":{{\"{}\":1}}}}\n", word(n))).collect();
    assert_eq!(file("a.json", ever_new).summary(), "Lines | m:map<Integer>");
}

#[test]
fn nesting_and_width_are_limited() {
    let nested = |depth: usize| format!("{{\"a\":{}1{}}}", "[".repeat(depth), "]".repeat(depth));
    let wide = |keys: usize| {
        format!("{{{}}}", (0..keys).map(|n| format!("\"k{n}\":1")).collect::<Vec<_>>().join(","))
    };
    let cases = [
        (nested(64), ""),
        (nested(65), "limit-exceeded@1"),
        (nested(100_000), "limit-exceeded@1"),
        (wide(10_000), ""),
        (wide(10_001), "limit-exceeded"),
    ];
    assert_all(&cases, |text| file("a.json", text).codes());
}

#[test]
fn only_trails_of_events_are_cloudtrail() {
    let event = r#"{"eventVersion":"1.08","eventTime":"t","eventSource":"s3","eventID":"1","requestParameters":{"a":[1]}}"#;
    let trail = file("a.json.gz", gzip(format!("{{\"Records\":[{event},{event}]}}"))).shape();
    assert_eq!(
        (&trail.file_format, trail.findings.len(), trail.fields.len()),
        (&FileFormat::CloudTrail, 0, 29)
    );
    assert!(fields(&trail.fields).contains(" requestparameters:string responseelements:string "));
    assert_eq!(file("1_CloudTrail_x.json", r#"{"Records":[]}"#).shape().file_format, FileFormat::CloudTrail);
    assert_eq!(file("a.json", format!("{{\"Records\":[{event},{{")).codes(), "malformed-json@1");
    let notification =
        r#"{"Records":[{"eventVersion":"2.1","eventTime":"t","eventSource":"aws:s3","s3":{}}]}"#;
    let digest = r#"{"awsAccountId":"1","digestStartTime":"t","logFiles":[]}"#;
    assert_all(&[(notification, "json"), (digest, "json")], |text| {
        file("a.json", text).shape().classifier.name
    });
}
