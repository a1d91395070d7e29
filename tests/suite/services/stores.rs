//! What every store must do.

use std::{
    fs,
    io::{Read, Write},
    sync::Arc,
};

use futures::TryStreamExt;
use partition_registrar::{
    error::{
        ErrorKind::{Conflict, Denied, NotFound},
        Result,
    },
    model::S3Path,
    store::{
        Body,
        ByteRange::{From, Last},
        DryRun, Folder, ListRequest, Memory, Precondition, S3, Store, WriteOptions, list_pages,
    },
};

use super::{kind, sdk, stand_in::StandIn};

super::conformance!(
    [s3, folder, memory],
    [
        ranges_are_cut_to_the_object,
        keys_are_literal,
        a_new_version_has_a_new_etag,
        a_stream_is_of_one_version,
        a_write_happens_only_under_its_precondition,
        metadata_stays_with_its_version,
        a_large_file_is_written_whole,
        a_copy_is_of_the_version_that_was_seen,
        listings_are_in_key_order_at_any_page_size,
        a_large_folder_is_listed_once_over,
    ]
);

type Put = Box<dyn Fn(&str, &'static str)>;

/// A store with the bucket `lake`, and a way to put objects in it.
struct Subject(Arc<dyn Store>, Put);

fn s3() -> Subject {
    let aws = StandIn::start();
    aws.create_bucket("lake");
    Subject(Arc::new(S3::new(&sdk(&aws))), Box::new(move |key, text| aws.put("lake", key, text)))
}

fn folder() -> Subject {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir_all(root.path().join("lake/t/no files/here")).unwrap();
    let store = Arc::new(Folder::new(root.path()));
    let put = move |key: &str, text| {
        let path = root.path().join("lake").join(key);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    Subject(store, Box::new(put))
}

fn memory() -> Subject {
    let store = Arc::new(Memory::new());
    Subject(store.clone(), Box::new(move |key, text| store.insert(path(key), text)))
}

fn path(key: &str) -> S3Path {
    S3Path::new("lake", key)
}

async fn list(store: &dyn Store, prefix: &str, request: ListRequest) -> Vec<String> {
    let (prefix, limit, mut keys) = (path(prefix), request.limit, Vec::new());
    let mut pages = list_pages(store, &prefix, request);
    while let Some(page) = pages.try_next().await.unwrap() {
        assert!(page.objects.is_sorted_by_key(|object| &object.path) && page.folders.is_sorted());
        let mut paths: Vec<_> =
            page.objects.into_iter().map(|object| object.path).chain(page.folders).collect();
        assert!(paths.len() <= limit);
        paths.sort();
        keys.extend(paths.into_iter().map(|path| path.key));
    }
    keys
}

/// Reads a stream as a converter does, on a blocking thread.
async fn download(store: &dyn Store, key: &str, offset: u64, if_match: Option<&str>) -> Result<Vec<u8>> {
    let mut reader =
        store.open(&path(key), offset, if_match).await?.into_reader(tokio::runtime::Handle::current());
    let read = move || {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    };
    Ok(tokio::task::spawn_blocking(read).await.unwrap())
}

async fn write(
    store: &dyn Store,
    key: &str,
    text: &'static str,
    precondition: Precondition,
) -> Result<String> {
    store.put(&path(key), Body::Bytes(text.into()), &WriteOptions { precondition, ..stamped() }).await
}

fn stamped() -> WriteOptions {
    let values = [("plain", "a/b"), ("odd", " a  b\n"), ("alike", "base64:YQ=="), ("long", &"é".repeat(512))];
    WriteOptions {
        metadata: values.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        kms_key: Some("arn:aws:kms:eu-west-1:123456789012:key/k".to_owned()),
        precondition: Precondition::Absent,
    }
}

async fn a_stream_is_of_one_version(Subject(store, put): Subject) {
    put("f", "0123456789");
    put("empty", "");
    for (key, offset, rest) in [("f", 0, "0123456789"), ("f", 7, "789"), ("f", 10, ""), ("empty", 0, "")] {
        let etag = store.head(&path(key)).await.unwrap().unwrap().etag;
        assert_eq!(download(&*store, key, offset, Some(&etag)).await.unwrap(), rest.as_bytes());
        assert_eq!(kind(download(&*store, key, offset, Some("\"other\"")).await), Some(Conflict));
    }
    assert_eq!(kind(download(&*store, "gone", 0, None).await), Some(NotFound));
}

async fn a_write_happens_only_under_its_precondition(Subject(store, _): Subject) {
    use Precondition::{Absent, ETag};
    let (store, key) = (&*store, "new/p=a b+é/f");
    assert_eq!(kind(write(store, key, "one", ETag("\"1\"".into())).await), Some(Conflict));
    let first = write(store, key, "one", Absent).await.unwrap();
    assert_eq!(kind(write(store, key, "two", Absent).await), Some(Conflict));
    let second = write(store, key, "two", ETag(first.clone())).await.unwrap();
    assert_eq!(kind(write(store, key, "six", ETag(first.clone())).await), Some(Conflict));
    assert_eq!(kind(store.delete(&path(key), Some(&first)).await), Some(Conflict));
    assert_eq!(download(store, key, 0, Some(&second)).await.unwrap(), b"two");
    let listed = store.list(&path(""), ListRequest::deep(9)).await.unwrap().objects;
    assert!(listed.len() == 1 && listed[0].etag == second && listed[0].modified_ms.is_some(), "{listed:?}");
    for _ in 0..2 {
        store.delete(&path(key), Some(&second)).await.unwrap();
    }
    assert_eq!(store.head(&path(key)).await.unwrap(), None);
    assert!(list(store, "", ListRequest::shallow(9)).await.is_empty());
}

async fn metadata_stays_with_its_version(Subject(store, put): Subject) {
    let etag = write(&*store, "t/f", "one", Precondition::None).await.unwrap();
    let head = store.head(&path("t/f")).await.unwrap().unwrap();
    assert_eq!(
        (head.size, head.etag, head.metadata, head.kms_key),
        (3, etag, stamped().metadata, stamped().kms_key)
    );
    put("t/f", "another writer's");
    assert!(store.head(&path("t/f")).await.unwrap().unwrap().metadata.is_empty());
}

async fn a_large_file_is_written_whole(Subject(store, _): Subject) {
    let (mut file, bytes) = (tempfile::tempfile().unwrap(), b"0123456".repeat(1_300_000));
    file.write_all(&bytes).unwrap();
    let etag = store.put(&path("f"), Body::File(file.try_clone().unwrap()), &stamped()).await.unwrap();
    assert!(download(&*store, "f", 3, Some(&etag)).await.unwrap() == bytes[3..]);
    assert_eq!(store.head(&path("f")).await.unwrap().unwrap().metadata, stamped().metadata);
    assert_eq!(kind(store.put(&path("f"), Body::File(file), &stamped()).await), Some(Conflict));
}

async fn a_copy_is_of_the_version_that_was_seen(Subject(store, put): Subject) {
    let (from, to) = (path("t/p=a b+%é?/f"), path("copies/f"));
    put(&from.key, "one");
    let seen = store.head(&from).await.unwrap().unwrap();
    let replacing = WriteOptions { precondition: Precondition::ETag("\"1\"".into()), ..stamped() };
    assert_eq!(kind(store.copy(&from, &seen, &to, &replacing).await), Some(Conflict));
    let etag = store.copy(&from, &seen, &to, &stamped()).await.unwrap();
    assert_eq!(download(&*store, &to.key, 0, Some(&etag)).await.unwrap(), b"one");
    assert_eq!(store.head(&to).await.unwrap().unwrap().metadata, stamped().metadata);
    assert_eq!(kind(store.copy(&from, &seen, &to, &stamped()).await), Some(Conflict));
    put(&from.key, "three");
    assert_eq!(kind(store.copy(&from, &seen, &path("other"), &stamped()).await), Some(Conflict));
    assert_eq!(kind(store.copy(&path("gone"), &seen, &path("other"), &stamped()).await), Some(NotFound));
}

#[tokio::test]
async fn a_dry_run_reads_and_does_not_write() {
    let Subject(real, put) = memory();
    put("f", "one");
    let store = DryRun::new(real.clone());
    let head = store.head(&path("f")).await.unwrap().unwrap();
    write(&store, "g", "two", Precondition::Absent).await.unwrap();
    store.copy(&path("f"), &head, &path("h"), &stamped()).await.unwrap();
    store.delete(&path("f"), None).await.unwrap();
    assert_eq!(list(&*real, "", ListRequest::deep(9)).await, ["f"]);
}

#[tokio::test]
async fn an_extra_bucket_is_made_by_its_first_write() {
    let dir = tempfile::tempdir().unwrap();
    let copies = dir.path().join("not/yet");
    let store = Folder::bucket("data", dir.path()).with_bucket("lake", &copies);
    store.delete(&path("t/f"), None).await.unwrap();
    assert!(list(&store, "", ListRequest::deep(9)).await.is_empty() && !copies.exists());
    write(&store, "t/f", "one", Precondition::Absent).await.unwrap();
    assert_eq!(fs::read(copies.join("t/f")).unwrap(), b"one");
    assert!(write(&store, "../f", "one", Precondition::None).await.is_err());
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

#[tokio::test]
async fn a_missing_bucket_is_not_a_missing_object() {
    for Subject(store, put) in [s3(), folder()] {
        put("t/f", "x");
        for key in ["", "gone", "t", "t/", "t//f", "t/./f", "t/../t/f", "t/f/g", "/t/f", "t/f\0"] {
            assert_eq!(kind(store.read(&path(key), Last(1)).await), Some(NotFound), "{key:?}");
        }
        assert_eq!(kind(store.read(&S3Path::new("other", "t/f"), Last(1)).await), Some(Denied));
        assert_eq!(kind(store.list(&S3Path::new("other", ""), ListRequest::deep(1)).await), Some(Denied));
    }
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
            let request = ListRequest { shallow, ..ListRequest::deep(limit) };
            assert_eq!(list(&*store, prefix, request).await, expected, "{prefix:?} by {limit}");
        }
        for (after, expected) in
            [("a", &all[2..10]), ("t/a/b/c", &all[6..10]), ("t/a/bb", &all[8..10]), ("u", &[])]
        {
            let request = ListRequest { start_after: Some(after.to_owned()), ..ListRequest::deep(limit) };
            assert_eq!(list(&*store, "t/", request).await, expected, "after {after} by {limit}");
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
