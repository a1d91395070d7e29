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
    listing::Walk,
};
use crate::{
    error::{Error, Result},
    model::{ObjectEvent, S3Path},
    pipeline::Registrar,
    store::Store,
};

const BATCHES_IN_FLIGHT: usize = 4;

/// Lets the caller follow a long operation and ask it to stop.
#[derive(Clone, Debug, Default)]
pub struct Watch {
    done: Arc<AtomicU64>,
    stopped: Arc<AtomicBool>,
}

impl Watch {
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

/// How far a listing got.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Ending {
    pub listed: u64,
    pub interrupted: bool,
    /// What cut the work short.
    #[serde(rename = "fault", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// Every key up to this one has been dealt with. Only for work that was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached: Option<S3Path>,
}

impl Ending {
    pub fn is_complete(&self) -> bool {
        !self.interrupted && self.error.is_none()
    }
}

/// A batch that opens a table runs alone, so that names and types do not depend on which batch is quicker.
/// An error from `collect` ends the sweep.
pub async fn sweep<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    registrar: &Registrar,
    scope: &Scope,
    watch: &Watch,
    work: impl Fn(Vec<ObjectEvent>) -> F,
    mut collect: impl FnMut(T) -> Result<()>,
) -> Ending {
    let (sender, mut batches) = mpsc::channel(2);
    let lister = tokio::spawn(list(registrar.clone(), scope.clone(), watch.clone(), sender));
    let mut running = FuturesOrdered::new();
    let mut ending = Ending::default();
    let mut running_alone = false;
    loop {
        let batch = batches.recv().await;
        let room = match &batch {
            Some(Ok(batch)) if !batch.opens_table && !running_alone => BATCHES_IN_FLIGHT - 1,
            _ => 0,
        };
        while running.len() > room
            && let Some(finished) = running.next().await
        {
            let (result, listed, last): (T, u64, Option<S3Path>) = rethrow(finished);
            ending.error = ending.error.or(collect(result).err());
            if ending.error.is_none() {
                ending.reached = last.or(ending.reached);
            }
            ending.listed += listed;
            watch.done.store(ending.listed, Relaxed);
        }
        match batch {
            None => break,
            Some(Err(error)) => ending.error = ending.error.or(Some(error)),
            Some(Ok(_)) if watch.is_stopped() || ending.error.is_some() => batches.close(),
            Some(Ok(Batch { objects, listed, opens_table })) => {
                running_alone = opens_table;
                let last = objects.last().map(|object| object.path.clone());
                let work = work(objects);
                running.push_back(tokio::spawn(async move { (work.await, listed, last) }));
            }
        }
    }
    rethrow(lister.await);
    ending.interrupted = watch.is_stopped();
    if ending.is_complete() {
        ending.reached = None;
    }
    ending
}

/// Ends early, and quietly, when nobody is waiting for more.
async fn list(registrar: Registrar, scope: Scope, watch: Watch, batches: mpsc::Sender<Result<Batch>>) {
    let mut walk = Walk::new(registrar.services().store.clone(), &scope.prefixes, scope.start_after);
    let mut batcher = Batcher::new(scope.per_partition);
    let last = loop {
        match walk.next().await {
            Ok(Some(_)) if watch.is_stopped() || batches.is_closed() => return,
            Ok(Some(objects)) => {
                for batch in objects.into_iter().filter_map(|object| batcher.push(registrar.config(), object))
                {
                    let _ = batches.send(Ok(batch)).await;
                }
            }
            Ok(None) => break Ok(batcher.finish()),
            Err(error) => break Err(error),
        }
    };
    let _ = batches.send(last).await;
}

/// No task here is cancelled while it is awaited, so a failure is a panic.
fn rethrow<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// How many keys a sweep of `scope` will list.
pub async fn count_objects(store: Arc<dyn Store>, scope: Scope) -> Result<u64> {
    let mut walk = Walk::new(store, &scope.prefixes, scope.start_after);
    let mut count = 0;
    while let Some(objects) = walk.next().await? {
        count += objects.len() as u64;
    }
    Ok(count)
}
