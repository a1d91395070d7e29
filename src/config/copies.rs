//! The top-level settings for clean copies.

use serde::{Deserialize, Deserializer, de::Error};
use toml::Value;

use super::{Source, file};
use crate::model::S3Path;

/// `auto_copy_limit`: the largest table that is switched to copies, or rebuilt, without a person asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyLimit {
    /// The originals' total size.
    pub bytes: u64,
    /// How many originals there are.
    pub files: u64,
}

impl Default for CopyLimit {
    fn default() -> Self {
        Self { bytes: 100_000_000_000, files: 100_000 }
    }
}

impl CopyLimit {
    /// Whether a table of this size is within the limit.
    pub fn allows(&self, bytes: u64, files: u64) -> bool {
        bytes <= self.bytes && files <= self.files
    }

    /// `"500GB"`, or `{ size = "500GB", files = 1000000 }` with either part left out.
    fn from_toml(value: &Value) -> Option<Self> {
        let mut limit = Self::default();
        let Value::Table(parts) = value else { return Some(Self { bytes: bytes(value)?, ..limit }) };
        for (key, value) in parts {
            match key.as_str() {
                "size" => limit.bytes = bytes(value)?,
                "files" => limit.files = value.as_integer()?.try_into().ok()?,
                _ => return None,
            }
        }
        Some(limit)
    }
}

impl<'de> Deserialize<'de> for CopyLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_toml(&Value::deserialize(deserializer)?).ok_or_else(|| {
            D::Error::custom("use a size such as \"500GB\", or { size = \"500GB\", files = 1000000 }")
        })
    }
}

/// A number of bytes, or a whole number with a unit.
fn bytes(value: &Value) -> Option<u64> {
    let Value::String(text) = value else { return value.as_integer()?.try_into().ok() };
    let (number, unit) = file::split_unit(text)?;
    let factor: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "tb" => 1_000_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        "tib" => 1 << 40,
        _ => return None,
    };
    number.checked_mul(factor)
}

/// The folder that a value of `copies` names, or nothing for `none`.
pub(super) fn location(text: &str, sources: &[impl AsRef<Source>]) -> Result<Option<S3Path>, String> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    if !text.contains("://") || text.contains('*') {
        return Err(format!("{text:?} is no place for copies; use s3://BUCKET/FOLDER/ or none"));
    }
    let copies = file::prefix(text)?;
    if copies
        .key
        .split('/')
        .any(|folder| folder == "." || folder == ".." || folder.contains(char::is_control))
    {
        return Err(format!("engines cannot read below {:?}; use plain folder names", copies.to_string()));
    }
    for source in sources.iter().map(AsRef::as_ref) {
        let Some(prefix) = &source.prefix else { continue };
        if prefix.below(&copies).is_some() {
            return Err(format!(
                "the source {prefix} lies in {copies}, where its files would be taken for copies; \
                 give the copies a folder of their own"
            ));
        }
        if source.is_one_table() && copies.below(prefix).is_some() {
            return Err(format!(
                "{copies} lies inside the table at {prefix}, whose queries would read the copies too; \
                 choose a folder outside it"
            ));
        }
    }
    Ok(Some(copies))
}
