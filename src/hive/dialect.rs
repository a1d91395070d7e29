//! Which CSV SerDe splits a file's lines into the fields that were written.

use super::CsvSerDe;
use crate::{
    finding::{Code, Finding},
    format::CsvFormat,
};

/// OpenCSVSerde must have an escape character, and drops it from the data. Text never holds DEL.
const UNUSED_ESCAPE: char = '\u{7f}';

const USUAL_NULL: &str = "\\N";

impl CsvSerDe {
    pub fn for_file(file: &CsvFormat) -> Self {
        Self {
            delimiter: file.delimiter,
            quote: file.quote,
            escape: if file.backslash_escapes { Some('\\') } else { file.quote.map(|_| UNUSED_ESCAPE) },
            null: file.null.filter(|null| *null != USUAL_NULL).map(str::to_owned),
            footer_lines: file.footer_lines,
            skip_lines: file.skip_lines,
            encoding: file.encoding.clone(),
            lenient: true,
            time_formats: false,
        }
    }

    /// A SerDe for the file that keeps what holds for the whole table.
    pub fn adapted_to(&self, file: &CsvFormat) -> Self {
        let time_formats = self.time_formats && file.quote.is_none();
        Self {
            skip_lines: self.skip_lines,
            footer_lines: self.footer_lines,
            time_formats,
            ..Self::for_file(file)
        }
    }

    /// The same table under OpenCSVSerde.
    pub fn with_quotes(&self) -> Self {
        let (quote, escape) = (Some('"'), Some(UNUSED_ESCAPE));
        Self { quote, escape, null: None, encoding: None, lenient: true, time_formats: false, ..self.clone() }
    }

    /// Whether the SerDe cuts the file's lines into the values that were written.
    pub fn splits(&self, file: &CsvFormat) -> Result<(), Finding> {
        let quoting = |quote: Option<char>| {
            quote.map_or("no quoting".to_owned(), |quote| format!("{quote:?} as a quote"))
        };
        let encoding = |name: &Option<String>| format!("the encoding {}", name.as_deref().unwrap_or("UTF-8"));
        // The two SerDes undo different escapes.
        let (escapes, is_same_serde) =
            (self.escape == Some('\\'), self.quote.is_some() == file.quote.is_some());
        let null = self.null.as_deref().unwrap_or(USUAL_NULL);
        let (expected, found) = if self.delimiter != file.delimiter {
            (format!("the delimiter {:?}", self.delimiter), format!("the delimiter {:?}", file.delimiter))
        } else if file.quote.is_some() && self.quote != file.quote {
            (quoting(self.quote), quoting(file.quote))
        } else if file.stray_quote && self.quote == Some('"') {
            (quoting(self.quote), "a quote inside an unquoted field".to_owned())
        } else if file.backslash_escapes && file.backslash && !(escapes && is_same_serde) {
            let escaped = if file.quote.is_some() { "quotes" } else { "values" };
            let own = if escapes { "escapes inside quotes" } else { "backslashes kept as they are" };
            (own.to_owned(), format!("{escaped} escaped with a backslash"))
        } else if file.backslash
            && !file.backslash_escapes
            && escapes
            && !(file.reads_with_escapes && is_same_serde)
        {
            ("backslash as an escape".to_owned(), "backslashes in its values".to_owned())
        } else if let Some(written) =
            file.null.filter(|written| escapes && self.quote.is_none() && *written != null)
        {
            (format!("{null} for NULL"), format!("{written} for NULL"))
        } else if file.encoding.is_some() && !same_encoding(&self.encoding, &file.encoding) {
            (encoding(&self.encoding), encoding(&file.encoding))
        } else {
            return Ok(());
        };
        let message = format!("The location is read with {expected}, and the file has {found}.");
        Err(Finding::new(Code::DIALECT_CONFLICT, message).contrasting(expected, found))
    }

    /// Whether the SerDe skips exactly the lines that are not data.
    pub fn skips(&self, file: &CsvFormat) -> Result<(), Finding> {
        if self.footer_lines != file.footer_lines {
            let (expected, found) = (self.footer_lines, file.footer_lines);
            let message = format!(
                "The table skips {expected} line(s) at the end of a file, and `csv.footer_lines` is {found}."
            );
            return Err(Finding::new(Code::FOOTER_LINES, message).contrasting(expected, found));
        }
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
