//! What S3 and a folder must both do.

use std::fs;

use partition_registrar::{
    error::ErrorKind::{Denied, NotFound},
    internals::format::ByteRange::{From, Last},
    model::S3Path,
    store::{Folder, ListRequest, S3, Store},
};

use super::{kind, sdk, stand_in::StandIn};

super::conformance!(
    [s3, folder],
    [
        ranges_are_cut_to_the_object,
        keys_are_literal,
        a_new_version_has_a_new_etag,
        a_missing_bucket_is_not_a_missing_object,
        listings_are_in_key_order_at_any_page_size,
        a_large_folder_is_listed_once_over,
    ]
);

type Put = Box<dyn Fn(&str, &'static str)>;

/// A store with the bucket `lake`, and a way to put objects in it.
struct Subject(Box<dyn Store>, Put);

fn s3() -> Subject {
    let aws = StandIn::start();
    aws.create_bucket("lake");
    Subject(Box::new(S3::new(&sdk(&aws))), Box::new(move |key, text| aws.put("lake", key, text)))
}

fn folder() -> Subject {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("lake/t/no files/here")).unwrap();
    let store = Box::new(Folder::new(root.path()));
    let put = move |key: &str, text| {
        let path = root.path().join("lake").join(key);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    Subject(store, Box::new(put))
}

fn path(key: &str) -> S3Path {
    S3Path::new("lake", key)
}

async fn list(store: &dyn Store, prefix: &str, mut request: ListRequest) -> Vec<String> {
    let mut keys = Vec::new();
    loop {
        let page = store.list(&path(prefix), request.clone()).await.unwrap();
        assert!(page.objects.is_sorted_by_key(|object| &object.path) && page.folders.is_sorted());
        let mut paths: Vec<_> =
            page.objects.into_iter().map(|object| object.path).chain(page.folders).collect();
        assert!(paths.len() <= request.limit);
        paths.sort();
        keys.extend(paths.into_iter().map(|path| path.key));
        request.cursor = page.next;
        if request.cursor.is_none() {
            return keys;
        }
    }
}

async fn ranges_are_cut_to_the_object(Subject(store, put): Subject) {
    put("digits", "0123456789");
    put("empty", "");
    let etag = store.read(&path("digits"), Last(1)).await.unwrap().etag;
    for (key, range, offset, bytes, size) in [
        ("digits", From { start: 2, length: 3 }, 2, "234", 10),
        ("digits", From { start: 8, length: u64::MAX }, 8, "89", 10),
        ("digits", From { start: 10, length: 5 }, 10, "", 10),
        ("digits", From { start: 99, length: 5 }, 10, "", 10),
        ("digits", From { start: 3, length: 0 }, 3, "", 10),
        ("digits", Last(4), 6, "6789", 10),
        ("digits", Last(99), 0, "0123456789", 10),
        ("digits", Last(0), 10, "", 10),
        ("empty", From { start: 0, length: 5 }, 0, "", 0),
        ("empty", From { start: 7, length: 5 }, 0, "", 0),
        ("empty", Last(5), 0, "", 0),
    ] {
        let chunk = store.read(&path(key), range).await.unwrap();
        assert_eq!(
            (chunk.offset, &chunk.bytes[..], chunk.size),
            (offset, bytes.as_bytes(), size),
            "{key} {range:?}"
        );
        assert!(size == 0 || chunk.etag == etag, "{range:?}");
    }
}

async fn keys_are_literal(Subject(store, put): Subject) {
    let keys = ["t/p=\u{1}\n/f", "t/p=%2F%/f", "t/p=<&>'\"/f", "t/p=a b+c/f?x#y", "t/p=é日本/f"];
    for key in keys {
        put(key, key);
        assert_eq!(store.read(&path(key), Last(99)).await.unwrap().bytes, key);
        assert_eq!(list(&*store, key, ListRequest::deep(9)).await, [key]);
    }
    assert_eq!(list(&*store, "t/", ListRequest::deep(2)).await, keys);
    assert_eq!(list(&*store, "t/p=a ", ListRequest::shallow(2)).await, ["t/p=a b+c/"]);
}

async fn a_new_version_has_a_new_etag(Subject(store, put): Subject) {
    put("f", "one");
    let before = store.read(&path("f"), Last(1)).await.unwrap();
    put("f", "three");
    assert_ne!(store.read(&path("f"), Last(1)).await.unwrap().etag, before.etag);
    assert_eq!(store.list(&path("f"), ListRequest::deep(1)).await.unwrap().objects[0].size, 5);
}

async fn a_missing_bucket_is_not_a_missing_object(Subject(store, put): Subject) {
    put("t/f", "x");
    for key in ["", "gone", "t", "t/", "t//f", "t/./f", "t/../t/f", "t/f/g", "/t/f", "t/f\0"] {
        assert_eq!(kind(store.read(&path(key), Last(1)).await), Some(NotFound), "{key:?}");
    }
    assert_eq!(kind(store.read(&S3Path::new("other", "t/f"), Last(1)).await), Some(Denied));
    assert_eq!(kind(store.list(&S3Path::new("other", ""), ListRequest::deep(1)).await), Some(Denied));
}

async fn listings_are_in_key_order_at_any_page_size(Subject(store, put): Subject) {
    let all =
        ["t-x/f", "t.csv", "t/A", "t/a-b", "t/a.b/f", "t/a/b/c", "t/a/b/d", "t/a/b0", "t/a0", "t/é", "t0/f"];
    all.iter().rev().for_each(|key| put(key, "x"));
    for limit in [1, 2, 3, 1_000] {
        for (prefix, shallow, expected) in [
            ("", false, &all[..]),
            ("t/a", false, &all[3..9]),
            ("t/a/", false, &all[5..8]),
            ("", true, &["t-x/", "t.csv", "t/", "t0/"]),
            ("t/", true, &["t/A", "t/a-b", "t/a.b/", "t/a/", "t/a0", "t/é"]),
            ("gone/", false, &[]),
            ("t.csv/", false, &[]),
            ("t//", false, &[]),
            ("../", true, &[]),
        ] {
            let request = ListRequest { shallow, limit, cursor: None };
            assert_eq!(list(&*store, prefix, request).await, expected, "{prefix:?} by {limit}");
        }
    }
}

async fn a_large_folder_is_listed_once_over(Subject(store, put): Subject) {
    let keys: Vec<_> = (0..2_100).map(|number| format!("t/{number:04}")).collect();
    keys.iter().for_each(|key| put(key, ""));
    assert_eq!(list(&*store, "t/", ListRequest::deep(1_000)).await, keys);
    // A cursor may be used again.
    let cursor = store.list(&path("t/"), ListRequest::deep(5)).await.unwrap().next;
    for _ in 0..2 {
        let page =
            store.list(&path("t/"), ListRequest { cursor: cursor.clone(), ..ListRequest::deep(1) }).await;
        assert_eq!(page.unwrap().objects[0].path.key, "t/0005");
    }
}

#[tokio::test]
async fn no_key_or_bucket_leaves_the_folder() {
    let outer = tempfile::tempdir().unwrap();
    let (secret, dir) = (outer.path().join("secret"), outer.path().join("lake"));
    fs::write(&secret, "x").unwrap();
    fs::create_dir(&dir).unwrap();
    fs::write(dir.join("own"), "x").unwrap();
    let (one, many) = (Folder::bucket("lake", &dir), Folder::new(&dir));
    assert_eq!(list(&one, "", ListRequest::deep(9)).await, ["own"]);
    for key in ["../secret", secret.to_str().unwrap()] {
        assert_eq!(kind(one.read(&path(key), Last(1)).await), Some(NotFound));
        assert!(list(&one, key, ListRequest::deep(9)).await.is_empty());
    }
    for bucket in ["..", outer.path().to_str().unwrap()] {
        assert_eq!(kind(many.read(&S3Path::new(bucket, "secret"), Last(1)).await), Some(Denied));
    }
    assert_eq!(kind(one.read(&S3Path::new("other", "own"), Last(1)).await), Some(Denied));
}

#[cfg(unix)]
#[tokio::test]
async fn links_are_followed_but_not_round_a_loop() {
    let dir = tempfile::tempdir().unwrap();
    for name in ["a", "b"] {
        fs::create_dir(dir.path().join(name)).unwrap();
    }
    fs::write(dir.path().join("a/f"), "x").unwrap();
    for (link, target) in [("a/up", ".."), ("a/to-b", "../b"), ("b/to-a", "../a"), ("b/broken", "nowhere")] {
        std::os::unix::fs::symlink(target, dir.path().join(link)).unwrap();
    }
    assert_eq!(
        list(&Folder::bucket("lake", dir.path()), "", ListRequest::deep(9)).await,
        ["a/f", "b/to-a/f"]
    );
}
