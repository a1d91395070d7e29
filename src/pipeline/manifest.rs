//! Reads a cost report's manifests, to find the newest complete refresh of a billing period.

use serde::Deserialize;

use super::{context::Context, folder::list_up_to};
use crate::{
    error::Result,
    finding::{Code, Finding, quoted},
    layout::{BillingPeriod, Role, starts_with_time},
    model::S3Path,
    store::{ListRequest, Listed},
};

const MAX_MANIFEST_BYTES: u64 = 16 << 20;
const MAX_LISTED: usize = 1000;
/// How many manifests of single refreshes are tried before giving up.
const MAX_TRIED: usize = 5;

/// One delivery of a billing period, all of whose files exist.
#[derive(Clone, PartialEq)]
pub(super) struct Refresh {
    pub manifest: S3Path,
    pub folder: S3Path,
    pub files: Vec<Listed>,
}

#[derive(Default, PartialEq)]
pub(super) struct Manifests {
    /// Absent also for a report that overwrites its files.
    pub current: Option<Refresh>,
    /// The manifests that would have come before it, had they been sound.
    pub bad: Vec<(S3Path, Finding)>,
}

/// Data Exports lists URIs, and a legacy report lists keys.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    data_files: Option<Vec<S3Path>>,
    report_keys: Option<Vec<String>>,
}

/// The period's own manifest decides, unless it is bad or a later refresh already has a manifest of its own.
pub(super) async fn read(cx: &Context, period: &BillingPeriod) -> Result<Manifests> {
    let list = |request| list_up_to(cx.store(), &period.metadata, request);
    let (top, all) =
        tokio::try_join!(list(ListRequest::shallow(MAX_LISTED)), list(ListRequest::deep(MAX_LISTED)))?;
    let is_manifest = |file: &Listed| matches!(BillingPeriod::of(&file.path), Some((_, Role::Manifest)));
    let own = top.objects.into_iter().filter(is_manifest).max_by_key(|file| file.modified_ms);

    let mut found = Manifests::default();
    if let Some(own) = &own {
        found.add(&own.path, refresh_named_by(cx, period, &own.path).await?);
    }
    // A refresh that is named by a UUID can be dated only by its manifest, which is too coarse to overrule another.
    let time_of = |path: &S3Path, period: &S3Path| {
        let (name, _) = path.below(period)?.split_once('/')?;
        starts_with_time(name).then(|| name.to_owned())
    };
    let since = found.current.as_ref().map(|current| time_of(&current.folder, &period.data));
    let mut later: Vec<_> = (all.objects.into_iter().filter(is_manifest))
        .map(|file| (time_of(&file.path, &period.metadata), file.modified_ms, file.path))
        .filter(|(time, ..)| match &since {
            Some(since) => since.is_some() && time > since,
            None => own.is_none() || (time.is_some() && !found.bad.is_empty()),
        })
        .collect();
    later.sort();
    for (.., path) in later.iter().rev().take(MAX_TRIED) {
        if found.add(path, refresh_named_by(cx, period, path).await?) {
            break;
        }
    }
    Ok(found)
}

impl Manifests {
    /// Says whether the manifest named a refresh.
    fn add(&mut self, manifest: &S3Path, named: Result<Option<Refresh>, Finding>) -> bool {
        match named {
            Ok(Some(refresh)) => {
                self.current = Some(refresh);
                return true;
            }
            Ok(None) => {}
            Err(finding) => self.bad.push((manifest.clone(), finding)),
        }
        false
    }
}

/// `None` if the manifest is gone, names no file, or names files directly in the period's folder.
async fn refresh_named_by(
    cx: &Context,
    period: &BillingPeriod,
    manifest: &S3Path,
) -> Result<Result<Option<Refresh>, Finding>> {
    let bucket = manifest.bucket.clone();
    let parse = move |bytes: bytes::Bytes| match serde_json::from_slice(&bytes) {
        Ok(Manifest { data_files: Some(paths), .. }) => Ok(paths),
        Ok(Manifest { report_keys: Some(keys), .. }) => {
            Ok(keys.into_iter().map(|key| S3Path::new(&bucket, key)).collect())
        }
        Ok(_) => Err(bad("has neither `dataFiles` nor `reportKeys`")),
        Err(error) => Err(bad(&format!("cannot be read: {}", quoted(&error.to_string())))),
    };
    let paths = match cx.sampler.parse_start(manifest, MAX_MANIFEST_BYTES, parse).await? {
        Some(Ok(paths)) => paths,
        Some(Err(finding)) => return Ok(Err(finding)),
        None => Vec::new(),
    };
    // A legacy report for Athena overwrites files that lie beside its periods, below the report's own folder.
    let report = period.data.parent().unwrap_or_default();
    let is_in_refresh = |path: &S3Path| matches!(BillingPeriod::of(path), Some((_, Role::Refresh)));
    if paths.iter().all(|path| path.below(&report).is_some() && !is_in_refresh(path)) {
        return Ok(Ok(None));
    }
    let folder = paths[0].parent().unwrap_or_default();
    let is_outside = |path: &&S3Path| {
        BillingPeriod::of(path) != Some((period.clone(), Role::Refresh))
            || path.parent().as_ref() != Some(&folder)
    };
    if let Some(outside) = paths.iter().find(is_outside) {
        let (path, period) = (outside.to_string(), period.data.to_string());
        return Ok(Err(bad(&format!("names {path:?}, which is not in its one folder below {period:?}"))));
    }
    let listed = list_up_to(cx.store(), &folder, ListRequest::deep(MAX_LISTED)).await?;
    let mut files = Vec::new();
    for path in paths {
        let file = match listed.objects.iter().find(|file| file.path == path) {
            None if listed.next.is_some() => (cx.store().head(&path).await?).map(|head| Listed {
                path: path.clone(),
                size: head.size,
                ..Listed::default()
            }),
            file => file.cloned(),
        };
        let Some(file) = file else {
            return Ok(Err(bad(&format!("names {:?}, which does not exist", path.to_string()))));
        };
        files.push(file);
    }
    Ok(Ok(Some(Refresh { manifest: manifest.clone(), folder, files })))
}

fn bad(problem: &str) -> Finding {
    Finding::new(Code::BAD_MANIFEST, format!("The manifest {problem}. Its refresh is not used."))
}
