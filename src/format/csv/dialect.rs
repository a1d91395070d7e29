//! Weighs what the configuration, the table and the name say of the dialect against the file itself.

use super::{
    delimiter::Search,
    header,
    rows::{Ending, shown},
    survey::Survey,
};
use crate::{
    config::reading::CsvOptions,
    finding::{Code, Finding},
    format::{ReadHint, lines, text::Text},
};

/// The rows under the file's delimiter, with a hold if that is not what the configuration asks for.
pub fn settle<'a>(
    text: &Text,
    head: &'a [u8],
    options: &CsvOptions,
    hint: &ReadHint,
) -> Option<(Survey<'a>, Vec<Finding>)> {
    let ascii = |c: char| u8::try_from(c).ok().filter(|byte| byte.is_ascii() && !b"\0\n\r".contains(byte));
    let (table_delimiter, table_quote, table_columns) = match hint {
        ReadHint::Csv { delimiter, quote, columns, .. } => {
            (ascii(*delimiter), quote.and_then(ascii), &columns[..])
        }
        ReadHint::Columns(columns) => (None, None, &columns[..]),
        _ => (None, None, &[][..]),
    };
    let given = options.delimiter.and_then(ascii);
    let single_allowed = options.allow_single_column == Some(true)
        || options.columns.as_ref().is_some_and(|names| names.len() == 1);
    // Excel reads and writes a first line of `sep=;`.
    let declared = match lines::split_first(head).0 {
        [b's', b'e', b'p', b'=', delimiter] => ascii((*delimiter).into()),
        _ => None,
    };
    let is_configured = single_allowed || options.columns.is_some() || options.header.is_some();
    let stated = given.or(declared);
    let announced = stated.is_some() || is_configured || text.name.is_csv();
    let search = Search {
        text: head,
        ending: if text.whole { Ending::File } else { Ending::Sample },
        quote: options.quote.map(ascii).or(table_quote.filter(|quote| !b"\"'".contains(quote)).map(Some)),
        escapes: options.escape.map(|escape| escape != CsvOptions::NO_ESCAPE),
        expected: stated.or(table_delimiter).or(text.name.delimiter()),
        announced,
        presumed: announced || table_delimiter.is_some() || !table_columns.is_empty(),
    };
    if let Some(survey) = stated.map(|delimiter| search.survey(delimiter))
        && ((survey.width > 1 && survey.regularity() >= 0.3) || single_allowed)
    {
        return Some((survey, Vec::new()));
    }
    // One column of names or times is not to be cut at its spaces or colons.
    let expects_one = single_allowed || table_columns.len() == 1;
    let divides_top = |survey: &Survey| {
        b",\t;|\x01".contains(&survey.dialect.delimiter)
            && survey.rows.iter().take(1).all(|row| row.cells.len() > 1)
    };
    match (search.best(|survey| !expects_one || divides_top(survey)), given) {
        (Some(survey), Some(given)) if survey.dialect.delimiter != given => {
            let (expected, found) = (shown(given), shown(survey.dialect.delimiter));
            let message = format!("The delimiter is {found}, where `csv.delimiter` is {expected}.");
            Some((survey, vec![Finding::new(Code::WRONG_DELIMITER, message).contrasting(expected, found)]))
        }
        (Some(survey), _) => Some((survey, Vec::new())),
        (None, _) if search.presumed => {
            let survey = Survey { width: 1, ..search.survey(search.expected.unwrap_or(b',')) };
            // A file of one column is fine if its header names a column of the table, which may have gained the
            // others since the file was written.
            let names_a_column = survey.rows.first().is_some_and(|row| header::repeats(row, table_columns));
            let mut finding =
                Finding::new(Code::SINGLE_COLUMN, "No delimiter divides the lines into columns.");
            if !table_columns.is_empty() {
                finding = finding
                    .with_fix("Move the file out of the table, or write it with the table's delimiter.");
            }
            Some((survey, Vec::from_iter((!expects_one && !names_a_column).then_some(finding))))
        }
        (None, _) => None,
    }
}
