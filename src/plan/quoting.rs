//! Keeps a plain CSV table readable beside partitions that have the quote-aware SerDe.
//!
//! Athena gives such a partition its declared types. Trino reads it as text and converts that to the table's
//! types, but only some of them, and only for the columns that the partition declares.

use super::{draft::Draft, state::QUOTED_PARTITIONS_KEY};
use crate::{
    hive::{CsvSerDe, SerDe, converts_text},
    model::Partition,
};

impl Draft {
    /// Whether the partition reads quotes and the table does not.
    pub fn is_quoted_alone(&self, own: &SerDe) -> bool {
        self.reader.is_plain_csv() && matches!(own, SerDe::Csv(_)) && !own.is_plain_csv()
    }

    /// Says whether the table changed.
    pub fn note_dialect_of(&mut self, partition: &Partition) -> bool {
        let is_first = !self.table.parameters.contains_key(QUOTED_PARTITIONS_KEY)
            && self.is_quoted_alone(&self.reader_of(partition));
        if is_first {
            self.table.parameters.insert(QUOTED_PARTITIONS_KEY.to_owned(), true.to_string());
            // No other partition is quoted yet, so none has to be brought in step.
            self.suit_quoted_partitions(0..self.columns.len());
        }
        is_first
    }

    /// Takes the positions of the columns that are new or have a new type, and says whether quoted partitions
    /// have to declare them.
    pub fn suit_quoted_partitions(&mut self, positions: impl IntoIterator<Item = usize>) -> bool {
        let SerDe::Csv(plain @ CsvSerDe { quote: None, .. }) = &self.reader else { return false };
        if !self.table.parameters.contains_key(QUOTED_PARTITIONS_KEY) {
            return false;
        }
        let types: Vec<_> = positions.into_iter().filter_map(|at| Some(&self.columns.get(at)?.ty)).collect();
        if types.iter().all(|ty| converts_text(ty)) {
            return types.iter().any(|ty| !ty.is_string());
        }
        // Then the table's columns are text to Trino too, and it can make text of any plain partition's.
        self.reader = SerDe::Csv(plain.with_quotes());
        self.reader.install_in_table(&mut self.table);
        false
    }
}
