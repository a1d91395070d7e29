//! The function's log: JSON lines on standard output.
//!
//! Diagnostics are `tracing` events, in `tracing-subscriber`'s format. The lines of a report and the metrics have
//! nested fields, which `tracing` would turn into strings that CloudWatch cannot query, so they are serialized.

use std::io::{self, BufWriter, StdoutLock, Write};

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use tracing::{Level, level_filters::LevelFilter};
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

const BUFFER_BYTES: usize = 64 << 10;

/// Logs at the level that the function's logging configuration names. Libraries log only warnings, since
/// their lower levels show whole requests.
pub fn install() {
    let level = match std::env::var("AWS_LAMBDA_LOG_LEVEL").unwrap_or_default().as_str() {
        "" => LevelFilter::INFO,
        "FATAL" => LevelFilter::ERROR,
        name => name.parse().unwrap_or(LevelFilter::INFO),
    };
    let filter = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        .with_target(env!("CARGO_CRATE_NAME"), level);
    let format = fmt::layer().json().flatten_event(true).with_span_list(false).with_target(false);
    // This fails only if the embedding program has a subscriber of its own, which then gets the events.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(format).with(filter));
}

/// Writes the lines about one invocation in blocks, and the last block when it is dropped.
pub struct ReportLog<'a> {
    output: BufWriter<StdoutLock<'static>>,
    timestamp: String,
    request_id: &'a str,
    dry_run: bool,
}

/// Lambda filters by `level` and orders by `timestamp`.
#[derive(Serialize)]
struct Line<'a, T> {
    timestamp: &'a str,
    level: &'a str,
    message: &'a str,
    #[serde(flatten)]
    fields: T,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    dry_run: bool,
    #[serde(rename = "requestId")]
    request_id: &'a str,
}

impl<'a> ReportLog<'a> {
    pub fn new(request_id: &'a str, dry_run: bool) -> Self {
        let output = BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock());
        Self {
            output,
            timestamp: Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            request_id,
            dry_run,
        }
    }

    /// Writes a line with the members of `fields`, if its level is enabled.
    pub fn line(&mut self, level: Level, message: &str, fields: impl Serialize) {
        if level <= LevelFilter::current() {
            let Self { output, timestamp, request_id, dry_run } = self;
            let level = level.as_str();
            write_json(output, &Line { timestamp, level, message, fields, dry_run: *dry_run, request_id });
        }
    }

    /// Writes a document as it is, whatever the level.
    pub fn document(&mut self, document: &impl Serialize) {
        write_json(&mut self.output, document);
    }
}

fn write_json(output: &mut impl Write, value: &impl Serialize) {
    // There is nowhere left to report a failure to log.
    let _ = serde_json::to_writer(&mut *output, value);
    let _ = output.write_all(b"\n");
}
