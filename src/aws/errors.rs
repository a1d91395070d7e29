//! From an SDK error to an error that a person can act on.

use std::{error::Error as _, fmt::Display};

use aws_smithy_runtime_api::client::{orchestrator::HttpResponse, result::SdkError};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::error::{Error, ErrorKind};

/// Glue's validation errors repeat the whole offending value.
const MAX_MESSAGE_CHARS: usize = 500;

/// Says in one line why `action` failed on `resource`, and whether trying again can help.
pub fn error<E>(action: &'static str, resource: impl Display, error: SdkError<E, HttpResponse>) -> Error
where
    E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
{
    explain(action, resource, &error).with_source(error)
}

fn explain<E>(action: &'static str, resource: impl Display, error: &SdkError<E, HttpResponse>) -> Error
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let SdkError::ServiceError(answer) = error else {
        let (kind, detail) = unanswered(error);
        return Error::new(kind, action, resource, detail);
    };
    let (status, code) = (answer.raw().status().as_u16(), answer.err().code());
    let elsewhere = matches!(status, 301 | 307)
        || matches!(code, Some("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException"));
    if elsewhere {
        let region = answer.raw().headers().get("x-amz-bucket-region").unwrap_or("another region");
        let detail = format!("the bucket is in {region}; deploy there, or name that region with --region");
        return Error::new(ErrorKind::Denied, action, resource, detail);
    }
    refusal(action, resource, status, code, answer.err().message())
}

/// The error for a service's error code, whether it is about a whole call or one item of a batch.
pub fn refusal(
    action: &'static str,
    resource: impl Display,
    status: u16,
    code: Option<&str>,
    message: Option<&str>,
) -> Error {
    let kind = kind_of(action, status, code.unwrap_or_default());
    let mut detail = code.map_or_else(|| format!("HTTP {status}"), str::to_owned);
    if let Some(message) = message.filter(|message| !message.is_empty()) {
        detail = format!("{detail}: {}", one_line(message));
    }
    if action == "s3:GetObject" && status == 403 && matches!(code, None | Some("AccessDenied")) {
        detail += " (an object that is gone gives this too without s3:ListBucket, \
                   and one encrypted with a KMS key needs kms:Decrypt)";
    }
    Error {
        throttled: is_throttling(status, code.unwrap_or_default()),
        ..Error::new(kind, action, resource, detail)
    }
}

fn is_throttling(status: u16, code: &str) -> bool {
    status == 429
        || ["Throttl", "TooManyRequests", "RequestLimit", "SlowDown"].iter().any(|word| code.contains(word))
}

fn kind_of(action: &str, status: u16, code: &str) -> ErrorKind {
    use ErrorKind::*;
    let mentions = |words: &[&str]| words.iter().any(|word| code.contains(word));
    match code {
        // The answer to a HEAD request has no body, so the SDK makes up the code `NotFound`.
        "NoSuchKey" | "NotFound" | "NoSuchUpload" | "EntityNotFoundException" => NotFound,
        "PreconditionFailed" | "ConditionalRequestConflict" => Conflict,
        "AlreadyExistsException" => AlreadyExists,
        "InvalidObjectState" => Archived,
        // Only an update of a table states the version that it expects.
        "ConcurrentModificationException" if action == "glue:UpdateTable" => Conflict,
        "ConcurrentModificationException" | "ResourceNotReadyException" => Transient,
        _ if is_throttling(status, code) || mentions(&["Timeout", "Internal", "Retryable"]) => Transient,
        _ if status >= 500 || status == 408 => Transient,
        "InvalidInputException" | "ValidationException" | "InvalidMessageContents" | "KeyTooLongError" => {
            Invalid
        }
        "InvalidParameterValue" | "InvalidURI" | "InvalidRange" | "InvalidBucketName" => Invalid,
        _ if status == 413 || mentions(&["TooLong", "ReceiptHandle"]) => Invalid,
        // An answer that was cut short or came from a proxy.
        "" if status < 400 => Transient,
        // Permissions, credentials, quotas, keys, and buckets, queues or workgroups that are not there. An
        // unknown code belongs here too: its event is kept, and no file is blamed for it.
        _ => Denied,
    }
}

/// The call got no answer that the SDK could read, or was never sent.
fn unanswered<E: std::error::Error + 'static>(error: &SdkError<E, HttpResponse>) -> (ErrorKind, String) {
    let causes: Vec<String> =
        std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string).collect();
    let cause = one_line(causes.last().unwrap_or(&error.to_string()));
    // The SDK reports these as failures to dispatch, with types from crates that it does not re-export.
    let mentions = |word: &str| causes.iter().any(|cause| cause.to_lowercase().contains(word));
    match error {
        SdkError::ConstructionFailure(_) => (ErrorKind::Invalid, cause),
        SdkError::DispatchFailure(failure) if failure.is_io() || failure.is_timeout() => {
            (ErrorKind::Transient, format!("could not reach the service: {cause}"))
        }
        SdkError::DispatchFailure(_) if mentions("credential") => {
            let advice = "no usable AWS credentials; sign in, or set AWS_PROFILE or AWS_ACCESS_KEY_ID";
            (ErrorKind::Denied, format!("{advice} ({cause})"))
        }
        SdkError::DispatchFailure(_) if mentions("region") => {
            (ErrorKind::Denied, format!("no usable AWS region; set AWS_REGION or pass --region ({cause})"))
        }
        SdkError::DispatchFailure(_) if mentions("endpoint") => {
            (ErrorKind::Denied, format!("no usable endpoint; check AWS_ENDPOINT_URL ({cause})"))
        }
        _ => (ErrorKind::Transient, format!("no complete answer: {cause}")),
    }
}

fn one_line(message: &str) -> String {
    let plain = message.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let count = plain.clone().count();
    if count <= MAX_MESSAGE_CHARS {
        return plain.collect();
    }
    // The rule that was broken comes last.
    let half = MAX_MESSAGE_CHARS / 2;
    plain.clone().take(half).chain(['…']).chain(plain.skip(count - half)).collect()
}

#[cfg(test)]
mod tests {
    use super::{ErrorKind::*, *};

    #[test]
    fn codes_have_their_kinds() {
        for (action, status, code, kind) in [
            ("s3:GetObject", 404, "NoSuchKey", NotFound),
            ("s3:GetObject", 404, "NoSuchBucket", Denied),
            ("s3:GetObject", 404, "", Denied),
            ("s3:GetObject", 403, "InvalidObjectState", Archived),
            ("s3:GetObject", 400, "ExpiredToken", Denied),
            ("s3:GetObject", 400, "RequestTimeout", Transient),
            ("s3:GetObject", 400, "KMS.ThrottlingException", Transient),
            ("s3:GetObject", 400, "KMS.DisabledException", Denied),
            ("s3:GetObject", 502, "", Transient),
            ("glue:UpdateTable", 400, "ConcurrentModificationException", Conflict),
            ("glue:BatchCreatePartition", 400, "ConcurrentModificationException", Transient),
            ("glue:BatchCreatePartition", 400, "ResourceNumberLimitExceededException", Denied),
            ("glue:GetTable", 400, "FederationSourceRetryableException", Transient),
            ("glue:CreateTable", 400, "ValidationException", Invalid),
            ("sqs:SendMessage", 400, "AWS.SimpleQueueService.NonExistentQueue", Denied),
            ("sqs:SendMessage", 403, "RequestThrottled", Transient),
            ("athena:StartQueryExecution", 400, "TooManyRequestsException", Transient),
            ("athena:StartQueryExecution", 400, "InvalidRequestException", Denied),
        ] {
            assert_eq!(kind_of(action, status, code), kind, "{action} {status} {code}");
        }
    }

    #[test]
    fn a_long_message_keeps_both_ends_on_one_line() {
        let line = one_line(&format!("Value\n{} is too long", "é".repeat(9_000)));
        assert!(line.starts_with("Value é") && line.ends_with("is too long"));
        assert_eq!(line.chars().count(), MAX_MESSAGE_CHARS + 1);
    }
}
