//! The type of a column or field that the table does not have yet.

use super::{Walk, by_name::infer_fields, json_names::remember_spelling, value::compare_value};
use crate::{
    config::Uint64,
    finding::{Code, Finding, quoted},
    format::{FileField, FileType, Kind, Values},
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
    let outline = outline(walk, file);
    let waiting = walk.definition.state.waiting_at(&walk.path);
    // An earlier file holds `[]`, `{}` or "N/A" here, and only a string reads both.
    let clashes = walk.cells.nested_as_text && outline.is_some() && waiting.is_some() && outline != waiting;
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
        FileType::Struct(fields) => {
            Some(infer_fields(walk, fields)).filter(|fields| !fields.is_empty()).map(Type::Struct)
        }
        FileType::Unsupported(what) => return leave_out(walk, what),
    };
    match &inferred {
        Some(ty) if waiting.is_some() => stop_waiting(walk, ty, waiting),
        Some(_) => {}
        None if waiting.is_some() => await_value(walk, file, None),
        None => await_value(walk, file, outline),
    }
    inferred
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
        walk.remember(Observation::BigIntegers(walk.path.clone()));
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
    let note = (only(&[Kind::Date, Kind::Timestamp, Kind::IsoTimestamp])
        .map(|date| (Code::DATE_AS_TEXT, "dates", date)))
    .or_else(|| {
        only(&[Kind::FormattedNumber]).map(|number| (Code::FORMATTED_NUMBER, "formatted numbers", number))
    });
    if ty == Type::String
        && let Some((code, what, example)) = note
    {
        let message = format!(
            "{} holds {what} such as {} and is declared string.",
            quoted(&walk.path),
            quoted(&example.value)
        );
        walk.report(Finding::new(code, message).at_line(example.line));
    }
    Some(ty)
}

fn leave_out(walk: &mut Walk, what: &str) -> Option<Type> {
    let message = format!("{} is {what}, which has no Hive type, so it is left out.", quoted(&walk.path));
    walk.report(Finding::new(Code::COLUMN_LEFT_OUT, message));
    None
}

/// What a file with this value requires of the column's future type.
fn outline(walk: &Walk, file: &FileType) -> Option<Outline> {
    match (walk.definition.serde, file) {
        (SerDe::Parquet { .. }, FileType::Null) => Some(Outline::Null),
        (SerDe::Json(_), FileType::Text(values)) if !values.examples.is_empty() => Some(Outline::Scalar),
        (SerDe::Json(_), FileType::Array(_)) => Some(Outline::Array),
        (SerDe::Json(_), FileType::Struct(_) | FileType::Map(..)) => Some(Outline::Object),
        _ => None,
    }
}

/// Leaves a field out until a file gives it a value, and so a type.
fn await_value(walk: &mut Walk, file: &FileType, to_remember: Option<Outline>) {
    if let Some(outline) = to_remember {
        walk.remember(Observation::Waiting(walk.path.clone(), outline));
    }
    let message =
        format!("{} has no value in this file, and is added once a file has one.", quoted(&walk.path));
    let note = Finding::new(Code::NO_VALUE_YET, message);
    if outline(walk, file) == Some(Outline::Null) {
        walk.result.null_typed.insert(walk.path.clone());
        walk.report(note.with_fix(Code::NULL_TYPED_COLUMN.meaning().fix));
    } else if matches!(file, FileType::Text(_) | FileType::Null) || *file == FileType::Struct(Vec::new()) {
        walk.report(note);
    }
}

/// Naming a waiting column in `types` is a person's word that its null-typed files have been written again.
fn stop_waiting_within(walk: &mut Walk) {
    if walk.definition.state.waits_within(&walk.path) {
        walk.remember(Observation::TypedWithin(walk.path.clone()));
    }
}

/// Gives a waiting field its type, unless earlier null-typed Parquet files could not be read under it.
fn stop_waiting(walk: &mut Walk, ty: &Type, waiting: Option<Outline>) {
    walk.remember(Observation::Typed(walk.path.clone()));
    if waiting != Some(Outline::Null) || reads_null(ty) || null_needs_int(ty) {
        return;
    }
    let example =
        walk.definition.state.null_typed_example(&walk.path).map(|file| format!(", such as {file:?},"));
    let message = format!(
        "Earlier files{} store {} with the null type, so adding it as {ty} would make queries fail on them.",
        example.unwrap_or_default(),
        quoted(&walk.path)
    );
    let fix = format!(
        "Write those files again with an explicit schema, then pin `types = {{ {:?} = \"{ty}\" }}` or run \
         `registrar backfill --redefine`.",
        walk.override_name()
    );
    walk.report(Finding::new(Code::NULL_TYPED_COLUMN, message).contrasting("null", ty).with_fix(fix));
}
