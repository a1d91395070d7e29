//! A function whose calls a test can count and pause, and whose listings start with an empty page.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use partition_registrar::{
    catalog::{Catalog, Page},
    error::Result,
    event::{Content, Disposition, Message},
    internals::message::OwnMessage,
    model::{ObjectEvent, Partition, S3Path, Table, TableId},
    pipeline::{FollowUps, Registrar, Services},
    queue::Memory,
    report::Outcome,
    store::{ByteRange, Chunk, ListRequest, Listing, Store},
};
use tokio::sync::Notify;

use super::lake::Lake;

const FIRST_PAGE: &str = "the first page was empty";

#[derive(Default)]
struct Watch {
    calls: Mutex<Vec<&'static str>>,
    pause_before: Mutex<Option<&'static str>>,
    paused: Notify,
    resumed: Notify,
    has_empty_pages: bool,
}

impl Watch {
    async fn call(&self, name: &'static str) {
        self.calls.lock().unwrap().push(name);
        if self.pause_before.lock().unwrap().take_if(|wanted| *wanted == name).is_some() {
            self.paused.notify_one();
            self.resumed.notified().await;
        }
    }
}

/// One process of the function, with its two queues.
pub struct Function {
    registrar: Registrar,
    watch: Arc<Watch>,
    pub follow_ups: Arc<Memory>,
    held: Arc<Memory>,
}

impl Function {
    pub fn new(lake: &Lake) -> Self {
        Self::watched(lake, Watch::default())
    }

    pub fn with_empty_pages(lake: &Lake) -> Self {
        Self::watched(lake, Watch { has_empty_pages: true, ..Watch::default() })
    }

    fn watched(lake: &Lake, watch: Watch) -> Self {
        let (watch, follow_ups, held) = (Arc::new(watch), Arc::new(Memory::new()), Arc::new(Memory::new()));
        let store = Watched::<dyn Store>(watch.clone(), lake.bucket.clone());
        let services = Services {
            follow_ups: FollowUps::Queue(follow_ups.clone()),
            held_queue: Some(held.clone()),
            max_writer_lifetime: Duration::from_secs(60),
            ..Services::new(Arc::new(store), Arc::new(Watched(watch.clone(), lake.catalog.clone())))
        };
        Self { registrar: Registrar::new(lake.registrar.config().clone(), services), watch, follow_ups, held }
    }

    pub async fn invoke(&self, objects: impl IntoIterator<Item = ObjectEvent>) -> Vec<Outcome> {
        self.deliver(&OwnMessage::Objects { objects: objects.into_iter().collect() }.to_body()).await
    }

    async fn deliver(&self, body: &str) -> Vec<Outcome> {
        let message = Message { id: "m".into(), content: Content::parse(body) };
        let (report, dispositions) = self.registrar.handle(&[message], None).await;
        assert!(!matches!(dispositions[0], Disposition::Failed(_)), "{dispositions:?}");
        report.outcomes
    }

    /// Pauses an invocation before its first call of this name, for as long as `meanwhile` takes.
    pub async fn interrupted<T>(
        &self,
        object: ObjectEvent,
        before: &'static str,
        meanwhile: impl Future<Output = T>,
    ) -> (Outcome, T) {
        *self.watch.pause_before.lock().unwrap() = Some(before);
        let other = async {
            let paused = tokio::time::timeout(Duration::from_secs(60), self.watch.paused.notified());
            paused.await.unwrap_or_else(|_| panic!("the invocation never called {before}"));
            let result = meanwhile.await;
            self.watch.resumed.notify_one();
            result
        };
        let (mut outcomes, result) = tokio::join!(self.invoke([object]), other);
        (outcomes.remove(0), result)
    }

    /// Runs the follow-up work, and then returns `key code` for each object in the held queue.
    pub async fn holds(&self) -> Vec<String> {
        for _ in 0..10 {
            for (body, _) in self.follow_ups.drain() {
                self.deliver(&body).await;
            }
        }
        assert_eq!(self.follow_ups.bodies(), [""; 0]);
        let mut holds = Vec::new();
        for body in self.held.bodies() {
            let Ok(OwnMessage::Held(held)) = OwnMessage::from_body(&body) else { panic!("{body}") };
            holds.extend(held.objects.iter().map(|it| format!("{} {}", it.path.key, held.finding.code)));
        }
        holds.sort();
        holds.dedup();
        holds
    }

    pub fn take_calls(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.watch.calls.lock().unwrap())
    }
}

struct Watched<T: ?Sized>(Arc<Watch>, Arc<T>);

#[async_trait]
impl Store for Watched<dyn Store> {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.0.call("GetObject").await;
        self.1.read(path, range).await
    }

    async fn list(&self, prefix: &S3Path, mut request: ListRequest) -> Result<Listing> {
        self.0.call("ListObjects").await;
        if self.0.has_empty_pages && request.cursor.is_none() {
            return Ok(Listing { next: Some(FIRST_PAGE.into()), ..Listing::default() });
        }
        request.cursor.take_if(|cursor| cursor == FIRST_PAGE);
        self.1.list(prefix, request).await
    }
}

#[async_trait]
impl Catalog for Watched<dyn Catalog> {
    async fn table(&self, id: &TableId) -> Result<Option<Table>> {
        self.0.call("GetTable").await;
        self.1.table(id).await
    }

    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        self.0.call("GetTables").await;
        self.1.tables(database, cursor).await
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        self.1.create_database(name).await
    }

    async fn create_table(&self, table: &Table, index: bool) -> Result<()> {
        self.0.call("CreateTable").await;
        self.1.create_table(table, index).await
    }

    async fn update_table(&self, table: &Table) -> Result<()> {
        self.0.call("UpdateTable").await;
        self.1.update_table(table).await
    }

    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        self.0.call("BatchGetPartition").await;
        self.1.partitions(id, values).await
    }

    async fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        self.0.call("GetPartitions").await;
        if self.0.has_empty_pages && cursor.is_none() {
            return Ok(Page { items: Vec::new(), next: Some(FIRST_PAGE.into()) });
        }
        self.1.scan_partitions(id, limit, cursor.filter(|cursor| cursor != FIRST_PAGE)).await
    }

    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.0.call("BatchCreatePartition").await;
        self.1.create_partitions(id, partitions).await
    }

    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.0.call("BatchUpdatePartition").await;
        self.1.update_partitions(id, partitions).await
    }

    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>> {
        self.0.call("BatchDeletePartition").await;
        self.1.delete_partitions(id, values).await
    }
}
