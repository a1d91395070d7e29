//! Collects values of any type, and turns them into Arrow arrays.
//!
//! Arrow's own builders cannot take a value back, and a row must go as a whole when its last value does not fit.

use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::NullBufferBuilder;
use arrow_schema::{ArrowError, Field, FieldRef};
use indexmap::IndexMap;

use super::{
    Target,
    scalars::{Scalars, take_offsets},
    spelling::{Convention, Spelling, respell},
    value::Value,
};
use crate::{
    finding::{Code, Finding, quoted},
    format::{Kind, scalar::classify},
    schema::Type,
};

/// Why a row is rejected.
pub type Pushed = Result<(), Finding>;

pub struct Column {
    /// As people write it: `order.lines[].price`.
    pub path: String,
    length: usize,
    /// Ends at the last null. Most values are not null, and so need not touch it.
    nulls: NullBufferBuilder,
    pub data: Data,
    /// How many values one value of this column takes up, without those in its arrays and maps.
    pub width: usize,
    /// The first text, other than the empty one, that stood for NULL.
    null_marker: Option<String>,
}

pub enum Data {
    Scalars(Scalars),
    List { ends: Vec<i32>, items: Box<Column> },
    Map { ends: Vec<i32>, keys: Box<Column>, values: Box<Column> },
    Struct(Fields),
}

/// The columns of a row or the fields of a struct. One that has had no value lately is shorter than the others,
/// and gets its nulls when it is next used, so a sparse record costs only what it holds.
pub struct Fields {
    pub columns: Vec<Column>,
    names: Vec<String>,
    /// From the file's name for a field to its position.
    pub sources: IndexMap<Box<str>, usize, foldhash::fast::RandomState>,
}

impl Column {
    fn new(path: String, ty: &Type, target: &Target) -> Self {
        let inner = |ty| Box::new(Self::new(format!("{path}[]"), ty, target));
        let data = match ty {
            Type::Array(item) => Data::List { ends: vec![0], items: inner(item) },
            Type::Map(key, value) => Data::Map { ends: vec![0], keys: inner(key), values: inner(value) },
            Type::Struct(_) => Data::Struct(Fields::new(&format!("{path}."), &target.fields)),
            _ => Data::Scalars(Scalars::new(ty, target.chosen)),
        };
        let width = if let Data::Struct(fields) = &data { 1 + fields.width() } else { 1 };
        Self { path, length: 0, nulls: NullBufferBuilder::new(0), data, width, null_marker: None }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Drops the values past this length, or adds nulls up to it.
    pub fn resize(&mut self, length: usize) {
        match length.checked_sub(self.len()) {
            Some(0) => {}
            Some(missing) => self.all_nulls().append_n_nulls(missing),
            None => self.nulls.truncate(length),
        }
        self.length = length;
        // A nested value that was refused half way has left its first parts behind, whatever the length is.
        let resize_ends = |ends: &mut Vec<i32>| {
            ends.resize(length + 1, ends[ends.len() - 1]);
            ends[length] as usize
        };
        match &mut self.data {
            Data::Scalars(scalars) => scalars.resize(length),
            Data::List { ends, items } => items.resize(resize_ends(ends)),
            Data::Map { ends, keys, values } => {
                keys.resize(resize_ends(ends));
                values.resize(keys.len());
            }
            Data::Struct(fields) => fields.truncate(length),
        }
    }

    /// The nulls, with an entry for every value.
    fn all_nulls(&mut self) -> &mut NullBufferBuilder {
        self.nulls.append_n_non_nulls(self.length - self.nulls.len());
        &mut self.nulls
    }

    pub fn push_null(&mut self) {
        self.resize(self.len() + 1);
    }

    /// Ends an array, a map or a struct whose parts have been added.
    pub fn end_nested(&mut self) {
        if let Data::List { ends, items } | Data::Map { ends, keys: items, .. } = &mut self.data {
            ends.push(items.len() as i32);
        }
        self.length += 1;
    }

    /// Adds a cell of a text file.
    #[inline(always)]
    pub fn push_text(&mut self, cell: &str, spelling: Spelling) -> Pushed {
        if let Data::Scalars(scalars) = &mut self.data
            && (spelling == Spelling::Plain || scalars.is_text())
            && scalars.push_cell(cell).is_some()
        {
            self.length += 1;
            return Ok(());
        }
        self.push_respelled(cell, spelling)
    }

    fn push_respelled(&mut self, cell: &str, spelling: Spelling) -> Pushed {
        let is_text = matches!(&self.data, Data::Scalars(scalars) if scalars.is_text());
        let trimmed = cell.trim();
        if !is_text && classify(trimmed.as_bytes()).kind == Kind::Blank {
            self.push_null_for(trimmed);
            return Ok(());
        }
        let mut plain = String::new();
        if !is_text && spelling.respell(cell, &mut plain) {
            return self.push(Value::Text(&plain)).map_err(|_| self.misfit(&quoted(cell)));
        }
        let is_ambiguous =
            [Convention::American, Convention::European].iter().all(|way| respell(cell, *way, &mut plain));
        let doubt = if is_ambiguous && !is_text { ", which can be read in two ways" } else { "" };
        Err(self.misfit(&format!("{}{doubt}", quoted(cell))))
    }

    /// Adds a null that the file wrote as `marker`.
    pub fn push_null_for(&mut self, marker: &str) {
        if !marker.is_empty() && self.null_marker.is_none() {
            self.null_marker = Some(marker.to_owned());
        }
        self.push_null();
    }

    pub fn push(&mut self, value: Value) -> Pushed {
        if let Data::Scalars(scalars) = &mut self.data
            && scalars.push(value).is_some()
        {
            self.length += 1;
            return Ok(());
        }
        Err(self.misfit(&quoted(&value.to_string())))
    }

    #[cold]
    pub fn misfit(&self, found: &str) -> Finding {
        let expected = match &self.data {
            Data::Scalars(scalars) => scalars.ty.to_string(),
            Data::List { .. } => "an array".to_owned(),
            Data::Map { .. } => "a map".to_owned(),
            Data::Struct(_) => "a struct".to_owned(),
        };
        let message = format!("{} is {expected} in the table, and the row has {found}.", quoted(&self.path));
        let pin = self.path.replace("[]", "");
        let fix = format!("Correct the values, or pin `types = {{ {pin:?} = \"string\" }}`.");
        Finding::new(Code::TYPE_CONFLICT, message)
            .in_column(&self.path)
            .contrasting(expected, found)
            .with_fix(fix)
    }

    /// Says where a value was not kept to the letter.
    fn collect_notes(&self, notes: &mut Vec<Finding>) {
        let mut note = |code, predicate: String| {
            if notes.iter().all(|other| other.code != code) {
                notes.push(
                    Finding::new(code, format!("{} {predicate}.", quoted(&self.path))).in_column(&self.path),
                );
            }
        };
        if let Some(marker) = &self.null_marker {
            note(Code::NULL_MARKERS, format!("has {}, which is read as NULL", quoted(marker)));
        }
        match &self.data {
            Data::Scalars(scalars) if scalars.cut_nanoseconds => {
                note(Code::NANOSECONDS_CUT, "has timestamps with digits beyond the microsecond".to_owned());
            }
            Data::Scalars(_) => {}
            Data::List { items, .. } | Data::Map { values: items, .. } => items.collect_notes(notes),
            Data::Struct(fields) => fields.collect_notes(notes),
        }
    }

    /// Hands over the values, and starts again. The inner names are those that Parquet prescribes.
    fn finish(&mut self) -> Result<ArrayRef, ArrowError> {
        let nulls = self.all_nulls().finish();
        let length = std::mem::take(&mut self.length);
        Ok(match &mut self.data {
            Data::Scalars(scalars) => scalars.finish(nulls)?,
            Data::List { ends, items } => {
                let items = items.finish()?;
                Arc::new(ListArray::try_new(
                    field("element", &items, true),
                    take_offsets(ends),
                    items,
                    nulls,
                )?)
            }
            Data::Map { ends, keys, values } => {
                let (keys, values) = (keys.finish()?, values.finish()?);
                let fields = [field("key", &keys, false), field("value", &values, true)];
                let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
                let entry = field("key_value", &entries, false);
                Arc::new(MapArray::try_new(entry, take_offsets(ends), entries, nulls, false)?)
            }
            Data::Struct(fields) => {
                let (fields, arrays, _) = fields.finish(length)?.into_parts();
                Arc::new(StructArray::try_new(fields, arrays, nulls)?)
            }
        })
    }
}

impl Fields {
    pub fn new(path: &str, targets: &[Target]) -> Self {
        let column = |target: &Target| Column::new(format!("{path}{}", target.name), &target.ty, target);
        let source =
            |(position, target): (usize, &Target)| Some((target.source.as_deref()?.into(), position));
        Self {
            columns: targets.iter().map(column).collect(),
            names: targets.iter().map(|target| target.name.clone()).collect(),
            sources: targets.iter().enumerate().filter_map(source).collect(),
        }
    }

    pub fn width(&self) -> usize {
        self.columns.iter().map(|column| column.width).sum()
    }

    /// The column at a position, ready for its value in this row. A value that it has there already is dropped,
    /// so of a JSON key that is repeated the last one counts, as it does for engines.
    #[inline]
    pub fn at(&mut self, position: usize, row: usize) -> &mut Column {
        let column = &mut self.columns[position];
        if column.len() != row {
            column.resize(row);
        }
        column
    }

    pub fn truncate(&mut self, rows: usize) {
        self.columns.iter_mut().for_each(|column| column.resize(column.len().min(rows)));
    }

    pub fn collect_notes(&self, notes: &mut Vec<Finding>) {
        self.columns.iter().for_each(|column| column.collect_notes(notes));
    }

    pub fn finish(&mut self, rows: usize) -> Result<StructArray, ArrowError> {
        let arrays = (0..self.columns.len()).map(|position| self.at(position, rows).finish());
        let arrays: Vec<_> = arrays.collect::<Result<_, _>>()?;
        let fields = self.names.iter().zip(&arrays).map(|(name, array)| field(name, array, true)).collect();
        StructArray::try_new_with_length(fields, arrays, None, rows)
    }
}

fn field(name: &str, array: &dyn arrow_array::Array, nullable: bool) -> FieldRef {
    Arc::new(Field::new(name, array.data_type().clone(), nullable))
}

/// Counts the memory that the arrays and maps of one row take. The row's text does not bound it: `[{},{},{}]`
/// takes a value for each field of each struct.
#[derive(Default)]
pub struct RowSize(pub usize);

impl RowSize {
    pub const BYTES_A_VALUE: usize = 8;
    const MAX_BYTES: usize = 48 * 1024 * 1024;

    pub fn add_values(&mut self, count: usize) -> Pushed {
        self.add_bytes(count * Self::BYTES_A_VALUE)
    }

    pub fn add_bytes(&mut self, count: usize) -> Pushed {
        self.0 += count;
        if self.0 <= Self::MAX_BYTES {
            return Ok(());
        }
        let message = format!("The row's values take more than {} MiB.", Self::MAX_BYTES >> 20);
        Err(Finding::new(Code::LIMIT_EXCEEDED, message))
    }
}
