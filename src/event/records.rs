//! Deserializes one record into its type in `aws_lambda_events`, with local types for what that crate lacks.

use aws_lambda_events::{
    eventbridge::EventBridgeEvent,
    s3::{S3Bucket, S3EventRecord, S3Object, batch_job::S3BatchJobTask},
    sns::{SnsMessage, SnsRecord},
    sqs::SqsMessage,
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, value::RawValue};

/// The fields that tell payloads and message bodies apart. Lists stay raw, so that each item fails on its own.
#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
pub struct Payload<'a> {
    #[serde(borrow, rename = "Records")]
    pub records: Option<Vec<&'a RawValue>>,
    #[serde(borrow)]
    pub tasks: Option<Vec<&'a RawValue>>,
    #[serde(rename = "invocationSchemaVersion")]
    pub schema_version: Option<String>,
    #[serde(rename = "invocationId")]
    pub invocation_id: Option<String>,
    #[serde(rename = "Message")]
    pub sns_message: Option<IgnoredAny>,
    #[serde(rename = "detail-type")]
    pub detail_type: Option<IgnoredAny>,
    #[serde(rename = "Event")]
    pub test_event: Option<String>,
    pub registrar: Option<IgnoredAny>,
}

/// The fields that tell the items of `Records` and `tasks` apart.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a JSON object")]
pub struct RecordKind {
    #[serde(alias = "taskId")]
    pub message_id: Option<String>,
    pub body: Option<IgnoredAny>,
    #[serde(rename = "Sns")]
    pub sns: Option<IgnoredAny>,
    pub s3_key: Option<IgnoredAny>,
    pub s3: Option<IgnoredAny>,
}

/// The `detail` of S3's events on EventBridge.
#[derive(Default, Serialize, Deserialize)]
pub struct S3Detail {
    pub bucket: S3Bucket,
    pub object: S3Object,
}

/// A task of S3 Batch Operations. Schema 1.0 gives the bucket's ARN, and 2.0 its name.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BatchTask {
    #[serde(flatten)]
    pub task: S3BatchJobTask,
    pub s3_bucket: Option<String>,
}

/// An event type of which only some fields matter here.
pub trait Event: Default + Serialize + DeserializeOwned {
    /// JSON pointers to the fields that are read.
    const USED: &[&str];

    /// The crate's types demand every field that AWS sends, such as an SNS signature. Events that are written by
    /// hand or come from other S3 servers lack some. For those, each used field that is valid is copied into a
    /// default event.
    fn parse(json: &str) -> serde_json::Result<Self> {
        if let Ok(complete) = serde_json::from_str(json) {
            return Ok(complete);
        }
        let mut given: Value = serde_json::from_str(json)?;
        let mut event = Self::default();
        for pointer in Self::USED {
            let Some(value) = given.pointer_mut(pointer) else { continue };
            let mut candidate = serde_json::to_value(&event)?;
            if let Some(field) = candidate.pointer_mut(pointer) {
                *field = value.take();
            }
            event = serde_json::from_value(candidate).unwrap_or(event);
        }
        Ok(event)
    }
}

impl Event for SqsMessage {
    const USED: &[&str] = &["/body"];
}

impl Event for SnsRecord {
    const USED: &[&str] = &["/Sns/Message"];
}

impl Event for SnsMessage {
    const USED: &[&str] = &["/Message"];
}

impl Event for S3EventRecord {
    const USED: &[&str] = &[
        "/eventVersion",
        "/eventName",
        "/eventTime",
        "/s3/bucket/name",
        "/s3/object/key",
        "/s3/object/size",
    ];
}

impl Event for EventBridgeEvent<S3Detail> {
    const USED: &[&str] =
        &["/detail-type", "/time", "/detail/bucket/name", "/detail/object/key", "/detail/object/size"];
}

impl Event for BatchTask {
    const USED: &[&str] = &["/s3Key", "/s3Bucket", "/s3BucketArn"];
}
