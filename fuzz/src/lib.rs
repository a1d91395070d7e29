//! The modules that do no I/O, included by path so that the AWS SDK need not be built with instrumentation.
#![allow(dead_code, unused_imports, reason = "some of it is used only by the modules that are left out")]

#[path = "../../src/bus/event.rs"]
pub mod bus;
#[path = "../../src/config/mod.rs"]
pub mod config;
#[path = "../../src/convert/mod.rs"]
pub mod convert;
#[path = "../../src/copies/mod.rs"]
pub mod copies;
#[path = "../../src/hive/mod.rs"]
pub mod hive;
#[path = "../../src/event/mod.rs"]
pub mod event;
#[path = "../../src/finding/mod.rs"]
pub mod finding;
#[path = "../../src/format/mod.rs"]
pub mod format;
#[path = "../../src/layout/mod.rs"]
pub mod layout;
#[path = "../../src/model/mod.rs"]
pub mod model;
#[path = "../../src/plan/mod.rs"]
pub mod plan;
#[path = "../../src/error.rs"]
pub mod error;
#[path = "../../src/report.rs"]
pub mod report;
#[path = "../../src/schema/mod.rs"]
pub mod schema;
#[path = "../../src/message.rs"]
pub mod message;

pub mod files;
pub mod rows;
