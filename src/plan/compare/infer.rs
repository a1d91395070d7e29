//! The type of a column or field that the table does not have yet.

use super::Walk;
use crate::{
    config::Uint64,
    finding::{Code, Finding, quoted},
    format::{FileField, FileType, Kind, Values},
    hive::{Cells, SerDe, null_needs_int, reads_null},
    plan::{edit::Memory, state::Outline},
    schema::{Field, Type},
};

const UINT64_DECIMAL: Type = Type::Decimal { precision: 20, scale: 0 };

impl Walk<'_> {
    pub(super) fn infer_field(&mut self, name: String, file: &FileField) -> Option<Field> {
        let ty = self.within(&name, 0, |walk| match walk.pin() {
            Some(pinned) => {
                walk.value(&pinned, None, &file.ty);
                walk.settle_pinned();
                Some(pinned)
            }
            None => walk.infer(&file.ty),
        })?;
        self.note_spelling(&name, &file.name, true);
        Some(Field { name, ty })
    }

    fn infer(&mut self, file: &FileType) -> Option<Type> {
        let outline = self.outline(file);
        let waiting = self.against.record.waiting.get(&self.path).copied();
        // An earlier file holds `[]`, `{}` or "N/A" here, and only a string reads both.
        let clashes =
            self.cells.nested_as_text && outline.is_some() && waiting.is_some() && outline != waiting;
        let inferred = match file {
            _ if clashes => Some(Type::String),
            FileType::Declared(ty) => Some(if ty.is_string() { Type::String } else { ty.clone() }),
            FileType::Unsigned { bits, .. } => {
                let ty = self.unsigned_type(*bits);
                self.value(&ty, None, file);
                Some(ty)
            }
            FileType::Text(values) => self.infer_text(values),
            FileType::Null => None,
            FileType::Array(element) => {
                self.within("[]", 0, |walk| walk.infer(element)).map(|ty| Type::Array(ty.into()))
            }
            FileType::Map(key, value) => self.infer_map(key, value),
            FileType::Struct(fields) => {
                Some(self.infer_fields(fields)).filter(|fields| !fields.is_empty()).map(Type::Struct)
            }
            FileType::Unsupported(what) => return self.leave_out(what),
        };
        match &inferred {
            Some(ty) if waiting.is_some() => self.settle(ty, waiting),
            Some(_) => {}
            None => self.wait(file, outline.filter(|_| waiting.is_none())),
        }
        inferred
    }

    pub(super) fn unsigned_type(&self, bits: u8) -> Type {
        if bits == 64 && self.against.rules.source.uint64 == Uint64::Decimal {
            UINT64_DECIMAL
        } else {
            Type::BigInt
        }
    }

    fn infer_map(&mut self, key: &FileType, value: &FileType) -> Option<Type> {
        let key = if self.is_binary() { self.within("[]", 0, |walk| walk.infer(key))? } else { Type::String };
        if key.is_nested() {
            return self.leave_out("a map with nested keys");
        }
        Some(Type::Map(key.into(), self.within("[]", 1, |walk| walk.infer(value))?.into()))
    }

    fn infer_text(&mut self, values: &Values) -> Option<Type> {
        let by_position = matches!(self.against.reader, SerDe::Csv(_) | SerDe::Log(_));
        let ty = self
            .cells
            .infer(values, self.against.rules.source.infer_dates)
            .or(by_position.then_some(Type::String))?;
        if ty == Type::BigInt && Cells::has_big_integers(values) {
            self.remember(Memory::BigIntegers(self.path.clone()));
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
        if let Some((code, what, example)) = note.filter(|_| ty == Type::String) {
            let message = format!(
                "{} holds {what} such as {} and is declared string.",
                quoted(&self.path),
                quoted(&example.value)
            );
            self.report(Finding::new(code, message).at_line(example.line));
        }
        Some(ty)
    }

    fn leave_out(&mut self, what: &str) -> Option<Type> {
        let message = format!("{} is {what}, which has no Hive type, so it is left out.", quoted(&self.path));
        self.report(Finding::new(Code::COLUMN_LEFT_OUT, message));
        None
    }

    /// What a file with this value requires of the column's future type.
    fn outline(&self, file: &FileType) -> Option<Outline> {
        match (self.against.reader, file) {
            (SerDe::Parquet { .. }, FileType::Null) => Some(Outline::Null),
            (SerDe::Json(_), FileType::Text(values)) if !values.examples.is_empty() => Some(Outline::Scalar),
            (SerDe::Json(_), FileType::Array(_)) => Some(Outline::Array),
            (SerDe::Json(_), FileType::Struct(_) | FileType::Map(..)) => Some(Outline::Object),
            _ => None,
        }
    }

    fn wait(&mut self, file: &FileType, to_remember: Option<Outline>) {
        if let Some(outline) = to_remember {
            self.remember(Memory::Waiting(self.path.clone(), outline));
        }
        let message =
            format!("{} has no value in this file, and is added once a file has one.", quoted(&self.path));
        let note = Finding::new(Code::NO_VALUE_YET, message);
        if self.outline(file) == Some(Outline::Null) {
            self.out.null_typed.insert(self.path.clone());
            self.report(note.with_fix(Code::NULL_TYPED_COLUMN.meaning().fix));
        } else if matches!(file, FileType::Text(_) | FileType::Null) || *file == FileType::Struct(Vec::new())
        {
            self.report(note);
        }
    }

    /// A pin is a person's word that the files which stored the column with the null type have been dealt with.
    fn settle_pinned(&mut self) {
        let is_within = |path: &&String| {
            path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let settled: Vec<_> = self.against.record.waiting.keys().filter(is_within).cloned().collect();
        settled.into_iter().for_each(|path| self.remember(Memory::Settled(path)));
    }

    fn settle(&mut self, ty: &Type, waiting: Option<Outline>) {
        self.remember(Memory::Settled(self.path.clone()));
        if waiting != Some(Outline::Null) || reads_null(ty) || null_needs_int(ty) {
            return;
        }
        let example =
            self.against.record.null_typed_in.get(&self.path).map(|file| format!(", such as {file:?},"));
        let message = format!(
            "Earlier files{} store {} with the null type, so adding it as {ty} would make queries fail on them.",
            example.unwrap_or_default(),
            quoted(&self.path)
        );
        let fix = format!(
            "Write those files again with an explicit schema, then pin `types = {{ {:?} = \"{ty}\" }}` or run \
             `registrar backfill --redefine`.",
            self.pin_name()
        );
        self.report(Finding::new(Code::NULL_TYPED_COLUMN, message).contrasting("null", ty).with_fix(fix));
    }
}
