//! The order in which classifiers are tried on text, and which of them wins.

use super::{
    Classified, Compression, FileSchema, ReadHint, json,
    list::TEXT_FORMATS,
    logs,
    reading::Stop,
    scanner::{Attempt, Detected, Input, Summary},
    text::{Decoded, Excerpt, Text},
};
use crate::{
    config::reading::{ReadOptions, Rule},
    finding::{Code, Finding},
};

/// A source's own classifier that fits less of the file than this gives way to a built-in one that is certain.
const LIKELY: f64 = 0.5;

/// The classifier that recognised a file.
pub struct Winner {
    pub name: String,
    pub detected: Detected,
}

impl Winner {
    fn certainty(&self) -> f64 {
        self.detected.summary.certainty
    }

    pub fn into_schema(self, decoded: &Decoded, whole: bool) -> FileSchema {
        let Summary { mut file_format, fields, mut findings, reason, .. } = self.detected.summary;
        if self.detected.layout.declared_encoding().is_none() {
            findings.splice(..0, decoded.settle(&mut file_format));
        }
        FileSchema {
            statistics: None,
            file_format,
            compression: Compression::None,
            fields: fields.into(),
            findings,
            whole,
            classifier: Classified { name: self.name, reason },
        }
    }
}

/// The schema of a sample of text.
pub fn classify(excerpt: Excerpt, options: &ReadOptions, hint: &ReadHint) -> Result<FileSchema, Stop> {
    let text = Text::decode(excerpt, options.charset())?;
    let winner = detect(&Input { text: &text, options, hint, for_copy: false })?;
    Ok(winner.into_schema(&text.decoded, text.whole))
}

/// Tries the table's own pattern, then the source's classifiers, then the built-in formats.
pub fn detect(input: &Input) -> Result<Winner, Stop> {
    let mut by_table = None;
    if let ReadHint::Log(pattern) = input.hint
        && !json::starts(input.text)
    {
        let (name, detected) = logs::verify(input.text, pattern, &input.options.classifiers)?;
        let winner = Winner { name, detected };
        if winner.certainty() > 0.0 {
            return Ok(winner);
        }
        by_table = Some(winner);
    }
    let mut best: Option<Winner> = None;
    for classifier in &input.options.classifiers {
        let Some(detected) = try_rule(input, &classifier.rule)? else { continue };
        let winner = Winner { name: classifier.name.clone(), detected };
        if winner.certainty() >= 1.0 {
            return Ok(winner);
        }
        if winner.certainty() > best.as_ref().map_or(0.0, Winner::certainty) {
            best = Some(winner);
        }
    }
    if let Some(likely) = best.take_if(|best| best.certainty() >= LIKELY) {
        return Ok(likely);
    }
    // What a person configured is the better explanation of a file that nothing fits entirely.
    let unlikely = best.or(by_table);
    match first_built_in(input) {
        Ok(Some(winner)) if winner.certainty() >= 1.0 => Ok(winner),
        Ok(uncertain) => unlikely.or(uncertain).ok_or_else(|| unknown(input.options).into()),
        Err(Stop::Unreadable(finding)) => unlikely.ok_or(finding.into()),
        Err(stop) => Err(stop),
    }
}

fn try_rule(input: &Input, rule: &Rule) -> Attempt {
    let attempt = match rule {
        Rule::Grok { grok, classification } => logs::grok(input.text, grok, classification).map(Some),
        Rule::Csv(_) if TEXT_FORMATS.iter().any(|format| (format.claims)(input)) => Ok(None),
        _ => TEXT_FORMATS.iter().find_map(|format| (format.detect_with)(input, rule).transpose()).transpose(),
    };
    match attempt {
        // No record of this kind fits the largest sample, which leaves the file to the other classifiers.
        Err(Stop::Grow) if input.text.last_try => Ok(None),
        attempt => attempt,
    }
}

fn first_built_in(input: &Input) -> Result<Option<Winner>, Stop> {
    for format in TEXT_FORMATS {
        if input.options.allows(format.name) {
            if let Some(detected) = (format.detect)(input)? {
                return Ok(Some(Winner { name: format.name.to_owned(), detected }));
            }
        } else if (format.claims)(input) {
            return Err(not_listed(format.name).into());
        }
    }
    Ok(None)
}

pub fn not_listed(format: &str) -> Finding {
    Finding::new(
        Code::UNKNOWN_FORMAT,
        format!("The file is {format}, which the source's `formats` does not list."),
    )
    .with_fix(format!("Move the file out of the table, or add \"{format}\" to `formats`."))
}

fn unknown(options: &ReadOptions) -> Finding {
    if options.formats.is_empty() {
        let message = "The file is text, but not JSON, XML, a known log or delimited columns.";
        return Finding::new(Code::UNKNOWN_FORMAT, message).with_fix(
            "Move the file out of the table, or add a classifier for it. For delimited text, set \
             `csv.delimiter` or `csv.allow_single_column`.",
        );
    }
    let listed: Vec<_> = options.formats.iter().map(|format| format.0).collect();
    Finding::new(
        Code::UNKNOWN_FORMAT,
        format!("The file is none of the source's `formats`: {}.", listed.join(", ")),
    )
}
