//! Applies `types` to columns that a table already has.

use super::{
    edit::{Address, Edit},
    table_update::TableUpdate,
};
use crate::{
    config::Source,
    hive::SerDe,
    schema::{Field, Type},
};

/// Changes only types that are still as inferred, and in a binary format only by widening them.
pub fn apply(update: &mut TableUpdate, source: &Source) {
    let is_text = update.serde.parses_text();
    let has_own_types = matches!(update.serde, SerDe::Parquet { .. } | SerDe::Orc { .. });
    if source.types.is_empty() || !(is_text || has_own_types) || !update.rules(source).may_append() {
        return;
    }
    let retyped = source.types.iter().filter_map(|(path, wanted)| {
        let (address, declared) = find(&update.columns, path)?;
        let (_, inferred) = find(&update.state.columns, path)?;
        // Parquet stores text and bytes alike.
        let is_same_storage = matches!(update.serde, SerDe::Parquet { .. })
            && (declared, wanted) == (&Type::Binary, &Type::String);
        let readable = is_text || is_same_storage || declared.widest(wanted).as_ref() == Some(wanted);
        (declared != wanted && declared == inferred && readable)
            .then(|| Edit::Retype(address, wanted.clone()))
    });
    let edits: Vec<_> = retyped.collect();
    if !edits.is_empty() {
        update.apply(edits);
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
