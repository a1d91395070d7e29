//! The `csv` table of a source or a classifier.

use encoding_rs::Encoding;
use serde::{Deserialize, Deserializer, de::Error};

/// What is absent is detected.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CsvOptions {
    pub header: Option<HeaderOption>,
    #[serde(deserialize_with = "delimiter")]
    pub delimiter: Option<char>,
    /// [`Self::NEVER_QUOTED`] for `quote = ""`.
    #[serde(deserialize_with = "quote")]
    pub quote: Option<char>,
    /// A backslash, or [`Self::NO_ESCAPE`] for `escape = ""`.
    #[serde(deserialize_with = "escape")]
    pub escape: Option<char>,
    /// How many lines at the end of every file are not data. With 0, no last row is taken for a total or a trailer.
    #[serde(deserialize_with = "footer_lines")]
    pub footer_lines: Option<u32>,
    #[serde(deserialize_with = "columns")]
    pub columns: Option<Vec<String>>,
    #[serde(deserialize_with = "encoding")]
    pub encoding: Option<String>,
    pub allow_single_column: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HeaderOption {
    Auto,
    Present,
    Absent,
}

impl CsvOptions {
    pub const NEVER_QUOTED: char = '\0';
    pub const NO_ESCAPE: char = '\0';

    /// Fills what is absent from a source with a shorter prefix, or from a preset.
    pub fn or(self, inherited: &Self) -> Self {
        Self {
            header: self.header.or(inherited.header),
            delimiter: self.delimiter.or(inherited.delimiter),
            quote: self.quote.or(inherited.quote),
            escape: self.escape.or(inherited.escape),
            footer_lines: self.footer_lines.or(inherited.footer_lines),
            columns: self.columns.or_else(|| inherited.columns.clone()),
            encoding: self.encoding.or_else(|| inherited.encoding.clone()),
            allow_single_column: self.allow_single_column.or(inherited.allow_single_column),
        }
    }

    /// The configured encoding.
    pub fn charset(&self) -> Option<Charset> {
        charset(self.encoding.as_deref()?)
    }
}

/// An encoding, with the name that a SerDe knows it by.
#[derive(Clone, Copy, Debug)]
pub struct Charset {
    pub encoding: &'static Encoding,
    pub java_name: &'static str,
}

/// Engines split lines before they decode them, so an encoding must leave ASCII as it is.
fn charset(label: &str) -> Option<Charset> {
    let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())?;
    let java_name = match encoding.name() {
        "macintosh" => "x-MacRoman",
        "x-mac-cyrillic" => "x-MacCyrillic",
        "Shift_JIS" => "windows-31j",
        "ISO-8859-8-I" | "ISO-8859-10" | "ISO-8859-14" | "x-user-defined" => return None,
        name => name,
    };
    Some(Charset { encoding, java_name })
}

fn delimiter<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<char>, D::Error> {
    match String::deserialize(deserializer)?.as_bytes() {
        &[byte] if !b"\0\n\r\"".contains(&byte) => Ok(Some(byte.into())),
        _ => Err(Error::custom(
            r#"a delimiter is one ASCII character other than a line end or a double quote, such as ",", ";", "|", " ", "\t" or "\u0001""#,
        )),
    }
}

fn quote<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<char>, D::Error> {
    match String::deserialize(deserializer)?.as_bytes() {
        [] => Ok(Some(CsvOptions::NEVER_QUOTED)),
        &[byte] if byte.is_ascii_punctuation() && !b",;\\".contains(&byte) => Ok(Some(byte.into())),
        _ => Err(Error::custom(
            r#"a quote is one character, such as '"' or "'", or "" for files that quote nothing"#,
        )),
    }
}

fn escape<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<char>, D::Error> {
    match String::deserialize(deserializer)?.as_str() {
        "" => Ok(Some(CsvOptions::NO_ESCAPE)),
        "\\" => Ok(Some('\\')),
        _ => Err(Error::custom(
            r#"the escape is a backslash, written '\', or "" for files whose backslashes are text"#,
        )),
    }
}

fn footer_lines<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    // Hive's default limit, `hive.file.max.footer`.
    const MAX: u32 = 100;
    match u32::deserialize(deserializer)? {
        count @ ..=MAX => Ok(Some(count)),
        _ => Err(Error::custom(format!("a footer has at most {MAX} lines"))),
    }
}

fn columns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    if names.is_empty() || names.iter().any(|name| name.trim().is_empty()) {
        return Err(Error::custom("`columns` needs a name for each column"));
    }
    Ok(Some(names))
}

fn encoding<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let label = String::deserialize(deserializer)?;
    match charset(&label) {
        Some(_) => Ok(Some(label)),
        None => Err(Error::custom(format!(
            "{label:?} is not an encoding that Athena can read; use one such as \"utf-8\", \"windows-1252\", \
             \"iso-8859-2\", \"shift_jis\" or \"gbk\""
        ))),
    }
}
