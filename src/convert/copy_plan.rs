//! What to write: made by [`crate::plan::plan_copy`], and carried out by [`super::write`].

use crate::{
    model::{Column, Format},
    schema::Type,
};

#[derive(Clone, Debug, PartialEq)]
pub struct CopyPlan {
    /// Parquet, ORC or Avro.
    pub format: Format,
    /// Whether the original's bytes are the copy, so that S3 can make it.
    pub as_it_is: bool,
    /// The copy's columns.
    pub targets: Vec<Target>,
    /// For each field of the scan, its place among the targets; `None` if it is left out.
    pub positions: Vec<Option<usize>>,
    /// Whether the first target is DMS's operation column, which the file lacks because it is a full load.
    pub fills_operation: bool,
    /// Whether one bad row holds the file.
    pub holds_bad_rows: bool,
}

impl CopyPlan {
    pub fn columns(&self) -> Vec<Column> {
        self.targets.iter().map(|target| Column::new(&target.name, &target.ty)).collect()
    }
}

/// A column of the copy, or a field of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    pub ty: Type,
    /// What the file calls it, if the file has it.
    pub source: Option<String>,
    /// Whether a person chose the type, and with it to lose leading zeros and precision.
    pub chosen: bool,
    /// One for each field of the struct that the type is, or that its arrays and maps hold.
    pub fields: Vec<Target>,
}

impl Target {
    /// A target that the file has no values for.
    pub fn new(name: &str, ty: &Type) -> Self {
        let fields = Self::for_fields_of(ty);
        Self { name: name.to_owned(), ty: ty.clone(), source: None, chosen: false, fields }
    }

    pub fn for_fields_of(ty: &Type) -> Vec<Self> {
        match ty {
            Type::Array(inner) | Type::Map(_, inner) => Self::for_fields_of(inner),
            Type::Struct(fields) => fields.iter().map(|field| Self::new(&field.name, &field.ty)).collect(),
            _ => Vec::new(),
        }
    }
}
