//! The audit that the template's schedule starts on the worker.

use std::time::Duration;

use super::{
    function::{deliver, landed},
    lake::{Lake, TIMEOUT, VISIBILITY, columns, parquet},
    stand_in::{Trouble, lambda::Function},
};

/// The message in the template, for the bucket `lake`.
fn scheduled_message() -> String {
    let line =
        include_str!("../../../template.yaml").lines().find(|line| line.contains(r#""task": "audit""#));
    line.unwrap().trim().replace("${Buckets}", "lake").replace("${Prefixes}", "")
}

fn functions(lake: &Lake, toml: &str) -> [Function; 2] {
    let worker_url = lake.aws.create_queue("worker");
    lake.aws.create_bucket("copies");
    ["false", "true"].map(|is_worker| {
        lake.function(&[
            ("REGISTRAR_CONFIG_TOML", toml),
            ("REGISTRAR_COPIES", "s3://copies/"),
            ("REGISTRAR_WORKER_QUEUE_URL", &worker_url),
            ("REGISTRAR_WORKER", is_worker),
        ])
    })
}

/// Runs both queues until they are empty, and returns the worker's messages.
async fn settle(lake: &Lake, [function, worker]: &mut [Function; 2], timeout: Duration) -> Vec<String> {
    let mut done = Vec::new();
    loop {
        lake.aws.advance(3 * VISIBILITY);
        let (events, tasks) = (lake.take("work"), lake.take("worker"));
        if events.is_empty() && tasks.is_empty() {
            return done;
        }
        assert!(deliver(function, &events, TIMEOUT).await.is_empty());
        for task in &tasks {
            assert!(deliver(worker, std::slice::from_ref(task), timeout).await.is_empty());
        }
        done.extend(tasks);
    }
}

#[tokio::test]
async fn a_thousand_lost_events_are_made_up_for_although_time_runs_out() {
    let (lake, file) = (Lake::new(), parquet(&["id"], 1));
    let mut functions = functions(&lake, "");
    deliver(&mut functions[0], &[landed(&lake, "t/p=known/f.parquet", file.clone())], TIMEOUT).await;
    for number in 0..1_000 {
        let table = if number < 900 { "t" } else { "u" };
        lake.put(&format!("{table}/p={}/{number}.parquet", number / 10), file.clone());
    }
    lake.aws.take_calls();
    // The first of the two pages uses up half of the worker's time, which is its timeout less a fifth.
    lake.aws.inject(Trouble::Delay(Duration::from_secs(4)).on("s3:ListBucket").at("lake/").times(1));
    lake.aws.send("worker", &scheduled_message());
    let tasks = settle(&lake, &mut functions, Duration::from_secs(10)).await;

    assert!(
        tasks.iter().any(|task| task.contains(r#""step":"files""#) && !task.contains(r#""cursor":null"#))
    );
    assert_eq!((lake.aws.partition_count("db", "t"), lake.aws.partition_count("db", "u")), (91, 10));
    assert!(lake.aws.take_calls().iter().all(|call| !call.resource.ends_with("known/f.parquet")));

    lake.aws.send("worker", &scheduled_message());
    settle(&lake, &mut functions, TIMEOUT).await;
    assert_eq!(lake.aws.count("s3:GetObject"), 0);
}

#[tokio::test]
async fn lost_removals_stale_partitions_and_copies_are_mended() {
    let lake = Lake::new();
    let mut functions = functions(&lake, "[[source]]\nprefix = 's3://lake/'\non_delete = 'delete'");
    let files = [("t/p=1/f.json", "{\"n\":1.5}\n"), ("t/p=2/f.json", "{\"n\":1.5}\n")];
    let arrays = [("c/p=1/gone.json", "[{\"n\":1}]"), ("c/p=1/kept.json", "[{\"n\":2}]")];
    for (key, text) in files.into_iter().chain(arrays) {
        lake.aws.send("work", &landed(&lake, key, text));
    }
    settle(&lake, &mut functions, TIMEOUT).await;

    lake.aws.remove("lake", "t/p=1/f.json");
    lake.aws.remove("lake", "c/p=1/gone.json");
    lake.put("c/p=1/new.json", "[{\"n\":3}]");
    let mut stale = lake.aws.partitions("db", "t").remove(1);
    stale["StorageDescriptor"]["Columns"][0]["Type"] = "bigint".into();
    let input = serde_json::json!({ "Values": ["2"], "StorageDescriptor": stale["StorageDescriptor"] });
    let entry = serde_json::json!({ "PartitionValueList": ["2"], "PartitionInput": input });
    let request = serde_json::json!({ "DatabaseName": "db", "TableName": "t", "Entries": [entry] });
    lake.aws.glue("BatchUpdatePartition", request).unwrap();
    lake.aws.send("worker", &scheduled_message());
    settle(&lake, &mut functions, TIMEOUT).await;

    assert_eq!(lake.locations("t"), ["s3://lake/t/p=2/"]);
    assert_eq!(columns(&lake.aws.partitions("db", "t")[0]), ["n double"]);
    let keys = lake.aws.keys("copies");
    let copies: Vec<_> = keys.iter().filter_map(|key| Some(key.split_once("/p=1/")?.1)).collect();
    assert_eq!(copies, ["kept.json.parquet", "new.json.parquet"]);
}
