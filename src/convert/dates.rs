//! Dates and times in the spellings that have a year of four digits. One of two digits does not say its century.
//!
//! Trying chrono's formats in turn would take some fifty of them for each cell.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::spelling::Convention;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The moment, in UTC if the text has an offset, and whether the text has a time of day.
pub fn parse(text: &str, convention: Convention) -> Option<(NaiveDateTime, bool)> {
    let mut rest = Rest(text.as_bytes());
    let date = rest.date(convention)?;
    if rest.0.is_empty() {
        return Some((date.into(), false));
    }
    rest.skip(b" ,T:").then_some(())?;
    let local = date.and_time(rest.time()?);
    let utc = local.checked_sub_signed(rest.offset()?)?;
    (rest.0.is_empty() && (0..=9999).contains(&utc.year())).then_some((utc, true))
}

/// Whether a copy could read the text as a date or a timestamp.
pub fn is_date(text: &str) -> bool {
    [Convention::American, Convention::European]
        .into_iter()
        .any(|convention| parse(text.trim(), convention).is_some())
}

/// One of the three parts of a date.
#[derive(Clone, Copy)]
enum Part {
    Year(u32),
    MonthName(u32),
    DayOrMonth(u32),
}

/// The text that has not been read yet.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn date(&mut self, convention: Convention) -> Option<NaiveDate> {
        use Part::*;
        if self.name(&WEEKDAYS).is_some() {
            self.skip(b", ");
        }
        let first = self.part()?;
        let separator = self.take(|byte| b"-/., ".contains(byte));
        let second = self.part()?;
        let is_even =
            self.take(|byte| b"-/., ".contains(byte)) == separator && !matches!(separator, b" " | b",");
        let (year, month, day) = match (first, second, self.part()?, convention) {
            (Year(year), MonthName(month), DayOrMonth(day), _)
            | (DayOrMonth(day), MonthName(month), Year(year), _)
            | (MonthName(month), DayOrMonth(day), Year(year), _) => (year, month, day),
            _ if !is_even => return None,
            (Year(year), DayOrMonth(month), DayOrMonth(day), _)
            | (DayOrMonth(month), DayOrMonth(day), Year(year), Convention::American)
            | (DayOrMonth(day), DayOrMonth(month), Year(year), Convention::European) => (year, month, day),
            _ => return None,
        };
        NaiveDate::from_ymd_opt(year as i32, month, day)
    }

    fn part(&mut self) -> Option<Part> {
        if !self.0.first()?.is_ascii_digit() {
            return self.name(&MONTHS).map(|index| Part::MonthName(index + 1));
        }
        match self.number()? {
            (year, 4) => Some(Part::Year(year)),
            (number, 1 | 2) => {
                for suffix in ["st", "nd", "rd", "th"] {
                    self.word(suffix);
                }
                Some(Part::DayOrMonth(number))
            }
            _ => None,
        }
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let (mut hour, 1 | 2) = self.number()? else { return None };
        let minute = self.sixtieths()?;
        let second = if self.0.starts_with(b":") { self.sixtieths()? } else { 0 };
        let mut nanos = 0;
        if self.word(".") || self.word(",") {
            let (fraction, digits) = self.number()?;
            nanos = fraction * 10u32.pow(9 - digits);
        }
        self.skip(b" ");
        self.word("\u{202f}");
        for (name, start) in [("am", 0), ("pm", 12)] {
            if self.word(name) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + start)?;
            }
        }
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)
    }

    fn sixtieths(&mut self) -> Option<u32> {
        if let (true, Some((number, 2))) = (self.word(":"), self.number()) { Some(number) } else { None }
    }

    fn offset(&mut self) -> Option<TimeDelta> {
        self.skip(b" ");
        let _ = self.word("z") || self.word("utc") || self.word("gmt");
        let sign = match self.take(|byte| b"+-".contains(byte)) {
            b"" => return Some(TimeDelta::zero()),
            b"+" => 1,
            b"-" => -1,
            _ => return None,
        };
        let (hours, minutes) = match self.number()? {
            (both, 4) => (both / 100, both % 100),
            (hours, 2) => (hours, if self.0.is_empty() { 0 } else { self.sixtieths()? }),
            _ => return None,
        };
        (hours <= 18 && minutes < 60).then(|| TimeDelta::minutes(sign * i64::from(hours * 60 + minutes)))
    }

    /// Up to nine digits, and how many they are.
    fn number(&mut self) -> Option<(u32, u32)> {
        let digits = Some(self.take(u8::is_ascii_digit)).filter(|digits| (1..=9).contains(&digits.len()))?;
        Some((
            digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')),
            digits.len() as u32,
        ))
    }

    /// The position of a name in the list, given three of its letters or more.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let word = Some(Rest(self.0).take(u8::is_ascii_alphabetic)).filter(|word| word.len() >= 3)?;
        let index = names.iter().position(|name| Rest(name.as_bytes()).starts_with(word))?;
        self.0 = &self.0[word.len()..];
        Some(index as u32)
    }

    fn starts_with(&self, word: &[u8]) -> bool {
        self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    }

    fn word(&mut self, word: &str) -> bool {
        let found = self.starts_with(word.as_bytes());
        if found {
            self.0 = &self.0[word.len()..];
        }
        found
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        !self.take(|byte| any_of.contains(byte)).is_empty()
    }

    fn take(&mut self, belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| belongs(byte)).count());
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_give_their_moment() {
        for (text, expected) in [
            ("2024-05-01", "2024-05-01 00:00:00"),
            ("2024/5/1 7:05", "2024-05-01 07:05:00"),
            ("2024-05-01T10:00:00.123456789Z", "2024-05-01 10:00:00.123456789"),
            ("2024-05-01 10:00:00+02", "2024-05-01 08:00:00"),
            ("2024-05-01 10:00:00,5 UTC", "2024-05-01 10:00:00.500"),
            ("5/1/2024 12:30 AM", "2024-05-01 00:30:00"),
            ("May 1st, 2024, 1:02:03 pm", "2024-05-01 13:02:03"),
            ("01-SEP-2024", "2024-09-01 00:00:00"),
            ("Wed, 01 May 2024 10:00:00 GMT", "2024-05-01 10:00:00"),
            ("10/Oct/2000:13:55:36 -0700", "2000-10-10 20:55:36"),
        ] {
            assert_eq!(parse(text, Convention::American).unwrap().0.to_string(), expected, "{text}");
        }
    }

    #[test]
    fn what_could_be_another_moment_is_refused() {
        for text in
            ["5/1/24", "2023-02-29", "1.2-2024", "1 2 2024", "2024-05-01 10:00 EST", "2024-05-01 13:00 PM"]
        {
            assert_eq!(parse(text, Convention::American), None, "{text}");
        }
    }
}
