//! A file's fields with their types. The type of a text field is what its values looked like.

use super::scalar::{self, Kind, Scalar};
use crate::schema::Type;

/// Longest start of a value that an example keeps: more than a finding quotes, so that it shows the cut.
const EXAMPLE_BYTES: usize = 176;

#[derive(Clone, Debug, PartialEq)]
pub struct FileField {
    /// Exactly as the file spells it: possibly empty, repeated, or different from another only in case.
    pub name: String,
    pub ty: FileType,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FileType {
    /// A scalar type that the format or the pattern states.
    Declared(Type),
    /// Parquet's unsigned 32 and 64 bits. `overflows` when statistics show a value that reads as negative.
    Unsigned {
        bits: u8,
        overflows: bool,
    },
    /// The null type of Parquet or Avro.
    Null,
    /// Scalars seen in text, or a mix of scalars and containers. May have seen nothing.
    Text(Values),
    Array(Box<FileType>),
    Map(Box<FileType>, Box<FileType>),
    /// In the order first seen. Empty for a JSON object that never had a key.
    Struct(Vec<FileField>),
    /// No Hive type reads it; says what it is.
    Unsupported(String),
}

/// The first value of a kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub kind: Kind,
    /// Cut short; absent for nested values.
    pub value: String,
    /// Unknown in a window from the middle or the end.
    pub line: Option<u64>,
}

impl Example {
    fn new(kind: Kind, value: &[u8], line: Option<u64>) -> Self {
        Self {
            kind,
            value: String::from_utf8_lossy(&value[..value.len().min(EXAMPLE_BYTES)]).into_owned(),
            line,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// One for each kind seen.
    pub examples: Vec<Example>,
    /// Whether a number or a boolean stood inside a JSON string, which makes a new column a string.
    pub in_json_string: bool,
    /// The range of the integers and zero.
    pub min: i64,
    pub max: i64,
    /// Most digits before and after the point, among integers, fractions and digit strings.
    pub whole_digits: u8,
    pub fraction_digits: u8,
    /// Whether two values differ, blanks aside.
    pub varies: bool,
    /// Whether a blank was more than an empty string: `N/A`, `-`.
    pub has_null_marker: bool,
    /// Whether a JSON number was written as `1e-05`, and whether one as `1.5`. Ion has a type for each.
    pub has_exponent: bool,
    pub has_plain_fraction: bool,
    /// The first fraction that would lose a zero as a number, such as `1.10`, until the column's name is known.
    pub padded_fraction: Option<Box<Example>>,
    /// Set where JSON has objects or arrays of one type, and otherwise only `""` or `[]` for "none".
    pub containers: Option<Box<Containers>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Containers {
    pub ty: FileType,
    /// Whether `[]` stands among objects, as PHP writes an empty one.
    pub has_empty_array: bool,
}

impl Values {
    pub fn example(&self, kind: Kind) -> Option<&Example> {
        self.examples.iter().find(|example| example.kind == kind)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.example(kind).is_some()
    }

    /// Records one value, exactly as it stands in the file.
    #[inline(always)]
    pub fn observe(&mut self, value: &[u8], line: Option<u64>) -> Kind {
        let scalar = scalar::classify(value);
        if self.padded_fraction.is_none() && scalar.fraction_digits > 1 && value.ends_with(b"0") {
            self.keep_padded(scalar.kind, value, line);
        }
        self.add(scalar, value, line)
    }

    /// Records what JSON writes as a number, where `12E3` cannot be a code.
    #[inline(always)]
    pub fn observe_number(&mut self, value: &[u8], line: Option<u64>) -> Kind {
        let mut scalar = scalar::classify(value);
        if scalar.kind == Kind::Digits && value.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e')) {
            scalar.kind = Kind::Fraction;
        }
        self.add(scalar, value, line)
    }

    #[inline(always)]
    fn add(&mut self, scalar: Scalar, value: &[u8], line: Option<u64>) -> Kind {
        let Scalar { kind, integer, whole_digits, fraction_digits } = scalar;
        self.min = self.min.min(integer);
        self.max = self.max.max(integer);
        self.whole_digits = self.whole_digits.max(whole_digits);
        self.fraction_digits = self.fraction_digits.max(fraction_digits);
        self.record(kind, value, line);
        kind
    }

    /// Records a value whose kind is known already.
    #[inline]
    pub fn record(&mut self, kind: Kind, value: &[u8], line: Option<u64>) {
        match self.example(kind) {
            None => self.keep_example(kind, value, line),
            Some(_) if kind == Kind::Blank => self.has_null_marker |= !value.is_empty(),
            Some(first) => self.varies = self.varies || first.value.as_bytes() != value,
        }
    }

    fn first_value(&self) -> Option<&str> {
        self.examples.iter().find(|example| example.kind != Kind::Blank).map(|example| example.value.as_str())
    }

    #[cold]
    fn keep_example(&mut self, kind: Kind, value: &[u8], line: Option<u64>) {
        match kind {
            Kind::Blank => self.has_null_marker |= !value.is_empty(),
            _ => self.varies |= self.first_value().is_some(),
        }
        self.examples.push(Example::new(kind, value, line));
    }

    #[cold]
    fn keep_padded(&mut self, kind: Kind, value: &[u8], line: Option<u64>) {
        self.padded_fraction = Some(Box::new(Example::new(kind, value, line)));
    }

    /// Adds what was seen elsewhere.
    pub fn merge(&mut self, other: Self) {
        self.varies |=
            other.varies || self.first_value().zip(other.first_value()).is_some_and(|(a, b)| a != b);
        self.has_null_marker |= other.has_null_marker;
        self.has_exponent |= other.has_exponent;
        self.has_plain_fraction |= other.has_plain_fraction;
        self.containers = None;
        self.padded_fraction = self.padded_fraction.take().or(other.padded_fraction);
        for example in other.examples {
            if !self.has(example.kind) {
                self.examples.push(example);
            }
        }
        self.in_json_string |= other.in_json_string;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.fraction_digits = self.fraction_digits.max(other.fraction_digits);
    }
}
