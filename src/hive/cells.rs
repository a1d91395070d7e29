//! Which text values a SerDe turns into which types.

use super::{JsonLibrary, SerDe};
use crate::{
    format::{Example, Kind, Values},
    schema::Type,
};

/// Above this a double no longer holds every integer.
const EXACT_IN_DOUBLE: u64 = 1 << 53;
/// Ion reads JSON's `1.5` as a decimal and refuses it as a double. With `1e-05` it is the other way round.
const ION_FRACTION: Type = Type::Decimal { precision: 38, scale: 18 };

/// One reader's abilities.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cells {
    /// An empty or marker value reads as NULL under any scalar type.
    blanks: bool,
    /// `2024-01-31` and `2024-01-31 10:00:00`.
    pub dates: bool,
    iso_times: bool,
    epoch_times: bool,
    numbers_in_strings: bool,
    /// An object or array reads as its text under `string`.
    pub nested_as_text: bool,
    ion: bool,
}

impl Cells {
    pub fn of(reader: &SerDe) -> Self {
        match reader {
            SerDe::Csv(csv) => Self {
                blanks: csv.lenient,
                dates: csv.quote.is_none(),
                iso_times: csv.time_formats,
                epoch_times: csv.quote.is_some(),
                ..Self::default()
            },
            SerDe::Json(json) => {
                let open_x = json.serde == JsonLibrary::OpenX;
                let ion = json.serde == JsonLibrary::Ion;
                Self {
                    blanks: json.lenient,
                    dates: !ion,
                    iso_times: open_x || json.time_formats,
                    epoch_times: open_x,
                    numbers_in_strings: open_x,
                    nested_as_text: open_x,
                    ion,
                }
            }
            SerDe::StoredAs(stored) => Self {
                blanks: true,
                dates: true,
                nested_as_text: stored.format.nested_as_text,
                ..Self::default()
            },
            _ => Self { blanks: true, dates: true, ..Self::default() },
        }
    }

    /// The type of a new column; `None` when the values are no evidence.
    pub fn infer(&self, values: &Values, infer_dates: bool) -> Option<Type> {
        let kinds = || values.examples.iter().map(|example| example.kind).filter(|&kind| kind != Kind::Blank);
        let all = |allowed: &[Kind]| kinds().all(|kind| allowed.contains(&kind));
        kinds().next()?;
        let candidate = if all(&[Kind::Date]) && infer_dates {
            Type::Date
        } else if all(&[Kind::Timestamp, Kind::IsoTimestamp]) && infer_dates {
            Type::Timestamp
        } else if values.in_json_string {
            Type::String
        } else if all(&[Kind::Boolean]) {
            Type::Boolean
        } else if all(&[Kind::Integer]) {
            Type::BigInt
        } else {
            self.fraction_type(values)
        };
        Some(if self.misfit(values, &candidate, false).is_none() { candidate } else { Type::String })
    }

    /// The next wider number type that reads the values, if the column's type has one.
    pub fn widen(&self, values: &Values, declared: &Type, had_big_integers: bool) -> Option<Type> {
        declared.integer_range()?;
        let fraction = (self.ion || !had_big_integers).then(|| self.fraction_type(values));
        [Some(Type::BigInt), fraction]
            .into_iter()
            .flatten()
            .find(|wider| self.misfit(values, wider, false).is_none())
    }

    /// A value that would fail a query or read wrongly. Where a person `chose` a number type, they also chose
    /// to lose leading zeros and precision.
    pub fn misfit<'v>(&self, values: &'v Values, declared: &Type, chosen: bool) -> Option<&'v Example> {
        values.examples.iter().find(|example| !self.reads(example.kind, values, declared, chosen))
    }

    /// Whether a `string` column reads a number as it is written.
    pub fn reads_numbers_as_text(&self) -> bool {
        !self.ion
    }

    pub fn has_big_integers(values: &Values) -> bool {
        values.min.unsigned_abs().max(values.max.unsigned_abs()) > EXACT_IN_DOUBLE
    }

    fn fraction_type(&self, values: &Values) -> Type {
        if self.ion && !values.has_exponent { ION_FRACTION } else { Type::Double }
    }

    fn reads(&self, kind: Kind, values: &Values, declared: &Type, chosen: bool) -> bool {
        // Ion converts nothing: each of its number types is read only by its own Hive types.
        if self.ion && !values.in_json_string {
            match (kind, declared) {
                (Kind::Fraction, Type::Decimal { .. }) if values.has_exponent => return false,
                (Kind::Fraction, Type::Float | Type::Double) if values.has_plain_fraction => return false,
                (Kind::Integer, Type::Float | Type::Double) => return false,
                (Kind::Integer | Kind::Fraction | Kind::Boolean, _) if declared.is_string() => return false,
                _ => {}
            }
        }
        if declared.is_string() || *declared == Type::Binary {
            return kind != Kind::Nested || self.nested_as_text;
        }
        if values.in_json_string && !self.numbers_in_strings {
            return false;
        }
        match (kind, declared) {
            (Kind::Blank, _) => self.blanks && !declared.is_nested(),
            (Kind::Boolean, Type::Boolean) | (Kind::Fraction, Type::Float | Type::Double) => true,
            (Kind::Integer, Type::Float | Type::Double) => chosen || !Self::has_big_integers(values),
            (Kind::Digits, Type::Float | Type::Double) => chosen,
            (Kind::Integer | Kind::Fraction | Kind::Digits, &Type::Decimal { precision, scale }) => {
                (chosen || kind != Kind::Digits)
                    && values.whole_digits <= precision.saturating_sub(scale).max(1)
            }
            (Kind::Integer, Type::Date | Type::Timestamp) => self.epoch_times && chosen,
            (Kind::Integer, _) => declared
                .integer_range()
                .is_some_and(|range| range.contains(&values.min) && range.contains(&values.max)),
            (Kind::Digits, _) => {
                // `01.5` and `12E3` are not whole numbers to a SerDe.
                let is_whole = |digits: &Example| digits.value.bytes().all(|byte| !b".eE".contains(&byte));
                chosen
                    && values.example(kind).is_some_and(is_whole)
                    && declared
                        .integer_range()
                        .is_some_and(|range| u32::from(values.whole_digits) <= range.end().ilog10())
            }
            (Kind::Date, Type::Date) | (Kind::Timestamp, Type::Timestamp) => self.dates,
            (Kind::IsoTimestamp, Type::Timestamp) => self.iso_times,
            _ => false,
        }
    }
}
