//! The type of a scalar column in a copy.
//!
//! A type that we inferred widens until it holds the file's values: `bigint` to `double` for `2.75`, and to
//! `string` for `02134`. A word in a column of numbers widens nothing, since one `oops` should not break every
//! `sum`. Its row is rejected when the copy is written, as is any row that a type chosen by a person cannot hold.

use crate::{
    config::{Source, Uint64},
    convert::wider_type,
    format::{Kind, Values},
    hive::{Cells, JsonSerDe, SerDe},
    schema::Type,
};

/// A copy reads text as the most able SerDe does.
fn cells() -> Cells {
    Cells::of(&SerDe::Json(JsonSerDe { lenient: true, ..JsonSerDe::default() }))
}

/// For a new column.
pub fn of_text(values: &Values, source: &Source) -> Type {
    let is_date = |kind| matches!(kind, Kind::Blank | Kind::Date | Kind::Timestamp | Kind::IsoTimestamp);
    match cells().infer(values, source.infer_dates) {
        // Dates beside timestamps: spreadsheets leave out the time at midnight.
        Some(Type::String) if source.infer_dates && values.examples.iter().all(|seen| is_date(seen.kind)) => {
            Type::Timestamp
        }
        inferred => inferred.unwrap_or(Type::String),
    }
}

pub fn of_unsigned(bits: u8, overflows: bool, source: &Source) -> Type {
    match bits == 64 && (overflows || source.uint64 == Uint64::Decimal) {
        true => Type::Decimal { precision: 20, scale: 0 },
        false => Type::BigInt,
    }
}

/// The type that also holds these values, words aside. With `to_string`, a word makes it a string.
pub fn for_text(declared: &Type, values: &Values, had_big_integers: bool, to_string: bool) -> Type {
    let cells = cells();
    let only = |is_kept: &dyn Fn(Kind) -> bool| {
        let mut kept = values.clone();
        kept.examples.retain(|example| is_kept(example.kind));
        kept
    };
    let wider = match declared {
        _ if cells.misfit(values, declared, false).is_none() => return declared.clone(),
        Type::Date if values.has(Kind::Timestamp) || values.has(Kind::IsoTimestamp) => Type::Timestamp,
        _ if declared.integer_range().is_some() || matches!(declared, Type::Float | Type::Double) => {
            let numbers = only(&|kind| matches!(kind, Kind::Integer | Kind::Fraction | Kind::Digits));
            match cells.misfit(&numbers, declared, false) {
                None => declared.clone(),
                Some(_) => cells.widen(&numbers, declared, had_big_integers).unwrap_or(Type::String),
            }
        }
        _ => declared.clone(),
    };
    let rest = only(&|kind| kind != Kind::Blank && (wider != Type::Timestamp || kind != Kind::Date));
    if to_string && cells.misfit(&rest, &wider, false).is_some() { Type::String } else { wider }
}

/// The type that also holds the values of a type that the file states; `None` if the two are of different kinds.
pub fn for_stated(declared: &Type, stated: &Type, has_big_integers: bool) -> Option<Type> {
    if declared.is_string() || (declared, stated) == (&Type::Binary, &Type::String) {
        return Some(declared.clone());
    }
    let wider = wider_type(declared, stated)?;
    Some(if wider == Type::Double && declared != stated && has_big_integers { Type::String } else { wider })
}
