//! A worker that stalls just before it writes a copy, while the original changes and its next event is handled.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use async_trait::async_trait;
use partition_registrar::{
    error::Result,
    model::S3Path,
    pipeline::{Registrar, Services},
    report::Verdict,
    store::{Body, ByteRange, Chunk, ListRequest, Listing, ObjectHead, Store, WriteOptions},
};
use tokio::sync::Notify;

use super::deployment::Deployment;

/// Stalls the first write of a copy, before it and again after it.
struct Stalling {
    store: Arc<dyn Store>,
    has_stalled: AtomicBool,
    stalled: Notify,
    go_on: Notify,
}

impl Stalling {
    async fn stall(&self) {
        self.stalled.notify_one();
        self.go_on.notified().await;
    }
}

#[async_trait]
impl Store for Stalling {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.store.read(path, range).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        self.store.list(prefix, request).await
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        self.store.head(path).await
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        if self.has_stalled.swap(true, Ordering::SeqCst) {
            return self.store.put(path, body, options).await;
        }
        self.stall().await;
        let result = self.store.put(path, body, options).await;
        self.stall().await;
        result
    }

    async fn delete(&self, path: &S3Path, if_match: Option<&str>) -> Result<()> {
        self.store.delete(path, if_match).await
    }
}

/// Returns the rows just after the stale write, and those at the end.
async fn race(has_earlier_copy: bool, next_version: Option<&str>) -> (Vec<String>, Vec<String>) {
    const KEY: &str = "t/p=1/b.csv";
    let mut deployment = Deployment::new("read_from = \"copies\"");
    deployment.land("t/p=1/a.csv", "id,amount\n1,10\n").await;
    if has_earlier_copy {
        deployment.land(KEY, "id,amount\n2,20\n").await;
    }
    let [stalled, go_on] = [Notify::new(), Notify::new()];
    let store = Arc::new(Stalling {
        store: deployment.lake.bucket.clone(),
        has_stalled: false.into(),
        stalled,
        go_on,
    });
    let slow =
        Registrar::new(deployment.config.clone(), Services { store: store.clone(), ..deployment.services() })
            .as_worker();
    let stale = deployment.lake.put(KEY, "id,amount\n3,30\n");
    let meanwhile = async {
        store.stalled.notified().await;
        let _handled = match next_version {
            Some(content) => deployment.land(KEY, content).await,
            None => deployment.remove(KEY).await,
        };
        store.go_on.notify_one();
        store.stalled.notified().await;
        let rows = deployment.rows("t").await;
        store.go_on.notify_one();
        rows
    };
    let (report, after_write) = tokio::join!(slow.process(vec![stale], None), meanwhile);
    assert_eq!(report.count(Verdict::Retry), 0);
    (after_write, deployment.rows("t").await)
}

#[tokio::test]
async fn an_old_version_is_never_written_over_a_new_one() {
    for has_earlier_copy in [false, true] {
        let (after_write, at_rest) = race(has_earlier_copy, Some("id,amount\n4,40\n")).await;
        assert_eq!([after_write, at_rest], [["1,10", "4,40"]; 2]);
    }
}

#[tokio::test]
async fn the_copy_of_a_file_that_was_removed_meanwhile_does_not_stay() {
    for has_earlier_copy in [false, true] {
        assert_eq!(race(has_earlier_copy, None).await.1, ["1,10"]);
    }
}
