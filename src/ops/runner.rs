//! Runs work over the batches of a listing, a few at a time, and hands back the results in key order.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use futures::{StreamExt, stream::FuturesOrdered};
use serde::Serialize;
use tokio::{sync::mpsc, task::JoinError};

use super::{
    batches::{Batch, Batcher, Scope},
    cold::{ColdCounts, ColdFilter},
    listing::Lister,
};
use crate::{
    error::{Error, Result},
    model::S3Path,
    pipeline::Registrar,
    store::Store,
};

const BATCHES_IN_FLIGHT: usize = 4;

/// Lets the caller follow a long operation and ask it to stop.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    stopped: Arc<AtomicBool>,
}

impl Progress {
    /// How many listed keys have been dealt with.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Work in flight is finished, and no more is started.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }
}

/// How far a run got.
#[derive(Clone, Debug, Default, Serialize)]
pub struct RunStatus {
    pub listed: u64,
    #[serde(skip_serializing_if = "ColdCounts::is_empty")]
    pub cold: ColdCounts,
    pub interrupted: bool,
    /// What cut the work short.
    #[serde(rename = "fault", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// Every key up to this one has been dealt with. Only for work that was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached: Option<S3Path>,
}

impl RunStatus {
    pub fn is_complete(&self) -> bool {
        !self.interrupted && self.error.is_none()
    }
}

/// A batch with a table's first files runs alone, so that names and types do not depend on which batch is
/// quicker. An error from `collect` ends the run.
pub async fn run_batches<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    registrar: &Registrar,
    scope: &Scope,
    progress: &Progress,
    work: impl Fn(Batch) -> F,
    mut collect: impl FnMut(T) -> Result<()>,
) -> RunStatus {
    let (sender, mut batches) = mpsc::channel(2);
    let listing = tokio::spawn(list(registrar.clone(), scope.clone(), progress.clone(), sender));
    let mut running = FuturesOrdered::new();
    let mut status = RunStatus::default();
    let mut running_alone = false;
    loop {
        let batch = batches.recv().await;
        let room = match &batch {
            Some(Ok(batch)) if !batch.starts_table && !running_alone => BATCHES_IN_FLIGHT - 1,
            _ => 0,
        };
        while running.len() > room
            && let Some(finished) = running.next().await
        {
            let (result, listed, last): (T, u64, Option<S3Path>) = rethrow(finished);
            status.error = status.error.or(collect(result).err());
            if status.error.is_none() {
                status.reached = last.or(status.reached);
            }
            status.listed += listed;
            progress.done.store(status.listed, Relaxed);
        }
        match batch {
            None => break,
            Some(Err(error)) => status.error = status.error.or(Some(error)),
            Some(Ok(_)) if progress.is_stopped() || status.error.is_some() => batches.close(),
            Some(Ok(batch)) => {
                running_alone = batch.starts_table;
                status.cold.add(batch.cold);
                let (listed, last) = (batch.listed, batch.objects.last().map(|object| object.path.clone()));
                let work = work(batch);
                running.push_back(tokio::spawn(async move { (work.await, listed, last) }));
            }
        }
    }
    rethrow(listing.await);
    status.interrupted = progress.is_stopped();
    if status.is_complete() {
        status.reached = None;
    }
    status
}

/// Sends the scope's batches in key order. Stops early once the receiver is closed.
async fn list(registrar: Registrar, scope: Scope, progress: Progress, batches: mpsc::Sender<Result<Batch>>) {
    let mut lister = Lister::new(registrar.services().store.clone(), &scope.prefixes, scope.start_after);
    let mut batcher = Batcher::new(scope.per_partition);
    let mut cold = ColdFilter::new(registrar.clone(), scope.read_cold);
    let run = async {
        while let Some(page) = lister.next().await? {
            if progress.is_stopped() || batches.is_closed() {
                return Ok(None);
            }
            let treatments = cold.treatments(&page).await?;
            for (object, treatment) in page.into_iter().zip(treatments) {
                if let Some(batch) = batcher.push(registrar.config(), object, treatment) {
                    let _ = batches.send(Ok(batch)).await;
                }
            }
        }
        Ok(Some(batcher.finish()))
    };
    if let Some(last) = run.await.transpose() {
        let _ = batches.send(last).await;
    }
}

/// No task here is cancelled while it is awaited, so a failure is a panic.
fn rethrow<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// How many keys a run over `scope` will list.
pub async fn count_objects(store: Arc<dyn Store>, scope: Scope) -> Result<u64> {
    let mut lister = Lister::new(store, &scope.prefixes, scope.start_after);
    let mut count = 0;
    while let Some(objects) = lister.next().await? {
        count += objects.len() as u64;
    }
    Ok(count)
}
