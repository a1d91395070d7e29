//! Tables that are read from clean copies: both functions, their queues, and what a query would see.

mod completion;
mod cost_reports;
mod deployment;
mod history;
mod loose_files;
mod shared_folders;
mod slow_worker;
mod switching;
mod whole_files;
