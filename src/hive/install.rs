//! Writes a SerDe into a definition, leaving the parameters that it does not cover.

use super::{
    CsvSerDe, JsonLibrary, JsonSerDe, SerDe,
    classes::{self, AVRO_LITERAL, CASE_INSENSITIVE, Classes, ENCODING, INVALID_AS_NULL, MAPPING},
};
use crate::{
    format::{self, FileFormat, LinePattern},
    model::{OpenFormat, Parameters, StorageDescriptor, Table},
};

impl SerDe {
    pub fn install(&self, descriptor: &mut StorageDescriptor) {
        let Some(classes) = self.classes() else { return };
        if descriptor.serde != classes[2] {
            set_classes(descriptor, classes);
        }
        let parameters = &mut descriptor.serde_parameters;
        match self {
            Self::Parquet { by_position } => {
                set(parameters, "serialization.format", Some(1));
                set(parameters, classes::PARQUET_BY_POSITION, by_position.then_some(true));
            }
            Self::Orc { by_position } => set(parameters, classes::ORC_BY_POSITION, Some(by_position)),
            Self::Avro { literal } => set(parameters, AVRO_LITERAL, literal.as_ref()),
            Self::Csv(csv) => install_csv(csv, parameters),
            Self::Json(json) => install_json(json, parameters),
            Self::StoredAs(stored) => {
                stored.parameters().for_each(|(key, value)| set(parameters, key, Some(value)))
            }
            Self::Log(LinePattern::Regex(regex)) => set(parameters, "input.regex", Some(regex)),
            Self::Log(LinePattern::Grok { pattern, custom_patterns }) => {
                set(parameters, "input.format", Some(pattern));
                set(
                    parameters,
                    "input.grokCustomPatterns",
                    Some(custom_patterns).filter(|text| !text.is_empty()),
                );
            }
            Self::CloudTrail | Self::Other(_) => {}
        }
    }

    /// Also keeps in step the table parameters that would override the descriptor's.
    pub fn install_in_table(&self, table: &mut Table) {
        self.install(&mut table.descriptor);
        for (key, value) in &mut table.parameters {
            if let Some(installed) = table.descriptor.serde_parameters.get(key) {
                value.clone_from(installed);
            }
        }
    }

    fn classes(&self) -> Option<Classes> {
        Some(match self {
            Self::Parquet { .. } => classes::PARQUET,
            Self::Orc { .. } => classes::ORC,
            Self::Avro { .. } => classes::AVRO,
            Self::Csv(CsvSerDe { quote: None, .. }) => classes::LAZY_SIMPLE,
            Self::Csv(_) => classes::OPEN_CSV,
            Self::Json(JsonSerDe { serde: JsonLibrary::OpenX, .. }) => classes::OPENX_JSON,
            Self::Json(JsonSerDe { serde: JsonLibrary::Ion, .. }) => classes::ION,
            Self::CloudTrail => classes::CLOUDTRAIL,
            Self::StoredAs(stored) => stored.format.classes,
            Self::Log(LinePattern::Regex(_)) => classes::REGEX,
            Self::Log(LinePattern::Grok { .. }) => classes::GROK,
            // Only ever inherited: they have no settings of ours.
            Self::Json(JsonSerDe { serde: JsonLibrary::Hive, .. }) | Self::Other(_) => return None,
        })
    }
}

fn set_classes(descriptor: &mut StorageDescriptor, classes: Classes) {
    // A table of symlinks stays one, whichever SerDe reads the files that they name.
    let [input, output, _] = if classes::has_symlinks(descriptor) { classes::SYMLINKS } else { classes };
    [descriptor.input_format, descriptor.output_format, descriptor.serde] =
        [input, output, classes[2]].map(str::to_owned);
    // Counts of header and footer lines mean the same to every text SerDe; nothing else does.
    descriptor.serde_parameters.retain(|key, _| key == classes::SKIP_LINES || key == classes::FOOTER_LINES);
}

fn set(parameters: &mut Parameters, key: &str, value: Option<impl ToString>) {
    match value {
        Some(value) => parameters.insert(key.to_owned(), value.to_string()),
        None => parameters.remove(key),
    };
}

fn install_csv(csv: &CsvSerDe, parameters: &mut Parameters) {
    if csv.quote.is_some() {
        set(parameters, "separatorChar", Some(csv.delimiter));
        set(parameters, "quoteChar", csv.quote);
        set(parameters, "escapeChar", csv.escape);
        set(parameters, INVALID_AS_NULL, csv.lenient.then_some(true));
    } else {
        set(parameters, "field.delim", Some(csv.delimiter));
        set(parameters, "serialization.format", Some(csv.delimiter));
        set(parameters, "escape.delim", csv.escape);
        set(parameters, classes::NULL_FORMAT, csv.null.as_ref());
        set(parameters, ENCODING, csv.encoding.as_ref());
    }
}

fn install_json(json: &JsonSerDe, parameters: &mut Parameters) {
    if json.case_sensitive {
        set(parameters, CASE_INSENSITIVE, Some(false));
    } else if parameters.contains_key(CASE_INSENSITIVE) {
        set(parameters, CASE_INSENSITIVE, Some(true));
    }
    if json.lenient {
        set(parameters, INVALID_AS_NULL, Some(true));
    }
    parameters.extend(json.mappings.iter().map(|(name, key)| (format!("{MAPPING}{name}"), key.clone())));
}

/// The table parameters that follow from a first file's format, in order. `None` removes one.
pub fn table_parameters(file_format: &FileFormat) -> Vec<(&'static str, Option<String>)> {
    let classification = match file_format {
        FileFormat::Log { classification, .. } => classification.clone(),
        _ => file_format.format().to_string(),
    };
    let (skip_lines, footer_lines) = match file_format {
        FileFormat::Csv(csv) => (csv.skip_lines, csv.footer_lines),
        _ => (0, 0),
    };
    let mut parameters = vec![
        ("classification", Some(classification)),
        (classes::SKIP_LINES, (skip_lines > 0).then(|| skip_lines.to_string())),
        (classes::FOOTER_LINES, (footer_lines > 0).then(|| footer_lines.to_string())),
        (
            INVALID_AS_NULL,
            matches!(file_format, FileFormat::Csv(_) | FileFormat::Json(_)).then(|| "true".to_owned()),
        ),
        // Filled in by `install_in_table`.
        (AVRO_LITERAL, matches!(file_format, FileFormat::Avro { .. }).then(String::new)),
    ];
    parameters.extend(format::storage_formats().flat_map(|format| format.parameters).map(|&key| (key, None)));
    if let FileFormat::StoredAs(stored) = file_format {
        parameters.extend(stored.parameters().map(|(key, value)| (key, Some(value.to_owned()))));
    }
    parameters
}

/// Declares an open table the way that Athena's own DDL does.
pub fn install_open(format: OpenFormat, table: &mut Table) {
    let parameters = &mut table.parameters;
    set(parameters, "classification", Some(format.to_string().to_lowercase()));
    match format {
        OpenFormat::Iceberg => {
            set_classes(&mut table.descriptor, classes::NONE);
            set(parameters, classes::TABLE_TYPE, Some("ICEBERG"));
        }
        OpenFormat::Delta => {
            set_classes(&mut table.descriptor, classes::DELTA);
            set(parameters, classes::TABLE_TYPE, Some("delta"));
            set(parameters, classes::SPARK_PROVIDER, Some("delta"));
            set(&mut table.descriptor.serde_parameters, "path", Some(&table.descriptor.location));
        }
        OpenFormat::Hudi => set_classes(&mut table.descriptor, classes::HUDI),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installed_reader_reads_back_whatever_was_there_before() {
        let csv = |delimiter, quote, escape| {
            SerDe::Csv(CsvSerDe {
                delimiter,
                quote,
                escape,
                null: None,
                skip_lines: 0,
                footer_lines: 0,
                encoding: None,
                lenient: true,
                time_formats: false,
            })
        };
        let mappings = [("url".to_owned(), "URL".to_owned())].into();
        let stored = format::storage_formats().next().unwrap();
        let readers = [
            SerDe::Parquet { by_position: false },
            SerDe::Orc { by_position: false },
            SerDe::Avro { literal: Some("{}".into()) },
            csv('\t', None, None),
            csv('\u{1}', None, Some('\\')),
            csv(';', Some('\''), Some('\u{7f}')),
            SerDe::Json(JsonSerDe { case_sensitive: true, lenient: true, mappings, ..JsonSerDe::default() }),
            SerDe::Json(JsonSerDe { serde: JsonLibrary::Ion, ..JsonSerDe::default() }),
            SerDe::CloudTrail,
            SerDe::StoredAs(format::StoredAs {
                format: stored,
                values: vec!["a".into(); stored.parameters.len()],
            }),
            SerDe::Log(LinePattern::Regex("(.*)".into())),
        ];
        for (before, after) in
            readers.iter().flat_map(|before| readers.iter().map(move |after| (before, after)))
        {
            let mut descriptor = StorageDescriptor::default();
            before.install(&mut descriptor);
            after.install(&mut descriptor);
            assert_eq!(&SerDe::of(&descriptor, &Parameters::new()), after);
        }
    }
}
