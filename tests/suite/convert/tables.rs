//! Several files under one table: names, types that widen, and rows that are rejected.

use partition_registrar::config::{BadRowsRule, SchemaRule};

use super::{Copies, only};

/// The same files give the same columns and rows in either order.
fn in_both_orders(first: &str, second: &str, columns: &str, rows: &[&str]) {
    for files in [[first, second], [second, first]] {
        let mut copies = Copies::with(|source| source.infer_dates = true);
        for file in files {
            assert!(!copies.add("part-0", file).contains('!'), "{file}: {:?}", copies.findings);
        }
        let mut found = copies.rows();
        found.sort();
        assert_eq!(
            (copies.columns().as_str(), found, copies.rejects()),
            (columns, rows.iter().map(|row| row.to_string()).collect(), vec![]),
            "{files:?}"
        );
    }
}

#[test]
fn types_widen_alike_in_any_order() {
    for (one, other, ty, values) in [
        ("3", "2.75", "double", ["3.0", "2.75"]),
        ("94105", "02134", "string", ["\"94105\"", "\"02134\""]),
        ("9007199254740993", "0.5", "string", ["\"9007199254740993\"", "\"0.5\""]),
        ("", "7", "bigint", ["null", "7"]),
        ("", "x", "string", ["\"\"", "\"x\""]),
        (
            "2024-05-01",
            "2024-05-01 10:00:00",
            "timestamp",
            ["2024-05-01 00:00:00.000000 +00:00", "2024-05-01 10:00:00.000000 +00:00"],
        ),
    ] {
        let rows = [format!("1|{}", values[0]), format!("2|{}", values[1])];
        in_both_orders(
            &format!("id,v\n1,{one}\n"),
            &format!("id,v\n2,{other}\n"),
            &format!("id:bigint,v:{ty}"),
            &[&rows[0], &rows[1]],
        );
    }
}

#[test]
fn nested_types_widen_alike_in_any_order() {
    for (one, other, ty, values) in [
        ("[]", "[1]", "array<bigint>", ["[]", "[1]"]),
        ("[1]", "[0.5]", "array<double>", ["[1.0]", "[0.5]"]),
        ("null", r#"{"a":1}"#, "struct<a:bigint>", ["null", "{a: 1}"]),
        ("{}", r#"{"a":1}"#, "struct<a:bigint>", ["{a: null}", "{a: 1}"]),
        (r#""""#, r#"{"a":1}"#, "struct<a:bigint>", ["null", "{a: 1}"]),
        (
            r#"{"total":0}"#,
            r#"{"user_1042":5}"#,
            "map<string,bigint>",
            [r#"{"total" -> 0}"#, r#"{"user_1042" -> 5}"#],
        ),
    ] {
        let rows = [format!("1|{}", values[0]), format!("2|{}", values[1])];
        in_both_orders(
            &format!(r#"{{"id":1,"v":{one}}}"#),
            &format!(r#"{{"id":2,"v":{other}}}"#),
            &format!("id:bigint,v:{ty}"),
            &[&rows[0], &rows[1]],
        );
    }
}

#[test]
fn a_full_load_of_dms_gets_its_operation_in_any_order() {
    let rows = [r#""I"|1|"Al""#, r#""I"|2|"Bo""#, r#""U"|1|"Cy""#, r#""U"|2|"Di""#];
    in_both_orders("1,Al\n2,Bo\n", "U,1,Cy\nU,2,Di\n", "col0:string,col1:bigint,col2:string", &rows);
    in_both_orders(
        "id,name\n1,Al\n2,Bo\n",
        "Op,id,name\nU,1,Cy\nU,2,Di\n",
        "op:string,id:bigint,name:string",
        &rows,
    );
}

#[test]
fn columns_are_matched_by_name_whatever_the_format_and_the_order() {
    let (mut copies, _) = only("part-0.csv", "Order ID,qty,Note\n1,5,a\n");
    assert_eq!(copies.add("part-1.csv", "note;order id\nb;2\n"), "");
    assert_eq!(copies.add("part-2.json", r#"[{"QTY":7,"order_id":3,"extra":true}]"#), "");
    assert_eq!(copies.columns(), "order_id:bigint,qty:bigint,note:string,extra:boolean");
    assert_eq!(copies.rows(), [r#"1|5|"a"|null"#, r#"2|null|"b"|null"#, "3|7|null|true"]);
    assert_eq!(copies.rebuilds, 0);
}

#[test]
fn a_renamed_column_gets_a_note_and_another_data_set_is_held() {
    let (mut copies, _) = only("orders.csv", "id,day,qty,amt\n1,2,3,4\n");
    assert_eq!(copies.add("orders.csv", "id,day,qty,amount\n1,2,3,4\n"), "possible-rename");
    assert!(copies.add("users.csv", "id,email\n1,a\n").starts_with("another-data-set!"));
    assert_eq!(copies.columns(), "id:bigint,day:bigint,qty:bigint,amt:bigint,amount:bigint");
}

#[test]
fn a_word_among_numbers_is_a_rejected_row() {
    let (mut copies, _) = only("a.csv", "id,qty\n1,5\n");
    assert_eq!(copies.add("b.csv", "id,qty\n2,2.5\n3,oops\n4,6\n"), "rows-rejected");
    assert_eq!(
        copies.message(),
        r#"1 of 3 rows cannot be read. Line 3: "qty" is double in the table, and the row has "oops"."#
    );
    assert_eq!(copies.rows(), ["1|5.0", "2|2.5", "4|6.0"]);
    assert_eq!(copies.rejects(), [r#"3 type-conflict "3,oops""#]);
}

#[test]
fn a_file_of_mostly_bad_rows_is_held_and_its_fix_works() {
    let bad = "id,qty\n2,two\n3,three\n4,4\n";
    let (mut copies, _) = only("a.csv", "id,qty\n1,5\n");
    assert_eq!(copies.add("b.csv", bad), "too-many-bad-rows!");
    assert!(copies.findings[0].fix.contains(r#"types = { "qty" = "string" }"#));
    assert_eq!(copies.rows(), ["1|5"]);

    copies.source = Copies::pinning("qty", "string").source;
    assert_eq!(copies.add("b.csv", bad), "");
    assert_eq!(copies.rows(), [r#"1|"5""#, r#"2|"two""#, r#"3|"three""#, r#"4|"4""#]);
}

#[test]
fn the_policy_says_what_a_misfit_does() {
    let later = "id,qty,new\n2,2.5,x\n3,3.0,y\n4,007,z\n5,5,z\n";
    for (policy, codes, columns, rejected) in [
        (SchemaRule::Evolve, "", "id:bigint,qty:string,new:string", 0),
        (SchemaRule::AddColumns, "rows-rejected", "id:bigint,qty:bigint,new:string", 2),
        (SchemaRule::Log, "column-not-added rows-rejected", "id:bigint,qty:bigint", 2),
    ] {
        let mut copies = Copies::with(|source| source.on_schema_change = Some(policy));
        copies.add("a.csv", "id,qty\n1,5\n");
        assert_eq!(
            (&copies.add("b.csv", later)[..], &copies.columns()[..], copies.rejects().len()),
            (codes, columns, rejected)
        );
    }
    let mut copies = Copies::with(|source| source.on_schema_change = Some(SchemaRule::Update));
    assert_eq!(copies.add("a.csv", "id,qty\n1,5\n") + &copies.add("b.csv", "id,qty\n2,oops\n"), "");
    assert_eq!(copies.columns(), "id:bigint,qty:string");

    let mut copies = Copies::pinning("qty", "int");
    copies.source.on_bad_rows = BadRowsRule::Hold;
    assert_eq!(copies.add("b.csv", later), "too-many-bad-rows!");
    assert!(copies.table.is_none());
}

#[test]
fn what_a_person_changed_stays() {
    let file = "id,price,secret,name\n1,2,x,Al\n";
    let (mut copies, _) = only("a.csv", file);
    let columns = &mut copies.table.as_mut().unwrap().descriptor.columns;
    columns[1].ty = "decimal(5,2)".to_owned();
    columns[3].name = "customer".to_owned();
    copies.files.clear();
    assert_eq!(copies.add("b.csv", "id,price,secret,name\n2,2.5,x,Bo\n3,2.555,x,Cy\n"), "rows-rejected");
    assert_eq!(copies.rows(), [r#"2|2.50|"x"|"Bo""#]);

    let (mut copies, _) = only("a.csv", file);
    copies.table.as_mut().unwrap().descriptor.columns.remove(2);
    assert_eq!(copies.add("b.csv", file), "column-not-added");
    assert_eq!(copies.columns(), "id:bigint,price:bigint,name:string");
}

#[test]
fn a_field_named_like_a_key_gets_a_column_once_it_differs_from_its_folder() {
    let (mut copies, _) = only("a.json", r#"{"id":1,"dt":"2024-05-01"}"#);
    assert_eq!(copies.columns(), "id:bigint");
    copies.add("b.json", r#"{"id":2,"dt":"1994-01-01"}"#);
    assert_eq!(copies.columns(), "id:bigint,dt_2:string");
    assert_eq!(copies.rows(), [r#"1|"2024-05-01""#, r#"2|"1994-01-01""#]);
}

#[test]
fn an_error_message_in_place_of_data_is_held() {
    let (mut copies, _) = only("part-0.csv", "id,amount\n1,2\n");
    for (file, expected) in [
        (r#"{"error":"denied","code":403}"#, "another-data-set!"),
        ("error,code\ndenied,403\n", "another-data-set!"),
        ("\0\x01\x02 upstream error", "unknown-format!"),
        ("Access denied, try again", "unknown-format!"),
        ("amount,id\n", ""),
    ] {
        assert!(copies.add("part-1.csv", file).ends_with(expected), "{file}: {:?}", copies.findings);
        assert_eq!(copies.findings.is_empty(), expected.is_empty());
    }
    assert_eq!((&copies.columns()[..], copies.rows().len()), ("id:bigint,amount:bigint", 1));

    let (mut events, _) = only("part-0.json", r#"{"click":1}"#);
    assert_eq!(events.add("part-1.json", r#"{"view":2}"#), "");
}
