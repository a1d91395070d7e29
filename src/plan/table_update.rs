//! A table's definition while a plan changes it.

use std::collections::BTreeSet;

use super::{
    compare::{Definition, Evidence},
    edit::{Address, Edit, follow},
    properties,
    rules::{Owner, Rules},
    state::{self, InferenceState, QUOTED_PARTITIONS_KEY},
};
use crate::{
    config::{SchemaRule, Source},
    format::FileSchema,
    hive::{self, CsvSerDe, SerDe, converts_text},
    layout::PartitionRef,
    model::{Column, Partition, StorageDescriptor, Table},
    schema::{Field, Type},
};

/// A table together with its parsed SerDe, columns and inference state. The methods keep the four in step.
#[derive(Clone, Debug)]
pub struct TableUpdate {
    pub table: Table,
    pub serde: SerDe,
    pub columns: Vec<Field>,
    pub state: InferenceState,
    pub owner: Owner,
    /// Set by a change that can break a partition with a descriptor of its own, even though the partitions
    /// that inherited the table's descriptor still read correctly.
    pub affects_partitions: bool,
}

impl TableUpdate {
    pub fn new(table: &Table) -> Self {
        let columns = state::fields(&table.descriptor.columns);
        let state = InferenceState::read(table, &columns);
        Self {
            table: table.clone(),
            serde: SerDe::of(&table.descriptor, &table.parameters),
            columns,
            owner: Owner::given(state.as_ref(), table),
            state: state.unwrap_or_else(|| InferenceState::adopting(table)),
            affects_partitions: false,
        }
    }

    /// A table of ours with the SerDe for this file, and no columns yet.
    pub fn blank(skeleton: &Table, schema: &FileSchema, source: &Source) -> Self {
        let mut table = skeleton.clone();
        table.descriptor.columns.clear();
        table.descriptor.serde_parameters.clear();
        for (key, value) in hive::table_parameters(&schema.file_format) {
            table.parameters.remove(key);
            table.parameters.extend(value.map(|value| (key.to_owned(), value)));
        }
        SerDe::for_file(schema, source.reading.json).install_in_table(&mut table);
        InferenceState::blank(InferenceState::split_from(skeleton)).store(&mut table.parameters);
        let mut blank = Self::new(&table);
        properties::start(&mut blank, schema, source);
        blank
    }

    /// Whether this is a table of ours that has no columns yet.
    pub fn is_blank(&self) -> bool {
        self.columns.is_empty() && self.owner == Owner::Ours
    }

    pub fn rules<'a>(&self, source: &'a Source) -> Rules<'a> {
        let rules = Rules::given(self.owner, &self.table, source);
        // No policy can forbid a new table its first columns.
        if self.is_blank() { Rules { schema: SchemaRule::Evolve, ..rules } } else { rules }
    }

    /// What to compare a file with, when `serde` reads it.
    pub fn definition<'a>(&'a self, serde: &'a SerDe, rules: Rules<'a>) -> Definition<'a> {
        Definition {
            serde,
            columns: &self.columns,
            partition_keys: &self.table.partition_keys,
            state: &self.state,
            rules,
            is_partition: false,
            evidence: Evidence::default(),
        }
    }

    /// A partition that inherits the table's descriptor.
    pub fn new_partition(&self, partition_ref: &PartitionRef) -> Partition {
        let location = partition_ref.location.to_string();
        let descriptor = StorageDescriptor { location, ..self.table.descriptor.clone() };
        Partition { values: partition_ref.values.clone(), descriptor, ..Partition::default() }
    }

    /// The partition with the table's descriptor in place of its own, at its own location.
    pub fn reset_partition(&self, partition: &Partition) -> Partition {
        let StorageDescriptor { location, fetched, .. } = partition.descriptor.clone();
        let descriptor = StorageDescriptor { location, fetched, ..self.table.descriptor.clone() };
        Partition { descriptor, ..partition.clone() }
    }

    /// The SerDe that reads a partition, given that the table's parameters override the partition's.
    pub fn serde_of(&self, partition: &Partition) -> SerDe {
        SerDe::of(&partition.descriptor, &self.table.parameters)
    }

    pub fn set_serde(&mut self, serde: SerDe) {
        serde.install_in_table(&mut self.table);
        self.serde = serde;
    }

    pub fn apply(&mut self, edits: Vec<Edit>) {
        let serde_before = self.serde.clone();
        // After a person drops a column, a new one takes the position that it still has in old partitions.
        let was_edited = self.state.columns != self.columns;
        let mut touched = BTreeSet::new();
        let mut appended = foldhash::HashSet::default();
        for edit in edits {
            match edit {
                // Several entries of a map can each ask for the same field.
                Edit::Append(address, field) => {
                    if appended.insert((address.clone(), field.name.clone())) {
                        self.affects_partitions |= was_edited;
                        touched.insert(address.first().copied().unwrap_or(self.columns.len()));
                        self.append(&address, field);
                    }
                }
                Edit::Retype(address, ty) => {
                    touched.extend(address.first());
                    self.retype(&address, ty);
                }
                Edit::Rename(position, name) => {
                    touched.insert(position);
                    self.rename(position, name);
                }
                Edit::Remember(observation) => self.affects_partitions |= self.state.remember(observation),
                Edit::Map(..) | Edit::CaseSensitive | Edit::AvroLiteral(_) => self.configure_serde(edit),
            }
        }
        for &position in &touched {
            self.write_column(position);
        }
        self.affects_partitions |= self.support_quoted_partitions(touched);
        if self.serde != serde_before {
            self.serde.install_in_table(&mut self.table);
        }
        self.store_state();
    }

    /// Writes the inference state into a table of ours.
    pub fn store_state(&mut self) {
        if self.owner == Owner::Ours {
            self.state.store(&mut self.table.parameters);
        }
    }

    /// Whether a partition with this SerDe has OpenCSVSerde while the table has LazySimpleSerDe.
    pub fn is_quoted_in_plain_table(&self, own: &SerDe) -> bool {
        self.serde.is_plain_csv() && matches!(own, SerDe::Csv(_)) && !own.is_plain_csv()
    }

    /// Marks a LazySimpleSerDe table that gets its first OpenCSVSerde partition. Returns whether it did.
    pub fn mark_quoted_partition(&mut self, partition: &Partition) -> bool {
        let is_first = !self.table.parameters.contains_key(QUOTED_PARTITIONS_KEY)
            && self.is_quoted_in_plain_table(&self.serde_of(partition));
        if is_first {
            self.table.parameters.insert(QUOTED_PARTITIONS_KEY.to_owned(), true.to_string());
            // No other partition is quoted yet, so there is nothing to cascade.
            self.support_quoted_partitions(0..self.columns.len());
        }
        is_first
    }

    /// Keeps a LazySimpleSerDe table's OpenCSVSerde partitions readable after the columns at `positions` were
    /// added or retyped. Returns whether those partitions must now declare the columns.
    ///
    /// Athena gives such a partition its declared types. Trino reads it as text and converts that to the
    /// table's types, but only for columns that the partition declares, and never to `boolean`, `float` or
    /// `decimal`. A table with one of those types therefore moves to OpenCSVSerde as well.
    fn support_quoted_partitions(&mut self, positions: impl IntoIterator<Item = usize>) -> bool {
        let SerDe::Csv(plain @ CsvSerDe { quote: None, .. }) = &self.serde else { return false };
        if !self.table.parameters.contains_key(QUOTED_PARTITIONS_KEY) {
            return false;
        }
        let types: Vec<_> = positions.into_iter().filter_map(|at| Some(&self.columns.get(at)?.ty)).collect();
        if types.iter().all(|ty| converts_text(ty)) {
            return types.iter().any(|ty| !ty.is_string());
        }
        self.set_serde(SerDe::Csv(plain.with_quotes()));
        false
    }

    fn append(&mut self, address: &Address, field: Field) {
        let (declared, inferred) = match follow(&mut self.columns, &mut self.state.columns, address) {
            Some((Type::Struct(declared), Some(Type::Struct(inferred)))) => (declared, inferred),
            None if address.is_empty() => (&mut self.columns, &mut self.state.columns),
            _ => return,
        };
        inferred.push(field.clone());
        declared.push(field);
    }

    fn retype(&mut self, address: &Address, ty: Type) {
        if let Some((declared, inferred)) = follow(&mut self.columns, &mut self.state.columns, address) {
            if let Some(inferred) = inferred {
                inferred.clone_from(&ty);
            }
            *declared = ty;
        }
    }

    /// Takes a header's new name, unless a person has named the column.
    fn rename(&mut self, position: usize, name: String) {
        let (Some(column), Some(inferred)) =
            (self.columns.get_mut(position), self.state.columns.get(position))
        else {
            return;
        };
        if column.name == inferred.name {
            column.name.clone_from(&name);
        }
        self.state.rename_column(position, name);
    }

    fn configure_serde(&mut self, edit: Edit) {
        match (&mut self.serde, edit) {
            (SerDe::Json(json), Edit::Map(name, key)) => {
                json.mappings.insert(name, key);
            }
            (SerDe::Json(json), Edit::CaseSensitive) => {
                json.case_sensitive = true;
                self.state.forget_spellings();
            }
            (SerDe::Avro { literal }, Edit::AvroLiteral(new)) => *literal = Some(new),
            _ => {}
        }
    }

    /// Only edited columns are written, so the others keep their spelling. Comments and parameters stay.
    fn write_column(&mut self, position: usize) {
        let Some(Field { name, ty }) = self.columns.get(position) else { return };
        match self.table.descriptor.columns.get_mut(position) {
            Some(column) => (column.name, column.ty) = (name.clone(), ty.to_string()),
            None => self.table.descriptor.columns.push(Column::new(name, ty)),
        }
    }
}
