use serde::{Deserialize, Serialize};

/// A family of files that one table can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// Lines read through a regular expression or a Grok pattern.
    Log,
    /// Another text format, by its name.
    Other(&'static str),
}

impl Format {
    /// The formats whose files state their own types.
    pub const BINARY: [Self; 3] = [Self::Parquet, Self::Orc, Self::Avro];

    /// Whether the file states its own types.
    pub fn is_binary(self) -> bool {
        Self::BINARY.contains(&self)
    }

    /// Its name in lower case, as a table's `classification` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "parquet",
            Self::Orc => "orc",
            Self::Avro => "avro",
            Self::Csv => "csv",
            Self::Json => "json",
            Self::CloudTrail => "cloudtrail",
            Self::Log => "log",
            Self::Other(name) => name,
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Format {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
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
