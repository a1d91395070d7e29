//! The template's policy against the calls that both functions make.

use std::collections::BTreeSet;

use super::{
    changes::THROUGH_ATHENA,
    function::{deliver, landed},
    lake::{Lake, TIMEOUT, VISIBILITY, parquet, truncated},
    stand_in::lambda::{Function, notification},
};

/// What the role needs although the functions do not ask for it here, and why.
const USED_BY_OTHERS: [(&str, &[&str]); 7] = [
    (
        "Glue may check a batch call against its single form",
        &["glue:GetPartition", "glue:CreatePartition", "glue:UpdatePartition", "glue:DeletePartition"],
    ),
    (
        "Lambda polls the queue with the role",
        &["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"],
    ),
    ("Lambda ships the log with the role", &["logs:CreateLogStream", "logs:PutLogEvents"]),
    (
        "S3 and Glue use a customer's key as the caller",
        &["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey"],
    ),
    (
        "Athena runs a statement and stores its result as the caller",
        &["glue:GetDatabase", "athena:GetDataCatalog", "s3:GetBucketLocation"],
    ),
    ("Events are sent only when a bus is named", &["events:PutEvents"]),
    ("Only the failed upload of a large copy is aborted", &["s3:AbortMultipartUpload"]),
];

/// The actions that the role's policy allows.
fn granted() -> BTreeSet<String> {
    let template = include_str!("../../../template.yaml");
    let role = template.split_once("\n  Role:\n").unwrap().1.split_once("Policies:").unwrap().1;
    let role = role
        .lines()
        .take_while(|line| line.is_empty() || line.starts_with("   "))
        .collect::<Vec<_>>()
        .join("\n");
    let action =
        regex::Regex::new(r#"(?m)^ *(?:- |Action: )(?:!If \[\w+, ")?([a-z0-9]+:[\w*]+)(?:$|")"#).unwrap();
    let allowing = role.split("Sid:").filter(|statement| statement.contains("Effect: Allow"));
    allowing.flat_map(|statement| action.captures_iter(statement)).map(|found| found[1].to_owned()).collect()
}

/// Delivers the events, and then the work on both queues until there is none.
async fn settle(lake: &Lake, [function, worker]: &mut [Function; 2], mut events: Vec<String>) {
    let mut tasks = Vec::new();
    while !events.is_empty() || !tasks.is_empty() {
        assert!(deliver(function, &events, TIMEOUT).await.is_empty());
        for task in tasks {
            assert!(deliver(worker, &[task], TIMEOUT).await.is_empty());
        }
        lake.aws.advance(3 * VISIBILITY);
        (events, tasks) = (lake.take("work"), lake.take("worker"));
    }
}

#[tokio::test]
async fn the_policy_grants_what_the_functions_do_and_little_else() {
    let lake = Lake::new();
    let toml = format!(
        "{THROUGH_ATHENA}[[source]]\nprefix = 's3://lake/u/'\non_delete = 'delete'\npartition_index = true\n\
         [[source]]\nprefix = 's3://lake/v/'"
    );
    let worker_url = lake.aws.create_queue("worker");
    let mut functions = ["false", "true"].map(|is_worker| {
        lake.function(&[
            ("REGISTRAR_CONFIG_TOML", &toml),
            ("REGISTRAR_COPIES", "s3://lake/_copies/"),
            ("REGISTRAR_WORKER_QUEUE_URL", &worker_url),
            ("REGISTRAR_WORKER", is_worker),
        ])
    });
    let first = vec![
        landed(&lake, "t/p=1/f.parquet", parquet(&["id"], 1)),
        landed(&lake, "u/p=1/f.json", "{\"n\":1}\n"),
        landed(&lake, "v/p=1/f.json", "[{\"n\":1}]"),
    ];
    settle(&lake, &mut functions, first).await;
    let second =
        vec![landed(&lake, "t/p=2/f.parquet", truncated()), landed(&lake, "u/p=2/f.json", "{\"n\":1.5}\n")];
    settle(&lake, &mut functions, second).await;
    let removals = ["u/p=1/f.json", "v/p=1/f.json"].map(|key| {
        lake.aws.remove("lake", key);
        notification("ObjectRemoved:Delete", "lake", key, None)
    });
    settle(&lake, &mut functions, removals.into()).await;
    assert_eq!(
        (lake.locations("u"), lake.columns("u")),
        (vec!["s3://lake/u/p=2/".into()], vec!["n double".into()])
    );

    let calls = lake.aws.take_calls();
    let mut writes = calls.iter().filter(|call| matches!(&*call.action, "s3:PutObject" | "s3:DeleteObject"));
    assert_eq!(writes.find(|call| !call.resource.starts_with("lake/_copies/")), None);
    let (used, granted) = (BTreeSet::from_iter(calls.into_iter().map(|call| call.action)), granted());
    assert_eq!(used.difference(&granted).next(), None, "the policy lacks an action");
    let explained: BTreeSet<_> =
        USED_BY_OTHERS.iter().flat_map(|(_, actions)| actions.iter().copied()).collect();
    assert_eq!(granted.difference(&used).map(String::as_str).collect::<BTreeSet<_>>(), explained);
}
