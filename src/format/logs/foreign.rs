//! Patterns that come from a table rather than from the configuration.

use std::sync::{Arc, Mutex, PoisonError};

use super::layout::Matcher;
use crate::{
    config::reading::{BoundedRegex, Grok},
    format::LinePattern,
};

/// Compiling costs more than checking a small file, so the latest patterns are kept.
const KEPT: usize = 32;

pub fn compile(pattern: &LinePattern) -> Matcher {
    static RECENT: Mutex<Vec<(LinePattern, Matcher)>> = Mutex::new(Vec::new());
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, matcher)) = recent.iter().find(|(kept, _)| kept == pattern) {
        return matcher.clone();
    }
    let compiled = match pattern {
        // `RegexSerDe` matches the whole line, with a dot that matches anything.
        LinePattern::Regex(source) => BoundedRegex::new(&format!("(?s)^(?:{source})$"))
            .map(|regex| Matcher::Regex { source: source.clone(), regex: Arc::new(regex) }),
        LinePattern::Grok { pattern, custom_patterns } => {
            Grok::new(pattern, custom_patterns).map(|grok| Matcher::Grok(Arc::new(grok)))
        }
    };
    let matcher = compiled.unwrap_or_else(|why| Matcher::Unknown { pattern: pattern.clone(), why });
    recent.truncate(KEPT - 1);
    recent.insert(0, (pattern.clone(), matcher.clone()));
    matcher
}
