//! The TOML file as it is written. Each value is checked as it is read, so that its error has a line.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc, time::Duration};

use serde::{Deserialize, Deserializer, de::Error};
use toml::{Spanned, Value};

use super::{
    Accept, AthenaOptions, BadRowsRule, CheckMode, ConflictRule, CopyLimit, DeleteRule, MAX_DELETE_GRACE,
    ReadFrom, RegisterWith, SchemaRule, Uint64,
    glob::Globs,
    preset::Preset,
    reading::{BuiltIn, Classifier, CsvOptions, JsonOptions},
    template::Template,
};
use crate::{
    finding::Code,
    model::S3Path,
    schema::{Type, names::MAX_NAME_BYTES},
};

/// Leaves room in a table's name for the folder that it comes from.
const MAX_TABLE_PREFIX_BYTES: usize = 128;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub database: Option<Name>,
    pub catalog_id: Option<CatalogId>,
    pub max_tables: Option<usize>,
    pub copies: Option<Spanned<String>>,
    pub event_bus: Option<String>,
    pub copies_kms_key: Option<KmsKey>,
    #[serde(default)]
    pub auto_copy_limit: CopyLimit,
    #[serde(default)]
    pub athena: AthenaOptions,
    #[serde(default)]
    pub source: Vec<Entry>,
    #[serde(default)]
    pub classifier: Vec<Spanned<Classifier>>,
}

/// A `[[source]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub prefix: Spanned<Prefix>,
    pub database: Option<Name>,
    pub table: Option<Spanned<Name>>,
    pub table_level: Option<Spanned<NonZeroUsize>>,
    pub table_prefix: Option<TablePrefix>,
    pub layout: Option<Spanned<Arc<Template>>>,
    pub preset: Option<PresetName>,
    pub include: Option<Globs>,
    pub exclude: Option<Globs>,
    pub partition_index: Option<bool>,
    pub on_schema_change: Option<SchemaRule>,
    pub on_conflict: Option<ConflictRule>,
    pub on_delete: Option<DeleteRule>,
    pub delete_grace: Option<Grace>,
    pub register_with: Option<RegisterWith>,
    pub read_from: Option<ReadFrom>,
    pub check: Option<CheckMode>,
    pub complete_when: Option<MarkerName>,
    pub on_bad_rows: Option<BadRowsRule>,
    pub sheet: Option<SheetName>,
    pub types: Option<Spanned<TypeOverrides>>,
    pub infer_dates: Option<bool>,
    pub uint64: Option<Uint64>,
    pub accept: Option<Accepted>,
    pub classifiers: Option<Vec<Spanned<String>>>,
    pub formats: Option<Vec<BuiltIn>>,
    pub csv: Option<CsvOptions>,
    pub json: Option<JsonOptions>,
}

/// Declares a wrapper that is deserialised as `$written` and then checked.
macro_rules! checked {
    ($name:ident($inner:ty), $written:ty, $check:expr) => {
        pub struct $name(pub $inner);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $check(&<$written>::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
            }
        }
    };
}

checked!(Name(String), String, name);
checked!(TablePrefix(String), String, table_prefix);
checked!(CatalogId(String), Value, catalog_id);
checked!(KmsKey(String), String, kms_key);
checked!(SheetName(String), String, sheet_name);
checked!(Prefix(S3Path), String, prefix);
checked!(PresetName(&'static Preset), String, Preset::named);
checked!(Grace(Duration), Value, grace);
checked!(TypeOverrides(BTreeMap<String, Type>), toml::Table, type_overrides);
checked!(Accepted(Accept), Value, accept);

/// A database's or table's name as Glue stores it. An existing one may hold more than a derived one would.
pub fn name(text: &str) -> Result<String, String> {
    let name = text.to_lowercase();
    let odd = |c: char| c.is_control() || c.is_whitespace() || "`'\"/\\{}$".contains(c);
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(odd) {
        return Err(format!(
            "{text:?} is not a name; use 1 to {MAX_NAME_BYTES} letters, digits and underscores"
        ));
    }
    Ok(name)
}

fn table_prefix(text: &str) -> Result<String, String> {
    match text.len() {
        0 => Ok(String::new()),
        1..=MAX_TABLE_PREFIX_BYTES => name(text),
        _ => Err(format!("a table prefix has at most {MAX_TABLE_PREFIX_BYTES} bytes")),
    }
}

fn catalog_id(value: &Value) -> Result<String, String> {
    let is_account = |text: &str| text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit());
    let id = value.as_str().filter(|id| id.split(':').next().is_some_and(is_account));
    id.map(str::to_owned).ok_or_else(|| "use the 12 digits of the catalog's account, in quotes".to_owned())
}

fn kms_key(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("use a KMS key's ARN, ID or alias");
    }
    Ok(text.to_owned())
}

fn sheet_name(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Err("use the name on the sheet's tab") } else { Ok(text.to_owned()) }
}

pub fn prefix(text: &str) -> Result<S3Path, String> {
    let path = text.parse::<S3Path>().map_err(|error| error.to_string())?.into_folder();
    if text.contains('*') {
        return Err("a prefix takes no wildcard; end it before the `*`, and use `include` or `layout`".into());
    }
    if !path.bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) {
        return Err(format!("{:?} is not a bucket's name", path.bucket));
    }
    if path.key.starts_with('/') || path.key.contains("//") {
        return Err("a prefix cannot hold `//`, which engines read as one slash".into());
    }
    Ok(path)
}

pub fn s3_uri<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(S3Path::deserialize(deserializer)?.into_folder().to_string()))
}

/// `"90 s"` as 90 and `s`.
pub fn split_unit(text: &str) -> Option<(u64, &str)> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim()))
}

fn grace(value: &Value) -> Result<Duration, String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let seconds = match split_unit(&text) {
        Some((seconds, "" | "s" | "sec" | "second" | "seconds")) => Some(seconds),
        Some((minutes, "m" | "min" | "minute" | "minutes")) => minutes.checked_mul(60),
        _ => None,
    };
    seconds.map(Duration::from_secs).filter(|grace| *grace <= MAX_DELETE_GRACE).ok_or_else(|| {
        "use seconds or minutes, such as \"90s\" or \"5m\", up to \"15m\", the longest that SQS delays".into()
    })
}

/// TOML reads an unquoted `address.zip` as a table in a table, which here is a path to a struct field.
fn type_overrides(table: &toml::Table) -> Result<BTreeMap<String, Type>, String> {
    let mut all = BTreeMap::new();
    for (name, value) in table {
        let name = name.to_lowercase();
        let own = match value {
            Value::String(ty) => vec![(name, ty.parse()?)],
            Value::Table(fields) => type_overrides(fields)?
                .into_iter()
                .map(|(field, ty)| (format!("{name}.{field}"), ty))
                .collect(),
            _ => return Err(format!("the type of {name:?} goes in quotes, such as \"string\"")),
        };
        for (name, ty) in own {
            if all.insert(name.clone(), ty).is_some() {
                return Err(format!("{name:?} has two types; names are compared in lower case"));
            }
        }
    }
    Ok(all)
}

fn accept(value: &Value) -> Result<Accept, String> {
    let mut accept = Accept::default();
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        match item.as_str().ok_or("use a list of finding codes, or \"*\"")? {
            "*" => accept.all = true,
            code => accept.codes.push(code.parse::<Code>().map_err(|error| error.to_string())?),
        }
    }
    Ok(accept)
}

/// The name of a file, or the empty text for none.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct MarkerName(pub String);

impl TryFrom<String> for MarkerName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.contains(['/', '*']) {
            Err("use a file's name alone, such as \"_SUCCESS\"")
        } else {
            Ok(Self(name))
        }
    }
}
