//! JSON in any framing, inferred as it streams past.
//!
//! `records` finds the records and `tree` infers their fields. Both use `jiter`'s pull parser, which builds no
//! values.

pub mod cloudtrail;
mod keys;
mod records;
mod resume;
mod subscription;
mod tree;
mod walk;

use jiter::Jiter;
pub use keys::is_data as is_data_key;
use records::{Framed, RecordReader, Records};
use tree::Tree;
use walk::WalkError;

use super::{
    FileFormat, Framing, lines,
    name::JSON_EXTENSIONS,
    reading::Stop,
    scanner::{Attempt, Input, Layout, Pass, Scanner, Summary, TextFormat, scan_sample},
    text::Text,
};
use crate::{
    config::reading::{JsonPath, Rule},
    finding::{Code, Finding, quoted},
};

pub static FORMAT: TextFormat = TextFormat {
    extensions: JSON_EXTENSIONS,
    detect_with,
    claims: |input| starts(input.text),
    ..TextFormat::new("json", detect)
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
        return text.name.is_json() && lines::each(&text.head).take(MAX_LEADING_LINES).any(starts_object);
    };
    let second = rest.trim_ascii_start().first();
    if first == b'[' && second != Some(&b'{') && text.name.is_csv() {
        return false;
    }
    let (line, _) = lines::split_first(&start[..start.len().min(GLANCE_BYTES)]);
    let mut jiter = Jiter::new(line).with_allow_inf_nan();
    if jiter.next_skip().is_ok() {
        // In a delimited file whose first column is JSON, another value follows on the line.
        return match line[jiter.current_index()..].trim_ascii() {
            [] | [b'{' | b'[', ..] => true,
            [b',', next @ ..] if matches!(next.trim_ascii(), [] | [b'{', ..]) => true,
            _ => text.name.is_json(),
        };
    }
    matches!((first, second), (b'{', Some(b'"' | b'\'') | None) | (b'[', Some(b'{' | b'[' | b'"') | None))
        || text.name.is_json()
}

fn detect(&Input { text, for_copy, .. }: &Input) -> Attempt {
    if for_copy && subscription::starts(&text.head) {
        return scan_sample(subscription::Subscription, text).map(Some);
    }
    starts(text).then(|| scan_sample(JsonLayout { path: None }, text)).transpose()
}

/// A path applies only to files that have records under it.
fn detect_with(&Input { text, .. }: &Input, rule: &Rule) -> Attempt {
    let (Rule::JsonPath(path), true) = (rule, starts(text)) else { return Ok(None) };
    let detected = scan_sample(JsonLayout { path: Some(path.clone()) }, text)?;
    Ok((detected.summary.certainty > 0.0).then_some(detected))
}

#[derive(Debug)]
struct JsonLayout {
    /// Where a classifier says that the records are.
    path: Option<JsonPath>,
}

impl Layout for JsonLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let path = self.path.as_ref();
        let reader = Inference { tree: Tree::default(), path };
        Box::new(Records::new(reader, path.map_or(&[], |path| &path.steps), pass))
    }
}

struct Inference<'l> {
    tree: Tree,
    path: Option<&'l JsonPath>,
}

impl RecordReader for Inference<'_> {
    fn observe(&mut self, jiter: &mut Jiter, line: Option<u64>) -> Result<(), WalkError> {
        self.tree.observe(jiter, line)
    }

    fn finish(self, framed: Framed) -> Result<Summary, Stop> {
        let (mut framing, mut findings) = (framed.framing, framed.findings.0);
        let reason = match (self.path, framing) {
            (Some(path), _) => format!("JSON objects at {}", quoted(&path.text)),
            (None, Framing::Lines) => "one JSON object a line".to_owned(),
            (None, Framing::Stream) => "JSON objects, one after another".to_owned(),
            (None, Framing::Nested) => "JSON objects inside an array".to_owned(),
        };
        if let Some(path) = self.path.filter(|path| !path.steps.is_empty()) {
            framing = Framing::Nested;
            findings.retain(|finding| ![Code::JSON_FRAMING, Code::BLANK_LINES].contains(&finding.code));
            let message =
                format!("The records are under {}, and Athena ignores JSON paths.", quoted(&path.text));
            findings.push(Finding::new(Code::JSON_FRAMING, message).with_fix(
                "Write one record a line. If only Glue jobs read the table, add \"json-framing\" to `accept`.",
            ));
        }
        let certainty = if self.path.is_some() && framed.count == 0 { 0.0 } else { 1.0 };
        let fields = self.tree.into_fields()?;
        Ok(Summary { file_format: FileFormat::Json(framing), fields, findings, certainty, reason })
    }
}
