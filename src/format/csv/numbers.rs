//! Numbers as people write them.

use super::rows::Row;
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileField, FileType, Kind, Values, lines, scalar},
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

/// For each column, whether most of its first values are numbers, bare or not.
pub fn mostly_numbers(rows: &[Row]) -> Vec<bool> {
    let vote = |cell: &&[u8]| match scalar::classify(cell).kind {
        Kind::Blank => 0,
        Kind::Integer | Kind::Fraction => 1,
        Kind::Text if str::from_utf8(cell).is_ok_and(is_dressed_number) => 1,
        _ => -1,
    };
    let votes = |index| rows.iter().filter_map(|row| row.cells.get(index)).take(16).map(vote).sum::<i32>();
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or_default();
    (0..width).map(|index| votes(index) > 0).collect()
}

/// A note on the first column that is text though most of its values are numbers.
pub fn read_as_text(fields: &[FileField], mostly_numbers: &[bool]) -> Option<Finding> {
    fields.iter().zip(mostly_numbers).enumerate().find_map(|(index, (field, is_numbers))| {
        let (FileType::Text(values), true) = (&field.ty, is_numbers) else { return None };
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

/// ` 12`, `$5`, `12 kg`, `(3.25)`, `3.25-`, or the digits of another script.
fn is_dressed_number(cell: &str) -> bool {
    let signed = cell.trim_start_matches(|c: char| !c.is_alphanumeric());
    let unit = signed.trim_start_matches(|c: char| c.is_numeric() || ".,．".contains(c));
    let number = &signed[..signed.len() - unit.len()];
    let is_number =
        !number.is_ascii() || !matches!(scalar::classify(number.as_bytes()).kind, Kind::Text | Kind::Blank);
    is_number && unit.chars().count() <= MAX_UNIT_CHARS && !unit.contains(char::is_numeric)
}
