//! How an engine reads the files under a descriptor.

use std::collections::BTreeMap;

use super::classes::{self, AVRO_LITERAL, CASE_INSENSITIVE, ENCODING, INVALID_AS_NULL, MAPPING};
use crate::{
    config::reading,
    finding::{Code, Finding},
    format::{self, FileFormat, FileSchema, LinePattern, ReadHint, StorageFormat, StoredAs},
    model::{Column, Format, Parameters, StorageDescriptor},
};

#[derive(Clone, Debug, PartialEq)]
pub enum SerDe {
    Parquet {
        by_position: bool,
    },
    Orc {
        by_position: bool,
    },
    Avro {
        literal: Option<String>,
    },
    Csv(CsvSerDe),
    Json(JsonSerDe),
    CloudTrail,
    Log(LinePattern),
    /// A text format that describes its own tables.
    StoredAs(StoredAs),
    /// A SerDe or input format whose behaviour we do not know.
    Other(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct CsvSerDe {
    pub delimiter: char,
    /// Set for OpenCSVSerde; LazySimpleSerDe knows no quotes.
    pub quote: Option<char>,
    pub escape: Option<char>,
    /// How LazySimpleSerDe expects NULL to be written, unless that is `\N`.
    pub null: Option<String>,
    pub skip_lines: u32,
    pub footer_lines: u32,
    pub encoding: Option<String>,
    /// Whether an empty number reads as NULL rather than failing the query.
    pub lenient: bool,
    pub time_formats: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JsonSerDe {
    pub serde: JsonLibrary,
    pub case_sensitive: bool,
    /// From a column or a struct field, at any depth, to its key.
    pub mappings: BTreeMap<String, String>,
    pub dots_as_underscores: bool,
    pub lenient: bool,
    pub time_formats: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JsonLibrary {
    #[default]
    OpenX,
    Hive,
    Ion,
}

/// SerDe parameters as engines see them: the table's own parameters override a descriptor's.
struct Settings<'a> {
    serde: &'a Parameters,
    table: &'a Parameters,
}

impl<'a> Settings<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        self.table.get(key).or_else(|| self.serde.get(key)).map(String::as_str)
    }

    fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default().to_owned()
    }

    fn flag(&self, key: &str, default: bool) -> bool {
        self.get(key).map_or(default, |value| value.trim().eq_ignore_ascii_case("true"))
    }

    fn count(&self, key: &str) -> u32 {
        self.get(key).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    fn character(&self, key: &str) -> Option<char> {
        self.get(key)?.chars().next()
    }

    /// LazySimpleSerDe takes a delimiter either as a character or as its code.
    fn byte(&self, key: &str) -> Option<char> {
        self.get(key)?.parse::<u8>().ok().map(char::from).or_else(|| self.character(key))
    }

    fn lazy_simple(&self) -> CsvSerDe {
        let is_utf8 = |name: &&str| name.replace('-', "").eq_ignore_ascii_case("utf8");
        CsvSerDe {
            delimiter: self
                .byte("field.delim")
                .or_else(|| self.byte("serialization.format"))
                .unwrap_or('\u{1}'),
            quote: None,
            escape: self.byte("escape.delim"),
            null: self.get(classes::NULL_FORMAT).filter(|null| *null != "\\N").map(str::to_owned),
            skip_lines: self.count(classes::SKIP_LINES),
            footer_lines: self.count(classes::FOOTER_LINES),
            encoding: self.get(ENCODING).filter(|name| !is_utf8(name)).map(str::to_owned),
            lenient: true,
            time_formats: self.get("timestamp.formats").is_some(),
        }
    }

    fn open_csv(&self) -> CsvSerDe {
        CsvSerDe {
            delimiter: self.character("separatorChar").unwrap_or(','),
            quote: self.character("quoteChar").or(Some('"')),
            // The SerDe takes a double quote here to mean its default.
            escape: self.character("escapeChar").filter(|&escape| escape != '"').or(Some('\\')),
            null: None,
            encoding: None,
            lenient: self.flag(INVALID_AS_NULL, false),
            time_formats: false,
            ..self.lazy_simple()
        }
    }

    fn stored_as(&self, format: &'static StorageFormat, serde: &str) -> Option<StoredAs> {
        let values: Option<_> =
            format.parameters.iter().map(|key| self.get(key).map(str::to_owned)).collect();
        let has_its_serde = format.classes[2].is_empty() || format.classes[2] == serde;
        has_its_serde.then_some(StoredAs { format, values: values? })
    }

    fn json(&self, serde: JsonLibrary) -> SerDe {
        let time_formats = self.get("timestamp.formats").is_some();
        if serde != JsonLibrary::OpenX {
            return SerDe::Json(JsonSerDe { serde, time_formats, ..JsonSerDe::default() });
        }
        let mappings = (self.serde.iter().chain(self.table))
            .filter_map(|(name, key)| Some((name.strip_prefix(MAPPING)?.to_lowercase(), key.clone())));
        SerDe::Json(JsonSerDe {
            serde,
            case_sensitive: !self.flag(CASE_INSENSITIVE, true),
            mappings: mappings.collect(),
            dots_as_underscores: self.flag("dots.in.keys", false),
            lenient: self.flag(INVALID_AS_NULL, false),
            time_formats,
        })
    }
}

impl SerDe {
    pub fn of(descriptor: &StorageDescriptor, table_parameters: &Parameters) -> Self {
        let settings = Settings { serde: &descriptor.serde_parameters, table: table_parameters };
        if descriptor.input_format == classes::CLOUDTRAIL[0] {
            return Self::CloudTrail;
        }
        // In somebody else's table, a file of any name is a list of paths. In ours, each is a `symlink.txt`, and the
        // pipeline looks at the files that it names.
        if classes::has_symlinks(descriptor) && !table_parameters.contains_key("registrar.record") {
            return Self::Other(descriptor.input_format.clone());
        }
        // Where Hive could not read a table, Spark declares one dummy column and keeps the real schema to itself.
        if let Some(provider) = table_parameters.get(classes::SPARK_PROVIDER)
            && descriptor.columns.iter().all(|column| column.name == "col" && column.ty == "array<string>")
        {
            return Self::Other(format!("Spark's {provider} data source"));
        }
        match descriptor.serde.rsplit('.').next().unwrap_or_default() {
            "ParquetHiveSerDe" => {
                Self::Parquet { by_position: settings.flag(classes::PARQUET_BY_POSITION, false) }
            }
            "OrcSerde" => Self::Orc { by_position: settings.flag(classes::ORC_BY_POSITION, true) },
            "AvroSerDe" => Self::Avro {
                literal: settings.get(AVRO_LITERAL).filter(|text| !text.is_empty()).map(str::to_owned),
            },
            "LazySimpleSerDe" => Self::Csv(settings.lazy_simple()),
            "OpenCSVSerde" => Self::Csv(settings.open_csv()),
            "JsonSerDe" if descriptor.serde == classes::OPENX_JSON[2] => settings.json(JsonLibrary::OpenX),
            "JsonSerDe" => settings.json(JsonLibrary::Hive),
            "IonHiveSerDe" => settings.json(JsonLibrary::Ion),
            "RegexSerDe" => Self::Log(LinePattern::Regex(settings.text("input.regex"))),
            "GrokSerDe" => Self::Log(LinePattern::Grok {
                pattern: settings.text("input.format"),
                custom_patterns: settings.text("input.grokCustomPatterns"),
            }),
            _ => format::storage_formats()
                .find_map(|format| settings.stored_as(format, &descriptor.serde))
                .map_or_else(|| Self::Other(descriptor.serde.clone()), Self::StoredAs),
        }
    }

    /// The SerDe of a new table whose first file this is.
    pub fn for_file(schema: &FileSchema, json: reading::JsonOptions) -> Self {
        match &schema.file_format {
            FileFormat::Parquet => Self::Parquet { by_position: false },
            FileFormat::Orc => Self::Orc { by_position: lacks_names(schema) },
            FileFormat::Avro { .. } => Self::Avro { literal: None },
            FileFormat::Csv(csv) => Self::Csv(CsvSerDe::for_file(csv)),
            FileFormat::Json(_) => Self::Json(match json.serde {
                reading::JsonSerde::OpenX => JsonSerDe { lenient: true, ..JsonSerDe::default() },
                reading::JsonSerde::Ion => JsonSerDe { serde: JsonLibrary::Ion, ..JsonSerDe::default() },
            }),
            FileFormat::CloudTrail => Self::CloudTrail,
            FileFormat::StoredAs(stored) => Self::StoredAs(stored.clone()),
            FileFormat::Log { pattern, .. } => Self::Log(pattern.clone()),
        }
    }

    pub fn format(&self) -> Option<Format> {
        Some(match self {
            Self::Parquet { .. } => Format::Parquet,
            Self::Orc { .. } => Format::Orc,
            Self::Avro { .. } => Format::Avro,
            Self::Csv(_) => Format::Csv,
            Self::Json(_) => Format::Json,
            Self::CloudTrail => Format::CloudTrail,
            Self::StoredAs(stored) => Format::Other(stored.format.name),
            Self::Log(_) => Format::Log,
            Self::Other(_) => return None,
        })
    }

    /// Whether the SerDe is for files of this format, whatever their dialect and columns.
    pub fn is_for(&self, file_format: &FileFormat) -> bool {
        match (self, file_format) {
            (Self::Log(own), FileFormat::Log { pattern, .. }) => own == pattern,
            (Self::StoredAs(own), FileFormat::StoredAs(stored)) => own == stored,
            _ => self.format() == Some(file_format.format()),
        }
    }

    /// What it reads, for a message: "parquet", "lines of its own pattern".
    pub fn describe(&self) -> String {
        match self {
            Self::Other(class) => class.clone(),
            Self::StoredAs(stored) => stored.describe(),
            Self::Log(_) => "lines of its own pattern".to_owned(),
            _ => self.format().map(|format| format.to_string()).unwrap_or_default(),
        }
    }

    /// What every file of a table with this SerDe is told.
    pub fn note(&self) -> Option<Finding> {
        let Self::StoredAs(stored) = self else { return None };
        stored.format.note.map(|(code, message)| Finding::new(code, message))
    }

    /// Whether a single value under an array column is read as an array of one.
    pub fn reads_lone_value_as_array(&self) -> bool {
        matches!(self, Self::StoredAs(stored) if stored.format.lone_value_as_array)
    }

    /// Whether a file's names are compared with the columns as [`crate::schema::names::plain`] spells them.
    pub fn has_plain_names(&self) -> bool {
        matches!(self, Self::StoredAs(stored) if stored.format.plain_names)
    }

    /// Whether values are parsed from text into the type that the column declares, so that any type may be chosen.
    pub fn parses_text(&self) -> bool {
        matches!(self, Self::Csv(_) | Self::Json(_) | Self::StoredAs(_) | Self::Log(_))
    }

    pub fn is_plain_csv(&self) -> bool {
        matches!(self, Self::Csv(CsvSerDe { quote: None, .. }))
    }

    /// Whether a partition's columns pair with the table's by name rather than by position.
    pub fn pairs_by_name(&self) -> bool {
        matches!(self, Self::Parquet { by_position: false } | Self::Orc { by_position: false })
    }

    /// What a sampler should verify before it detects anything.
    pub fn read_hint(&self, columns: &[Column]) -> ReadHint {
        match self {
            &Self::Csv(CsvSerDe { delimiter, quote, escape, skip_lines, footer_lines, .. }) => {
                let columns = columns.iter().map(|column| column.name.clone()).collect();
                ReadHint::Csv {
                    delimiter,
                    quote,
                    escapes: escape == Some('\\'),
                    skip_lines,
                    footer_lines,
                    columns,
                }
            }
            Self::Log(pattern) => ReadHint::Log(pattern.clone()),
            Self::StoredAs(stored) => ReadHint::StoredAs(stored.clone()),
            _ => ReadHint::Nothing,
        }
    }
}

/// Whether this is an ORC file that Hive wrote with `_col0`, `_col1`…, which engines refuse to read by name.
pub fn lacks_names(schema: &FileSchema) -> bool {
    schema.findings.iter().any(|finding| finding.code == Code::UNNAMED_COLUMNS)
}
