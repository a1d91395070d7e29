//! Registers S3 objects as AWS Glue partitions as they land.
//!
//! [`pipeline::Registrar`] is the entry point. Modules import only from the groups listed above their own,
//! and only the last three groups do I/O.
//!
//! ```
//! use std::sync::Arc;
//!
//! use partition_registrar::{
//!     catalog::Sqlite,
//!     config::Config,
//!     model::ObjectEvent,
//!     pipeline::{Registrar, Services},
//!     report::Verdict,
//!     store::Folder,
//! };
//!
//! # #[tokio::main]
//! # async fn main() -> anyhow::Result<()> {
//! let services = Services::new(Arc::new(Folder::new("sample-lake")), Arc::new(Sqlite::in_memory()?));
//! let registrar = Registrar::new(Config::parse("", Some("lake"))?, services);
//!
//! let path = "s3://sample-lake/orders/dt=2024-05-01/orders.csv".parse().map_err(anyhow::Error::msg)?;
//! let report = registrar.process(vec![ObjectEvent::created(path, None)], None).await;
//! assert_eq!(report.outcomes[0].verdict, Verdict::Registered);
//! # Ok(())
//! # }
//! ```
//!
//! # Features
//!
//! All are on by default. With `default-features = false` the library keeps S3, Glue, Athena and SQS.
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite` | `catalog::Sqlite`, a catalog in a local file |
//! | `cli` | the `registrar` command and the module `cli` |
//! | `lambda` | the `registrar-lambda` function and the module `lambda` |

#![warn(missing_docs)]

pub mod error;
pub mod finding;
pub mod model;
mod paging;
#[cfg(any(feature = "cli", feature = "lambda"))]
mod runtime;
#[doc(hidden)]
mod schema;

pub mod config;
pub mod event;
#[doc(hidden)]
mod layout;
#[doc(hidden)]
mod message;

#[doc(hidden)]
mod convert;
#[doc(hidden)]
mod copies;
#[doc(hidden)]
mod format;
#[doc(hidden)]
mod hive;
#[doc(hidden)]
mod plan;
pub mod report;

pub mod aws;
pub mod bus;
pub mod catalog;
pub mod queue;
pub mod store;

pub mod pipeline;

#[cfg(any(feature = "cli", feature = "lambda"))]
mod connect;

#[cfg(feature = "cli")]
mod ops;

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "lambda")]
pub mod lambda;

/// For this repository's tests, fuzzers and benchmarks. Nothing in here is stable.
#[doc(hidden)]
pub mod internals {
    pub mod convert {
        pub use crate::convert::*;
    }
    pub mod copies {
        pub use crate::copies::*;
    }
    pub mod format {
        pub use crate::format::*;
    }
    pub mod hive {
        pub use crate::hive::*;
    }
    pub mod layout {
        pub use crate::layout::*;
    }
    pub mod message {
        pub use crate::message::*;
    }
    pub mod plan {
        pub use crate::plan::*;
    }
    pub mod schema {
        pub use crate::schema::*;
    }
}
