use partition_registrar::{
    config::{Config, DeleteRule, SchemaRule, import::Export},
    model::TableId,
};
use serde_json::{Value, json};

use super::path;

fn export(outputs: &[Value]) -> Export {
    let mut export = Export::default();
    export.add_json(&outputs.iter().map(Value::to_string).collect::<String>()).unwrap();
    export
}

fn crawler(name: &str, target: &str, more: Value) -> Value {
    let mut crawler =
        json!({"Name": name, "DatabaseName": "db", "Targets": {"S3Targets": [{"Path": target}]}});
    crawler.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    json!({"Crawler": crawler})
}

fn imported(outputs: &[Value]) -> (String, Config) {
    let toml = export(outputs).to_toml(None).unwrap();
    let config = Config::parse(&toml, None).unwrap();
    (toml, config)
}

#[test]
fn a_crawler_becomes_sources_and_classifiers() {
    let settings = json!({
        "Role": "r", "TablePrefix": "raw_", "Classifiers": ["tabs", "app", "rows", "items"], "Schedule": null,
        "Targets": {"S3Targets": [{"Path": "s3://lake/raw", "Exclusions": ["**.tmp"], "SampleSize": 1}]},
        "Configuration": r#"{"Version":1.0,"Grouping":{"TableLevelConfiguration":3},"CreatePartitionIndex":true}"#,
    });
    let classifiers = json!({"Classifiers": [
        {"CsvClassifier": {"Name": "tabs", "Delimiter": "\t", "ContainsHeader": "ABSENT", "Header": ["a", "b"]}},
        {"GrokClassifier": {"Name": "app", "Classification": "log", "GrokPattern": "%{A:a} %{B:b}", "CustomPatterns": "A \\d+\nB \\w+"}},
        {"XMLClassifier": {"Name": "rows", "Classification": "xml", "RowTag": "row"}},
        {"JsonClassifier": {"Name": "items", "JsonPath": "$.items[*]"}},
        {"JsonClassifier": {"Name": "unused", "JsonPath": "$"}},
    ]});
    let (toml, config) = imported(&[crawler("nightly", "", settings), classifiers]);
    let source = config.source_for(&path("raw/t/f")).unwrap();
    let names: Vec<_> =
        source.reading.classifiers.iter().map(|classifier| classifier.name.as_str()).collect();
    assert_eq!(names, ["tabs", "app", "rows", "items"], "{toml}");
    assert_eq!((source.table_prefix.as_str(), source.partition_index), ("raw_", true));
    assert!(source.filter.rejection("raw/t/a.tmp").is_some());
    for text in
        ["table_level = 3", "header = \"absent\"", "# No equivalent: SampleSize", "# No equivalent: Role"]
    {
        assert!(toml.contains(text), "{text}\n{toml}");
    }
    assert!(!toml.contains("unused"));
}

#[test]
fn a_crawler_makes_partition_indexes_unless_told_not_to() {
    for (configuration, indexed) in [
        (json!(null), true),
        (json!(r#"{"Version":1.0}"#), true),
        (json!(r#"{"CreatePartitionIndex":false}"#), false),
    ] {
        let (toml, config) =
            imported(&[crawler("c", "s3://lake/t", json!({ "Configuration": configuration }))]);
        assert_eq!(config.sources[0].partition_index, indexed, "{toml}");
    }
}

#[test]
#[rustfmt::skip]
fn policies_keep_their_meaning() {
    let merge = r#"{"CrawlerOutput":{"Tables":{"AddOrUpdateBehavior":"MergeNewColumns"}}}"#;
    let combine = r#"{"Grouping":{"TableGroupingPolicy":"CombineCompatibleSchemas"}}"#;
    for (update, delete, configuration, expected) in [
        ("", "", "", (SchemaRule::Update, DeleteRule::Deprecate)),
        ("LOG", "LOG", merge, (SchemaRule::Log, DeleteRule::Ignore)),
        ("UPDATE_IN_DATABASE", "DELETE_FROM_DATABASE", merge, (SchemaRule::AddColumns, DeleteRule::Delete)),
        ("UPDATE_IN_DATABASE", "DEPRECATE_IN_DATABASE", combine, (SchemaRule::Evolve, DeleteRule::Deprecate)),
    ] {
        let policy = json!({"UpdateBehavior": update, "DeleteBehavior": delete});
        let (_, config) = imported(&[crawler("c", "lake/a", json!({"SchemaChangePolicy": policy, "Configuration": configuration}))]);
        assert_eq!((config.sources[0].on_schema_change.unwrap(), config.sources[0].on_delete), expected);
    }
}

#[test]
fn overlaps_are_named_and_leak_no_settings() {
    let outer = json!({"TablePrefix": "x_", "Targets": {"S3Targets": [{"Path": "s3://lake/", "Exclusions": ["**.gz"]}]}});
    let (toml, config) = imported(&[
        crawler("inner", "s3://lake/a", json!({"DatabaseName": "other"})),
        crawler("outer", "", outer),
        crawler("twin", "s3://lake/a/", json!({})),
    ]);
    let inner = config.source_for(&path("a/f.gz")).unwrap();
    assert_eq!(
        (config.sources.len(), inner.database.as_str(), inner.table_prefix.as_str()),
        (2, "other", "")
    );
    assert_eq!(inner.filter.rejection("a/f.gz"), None);
    assert!(
        toml.contains("crawler outer also reads s3://lake/.")
            && toml.contains("crawler inner also reads s3://lake/a/.")
    );
}

#[test]
#[rustfmt::skip]
fn what_cannot_be_imported_is_said_in_a_comment() {
    let targets = |targets: Value| json!({"Targets": targets});
    for (settings, comment) in [
        (json!({"Name": "a\n[[source]]\r\u{7f}"}), "Crawler a [[source]]"),
        (json!({"Classifiers": ["gone"]}), "the classifier gone"),
        (json!({"Classifiers": ["broken"]}), "the classifier broken"),
        (json!({"Configuration": "{"}), "not JSON"),
        (json!({"Configuration": r#"{"New":{"Thing":1}}"#}), "New.Thing = 1"),
        (json!({"Configuration": r#"{"CrawlerOutput":{"Tables":{"TableThreshold":9}}}"#}), "TableThreshold 9"),
        (json!({"Configuration": r#"{"Grouping":{"TableLevelConfiguration":1}}"#}), "TableLevelConfiguration"),
        (json!({"Schedule": {"ScheduleExpression": "cron(0 1 * * ? *)"}}), "Schedule"),
        (json!({"RecrawlPolicy": {"RecrawlBehavior": "CRAWL_EVENT_MODE"}}), "RecrawlPolicy"),
        (json!({"LakeFormationConfiguration": {"UseLakeFormationCredentials": true}}), "LakeFormation"),
        (json!({"CatalogId": "123456789012"}), "CatalogId"),
        (targets(json!({"DynamoDBTargets": [{"Path": "t"}]})), "DynamoDBTargets"),
        (targets(json!({"HudiTargets": [{"Paths": ["s3://lake/h"]}]})), "HudiTargets"),
        (targets(json!({"DeltaTargets": [{"DeltaTables": ["s3://lake/d"], "WriteManifest": true}]})), "WriteManifest"),
        (targets(json!({"S3Targets": [{"Path": "s3://lake/*/b"}]})), "wildcard"),
        (targets(json!({"S3Targets": [{"Path": "s3://lake/b/one.csv"}]})), "one file"),
        (targets(json!({"S3Targets": [{"Path": "s3://lake/b", "Exclusions": ["[a"]}]})), "the exclusion"),
        (targets(json!({"CatalogTargets": [{"DatabaseName": "db", "Tables": ["t"]}]})), "location is not known"),
    ] {
        let broken = json!({"Classifier": {"GrokClassifier": {"Name": "broken", "GrokPattern": "%{NOPE:a}"}}});
        let (toml, _) = imported(&[crawler("good", "s3://lake/a", json!({})), crawler("odd", "s3://lake/b", settings), broken]);
        assert!(toml.lines().any(|line| line.starts_with('#') && line.contains(comment)), "{comment}\n{toml}");
    }
}

#[test]
fn a_catalog_target_names_its_table() {
    let targets = json!({"CatalogTargets": [{"DatabaseName": "sales", "Tables": ["t"]}]});
    let crawler = crawler("c", "", json!({"Targets": targets, "Classifiers": ["x"]}));
    let alone = export(std::slice::from_ref(&crawler));
    assert_eq!(
        (alone.missing_tables(), alone.missing_classifiers()),
        (vec![TableId::new("sales", "t")], vec!["x".to_owned()])
    );
    assert!(alone.to_toml(None).unwrap_err().to_string().starts_with("no crawler has a target"));

    let table = json!({"Table": {"DatabaseName": "sales", "Name": "t", "StorageDescriptor": {"Location": "s3://lake/x"}}});
    let (_, config) = imported(&[crawler, table]);
    let source = config.source_for(&path("x/f")).unwrap();
    assert_eq!((source.database.as_str(), source.table.as_deref()), ("sales", Some("t")));
}

#[test]
fn other_text_is_refused() {
    for text in ["", "{}", "Crawler: x", r#"{"Crawler": 1}"#] {
        assert!(Export::default().add_json(text).unwrap_err().to_string().contains("get-crawler"), "{text}");
    }
}
