//! Services that stall, fail before or after doing their work, and crash their caller between any two calls.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use partition_registrar::{
    catalog::{Catalog, Page},
    error::{Error, ErrorKind, Result},
    internals::format::ByteRange,
    model::{Partition, S3Path, Table, TableId},
    queue::{Queue, Received},
    store::{Body, Chunk, ListRequest, Listing, ObjectHead, Store, WriteOptions},
};
use tokio::sync::Notify;

/// One invocation's luck.
pub struct Fate {
    rng: Mutex<fastrand::Rng>,
    /// Out of a thousand, at each side of each call.
    odds: u32,
    pub crashed: Notify,
    pub writes: AtomicUsize,
}

impl Fate {
    pub fn new(seed: u64, odds: u32) -> Arc<Self> {
        Arc::new(Self {
            rng: Mutex::new(fastrand::Rng::with_seed(seed)),
            odds,
            crashed: Notify::new(),
            writes: AtomicUsize::new(0),
        })
    }

    async fn strike(&self) -> Result<()> {
        let (stalls, roll) = {
            let mut rng = self.rng.lock().unwrap();
            (if rng.u8(..8) == 0 { rng.u32(..200) } else { rng.u32(..4) }, rng.u32(..1000))
        };
        for _ in 0..stalls {
            tokio::task::yield_now().await;
        }
        if roll < self.odds {
            self.crashed.notify_one();
            std::future::pending::<()>().await;
        }
        if roll < 2 * self.odds {
            Err(Error::new(ErrorKind::Transient, "chaos", "any", "injected"))
        } else {
            Ok(())
        }
    }

    async fn call<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.strike().await?;
        let result = work.await;
        self.strike().await.and(result)
    }

    async fn write(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.writes.fetch_add(1, Ordering::Relaxed);
        self.call(work).await
    }

    async fn each(&self, count: usize, work: impl Future<Output = Vec<Result<()>>>) -> Vec<Result<()>> {
        self.call(async { Ok(work.await) }).await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn write_each(&self, count: usize, work: impl Future<Output = Vec<Result<()>>>) -> Vec<Result<()>> {
        self.writes.fetch_add(count, Ordering::Relaxed);
        self.each(count, work).await
    }
}

pub struct Chaos<T: ?Sized>(pub Arc<Fate>, pub Arc<T>);

#[async_trait]
impl Store for Chaos<dyn Store> {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.0.call(self.1.read(path, range)).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        self.0.call(self.1.list(prefix, request)).await
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        self.0.call(self.1.head(path)).await
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        self.0.call(self.1.put(path, body, options)).await
    }

    async fn copy(
        &self,
        from: &S3Path,
        source: &ObjectHead,
        to: &S3Path,
        options: &WriteOptions,
    ) -> Result<String> {
        self.0.call(self.1.copy(from, source, to, options)).await
    }

    async fn delete(&self, path: &S3Path, if_match: Option<&str>) -> Result<()> {
        self.0.call(self.1.delete(path, if_match)).await
    }
}

#[async_trait]
impl Catalog for Chaos<dyn Catalog> {
    async fn table(&self, id: &TableId) -> Result<Option<Table>> {
        self.0.call(self.1.table(id)).await
    }

    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        self.0.call(self.1.tables(database, cursor)).await
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        self.0.write(self.1.create_database(name)).await
    }

    async fn create_table(&self, table: &Table, index: bool) -> Result<()> {
        self.0.write(self.1.create_table(table, index)).await
    }

    async fn update_table(&self, table: &Table) -> Result<()> {
        self.0.write(self.1.update_table(table)).await
    }

    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        self.0.call(self.1.partitions(id, values)).await
    }

    /// Tiny pages, so that carries take several messages.
    async fn scan_partitions(
        &self,
        id: &TableId,
        _: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        self.0.call(self.1.scan_partitions(id, 1, cursor)).await
    }

    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.0.write_each(partitions.len(), self.1.create_partitions(id, partitions)).await
    }

    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        self.0.write_each(partitions.len(), self.1.update_partitions(id, partitions)).await
    }

    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>> {
        self.0.write_each(values.len(), self.1.delete_partitions(id, values)).await
    }
}

#[async_trait]
impl Queue for Chaos<dyn Queue> {
    async fn send(&self, bodies: &[String], delay: Duration) -> Vec<Result<()>> {
        self.0.each(bodies.len(), self.1.send(bodies, delay)).await
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>> {
        self.1.receive(hide_for).await
    }

    async fn delete(&self, receipts: &[String]) -> Result<()> {
        self.1.delete(receipts).await
    }

    async fn release(&self, receipts: &[String]) -> Result<()> {
        self.1.release(receipts).await
    }
}
