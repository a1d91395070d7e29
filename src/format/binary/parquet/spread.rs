//! Tells from a column chunk's statistics whether it has only one value.

use chrono::{DateTime, NaiveTime};
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit},
    file::{metadata::ColumnChunkMetaData, statistics::Statistics},
};

use crate::format::Spread;

pub fn of(chunk: &ColumnChunkMetaData) -> Spread {
    if chunk.num_values() == 0 {
        return Spread::NO_VALUES;
    }
    let Some(statistics) = chunk.statistics() else { return Spread::UNKNOWN };
    match (statistics.min_bytes_opt(), statistics.max_bytes_opt()) {
        _ if statistics.null_count_opt() == u64::try_from(chunk.num_values()).ok() => Spread::NO_VALUES,
        (Some(min), Some(max)) if min == max => {
            as_text(chunk, statistics).map_or(Spread::UNKNOWN, |text| Spread::only(&text))
        }
        // The bounds of a long string may have been cut short, and a zero's are -0.0 and 0.0.
        (Some(min), Some(_)) if min.len() >= 16 && !statistics.max_is_exact() => Spread::UNKNOWN,
        (Some(_), Some(_)) if is_zero(statistics) => Spread::only("0"),
        (Some(_), Some(_)) => Spread::SEVERAL,
        _ => Spread::UNKNOWN,
    }
}

fn is_zero(statistics: &Statistics) -> bool {
    match statistics {
        Statistics::Float(bounds) => bounds.min_opt() == bounds.max_opt(),
        Statistics::Double(bounds) => bounds.min_opt() == bounds.max_opt(),
        _ => false,
    }
}

/// The minimum, as a writer would spell it in a folder's name.
fn as_text(chunk: &ColumnChunkMetaData, statistics: &Statistics) -> Option<String> {
    let column = chunk.column_descr();
    Some(match (statistics, column.converted_type(), column.logical_type_ref()) {
        (_, ConvertedType::DECIMAL, _) => return None,
        (Statistics::Int32(days), ConvertedType::DATE, _) => {
            DateTime::from_timestamp(i64::from(*days.min_opt()?) * 86_400, 0)?.date_naive().to_string()
        }
        (Statistics::Int64(ticks), _, Some(LogicalType::Timestamp(timestamp))) => {
            let moment = match timestamp.unit {
                TimeUnit::MILLIS => DateTime::from_timestamp_millis(*ticks.min_opt()?)?,
                TimeUnit::MICROS => DateTime::from_timestamp_micros(*ticks.min_opt()?)?,
                TimeUnit::NANOS => DateTime::from_timestamp_nanos(*ticks.min_opt()?),
            };
            // pandas keeps a date as a timestamp at midnight. Other times have too many spellings to compare.
            (moment.time() == NaiveTime::MIN).then(|| moment.date_naive().to_string())?
        }
        (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS, _) => return None,
        (Statistics::Boolean(values), ..) => values.min_opt()?.to_string(),
        (Statistics::Int32(values), ..) => values.min_opt()?.to_string(),
        (Statistics::Int64(values), ..) => values.min_opt()?.to_string(),
        (Statistics::Float(values), ..) => values.min_opt()?.to_string(),
        (Statistics::Double(values), ..) => values.min_opt()?.to_string(),
        (Statistics::ByteArray(values), ..) => values.min_opt()?.as_utf8().ok()?.to_owned(),
        _ => return None,
    })
}
