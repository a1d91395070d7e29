//! Whether a partition's descriptor reads a file, and the descriptors that might where the table's does not.

use std::collections::BTreeSet;

use super::{
    compare::{Definition, compare},
    draft::{Draft, avro_conflict},
    rules::Rules,
    state,
};
use crate::{
    config::SchemaRule,
    finding::{Code, Finding},
    format::{FileFormat, FileSchema, FileType, binary::avro_literal},
    hive::{CsvSerDe, SerDe},
    model::{Partition, StorageDescriptor},
};

/// What a file asks of its partition.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub shape: &'a FileSchema,
    pub rules: Rules<'a>,
    /// How many of its fields the table does not read either.
    pub undeclared: usize,
    /// Faults against the table that the source accepts.
    pub excused: &'a [Code],
}

impl Draft {
    pub fn serves(&self, partition: &Partition, demand: Demand) -> Result<(), Finding> {
        let reader = self.reader_of(partition);
        let Demand { shape, excused, .. } = demand;
        let unless_excused =
            |finding: Finding| if excused.contains(&finding.code) { Ok(()) } else { Err(finding) };
        match (&reader, &shape.file_format) {
            (_, file_format) if !reader.is_for(file_format) => {
                return Err(format_conflict(&reader, file_format, "partition"));
            }
            (SerDe::Csv(reader), FileFormat::Csv(file)) => {
                reader.skips(file).or_else(unless_excused)?;
                reader.splits(file)?;
            }
            (SerDe::Avro { literal: Some(literal) }, FileFormat::Avro { schema })
                if reader != self.reader =>
            {
                avro_literal::resolves(literal, schema)
                    .map_err(|cause| avro_conflict(&cause))
                    .or_else(unless_excused)?;
            }
            _ => {}
        }
        let own_columns = (partition.descriptor.columns != self.table.descriptor.columns)
            .then(|| self.effective_columns(partition));
        let rules = Rules { schema: SchemaRule::Log, ..demand.rules };
        let columns = own_columns.as_ref().unwrap_or(&self.columns);
        let comparison =
            compare(Definition { columns, exact: true, ..self.definition(&reader, rules) }, shape);
        comparison.findings.into_iter().filter(Finding::holds).try_for_each(unless_excused)?;
        if comparison.undeclared > demand.undeclared {
            let message =
                "The partition lacks a struct field or a mapping that the table has, so it would read NULL.";
            return Err(Finding::new(Code::STALE_PARTITION, message));
        }
        Ok(())
    }

    /// The partition with a dialect or null-typed columns of its own, the smallest change first.
    pub fn tailored(
        &self,
        partition: &Partition,
        shape: &FileSchema,
        null_typed: &BTreeSet<String>,
    ) -> Vec<Partition> {
        let StorageDescriptor { location, fetched, .. } = partition.descriptor.clone();
        let afresh = Partition {
            descriptor: StorageDescriptor { location, fetched, ..self.table.descriptor.clone() },
            ..partition.clone()
        };
        let with_reader = |start: &Partition, reader: CsvSerDe| {
            let mut partition = start.clone();
            SerDe::Csv(reader).install(&mut partition.descriptor);
            partition
        };
        let with_nulls = |start: &Partition, paths: &BTreeSet<String>| {
            let mut partition = start.clone();
            state::set_null_typed(&mut partition, paths);
            self.mended(&partition).0
        };
        match (&self.reader, &shape.file_format) {
            (SerDe::Csv(table), FileFormat::Csv(file)) => {
                let mut candidates = vec![with_reader(&afresh, table.adapted_to(file))];
                if let SerDe::Csv(own @ CsvSerDe { lenient: false, .. }) = self.reader_of(partition) {
                    candidates.insert(0, with_reader(partition, CsvSerDe { lenient: true, ..own }));
                }
                candidates
            }
            _ => vec![
                with_nulls(partition, &(&state::null_typed(partition) | null_typed)),
                with_nulls(&afresh, null_typed),
            ],
        }
    }

    /// Whether an engine reads every file the same way under both.
    pub fn reads_alike(&self, a: &Partition, b: &Partition) -> bool {
        let strict = |partition| match self.reader_of(partition) {
            SerDe::Csv(csv) => SerDe::Csv(CsvSerDe { lenient: false, ..csv }),
            reader => reader,
        };
        strict(a) == strict(b) && self.effective_columns(a) == self.effective_columns(b)
    }

    /// Whether a file that `before` reads would fail or change under `after`.
    pub fn harms(&self, resident: &FileSchema, before: &Partition, after: &Partition, rules: Rules) -> bool {
        let demand = Demand { shape: resident, rules, undeclared: usize::MAX, excused: &[] };
        let is_plain = |partition| self.reader_of(partition).is_plain_csv();
        // Only the plain SerDe reads `\N` as NULL in a string column.
        let has_hive_null = resident.fields.iter().zip(&self.columns).any(|(field, column)| {
            column.ty.is_string() && matches!(&field.ty, FileType::Text(values) if values.examples.iter().any(|seen| seen.value == "\\N"))
        });
        self.serves(before, demand).is_ok()
            && (self.serves(after, demand).is_err() || (has_hive_null && is_plain(before) != is_plain(after)))
    }
}

pub fn format_conflict(reader: &SerDe, file_format: &FileFormat, holder: &str) -> Finding {
    let expected = match reader {
        SerDe::Other(class) => class.clone(),
        SerDe::Xml { row_tag } => format!("xml with <{row_tag}> rows"),
        SerDe::Log(_) => "lines of its own pattern".to_owned(),
        _ => reader.format().map(|format| format.to_string()).unwrap_or_default(),
    };
    let found = match file_format {
        FileFormat::Xml { row_tag } => format!("xml with <{row_tag}> rows"),
        FileFormat::Log { classification, .. } => format!("a log ({classification})"),
        _ => file_format.format().to_string(),
    };
    Finding::new(Code::FORMAT_CONFLICT, format!("The {holder} reads {expected}, and the file is {found}."))
        .contrasting(expected, found)
}
