//! Notes about changes that engines read without complaint, but that may not mean what they seem to.

use foldhash::HashSet;

use super::table_update::TableUpdate;
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileFormat, FileSchema},
    schema::{Field, Type, names},
};

/// Pairs of new and missing columns to look at, so that a wide file takes no quadratic time.
const MAX_RENAME_CANDIDATES: usize = 32;
const MAX_PINS: usize = 20;

/// `after` is the table once it has taken the file.
pub fn find(before: &TableUpdate, after: &TableUpdate, schema: &FileSchema) -> Option<Finding> {
    let added = after.columns.get(before.columns.len()..)?;
    let doubt = match &schema.file_format {
        _ if before.columns.is_empty() => None,
        FileFormat::Csv(csv) if !csv.named => other_width(before.columns.len(), schema.fields.len()),
        _ => renamed(&before.columns, added, schema),
    };
    doubt.or_else(|| unannotated(added, schema))
}

/// Impala, and old versions of Hive and Spark, write text as bytes without saying that it is text.
fn unannotated(added: &[Field], schema: &FileSchema) -> Option<Finding> {
    let is_known = |field: &Field| {
        let mut columns = schema.findings.iter().filter_map(|finding| finding.column.as_ref());
        columns.any(|column| column.eq_ignore_ascii_case(&field.name))
    };
    let mut paths = Vec::new();
    for field in added.iter().filter(|field| schema.file_format == FileFormat::Parquet && !is_known(field)) {
        binary_paths(&field.name, &field.ty, &mut paths);
    }
    let message = format!(
        "{} holds bytes that the file does not mark as text, so it is declared binary{}.",
        quoted(paths.first()?),
        if paths.len() > 1 { format!(", as are {} more", paths.len() - 1) } else { String::new() }
    );
    let pins: Vec<_> = paths.iter().take(MAX_PINS).map(|path| format!("{path:?} = \"string\"")).collect();
    let fix =
        format!("Nothing, if they are bytes. If they are text, pin `types = {{ {} }}`.", pins.join(", "));
    Some(Finding::new(Code::TEXT_AS_BINARY, message).in_column(&paths[0]).with_fix(fix))
}

fn binary_paths(path: &str, ty: &Type, paths: &mut Vec<String>) {
    match ty {
        Type::Binary => paths.push(path.to_owned()),
        Type::Struct(fields) => {
            fields.iter().for_each(|field| binary_paths(&format!("{path}.{}", field.name), &field.ty, paths));
        }
        _ => {}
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
