//! Files that producers leave beside their data.

use super::{
    NULL_VALUE,
    folder::{Segment, after_uuid, folders, is_number, key_value, starts_like},
};
use crate::model::S3Path;

/// How the folders start in which Spark, Hive, Hadoop's committers and Delta keep their own files.
const WORK_FOLDERS: [&str; 9] = [
    "_temporary",
    "_tmp",
    "_task_tmp",
    "__magic",
    "_spark_metadata",
    "_change_data",
    "_symlink_format_manifest",
    "_impala_insert_staging",
    "__MACOSX",
];
/// How the folders end in which Firehose puts the records that it could not deliver.
const FIREHOSE_ERRORS: [&str; 7] = [
    "processing-failed",
    "format-conversion-failed",
    "decompression-failed",
    "splunk-failed",
    "http-endpoint-failed",
    "elasticsearch-failed",
    "AmazonOpenSearchService-failed",
];
const TEST_OBJECTS: [&str; 5] = [
    "aws-logs-write-test",
    "aws-programmatic-access-test-object",
    "ELBAccessLogTestFile",
    "ConfigWritabilityCheckFile",
    "AMAZON_SES_SETUP_NOTIFICATION",
];

/// Whether engines skip this path below a location: a file or folder on it starts with `_` or `.`.
pub fn is_hidden(relative_path: &str) -> bool {
    relative_path.split('/').any(|name| name.starts_with(['_', '.']))
}

/// Why the key is not data, if it is a kind of file that no query reads.
pub fn skipped_by_engines(key: &str, min_root: usize) -> Option<&'static str> {
    let file = key.rsplit('/').next().unwrap_or_default();
    if file.is_empty() || file.ends_with("$folder$") {
        return Some("a folder marker");
    }
    if is_hidden(file) {
        return Some("a hidden file");
    }
    if TEST_OBJECTS.iter().any(|name| file.ends_with(name)) {
        return Some("a service's test object");
    }
    folders(key, min_root).map(|folder| folder.name).find_map(|name| {
        let is_key = key_value(name).is_some_and(|(key, _)| !key.contains('.'));
        if is_key || name == "." || name == ".." {
            None
        } else if name.starts_with('.') || WORK_FOLDERS.iter().any(|start| name.starts_with(start)) {
            Some("in a hidden folder")
        } else {
            FIREHOSE_ERRORS.iter().any(|end| name.ends_with(end)).then_some("Firehose's error output")
        }
    })
}

/// Whether a folder from `offset` on is hidden, and is not a partition's own as `_day=1` is.
pub fn has_hidden_folder(key: &str, offset: usize) -> bool {
    folders(key, offset).any(|Segment { name, .. }| {
        is_hidden(name) && key_value(name).is_none() && ![NULL_VALUE, ".", ".."].contains(&name)
    })
}

/// Why the key is not data, if it is a kind of file that engines would still read.
pub fn read_as_data(path: &S3Path) -> Option<&'static str> {
    let file = path.file_name();
    let ends = |endings: &[&str]| endings.iter().any(|ending| file.ends_with(ending));
    if file.contains(".inprogress") || ends(&[".tmp", "._COPYING_", ".crdownload", ".filepart", ".partial"]) {
        Some("a file still being written")
    } else if ends(&[".csv.metadata", ".txt.metadata"]) || is_athena_result(path, file) {
        Some("an Athena query result")
    } else if ends(&["manifest", "-Manifest.json"]) || is_manifest(file) {
        Some("a manifest")
    } else if ends(&[".done", ".success", ".crc", ".md5", ".sha1", ".sha256"]) || file == "SUCCESS" {
        Some("a completion marker or checksum")
    } else if is_export_report(file) {
        Some("the report of an RDS export")
    } else if file == "init" {
        Some("dlt's marker of a data set")
    } else if is_checkpoint(&path.key) {
        Some("a streaming job's checkpoint")
    } else if file.starts_with("~$") || ["Thumbs.db", "desktop.ini"].contains(&file) {
        Some("a desktop program's own file")
    } else {
        None
    }
}

fn is_manifest(file: &str) -> bool {
    ["manifest.json", "manifest.checksum", "manifest-files.json", "manifest-summary.json"]
        .iter()
        .any(|name| file.eq_ignore_ascii_case(name))
}

fn is_export_report(file: &str) -> bool {
    file.ends_with(".json")
        && ["export_info_", "export_tables_info_"].iter().any(|start| file.starts_with(start))
}

/// The job chooses the name of its checkpoint's folder, so only what Spark and Flink put in it tells.
fn is_checkpoint(key: &str) -> bool {
    let mut names: Vec<_> = key.split('/').collect();
    let file = names.pop().unwrap_or_default();
    let is_numbered = |name: &str, start: &str| name.strip_prefix(start).is_some_and(is_number);
    let is_state = |window: &[&str]| matches!(window, ["state", a, b] if is_number(a) && is_number(b));
    let is_batch = is_number(file.trim_end_matches(".compact"));
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    match names[..] {
        _ if file == "metadata" => true,
        [.., "offsets" | "commits"] => is_batch,
        [.., "sources", source] if is_number(source) && is_batch => true,
        [.., "sources", source, "rocksdb"] | [.., "sources", source, "rocksdb", _] => is_number(source),
        [.., rdd] if is_numbered(rdd, "rdd-") => is_numbered(file, "part-"),
        [.., job, part] if job.len() == 32 && starts_like(job, &"x".repeat(32)) => {
            is_numbered(part, "chk-") || ["shared", "taskowned"].contains(&part)
        }
        _ => {
            names.windows(3).any(is_state) && ["delta", "snapshot", "changelog", "sst"].contains(&extension)
                || names.windows(3).next_back().is_some_and(is_state)
                    && file.strip_suffix(".zip").is_some_and(is_number)
        }
    }
}

/// Producers name data files by a UUID too, so a result's rows are known only by where they lie.
fn is_athena_result(path: &S3Path, file: &str) -> bool {
    match after_uuid(file) {
        Some(".metadata" | "-manifest.csv") => true,
        Some(".csv" | ".txt") => {
            let place = path.to_string().to_ascii_lowercase();
            place.contains("/unsaved/") || (place.contains("athena") && place.contains("result"))
        }
        _ => false,
    }
}
