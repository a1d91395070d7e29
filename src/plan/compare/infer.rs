//! The type of a column or field that the table does not have yet.

use super::{Walk, by_name::infer_fields, json_names::remember_spelling, value::compare_value};
use crate::{
    config::Uint64,
    convert::is_date,
    finding::{Code, Finding, quoted},
    format::{Containers, Example, FileField, FileType, Kind, Values},
    hive::{Cells, SerDe, null_needs_int, reads_null},
    plan::{edit::Observation, state::Outline},
    schema::{Field, Type},
};

const UINT64_DECIMAL: Type = Type::Decimal { precision: 20, scale: 0 };

pub(super) fn infer_field(walk: &mut Walk, name: String, file: &FileField) -> Option<Field> {
    let ty = walk.within(&name, 0, |walk| match walk.type_override() {
        Some(pinned) => {
            compare_value(walk, &pinned, None, &file.ty);
            stop_waiting_within(walk);
            Some(pinned)
        }
        None => infer_type(walk, &file.ty),
    })?;
    remember_spelling(walk, &name, &file.name, true);
    Some(Field { name, ty })
}

fn infer_type(walk: &mut Walk, file: &FileType) -> Option<Type> {
    // A map cannot read `[]`.
    if let Some(Containers { ty, has_empty_array }) = walk.containers(file)
        && !(*has_empty_array && is_map(walk, ty))
    {
        if let Some(ty) = infer_type(walk, ty) {
            return Some(ty);
        } else if !has_empty_array {
            return None;
        }
    }
    let outline = outline(walk, file);
    let waiting = walk.definition.state.waiting_at(&walk.field.path);
    // If an earlier file holds `{}` here and this one `[1]`, only a string reads both.
    let clashes = walk.cells.nested_as_text
        && match (waiting, outline) {
            (Some(Outline::EmptyArray), Some(Outline::Object)) => is_map(walk, file) || !has_value(file),
            (Some(Outline::EmptyArray | Outline::Array), Some(Outline::EmptyArray | Outline::Array)) => false,
            (Some(earlier), Some(now)) => earlier != now,
            _ => false,
        };
    let inferred = match file {
        _ if clashes => Some(Type::String),
        FileType::Declared(ty) => Some(if ty.is_string() { Type::String } else { ty.clone() }),
        FileType::Unsigned { bits, .. } => {
            let ty = unsigned_type(walk, *bits);
            compare_value(walk, &ty, None, file);
            Some(ty)
        }
        FileType::Text(values) => infer_text(walk, values),
        FileType::Null => None,
        FileType::Array(element) => {
            walk.within("[]", 0, |walk| infer_type(walk, element)).map(|ty| Type::Array(ty.into()))
        }
        FileType::Map(key, value) => infer_map(walk, key, value),
        // The next comparison widens the first entry's type to the others'.
        FileType::Struct(entries) if is_map(walk, file) => {
            let entry = entries.iter().find(|entry| has_value(&entry.ty));
            entry.and_then(|entry| infer_map(walk, &FileType::Declared(Type::String), &entry.ty))
        }
        FileType::Struct(fields) => {
            let fields = infer_fields(walk, fields);
            (!fields.is_empty()).then_some(Type::Struct(fields))
        }
        FileType::Unsupported(what) => return leave_out(walk, what),
    };
    match (&inferred, waiting) {
        (Some(ty), Some(_)) => stop_waiting(walk, ty, waiting),
        (Some(_), None) => {}
        (None, None) => await_value(walk, file, outline),
        (None, Some(Outline::EmptyArray)) if outline == Some(Outline::Array) => {
            await_value(walk, file, outline)
        }
        (None, Some(_)) => await_value(walk, file, None),
    }
    inferred
}

fn is_map(walk: &Walk, file: &FileType) -> bool {
    match file {
        FileType::Struct(_) => walk.definition.evidence.map_paths.binary_search(&walk.field.path).is_ok(),
        _ => matches!(file, FileType::Map(..)),
    }
}

/// Whether there is anything in it to infer a type from.
fn has_value(file: &FileType) -> bool {
    match file {
        FileType::Text(values) => values.examples.iter().any(|example| example.kind != Kind::Blank),
        FileType::Array(inner) | FileType::Map(_, inner) => has_value(inner),
        FileType::Struct(fields) => fields.iter().any(|field| has_value(&field.ty)),
        _ => *file != FileType::Null,
    }
}

pub(super) fn is_empty_array(file: &FileType) -> bool {
    matches!(file, FileType::Array(element) if matches!(&**element, FileType::Text(values) if values.examples.is_empty()))
}

/// Whether the only values are `""`, which OpenX reads as "none" under any type.
pub(super) fn is_empty_string(values: &Values) -> bool {
    !values.has_null_marker && values.examples.iter().all(|example| example.kind == Kind::Blank)
}

pub(super) fn unsigned_type(walk: &Walk, bits: u8) -> Type {
    if bits == 64 && walk.definition.rules.source.uint64 == Uint64::Decimal {
        UINT64_DECIMAL
    } else {
        Type::BigInt
    }
}

fn infer_map(walk: &mut Walk, key: &FileType, value: &FileType) -> Option<Type> {
    let key =
        if walk.is_binary() { walk.within("[]", 0, |walk| infer_type(walk, key))? } else { Type::String };
    if key.is_nested() {
        return leave_out(walk, "a map with nested keys");
    }
    Some(Type::Map(key.into(), walk.within("[]", 1, |walk| infer_type(walk, value))?.into()))
}

fn infer_text(walk: &mut Walk, values: &Values) -> Option<Type> {
    let by_position = matches!(walk.definition.serde, SerDe::Csv(_) | SerDe::Log(_));
    let ty = walk
        .cells
        .infer(values, walk.definition.rules.source.infer_dates)
        .or(by_position.then_some(Type::String))?;
    if ty == Type::BigInt && Cells::has_big_integers(values) {
        walk.remember(Observation::BigIntegers(walk.field.path.clone()));
    }
    let only = |kinds: &[Kind]| {
        let others = [Kind::Blank, Kind::Integer, Kind::Fraction];
        let example = values.examples.iter().find(|example| kinds.contains(&example.kind))?;
        values
            .examples
            .iter()
            .all(|other| kinds.contains(&other.kind) || others.contains(&other.kind))
            .then_some(example)
    };
    if ty != Type::String {
        return Some(ty);
    }
    if let Some(date) = only(&[Kind::Date, Kind::Timestamp, Kind::IsoTimestamp]) {
        note_dates(walk, values, date);
    } else if let Some(number) = only(&[Kind::FormattedNumber]) {
        let (column, example) = (quoted(&walk.field.path), quoted(&number.value));
        let message = format!("{column} holds formatted numbers such as {example} and is declared string.");
        walk.report(Finding::new(Code::FORMATTED_NUMBER, message).at_line(number.line));
    } else if walk.definition.rules.source.infer_dates
        && let Some(date) = values.example(Kind::Text).filter(|example| is_date(&example.value))
    {
        note_dates(walk, values, date);
    }
    Some(ty)
}

/// One note a file, and only where there is something to do: a setting to turn on, or one that is on and cannot work.
fn note_dates(walk: &mut Walk, values: &Values, date: &Example) {
    let is_asked_for = walk.definition.rules.source.infer_dates;
    let could_be_typed = matches!(walk.cells.infer(values, true), Some(Type::Date | Type::Timestamp));
    if !(is_asked_for || could_be_typed)
        || walk.result.findings.iter().any(|said| said.code == Code::DATE_AS_TEXT)
    {
        return;
    }
    let message = format!(
        "{} holds dates such as {} and is declared string.",
        quoted(&walk.field.path),
        quoted(&date.value)
    );
    let note = Finding::new(Code::DATE_AS_TEXT, message).at_line(date.line);
    let conversion = match date.kind {
        _ if could_be_typed => return walk.report(note),
        Kind::IsoTimestamp => "from_iso8601_timestamp(…)",
        Kind::Text => "date_parse(…)",
        Kind::Date => "CAST(… AS date)",
        _ => "CAST(… AS timestamp)",
    };
    walk.report(note.with_fix(format!(
        "The table's SerDe cannot read these as dates, so use `{conversion}` in queries."
    )));
}

fn leave_out(walk: &mut Walk, what: &str) -> Option<Type> {
    let message =
        format!("{} is {what}, which has no Hive type, so it is left out.", quoted(&walk.field.path));
    walk.report(Finding::new(Code::COLUMN_LEFT_OUT, message));
    None
}

/// What a file with this value requires of the column's future type.
fn outline(walk: &Walk, file: &FileType) -> Option<Outline> {
    match (walk.definition.serde, file) {
        (SerDe::Parquet { .. }, FileType::Null) if walk.has_rows => Some(Outline::Null),
        (SerDe::Json(_), FileType::Text(values)) if !is_empty_string(values) => Some(Outline::Scalar),
        (SerDe::Json(_), _) if is_empty_array(file) => Some(Outline::EmptyArray),
        (SerDe::Json(_), FileType::Array(_)) => Some(Outline::Array),
        (SerDe::Json(_), FileType::Struct(_) | FileType::Map(..)) => Some(Outline::Object),
        _ => None,
    }
}

/// Leaves a field out until a file gives it a value, and so a type.
fn await_value(walk: &mut Walk, file: &FileType, to_remember: Option<Outline>) {
    if let Some(outline) = to_remember {
        walk.remember(Observation::Waiting(walk.field.path.clone(), outline));
    }
    let message =
        format!("{} has no value in this file, and is added once a file has one.", quoted(&walk.field.path));
    let note = Finding::new(Code::NO_VALUE_YET, message);
    if outline(walk, file) == Some(Outline::Null) {
        walk.result.null_typed.insert(walk.field.path.clone());
        walk.report(note.with_fix(Code::NULL_TYPED_COLUMN.meaning().fix));
    } else if matches!(file, FileType::Text(_) | FileType::Null) || *file == FileType::Struct(Vec::new()) {
        walk.report(note);
    }
}

/// Naming a waiting column in `types` is a person's word that its null-typed files have been written again.
fn stop_waiting_within(walk: &mut Walk) {
    if walk.definition.state.waits_within(&walk.field.path) {
        walk.remember(Observation::TypedWithin(walk.field.path.clone()));
    }
}

/// Gives a waiting field its type, unless earlier null-typed Parquet files could not be read under it.
fn stop_waiting(walk: &mut Walk, ty: &Type, waiting: Option<Outline>) {
    walk.remember(Observation::Typed(walk.field.path.clone()));
    if waiting != Some(Outline::Null) || reads_null(ty) || null_needs_int(ty) {
        return;
    }
    let example =
        walk.definition.state.null_typed_example(&walk.field.path).map(|file| format!(", such as {file:?},"));
    let message = format!(
        "Earlier files{} store {} with the null type, so adding it as {ty} would make queries fail on them.",
        example.unwrap_or_default(),
        quoted(&walk.field.path)
    );
    let fix = format!(
        "Write those files again with an explicit schema, then pin `types = {{ {:?} = \"{ty}\" }}` or run \
         `registrar backfill --redefine`.",
        walk.override_name()
    );
    walk.report(Finding::new(Code::NULL_TYPED_COLUMN, message).contrasting("null", ty).with_fix(fix));
}
