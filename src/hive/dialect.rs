//! Which CSV SerDe splits a file's lines into the fields that were written.

use super::CsvSerDe;
use crate::{
    finding::{Code, Finding},
    format::CsvFormat,
};

/// OpenCSVSerde must have an escape character, and drops it from the data. Text never holds DEL.
const UNUSED_ESCAPE: char = '\u{7f}';

impl CsvSerDe {
    pub fn for_file(file: &CsvFormat) -> Self {
        Self {
            delimiter: file.delimiter,
            quote: file.quote,
            escape: file.quote.map(|_| if file.backslash_escapes { '\\' } else { UNUSED_ESCAPE }),
            skip_lines: file.skip_lines,
            encoding: file.encoding.clone(),
            lenient: true,
            time_formats: false,
        }
    }

    /// A reader for the file that keeps what the table has settled.
    pub fn adapted_to(&self, file: &CsvFormat) -> Self {
        let time_formats = self.time_formats && file.quote.is_none();
        Self { skip_lines: self.skip_lines, time_formats, ..Self::for_file(file) }
    }

    pub fn with_quotes(&self) -> Self {
        let (quote, escape) = (Some('"'), Some(UNUSED_ESCAPE));
        Self { quote, escape, encoding: None, lenient: true, time_formats: false, ..self.clone() }
    }

    pub fn splits(&self, file: &CsvFormat) -> Result<(), Finding> {
        let quoting = |quote: Option<char>| {
            quote.map_or("no quoting".to_owned(), |quote| format!("{quote:?} as a quote"))
        };
        let encoding = |name: &Option<String>| format!("the encoding {}", name.as_deref().unwrap_or("UTF-8"));
        let (expected, found) = if self.delimiter != file.delimiter {
            (format!("the delimiter {:?}", self.delimiter), format!("the delimiter {:?}", file.delimiter))
        } else if file.quote.is_some() && self.quote != file.quote {
            (quoting(self.quote), quoting(file.quote))
        } else if file.stray_quote && self.quote == Some('"') {
            (quoting(self.quote), "a quote inside an unquoted field".to_owned())
        } else if file.backslash_escapes && self.escape != Some('\\') {
            ("backslashes kept as they are".to_owned(), "quotes escaped with a backslash".to_owned())
        } else if file.backslash && !file.backslash_escapes && self.escape == Some('\\') {
            ("backslash as an escape".to_owned(), "backslashes in its values".to_owned())
        } else if file.encoding.is_some() && !same_encoding(&self.encoding, &file.encoding) {
            (encoding(&self.encoding), encoding(&file.encoding))
        } else {
            return Ok(());
        };
        let message = format!("The location is read with {expected}, and the file has {found}.");
        Err(Finding::new(Code::DIALECT_CONFLICT, message).contrasting(expected, found))
    }

    pub fn skips(&self, file: &CsvFormat) -> Result<(), Finding> {
        let (expected, found) = (self.skip_lines, file.skip_lines);
        let effect = match expected.cmp(&found) {
            std::cmp::Ordering::Equal => return Ok(()),
            std::cmp::Ordering::Less => "a title or header would be read as a row",
            std::cmp::Ordering::Greater => "rows would be lost",
        };
        let message = format!(
            "The table skips {expected} line(s) and the file has {found} above its data, so {effect}."
        );
        Err(Finding::new(Code::HEADER_LINES, message).contrasting(expected, found))
    }
}

fn same_encoding(a: &Option<String>, b: &Option<String>) -> bool {
    let lookup = |name: &Option<String>| encoding_rs::Encoding::for_label(name.as_ref()?.as_bytes());
    lookup(a) == lookup(b)
}
