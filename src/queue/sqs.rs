//! A standard SQS queue.

use std::{sync::OnceLock, time::Duration};

use async_trait::async_trait;
use aws_sdk_sqs::{
    Client,
    error::BuildError,
    types::{
        BatchResultErrorEntry, ChangeMessageVisibilityBatchRequestEntry, DeleteMessageBatchRequestEntry,
        SendMessageBatchRequestEntry,
    },
};

use super::{MAX_BATCH, MAX_DELAY, Queue, Received};
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    error::{Error, ErrorKind, Result},
};

/// The size that every queue's batches may have.
const MAX_BATCH_BYTES: usize = 262_144;
const MAX_HIDING: Duration = Duration::from_secs(12 * 3_600);

/// A standard SQS queue.
pub struct Sqs {
    sdk: SdkConfig,
    /// Most invocations send nothing, so they need not pay for a client.
    client: OnceLock<Client>,
    retry: RetryPolicy,
    url: String,
}

impl Sqs {
    /// Makes no call.
    pub fn new(sdk: &SdkConfig, url: impl Into<String>) -> Self {
        Self { sdk: sdk.clone(), client: OnceLock::new(), retry: RetryPolicy::new(sdk), url: url.into() }
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(|| Client::from_conf(aws::bare_config!(aws_sdk_sqs, &self.sdk).build()))
    }

    /// Sends each text as an entry whose id is its index in the batch. `send` returns the entries that failed.
    async fn batches<E, F>(
        &self,
        action: &'static str,
        texts: &[String],
        entry: impl Fn(String, &str) -> Result<E, BuildError>,
        send: impl Fn(Vec<E>) -> F,
    ) -> Vec<Result<()>>
    where
        F: Future<Output = Result<Vec<BatchResultErrorEntry>>>,
    {
        let attempt = |texts: Vec<&String>| {
            let entries = texts.iter().enumerate().map(|(id, text)| entry(id.to_string(), text));
            let answer = entries.collect::<Result<_, _>>().map(&send);
            let mut results = vec![Ok(()); texts.len()];
            async move {
                let unbuilt = |error| Error::new(ErrorKind::Invalid, action, &self.url, error);
                for failed in answer.map_err(unbuilt)?.await? {
                    let status = if failed.sender_fault { 400 } else { 500 };
                    if let Some(result) = failed.id.parse().ok().and_then(|id: usize| results.get_mut(id)) {
                        *result = Err(aws::refusal(
                            action,
                            &self.url,
                            status,
                            Some(&failed.code),
                            failed.message(),
                        ));
                    }
                }
                Ok(results)
            }
        };
        let batches = aws::split(texts, MAX_BATCH, MAX_BATCH_BYTES, String::len);
        aws::in_batches(batches, |batch| aws::send_batch(&self.retry, batch, &attempt)).await
    }
}

#[async_trait]
impl Queue for Sqs {
    async fn send(&self, bodies: &[String], delay: Duration) -> Vec<Result<()>> {
        const ACTION: &str = "sqs:SendMessage";
        let entry = |id, body: &str| {
            // SQS refuses these two characters, which JSON may leave bare inside a string.
            let body = body.replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff");
            let entry = SendMessageBatchRequestEntry::builder().id(id).message_body(body);
            entry.delay_seconds(whole_seconds(delay.min(MAX_DELAY))).build()
        };
        let send = |entries| async move {
            let call = self.client().send_message_batch().queue_url(&self.url).set_entries(Some(entries));
            Ok(self.retry.call(ACTION, &self.url, || call.clone().send()).await?.failed)
        };
        self.batches(ACTION, bodies, entry, send).await
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>> {
        let call = self
            .client()
            .receive_message()
            .queue_url(&self.url)
            .max_number_of_messages(MAX_BATCH as i32)
            .visibility_timeout(whole_seconds(hide_for.min(MAX_HIDING)))
            // Without a wait SQS asks only some of its servers, and may answer with nothing.
            .wait_time_seconds(1);
        let output = self.retry.call("sqs:ReceiveMessage", &self.url, || call.clone().send()).await?;
        let received = output.messages.into_iter().flatten().filter_map(|message| {
            Some(Received { id: message.message_id?, receipt: message.receipt_handle?, body: message.body? })
        });
        Ok(received.collect())
    }

    async fn delete(&self, receipts: &[String]) -> Result<()> {
        const ACTION: &str = "sqs:DeleteMessage";
        let entry = |id, receipt: &str| {
            DeleteMessageBatchRequestEntry::builder().id(id).receipt_handle(receipt).build()
        };
        let send = |entries| async move {
            let call = self.client().delete_message_batch().queue_url(&self.url).set_entries(Some(entries));
            Ok(self.retry.call(ACTION, &self.url, || call.clone().send()).await?.failed)
        };
        self.batches(ACTION, receipts, entry, send).await.into_iter().collect()
    }

    async fn release(&self, receipts: &[String]) -> Result<()> {
        const ACTION: &str = "sqs:ChangeMessageVisibility";
        let entry = |id, receipt: &str| {
            let entry = ChangeMessageVisibilityBatchRequestEntry::builder().id(id).receipt_handle(receipt);
            entry.visibility_timeout(0).build()
        };
        let send = |entries| async move {
            let call = self.client().change_message_visibility_batch().queue_url(&self.url);
            let call = call.set_entries(Some(entries));
            let mut failed = self.retry.call(ACTION, &self.url, || call.clone().send()).await?.failed;
            // Its time ran out, so it is visible already.
            failed.retain(|entry| !entry.code.ends_with("MessageNotInflight"));
            Ok(failed)
        };
        self.batches(ACTION, receipts, entry, send).await.into_iter().collect()
    }
}

/// Rounded up, since a follow-up must not come early.
fn whole_seconds(time: Duration) -> i32 {
    time.as_secs_f64().ceil() as i32
}
