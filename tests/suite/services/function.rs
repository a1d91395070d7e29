//! The real `registrar-lambda` process, driven over the Runtime API.

use std::time::Duration;

use bytes::Bytes;
use partition_registrar::finding::Code;
use serde_json::{Value, json};

use super::{
    lake::{Lake, TIMEOUT, UNSET, parquet, truncated},
    stand_in::{
        Trouble,
        lambda::{Ending, FUNCTION_NAME, Function, failed_ids, notification, sqs_batch},
    },
};

/// Stores the object, and gives its notification.
pub(super) fn landed(lake: &Lake, key: &str, bytes: impl Into<Bytes>) -> String {
    let size = lake.put(key, bytes).size.map(|size| size as usize);
    notification("ObjectCreated:Put", "lake", key, size)
}

fn good(lake: &Lake, key: &str) -> String {
    landed(lake, key, parquet(&["id"], 1))
}

/// Delivers one SQS message for each body, and gives the places of those that were failed.
pub(super) async fn deliver(function: &mut Function, bodies: &[String], timeout: Duration) -> Vec<usize> {
    let ids: Vec<_> = (0..bodies.len()).map(|place| place.to_string()).collect();
    let payload = sqs_batch(ids.iter().zip(bodies).map(|(id, body)| (id.as_str(), body.as_str())));
    match function.invoke(payload, timeout).await {
        Ending::Reply(reply) => failed_ids(&reply).into_iter().map(|id| id.parse().unwrap()).collect(),
        other => panic!("{other:?} after {:#?}", function.log()),
    }
}

pub(super) fn lines(function: &Function, message: &str) -> Vec<Value> {
    function.log().into_iter().filter(|line| line["message"] == message).collect()
}

#[tokio::test]
async fn bad_input_is_held_and_the_rest_is_registered() {
    let lake = Lake::new();
    let mut function = lake.function(&[]);
    assert!(deliver(&mut function, &[good(&lake, "t/p=1/f.parquet")], TIMEOUT).await.is_empty());
    let bodies = [
        "{ not JSON".to_owned(),
        landed(&lake, "t/p=2/cut.parquet", truncated()),
        landed(&lake, "t/p=2/cut too.parquet", truncated()),
        good(&lake, "t/q=1/other key.parquet"),
        good(&lake, "t/p=a b+c/f.parquet"),
        notification("ObjectCreated:Put", "lake", "t/p=4/gone.parquet", Some(9)),
        json!({ "Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": "lake" }).to_string(),
    ];
    assert!(deliver(&mut function, &bodies, TIMEOUT).await.is_empty());
    assert_eq!(lake.locations("t"), ["s3://lake/t/p=1/", "s3://lake/t/p=a b+c/"]);

    // One message for each partition and cause.
    let held = lake.held();
    assert_eq!(held.iter().map(|held| held.objects.len()).collect::<Vec<_>>(), [2, 1, 0]);
    assert_eq!((held[0].finding.code, held[2].body.as_deref()), (Code::CORRUPT_FILE, Some("{ not JSON")));
    assert_eq!(lines(&function, "unreadable").len(), 1);
}

#[tokio::test]
async fn each_object_and_change_is_logged_and_counted() {
    let lake = Lake::new();
    let mut function = lake.function(&[]);
    deliver(&mut function, &[good(&lake, "t/p=1/f.parquet")], TIMEOUT).await;
    let odd_key = "t/p=2/\"\n}\u{1b}.parquet";
    let bodies = [
        landed(&lake, odd_key, parquet(&["id", "new"], 1)),
        landed(&lake, "t/p=2/_SUCCESS", ""),
        landed(&lake, "t/p=3/cut.parquet", truncated()),
    ];
    deliver(&mut function, &bodies, TIMEOUT).await;

    let pick =
        |line: &Value, members: &[&str]| Value::from_iter(members.iter().map(|member| line[member].clone()));
    let all =
        |message, members| Value::from_iter(lines(&function, message).iter().map(|line| pick(line, members)));
    assert_eq!(
        all("object", &["requestId", "level", "bucket", "key", "verdict", "code"]),
        json!([
            ["request-1", "INFO", "lake", "t/p=1/f.parquet", "registered", null],
            ["request-2", "INFO", "lake", odd_key, "registered", null],
            ["request-2", "INFO", "lake", "t/p=2/_SUCCESS", "ignored", null],
            ["request-2", "WARN", "lake", "t/p=3/cut.parquet", "held", "corrupt-file"],
        ])
    );
    let added = |name| json!([{ "name": name, "type": "bigint", "was": null }]);
    assert_eq!(
        all("change", &["change", "columns", "values"]),
        json!([
            ["table-created", added("id"), null],
            ["partition-created", null, ["1"]],
            ["table-updated", added("new"), null],
            ["partition-created", null, ["2"]],
        ])
    );

    let metrics: Vec<_> = function.log().into_iter().filter(|line| line["_aws"].is_object()).collect();
    let names =
        ["Registered", "Ignored", "Held", "Retried", "TablesCreated", "PartitionsCreated", "SchemaChanges"];
    let counts = Value::from_iter(metrics.iter().map(|line| pick(line, &names)));
    assert_eq!(counts, json!([[1, 0, 0, 0, 1, 1, 0], [1, 1, 1, 0, 0, 1, 1]]));
    assert_eq!(metrics[0]["FunctionName"], FUNCTION_NAME);
    assert_eq!(metrics[0]["_aws"]["CloudWatchMetrics"][0]["Namespace"], "PartitionRegistrar");
    let landed_at = 1_714_564_800_000;
    assert_eq!(
        metrics[0]["LandingToRegisteredMs"],
        json!([metrics[0]["_aws"]["Timestamp"].as_u64().unwrap() - landed_at])
    );
}

#[tokio::test]
async fn a_higher_log_level_keeps_the_metrics() {
    let lake = Lake::new();
    let mut function = lake.function(&[("AWS_LAMBDA_LOG_LEVEL", "ERROR")]);
    deliver(&mut function, &[good(&lake, "t/p=1/f.parquet")], TIMEOUT).await;
    assert!(function.log().iter().map(|line| &line["Registered"]).eq([&json!(1)]));
}

#[tokio::test]
async fn only_the_messages_that_need_a_retry_are_failed() {
    let lake = Lake::new();
    let mut function = lake.function(&[("AWS_MAX_ATTEMPTS", "2")]);
    let bodies = ["t/p=1/f", "t/p=2/denied", "t/p=3/broken", "locked/p=1/f"].map(|key| good(&lake, key));
    deliver(&mut function, &bodies[..1], TIMEOUT).await;
    lake.aws.take_calls();
    lake.aws.inject(Trouble::Deny.on("s3:GetObject").at("denied"));
    lake.aws.inject(Trouble::ServerError.on("s3:GetObject").at("broken"));
    lake.aws.inject(Trouble::Deny.on("glue:").at("db.locked"));
    assert_eq!(deliver(&mut function, &bodies, TIMEOUT).await, [1, 2, 3]);
    assert_eq!(lake.aws.take_calls().iter().filter(|call| call.resource.ends_with("broken")).count(), 2);
    let reasons = ["s3:GetObject on s3://lake/t/p=2/denied", "InternalError", "glue:GetTable on db.locked"];
    let failed = lines(&function, "failed");
    assert!((0..3).all(|n| failed[n]["reason"].as_str().unwrap().contains(reasons[n])), "{failed:#?}");

    let Ending::Error(error) = function.invoke(bodies[1].clone(), TIMEOUT).await else {
        panic!("not failed")
    };
    assert!(error["errorMessage"].as_str().unwrap().contains(reasons[0]), "{error}");
    lake.aws.heal();
    assert!(matches!(function.invoke(bodies[1].clone(), TIMEOUT).await, Ending::Reply(_)));
    assert!(deliver(&mut function, &bodies, TIMEOUT).await.is_empty());
    assert_eq!((lake.locations("t").len(), lake.locations("locked").len(), lake.held().len()), (3, 1, 0));
}

#[tokio::test]
async fn a_hold_that_cannot_be_queued_fails_its_own_message() {
    for (url, trouble) in [
        (Some(""), None),
        (None, Some(Trouble::Deny)),
        (None, Some(Trouble::ItemError("KmsAccessDenied"))),
        (None, Some(Trouble::HangUp)),
    ] {
        let lake = Lake::new();
        let overrides =
            url.map(|url| ("REGISTRAR_HELD_QUEUE_URL", url)).into_iter().chain([("AWS_MAX_ATTEMPTS", "1")]);
        let mut function = lake.function(&overrides.collect::<Vec<_>>());
        trouble.iter().for_each(|trouble| lake.aws.inject(trouble.clone().on("sqs:")));
        let bodies =
            [good(&lake, "t/p=1/f.parquet"), landed(&lake, "t/p=2/cut.parquet", truncated()), "?".to_owned()];
        assert_eq!(deliver(&mut function, &bodies, TIMEOUT).await, [1, 2], "{trouble:?}");
        assert_eq!(lake.locations("t"), ["s3://lake/t/p=1/"]);
    }
}

#[tokio::test]
async fn a_held_message_on_the_work_queue_tries_its_objects_again() {
    let lake = Lake::new();
    let mut function = lake.function(&[]);
    let bodies = [good(&lake, "t/p=1/f.parquet"), landed(&lake, "t/p=2/f.parquet", truncated())];
    deliver(&mut function, &bodies, TIMEOUT).await;
    good(&lake, "t/p=2/f.parquet");
    assert!(deliver(&mut function, &lake.aws.bodies("held"), TIMEOUT).await.is_empty());
    assert_eq!((lake.locations("t").len(), lake.held().len()), (2, 1));
}

#[tokio::test]
async fn at_the_deadline_only_what_is_stuck_is_handed_back() {
    let lake = Lake::new();
    let mut function = lake.function(&[]);
    let tables = ["fine", "slow", "failing", "silent"];
    let first = tables.map(|table| good(&lake, &format!("{table}/p=0/f.parquet")));
    assert!(deliver(&mut function, &first, TIMEOUT).await.is_empty());
    lake.aws.inject(Trouble::Delay(TIMEOUT).on("glue:").at("db.slow"));
    lake.aws.inject(Trouble::ServerError.on("glue:BatchCreatePartition").at("db.failing"));
    lake.aws.inject(Trouble::StallBody.on("s3:").at("silent/"));
    lake.aws.inject(Trouble::Stall.on("s3:").at("fine/p=2/"));
    let keys = ["slow/p=1", "failing/p=1", "silent/p=1", "fine/p=2", "fine/p=1"];
    let bodies = keys.map(|folder| good(&lake, &format!("{folder}/f.parquet")));
    assert_eq!(deliver(&mut function, &bodies, Duration::from_secs(6)).await, [0, 1, 2, 3]);
    assert_eq!(tables.map(|table| lake.aws.partition_count("db", table)), [2, 1, 1, 1]);

    lake.aws.heal();
    assert!(deliver(&mut function, &bodies, TIMEOUT).await.is_empty());
    assert!(lake.held().is_empty());
}

#[tokio::test]
async fn stalled_reads_of_large_files_leave_room_for_other_tables() {
    let (lake, large) = (Lake::new(), Bytes::from("id,n\n".to_owned() + &"1,2\n".repeat(400_000)));
    lake.aws.inject(Trouble::Stall.on("s3:GetObject").at("silent/"));
    // The table that works is still being read when the other has asked for all that it can get.
    lake.aws.inject(Trouble::Delay(Duration::from_millis(50)).on("s3:GetObject").at("fine/"));
    let silent = (0..60).map(|n| landed(&lake, &format!("silent/p=1/{n}.csv"), large.clone()));
    let fine = (0..60).map(|n| good(&lake, &format!("fine/p=1/{n}.parquet")));
    let bodies: Vec<_> = silent.chain(fine).collect();
    let failed = deliver(&mut lake.function(&[]), &bodies, Duration::from_secs(6)).await;
    assert_eq!(failed, Vec::from_iter(0..60));
}

#[tokio::test]
async fn a_dry_run_writes_nothing_and_fails_nothing() {
    let lake = Lake::new();
    let toml = super::changes::THROUGH_ATHENA;
    let mut function = lake.function(&[("REGISTRAR_DRY_RUN", "true"), ("REGISTRAR_CONFIG_TOML", toml)]);
    let bodies =
        [good(&lake, "t/p=1/f.parquet"), landed(&lake, "t/p=2/cut.parquet", truncated()), "?".to_owned()];
    for _ in 0..2 {
        assert!(deliver(&mut function, &bodies, TIMEOUT).await.is_empty());
    }
    let is_read =
        |action: &String| action.starts_with("s3:") || action.starts_with("glue:") && action.contains("Get");
    assert_eq!(lake.aws.take_counts().into_keys().find(|action| !is_read(action)), None);
    // Each invocation starts from the real catalog again.
    let changes = lines(&function, "change");
    assert!(
        changes.iter().map(|line| line["change"].as_str().unwrap()).eq([
            "table-created",
            "partition-created"
        ]
        .repeat(2))
    );
    assert!(changes.iter().all(|line| line["dry_run"] == true));
}

#[tokio::test]
async fn the_configuration_is_read_once_from_a_file_or_from_s3() {
    let toml = "database = 'db'\n[[source]]\nprefix = 's3://lake/t/'\ntable = 'named'";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    for (location, reads) in [(file.path().to_str().unwrap(), 0), ("s3://settings/registrar.toml", 1)] {
        let lake = Lake::new();
        lake.aws.put("settings", "registrar.toml", toml);
        let mut function = lake.function(&[("REGISTRAR_DATABASE", ""), ("REGISTRAR_CONFIG", location)]);
        for key in ["t/p=1/f.parquet", "t/p=2/f.parquet"] {
            deliver(&mut function, &[good(&lake, key)], TIMEOUT).await;
        }
        assert_eq!(lake.aws.partition_count("db", "named"), 2);
        assert_eq!(
            lake.aws.take_calls().iter().filter(|call| call.resource.starts_with("settings/")).count(),
            reads
        );
    }
}

#[tokio::test]
async fn a_bad_setting_stops_the_start_with_its_reason() {
    let deletes = ("REGISTRAR_CONFIG_TOML", "[[source]]\nprefix = 's3://lake/'\non_delete = 'delete'");
    for (overrides, reason) in [
        (&[("REGISTRAR_DATABASE", "")][..], "set REGISTRAR_DATABASE"),
        (&[deletes, ("REGISTRAR_QUEUE_URL", "")], "set REGISTRAR_QUEUE_URL"),
        (&[("REGISTRAR_CONFIG_TOML", "\nmax_tabels = 1")], "line 2"),
        (&[("REGISTRAR_CONFIG", "s3://lake/gone.toml")], "s3:GetObject on s3://lake/gone.toml"),
        (&[("REGISTRAR_CONFIG", "gone.toml")], "gone.toml: No such file"),
    ] {
        let lake = Lake::new();
        let mut function = lake.function(overrides);
        assert_eq!(function.invoke("{}", TIMEOUT).await, Ending::Exited { success: false }, "{reason}");
        let last = function.log().pop().unwrap();
        assert!(last["level"] == "ERROR" && last["message"].as_str().unwrap().contains(reason), "{last}");
    }
}

#[tokio::test]
async fn a_missing_credential_or_region_is_named() {
    for (overrides, reason) in [
        (&[("AWS_ACCESS_KEY_ID", UNSET), ("AWS_SECRET_ACCESS_KEY", UNSET)][..], "no usable AWS credentials"),
        (&[("AWS_ACCESS_KEY_ID", UNSET), ("AWS_PROFILE", "typo")], "no usable AWS credentials"),
        (&[("AWS_REGION", UNSET)], "no usable AWS region"),
    ] {
        let lake = Lake::new();
        let mut function = lake.function(overrides);
        assert_eq!(deliver(&mut function, &[good(&lake, "t/p=1/f.parquet")], TIMEOUT).await, [0]);
        let failed = lines(&function, "failed").remove(0);
        assert!(failed["reason"].as_str().unwrap().contains(reason), "{failed}");
    }
}

#[tokio::test]
async fn each_service_may_have_its_own_endpoint() {
    let (data, catalog) = (Lake::new(), Lake::new());
    // With a host name, unlike an address, the SDK would put the bucket in front of it.
    let s3 = data.aws.url().replace("127.0.0.1", "localhost");
    let url = catalog.aws.url();
    let mut function = catalog.function(&[
        ("AWS_ENDPOINT_URL", UNSET),
        ("AWS_ENDPOINT_URL_S3", &s3),
        ("AWS_ENDPOINT_URL_GLUE", url),
        ("AWS_ENDPOINT_URL_SQS", url),
        ("AWS_ENDPOINT_URL_ATHENA", url),
    ]);
    assert!(deliver(&mut function, &[good(&data, "t/p=1/f.parquet")], TIMEOUT).await.is_empty());
    assert_eq!(catalog.locations("t").len(), 1);
}
