//! One node of a Parquet schema. The numbers are the field ids and enum values of `parquet.thrift`.

use super::thrift::Value;
use crate::format::binary::error::DecodeError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    FixedBytes,
}

/// A logical type, or the older converted type that means the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Annotation {
    Text,
    Map,
    List,
    Decimal {
        precision: i64,
        scale: i64,
    },
    Date,
    Time,
    Timestamp,
    Integer {
        bits: i64,
        signed: bool,
    },
    Null,
    /// Bytes with a meaning that Hive has no type for.
    Opaque(&'static str),
    /// A logical type newer than UUID. Trino 434 cannot open a file that has one.
    Recent(&'static str),
}

#[derive(Default)]
pub struct Element<'a> {
    pub name: &'a str,
    /// Absent for a group.
    pub physical: Option<Physical>,
    pub annotation: Option<Annotation>,
    pub repeated: bool,
    pub children: i64,
    /// Whether statistics show an unsigned value with its top bit set.
    pub overflows: bool,
}

impl<'a> Element<'a> {
    pub fn read(value: Value<'_, 'a>) -> Result<Self, DecodeError> {
        let mut element = Self::default();
        let (mut converted, mut precision, mut scale) = (None, 0, 0);
        value.each_field(|id, value| {
            match id {
                1 => element.physical = Some(physical(value.integer()?)?),
                3 => element.repeated = value.integer()? == 2,
                4 => {
                    element.name = str::from_utf8(value.bytes()?)
                        .map_err(|_| DecodeError::Malformed("a name is not UTF-8"))?;
                }
                5 => element.children = value.integer()?,
                6 => converted = Some(value.integer()?),
                7 => scale = value.integer()?,
                8 => precision = value.integer()?,
                10 => element.annotation = logical(value)?,
                _ => value.skip()?,
            }
            Ok(())
        })?;
        element.annotation = element.annotation.or_else(|| from_converted(converted?, precision, scale));
        element.physical = element.physical.filter(|_| element.children <= 0);
        Ok(element)
    }

    /// Whether large values would read as negative.
    pub fn can_overflow(&self) -> bool {
        matches!(self.annotation, Some(Annotation::Integer { bits: 32 | 64, signed: false }))
    }
}

fn physical(number: i64) -> Result<Physical, DecodeError> {
    use Physical::*;
    let all = [Boolean, Int32, Int64, Int96, Float, Double, Bytes, FixedBytes];
    let known = usize::try_from(number).ok().and_then(|index| all.get(index).copied());
    known.ok_or(DecodeError::Malformed("a column has an unknown physical type"))
}

fn from_converted(number: i64, precision: i64, scale: i64) -> Option<Annotation> {
    Some(match number {
        0 | 4 | 19 => Annotation::Text,
        1 | 2 => Annotation::Map,
        3 => Annotation::List,
        5 => Annotation::Decimal { precision, scale },
        6 => Annotation::Date,
        7 | 8 => Annotation::Time,
        9 | 10 => Annotation::Timestamp,
        11..=14 => Annotation::Integer { bits: 8 << (number - 11), signed: false },
        15..=18 => Annotation::Integer { bits: 8 << (number - 15), signed: true },
        20 => Annotation::Opaque("BSON"),
        21 => Annotation::Opaque("intervals"),
        _ => return None,
    })
}

fn logical(union: Value) -> Result<Option<Annotation>, DecodeError> {
    let mut annotation = None;
    union.each_field(|member, details| {
        let (mut first, mut second) = (0, 0);
        details.each_field(|id, value| {
            match (member, id) {
                (5 | 10, 1) => first = value.integer()?,
                (5, 2) => second = value.integer()?,
                (10, 2) => second = value.boolean()?.into(),
                _ => value.skip()?,
            }
            Ok(())
        })?;
        annotation = Some(match member {
            1 | 4 | 12 => Annotation::Text,
            2 => Annotation::Map,
            3 => Annotation::List,
            5 => Annotation::Decimal { scale: first, precision: second },
            6 => Annotation::Date,
            7 => Annotation::Time,
            8 => Annotation::Timestamp,
            10 => Annotation::Integer { bits: first, signed: second != 0 },
            11 => Annotation::Null,
            13 => Annotation::Opaque("BSON"),
            14 => Annotation::Opaque("UUIDs"),
            15 => Annotation::Recent("16-bit floats"),
            16 => Annotation::Recent("variants"),
            17 | 18 => Annotation::Recent("geospatial values"),
            _ => Annotation::Recent("values of an unknown logical type"),
        });
        Ok(())
    })?;
    Ok(annotation)
}
