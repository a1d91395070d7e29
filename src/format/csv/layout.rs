//! Reads the rows of a file whose dialect and header are settled.

use super::{
    body::Body,
    numbers,
    rows::{Dialect, Row},
    shown, window,
};
use crate::{
    finding::{Code, Finding},
    format::{
        CsvFormat, FileField, FileFormat, FileType, Kind, Values,
        chain::{Recognised, Stop, too_many_fields},
        lines,
        text::Text,
    },
    schema::MAX_FIELDS,
};

pub struct Layout<'a> {
    pub dialect: Dialect,
    pub skip_lines: u64,
    pub header: Option<&'a Row<'a>>,
    pub names: Vec<String>,
    pub width: usize,
}

impl Layout<'_> {
    pub fn read(self, text: &Text) -> Result<Recognised, Stop> {
        if self.width > MAX_FIELDS {
            return Err(too_many_fields().into());
        }
        let data =
            (0..self.skip_lines).fold(text.head_lines()?.as_bytes(), |rest, _| lines::split_first(rest).1);
        let mut body = self.body(text, data, self.dialect);
        let holds_quote = body.quoting.stray > 0;
        // The first `\"` may come long after the rows that settled the dialect.
        if body.misuses_quotes() && body.backslash && !self.dialect.backslash_escapes {
            let escaped = self.body(text, data, Dialect { backslash_escapes: true, ..self.dialect });
            if !escaped.misuses_quotes() {
                body = escaped;
            }
        }
        if body.quotes_are_text() {
            body = self.body(text, data, Dialect::new(self.dialect.delimiter, None));
        }
        body.finish(&self.names);
        numbers::mark_thousands_points(&mut body.columns, self.dialect.delimiter);
        let Body { dialect, quoting, backslash, rows, misfits, mut findings, columns, .. } = body;
        if dialect.aligned {
            let message =
                "The columns are aligned with runs of spaces, and Athena starts a new column at each space.";
            findings.0.insert(
                0,
                Finding::new(Code::RAGGED_ROW, message).with_fix("Put one delimiter between values."),
            );
        }
        let quote_if = |used: bool| self.dialect.quote.filter(|_| used).map(char::from);
        let file_format = CsvFormat {
            delimiter: dialect.delimiter.into(),
            quote: quote_if(quoting.quoted > 0),
            header_quote: quote_if(
                quoting.quoted == 0 && self.header.is_some_and(|row| row.quoting.quoted > 0),
            ),
            stray_quote: match self.dialect.quote {
                Some(b'"') if dialect.quote.is_some() => quoting.stray > 0,
                Some(b'"') => holds_quote,
                _ => data.contains(&b'"') || text.windows.iter().any(|window| window.contains('"')),
            },
            backslash,
            backslash_escapes: dialect.backslash_escapes,
            header: self.header.is_some(),
            skip_lines: self.skip_lines.try_into().unwrap_or(u32::MAX),
            named: !self.names.is_empty(),
            encoding: None,
        };
        let fitting = rows.saturating_sub(misfits);
        Ok(Recognised {
            file_format: FileFormat::Csv(file_format),
            fields: self.fields(columns),
            findings: findings.0,
            certainty: if misfits == 0 { 1.0 } else { fitting as f64 / rows.max(1) as f64 },
            reason: format!(
                "{} divides {fitting} of {rows} rows into {} columns",
                shown(dialect.delimiter),
                self.width
            ),
        })
    }

    fn body(&self, text: &Text, data: &[u8], dialect: Dialect) -> Body<'_> {
        let mut body = Body::new(dialect, self.width, self.header.map_or(&[], |row| &row.cells));
        body.scan(data, Some(self.skip_lines + 1), text.whole);
        for (index, window) in text.windows.iter().enumerate() {
            let reaches_end = index + 1 == text.windows.len();
            body.scan(
                window::rows_of(window.as_bytes(), dialect, self.width, reaches_end),
                None,
                reaches_end,
            );
        }
        body
    }

    fn fields(&self, mut columns: Vec<Values>) -> Vec<FileField> {
        let name = |index: usize| self.names.get(index).map_or("", String::as_str);
        // A delimiter at the end of every line makes no column.
        let is_real = |(index, column): (usize, &Values)| {
            self.header.is_none()
                || !name(index).trim().is_empty()
                || column.examples.iter().any(|example| example.kind != Kind::Blank)
        };
        let with_values = columns.iter().enumerate().rposition(is_real);
        let with_names = self.names.iter().rposition(|name| !name.trim().is_empty());
        columns.resize_with(with_values.max(with_names).map_or(1, |last| last + 1), Values::default);
        let field = |(index, values)| FileField { name: name(index).to_owned(), ty: FileType::Text(values) };
        columns.into_iter().enumerate().map(field).collect()
    }
}
