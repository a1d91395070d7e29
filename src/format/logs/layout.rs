//! Scans the lines of a log through its pattern.

use std::sync::Arc;

use fancy_regex::Regex;

use super::standard::Log;
use crate::{
    config::reading::Grok,
    finding::{Code, Finding, quoted},
    format::{
        FileField, FileFormat, FileType, LinePattern, RowKind,
        lines::{self, Findings},
        reading::Stop,
        row::Output,
        scanner::{Layout, Outcome, Pass, Scanner, Summary},
    },
    schema::Type,
};

/// Lines that miss can be slow to reject, and this many settle that engines cannot read the file in place.
const MAX_UNMATCHED: u64 = 100;

/// A compiled pattern.
#[derive(Clone, Debug)]
pub enum Matcher {
    Standard(&'static Log),
    Grok(Arc<Grok>),
    /// A table's own regular expression.
    Regex {
        source: String,
        regex: Arc<Regex>,
    },
    /// A table's pattern that does not compile here, though it may in Java.
    Unknown {
        pattern: LinePattern,
        why: String,
    },
}

impl Matcher {
    fn pattern(&self) -> LinePattern {
        match self {
            Self::Standard(log) => LinePattern::Regex(log.pattern().to_owned()),
            Self::Grok(grok) => LinePattern::Grok {
                pattern: grok.pattern.clone(),
                custom_patterns: grok.custom_patterns.clone(),
            },
            Self::Regex { source, .. } => LinePattern::Regex(source.clone()),
            Self::Unknown { pattern, .. } => pattern.clone(),
        }
    }

    fn columns(&self) -> Vec<(&str, Type)> {
        match self {
            Self::Standard(log) => log.columns().collect(),
            Self::Grok(grok) => grok.fields.iter().map(|field| (&field.name[..], field.ty.clone())).collect(),
            Self::Regex { regex, .. } => vec![("", Type::String); regex.captures_len() - 1],
            Self::Unknown { .. } => Vec::new(),
        }
    }

    /// Much quicker than [`Self::capture`].
    fn matches(&self, line: &str) -> bool {
        match self {
            Self::Standard(log) => log.regex().is_some_and(|regex| regex.is_match(line.as_bytes())),
            Self::Grok(grok) => grok.reads(line),
            Self::Regex { regex, .. } => regex.is_match(line).unwrap_or(false),
            Self::Unknown { .. } => false,
        }
    }

    /// Whether the line matches. If so, `values` gains one for each column.
    fn capture<'l>(&self, line: &'l str, values: &mut Vec<Option<&'l str>>) -> bool {
        match self {
            Self::Standard(log) => {
                log.regex().and_then(|regex| regex.captures(line.as_bytes())).is_some_and(|groups| {
                    values.extend(groups.iter().skip(1).map(|group| line.get(group?.range())));
                    true
                })
            }
            Self::Grok(grok) => grok.capture(line, values),
            Self::Regex { regex, .. } => regex.captures(line).ok().flatten().is_some_and(|groups| {
                values.extend(groups.iter().skip(1).map(|group| Some(group?.as_str())));
                true
            }),
            Self::Unknown { .. } => false,
        }
    }
}

#[derive(Debug)]
pub struct LogLayout {
    classification: String,
    matcher: Matcher,
    fields: Vec<FileField>,
}

impl LogLayout {
    pub fn new(classification: &str, matcher: Matcher) -> Self {
        let field = |(name, ty): (&str, _)| FileField { name: name.to_owned(), ty: FileType::Declared(ty) };
        let fields = matcher.columns().into_iter().map(field).collect();
        Self { classification: classification.to_owned(), matcher, fields }
    }
}

impl Layout for LogLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let unchecked = match &self.matcher {
            Matcher::Unknown { why, .. } => Some(why.clone()),
            _ => None,
        };
        let findings = Findings::default();
        Box::new(LogScanner { layout: self, pass, lines: 0, matched: 0, unmatched: 0, findings, unchecked })
    }
}

struct LogScanner<'l> {
    layout: &'l LogLayout,
    pass: Pass,
    lines: u64,
    matched: u64,
    unmatched: u64,
    findings: Findings,
    /// Why the lines cannot be checked against the pattern.
    unchecked: Option<String>,
}

impl LogScanner<'_> {
    fn take<'l>(
        &mut self,
        text: &'l str,
        line: Option<u64>,
        values: &mut Vec<Option<&'l str>>,
        output: &mut Output,
    ) {
        let LogLayout { classification, matcher, fields } = self.layout;
        if self.unchecked.is_some() || (self.unmatched >= MAX_UNMATCHED && !self.pass.is_for_copy()) {
            return;
        }
        if text.trim_ascii_start().is_empty() {
            self.findings.blank_line(line);
            return output.emit(line, text, RowKind::Skipped(Code::BLANK_LINES));
        }
        values.clear();
        if if output.is_wanted() { matcher.capture(text, values) } else { matcher.matches(text) } {
            self.matched += 1;
            // Logs write `-` for a number that they do not have.
            for (value, field) in values.iter_mut().zip(fields) {
                value.take_if(|value| {
                    matches!(*value, "" | "-") && field.ty != FileType::Declared(Type::String)
                });
            }
            return output.emit(line, text, RowKind::Cells(values));
        }
        self.unmatched += 1;
        let predicate = format!("does not match the {classification} pattern: {}", quoted(text));
        let finding = lines::finding(Code::UNMATCHED_LINE, line, predicate);
        output.emit(line, text, RowKind::Rejected(&finding));
        self.findings.add(Code::UNMATCHED_LINE, |_| finding);
    }
}

impl Scanner for LogScanner<'_> {
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop> {
        let (text, mut values) = (lines::complete(piece, is_last), Vec::new());
        for line in lines::each(text) {
            self.lines += 1;
            self.take(line, Some(self.lines), &mut values, output);
        }
        Ok(text.len())
    }

    fn scan_window(&mut self, window: &str, _: bool) -> Result<(), Stop> {
        lines::each(window).for_each(|line| self.take(line, None, &mut Vec::new(), &mut Output::default()));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Outcome, Stop> {
        let Self { layout, matched, unmatched, .. } = *self;
        let tried = matched + unmatched;
        let mut summary = Summary {
            file_format: FileFormat::Log {
                classification: layout.classification.clone(),
                pattern: layout.matcher.pattern(),
            },
            fields: layout.fields.clone(),
            findings: self.findings.0,
            certainty: matched as f64 / tried.max(1) as f64,
            reason: format!("{matched} of {tried} lines match its pattern"),
        };
        if let Some(why) = self.unchecked {
            let message = format!("The table's pattern was not checked: {why}.");
            let finding = Finding::new(Code::UNCHECKED_PATTERN, message);
            if self.pass.is_for_copy() {
                return Err(finding.into());
            }
            summary.findings.push(finding);
            (summary.certainty, summary.reason) = (1.0, "the table has a pattern".to_owned());
        }
        Ok(Outcome::Done(summary))
    }
}
