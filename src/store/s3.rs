//! Objects in S3.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_s3::{
    Client, config::ResponseChecksumValidation, operation::get_object::GetObjectOutput, types::EncodingType,
};
use aws_types::service_config::ServiceConfigKey;
use bytes::{Bytes, BytesMut};
use percent_encoding::percent_decode_str;

use super::{Chunk, ListRequest, Listed, Listing, MAX_PAGE, Store};
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    error::{Error, ErrorKind, Result},
    format::ByteRange,
    model::S3Path,
};

const GET: &str = "s3:GetObject";

pub struct S3 {
    client: Client,
    caller: RetryPolicy,
}

impl S3 {
    pub fn new(sdk: &SdkConfig) -> Self {
        let config = aws::bare_config!(aws_sdk_s3, sdk)
            // A server named by the user seldom has a host name for each bucket.
            .force_path_style(has_own_endpoint(sdk))
            // Checksums cover whole objects, and these reads are of ranges.
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        Self { client: Client::from_conf(config.build()), caller: RetryPolicy::new(sdk) }
    }

    /// For calls that the store does not make itself. It does not retry: use it with a [`RetryPolicy`].
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// `None` when the object ends before the range starts.
    async fn get(&self, path: &S3Path, range: ByteRange) -> Result<Option<Chunk>> {
        let header = match range {
            ByteRange::From { start, length } => {
                format!("bytes={start}-{}", (start.saturating_add(length) - 1).min(i64::MAX as u64))
            }
            ByteRange::Last(length) => format!("bytes=-{}", length.min(i64::MAX as u64)),
        };
        let header = &header;
        let attempt = |patience| async move {
            let request = self.client.get_object().bucket(&path.bucket).key(&path.key).range(header);
            let output = match RetryPolicy::within(patience, GET, path, Box::pin(request.send())).await? {
                Ok(output) => output,
                Err(error) if error.raw_response().is_some_and(|raw| raw.status().as_u16() == 416) => {
                    return Ok(None);
                }
                Err(error) => return Err(aws::error(GET, path, &error)),
            };
            receive(output, path, range, patience).await.map(Some)
        };
        self.caller.repeat(attempt).await
    }
}

#[async_trait]
impl Store for S3 {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        if path.key.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, GET, path, "this names a bucket, not an object"));
        }
        let starts_inside = matches!(range, ByteRange::From { start: 0, .. } | ByteRange::Last(_));
        if range.length() > 0 {
            match self.get(path, range).await? {
                Some(chunk) => return Ok(chunk),
                None if starts_inside => return Ok(Chunk::default()),
                None => {}
            }
        }
        // A refused range comes with no ETag, and the last byte comes with that and the size.
        let Chunk { size, etag, .. } = self.get(path, ByteRange::Last(1)).await?.unwrap_or_default();
        let covered = range.within(size);
        if covered.is_empty() {
            return Ok(Chunk { offset: covered.start, bytes: Bytes::new(), size, etag });
        }
        let replaced =
            || Error::new(ErrorKind::Conflict, GET, path, "the object was replaced while being read");
        self.get(path, range).await?.ok_or_else(replaced)
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        let call = self
            .client
            .list_objects_v2()
            .bucket(&prefix.bucket)
            .prefix(&prefix.key)
            .set_delimiter(request.shallow.then(|| "/".to_owned()))
            .max_keys(request.limit.clamp(1, MAX_PAGE) as i32)
            // XML cannot carry every character that a key may have.
            .encoding_type(EncodingType::Url)
            .set_continuation_token(request.cursor);
        let page = self.caller.call("s3:ListBucket", prefix, || call.clone().send()).await?;

        let encoded = page.encoding_type == Some(EncodingType::Url);
        let path = |key: String| {
            let decode =
                |key: &str| percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned();
            S3Path::new(&prefix.bucket, if encoded { decode(&key) } else { key })
        };
        let objects = page.contents.into_iter().flatten().filter_map(|object| {
            Some(Listed { path: path(object.key?), size: object.size.unwrap_or_default().unsigned_abs() })
        });
        let folders = page.common_prefixes.into_iter().flatten().filter_map(|folder| folder.prefix.map(path));
        Ok(Listing {
            objects: objects.collect(),
            folders: folders.collect(),
            next: page.next_continuation_token.filter(|token| !token.is_empty()),
        })
    }
}

/// Reads the body, giving up when it falls silent for `patience`.
async fn receive(
    mut output: GetObjectOutput,
    path: &S3Path,
    range: ByteRange,
    patience: Duration,
) -> Result<Chunk> {
    let cut =
        || Error::new(ErrorKind::Transient, GET, path, "the connection was lost in the middle of the object");
    // A server may answer a range with the whole object.
    let (mut position, size) = match output.content_range() {
        Some(header) => start_and_size(header).ok_or_else(cut)?,
        None => (0, output.content_length().ok_or_else(cut)?.unsigned_abs()),
    };
    if size == 0 {
        return Ok(Chunk::default());
    }
    let wanted = range.within(size);
    let length = (wanted.end - wanted.start) as usize;
    let mut bytes = BytesMut::with_capacity(length);
    // Reading to the end of a body is what frees its connection for the next request.
    while let Some(piece) = RetryPolicy::within(patience, GET, path, output.body.next()).await? {
        let piece = piece.map_err(|_| cut())?;
        let unwanted = wanted.start.saturating_sub(position).min(piece.len() as u64) as usize;
        let rest = &piece[unwanted..];
        bytes.extend_from_slice(&rest[..rest.len().min(length - bytes.len())]);
        position = position.saturating_add(piece.len() as u64);
        if position > wanted.end {
            break;
        }
    }
    if bytes.len() < length {
        return Err(cut());
    }
    Ok(Chunk { offset: wanted.start, bytes: bytes.freeze(), size, etag: output.e_tag.unwrap_or_default() })
}

/// Reads `bytes 0-9/443`.
fn start_and_size(content_range: &str) -> Option<(u64, u64)> {
    let (span, size) = content_range.strip_prefix("bytes ")?.split_once('/')?;
    Some((span.split_once('-')?.0.parse().ok()?, size.parse().ok()?))
}

fn has_own_endpoint(sdk: &SdkConfig) -> bool {
    let key =
        ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
    sdk.endpoint_url().is_some() || key.ok().and_then(|key| sdk.service_config()?.load_config(key)).is_some()
}
