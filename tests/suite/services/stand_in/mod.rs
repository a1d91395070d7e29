//! A strict stand-in for S3, Glue, SQS, Athena and Lambda's Runtime API, on loopback.
//!
//! It enforces the limits that the services document, records every call, and misbehaves on request. It uses
//! nothing from the crate under test, so any program can include it with `#[path]`.

// Each program that includes it uses only a part.
#![allow(dead_code)]

mod athena;
mod calls;
mod glue;
mod glue_limits;
mod glue_partitions;
mod http;
pub mod lambda;
mod s3;
mod sqs;
mod trouble;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

pub use calls::Call;
use http::{Delivery, Request, Response};
use serde_json::{Value, json};
pub use trouble::Trouble;

pub const REGION: &str = "eu-west-1";
pub const ACCOUNT: &str = "123456789012";

/// Serves on a thread of its own until dropped, so blocking tests can use it too.
pub struct StandIn {
    url: String,
    state: Arc<Mutex<State>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

#[derive(Default)]
struct State {
    s3: s3::Buckets,
    glue: glue::Databases,
    sqs: sqs::Queues,
    athena: athena::Executions,
    log: calls::Log,
    troubles: trouble::Rules,
    latency: Duration,
    access_keys: BTreeSet<String>,
    canned: HashMap<(String, String), String>,
}

/// A service's error: HTTP status, code and message.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub u16, pub &'static str, pub String);

type Answer<T> = Result<T, Refusal>;

fn refuse<T>(code: &'static str, message: impl ToString) -> Answer<T> {
    Err(Refusal(400, code, message.to_string()))
}

fn text<'a>(value: &'a Value, member: &str) -> &'a str {
    value[member].as_str().unwrap_or_default()
}

fn list<'a>(value: &'a Value, member: &str) -> &'a [Value] {
    value[member].as_array().map_or(&[], Vec::as_slice)
}

impl StandIn {
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let shared = state.clone();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(http::serve(listener, move |request| respond(shared.clone(), request)));
            let _ = runtime.block_on(stopped);
        });
        Self { url, state, _stop: stop }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// What a process needs in an otherwise empty environment to reach this stand-in and nothing else.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        let variables = [
            ("AWS_ENDPOINT_URL", self.url()),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ];
        variables.map(|(name, value)| (name, value.to_owned())).into()
    }

    /// Added to every call.
    pub fn set_latency(&self, latency: Duration) {
        self.state().latency = latency;
    }

    /// Answers an action that is not modelled, such as `glue:GetCrawler` on a crawler's name or
    /// `s3:GetBucketNotification` on `bucket/`, with this JSON or XML.
    pub fn can(&self, action: &str, resource: &str, body: impl ToString) {
        self.state().canned.insert((action.to_owned(), resource.to_owned()), body.to_string());
    }

    /// Every access key that has signed a call, in order.
    pub fn access_keys(&self) -> Vec<String> {
        self.state().access_keys.iter().cloned().collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

/// A request, read as far as the log and the rules need.
enum Operation {
    S3(s3::Operation),
    Json { service: &'static str, name: String, input: Value },
}

impl Operation {
    fn read(request: &Request) -> Self {
        let Some((target, name)) = request.header("x-amz-target").and_then(|target| target.split_once('.'))
        else {
            return Self::S3(s3::Operation::read(request));
        };
        let service = match target {
            "AWSGlue" => "glue",
            "AmazonSQS" => "sqs",
            "AmazonAthena" => "athena",
            _ => "unknown",
        };
        Self::Json {
            service,
            name: name.to_owned(),
            input: serde_json::from_slice(&request.body).unwrap_or_default(),
        }
    }

    /// The IAM action, and what it is done to.
    fn describe(&self) -> (String, String) {
        match self {
            Self::S3(operation) => operation.describe(),
            Self::Json { service: "sqs", name, input } => (
                format!("sqs:{}", name.trim_end_matches("Batch")),
                sqs::name(text(input, "QueueUrl")).to_owned(),
            ),
            Self::Json { service: "glue", name, input } => (format!("glue:{name}"), glue::resource(input)),
            Self::Json { service, name, input } => {
                (format!("{service}:{name}"), text(input, "WorkGroup").to_owned())
            }
        }
    }

    fn error(&self, Refusal(status, code, message): Refusal) -> Response {
        match self {
            Self::S3(_) => s3::error(status, code, &message),
            Self::Json { .. } => {
                Response::new(status, json!({ "__type": code, "message": message }).to_string())
            }
        }
    }
}

impl State {
    fn perform(&mut self, operation: &Operation, call: &Call) -> Answer<Response> {
        if let Some(body) = self.canned.get(&(call.action.clone(), call.resource.clone())) {
            return Ok(Response::new(200, body.clone()));
        }
        let mut dice = self.troubles.dice(call);
        let body = match operation {
            Operation::S3(operation) => return self.s3.perform(operation, dice.denies("s3:ListBucket")),
            Operation::Json { service: "glue", name, input } => self.glue.perform(name, input, &mut dice)?,
            Operation::Json { service: "sqs", name, input } => {
                self.sqs.perform(name, input, &mut dice)?.to_string()
            }
            Operation::Json { service: "athena", name, input } => {
                self.athena.perform(name, input, &mut self.glue, &mut dice)?.to_string()
            }
            Operation::Json { .. } => return refuse("UnknownOperationException", &call.action),
        };
        Ok(Response::new(200, body))
    }
}

async fn respond(state: Arc<Mutex<State>>, request: Request) -> (Response, Delivery) {
    let arrived = std::time::Instant::now();
    let operation = Operation::read(&request);
    let (call, gate, trouble, latency) = {
        let state = &mut *state.lock().unwrap();
        let (call, gate) = state.log.begin(operation.describe());
        let trouble = state.troubles.pick(&call);
        let credential = request.header("authorization").and_then(|header| header.split_once("Credential="));
        state.access_keys.extend(credential.and_then(|(_, scope)| Some(scope.split_once('/')?.0.to_owned())));
        (call, gate, trouble, state.latency)
    };
    gate.await;
    let wait = latency + if let Some(Trouble::Delay(delay)) = trouble { delay } else { Duration::ZERO };
    if !wait.is_zero() {
        tokio::time::sleep_until((arrived + wait).into()).await;
    }

    let state = &mut *state.lock().unwrap();
    let answer = match trouble.as_ref().and_then(|trouble| trouble.refusal(&call)) {
        _ if request.header("authorization").is_none() => {
            Err(Refusal(403, "MissingAuthenticationToken", String::new()))
        }
        Some(refusal) => Err(refusal),
        None => state.perform(&operation, &call),
    };
    state.log.end(&call);
    let response = answer.unwrap_or_else(|refusal| operation.error(refusal));
    (response, trouble.map_or(Delivery::Whole, |trouble| trouble.delivery()))
}
