//! Text files and their codecs, read as the pipeline reads them: range by range.

mod classifiers;
mod codecs;
mod corpus;
mod csv;
mod exports;
mod json;
mod logs;
mod properties;
mod sampling;
mod whole;

use partition_registrar::{
    config::reading::{BuiltIn, Classifier, CsvOptions, ReadOptions},
    finding::Finding,
    internals::format::{
        self, ByteRange, FileField, FileFormat, FileSchema, FileType, ReadHint, Reading, Sample,
    },
    model::Format,
};

/// One object, and what is known of it before it is read.
#[derive(Default)]
struct File {
    name: &'static str,
    bytes: Vec<u8>,
    options: ReadOptions,
    known: ReadHint,
    /// The size in the event, where that is not the true one.
    stated_size: Option<Option<u64>>,
    table_format: Option<Format>,
}

fn file(name: &'static str, bytes: impl AsRef<[u8]>) -> File {
    File { name, bytes: bytes.as_ref().to_vec(), ..File::default() }
}

impl File {
    /// Takes `csv`, `formats` and `[[classifier]]` entries, as TOML.
    fn with(self, toml: &str) -> Self {
        #[derive(Default, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Settings {
            csv: CsvOptions,
            formats: Vec<BuiltIn>,
            classifier: Vec<Classifier>,
        }
        let Settings { csv, formats, classifier } = toml::from_str(toml).unwrap();
        Self {
            options: ReadOptions { csv, formats, classifiers: classifier, ..ReadOptions::default() },
            ..self
        }
    }

    fn under(self, known: ReadHint) -> Self {
        Self { known, ..self }
    }

    /// The outcome, and the ranges of each round trip.
    fn trips(&self) -> (Reading, Vec<Vec<ByteRange>>) {
        let size = self.bytes.len() as u64;
        let mut sample = Sample::new(size);
        let mut trips =
            vec![format::first_ranges(self.name, self.stated_size.unwrap_or(Some(size)), self.table_format)];
        loop {
            for range in trips.last().unwrap().iter().map(|range| range.within(size)) {
                sample.add(range.start, self.bytes[range.start as usize..range.end as usize].to_vec().into());
            }
            match format::read(self.name, &sample, &self.options, &self.known) {
                Reading::Need(ranges) => trips.push(ranges),
                reading => return (reading, trips),
            }
            assert!(trips.len() < 10, "no progress: {trips:?}");
        }
    }

    fn shape(&self) -> FileSchema {
        match self.trips().0 {
            Reading::FileSchema(shape) => shape,
            other => panic!("{other:?}"),
        }
    }

    fn findings(&self) -> Vec<Finding> {
        match self.trips().0 {
            Reading::FileSchema(shape) => shape.findings,
            Reading::Unreadable(finding) => vec![finding],
            other => panic!("{other:?}"),
        }
    }

    /// `syntax | name:Kind+Kind … | code@line …`, leaving out what is absent.
    fn summary(&self) -> String {
        summarise(self.trips().0)
    }

    fn codes(&self) -> String {
        codes(&self.findings())
    }
}

fn summarise(reading: Reading) -> String {
    let (file_format, fields, findings) = match reading {
        Reading::FileSchema(shape) => (file_format(&shape), fields(&shape.fields), shape.findings),
        Reading::Unreadable(finding) => (String::new(), String::new(), vec![finding]),
        other => return format!("{other:?}"),
    };
    let parts = [file_format, fields, codes(&findings)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" | ")
}

fn codes(findings: &[Finding]) -> String {
    let code = |found: &Finding| {
        format!("{}{}", found.code, found.line.map(|line| format!("@{line}")).unwrap_or_default())
    };
    findings.iter().map(code).collect::<Vec<_>>().join(" ")
}

fn file_format(shape: &FileSchema) -> String {
    match &shape.file_format {
        FileFormat::Csv(csv) => {
            let details = [
                Some(csv.delimiter.escape_default().to_string().replace(' ', "space")),
                csv.quote.map(|quote| format!("quote={quote}")),
                csv.backslash_escapes.then(|| "escaped".to_owned()),
                csv.stray_quote.then(|| "stray".to_owned()),
                (csv.skip_lines > 0).then(|| format!("skip={}", csv.skip_lines)),
                csv.encoding.clone(),
            ];
            details.into_iter().flatten().collect::<Vec<_>>().join(" ")
        }
        FileFormat::Json(framing) => format!("{framing:?}"),
        _ => shape.classifier.name.clone(),
    }
}

fn fields(fields: &[FileField]) -> String {
    fields.iter().map(|field| format!("{}:{}", field.name, ty(&field.ty))).collect::<Vec<_>>().join(" ")
}

fn ty(file_type: &FileType) -> String {
    match file_type {
        FileType::Text(values) => {
            let kinds: Vec<_> = values.examples.iter().map(|example| format!("{:?}", example.kind)).collect();
            kinds.join("+") + if values.in_json_string { "(string)" } else { "" }
        }
        FileType::Declared(declared) => declared.to_string(),
        FileType::Array(element) => format!("[{}]", ty(element)),
        FileType::Map(_, value) => format!("map<{}>", ty(value)),
        FileType::Struct(inner) => format!("{{{}}}", fields(inner)),
        other => format!("{other:?}"),
    }
}

/// Checks every case before it fails, so that one run shows them all.
fn assert_all<T: AsRef<[u8]>>(cases: &[(T, &str)], describe: impl Fn(&[u8]) -> String) {
    let wrong = |(input, expected): &(T, &str)| {
        let (found, start) = (describe(input.as_ref()), &input.as_ref()[..input.as_ref().len().min(200)]);
        (found != *expected)
            .then(|| format!("{}\n  expected {expected}\n     found {found}", start.escape_ascii()))
    };
    let wrong: Vec<_> = cases.iter().filter_map(wrong).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    std::io::copy(
        &mut flate2::read::GzEncoder::new(bytes.as_ref(), flate2::Compression::fast()),
        &mut packed,
    )
    .unwrap();
    packed
}

fn table(delimiter: char, skip_lines: u32, columns: &str) -> ReadHint {
    ReadHint::Csv {
        delimiter,
        quote: None,
        escapes: false,
        skip_lines,
        footer_lines: 0,
        columns: columns.split(' ').map(str::to_owned).collect(),
    }
}
