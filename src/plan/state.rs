//! What we keep in a table's and a partition's parameters.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{digest, edit::Observation};
use crate::{
    model::{Column, Parameters, Partition, S3Path, Table},
    schema::{Field, Type},
};

pub const VERSION_KEY: &str = "registrar.version";
const VERSION: &str = "2";
pub const RECORD_KEY: &str = "registrar.record";
/// On a table whose partitions are being brought in step: when that began, in milliseconds since the epoch.
pub const PENDING_KEY: &str = "registrar.pending";
/// On a LazySimpleSerDe table, once one of its partitions has been given OpenCSVSerde.
pub const QUOTED_PARTITIONS_KEY: &str = "registrar.quoted_partitions";
/// On a partition whose location was found empty: when, in milliseconds since the epoch.
pub const EMPTY_SINCE_KEY: &str = "registrar.empty_since";
/// On a table whose last file is gone: since when, in milliseconds since the epoch.
pub const DEPRECATED_SINCE_KEY: &str = "registrar.deprecated_since";
/// On a Parquet partition: the paths of the columns that its files store with the null type.
pub const NULL_TYPED_KEY: &str = "registrar.null_typed";
/// How many null-typed columns are stored with the name of a file that has them.
const MAX_NULL_TYPED_EXAMPLES: usize = 20;

/// What we inferred. Wherever the table differs from it, a person has been at work.
///
/// It is stored in `registrar.record` without any column's name; see `digest`. The private fields are keyed
/// by digests, and their methods take names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct InferenceState {
    /// A column or field that the table no longer has is here under a stand-in name.
    #[serde(skip)]
    pub columns: Vec<Field>,
    /// The names came from someone else, so a header need not match them.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
    /// Paths of text columns that held an integer which a double would round.
    #[serde(skip_serializing_if = "is_default")]
    big_integers: BTreeSet<String>,
    /// Paths that have had no value yet, with what the files that hold them require of the type.
    #[serde(skip_serializing_if = "is_default")]
    waiting: BTreeMap<String, Outline>,
    /// For some of the null-typed paths, the first file that stored them so.
    #[serde(skip_serializing_if = "is_default")]
    null_typed_in: BTreeMap<String, String>,
    /// For the names whose JSON keys have capitals, where those are.
    #[serde(skip_serializing_if = "is_default")]
    capitals: BTreeMap<String, Capitals>,
    /// Rows start with DMS's I, U or D.
    #[serde(skip_serializing_if = "is_default")]
    pub operation_column: bool,
    /// What the table's files are called, such as `orders`, if their names say what they hold.
    #[serde(skip_serializing_if = "is_default")]
    pub data_set: Option<String>,
    /// The table has OpenCSVSerde because every file so far has had quotes.
    #[serde(skip_serializing_if = "is_default")]
    pub only_quoted_files: bool,
    /// The table's `compressionType` names a codec because every file so far has had it.
    #[serde(skip_serializing_if = "is_default")]
    pub only_one_codec: bool,
    /// The table whose location this one shares, for partitions in another format.
    #[serde(skip_serializing_if = "is_default")]
    pub split_from: Option<String>,
    /// The commit of an open table that the entry reflects.
    #[serde(skip_serializing_if = "is_default")]
    pub commit: Option<Commit>,
}

/// `registrar.record` in version 2.
#[derive(Serialize, Deserialize)]
struct Record<S> {
    columns: String,
    #[serde(flatten)]
    state: S,
}

/// `registrar.record` in version 1, which spelled out every name.
#[derive(Deserialize)]
struct RecordV1 {
    #[serde(default)]
    columns: Vec<(String, Type)>,
    #[serde(default)]
    spellings: BTreeMap<String, String>,
    #[serde(flatten)]
    state: InferenceState,
}

/// Which characters of a JSON key are capitals, as bits from its first: `userId` is `0b10000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capitals(u64);

impl Capitals {
    /// Files spell the key in several ways, or in one that bits cannot describe.
    pub const UNKNOWN: Self = Self(0);

    pub fn of(key: &str) -> Self {
        let capitals = key.chars().take(64).enumerate().filter(|(_, c)| c.is_uppercase());
        let capitals = Self(capitals.fold(0, |bits, (at, _)| bits | 1 << at));
        if capitals.spell(&key.to_lowercase()) == key { capitals } else { Self::UNKNOWN }
    }

    /// The key, given its lower-case form.
    pub fn spell(self, lower_case: &str) -> String {
        let is_capital = |at: usize| at < 64 && self.0 >> at & 1 == 1;
        let spell =
            |(at, c): (usize, char)| if is_capital(at) { c.to_uppercase().next().unwrap_or(c) } else { c };
        lower_case.chars().enumerate().map(spell).collect()
    }
}

/// What a waiting column has held so far: `[{}]` is an `Array`, and `"N/A"` a `Scalar`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outline {
    /// Parquet's null type.
    Null,
    Scalar,
    /// Only `[]`, which also reads under a struct.
    #[serde(rename = "[]")]
    EmptyArray,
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
        table.parameters.get(RECORD_KEY)?;
        Self::read(table, &fields(&table.descriptor.columns))
    }

    /// Like [`Self::of`], for a caller that has parsed the table's columns.
    pub(super) fn read(table: &Table, declared: &[Field]) -> Option<Self> {
        let record = table.parameters.get(RECORD_KEY)?;
        match table.parameters.get(VERSION_KEY)?.as_str() {
            "1" => serde_json::from_str(record).ok().map(Self::from_version_1),
            VERSION => {
                let Record::<Self> { columns, state } = serde_json::from_str(record).ok()?;
                Some(Self { columns: digest::decode(&columns, declared)?, ..state })
            }
            _ => None,
        }
    }

    fn from_version_1(RecordV1 { columns, spellings, state }: RecordV1) -> Self {
        fn by_digest<T>(by_path: BTreeMap<String, T>) -> BTreeMap<String, T> {
            by_path.into_iter().map(|(path, value)| (digest::of_path(&path), value)).collect()
        }
        Self {
            columns: columns.into_iter().map(|(name, ty)| Field { name, ty }).collect(),
            big_integers: state.big_integers.iter().map(|path| digest::of_path(path)).collect(),
            waiting: by_digest(state.waiting),
            null_typed_in: by_digest(state.null_typed_in),
            capitals: spellings
                .iter()
                .map(|(name, key)| (digest::of_name(name), Capitals::of(key)))
                .collect(),
            ..state
        }
    }

    /// The state of a table with no columns, which may be one of a split.
    pub fn blank(split_from: Option<String>) -> Self {
        Self { split_from, ..Self::default() }
    }

    /// The state of an Iceberg or Delta table at a commit.
    pub fn at_commit(commit: Commit) -> Self {
        Self { commit: Some(commit), ..Self::default() }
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
        let record = Record { columns: digest::encode(&self.columns), state: self };
        // Every map key is a string, so this cannot fail.
        parameters.insert(RECORD_KEY.to_owned(), serde_json::to_string(&record).unwrap_or_default());
    }

    pub fn erase(parameters: &mut Parameters) {
        parameters.retain(|key, _| key != VERSION_KEY && key != RECORD_KEY);
    }

    pub fn has_big_integers(&self, path: &str) -> bool {
        !self.big_integers.is_empty() && self.big_integers.contains(&digest::of_path(path))
    }

    pub fn waiting_at(&self, path: &str) -> Option<Outline> {
        if self.waiting.is_empty() { None } else { self.waiting.get(&digest::of_path(path)).copied() }
    }

    /// Whether the path, or one inside it, is waiting.
    pub fn waits_within(&self, path: &str) -> bool {
        let outer = digest::of_path(path);
        self.waiting.keys().any(|waiting| is_within(waiting, &outer))
    }

    /// A file that stores the path with the null type.
    pub fn null_typed_example(&self, path: &str) -> Option<&str> {
        self.null_typed_in.get(&digest::of_path(path)).map(String::as_str)
    }

    /// `None` if the name's JSON key has only been seen in lower case.
    pub fn capitals(&self, name: &str) -> Option<Capitals> {
        if self.capitals.is_empty() { None } else { self.capitals.get(&digest::of_name(name)).copied() }
    }

    /// Whether the exact spelling of every JSON key so far is known.
    pub fn knows_spellings(&self) -> bool {
        !self.adopted && self.capitals.values().all(|capitals| *capitals != Capitals::UNKNOWN)
    }

    /// A case-sensitive table has every spelling in its mappings.
    pub(super) fn forget_spellings(&mut self) {
        self.capitals.clear();
    }

    /// Returns whether a null-typed column got its type, which partitions may have to declare differently.
    pub(super) fn remember(&mut self, observation: Observation) -> bool {
        match observation {
            Observation::BigIntegers(path) => {
                self.big_integers.insert(digest::of_path(&path));
            }
            Observation::Waiting(path, outline) => {
                self.waiting.insert(digest::of_path(&path), outline);
            }
            Observation::Typed(path) => {
                let path = digest::of_path(&path);
                return self.stop_waiting(|waiting| waiting == path);
            }
            Observation::TypedWithin(path) => {
                let outer = digest::of_path(&path);
                return self.stop_waiting(|waiting| is_within(waiting, &outer));
            }
            Observation::Spelling(name, capitals) => {
                self.capitals.insert(digest::of_name(&name), capitals);
            }
            Observation::OperationColumn => self.operation_column = true,
        }
        false
    }

    fn stop_waiting(&mut self, is_typed: impl Fn(&str) -> bool) -> bool {
        let was_null = self.waiting.iter().any(|(path, outline)| *outline == Outline::Null && is_typed(path));
        self.waiting.retain(|path, _| !is_typed(path));
        self.null_typed_in.retain(|path, _| !is_typed(path));
        was_null
    }

    /// Keeps `file` as the example of each null-typed path that `before` did not know. A later file that gives
    /// the column an incompatible type is held, and its finding then names this one.
    pub(super) fn remember_null_typed_file(&mut self, file: &S3Path, before: Option<&Self>) {
        let is_new = |path: &String| before.is_none_or(|before| !before.waiting.contains_key(path));
        let room = MAX_NULL_TYPED_EXAMPLES.saturating_sub(self.null_typed_in.len());
        let new = self.waiting.iter().filter(|(path, outline)| **outline == Outline::Null && is_new(path));
        self.null_typed_in.extend(new.take(room).map(|(path, _)| (path.clone(), file.to_string())));
    }

    pub(super) fn rename_column(&mut self, position: usize, name: String) {
        let Some(column) = self.columns.get_mut(position) else { return };
        if self.big_integers.remove(&digest::of_path(&column.name)) {
            self.big_integers.insert(digest::of_path(&name));
        }
        column.name = name;
    }
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn table(version: &str, record: &str) -> Table {
        let parameters =
            [(VERSION_KEY, version), (RECORD_KEY, record)].map(|(k, v)| (k.to_owned(), v.to_owned()));
        Table { parameters: parameters.into(), ..Table::default() }
    }

    const VERSION_1: &str = r#"{"columns":[["id","bigint"],["user","struct<salary:int>"]],"adopted":true,"big_integers":["id"],"waiting":{"user.tags[]":"array","note":"null"},"null_typed_in":{"note":"s3://b/f"},"spellings":{"id":"ID","user":""},"operation_column":true,"split_from":"t","commit":{"version":3,"file":"f"}}"#;
    const VERSION_2: &str = r#"{"columns":"WTDlClkyeA0<4ycxvi>","adopted":true,"big_integers":["WTDlC"],"waiting":{"TKg99":"null","kyeA0.KFIlL[]":"array"},"null_typed_in":{"TKg99":"s3://b/f"},"capitals":{"WTDlC":3,"kyeA0":0},"operation_column":true,"split_from":"t","commit":{"version":3,"file":"f"}}"#;

    #[test]
    fn version_1_is_stored_as_version_2_and_both_say_the_same() {
        let old = InferenceState::of(&table("1", VERSION_1)).unwrap();
        let mut migrated = Table::default();
        migrated.descriptor.columns =
            old.columns.iter().map(|field| Column::new(&field.name, &field.ty)).collect();
        old.store(&mut migrated.parameters);
        assert_eq!(migrated.parameters, table("2", VERSION_2).parameters);

        let new = InferenceState::of(&migrated).unwrap();
        assert_eq!(new, old);
        assert!(new.has_big_integers("id") && !new.has_big_integers("user.salary"));
        assert_eq!((new.waiting_at("user.tags[]"), new.waiting_at("user")), (Some(Outline::Array), None));
        assert!(new.waits_within("user") && !new.waits_within("id"));
        assert_eq!(new.null_typed_example("note"), Some("s3://b/f"));
        assert_eq!(new.capitals("id").unwrap().spell("id"), "ID");
        assert_eq!(new.capitals("user"), Some(Capitals::UNKNOWN));
    }

    #[test]
    fn capitals_give_back_the_key_or_are_unknown() {
        for key in ["userId", "URL", "Größe", "a-B.c"] {
            assert_eq!(Capitals::of(key).spell(&key.to_lowercase()), key);
        }
        for key in ["İsim", &format!("A{}Z", "a".repeat(70))] {
            assert_eq!(Capitals::of(key), Capitals::UNKNOWN);
        }
    }

    #[test]
    fn a_newer_or_damaged_record_is_not_ours() {
        assert_eq!(InferenceState::of(&table("3", r#"{"columns":""}"#)), None);
        assert_eq!(InferenceState::of(&table("1", "{")), None);
        assert_eq!(InferenceState::of(&table("2", r#"{"columns":"AB"}"#)), None);
    }
}
