//! Reading, listing and writing objects, addressed by path.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Write,
    ops::{Bound, Range},
    time::Duration,
};

use bytes::Bytes;
use chrono::{DateTime, SecondsFormat, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{
    Answer, Refusal, StandIn,
    http::{Request, Response},
    refuse,
};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b' ');

const MIN_PART_BYTES: usize = 5 << 20;
const MAX_METADATA_BYTES: usize = 2 << 10;
const METADATA: &str = "x-amz-meta-";
const KMS_KEY: &str = "x-amz-server-side-encryption-aws-kms-key-id";

#[derive(Default)]
pub(super) struct Buckets {
    buckets: HashMap<String, BTreeMap<Box<str>, Object>>,
    uploads: HashMap<String, Upload>,
    writes: u64,
}

struct Object {
    bytes: Bytes,
    etag: u64,
    modified: DateTime<Utc>,
    class: &'static str,
    /// Its metadata and its KMS key.
    headers: Vec<(String, String)>,
}

impl Object {
    fn etag(&self) -> String {
        format!("\"{:032x}\"", self.etag)
    }
}

struct Upload {
    headers: Vec<(String, String)>,
    parts: BTreeMap<u32, Bytes>,
}

pub(super) struct Operation {
    bucket: String,
    key: String,
    query: HashMap<String, String>,
    request: Request,
}

impl Operation {
    pub fn read(request: &Request) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let (bucket, key) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
        let pairs = query.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        Self {
            bucket: bucket.to_owned(),
            key: decode(key),
            query: pairs.map(|(name, value)| (name.to_owned(), decode(value))).collect(),
            request: request.clone(),
        }
    }

    pub fn describe(&self) -> (String, String) {
        (format!("s3:{}", self.name()), format!("{}/{}{}", self.bucket, self.key, self.parameter("prefix")))
    }

    fn name(&self) -> &str {
        match self.request.method.as_str() {
            "GET" | "HEAD" if !self.key.is_empty() => "GetObject",
            "GET" if self.query.contains_key("notification") => "GetBucketNotification",
            "GET" if self.parameter("list-type") == "2" => "ListBucket",
            "PUT" | "POST" => "PutObject",
            "DELETE" if self.query.contains_key("uploadId") => "AbortMultipartUpload",
            "DELETE" => "DeleteObject",
            method => method,
        }
    }

    fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    /// The headers that are stored with an object.
    fn stored_headers(&self) -> Answer<Vec<(String, String)>> {
        let mut headers = self.request.headers.clone();
        headers.retain(|(name, _)| name.starts_with(METADATA) || name == KMS_KEY);
        let metadata = headers.iter().filter_map(|(name, value)| Some((name.strip_prefix(METADATA)?, value)));
        if metadata.map(|(name, value)| name.len() + value.len()).sum::<usize>() > MAX_METADATA_BYTES {
            return refuse("MetadataTooLarge", "Your metadata headers exceed the maximum allowed size");
        }
        if headers.iter().any(|(_, value)| !value.is_ascii()) {
            return refuse("InvalidArgument", "A header is not ASCII");
        }
        Ok(headers)
    }

    /// Enforces If-Match and If-None-Match against what is at the key.
    fn check_preconditions(&self, current: Option<&Object>) -> Answer<()> {
        match (self.request.header("if-match"), self.request.header("if-none-match"), current) {
            (Some(_), _, None) => Err(no_such_key()),
            (Some(etag), _, Some(object)) if etag != object.etag() => Err(precondition_failed()),
            (_, Some("*"), Some(_)) => Err(precondition_failed()),
            _ => Ok(()),
        }
    }
}

impl Buckets {
    pub fn perform(&mut self, operation: &Operation, may_not_list: bool) -> Answer<Response> {
        let no_bucket = || Refusal(404, "NoSuchBucket", "The specified bucket does not exist".to_owned());
        let objects = self.buckets.get(&operation.bucket).ok_or_else(no_bucket)?;
        match (operation.name(), objects.get(&*operation.key)) {
            (_, _) if operation.key.len() > 1_024 => refuse("KeyTooLongError", "Your key is too long"),
            ("GetObject", Some(object)) => {
                operation.check_preconditions(Some(object))?;
                get(object, &operation.request)
            }
            ("GetObject", None) if may_not_list => {
                Err(Refusal(403, "AccessDenied", "Access Denied".to_owned()))
            }
            ("GetObject", None) => Err(no_such_key()),
            ("PutObject", current) => {
                operation.check_preconditions(current)?;
                self.write(operation)
            }
            ("DeleteObject", current) => {
                operation.check_preconditions(current)?;
                self.buckets.get_mut(&operation.bucket).unwrap().remove(&*operation.key);
                Ok(Response::new(204, ""))
            }
            ("AbortMultipartUpload", _) => {
                self.uploads.remove(operation.parameter("uploadId")).ok_or_else(no_such_upload)?;
                Ok(Response::new(204, ""))
            }
            ("ListBucket", _) => list(objects, operation),
            ("GetBucketNotification", _) => Ok(Response::new(200, "<NotificationConfiguration/>")),
            (other, _) => Err(Refusal(405, "MethodNotAllowed", format!("the stand-in has no {other}"))),
        }
    }

    /// PutObject, CopyObject and the steps of a multipart upload.
    fn write(&mut self, operation: &Operation) -> Answer<Response> {
        let Operation { bucket, key, query, request } = operation;
        let answer = |root: &str, member: &str, value: &str| {
            Ok(Response::new(200, format!("<{root}><{member}>{value}</{member}></{root}>")))
        };
        if query.contains_key("uploads") {
            self.writes += 1;
            let (id, headers) = (format!("upload-{}", self.writes), operation.stored_headers()?);
            self.uploads.insert(id.clone(), Upload { headers, parts: BTreeMap::new() });
            return answer("InitiateMultipartUploadResult", "UploadId", &id);
        }
        let copied = self.copy_source(request)?;
        let (is_copy, bytes) = (copied.is_some(), copied.unwrap_or_else(|| request.body.clone()));
        let Some(id) = query.get("uploadId") else {
            assert!(!is_copy || request.header("x-amz-metadata-directive") == Some("REPLACE"));
            let etag = self.insert(bucket, key, bytes, operation.stored_headers()?);
            return match is_copy {
                true => answer("CopyObjectResult", "ETag", &etag),
                false => Ok(Response::new(200, "").with("etag", etag)),
            };
        };
        let upload = self.uploads.get_mut(id).ok_or_else(no_such_upload)?;
        if let Some(number) = query.get("partNumber") {
            upload.parts.insert(number.parse().unwrap(), bytes);
            return match is_copy {
                true => answer("CopyPartResult", "ETag", &format!("part-{number}")),
                false => Ok(Response::new(200, "").with("etag", format!("part-{number}"))),
            };
        }
        let listed = String::from_utf8_lossy(&bytes);
        let places: Vec<_> =
            upload.parts.keys().map(|n| listed.find(&format!("<ETag>part-{n}</ETag>"))).collect();
        if places.contains(&None) || !places.is_sorted() {
            return refuse("InvalidPartOrder", "The list of parts was not in ascending order");
        }
        if upload.parts.values().rev().skip(1).any(|part| part.len() < MIN_PART_BYTES) {
            return refuse("EntityTooSmall", "Your proposed upload is smaller than the minimum allowed size");
        }
        let Upload { headers, parts } = self.uploads.remove(id).unwrap();
        let etag = self.insert(bucket, key, Vec::from_iter(parts.into_values()).concat().into(), headers);
        answer("CompleteMultipartUploadResult", "ETag", &etag)
    }

    /// The bytes that a request copies, if it is a copy.
    fn copy_source(&self, request: &Request) -> Answer<Option<Bytes>> {
        let Some(source) = request.header("x-amz-copy-source") else { return Ok(None) };
        let source = percent_decode_str(source).decode_utf8_lossy();
        let (bucket, key) = source.split_once('/').unwrap();
        let object = self.buckets.get(bucket).and_then(|objects| objects.get(key)).ok_or_else(no_such_key)?;
        check_readable(object)?;
        if request.header("x-amz-copy-source-if-match").is_some_and(|etag| etag != object.etag()) {
            return Err(precondition_failed());
        }
        let size = object.bytes.len();
        let range = request.header("x-amz-copy-source-range").and_then(|range| span(range, size));
        Ok(Some(object.bytes.slice(range.unwrap_or(0..size))))
    }

    /// Returns the new ETag.
    fn insert(&mut self, bucket: &str, key: &str, bytes: Bytes, headers: Vec<(String, String)>) -> String {
        self.writes += 1;
        let object = Object { bytes, etag: self.writes, modified: Utc::now(), class: "STANDARD", headers };
        let etag = object.etag();
        self.buckets.entry(bucket.to_owned()).or_default().insert(key.into(), object);
        etag
    }

    fn object(&mut self, bucket: &str, key: &str) -> &mut Object {
        self.buckets.get_mut(bucket).unwrap().get_mut(key).unwrap()
    }
}

fn no_such_key() -> Refusal {
    Refusal(404, "NoSuchKey", "The specified key does not exist.".to_owned())
}

fn no_such_upload() -> Refusal {
    Refusal(404, "NoSuchUpload", "The specified upload does not exist.".to_owned())
}

fn precondition_failed() -> Refusal {
    Refusal(412, "PreconditionFailed", "At least one of the preconditions did not hold".to_owned())
}

fn check_readable(object: &Object) -> Answer<()> {
    if matches!(object.class, "GLACIER" | "DEEP_ARCHIVE") {
        return Err(Refusal(403, "InvalidObjectState", "The object's storage class forbids this".to_owned()));
    }
    Ok(())
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Response {
    let response =
        Response::new(status, format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>"));
    if status == 301 { response.with("x-amz-bucket-region", "us-west-2") } else { response }
}

fn get(object: &Object, request: &Request) -> Answer<Response> {
    if request.method != "HEAD" {
        check_readable(object)?;
    }
    let size = object.bytes.len();
    let response = match request.header("range").and_then(|range| span(range, size)) {
        None => Response::new(200, object.bytes.clone()),
        Some(span) if span.is_empty() => {
            return Err(Refusal(416, "InvalidRange", "Not satisfiable".to_owned()));
        }
        Some(span) => {
            let range = format!("bytes {}-{}/{size}", span.start, span.end - 1);
            Response::new(206, object.bytes.slice(span)).with("content-range", range)
        }
    };
    let response = object.headers.iter().fold(response, |response, (name, value)| response.with(name, value));
    let modified = object.modified.format("%a, %d %b %Y %H:%M:%S GMT");
    Ok(response.with("etag", object.etag()).with("last-modified", modified))
}

/// `None` for a range that is ignored: a malformed one, or the end of an empty object.
fn span(range: &str, size: usize) -> Option<Range<usize>> {
    match range.strip_prefix("bytes=")?.split_once('-')? {
        ("", _) if size == 0 => None,
        ("", length) => Some(size.saturating_sub(length.parse().ok()?)..size),
        (first, "") => Some(first.parse().ok()?..size),
        (first, last) => {
            let (first, last) = (first.parse().ok()?, last.parse::<usize>().ok()?);
            (first <= last).then(|| first..size.min(last.saturating_add(1)))
        }
    }
}

fn list(objects: &BTreeMap<Box<str>, Object>, operation: &Operation) -> Answer<Response> {
    let (prefix, shallow) = (operation.parameter("prefix"), operation.parameter("delimiter") == "/");
    let limit = operation.parameter("max-keys").parse().unwrap_or(1_000).min(1_000);
    let encoded = operation.parameter("encoding-type") == "url";
    let spell = |key: &str| match encoded {
        true => utf8_percent_encode(key, ENCODED).to_string().replace(' ', "+"),
        false => key.replace('&', "&amp;").replace('<', "&lt;"),
    };
    let mut from = match operation.query.get("continuation-token").map(|token| token.strip_prefix("token-")) {
        None => prefix
            .to_owned()
            .max(operation.query.get("start-after").map(|key| format!("{key}\0")).unwrap_or_default()),
        Some(Some(key)) => percent_decode_str(key).decode_utf8_lossy().into_owned(),
        Some(None) => return refuse("InvalidArgument", "The continuation token provided is incorrect"),
    };
    let (mut xml, mut count) = (String::from("<ListBucketResult>"), 0);
    let next = loop {
        let mut rest = objects.range::<str, _>((Bound::Included(&*from), Bound::Unbounded));
        let Some((key, object)) = rest.next().filter(|(key, _)| key.starts_with(prefix)) else { break None };
        if count == limit {
            break Some(from);
        }
        count += 1;
        if let Some(slash) = key[prefix.len()..].find('/').filter(|_| shallow) {
            let folder = &key[..prefix.len() + slash];
            write!(xml, "<CommonPrefixes><Prefix>{}/</Prefix></CommonPrefixes>", spell(folder)).unwrap();
            // The character after the slash.
            from = format!("{folder}0");
        } else {
            let (size, etag, class) = (object.bytes.len(), object.etag(), object.class);
            let modified = object.modified.to_rfc3339_opts(SecondsFormat::Secs, true);
            write!(
                xml,
                "<Contents><Key>{}</Key><LastModified>{modified}</LastModified><ETag>{etag}</ETag>\
                 <Size>{size}</Size><StorageClass>{class}</StorageClass></Contents>",
                spell(key)
            )
            .unwrap();
            from = format!("{key}\0");
        }
    };
    write!(xml, "<KeyCount>{count}</KeyCount><IsTruncated>{}</IsTruncated>", next.is_some()).unwrap();
    if let Some(next) = next {
        let token = utf8_percent_encode(&next, NON_ALPHANUMERIC);
        write!(xml, "<NextContinuationToken>token-{token}</NextContinuationToken>").unwrap();
    }
    if encoded {
        xml += "<EncodingType>url</EncodingType>";
    }
    Ok(Response::new(200, xml + "</ListBucketResult>"))
}

impl StandIn {
    pub fn create_bucket(&self, bucket: &str) {
        self.state().s3.buckets.entry(bucket.to_owned()).or_default();
    }

    /// Creates the bucket too. Clones of one `Bytes` share their memory.
    pub fn put(&self, bucket: &str, key: &str, bytes: impl Into<Bytes>) {
        self.state().s3.insert(bucket, key, bytes.into(), Vec::new());
    }

    pub fn object(&self, bucket: &str, key: &str) -> Option<Bytes> {
        Some(self.state().s3.buckets.get(bucket)?.get(key)?.bytes.clone())
    }

    /// Every key of the bucket, in order.
    pub fn keys(&self, bucket: &str) -> Vec<String> {
        self.state().s3.buckets[bucket].keys().map(ToString::to_string).collect()
    }

    /// How many multipart uploads are neither completed nor aborted.
    pub fn unfinished_uploads(&self) -> usize {
        self.state().s3.uploads.len()
    }

    pub fn remove(&self, bucket: &str, key: &str) {
        self.state().s3.buckets.get_mut(bucket).unwrap().remove(key).unwrap();
    }

    /// Moves the object to a storage class that cannot be read.
    pub fn archive(&self, bucket: &str, key: &str) {
        self.set_storage_class(bucket, key, "GLACIER");
    }

    /// `class` is S3's own name, such as `INTELLIGENT_TIERING`.
    pub fn set_storage_class(&self, bucket: &str, key: &str, class: &'static str) {
        self.state().s3.object(bucket, key).class = class;
    }

    /// Makes the object look as if it was written this long ago.
    pub fn set_age(&self, bucket: &str, key: &str, age: Duration) {
        self.state().s3.object(bucket, key).modified = Utc::now() - age;
    }
}
