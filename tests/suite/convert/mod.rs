//! From originals to copies: the columns, the rows and the rejects, read back with the `parquet` crate.

mod containers;
mod json;
mod limits;
mod parquet_files;
mod properties;
mod tables;
mod text;

use std::io::{Cursor, Write};

use bytes::Bytes;
use parquet::{
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
};
use partition_registrar::{
    config::Source,
    finding::Finding,
    internals::{
        convert::{self, Error, Input, RejectText},
        layout::PartitionRef,
        plan::{self, CopyDecision, Subject},
    },
    model::{Column, S3Path, Table, TableId},
};

/// A table of copies with the partition `dt=2024-05-01`, kept as the worker would keep it.
#[derive(Default)]
struct Copies {
    source: Source,
    table: Option<Table>,
    files: Vec<Copied>,
    rebuilds: usize,
    /// Of the last file.
    findings: Vec<Finding>,
}

struct Copied {
    name: String,
    original: Bytes,
    as_it_is: bool,
    copy: Vec<u8>,
    rejects: Vec<u8>,
}

impl Copies {
    fn with(configure: impl FnOnce(&mut Source)) -> Self {
        let mut copies = Self::default();
        configure(&mut copies.source);
        copies
    }

    fn pinning(column: &str, ty: &str) -> Self {
        Self::with(|source| drop(source.types.insert(column.to_owned(), ty.parse().unwrap())))
    }

    /// Returns the codes of the file's findings, with `!` after one that holds it.
    fn add(&mut self, name: &str, original: impl AsRef<[u8]>) -> String {
        let (findings, mut rebuild) = match self.copy(name, Bytes::copy_from_slice(original.as_ref())) {
            Ok(outcome) => outcome,
            Err(Error::Held(finding)) => (vec![finding], false),
            Err(error) => panic!("{name}: {error}"),
        };
        // A row that was rejected may fit after a rebuild, and then widen another type.
        while std::mem::take(&mut rebuild) {
            self.rebuilds += 1;
            assert!(self.rebuilds < 20, "{name} is rebuilt without end");
            for file in std::mem::take(&mut self.files) {
                let (findings, again) = self.copy(&file.name, file.original).unwrap();
                rebuild |= again;
                assert!(!findings.iter().any(Finding::holds), "{}: {findings:?}", file.name);
            }
        }
        self.findings = findings;
        let code = |finding: &Finding| format!("{}{}", finding.code, if finding.holds() { "!" } else { "" });
        self.findings.iter().map(code).collect::<Vec<_>>().join(" ")
    }

    fn copy(&mut self, name: &str, original: Bytes) -> Result<(Vec<Finding>, bool), Error> {
        let root = S3Path::new("b", "t/");
        let skeleton = plan::skeleton(TableId::new("d", "t"), &root, vec![Column::new("dt", "string")], None);
        let location = S3Path::new("b", "t/dt=2024-05-01/");
        let path = S3Path::new("b", format!("{}{name}", location.key));
        let partition = PartitionRef { values: vec!["2024-05-01".to_owned()], location };
        let subject =
            self.table.as_ref().map_or(Subject::New { skeleton: &skeleton, format: None }, Subject::Existing);
        let input = Input { original: &original, key: name, deadline: None };
        let scan = convert::scan(input, &self.source, subject.table())?;
        let planned = match plan::plan_copy(subject, &path, &partition, &self.source, &scan) {
            CopyDecision::Hold(findings) => return Ok((findings, false)),
            CopyDecision::NoRows => return Ok((Vec::new(), false)),
            CopyDecision::Copy(planned) => *planned,
        };
        let (mut copy, mut rejects) = (Vec::new(), Vec::new());
        let written = convert::write(input, &scan, &planned.plan, &mut copy, &mut rejects, RejectText::Keep)?;
        self.table = planned.table.or(self.table.take());
        let as_it_is = planned.plan.as_it_is;
        self.files.push(Copied { name: name.to_owned(), original, as_it_is, copy, rejects });
        Ok(([planned.notes, written.findings].concat(), planned.rebuild))
    }

    fn columns(&self) -> String {
        let columns = self.table.iter().flat_map(|table| &table.descriptor.columns);
        columns.map(|column| format!("{}:{}", column.name, column.ty)).collect::<Vec<_>>().join(",")
    }

    /// Values are matched to the table's columns by name, as an engine does.
    fn rows(&self) -> Vec<String> {
        let columns = &self.table.as_ref().expect("no file was copied").descriptor.columns;
        let spell = |row: Vec<(String, Field)>| {
            let value =
                |column: &Column| match row.iter().find(|(name, _)| name.to_lowercase() == column.name) {
                    Some((_, Field::Double(value))) => format!("{value:?}"),
                    Some((_, value)) => value.to_string(),
                    None => "null".to_owned(),
                };
            columns.iter().map(value).collect::<Vec<_>>().join("|")
        };
        self.files.iter().flat_map(|file| read(&file.copy)).map(spell).collect()
    }

    /// The line, the code and the text of each.
    fn rejects(&self) -> Vec<String> {
        let rows =
            self.files.iter().filter(|file| !file.rejects.is_empty()).flat_map(|file| read(&file.rejects));
        rows.map(|row| format!("{} {} {}", row[1].1, row[2].1, row[4].1).replacen('"', "", 2)).collect()
    }

    fn message(&self) -> &str {
        &self.findings[0].message
    }
}

fn read(parquet: &[u8]) -> Vec<Vec<(String, Field)>> {
    let reader = SerializedFileReader::new(Bytes::copy_from_slice(parquet)).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().into_columns()).collect()
}

/// The table that one file makes, and the codes of its findings.
fn only(name: &str, original: impl AsRef<[u8]>) -> (Copies, String) {
    let mut copies = Copies::default();
    let codes = copies.add(name, original);
    (copies, codes)
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// An xlsx file with these sheets, each given as the XML of its rows. The style 1 is a date.
fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    let numbered = || sheets.iter().zip(1..);
    let names: String = numbered()
        .map(|((name, _), n)| format!(r#"<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>"#))
        .collect();
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |id: &str, what: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{kind}/{what}" Target="{target}"/>"#)
    };
    let links: String = numbered()
        .map(|(_, n)| link(&format!("r{n}"), "worksheet", &format!("worksheets/sheet{n}.xml")))
        .collect();
    let mut files = vec![
        (
            "_rels/.rels".to_owned(),
            format!("<Relationships>{}</Relationships>", link("r", "officeDocument", "xl/workbook.xml")),
        ),
        (
            "xl/workbook.xml".to_owned(),
            format!(r#"<workbook xmlns:r="{kind}"><sheets>{names}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels".to_owned(), format!("<Relationships>{links}</Relationships>")),
        (
            "xl/styles.xml".to_owned(),
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#.to_owned(),
        ),
    ];
    files.extend(numbered().map(|((_, rows), n)| {
        (
            format!("xl/worksheets/sheet{n}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        )
    }));
    zip(&files.iter().map(|(name, xml)| (name.as_str(), xml)).collect::<Vec<_>>())
}

/// The XML of one row, from cells such as `B3=12`, `C3=text` and `D3@45413` for a date.
fn sheet_row(cells: &[&str]) -> String {
    let cell = |cell: &&str| match (cell.split_once('='), cell.split_once('@')) {
        (Some((at, value)), _) if value.parse::<f64>().is_ok() => {
            format!(r#"<c r="{at}"><v>{value}</v></c>"#)
        }
        (Some((at, text)), _) => format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        (_, Some((at, serial))) => format!(r#"<c r="{at}" s="1"><v>{serial}</v></c>"#),
        _ => panic!("{cell}"),
    };
    format!("<row>{}</row>", cells.iter().map(cell).collect::<String>())
}
