//! Walks a file's fields beside the table's columns, and finds the type of each in the copy.
//!
//! A type that we inferred widens until it holds the file's values: `bigint` to `double` for `2.75`, and to
//! `string` for `02134`. A word in a column of numbers widens nothing, since one `oops` should not break every
//! `sum`. Its row is rejected when the copy is written, as is any row that a type chosen by a person cannot hold.

use super::names::{self, Match, Place};
use crate::{
    config::Uint64,
    convert::{Scan, ScannedField, Target, XML_TEXT, merge_types, wider_type},
    finding::{Code, Finding, quoted},
    format::{FileField, FileFormat, FileType, Kind, Values},
    hive::{Cells, JsonSerDe, SerDe},
    plan::{
        File,
        digest::ByName,
        edit::{Address, Edit, Observation},
        key_clash,
        rules::{Owner, Rules},
        state::{Outline, UNKNOWN_TYPE},
        table_update::TableUpdate,
    },
    schema::{Field, Type},
};

const MAX_FINDINGS_PER_CODE: usize = 5;
const UINT64_DECIMAL: Type = Type::Decimal { precision: 20, scale: 0 };
const DATES: [Kind; 3] = [Kind::Date, Kind::Timestamp, Kind::IsoTimestamp];

#[derive(Default)]
pub struct Fitted {
    pub edits: Vec<Edit>,
    /// New names, with the keys that they hold.
    pub mappings: Vec<(String, String)>,
    pub findings: Vec<Finding>,
    pub targets: Vec<Target>,
    pub positions: Vec<Option<usize>>,
    pub rebuild: bool,
    /// Whether every field has a column of exactly its name and type.
    pub is_identical: bool,
}

/// `fills_operation` when the table's first column is DMS's, and the file lacks it.
pub fn fit(update: &TableUpdate, file: &File, scan: &Scan, fills_operation: bool) -> Fitted {
    let format = scan.schema().map_or(&FileFormat::Parquet, |schema| &schema.file_format);
    let mut walk = Walk {
        update,
        rules: update.rules(file.source),
        format,
        // A copy reads text as the most able SerDe does.
        cells: Cells::of(&SerDe::Json(JsonSerDe { lenient: true, ..JsonSerDe::default() })),
        path: String::new(),
        address: Vec::new(),
        fitted: Fitted { is_identical: true, ..Fitted::default() },
    };
    let mut matches: Vec<_> = match format {
        FileFormat::Csv(_) | FileFormat::Log { .. } => {
            names::of_cells(update, &scan.fields, scan.is_named(), fills_operation.into())
        }
        _ => walk.match_keys(&update.columns, scan.fields.iter().map(|field| &field.name), true),
    }
    .into_iter()
    .map(Some)
    .collect();
    walk.drop_repeats_of_folders(file, &scan.fields, &mut matches);
    let is_new = |matched: &Option<Match>| matches!(matched, Some(Match::New(_)));
    if walk.has_cells() && !update.columns.is_empty() && matches.iter().all(is_new) {
        walk.report(Finding::new(Code::ANOTHER_DATA_SET, "The header names none of the table's columns."));
    }
    let found = scan.fields.iter().map(Found::column).zip(matches);
    let (targets, positions) = walk.fields(&update.columns, Some(&update.state.columns), found, true);
    // The copies of files whose field did repeat their folder lack its new column.
    let mut added = targets[update.columns.len()..].iter().filter_map(|target| target.source.as_deref());
    walk.fitted.rebuild |=
        !walk.has_cells() && added.any(|source| names::is_partition_key(&update.table, source));
    Fitted { targets, positions, ..walk.fitted }
}

/// A field of the file, at any depth.
#[derive(Clone, Copy)]
struct Found<'a> {
    name: &'a str,
    ty: &'a FileType,
    is_all_null: bool,
    has_big_integers: bool,
}

impl<'a> Found<'a> {
    fn column(field: &'a ScannedField) -> Self {
        let ScannedField { name, ty, has_big_integers, .. } = field;
        Self { is_all_null: field.is_all_null(), has_big_integers: *has_big_integers, ..Self::new(name, ty) }
    }

    fn new(name: &'a str, ty: &'a FileType) -> Self {
        // Beside objects or arrays, `""` and `[]` stand for "none".
        let ty = match ty {
            FileType::Text(Values { containers: Some(containers), .. }) => &containers.ty,
            _ => ty,
        };
        Self { name, ty, is_all_null: false, has_big_integers: false }
    }

    fn inner(ty: &'a FileType) -> Self {
        Self::new("", ty)
    }

    /// Whether the field says anything about its type.
    fn has_values(&self) -> bool {
        match self.ty {
            FileType::Text(values) => values.examples.iter().any(|example| example.kind != Kind::Blank),
            FileType::Null => false,
            FileType::Array(inner) | FileType::Map(_, inner) => Self::inner(inner).has_values(),
            FileType::Struct(fields) => fields.iter().any(|field| Self::inner(&field.ty).has_values()),
            _ => !self.is_all_null,
        }
    }
}

/// A type in the copy, and how the fields of the struct inside it are filled.
struct Fit {
    ty: Type,
    fields: Vec<Target>,
}

impl Fit {
    fn of(ty: Type) -> Self {
        Self { fields: Target::for_fields_of(&ty), ty }
    }

    fn wrapped(self, wrap: impl FnOnce(Box<Type>) -> Type) -> Self {
        Self { ty: wrap(Box::new(self.ty)), ..self }
    }
}

struct Walk<'a> {
    update: &'a TableUpdate,
    rules: Rules<'a>,
    format: &'a FileFormat,
    cells: Cells,
    /// As people write it: `order.lines[].price`.
    path: String,
    address: Address,
    fitted: Fitted,
}

impl Walk<'_> {
    /// Fits the columns, or the fields of a struct. `inferred` is absent inside a type that a person chose.
    /// A struct that is not `in_table` yet is added whole by the caller, so it needs no edits of its own.
    fn fields<'f>(
        &mut self,
        declared: &[Field],
        inferred: Option<&[Field]>,
        found: impl Iterator<Item = (Found<'f>, Option<Match>)>,
        in_table: bool,
    ) -> (Vec<Target>, Vec<Option<usize>>) {
        let mut targets: Vec<_> = declared.iter().map(|field| Target::new(&field.name, &field.ty)).collect();
        let by_name = ByName::new(inferred.unwrap_or_default());
        let place = |(field, matched): (Found, Option<Match>)| {
            let (position, fit, chosen) = match matched? {
                Match::Existing(at) => {
                    let Field { name, ty } = &declared[at];
                    let (fit, chosen) =
                        self.within(name, at, |walk| walk.existing(ty, by_name.get(name, at), field));
                    (at, fit, chosen)
                }
                Match::New(name) => {
                    // We inferred it once, and the table lacks it: a person has dropped it.
                    let may_add = !by_name.contains(&name) && inferred.is_some();
                    let Some((fit, chosen)) =
                        self.within(&name, targets.len(), |walk| walk.added(field, may_add))
                    else {
                        self.fitted.is_identical = false;
                        return None;
                    };
                    if in_table {
                        self.fitted
                            .edits
                            .push(Edit::Append(self.address.clone(), Field::new(&name, fit.ty.clone())));
                    }
                    if !self.has_cells() && names::needs_mapping(&name, field.name) {
                        self.fitted.mappings.push((name.clone(), field.name.to_owned()));
                    }
                    targets.push(Target::new(&name, &fit.ty));
                    (targets.len() - 1, fit, chosen)
                }
            };
            let target = &mut targets[position];
            self.fitted.is_identical &= target.name.to_lowercase() == field.name.to_lowercase();
            (target.ty, target.fields, target.chosen) = (fit.ty, fit.fields, chosen);
            target.source = Some(field.name.to_owned());
            Some(position)
        };
        let positions = found.map(place).collect();
        (targets, positions)
    }

    /// The type of a column that the table has, and whether a person chose it.
    fn existing(&mut self, declared: &Type, inferred: Option<&Type>, found: Found) -> (Fit, bool) {
        let is_ours = inferred == Some(declared) && self.rules.may_append();
        match self.pin() {
            Some(pinned) if pinned == *declared => (self.value(declared, None, found), true),
            Some(pinned) if is_ours => {
                self.retype(&pinned);
                (self.value(&pinned, None, found), true)
            }
            _ => {
                let chosen =
                    !declared.is_nested() && (inferred != Some(declared) || self.rules.owner == Owner::Other);
                (self.value(declared, inferred, found), chosen || inferred.is_none())
            }
        }
    }

    /// The type of a column that the table lacks; `None`, with a note, if it does not get one.
    fn added(&mut self, found: Found, may_add: bool) -> Option<(Fit, bool)> {
        if !may_add || !self.rules.may_append() {
            let message =
                format!("The table has no column for {}, so the copy leaves it out.", quoted(found.name));
            self.report(Finding::new(Code::COLUMN_NOT_ADDED, message));
            return None;
        }
        match self.pin() {
            Some(pinned) => {
                self.stop_waiting();
                Some((self.value(&pinned, None, found), true))
            }
            None => Some((self.infer(found)?, false)),
        }
    }

    fn infer(&mut self, found: Found) -> Option<Fit> {
        let waiting = self.update.state.waiting_at(&self.path);
        let fit = match found.ty {
            FileType::Declared(ty) => Some(Fit::of(ty.clone())),
            &FileType::Unsigned { bits, overflows } => Some(Fit::of(self.unsigned_type(bits, overflows))),
            FileType::Text(values) if values.examples.is_empty() && !self.has_cells() => None,
            // An earlier file has `[]` or `{}` here, and only a string holds both.
            FileType::Text(_) if matches!(waiting, Some(Outline::Array | Outline::Object)) => {
                found.has_values().then(|| Fit::of(Type::String))
            }
            FileType::Array(_) if waiting == Some(Outline::Object) => Some(Fit::of(Type::String)),
            // `[]` can stand for an empty object, but `[[]]` cannot.
            FileType::Struct(_) | FileType::Map(..)
                if waiting == Some(Outline::Array)
                    && self.update.state.waits_within(&format!("{}[]", self.path)) =>
            {
                Some(Fit::of(Type::String))
            }
            FileType::Text(values) => Some(Fit::of(self.text_type(values))),
            FileType::Null => None,
            FileType::Array(item) => self
                .within("[]", 0, |walk| walk.infer(Found::inner(item)))
                .map(|item| item.wrapped(Type::Array)),
            FileType::Map(key, value) => {
                let key = self.within("key", 0, |walk| walk.infer(Found::inner(key)));
                let value = self.within("[]", 1, |walk| walk.infer(Found::inner(value)));
                key.zip(value).map(|(key, value)| value.wrapped(|value| Type::Map(key.ty.into(), value)))
            }
            FileType::Struct(fields) => {
                Some(self.struct_fields(&[], Some(&[]), fields, false)).filter(|fit| !fit.fields.is_empty())
            }
            FileType::Unsupported(what) => {
                let message =
                    format!("{} is {what}, which has no Hive type, so it is left out.", quoted(&self.path));
                self.report(Finding::new(Code::COLUMN_LEFT_OUT, message));
                return None;
            }
        };
        match (&fit, found.ty) {
            (None, FileType::Array(_)) => self.wait(Outline::Array),
            (None, FileType::Struct(_) | FileType::Map(..)) => self.wait(Outline::Object),
            (None, _) => {
                let message = format!(
                    "{} has no value in this file, and is added once a file has one.",
                    quoted(&self.path)
                );
                self.report(Finding::new(Code::NO_VALUE_YET, message));
            }
            (Some(_), FileType::Text(_) | FileType::Declared(_) | FileType::Unsigned { .. })
                if !found.has_values() =>
            {
                self.wait(Outline::Scalar)
            }
            (Some(fit), _) => {
                // The copies that exist lack the column, though their originals have `[]` or `{}` there.
                self.fitted.rebuild |= matches!(waiting, Some(Outline::Array | Outline::Object));
                self.stop_waiting();
                self.remember_big_integers(&fit.ty, found);
            }
        }
        fit
    }

    /// Fits a value to a type that the table has. The type may change only while it is as we `inferred` it.
    fn value(&mut self, declared: &Type, inferred: Option<&Type>, found: Found) -> Fit {
        let is_ours = inferred == Some(declared) && self.rules.may_append();
        // No file has had a value yet, so the type was only a stand-in.
        if is_ours
            && !declared.is_nested()
            && self.update.state.waiting_at(&self.path) == Some(Outline::Scalar)
            && found.has_values()
            && let Some(fit) = self.infer(found)
        {
            if fit.ty != *declared {
                self.retype(&fit.ty);
            }
            return fit;
        }
        let may_widen = is_ours && self.rules.may_widen();
        let (first, second) = match (declared, inferred) {
            (Type::Array(_), Some(Type::Array(item))) => (Some(&**item), None),
            (Type::Map(..), Some(Type::Map(key, value))) => (Some(&**key), Some(&**value)),
            _ => (None, None),
        };
        let is_parquet = *self.format == FileFormat::Parquet;
        let is_markup =
            matches!(self.format, FileFormat::StoredAs(stored) if stored.format.lone_value_as_array);
        let wider = match (declared, found.ty) {
            _ if *declared == UNKNOWN_TYPE => {
                return self.conflict(declared, "a value for a type that is not known");
            }
            (Type::Struct(fields), FileType::Struct(members)) => {
                let inferred =
                    if let Some(Type::Struct(inferred)) = inferred { Some(&inferred[..]) } else { None };
                return self.struct_fields(fields, inferred, members, true);
            }
            (Type::Array(item), FileType::Array(found)) => {
                return self
                    .within("[]", 0, |walk| walk.value(item, first, Found::inner(found)))
                    .wrapped(Type::Array);
            }
            (Type::Map(key, value), FileType::Map(found_key, found)) => {
                let key = if is_parquet {
                    self.within("key", 0, |walk| walk.value(key, first, Found::inner(found_key))).ty
                } else {
                    (**key).clone()
                };
                let value = self.within("[]", 1, |walk| walk.value(value, second, Found::inner(found)));
                return value.wrapped(|value| Type::Map(key.into(), value));
            }
            (Type::Map(key, value), FileType::Struct(entries)) if !is_parquet => {
                let found = entries.iter().map(|entry| entry.ty.clone()).fold(FileType::Null, merge_types);
                let value = self.within("[]", 1, |walk| walk.value(value, second, Found::inner(&found)));
                return value.wrapped(|value| Type::Map(key.clone(), value));
            }
            // An element that happens not to repeat in this file, or not to have attributes.
            (Type::Array(item), _) if is_markup => {
                return self
                    .within("[]", 0, |walk| walk.value(item, first, Found::inner(found.ty)))
                    .wrapped(Type::Array);
            }
            (Type::Struct(_), FileType::Text(_)) if is_markup && found.has_values() => {
                let text =
                    FileType::Struct(vec![FileField { name: XML_TEXT.to_owned(), ty: found.ty.clone() }]);
                return self.value(declared, inferred, Found::inner(&text));
            }
            (_, FileType::Array(_)) if is_markup && may_widen => {
                return self.refit(Type::Array(declared.clone().into()), found);
            }
            (_, FileType::Struct(_)) if is_markup && may_widen && !declared.is_nested() => {
                return self
                    .refit(Type::Struct(vec![Field::new(XML_TEXT.to_lowercase(), declared.clone())]), found);
            }
            // The keys have turned out to be data, and the scan has not kept them apart.
            (Type::Struct(fields), FileType::Map(..)) if !is_parquet && may_widen => {
                let types = fields.iter().map(|field| field.ty.clone());
                let value = types.reduce(|one, other| wider_type(&one, &other).unwrap_or(Type::String));
                return self
                    .refit(Type::Map(Type::String.into(), value.unwrap_or(Type::String).into()), found);
            }
            (Type::Struct(_), FileType::Map(..)) => return self.conflict(declared, "a map"),
            (_, FileType::Unsupported(what)) => return self.conflict(declared, what),
            _ if found.is_all_null || *found.ty == FileType::Null => {
                self.fitted.is_identical &= matches!(found.ty, FileType::Declared(ty) if ty == declared);
                None
            }
            (_, FileType::Text(values)) => self.wider_for_text(declared, values),
            (_, FileType::Declared(_) | FileType::Unsigned { .. }) => {
                let stated = match *found.ty {
                    FileType::Declared(ref ty) => ty.clone(),
                    FileType::Unsigned { bits, overflows } => self.unsigned_type(bits, overflows),
                    _ => declared.clone(),
                };
                let wider = self.wider_for_stated(declared, &stated, found);
                let converts = wider.is_some()
                    || declared.is_string()
                    || (declared, &stated) == (&Type::Binary, &Type::String)
                    || (!is_ours && !declared.is_nested());
                if is_parquet && !converts && !(is_ours && self.rules.may_replace() && !declared.is_nested())
                {
                    return self.conflict(declared, &stated.to_string());
                }
                let wider = if converts { wider } else { self.rules.may_replace().then_some(Type::String) };
                self.fitted.is_identical &=
                    *wider.as_ref().filter(|_| may_widen).unwrap_or(declared) == stated;
                wider
            }
            _ if is_parquet => return self.conflict(declared, "another kind of nested value"),
            _ => (self.rules.may_replace() && found.has_values()).then_some(Type::String),
        };
        let ty = wider.filter(|_| may_widen).unwrap_or_else(|| declared.clone());
        if ty != *declared {
            self.retype(&ty);
        }
        if is_ours {
            self.remember_big_integers(&ty, found);
        }
        Fit::of(ty)
    }

    fn struct_fields(
        &mut self,
        declared: &[Field],
        inferred: Option<&[Field]>,
        members: &[FileField],
        in_table: bool,
    ) -> Fit {
        let matches = self.match_keys(declared, members.iter().map(|member| &member.name), false);
        let found = members
            .iter()
            .map(|member| Found::new(&member.name, &member.ty))
            .zip(matches.into_iter().map(Some));
        let (fields, _) = self.fields(declared, inferred, found, in_table);
        Fit {
            ty: Type::Struct(fields.iter().map(|field| Field::new(&field.name, field.ty.clone())).collect()),
            fields,
        }
    }

    /// Changes the kind of a type, and then fits the value to that.
    fn refit(&mut self, ty: Type, found: Found) -> Fit {
        self.retype(&ty);
        self.value(&ty, Some(&ty), found)
    }

    fn text_type(&mut self, values: &Values) -> Type {
        let filled = || values.examples.iter().filter(|example| example.kind != Kind::Blank);
        let is_dates = filled().next().is_some() && filled().all(|example| DATES.contains(&example.kind));
        match self.cells.infer(values, self.rules.source.infer_dates) {
            // Spreadsheets leave out the time at midnight.
            Some(Type::String) if is_dates && self.rules.source.infer_dates => Type::Timestamp,
            inferred => inferred.unwrap_or(Type::String),
        }
    }

    fn wider_for_text(&self, declared: &Type, values: &Values) -> Option<Type> {
        self.cells.misfit(values, declared, false)?;
        let only = |is_kept: &dyn Fn(Kind) -> bool| {
            let mut kept = values.clone();
            kept.examples.retain(|example| is_kept(example.kind));
            kept
        };
        let is_number = |kind| matches!(kind, Kind::Integer | Kind::Fraction | Kind::Digits);
        let wider = match declared {
            Type::Date if values.has(Kind::Timestamp) || values.has(Kind::IsoTimestamp) => Type::Timestamp,
            Type::Boolean | Type::Date | Type::Timestamp | Type::Decimal { .. } => declared.clone(),
            _ if declared.is_nested() => declared.clone(),
            _ => match self.cells.misfit(&only(&is_number), declared, false) {
                None => declared.clone(),
                Some(_) => {
                    let had_big_integers = self.update.state.has_big_integers(&self.path);
                    self.cells.widen(&only(&is_number), declared, had_big_integers).unwrap_or(Type::String)
                }
            },
        };
        let rest = only(&|kind| kind != Kind::Blank && (wider != Type::Timestamp || kind != Kind::Date));
        let falls_back = self.rules.may_replace() && self.cells.misfit(&rest, &wider, false).is_some();
        Some(if falls_back { Type::String } else { wider })
    }

    fn wider_for_stated(&self, declared: &Type, stated: &Type, found: Found) -> Option<Type> {
        let wider = wider_type(declared, stated)?;
        let has_big_integers = found.has_big_integers || self.update.state.has_big_integers(&self.path);
        Some(if wider == Type::Double && declared != stated && has_big_integers {
            Type::String
        } else {
            wider
        })
    }

    fn unsigned_type(&mut self, bits: u8, overflows: bool) -> Type {
        self.fitted.is_identical = false;
        if bits == 64 && (overflows || self.rules.source.uint64 == Uint64::Decimal) {
            UINT64_DECIMAL
        } else {
            Type::BigInt
        }
    }

    fn match_keys<'k>(
        &self,
        declared: &[Field],
        keys: impl Iterator<Item = &'k String>,
        is_top_level: bool,
    ) -> Vec<Match> {
        let place = Place {
            table: &self.update.table,
            is_top_level,
            keeps_names: *self.format == FileFormat::Parquet,
        };
        names::of_keys(place, declared, &keys.map(String::as_str).collect::<Vec<_>>())
    }

    /// A field with the name of a partition key needs no column while it only repeats its folder.
    fn drop_repeats_of_folders(&self, file: &File, fields: &[ScannedField], matches: &mut [Option<Match>]) {
        if self.has_cells() {
            return;
        }
        for (key, folder) in self.update.table.partition_keys.iter().zip(&file.partition_ref.values) {
            for (field, matched) in fields.iter().zip(&mut *matches) {
                if field.name.eq_ignore_ascii_case(&key.name)
                    && matches!(matched, Some(Match::New(_)))
                    && key_clash::repeats(&field.ty, field.spread, folder) == Some(true)
                {
                    *matched = None;
                }
            }
        }
    }

    fn has_cells(&self) -> bool {
        matches!(self.format, FileFormat::Csv(_) | FileFormat::Log { .. })
    }

    fn within<T>(&mut self, name: &str, position: usize, visit: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        if length > 0 && name != "[]" {
            self.path.push('.');
        }
        self.path.push_str(name);
        self.address.push(position);
        let result = visit(self);
        self.address.pop();
        self.path.truncate(length);
        result
    }

    fn pin(&self) -> Option<Type> {
        let pins = &self.rules.source.types;
        if pins.is_empty() { None } else { pins.get(&self.path.replace("[]", "").to_lowercase()).cloned() }
    }

    fn retype(&mut self, ty: &Type) {
        self.fitted.rebuild = true;
        self.fitted.edits.push(Edit::Retype(self.address.clone(), ty.clone()));
    }

    fn remember(&mut self, observation: Observation) {
        self.fitted.edits.push(Edit::Remember(observation));
    }

    fn wait(&mut self, outline: Outline) {
        if self.update.state.waiting_at(&self.path).is_none_or(|waiting| waiting == Outline::Null) {
            self.remember(Observation::Waiting(self.path.clone(), outline));
        }
    }

    fn stop_waiting(&mut self) {
        if self.update.state.waiting_at(&self.path).is_some() {
            self.remember(Observation::Typed(self.path.clone()));
        }
    }

    fn remember_big_integers(&mut self, ty: &Type, found: Found) {
        let in_text = matches!(found.ty, FileType::Text(values) if Cells::has_big_integers(values));
        if *ty == Type::BigInt
            && (in_text || found.has_big_integers)
            && !self.update.state.has_big_integers(&self.path)
        {
            self.remember(Observation::BigIntegers(self.path.clone()));
        }
    }

    fn conflict(&mut self, declared: &Type, found: &str) -> Fit {
        let shown = if declared.is_nested() { quoted(&declared.to_string()) } else { declared.to_string() };
        let message = format!("{} is {shown} in the table, and the file has {found}.", quoted(&self.path));
        let pin = self.path.replace("[]", "");
        let fix = match declared.is_nested() {
            true => "Write the column with the table's type, or under a new name.".to_owned(),
            false => format!("Write the column as {declared}, or pin `types = {{ {pin:?} = \"string\" }}`."),
        };
        self.report(Finding::new(Code::TYPE_CONFLICT, message).contrasting(shown, found).with_fix(fix));
        Fit::of(declared.clone())
    }

    fn report(&mut self, finding: Finding) {
        if self.fitted.findings.iter().filter(|other| other.code == finding.code).count()
            < MAX_FINDINGS_PER_CODE
        {
            self.fitted.findings.push(if self.path.is_empty() {
                finding
            } else {
                finding.in_column(&self.path)
            });
        }
    }
}
