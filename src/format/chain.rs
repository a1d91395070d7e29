//! The order in which classifiers are tried on text, and which of them wins.

use super::{
    Classified, Compression, FileField, FileFormat, FileSchema, ReadHint, csv, json, logs,
    text::{Excerpt, Text},
    xml,
};
use crate::{
    config::reading::{BuiltIn, Classifier, CsvOptions, ReadOptions, Rule},
    finding::{Code, Finding},
    model::Format,
    schema::MAX_FIELDS,
};

/// A custom classifier that fits less of the file than this gives way to a built-in one that is certain.
const LIKELY: f64 = 0.5;

/// From the most particular to the most general.
const BUILT_IN: [BuiltIn; 12] = {
    use BuiltIn::*;
    [
        Cloudtrail,
        Json,
        Xml,
        Cloudfront,
        VpcFlow,
        Alb,
        Nlb,
        S3Access,
        ApacheCombined,
        ApacheCommon,
        Syslog,
        Csv,
    ]
};

/// What one classifier made of a file.
#[derive(Debug)]
pub struct Recognised {
    pub file_format: FileFormat,
    pub fields: Vec<FileField>,
    pub findings: Vec<Finding>,
    /// The share of the sample that fits; 1 is certain.
    pub certainty: f64,
    pub reason: String,
}

#[derive(Debug)]
pub enum Stop {
    /// The sample holds no whole record yet.
    Grow,
    Empty,
    Unreadable(Finding),
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Unreadable(finding)
    }
}

/// `None` when the file is not of the classifier's kind.
pub type Attempt = Result<Option<Recognised>, Stop>;

type Winner = (String, Recognised);

pub fn classify(excerpt: Excerpt, options: &ReadOptions, known: &ReadHint) -> Result<FileSchema, Stop> {
    let classifier_csv = options.classifiers.iter().filter_map(|classifier| match &*classifier.rule {
        Rule::Csv(csv) => Some(csv),
        _ => None,
    });
    let encoded = std::iter::once(&options.csv).chain(classifier_csv).find(|csv| csv.encoding.is_some());
    let text = Text::decode(excerpt, encoded.unwrap_or(&options.csv))?;
    let chain = Chain { text: &text, options, known, last_try: excerpt.last_try };
    let (name, Recognised { mut file_format, fields, mut findings, reason, .. }) = chain.winner()?;
    findings.splice(..0, text.settle_encoding(&mut file_format));
    Ok(FileSchema {
        file_format,
        compression: Compression::None,
        fields: fields.into(),
        findings,
        whole: text.whole,
        classifier: Classified { name, reason },
    })
}

pub fn not_listed(format: BuiltIn) -> Finding {
    Finding::new(
        Code::UNKNOWN_FORMAT,
        format!("The file is {format}, which the source's `formats` does not list."),
    )
    .with_fix(format!("Move the file out of the table, or add \"{format}\" to `formats`."))
}

pub fn too_many_fields() -> Finding {
    Finding::new(Code::LIMIT_EXCEEDED, format!("The file has more than {MAX_FIELDS} columns and fields."))
}

struct Chain<'a> {
    text: &'a Text<'a>,
    options: &'a ReadOptions,
    known: &'a ReadHint,
    last_try: bool,
}

impl Chain<'_> {
    fn winner(&self) -> Result<Winner, Stop> {
        let by_table = match self.known {
            ReadHint::Log(pattern) if !json::starts(self.text) => {
                Some(logs::verify(self.text, pattern, &self.options.classifiers)?)
            }
            _ => None,
        };
        let by_table = match by_table {
            Some(winner) if winner.1.certainty > 0.0 => return Ok(winner),
            unmatched => unmatched,
        };
        let mut best: Option<Winner> = None;
        for classifier in &self.options.classifiers {
            let Some(found) = self.custom(classifier)? else { continue };
            if found.certainty >= 1.0 {
                return Ok((classifier.name.clone(), found));
            }
            if found.certainty > best.as_ref().map_or(0.0, |best| best.1.certainty) {
                best = Some((classifier.name.clone(), found));
            }
        }
        if let Some(likely) = best.take_if(|best| best.1.certainty >= LIKELY) {
            return Ok(likely);
        }
        let unlikely = best.or(by_table);
        match self.first_built_in() {
            Ok(Some(winner)) if winner.1.certainty >= 1.0 => Ok(winner),
            Ok(uncertain) => unlikely.or(uncertain).ok_or_else(|| self.unknown().into()),
            Err(Stop::Unreadable(finding)) => unlikely.ok_or(finding.into()),
            Err(stop) => Err(stop),
        }
    }

    fn custom(&self, classifier: &Classifier) -> Attempt {
        let attempt = match &*classifier.rule {
            Rule::Grok { grok, classification } => logs::grok(self.text, grok, classification).map(Some),
            Rule::Csv(_) if json::starts(self.text) || self.starts_like_xml() => Ok(None),
            Rule::Csv(options) => self.custom_csv(options),
            Rule::JsonPath(path) => json::read_path(self.text, path),
            Rule::XmlRowTag(tag) => Ok(self.xml(Some(tag)).ok().flatten()),
        };
        match attempt {
            Err(Stop::Grow) if self.last_try => Ok(None),
            attempt => attempt,
        }
    }

    fn custom_csv(&self, options: &CsvOptions) -> Attempt {
        let found = csv::read(self.text, &options.clone().or(&self.options.csv), self.known)?;
        let misfit = |finding: &Finding| [Code::WRONG_DELIMITER, Code::SINGLE_COLUMN].contains(&finding.code);
        Ok(found.filter(|found| !found.findings.iter().any(misfit)))
    }

    fn first_built_in(&self) -> Result<Option<Winner>, Stop> {
        for format in BUILT_IN {
            if !self.options.allows(format) {
                // JSON has commas and XML has spaces, but neither is CSV just because it is unwanted.
                match format {
                    BuiltIn::Json if json::starts(self.text) => return Err(not_listed(format).into()),
                    BuiltIn::Xml if matches!(self.xml(None), Ok(Some(_))) => {
                        return Err(not_listed(format).into());
                    }
                    _ => continue,
                }
            }
            if let Some(found) = self.built_in(format)? {
                return Ok(Some((format.to_string(), found)));
            }
        }
        Ok(None)
    }

    fn built_in(&self, format: BuiltIn) -> Attempt {
        match (format, self.known) {
            (BuiltIn::Cloudtrail, _) => json::cloudtrail::read(self.text),
            (BuiltIn::Json, _) => json::read(self.text),
            (BuiltIn::Xml, ReadHint::Xml { row_tag }) => self.xml(Some(row_tag)).or_else(|_| self.xml(None)),
            (BuiltIn::Xml, _) => self.xml(None),
            (BuiltIn::Cloudfront, _) => logs::delimited::cloudfront(self.text),
            (BuiltIn::VpcFlow, _) => logs::delimited::vpc_flow(self.text),
            (BuiltIn::Csv, _) => csv::read(self.text, &self.options.csv, self.known),
            // Someone chose to read these lines as values between spaces.
            (_, ReadHint::Csv { delimiter: ' ', .. }) => Ok(None),
            _ => logs::built_in(self.text, format),
        }
    }

    fn starts_like_xml(&self) -> bool {
        // Syslog starts with a number between angle brackets.
        matches!(self.text.head.trim_ascii_start().as_bytes(), [b'<', next, ..] if !next.is_ascii_digit())
    }

    /// Exports of share prices start with `<DATE>,<OPEN>`.
    fn has_bracketed_header(&self) -> bool {
        let after_tag = self.text.head.split_once('>').map_or("", |(_, after)| after);
        after_tag.starts_with([',', ';', '|'])
            || (after_tag.starts_with('\t') && self.text.name.format() == Some(Format::Csv))
    }

    fn xml(&self, row_tag: Option<&str>) -> Attempt {
        if !self.starts_like_xml() || self.has_bracketed_header() {
            return Ok(None);
        }
        let rows = xml::read(self.text.raw, self.text.whole, row_tag).transpose()?;
        if rows.as_ref().is_some_and(|rows| rows.fields.is_empty()) {
            return Err(Stop::Empty);
        }
        Ok(rows.map(|xml::Rows { row_tag, fields }| Recognised {
            reason: format!("XML with a row for each {} element", crate::finding::quoted(&row_tag)),
            file_format: FileFormat::Xml { row_tag },
            fields,
            findings: Vec::new(),
            certainty: 1.0,
        }))
    }

    fn unknown(&self) -> Finding {
        if self.options.formats.is_empty() {
            let message = "The file is text, but not JSON, XML, a known log or delimited columns.";
            return Finding::new(Code::UNKNOWN_FORMAT, message).with_fix(
                "Move the file out of the table, or add a classifier for it. For delimited text, set \
                 `csv.delimiter` or `csv.allow_single_column`.",
            );
        }
        let listed: Vec<_> = self.options.formats.iter().map(BuiltIn::to_string).collect();
        Finding::new(
            Code::UNKNOWN_FORMAT,
            format!("The file is none of the source's `formats`: {}.", listed.join(", ")),
        )
    }
}
