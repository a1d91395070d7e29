//! From a Parquet schema to the types under which Trino reads it.

use super::element::{Annotation, Element, Physical};
use crate::{
    finding::Code,
    format::{
        FileField, FileType,
        binary::{
            error::DecodeError,
            outline::{Outline, decimal, map, namesakes, unsupported},
        },
    },
    schema::Type,
};

pub fn columns(schema: &[Element], outline: &mut Outline) -> Result<Vec<FileField>, DecodeError> {
    let mut walk = Walk { rest: schema };
    let root = walk.next()?;
    walk.fields(root, 0, outline)
}

struct Walk<'s, 'a> {
    rest: &'s [Element<'a>],
}

impl<'s, 'a> Walk<'s, 'a> {
    fn next(&mut self) -> Result<&'s Element<'a>, DecodeError> {
        self.rest.split_off_first().ok_or(DecodeError::Malformed("a group lacks some of its fields"))
    }

    fn fields(
        &mut self,
        group: &Element,
        depth: usize,
        outline: &mut Outline,
    ) -> Result<Vec<FileField>, DecodeError> {
        let mut fields =
            Vec::with_capacity(usize::try_from(group.children).unwrap_or(0).min(self.rest.len()));
        for _ in 0..group.children {
            let element = self.next()?;
            fields.push(outline.field(element.name, depth, |outline| self.member(element, depth, outline))?);
        }
        for position in namesakes(&fields) {
            fields[position].ty =
                unsupported("one of several fields of the same name, which all fail a query");
            if depth > 0 {
                outline.remark_namesakes();
            }
        }
        Ok(fields)
    }

    /// The type of an element whose repetition no list or map accounts for.
    fn member(
        &mut self,
        element: &Element,
        depth: usize,
        outline: &mut Outline,
    ) -> Result<FileType, DecodeError> {
        let ty = self.value(element, depth, outline)?;
        Ok(if element.repeated { unsupported("a repeated field outside a list") } else { ty })
    }

    fn next_member(&mut self, depth: usize, outline: &mut Outline) -> Result<FileType, DecodeError> {
        let element = self.next()?;
        self.member(element, depth, outline)
    }

    fn value(
        &mut self,
        element: &Element,
        depth: usize,
        outline: &mut Outline,
    ) -> Result<FileType, DecodeError> {
        outline.budget.ty(depth)?;
        if let Some(Annotation::Recent(what)) = element.annotation {
            let predicate =
                format!("holds {what}, a type so new that it fails a query even of the other columns.");
            let fix = "Write the column as plain binary or as a 32-bit float.";
            outline.remark(Code::UNSUPPORTED_SCHEMA, &predicate, Some(fix));
        }
        if let Some(physical) = element.physical {
            return Ok(scalar(element, physical, outline));
        }
        let Some(annotation @ (Annotation::List | Annotation::Map)) = element.annotation else {
            return self.fields(element, depth + 1, outline).map(FileType::Struct);
        };
        if element.children != 1 || !self.rest.first().is_some_and(|entry| entry.repeated) {
            self.fields(element, depth + 1, outline)?;
            return Ok(unsupported("a list or map without one repeated field"));
        }
        let entry = self.next()?;
        if annotation == Annotation::Map && entry.children == 2 {
            return Ok(map(self.next_member(depth + 1, outline)?, self.next_member(depth + 1, outline)?));
        }
        // A map without values reads as the list of its keys.
        let item = if wraps_item(entry, element) {
            self.next_member(depth + 1, outline)?
        } else {
            self.value(entry, depth + 1, outline)?
        };
        Ok(FileType::Array(Box::new(item)))
    }
}

/// Whether a list's repeated field is only a wrapper. In the older two-level lists it is the item itself.
fn wraps_item(entry: &Element, list: &Element) -> bool {
    let is_tuple = || entry.name.eq_ignore_ascii_case(&format!("{}_tuple", list.name));
    let is_item = || entry.name.eq_ignore_ascii_case("array") || is_tuple();
    entry.children == 1 && entry.annotation.is_none() && (entry.name == "list" || !is_item())
}

fn scalar(element: &Element, physical: Physical, outline: &mut Outline) -> FileType {
    use {Annotation as A, Physical as P};
    FileType::Declared(match (physical, element.annotation) {
        (_, Some(A::Null)) => return FileType::Null,
        (P::Int32 | P::Int64 | P::Bytes | P::FixedBytes, Some(A::Decimal { precision, scale })) => {
            return decimal(precision, scale);
        }
        (P::Int32 | P::Int64, _) if element.can_overflow() => {
            let bits = if physical == P::Int32 { 32 } else { 64 };
            return FileType::Unsigned { bits, overflows: element.overflows };
        }
        (P::Int32, Some(A::Integer { bits: 8, signed: true })) => Type::TinyInt,
        (P::Int32, Some(A::Integer { bits: 8, signed: false } | A::Integer { bits: 16, signed: true })) => {
            Type::SmallInt
        }
        (P::Int32, None | Some(A::Integer { .. })) => Type::Int,
        (P::Int32, Some(A::Date)) => Type::Date,
        (P::Int32, Some(A::Time)) => return unsupported("a time of day in milliseconds"),
        (P::Int64, None | Some(A::Integer { .. })) => Type::BigInt,
        (P::Int64, Some(A::Time)) => return outline.stored(Type::BigInt, "times of day"),
        (P::Int64, Some(A::Timestamp)) | (P::Int96, _) => Type::Timestamp,
        (P::Int32 | P::Int64, Some(_)) => return unsupported("an integer with an unknown annotation"),
        (P::Boolean, _) => Type::Boolean,
        (P::Float, _) => Type::Float,
        (P::Double, _) => Type::Double,
        (P::Bytes, Some(A::Text)) => Type::String,
        (P::Bytes | P::FixedBytes, Some(A::Opaque(what))) => {
            return outline.stored(Type::Binary, what);
        }
        (P::Bytes | P::FixedBytes, _) => Type::Binary,
    })
}
