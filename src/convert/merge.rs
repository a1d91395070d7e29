//! Puts together what was seen in several places: the files of an archive, or the entries of a map.

use foldhash::HashMap;

use super::ScannedField;
use crate::{
    format::{FileType, Kind, Values},
    schema::Type,
};

/// Adds one file's fields to those of the files before it, and gives the position of each. `None` if the file
/// is not like the others: it shares too few names with them, or has another width and no names.
pub fn merge_fields(
    all: &mut Vec<ScannedField>,
    fields: Vec<ScannedField>,
    has_names: bool,
) -> Option<Vec<usize>> {
    // A header may repeat a name, and one without names repeats the empty one.
    let mut unused: HashMap<String, Vec<usize>> = HashMap::default();
    for (position, field) in all.iter().enumerate().rev() {
        unused.entry(field.name.clone()).or_default().push(position);
    }
    let found: Vec<_> = fields.iter().map(|field| unused.get_mut(&field.name)?.pop()).collect();
    let (shared, fewer) = (found.iter().flatten().count(), all.len().min(fields.len()));
    let is_alike = if has_names { 2 * shared > fewer } else { all.len() == fields.len() };
    if fewer > 0 && !is_alike {
        return None;
    }
    let merge = |(field, found): (ScannedField, Option<usize>)| {
        let Some(position) = found else {
            all.push(field);
            return all.len() - 1;
        };
        let known = &mut all[position];
        known.ty = match (known.is_all_null(), field.is_all_null()) {
            (true, false) => field.ty,
            (_, true) => known.ty.clone(),
            _ => merge_types(known.ty.clone(), field.ty),
        };
        known.spread = known.spread.merge(field.spread);
        known.has_big_integers |= field.has_big_integers;
        position
    };
    Some(fields.into_iter().zip(found).map(merge).collect())
}

/// What one file would show if it held the values of both.
pub fn merge_types(one: FileType, other: FileType) -> FileType {
    use FileType::*;
    let is_nothing = |ty: &FileType| *ty == Null || matches!(ty, Text(values) if values.examples.is_empty());
    match (one, other) {
        (nothing, ty) | (ty, nothing) if is_nothing(&nothing) => ty,
        (Text(mut one), Text(other)) => {
            one.merge(other);
            Text(one)
        }
        (Array(one), Array(other)) => Array(merge_types(*one, *other).into()),
        (Map(key, one), Map(other_key, other)) => {
            Map(merge_types(*key, *other_key).into(), merge_types(*one, *other).into())
        }
        (Map(key, value), Struct(entries)) | (Struct(entries), Map(key, value)) => {
            Map(key, entries.into_iter().map(|entry| entry.ty).fold(*value, merge_types).into())
        }
        (Struct(mut fields), Struct(others)) => {
            let positions: HashMap<_, _> = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
            for other in others {
                match positions.get(&other.name) {
                    Some(&at) => {
                        fields[at].ty = merge_types(std::mem::replace(&mut fields[at].ty, Null), other.ty)
                    }
                    None => fields.push(other),
                }
            }
            Struct(fields)
        }
        (Declared(one), Declared(other)) => Declared(wider_type(&one, &other).unwrap_or(Type::String)),
        (Unsigned { bits, overflows }, Unsigned { bits: other_bits, overflows: other_overflows }) => {
            Unsigned { bits: bits.max(other_bits), overflows: overflows || other_overflows }
        }
        (Unsupported(what), _) | (_, Unsupported(what)) => Unsupported(what),
        (one, other) => {
            let scalars = [one, other]
                .into_iter()
                .find_map(|ty| if let Text(values) = ty { Some(values) } else { None });
            let mut values: Values = scalars.unwrap_or_default();
            values.record(Kind::Nested, b"", None);
            Text(values)
        }
    }
}

/// The type that two scalar types widen to when their files can be rewritten. That is more than engines bridge:
/// `bigint` and `double` make `double`, and `date` and `timestamp` make `timestamp`.
pub fn wider_type(one: &Type, other: &Type) -> Option<Type> {
    let widen = |narrow: &Type, wide: &Type| match (narrow, narrow.integer_range(), wide) {
        (_, Some(_), Type::Float | Type::Double) => Some(Type::Double),
        (_, Some(range), Type::Decimal { .. }) => {
            wide.widest(&Type::Decimal { precision: range.end().ilog10() as u8 + 1, scale: 0 })
        }
        (Type::Date, _, Type::Timestamp) => Some(Type::Timestamp),
        _ => None,
    };
    one.widest(other).or_else(|| widen(one, other)).or_else(|| widen(other, one))
}
