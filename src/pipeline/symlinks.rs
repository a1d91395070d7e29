//! `symlink.txt` lists the files that hold a partition's rows, as S3 Inventory writes it for Hive. It is judged by
//! the first of those files, and its table gets `SymlinkTextInputFormat`.

use std::sync::Arc;

use futures::{StreamExt, future::try_join_all, stream};
use serde::Deserialize;

use super::{
    context::Context,
    object::{Decided, RoutedObject, SampledFile, Step, decide_all},
    sampler::{Request, Sampled},
};
use crate::{
    config::{Source, reading::HeaderOption},
    error::Result,
    finding::{Code, Finding, quoted},
    format::FileSchema,
    hive::has_symlinks,
    layout::{self, is_symlink},
    model::{S3Path, Table},
    plan::Owner,
    report::Verdict,
};

const MAX_BYTES: u64 = 4 << 20;
const MAX_CHECKED: usize = 100;
const FILES_AT_ONCE: usize = 4;

/// Gives each `symlink.txt` the schema of the files that it names. One that has none gets its verdict instead.
pub(super) async fn resolve(cx: &Context, files: Vec<SampledFile>) -> (Vec<SampledFile>, Vec<Decided>) {
    if !files.iter().any(|file| is_symlink(file.object.path())) {
        return (files, Vec::new());
    }
    let resolving: Vec<_> = files.into_iter().map(|file| resolve_one(cx, file)).collect();
    let (mut resolved, mut decided) = (Vec::new(), Vec::new());
    for result in stream::iter(resolving).buffered(FILES_AT_ONCE).collect::<Vec<_>>().await {
        match result {
            Ok(file) => resolved.push(file),
            Err(verdict) => decided.push(*verdict),
        }
    }
    (resolved, decided)
}

async fn resolve_one(cx: &Context, file: SampledFile) -> Result<SampledFile, Box<Decided>> {
    if !is_symlink(file.object.path()) {
        return Ok(file);
    }
    match schema_behind(cx, &file.object).await {
        Ok(Some(content)) => Ok(SampledFile { content, read_hint: None, ..file }),
        Ok(None) => Err(file.object.ignored("it names no file with rows").into()),
        Err(error) => Err(file.object.retry(error).into()),
    }
}

async fn schema_behind(cx: &Context, object: &RoutedObject) -> Result<Option<Result<FileSchema, Finding>>> {
    let inventory = inventory_of(object.path());
    // Whoever can write a list must not make us read, and publish the columns of, what lies in another bucket.
    let allowed = match &inventory {
        Some((folder, _)) => folder.join("data/"),
        None => S3Path::new(&object.path().bucket, ""),
    };
    let targets =
        match cx.sampler.parse_start(object.path(), MAX_BYTES, move |bytes| parse(&bytes, &allowed)).await? {
            Some(Ok(targets)) => targets,
            Some(Err(finding)) => return Ok(Some(Err(finding))),
            None => return Ok(None),
        };
    let heads: Vec<_> = targets.iter().take(MAX_CHECKED).map(|path| cx.store().head(path)).collect();
    let heads = try_join_all(heads).await?;
    if let Some((missing, _)) = targets.iter().zip(&heads).find(|(_, head)| head.is_none()) {
        return Ok(Some(Err(bad(format!("names {:?}, which does not exist", missing.to_string())))));
    }
    let mut source = Source::clone(&object.route.source);
    if let Some((_, manifest)) = &inventory {
        let csv = &mut source.reading.csv;
        csv.header = csv.header.or(Some(HeaderOption::Absent));
        csv.columns = csv.columns.take().or(inventory_columns(cx, manifest).await?);
    }
    let source = Arc::new(source);
    for (target, head) in targets.iter().zip(heads) {
        match cx
            .sampler
            .sample(Request::new(target, head.map(|head| head.size), &source), Arc::default())
            .await
        {
            Sampled::Schema(schema) => return Ok(Some(Ok(FileSchema { whole: false, ..schema }))),
            Sampled::Unreadable(finding) if finding.holds() => return Ok(Some(Err(finding))),
            Sampled::Failed(error) => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}

/// One URI a line, each below `allowed`.
fn parse(bytes: &[u8], allowed: &S3Path) -> Result<Vec<S3Path>, Finding> {
    let text = String::from_utf8_lossy(bytes);
    // A very long list is read only in part, and its last line may be cut.
    let whole_lines = text.rsplit_once('\n').filter(|_| bytes.len() as u64 == MAX_BYTES);
    let lines = whole_lines.map_or(&*text, |(lines, _)| lines).lines().filter(|line| !line.is_empty());
    let target = |line: &str| match line.parse::<S3Path>() {
        Ok(path) if path.below(allowed).is_some() => Ok(path),
        Ok(path) => Err(bad(format!("names {:?}, outside {:?}", path.to_string(), allowed.to_string()))),
        Err(_) => Err(bad(format!("has the line {}, which is not an S3 URI", quoted(line)))),
    };
    lines.map(target).collect()
}

fn bad(problem: String) -> Finding {
    Finding::new(Code::BAD_MANIFEST, format!("The list of files {problem}."))
}

/// For `FOLDER/hive/dt=2024-05-01-01-00/symlink.txt`: `FOLDER/`, and `FOLDER/2024-05-01T01-00Z/manifest.json`.
fn inventory_of(symlink: &S3Path) -> Option<(S3Path, S3Path)> {
    let (folder, time) = symlink.key.strip_suffix("/symlink.txt")?.rsplit_once("hive/dt=")?;
    let (date, time) = time.split_at_checked(10).filter(|_| time.len() == 16)?;
    let folder = S3Path::new(&symlink.bucket, folder);
    let manifest = folder.join(&format!("{date}T{}Z/manifest.json", time.strip_prefix('-')?));
    Some((folder, manifest))
}

/// An inventory in CSV has no header, and its manifest has the names.
async fn inventory_columns(cx: &Context, manifest: &S3Path) -> Result<Option<Vec<String>>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Manifest {
        file_format: String,
        file_schema: String,
    }
    let parse = |bytes: bytes::Bytes| Ok(serde_json::from_slice::<Manifest>(&bytes).ok());
    let manifest =
        cx.sampler.parse_start(manifest, MAX_BYTES, parse).await?.and_then(|parsed| parsed.ok()?);
    let csv = manifest.filter(|manifest| manifest.file_format == "CSV");
    Ok(csv.map(|csv| csv.file_schema.split(',').map(|name| name.trim().to_owned()).collect()))
}

/// Takes out the files that the table cannot hold: lists in a table of data, and data in a table of lists.
pub(super) fn take_misfits(table: &Table, files: &mut Vec<SampledFile>) -> Vec<Step> {
    let wants_symlinks = has_symlinks(&table.descriptor);
    if wants_symlinks && Owner::of(table) != Owner::Ours {
        return Vec::new();
    }
    let misfits = files.extract_if(.., |file| is_symlink(file.object.path()) != wants_symlinks).collect();
    decide_all(misfits, |file| {
        if !wants_symlinks {
            return beside_data(&file.object);
        }
        let message = "The table reads each of its files as a list of paths, as `symlink.txt` is.";
        let finding =
            Finding::new(Code::FORMAT_CONFLICT, message).with_fix("Move the file out of the table.");
        file.object.held(vec![finding]).in_table(table, None)
    })
}

/// The verdict on a `symlink.txt` in a folder of data files.
pub(super) fn beside_data(object: &RoutedObject) -> Decided {
    object.decided(Verdict::Ignored, Some("a manifest".to_owned()), vec![layout::read_by_engines()])
}
