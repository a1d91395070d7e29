//! The files that show a folder to be an Iceberg, Delta or Hudi table.

use super::folder::{after_uuid, folders, is_number, starts_like};
use crate::model::{OpenFormat, S3Path};

/// The format and root of the open table whose log this key is part of, whatever the configuration says.
pub fn marker(path: &S3Path) -> Option<(OpenFormat, S3Path)> {
    let file = path.file_name();
    folders(&path.key, 0).find_map(|folder| {
        let format = match folder.name {
            "_delta_log" => OpenFormat::Delta,
            ".hoodie" => OpenFormat::Hudi,
            "metadata" if folder.end + file.len() == path.key.len() && is_iceberg(file) => {
                OpenFormat::Iceberg
            }
            _ => return None,
        };
        Some((format, S3Path::new(&path.bucket, &path.key[..folder.start])))
    })
}

/// Whether the file is below `data/`, and is named as Iceberg's writers name theirs: `00000-3-UUID-00001.parquet`
/// by Spark, Flink and PyIceberg, and `20240501_101500_00001_abcde-UUID.parquet` by Trino and Athena.
pub fn is_iceberg_data(path: &S3Path) -> bool {
    let Some((first, rest)) = path.file_name().split_once('-') else { return false };
    let id = match rest.split_once('-') {
        Some((task, id)) if first.len() == 5 && is_number(first) && is_number(task) => id,
        _ if first.len() == 27 && starts_like(first, "########_######_#####_") => rest,
        _ => return false,
    };
    after_uuid(id).is_some() && folders(&path.key, 0).any(|folder| folder.name == "data")
}

fn is_iceberg(file: &str) -> bool {
    let is_manifest = |stem: &str| stem.rsplit_once("-m").is_some_and(|(_, count)| is_number(count));
    let ends_in_uuid = |stem: &str| stem.get(stem.len().saturating_sub(36)..).and_then(after_uuid).is_some();
    file == "version-hint.text"
        || [".metadata.json", ".metadata.json.gz", ".puffin"].iter().any(|end| file.ends_with(end))
        || file.strip_suffix(".stats").is_some_and(ends_in_uuid)
        || file.strip_suffix(".avro").is_some_and(|stem| stem.starts_with("snap-") || is_manifest(stem))
}
