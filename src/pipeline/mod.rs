//! The one pipeline behind the Lambda and every command. [`Registrar`] is its entry point.
//!
//! To follow an event, start at `driver::process` and then read `register::register_group`, which calls the
//! stages in order. Each group of modules below imports only from the groups above it.

// What the stages work with.
mod cascade_log;
mod context;
mod deadline;
mod event_details;
mod memory;
mod object;
mod original;
mod race;
mod sampler;
mod scheduler;
mod services;
mod table_cache;
mod table_files;
mod table_index;
mod table_locks;
mod turns;
mod writer;

// The stages that read.
mod folder;
mod load;
mod manifest;
mod overwrite;
mod probe;
mod route;
mod sample_stream;
mod symlinks;

// Work on whole tables and partitions, most of which can outlast an invocation.
mod loose_files;
mod naming;
mod tasks;
mod verify;

// The stages that write.
mod commit;
mod cost_report;
mod create;
mod create_as_copies;
mod hand_over;
mod join;
mod register;
mod slices;
mod split;

// Entry points.
mod completion;
mod driver;
mod inspect;
mod invocation;
mod maintenance;
mod messages;
mod redefine;
mod registrar;
mod switch_back;
mod switch_command;

pub use inspect::{Inspection, Located};
pub use maintenance::is_stale;
pub use registrar::Registrar;
pub use services::{FollowUps, Services, Worker};
