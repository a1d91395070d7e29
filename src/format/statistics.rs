//! What a file's own statistics say about its values.

use std::hash::BuildHasher;

#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    pub has_rows: bool,
    /// One for each of the file's fields.
    pub columns: Box<[Spread]>,
}

/// Whether a column has no value, several, or only one, and then a hash of it. It takes two bytes, since a batch
/// may keep one for each of 4,000 columns in each of 1,000 files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread(u16);

impl Spread {
    pub const UNKNOWN: Self = Self(0);
    pub const NO_VALUES: Self = Self(1);
    pub const SEVERAL: Self = Self(2);

    /// For a column with only this value. `05`, `5` and `5.0` are one value, and so are `True` and `true`.
    pub fn only(value: &str) -> Self {
        let hasher = foldhash::quality::FixedState::default();
        // Writers spell one midnight in many ways.
        let value = match value.split_at_checked("2024-05-01".len()) {
            Some((date, time))
                if time.starts_with([' ', 'T']) && time[1..].chars().all(|c| "0:.Z+".contains(c)) =>
            {
                date
            }
            _ => value,
        };
        let hash = match (value.parse::<i128>(), value.parse::<f64>(), value) {
            (Ok(integer), ..) => hasher.hash_one(integer),
            (_, Ok(number), _) if number.fract() == 0.0 => hasher.hash_one(number as i128),
            (_, Ok(number), _) => hasher.hash_one(number.to_bits()),
            (.., "True" | "TRUE") => hasher.hash_one("true"),
            (.., "False" | "FALSE") => hasher.hash_one("false"),
            _ => hasher.hash_one(value),
        };
        Self((hash as u16).max(3))
    }

    /// Of two parts of one column.
    pub fn merge(self, other: Self) -> Self {
        match (self, other) {
            (Self::SEVERAL, _) | (_, Self::SEVERAL) => Self::SEVERAL,
            (Self::UNKNOWN, _) | (_, Self::UNKNOWN) => Self::UNKNOWN,
            (Self::NO_VALUES, spread) | (spread, Self::NO_VALUES) => spread,
            _ if self == other => self,
            _ => Self::SEVERAL,
        }
    }
}
