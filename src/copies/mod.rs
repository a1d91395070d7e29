//! Decisions about tables that are read from clean copies: where a copy goes, what the table's parameters say
//! about its copies, and when a table is switched. Nothing here does I/O.

mod generation;
mod stamp;
mod state;

pub use generation::{Generation, originals_of, repointed};
pub use stamp::Stamp;
pub use state::{
    SwitchMark, carry_column_hash, finished, flipped, has_edited_columns, is_automatic, is_rejects_table,
    is_switching, mark_automatic, place, reads_copies, rejects_table, revision, root_of, switched_back,
};
