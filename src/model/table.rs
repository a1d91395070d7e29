use std::{any::Any, collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Columns, S3Path};

/// The properties of a table, partition, column or SerDe.
pub type Parameters = BTreeMap<String, String>;

/// The full name of a table, shown as `database.name`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableId {
    /// The database that it is in.
    pub database: String,
    /// Its name in that database.
    pub name: String,
}

impl TableId {
    /// Takes both names as they are.
    pub fn new(database: impl Into<String>, name: impl Into<String>) -> Self {
        Self { database: database.into(), name: name.into() }
    }
}

impl fmt::Display for TableId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

/// The catalog's own copy of a definition. A write patches it, so fields that this model lacks survive.
/// It takes no part in comparisons.
#[derive(Clone, Debug, Default)]
pub struct Fetched(Option<Arc<dyn Any + Send + Sync>>);

impl Fetched {
    /// Keeps a definition of any type.
    pub fn new(definition: impl Any + Send + Sync) -> Self {
        Self(Some(Arc::new(definition)))
    }

    /// The definition, if there is one and it has this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.as_ref()?.downcast_ref()
    }
}

impl PartialEq for Fetched {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// A column or a partition key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    /// Glue keeps it in lower case.
    pub name: String,
    /// A Hive type as the catalog spells it, such as `array<string>`.
    #[serde(rename = "type")]
    pub ty: String,
    /// What a person wrote about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// The column's properties.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: Parameters,
}

impl Column {
    /// A column without a comment or parameters.
    pub fn new(name: impl Into<String>, ty: impl ToString) -> Self {
        Self { name: name.into(), ty: ty.to_string(), ..Self::default() }
    }
}

/// Where files are and how an engine reads them: Glue's storage descriptor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageDescriptor {
    /// A URI such as `s3://bucket/table/`.
    pub location: String,
    /// The columns in the files, without the partition keys.
    pub columns: Columns,
    /// The Hadoop class that splits files into records.
    pub input_format: String,
    /// The Hadoop class that writes files.
    pub output_format: String,
    /// The Hive class that splits records into columns.
    pub serde: String,
    /// Its settings, such as `field.delim`.
    pub serde_parameters: Parameters,
    /// What the catalog has beyond these fields.
    #[serde(skip)]
    pub fetched: Fetched,
}

impl StorageDescriptor {
    /// The location, if it is in S3. Where Spark has left a placeholder, the real one is in the SerDe's `path`.
    pub fn folder(&self) -> Option<S3Path> {
        let is_placeholder = self.location.trim_end_matches('/').ends_with("-__PLACEHOLDER__");
        let path = self.serde_parameters.get("path").filter(|_| is_placeholder);
        S3Path::from_location(path.unwrap_or(&self.location))
    }
}

/// A table as the catalog defines it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its database and name.
    #[serde(flatten)]
    pub id: TableId,
    /// `EXTERNAL_TABLE`, `VIRTUAL_VIEW` and so on.
    pub table_type: String,
    /// Its location, columns and SerDe.
    pub descriptor: StorageDescriptor,
    /// In the order of the folders.
    pub partition_keys: Vec<Column>,
    /// The table properties.
    pub parameters: Parameters,
    /// What an update must still find in the catalog. Absent until the table has been read from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Whether its files are divided into Hive buckets. It is only read: a write leaves bucketing as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bucketed: bool,
    /// Whether Lake Formation governs its location. It is only read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lake_formation: bool,
    /// What the catalog has beyond these fields.
    #[serde(skip)]
    pub fetched: Fetched,
}

/// One folder of a table, with a value for each partition key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    /// Decoded, in the order of the table's partition keys.
    pub values: Vec<String>,
    /// Its own location, columns and SerDe. It inherits none of them from the table.
    pub descriptor: StorageDescriptor,
    /// The partition's properties, which engines ignore.
    pub parameters: Parameters,
    /// What the catalog has beyond these fields.
    #[serde(skip)]
    pub fetched: Fetched,
}
