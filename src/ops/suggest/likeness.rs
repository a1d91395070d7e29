//! What a sampled file holds, and whether two files could be of one table.

use crate::{
    finding::{Code, Finding},
    format::FileFormat,
    layout::{Named, named},
    model::{Column, S3Path},
    pipeline::Inspection,
    schema::Type,
};

/// The share of their columns that two files must have in common. Glue's crawlers use the same.
const ALIKE: f64 = 0.7;

#[derive(Clone, Debug)]
pub enum Content {
    Rows(Shape),
    /// It has no rows to offer, for this reason.
    Stray(String),
    /// It is empty, or was not read.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// The classifier's name, such as `csv` or `alb`.
    pub format: String,
    pub columns: Vec<Column>,
    /// Whether engines match its columns by position.
    by_position: bool,
    /// What keeps engines from reading it in place.
    pub holds: Vec<Code>,
}

impl Content {
    pub fn of(path: &S3Path, inspection: Inspection) -> Self {
        let holds: Vec<_> = inspection.findings.into_iter().filter(Finding::holds).collect();
        let codes: Vec<_> = holds.iter().map(|finding| finding.code).collect();
        match (inspection.schema, holds.first()) {
            // Any note is a file of one column, so only its name can vouch for it.
            (Some(_), _) if codes.contains(&Code::SINGLE_COLUMN) && named(path) != Named::Data => {
                Self::Stray("No delimiter divides the lines into columns.".to_owned())
            }
            (Some(schema), _) => Self::Rows(Shape {
                by_position: matches!(schema.file_format, FileFormat::Csv(_)),
                format: schema.classifier.name,
                columns: inspection.columns,
                holds: codes,
            }),
            // A workbook or a zip archive, whose columns only a copy would show.
            (None, Some(hold)) if hold.code.cured_by_copy() => Self::Rows(Shape {
                format: "archive".to_owned(),
                columns: Vec::new(),
                by_position: true,
                holds: codes,
            }),
            (None, Some(hold)) => Self::Stray(hold.message.clone()),
            (None, None) => Self::Unknown,
        }
    }
}

impl Shape {
    /// Whether two folders' files are so alike that the folders could be partitions of one table.
    pub fn is_like(&self, other: &Self) -> bool {
        let (shared, widest) = (self.shared(other).count(), self.columns.len().max(other.columns.len()));
        let in_same_order = self.columns.iter().zip(&other.columns).all(|(a, b)| a.name == b.name);
        self.format == other.format
            && shared > 0
            && shared as f64 >= ALIKE * widest as f64
            && self.shared(other).all(|(a, b)| family(a) == family(b))
            && (in_same_order || !self.by_position)
    }

    /// Whether a file in the same folder is of the same data set. That takes less, since tables evolve.
    pub fn admits(&self, other: &Self) -> bool {
        let narrowest = self.columns.len().min(other.columns.len());
        self.format == other.format && (narrowest == 0 || self.shared(other).count() * 2 > narrowest)
    }

    fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Column, &'a Column)> {
        let by_name: std::collections::HashMap<_, _> =
            other.columns.iter().map(|column| (&column.name, column)).collect();
        self.columns.iter().filter_map(move |own| Some((own, *by_name.get(&own.name)?)))
    }

    /// `csv with id, name, amount and 4 more`
    pub fn describe(&self) -> String {
        const SHOWN: usize = 5;
        let names: Vec<_> = self.columns.iter().take(SHOWN).map(|column| &column.name[..]).collect();
        match self.columns.len() {
            0 => self.format.clone(),
            1..=SHOWN => format!("{} with {}", self.format, names.join(", ")),
            count => format!("{} with {} and {} more", self.format, names.join(", "), count - SHOWN),
        }
    }
}

/// Types that one column can widen through are one family.
fn family(column: &Column) -> Option<std::mem::Discriminant<Type>> {
    let ty: Type = column.ty.parse().ok()?;
    let is_number =
        ty.integer_range().is_some() || matches!(ty, Type::Float | Type::Double | Type::Decimal { .. });
    Some(std::mem::discriminant(if is_number { &Type::Double } else { &ty }))
}
