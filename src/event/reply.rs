//! The answer that each invoker expects.

use aws_lambda_events::{
    s3::batch_job::{S3BatchJobResponse, S3BatchJobResult},
    sqs::SqsBatchResponse,
};
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json, to_value};

use super::{Disposition, Envelope, Invocation};

/// Keeps a task's line in the job's report short.
const MAX_RESULT_CHARS: usize = 1000;

/// The whole payload must be delivered again, for this reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{0}")]
pub struct InvocationError(pub String);

pub fn reply(invocation: &Invocation, dispositions: &[Disposition]) -> Result<Value, InvocationError> {
    let unanswered = Disposition::Failed("the message was not processed".to_owned());
    let mut worst: IndexMap<&str, &Disposition> = IndexMap::with_capacity(invocation.messages.len());
    for (index, message) in invocation.messages.iter().enumerate() {
        let own = dispositions.get(index).unwrap_or(&unanswered);
        let entry = worst.entry(&message.id).or_insert(own);
        if matches!((&entry, own), (Disposition::Done, _) | (Disposition::Held(_), Disposition::Failed(_))) {
            *entry = own;
        }
    }
    // What has no id can be delivered again only with everything else.
    let direct = worst.shift_remove("");
    if let Some(Disposition::Failed(reason)) = direct {
        return Err(InvocationError(reason.clone()));
    }
    let reply = match &invocation.envelope {
        Envelope::Direct => match direct {
            Some(Disposition::Held(reason)) => Ok(json!({ "held": reason })),
            _ => Ok(json!({})),
        },
        Envelope::Sqs => {
            let mut response = SqsBatchResponse::default();
            worst.retain(|_, disposition| matches!(disposition, Disposition::Failed(_)));
            response.set_failures(worst.into_keys());
            to_value(response)
        }
        Envelope::BatchOperations { schema_version, invocation_id } => {
            let mut response = S3BatchJobResponse::default();
            response.invocation_schema_version = Some(schema_version.clone());
            response.invocation_id = Some(invocation_id.clone());
            response.treat_missing_keys_as = Some("PermanentFailure".to_owned());
            response.results = worst.into_iter().map(task_result).collect();
            to_value(response)
        }
    };
    reply.map_err(|error| InvocationError(error.to_string()))
}

fn task_result((id, disposition): (&str, &Disposition)) -> S3BatchJobResult {
    let (code, text) = match disposition {
        Disposition::Done => ("Succeeded", ""),
        Disposition::Held(reason) => ("PermanentFailure", reason.as_str()),
        Disposition::Failed(reason) => ("TemporaryFailure", reason.as_str()),
    };
    let mut result = S3BatchJobResult::default();
    result.task_id = Some(id.to_owned());
    result.result_code = Some(code.to_owned());
    result.result_string = Some(text.chars().take(MAX_RESULT_CHARS).collect());
    result
}
