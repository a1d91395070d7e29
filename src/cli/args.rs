use std::{fmt, num::NonZeroUsize, path::PathBuf, str::FromStr};

use clap::{Args, Parser, Subcommand, ValueEnum, builder::FalseyValueParser};

use crate::model::S3Path;

const EXIT_CODES: &str =
    "Exit codes: 0 clean, 1 something was held or rejected or has drifted, 2 the command could not run.";

/// Registers S3 objects as AWS Glue partitions, without a crawler.
#[derive(Debug, Parser)]
#[command(name = "registrar", bin_name = "registrar", version, after_help = EXIT_CODES, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The TOML configuration: a path or an s3:// URI
    #[arg(long, global = true, env = "REGISTRAR_CONFIG", value_name = "FILE")]
    pub config: Option<String>,
    /// The database, in place of the configuration's
    #[arg(long, global = true, env = "REGISTRAR_DATABASE", value_name = "NAME")]
    pub database: Option<String>,
    /// Where clean copies go: an s3:// folder, or none [default: the configuration's; for a local lake, a folder
    /// beside the catalog]
    #[arg(long, global = true, env = "REGISTRAR_COPIES", value_name = "s3://…|none")]
    pub copies: Option<String>,
    /// The EventBridge bus to send events to [default: the configuration's]
    #[arg(long, global = true, env = "REGISTRAR_EVENT_BUS", value_name = "NAME|ARN")]
    pub event_bus: Option<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Write nothing, and show what would change
    #[arg(long, global = true, env = "REGISTRAR_DRY_RUN", value_parser = FalseyValueParser::new())]
    pub dry_run: bool,

    /// Read files from this folder, whose subfolders are the buckets
    #[arg(long, global = true, env = "REGISTRAR_LAKE", value_name = "DIR", help_heading = "Without AWS")]
    pub lake: Option<PathBuf>,
    /// Keep the catalog in this SQLite file [default: registrar.sqlite]
    #[arg(long, global = true, env = "REGISTRAR_CATALOG", value_name = "FILE", help_heading = "Without AWS")]
    pub catalog: Option<PathBuf>,

    /// The AWS profile
    #[arg(long, global = true, value_name = "NAME", help_heading = "AWS")]
    pub profile: Option<String>,
    /// The AWS region
    #[arg(long, global = true, value_name = "NAME", help_heading = "AWS")]
    pub region: Option<String>,
    /// The function's work queue; it takes over follow-up work
    #[arg(long, global = true, env = "REGISTRAR_QUEUE_URL", value_name = "URL", help_heading = "AWS")]
    pub queue_url: Option<String>,
    /// The worker's queue; it takes over whole-file checks, copies and switches
    #[arg(long, global = true, env = "REGISTRAR_WORKER_QUEUE_URL", value_name = "URL", help_heading = "AWS")]
    pub worker_queue_url: Option<String>,
    /// The held queue
    #[arg(long, global = true, env = "REGISTRAR_HELD_QUEUE_URL", value_name = "URL", help_heading = "AWS")]
    pub held_queue_url: Option<String>,
    /// The dead-letter queue
    #[arg(
        long,
        global = true,
        env = "REGISTRAR_DEAD_LETTER_QUEUE_URL",
        value_name = "URL",
        help_heading = "AWS"
    )]
    pub dead_letter_queue_url: Option<String>,
    /// The worker's dead-letter queue
    #[arg(
        long,
        global = true,
        env = "REGISTRAR_WORKER_DEAD_LETTER_QUEUE_URL",
        value_name = "URL",
        help_heading = "AWS"
    )]
    pub worker_dead_letter_queue_url: Option<String>,
}

impl Common {
    /// A variable that is set to nothing, as a script's unset variable leaves it, counts as absent.
    pub fn without_blanks(mut self) -> Self {
        for setting in [
            &mut self.config,
            &mut self.database,
            &mut self.copies,
            &mut self.queue_url,
            &mut self.worker_queue_url,
            &mut self.worker_dead_letter_queue_url,
            &mut self.held_queue_url,
            &mut self.dead_letter_queue_url,
        ] {
            setting.take_if(|value| value.is_empty());
        }
        self
    }

    /// A table given as `DATABASE.NAME` needs no other word on the database.
    pub fn with_database_of(mut self, table: Option<&str>) -> Self {
        if let (None, None, Some((database, _))) =
            (&self.database, &self.config, table.and_then(|table| table.split_once('.')))
        {
            self.database = Some(database.to_owned());
        }
        self
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Do what the Lambda would do with these events
    Invoke(Invoke),
    /// Print the format, columns, findings and first rows of one file
    Inspect(Inspect),
    /// Write a clean Parquet copy of one local file
    Convert(Convert),
    /// Say which source, table, partition and location a key maps to, and why
    Explain(Explain),
    /// Print tables and their partitions
    Show(Show),
    /// Look at a lake that nobody has described, and print a configuration for it
    Suggest(Suggest),
    /// Register what is already there
    Backfill(Backfill),
    /// Compare the lake and the configuration with the catalog
    Audit(Audit),
    /// Work through held objects and dead letters
    #[command(subcommand)]
    Held(Held),
    /// Print the TOML that replaces these Glue crawlers
    ImportCrawler(ImportCrawler),
    /// Make existing tables ours, so that their schemas evolve
    Adopt(Adopt),
    /// Register an Iceberg table from one of its metadata files
    RegisterIceberg(RegisterIceberg),
    /// Make a table read clean copies, or its original files again
    Switch(Switch),
    /// Remove a table of ours from the catalog; its files stay
    Drop(DropTable),
    /// Check the configuration, then each source's bucket, events and permissions
    Doctor(Doctor),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, Args)]
pub struct Invoke {
    /// Lambda payloads, each handled as one invocation; - reads standard input
    #[arg(required = true, value_name = "EVENT.json")]
    pub events: Vec<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Inspect {
    #[arg(value_name = "FILE|s3://…")]
    pub file: Target,
    #[command(flatten)]
    pub settings: FileSettings,
    /// How many of a local file's first rows to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub rows: usize,
}

#[derive(Debug, Args)]
pub struct Convert {
    /// CSV, JSON, XML, a log, a workbook, a zip of these, or Parquet
    pub file: PathBuf,
    /// The file to write; rejected rows go beside it, to OUT.rejects.parquet
    #[arg(value_name = "OUT.parquet")]
    pub output: PathBuf,
    #[command(flatten)]
    pub settings: FileSettings,
}

#[derive(Debug, Args)]
pub struct FileSettings {
    /// Read the file as part of this table: NAME or DATABASE.NAME
    #[arg(long)]
    pub table: Option<String>,
    /// Read the file under the settings of the source at this prefix
    #[arg(long, value_name = "s3://…")]
    pub source: Option<S3Path>,
}

#[derive(Debug, Args)]
pub struct Explain {
    /// An object's key, which need not exist, or a local file
    #[arg(value_name = "s3://…")]
    pub key: Target,
    /// Go by the key and the configuration alone, without asking the catalog
    #[arg(long)]
    pub offline: bool,
}

#[derive(Debug, Args)]
pub struct Suggest {
    #[arg(value_name = "DIR|s3://…")]
    pub prefix: Target,
    /// Most requests for a page of keys
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(4..))]
    pub max_lists: u16,
    /// Most files to sample
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(1..))]
    pub max_files: u16,
}

#[derive(Debug, Args)]
pub struct Show {
    /// NAME or DATABASE.NAME [default: every table of the configured databases]
    pub table: Option<String>,
    /// Print Athena statements that create the table and its partitions
    #[arg(long)]
    pub ddl: bool,
    /// Most partitions to print for a table [default: 20; with --json or --ddl, all]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// What a command that lists the lake goes through.
#[derive(Debug, Args)]
pub struct ScopeArgs {
    /// Folders or prefixes [default: every source, or all of --lake]
    #[arg(value_name = "DIR|s3://…")]
    pub targets: Vec<Target>,
    /// Check only N files of each partition, the first and the last [default: every file]
    #[arg(long, value_name = "N")]
    pub per_partition: Option<NonZeroUsize>,
    /// Read text files to their end [default: a sample]
    #[arg(long)]
    pub whole: bool,
    /// Also read Intelligent-Tiering objects older than 30 days in registered partitions, which moves them back
    /// to the frequent tier, and try those in Glacier
    #[arg(long)]
    pub read_cold: bool,
    /// Print every table, note and hold in full, however long the report gets
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub detail: ExampleCount,
}

#[derive(Clone, Copy, Debug, Args)]
pub struct ExampleCount {
    /// How many keys or partitions to name for each cause
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub examples: usize,
}

#[derive(Debug, Args)]
pub struct Backfill {
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// First infer the table afresh from these files, in place; it must be ours
    #[arg(long, conflicts_with_all = ["enqueue", "start_after"])]
    pub redefine: bool,
    /// Send the keys to the work queue, for the function to register
    #[arg(long)]
    pub enqueue: bool,
    /// Skip keys up to this one, to resume an interrupted run
    #[arg(long, value_name = "s3://…")]
    pub start_after: Option<S3Path>,
}

#[derive(Debug, Args)]
pub struct Audit {
    #[command(flatten)]
    pub scope: ScopeArgs,
    /// Mend what the rules allow
    #[arg(long)]
    pub repair: bool,
}

#[derive(Debug, Subcommand)]
pub enum Held {
    /// Clear what is no longer wrong, and print the rest by table and cause
    List {
        #[command(flatten)]
        selection: Selection,
        /// Read no object, and clear nothing
        #[arg(long)]
        no_check: bool,
    },
    /// Send messages back to the work queue
    Retry(Selection),
    /// Delete messages; the objects stay as they are
    Dismiss {
        #[command(flatten)]
        selection: Selection,
        /// Dismiss every message
        #[arg(long, required_unless_present_any = ["table", "code"], conflicts_with_all = ["table", "code"])]
        all: bool,
    },
}

#[derive(Debug, Args)]
pub struct Selection {
    /// Only this table: NAME or DATABASE.NAME
    #[arg(long)]
    pub table: Option<String>,
    /// Only this finding code, or dead-letter
    #[arg(long)]
    pub code: Option<crate::ops::held::Cause>,
    #[command(flatten)]
    pub detail: ExampleCount,
}

#[derive(Debug, Args)]
pub struct ImportCrawler {
    /// Crawlers' names, or .json files saved from `aws glue get-crawler(s)` and `get-classifier(s)`
    #[arg(required_unless_present = "all", value_name = "NAME|FILE.json")]
    pub crawlers: Vec<String>,
    /// Every crawler of the account in this region
    #[arg(long, conflicts_with = "crawlers")]
    pub all: bool,
}

#[derive(Debug, Args)]
pub struct Adopt {
    /// NAME or DATABASE.NAME
    #[arg(required_unless_present = "all", value_name = "TABLE")]
    pub tables: Vec<String>,
    /// Every crawler's table that a source covers; with --release, every table that was adopted
    #[arg(long, conflicts_with = "tables")]
    pub all: bool,
    /// Give the tables back
    #[arg(long)]
    pub release: bool,
}

#[derive(Debug, Args)]
pub struct RegisterIceberg {
    /// The committed file, such as s3://lake/orders/metadata/00012-….metadata.json
    #[arg(value_name = "FILE|s3://…")]
    pub metadata_file: Target,
}

#[derive(Debug, Args)]
pub struct Switch {
    /// NAME or DATABASE.NAME
    pub table: String,
    pub to: Destination,
    /// Go back to the originals even though queries would misread some
    #[arg(long)]
    pub force: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Destination {
    Copies,
    Originals,
}

#[derive(Debug, Args)]
pub struct DropTable {
    /// NAME or DATABASE.NAME
    pub table: String,
}

#[derive(Debug, Args)]
pub struct Doctor {
    /// Folders or prefixes [default: every source, or all of --lake]
    #[arg(value_name = "DIR|s3://…")]
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug)]
pub enum Target {
    S3(S3Path),
    Local(PathBuf),
}

impl FromStr for Target {
    type Err = crate::model::ParseS3PathError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.contains("://") { text.parse().map(Self::S3) } else { Ok(Self::Local(text.into())) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::S3(path) => path.fmt(f),
            Self::Local(path) => path.display().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_arguments_are_consistent() {
        super::Arguments::command().debug_assert();
    }
}
