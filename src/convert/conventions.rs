//! Finds out how a file writes its numbers and dates.
//!
//! `1,234` is 1234 or 1.234, and `05/06/2024` is in May or in June. One value such as `2,5` or `13/06/2024`
//! settles its column. A column without such a value follows the other columns of its file, if they agree.
//! Otherwise it stays text. This takes a pass of its own, which a file of plain values is spared.

use std::io::{self, Read};

use jiter::{Jiter, JiterError, Peek};

use super::{
    Error, ScannedField,
    spelling::{Convention, Spelling, respell},
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileFormat, FileType, Kind, Row, RowKind, RowSink, TextFile, Values, scalar::classify},
};

const CONVENTIONS: [Convention; 2] = [Convention::American, Convention::European];
const DATES: [Kind; 3] = [Kind::Date, Kind::Timestamp, Kind::IsoTimestamp];
const MAX_DOUBTS: usize = 5;

#[derive(Clone, Copy)]
pub struct Wanted {
    /// Whether any column can have a date or timestamp type.
    pub dates: bool,
    /// Whether the file's numbers are known to be plain, as in a workbook, whatever its text cells hold.
    pub has_decimal_points: bool,
}

pub struct Settled {
    pub fields: Vec<ScannedField>,
    /// One for each field.
    pub spellings: Vec<Spelling>,
    pub doubts: Vec<Finding>,
}

pub fn settle<R: Read>(
    file: &TextFile,
    wanted: Wanted,
    open: impl FnOnce() -> Result<R, Error>,
) -> Result<Settled, Error> {
    let mut fields: Vec<_> =
        file.schema.fields.iter().map(|field| ScannedField::new(&field.name, field.ty.clone())).collect();
    let mut spellings = vec![Spelling::Plain; fields.len()];
    let mut doubts = Vec::new();
    let mut candidates = candidates(&fields, &file.schema.file_format, wanted);
    if candidates.0.is_empty() {
        return Ok(Settled { fields, spellings, doubts });
    }
    file.read_rows(open()?, &mut candidates)?;
    let of_numbers = match wanted.has_decimal_points {
        true => Some(Convention::American),
        false => agreed(candidates.evidence(false).chain(plain_evidence(&fields, &candidates))),
    };
    let of_dates = agreed(candidates.evidence(true));
    for candidate in candidates.0 {
        let field = &mut fields[candidate.position];
        let of_file = if candidate.has_dates() { of_dates } else { of_numbers };
        let convention = match (candidate.only_readable_as, &candidate.ambiguous) {
            ([true, true], _) => None,
            ([false, false], Some(_)) => of_file,
            ([_, false], _) => Some(Convention::American),
            ([false, true], _) => Some(Convention::European),
        };
        let FileType::Text(values) = &mut field.ty else { continue };
        let is_plain = !values.has(Kind::Text) && !values.has(Kind::FormattedNumber);
        match convention {
            None | Some(Convention::American) if is_plain => {}
            Some(convention) => {
                let [american, european] = candidate.values;
                *values = if convention == Convention::American { american } else { european };
                spellings[candidate.position] = Spelling::Settled(convention);
            }
            None => {
                spellings[candidate.position] = Spelling::Unsettled;
                doubts.extend(candidate.doubt().filter(|_| doubts.len() < MAX_DOUBTS));
            }
        }
    }
    Ok(Settled { fields, spellings, doubts })
}

/// The columns to read again. Of each kind of value the first is known, and in a column of numbers or dates even
/// the first that looked like text must be one.
fn candidates(fields: &[ScannedField], format: &FileFormat, wanted: Wanted) -> Candidates {
    // In JSON a string is a string, whatever its characters.
    let numbers = !matches!(format, FileFormat::Json(_));
    let is_wanted = |text: &str| {
        let mut plain = String::new();
        let is_read = CONVENTIONS.iter().any(|convention| respell(text, *convention, &mut plain));
        is_read && if DATES.contains(&classify(plain.as_bytes()).kind) { wanted.dates } else { numbers }
    };
    let is_spelled = |values: &Values| {
        (numbers && values.has(Kind::FormattedNumber))
            || values.example(Kind::Text).is_some_and(|example| is_wanted(&example.value))
    };
    let columns =
        || fields.iter().enumerate().filter_map(|(at, field)| Some((at, field, text_values(field)?)));
    let any_numbers = numbers && columns().any(|(.., values)| is_spelled(values));
    let could_be_grouped = |values: &Values| {
        any_numbers && values.has(Kind::Fraction) && values.whole_digits <= 3 && values.fraction_digits == 3
    };
    let chosen = columns()
        .filter(|(.., values)| !values.has(Kind::Nested) && (is_spelled(values) || could_be_grouped(values)));
    let candidate = |(position, field, _): (usize, &ScannedField, _)| Candidate {
        position,
        name: field.name.clone(),
        ..Candidate::default()
    };
    Candidates(chosen.map(candidate).collect())
}

fn text_values(field: &ScannedField) -> Option<&Values> {
    if let FileType::Text(values) = &field.ty { Some(values) } else { None }
}

/// A column of plain fractions such as `2.5` shows that the file has decimal points.
fn plain_evidence(fields: &[ScannedField], candidates: &Candidates) -> Option<Convention> {
    let is_candidate = |at| candidates.0.binary_search_by_key(&at, |candidate| candidate.position).is_ok();
    let mut others = fields
        .iter()
        .enumerate()
        .filter(|(at, _)| !is_candidate(*at))
        .filter_map(|(_, field)| text_values(field));
    others.any(|values| values.has(Kind::Fraction) && !values.has(Kind::Text)).then_some(Convention::American)
}

fn agreed(mut evidence: impl Iterator<Item = Convention>) -> Option<Convention> {
    let first = evidence.next()?;
    evidence.all(|other| other == first).then_some(first)
}

/// One column, read under both conventions.
#[derive(Default)]
struct Candidate {
    position: usize,
    name: String,
    values: [Values; 2],
    plain: [String; 2],
    /// For each convention, whether some value can be read only under it.
    only_readable_as: [bool; 2],
    /// The first value that each convention reads differently, and its line.
    ambiguous: Option<(String, u64)>,
    has_words: bool,
}

impl Candidate {
    fn observe(&mut self, cell: &str, line: u64) {
        let is_read = [0, 1].map(|at| respell(cell, CONVENTIONS[at], &mut self.plain[at]));
        for (at, values) in self.values.iter_mut().enumerate() {
            match is_read[at] {
                true => _ = values.observe(self.plain[at].as_bytes(), Some(line)),
                false => values.record(Kind::Text, cell.as_bytes(), Some(line)),
            }
        }
        match is_read {
            [true, true] if self.ambiguous.is_none() && self.plain[0] != self.plain[1] => {
                self.ambiguous = Some((cell.to_owned(), line));
            }
            [true, true] => {}
            [false, false] => self.has_words = true,
            [is_american, _] => self.only_readable_as[usize::from(!is_american)] = true,
        }
    }

    fn has_dates(&self) -> bool {
        self.values.iter().any(|values| DATES.iter().any(|kind| values.has(*kind)))
    }

    fn doubt(&self) -> Option<Finding> {
        let name = if self.name.is_empty() { (self.position + 1).to_string() } else { quoted(&self.name) };
        let ways = match self.has_dates() {
            true => "the day first or the month first",
            false => "a decimal comma or a decimal point",
        };
        let (message, line) = match (self.only_readable_as, &self.ambiguous) {
            _ if self.has_words => return None,
            ([false, false], Some((value, line))) => (
                format!(
                    "Column {name} has {}, and the file does not show whether that has {ways}.",
                    quoted(value)
                ),
                Some(*line),
            ),
            _ => (format!("The values of column {name} do not agree on {ways}."), None),
        };
        Some(Finding::new(Code::AMBIGUOUS_VALUES, message).in_column(&self.name).at_line(line))
    }
}

/// In the order of their positions.
struct Candidates(Vec<Candidate>);

impl Candidates {
    /// The conventions that the columns of dates, or those of numbers, prove.
    fn evidence(&self, of_dates: bool) -> impl Iterator<Item = Convention> {
        let columns = self.0.iter().filter(move |column| !column.has_words && column.has_dates() == of_dates);
        columns.flat_map(|column| {
            [0, 1].into_iter().filter(|at| column.only_readable_as[*at]).map(|at| CONVENTIONS[at])
        })
    }

    fn observe_json(&mut self, json: &str, line: u64) -> Result<(), JiterError> {
        let mut jiter = Jiter::new(json.as_bytes()).with_allow_inf_nan();
        let mut next = jiter.next_object()?;
        while let Some(key) = next {
            match (self.0.iter_mut().find(|candidate| candidate.name == key), jiter.peek()?) {
                (Some(candidate), Peek::String) => candidate.observe(jiter.known_str()?, line),
                (Some(candidate), peek) if peek != Peek::Null => {
                    jiter.known_skip(peek)?;
                    // A number or a boolean among dates makes the column text.
                    candidate.observe("not a string", line);
                }
                (_, peek) => jiter.known_skip(peek)?,
            }
            next = jiter.next_key()?;
        }
        Ok(())
    }
}

impl RowSink for Candidates {
    fn row(&mut self, row: &Row) -> io::Result<()> {
        match row.kind {
            RowKind::Cells(cells) => {
                for candidate in &mut self.0 {
                    if let Some(Some(cell)) = cells.get(candidate.position) {
                        candidate.observe(cell, row.line);
                    }
                }
            }
            // A record with an invalid escape is rejected when the copy is written.
            RowKind::Json(json) => _ = self.observe_json(json, row.line),
            RowKind::Skipped(_) | RowKind::Rejected(_) => {}
        }
        Ok(())
    }
}
