//! Keeps text as text under Hive's lexer, which reads Athena's DDL.

use std::fmt::Write;

use crate::schema::Type;

/// Always quoted, since any name may be a reserved word.
pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Hive escapes with a backslash; a doubled quote would join two literals and lose the quote.
pub fn literal(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('\'');
    for c in text.chars() {
        match c {
            '\\' | '\'' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            // Hive and Spark replace `${name}` before they parse.
            _ if c.is_ascii_control() || (c == '{' && quoted.ends_with('$')) => {
                let _ = write!(quoted, "\\{:03o}", u32::from(c));
            }
            _ => quoted.push(c),
        }
    }
    quoted.push('\'');
    quoted
}

/// A type that is not understood is quoted whole: the statement fails at it, and cannot mean anything else.
pub fn type_name(text: &str) -> String {
    text.parse().map_or_else(|_| identifier(text), |ty| spelled(&ty))
}

fn spelled(ty: &Type) -> String {
    match ty {
        Type::Array(element) => format!("array<{}>", spelled(element)),
        Type::Map(key, value) => format!("map<{},{}>", spelled(key), spelled(value)),
        Type::Struct(fields) => {
            let fields =
                fields.iter().map(|field| format!("{}:{}", identifier(&field.name), spelled(&field.ty)));
            format!("struct<{}>", fields.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}
