//! Follows a service's cursors from the first page to the last.

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};

use crate::error::Result;

/// `fetch` takes a cursor and returns a page with the cursor of the next one. A page may be empty and still have
/// a successor. Each page is fetched only when the stream is asked for it.
pub fn pages<'a, P: Send + 'a, F>(
    first: Option<String>,
    fetch: impl Fn(Option<String>) -> F + Send + 'a,
) -> BoxStream<'a, Result<P>>
where
    F: Future<Output = Result<(P, Option<String>)>> + Send + 'a,
{
    // The state is `None` after the last page.
    let pages = stream::try_unfold(Some(first), move |cursor| {
        let page = cursor.map(&fetch);
        async move {
            let Some(page) = page else { return Ok(None) };
            let (page, next) = page.await?;
            Ok(Some((page, next.map(Some))))
        }
    });
    pages.boxed()
}
