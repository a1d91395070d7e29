//! A `[[classifier]]` entry, checked and compiled as it is deserialised.

use std::sync::Arc;

use serde::Deserialize;

use super::{CsvOptions, Grok, JsonPath};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Classifier {
    pub name: String,
    pub rule: Arc<Rule>,
}

#[derive(Debug)]
pub enum Rule {
    Grok { grok: Arc<Grok>, classification: String },
    Csv(CsvOptions),
    JsonPath(JsonPath),
    XmlRowTag(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    grok: Option<String>,
    custom_patterns: Option<String>,
    classification: Option<String>,
    csv: Option<CsvOptions>,
    json_path: Option<JsonPath>,
    xml_row_tag: Option<String>,
}

impl TryFrom<Entry> for Classifier {
    type Error = String;

    fn try_from(entry: Entry) -> Result<Self, String> {
        let Entry { name, grok, custom_patterns, classification, csv, json_path, xml_row_tag } = entry;
        let refuse = |why: &str| format!("classifier {name:?}: {why}");
        if grok.is_none() && (custom_patterns.is_some() || classification.is_some()) {
            return Err(refuse("`custom_patterns` and `classification` go with `grok`"));
        }
        let rule = match (grok, csv, json_path, xml_row_tag) {
            (Some(pattern), None, None, None) => Rule::Grok {
                grok: Grok::new(&pattern, &custom_patterns.unwrap_or_default())
                    .map(Arc::new)
                    .map_err(|why| refuse(&why))?,
                classification: classification.unwrap_or_else(|| name.clone()),
            },
            (None, Some(options), None, None) => Rule::Csv(options),
            (None, None, Some(path), None) => Rule::JsonPath(path),
            (None, None, None, Some(tag)) if tag.is_empty() || tag.contains(['<', '>', '/', ' ']) => {
                return Err(refuse("`xml_row_tag` is the bare name of an element, such as \"row\""));
            }
            (None, None, None, Some(tag)) => Rule::XmlRowTag(tag),
            _ => return Err(refuse("give exactly one of `grok`, `csv`, `json_path` and `xml_row_tag`")),
        };
        Ok(Self { name, rule: Arc::new(rule) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_named() {
        for (entry, complaint) in [
            ("", "exactly one of"),
            ("json_path = '$'\nxml_row_tag = 'a'", "exactly one of"),
            ("xml_row_tag = '<a>'", "bare name"),
            ("json_path = 'a.b'", "not a JSON path"),
            ("json_path = '$'\nclassification = 'a'", "go with `grok`"),
            ("grok = '%{NOPE:a}'", "NOPE"),
            ("grok = '%{INT:a:huge}'", "byte, short, int"),
            ("grok = '%{INT}'", "names no field"),
            ("grok = '(%{INT:a}'", "not a regular expression"),
            ("grok = '%{A:a}'\ncustom_patterns = 'A %{A}%{A}'", "itself"),
            ("grok = '%{A:a}'\ncustom_patterns = 'A'", "a name, a space and a pattern"),
            ("csv = { delimiter = '||' }", "one ASCII character"),
            ("csv = { quote = 'ab' }", "one character"),
            ("csv = { escape = '^' }", "a backslash"),
            ("csv = { footer_lines = 101 }", "at most 100"),
            ("csv = { columns = [] }", "a name for each"),
            ("csv = { encoding = 'utf-16' }", "windows-1252"),
            ("csv = { separator = ',' }", "delimiter"),
        ] {
            let error = toml::from_str::<Classifier>(&format!("name = 'c'\n{entry}")).unwrap_err();
            assert!(error.to_string().contains(complaint), "{entry}: {error}");
        }
    }
}
