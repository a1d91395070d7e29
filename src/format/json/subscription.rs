//! What a CloudWatch Logs subscription delivers through Firehose: objects that each wrap many log events.
//!
//! An engine would see a row for each wrapper, at best. A copy has a row for each event.

use std::borrow::Cow;

use jiter::Jiter;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::records::{Framed, RecordReader, Records};
use crate::{
    finding::Code,
    format::{
        FileField, FileFormat, FileType, RowKind, lines,
        reading::Stop,
        row::Output,
        scanner::{Layout, Pass, Scanner, Summary},
    },
    schema::Type,
};

/// What CloudWatch sends to learn whether the destination can be reached.
const CONTROL_MESSAGE: &str = "CONTROL_MESSAGE";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload<'a> {
    message_type: String,
    #[serde(flatten)]
    origin: Origin,
    #[serde(borrow)]
    log_events: Vec<Event<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    owner: Option<String>,
    log_group: String,
    log_stream: String,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    /// In milliseconds since 1970.
    timestamp: i64,
    #[serde(borrow)]
    message: Cow<'a, str>,
    /// Only under a filter pattern that names fields.
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    extracted_fields: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct EventRow<'a> {
    #[serde(flatten)]
    origin: &'a Origin,
    #[serde(flatten)]
    event: &'a Event<'a>,
}

/// Whether the text starts with a payload.
pub fn starts(text: &str) -> bool {
    let mut jiter = Jiter::new(text.as_bytes());
    let mut missing = vec!["messageType", "logGroup", "logStream", "logEvents"];
    let mut next = jiter.next_object();
    while let Ok(Some(key)) = next {
        missing.retain(|wanted| *wanted != key);
        if missing.is_empty() || jiter.next_skip().is_err() {
            break;
        }
        next = jiter.next_key();
    }
    missing.is_empty()
}

#[derive(Debug)]
pub struct Subscription;

impl Layout for Subscription {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        Box::new(Records::new(Events::default(), &[], pass))
    }
}

#[derive(Default)]
struct Events {
    has_extracted_fields: bool,
}

impl RecordReader for Events {
    fn emit(&mut self, record: &str, line: Option<u64>, output: &mut Output) {
        let Ok(payload) = serde_json::from_str::<Payload>(record) else {
            let predicate = "holds a record that is not a CloudWatch Logs payload like the first";
            return output.emit(
                line,
                record,
                RowKind::Rejected(&lines::finding(Code::MALFORMED_JSON, line, predicate)),
            );
        };
        if payload.message_type == CONTROL_MESSAGE {
            return;
        }
        for event in &payload.log_events {
            self.has_extracted_fields |= event.extracted_fields.is_some();
            // Structs of strings and numbers always serialise.
            let json =
                serde_json::to_string(&EventRow { origin: &payload.origin, event }).unwrap_or_default();
            output.emit(line, &json, RowKind::Json(&json));
        }
    }

    fn finish(self, framed: Framed) -> Result<Summary, Stop> {
        let string = || FileType::Declared(Type::String);
        let field = |name: &str, ty| FileField { name: name.to_owned(), ty };
        let mut fields =
            Vec::from(["owner", "logGroup", "logStream", "id"].map(|name| field(name, string())));
        fields.extend([field("timestamp", FileType::Declared(Type::BigInt)), field("message", string())]);
        if self.has_extracted_fields {
            fields.push(field("extractedFields", FileType::Map(Box::new(string()), Box::new(string()))));
        }
        Ok(Summary {
            file_format: FileFormat::Json(framed.framing),
            fields,
            findings: framed.findings.0,
            certainty: 1.0,
            reason: "log events from a CloudWatch Logs subscription".to_owned(),
        })
    }
}
