//! Writing one object, in one request or in parts.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use aws_sdk_s3::types::{
    ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart, MetadataDirective, ServerSideEncryption,
    TaggingDirective,
};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{S3, metadata};
use crate::{
    error::{Error, ErrorKind, Result},
    model::S3Path,
    store::{Body, ObjectHead, Precondition, Store, WriteOptions, replaced},
};

const PUT: &str = "s3:PutObject";
const MAX_PARTS: u64 = 10_000;
/// A part is in memory while it is sent, so an upload takes this much times [`PARTS_AT_ONCE`].
const UPLOAD_PART_BYTES: u64 = 8 << 20;
/// S3 copies a part by itself, so its size costs no memory here.
const COPY_PART_BYTES: u64 = 128 << 20;
const PARTS_AT_ONCE: usize = 3;
const ESCAPED_IN_SOURCE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');

/// Sets what the object is stored with. The SDK's builders share these methods but no trait.
macro_rules! with_attributes {
    ($request:expr, $upload:expr) => {{
        let Upload { path, options, .. } = $upload;
        $request
            .bucket(&path.bucket)
            .key(&path.key)
            .set_metadata(Some(metadata::encode(&options.metadata)))
            .set_server_side_encryption(options.kms_key.as_ref().map(|_| ServerSideEncryption::AwsKms))
            .set_ssekms_key_id(options.kms_key.clone())
    }};
}

/// Sets the precondition, on the request that makes the object visible.
macro_rules! with_precondition {
    ($request:expr, $upload:expr) => {
        match &$upload.options.precondition {
            Precondition::None => $request,
            Precondition::Absent => $request.if_none_match("*"),
            Precondition::ETag(etag) => $request.if_match(etag),
        }
    };
}

pub struct Upload<'a> {
    s3: &'a S3,
    path: &'a S3Path,
    options: &'a WriteOptions,
}

impl<'a> Upload<'a> {
    pub fn new(s3: &'a S3, path: &'a S3Path, options: &'a WriteOptions) -> Self {
        Self { s3, path, options }
    }

    pub async fn put(&self, body: Body) -> Result<String> {
        let content = &Content::new(body).map_err(|error| self.unreadable(error))?;
        let written = if content.size() <= UPLOAD_PART_BYTES {
            self.put_whole(content).await
        } else {
            let part = |id, number, range| self.put_part(id, number, content, range);
            self.in_parts(content.size(), UPLOAD_PART_BYTES, part).await
        };
        // If-Match on a key that has no object answers 404.
        written
            .map_err(|error| if error.kind == ErrorKind::NotFound { replaced(PUT, self.path) } else { error })
    }

    pub async fn copy(&self, from: &S3Path, source: &ObjectHead) -> Result<String> {
        let header = &format!("{}/{}", from.bucket, utf8_percent_encode(&from.key, ESCAPED_IN_SOURCE));
        let copied = if source.size <= COPY_PART_BYTES {
            self.copy_whole(header, source).await
        } else {
            let part = |id, number, range| self.copy_part(id, number, header, source, range);
            self.in_parts(source.size, COPY_PART_BYTES, part).await
        };
        match copied {
            // The 404 may be about the source, or about the object that If-Match expected to replace.
            Err(error) if error.kind == ErrorKind::NotFound && self.s3.head(from).await?.is_some() => {
                Err(replaced(PUT, self.path))
            }
            copied => copied,
        }
    }

    async fn put_whole(&self, content: &Content) -> Result<String> {
        let bytes = content.read(0..content.size()).await.map_err(|error| self.unreadable(error))?;
        let send = || {
            let request = with_attributes!(self.s3.client.put_object(), self).body(bytes.clone().into());
            with_precondition!(request, self).send()
        };
        let output = self.s3.retry.for_transfer(content.size()).call(PUT, self.path, send).await?;
        Ok(output.e_tag.unwrap_or_default())
    }

    async fn copy_whole(&self, header: &str, source: &ObjectHead) -> Result<String> {
        let request = with_attributes!(self.s3.client.copy_object(), self)
            .copy_source(header)
            .copy_source_if_match(&source.etag)
            .metadata_directive(MetadataDirective::Replace)
            // Copying the original's tags would need two more permissions.
            .tagging_directive(TaggingDirective::Replace);
        let request = with_precondition!(request, self);
        let retry = self.s3.retry.for_transfer(source.size);
        let output = retry.call(PUT, self.path, || request.clone().send()).await?;
        Ok(output.copy_object_result.and_then(|result| result.e_tag).unwrap_or_default())
    }

    /// Runs a multipart upload, and aborts it on failure so that its parts are not charged for.
    async fn in_parts<F>(
        &self,
        size: u64,
        part_bytes: u64,
        send_part: impl Fn(String, i32, Range<u64>) -> F,
    ) -> Result<String>
    where
        F: Future<Output = Result<CompletedPart>>,
    {
        let (S3 { client, retry }, path) = (self.s3, self.path);
        let create = with_attributes!(client.create_multipart_upload(), self);
        let create = create.checksum_algorithm(ChecksumAlgorithm::Crc32);
        let id = retry.call(PUT, path, || create.clone().send()).await?.upload_id.unwrap_or_default();

        let part_bytes = part_bytes.max(size.div_ceil(MAX_PARTS));
        let parts: Vec<_> = (0..size.div_ceil(part_bytes))
            .map(|n| send_part(id.clone(), n as i32 + 1, n * part_bytes..size.min((n + 1) * part_bytes)))
            .collect();
        let completed = match stream::iter(parts).buffered(PARTS_AT_ONCE).try_collect().await {
            Ok(parts) => self.complete(&id, parts, size).await,
            Err(error) => Err(error),
        };
        if completed.is_err() {
            let abort = client.abort_multipart_upload().bucket(&path.bucket).key(&path.key).upload_id(&id);
            if let Err(error) = retry.call("s3:AbortMultipartUpload", path, || abort.clone().send()).await {
                tracing::warn!(%error, "an unfinished upload is left to the bucket's lifecycle rule");
            }
        }
        completed
    }

    async fn put_part(
        &self,
        id: String,
        number: i32,
        content: &Content,
        range: Range<u64>,
    ) -> Result<CompletedPart> {
        let bytes = content.read(range).await.map_err(|error| self.unreadable(error))?;
        let send = || {
            let request = self.s3.client.upload_part().bucket(&self.path.bucket).key(&self.path.key);
            let request = request.upload_id(&id).part_number(number);
            request.checksum_algorithm(ChecksumAlgorithm::Crc32).body(bytes.clone().into()).send()
        };
        let output = self.s3.retry.for_transfer(bytes.len() as u64).call(PUT, self.path, send).await?;
        Ok(completed_part(number, output.e_tag, output.checksum_crc32))
    }

    async fn copy_part(
        &self,
        id: String,
        number: i32,
        header: &str,
        source: &ObjectHead,
        range: Range<u64>,
    ) -> Result<CompletedPart> {
        let request = self.s3.client.upload_part_copy().bucket(&self.path.bucket).key(&self.path.key);
        let request = request
            .upload_id(id)
            .part_number(number)
            .copy_source(header)
            .copy_source_if_match(&source.etag)
            .copy_source_range(format!("bytes={}-{}", range.start, range.end - 1));
        let retry = self.s3.retry.for_transfer(range.end - range.start);
        let result = retry.call(PUT, self.path, || request.clone().send()).await?.copy_part_result;
        let (etag, checksum) = result.map(|result| (result.e_tag, result.checksum_crc32)).unwrap_or_default();
        Ok(completed_part(number, etag, checksum))
    }

    async fn complete(&self, id: &str, parts: Vec<CompletedPart>, size: u64) -> Result<String> {
        let request =
            self.s3.client.complete_multipart_upload().bucket(&self.path.bucket).key(&self.path.key);
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts)).build();
        let request = with_precondition!(request.upload_id(id).multipart_upload(parts), self);
        // Joining the parts takes S3 much less time than receiving them.
        let retry = self.s3.retry.for_transfer(size / 100);
        Ok(retry.call(PUT, self.path, || request.clone().send()).await?.e_tag.unwrap_or_default())
    }

    fn unreadable(&self, error: io::Error) -> Error {
        let detail = format!("the file to upload cannot be read: {error}");
        Error::new(ErrorKind::Transient, PUT, self.path, detail).with_source(error)
    }
}

fn completed_part(number: i32, etag: Option<String>, checksum: Option<String>) -> CompletedPart {
    CompletedPart::builder().part_number(number).set_e_tag(etag).set_checksum_crc32(checksum).build()
}

/// A [`Body`] from which several parts can be read at once.
enum Content {
    Bytes(Bytes),
    File { file: Arc<Mutex<File>>, size: u64 },
}

impl Content {
    fn new(body: Body) -> io::Result<Self> {
        Ok(match body {
            Body::Bytes(bytes) => Self::Bytes(bytes),
            Body::File(file) => Self::File { size: file.metadata()?.len(), file: Arc::new(Mutex::new(file)) },
        })
    }

    fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }

    async fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        let file = match self {
            Self::Bytes(bytes) => return Ok(bytes.slice(range.start as usize..range.end as usize)),
            Self::File { file, .. } => file.clone(),
        };
        let read = move || {
            let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
            let mut bytes = vec![0; (range.end - range.start) as usize];
            file.seek(SeekFrom::Start(range.start))?;
            file.read_exact(&mut bytes)?;
            Ok(bytes.into())
        };
        tokio::task::spawn_blocking(read).await?
    }
}
