//! Numbers as people write them.

use super::rows::Row;
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileField, FileType, Kind, Values, codes, lines, scalar},
};

/// Longest unit or currency beside a number, in characters.
const MAX_UNIT_CHARS: usize = 4;

/// `1.400` is fourteen hundred in a file with decimal commas, and an engine would read it as 1.4.
pub fn mark_thousands_points(columns: &mut [Values], delimiter: u8) {
    let has_decimal_comma = |column: &Values| {
        let number = column.example(Kind::FormattedNumber).and_then(|example| example.value.rsplit_once(','));
        number.is_some_and(|(whole, rest)| !rest.contains('.') && (rest.len() != 3 || whole.contains('.')))
    };
    let decimal_commas = columns.iter().any(has_decimal_comma);
    for column in columns.iter_mut().filter(|column| column.whole_digits <= 3 && column.fraction_digits == 3)
    {
        let has_integers = column.has(Kind::Integer);
        let Some(index) = column.examples.iter().position(|example| example.kind == Kind::Fraction) else {
            continue;
        };
        let value = column.examples[index].value.trim_start_matches('-');
        let could_be_grouped =
            !value.starts_with(['0', '.']) && value.rfind('.').is_some_and(|at| at + 4 == value.len());
        // A program that writes three as `3`, and not as `3.000`, would write 1.4 without zeros too.
        let is_padded = delimiter == b';' && has_integers && value.ends_with('0');
        if could_be_grouped && (decimal_commas || is_padded) {
            let example = column.examples.remove(index);
            column.record(Kind::FormattedNumber, example.value.as_bytes(), example.line);
        }
    }
}

/// What a column's first values show, beyond their kinds.
#[derive(Clone, Debug)]
pub struct FirstValues {
    /// Whether most are numbers, bare or not. Only a new table is told if they end up as text.
    is_numbers: bool,
    pub has_twins: bool,
}

pub fn first_values(rows: &[Row], is_new_table: bool) -> Vec<FirstValues> {
    let vote = |cell: &[u8]| match scalar::classify(cell).kind {
        Kind::Blank => 0,
        Kind::Integer | Kind::Fraction => 1,
        Kind::Text if str::from_utf8(cell).is_ok_and(is_dressed_number) => 1,
        _ => -1,
    };
    let column = |index| {
        let cells = || rows.iter().filter_map(move |row| row.cells.get(index).copied());
        let is_numbers = is_new_table && cells().take(16).map(vote).sum::<i32>() > 0;
        FirstValues { is_numbers, has_twins: codes::has_twins(cells()) }
    };
    (0..rows.iter().map(|row| row.cells.len()).max().unwrap_or_default()).map(column).collect()
}

/// Text among numbers, or a number among text.
pub fn is_foreign(kind: Kind, column: &Values) -> bool {
    let mut kinds =
        column.examples.iter().map(|example| example.kind).filter(|&kind| kind != Kind::Blank).peekable();
    kind != Kind::Blank
        && kinds.peek().is_some()
        && kinds.all(|other| (other == Kind::Text) != (kind == Kind::Text))
}

/// A note on the first column that is text though most of its values are numbers.
pub fn read_as_text(fields: &[FileField], first_values: &[FirstValues]) -> Option<Finding> {
    fields.iter().zip(first_values).enumerate().find_map(|(index, (field, first))| {
        let (FileType::Text(values), true) = (&field.ty, first.is_numbers) else { return None };
        let (example, name) = (values.example(Kind::Text)?, label(Some(&field.name), index));
        let predicate = format!(
            "has {} in column {}, which makes its numbers text",
            quoted(&example.value),
            quoted(&name)
        );
        Some(lines::finding(Code::NUMBERS_AS_TEXT, example.line, predicate).in_column(name))
    })
}

/// How a finding names a column.
pub fn label(name: Option<&String>, index: usize) -> String {
    match name {
        Some(name) if !name.is_empty() => name.clone(),
        _ => (index + 1).to_string(),
    }
}

/// ` 12`, `$5`, `12 kg`, `(3.25)`, `3.25-`, or the digits of another script. Not a code such as `00M` or `12A`.
fn is_dressed_number(cell: &str) -> bool {
    let signed = cell.trim_start_matches(|c: char| !c.is_alphanumeric());
    let unit = signed.trim_start_matches(|c: char| c.is_numeric() || ".,．".contains(c));
    let number = &signed[..signed.len() - unit.len()];
    let is_number = !number.is_ascii()
        || matches!(
            scalar::classify(number.as_bytes()).kind,
            Kind::Integer | Kind::Fraction | Kind::FormattedNumber
        );
    let is_code = number.bytes().all(|byte| byte.is_ascii_digit())
        && !unit.is_empty()
        && unit.bytes().all(|byte| byte.is_ascii_uppercase())
        && !["K", "M", "KB", "MB", "GB", "TB", "EUR", "USD"].contains(&unit);
    is_number && !is_code && unit.chars().count() <= MAX_UNIT_CHARS && !unit.contains(char::is_numeric)
}
