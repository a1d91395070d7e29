//! Files that producers leave beside their data.

use super::{
    NULL_VALUE,
    folder::{Segment, after_uuid, folders, key_value},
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
const TEST_OBJECTS: [&str; 4] = [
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
    } else if file.starts_with("~$") || ["Thumbs.db", "desktop.ini"].contains(&file) {
        Some("a desktop program's own file")
    } else {
        None
    }
}

fn is_manifest(file: &str) -> bool {
    ["manifest.json", "manifest.checksum", "manifest-files.json", "manifest-summary.json", "symlink.txt"]
        .iter()
        .any(|name| file.eq_ignore_ascii_case(name))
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
