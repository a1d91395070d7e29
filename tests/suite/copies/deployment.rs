//! The event function and the worker over one lake, and a reader that sees what an engine would.

use std::{sync::Arc, time::Duration};

use arrow_array::{
    Array,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use partition_registrar::{
    bus::EventBus,
    config::Config,
    event::{Content, Disposition, Message},
    internals::{copies, message::OwnMessage},
    model::{ObjectEvent, S3Path, StorageDescriptor, Table},
    pipeline::{FollowUps, Registrar, Services, Worker},
    queue::Memory as Queue,
    report::{Outcome, Report, Verdict},
};

use crate::rules::lake::{Lake, id};

pub fn config(top: &str, settings: &str) -> Config {
    Config::parse(&format!("{top}\n[[source]]\nprefix = \"s3://b/\"\n{settings}"), Some("db")).unwrap()
}

pub const COPIES: &str = "copies = \"s3://c/\"";

pub struct Deployment {
    pub lake: Lake,
    pub config: Config,
    pub events: Arc<Queue>,
    pub work: Arc<Queue>,
    pub held: Arc<Queue>,
    pub bus: Option<Arc<dyn EventBus>>,
    /// Messages that wait, each with whether it is the worker's.
    pub delayed: Vec<(bool, String)>,
}

impl Deployment {
    pub fn new(settings: &str) -> Self {
        Self::with(config(COPIES, settings))
    }

    pub fn with(config: Config) -> Self {
        let [events, work, held] = [(); 3].map(|()| Arc::default());
        Self { lake: Lake::new(""), config, events, work, held, bus: None, delayed: Vec::new() }
    }

    pub fn services(&self) -> Services {
        Services {
            follow_ups: FollowUps::Queue(self.events.clone()),
            worker: Worker::Queue(self.work.clone()),
            held_queue: Some(self.held.clone()),
            event_bus: self.bus.clone(),
            max_writer_lifetime: Duration::from_secs(30),
            ..self.lake.registrar.services().clone()
        }
    }

    pub fn function(&self) -> Registrar {
        Registrar::new(self.config.clone(), self.services())
    }

    /// Does everything itself.
    pub fn command(&self) -> Registrar {
        Registrar::new(self.config.clone(), self.lake.registrar.services().clone())
    }

    /// Runs only the event function.
    pub async fn announce(&self, event: ObjectEvent) -> Outcome {
        invoke(&self.function(), &OwnMessage::Objects { objects: vec![event] }.to_body())
            .await
            .outcomes
            .remove(0)
    }

    /// Lands a file and empties both queues of what is due. Returns the file's last outcome.
    pub async fn land(&mut self, key: &str, content: impl AsRef<[u8]>) -> Outcome {
        self.deliver(self.lake.put(key, content)).await
    }

    pub async fn remove(&mut self, key: &str) -> Outcome {
        self.deliver(self.lake.delete(key)).await
    }

    pub async fn deliver(&mut self, event: ObjectEvent) -> Outcome {
        let first = self.announce(event.clone()).await;
        let later = self.run_due().await.into_iter().flat_map(|report| report.outcomes);
        later.filter(|outcome| outcome.object.path == event.path).last().unwrap_or(first)
    }

    pub async fn run_due(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        loop {
            let due = self.take_due();
            if due.is_empty() {
                return reports;
            }
            for (is_work, body) in due {
                let registrar = if is_work { self.function().as_worker() } else { self.function() };
                reports.push(invoke(&registrar, &body).await);
            }
            assert!(reports.len() < 5000, "the queues never empty");
        }
    }

    pub fn take_due(&mut self) -> Vec<(bool, String)> {
        let mut due = Vec::new();
        for (is_work, queue) in [(false, &self.events), (true, &self.work)] {
            for (body, delay) in queue.drain() {
                (if delay.is_zero() { &mut due } else { &mut self.delayed }).push((is_work, body));
            }
        }
        due
    }

    /// Lets time pass until no message is left.
    pub async fn wait(&mut self) -> Vec<Report> {
        let mut reports = self.run_due().await;
        while !self.delayed.is_empty() {
            reports.extend(self.wait_once().await);
        }
        reports
    }

    /// Delivers the messages that are waiting now, and those that they make due.
    pub async fn wait_once(&mut self) -> Vec<Report> {
        let mut reports = Vec::new();
        for (is_work, body) in std::mem::take(&mut self.delayed) {
            let registrar = if is_work { self.function().as_worker() } else { self.function() };
            reports.push(invoke(&registrar, &body).await);
        }
        reports.extend(self.run_due().await);
        reports
    }

    pub async fn reads_copies(&self, name: &str) -> bool {
        copies::reads_copies(&self.lake.table(name).await)
    }

    /// The table's rows, sorted, with their values joined by commas.
    pub async fn rows(&self, name: &str) -> Vec<String> {
        let mut rows: Vec<_> = query(&self.lake, name).await.iter().map(|row| row.join(",")).collect();
        rows.sort();
        rows
    }

    /// The keys in the bucket of copies, without the definitions of generations.
    pub fn copies(&self) -> Vec<S3Path> {
        self.lake
            .bucket
            .paths()
            .into_iter()
            .filter(|path| path.bucket == "c" && !path.key.ends_with(".json"))
            .collect()
    }

    /// The codes in the held queue, which is emptied.
    pub fn held_codes(&self) -> Vec<&'static str> {
        let code = |(body, _): (String, Duration)| match OwnMessage::from_body(&body) {
            Ok(OwnMessage::Held(held)) => held.finding.code.name(),
            other => panic!("{other:?}"),
        };
        self.held.drain().into_iter().map(code).collect()
    }
}

pub fn message(body: &str) -> [Message; 1] {
    [Message { id: "m".into(), content: Content::parse(body) }]
}

async fn invoke(registrar: &Registrar, body: &str) -> Report {
    let (report, dispositions) = registrar.handle(&message(body), None).await;
    assert!(!matches!(dispositions[0], Disposition::Failed(_)), "{dispositions:?} for {body}");
    assert_eq!(report.count(Verdict::Retry), 0);
    report
}

/// Every file under a registered location, read by its partition's format into the table's columns.
pub async fn query(lake: &Lake, name: &str) -> Vec<Vec<String>> {
    let Some(table) = lake.catalog.table(&id(name)).await.unwrap() else { return Vec::new() };
    let descriptors = match table.partition_keys.is_empty() {
        true => vec![table.descriptor.clone()],
        false => lake.partitions(name).await.into_iter().map(|partition| partition.descriptor).collect(),
    };
    let mut rows = Vec::new();
    for descriptor in descriptors {
        let folder = descriptor.folder().unwrap();
        for path in lake.bucket.paths().into_iter().filter(|path| path.below(&folder).is_some()) {
            rows.extend(read(&table, &descriptor, lake.bucket.get(&path).unwrap_or_default()));
        }
    }
    rows
}

fn read(table: &Table, descriptor: &StorageDescriptor, bytes: Bytes) -> Vec<Vec<String>> {
    let columns = &table.descriptor.columns;
    if !descriptor.serde.contains("Parquet") {
        let skipped =
            table.parameters.get("skip.header.line.count").map_or(0, |count| count.parse().unwrap());
        let cells = |line: &str| {
            line.split(',').chain(std::iter::repeat("")).take(columns.len()).map(str::to_owned).collect()
        };
        return String::from_utf8_lossy(&bytes).lines().skip(skipped).map(cells).collect();
    }
    let mut rows = Vec::new();
    for batch in ParquetRecordBatchReaderBuilder::try_new(bytes).unwrap().build().unwrap() {
        let batch = batch.unwrap();
        for row in 0..batch.num_rows() {
            let cell = |column: &partition_registrar::model::Column| match batch.column_by_name(&column.name)
            {
                Some(array) if !array.is_null(row) => value(array, row, &column.ty),
                _ => String::new(),
            };
            rows.push(columns.iter().map(cell).collect());
        }
    }
    rows
}

/// A value of another type than the table declares would fail the query.
fn value(array: &dyn Array, row: usize, declared: &str) -> String {
    let value = match declared {
        "bigint" => array.as_primitive_opt::<Int64Type>().map(|array| array.value(row).to_string()),
        "double" => array.as_primitive_opt::<Float64Type>().map(|array| array.value(row).to_string()),
        _ => array.as_string_opt::<i32>().map(|array| array.value(row).to_owned()),
    };
    value.unwrap_or_else(|| "MISMATCH".to_owned())
}
