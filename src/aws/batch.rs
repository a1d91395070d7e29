//! Batch calls, which succeed or fail item by item.

use futures::{StreamExt, stream};
use tokio::time::sleep;

use super::RetryPolicy;
use crate::error::{ErrorKind, Result};

/// Enough to single out two bad items of a hundred. Past it, the cause is taken to be common to all.
const MAX_HALVINGS: usize = 16;
const BATCHES_AT_ONCE: usize = 8;

/// Sends one batch and returns a result for each item. `send` answers for the items that it is given, in order.
///
/// Items with a transient error are sent again. A batch that is refused as invalid is halved until the bad item
/// is alone, so that it costs the others nothing.
pub async fn send_batch<'a, I, F>(
    retry: &RetryPolicy,
    items: &'a [I],
    send: impl Fn(Vec<&'a I>) -> F,
) -> Vec<Result<()>>
where
    F: Future<Output = Result<Vec<Result<()>>>>,
{
    let mut results = vec![Ok(()); items.len()];
    // The indexes of the items that are still to be sent together, and the pauses that they have left.
    let mut groups = vec![((0..items.len()).collect::<Vec<_>>(), retry.backoff())];
    let mut halvings = 0;
    while let Some((mut group, mut backoff)) = groups.pop() {
        match send(group.iter().map(|&index| &items[index]).collect()).await {
            Ok(answers) => {
                group.iter().zip(answers).for_each(|(&index, answer)| results[index] = answer);
                group.retain(|&index| {
                    results[index].as_ref().is_err_and(|error| error.kind == ErrorKind::Transient)
                });
                if !group.is_empty()
                    && let Some(pause) = backoff.next()
                {
                    sleep(pause).await;
                    groups.push((group, backoff));
                }
            }
            Err(error) if error.kind == ErrorKind::Invalid && group.len() > 1 && halvings < MAX_HALVINGS => {
                halvings += 1;
                let second = group.split_off(group.len() / 2);
                groups.extend([(second, retry.backoff()), (group, backoff)]);
            }
            Err(error) => group.iter().for_each(|&index| results[index] = Err(error.clone())),
        }
    }
    results
}

/// Splits items into batches within both limits. An item over `max_bytes` travels alone.
pub fn split<I>(items: &[I], max_items: usize, max_bytes: usize, bytes: fn(&I) -> usize) -> Vec<&[I]> {
    let (mut batches, mut rest) = (Vec::new(), items);
    while !rest.is_empty() {
        let mut total = 0;
        let fitting = rest.iter().take(max_items).take_while(|item| {
            total += bytes(item);
            total <= max_bytes
        });
        let batch;
        (batch, rest) = rest.split_at(fitting.count().max(1));
        batches.push(batch);
    }
    batches
}

/// Works on a few batches at a time, and joins their results in order.
pub async fn in_batches<B, T, F>(batches: Vec<B>, work: impl FnMut(B) -> F) -> Vec<T>
where
    F: Future<Output = Vec<T>>,
{
    let numbered = |(index, work): (usize, F)| async move { (index, work.await) };
    let pending: Vec<_> = batches.into_iter().map(work).enumerate().map(numbered).collect();
    // Unordered, so that a batch that is being retried does not keep later ones from starting.
    let mut done: Vec<_> = stream::iter(pending).buffer_unordered(BATCHES_AT_ONCE).collect().await;
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().flat_map(|(_, results)| results).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_respect_both_limits() {
        let batches = split(&[1, 1, 1, 1, 5, 20, 5, 6], 3, 10, |&bytes| bytes);
        assert_eq!(batches, [&[1, 1, 1][..], &[1, 5], &[20], &[5], &[6]]);
    }
}
