//! JSON is read by name, through mappings that apply at every depth.

use super::lake::{Lake, id};

async fn mappings(lake: &Lake) -> Vec<String> {
    let parameters = lake.table("t").await.descriptor.serde_parameters;
    parameters
        .iter()
        .filter_map(|(name, key)| Some(format!("{}={key}", name.strip_prefix("mapping.")?)))
        .collect()
}

#[tokio::test]
async fn struct_fields_are_appended_and_reach_the_files_own_partition() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"r":[{"a":1,"z":2}]}"#).await;
    lake.registers("t/p=2/a.json", r#"{"r":[{"a":1,"z":2}]}"#).await;
    lake.registers("t/p=2/b.json", r#"{"r":[{"a":1,"m":{"deep":true},"z":2}]}"#).await;
    let grown = "r:array<struct<a:bigint,z:bigint,m:struct<deep:boolean>>>";
    assert_eq!(lake.partition_columns("t").await, ["r:array<struct<a:bigint,z:bigint>>", grown]);
    lake.registers("t/p=1/b.json", r#"{"r":[{"m":{"deep":false}}]}"#).await;
    assert_eq!(lake.partition_columns("t").await, [grown; 2]);
}

#[tokio::test]
async fn one_name_means_one_key_at_every_depth() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"a-b":1,"a_b":2,"userId":3,"P":1}"#).await;
    lake.registers("t/p=1/b.json", r#"{"s":{"a b":1,"a-b":2,"@":3}}"#).await;
    assert_eq!(
        lake.columns("t").await,
        "a_b_2:bigint a_b:bigint userid:bigint s:struct<a_b_3:bigint,a_b_2:bigint,field:bigint>"
    );
    assert_eq!(mappings(&lake).await, ["a_b_2=a-b", "a_b_3=a b", "field=@"]);
    assert_eq!(
        lake.partitions("t").await[0].descriptor.serde_parameters,
        lake.table("t").await.descriptor.serde_parameters
    );
}

#[tokio::test]
async fn keys_that_differ_in_case_get_columns_of_their_own() {
    let (plain, clash) = (r#"{"userId":1,"n":1}"#, r#"{"URL":1,"Url":2}"#);
    for files in [[plain, clash], [clash, plain]] {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.json", files[0]).await;
        lake.registers("t/p=2/a.json", files[1]).await;
        assert_eq!(mappings(&lake).await, ["url=URL", "url_2=Url", "userid=userId"]);
        assert!(
            lake.partitions("t")
                .await
                .iter()
                .all(|partition| partition.descriptor.serde_parameters["case.insensitive"] == "false")
        );
    }
}

#[tokio::test]
async fn case_cannot_start_to_matter_once_a_key_has_had_two_spellings() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"id":1}"#).await;
    lake.registers("t/p=2/a.json", r#"{"ID":1}"#).await;
    assert_eq!(lake.columns("t").await, "id:bigint");
    lake.holds("t/p=3/a.json", r#"{"URL":1,"Url":2}"#, "name-clash").await;
}

#[tokio::test]
async fn a_column_waits_for_a_value_and_still_reads_the_earlier_files() {
    for (first, second, column) in [
        ("null", "1", "bigint"),
        (r#""N/A""#, "1", "bigint"),
        ("[]", "[1]", "array<bigint>"),
        ("{}", r#"{"a":1}"#, "struct<a:bigint>"),
        (r#""N/A""#, r#"{"a":1}"#, "string"),
        ("{}", "[1]", "string"),
    ] {
        let lake = Lake::new("");
        assert_eq!(
            lake.registers("t/p=1/a.json", format!(r#"{{"k":1,"v":{first}}}"#)).await,
            ["no-value-yet"]
        );
        assert_eq!(lake.columns("t").await, "k:bigint");
        lake.registers("t/p=2/a.json", format!(r#"{{"v":{second}}}"#)).await;
        assert_eq!(lake.columns("t").await, format!("k:bigint v:{column}"), "{first} then {second}");
    }
    Lake::new("").holds("t/p=1/a.json", r#"{"v":null}"#, "no-columns").await;
}

#[tokio::test]
async fn a_map_takes_any_keys_and_its_values_evolve() {
    let lake = Lake::new("");
    lake.registers(
        "t/p=1/a.json",
        r#"{"m":{"2024-01-01":{"n":1},"2024-01-02":{"n":2},"2024-01-03":{"n":2}}}"#,
    )
    .await;
    lake.registers("t/p=2/a.json", r#"{"m":{"total":{"n":1.5,"x":1},"other":{"x":2.5}}}"#).await;
    assert_eq!(lake.columns("t").await, "m:map<string,struct<n:double,x:double>>");
}

#[tokio::test]
async fn ion_reads_records_that_are_not_one_a_line() {
    let pretty = "{\n \"a\": 1.5\n}\n{\n \"a\": 2\n}\n";
    Lake::new("").holds("t/p=1/a.json", pretty, "json-framing").await;
    let lake = Lake::new(r#"json = { serde = "ion" }"#);
    lake.registers("t/p=1/a.json", pretty).await;
    assert_eq!(lake.columns("t").await, "a:decimal(38,18)");
    assert!(lake.table("t").await.descriptor.serde.ends_with("IonHiveSerDe"));
    lake.holds("t/p=2/a.json", r#"[{"a":1},{"a":2}]"#, "json-framing").await;
}

#[tokio::test]
async fn an_empty_array_or_string_is_no_value_of_a_struct_in_any_order() {
    let full = r#"{"k":1,"s":{"a":1}}"#;
    for empty in [r#"{"k":1,"s":[]}"#, r#"{"k":1,"s":""}"#] {
        let both = format!("{full}\n{empty}\n");
        for files in [[full, empty], [empty, full], [full, &both], [&both, full]] {
            let lake = Lake::new("");
            lake.registers("t/p=1/a.json", files[0]).await;
            lake.registers("t/p=2/a.json", files[1]).await;
            assert_eq!(lake.columns("t").await, "k:bigint s:struct<a:bigint>", "{files:?}");
        }
    }
}

#[tokio::test]
async fn what_the_serde_fails_on_is_still_held() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"s":{"a":1},"l":[1],"m":{"10001":1}}"#).await;
    lake.registers("t/p=2/a.json", r#"{"s":"","l":"","m":""}"#).await;
    let mixed = ["{\"s\":\"\"}\n{\"s\":\"N/A\"}", "{\"m\":{\"a\":1}}\n{\"m\":[]}"];
    for file in [r#"{"s":[1]}"#, r#"{"l":{}}"#, r#"{"m":[]}"#].into_iter().chain(mixed) {
        lake.holds("t/p=3/a.json", file, "type-conflict").await;
    }
}

#[tokio::test]
async fn a_map_wins_within_a_batch_and_in_a_redefine_and_otherwise_the_fix_pins_it() {
    let files =
        [("t/p=1/a.json", r#"{"m":{"total":0,"mean":0.5}}"#), ("t/p=2/a.json", r#"{"m":{"user_1042":3}}"#)];
    let lake = Lake::new("");
    lake.process(files.map(|(key, file)| lake.put(key, file))).await;
    assert_eq!(lake.partition_columns("t").await, ["m:map<string,double>"; 2]);

    let lake = Lake::new("");
    lake.registers(files[0].0, files[0].1).await;
    let fix = lake.holds(files[1].0, files[1].1, "type-conflict").await.fix.clone();
    assert!(fix.contains(r#"types = { "m" = "map<string,double>" }"#), "{fix}");
    lake.registrar.redefine(&id("t"), files.map(|(key, file)| lake.put(key, file)).to_vec()).await.unwrap();
    assert_eq!(lake.partition_columns("t").await, ["m:map<string,double>"]);
}

#[tokio::test]
async fn keys_that_are_values_are_noted_from_the_second() {
    let lake = Lake::new("");
    assert_eq!(lake.registers("t/p=1/a.json", r#"{"n":1,"user_1042":1}"#).await, [""; 0]);
    assert_eq!(lake.registers("t/p=2/a.json", r#"{"n":1,"user_1043":1}"#).await, ["keys-are-data"]);
}

#[tokio::test]
async fn a_key_with_a_dotted_capital_i_makes_the_table_case_sensitive_or_is_noted() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"userId":1}"#).await;
    lake.registers("t/p=2/a.json", r#"{"userId":1,"s":{"İsim":1}}"#).await;
    assert_eq!(mappings(&lake).await, ["isim=İsim", "userid=userId"]);

    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"id":1}"#).await;
    lake.registers("t/p=1/b.json", r#"{"ID":1}"#).await;
    assert_eq!(lake.registers("t/p=2/a.json", r#"{"id":1,"İsim":1}"#).await, ["column-left-out"]);
}

#[tokio::test]
async fn ion_has_one_type_for_exponents_and_another_for_plain_fractions() {
    let lake = Lake::new(r#"json = { serde = "ion" }"#);
    lake.registers("t/p=1/a.json", r#"{"small":1e-05,"price":1.5}"#).await;
    assert_eq!(lake.columns("t").await, "small:double price:decimal(38,18)");
    for file in [r#"{"price":1e-05}"#, r#"{"small":1.5}"#, r#"{"small":1}"#, "{\"new\":1.5}\n{\"new\":1e-05}"]
    {
        assert!(lake.holds("t/p=2/a.json", file, "type-conflict").await.fix.contains("Ion"), "{file}");
    }
}

#[tokio::test]
async fn a_dropped_key_stays_dropped_when_the_table_becomes_case_sensitive() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", r#"{"n":1,"taxId":"x"}"#).await;
    lake.edit("t", |table| table.descriptor.columns.truncate(1)).await;
    lake.registers("t/p=2/a.json", r#"{"n":1,"taxId":"x","URL":1,"Url":2}"#).await;
    assert_eq!(lake.columns("t").await, "n:bigint url:bigint url_2:bigint");
}
