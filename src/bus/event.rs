//! An event, which queue messages carry too.

use serde::{Deserialize, Serialize};

/// One event, as docs/completion.md describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Such as `Partition Ready`.
    pub detail_type: String,
    /// A JSON object.
    pub detail: serde_json::Value,
}
