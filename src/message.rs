//! The messages that the registrar itself puts on queues.

use serde::{Deserialize, Serialize};

use crate::{
    bus::Event,
    finding::Finding,
    model::{ObjectEvent, Partition, S3Path, TableId},
};

/// The format version, which stands under this key in every message.
pub const VERSION_KEY: &str = "registrar";
const NEWEST_VERSION: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum OwnMessage {
    /// Objects to process as if S3 had announced them.
    Objects {
        objects: Vec<ObjectEvent>,
    },
    /// Waits in the held queue. On the work queue it is a request to try its objects again.
    Held(Held),
    FollowUp(FollowUp),
}

/// The objects of one partition that were held for one cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub table: Option<TableId>,
    /// The finding of the first object.
    pub finding: Finding,
    pub objects: Vec<ObjectEvent>,
    /// The start of a message that could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

/// Work that outlasts an invocation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "kebab-case")]
pub enum FollowUp {
    #[serde(rename = "carry")]
    Cascade(Cascade),
    /// Partitions have no version, so one write can undo another. These objects' partitions were just written,
    /// and are looked at again once every other writer has finished.
    Recheck {
        objects: Vec<ObjectEvent>,
    },
    /// Drops a partition that is still empty after its grace period.
    Drop {
        table: TableId,
        partition: Box<Partition>,
    },
    /// Queues `then` with this delay. SQS delays a message by 15 minutes at most, so a longer wait takes hops.
    Wait {
        seconds: u64,
        then: Box<FollowUp>,
    },
    /// These objects had no rows to offer 15 minutes ago. If they are still there, their table is switched.
    LookAgain {
        objects: Vec<ObjectEvent>,
    },
    Switch(Switch),
    Cleanup(Cleanup),
    Audit(AuditStep),
    Completion(Completion),
    SchemaChange(SchemaChange),
}

/// Waits for the marker of `complete_when`, and opens the partition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// A file or a marker in the partition.
    pub path: S3Path,
    /// Whether it runs even if the partition has an earlier file, which has a task of its own.
    pub always_runs: bool,
    pub waited_seconds: u64,
    /// A hash of the partition's files when one of them was held. They are not read again until it changes.
    pub held_listing: Option<u64>,
    /// Whether the files have been judged, so that the partition is now to be registered and announced.
    pub opens: bool,
}

/// Sends an event once the change that it is about has been written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SchemaChange {
    pub table: TableId,
    /// A hash of the columns before the change.
    pub columns_before: String,
    pub event: Event,
    pub has_waited: bool,
}

/// One part of the scheduled audit. A cursor says where an earlier invocation stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub enum AuditStep {
    /// The template's schedule sends this, with its parameters `Buckets` and `Prefixes`.
    Start {
        buckets: String,
        prefixes: String,
    },
    Files {
        prefix: S3Path,
        cursor: Option<String>,
    },
    StalePartitions {
        table: TableId,
        cursor: Option<String>,
    },
    EmptyPartitions {
        table: TableId,
        cursor: Option<String>,
    },
}

/// The rest of a switch to copies, or of a rebuild.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Switch {
    pub table: TableId,
    /// The folder of the generation that is being built.
    pub into: S3Path,
    /// Names this chain of tasks in the table's mark, so that only one chain runs.
    pub token: u64,
    /// Whether a person asked for it, so that it replaces a chain that still seems to be alive.
    pub takes_over: bool,
    pub pass: SwitchPass,
    /// The key or the cursor after which the pass goes on.
    pub after: Option<String>,
    /// The generation's revision when the current pass over the files began.
    pub revision: u64,
    pub hops: u32,
}

/// In the order that they run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SwitchPass {
    Copy,
    FindForeign,
    Flip,
    Repoint,
    CatchUp,
    /// The last two again, once every writer has seen the new table.
    FinalRepoint,
    FinalCatchUp,
}

impl Switch {
    pub fn new(table: TableId, into: S3Path, token: u64) -> Self {
        Self {
            table,
            into,
            token,
            takes_over: false,
            pass: SwitchPass::Copy,
            after: None,
            revision: 0,
            hops: 0,
        }
    }
}

/// Deletes a table's old generations of copies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cleanup {
    pub table: TableId,
    /// The folder that holds its generations.
    pub folder: S3Path,
    /// Those with a lower number go.
    pub before: u64,
    /// How many more times it waits for 15 minutes.
    pub waits: u32,
    /// The key after which it goes on.
    pub after: Option<String>,
}

/// One pass that brings a table's partitions in step with its columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cascade {
    pub table: TableId,
    /// The pending mark that this pass serves.
    pub mark: u64,
    /// The final pass starts once no invocation can still hold the old columns, and clears the mark.
    #[serde(rename = "closing")]
    pub is_final: bool,
    pub cursor: Option<String>,
    pub hops: u32,
}

#[derive(Serialize)]
struct Versioned<'a> {
    registrar: u64,
    #[serde(flatten)]
    message: &'a OwnMessage,
}

impl OwnMessage {
    /// The oldest version that has this kind of message, so that a release that is rolled back to can read it.
    fn version(&self) -> u64 {
        match self {
            Self::FollowUp(FollowUp::Cascade(_) | FollowUp::Recheck { .. } | FollowUp::Drop { .. }) => 1,
            Self::FollowUp(_) => 2,
            Self::Objects { .. } | Self::Held(_) => 1,
        }
    }

    pub fn to_body(&self) -> String {
        // Every map key is a string, so this cannot fail.
        serde_json::to_string(&Versioned { registrar: self.version(), message: self }).unwrap_or_default()
    }

    pub fn from_body(body: &str) -> Result<Self, String> {
        let value: serde_json::Value = serde_json::from_str(body).map_err(|error| error.to_string())?;
        match value.get(VERSION_KEY).and_then(serde_json::Value::as_u64) {
            Some(1..=NEWEST_VERSION) => serde_json::from_value(value).map_err(|error| error.to_string()),
            Some(version) => Err(format!("message format {version} needs a newer release")),
            None => Err("not a message of the registrar".to_owned()),
        }
    }
}

/// Splits objects into runs that each fit one message, with room to spare under SQS's 256 KiB.
pub fn runs(objects: &[ObjectEvent]) -> impl Iterator<Item = &[ObjectEvent]> {
    const MAX_BYTES: usize = 200_000;
    let mut rest = objects;
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = rest.iter().take_while(|object| {
            bytes += serde_json::to_vec(object).map_or(0, |json| json.len() + 1);
            bytes <= MAX_BYTES
        });
        let run;
        (run, rest) = rest.split_at_checked(fitting.count().max(1))?;
        Some(run)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::S3Path;

    #[test]
    fn version_one_keeps_its_spelling() {
        for body in [
            r#"{"registrar":1,"kind":"objects","objects":[{"path":"s3://b/t/a b","change":"created","size":3}]}"#,
            r#"{"registrar":1,"kind":"follow-up","task":"carry","table":{"database":"d","name":"t"},"mark":7,"closing":true,"cursor":"c","hops":2}"#,
            r#"{"registrar":1,"kind":"follow-up","task":"drop","table":{"database":"d","name":"t"},"partition":{"values":["1"],"descriptor":{"location":"s3://b/t/p=1/","columns":[{"name":"a","type":"int"}],"input_format":"i","output_format":"o","serde":"s","serde_parameters":{}},"parameters":{}}}"#,
            r#"{"registrar":1,"kind":"follow-up","task":"recheck","objects":[]}"#,
            r#"{"registrar":1,"kind":"held","table":null,"finding":{"code":"corrupt-file","level":"hold","message":"m","fix":"f"},"objects":[]}"#,
        ] {
            assert_eq!(OwnMessage::from_body(body).unwrap().to_body(), body);
        }
    }

    #[test]
    fn a_newer_version_is_refused() {
        assert!(OwnMessage::from_body(r#"{"registrar":3,"kind":"objects"}"#).unwrap_err().contains("newer"));
    }

    #[test]
    fn long_keys_are_spread_over_messages() {
        let objects = vec![ObjectEvent::created(S3Path::new("b", "\"".repeat(1024)), None); 500];
        assert_eq!(runs(&objects).map(<[_]>::len).sum::<usize>(), 500);
        assert!(
            runs(&objects).all(|run| OwnMessage::Objects { objects: run.to_vec() }.to_body().len() < 262_144)
        );
    }
}
