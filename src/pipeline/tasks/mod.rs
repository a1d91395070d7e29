//! Work on whole tables and partitions. What must wait or may outlast an invocation goes through the scheduler.

pub(super) mod announce;
pub(super) mod audit;
pub(super) mod cascade;
pub(super) mod copies;
pub(super) mod empty_table;
pub(super) mod open_table;
pub(super) mod removal;
