//! What we keep in a table's and a partition's parameters.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{
    model::{Column, Parameters, Partition, Table},
    schema::{Field, Type},
};

const VERSION_KEY: &str = "registrar.version";
const VERSION: &str = "1";
pub const RECORD_KEY: &str = "registrar.record";
/// On a table whose partitions are being brought in step: when that began, in milliseconds since the epoch.
pub const PENDING_KEY: &str = "registrar.pending";
/// On a plain CSV table, once one of its partitions has been given the quote-aware SerDe.
pub const QUOTED_PARTITIONS_KEY: &str = "registrar.quoted_partitions";
/// On a partition whose location was found empty: when, in milliseconds since the epoch.
pub const EMPTY_SINCE_KEY: &str = "registrar.empty_since";
/// On a Parquet partition: the paths of the columns that its files store with the null type.
const NULL_TYPED_KEY: &str = "registrar.null_typed";

/// What we inferred. Wherever the table differs from it, a person has been at work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InferenceState {
    #[serde(with = "pairs")]
    pub columns: Vec<Field>,
    /// The names came from someone else, so a header need not match them.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
    /// Paths of text columns that held an integer which a double would round.
    #[serde(skip_serializing_if = "is_default")]
    pub big_integers: BTreeSet<String>,
    /// Paths that have had no value yet, with what the files that hold them require of the type.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: BTreeMap<String, Outline>,
    /// For some of the null-typed paths, the first file that stored them so.
    #[serde(skip_serializing_if = "is_default")]
    pub null_typed_in: BTreeMap<String, String>,
    /// JSON keys that have capitals, by name; empty where files spell one in several ways.
    #[serde(skip_serializing_if = "is_default")]
    pub spellings: BTreeMap<String, String>,
    /// Rows start with DMS's I, U or D.
    #[serde(skip_serializing_if = "is_default")]
    pub operation_column: bool,
    /// The table whose location this one shares, for partitions in another format.
    #[serde(skip_serializing_if = "is_default")]
    pub split_from: Option<String>,
    /// The commit of an open table that the entry reflects.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<Commit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outline {
    /// Parquet's null type.
    Null,
    Scalar,
    Array,
    Object,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub version: u64,
    pub file: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl InferenceState {
    /// `None` also for a record that a newer release wrote, so that such a table is left as it is.
    pub fn of(table: &Table) -> Option<Self> {
        table.parameters.get(VERSION_KEY).filter(|version| *version == VERSION)?;
        serde_json::from_str(table.parameters.get(RECORD_KEY)?).ok()
    }

    /// Cheaper than [`Self::of`], which parses every type.
    pub fn split_from(table: &Table) -> Option<String> {
        table.parameters.get(RECORD_KEY).filter(|record| record.contains("\"split_from\""))?;
        Self::of(table)?.split_from
    }

    /// Takes the table's columns as if we had inferred them.
    pub fn adopting(table: &Table) -> Self {
        let columns = fields(&table.descriptor.columns).into_iter().filter(|field| field.ty != UNKNOWN_TYPE);
        Self { columns: columns.collect(), adopted: true, ..Self::default() }
    }

    pub fn store(&self, parameters: &mut Parameters) {
        parameters.insert(VERSION_KEY.to_owned(), VERSION.to_owned());
        // Every map key is a string, so this cannot fail.
        parameters.insert(RECORD_KEY.to_owned(), serde_json::to_string(self).unwrap_or_default());
    }

    pub fn erase(parameters: &mut Parameters) {
        parameters.retain(|key, _| key != VERSION_KEY && key != RECORD_KEY);
    }
}

/// Stands for a type that we cannot parse, which is neither checked nor changed. No type string gives it.
pub const UNKNOWN_TYPE: Type = Type::Struct(Vec::new());

pub fn fields(columns: &[Column]) -> Vec<Field> {
    columns.iter().map(|column| Field::new(&column.name, column.ty.parse().unwrap_or(UNKNOWN_TYPE))).collect()
}

pub fn pending_mark(table: &Table) -> Option<u64> {
    table.parameters.get(PENDING_KEY)?.parse().ok()
}

pub fn null_typed(partition: &Partition) -> BTreeSet<String> {
    partition
        .parameters
        .get(NULL_TYPED_KEY)
        .and_then(|paths| serde_json::from_str(paths).ok())
        .unwrap_or_default()
}

pub fn set_null_typed(partition: &mut Partition, paths: &BTreeSet<String>) {
    match serde_json::to_string(paths) {
        Ok(json) if !paths.is_empty() => partition.parameters.insert(NULL_TYPED_KEY.to_owned(), json),
        _ => partition.parameters.remove(NULL_TYPED_KEY),
    };
}

mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::schema::{Field, Type};

    pub fn serialize<S: Serializer>(fields: &[Field], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(fields.iter().map(|field| (&field.name, field.ty.to_string())))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Field>, D::Error> {
        Ok(Vec::<(String, Type)>::deserialize(deserializer)?
            .into_iter()
            .map(|(name, ty)| Field { name, ty })
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(version: &str, record: &str) -> Table {
        let parameters =
            [(VERSION_KEY, version), (RECORD_KEY, record)].map(|(k, v)| (k.to_owned(), v.to_owned()));
        Table { parameters: parameters.into(), ..Table::default() }
    }

    #[test]
    fn version_one_keeps_its_spelling() {
        let stored = table(
            "1",
            r#"{"columns":[["id","bigint"],["s","struct<a:int>"]],"adopted":true,"big_integers":["id"],"waiting":{"s.b":"array"},"null_typed_in":{"n":"s3://b/f"},"spellings":{"id":"ID"},"operation_column":true,"split_from":"t","commit":{"version":3,"file":"f"}}"#,
        );
        let mut parameters = Parameters::new();
        InferenceState::of(&stored).unwrap().store(&mut parameters);
        assert_eq!(parameters, stored.parameters);
    }

    #[test]
    fn a_newer_or_damaged_record_is_not_ours() {
        assert_eq!(InferenceState::of(&table("2", r#"{"columns":[]}"#)), None);
        assert_eq!(InferenceState::of(&table("1", "{")), None);
    }
}
