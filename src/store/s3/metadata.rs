//! An object's metadata as HTTP headers, which carry only printable ASCII and lose spaces at their ends.
//!
//! Other values are written in Base64. Percent-encoding could take a key of 1,024 bytes past S3's limit of 2 KB.

use std::collections::HashMap;

use aws_smithy_types::base64;

use crate::store::Metadata;

const ENCODED: &str = "base64:";

pub fn encode(metadata: &Metadata) -> HashMap<String, String> {
    let header = |value: &String| {
        // S3 decodes a value that looks like an encoded word of RFC 2047, which starts with `=?`.
        let is_plain = value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.contains("=?");
        if is_plain && !value.starts_with(ENCODED) {
            value.clone()
        } else {
            format!("{ENCODED}{}", base64::encode(value))
        }
    };
    metadata.iter().map(|(name, value)| (name.clone(), header(value))).collect()
}

pub fn decode(headers: HashMap<String, String>) -> Metadata {
    let decoded = |header: &str| String::from_utf8(base64::decode(header.strip_prefix(ENCODED)?).ok()?).ok();
    headers.into_iter().map(|(name, header)| (name, decoded(&header).unwrap_or(header))).collect()
}
