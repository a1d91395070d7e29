//! A function's process behind Lambda's Runtime API, and the events that it is sent.

use std::{
    ffi::OsStr,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::{
    process::{Child, Command},
    sync::{Mutex, mpsc},
    task::JoinHandle,
};

use super::{
    ACCOUNT, REGION,
    http::{self, Delivery, Request, Response},
};

pub const FUNCTION_NAME: &str = "registrar";
const MAX_PAYLOAD_BYTES: usize = 6 << 20;

/// The process is killed when this is dropped.
pub struct Function {
    process: Child,
    output: NamedTempFile,
    server: JoinHandle<()>,
    events: mpsc::Sender<Response>,
    endings: mpsc::Receiver<Ending>,
    invocations: usize,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    Reply(Value),
    Error(Value),
    Exited {
        success: bool,
    },
    /// Lambda would now kill the process.
    TimedOut,
}

impl Function {
    /// Starts `binary` with these variables and Lambda's own, and no others.
    pub fn start(
        binary: impl AsRef<Path>,
        env: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let output = NamedTempFile::new().unwrap();
        let process = Command::new(binary.as_ref())
            .env_clear()
            .env("AWS_LAMBDA_RUNTIME_API", listener.local_addr().unwrap().to_string())
            .env("AWS_LAMBDA_FUNCTION_NAME", FUNCTION_NAME)
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "512")
            .env("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST")
            .envs(env)
            .stdout(output.reopen().unwrap())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let ((events, waiting), (ended, endings)) = (mpsc::channel(1), mpsc::channel(1));
        let waiting = Arc::new(Mutex::new(waiting));
        let server = tokio::spawn(http::serve(listener, move |request| {
            respond(request, waiting.clone(), ended.clone())
        }));
        Self { process, output, server, events, endings, invocations: 0 }
    }

    pub async fn invoke(&mut self, payload: impl Into<Bytes>, timeout: Duration) -> Ending {
        let payload = payload.into();
        assert!(payload.len() <= MAX_PAYLOAD_BYTES, "Lambda delivers no payload this large");
        self.invocations += 1;
        let deadline = (SystemTime::now() + timeout).duration_since(UNIX_EPOCH).unwrap().as_millis();
        let event = Response::new(200, payload)
            .with("lambda-runtime-aws-request-id", format!("request-{}", self.invocations))
            .with("lambda-runtime-deadline-ms", deadline)
            .with(
                "lambda-runtime-invoked-function-arn",
                format!("arn:aws:lambda:{REGION}:{ACCOUNT}:function:{FUNCTION_NAME}"),
            );
        let _ = self.events.send(event).await;
        tokio::select! {
            biased;
            Some(ending) = self.endings.recv() => ending,
            status = self.process.wait() => Ending::Exited { success: status.unwrap().success() },
            () = tokio::time::sleep(timeout) => Ending::TimedOut,
        }
    }

    /// Each line that the process has printed, all of which must be JSON.
    pub fn log(&self) -> Vec<Value> {
        let output = std::fs::read_to_string(self.output.path()).unwrap();
        output
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
            .collect()
    }

    pub fn process_id(&self) -> Option<u32> {
        self.process.id()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn respond(
    request: Request,
    events: Arc<Mutex<mpsc::Receiver<Response>>>,
    endings: mpsc::Sender<Ending>,
) -> (Response, Delivery) {
    let body = || serde_json::from_slice(&request.body).unwrap();
    let ending = match request.target.rsplit('/').next() {
        Some("next") => {
            let event = events.lock().await.recv().await;
            return (event.unwrap_or_else(|| Response::new(500, "")), Delivery::Whole);
        }
        Some("response") => Ending::Reply(body()),
        Some("error") => Ending::Error(body()),
        _ => return (Response::new(404, ""), Delivery::Whole),
    };
    let _ = endings.send(ending).await;
    (Response::new(202, ""), Delivery::Whole)
}

/// An S3 notification; `event` is `ObjectCreated:Put`, `ObjectRemoved:Delete` and so on.
pub fn notification(event: &str, bucket: &str, key: &str, size: Option<usize>) -> String {
    const FORM: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b' ');
    let mut object = json!({ "key": utf8_percent_encode(key, FORM).to_string().replace(' ', "+") });
    if let Some(size) = size {
        object["size"] = size.into();
    }
    let record = json!({
        "eventVersion": "2.1",
        "eventSource": "aws:s3",
        "awsRegion": REGION,
        "eventTime": "2024-05-01T12:00:00.000Z",
        "eventName": event,
        "userIdentity": { "principalId": "AWS:producer" },
        "requestParameters": { "sourceIPAddress": "192.0.2.1" },
        "s3": { "bucket": { "name": bucket }, "object": object },
    });
    json!({ "Records": [record] }).to_string()
}

/// The payload for SQS messages, each an id and a body.
pub fn sqs_batch<'a>(messages: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let record =
        |(id, body)| json!({ "messageId": id, "receiptHandle": id, "body": body, "eventSource": "aws:sqs" });
    json!({ "Records": messages.into_iter().map(record).collect::<Vec<_>>() }).to_string()
}

/// The ids in a partial batch response.
pub fn failed_ids(reply: &Value) -> Vec<&str> {
    super::list(reply, "batchItemFailures")
        .iter()
        .map(|failure| super::text(failure, "itemIdentifier"))
        .collect()
}
