//! Objects in S3.

mod download;
mod metadata;
mod upload;

use async_trait::async_trait;
use aws_sdk_s3::{
    Client,
    config::ResponseChecksumValidation,
    types::{EncodingType, ObjectStorageClass},
};
use aws_types::service_config::ServiceConfigKey;
use percent_encoding::percent_decode_str;

use super::{
    Body, ByteRange, Chunk, ListRequest, Listed, Listing, MAX_PAGE, ObjectHead, ObjectStream, StorageClass,
    Store, WriteOptions,
};
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    error::{ErrorKind, Result},
    model::S3Path,
};

const GET: &str = "s3:GetObject";

/// Amazon S3, or a compatible server at the configured endpoint.
#[derive(Clone)]
pub struct S3 {
    client: Client,
    retry: RetryPolicy,
}

impl S3 {
    /// Makes no call.
    pub fn new(sdk: &SdkConfig) -> Self {
        let config = aws::bare_config!(aws_sdk_s3, sdk)
            // A server named by the user seldom has a host name for each bucket.
            .force_path_style(has_own_endpoint(sdk))
            // Checksums cover whole objects, and these reads are of ranges.
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        Self { client: Client::from_conf(config.build()), retry: RetryPolicy::new(sdk) }
    }

    /// For calls that the store does not make itself. It does not retry: use it with a [`RetryPolicy`].
    pub fn client(&self) -> &Client {
        &self.client
    }
}

#[async_trait]
impl Store for S3 {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        download::read(self, path, range).await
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
            .set_start_after(request.start_after)
            .set_continuation_token(request.cursor);
        let page = self.retry.call("s3:ListBucket", prefix, || call.clone().send()).await?;

        let encoded = page.encoding_type == Some(EncodingType::Url);
        let path = |key: String| {
            let decode =
                |key: &str| percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned();
            S3Path::new(&prefix.bucket, if encoded { decode(&key) } else { key })
        };
        let objects = page.contents.into_iter().flatten().filter_map(|object| {
            Some(Listed {
                path: path(object.key?),
                size: object.size.unwrap_or_default().unsigned_abs(),
                etag: object.e_tag.unwrap_or_default(),
                modified_ms: object.last_modified.and_then(|time| time.to_millis().ok()),
                storage_class: object.storage_class.as_ref().map(storage_class).unwrap_or_default(),
            })
        });
        let folders = page.common_prefixes.into_iter().flatten().filter_map(|folder| folder.prefix.map(path));
        Ok(Listing {
            objects: objects.collect(),
            folders: folders.collect(),
            next: page.next_continuation_token.filter(|token| !token.is_empty()),
        })
    }

    async fn open(&self, path: &S3Path, offset: u64, if_match: Option<&str>) -> Result<ObjectStream> {
        download::open(self, path, offset, if_match).await
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        if path.key.is_empty() {
            return Ok(None);
        }
        let send = || self.client.head_object().bucket(&path.bucket).key(&path.key).send();
        match self.retry.call(GET, path, send).await {
            Ok(head) => Ok(Some(ObjectHead {
                size: head.content_length.unwrap_or_default().unsigned_abs(),
                etag: head.e_tag.unwrap_or_default(),
                modified_ms: head.last_modified.and_then(|time| time.to_millis().ok()),
                metadata: metadata::decode(head.metadata.unwrap_or_default()),
                kms_key: head.ssekms_key_id,
            })),
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn put(&self, path: &S3Path, body: Body, options: &WriteOptions) -> Result<String> {
        upload::Upload::new(self, path, options).put(body).await
    }

    async fn copy(
        &self,
        from: &S3Path,
        source: &ObjectHead,
        to: &S3Path,
        options: &WriteOptions,
    ) -> Result<String> {
        upload::Upload::new(self, to, options).copy(from, source).await
    }

    async fn delete(&self, path: &S3Path, if_match: Option<&str>) -> Result<()> {
        let call = self.client.delete_object().bucket(&path.bucket).key(&path.key);
        let call = call.set_if_match(if_match.map(str::to_owned));
        match self.retry.call("s3:DeleteObject", path, || call.clone().send()).await {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

fn storage_class(class: &ObjectStorageClass) -> StorageClass {
    use ObjectStorageClass::{DeepArchive, Glacier, GlacierIr, IntelligentTiering, OnezoneIa, StandardIa};
    match class {
        Glacier | DeepArchive => StorageClass::Archive,
        StandardIa | OnezoneIa | GlacierIr => StorageClass::InfrequentAccess,
        IntelligentTiering => StorageClass::IntelligentTiering,
        _ => StorageClass::Standard,
    }
}

fn has_own_endpoint(sdk: &SdkConfig) -> bool {
    let key =
        ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL").profile("endpoint_url").build();
    sdk.endpoint_url().is_some() || key.ok().and_then(|key| sdk.service_config()?.load_config(key)).is_some()
}
