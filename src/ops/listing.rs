//! Lists prefixes in parallel, and still yields their objects in key order.

use std::{collections::VecDeque, sync::Arc};

use futures::future::try_join_all;

use crate::{
    error::Result,
    model::S3Path,
    store::{ListRequest, Listed, Listing, Store},
};

const PAGE: usize = 1000;
const CALLS_AT_ONCE: usize = 16;
/// No call is made for a step that already has this many objects waiting ahead of it.
const LOOKAHEAD: usize = 16 * PAGE;
/// A prefix is split into its folders when a page spans no more than this many. Smaller folders would
/// cost a call each for a few keys, so they are paged through together.
const FEW_FOLDERS: usize = 10;

#[derive(Debug)]
enum Step {
    Ready(Vec<Listed>),
    List { prefix: S3Path, shallow: bool, cursor: Option<String> },
}

impl Step {
    fn open(prefix: S3Path) -> Self {
        Self::List { prefix, shallow: false, cursor: None }
    }
}

pub struct Lister {
    store: Arc<dyn Store>,
    start_after: Option<S3Path>,
    /// In key order.
    steps: VecDeque<Step>,
}

impl Lister {
    pub fn new(store: Arc<dyn Store>, prefixes: &[S3Path], start_after: Option<S3Path>) -> Self {
        let mut prefixes = prefixes.to_vec();
        prefixes.sort();
        prefixes.dedup_by(|inner, outer| inner.below(outer).is_some());
        Self { store, start_after, steps: prefixes.into_iter().map(Step::open).collect() }
    }

    /// The next objects, possibly none; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Listed>>> {
        loop {
            match self.steps.pop_front() {
                None => return Ok(None),
                Some(Step::Ready(mut objects)) => {
                    objects
                        .retain(|object| self.start_after.as_ref().is_none_or(|start| object.path > *start));
                    return Ok(Some(objects));
                }
                Some(step) => self.steps.push_front(step),
            }
            self.advance().await?;
        }
    }

    /// Replaces the foremost steps by what their calls return.
    async fn advance(&mut self) -> Result<()> {
        let (mut calls, mut waiting) = (0, 0);
        let due = self.steps.iter().take_while(|step| {
            match step {
                Step::Ready(objects) => waiting += objects.len(),
                Step::List { .. } => calls += 1,
            }
            calls <= CALLS_AT_ONCE && waiting <= LOOKAHEAD
        });
        let due: Vec<_> = self.steps.drain(..due.count()).collect();
        let results = try_join_all(due.into_iter().map(|step| self.take(step))).await?;
        results.into_iter().flatten().rev().for_each(|step| self.steps.push_front(step));
        Ok(())
    }

    async fn take(&self, step: Step) -> Result<Vec<Step>> {
        let Step::List { prefix, shallow, cursor } = step else { return Ok(vec![step]) };
        if self.start_after.as_ref().is_some_and(|start| prefix < *start && start.below(&prefix).is_none()) {
            return Ok(Vec::new());
        }
        let is_first = cursor.is_none();
        let Listing { objects, folders, next } =
            self.store.list(&prefix, ListRequest { shallow, cursor, ..ListRequest::deep(PAGE) }).await?;
        if !shallow && is_first && next.is_some() && spans_few_folders(&prefix, &objects) {
            return Ok(vec![Step::List { prefix, shallow: true, cursor: None }]);
        }
        let mut steps = interleave(objects, folders);
        steps.extend(next.map(|cursor| Step::List { prefix, shallow, cursor: Some(cursor) }));
        Ok(steps)
    }
}

/// Each file directly under the prefix counts as a folder of its own.
fn spans_few_folders(prefix: &S3Path, objects: &[Listed]) -> bool {
    let mut children: Vec<_> =
        objects.iter().map(|object| object.path.below(prefix)?.split('/').next()).collect();
    children.dedup();
    children.len() <= FEW_FOLDERS
}

fn interleave(objects: Vec<Listed>, folders: Vec<S3Path>) -> Vec<Step> {
    let mut objects = objects.into_iter().peekable();
    let mut steps = Vec::new();
    for folder in folders {
        let before: Vec<_> = std::iter::from_fn(|| objects.next_if(|object| object.path < folder)).collect();
        steps.extend((!before.is_empty()).then_some(Step::Ready(before)));
        steps.push(Step::open(folder));
    }
    steps.push(Step::Ready(objects.collect()));
    steps
}

#[cfg(test)]
mod tests {
    use std::{
        collections::BTreeSet,
        sync::atomic::{AtomicUsize, Ordering::SeqCst},
    };

    use super::*;
    use crate::{format::ByteRange, store::Chunk};

    /// Sorted keys, listed as S3 lists them.
    #[derive(Default)]
    struct Keys {
        keys: BTreeSet<String>,
        calls: AtomicUsize,
        running: AtomicUsize,
        most_running: AtomicUsize,
    }

    #[async_trait::async_trait]
    impl Store for Keys {
        async fn read(&self, _: &S3Path, _: ByteRange) -> Result<Chunk> {
            unreachable!("a walk reads no object")
        }

        async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
            self.calls.fetch_add(1, SeqCst);
            self.most_running.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::task::yield_now().await;
            self.running.fetch_sub(1, SeqCst);

            let mut listing = Listing::default();
            let from = request.cursor.unwrap_or(prefix.key.clone());
            for key in self.keys.range(from..).take_while(|key| key.starts_with(&prefix.key)) {
                let slash = key[prefix.key.len()..].find('/').filter(|_| request.shallow);
                let folder = slash.map(|slash| S3Path::new("b", &key[..=prefix.key.len() + slash]));
                if folder.is_some() && folder.as_ref() == listing.folders.last() {
                    continue;
                }
                if listing.objects.len() + listing.folders.len() == request.limit {
                    listing.next = Some(key.clone());
                    break;
                }
                match folder {
                    Some(folder) => listing.folders.push(folder),
                    None => listing.objects.push(Listed {
                        path: S3Path::new("b", key),
                        size: 1,
                        ..Listed::default()
                    }),
                }
            }
            Ok(listing)
        }
    }

    fn lake(folders: usize, files: usize) -> Arc<Keys> {
        let keys = (0..folders * files).map(|n| format!("t/p={}/{n}", n % folders));
        let beside = ["a", "t/", "t/p=1", "t/p=1.csv", "t/z", "u/1"].map(String::from);
        Arc::new(Keys { keys: keys.chain(beside).collect(), ..Keys::default() })
    }

    async fn walk(store: &Arc<Keys>, prefixes: &[&str], start_after: Option<&str>) -> Vec<String> {
        let prefixes: Vec<_> = prefixes.iter().map(|prefix| S3Path::new("b", *prefix)).collect();
        let mut walk = Lister::new(store.clone(), &prefixes, start_after.map(|key| S3Path::new("b", key)));
        let mut keys = Vec::new();
        while let Some(objects) = walk.next().await.unwrap() {
            keys.extend(objects.into_iter().map(|object| object.path.key));
        }
        keys
    }

    #[tokio::test]
    async fn every_key_comes_once_and_in_order() {
        for (folders, files) in [(0, 0), (1, 2500), (3, 1100), (40, 150), (2500, 1)] {
            let store = lake(folders, files);
            assert!(
                walk(&store, &["t/", "", "t/p=1/"], None).await.iter().eq(&store.keys),
                "{folders} x {files}"
            );
        }
    }

    #[tokio::test]
    async fn large_folders_are_listed_at_once_and_small_ones_together() {
        let (large, small) = (lake(40, 150), lake(3000, 1));
        walk(&large, &["t/"], None).await;
        walk(&small, &["t/"], None).await;
        assert_eq!(large.most_running.load(SeqCst), CALLS_AT_ONCE);
        assert_eq!(small.calls.load(SeqCst), 4);
    }

    #[tokio::test]
    async fn a_resumed_walk_skips_finished_folders() {
        let (store, start) = (lake(40, 150), "t/p=8/48");
        let rest = walk(&store, &["t/"], Some(start)).await;
        assert!(
            rest.iter().eq(store.keys.iter().filter(|key| key.as_str() > start && key.starts_with("t/")))
        );
        assert_eq!(store.calls.load(SeqCst), 4);
    }
}
