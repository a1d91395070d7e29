use std::{any::Any, collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Columns, S3Path};

pub type Parameters = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableId {
    pub database: String,
    pub name: String,
}

impl TableId {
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
    pub fn new(definition: impl Any + Send + Sync) -> Self {
        Self(Some(Arc::new(definition)))
    }

    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.as_ref()?.downcast_ref()
    }
}

impl PartialEq for Fetched {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// As the catalog spells it; [`crate::schema::Type`] parses it.
    #[serde(rename = "type")]
    pub ty: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: Parameters,
}

impl Column {
    pub fn new(name: impl Into<String>, ty: impl ToString) -> Self {
        Self { name: name.into(), ty: ty.to_string(), ..Self::default() }
    }
}

/// Where files are and how an engine reads them: Glue's storage descriptor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StorageDescriptor {
    pub location: String,
    pub columns: Columns,
    pub input_format: String,
    pub output_format: String,
    pub serde: String,
    pub serde_parameters: Parameters,
    #[serde(skip)]
    pub fetched: Fetched,
}

impl StorageDescriptor {
    pub fn folder(&self) -> Option<S3Path> {
        S3Path::from_location(&self.location)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    #[serde(flatten)]
    pub id: TableId,
    /// `EXTERNAL_TABLE`, `VIRTUAL_VIEW` and so on.
    pub table_type: String,
    pub descriptor: StorageDescriptor,
    pub partition_keys: Vec<Column>,
    pub parameters: Parameters,
    /// What an update must still find in the catalog. Absent until the table has been read from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip)]
    pub fetched: Fetched,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partition {
    /// Decoded, in the order of the table's partition keys.
    pub values: Vec<String>,
    pub descriptor: StorageDescriptor,
    pub parameters: Parameters,
    #[serde(skip)]
    pub fetched: Fetched,
}
