//! A failed call to a store, a catalog or a queue.

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the action and the resource, so that a missing permission can be granted from the message alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{action} on {resource}: {detail}")]
pub struct Error {
    pub kind: ErrorKind,
    /// The IAM action where there is one, such as `glue:GetTable`.
    pub action: &'static str,
    pub resource: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The object, database, table or partition is not there.
    NotFound,
    AlreadyExists,
    /// Someone else wrote first: a stale table version, or an object replaced between two reads.
    #[serde(rename = "changed")]
    Conflict,
    /// The object is in an archive storage class.
    Archived,
    /// A missing permission, credential or bucket: passes once a person acts.
    Denied,
    /// The service refused the request as it stands; repeating it cannot help.
    Invalid,
    /// Throttling, a server error or a lost connection that outlasted the retries.
    #[serde(rename = "passing")]
    Transient,
}

impl Error {
    pub fn new(
        kind: ErrorKind,
        action: &'static str,
        resource: impl ToString,
        detail: impl ToString,
    ) -> Self {
        Self { kind, action, resource: resource.to_string(), detail: detail.to_string() }
    }

    /// Whether reading again and planning again is the answer.
    pub fn is_lost_race(&self) -> bool {
        matches!(self.kind, ErrorKind::NotFound | ErrorKind::AlreadyExists | ErrorKind::Conflict)
    }
}
