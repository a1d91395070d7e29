//! Logs that are read line by line through a pattern.

pub mod delimited;
mod foreign;
mod standard;

use super::{
    FileField, FileFormat, FileType, LinePattern,
    chain::{Attempt, Recognised, Stop},
    lines::{self, Findings},
    text::Text,
};
use crate::{
    config::reading::{BuiltIn, Classifier, Grok, Rule},
    finding::{Code, Finding, quoted},
    schema::Type,
};

/// Lines that miss can be slow to reject, and this many settle that the file is held.
const MAX_UNMATCHED: u64 = 100;
/// A built-in pattern claims a file when it matches at least this share of the lines.
const MOST: f64 = 0.5;
/// The classifier's name when the pattern is a table's own.
const TABLE: &str = "table";

pub fn built_in(text: &Text, format: BuiltIn) -> Attempt {
    for log in standard::LOGS.iter().filter(|log| log.format == format) {
        if log.could_start(&text.head) {
            let found = standard_log(text, log)?;
            if found.certainty >= MOST {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

pub fn grok(text: &Text, grok: &Grok, classification: &str) -> Result<Recognised, Stop> {
    let pattern =
        LinePattern::Grok { pattern: grok.pattern.clone(), custom_patterns: grok.custom_patterns.clone() };
    let fields = grok.fields.iter().map(|field| declared(&field.name, field.ty.clone())).collect();
    check(text, classification, pattern, fields, |line| grok.reads(line))
}

/// Checks the lines against a table's pattern, and names the classifier that the pattern came from.
pub fn verify(
    text: &Text,
    pattern: &LinePattern,
    classifiers: &[Classifier],
) -> Result<(String, Recognised), Stop> {
    match pattern {
        LinePattern::Regex(regex) => {
            if let Some(log) = standard::LOGS.iter().find(|log| log.pattern() == regex) {
                return Ok((log.format.to_string(), standard_log(text, log)?));
            }
        }
        LinePattern::Grok { pattern, custom_patterns } => {
            for Classifier { name, rule } in classifiers {
                if let Rule::Grok { grok: own, classification } = &**rule
                    && (&own.pattern, &own.custom_patterns) == (pattern, custom_patterns)
                {
                    return Ok((name.clone(), grok(text, own, classification)?));
                }
            }
        }
    }
    let found = match &*foreign::compile(pattern) {
        Ok(foreign::Compiled::Grok(own)) => grok(text, own, "log")?,
        Ok(foreign::Compiled::Regex(regex)) => {
            let fields = vec![declared("", Type::String); regex.captures_len() - 1];
            check(text, "log", pattern.clone(), fields, |line| regex.is_match(line).unwrap_or(false))?
        }
        Err(why) => Recognised {
            file_format: FileFormat::Log { classification: "log".to_owned(), pattern: pattern.clone() },
            fields: Vec::new(),
            findings: vec![Finding::new(
                Code::UNCHECKED_PATTERN,
                format!("The table's pattern was not checked: {why}."),
            )],
            certainty: 1.0,
            reason: "the table has a pattern".to_owned(),
        },
    };
    Ok((TABLE.to_owned(), found))
}

fn standard_log(text: &Text, log: &standard::Log) -> Result<Recognised, Stop> {
    let pattern = LinePattern::Regex(log.pattern().to_owned());
    let fields = log.columns().map(|(name, ty)| declared(name, ty)).collect();
    check(text, &log.format.to_string(), pattern, fields, log.matcher())
}

fn declared(name: &str, ty: Type) -> FileField {
    FileField { name: name.to_owned(), ty: FileType::Declared(ty) }
}

fn check(
    text: &Text,
    classification: &str,
    pattern: LinePattern,
    fields: Vec<FileField>,
    matches: impl Fn(&str) -> bool,
) -> Result<Recognised, Stop> {
    let numbered = lines::each(text.head_lines()?).zip((1..).map(Some));
    let late = text.windows.iter().flat_map(|window| lines::each(window)).map(|line| (line, None));
    let (mut matched, mut unmatched, mut findings) = (0u64, 0, Findings::default());
    for (line, number) in numbered.chain(late) {
        if line.trim_ascii_start().is_empty() {
            findings.blank_line(number);
        } else if matches(line) {
            matched += 1;
        } else {
            let predicate = || format!("does not match the {classification} pattern: {}", quoted(line));
            findings.add(Code::UNMATCHED_LINE, |code| lines::finding(code, number, predicate()));
            unmatched += 1;
            if unmatched == MAX_UNMATCHED {
                break;
            }
        }
    }
    let tried = matched + unmatched;
    Ok(Recognised {
        file_format: FileFormat::Log { classification: classification.to_owned(), pattern },
        fields,
        findings: findings.0,
        certainty: matched as f64 / tried.max(1) as f64,
        reason: format!("{matched} of {tried} lines match its pattern"),
    })
}
