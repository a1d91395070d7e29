//! Why a file was not checked or copied.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
};

use crate::{
    finding::{Code, Finding, quoted},
    format::binary::error::DecodeError,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The original could not be read, or the output not written. This says nothing about the file's content.
    #[error(transparent)]
    Io(io::Error),
    /// The file can have no copy.
    #[error("{0}")]
    Held(Finding),
    /// The work would not end before the deadline.
    #[error("{0}")]
    OutOfTime(Finding),
}

impl Error {
    /// Lets the error pass through decoders and scanners, which know only `io::Error`. `From` unwraps it again.
    pub(super) fn into_io(self) -> io::Error {
        io::Error::other(self)
    }

    pub(super) fn held(code: Code, message: impl Into<String>) -> Self {
        Self::Held(Finding::new(code, message))
    }

    /// Says which file of an archive a finding is about.
    pub(super) fn in_member(self, name: &str) -> Self {
        match self {
            Self::Held(finding) => Self::Held(in_member(finding, Some(name))),
            other => other,
        }
    }

    /// For a library that refuses the bytes of a `part`, such as "zip archive".
    pub(super) fn damaged(part: &str, reason: impl ToString) -> Self {
        Self::Held(DecodeError::refused(reason).in_part(part))
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::Held(finding)
    }
}

pub(super) fn in_member(mut finding: Finding, name: Option<&str>) -> Finding {
    if let Some(name) = name {
        finding.message = format!("In {}: {}", quoted(name), finding.message);
    }
    finding
}

/// Whether an error came from below a decoder, rather than from the decoder itself.
pub(super) fn is_passing_through(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Error>())
}

/// Runs a library's decoder, which may panic on a damaged file.
pub(super) fn decoding<T>(part: &str, decode: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(decode))
        .unwrap_or_else(|_| Err(Error::damaged(part, "it cannot be decoded")))
}
