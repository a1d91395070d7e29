//! How a text format tells the rest of the program about its tables, so that nothing else has to name it.
//!
//! CSV, JSON and logs have SerDes with rules of their own in `crate::hive`. A format without such rules fills
//! in a [`StorageFormat`] instead.

use crate::finding::Code;

/// What Hive's `STORED AS` stands for: classes and parameters, and how their reader behaves.
#[derive(Debug)]
pub struct StorageFormat {
    /// The table's `classification`.
    pub name: &'static str,
    /// The input format, the output format and the SerDe.
    pub classes: [&'static str; 3],
    /// The SerDe parameters that all files of a table share. A table that has them all is of this format.
    pub parameters: &'static [&'static str],
    /// Says what a file is, for a message, given the parameters' values.
    pub describe: fn(&[String]) -> String,
    /// A finding for every file of such a table.
    pub note: Option<(Code, &'static str)>,
    /// Whether a nested value reads as its text under a string column.
    pub nested_as_text: bool,
    /// Whether a single value under an array column reads as an array of one.
    pub lone_value_as_array: bool,
    /// Whether names are matched as [`crate::schema::names::plain`] spells them, rather than in lower case.
    pub plain_names: bool,
}

impl PartialEq for StorageFormat {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The format of one file or table, with its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredAs {
    pub format: &'static StorageFormat,
    /// One for each of the format's parameters.
    pub values: Vec<String>,
}

impl StoredAs {
    /// Each parameter's name and value.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.format.parameters.iter().copied().zip(self.values.iter().map(String::as_str))
    }

    pub fn describe(&self) -> String {
        (self.format.describe)(&self.values)
    }
}
