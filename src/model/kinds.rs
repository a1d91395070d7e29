use serde::{Deserialize, Serialize};

/// A family of files that one table can hold.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// Apache Parquet.
    Parquet,
    /// Apache ORC.
    Orc,
    /// Apache Avro's container files.
    Avro,
    /// Delimited text, whatever the delimiter.
    Csv,
    /// JSON records.
    Json,
    /// CloudTrail's JSON, which has a SerDe of its own.
    CloudTrail,
    /// XML with an element for each row.
    Xml,
    /// Lines read through a regular expression or a Grok pattern.
    Log,
}

impl Format {
    /// Whether the file states its own types.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Orc | Self::Avro)
    }
}

/// A table format with its own log of files, whose data files must never become Hive partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum OpenFormat {
    /// Apache Iceberg.
    Iceberg,
    /// Delta Lake.
    Delta,
    /// Apache Hudi.
    Hudi,
}
