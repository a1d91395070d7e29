//! JSON in any framing, inferred as it streams past.

pub mod cloudtrail;
mod keys;
mod records;
mod tree;
mod walk;

use jiter::Jiter;
use records::Records;
use tree::Tree;

use super::{
    FileFormat, Framing,
    chain::{Attempt, Recognised, Stop},
    lines,
    text::Text,
};
use crate::{
    config::reading::{JsonPath, Step},
    finding::{Code, Finding, quoted},
    model::Format,
};

/// How far into a file named as JSON its first record may be, in lines.
const MAX_LEADING_LINES: usize = 5;
/// How much of the first line is parsed to tell JSON from delimited text.
const GLANCE_BYTES: usize = 16 * 1024;

/// Whether the text is meant as JSON, valid or not.
pub fn starts(text: &Text) -> bool {
    let start = text.head.trim_ascii_start().as_bytes();
    let Some((&first, rest)) = start.split_first().filter(|(first, _)| b"{[".contains(first)) else {
        let starts_object = |line: &str| line.trim_ascii_start().starts_with('{');
        return text.name.format() == Some(Format::Json)
            && lines::each(&text.head).take(MAX_LEADING_LINES).any(starts_object);
    };
    let second = rest.trim_ascii_start().first();
    if first == b'[' && second != Some(&b'{') && text.name.format() == Some(Format::Csv) {
        return false;
    }
    let (line, _) = lines::split_first(&start[..start.len().min(GLANCE_BYTES)]);
    let mut jiter = Jiter::new(line).with_allow_inf_nan();
    if jiter.next_skip().is_ok() {
        // In a delimited file whose first column is JSON, another value follows on the line.
        return match line[jiter.current_index()..].trim_ascii() {
            [] | [b'{' | b'[', ..] => true,
            [b',', next @ ..] if matches!(next.trim_ascii(), [] | [b'{', ..]) => true,
            _ => text.name.format() == Some(Format::Json),
        };
    }
    matches!((first, second), (b'{', Some(b'"' | b'\'') | None) | (b'[', Some(b'{' | b'[' | b'"') | None))
        || text.name.format() == Some(Format::Json)
}

pub fn read(text: &Text) -> Attempt {
    if !starts(text) {
        return Ok(None);
    }
    let records = infer(text, &[])?;
    let reason = match records.framing {
        Framing::Lines => "one JSON object a line",
        Framing::Stream => "JSON objects, one after another",
        Framing::Nested => "JSON objects inside an array",
    };
    finish(records, reason.to_owned()).map(Some)
}

pub fn read_path(text: &Text, path: &JsonPath) -> Attempt {
    if !starts(text) {
        return Ok(None);
    }
    let mut records = infer(text, &path.steps)?;
    if records.count == 0 {
        return Ok(None);
    }
    if !path.steps.is_empty() {
        records.framing = Framing::Nested;
        records.findings.0.retain(|finding| ![Code::JSON_FRAMING, Code::BLANK_LINES].contains(&finding.code));
        let message = format!("The records are under {}, and Athena ignores JSON paths.", quoted(&path.text));
        records.findings.0.push(Finding::new(Code::JSON_FRAMING, message).with_fix(
            "Write one record a line. If only Glue jobs read the table, add \"json-framing\" to `accept`.",
        ));
    }
    finish(records, format!("JSON objects at {}", quoted(&path.text))).map(Some)
}

fn infer(text: &Text, path: &[Step]) -> Result<Records<Tree>, Stop> {
    let mut records = Records::new(Tree::default());
    records.scan(text.head.as_bytes(), path, Some(1), text.whole)?;
    if records.count == 0
        && !text.whole
        && records.findings.0.iter().all(|found| found.code != Code::MALFORMED_JSON)
    {
        return Err(Stop::Grow);
    }
    // Only at a line's start is a window known to be between two records.
    if records.framing == Framing::Lines && path.is_empty() {
        for window in &text.windows {
            records.scan(window.as_bytes(), path, None, true)?;
        }
    }
    Ok(records)
}

fn finish(records: Records<Tree>, reason: String) -> Result<Recognised, Stop> {
    let Records { reader, framing, findings, .. } = records;
    let (file_format, fields) = (FileFormat::Json(framing), reader.into_fields()?);
    Ok(Recognised { file_format, fields, findings: findings.0, certainty: 1.0, reason })
}
