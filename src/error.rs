//! A failed call to a store, a catalog or a queue.

use std::{error::Error as StdError, io, sync::Arc};

use serde::Serialize;

/// The result of a call to a store, a catalog or a queue.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the action and the resource, so that a missing permission can be granted from the message alone.
///
/// The message is complete. The error of the SDK, the file system or SQLite is its [`source`](StdError::source).
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{action} on {resource}: {detail}")]
pub struct Error {
    /// What the caller can do about it.
    pub kind: ErrorKind,
    /// The IAM action where there is one, such as `glue:GetTable`.
    pub action: &'static str,
    /// The object, table or queue.
    pub resource: String,
    /// The cause, on one line.
    pub detail: String,
    #[serde(skip)]
    #[source]
    pub(crate) source: Option<Source>,
    /// Whether the service refused because of the rate of calls.
    #[serde(skip)]
    pub(crate) throttled: bool,
    /// Whether it is the answer for one item of a batch call that succeeded as a whole.
    #[serde(skip)]
    pub(crate) of_one_item: bool,
}

/// Shares the underlying error, because one failed batch call is the result of each of its items.
#[derive(Clone, Debug)]
pub(crate) struct Source(Arc<dyn StdError + Send + Sync>);

// `Arc` is itself an error, so a bare one would be reported as the source and could not be downcast.
impl std::ops::Deref for Source {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// The kinds of failure that callers treat differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The object, database, table or partition is not there.
    NotFound,
    /// The database, table or partition to create is there already.
    AlreadyExists,
    /// Someone else wrote first: a stale table version, a failed precondition, or an object that was replaced
    /// between two reads.
    #[serde(rename = "changed")]
    Conflict,
    /// The object is in an archive storage class.
    Archived,
    /// A permission, credential or bucket is missing. The call can succeed once a person has acted.
    Denied,
    /// The service refused the request as it stands, so repeating it cannot help.
    Invalid,
    /// Throttling, a server error or a lost connection that outlasted the retries.
    #[serde(rename = "passing")]
    Transient,
}

impl Error {
    /// An error without a source.
    pub fn new(
        kind: ErrorKind,
        action: &'static str,
        resource: impl ToString,
        detail: impl ToString,
    ) -> Self {
        let (resource, detail) = (resource.to_string(), detail.to_string());
        Self { kind, action, resource, detail, source: None, throttled: false, of_one_item: false }
    }

    /// Keeps the error that caused this one.
    #[must_use]
    pub fn with_source(self, source: impl StdError + Send + Sync + 'static) -> Self {
        Self { source: Some(Source(Arc::new(source))), ..self }
    }

    /// The error inside an I/O error from [`ObjectStream::into_reader`](crate::store::ObjectStream::into_reader).
    pub fn from_io(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    /// Whether one item of a batch was refused for good, while other items may succeed.
    pub(crate) fn refuses_the_item(&self) -> bool {
        self.kind == ErrorKind::Invalid || (self.kind == ErrorKind::Denied && self.of_one_item)
    }

    /// Whether another writer came first, so that the caller should read again and plan again.
    pub fn is_lost_race(&self) -> bool {
        matches!(self.kind, ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::Conflict)
    }
}

/// Sources are not compared.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.action, &self.resource, &self.detail)
            == (other.kind, other.action, &other.resource, &other.detail)
    }
}

impl Eq for Error {}

/// Joins an error and its causes into one message. It stops at an [`Error`], which already states its cause.
pub fn describe(error: &(dyn StdError + 'static)) -> String {
    match error.source() {
        Some(source) if !error.is::<Error>() => format!("{error}: {}", describe(source)),
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_source_is_kept_and_not_repeated() {
        let error = Error::new(ErrorKind::Denied, "read", "f", "no").with_source(io::Error::other("no"));
        assert!(error.source().unwrap().is::<io::Error>());
        assert_eq!(describe(&error), "read on f: no");
    }
}
