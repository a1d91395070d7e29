//! The kind of one value in a text file. This is the hot loop of inference.

use chrono::NaiveDate;

use super::digits;

/// Numbers past this power of ten do not fit a double.
const MAX_EXPONENT: i64 = 308;
/// By the month's number. They spare nearly every date the calendar's slower check.
const USUAL_DAYS: [u32; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An empty string, or a null marker such as `NULL`, `\N`, `N/A` or `-`. JSON's own null is not recorded.
    Blank,
    /// `true` or `false` in any case.
    Boolean,
    /// Fits 64 bits and has no leading zero or plus sign.
    Integer,
    /// A number with a point or an exponent.
    Fraction,
    /// Digits that must stay text: a leading zero or plus sign, too many for 64 bits, or a code such as `12E3`.
    Digits,
    /// A number with a decimal comma or thousands separators.
    FormattedNumber,
    /// `2024-01-31`.
    Date,
    /// `2024-01-31 10:00:00`, with an optional fraction.
    Timestamp,
    /// ISO 8601 with `T`, and an optional `Z` or offset.
    IsoTimestamp,
    Text,
    /// A JSON object or array in a column that also holds scalars, or objects in one that also holds arrays.
    Nested,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scalar {
    pub kind: Kind,
    /// Zero unless the kind is [`Kind::Integer`].
    pub integer: i64,
    pub whole_digits: u8,
    pub fraction_digits: u8,
}

impl Scalar {
    fn of(kind: Kind) -> Self {
        Self { kind, integer: 0, whole_digits: 0, fraction_digits: 0 }
    }

    fn number(kind: Kind, whole_digits: i64, fraction_digits: i64) -> Self {
        let [whole_digits, fraction_digits] = [whole_digits, fraction_digits].map(|n| n.clamp(0, 255) as u8);
        Self { kind, integer: 0, whole_digits, fraction_digits }
    }
}

#[inline(always)]
pub fn classify(value: &[u8]) -> Scalar {
    match value {
        [b'0'..=b'9' | b'.', ..] => number(value, value),
        [b'-' | b'+', unsigned @ ..] if matches!(unsigned, [b'0'..=b'9' | b'.', ..]) => {
            number(value, unsigned)
        }
        _ => Scalar::of(word(value)),
    }
}

#[inline]
fn word(value: &[u8]) -> Kind {
    if value.len() > "-Infinity".len() && value[0] != b' ' {
        return Kind::Text;
    }
    match value.first().map(|byte| byte | 0x20) {
        None => Kind::Blank,
        Some(b't') if value.eq_ignore_ascii_case(b"true") => Kind::Boolean,
        Some(b'f') if value.eq_ignore_ascii_case(b"false") => Kind::Boolean,
        Some(b'n') if [&b"null"[..], b"n/a", b"nan"].iter().any(|null| value.eq_ignore_ascii_case(null)) => {
            Kind::Blank
        }
        Some(b' ') if value.iter().all(|&byte| byte == b' ') => Kind::Blank,
        _ => match value {
            b"-" | b"NA" | b"\\N" | b"\\\\N" | b"None" | b"#N/A" => Kind::Blank,
            b"Infinity" | b"-Infinity" => Kind::Fraction,
            _ => Kind::Text,
        },
    }
}

#[inline(always)]
fn number(value: &[u8], unsigned: &[u8]) -> Scalar {
    let (whole, magnitude) = digits::read(unsigned);
    let stays_text = value[0] == b'+' || (whole > 1 && unsigned[0] == b'0');
    let (fraction, rest) = match &unsigned[whole..] {
        [] => {
            let signed = if value[0] == b'-' { -i128::from(magnitude) } else { magnitude.into() };
            // Nineteen digits cannot have wrapped around.
            return match i64::try_from(signed) {
                Ok(integer) if whole <= 19 && !stays_text => {
                    Scalar { integer, ..Scalar::number(Kind::Integer, whole as i64, 0) }
                }
                _ => Scalar::number(Kind::Digits, whole as i64, 0),
            };
        }
        [b'.', decimals @ ..] => {
            let count = leading_digits(decimals);
            (count, &decimals[count..])
        }
        [b'-', ..] if whole == 4 => return Scalar::of(moment(value).unwrap_or(Kind::Text)),
        rest => (0, rest),
    };
    let exponent = match rest {
        [] => Some(0),
        [b'e' | b'E', exponent @ ..] => {
            str::from_utf8(exponent).ok().and_then(|text| text.parse::<i16>().ok())
        }
        _ => return Scalar::of(if is_formatted(unsigned) { Kind::FormattedNumber } else { Kind::Text }),
    };
    match exponent.map(i64::from) {
        Some(exponent) if whole + fraction > 0 && whole as i64 + exponent <= MAX_EXPONENT + 1 => {
            // A program that writes an exponent gives it a sign, or the number a point. People write `1e3`.
            let is_code = value.len() == whole + rest.len()
                && matches!(rest, [letter, b'0'..=b'9', ..] if whole > 1 || *letter == b'E');
            let kind = if stays_text || is_code { Kind::Digits } else { Kind::Fraction };
            // The zero of `0.5` takes no digit of a decimal type.
            let whole = if whole == 1 && magnitude == 0 { 0 } else { whole };
            Scalar::number(kind, whole as i64 + exponent, fraction as i64 - exponent)
        }
        _ => Scalar::of(Kind::Text),
    }
}

#[inline]
fn leading_digits(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(bytes.len())
}

/// `1,5`, `1,234.5`, `1.234,5`, `1 234` and `1'234`.
fn is_formatted(unsigned: &[u8]) -> bool {
    const SEPARATORS: [&str; 7] = [",", ".", " ", "'", "\u{a0}", "\u{202f}", "’"];
    let is_decimals = |rest: &[u8], separator: &str| match rest {
        [point @ (b',' | b'.'), decimals @ ..] => {
            separator.as_bytes() != [*point]
                && !decimals.is_empty()
                && leading_digits(decimals) == decimals.len()
        }
        _ => false,
    };
    let whole = leading_digits(unsigned);
    let mut rest = &unsigned[whole..];
    if whole > 0 && is_decimals(rest, ".") {
        return true;
    }
    let separator = SEPARATORS.into_iter().find(|separator| rest.starts_with(separator.as_bytes()));
    let Some(separator) = separator.filter(|_| (1..=3).contains(&whole)) else { return false };
    let mut groups = 0;
    while let Some(group) = rest.strip_prefix(separator.as_bytes()).filter(|group| leading_digits(group) == 3)
    {
        rest = &group[3..];
        groups += 1;
    }
    let could_be_address = separator == "." && groups == 3;
    groups > 0 && (is_decimals(rest, separator) || (rest.is_empty() && !could_be_address))
}

fn moment(value: &[u8]) -> Option<Kind> {
    let (&[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2], rest) = value.split_first_chunk()? else {
        return None;
    };
    let (year, month, day) = (pair(y1, y2)? * 100 + pair(y3, y4)?, pair(m1, m2)?, pair(d1, d2)?);
    if !(1..=*USUAL_DAYS.get(month as usize)?).contains(&day) {
        NaiveDate::from_ymd_opt(year as i32, month, day)?;
    }
    if rest.is_empty() {
        return Some(Kind::Date);
    }
    let (&[joint, h1, h2, b':', m1, m2, b':', s1, s2], mut zone) = rest.split_first_chunk()? else {
        return None;
    };
    if pair(h1, h2)? > 23 || pair(m1, m2)? > 59 || pair(s1, s2)? > 59 {
        return None;
    }
    if let [b'.', decimals @ ..] = zone {
        zone = &decimals[Some(leading_digits(decimals)).filter(|count| (1..=9).contains(count))?..];
    }
    match (joint, zone) {
        (b' ', []) => Some(Kind::Timestamp),
        (b'T', [] | [b'Z']) => Some(Kind::IsoTimestamp),
        (b'T', &[b'+' | b'-', h1, h2, b':', m1, m2] | &[b'+' | b'-', h1, h2, m1, m2]) => {
            (pair(h1, h2)? <= 18 && pair(m1, m2)? <= 59).then_some(Kind::IsoTimestamp)
        }
        _ => None,
    }
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}

#[cfg(test)]
mod tests {
    use super::{Kind::*, *};

    #[test]
    fn values_have_their_kind() {
        let kinds: [(Kind, &[&str]); 10] = [
            (Blank, &["", "  ", "NULL", "null", "\\N", "N/A", "NA", "NaN", "-", "None"]),
            (Boolean, &["true", "FALSE", "True"]),
            (Integer, &["0", "-7", "9223372036854775807", "-9223372036854775808"]),
            (Fraction, &["0.5", "-.5", "5.", "1e3", "12E+3", "1.0E10", "1.5E-7", "-Infinity"]),
            (
                Digits,
                &["007", "+1", "01.5", "12E3", "1E5", "45e1", "9223372036854775808", "18446744073709551617"],
            ),
            (
                FormattedNumber,
                &["1,5", "-1234,56", "1,234.5", "1.234,5", "1.234.567", "1 234", "1\u{a0}234,5"],
            ),
            (Date, &["2024-02-29"]),
            (Timestamp, &["2024-01-31 10:00:00", "2024-01-31 10:00:00.123456"]),
            (IsoTimestamp, &["2024-01-31T10:00:00", "2024-01-31T10:00:00.5Z", "2024-01-31T10:00:00-05:30"]),
            (
                Text,
                &[
                    ".",
                    " 1",
                    "1 ",
                    "1e",
                    "1e999",
                    "1,2,3",
                    "1.2.3",
                    "192.168.100.200",
                    "2023-02-29",
                    "yes",
                    "--",
                ],
            ),
        ];
        for (kind, values) in kinds {
            for value in values {
                assert_eq!(classify(value.as_bytes()).kind, kind, "{value:?}");
            }
        }
    }

    #[test]
    fn digits_are_counted_as_a_decimal_type_needs_them() {
        for (value, digits) in [("-123", (3, 0)), ("0.25", (0, 2)), ("12.5e3", (5, 0)), ("1.5e-3", (0, 4))] {
            let scalar = classify(value.as_bytes());
            assert_eq!((scalar.whole_digits, scalar.fraction_digits), digits, "{value}");
        }
    }
}
