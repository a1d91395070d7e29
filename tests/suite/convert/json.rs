//! JSON and XML records.

use super::{Copies, gzip, only};

#[test]
fn every_framing_gives_a_row_for_each_record() {
    let (one, two) = (r#"{"id":1,"tags":["a"],"at":{"x":0.5}}"#, r#"{"at":null,"id":2,"tags":[null,"é"]}"#);
    let pretty =
        |json: &str| serde_json::to_string_pretty(&json.parse::<serde_json::Value>().unwrap()).unwrap();
    for file in [
        format!("{one}\n{two}\n"),
        format!("{one}{two}"),
        format!("[{one},{two}]"),
        pretty(one) + &pretty(two),
    ] {
        let (copies, codes) = only("a.json", &file);
        assert_eq!(
            (&copies.columns()[..], &codes[..]),
            ("id:bigint,tags:array<string>,at:struct<x:double>", "")
        );
        assert_eq!(copies.rows(), [r#"1|["a"]|{x: 0.5}"#, r#"2|[null, "é"]|null"#], "{file}");
    }
}

#[test]
fn a_record_that_fails_half_way_leaves_nothing_behind() {
    let record = |n: u32, last: &str| {
        format!(r#"{{"id":{n},"m":{{"u_1000{n}":[{n}]}},"l":[{{"s":"r{n}","n":1}},{{"s":"x","n":{last}}}]}}"#)
    };
    let (mut copies, _) = only("a.json", record(1, "1"));
    let file = [record(2, "2"), record(3, r#""oops""#), "{broken".to_owned(), record(5, "5"), record(6, "6")];
    assert_eq!(copies.add("b.json", file.join("\n")), "rows-rejected");
    let row = |n| format!(r#"{n}|{{"u_1000{n}" -> [{n}]}}|[{{s: "r{n}", n: 1}}, {{s: "x", n: {n}}}]"#);
    assert_eq!(copies.rows(), [1, 2, 5, 6].map(row));
    assert_eq!(
        copies.rejects(),
        [format!("2 type-conflict \"{}\"", file[1]), "3 malformed-json \"{broken\"".to_owned()]
    );
}

#[test]
fn a_file_without_one_good_record_is_held_with_the_first_fault() {
    let (copies, codes) = only("a.json", "{'id': 1}\n{'id': 2}\n");
    assert!(codes == "too-many-bad-rows!" && copies.message().contains("Line 1"), "{:?}", copies.findings);
}

#[test]
fn values_of_mixed_kinds_keep_their_json_text() {
    let (copies, _) = only("a.json", "{\"v\":{ \"a b\" : [1, \"\\\" x\"] }}\n{\"v\":1.50}\n{\"v\":\"s\"}\n");
    assert_eq!(copies.rows(), [r#""{"a b":[1,"\" x"]}""#, r#""1.50""#, r#""s""#]);
}

#[test]
fn keys_that_cannot_be_declared_get_names_that_last() {
    let (mut copies, _) = only("a.json", r#"{"ID":1,"id":2,"user-name":{"@type":"a"},"%":3}"#);
    assert_eq!(copies.columns(), "id_2:bigint,id:bigint,user_name:struct<type:string>,field:bigint");
    copies.add("b.json", r##"{"ID":4,"#":5}"##);
    assert_eq!(copies.rows(), [r#"1|2|{type: "a"}|3|null"#, "4|null|null|null|5"]);
}

#[test]
fn a_pinned_map_takes_any_keys() {
    let mut copies = Copies::pinning("m", "map<string,string>");
    copies.add("a.json", r#"{"m":{"a":1,"b":{"c":true}}}{"m":[]}"#);
    assert_eq!(copies.rows(), [r#"{"a" -> "1", "b" -> "{"c":true}"}"#, "{}"]);
}

#[test]
fn cloudwatch_payloads_from_firehose_give_their_events() {
    let payload = |kind: &str| {
        gzip(format!(
            r#"{{"messageType":"{kind}","owner":"1","logGroup":"g","logStream":"s","subscriptionFilters":["f"],"logEvents":[{{"id":"a","timestamp":1714557600000,"message":"one"}},{{"id":"b","timestamp":1714557600001,"message":"two"}}]}}"#
        ))
    };
    let (copies, _) =
        only("stream-1-2024.gz", gzip([payload("CONTROL_MESSAGE"), payload("DATA_MESSAGE")].concat()));
    let rows = copies.rows();
    assert!(rows.len() == 2 && rows[1].contains(r#""g"|"s""#) && rows[1].contains(r#""two""#), "{rows:?}");
}

#[test]
fn an_xml_element_may_repeat_or_have_attributes_in_only_some_files() {
    let plain =
        "<rs><r><id>1</id><tag>a</tag><price>5</price></r><r><id>2</id><tag>b</tag><price>6</price></r></rs>";
    let rich =
        "<rs><r><id>3</id><tag>c</tag><tag>d</tag><price unit='EUR'>7</price></r><r><id>4</id></r></rs>";
    for files in [[plain, rich], [rich, plain]] {
        let mut copies = Copies::default();
        assert_eq!(files.map(|file| copies.add("a.xml", file)), ["", ""]);
        let mut rows = copies.rows();
        rows.sort();
        assert!(rows[0].starts_with(r#"1|["a"]|{"#) && rows[0].contains("_value: 5"), "{rows:?}");
        assert!(rows[2].starts_with(r#"3|["c", "d"]|{"#) && rows[2].contains(r#"_unit: "EUR""#), "{rows:?}");
    }
}
