//! What is wrong with an object or worth knowing about it, and what to do.

mod binary_codes;
mod code;
mod copy_codes;
mod key_codes;
mod switch_codes;
mod table_codes;
mod text_codes;

use std::{borrow::Cow, fmt};

pub use code::{Code, Level, Meaning, ParseCodeError};
use serde::{Deserialize, Serialize};

/// Longest stretch of a user's data that a finding repeats, in characters.
const MAX_QUOTED_CHARS: usize = 40;
/// Longest text in a finding, which has to fit a queue message with others. It holds an S3 key and its explanation.
const MAX_TEXT_CHARS: usize = 2000;

/// Why an object is held, or a note about one that is registered. It dereferences to its [`Details`], which
/// are boxed so that a `Result` that carries a finding stays small.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Finding(Box<Details>);

/// The fields of a [`Finding`], as `--json` prints them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// The cause.
    pub code: Code,
    /// The code's usual level, unless the source's `accept` made a hold a note.
    pub level: Level,
    /// The object's S3 URI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The column, or the path to a nested field: `order.lines[].price`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// The line of a text file, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// What the table or the configuration calls for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What the file has instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<String>,
    /// Complete on its own: it repeats the column, the line and what was expected and found.
    pub message: String,
    /// What to do about it.
    pub fix: String,
}

impl Finding {
    /// Starts with the code's usual level and fix.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let Meaning { level, fix, .. } = *code.meaning();
        Self(Box::new(Details {
            code,
            level,
            key: None,
            column: None,
            line: None,
            expected: None,
            found: None,
            message: bounded(message.into()),
            fix: fix.to_owned(),
        }))
    }

    /// Replaces the code's general fix with one for this case.
    pub fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.0.fix = bounded(fix.into());
        self
    }

    /// Sets [`Details::column`].
    pub fn in_column(mut self, column: impl Into<String>) -> Self {
        self.0.column = Some(bounded(column.into()));
        self
    }

    /// Sets [`Details::line`].
    pub fn at_line(mut self, line: impl Into<Option<u64>>) -> Self {
        self.0.line = line.into();
        self
    }

    /// Sets [`Details::expected`] and [`Details::found`].
    pub fn contrasting(mut self, expected: impl ToString, found: impl ToString) -> Self {
        (self.0.expected, self.0.found) =
            (Some(bounded(expected.to_string())), Some(bounded(found.to_string())));
        self
    }

    /// The same finding, no longer holding its object.
    pub fn into_note(mut self) -> Self {
        self.0.level = Level::Note;
        self
    }

    /// Whether it keeps its object from being registered.
    pub fn holds(&self) -> bool {
        self.level == Level::Hold
    }
}

impl std::ops::Deref for Finding {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Finding {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {} Fix: {}", self.code, self.message, self.fix)
    }
}

/// One short value from a user's file, in quotes, with control characters escaped.
pub fn quoted(value: &str) -> String {
    match value.char_indices().nth(MAX_QUOTED_CHARS) {
        Some((cut, _)) => format!("{:?}…", &value[..cut]),
        None => format!("{value:?}"),
    }
}

/// The text, or its first `max_chars` characters and `…`.
pub(crate) fn shortened(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((cut, _)) => format!("{}…", &text[..cut]).into(),
        None => text.into(),
    }
}

fn bounded(text: String) -> String {
    if text.len() <= MAX_TEXT_CHARS { text } else { shortened(&text, MAX_TEXT_CHARS).into_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_values_are_short_and_inert() {
        assert_eq!(quoted("a\u{1b}[2J\n"), r#""a\u{1b}[2J\n""#);
        assert_eq!(quoted(&"é".repeat(99)), format!("\"{}\"…", "é".repeat(MAX_QUOTED_CHARS)));
    }

    #[test]
    fn findings_survive_a_queue() {
        let finding = Finding::new(Code::CORRUPT_FILE, "Cut short.").at_line(3).contrasting("a", "b");
        assert_eq!(
            serde_json::from_str::<Finding>(&serde_json::to_string(&finding).unwrap()).unwrap(),
            finding
        );
    }
}
