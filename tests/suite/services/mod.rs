//! The stores, catalogs and queues, and the function, against the strict stand-in.

mod accounts;
mod athena;
mod catalogs;
mod changes;
mod costs;
mod follow_ups;
mod function;
mod glue;
mod lake;
mod load;
#[cfg(target_os = "linux")]
mod memory;
mod policy;
mod queues;
mod s3;
mod scheduled_audit;
pub mod stand_in;
mod stores;

use std::time::Duration;

use aws_config::{BehaviorVersion, Region, retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_s3::config::{Credentials, SharedCredentialsProvider};
use partition_registrar::{
    aws::{self, SdkConfig},
    error::{ErrorKind, Result},
    model::{Column, Partition, StorageDescriptor, Table, TableId},
};
use stand_in::StandIn;

/// Settings that reach the stand-in, pause briefly, and do not take a busy machine for a stalled call.
pub fn sdk(aws: &StandIn) -> SdkConfig {
    sdk_with_patience(aws, Duration::from_secs(60))
}

fn sdk_with_patience(aws: &StandIn, patience: Duration) -> SdkConfig {
    let pause = Duration::from_millis(1);
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .http_client(aws::http_client())
        .endpoint_url(aws.url())
        .region(Region::new(stand_in::REGION))
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "test", "test", None, None, "test",
        )))
        .retry_config(
            RetryConfig::standard().with_max_attempts(8).with_initial_backoff(pause).with_max_backoff(pause),
        )
        .timeout_config(TimeoutConfig::builder().operation_attempt_timeout(patience).build())
        .build()
}

/// A table of the database `db`, with one partition key.
fn table(name: &str) -> Table {
    Table {
        id: TableId::new("db", name),
        table_type: "EXTERNAL_TABLE".into(),
        descriptor: StorageDescriptor {
            location: format!("s3://lake/{name}/"),
            columns: vec![Column::new("id", "bigint")].into(),
            input_format: "In".into(),
            output_format: "Out".into(),
            serde: "SerDe".into(),
            serde_parameters: [("field.delim".into(), ",".into())].into(),
            ..StorageDescriptor::default()
        },
        partition_keys: vec![Column::new("p", "string")],
        parameters: [("classification".into(), "csv".into())].into(),
        ..Table::default()
    }
}

fn partition(table: &Table, value: impl ToString) -> Partition {
    let value = value.to_string();
    let location = format!("{}p={value}/", table.descriptor.location);
    Partition {
        values: vec![value],
        descriptor: StorageDescriptor { location, ..table.descriptor.clone() },
        ..Partition::default()
    }
}

fn partitions(table: &Table, count: usize) -> Vec<Partition> {
    (0..count).map(|number| partition(table, format!("{number:04}"))).collect()
}

fn values(partitions: &[Partition]) -> Vec<Vec<String>> {
    partitions.iter().map(|partition| partition.values.clone()).collect()
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind)
}

fn kinds(results: Vec<Result<()>>) -> Vec<Option<ErrorKind>> {
    results.into_iter().map(kind).collect()
}

#[track_caller]
fn all_ok(results: Vec<Result<()>>, count: usize) {
    assert_eq!(results.into_iter().collect::<Result<Vec<_>>>().unwrap().len(), count);
}

/// Makes a test of each case for each implementation. A subject is made by the function of its name.
macro_rules! conformance {
    ([$($subject:ident),+], $cases:tt) => { $(super::conformance!($subject, $cases);)+ };
    ($subject:ident, [$($case:ident),+ $(,)?]) => {
        mod $subject {
            $(#[tokio::test]
            async fn $case() {
                super::$case(super::$subject()).await;
            })+
        }
    };
}
use conformance;
