//! The four `on_schema_change` rules, conflicts and `split`.

use partition_registrar::{
    internals::plan::state::PENDING_KEY,
    report::{Change, Verdict},
};

use super::{
    files::{avro, parquet},
    lake::{Lake, id},
};

const RULES: [&str; 4] = ["evolve", "add-columns", "update", "log"];

/// The columns after `second` lands under each rule; `None` where it is held as a type conflict.
async fn under_each_rule(extension: &str, first: &[u8], second: &[u8]) -> Vec<Option<String>> {
    let mut results = Vec::new();
    for rule in RULES {
        let lake = Lake::new(&format!("on_schema_change = {rule:?}"));
        lake.registers(&format!("t/p=1/a.{extension}"), first).await;
        let key = format!("t/p=2/b.{extension}");
        results.push(match lake.land(&key, second).await.verdict {
            Verdict::Registered => Some(lake.columns("t").await),
            _ => lake.holds(&key, second, "type-conflict").await.column.clone().and(None),
        });
    }
    results
}

fn expect(columns: [&str; 4]) -> Vec<Option<String>> {
    columns.map(|columns| (columns != "held").then(|| columns.to_owned())).into()
}

#[tokio::test]
async fn new_columns_are_appended_except_under_log() {
    let long = |name| format!(r#"{{"name":"{name}","type":"long"}}"#);
    let grown = "a:bigint b:bigint c:bigint";
    for (extension, first, second) in [
        ("csv", b"a,b\n1,2\n".to_vec(), b"a,b,c\n1,2,3\n".to_vec()),
        ("json", br#"{"a":1,"b":2}"#.to_vec(), br#"{"c":1,"a":2}"#.to_vec()),
        (
            "parquet",
            parquet("optional int64 a; optional int64 b;"),
            parquet("optional int64 C; optional int64 a;"),
        ),
        ("avro", avro(&[long("a"), long("b")].join(",")), avro(&[long("c"), long("a")].join(","))),
        (
            "xml",
            b"<r><x><a>1</a><b>2</b></x><x><a>1</a></x></r>".to_vec(),
            b"<r><x><c>1</c></x><x><a>1</a></x></r>".to_vec(),
        ),
    ] {
        assert_eq!(
            under_each_rule(extension, &first, &second).await,
            expect([grown, grown, grown, "a:bigint b:bigint"]),
            "{extension}"
        );
    }
}

#[tokio::test]
async fn numbers_widen_under_evolve_and_update() {
    for (extension, first, second, wider) in [
        ("csv", b"k,a\nx,1\n".to_vec(), b"k,a\nx,1.5\n".to_vec(), "k:string a:double"),
        (
            "json",
            br#"{"s":[{"a":1}]}"#.to_vec(),
            br#"{"s":[{"a":1.5}]}"#.to_vec(),
            "s:array<struct<a:double>>",
        ),
        ("parquet", parquet("optional int32 a;"), parquet("optional int64 a;"), "a:bigint"),
        ("parquet", parquet("optional float a;"), parquet("optional double a;"), "a:double"),
        (
            "parquet",
            parquet("optional int32 a (DECIMAL(5,2));"),
            parquet("optional int64 a (DECIMAL(12,1));"),
            "a:decimal(13,2)",
        ),
        ("avro", avro(r#"{"name":"a","type":"int"}"#), avro(r#"{"name":"a","type":"long"}"#), "a:bigint"),
    ] {
        assert_eq!(
            under_each_rule(extension, &first, &second).await,
            expect([wider, "held", wider, "held"]),
            "{wider}"
        );
    }
}

#[tokio::test]
async fn only_update_lets_text_fall_back_to_string() {
    assert_eq!(
        under_each_rule("csv", b"k,a\nx,1\n", b"k,a\nx,one\n").await,
        expect(["held", "held", "k:string a:string", "held"])
    );
    assert_eq!(
        under_each_rule("json", br#"{"a":{"b":1}}"#, br#"{"a":"N/A"}"#).await,
        expect(["held", "held", "a:string", "held"])
    );
    assert_eq!(
        under_each_rule("parquet", &parquet("optional int64 a;"), &parquet("optional double a;")).await,
        expect(["held"; 4])
    );
}

#[tokio::test]
async fn a_conflict_names_the_column_both_types_and_the_fix() {
    let mut lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "id,zip\n1,10001\n").await;
    let bad = "id,zip,city\n1,10001,a\n2,SW1A,b\n";
    let finding = lake.holds("t/p=1/b.csv", bad, "type-conflict").await;
    assert_eq!(
        (finding.column.as_deref(), finding.expected.as_deref(), finding.found.as_deref(), finding.line),
        (Some("zip"), Some("bigint"), Some("string"), Some(3))
    );
    assert_eq!(finding.key.as_deref(), Some("s3://b/t/p=1/b.csv"));
    assert!(finding.message.contains("queries read the file"), "{finding}");
    assert!(finding.fix.contains(r#"types = { "zip" = "string" }"#), "{finding}");

    lake.configure(r#"types = { "zip" = "string" }"#);
    lake.registers("t/p=2/b.csv", bad).await;
    assert_eq!(lake.partition_columns("t").await, ["id:bigint zip:string city:string"; 2]);
}

#[tokio::test]
async fn a_widening_is_carried_and_an_appended_column_is_not() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,a\nx,1\n").await;
    lake.registers("t/p=2/a.csv", "k,a,b\nx,1,2\n").await;
    lake.registers("t/p=1/b.csv", "k,a,b,c\nx,1,2,3\n").await;
    assert_eq!(lake.partition_columns("t").await, ["k:string a:bigint", "k:string a:bigint b:bigint"]);
    lake.registers("t/p=3/a.csv", "k,a\nx,19.99\n").await;
    assert_eq!(lake.partition_columns("t").await, ["k:string a:double b:bigint c:bigint"; 3]);
    assert!(!lake.table("t").await.parameters.contains_key(PENDING_KEY));
}

#[tokio::test]
async fn integers_that_a_double_would_round_never_meet_one() {
    let (big, fraction) = ("k,a\nx,9007199254740993\n", "k,a\nx,1.5\n");
    for (first, second, third) in
        [("k,a\nx,1\n", big, fraction), ("k,a\nx,1\n", fraction, big), (big, big, fraction)]
    {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.csv", first).await;
        lake.registers("t/p=2/a.csv", second).await;
        lake.holds("t/p=3/a.csv", third, "type-conflict").await;
    }
}

#[tokio::test]
async fn a_thousand_files_of_one_schema_update_no_table() {
    let lake = Lake::new("");
    let events: Vec<_> =
        (0..1000).map(|n| lake.put(&format!("t/p={}/{n}.csv", n % 10), format!("k,a\nx{n},{n}\n"))).collect();
    for batch in events.chunks(300) {
        let report = lake.process(batch.to_vec()).await;
        assert_eq!(report.count(Verdict::Registered), batch.len());
        assert!(
            report.changes.iter().all(|change| matches!(
                change,
                Change::TableCreated { .. } | Change::PartitionCreated { .. }
            ))
        );
    }
}

#[tokio::test]
async fn a_conflicting_file_costs_the_rest_of_its_batch_nothing() {
    let lake = Lake::new("");
    lake.registers("t/p=0/a.json", r#"{"a":1}"#).await;
    let files = [r#"{"a":1,"b":1}"#, r#"{"never":1,"a":"x"}"#, "PAR1 cut short", r#"{"c":true}"#];
    let report = lake
        .process(files.iter().enumerate().map(|(n, file)| lake.put(&format!("t/p={}/f.json", n + 1), file)))
        .await;
    let verdicts: Vec<_> = report.outcomes.iter().map(|outcome| outcome.verdict).collect();
    assert_eq!(verdicts, [Verdict::Registered, Verdict::Held, Verdict::Held, Verdict::Registered]);
    assert_eq!(lake.columns("t").await, "a:bigint b:bigint c:boolean");
    assert_eq!(lake.partition_values("t").await, ["0", "1", "4"]);
}

#[tokio::test]
async fn the_avro_literal_follows_the_columns() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.avro", avro(r#"{"name":"a","type":"int"}"#)).await;
    lake.registers("t/p=2/a.avro", avro(r#"{"name":"added","type":"string"}"#)).await;
    let table = lake.table("t").await;
    let literal = &table.parameters["avro.schema.literal"];
    assert!(literal.contains(r#""added""#) && literal.contains(r#""a""#), "{literal}");
    assert_eq!(&table.descriptor.serde_parameters["avro.schema.literal"], literal);
    assert_eq!(&lake.partitions("t").await[1].descriptor.serde_parameters["avro.schema.literal"], literal);
}

#[tokio::test]
async fn split_gives_each_format_a_table_and_no_partition_two() {
    let mut lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,a\nx,1\n").await;
    let finding = lake.holds("t/p=2/a.json", r#"{"b":1}"#, "format-conflict").await;
    assert_eq!((finding.expected.as_deref(), finding.found.as_deref()), (Some("csv"), Some("json")));

    lake.configure(r#"on_conflict = "split""#);
    lake.registers("t/p=2/a.json", r#"{"b":1}"#).await;
    lake.registers("t/p=3/a.parquet", parquet("optional int32 c;")).await;
    lake.registers("t/p=4/a.json", r#"{"b":1,"c":2}"#).await;
    lake.holds("t/p=1/b.json", r#"{"b":1}"#, "format-conflict").await;
    lake.holds("t/p=2/b.csv", "k,a\nx,1\n", "format-conflict").await;
    lake.holds("t/p=3/b.json", r#"{"b":1}"#, "format-conflict").await;
    assert_eq!(lake.table_names().await, ["t", "t_json", "t_parquet"]);
    assert_eq!(lake.partition_values("t_json").await, ["2", "4"]);
    assert_eq!(lake.columns("t_json").await, "b:bigint c:bigint");

    lake.process([lake.delete("t/p=4/a.json")]).await;
    assert_eq!(lake.partitions("t_json").await[1].parameters.len(), 1);
}

#[tokio::test]
async fn redefine_undoes_a_wrong_first_guess_and_keeps_comments() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,zip\nx,10001\n").await;
    lake.edit("t", |table| table.descriptor.columns[1].comment = Some("postcode".into())).await;
    let events = vec![lake.put("t/p=1/a.csv", "k,zip\nx,10001\n"), lake.put("t/p=2/a.csv", "k,zip\nx,SW1\n")];
    lake.registrar.redefine(&id("t"), events.clone()).await.unwrap();
    assert_eq!(lake.process(events).await.count(Verdict::Registered), 2);
    assert_eq!(lake.partition_columns("t").await, ["k:string zip:string"; 2]);
    assert_eq!(lake.table("t").await.descriptor.columns[1].comment.as_deref(), Some("postcode"));
}
