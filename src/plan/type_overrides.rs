//! Applies `types` to columns that a table already has.

use super::{
    draft::Draft,
    edit::{Address, Edit},
};
use crate::{
    config::Source,
    model::Format,
    schema::{Field, Type},
};

impl Draft {
    /// Changes only types that are still as inferred, and in a binary format only by widening them.
    pub fn apply_type_overrides(&mut self, source: &Source) {
        let any_type = match self.reader.format() {
            Some(Format::Csv | Format::Json | Format::Xml | Format::Log) => true,
            Some(Format::Parquet | Format::Orc) => false,
            _ => return,
        };
        if source.types.is_empty() || !self.rules(source).may_append() {
            return;
        }
        let retyped = source.types.iter().filter_map(|(path, pinned)| {
            let (address, declared) = find(&self.columns, path)?;
            let (_, recorded) = find(&self.record.columns, path)?;
            let readable = any_type || declared.widest(pinned).as_ref() == Some(pinned);
            (declared != pinned && declared == recorded && readable)
                .then(|| Edit::Retype(address, pinned.clone()))
        });
        let edits: Vec<_> = retyped.collect();
        if !edits.is_empty() {
            self.apply(edits);
        }
    }
}

/// Follows a dotted path, passing through arrays and maps.
fn find<'f>(fields: &'f [Field], path: &str) -> Option<(Address, &'f Type)> {
    fields.iter().enumerate().find_map(|(position, field)| {
        let (mut address, mut ty) = (vec![position], &field.ty);
        let rest = path.strip_prefix(&field.name.to_lowercase())?;
        if rest.is_empty() {
            return Some((address, ty));
        }
        while let Type::Array(inner) | Type::Map(_, inner) = ty {
            address.push(usize::from(matches!(ty, Type::Map(..))));
            ty = inner;
        }
        let Type::Struct(fields) = ty else { return None };
        let (below, ty) = find(fields, rest.strip_prefix('.')?)?;
        Some(([address, below].concat(), ty))
    })
}
