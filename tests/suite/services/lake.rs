//! The whole pipeline on the stand-in: in this process, or as the real function.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bytes::Bytes;
use parquet::{
    column::writer::ColumnWriter, file::writer::SerializedFileWriter, schema::parser::parse_message_type,
};
use partition_registrar::{
    catalog::{Athena, Glue},
    config::Config,
    internals::message::{Held, OwnMessage},
    model::{ObjectEvent, S3Path},
    pipeline::{FollowUps, Registrar, Services},
    queue::Sqs,
    report::{Report, Verdict},
    store::S3,
};
use serde_json::Value;

use super::{
    function::deliver,
    sdk,
    stand_in::{StandIn, lambda::Function},
};

pub const TIMEOUT: Duration = Duration::from_secs(60);
/// The function's visibility timeout in the template.
pub const VISIBILITY: Duration = Duration::from_secs(420);

/// As the value of an override, removes the variable.
pub const UNSET: &str = "<unset>";

/// The bucket `lake`, the database `db`, the queues `work` and `held`, and the workgroup `etl`.
pub struct Lake {
    pub aws: StandIn,
    work_url: String,
    held_url: String,
}

impl Lake {
    pub fn new() -> Self {
        let aws = StandIn::start();
        aws.create_bucket("lake");
        aws.create_workgroup("etl");
        Self { work_url: aws.create_queue("work"), held_url: aws.create_queue("held"), aws }
    }

    /// A function that has just started, in this process.
    pub fn registrar(&self, toml: &str) -> Registrar {
        let (sdk, config) = (sdk(&self.aws), Config::parse(toml, Some("db")).unwrap());
        let services = Services {
            athena: Some(Arc::new(Athena::new(&sdk, config.athena.clone()))),
            follow_ups: FollowUps::Queue(Arc::new(Sqs::new(&sdk, &self.work_url))),
            held_queue: Some(Arc::new(Sqs::new(&sdk, &self.held_url))),
            max_writer_lifetime: TIMEOUT,
            ..Services::new(Arc::new(S3::new(&sdk)), Arc::new(Glue::new(&sdk, None)))
        };
        Registrar::new(config, services)
    }

    /// The real binary, set up as the template does it and then with `overrides`.
    pub fn function(&self, overrides: &[(&str, &str)]) -> Function {
        let binary = std::env::var_os("REGISTRAR_LAMBDA_BINARY");
        let binary = binary.unwrap_or_else(|| env!("CARGO_BIN_EXE_registrar-lambda").into());
        let own = [
            ("REGISTRAR_DATABASE", "db"),
            ("REGISTRAR_QUEUE_URL", &self.work_url),
            ("REGISTRAR_HELD_QUEUE_URL", &self.held_url),
        ];
        let own = own.iter().chain(overrides).map(|&(name, value)| (name, value.to_owned()));
        let mut env: HashMap<_, _> = self.aws.env().into_iter().chain(own).collect();
        env.retain(|_, value| value != UNSET);
        Function::start(binary, env)
    }

    /// Lets time pass, delivers what is then due on the work queue, and returns how many messages that was.
    pub async fn run_follow_ups(&self, function: &mut Function, wait: Duration, timeout: Duration) -> usize {
        self.aws.advance(wait);
        let bodies = self.take("work");
        assert!(bodies.is_empty() || deliver(function, &bodies, timeout).await.is_empty());
        bodies.len()
    }

    /// Removes the messages that are due, and returns their bodies.
    pub fn take(&self, queue: &str) -> Vec<String> {
        let due = self.aws.receive(queue, 100, VISIBILITY);
        due.iter().for_each(|message| self.aws.delete(queue, &message.receipt));
        due.into_iter().map(|message| message.body).collect()
    }

    pub fn put(&self, key: &str, bytes: impl Into<Bytes>) -> ObjectEvent {
        let bytes = bytes.into();
        let event = ObjectEvent::created(S3Path::new("lake", key), Some(bytes.len() as u64));
        self.aws.put("lake", key, bytes);
        event
    }

    pub fn held(&self) -> Vec<Held> {
        let parse = |body: &String| match OwnMessage::from_body(body) {
            Ok(OwnMessage::Held(held)) => held,
            other => panic!("{other:?}"),
        };
        self.aws.bodies("held").iter().map(parse).collect()
    }

    pub fn columns(&self, table: &str) -> Vec<String> {
        columns(&self.aws.table("db", table).unwrap())
    }

    /// The location of each partition, in order.
    pub fn locations(&self, table: &str) -> Vec<String> {
        let location =
            |partition: &Value| partition["StorageDescriptor"]["Location"].as_str().unwrap().to_owned();
        let mut locations: Vec<_> = self.aws.partitions("db", table).iter().map(location).collect();
        locations.sort();
        locations
    }
}

/// `name type` for each column of a table or partition.
pub fn columns(definition: &Value) -> Vec<String> {
    let spell =
        |column: &Value| format!("{} {}", column["Name"].as_str().unwrap(), column["Type"].as_str().unwrap());
    definition["StorageDescriptor"]["Columns"].as_array().unwrap().iter().map(spell).collect()
}

/// Processes objects that must all be registered.
pub async fn register(registrar: &Registrar, objects: impl IntoIterator<Item = ObjectEvent>) -> Report {
    let report = registrar.process(objects.into_iter().collect(), None).await;
    assert_eq!(report.outcomes.iter().find(|outcome| outcome.verdict != Verdict::Registered), None);
    report
}

/// A Parquet file of distinct integers in these columns.
pub fn parquet(columns: &[impl AsRef<str>], rows: i64) -> Bytes {
    let fields: String = columns.iter().map(|name| format!("required int64 {};", name.as_ref())).collect();
    let schema = parse_message_type(&format!("message file {{ {fields} }}")).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        let ColumnWriter::Int64ColumnWriter(writer) = column.untyped() else { unreachable!() };
        writer.write_batch(&Vec::from_iter(0..rows), None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap().into()
}

/// The first half of a Parquet file, as a failed upload leaves it.
pub fn truncated() -> Bytes {
    let whole = parquet(&["id"], 9);
    whole.slice(..whole.len() / 2)
}
