//! Adding partitions with Athena's DDL.

use std::{sync::OnceLock, time::Duration};

use async_trait::async_trait;
use aws_sdk_athena::{
    Client,
    types::{QueryExecutionContext, QueryExecutionState, QueryExecutionStatus, ResultConfiguration},
};
use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::sleep;

use super::PartitionAdder;
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    config::AthenaOptions,
    error::{Error, ErrorKind, Result},
    hive::ddl,
    model::{Partition, Table, TableId},
};

const START: &str = "athena:StartQueryExecution";
const POLL: &str = "athena:GetQueryExecution";
/// A statement that is still running after this is left to finish on its own.
const LONGEST_WAIT: Duration = Duration::from_secs(900);
const POLLS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_factor(1.5)
    .with_max_delay(Duration::from_secs(1))
    .without_max_times()
    .with_total_delay(Some(LONGEST_WAIT));

/// Adds partitions with `ALTER TABLE ADD PARTITION`.
pub struct Athena {
    sdk: SdkConfig,
    client: OnceLock<Client>,
    retry: RetryPolicy,
    options: AthenaOptions,
}

impl Athena {
    /// Makes no call, and builds its client only when a statement is run.
    pub fn new(sdk: &SdkConfig, options: AthenaOptions) -> Self {
        Self { sdk: sdk.clone(), client: OnceLock::new(), retry: RetryPolicy::new(sdk), options }
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(|| Client::from_conf(aws::bare_config!(aws_sdk_athena, &self.sdk).build()))
    }

    /// Runs the statement again while Athena blames itself for the failure.
    async fn run(&self, id: &TableId, statement: &str) -> Result<()> {
        // A failed call has had its retries, so it ends the attempts by coming back inside `Ok`.
        let attempt = |_| async {
            match self.execute(id, statement).await {
                Ok(status) => failure(id, &status).map_or(Ok(Ok(())), Err),
                Err(failed_call) => Ok(Err(failed_call)),
            }
        };
        self.retry.repeat(attempt).await?
    }

    async fn execute(&self, id: &TableId, statement: &str) -> Result<QueryExecutionStatus> {
        self.finished(id, &self.start(id, statement).await?).await
    }

    /// The SDK makes a new request token for each send. With an old one, Athena would only repeat a failure.
    async fn start(&self, id: &TableId, statement: &str) -> Result<String> {
        let AthenaOptions { workgroup, output_location, catalog } = self.options.clone();
        let context = QueryExecutionContext::builder().database(&id.database).set_catalog(catalog).build();
        let results =
            output_location.map(|location| ResultConfiguration::builder().output_location(location).build());
        let resource = format!("{id} in workgroup {}", workgroup.as_deref().unwrap_or("primary"));
        let call = self.client().start_query_execution().query_string(statement).set_work_group(workgroup);
        let call = call.query_execution_context(context).set_result_configuration(results);
        Ok(self
            .retry
            .call(START, &resource, || call.clone().send())
            .await?
            .query_execution_id
            .unwrap_or_default())
    }

    async fn finished(&self, id: &TableId, execution: &str) -> Result<QueryExecutionStatus> {
        use QueryExecutionState::{Cancelled, Failed, Succeeded};
        for pause in POLLS.build() {
            sleep(pause).await;
            let send = || self.client().get_query_execution().query_execution_id(execution).send();
            let status =
                self.retry.call(POLL, id, send).await?.query_execution.and_then(|query| query.status);
            if let Some(status) =
                status.filter(|status| matches!(status.state, Some(Succeeded | Failed | Cancelled)))
            {
                return Ok(status);
            }
        }
        Err(Error::new(
            ErrorKind::Transient,
            POLL,
            id,
            format!("query {execution} ran for over {LONGEST_WAIT:?}"),
        ))
    }
}

/// Athena has no codes for why DDL failed, only a category and Hive's own words.
fn failure(id: &TableId, status: &QueryExecutionStatus) -> Option<Error> {
    const USER_ERROR: i32 = 2;
    if status.state == Some(QueryExecutionState::Succeeded) {
        return None;
    }
    let cause = status.athena_error();
    let reason = status.state_change_reason().or(cause.and_then(|error| error.error_message()));
    let mut error = aws::refusal(START, id, 200, status.state().map(QueryExecutionState::as_str), reason);
    let reason = reason.unwrap_or_default().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    error.kind =
        if mentions(&["accessdenied", "access denied", "not authorized", "permission", "output bucket"]) {
            ErrorKind::Denied
        } else if mentions(&["table not found", "database does not exist"]) {
            ErrorKind::NotFound
        } else if mentions(&["throttl", "rate exceeded", "concurrent", "already exists"]) {
            // IF NOT EXISTS is checked before the write, so two statements can still collide.
            ErrorKind::Transient
        } else if cause.is_some_and(|error| !error.retryable && error.error_category == Some(USER_ERROR)) {
            ErrorKind::Invalid
        } else {
            ErrorKind::Transient
        };
    Some(error)
}

#[async_trait]
impl PartitionAdder for Athena {
    async fn add_partitions(&self, table: &Table, partitions: &[Partition]) -> Vec<Result<()>> {
        let add = |batch: Vec<&Partition>| {
            let batch: Vec<_> = batch.into_iter().cloned().collect();
            async move {
                for (statement, _) in ddl::add_partitions(table, &batch) {
                    self.run(&table.id, &statement).await?;
                }
                Ok(vec![Ok(()); batch.len()])
            }
        };
        // One statement at a time: the quota of running DDL is small, and the whole account shares it.
        let counts: Vec<_> =
            ddl::add_partitions(table, partitions).into_iter().map(|(_, count)| count).collect();
        let (mut results, mut rest) = (Vec::with_capacity(partitions.len()), partitions);
        for count in counts {
            let batch;
            (batch, rest) = rest.split_at(count.min(rest.len()));
            results.extend(aws::send_batch(&self.retry, batch, add).await);
        }
        results
    }
}
