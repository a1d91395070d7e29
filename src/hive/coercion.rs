//! Which differences between a partition's type and its table's an engine bridges.

use crate::schema::Type;

/// Whether Athena reads a partition that declares `own` under a table that declares `table`.
pub fn coerces(own: &Type, table: &Type) -> bool {
    match (own, table) {
        (Type::Array(own), Type::Array(table)) => coerces(own, table),
        (Type::Map(own_key, own), Type::Map(key, table)) => coerces(own_key, key) && coerces(own, table),
        (Type::Struct(own), Type::Struct(table)) => {
            own.len() <= table.len()
                && own
                    .iter()
                    .zip(table)
                    .all(|(a, b)| a.name.eq_ignore_ascii_case(&b.name) && coerces(&a.ty, &b.ty))
        }
        (Type::Decimal { .. }, _) => own == table,
        _ => own.widest(table).as_ref() == Some(table),
    }
}

/// Whether Trino makes this type of the text that the quote-aware CSV SerDe gives it.
pub fn converts_text(declared: &Type) -> bool {
    declared.is_string()
        || declared.integer_range().is_some()
        || matches!(declared, Type::Double | Type::Date | Type::Timestamp)
}

/// Parquet stores its null type as INT32, which these types read directly.
pub fn reads_null(declared: &Type) -> bool {
    declared.integer_range().is_some()
        || matches!(declared, Type::Date | Type::Decimal { precision: ..=18, .. })
}

/// Under these table types, a null-typed column reads once its partition declares it `int`.
pub fn null_needs_int(declared: &Type) -> bool {
    matches!(declared, Type::String | Type::Double)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_documented_changes_are_bridged() {
        for (own, table, bridged) in [
            ("int", "bigint", true),
            ("bigint", "int", false),
            ("float", "double", true),
            ("bigint", "double", false),
            ("double", "string", false),
            ("decimal(5,2)", "decimal(9,2)", false),
            ("array<struct<a:int>>", "array<struct<a:bigint,b:string>>", true),
            ("struct<a:int,z:int>", "struct<a:int,m:int,z:int>", false),
            ("struct<a:int,z:int>", "struct<a:int>", false),
        ] {
            assert_eq!(coerces(&own.parse().unwrap(), &table.parse().unwrap()), bridged, "{own} to {table}");
        }
    }
}
