//! Decisions about tables that are read from clean copies: where a copy goes, what the table's parameters say
//! about its copies, and when a table is switched. Nothing here does I/O.

mod generation;
mod policy;
mod stamp;
mod state;

pub use generation::{Generation, originals_in, originals_of, repointed};
pub use policy::{
    CopyStatus, Work, advice, calls_for_a_copy, is_better_copied, may_switch_unasked, starts_as_copies,
    structural_obstacle, work_for,
};
pub use stamp::Stamp;
pub use state::{
    SwitchMark, carry_column_hash, column_hash, finished, flipped, has_copies, has_edited_columns,
    is_rejects_table, is_switching, mark_automatic, place, reads_copies, rejects_table, revision, root_of,
    switched_back,
};
