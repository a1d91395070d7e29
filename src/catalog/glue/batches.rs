//! Glue's batch calls, which report on each item inside a successful answer.

use aws_sdk_glue::types::{ErrorDetail, PartitionError};
use tokio::time::sleep;

use super::{
    Glue, convert, invalid,
    page_sizes::{FIRST_PAGE, wire_bytes},
    request,
};
use crate::{
    aws,
    catalog::rules,
    error::{Error, ErrorKind, Result},
    model::{Partition, TableId},
};

const MAX_WRITES: usize = 100;
const MAX_DELETES: usize = 25;
/// Bounds the memory that the requests for a very wide table take.
const MAX_REQUEST_BYTES: usize = 1 << 20;

/// The values of an item that failed, and why.
type ItemError = (Option<Vec<String>>, Option<ErrorDetail>);

/// The batch calls on one table's partitions.
pub(super) struct Batches<'a> {
    glue: &'a Glue,
    id: &'a TableId,
}

impl<'t> Batches<'t> {
    pub fn new(glue: &'t Glue, id: &'t TableId) -> Self {
        Self { glue, id }
    }

    pub async fn get(&self, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        let Self { glue, id } = *self;
        // Glue refuses a whole call for one impossible item, so invalid values are left out and lists of
        // different lengths go in different calls.
        let mut wanted: Vec<_> = values.iter().filter(|values| rules::check_values(values).is_ok()).collect();
        wanted.sort_unstable_by_key(|values| (values.len(), *values));
        wanted.dedup();
        // The page size depends on the table's width. The table is usually being read at the same time, so
        // it is known once a small first page has come back.
        let (first, rest) =
            wanted.split_at(if glue.page_sizes.knows(id) { 0 } else { wanted.len().min(FIRST_PAGE) });
        let mut found = self.get_in_pages(first).await?;
        found.extend(self.get_in_pages(rest).await?);
        Ok(found)
    }

    async fn get_in_pages(&self, sorted: &[&Vec<String>]) -> Result<Vec<Partition>> {
        let page_size = self.glue.page_sizes.of(self.id);
        let pages: Vec<_> =
            sorted.chunk_by(|a, b| a.len() == b.len()).flat_map(|alike| alike.chunks(page_size)).collect();
        let found = aws::in_batches(pages, |page| async move { vec![self.get_page(page).await] }).await;
        Ok(found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    async fn get_page(&self, values: &[&Vec<String>]) -> Result<Vec<Partition>> {
        const ACTION: &str = "glue:BatchGetPartition";
        let Self { glue, id } = *self;
        let keys = values.iter().map(|values| convert::value_list(values));
        let mut keys = keys.collect::<Result<Vec<_>, _>>().map_err(invalid(ACTION, id))?;
        let (mut found, mut backoff) = (Vec::new(), glue.retry.backoff());
        while !keys.is_empty() {
            let call = request!(glue, batch_get_partition, &id.database).table_name(&id.name);
            let send = || call.clone().set_partitions_to_get(Some(keys.clone())).send();
            let output = match glue.retry.call(ACTION, id, send).await {
                // The table has more keys than this, or fewer, so none of these partitions exists.
                Err(error)
                    if error.kind == ErrorKind::Invalid && error.detail.contains("number of partition") =>
                {
                    break;
                }
                output => output?,
            };
            found.extend(convert::partitions(output.partitions, &glue.column_lists));
            let unprocessed = output.unprocessed_keys.unwrap_or_default();
            if unprocessed.len() < keys.len() {
                backoff = glue.retry.backoff();
            } else {
                let stuck =
                    || Error::new(ErrorKind::Transient, ACTION, id, "Glue keeps leaving keys unprocessed");
                sleep(backoff.next().ok_or_else(stuck)?).await;
            }
            keys = unprocessed;
        }
        Ok(found)
    }

    pub async fn create(&self, partitions: &[Partition]) -> Vec<Result<()>> {
        const ACTION: &str = "glue:BatchCreatePartition";
        let Self { glue, id } = *self;
        let send = |inputs| async move {
            let call = request!(glue, batch_create_partition, &id.database).table_name(&id.name);
            let call = call.set_partition_input_list(Some(inputs));
            Ok(item_errors(glue.retry.call(ACTION, id, || call.clone().send()).await?.errors))
        };
        let batches = aws::split(partitions, MAX_WRITES, MAX_REQUEST_BYTES, request_bytes);
        self.write(ACTION, batches, |partition| &partition.values, convert::partition_input, send).await
    }

    pub async fn update(&self, partitions: &[Partition]) -> Vec<Result<()>> {
        const ACTION: &str = "glue:BatchUpdatePartition";
        let Self { glue, id } = *self;
        let send = |entries| async move {
            let call = request!(glue, batch_update_partition, &id.database).table_name(&id.name);
            let call = call.set_entries(Some(entries));
            let errors = glue.retry.call(ACTION, id, || call.clone().send()).await?.errors;
            Ok(errors
                .into_iter()
                .flatten()
                .map(|error| (error.partition_value_list, error.error_detail))
                .collect())
        };
        let batches = aws::split(partitions, MAX_WRITES, MAX_REQUEST_BYTES, request_bytes);
        self.write(ACTION, batches, |partition| &partition.values, convert::update_entry, send).await
    }

    pub async fn delete(&self, values: &[Vec<String>]) -> Vec<Result<()>> {
        const ACTION: &str = "glue:BatchDeletePartition";
        let Self { glue, id } = *self;
        let send = |keys| async move {
            let call = request!(glue, batch_delete_partition, &id.database).table_name(&id.name);
            let call = call.set_partitions_to_delete(Some(keys));
            let mut errors = item_errors(glue.retry.call(ACTION, id, || call.clone().send()).await?.errors);
            errors.retain(|(_, why)| {
                why.as_ref().and_then(ErrorDetail::error_code) != Some("EntityNotFoundException")
            });
            Ok(errors)
        };
        let batches = values.chunks(MAX_DELETES).collect();
        self.write(ACTION, batches, |values| values, |values| convert::value_list(values), send).await
    }

    async fn write<'a, I, Input, F>(
        &self,
        action: &'static str,
        batches: Vec<&'a [I]>,
        values: fn(&I) -> &Vec<String>,
        input: fn(&I) -> Result<Input, String>,
        send: impl Fn(Vec<Input>) -> F,
    ) -> Vec<Result<()>>
    where
        F: Future<Output = Result<Vec<ItemError>>>,
    {
        let Self { glue, id } = *self;
        let attempt = |items: Vec<&'a I>| {
            let answer = items.iter().map(|item| input(item)).collect::<Result<_, _>>().map(&send);
            async move {
                let mut results = vec![Ok(()); items.len()];
                for (failed, why) in answer.map_err(invalid(action, id))?.await? {
                    let why = why.as_ref();
                    let (code, message) =
                        (why.and_then(|why| why.error_code()), why.and_then(|why| why.error_message()));
                    let error = aws::refusal(action, id, 200, code, message);
                    // Of two items with the same values, it is the later one that fails.
                    let mut answers = items.iter().zip(&mut results);
                    match answers
                        .rfind(|(item, result)| result.is_ok() && failed.as_ref() == Some(values(item)))
                    {
                        Some((_, result)) => *result = Err(Error { of_one_item: true, ..error }),
                        // It could be about any of them, so none may be reported as written.
                        None => return Err(error),
                    }
                }
                Ok(results)
            }
        };
        aws::in_batches(batches, |batch| aws::send_batch(&glue.retry, batch, &attempt)).await
    }
}

fn item_errors(errors: Option<Vec<PartitionError>>) -> Vec<ItemError> {
    errors.into_iter().flatten().map(|error| (error.partition_values, error.error_detail)).collect()
}

/// Roughly what the partition adds to a request.
fn request_bytes(partition: &Partition) -> usize {
    wire_bytes(&partition.descriptor)
        + partition.parameters.iter().map(|(a, b)| a.len() + b.len()).sum::<usize>()
}
