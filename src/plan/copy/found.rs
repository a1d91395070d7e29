//! What a file has in one place: a column, a field of a struct, or the items of an array.

use crate::{
    convert::ScannedField,
    format::{FileType, Kind, Values},
    plan::state::Outline,
};

#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub name: &'a str,
    pub ty: &'a FileType,
    pub is_all_null: bool,
    pub has_big_integers: bool,
}

impl<'a> Found<'a> {
    pub fn column(field: &'a ScannedField) -> Self {
        let ScannedField { name, ty, has_big_integers, .. } = field;
        Self { is_all_null: field.is_all_null(), has_big_integers: *has_big_integers, ..Self::new(name, ty) }
    }

    pub fn new(name: &'a str, ty: &'a FileType) -> Self {
        // Beside objects or arrays, `""` and `[]` stand for "none".
        let ty = match ty {
            FileType::Text(Values { containers: Some(containers), .. }) => &containers.ty,
            _ => ty,
        };
        Self { name, ty, is_all_null: false, has_big_integers: false }
    }

    pub fn inner(ty: &'a FileType) -> Self {
        Self::new("", ty)
    }

    /// Whether the field says anything about its type.
    pub fn has_values(&self) -> bool {
        match self.ty {
            FileType::Text(values) => values.examples.iter().any(|example| example.kind != Kind::Blank),
            FileType::Null => false,
            FileType::Array(inner) | FileType::Map(_, inner) => Self::inner(inner).has_values(),
            FileType::Struct(fields) => fields.iter().any(|field| Self::inner(&field.ty).has_values()),
            _ => !self.is_all_null,
        }
    }

    /// What an array or an object without values holds, for a column that must wait for its type.
    pub fn outline(&self) -> Option<Outline> {
        match self.ty {
            FileType::Array(item) if Self::inner(item).outline().is_none() => Some(Outline::EmptyArray),
            FileType::Array(_) => Some(Outline::Array),
            FileType::Struct(_) | FileType::Map(..) => Some(Outline::Object),
            _ => None,
        }
    }

    /// Whether only a string holds both this field and what an earlier file had in its place.
    pub fn clashes_with(&self, earlier: Outline) -> bool {
        match (earlier, self.outline()) {
            (Outline::Null | Outline::Scalar, _) => false,
            (_, None) => self.has_values(),
            // PHP writes an empty object as `[]`.
            (Outline::EmptyArray, Some(_)) => false,
            (earlier, Some(now)) => (earlier == Outline::Object) != (now == Outline::Object),
        }
    }
}
