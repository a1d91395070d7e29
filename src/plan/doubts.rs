//! Notes about changes that engines read without complaint, but that may not mean what they seem to.

use foldhash::HashSet;

use super::table_update::TableUpdate;
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileFormat, FileSchema},
    schema::{Field, names},
};

/// Pairs of new and missing columns to look at, so that a wide file takes no quadratic time.
const MAX_RENAME_CANDIDATES: usize = 32;

/// `after` is the table once it has taken the file.
pub fn find(before: &TableUpdate, after: &TableUpdate, schema: &FileSchema) -> Option<Finding> {
    match &schema.file_format {
        _ if before.columns.is_empty() => None,
        FileFormat::Csv(csv) if !csv.named => other_width(before.columns.len(), schema.fields.len()),
        _ => renamed(&before.columns, after.columns.get(before.columns.len()..)?, schema),
    }
}

/// After `1,Al,Paris`, the row `3,Cy,Smith,Oslo` puts a surname among the cities. Without a header, nothing says
/// whether the new value is the last.
fn other_width(columns: usize, fields: usize) -> Option<Finding> {
    (columns != fields).then(|| {
        let message = format!(
            "The file has {fields} values a row and no header, and the table had {columns} columns. They are read in \
             order, so unless the difference is at the end, values are shifted into other columns."
        );
        Finding::new(Code::POSSIBLE_SHIFT, message)
            .contrasting(format!("{columns} columns"), format!("{fields} columns"))
    })
}

/// A file that lacks `amt` and brings `amount` has probably renamed it, which leaves two half-empty columns.
fn renamed(old: &[Field], added: &[Field], schema: &FileSchema) -> Option<Finding> {
    if added.is_empty() {
        return None;
    }
    let in_file: Vec<_> = schema.fields.iter().map(|field| names::plain(&field.name)).collect();
    let present: HashSet<_> = in_file.iter().collect();
    let missing = old.iter().enumerate().filter(|(_, column)| !present.contains(&names::plain(&column.name)));
    // Records in text leave fields out at will, so there a field's position says nothing.
    let has_fixed_order =
        schema.file_format.format().is_binary() || matches!(schema.file_format, FileFormat::Csv(_));
    let (old, new) = missing.take(MAX_RENAME_CANDIDATES).find_map(|(position, old)| {
        let successor = added.iter().take(MAX_RENAME_CANDIDATES).find(|new| {
            let takes_its_place = has_fixed_order && in_file.get(position) == Some(&names::plain(&new.name));
            let is_alike = abbreviates(&old.name, &new.name) || abbreviates(&new.name, &old.name);
            old.ty.widest(&new.ty).is_some() && (takes_its_place || is_alike)
        });
        Some((&old.name, &successor?.name))
    })?;
    let message = format!(
        "The file has the new column {} and lacks {}. If that is one column renamed, each name now has only some of \
         the values.",
        quoted(new),
        quoted(old)
    );
    let fix = format!(
        "Nothing, if they are two columns. Otherwise restore the name, or query `coalesce({new:?}, {old:?})`."
    );
    Some(Finding::new(Code::POSSIBLE_RENAME, message).in_column(new).contrasting(old, new).with_fix(fix))
}

/// Whether `long` is `short` with characters put in, as `amount` is `amt` and `user_id` is `userid`.
fn abbreviates(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    short.len() >= 3
        && short.chars().next() == long.chars().next()
        && !long.ends_with(|c: char| c.is_ascii_digit())
        && short.chars().all(|c| rest.any(|other| other == c))
}
