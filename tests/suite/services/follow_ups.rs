//! Work that the function queues for itself, and keys that it looks for twice.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    function::{deliver, landed, lines},
    lake::{Lake, TIMEOUT, VISIBILITY, columns, parquet},
};

#[tokio::test]
async fn a_partition_that_glue_refuses_is_skipped_and_reported() {
    for code in ["InvalidInputException", "AccessDeniedException"] {
        let lake = Lake::new();
        let mut function = lake.function(&[]);
        deliver(&mut function, &[landed(&lake, "t/p=first/f.json", "{\"n\":1}\n")], TIMEOUT).await;
        let descriptor = &lake.aws.partitions("db", "t")[0]["StorageDescriptor"];
        for number in 1..3_000 {
            let mut input = json!({ "Values": [format!("{number:04}")], "StorageDescriptor": descriptor });
            input["StorageDescriptor"]["Location"] = format!("s3://lake/t/p={number:04}/").into();
            let request = json!({ "DatabaseName": "db", "TableName": "t", "PartitionInput": input });
            lake.aws.glue("CreatePartition", request).unwrap();
        }
        lake.aws.refuse_updates("db", "t", &["0007"], code);

        let widening = [landed(&lake, "t/p=first/g.json", "{\"n\":1.5}\n")];
        assert!(deliver(&mut function, &widening, TIMEOUT).await.is_empty());
        while lake.run_follow_ups(&mut function, VISIBILITY, TIMEOUT).await > 0 {}

        let partitions = lake.aws.partitions("db", "t");
        let stale = partitions.iter().filter(|partition| columns(partition) != ["n double"]);
        assert_eq!(Value::from_iter(stale.map(|partition| partition["Values"].clone())), json!([["0007"]]));
        let changes = lines(&function, "change");
        let skipped = changes.iter().find(|line| line["change"] == "partition-skipped").unwrap();
        assert_eq!((&skipped["level"], &skipped["values"]), (&json!("WARN"), &json!(["0007"])));
        assert!(skipped["reason"].as_str().unwrap().contains(code), "{skipped}");
        assert!(function.log().iter().any(|line| line["PartitionsSkipped"] == 1));
    }
}

#[tokio::test]
async fn a_recheck_waits_two_timeouts_even_past_the_longest_delay_of_sqs() {
    let (lake, timeout) = (Lake::new(), Duration::from_secs(900));
    let mut function = lake.function(&[]);
    deliver(&mut function, &[landed(&lake, "t/p=1/a.csv", "id,name\n1,a\n")], timeout).await;
    deliver(&mut function, &[landed(&lake, "t/p=1/b.csv", "id,name\n2,\"b,c\"\n")], timeout).await;
    lake.aws.take_calls();
    assert_eq!(lake.run_follow_ups(&mut function, timeout, timeout).await, 1);
    assert_eq!(lake.run_follow_ups(&mut function, timeout - TIMEOUT, timeout).await, 0);
    assert_eq!(lake.aws.count("s3:GetObject"), 0);
    assert_eq!(lake.run_follow_ups(&mut function, TIMEOUT, timeout).await, 1);
    assert_ne!(lake.aws.count("s3:GetObject"), 0);
}

#[tokio::test]
async fn a_key_from_event_bridge_that_is_not_found_is_tried_decoded() {
    let lake = Lake::new();
    let mut function = lake.function(&[]);
    for key in ["t/p=a b/f.parquet", "t/p=c+d/f.parquet", "t/p=c d/f.parquet"] {
        lake.put(key, parquet(&["id"], 1));
    }
    let bodies = ["t/p%3Da+b/f.parquet", "t/p=c+d/f.parquet", "t/p=gone+too/f.parquet"].map(|key| {
        let detail = json!({ "bucket": { "name": "lake" }, "object": { "key": key } });
        json!({ "source": "aws.s3", "detail-type": "Object Created", "detail": detail }).to_string()
    });
    assert!(deliver(&mut function, &bodies, TIMEOUT).await.is_empty());
    assert_eq!(lake.locations("t"), ["s3://lake/t/p=a b/", "s3://lake/t/p=c+d/"]);
    let logged = lines(&function, "object").into_iter().map(|line| json!([line["key"], line["verdict"]]));
    assert_eq!(
        Value::from_iter(logged),
        json!([
            ["t/p=a b/f.parquet", "registered"],
            ["t/p=c+d/f.parquet", "registered"],
            ["t/p=gone+too/f.parquet", "ignored"]
        ])
    );
}
