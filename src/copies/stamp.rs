//! The metadata that marks an object as ours. Only what carries it is ever deleted.

use twox_hash::XxHash64;

use crate::model::{Parameters, S3Path};

const ORIGINAL: &str = "registrar-original";
const ETAG: &str = "registrar-etag";
const REVISION: &str = "registrar-revision";
const REJECTED: &str = "registrar-rejected";
const BAD_ROWS: &str = "registrar-bad-rows";
/// S3 allows 2 KB of metadata, and escapes can triple a key's length. A longer key is stored as a hash.
const MAX_KEY_BYTES: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    original: String,
    /// The version of the original that was copied.
    pub etag: String,
    /// Counts the changes of type that the generation went through while it was being built.
    pub revision: u64,
    /// How many rows are in the rejects, including totals and trailers.
    pub rejected: u64,
    /// Whether any of those should have been data.
    pub has_bad_rows: bool,
}

impl Stamp {
    pub fn new(original: &S3Path, etag: &str, revision: u64) -> Self {
        Self { original: name(original), etag: etag.to_owned(), revision, ..Self::default() }
    }

    pub fn read(metadata: &Parameters) -> Option<Self> {
        Some(Self {
            original: metadata.get(ORIGINAL)?.clone(),
            etag: metadata.get(ETAG)?.clone(),
            revision: metadata.get(REVISION)?.parse().ok()?,
            rejected: metadata.get(REJECTED)?.parse().ok()?,
            has_bad_rows: metadata.contains_key(BAD_ROWS),
        })
    }

    pub fn to_metadata(&self) -> Parameters {
        let numbers = [(REVISION, self.revision), (REJECTED, self.rejected)]
            .map(|(key, number)| (key, number.to_string()));
        let entries =
            [(ORIGINAL, self.original.clone()), (ETAG, self.etag.clone())].into_iter().chain(numbers);
        let flag = self.has_bad_rows.then(|| (BAD_ROWS, "true".to_owned()));
        entries.chain(flag).map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// `aws s3 cp` keeps an object's metadata, so a stamp counts only where it names the expected original.
    pub fn is_for(&self, original: &S3Path) -> bool {
        self.original == name(original)
    }

    /// `None` if its key was too long to store.
    pub fn original(&self) -> Option<S3Path> {
        self.original.parse().ok()
    }

    pub fn is_current(&self, etag: &str, revision: u64) -> bool {
        self.etag == etag && self.revision == revision
    }
}

fn name(original: &S3Path) -> String {
    match original.key.len() {
        ..=MAX_KEY_BYTES => original.to_string(),
        _ => format!("{:016x}", XxHash64::oneshot(0, original.to_string().as_bytes())),
    }
}
