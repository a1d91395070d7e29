//! The function's peak memory on the batches that take the most.
//!
//! They take minutes in a debug build, so they run only on request; docs/performance.md has the command.

use std::time::Duration;

use bytes::Bytes;
use serde_json::json;

use super::{
    function::{deliver, landed, lines},
    lake::{Lake, parquet},
    stand_in::lambda::Function,
};

/// The least memory that the template allows.
const LIMIT_MB: u64 = 256;
const TIMEOUT: Duration = Duration::from_secs(900);

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("measurement_{number}")).collect()
}

/// Delivers one batch to a new process, and then its follow-up work.
async fn assert_fits(lake: &Lake, title: &str, bodies: &[String]) {
    let mut function = lake.function(&[]);
    let failed = deliver(&mut function, bodies, TIMEOUT).await;
    assert_eq!(lines(&function, "object").iter().find(|line| line["verdict"] != "registered"), None);
    assert!(failed.is_empty());
    while lake.run_follow_ups(&mut function, TIMEOUT, TIMEOUT).await > 0 {}
    let peak = peak_mb(&function);
    println!("{title}: {peak} MB");
    assert!(peak < LIMIT_MB);
}

fn peak_mb(function: &Function) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", function.process_id().unwrap())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

#[tokio::test]
#[ignore = "slow; REGISTRAR_LAMBDA_BINARY may name an optimised build"]
async fn a_quoted_file_lands_in_each_of_eight_partitions_of_200_wide_files() {
    let lake = Lake::new();
    let csv = |first: &str| {
        let row = |number: usize| format!("{first},{number}{}\n", format!(",text {number}").repeat(1_998));
        Bytes::from(format!("{}\n{}", names(2_000).join(","), (0..3).map(row).collect::<String>()))
    };
    let (plain, quoted) = (csv("a"), csv("\"a,b\""));
    let mut first = Vec::new();
    for partition in 0..8 {
        let files = (0..200).map(|file| landed(&lake, &format!("t/p={partition}/{file}.csv"), plain.clone()));
        first.extend(files.last());
    }
    assert!(deliver(&mut lake.function(&[]), &first, TIMEOUT).await.is_empty());
    let bodies: Vec<_> =
        (0..8).map(|p| landed(&lake, &format!("t/p={p}/quoted.csv"), quoted.clone())).collect();
    assert_fits(&lake, "a quoted CSV in each of 8 partitions of 200 files, 2,000 columns", &bodies).await;
}

#[tokio::test]
#[ignore = "slow; REGISTRAR_LAMBDA_BINARY may name an optimised build"]
async fn a_thousand_events_land_in_wide_partitions_of_twenty_ages() {
    let (lake, file) = (Lake::new(), parquet(&names(4_000), 1));
    deliver(&mut lake.function(&[]), &[landed(&lake, "t/p=first/f.parquet", file.clone())], TIMEOUT).await;
    let newest = lake.aws.partitions("db", "t").remove(0)["StorageDescriptor"].take();
    let mut bodies = Vec::new();
    for number in 0..1_000 {
        let mut descriptor = newest.clone();
        descriptor["Columns"].as_array_mut().unwrap().truncate(4_000 - number % 20);
        descriptor["Location"] = format!("s3://lake/t/p={number}/").into();
        let input = json!({ "Values": [number.to_string()], "StorageDescriptor": descriptor });
        let request = json!({ "DatabaseName": "db", "TableName": "t", "PartitionInput": input });
        lake.aws.glue("CreatePartition", request).unwrap();
        bodies.push(landed(&lake, &format!("t/p={number}/f.parquet"), file.clone()));
    }
    assert_fits(&lake, "1,000 events in partitions of 20 ages, 4,000 columns", &bodies).await;
}

#[tokio::test]
#[ignore = "slow; REGISTRAR_LAMBDA_BINARY may name an optimised build"]
async fn a_thousand_files_each_add_a_key() {
    let lake = Lake::new();
    let common: String = names(2_499).iter().map(|name| format!("\"{name}\":1,")).collect();
    let land = |number: usize| {
        // Letters, because keys that differ only in their digits are taken for data.
        let key: String =
            format!("{number:03}").bytes().map(|digit| char::from(digit - b'0' + b'a')).collect();
        landed(&lake, &format!("t/p={number}/f.json"), format!("{{\"id\":1,\"{key}\":1}}\n"))
    };
    let mut bodies = vec![landed(&lake, "t/p=wide/f.json", format!("{{{common}\"id\":1}}\n"))];
    bodies.extend((0..1_000).map(land));
    assert_fits(&lake, "1,000 files that each add a key to 2,500", &bodies).await;
    assert_eq!(lake.columns("t").len(), 3_500);
}
