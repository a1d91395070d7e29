//! Logs that are read line by line through a pattern.

pub mod delimited;
mod foreign;
mod layout;
mod standard;

use std::sync::Arc;

use layout::{LogLayout, Matcher};

use super::{
    LinePattern, ReadHint, lines,
    reading::Stop,
    scanner::{Attempt, Detected, Input, TextFormat, scan_sample},
    text::Text,
};
use crate::{
    config::reading::{Classifier, Grok, Rule},
    finding::{Code, Finding},
};

/// A built-in pattern claims a file when it matches at least this share of the lines.
const MOST: f64 = 0.5;
/// The classifier's name when the pattern is a table's own.
const TABLE: &str = "table";

macro_rules! standard_log {
    ($name:literal) => {
        TextFormat::new($name, |input| built_in(input, $name))
    };
}

pub static ALB: TextFormat = standard_log!("alb");
pub static NLB: TextFormat = standard_log!("nlb");
pub static ELB: TextFormat = standard_log!("elb");
pub static S3_ACCESS: TextFormat = standard_log!("s3-access");
pub static APACHE_COMBINED: TextFormat = standard_log!("apache-combined");
pub static APACHE_COMMON: TextFormat = standard_log!("apache-common");
pub static SYSLOG: TextFormat = standard_log!("syslog");
pub static CLOUDWATCH_EXPORT: TextFormat = standard_log!("cloudwatch-export");

fn built_in(&Input { text, options, hint, .. }: &Input, name: &str) -> Attempt {
    // Someone chose to read these lines as values between spaces.
    if matches!(hint, ReadHint::Csv { delimiter: ' ', .. }) {
        return Ok(None);
    }
    for log in standard::LOGS.iter().filter(|log| log.name == name && log.could_start(&text.head)) {
        // A time and then anything would also match delimited text that starts with a time.
        if log.has_multiline_messages && (text.name.is_csv() || options.csv.delimiter.is_some()) {
            continue;
        }
        let detected = scan(text, LogLayout::new(log.name, Matcher::Standard(log)))?;
        let starts_right = || lines::each(&text.head).next().is_some_and(|line| log.is_match(line));
        if if log.has_multiline_messages { starts_right() } else { detected.summary.certainty >= MOST } {
            return Ok(Some(detected));
        }
    }
    Ok(None)
}

pub fn grok(text: &Text, grok: &Arc<Grok>, classification: &str) -> Result<Detected, Stop> {
    scan(text, LogLayout::new(classification, Matcher::Grok(grok.clone())))
}

/// Checks the lines against a table's pattern, and names the classifier that the pattern came from.
pub fn verify(
    text: &Text,
    pattern: &LinePattern,
    classifiers: &[Classifier],
) -> Result<(String, Detected), Stop> {
    match pattern {
        LinePattern::Regex(regex) => {
            if let Some(log) = standard::LOGS.iter().find(|log| log.pattern() == regex) {
                return Ok((
                    log.name.to_owned(),
                    scan(text, LogLayout::new(log.name, Matcher::Standard(log)))?,
                ));
            }
            if let Some(&(name, _)) = standard::EARLIER_PATTERNS.iter().find(|(_, earlier)| earlier == regex)
            {
                let mut layout = LogLayout::new(name, foreign::compile(pattern));
                let message = format!("The table reads {name} logs with the pattern of an earlier release.");
                layout.note = Some(Finding::new(Code::OUTDATED_PATTERN, message));
                return Ok((name.to_owned(), scan(text, layout)?));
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
    Ok((TABLE.to_owned(), scan(text, LogLayout::new("log", foreign::compile(pattern)))?))
}

fn scan(text: &Text, layout: LogLayout) -> Result<Detected, Stop> {
    text.head_lines()?;
    scan_sample(layout, text)
}
