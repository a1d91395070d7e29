//! The causes that findings can have.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{binary_codes, copy_codes, key_codes, switch_codes, table_codes, text_codes};

/// What a finding does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// The object is registered all the same.
    Note,
    /// The object is not registered until the cause is removed.
    Hold,
}

/// A stable kebab-case name for one cause. Queued messages carry it, so a released code is never removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Code(pub(super) &'static Meaning);

/// A code's row in the manual.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Meaning {
    /// As reports and `accept` spell it: `type-conflict`.
    pub name: &'static str,
    /// Whether it holds an object.
    pub level: Level,
    /// What is wrong, in one sentence.
    pub cause: &'static str,
    /// What to do, where a finding has no more exact advice.
    pub fix: &'static str,
}

/// Declares constants of [`Code`], and the list of them as `ALL`.
macro_rules! codes {
    ($($constant:ident = $name:literal, $level:ident, $cause:literal, $fix:literal;)*) => {
        use super::{Code, Level, Meaning};

        impl Code {
            $(#[doc = $cause]
            pub const $constant: Code =
                Code(&Meaning { name: $name, level: Level::$level, cause: $cause, fix: $fix });)*
        }

        pub(super) const ALL: &[Code] = &[$(Code::$constant),*];
    };
}
pub(super) use codes;

impl Code {
    /// Every code.
    pub fn all() -> impl Iterator<Item = Code> {
        [
            key_codes::ALL,
            binary_codes::ALL,
            text_codes::ALL,
            table_codes::ALL,
            copy_codes::ALL,
            switch_codes::ALL,
        ]
        .into_iter()
        .flatten()
        .copied()
    }

    /// The kebab-case name.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The level, cause and fix.
    pub fn meaning(self) -> &'static Meaning {
        self.0
    }

    /// Whether a copy can make rows of a file that is held with this code. It does so for most such files; the
    /// others, such as a tar archive, are held again when the copy is tried.
    pub fn cured_by_copy(self) -> bool {
        copy_codes::CURED.contains(&self)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn hold_names() -> String {
    Code::all().filter(|code| code.0.level == Level::Hold).map(Code::name).collect::<Vec<_>>().join(", ")
}

/// A name that is not a finding code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a finding code; those that hold a file are {holds}", holds = hold_names())]
pub struct ParseCodeError(String);

impl FromStr for Code {
    type Err = ParseCodeError;

    fn from_str(name: &str) -> Result<Self, ParseCodeError> {
        Self::all().find(|code| code.name() == name).ok_or_else(|| ParseCodeError(name.to_owned()))
    }
}

impl TryFrom<String> for Code {
    type Error = ParseCodeError;

    fn try_from(name: String) -> Result<Self, ParseCodeError> {
        name.parse()
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.name().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_unique_kebab_case() {
        let mut seen = std::collections::HashSet::new();
        for name in Code::all().map(Code::name) {
            assert!(name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'), "{name}");
            assert!(seen.insert(name), "{name} is declared twice");
        }
    }
}
