//! The Lambda function: its settings, handler, logs and metrics.

mod function;
mod log;
mod metrics;
mod report_lines;
mod settings;

use std::process::ExitCode;

use anyhow::{Context, anyhow};
use function::Function;
use lambda_runtime::{Diagnostic, LambdaEvent, Runtime, service_fn};
use serde_json::value::RawValue;
use settings::Settings;
use tracing::Instrument;

/// Serves invocations until Lambda ends the process. Returns only if the function cannot start or go on.
pub fn main() -> ExitCode {
    log::install();
    let served = crate::runtime::start().map_err(Into::into).and_then(|runtime| runtime.block_on(serve()));
    if let Err(error) = &served {
        tracing::error!("the function cannot run: {}", crate::error::describe(&**error));
    }
    served.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

async fn serve() -> anyhow::Result<()> {
    let variable = |name: &str| std::env::var(name).ok();
    variable("AWS_LAMBDA_RUNTIME_API")
        .context("this program runs inside AWS Lambda; to try an event elsewhere, use `registrar invoke`")?;
    let function = &Function::start(Settings::read(variable)?).await?;
    let handler = service_fn(|event: LambdaEvent<Box<RawValue>>| async move {
        // At the error level, the span is there whatever the level of the log.
        let span = tracing::error_span!("invocation", requestId = event.context.request_id);
        let reply = function.invoke(event.payload, &event.context).instrument(span).await;
        reply.map_err(|error| Diagnostic { error_type: "NotRegistered".to_owned(), error_message: error.0 })
    });
    Runtime::new(handler).run().await.map_err(|error| anyhow!(error))
}
