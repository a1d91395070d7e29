//! Walks a file's fields beside the table's columns, and finds the type of each in the copy.

use super::{
    found::Found,
    names::{self, Match, Place},
    widen,
};
use crate::{
    convert::{Scan, ScannedField, Target, XML_TEXT, merge_types, wider_type},
    finding::{Code, Finding, quoted},
    format::{FileField, FileFormat, FileType},
    hive::Cells,
    plan::field_path::FieldPath,
    plan::{
        File,
        digest::ByName,
        edit::{Edit, Observation},
        key_clash,
        rules::{Owner, Rules},
        state::{Outline, UNKNOWN_TYPE},
        table_update::TableUpdate,
    },
    schema::{Field, Type},
};

const MAX_FINDINGS_PER_CODE: usize = 5;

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
        field: FieldPath::default(),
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
    let found = scan.fields.iter().map(Found::column).zip(matches);
    let (targets, positions) = walk.fields(&update.columns, Some(&update.state.columns), found, true);
    // The copies of files whose field did repeat their folder lack its new column.
    let mut added = targets[update.columns.len()..].iter().filter_map(|target| target.source.as_deref());
    walk.fitted.rebuild |=
        !walk.has_cells() && added.any(|source| names::is_partition_key(&update.table, source));
    Fitted { targets, positions, ..walk.fitted }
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
    field: FieldPath,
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
                        self.fitted.edits.push(Edit::Append(
                            self.field.address.clone(),
                            Field::new(&name, fit.ty.clone()),
                        ));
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

    /// The type of a new column or field; `None` if the file does not give it one.
    fn infer(&mut self, found: Found) -> Option<Fit> {
        let waiting = self.update.state.waiting_at(&self.field.path);
        let was_nested = waiting.is_some_and(|outline| !matches!(outline, Outline::Null | Outline::Scalar));
        let fit = match found.ty {
            _ if waiting.is_some_and(|earlier| found.clashes_with(earlier)) => Some(Fit::of(Type::String)),
            _ if was_nested && found.outline().is_none() => None,
            FileType::Declared(ty) => Some(Fit::of(ty.clone())),
            &FileType::Unsigned { bits, overflows } => {
                Some(Fit::of(widen::of_unsigned(bits, overflows, self.rules.source)))
            }
            FileType::Text(values) if values.examples.is_empty() && !self.has_cells() => None,
            FileType::Text(values) => Some(Fit::of(widen::of_text(values, self.rules.source))),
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
                let message = format!(
                    "{} is {what}, which has no Hive type, so it is left out.",
                    quoted(&self.field.path)
                );
                self.report(Finding::new(Code::COLUMN_LEFT_OUT, message));
                return None;
            }
        };
        match (&fit, found.outline()) {
            (None, Some(outline)) => self.wait(outline),
            (None, None) => {
                let message = format!(
                    "{} has no value in this file, and is added once a file has one.",
                    quoted(&self.field.path)
                );
                self.report(Finding::new(Code::NO_VALUE_YET, message));
            }
            (Some(_), None) if !found.has_values() => self.wait(Outline::Scalar),
            (Some(fit), _) => {
                // The copies that exist lack the column, though their originals have `[]` or `{}` there.
                self.fitted.rebuild |= was_nested;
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
            && self.update.state.waiting_at(&self.field.path) == Some(Outline::Scalar)
            && found.has_values()
            && let Some(fit) = self.infer(found)
        {
            if fit.ty != *declared {
                self.retype(&fit.ty);
            }
            return fit;
        }
        let may_widen = is_ours && self.rules.may_widen();
        if let Some(fit) = self.nested(declared, inferred, found, may_widen) {
            return fit;
        }
        let ty = match self.wider(declared, found, is_ours) {
            Ok(wider) if may_widen && wider != *declared => {
                self.retype(&wider);
                wider
            }
            Ok(_) => declared.clone(),
            Err(found) => return self.conflict(declared, &found),
        };
        self.fitted.is_identical &= matches!(found.ty, FileType::Declared(stated) if *stated == ty);
        if is_ours {
            self.remember_big_integers(&ty, found);
        }
        Fit::of(ty)
    }

    /// Fits an array, a map or a struct to a type that can hold it. `None` for any other pair.
    fn nested(
        &mut self,
        declared: &Type,
        inferred: Option<&Type>,
        found: Found,
        may_widen: bool,
    ) -> Option<Fit> {
        let (inferred_key, inferred_item) = match (declared, inferred) {
            (Type::Array(_), Some(Type::Array(item))) => (None, Some(&**item)),
            (Type::Map(..), Some(Type::Map(key, value))) => (Some(&**key), Some(&**value)),
            _ => (None, None),
        };
        let items = |walk: &mut Self, step, declared: &Type, found: &FileType| {
            walk.within("[]", step, |walk| walk.value(declared, inferred_item, Found::inner(found)))
        };
        let is_text = *self.format != FileFormat::Parquet;
        let is_markup =
            matches!(self.format, FileFormat::StoredAs(stored) if stored.format.lone_value_as_array);
        Some(match (declared, found.ty) {
            _ if *declared == UNKNOWN_TYPE => {
                self.conflict(declared, "values, which we cannot write in that type")
            }
            (Type::Struct(fields), FileType::Struct(members)) => {
                let inferred =
                    if let Some(Type::Struct(inferred)) = inferred { Some(&inferred[..]) } else { None };
                self.struct_fields(fields, inferred, members, true)
            }
            (Type::Array(item), FileType::Array(found)) => items(self, 0, item, found).wrapped(Type::Array),
            (Type::Map(key, value), FileType::Map(found_key, found)) => {
                let key =
                    self.within("key", 0, |walk| walk.value(key, inferred_key, Found::inner(found_key)));
                items(self, 1, value, found).wrapped(|value| Type::Map(key.ty.into(), value))
            }
            (Type::Map(key, value), FileType::Struct(entries)) if is_text => {
                let found = entries.iter().map(|entry| entry.ty.clone()).fold(FileType::Null, merge_types);
                items(self, 1, value, &found).wrapped(|value| Type::Map(key.clone(), value))
            }
            // The keys have turned out to be data, and the scan has not kept them apart.
            (Type::Struct(fields), FileType::Map(..)) if is_text && may_widen => {
                let types = fields.iter().map(|field| field.ty.clone());
                let value = types.reduce(|one, other| wider_type(&one, &other).unwrap_or(Type::String))?;
                self.refit(Type::Map(Type::String.into(), value.into()), found)
            }
            (Type::Struct(_), FileType::Map(..)) => self.conflict(declared, "a map"),
            _ if !is_markup => return None,
            // An element of XML repeats, or has attributes, in some files and not in others.
            (Type::Array(item), _) => items(self, 0, item, found.ty).wrapped(Type::Array),
            (Type::Struct(_), FileType::Text(_)) if found.has_values() => {
                let text =
                    FileType::Struct(vec![FileField { name: XML_TEXT.to_owned(), ty: found.ty.clone() }]);
                self.value(declared, inferred, Found::inner(&text))
            }
            (_, FileType::Array(_)) if may_widen => self.refit(Type::Array(declared.clone().into()), found),
            (_, FileType::Struct(_)) if may_widen && !declared.is_nested() => {
                self.refit(Type::Struct(vec![Field::new(XML_TEXT.to_lowercase(), declared.clone())]), found)
            }
            _ => return None,
        })
    }

    /// The type that would hold the values. In text, those that it does not are rejected one by one. Parquet
    /// states one type for them all, so there a misfit holds the file: `Err` says what the file has.
    fn wider(&self, declared: &Type, found: Found, is_ours: bool) -> Result<Type, String> {
        let had_big_integers = self.update.state.has_big_integers(&self.field.path);
        let (is_text, to_string) = (*self.format != FileFormat::Parquet, self.rules.may_replace());
        let stated = match found.ty {
            FileType::Unsupported(what) => return Err(what.clone()),
            FileType::Text(values) => {
                return Ok(widen::for_text(declared, values, had_big_integers, to_string));
            }
            _ if found.is_all_null || *found.ty == FileType::Null => return Ok(declared.clone()),
            FileType::Declared(ty) => ty.clone(),
            &FileType::Unsigned { bits, overflows } => widen::of_unsigned(bits, overflows, self.rules.source),
            _ if !is_text => return Err("another kind of nested value".to_owned()),
            _ => return Ok(if to_string && found.has_values() { Type::String } else { declared.clone() }),
        };
        match widen::for_stated(declared, &stated, had_big_integers || found.has_big_integers) {
            Some(wider) => Ok(wider),
            None if declared.is_nested() && !is_text => Err(stated.to_string()),
            None if is_ours && to_string => Ok(Type::String),
            None if is_ours && !is_text => Err(stated.to_string()),
            None => Ok(declared.clone()),
        }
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
        self.field.push(name, position);
        let result = visit(self);
        self.field.pop();
        result
    }

    fn pin(&self) -> Option<Type> {
        let pins = &self.rules.source.types;
        if pins.is_empty() {
            None
        } else {
            pins.get(&self.field.path.replace("[]", "").to_lowercase()).cloned()
        }
    }

    fn retype(&mut self, ty: &Type) {
        self.fitted.rebuild = true;
        self.fitted.edits.push(Edit::Retype(self.field.address.clone(), ty.clone()));
    }

    fn remember(&mut self, observation: Observation) {
        self.fitted.edits.push(Edit::Remember(observation));
    }

    fn wait(&mut self, outline: Outline) {
        let earlier = self.update.state.waiting_at(&self.field.path);
        // What says more about the type replaces what says less.
        if earlier != Some(outline) && matches!(earlier, None | Some(Outline::Null | Outline::EmptyArray)) {
            self.remember(Observation::Waiting(self.field.path.clone(), outline));
        }
    }

    fn stop_waiting(&mut self) {
        if self.update.state.waiting_at(&self.field.path).is_some() {
            self.remember(Observation::Typed(self.field.path.clone()));
        }
    }

    fn remember_big_integers(&mut self, ty: &Type, found: Found) {
        let in_text = matches!(found.ty, FileType::Text(values) if Cells::has_big_integers(values));
        if *ty == Type::BigInt
            && (in_text || found.has_big_integers)
            && !self.update.state.has_big_integers(&self.field.path)
        {
            self.remember(Observation::BigIntegers(self.field.path.clone()));
        }
    }

    fn conflict(&mut self, declared: &Type, found: &str) -> Fit {
        let shown = if declared.is_nested() { quoted(&declared.to_string()) } else { declared.to_string() };
        let message =
            format!("{} is {shown} in the table, and the file has {found}.", quoted(&self.field.path));
        let pin = self.field.path.replace("[]", "");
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
            self.fitted.findings.push(if self.field.path.is_empty() {
                finding
            } else {
                finding.in_column(&self.field.path)
            });
        }
    }
}
