//! The formats that we read.

use serde::{Deserialize, Deserializer, de::Error};

use super::{StorageFormat, csv, json, logs, scanner::TextFormat, xml};
use crate::{config::reading::BuiltIn, model::Format};

/// In the order in which they are tried: from the most particular to the most general.
pub static TEXT_FORMATS: &[&TextFormat] = &[
    &json::cloudtrail::FORMAT,
    &json::FORMAT,
    &xml::FORMAT,
    &logs::delimited::CLOUDFRONT,
    &logs::delimited::VPC_FLOW,
    &logs::ALB,
    &logs::NLB,
    &logs::ELB,
    &logs::S3_ACCESS,
    &logs::APACHE_COMBINED,
    &logs::APACHE_COMMON,
    &logs::SYSLOG,
    &logs::CLOUDWATCH_EXPORT,
    &csv::FORMAT,
];

/// The formats that describe their own tables.
pub fn storage_formats() -> impl Iterator<Item = &'static StorageFormat> {
    TEXT_FORMATS.iter().filter_map(|format| format.storage)
}

/// Every kind of table that a file can make.
pub fn all() -> impl Iterator<Item = Format> {
    let with_serdes = [Format::Csv, Format::Json, Format::CloudTrail, Format::Log];
    Format::BINARY
        .into_iter()
        .chain(with_serdes)
        .chain(storage_formats().map(|format| Format::Other(format.name)))
}

/// Here rather than in `config`, because only the list knows the names.
impl<'de> Deserialize<'de> for BuiltIn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let names = || {
            Format::BINARY.map(Format::name).into_iter().chain(TEXT_FORMATS.iter().map(|format| format.name))
        };
        names().find(|known| *known == name).map(BuiltIn).ok_or_else(|| {
            let known: Vec<_> = names().map(|known| format!("`{known}`")).collect();
            Error::custom(format!("unknown variant `{name}`, expected one of {}", known.join(", ")))
        })
    }
}
