//! One value of a file against the type that is declared for it.

use super::Walk;
use crate::{
    finding::{Code, Finding, quoted},
    format::{Example, FileType, Kind, Values},
    hive::{Cells, SerDe, null_needs_int, reads_null},
    plan::{
        edit::{Edit, Memory},
        rules::Owner,
        state::UNKNOWN_TYPE,
    },
    schema::Type,
};

impl Walk<'_> {
    /// A column or struct field. A pinned type counts as a person's choice.
    pub(super) fn column(&mut self, declared: &Type, recorded: Option<&Type>, file: &FileType) {
        let pinned = self.pin().is_some_and(|pin| pin == *declared);
        self.value(declared, recorded.filter(|_| !pinned), file);
    }

    /// `recorded` is what we inferred here; the type may change only while it is still that.
    pub(super) fn value(&mut self, declared: &Type, recorded: Option<&Type>, file: &FileType) {
        let ours = recorded == Some(declared);
        let (recorded_first, recorded_second) = match recorded {
            Some(Type::Array(element)) if matches!(declared, Type::Array(_)) => (Some(&**element), None),
            Some(Type::Map(key, value)) => (Some(&**key), Some(&**value)),
            _ => (None, None),
        };
        match (declared, file) {
            _ if *declared == UNKNOWN_TYPE => {}
            (_, FileType::Null) => self.null(declared),
            (_, FileType::Text(values)) => self.text(declared, ours, values),
            (_, FileType::Declared(found)) => self.stated(declared, ours, found),
            (_, &FileType::Unsigned { bits, overflows }) => self.unsigned(declared, ours, bits, overflows),
            (Type::Struct(fields), FileType::Struct(found)) => {
                let recorded =
                    if let Some(Type::Struct(recorded)) = recorded { Some(&recorded[..]) } else { None };
                self.by_name(fields, recorded, found);
            }
            (Type::Array(element), FileType::Array(found)) => {
                self.within("[]", 0, |walk| walk.value(element, recorded_first, found));
            }
            (Type::Map(key, value), FileType::Map(found_key, found)) => {
                if self.is_binary() {
                    self.within("[]", 0, |walk| walk.value(key, recorded_first, found_key));
                }
                self.within("[]", 1, |walk| walk.value(value, recorded_second, found));
            }
            (Type::Map(_, value), FileType::Struct(entries)) if !self.is_binary() => {
                for entry in entries {
                    self.within("[]", 1, |walk| walk.value(value, recorded_second, &entry.ty));
                }
            }
            // An XML element that happens not to repeat in this file.
            (Type::Array(element), _) if matches!(self.against.reader, SerDe::Xml { .. }) => {
                self.within("[]", 0, |walk| walk.value(element, recorded_first, file));
            }
            _ if declared.is_string() && self.cells.nested_as_text => {}
            (_, FileType::Array(_)) => self.conflict(declared, ours, "an array", None),
            (_, FileType::Map(..)) => self.conflict(declared, ours, "a map", None),
            (_, FileType::Struct(_)) => self.conflict(declared, ours, "a struct", None),
            (_, FileType::Unsupported(what)) => self.conflict(declared, ours, what, None),
        }
    }

    fn null(&mut self, declared: &Type) {
        if !matches!(self.against.reader, SerDe::Parquet { .. }) || reads_null(declared) {
            return;
        }
        self.out.null_typed.insert(self.path.clone());
        if self.against.exact || !null_needs_int(declared) {
            let message =
                format!("{} has the null type, which cannot be read as {declared} here.", quoted(&self.path));
            self.report(Finding::new(Code::NULL_TYPED_COLUMN, message).contrasting(declared, "null"));
        }
    }

    fn text(&mut self, declared: &Type, ours: bool, values: &Values) {
        if let (Type::Array(element), SerDe::Xml { .. }) = (declared, self.against.reader) {
            return self.within("[]", 0, |walk| walk.text(element, ours, values));
        }
        let had_big_integers = self.against.record.big_integers.contains(&self.path);
        if ours && declared.integer_range().is_some() && Cells::has_big_integers(values) && !had_big_integers
        {
            self.remember(Memory::BigIntegers(self.path.clone()));
        }
        let chosen = !ours || self.against.rules.owner == Owner::Other;
        let Some(misfit) = self.cells.misfit(values, declared, chosen) else { return };
        match self.cells.widen(values, declared, had_big_integers) {
            Some(wider) if ours && self.against.rules.may_widen() => self.retype(wider),
            Some(wider) => self.conflict(declared, ours, &wider.to_string(), Some(misfit)),
            None => self.conflict(declared, ours, kind_name(misfit.kind, declared), Some(misfit)),
        }
    }

    fn stated(&mut self, declared: &Type, ours: bool, found: &Type) {
        let is_bytes = |ty: &Type| ty.is_string() || *ty == Type::Binary;
        let same_storage = match self.against.reader {
            SerDe::Parquet { .. } => is_bytes(declared) && is_bytes(found),
            _ => declared.is_string() && (found.is_string() || !self.is_binary()),
        };
        match declared.widest(found) {
            _ if same_storage => {}
            Some(widest) if widest == *declared => {}
            Some(wider) if ours && self.against.rules.may_widen() => self.retype(wider),
            _ => self.conflict(declared, ours, &found.to_string(), None),
        }
    }

    fn unsigned(&mut self, declared: &Type, ours: bool, bits: u8, overflows: bool) {
        let wanted = self.unsigned_type(bits);
        if overflows && *declared == Type::BigInt {
            let message = format!(
                "{} is uint{bits} and holds a value of 2^{} or more, which reads as negative.",
                quoted(&self.path),
                bits - 1
            );
            self.report(
                Finding::new(Code::UNSIGNED_OVERFLOW, message).contrasting(declared, format!("uint{bits}")),
            );
        } else if bits == 64 {
            let message = format!("{} is uint64 and is declared {declared}.", quoted(&self.path));
            self.report(Finding::new(Code::UINT64_COLUMN, message));
        }
        if *declared != Type::BigInt {
            self.stated(declared, ours, &wanted);
        }
    }

    fn retype(&mut self, ty: Type) {
        self.out.edits.push(Edit::Retype(self.address.clone(), ty));
    }

    fn conflict(&mut self, declared: &Type, ours: bool, found: &str, example: Option<&Example>) {
        let in_text = !self.is_binary();
        if in_text && ours && self.against.rules.may_replace() && !declared.is_string() {
            return self.retype(Type::String);
        }
        let mut message =
            format!("{} is {declared} in the table, and the file has {found}", quoted(&self.path));
        // An integer that does not fit is the largest or the smallest, not the first.
        let example = example.filter(|example| !matches!(example.kind, Kind::Integer | Kind::Nested));
        if let Some(example) = example {
            message += &format!(", {}", quoted(&example.value));
            message.extend(example.line.map(|line| format!(" on line {line}")));
        }
        let finding = Finding::new(Code::TYPE_CONFLICT, message + ".").contrasting(declared, found);
        let fix = self.conflict_fix(declared, ours, found);
        self.report(finding.at_line(example.and_then(|example| example.line)).with_fix(fix));
    }

    fn conflict_fix(&self, declared: &Type, ours: bool, found: &str) -> String {
        let in_text = !self.is_binary();
        let wider = found.parse::<Type>().ok().filter(|found| match in_text {
            true => !found.is_string() && !matches!(found, Type::Boolean | Type::Date | Type::Timestamp),
            false => declared.widest(found).is_some(),
        });
        let correct = match matches!(declared, Type::Date | Type::Timestamp) && !self.cells.dates && in_text {
            true => "The SerDe for quoted CSV cannot read dates: write the file without quotes".to_owned(),
            false => format!("Write the column as {declared}"),
        };
        let target = wider.as_ref().unwrap_or(&Type::String);
        if !in_text && wider.is_none() {
            format!("{correct}, or under a new name.")
        } else if !ours || !self.against.rules.may_append() {
            format!("{correct}, or change it to {target} in the table, and in `types` if it is pinned there.")
        } else if wider.is_some() {
            format!(
                "{correct}, or set `on_schema_change = \"evolve\"`, or pin `types = {{ {:?} = \"{target}\" }}`.",
                self.pin_name()
            )
        } else {
            format!("{correct}, or pin `types = {{ {:?} = \"string\" }}`.", self.pin_name())
        }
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
