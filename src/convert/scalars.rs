//! The values of one scalar column. This is where a value gets the column's type or is refused, and the hot path.

use std::{mem, sync::Arc};

use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Decimal128Array, PrimitiveArray, StringArray,
    types::*,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::ArrowError;

use super::{dates, spelling::Convention, value::Value};
use crate::schema::Type;

/// Above this a double no longer holds every integer.
const EXACT_IN_DOUBLE: f64 = (1u64 << 53) as f64;
const POWERS_OF_TEN: [f64; 15] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
const NANOS_IN_DAY: i128 = 86_400_000_000_000;

pub struct Scalars {
    pub ty: Type,
    /// Whether a person chose the type, and with it to lose leading zeros and precision.
    chosen: bool,
    values: Values,
    /// Whether a timestamp had digits beyond the microsecond.
    pub cut_nanoseconds: bool,
}

enum Values {
    Boolean(Vec<bool>),
    Integer {
        values: Vec<i64>,
        min: i64,
        max: i64,
    },
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal {
        values: Vec<i128>,
        precision: u8,
        scale: u8,
    },
    Date(Vec<i32>),
    /// In microseconds.
    Timestamp(Vec<i64>),
    Bytes {
        ends: Vec<i32>,
        bytes: Vec<u8>,
        max_chars: usize,
    },
}

impl Scalars {
    pub fn new(ty: &Type, chosen: bool) -> Self {
        let bytes = |max_chars| Values::Bytes { ends: vec![0], bytes: Vec::new(), max_chars };
        let values = match (ty, ty.integer_range()) {
            (_, Some(range)) => {
                Values::Integer { values: Vec::new(), min: *range.start(), max: *range.end() }
            }
            (Type::Boolean, _) => Values::Boolean(Vec::new()),
            (Type::Float, _) => Values::Float(Vec::new()),
            (Type::Double, _) => Values::Double(Vec::new()),
            (&Type::Decimal { precision, scale }, _) => {
                Values::Decimal { values: Vec::new(), precision, scale }
            }
            (Type::Date, _) => Values::Date(Vec::new()),
            (Type::Timestamp, _) => Values::Timestamp(Vec::new()),
            // An engine would cut a longer value short.
            (Type::Varchar(length) | Type::Char(length), _) => bytes(*length as usize),
            _ => bytes(usize::MAX),
        };
        Self { ty: ty.clone(), chosen, values, cut_nanoseconds: false }
    }

    /// Whether the column takes text as it stands.
    #[inline]
    pub fn is_text(&self) -> bool {
        matches!(self.values, Values::Bytes { .. })
    }

    /// As [`Self::push_plain`], with a short cut for the values that most cells have.
    #[inline(always)]
    pub fn push_cell(&mut self, text: &str) -> Option<()> {
        match &mut self.values {
            Values::Bytes { ends, bytes, max_chars: usize::MAX } => {
                bytes.extend_from_slice(text.as_bytes());
                ends.push(bytes.len() as i32);
            }
            Values::Integer { values, max: i64::MAX, .. } => match short_number(text) {
                Some((is_negative, digits, 0)) => values.push(if is_negative { -digits } else { digits }),
                _ => return self.push_plain(text),
            },
            Values::Double(values) => match short_number(text) {
                // Both operands are exact, so the quotient is rounded as parsing would round it.
                Some((is_negative, digits, decimals)) => {
                    let value = digits as f64 / POWERS_OF_TEN[decimals];
                    values.push(if is_negative { -value } else { value });
                }
                None => return self.push_plain(text),
            },
            _ => return self.push_plain(text),
        }
        Some(())
    }

    /// Adds a value in its plain spelling. `None` if the type does not hold exactly that value.
    pub fn push_plain(&mut self, text: &str) -> Option<()> {
        match &mut self.values {
            Values::Bytes { ends, bytes, max_chars } => {
                if text.len() > *max_chars && text.chars().count() > *max_chars {
                    return None;
                }
                bytes.extend_from_slice(text.as_bytes());
                ends.push(bytes.len() as i32);
            }
            Values::Boolean(values) => values.push(boolean(text)?),
            Values::Date(_) | Values::Timestamp(_) => return self.push_moment(text),
            _ if !self.chosen && is_code(text) => return None,
            Values::Integer { values, min, max } => {
                // pandas writes `3.0` once a column of integers has a gap.
                let value = text.parse().ok().or_else(|| unscaled(text, 0)?.try_into().ok())?;
                values.push((*min..=*max).contains(&value).then_some(value)?);
            }
            Values::Double(values) => values.push(double(text, self.chosen)?),
            Values::Float(values) => {
                let (value, precise) = (text.parse::<f32>().ok()?, double(text, self.chosen)?);
                let is_close =
                    self.chosen || !precise.is_finite() || value.to_string().parse() == Ok(precise);
                values.push((is_close && value.is_finite() == precise.is_finite()).then_some(value)?);
            }
            Values::Decimal { values, precision, scale } => {
                values.push(within(unscaled(text, *scale)?, *precision)?)
            }
        }
        Some(())
    }

    fn push_moment(&mut self, text: &str) -> Option<()> {
        let nanos = match (text.len(), text.as_bytes().get(4)) {
            // The year comes first, so the convention does not matter.
            (_, Some(b'-')) if text.as_bytes()[..4].iter().all(u8::is_ascii_digit) => {
                let time = dates::parse(text, Convention::American)?.0.and_utc();
                i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos())
            }
            // Seconds or milliseconds since 1970, which the JSON SerDe also takes for a timestamp.
            (10, _) if self.chosen => i128::from(text.parse::<i64>().ok()?) * 1_000_000_000,
            (13, _) if self.chosen => i128::from(text.parse::<i64>().ok()?) * 1_000_000,
            _ => return None,
        };
        self.push(Value::Timestamp(nanos))
    }

    /// Adds a value of any type. `None` if the column's type does not hold exactly that value.
    pub fn push(&mut self, value: Value) -> Option<()> {
        match (&mut self.values, value) {
            (_, Value::Text(text)) => return self.push_plain(text),
            (Values::Bytes { ends, bytes, .. }, Value::Bytes(value)) if self.ty == Type::Binary => {
                bytes.extend_from_slice(value);
                ends.push(bytes.len() as i32);
            }
            (_, Value::Bytes(value)) => return self.push_plain(str::from_utf8(value).ok()?),
            (Values::Boolean(values), Value::Boolean(value)) => values.push(value),
            (Values::Integer { values, min, max }, Value::Integer(value)) => {
                values.push(i64::try_from(value).ok().filter(|value| (*min..=*max).contains(value))?);
            }
            (Values::Float(values), Value::Float(value)) => values.push(value),
            (Values::Double(values), Value::Float(value)) => values.push(value.into()),
            (Values::Double(values), Value::Double(value)) => values.push(value),
            (Values::Double(values), Value::Integer(value)) if value.unsigned_abs() <= 1 << 53 => {
                values.push(value as i64 as f64);
            }
            (Values::Decimal { values, precision, scale }, Value::Decimal { unscaled, scale: found })
                if *scale == found =>
            {
                values.push(within(unscaled, *precision)?);
            }
            (Values::Date(values), Value::Date(days)) => values.push(days),
            (Values::Date(values), Value::Timestamp(nanos)) => {
                values.push(i32::try_from(nanos / NANOS_IN_DAY).ok().filter(|_| nanos % NANOS_IN_DAY == 0)?);
            }
            (Values::Timestamp(values), Value::Timestamp(nanos)) => {
                values.push(nanos.div_euclid(1000).try_into().ok()?);
                self.cut_nanoseconds |= nanos % 1000 != 0;
            }
            _ => return self.push_plain(&value.to_string()),
        }
        Some(())
    }

    /// Drops the values past this length, or adds placeholders for nulls up to it.
    pub fn resize(&mut self, length: usize) {
        match &mut self.values {
            Values::Boolean(values) => values.resize(length, false),
            Values::Integer { values, .. } | Values::Timestamp(values) => values.resize(length, 0),
            Values::Float(values) => values.resize(length, 0.0),
            Values::Double(values) => values.resize(length, 0.0),
            Values::Decimal { values, .. } => values.resize(length, 0),
            Values::Date(values) => values.resize(length, 0),
            Values::Bytes { ends, bytes, .. } => {
                ends.resize(length + 1, bytes.len() as i32);
                bytes.truncate(ends[length] as usize);
            }
        }
    }

    /// Hands over the values, and starts again.
    pub fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        fn array<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>) -> ArrayRef {
            Arc::new(PrimitiveArray::<T>::new(values.into(), nulls))
        }
        Ok(match &mut self.values {
            Values::Boolean(values) => Arc::new(BooleanArray::new(take(values).into(), nulls)),
            Values::Integer { values, .. } => match self.ty {
                Type::TinyInt => {
                    array::<Int8Type>(values.drain(..).map(|value| value as i8).collect(), nulls)
                }
                Type::SmallInt => {
                    array::<Int16Type>(values.drain(..).map(|value| value as i16).collect(), nulls)
                }
                Type::Int => array::<Int32Type>(values.drain(..).map(|value| value as i32).collect(), nulls),
                _ => array::<Int64Type>(take(values), nulls),
            },
            Values::Float(values) => array::<Float32Type>(take(values), nulls),
            Values::Double(values) => array::<Float64Type>(take(values), nulls),
            Values::Decimal { values, precision, scale } => {
                let array = Decimal128Array::new(take(values).into(), nulls);
                Arc::new(array.with_precision_and_scale(*precision, *scale as i8)?)
            }
            Values::Date(values) => array::<Date32Type>(take(values), nulls),
            Values::Timestamp(values) => array::<TimestampMicrosecondType>(take(values), nulls),
            Values::Bytes { ends, bytes, .. } if self.ty == Type::Binary => {
                Arc::new(BinaryArray::try_new(take_offsets(ends), take(bytes).into(), nulls)?)
            }
            Values::Bytes { ends, bytes, .. } => {
                Arc::new(StringArray::try_new(take_offsets(ends), take(bytes).into(), nulls)?)
            }
        })
    }
}

/// Takes the values, and leaves room for about as many.
fn take<T>(values: &mut Vec<T>) -> Vec<T> {
    let mut taken = mem::replace(values, Vec::with_capacity(values.len() + values.len() / 8));
    taken.shrink_to_fit();
    taken
}

pub fn take_offsets(ends: &mut Vec<i32>) -> OffsetBuffer<i32> {
    let offsets = OffsetBuffer::new(take(ends).into());
    ends.push(0);
    offsets
}

/// A number of up to 15 characters with no exponent and no leading zero: whether it is negative, its digits, and
/// how many of them follow the point.
#[inline(always)]
fn short_number(text: &str) -> Option<(bool, i64, usize)> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    if unsigned.len() > POWERS_OF_TEN.len()
        || !matches!(unsigned, [b'1'..=b'9', ..] | [b'0'] | [b'0', b'.', ..])
    {
        return None;
    }
    let (mut digits, mut decimals) = (0, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if decimals.is_none() => decimals = Some(unsigned.len() - at - 1),
            _ => return None,
        }
    }
    Some((unsigned.len() < text.len(), digits, decimals.unwrap_or(0)))
}

/// `007` and `+4930123`, which a number type would change.
#[inline]
fn is_code(text: &str) -> bool {
    matches!(text.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..] | [b'-', b'0', b'0'..=b'9', ..])
}

fn boolean(text: &str) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case("true");
    (is_true || text.eq_ignore_ascii_case("false")).then_some(is_true)
}

#[inline]
fn double(text: &str, may_round_integers: bool) -> Option<f64> {
    let value: f64 = text.parse().ok()?;
    let is_right = match value.abs() {
        ..EXACT_IN_DOUBLE => true,
        // As engines do, only this spelling is read as a value. `nan` is one of the markers for NULL.
        _ if value.is_nan() => text == "NaN",
        // A number that is too large also parses as infinity.
        f64::INFINITY => !text.contains(|c: char| c.is_ascii_digit()),
        _ => may_round_integers || text.contains(['.', 'e', 'E']) || format!("{value:.0}") == text,
    };
    is_right.then_some(value)
}

/// The number times ten to the power of `scale`, if that is an integer.
fn unscaled(text: &str, scale: u8) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.strip_prefix(['-', '+']).unwrap_or(whole);
    if digits.is_empty() && fraction.is_empty() {
        return None;
    }
    let fraction = fraction.trim_end_matches('0');
    let add_digit = |number: i128, c: char| number.checked_mul(10)?.checked_add(c.to_digit(10)?.into());
    let number = digits.chars().chain(fraction.chars()).try_fold(0, add_digit)?;
    let number = if whole.starts_with('-') { -number } else { number };
    let shift = i64::from(scale) + i64::from(exponent.parse::<i16>().ok()?) - fraction.len() as i64;
    let factor = 10i128.checked_pow(shift.unsigned_abs().try_into().ok()?)?;
    if shift >= 0 { number.checked_mul(factor) } else { (number % factor == 0).then(|| number / factor) }
}

fn within(unscaled: i128, precision: u8) -> Option<i128> {
    (unscaled.unsigned_abs() < 10u128.checked_pow(precision.into())?).then_some(unscaled)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::convert::value::shown;

    #[test]
    fn the_short_cut_gives_what_the_full_parser_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for ty in [Type::BigInt, Type::Double] {
            let [mut short, mut full] = [(); 2].map(|()| Scalars::new(&ty, false));
            for _ in 0..50_000 {
                let text: String = (0..random.usize(..18))
                    .map(|_| random.choice("00123456789012345789.-".chars().collect::<Vec<_>>()).unwrap())
                    .collect();
                assert_eq!(short.push_cell(&text), full.push_plain(&text), "{text}");
            }
            assert_eq!(&short.finish(None).unwrap(), &full.finish(None).unwrap());
        }
    }

    #[test]
    fn a_type_takes_only_the_values_that_it_holds_exactly() {
        for (ty, text, expected) in [
            ("bigint", "3.0", Some("3")),
            ("bigint", "1.5e3", Some("1500")),
            ("bigint", "2.75", None),
            ("bigint", "007", None),
            ("bigint", "9223372036854775808", None),
            ("bigint", ".", None),
            ("tinyint", "128", None),
            ("double", "9007199254740993", None),
            ("double", "9007199254740994", Some("9007199254740994.0")),
            ("double", "1e999", None),
            ("double", "-Infinity", Some("-inf")),
            ("float", "0.1", Some("0.1")),
            ("float", "0.123456789", None),
            ("decimal(5,2)", "-0.5", Some("-0.50")),
            ("decimal(5,2)", "1.005", None),
            ("decimal(5,2)", "1000", None),
            ("date", "2024-05-01 00:00:00", Some("2024-05-01")),
            ("date", "2024-05-01 10:00:00", None),
            ("timestamp", "1969-12-31T23:59:59.5-01:00", Some("1970-01-01 00:59:59.500")),
            ("timestamp", "1714557600", None),
            ("varchar(2)", "éé", Some("éé")),
            ("varchar(2)", "abc", None),
            ("boolean", "1", None),
        ] {
            let mut column = Scalars::new(&ty.parse().unwrap(), false);
            let value = column.push_plain(text).and_then(|()| shown(&column.finish(None).unwrap(), 0));
            assert_eq!(value.as_deref(), expected, "{text} as {ty}");
        }
    }
}
