//! A small text file that a person names, such as the configuration.

use super::Store;
use crate::{
    error::{Error, ErrorKind, Result},
    format::ByteRange,
    model::S3Path,
};

const MAX_BYTES: u64 = 16 << 20;

/// Reads `location`: an `s3://` URI through `store`, anything else as a path on disk.
pub async fn read_text(location: &str, store: &dyn Store) -> Result<String> {
    let failure = |kind, detail: String| Error::new(kind, "read", location, detail);
    let bytes = match location.parse::<S3Path>() {
        Ok(path) => {
            let chunk = store.read(&path, ByteRange::From { start: 0, length: MAX_BYTES }).await?;
            if chunk.size > MAX_BYTES {
                return Err(failure(
                    ErrorKind::Invalid,
                    format!("the file is larger than {} MB", MAX_BYTES >> 20),
                ));
            }
            chunk.bytes.into()
        }
        Err(_) => std::fs::read(location)
            .map_err(|error| failure(ErrorKind::Denied, error.to_string()).with_source(error))?,
    };
    String::from_utf8(bytes).map_err(|_| failure(ErrorKind::Invalid, "the file is not UTF-8 text".to_owned()))
}
