//! The keys of AWS's cost reports, where each refresh of a billing period is a full copy in a new folder.
//!
//! ```text
//! Data Exports (CUR 2.0, FOCUS)                       Legacy report
//! NAME/data/BILLING_PERIOD=2024-05/REFRESH/…          NAME/20240501-20240601/REFRESH/NAME-1.csv.gz
//! NAME/metadata/BILLING_PERIOD=2024-05/REFRESH/M      NAME/20240501-20240601/REFRESH/M
//! NAME/metadata/BILLING_PERIOD=2024-05/M              NAME/20240501-20240601/M
//! ```
//!
//! `M` is `NAME-Manifest.json`. It is written after the files that it names, and the one in the period's own
//! folder is replaced at each refresh.

use super::{
    Named,
    folder::{after_uuid, folders, key_value, starts_like},
    named,
};
use crate::model::S3Path;

const MANIFEST_END: &str = "-Manifest.json";

/// One billing period of one report.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BillingPeriod {
    /// The folder that holds its refreshes.
    pub data: S3Path,
    /// The folder that holds its manifests.
    pub metadata: S3Path,
    report: String,
}

/// What a key is to its billing period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A data file in the folder of one refresh.
    Refresh,
    Manifest,
    /// Such as the SQL for Redshift, which a legacy report puts beside its data.
    Other,
}

impl BillingPeriod {
    /// `None` also for the data files of a report that overwrites them, which need no special care.
    pub fn of(path: &S3Path) -> Option<(Self, Role)> {
        let period =
            folders(&path.key, 0).filter(|it| is_period_key(it.name) || is_date_range(it.name)).last()?;
        let file = path.file_name();
        let refresh = match Vec::from_iter(folders(&path.key, period.end))[..] {
            [] => None,
            [refresh] => Some(refresh.name),
            _ => return None,
        };
        let above = S3Path::new(&path.bucket, &path.key[..period.start]);
        let name_of = |folder: &S3Path| Some(folders(&folder.key, 0).last()?.name.to_owned());
        let is_manifest = file.ends_with(MANIFEST_END);

        if is_date_range(period.name) {
            let report = name_of(&above).filter(|report| file.starts_with(&format!("{report}-")))?;
            let is_data = !file.ends_with(".json") && (named(path) == Named::Data || file.ends_with(".zip"));
            let role = match refresh {
                Some(refresh) if !is_generated(refresh) => return None,
                _ if is_manifest => Role::Manifest,
                Some(_) if is_data => Role::Refresh,
                _ if is_data => return None,
                _ => Role::Other,
            };
            let folder = above.join(&format!("{}/", period.name));
            return Some((Self { data: folder.clone(), metadata: folder, report }, role));
        }
        let role = match (name_of(&above)?.as_str(), refresh) {
            ("metadata", _) if is_manifest => Role::Manifest,
            // Anybody's table may have a key `billing_period`, but only AWS writes it in capitals.
            ("data", Some(refresh)) if is_generated(refresh) || period.name.starts_with('B') => Role::Refresh,
            _ => return None,
        };
        let export = above.parent()?;
        let [data, metadata] =
            ["data", "metadata"].map(|part| export.join(&format!("{part}/{}/", period.name)));
        Some((Self { data, metadata, report: name_of(&export)? }, role))
    }

    /// A key that stands for the data files of any refresh.
    pub(super) fn example_file(&self) -> S3Path {
        self.data.join(&format!("20000101T000000Z/{}-1.csv", self.report))
    }
}

fn is_period_key(folder: &str) -> bool {
    key_value(folder).is_some_and(|(key, _)| key == "BILLING_PERIOD" || key == "billing_period")
}

fn is_date_range(folder: &str) -> bool {
    folder.len() == 17 && starts_like(folder, "20####01-20####01")
}

fn is_generated(refresh: &str) -> bool {
    starts_with_time(refresh) || after_uuid(refresh).is_some()
}

/// Whether the name of a refresh's folder sorts by time.
pub fn starts_with_time(refresh: &str) -> bool {
    ["####-##-##T##", "########T##"].iter().any(|shape| starts_like(refresh, shape))
}
