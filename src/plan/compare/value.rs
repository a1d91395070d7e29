//! One value of a file against the type that is declared for it.

use super::{
    Walk,
    by_name::compare_by_name,
    infer::{is_empty_array, is_empty_string, unsigned_type},
};
use crate::{
    finding::{Code, Finding, quoted, shortened},
    format::{Example, FileType, Kind, Values},
    hive::{Cells, SerDe, null_needs_int, reads_null},
    plan::{
        dms,
        edit::{Edit, Observation},
        rules::Owner,
        state::UNKNOWN_TYPE,
    },
    schema::{Field, Type},
};

/// A struct's type can run to thousands of fields, and its start says enough.
fn shown(ty: &Type) -> String {
    shortened(&ty.to_string(), 100).into_owned()
}

/// A column or struct field. A type from `types` counts as a person's choice.
pub(super) fn compare_column(walk: &mut Walk, declared: &Type, recorded: Option<&Type>, file: &FileType) {
    let pinned = walk.type_override().is_some_and(|pin| pin == *declared);
    compare_value(walk, declared, recorded.filter(|_| !pinned), file);
}

/// `recorded` is what we inferred here; the type may change only while it is still that.
pub(super) fn compare_value(walk: &mut Walk, declared: &Type, recorded: Option<&Type>, file: &FileType) {
    let inferred_by_us = recorded == Some(declared);
    let (recorded_first, recorded_second) = match recorded {
        Some(Type::Array(element)) if matches!(declared, Type::Array(_)) => (Some(&**element), None),
        Some(Type::Map(key, value)) => (Some(&**key), Some(&**value)),
        _ => (None, None),
    };
    match (declared, file) {
        _ if *declared == UNKNOWN_TYPE => {}
        (_, FileType::Null) => compare_null(walk, declared),
        // OpenX reads `""` as "none" under any container, and `[]` under a struct, but fails on `[]` under a map.
        _ if declared.is_nested()
            && let Some(containers) = walk.containers(file)
            && !(containers.has_empty_array && matches!(declared, Type::Map(..))) =>
        {
            compare_value(walk, declared, recorded, &containers.ty)
        }
        (_, FileType::Text(values)) if declared.is_nested() && walk.is_openx() && is_empty_string(values) => {
        }
        (Type::Struct(_), _) if walk.is_openx() && is_empty_array(file) => {}
        (_, FileType::Text(values)) => compare_text(walk, declared, inferred_by_us, values),
        (_, FileType::Declared(found)) => compare_declared(walk, declared, inferred_by_us, found),
        (_, &FileType::Unsigned { bits, overflows }) => {
            compare_unsigned(walk, declared, inferred_by_us, bits, overflows)
        }
        (Type::Struct(fields), FileType::Struct(found)) => {
            let recorded =
                if let Some(Type::Struct(recorded)) = recorded { Some(&recorded[..]) } else { None };
            compare_by_name(walk, fields, recorded, found);
        }
        (Type::Array(element), FileType::Array(found)) => {
            walk.within("[]", 0, |walk| compare_value(walk, element, recorded_first, found));
        }
        (Type::Map(key, value), FileType::Map(found_key, found)) => {
            if walk.is_binary() {
                walk.within("[]", 0, |walk| compare_value(walk, key, recorded_first, found_key));
            }
            walk.within("[]", 1, |walk| compare_value(walk, value, recorded_second, found));
        }
        (Type::Map(_, value), FileType::Struct(entries)) if !walk.is_binary() => {
            for entry in entries {
                walk.within("[]", 1, |walk| compare_value(walk, value, recorded_second, &entry.ty));
            }
        }
        // An element that happens not to repeat in this file.
        (Type::Array(element), _) if walk.definition.serde.reads_lone_value_as_array() => {
            walk.within("[]", 0, |walk| compare_value(walk, element, recorded_first, file));
        }
        _ if declared.is_string() && walk.cells.nested_as_text => {}
        (_, FileType::Array(_)) => report_conflict(walk, declared, inferred_by_us, "an array", None),
        (Type::Struct(fields), FileType::Map(_, value)) if !walk.is_binary() => {
            report_conflict(walk, declared, inferred_by_us, &map_of(walk, fields, value).to_string(), None)
        }
        (_, FileType::Map(..)) => report_conflict(walk, declared, inferred_by_us, "a map", None),
        (_, FileType::Struct(_)) => report_conflict(walk, declared, inferred_by_us, "a struct", None),
        (_, FileType::Unsupported(what)) => report_conflict(walk, declared, inferred_by_us, what, None),
    }
}

/// The map type that reads a file's entries, and the struct's fields in the files before it.
fn map_of(walk: &Walk, fields: &[Field], value: &FileType) -> Type {
    let scalar = if let FileType::Text(values) = value { walk.cells.infer(values, false) } else { None };
    let is_number = |ty: &Type| matches!(ty, Type::BigInt | Type::Double);
    let value = fields.iter().fold(scalar.unwrap_or(Type::String), |common, field| match &field.ty {
        ty if *ty == common => common,
        ty if is_number(ty) && is_number(&common) => Type::Double,
        _ => Type::String,
    });
    Type::Map(Type::String.into(), value.into())
}

fn compare_null(walk: &mut Walk, declared: &Type) {
    // Without rows, Trino still checks that a container is one.
    let is_never_read = !walk.has_rows && !declared.is_nested();
    if !matches!(walk.definition.serde, SerDe::Parquet { .. }) || reads_null(declared) || is_never_read {
        return;
    }
    walk.result.null_typed.insert(walk.field.path.clone());
    if walk.definition.is_partition || !null_needs_int(declared) {
        let declared = shown(declared);
        let message = format!(
            "{} has the null type, which cannot be read as {declared} here.",
            quoted(&walk.field.path)
        );
        walk.report(Finding::new(Code::NULL_TYPED_COLUMN, message).contrasting(declared, "null"));
    }
}

fn compare_text(walk: &mut Walk, declared: &Type, inferred_by_us: bool, values: &Values) {
    if let Type::Array(element) = declared
        && walk.definition.serde.reads_lone_value_as_array()
    {
        return walk.within("[]", 0, |walk| compare_text(walk, element, inferred_by_us, values));
    }
    let had_big_integers = walk.definition.state.has_big_integers(&walk.field.path);
    if inferred_by_us
        && declared.integer_range().is_some()
        && Cells::has_big_integers(values)
        && !had_big_integers
    {
        walk.remember(Observation::BigIntegers(walk.field.path.clone()));
    }
    let chosen = !inferred_by_us || walk.definition.rules.owner == Owner::Other;
    let Some(misfit) = walk.cells.misfit(values, declared, chosen) else { return };
    // Zip codes and account ids look like numbers until one has a leading zero. Text reads them all.
    let is_identifier = matches!(declared, Type::BigInt | Type::Double)
        && values.has(Kind::Digits)
        && values
            .examples
            .iter()
            .all(|seen| matches!(seen.kind, Kind::Blank | Kind::Integer | Kind::Fraction | Kind::Digits))
        && walk.cells.reads_numbers_as_text();
    let wider =
        if is_identifier { Some(Type::String) } else { walk.cells.widen(values, declared, had_big_integers) };
    match wider {
        Some(wider) if inferred_by_us && walk.definition.rules.may_widen() => retype(walk, wider),
        Some(wider) => report_conflict(walk, declared, inferred_by_us, &wider.to_string(), Some(misfit)),
        None => {
            report_conflict(walk, declared, inferred_by_us, kind_name(misfit.kind, declared), Some(misfit))
        }
    }
}

fn compare_declared(walk: &mut Walk, declared: &Type, inferred_by_us: bool, found: &Type) {
    let is_bytes = |ty: &Type| ty.is_string() || *ty == Type::Binary;
    let same_storage = match walk.definition.serde {
        SerDe::Parquet { .. } => is_bytes(declared) && is_bytes(found),
        _ => declared.is_string() && (found.is_string() || !walk.is_binary()),
    };
    match declared.widest(found) {
        _ if same_storage => {}
        Some(widest) if widest == *declared => {}
        Some(wider) if inferred_by_us && walk.definition.rules.may_widen() => retype(walk, wider),
        _ => report_conflict(walk, declared, inferred_by_us, &found.to_string(), None),
    }
}

fn compare_unsigned(walk: &mut Walk, declared: &Type, inferred_by_us: bool, bits: u8, overflows: bool) {
    let wanted = unsigned_type(walk, bits);
    if overflows && *declared == Type::BigInt {
        let message = format!(
            "{} is uint{bits} and holds a value of 2^{} or more, which reads as negative.",
            quoted(&walk.field.path),
            bits - 1
        );
        let fix = match bits {
            64 => {
                "Write the column as decimal(20,0) in all of the table's files, and run `registrar backfill --redefine`."
            }
            _ => "Write the column as a signed 64-bit integer.",
        };
        let finding =
            Finding::new(Code::UNSIGNED_OVERFLOW, message).contrasting(declared, format!("uint{bits}"));
        walk.report(finding.with_fix(format!("{fix} {}", dms::unsigned_rule(bits))));
    } else if bits == 64 {
        let message = format!("{} is uint64 and is declared {declared}.", quoted(&walk.field.path));
        let fix = format!(
            "Choose with `uint64`, or write the column as decimal(20,0) and run `registrar backfill --redefine`. {}",
            dms::unsigned_rule(bits)
        );
        walk.report(Finding::new(Code::UINT64_COLUMN, message).with_fix(fix));
    }
    if *declared != Type::BigInt {
        compare_declared(walk, declared, inferred_by_us, &wanted);
    }
}

fn retype(walk: &mut Walk, ty: Type) {
    walk.result.edits.push(Edit::Retype(walk.field.address.clone(), ty));
}

fn report_conflict(
    walk: &mut Walk,
    declared: &Type,
    inferred_by_us: bool,
    found: &str,
    example: Option<&Example>,
) {
    let in_text = !walk.is_binary();
    if in_text && inferred_by_us && walk.definition.rules.may_replace() && !declared.is_string() {
        return retype(walk, Type::String);
    }
    let shown = shown(declared);
    let mut message =
        format!("{} is {shown} in the table, and the file has {found}", quoted(&walk.field.path));
    // An integer that does not fit is the largest or the smallest, not the first.
    let example = example.filter(|example| !matches!(example.kind, Kind::Integer | Kind::Nested));
    if let Some(example) = example {
        message += &format!(", {}", quoted(&example.value));
        message.extend(example.line.map(|line| format!(" on line {line}")));
    }
    let finding = Finding::new(Code::TYPE_CONFLICT, message + ".").contrasting(shown, found);
    let fix = conflict_fix(walk, declared, inferred_by_us, found);
    walk.report(finding.at_line(example.and_then(|example| example.line)).with_fix(fix));
}

fn conflict_fix(walk: &Walk, declared: &Type, inferred_by_us: bool, found: &str) -> String {
    let shown = shown(declared);
    let found_type = found.parse::<Type>().ok();
    let may_change = inferred_by_us && walk.definition.rules.may_append();
    let pin = |ty: &Type| format!("pin `types = {{ {:?} = \"{ty}\" }}`", walk.override_name());
    if walk.is_binary() {
        return match found_type.as_ref().and_then(|found| declared.widest(found)) {
            Some(wider) if may_change => format!(
                "Write the column as {shown}, or set `on_schema_change = \"evolve\"`, or {}.",
                pin(&wider)
            ),
            Some(wider) => format!(
                "Write the column as {shown}, or change it to {wider} in the table, and in `types` if it is pinned there."
            ),
            // Text cannot be written as a number, so the earlier files are more likely the wrong ones.
            None if *declared == Type::Double
                && found_type.is_none_or(|found| found.integer_range().is_none()) =>
            {
                format!(
                    "If the column is empty in the earlier files, which pandas then writes as double, write those again with \
                 it as {found} and run `registrar backfill --redefine`. Otherwise write it under a new name."
                )
            }
            None => format!("Write the column as {shown}, or under a new name."),
        };
    }
    if !walk.cells.reads_numbers_as_text()
        && (declared.is_string() || found == "a fraction" || declared == &Type::Double)
    {
        return "The Ion SerDe converts nothing, and `1`, `1.5`, `1e-05` and `\"1\"` are four types to it. Write the column \
                in one way in every file, or write one record a line, remove `json.serde` and run `registrar backfill --redefine`."
            .to_owned();
    }
    let correct = match declared {
        Type::Date | Type::Timestamp if !walk.cells.dates => {
            "OpenCSVSerde cannot read dates: write the file without quotes".to_owned()
        }
        _ if declared.is_nested() => "Write the values as the other files do".to_owned(),
        _ => "If the value is a mistake, correct it".to_owned(),
    };
    let target = match found_type {
        Some(ty @ (Type::BigInt | Type::Double | Type::Decimal { .. } | Type::Map(..))) => ty,
        _ => Type::String,
    };
    match target {
        _ if !may_change => format!(
            "{correct}; or change the column to {target} in the table, and in `types` if it is pinned there."
        ),
        Type::String | Type::Map(..) => format!("{correct}; or {}.", pin(&target)),
        _ => format!("{correct}; or set `on_schema_change = \"evolve\"`, or {}.", pin(&target)),
    }
}

fn kind_name(kind: Kind, declared: &Type) -> &'static str {
    match kind {
        Kind::Blank => "an empty value",
        Kind::Boolean => "boolean",
        Kind::Integer if *declared == Type::Double => "an integer above 2^53, which a double would round",
        Kind::Integer => "an integer that the type cannot hold",
        Kind::Fraction if *declared == Type::BigInt => {
            "a fraction, while a double would round the column's largest integers"
        }
        Kind::Fraction => "a fraction",
        Kind::Date => "date",
        Kind::Timestamp | Kind::IsoTimestamp => "timestamp",
        Kind::Digits | Kind::FormattedNumber | Kind::Text => "string",
        Kind::Nested => "an object or array",
    }
}
