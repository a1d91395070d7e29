//! The `registrar` command, run as a user runs it.

mod adopt;
mod arguments;
mod audit;
mod backfill;
mod cold;
mod config;
mod convert;
mod copies;
mod damage;
mod doctor;
mod explain;
mod held;
mod import_crawler;
mod inspect;
mod invoke;
mod readme;
mod recovery;
mod redefine;
mod register_iceberg;
mod released;
mod snapshots;
mod suggest;
mod tables;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::services::stand_in::StandIn;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// This build, unless `REGISTRAR_BINARY` names another.
fn binary() -> String {
    std::env::var("REGISTRAR_BINARY").unwrap_or_else(|_| env!("CARGO_BIN_EXE_registrar").to_owned())
}

const SAMPLE_PARQUET: &str = "sample-lake/sample-lake/stock/warehouse=north/part-0.parquet";
const GOOD: &str = "id,name\n1,ann\n2,bob\n";
const WIDER: &str = "id,name,city\n3,cy,Oslo\n4,di,Rome\n";
/// Text in the number column of [`GOOD`].
const CONFLICTING: &str = "id,name\n5,ed\nsix,flo\n";

/// An empty working folder, and a stand-in for AWS that is all that the command can reach.
struct Desk {
    dir: TempDir,
    aws: StandIn,
    /// Off, so that a file which engines would misread is held and not copied.
    has_copies: bool,
}

impl Desk {
    fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), aws: StandIn::start(), has_copies: false }
    }

    /// With copies of `sample-lake/` and `events/`.
    fn with_samples() -> Self {
        let desk = Self { has_copies: true, ..Self::new() };
        let entries =
            ["sample-lake", "events"].map(|dir| walkdir::WalkDir::new(Path::new(PROJECT).join(dir)));
        for entry in entries.into_iter().flatten().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            desk.write(entry.path().strip_prefix(PROJECT).unwrap(), fs::read(entry.path()).unwrap());
        }
        desk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes `s3://b/{key}` of the local lake called `lake`.
    fn land(&self, key: &str, content: &str) {
        self.write(format!("lake/b/{key}"), content);
    }

    /// Writes an EventBridge event about `s3://b/{key}`.
    fn announce(&self, file: &str, key: &str) {
        self.write(file, event(key).to_string());
    }

    fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir.path()).env_clear().envs(self.aws.env());
        if !self.has_copies {
            command.env("REGISTRAR_COPIES", "none");
        }
        command
    }

    /// The arguments are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(binary());
        command.args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str, exit: i32) -> Printed {
        run(&mut self.command(arguments), exit)
    }

    #[track_caller]
    fn json(&self, arguments: &str, exit: i32) -> Value {
        self.run(&format!("{arguments} --json"), exit).json()
    }

    /// The table `t` of the local lake, with its partitions.
    #[track_caller]
    fn table(&self) -> Value {
        self.json("show t --catalog registrar.sqlite", 0)["tables"][0].take()
    }
}

fn event(key: &str) -> Value {
    json!({ "source": "aws.s3", "detail-type": "Object Created", "detail": { "bucket": { "name": "b" }, "object": { "key": key } } })
}

struct Printed {
    out: String,
    err: String,
}

#[track_caller]
fn run(command: &mut Command, exit: i32) -> Printed {
    Printed::of(command.output().unwrap(), exit)
}

impl Printed {
    #[track_caller]
    fn of(output: Output, exit: i32) -> Self {
        let (out, err) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        assert_eq!(output.status.code(), Some(exit), "{out}\n{err}");
        assert!(!err.contains("panicked"), "{err}");
        Self { out, err }
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error} in {}", self.out))
    }

    /// Runs of spaces count as one, so that tests do not depend on the widths of columns.
    #[track_caller]
    fn says(&self, phrases: &[&str]) -> &Self {
        let text = self.out.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        for phrase in phrases {
            assert!(text.contains(phrase), "{phrase:?} is not in\n{}", self.out);
        }
        self
    }

    #[track_caller]
    fn complains(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(self.err.contains(phrase), "{phrase:?} is not in\n{}", self.err);
        }
    }
}

/// One field of each element.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}

/// `id:bigint name:string`.
fn columns(list: &Value) -> String {
    let column =
        |column: &Value| format!("{}:{}", column["name"].as_str().unwrap(), column["type"].as_str().unwrap());
    list.as_array().unwrap().iter().map(column).collect::<Vec<_>>().join(" ")
}

/// The calls since the last look that were not reads.
fn writes(aws: &StandIn) -> Vec<String> {
    aws.take_counts()
        .into_keys()
        .filter(|action| !action.contains("Get") && !action.contains("List"))
        .collect()
}
