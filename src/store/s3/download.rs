//! GetObject, for a range in memory and for a stream.

use std::{ops::Range, time::Duration};

use aws_sdk_s3::primitives::ByteStream;
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, stream};

use super::{GET, S3};
use crate::{
    aws::{self, within},
    error::{Error, ErrorKind, Result},
    model::S3Path,
    store::{ByteRange, Chunk, ObjectStream, Store, check_version, replaced},
};

pub async fn read(s3: &S3, path: &S3Path, range: ByteRange) -> Result<Chunk> {
    let starts_inside = matches!(range, ByteRange::From { start: 0, .. } | ByteRange::Last(_));
    if range.length() > 0 {
        match read_range(s3, path, range).await? {
            Some(chunk) => return Ok(chunk),
            None if starts_inside => return Ok(Chunk::default()),
            None => {}
        }
    }
    // S3 refuses an empty range without telling the size or the ETag. A request for the last byte tells both.
    let Chunk { size, etag, .. } = read_range(s3, path, ByteRange::Last(1)).await?.unwrap_or_default();
    let covered = range.within(size);
    if covered.is_empty() {
        return Ok(Chunk { offset: covered.start, bytes: Bytes::new(), size, etag });
    }
    // The object has grown since the first request.
    read_range(s3, path, range).await?.ok_or_else(|| replaced(GET, path))
}

/// `None` when the object ends before the range starts.
async fn read_range(s3: &S3, path: &S3Path, range: ByteRange) -> Result<Option<Chunk>> {
    let attempt = |timeout| async move {
        let Some(mut response) = Response::get(s3, path, range, None, timeout).await? else {
            return Ok(None);
        };
        let offset = response.wanted.start;
        let mut bytes = BytesMut::with_capacity((response.wanted.end - offset) as usize);
        while let Some(piece) = response.next_piece(path).await? {
            bytes.extend_from_slice(&piece);
        }
        Ok(Some(Chunk { offset, bytes: bytes.freeze(), size: response.size, etag: response.etag }))
    };
    s3.retry.repeat(attempt).await
}

pub async fn open(s3: &S3, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
    let attempt = |timeout| Response::get(s3, path, rest_from(offset), if_match, timeout);
    let Some(response) = s3.retry.repeat(attempt).await? else {
        let head =
            s3.head(path).await?.filter(|head| head.size <= offset).ok_or_else(|| replaced(GET, path))?;
        check_version(GET, path, if_match, &head.etag)?;
        return Ok(ObjectStream { size: head.size, etag: head.etag, body: stream::empty().boxed() });
    };
    let (size, etag) = (response.size, response.etag.clone());
    let body = stream::try_unfold((s3.clone(), path.clone(), response), |(s3, path, mut response)| async {
        let piece = match response.next_piece(&path).await {
            Ok(piece) => piece,
            Err(_) => resume(&s3, &path, &mut response).await?,
        };
        Ok(piece.map(|piece| (piece, (s3, path, response))))
    });
    Ok(ObjectStream { size, etag, body: body.boxed() })
}

/// Replaces a response whose connection broke with one for the rest of the same version, and returns its first
/// piece. The attempts are counted anew each time, so a long download survives many breaks.
async fn resume(s3: &S3, path: &S3Path, broken: &mut Response) -> Result<Option<Bytes>> {
    let (rest, etag) = (rest_from(broken.wanted.start), broken.etag.as_str());
    let attempt = |timeout| async move {
        let response = Response::get(s3, path, rest, Some(etag), timeout).await?;
        let mut response = response.ok_or_else(|| replaced(GET, path))?;
        Ok((response.next_piece(path).await?, response))
    };
    let piece;
    (piece, *broken) = s3.retry.repeat(attempt).await?;
    Ok(piece)
}

fn rest_from(start: u64) -> ByteRange {
    ByteRange::From { start, length: u64::MAX }
}

/// An answer to GetObject whose body is being read.
struct Response {
    body: ByteStream,
    /// Where the body's next byte lies in the object. A server may answer a range with the whole object.
    position: u64,
    /// The part of the range that has not been returned yet.
    wanted: Range<u64>,
    size: u64,
    etag: String,
    /// How long the body may be silent.
    timeout: Duration,
}

impl Response {
    /// Makes one attempt. `None` when the object ends before the range starts.
    async fn get(
        s3: &S3,
        path: &S3Path,
        range: ByteRange,
        if_match: Option<&str>,
        timeout: Duration,
    ) -> Result<Option<Self>> {
        if path.key.is_empty() {
            return Err(Error::new(ErrorKind::NotFound, GET, path, "this names a bucket, not an object"));
        }
        let request = s3.client.get_object().bucket(&path.bucket).key(&path.key).range(range_header(range));
        let request = request.set_if_match(if_match.map(str::to_owned));
        let output = match within(timeout, GET, path, Box::pin(request.send())).await? {
            Ok(output) => output,
            Err(error) if error.raw_response().is_some_and(|raw| raw.status().as_u16() == 416) => {
                return Ok(None);
            }
            Err(error) => return Err(aws::error(GET, path, error)),
        };
        let (position, size) = match output.content_range() {
            Some(header) => start_and_size(header).ok_or_else(|| cut_short(path))?,
            None => (0, output.content_length().ok_or_else(|| cut_short(path))?.unsigned_abs()),
        };
        let (etag, wanted) = (output.e_tag.unwrap_or_default(), range.within(size));
        // Not every server honours If-Match.
        check_version(GET, path, if_match, &etag)?;
        if position > wanted.start {
            return Err(cut_short(path));
        }
        Ok(Some(Self { body: output.body, position, wanted, size, etag, timeout }))
    }

    /// The next bytes of the range, or `None` after its last.
    async fn next_piece(&mut self, path: &S3Path) -> Result<Option<Bytes>> {
        // Reading to the end of a body is what frees its connection for the next request.
        while self.position <= self.wanted.end {
            let piece = match within(self.timeout, GET, path, self.body.next()).await {
                Ok(Some(Ok(piece))) => piece,
                _ if self.wanted.is_empty() => break,
                Ok(_) => return Err(cut_short(path)),
                Err(silence) => return Err(silence),
            };
            let index = |offset: u64| offset.saturating_sub(self.position).min(piece.len() as u64) as usize;
            let part = piece.slice(index(self.wanted.start)..index(self.wanted.end));
            self.position = self.position.saturating_add(piece.len() as u64);
            self.wanted.start += part.len() as u64;
            if !part.is_empty() {
                return Ok(Some(part));
            }
        }
        Ok(None)
    }
}

fn range_header(range: ByteRange) -> String {
    const MAX: u64 = i64::MAX as u64;
    match range {
        ByteRange::From { start, length } => {
            format!("bytes={start}-{}", (start.saturating_add(length) - 1).min(MAX))
        }
        ByteRange::Last(length) => format!("bytes=-{}", length.min(MAX)),
    }
}

/// Reads `bytes 0-9/443`.
fn start_and_size(content_range: &str) -> Option<(u64, u64)> {
    let (span, size) = content_range.strip_prefix("bytes ")?.split_once('/')?;
    Some((span.split_once('-')?.0.parse().ok()?, size.parse().ok()?))
}

fn cut_short(path: &S3Path) -> Error {
    Error::new(ErrorKind::Transient, GET, path, "the connection was lost in the middle of the object")
}
