//! Pairs a file's fields with columns in order, and makes sure that the order still means the same.

use foldhash::{HashMap, HashSet};

use super::{Walk, by_name::append_field, value::compare_column};
use crate::{
    finding::{Code, Finding, quoted},
    format::{FileField, FileType, Kind},
    plan::{
        digest::{self, ByName},
        edit::{Edit, Observation},
        rules::Owner,
    },
    schema::names,
};

pub(super) fn compare_by_position(walk: &mut Walk, file: &[FileField], named: bool) {
    let columns = walk.definition.columns;
    let names = positional_names(file.iter().map(|field| if named { &field.name[..] } else { "" }), |name| {
        walk.is_partition_key(name)
    });
    let in_order = if named { header_agrees(walk, &names) } else { operation_agrees(walk, file) };
    if !in_order {
        return;
    }
    let inferred = ByName::new(&walk.definition.state.columns);
    for (at, (column, field)) in columns.iter().zip(file).enumerate() {
        walk.within(&column.name, at, |walk| {
            compare_column(walk, &column.ty, inferred.get(&column.name, at), &field.ty)
        });
    }
    // A column that is missing would shift every later one, so appending stops at the first gap.
    let mut contiguous = true;
    let declared = ByName::new(columns);
    for (name, field) in names.into_iter().zip(file).skip(columns.len()) {
        walk.result.undeclared += 1;
        let name = names::unique(name, |name| declared.contains(name));
        let dropped = inferred.contains(&name);
        contiguous = !dropped && append_field(walk, name, field, contiguous);
    }
}

/// A distinct column name for each field: its own where it has one, or else `col0`, `col1`…
pub fn positional_names<'h>(
    header: impl Iterator<Item = &'h str>,
    is_key: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut taken = HashSet::default();
    let mut repeats: HashMap<String, usize> = HashMap::default();
    let name = |(at, spelled): (usize, &str)| {
        let mut name = names::plain(spelled);
        if name.is_empty() {
            name = format!("col{at}");
        }
        // Counting on from the last repeat keeps a header of equal names from taking quadratic time.
        if taken.contains(&name) || is_key(&name) {
            let count = repeats.entry(name.clone()).or_insert(1);
            *count += 1;
            name = names::unique(format!("{name}_{count}"), |name| taken.contains(name) || is_key(name));
        }
        taken.insert(name.clone());
        name
    };
    header.enumerate().map(name).collect()
}

/// Whether the header's names mean the table's columns. With the columns `id, name`, the header `name, id` has
/// moved them, and `id, title` has renamed one, which may be another column altogether.
fn header_agrees(walk: &mut Walk, header: &[String]) -> bool {
    let columns = walk.definition.columns;
    if columns.iter().zip(header).all(|(column, name)| column.name == *name) {
        return true;
    }
    let declared: Vec<_> = columns.iter().map(|column| names::plain(&column.name)).collect();
    let (in_table, in_header): (HashSet<_>, HashSet<_>) =
        (declared.iter().collect(), header.iter().collect());
    let differing =
        declared.iter().zip(header).enumerate().filter(|(_, (expected, found))| expected != found);
    let moved = differing
        .clone()
        .find(|(_, (expected, found))| in_header.contains(expected) || in_table.contains(found));
    if let Some((at, (expected, found))) = moved {
        let shifted = at == 0 && (expected == "op" || found == "op");
        let code = if shifted { Code::OPERATION_COLUMN } else { Code::COLUMNS_MOVED };
        report_name(walk, code, at, expected, found, "so values would land under the wrong names");
        return false;
    }
    let (state, rules) = (walk.definition.state, walk.definition.rules);
    // Names that a person typed into a `CREATE TABLE` need not match any header.
    let names_are_a_header = rules.owner == Owner::Crawler || !state.adopted;
    let mut agrees = true;
    let renamed = differing.clone().count();
    for (at, (expected, found)) in differing {
        let recorded = state.columns.get(at);
        let unnamed = *expected == format!("col{at}") && *found != format!("col{at}");
        if recorded.is_none_or(|recorded| digest::is_named(recorded, found)) || walk.definition.is_partition {
            // A person named this column, or the table's comparison has judged the name.
        } else if rules.may_replace() && names_are_a_header {
            walk.result.edits.push(Edit::Rename(at, found.clone()));
        } else if names_are_a_header && !unnamed {
            report_name(walk, Code::HEADER_RENAMED, at, expected, found, "which may be another column");
            agrees = false;
            // Taking so many new names would put two data sets under the names of one.
            if renamed > 1
                && renamed * 2 >= header.len()
                && let Some(finding) = walk.result.findings.last_mut()
            {
                finding.fix = "Most of the names differ, so this may be another data set. Move the file to a folder of its own beside the table, or restore the names.".to_owned();
            }
        } else {
            report_name(walk, Code::HEADER_DIFFERS, at, expected, found, "and it is read by position");
        }
    }
    agrees
}

fn report_name(walk: &mut Walk, code: Code, at: usize, expected: &str, found: &str, effect: &str) {
    let message = format!(
        "Column {} is {} in the table and {} in the file, {effect}.",
        at + 1,
        quoted(expected),
        quoted(found)
    );
    walk.report(Finding::new(code, message).in_column(expected).contrasting(expected, found));
}

/// DMS writes I, U or D before a change's row, and by default nothing before a full load's.
fn operation_agrees(walk: &mut Walk, file: &[FileField]) -> bool {
    let columns = walk.definition.columns;
    let in_file = file.first().is_some_and(|field| is_operation(&field.ty));
    let Some(first) = columns.first() else {
        if in_file {
            walk.remember(Observation::OperationColumn);
        }
        return true;
    };
    let in_table = walk.definition.state.operation_column || first.name == "op";
    let (has, lacks) = match (in_file, in_table) {
        (true, false) if file.len() > columns.len() => ("file", "table"),
        (false, true) if file.len() < columns.len() => ("table", "file"),
        _ => return true,
    };
    let message = format!(
        "The {has} starts with an I/U/D column and the {lacks} does not, so every value would shift."
    );
    let counts = [columns.len(), file.len()].map(|count| format!("{count} columns"));
    walk.report(
        Finding::new(Code::OPERATION_COLUMN, message)
            .in_column(&first.name)
            .contrasting(&counts[0], &counts[1]),
    );
    false
}

pub fn is_operation(ty: &FileType) -> bool {
    matches!(ty, FileType::Text(values) if matches!(
        values.examples.as_slice(),
        [only] if only.kind == Kind::Text && matches!(only.value.as_str(), "I" | "U" | "D")
    ))
}
