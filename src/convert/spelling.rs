//! Numbers and dates as people write them, and the plain spelling of each.

use std::fmt::Write;

use super::dates;
use crate::format::{Kind, scalar::classify};

/// The two ways to read `1,234` and `05/06/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// A decimal point, and the month before the day.
    American,
    /// A decimal comma, and the day before the month.
    European,
}

/// How one column of a file writes its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// As programs do: `1234.5` and `2024-06-05`.
    #[default]
    Plain,
    Settled(Convention),
    /// The file does not show its convention, so only values that can mean just one thing are read.
    Unsettled,
}

impl Spelling {
    /// Replaces the content of `plain` with the plain spelling of a cell. False if the cell is just text.
    pub fn respell(self, cell: &str, plain: &mut String) -> bool {
        if let Self::Settled(convention) = self {
            return respell(cell, convention, plain);
        }
        let mut other = String::new();
        match (respell(cell, Convention::American, plain), respell(cell, Convention::European, &mut other)) {
            (true, true) => *plain == other,
            (false, true) => {
                *plain = other;
                true
            }
            (is_american, false) => is_american,
        }
    }
}

pub fn respell(cell: &str, convention: Convention, plain: &mut String) -> bool {
    let cell = cell.trim();
    plain.clear();
    if number(cell, convention, plain).is_some() {
        return true;
    }
    plain.clear();
    match (classify(cell.as_bytes()).kind, dates::parse(cell, convention)) {
        (_, Some((time, true))) => write!(plain, "{time}").is_ok(),
        (_, Some((time, false))) => write!(plain, "{}", time.date()).is_ok(),
        (Kind::Blank | Kind::Boolean, None) => plain.write_str(cell).is_ok(),
        // pandas and R write `inf` and `Inf`.
        (_, None) if matches!(cell, "inf" | "Inf" | "Infinity") => plain.write_str("Infinity").is_ok(),
        (_, None) => matches!(cell, "-inf" | "-Inf" | "-Infinity") && plain.write_str("-Infinity").is_ok(),
    }
}

fn number(cell: &str, convention: Convention, plain: &mut String) -> Option<()> {
    let (mark, other_mark) = match convention {
        Convention::American => ('.', ','),
        Convention::European => (',', '.'),
    };
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    // Accountants write `(3.25)` and `3.25-`. Without a mark or a separator, `(555)` may be an area code.
    let accounted = cell.strip_suffix('-').or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    let negative = cell.strip_prefix(['-', '−']).or(accounted.filter(|digits| digits.contains(['.', ','])));
    let unsigned = negative.inspect(|_| plain.push('-')).unwrap_or(cell);
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    if !is_digits(fraction) || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    match whole.chars().find(|c| !c.is_ascii_digit()) {
        None => plain.push_str(whole),
        Some(separator) if separator == other_mark || " '’\u{a0}\u{202f}".contains(separator) => {
            let groups = || whole.split(separator);
            let first = groups().next()?;
            let is_grouped = (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && groups().skip(1).all(|group| group.len() == 3 && is_digits(group));
            if !is_grouped || mantissa.parse::<std::net::Ipv4Addr>().is_ok() {
                return None;
            }
            plain.extend(groups());
        }
        Some(_) => return None,
    }
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    if !exponent.is_empty() {
        exponent[1..].parse::<i16>().ok()?;
        plain.push_str(exponent);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::{Convention::*, *};

    #[test]
    fn each_convention_reads_its_own_spellings() {
        for (cell, american, european) in [
            (" 12 ", Some("12"), Some("12")),
            ("1,234", Some("1234"), Some("1.234")),
            ("1.234", Some("1.234"), Some("1234")),
            ("0,125", None, Some("0.125")),
            ("−1.234,5", None, Some("-1234.5")),
            ("1,234,567.5", Some("1234567.5"), None),
            ("1\u{202f}234,5", None, Some("1234.5")),
            ("1'234.50", Some("1234.50"), None),
            ("1,5E-03", None, Some("1.5E-03")),
            ("1.234.567.890", None, Some("1234567890")),
            ("192.168.100.200", None, None),
            ("1,2,3", None, None),
            ("(1,234.50)", Some("-1234.50"), None),
            ("3,25-", None, Some("-3.25")),
            ("(555)", None, None),
            ("-inf", Some("-Infinity"), Some("-Infinity")),
            ("12 kg", None, None),
            ("e5", None, None),
            (" NA", Some("NA"), Some("NA")),
            ("5/6/2024", Some("2024-05-06"), Some("2024-06-05")),
            ("31.12.2024 7:05", None, Some("2024-12-31 07:05:00")),
        ] {
            let read = |convention| {
                let mut plain = String::new();
                respell(cell, convention, &mut plain).then_some(plain)
            };
            assert_eq!(
                (read(American).as_deref(), read(European).as_deref()),
                (american, european),
                "{cell}"
            );
        }
    }
}
