//! Unwraps envelopes down to objects.

use aws_lambda_events::{
    eventbridge::EventBridgeEvent,
    s3::{S3Bucket, S3EventRecord, S3Object},
    sns::{SnsMessage, SnsRecord},
    sqs::SqsMessage,
};
use chrono::{DateTime, Utc};
use percent_encoding::percent_decode_str;
use serde_json::value::RawValue;

use super::{
    Content, Envelope, Invocation, Message,
    records::{BatchTask, Event, Payload, RecordKind, S3Detail},
};
use crate::{
    finding::{Code, Finding, quoted},
    message::{Held, OwnMessage},
    model::{ObjectChange, ObjectEvent, S3Path},
};

/// A held copy of an SQS message from SNS is four deep.
const MAX_ENVELOPES: usize = 8;

/// Why something cannot be read, as the end of a sentence.
type Reason = String;

pub fn invocation(payload: &str) -> Invocation {
    // A payload saved by a Windows editor starts with a byte-order mark.
    let payload = payload.trim_start_matches('\u{feff}');
    let mut messages = Vec::new();
    let mut add = |id: String, parts: Parts| {
        messages.extend(parts.finish().map(|content| Message { id: id.clone(), content }));
    };
    let mut envelope = Envelope::Direct;
    match document(payload) {
        Ok(Payload { records, tasks, schema_version, invocation_id, .. })
            if records.is_some() || tasks.is_some() =>
        {
            let mut direct = Parts::default();
            for raw in tasks.iter().chain(&records).flatten() {
                let mut own = Parts::default();
                match own.record(raw, 0) {
                    Some(id) => {
                        envelope = Envelope::Sqs;
                        add(id, own);
                    }
                    None => direct.append(own),
                }
            }
            if tasks.is_some() {
                envelope = Envelope::BatchOperations {
                    schema_version: schema_version.unwrap_or_else(|| "1.0".to_owned()),
                    invocation_id: invocation_id.unwrap_or_default(),
                };
            }
            if envelope == Envelope::Direct || !direct.is_empty() {
                add(String::new(), direct);
            }
        }
        _ => {
            let mut parts = Parts::default();
            parts.read(payload, 0);
            add(String::new(), parts);
        }
    }
    Invocation { envelope, messages }
}

/// What one message holds.
#[derive(Default)]
pub struct Parts {
    objects: Vec<ObjectEvent>,
    others: Vec<Content>,
}

impl Parts {
    pub fn finish(self) -> impl Iterator<Item = Content> {
        let has_objects = !self.objects.is_empty() || self.others.is_empty();
        has_objects.then_some(Content::Objects(self.objects)).into_iter().chain(self.others)
    }

    fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.others.is_empty()
    }

    fn append(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.others.extend(other.others);
    }

    pub fn read(&mut self, body: &str, depth: usize) {
        if let Err(reason) = self.try_read(body, depth) {
            self.others.push(Content::Unreadable { finding: finding(&reason), body: body.to_owned() });
        }
    }

    fn try_read(&mut self, body: &str, depth: usize) -> Result<(), Reason> {
        if depth > MAX_ENVELOPES {
            return Err(format!("it is wrapped in more than {MAX_ENVELOPES} envelopes"));
        }
        match document(body)? {
            Payload { records: Some(items), .. } | Payload { tasks: Some(items), .. } => {
                for raw in items {
                    self.record(raw, depth);
                }
            }
            Payload { registrar: Some(_), .. } => match OwnMessage::from_body(body)? {
                OwnMessage::Held(Held { objects, body: Some(body), .. }) if objects.is_empty() => {
                    self.read(&body, depth + 1);
                }
                OwnMessage::Objects { objects } | OwnMessage::Held(Held { objects, .. }) => {
                    self.objects.extend(objects);
                }
                OwnMessage::FollowUp(work) => self.others.push(Content::FollowUp(work)),
            },
            Payload { detail_type: Some(_), .. } => self.objects.extend(from_event_bridge(parse(body)?)?),
            Payload { sns_message: Some(_), .. } => self.read(&parse::<SnsMessage>(body)?.message, depth + 1),
            Payload { test_event: Some(event), .. } if event == "s3:TestEvent" => {}
            _ => return Err("it has none of the fields of an S3, SNS, SQS or EventBridge event".into()),
        }
        Ok(())
    }

    /// Reads one item of a list, and returns the id under which it can be failed, if it has one.
    fn record(&mut self, raw: &RawValue, depth: usize) -> Option<String> {
        let (id, read) = match serde_json::from_str::<RecordKind>(raw.get()) {
            Ok(mut kind) => (kind.message_id.take(), self.try_record(&kind, raw.get(), depth)),
            Err(error) => (None, Err(json_reason(&error))),
        };
        if let Err(reason) = read {
            let body = format!(r#"{{"Records":[{raw}]}}"#);
            self.others.push(Content::Unreadable { finding: finding(&reason), body });
        }
        id
    }

    fn try_record(&mut self, kind: &RecordKind, json: &str, depth: usize) -> Result<(), Reason> {
        match kind {
            RecordKind { body: Some(_), .. } => {
                let body = parse::<SqsMessage>(json)?.body.ok_or("the body of a message is not text")?;
                self.read(&body, depth + 1);
            }
            RecordKind { sns: Some(_), .. } => {
                let message = parse::<SnsRecord>(json)?.sns.message;
                if message.is_empty() {
                    return Err("an SNS record has no message".into());
                }
                self.read(&message, depth + 1);
            }
            RecordKind { s3_key: Some(_), .. } => self.objects.push(from_batch_task(parse(json)?)?),
            RecordKind { s3: Some(_), .. } => self.objects.extend(from_notification(parse(json)?)?),
            _ => return Err("a record is not from S3, SNS or SQS".into()),
        }
        Ok(())
    }
}

fn parse<T: Event>(json: &str) -> Result<T, Reason> {
    T::parse(json).map_err(|error| json_reason(&error))
}

fn document(text: &str) -> Result<Payload<'_>, Reason> {
    serde_json::from_str(text).map_err(|error| json_reason(&error))
}

/// Serde's own text would repeat a value of any length.
fn json_reason(error: &serde_json::Error) -> Reason {
    let problem = if error.is_data() { "a value has the wrong type" } else { "it is not valid JSON" };
    format!("{problem} at line {}, column {}", error.line(), error.column())
}

pub fn finding(reason: &str) -> Finding {
    Finding::new(Code::UNREADABLE_MESSAGE, format!("The message cannot be read: {reason}."))
}

/// `None` for an event that neither creates nor removes an object.
fn from_notification(record: S3EventRecord) -> Result<Option<ObjectEvent>, Reason> {
    if let Some(version) = record.event_version.filter(|version| version.split('.').next() != Some("2")) {
        return Err(format!("S3's event version {} needs a newer release", quoted(&version)));
    }
    // An event written by hand may have no name.
    let name = record.event_name.as_deref().unwrap_or("ObjectCreated").trim_start_matches("s3:");
    let change = match name.split_once(':').unwrap_or((name, "")) {
        // A restored object can be read now, which makes it new to us.
        ("ObjectCreated", _) | ("ObjectRestore", "Completed") => ObjectChange::Created,
        ("ObjectRemoved" | "LifecycleExpiration", _) => ObjectChange::Removed,
        _ => return Ok(None),
    };
    let mut object = record.s3.object;
    object.key = object.key.as_deref().map(form_decode).transpose()?;
    object_event(&record.s3.bucket, object, change, Some(record.event_time)).map(Some)
}

/// Unlike the other senders, EventBridge is known to send keys as they are. No document promises that, so the
/// decoded key is kept as a second guess.
fn from_event_bridge(event: EventBridgeEvent<S3Detail>) -> Result<Option<ObjectEvent>, Reason> {
    let change = match event.detail_type.as_str() {
        "Object Created" | "Object Restore Completed" => ObjectChange::Created,
        "Object Deleted" => ObjectChange::Removed,
        other if other.starts_with("Object ") => return Ok(None),
        other => {
            return Err(format!("the EventBridge event {} is not one of S3's object events", quoted(other)));
        }
    };
    let mut event = object_event(&event.detail.bucket, event.detail.object, change, event.time)?;
    event.decoded_key = form_decode(&event.path.key).ok().filter(|decoded| *decoded != event.path.key);
    Ok(Some(event))
}

fn from_batch_task(BatchTask { task, s3_bucket }: BatchTask) -> Result<ObjectEvent, Reason> {
    let from_arn = task.s3_bucket_arn.as_deref().and_then(|arn| arn.rsplit(':').next());
    let key = task.s3_key.as_deref().map(form_decode).transpose()?;
    Ok(ObjectEvent::created(path(s3_bucket.as_deref().or(from_arn), key)?, None))
}

fn object_event(
    bucket: &S3Bucket,
    object: S3Object,
    change: ObjectChange,
    time: Option<DateTime<Utc>>,
) -> Result<ObjectEvent, Reason> {
    let mut event = ObjectEvent::created(path(bucket.name.as_deref(), object.key)?, None);
    event.change = change;
    event.size = object.size.and_then(|size| size.try_into().ok());
    // A record without a time has the default, which is the epoch.
    event.time_ms = time.map(|time| time.timestamp_millis()).filter(|&time| time != 0);
    Ok(event)
}

fn path(bucket: Option<&str>, key: Option<String>) -> Result<S3Path, Reason> {
    let bucket = bucket.filter(|name| !name.is_empty() && !name.contains('/')).ok_or("it names no bucket")?;
    Ok(S3Path::new(bucket, key.filter(|key| !key.is_empty()).ok_or("it names no key")?))
}

fn form_decode(key: &str) -> Result<String, Reason> {
    let spaced = key.replace('+', " ");
    let decoded = percent_decode_str(&spaced).decode_utf8();
    decoded.map(String::from).map_err(|_| format!("the key {} does not decode to UTF-8", quoted(key)))
}
