//! Every envelope that an S3 event arrives in, and the reply that each expects.

mod read;
mod records;
mod reply;

use serde_json::Value;

pub use self::reply::InvocationError;
use crate::{finding::Finding, message::FollowUp, model::ObjectEvent};

/// One Lambda payload.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// Who sent it, which decides the form of the reply.
    pub envelope: Envelope,
    /// In the order of the payload.
    pub messages: Vec<Message>,
}

/// Who invoked the function.
#[derive(Clone, Debug, PartialEq)]
pub enum Envelope {
    /// S3, SNS or EventBridge invoked the function: it succeeds or fails whole.
    Direct,
    /// A batch from a queue, whose messages can be failed one by one.
    Sqs,
    /// Tasks of an S3 Batch Operations job, each of which gets a result.
    BatchOperations {
        /// Repeated in the reply.
        schema_version: String,
        /// Repeated in the reply.
        invocation_id: String,
    },
}

/// The unit that can be failed on its own: an SQS message, a Batch Operations task, or a direct payload.
/// One with both good and bad records appears once for the good and once for each bad one, under one id.
#[derive(Clone, Debug)]
pub struct Message {
    /// Empty for a direct payload.
    pub id: String,
    /// What it asks for.
    pub content: Content,
}

/// What a message holds, once its envelopes are removed.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Empty for a test event and for events that neither create nor remove an object.
    Objects(Vec<ObjectEvent>),
    /// Work that the registrar queued for itself.
    FollowUp(FollowUp),
    /// Not an event that is understood.
    Unreadable {
        /// Why it cannot be read.
        finding: Finding,
        /// The text, which is kept in the held queue.
        body: String,
    },
}

/// What became of one message.
#[derive(Clone, Debug, PartialEq)]
pub enum Disposition {
    /// Nothing is left to do for it.
    Done,
    /// An object was held for this reason, and the held queue has it.
    Held(String),
    /// Must be delivered again, for this reason.
    Failed(String),
}

impl Invocation {
    /// A payload that cannot be read becomes one unreadable message.
    pub fn parse(payload: &str) -> Self {
        read::invocation(payload)
    }

    /// The function's answer, given each message's disposition. An error fails the whole invocation.
    pub fn reply(&self, dispositions: &[Disposition]) -> Result<Value, InvocationError> {
        reply::reply(self, dispositions)
    }
}

impl Content {
    /// Reads the body of one SQS message. If any of it cannot be read, all of it is unreadable.
    pub fn parse(body: &str) -> Self {
        match <[Self; 1]>::try_from(Self::parse_parts(body)) {
            Ok([only]) => only,
            Err(parts) => {
                let finding = parts.into_iter().find_map(|part| match part {
                    Self::Unreadable { finding, .. } => Some(finding),
                    _ => None,
                });
                let finding = finding.unwrap_or_else(|| read::finding("it mixes events with follow-up work"));
                Self::Unreadable { finding, body: body.to_owned() }
            }
        }
    }

    /// Reads the body of one SQS message, keeping its good records apart from its bad ones. Never empty.
    pub fn parse_parts(body: &str) -> Vec<Self> {
        let mut parts = read::Parts::default();
        parts.read(body, 0);
        parts.finish().collect()
    }
}
