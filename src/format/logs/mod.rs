//! Logs that are read line by line through a pattern.

pub mod delimited;
mod foreign;
mod layout;
mod standard;

use std::sync::Arc;

use layout::{LogLayout, Matcher};

use super::{
    LinePattern,
    reading::Stop,
    scanner::{Attempt, Detected, TextFormat, scan_sample},
    text::Text,
};
use crate::config::reading::{Classifier, Grok, Rule};

/// A built-in pattern claims a file when it matches at least this share of the lines.
const MOST: f64 = 0.5;
/// The classifier's name when the pattern is a table's own.
const TABLE: &str = "table";

macro_rules! standard_log {
    ($name:literal) => {
        TextFormat::new($name, |input| built_in(input.text, $name))
    };
}

pub static ALB: TextFormat = standard_log!("alb");
pub static NLB: TextFormat = standard_log!("nlb");
pub static S3_ACCESS: TextFormat = standard_log!("s3-access");
pub static APACHE_COMBINED: TextFormat = standard_log!("apache-combined");
pub static APACHE_COMMON: TextFormat = standard_log!("apache-common");
pub static SYSLOG: TextFormat = standard_log!("syslog");

fn built_in(text: &Text, name: &str) -> Attempt {
    for log in standard::LOGS.iter().filter(|log| log.name == name && log.could_start(&text.head)) {
        let detected = scan(text, log.name, Matcher::Standard(log))?;
        if detected.summary.certainty >= MOST {
            return Ok(Some(detected));
        }
    }
    Ok(None)
}

pub fn grok(text: &Text, grok: &Arc<Grok>, classification: &str) -> Result<Detected, Stop> {
    scan(text, classification, Matcher::Grok(grok.clone()))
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
                return Ok((log.name.to_owned(), scan(text, log.name, Matcher::Standard(log))?));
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
    Ok((TABLE.to_owned(), scan(text, "log", foreign::compile(pattern))?))
}

fn scan(text: &Text, classification: &str, matcher: Matcher) -> Result<Detected, Stop> {
    text.head_lines()?;
    scan_sample(LogLayout::new(classification, matcher), text)
}
