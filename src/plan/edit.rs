//! The changes that a file asks of a table.

use super::state::{Capitals, Outline};
use crate::schema::{Field, Type};

/// The way to a nested type. Each step is a field's position, 0 for an array's element or a map's key, or 1 for
/// a map's value. With the columns `id, tags:array<struct<k,v>>`, the address of `v` is `[1, 0, 1]`.
pub type Address = Vec<usize>;

#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// To the struct at the address, or to the columns.
    Append(Address, Field),
    Retype(Address, Type),
    /// A CSV header now has this name at this position.
    Rename(usize, String),
    /// A JSON column or field, and its key.
    Map(String, String),
    CaseSensitive,
    AvroLiteral(String),
    /// Changes only the inference state.
    Remember(Observation),
}

/// What a file showed that matters for later files. Each is a field of `InferenceState`.
#[derive(Clone, Debug, PartialEq)]
pub enum Observation {
    BigIntegers(String),
    Waiting(String, Outline),
    /// A waiting path has its type now.
    Typed(String),
    /// So has every waiting path at or inside this one.
    TypedWithin(String),
    Spelling(String, Capitals),
    OperationColumn,
}

/// The type at an address in the table, and the one that the same names lead to among the inferred columns.
pub fn follow<'t>(
    columns: &'t mut [Field],
    inferred: &'t mut [Field],
    address: &[usize],
) -> Option<(&'t mut Type, Option<&'t mut Type>)> {
    let (&first, rest) = address.split_first()?;
    let start = field(columns, Some(inferred), first)?;
    rest.iter().try_fold(start, |(declared, inferred), &step| match (declared, inferred) {
        (Type::Struct(fields), Some(Type::Struct(inferred))) => field(fields, Some(inferred), step),
        (Type::Struct(fields), _) => field(fields, None, step),
        (declared, inferred) => Some((inner(declared, step)?, inferred.and_then(|ty| inner(ty, step)))),
    })
}

fn field<'t>(
    fields: &'t mut [Field],
    inferred: Option<&'t mut [Field]>,
    position: usize,
) -> Option<(&'t mut Type, Option<&'t mut Type>)> {
    let field = fields.get_mut(position)?;
    let same = inferred
        .and_then(|inferred| inferred.iter_mut().find(|same| same.name.eq_ignore_ascii_case(&field.name)));
    Some((&mut field.ty, same.map(|same| &mut same.ty)))
}

fn inner(ty: &mut Type, step: usize) -> Option<&mut Type> {
    match (ty, step) {
        (Type::Array(inner) | Type::Map(inner, _), 0) | (Type::Map(_, inner), 1) => Some(inner),
        _ => None,
    }
}
