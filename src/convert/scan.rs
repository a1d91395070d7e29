//! The first pass of a copy: takes a file apart, and finds its fields.

use super::{
    Error, Input, Scan, ScannedField,
    archive::{Archive, is_zip},
    check::read_sample,
    conventions::{self, Wanted},
    encoding,
    error::in_member,
    input::Timer,
    merge::merge_fields,
    parquet_file::ParquetFile,
    part::{Part, Rows, is_named},
    spool::Spool,
    unpack::Content,
    workbook::{Workbook, is_xls},
};
use crate::{
    config::{
        Source,
        reading::{BuiltIn, CsvOptions, ReadOptions},
    },
    finding::{Code, Finding, quoted},
    format::{self, FileFormat, FileType, Kind, ReadHint, Reading, Scanned, codec},
    hive::SerDe,
    model::Table,
    schema::{MAX_FIELDS, Type},
};

/// What is known of each file of an archive stays in memory, so their fields are counted together.
const MAX_FIELDS_IN_ARCHIVE: usize = 10 * MAX_FIELDS;

/// Finds what a copy of the file can hold. The names of the table's columns help to tell a header from a row.
pub fn scan(input: Input, source: &Source, table: &Table) -> Result<Scan, Error> {
    let columns = &table.descriptor.columns;
    let hint = match SerDe::of(&table.descriptor, &table.parameters).read_hint(columns) {
        _ if columns.is_empty() => ReadHint::Nothing,
        // A file must be read alike before and after its table's switch, which forgets the dialect.
        ReadHint::Nothing | ReadHint::Csv { .. } => {
            ReadHint::Columns(columns.iter().map(|column| column.name.clone()).collect())
        }
        hint => hint,
    };
    let wants_dates = source.infer_dates
        || source.types.values().any(|ty| matches!(ty, Type::Date | Type::Timestamp))
        || columns.iter().any(|column| matches!(column.ty.parse(), Ok(Type::Date | Type::Timestamp)));
    let mut scanner = Scanner { source, hint, wants_dates, scan: Scan::default() };
    scanner.file(input, None, None)?;
    Ok(scanner.scan)
}

struct Scanner<'a> {
    source: &'a Source,
    hint: ReadHint,
    wants_dates: bool,
    scan: Scan,
}

impl Scanner<'_> {
    /// `spool` holds the bytes of `input`, and `member` its name, if it comes from an archive.
    fn file(&mut self, input: Input, spool: Option<Spool>, member: Option<&str>) -> Result<(), Error> {
        let content = Content::open(input)?;
        let (is_zip, is_xls) = (is_zip(content.head()), is_xls(content.head()));
        if content.is_binary_format() {
            let spool = if content.codecs.is_empty() { spool } else { Some(Spool::filled_from(content)?) };
            return self.binary(input, spool, member);
        }
        if !is_zip && !is_xls {
            return match codec::refusal(content.head()) {
                Some(finding) => Err(finding.into()),
                None => self.text(input, content, spool, member, false),
            };
        }
        let spool = match spool {
            Some(spool) if content.codecs.is_empty() => spool,
            None if content.codecs.is_empty() && input.original.path().is_some() => Spool::of(input)?,
            _ => Spool::filled_from(content)?,
        };
        let timer = Timer::start(input.deadline);
        if is_xls {
            return self.workbook(input, Workbook::from_xls(spool)?, member);
        }
        let mut archive = Archive::open(&spool)?;
        if let Some(workbook) = Workbook::from_zip(&mut archive, &spool, timer)? {
            return self.workbook(input, workbook, member);
        }
        if member.is_some() {
            return Err(Error::held(Code::ARCHIVE, "The file is a zip archive inside another."));
        }
        let (files, note) = archive.data_files(timer)?;
        self.scan.notes.extend(note);
        for (name, spool) in files {
            let input = Input { original: &spool, key: &name, ..input };
            self.file(input, Some(spool.clone()), Some(&name)).map_err(|error| error.in_member(&name))?;
        }
        Ok(())
    }

    fn workbook(&mut self, input: Input, workbook: Workbook, member: Option<&str>) -> Result<(), Error> {
        let csv = workbook.into_csv(self.source.sheet.as_deref(), Timer::start(input.deadline))?;
        let input = Input { original: &csv, key: "sheet.csv", ..input };
        self.text(input, Content::open(input)?, Some(csv.clone()), member, true)
    }

    fn text(
        &mut self,
        input: Input,
        content: Content,
        spool: Option<Spool>,
        member: Option<&str>,
        is_sheet: bool,
    ) -> Result<(), Error> {
        let options = self.options(is_sheet);
        let mut encoding = encoding::marked(content.head());
        let mut first = Some(content);
        let mut scan_in = |encoding| {
            let open = || {
                let content =
                    first.take().map_or_else(|| Content::open(input), Ok).map_err(Error::into_io)?;
                Ok(encoding::decoded(content, encoding))
            };
            format::scan_text(input.file_name(), open, &options, &self.hint, || ())
        };
        // Text in a code page is hardly ever valid UTF-8, so UTF-8 goes before even a configured encoding.
        let mut scanned = scan_in(encoding)?;
        let mut notes = Vec::new();
        if matches!(&scanned, Scanned::Unreadable(finding) if finding.code == Code::NOT_UTF8) {
            let (chosen, note) = encoding::choose(input, &options)?;
            encoding = Some(chosen);
            scanned = scan_in(encoding)?;
            notes.extend(note);
        }
        let file = match scanned {
            Scanned::Rows(file, ()) => file,
            Scanned::Empty => return Ok(()),
            Scanned::Unreadable(finding) => return Err(finding.into()),
        };
        let is_uncured = |finding: &&Finding| finding.holds() && !finding.code.cured_by_copy();
        for finding in file.schema.findings.iter().filter(is_uncured) {
            if !self.source.accept.covers(finding.code) {
                return Err(finding.clone().into());
            }
            notes.push(finding.clone().into_note());
        }
        if file.rows == 0 {
            if matches!(file.schema.file_format, FileFormat::Csv(_)) {
                self.scan.lone_header = file.schema.fields.iter().map(|field| field.name.clone()).collect();
            }
            let cause =
                file.schema.findings.iter().find(|finding| finding.holds()).filter(|_| file.rejected > 0);
            return cause.map_or(Ok(()), |cause| {
                let message = format!("No row of the file can be read. {}", cause.message);
                Err(Finding::new(Code::TOO_MANY_BAD_ROWS, message)
                    .at_line(cause.line)
                    .with_fix(&cause.fix)
                    .into())
            });
        }
        let read_again = || Ok(encoding::decoded(Content::open(input)?, encoding));
        let wanted = Wanted { dates: self.wants_dates, has_decimal_points: is_sheet };
        let conventions::Settled { fields, spellings, doubts } =
            conventions::settle(&file, wanted, read_again)?;
        let is_still_text = |note: &&Finding| {
            let is_its_field = |field: &&ScannedField| Some(&field.name) == note.column.as_ref();
            let field = fields.iter().find(is_its_field).filter(|_| note.code == Code::NUMBERS_AS_TEXT);
            field.is_some_and(|field| matches!(&field.ty, FileType::Text(values) if values.has(Kind::Text)))
        };
        notes.extend(file.notes.iter().chain(file.schema.findings.iter().filter(is_still_text)).cloned());
        notes.extend(doubts);
        self.add(Rows::Text { file, encoding, spellings }, fields, notes, spool, member)
    }

    fn options(&self, is_sheet: bool) -> ReadOptions {
        let mut options = self.source.reading.clone();
        if [Code::TOTAL_ROW, Code::TRAILER_ROW].iter().any(|code| self.source.accept.codes.contains(code)) {
            options.csv.footer_lines.get_or_insert(0);
        }
        if is_sheet {
            let csv = CsvOptions {
                delimiter: Some(','),
                quote: Some('"'),
                escape: Some(CsvOptions::NO_ESCAPE),
                allow_single_column: Some(true),
                ..options.csv
            };
            options = ReadOptions { csv, formats: vec![BuiltIn("csv")], ..ReadOptions::default() };
        }
        options
    }

    fn binary(&mut self, input: Input, spool: Option<Spool>, member: Option<&str>) -> Result<(), Error> {
        let input = spool.as_ref().map_or(input, |spool| Input { original: spool, ..input });
        let (schema, sample) = match read_sample(input, &self.source.reading)? {
            (Reading::FileSchema(schema), sample) => (schema, sample),
            (Reading::Unreadable(finding), _) => return Err(finding.into()),
            _ => return Ok(()),
        };
        if schema.file_format != FileFormat::Parquet {
            if spool.is_some() {
                let message =
                    format!("The file is {} inside an archive or a codec.", schema.file_format.describe());
                let fix = "Upload the file without that layer, and set a codec in its writer.";
                return Err(Finding::new(Code::ARCHIVE, message).with_fix(fix).into());
            }
            let fields =
                schema.fields.iter().map(|field| ScannedField::new(&field.name, field.ty.clone())).collect();
            return self.add(Rows::Opaque(schema), fields, Vec::new(), None, None);
        }
        if let Some(finding) = schema.findings.iter().find(|finding| finding.code == Code::ENCRYPTED_FILE) {
            return Err(finding.clone().into());
        }
        let notes = schema.findings.iter().filter(|finding| !finding.holds()).cloned().collect();
        let (file, fields) = ParquetFile::open(input, &sample, schema)?;
        if file.rows == 0 {
            if matches!(file.schema.file_format, FileFormat::Csv(_)) {
                self.scan.lone_header = file.schema.fields.iter().map(|field| field.name.clone()).collect();
            }
            return Ok(());
        }
        self.add(Rows::Parquet(file), fields, notes, spool.clone(), member)
    }

    fn add(
        &mut self,
        rows: Rows,
        fields: Vec<ScannedField>,
        notes: Vec<Finding>,
        spool: Option<Spool>,
        member: Option<&str>,
    ) -> Result<(), Error> {
        let mut part = Part { member: member.map(str::to_owned), spool, rows, positions: Vec::new() };
        let kind = |part: &Part| (part.schema().file_format.format(), is_named(part.schema()));
        let first = self.scan.parts.first();
        let positions = match first.is_none_or(|first| kind(first) == kind(&part)) {
            true => merge_fields(&mut self.scan.fields, fields, is_named(part.schema())),
            false => None,
        };
        part.positions = positions.ok_or_else(|| {
            let first = quoted(first.and_then(|first| first.member.as_deref()).unwrap_or_default());
            let finding = Finding::new(
                Code::ARCHIVE,
                format!("The file has another format or other columns than {first}."),
            );
            finding.with_fix("Put only files of one table in an archive.")
        })?;
        // What the files of an archive have in common is said once.
        let said = self.scan.notes.len();
        for note in notes {
            if self.scan.notes[..said]
                .iter()
                .all(|other| (other.code, &other.column) != (note.code, &note.column))
            {
                self.scan.notes.push(in_member(note, member));
            }
        }
        self.scan.parts.push(part);
        if self.scan.parts.iter().map(|part| part.positions.len()).sum::<usize>() > MAX_FIELDS_IN_ARCHIVE {
            let message =
                format!("The archive's files have more than {MAX_FIELDS_IN_ARCHIVE} columns together.");
            return Err(Finding::new(Code::LIMIT_EXCEEDED, message)
                .with_fix("Put fewer files in an archive.")
                .into());
        }
        Ok(())
    }
}
