//! A table as it grows while files are planned.

use super::{
    compare::{Comparison, Definition, compare},
    edit::{Address, Edit, Memory, follow},
    rules::{Owner, Rules},
    state::{self, InferenceState, Outline, RECORD_KEY},
};
use crate::{
    config::{SchemaRule, Source},
    finding::{Code, Finding},
    format::{FileFormat, FileSchema, binary::avro_literal},
    hive::{self, SerDe},
    model::{Column, S3Path, Table},
    schema::{Field, MAX_FIELDS, Type},
};

/// Glue's limits on one type string and one parameter.
const MAX_TYPE_CHARS: usize = 131_072;
const MAX_PARAMETER_CHARS: usize = 512_000;
/// A map's entries can each ask for a change to the same type, so one comparison may not be the last.
const MAX_COMPARISONS: usize = 8;
const MAX_BLAMED: usize = 20;

#[derive(Clone, Debug)]
pub struct Draft {
    pub table: Table,
    pub reader: SerDe,
    pub columns: Vec<Field>,
    pub record: InferenceState,
    pub owner: Owner,
    /// Whether a change was made that some partitions may not be readable under, although the table's own
    /// earlier descriptor is.
    pub unsettles_partitions: bool,
}

impl Draft {
    pub fn of(table: &Table) -> Self {
        let record = InferenceState::of(table);
        Self {
            table: table.clone(),
            reader: SerDe::of(&table.descriptor, &table.parameters),
            columns: state::fields(&table.descriptor.columns),
            owner: Owner::given(record.as_ref(), table),
            record: record.unwrap_or_else(|| InferenceState::adopting(table)),
            unsettles_partitions: false,
        }
    }

    /// A table of ours for files like this one, with no columns yet.
    pub fn blank(skeleton: &Table, shape: &FileSchema, source: &Source) -> Self {
        let mut table = skeleton.clone();
        table.descriptor.columns.clear();
        table.descriptor.serde_parameters.clear();
        for (key, value) in hive::table_parameters(&shape.file_format) {
            table.parameters.remove(key);
            table.parameters.extend(value.map(|value| (key.to_owned(), value)));
        }
        SerDe::for_file(shape, source.reading.json).install_in_table(&mut table);
        let split_from = InferenceState::of(skeleton).and_then(|record| record.split_from);
        InferenceState { split_from, ..InferenceState::default() }.store(&mut table.parameters);
        Self::of(&table)
    }

    pub fn rules<'a>(&self, source: &'a Source) -> Rules<'a> {
        let rules = Rules::given(self.owner, &self.table, source);
        // No rule can forbid a new table its first columns.
        let is_blank = self.columns.is_empty() && self.owner == Owner::Ours;
        if is_blank { Rules { schema: SchemaRule::Evolve, ..rules } } else { rules }
    }

    pub fn definition<'a>(&'a self, reader: &'a SerDe, rules: Rules<'a>) -> Definition<'a> {
        let partition_keys = &self.table.partition_keys;
        Definition {
            reader,
            columns: &self.columns,
            partition_keys,
            record: &self.record,
            rules,
            exact: false,
        }
    }

    /// The table that also reads this file, if that is a different one, and how the file compares with it.
    /// `dialect` stands in for the table's reader when the file's partition has its own.
    pub fn absorb(
        &self,
        shape: &FileSchema,
        dialect: Option<&SerDe>,
        rules: Rules,
    ) -> (Option<Self>, Comparison) {
        let against =
            |draft: &Self| compare(draft.definition(dialect.unwrap_or(&draft.reader), rules), shape);
        let mut comparison = against(self);
        let mut evolved: Option<Self> = None;
        for _ in 0..MAX_COMPARISONS {
            if comparison.edits.is_empty() {
                break;
            }
            let draft = evolved.get_or_insert_with(|| self.clone());
            draft.apply(std::mem::take(&mut comparison.edits));
            let mut findings = std::mem::replace(&mut comparison, against(draft)).findings;
            comparison.findings.retain(|finding| !findings.contains(finding));
            findings.append(&mut comparison.findings);
            comparison.findings = findings;
        }
        if let (FileFormat::Avro { schema }, false) =
            (&shape.file_format, comparison.findings.iter().any(Finding::holds))
        {
            match evolved.as_ref().unwrap_or(self).avro_literal(schema, evolved.is_some(), rules) {
                Ok(None) => {}
                Ok(Some(literal)) => {
                    evolved.get_or_insert_with(|| self.clone()).apply(vec![Edit::AvroLiteral(literal)])
                }
                Err(cause) => comparison.findings.push(avro_conflict(&cause)),
            }
        }
        comparison.findings.extend(evolved.as_ref().and_then(Self::past_limit));
        (evolved, comparison)
    }

    pub fn apply(&mut self, edits: Vec<Edit>) {
        let reader_before = self.reader.clone();
        // A new column may take the place that a dropped one still has in old partitions.
        let hand_edited = self.record.columns != self.columns;
        let mut touched = std::collections::BTreeSet::new();
        let mut appended = foldhash::HashSet::default();
        for edit in edits {
            match edit {
                Edit::Append(address, field) if appended.insert((address.clone(), field.name.clone())) => {
                    self.unsettles_partitions |= hand_edited;
                    touched.insert(address.first().copied().unwrap_or(self.columns.len()));
                    self.append(&address, field);
                }
                Edit::Append(..) => {}
                Edit::Retype(address, ty) => {
                    touched.extend(address.first());
                    if let Some((declared, recorded)) =
                        follow(&mut self.columns, &mut self.record.columns, &address)
                    {
                        recorded.into_iter().for_each(|recorded| recorded.clone_from(&ty));
                        *declared = ty;
                    }
                }
                Edit::Rename(position, name) => {
                    touched.insert(position);
                    self.rename(position, name);
                }
                Edit::Remember(memory) => self.remember(memory),
                setting => self.change_reader(setting),
            }
        }
        touched.iter().for_each(|&position| self.write_column(position));
        self.unsettles_partitions |= self.suit_quoted_partitions(touched);
        if self.reader != reader_before {
            self.reader.install_in_table(&mut self.table);
        }
        if self.owner == Owner::Ours {
            self.record.store(&mut self.table.parameters);
        }
    }

    /// Names the file behind each new null-typed path, for the finding that it may cause later.
    pub fn blame_nulls_on(&mut self, file: &S3Path, before: Option<&Self>) {
        let is_new = |path: &&String| before.is_none_or(|before| !before.record.waiting.contains_key(*path));
        let nulls = self
            .record
            .waiting
            .iter()
            .filter(|(_, outline)| **outline == Outline::Null)
            .map(|(path, _)| path);
        let room = MAX_BLAMED.saturating_sub(self.record.null_typed_in.len());
        let blamed: Vec<_> =
            nulls.filter(is_new).take(room).map(|path| (path.clone(), file.to_string())).collect();
        if !blamed.is_empty() {
            self.record.null_typed_in.extend(blamed);
            self.record.store(&mut self.table.parameters);
        }
    }

    fn append(&mut self, address: &Address, field: Field) {
        let (declared, recorded) = match follow(&mut self.columns, &mut self.record.columns, address) {
            Some((Type::Struct(declared), Some(Type::Struct(recorded)))) => (declared, recorded),
            None if address.is_empty() => (&mut self.columns, &mut self.record.columns),
            _ => return,
        };
        recorded.push(field.clone());
        declared.push(field);
    }

    fn rename(&mut self, position: usize, name: String) {
        let (Some(column), Some(recorded)) =
            (self.columns.get_mut(position), self.record.columns.get_mut(position))
        else {
            return;
        };
        if column.name == recorded.name {
            column.name.clone_from(&name);
        }
        if self.record.big_integers.remove(&recorded.name) {
            self.record.big_integers.insert(name.clone());
        }
        recorded.name = name;
    }

    fn remember(&mut self, memory: Memory) {
        let record = &mut self.record;
        match memory {
            Memory::BigIntegers(path) => drop(record.big_integers.insert(path)),
            Memory::Waiting(path, outline) => drop(record.waiting.insert(path, outline)),
            Memory::Settled(path) => {
                record.null_typed_in.remove(&path);
                self.unsettles_partitions |= record.waiting.remove(&path) == Some(Outline::Null)
            }
            Memory::Spelling(name, key) => drop(record.spellings.insert(name, key)),
            Memory::OperationColumn => record.operation_column = true,
        }
    }

    fn change_reader(&mut self, edit: Edit) {
        match (&mut self.reader, edit) {
            (SerDe::Json(json), Edit::Map(name, key)) => drop(json.mappings.insert(name, key)),
            (SerDe::Json(json), Edit::CaseSensitive) => {
                json.case_sensitive = true;
                self.record.spellings.clear();
            }
            (SerDe::Avro { literal }, Edit::AvroLiteral(new)) => *literal = Some(new),
            _ => {}
        }
    }

    /// Columns that no edit touched keep their spelling, and all keep their comments and parameters.
    fn write_column(&mut self, position: usize) {
        let Some(Field { name, ty }) = self.columns.get(position) else { return };
        match self.table.descriptor.columns.get_mut(position) {
            Some(column) => (column.name, column.ty) = (name.clone(), ty.to_string()),
            None => self.table.descriptor.columns.push(Column::new(name, ty)),
        }
    }

    /// The reader schema that the file needs, if the table does not have it.
    fn avro_literal(
        &self,
        writer: &str,
        columns_changed: bool,
        rules: Rules,
    ) -> Result<Option<String>, String> {
        let SerDe::Avro { literal } = &self.reader else { return Ok(None) };
        let resolved = literal.as_deref().map_or(Ok(()), |literal| avro_literal::resolves(literal, writer));
        if (resolved.is_ok() && !columns_changed) || !rules.may_append() || self.columns.is_empty() {
            return resolved.map(|()| None);
        }
        let covering = avro_literal::covering(&self.table.descriptor.columns, literal.as_deref(), writer)?;
        Ok(Some(covering).filter(|covering| Some(covering) != literal.as_ref()))
    }

    fn past_limit(&self) -> Option<Finding> {
        let descriptor = &self.table.descriptor;
        let parameters =
            self.table.parameters.get(RECORD_KEY).into_iter().chain(descriptor.serde_parameters.values());
        let message = if let Some(column) =
            descriptor.columns.iter().find(|column| column.ty.len() > MAX_TYPE_CHARS)
        {
            format!(
                "The type of {:?} would be longer than the {MAX_TYPE_CHARS} characters that Glue stores.",
                column.name
            )
        } else if descriptor.columns.len() > MAX_FIELDS {
            format!("The table would have more than {MAX_FIELDS} columns.")
        } else if parameters.map(String::len).any(|length| length > MAX_PARAMETER_CHARS) {
            format!(
                "The table's schema would be longer than the {MAX_PARAMETER_CHARS} characters that Glue stores."
            )
        } else {
            return None;
        };
        Some(
            Finding::new(Code::LIMIT_EXCEEDED, message)
                .with_fix("Write fewer fields, or pin the large column to `string` or a map in `types`."),
        )
    }
}

pub fn avro_conflict(cause: &str) -> Finding {
    Finding::new(Code::TYPE_CONFLICT, format!("The table's Avro schema cannot read the file's: {cause}"))
        .with_fix("Write the file with a schema that the table's `avro.schema.literal` resolves.")
}
