//! Reading from and writing to an S3 that misbehaves.

use std::time::Duration;

use futures::{TryStreamExt, future::join_all};
use partition_registrar::{
    error::ErrorKind::{Archived, Conflict, Denied, Transient},
    model::S3Path,
    store::{Body, ByteRange::Last, ListRequest, S3, StorageClass, Store, WriteOptions},
};

use super::{
    kind, sdk, sdk_with_patience,
    stand_in::{StandIn, Trouble},
};

const TEXT: &str = "0123456789";

fn with_object() -> (StandIn, S3Path) {
    let aws = StandIn::start();
    aws.put("lake", "t/f", TEXT);
    (aws, S3Path::new("lake", "t/f"))
}

#[tokio::test]
async fn each_transient_error_is_retried() {
    use Trouble::*;
    let (aws, path) = with_object();
    for trouble in [Throttle, ServerError, Refuse(400, "RequestTimeout"), HangUp, Cut, Stall, StallBody] {
        let store = match trouble {
            Stall | StallBody => S3::new(&sdk_with_patience(&aws, Duration::from_millis(400))),
            _ => S3::new(&sdk(&aws)),
        };
        aws.inject(trouble.clone().on("s3:GetObject").times(1));
        aws.inject(trouble.clone().on("s3:ListBucket").times(1));
        let (chunk, listing) =
            tokio::join!(store.read(&path, Last(99)), store.list(&path, ListRequest::deep(9)));
        assert_eq!(
            (&chunk.unwrap().bytes[..], listing.unwrap().objects.len()),
            (TEXT.as_bytes(), 1),
            "{trouble:?}"
        );
        assert!(aws.take_calls().len() >= 4, "{trouble:?}");
    }
}

#[tokio::test]
async fn a_burst_of_throttling_does_not_use_up_the_retries() {
    let (aws, path) = with_object();
    let store = S3::new(&sdk(&aws));
    // The SDK's own bucket of tokens pays for a hundred retries at once.
    aws.inject(Trouble::Throttle.on("s3:").times(120));
    aws.gather(120);
    assert!(join_all((0..120).map(|_| store.read(&path, Last(1)))).await.iter().all(Result::is_ok));
    assert_eq!(aws.count("s3:GetObject"), 240);
}

#[tokio::test]
async fn a_lasting_error_ends_the_attempts() {
    let (aws, path) = with_object();
    aws.inject(Trouble::ServerError.on("s3:").times(8));
    assert_eq!(kind(S3::new(&sdk(&aws)).read(&path, Last(1)).await), Some(Transient));
    assert_eq!(aws.take_calls().len(), 8);
    aws.inject(Trouble::Stall.on("s3:"));
    let error =
        S3::new(&sdk_with_patience(&aws, Duration::from_millis(20))).read(&path, Last(1)).await.unwrap_err();
    assert_eq!(error.to_string(), "s3:GetObject on s3://lake/t/f: no answer for 80ms");
}

#[tokio::test]
async fn a_refusal_says_what_to_do_and_is_not_repeated() {
    let (aws, path) = with_object();
    let store = S3::new(&sdk(&aws));
    aws.archive("lake", "t/f");
    aws.inject(Trouble::Deny.on("s3:ListBucket"));
    aws.inject(Trouble::Refuse(301, "PermanentRedirect").on("s3:").at("abroad/"));
    for (path, kind, words) in [
        (path, Archived, "InvalidObjectState"),
        (S3Path::new("lake", "gone"), Denied, "s3:ListBucket"),
        (S3Path::new("lake", "gone"), Denied, "kms:Decrypt"),
        (S3Path::new("abroad", "f"), Denied, "the bucket is in us-west-2"),
        (S3Path::new("typo", "f"), Denied, "s3:GetObject on s3://typo/f: NoSuchBucket"),
    ] {
        let error = store.read(&path, Last(1)).await.unwrap_err();
        assert!(error.kind == kind && error.to_string().contains(words), "{error:?}");
        assert_eq!(aws.take_calls().len(), 1);
    }
}

#[tokio::test]
async fn a_broken_stream_goes_on_in_the_same_version_or_not_at_all() {
    let (aws, path) = with_object();
    let store = S3::new(&sdk(&aws));
    aws.inject(Trouble::Cut.on("s3:GetObject").times(3));
    let pieces: Vec<_> = store.open(&path, 1, None).await.unwrap().body.try_collect().await.unwrap();
    assert_eq!(pieces.concat(), TEXT.as_bytes()[1..]);

    aws.inject(Trouble::Cut.on("s3:GetObject").times(1));
    let stream = store.open(&path, 0, None).await.unwrap();
    aws.put("lake", "t/f", "9876543210");
    assert_eq!(kind(stream.body.try_collect::<Vec<_>>().await), Some(Conflict));
}

#[tokio::test]
async fn a_failed_upload_is_aborted() {
    let (aws, path) = with_object();
    // The upload is created, and then its parts are refused.
    aws.inject(Trouble::Delay(Duration::ZERO).on("s3:PutObject").times(1));
    aws.inject(Trouble::Deny.on("s3:PutObject"));
    let body = Body::Bytes(vec![0; 9 << 20].into());
    assert_eq!(kind(S3::new(&sdk(&aws)).put(&path, body, &WriteOptions::default()).await), Some(Denied));
    assert_eq!((aws.count("s3:AbortMultipartUpload"), aws.unfinished_uploads()), (1, 0));
    assert_eq!(aws.object("lake", "t/f").unwrap(), TEXT);
}

#[tokio::test]
async fn a_large_object_is_copied_in_parts() {
    let (aws, path) = with_object();
    let (store, to) = (S3::new(&sdk(&aws)), S3Path::new("lake", "copy"));
    aws.put("lake", "t/f", b"0123456".repeat(20 << 20));
    let head = store.head(&path).await.unwrap().unwrap();
    store.copy(&path, &head, &to, &WriteOptions::default()).await.unwrap();
    assert_eq!(aws.count("s3:PutObject"), 4);
    assert!(aws.object("lake", "copy") == aws.object("lake", "t/f"));
}

#[tokio::test]
async fn a_listing_tells_what_a_read_would_cost() {
    let (aws, path) = with_object();
    let store = S3::new(&sdk(&aws));
    for (name, class) in [
        ("STANDARD", StorageClass::Standard),
        ("GLACIER_IR", StorageClass::InfrequentAccess),
        ("INTELLIGENT_TIERING", StorageClass::IntelligentTiering),
        ("DEEP_ARCHIVE", StorageClass::Archive),
    ] {
        aws.set_storage_class("lake", "t/f", name);
        assert_eq!(store.list(&path, ListRequest::deep(1)).await.unwrap().objects[0].storage_class, class);
    }
}
