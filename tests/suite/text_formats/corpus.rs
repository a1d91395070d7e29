//! Public files from real producers, in the folder that `REGISTRAR_CORPUS` names.

use super::*;

fn public(path: &'static str) -> File {
    let folder = std::env::var("REGISTRAR_CORPUS").expect("REGISTRAR_CORPUS names the corpus");
    file(path, std::fs::read(std::path::Path::new(&folder).join(path)).unwrap())
}

#[test]
#[ignore = "needs REGISTRAR_CORPUS"]
fn corpus_of_aws_logs() {
    for (path, classifier, columns) in [
        ("aws-logs/albaccesslog.log.gz", "alb", 40),
        ("aws-logs/cloudfront.log.gz", "cloudfront", 33),
        ("aws-logs/cloudtrail-log-file.json.gz", "cloudtrail", 29),
        ("aws-logs/nlbaccesslog.log.gz", "nlb", 24),
        ("aws-logs/s3accesslog.log", "s3-access", 27),
        ("aws-logs/vpcflowlog.log.gz", "vpc-flow", 14),
        ("aws-logs/waflog.log.gz", "json", 15),
    ] {
        let shape = public(path).shape();
        assert_eq!(
            (shape.classifier.name.as_str(), shape.fields.len(), shape.findings),
            (classifier, columns, vec![])
        );
    }
    assert_eq!(public("aws-logs/msklog.log.gz").summary(), "unknown-format");
}

#[test]
#[ignore = "needs REGISTRAR_CORPUS"]
fn corpus_of_json_lines() {
    let country = "country:Text languages:[Text] religions";
    for (path, expected) in [
        (
            "jsonl/hive-json-serde/complexdata.txt",
            &format!("{country}:{{catholic:Integer(string) protestant:Integer(string)}}")[..],
        ),
        (
            "jsonl/hive-json-serde/nesteddata.txt",
            &format!("{country}:{{catholic:[Integer] protestant:[Integer]}}"),
        ),
        ("jsonl/hive-json-serde/data.txt", "one:Boolean three:[Text] two:Fraction four:Text"),
        ("jsonl/hive-json-serde/test.json", "text:Text number:Integer"),
        ("jsonl/hive-json-serde/test-without-cr-lf.json", "text:Text number:Integer"),
    ] {
        assert_eq!(public(path).summary(), format!("Lines | {expected}"));
    }
}
