//! Lets the groups of one invocation create their tables in key order.

use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

use super::{object::RoutedObject, race::lock};
use crate::layout::Route;

/// The groups that an invocation is working on. Where `dev/orders/` and `prod/orders/` both need a table, the
/// second waits for the first, so that key order decides which is called `orders`, and not timing.
///
/// Groups start in the order of their roots and wait only for earlier ones, so they cannot deadlock.
#[derive(Default)]
pub(super) struct Turns(Mutex<Vec<Running>>);

#[derive(Clone)]
pub(super) struct Running {
    pub first: Arc<RoutedObject>,
    /// Locked until the group ends.
    pub end: Arc<tokio::sync::Mutex<()>>,
}

/// Ends when it is dropped.
pub(super) struct Turn {
    _running: OwnedMutexGuard<()>,
}

impl Turns {
    /// For the group whose first object this is.
    pub async fn begin(&self, first: &Arc<RoutedObject>) -> Turn {
        let end = Arc::new(tokio::sync::Mutex::new(()));
        let turn = Turn { _running: end.clone().lock_owned().await };
        let mut running = lock(&self.0);
        running.retain(Running::is_unfinished);
        running.push(Running { first: first.clone(), end });
        turn
    }

    /// The earlier groups whose table could take one of this route's names, or lie above it.
    pub fn rivals(&self, route: &Route) -> Vec<Running> {
        let names = Vec::from_iter(route.likely_names());
        let is_rival = |running: &&Running| {
            let other = &running.first.route;
            other.identity() < route.identity()
                && other.source.database == route.source.database
                && (lies_above(other, route) || other.likely_names().any(|name| names.contains(&name)))
        };
        lock(&self.0).iter().filter(is_rival).cloned().collect()
    }
}

pub(super) fn lies_above(outer: &Route, inner: &Route) -> bool {
    outer.member.is_none() && inner.root.below(&outer.root).is_some()
}

impl Running {
    fn is_unfinished(&self) -> bool {
        self.end.try_lock().is_err()
    }
}
