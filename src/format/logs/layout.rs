//! Scans the lines of a log through its pattern.

use std::sync::Arc;

use super::standard::Log;
use crate::{
    config::reading::{BoundedRegex, Grok, TooMuchWork, WorkBudget},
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
        regex: Arc<BoundedRegex>,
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
            Self::Regex { regex, .. } => vec![("", Type::String); regex.group_names().count() - 1],
            Self::Unknown { .. } => Vec::new(),
        }
    }

    /// Much quicker than [`Self::capture`].
    fn matches(&self, line: &str, budget: &mut WorkBudget) -> Result<bool, TooMuchWork> {
        match self {
            Self::Standard(log) => Ok(log.is_match(line)),
            Self::Grok(grok) => grok.reads(line, budget),
            Self::Regex { regex, .. } => regex.is_match(line, budget),
            Self::Unknown { .. } => Ok(false),
        }
    }

    /// Whether the line matches. If so, `values` gains one for each column.
    fn capture<'l>(
        &self,
        line: &'l str,
        budget: &mut WorkBudget,
        values: &mut Vec<Option<&'l str>>,
    ) -> Result<bool, TooMuchWork> {
        Ok(match self {
            Self::Standard(log) => log
                .regex()
                .and_then(|regex| regex.captures(line.as_bytes()))
                .map(|groups| values.extend(groups.iter().skip(1).map(|group| line.get(group?.range()))))
                .is_some(),
            Self::Grok(grok) => grok.capture(line, budget, values)?,
            Self::Regex { regex, .. } => regex
                .captures(line, budget)?
                .map(|groups| values.extend(groups.iter().skip(1).map(|group| Some(group?.as_str()))))
                .is_some(),
            Self::Unknown { .. } => false,
        })
    }
}

#[derive(Debug)]
pub struct LogLayout {
    classification: String,
    matcher: Matcher,
    fields: Vec<FileField>,
    /// About the pattern itself.
    pub note: Option<Finding>,
}

impl LogLayout {
    pub fn new(classification: &str, matcher: Matcher) -> Self {
        let field = |(name, ty): (&str, _)| FileField { name: name.to_owned(), ty: FileType::Declared(ty) };
        let fields = matcher.columns().into_iter().map(field).collect();
        Self { classification: classification.to_owned(), matcher, fields, note: None }
    }
}

impl Layout for LogLayout {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        let unchecked = match &self.matcher {
            Matcher::Unknown { why, .. } => Some(Finding::new(
                Code::UNCHECKED_PATTERN,
                format!("The table's pattern was not checked: {why}."),
            )),
            _ => None,
        };
        let (findings, budget) = (Findings::default(), WorkBudget::default());
        Box::new(LogScanner {
            layout: self,
            pass,
            lines: 0,
            matched: 0,
            unmatched: 0,
            findings,
            budget,
            unchecked,
        })
    }
}

struct LogScanner<'l> {
    layout: &'l LogLayout,
    pass: Pass,
    lines: u64,
    matched: u64,
    unmatched: u64,
    findings: Findings,
    budget: WorkBudget,
    /// Why the lines, or the rest of them, cannot be checked against the pattern.
    unchecked: Option<Finding>,
}

impl LogScanner<'_> {
    fn take<'l>(
        &mut self,
        text: &'l str,
        line: Option<u64>,
        values: &mut Vec<Option<&'l str>>,
        output: &mut Output,
    ) {
        let LogLayout { classification, matcher, fields, .. } = self.layout;
        if self.unchecked.is_some() || (self.unmatched >= MAX_UNMATCHED && !self.pass.is_for_copy()) {
            return;
        }
        if text.trim_ascii_start().is_empty() {
            self.findings.blank_line(line);
            return output.emit(line, text, RowKind::Skipped(Code::BLANK_LINES));
        }
        let mut try_line = |text: &'l str| {
            values.clear();
            match output.is_wanted() {
                true => matcher.capture(text, &mut self.budget, values),
                false => matcher.matches(text, &mut self.budget),
            }
        };
        let (mut matches, trimmed) = (try_line(text), text.trim_ascii_end());
        if matches!(matches, Ok(false)) && trimmed.len() < text.len() {
            matches = try_line(trimmed);
            if matches!(matches, Ok(true)) {
                let predicate =
                    format!("ends in spaces, and therefore does not match the {classification} pattern");
                self.findings.add(Code::UNMATCHED_LINE, |code| lines::finding(code, line, predicate));
            }
        }
        match matches {
            Ok(true) => {
                self.matched += 1;
                // Logs write `-` for a number that they do not have.
                for (value, field) in values.iter_mut().zip(fields) {
                    value.take_if(|value| {
                        matches!(*value, "" | "-") && field.ty != FileType::Declared(Type::String)
                    });
                }
                output.emit(line, text, RowKind::Cells(values));
            }
            Ok(false) => {
                self.unmatched += 1;
                let predicate = format!("does not match the {classification} pattern: {}", quoted(text));
                let finding = lines::finding(Code::UNMATCHED_LINE, line, predicate);
                output.emit(line, text, RowKind::Rejected(&finding));
                self.findings.add(Code::UNMATCHED_LINE, |_| finding);
            }
            Err(TooMuchWork) => {
                let predicate = format!(
                    "and those after it were not checked, as the {classification} pattern takes too much work"
                );
                self.unchecked = Some(lines::finding(Code::UNCHECKED_PATTERN, line, predicate));
            }
        }
    }

    /// For a copy of a log whose messages may run over several lines, as stack traces do. Each record ends where
    /// the next matching line starts, so the last one of a piece waits for the next piece.
    fn scan_records(&mut self, text: &str, log: &Log, is_last: bool, output: &mut Output) -> usize {
        let (mut rest, mut values) = (text, Vec::new());
        while !rest.is_empty() {
            let next = lines::each(rest).skip(1).find(|line| log.is_match(line));
            let length = match next {
                Some(line) => line.as_ptr().addr() - rest.as_ptr().addr(),
                None if is_last => rest.len(),
                None => break,
            };
            let record = &rest[..length];
            // Blank lines after a message are no part of it.
            let filled = record.trim_ascii_end().len();
            let end = filled + lines::split_first(&record.as_bytes()[filled..]).0.len();
            self.take(&record[..end], Some(self.lines + 1), &mut values, output);
            self.lines += lines::count_ends(record.as_bytes());
            rest = &rest[length..];
        }
        text.len() - rest.len()
    }
}

impl Scanner for LogScanner<'_> {
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop> {
        let (text, mut values) = (lines::complete(piece, is_last), Vec::new());
        if let Matcher::Standard(log) = self.layout.matcher
            && log.has_multiline_messages
            && self.pass.is_for_copy()
        {
            return Ok(self.scan_records(text, log, is_last, output));
        }
        for line in lines::each(text) {
            self.lines += 1;
            self.take(line, Some(self.lines), &mut values, output);
        }
        match self.unchecked.take_if(|_| self.pass.is_for_copy()) {
            Some(finding) => Err(finding.into()),
            None => Ok(text.len()),
        }
    }

    fn scan_window(&mut self, window: &str, _: bool) -> Result<(), Stop> {
        lines::each(window).for_each(|line| self.take(line, None, &mut Vec::new(), &mut Output::default()));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Outcome, Stop> {
        let Self { layout, matched, unmatched, .. } = *self;
        let (certainty, reason) = match matched + unmatched {
            // Nothing speaks against the pattern, and somebody chose it for these files.
            0 if self.unchecked.is_some() => (1.0, "its pattern was chosen for these files".to_owned()),
            tried => (
                matched as f64 / tried.max(1) as f64,
                format!("{matched} of {tried} lines match its pattern"),
            ),
        };
        Ok(Outcome::Done(Summary {
            file_format: FileFormat::Log {
                classification: layout.classification.clone(),
                pattern: layout.matcher.pattern(),
            },
            fields: layout.fields.clone(),
            findings: self.findings.0.into_iter().chain(self.unchecked).chain(layout.note.clone()).collect(),
            certainty,
            reason,
        }))
    }
}
