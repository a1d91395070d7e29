//! Lists prefixes in parallel, and still yields their objects in key order.
//!
//! S3 gives a prefix's pages one after another. To have several calls in flight, the rest of a listing is cut at
//! folder names into ranges of about one page each. The size of those folders is a guess from the last page, and
//! each range costs a call however few keys it has. So cuts are made only while the calls stay below two for each
//! full page listed, and a lake of small folders is simply paged through.

use std::{collections::VecDeque, sync::Arc};

use futures::future::try_join_all;

use crate::{
    error::Result,
    model::S3Path,
    store::{ListRequest, Listed, Listing, Store},
};

const PAGE: usize = 1000;
const CALLS_AT_ONCE: usize = 16;
/// No call is made for a range that already has this many objects waiting ahead of it.
const LOOKAHEAD: usize = 16 * PAGE;
/// Calls that may be spent on cuts before the listing has shown that they pay.
const SPARE_CALLS: usize = 3;
/// A range that was cut to be one page is cut again once it has given this many.
const PAGES_BEFORE_RECUT: u8 = 3;

#[derive(Debug)]
enum Step {
    Ready(Vec<Listed>),
    List(KeyRange),
}

/// The keys under `prefix` that come after `after`, up to and including `until`.
#[derive(Clone, Debug, Default)]
struct KeyRange {
    prefix: S3Path,
    after: Option<String>,
    until: Option<String>,
    cursor: Option<String>,
    pages_before_cut: u8,
    /// Set when the range is ready to be cut.
    density: Option<Density>,
}

/// The last page spanned `folders_per_page` subfolders of `parent`.
#[derive(Clone, Debug)]
struct Density {
    parent: S3Path,
    folders_per_page: usize,
}

impl Density {
    /// `None` if the page's folders are too small to be worth cutting at.
    fn of(page: &[Listed], prefix: &S3Path) -> Option<Self> {
        let (first, last) = (&page.first()?.path, &page.last()?.path);
        let mut above = std::iter::successors(last.parent()?.parent(), S3Path::parent);
        let parent = above.find(|folder| first.below(folder).is_some())?;
        parent.below(prefix)?;
        let mut names: Vec<_> =
            page.iter().map(|object| object.path.below(&parent)?.split('/').next()).collect();
        names.dedup();
        // One listing of folder names must be enough for a full set of cuts.
        let folders_per_page = names.len();
        (folders_per_page * CALLS_AT_ONCE <= PAGE).then_some(Self { parent, folders_per_page })
    }
}

pub struct Lister {
    store: Arc<dyn Store>,
    /// In key order.
    steps: VecDeque<Step>,
    calls: usize,
    keys: usize,
}

impl Lister {
    pub fn new(store: Arc<dyn Store>, prefixes: &[S3Path], start_after: Option<S3Path>) -> Self {
        let mut prefixes = prefixes.to_vec();
        prefixes.sort();
        prefixes.dedup_by(|inner, outer| inner.below(outer).is_some());
        let ranges = prefixes.into_iter().filter_map(|prefix| {
            let after = match &start_after {
                Some(start) if start.below(&prefix).is_some() => Some(start.key.clone()),
                Some(start) if prefix < *start => return None,
                _ => None,
            };
            Some(Step::List(KeyRange { prefix, after, ..KeyRange::default() }))
        });
        Self { store, steps: ranges.collect(), calls: 0, keys: 0 }
    }

    /// The next objects, possibly none; `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<Listed>>> {
        loop {
            match self.steps.pop_front() {
                None => return Ok(None),
                Some(Step::Ready(objects)) => return Ok(Some(objects)),
                Some(step) => self.steps.push_front(step),
            }
            self.cut_a_range().await?;
            self.list_foremost_ranges().await?;
        }
    }

    /// Replaces the first range that is ready for it by several, if there are calls to spare.
    async fn cut_a_range(&mut self) -> Result<()> {
        let is_ready = |step: &Step| matches!(step, Step::List(KeyRange { density: Some(_), .. }));
        let Some(index) = self.steps.iter().position(is_ready) else { return Ok(()) };
        let ahead = self.steps.range(..index).filter(|step| matches!(step, Step::List(_))).count();
        let spare = (SPARE_CALLS + 2 * self.keys / PAGE).saturating_sub(self.calls + ahead + 1);
        let most = spare.min((CALLS_AT_ONCE - 1).saturating_sub(ahead));
        let Step::List(range) = &mut self.steps[index] else { return Ok(()) };
        let Some(density) = range.density.take_if(|_| most >= 2) else { return Ok(()) };

        let request = ListRequest { start_after: range.after.clone(), ..ListRequest::shallow(PAGE) };
        let folders = self.store.list(&density.parent, request).await?.folders;
        self.calls += 1;
        let inside = folders.into_iter().map(|folder| folder.key).filter(|key| {
            range.after.as_ref().is_none_or(|after| key > after)
                && range.until.as_ref().is_none_or(|until| key < until)
        });
        // A page that spans n folders usually holds only part of the last, so n - 1 of them fit in one.
        let stride = (density.folders_per_page - 1).max(1);
        let cuts: Vec<_> = inside.skip(stride - 1).step_by(stride).take(most).collect();
        let mut pieces = Vec::new();
        for cut in cuts {
            pieces.push(KeyRange {
                until: Some(cut.clone()),
                pages_before_cut: PAGES_BEFORE_RECUT,
                ..range.clone()
            });
            (range.after, range.cursor) = (Some(cut), None);
        }
        for piece in pieces.into_iter().rev() {
            self.steps.insert(index, Step::List(piece));
        }
        Ok(())
    }

    /// Replaces each of the foremost ranges by its next page and the rest of the range.
    async fn list_foremost_ranges(&mut self) -> Result<()> {
        let (mut calls, mut waiting) = (0, 0);
        let due = self.steps.iter().take_while(|step| {
            match step {
                Step::Ready(objects) => waiting += objects.len(),
                Step::List(_) => calls += 1,
            }
            calls <= CALLS_AT_ONCE && waiting <= LOOKAHEAD
        });
        let due: Vec<_> = self.steps.drain(..due.count()).collect();
        let store = &*self.store;
        let results = try_join_all(due.into_iter().map(async |step| match step {
            Step::Ready(objects) => Ok((false, objects, None)),
            Step::List(range) => next_page(store, range).await.map(|(objects, rest)| (true, objects, rest)),
        }));
        for (was_listed, objects, rest) in results.await?.into_iter().rev() {
            if was_listed {
                self.calls += 1;
                self.keys += objects.len();
            }
            if let Some(rest) = rest {
                self.steps.push_front(Step::List(rest));
            }
            self.steps.push_front(Step::Ready(objects));
        }
        Ok(())
    }
}

/// The range's next objects, and what is left of it.
async fn next_page(store: &dyn Store, mut range: KeyRange) -> Result<(Vec<Listed>, Option<KeyRange>)> {
    let request = ListRequest {
        start_after: range.after.clone(),
        cursor: range.cursor.take(),
        ..ListRequest::deep(PAGE)
    };
    let Listing { mut objects, next, .. } = store.list(&range.prefix, request).await?;
    let inside =
        objects.partition_point(|object| range.until.as_ref().is_none_or(|end| object.path.key <= *end));
    if inside < objects.len() || next.is_none() {
        objects.truncate(inside);
        return Ok((objects, None));
    }
    range.cursor = next;
    if let Some(last) = objects.last() {
        range.after = Some(last.path.key.clone());
        range.pages_before_cut = range.pages_before_cut.saturating_sub(1);
        range.density = if range.pages_before_cut == 0 { Density::of(&objects, &range.prefix) } else { None };
    }
    Ok((objects, Some(range)))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::store::{ByteRange, Chunk, Memory};

    /// Counts the calls to a store in memory.
    #[derive(Default)]
    struct Counting {
        store: Memory,
        calls: AtomicUsize,
        running: AtomicUsize,
        most_running: AtomicUsize,
    }

    #[async_trait::async_trait]
    impl Store for Counting {
        async fn read(&self, _: &S3Path, _: ByteRange) -> Result<Chunk> {
            unreachable!("a listing reads no object")
        }

        async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
            self.calls.fetch_add(1, SeqCst);
            self.most_running.fetch_max(self.running.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::task::yield_now().await;
            self.running.fetch_sub(1, SeqCst);
            self.store.list(prefix, request).await
        }
    }

    /// A folder under `t/` for each size, and a few keys that sort between and around them.
    fn lake(sizes: impl IntoIterator<Item = usize>) -> (Arc<Counting>, Vec<String>) {
        let files = |(folder, size)| (0..size).map(move |file| format!("t/p={folder:05}/{file}"));
        let others = ["a", "t/", "t/p=00001", "t/p=00001.csv", "t/p=00003/", "t/z", "u/1"].map(String::from);
        let mut keys: Vec<_> = sizes.into_iter().enumerate().flat_map(files).chain(others).collect();
        keys.sort();
        let lake = Counting::default();
        keys.iter().for_each(|key| lake.store.insert(S3Path::new("b", key), ""));
        (Arc::new(lake), keys)
    }

    async fn list(store: &Arc<Counting>, prefixes: &[&str], start_after: Option<&str>) -> Vec<String> {
        let prefixes: Vec<_> = prefixes.iter().map(|prefix| S3Path::new("b", *prefix)).collect();
        let mut lister = Lister::new(store.clone(), &prefixes, start_after.map(|key| S3Path::new("b", key)));
        let mut keys = Vec::new();
        while let Some(objects) = lister.next().await.unwrap() {
            keys.extend(objects.into_iter().map(|object| object.path.key));
        }
        keys
    }

    #[tokio::test]
    async fn every_key_comes_once_and_in_order_for_few_calls() {
        let mut random = fastrand::Rng::with_seed(1);
        for sizes in [
            vec![],
            vec![2500],
            vec![1100; 3],
            vec![150; 200],
            vec![1; 2500],
            [vec![1000], vec![1; 20_000]].concat(),
            [vec![1000], vec![1; 20]].concat().repeat(20),
            (0..100).map(|_| 1 << random.u32(..12)).collect(),
        ] {
            let (store, keys) = lake(sizes);
            assert_eq!(list(&store, &["t/", "", "t/p=00001/"], None).await, keys);
            let calls = store.calls.load(SeqCst);
            println!("{calls} calls for {} keys", keys.len());
            assert!(calls <= SPARE_CALLS + 2 * keys.len().div_ceil(PAGE));
        }
    }

    #[tokio::test]
    async fn large_folders_are_listed_at_once() {
        let (store, _) = lake(vec![150; 400]);
        list(&store, &["t/"], None).await;
        assert_eq!(store.most_running.load(SeqCst), CALLS_AT_ONCE);
    }

    #[tokio::test]
    async fn a_resumed_listing_skips_what_is_done() {
        let ((store, keys), start) = (lake(vec![150; 40]), "t/p=00038/48");
        let rest = list(&store, &["a", "t/", "u/"], Some(start)).await;
        assert!(rest.iter().eq(keys.iter().filter(|key| key.as_str() > start)));
        assert_eq!(store.calls.load(SeqCst), 2);
    }
}
