//! What a file's name says about whether it is meant to be data.

use super::folder::{after_uuid, starts_like};
use crate::{format::is_codec_extension, model::S3Path};

const DATA: &str = "parquet parq pq orc avro csv tsv psv json jsonl ndjson";
/// Pictures, sound, video, documents, fonts, web pages, programs and models. Text, logs, XML, workbooks and
/// archives are not here, because each may hold a table.
const NOT_DATA: &str = "png jpg jpeg gif webp avif heic bmp tif tiff ico svg psd dcm \
    mp3 wav flac ogg m4a aac mp4 m4v mov avi mkv webm \
    pdf doc docx ppt pptx odt epub md ipynb ttf otf woff woff2 eot html htm css js mjs wasm \
    py pyc sh jar war class whl exe dll so dmg iso deb rpm apk pkl pth onnx safetensors npy npz h5";

/// What a file's extension says. The likeliest to hold rows sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Named {
    /// `a.parquet`, `a.csv.gz`
    Data,
    /// `part-0`, `a.txt`, `a.gz`
    Unknown,
    /// `logo.png`, `report.pdf`
    NotData,
}

pub fn named(path: &S3Path) -> Named {
    let name = path.file_name().to_ascii_lowercase();
    let extension = name.split('.').skip(1).filter(|part| !is_codec_extension(part)).last();
    let is_among = |list: &str| list.split(' ').any(|known| Some(known) == extension);
    if is_among(DATA) {
        Named::Data
    } else if is_among(NOT_DATA) {
        Named::NotData
    } else {
        Named::Unknown
    }
}

/// Whether the name is that of a DMS full load, such as `LOAD00000001.csv`.
pub fn is_dms_load(file_name: &str) -> bool {
    starts_like(file_name, "LOADxxxxxxxx")
}

/// Whether the file lists the files that hold the rows, for `SymlinkTextInputFormat`.
pub fn is_symlink(path: &S3Path) -> bool {
    path.file_name() == "symlink.txt"
}

/// Whether the key has the shape of S3 Inventory's: `BUCKET/CONFIGURATION/data/UUID.csv.gz`. Other producers' keys
/// may have it too.
pub fn is_inventory_data(path: &S3Path) -> bool {
    path.parent().is_some_and(|folder| folder.key.ends_with("/data/"))
        && matches!(after_uuid(path.file_name()), Some(".csv.gz" | ".orc" | ".parquet"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_extension_before_any_codec_decides() {
        for (name, expected) in [
            ("a.snappy.parquet", Named::Data),
            ("A.CSV.GZ", Named::Data),
            ("logo.png.json", Named::Data),
            ("csv", Named::Unknown),
            ("a.tar.gz", Named::Unknown),
            ("a.", Named::Unknown),
            ("orders.csv.PDF", Named::NotData),
        ] {
            assert_eq!(named(&S3Path::new("b", format!("t.csv/{name}"))), expected, "{name}");
        }
    }
}
