//! Keeps the clean copies of tables that are read from them.
//!
//! `reconcile` makes one original's copy agree with it. `switch` does that for a whole table, into a new
//! generation, and then points the table at it. Each module imports only from those above it.

pub mod target;

pub mod conversion;
mod partitions;
pub mod rejects;
pub mod survey;

pub mod begin;
mod flip;

pub mod cleanup;
pub mod reconcile;

pub mod switch;

pub use partitions::{if_stray, repoint_all, repoint_strays};
