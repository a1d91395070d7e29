//! Why a configuration was refused.

use toml::Spanned;

/// A configuration that cannot be used. Its message names the line and says what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The text is not TOML, or has an unknown key or a bad value.
    #[error("{}", .0.to_string().trim_end())]
    Toml(toml::de::Error),
    /// Neither the caller nor the file names the database of the source on this line, or of any source.
    #[error(
        "{}no database is named; set REGISTRAR_DATABASE, pass --database, or put `database = \"NAME\"` at the \
         top of the configuration",
        line_prefix(*.line)
    )]
    NoDatabase {
        /// Counted from 1.
        line: Option<usize>,
    },
    /// Settings contradict each other, or one that the caller passed is bad.
    #[error("{}{message}", line_prefix(*.line))]
    Setting {
        /// Counted from 1. Absent for a setting that did not come from the file.
        line: Option<usize>,
        /// What is wrong, and what to write instead.
        message: String,
    },
}

fn line_prefix(line: Option<usize>) -> String {
    line.map(|line| format!("line {line}: ")).unwrap_or_default()
}

/// The file's text, for giving an error its line.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a>(pub &'a str);

impl Lines<'_> {
    pub fn of<T>(self, value: &Spanned<T>) -> Option<usize> {
        Some(self.0.get(..value.span().start)?.matches('\n').count() + 1)
    }

    pub fn error<T>(self, value: &Spanned<T>, message: impl Into<String>) -> ConfigError {
        ConfigError::Setting { line: self.of(value), message: message.into() }
    }
}
