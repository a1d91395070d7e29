//! The rules for tables, schemas and removal, through the library on the embedded catalog.

pub mod chaos;
mod csv;
mod data_sets;
mod empty_table;
mod evolution;
mod exports;
mod files;
mod findings_page;
mod history;
mod json;
mod key_clash;
pub mod lake;
mod new_tables;
mod open_tables;
mod orders;
mod overwrite;
mod ownership;
mod parquet;
mod properties;
mod races;
mod removal;
mod tables;
mod watched;
