//! The changes that a file asks of a table.

use super::state::Outline;
use crate::schema::{Field, Type};

/// A way down from the columns: a field's position, 0 for an element or a map's key, 1 for a map's value.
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
    /// Changes only the record.
    Remember(Memory),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Memory {
    BigIntegers(String),
    Waiting(String, Outline),
    /// A waiting path has its type now.
    Settled(String),
    Spelling(String, String),
    OperationColumn,
}

/// The type at an address in the table, and the one that the same names lead to in the record.
pub fn follow<'t>(
    columns: &'t mut [Field],
    recorded: &'t mut [Field],
    address: &[usize],
) -> Option<(&'t mut Type, Option<&'t mut Type>)> {
    let (&first, rest) = address.split_first()?;
    let start = field(columns, Some(recorded), first)?;
    rest.iter().try_fold(start, |(declared, recorded), &step| match (declared, recorded) {
        (Type::Struct(fields), Some(Type::Struct(recorded))) => field(fields, Some(recorded), step),
        (Type::Struct(fields), _) => field(fields, None, step),
        (declared, recorded) => Some((inner(declared, step)?, recorded.and_then(|ty| inner(ty, step)))),
    })
}

fn field<'t>(
    fields: &'t mut [Field],
    recorded: Option<&'t mut [Field]>,
    position: usize,
) -> Option<(&'t mut Type, Option<&'t mut Type>)> {
    let field = fields.get_mut(position)?;
    let twin = recorded
        .and_then(|recorded| recorded.iter_mut().find(|twin| twin.name.eq_ignore_ascii_case(&field.name)));
    Some((&mut field.ty, twin.map(|twin| &mut twin.ty)))
}

fn inner(ty: &mut Type, step: usize) -> Option<&mut Type> {
    match (ty, step) {
        (Type::Array(inner) | Type::Map(inner, _), 0) | (Type::Map(_, inner), 1) => Some(inner),
        _ => None,
    }
}
