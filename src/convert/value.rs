//! One scalar value of a Parquet file, or of a copy.

use std::fmt;

use arrow_array::{Array, cast::AsArray, types::*};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, TimeDelta};

const NANOS_IN_SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Boolean(bool),
    Integer(i128),
    Float(f32),
    Double(f64),
    Decimal {
        unscaled: i128,
        scale: u8,
    },
    Text(&'a str),
    Bytes(&'a [u8]),
    /// Days since 1970.
    Date(i32),
    /// Nanoseconds since 1970.
    Timestamp(i128),
}

impl<'a> Value<'a> {
    /// The value at a position that is not null; `None` if the array's type is not a scalar that Hive has.
    pub fn of(array: &'a dyn Array, row: usize) -> Option<Self> {
        fn at<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
            array.as_primitive::<T>().value(row)
        }
        let timestamp = |units: i64, nanos: i128| Self::Timestamp(i128::from(units) * nanos);
        Some(match array.data_type() {
            DataType::Boolean => Self::Boolean(array.as_boolean().value(row)),
            DataType::Int8 => Self::Integer(at::<Int8Type>(array, row).into()),
            DataType::Int16 => Self::Integer(at::<Int16Type>(array, row).into()),
            DataType::Int32 => Self::Integer(at::<Int32Type>(array, row).into()),
            DataType::Int64 => Self::Integer(at::<Int64Type>(array, row).into()),
            DataType::UInt8 => Self::Integer(at::<UInt8Type>(array, row).into()),
            DataType::UInt16 => Self::Integer(at::<UInt16Type>(array, row).into()),
            DataType::UInt32 => Self::Integer(at::<UInt32Type>(array, row).into()),
            DataType::UInt64 => Self::Integer(at::<UInt64Type>(array, row).into()),
            DataType::Time64(TimeUnit::Microsecond) => {
                Self::Integer(at::<Time64MicrosecondType>(array, row).into())
            }
            DataType::Time64(TimeUnit::Nanosecond) => {
                Self::Integer(at::<Time64NanosecondType>(array, row).into())
            }
            DataType::Float16 => Self::Float(at::<Float16Type>(array, row).to_f32()),
            DataType::Float32 => Self::Float(at::<Float32Type>(array, row)),
            DataType::Float64 => Self::Double(at::<Float64Type>(array, row)),
            DataType::Decimal128(_, scale) => {
                Self::Decimal { unscaled: at::<Decimal128Type>(array, row), scale: (*scale).try_into().ok()? }
            }
            DataType::Utf8 => Self::Text(array.as_string::<i32>().value(row)),
            DataType::Utf8View => Self::Text(array.as_string_view().value(row)),
            DataType::Binary => Self::Bytes(array.as_binary::<i32>().value(row)),
            DataType::BinaryView => Self::Bytes(array.as_binary_view().value(row)),
            DataType::FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().value(row)),
            DataType::Date32 => Self::Date(at::<Date32Type>(array, row)),
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                timestamp(at::<TimestampMillisecondType>(array, row), 1_000_000)
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                timestamp(at::<TimestampMicrosecondType>(array, row), 1_000)
            }
            DataType::Timestamp(TimeUnit::Nanosecond, _) => {
                timestamp(at::<TimestampNanosecondType>(array, row), 1)
            }
            _ => return None,
        })
    }
}

/// The plain spelling, which loses nothing. Bytes are in hexadecimal, as Athena shows them.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Integer(value) | Self::Decimal { unscaled: value, scale: 0 } => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Decimal { unscaled, scale } => {
                let digits = format!("{:01$}", unscaled.unsigned_abs(), usize::from(scale) + 1);
                let (whole, fraction) = digits.split_at(digits.len() - usize::from(scale));
                write!(f, "{}{whole}.{fraction}", if unscaled < 0 { "-" } else { "" })
            }
            Self::Text(text) => f.write_str(text),
            Self::Bytes(bytes) => {
                let mut numbered = bytes.iter().enumerate();
                numbered.try_for_each(|(at, byte)| write!(f, "{}{byte:02x}", if at == 0 { "" } else { " " }))
            }
            Self::Date(days) => match DateTime::UNIX_EPOCH.checked_add_signed(TimeDelta::days(days.into())) {
                Some(date) => write!(f, "{}", date.date_naive()),
                None => write!(f, "{days} days after 1970"),
            },
            Self::Timestamp(nanos) => {
                let (seconds, rest) = (nanos.div_euclid(NANOS_IN_SECOND), nanos.rem_euclid(NANOS_IN_SECOND));
                match DateTime::from_timestamp(seconds as i64, rest as u32) {
                    Some(time) if rest == 0 => write!(f, "{}.000", time.naive_utc()),
                    Some(time) => write!(f, "{}", time.naive_utc()),
                    None => write!(f, "{nanos} ns after 1970"),
                }
            }
        }
    }
}

/// A value of any type as Athena shows it: `[1, 2]` for an array, `{a=1, b=null}` for a struct or a map.
pub fn shown(array: &dyn Array, row: usize) -> Option<String> {
    if is_null(array, row) {
        return None;
    }
    let inner = |array: &dyn Array, row| shown(array, row).unwrap_or_else(|| "null".to_owned());
    let joined = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
    Some(match array.data_type() {
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            format!("[{}]", joined(&mut (0..items.len()).map(|at| inner(&items, at))))
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let entry = |at| format!("{}={}", inner(entries.column(0), at), inner(entries.column(1), at));
            format!("{{{}}}", joined(&mut (0..entries.len()).map(entry)))
        }
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            let mut members =
                members.map(|(field, column)| format!("{}={}", field.name(), inner(column, row)));
            format!("{{{}}}", joined(&mut members))
        }
        other => Value::of(array, row)
            .map_or_else(|| format!("a value of the type {other}"), |value| value.to_string()),
    })
}

/// An array of the null type has no bitmap that would say so.
pub fn is_null(array: &dyn Array, row: usize) -> bool {
    array.is_null(row) || *array.data_type() == DataType::Null
}
