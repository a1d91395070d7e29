use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// An object or a prefix. The key is literal: nothing in it is encoded, decoded or normalised.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct S3Path {
    /// The name of the bucket.
    pub bucket: String,
    /// Empty for the bucket itself. The key of a folder ends in a slash.
    pub key: String,
}

impl S3Path {
    /// Takes both parts as they are.
    pub fn new(bucket: impl Into<String>, key: impl Into<String>) -> Self {
        Self { bucket: bucket.into(), key: key.into() }
    }

    /// Reads a catalog location, which names a folder whether or not it ends in a slash.
    pub fn from_location(location: &str) -> Option<Self> {
        location.parse().ok().map(Self::into_folder)
    }

    /// Adds the slash that ends a folder, if it is missing.
    pub fn into_folder(mut self) -> Self {
        if !self.key.is_empty() && !self.key.ends_with('/') {
            self.key.push('/');
        }
        self
    }

    /// What follows the last slash, which is nothing for a folder.
    pub fn file_name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    /// The folder that holds this object or folder; `None` for the bucket itself.
    pub fn parent(&self) -> Option<Self> {
        if self.key.is_empty() {
            return None;
        }
        let own = self.key.strip_suffix('/').unwrap_or(&self.key);
        Some(Self::new(&self.bucket, &own[..own.rfind('/').map_or(0, |slash| slash + 1)]))
    }

    /// Appends `rest` to the key, without adding a slash.
    pub fn join(&self, rest: &str) -> Self {
        Self::new(&self.bucket, format!("{}{rest}", self.key))
    }

    /// What follows `prefix` in this path, if the path starts with it.
    pub fn below(&self, prefix: &Self) -> Option<&str> {
        self.key.strip_prefix(&prefix.key).filter(|_| self.bucket == prefix.bucket)
    }
}

impl fmt::Display for S3Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "s3://{}/{}", self.bucket, self.key)
    }
}

/// The text is not an `s3://`, `s3a://` or `s3n://` URI with a bucket.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not of the form s3://bucket/key")]
pub struct ParseS3PathError(String);

impl FromStr for S3Path {
    type Err = ParseS3PathError;

    fn from_str(uri: &str) -> Result<Self, ParseS3PathError> {
        let rest = ["s3://", "s3a://", "s3n://"].iter().find_map(|scheme| uri.strip_prefix(scheme));
        match rest.map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
            Some((bucket, key)) if !bucket.is_empty() => Ok(Self::new(bucket, key)),
            _ => Err(ParseS3PathError(uri.to_owned())),
        }
    }
}

impl TryFrom<String> for S3Path {
    type Error = ParseS3PathError;

    fn try_from(uri: String) -> Result<Self, ParseS3PathError> {
        uri.parse()
    }
}

impl From<S3Path> for String {
    fn from(path: S3Path) -> Self {
        path.to_string()
    }
}

/// What an event says about its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ObjectChange {
    /// It was written or restored.
    Created,
    /// It was deleted or has expired.
    Removed,
}

/// A hint that something happened to an object. The store is asked what is true now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ObjectEvent {
    /// The object.
    pub path: S3Path,
    /// What happened to it.
    pub change: ObjectChange,
    /// In bytes, if the event says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// When it happened, in milliseconds since the epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
    /// The key URL-decoded, if that differs and the sender does not say whether it encodes keys. It is tried
    /// when there is no object at `path`.
    #[serde(skip)]
    pub decoded_key: Option<String>,
}

impl ObjectEvent {
    /// An event for an object that was written.
    pub fn created(path: S3Path, size: Option<u64>) -> Self {
        Self { path, change: ObjectChange::Created, size, time_ms: None, decoded_key: None }
    }

    /// An event for an object that was deleted.
    pub fn removed(path: S3Path) -> Self {
        Self { path, change: ObjectChange::Removed, size: None, time_ms: None, decoded_key: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_stay_literal() {
        let path: S3Path = "s3://lake/t/p=a%2Fb + #?/é.csv".parse().unwrap();
        assert_eq!(path.to_string(), "s3://lake/t/p=a%2Fb + #?/é.csv");
        assert_eq!(path.file_name(), "é.csv");
    }

    #[test]
    fn parents_end_at_the_bucket() {
        let keys: Vec<_> = std::iter::successors(Some(S3Path::new("b", "a/b/c")), S3Path::parent)
            .map(|path| path.key)
            .collect();
        assert_eq!(keys, ["a/b/c", "a/b/", "a/", ""]);
    }

    #[test]
    fn locations_are_folders_in_any_scheme() {
        assert_eq!(S3Path::from_location("s3a://b/t"), Some(S3Path::new("b", "t/")));
        assert_eq!(S3Path::from_location("s3://b"), Some(S3Path::new("b", "")));
        assert_eq!(S3Path::from_location("hdfs://b/t"), None);
    }
}
