//! From a key to its table, partition values and location, by the key's text and the configuration alone.
//!
//! `s3://lake/sales/orders/dt=2024-05-01/a.csv` has the root `s3://lake/sales/orders/`, the table name `orders`
//! and the partition `dt=2024-05-01`. Offsets in this module count bytes of the key.

mod cost_report;
mod file_name;
mod fit;
mod folder;
mod keys;
mod marker;
mod non_data;
mod notes;
mod root;
mod route;
mod template;
mod value;

use std::sync::Arc;

pub use cost_report::{BillingPeriod, Role, starts_with_time};
pub use file_name::{Named, is_dms_load, is_inventory_data, is_symlink, named};
pub use folder::{is_export_id, starts_partitions};
pub use marker::{is_iceberg_data, marker};
pub use non_data::{has_hidden_folder, is_hidden};
pub use route::{PartitionRef, Route};
pub use value::NULL_VALUE;

use crate::{
    config::{Config, Folders, ReadFrom, Source, preset::Preset},
    finding::{Code, Finding},
    model::{OpenFormat, S3Path},
};

/// What a key is, going by its text and the configuration alone.
#[derive(Clone, Debug)]
pub enum Placement {
    Data(Route),
    /// Part of an open table's log. The route's root is that table's.
    Marker(OpenFormat, Route),
    /// Says which refresh of a cost report is current. The route is that of the report's data files.
    Manifest(Route),
    /// The note is there when engines would still read the file.
    Ignored {
        reason: String,
        note: Option<Finding>,
    },
    Held(Finding),
}

/// The entry point: decides what `path` is.
pub fn place(config: &Config, path: &S3Path) -> Placement {
    if config.is_copy(path) {
        return ignored("in the folder for copies");
    }
    let Some(source) = config.source_for(path) else { return ignored("outside every source") };
    let mut placement = match marker(path) {
        Some((format, root)) => place_marker(source, path, format, root),
        None => place_manifest(source, path).unwrap_or_else(|| place_file(source, path)),
    };
    if let Placement::Data(route) = &placement
        && route.shares_folders
        && (config.copies.is_none() || source.read_from == Some(ReadFrom::Originals))
    {
        placement = Placement::Held(needs_copies(&route.name));
    }
    if let Placement::Held(finding) | Placement::Ignored { note: Some(finding), .. } = &mut placement {
        finding.key = Some(path.to_string());
    }
    placement
}

fn ignored(reason: impl Into<String>) -> Placement {
    Placement::Ignored { reason: reason.into(), note: None }
}

/// A marker is ignored only if its whole table is excluded. With just `_delta_log/**` excluded, the data files
/// would otherwise be registered as a plain table, deleted rows included.
fn place_marker(source: &Arc<Source>, path: &S3Path, format: OpenFormat, root: S3Path) -> Placement {
    let is_excluded = |folder| excludes_folder(source, &root.join(folder));
    if let Some(reason) = source.filter.rejection(&path.key)
        && ["", "data/", "dt=1/"].into_iter().all(is_excluded)
    {
        return ignored(reason);
    }
    match folder::check_reachable(&root.key) {
        Ok(()) => {
            Placement::Marker(format, Route::bare(source, root, "the folder holds an open table's log"))
        }
        Err(finding) => Placement::Held(finding),
    }
}

/// A manifest counts if the report's data files do, even where `exclude` matches it.
fn place_manifest(source: &Arc<Source>, path: &S3Path) -> Option<Placement> {
    let (period, Role::Manifest) = BillingPeriod::of(path)? else { return None };
    let example = period.example_file();
    let route =
        root::choose(source, &example).and_then(|choice| Route::new(source, &example, choice)).ok()?;
    let is_wanted = route.follows_manifest && !excludes_folder(source, &route.partition_ref.location);
    is_wanted.then_some(Placement::Manifest(route))
}

/// The hold for a file that shares its folder with other tables' files, where no copy can be made.
pub fn needs_copies(table: &str) -> Finding {
    let message = format!(
        "The layout takes the table {table:?} from the file's name. Engines read whole folders, so the table can \
         be read only from copies."
    );
    Finding::new(Code::LAYOUT_MISMATCH, message).with_fix(
        "Set `copies`, give the function its worker and leave out `read_from = \"originals\"`; or write each \
         table's files to a folder of their own.",
    )
}

fn place_file(source: &Arc<Source>, path: &S3Path) -> Placement {
    let key = path.key.as_str();
    if let Some(reason) = non_data::skipped_by_engines(key, source.mapping.min_root) {
        return ignored(reason);
    }
    let sibling = match source.mapping.folders {
        Folders::Preset(preset) => preset.sibling(key),
        Folders::Inferred => Preset::automatic_for(key).find_map(|preset| preset.sibling(key)),
        _ => None,
    };
    if let Some(sibling) = sibling.filter(|sibling| !sibling.among_data) {
        return ignored(&sibling.reason);
    }
    let choice = root::choose(source, path);
    let min_root = source.mapping.min_root;
    let (root, fixed_root) =
        choice.as_ref().map_or((min_root, false), |choice| (choice.root, choice.fixed_root));
    // `orders/_staging/dt=1/a.csv` has the inferred root `orders/_staging/`, which is a work folder of `orders`
    // rather than a table. So the root's last folder counts too, unless it is the source's first.
    let last = folder::folders(key, min_root).skip(1).find(|folder| folder.end == root && !fixed_root);
    if has_hidden_folder(key, last.map_or(root, |folder| folder.start)) {
        return ignored("in a hidden folder");
    }
    if !fixed_root && let Some(reason) = root::outside_tables(key) {
        return ignored(reason);
    }
    let route = choice.and_then(|choice| Route::new(source, path, choice));
    let left_out = (source.filter.rejection(key))
        .or_else(|| {
            (source.complete_when.as_deref() == Some(path.file_name()))
                .then(|| "the marker that `complete_when` names".to_owned())
        })
        .or_else(|| sibling.map(|sibling| sibling.reason.clone()))
        .or_else(|| {
            matches!(BillingPeriod::of(path), Some((_, Role::Other)))
                .then(|| "a cost report's metadata".into())
        })
        .or_else(|| non_data::read_as_data(path).map(str::to_owned));
    match (left_out, route) {
        (Some(reason), route) => {
            let is_read = route.is_ok_and(|route| !excludes_folder(source, &route.partition_ref.location));
            let note = is_read.then(read_by_engines);
            Placement::Ignored { reason, note }
        }
        (None, Ok(route)) => Placement::Data(route),
        (None, Err(finding)) => Placement::Held(finding),
    }
}

/// Whether `include` and `exclude` reject a whole folder, going by the usual names of data files.
fn excludes_folder(source: &Source, folder: &S3Path) -> bool {
    let names = ["part", "part.parquet", "part.orc", "part.avro", "part.csv", "part.json", "part.gz"];
    names.iter().all(|name| source.filter.rejection(&folder.join(name).key).is_some())
}

/// The note for a file that is not data, in a folder that may be a table's.
pub fn read_by_engines() -> Finding {
    let message = "The file is not registered, but if its folder is a table's or a partition's location, \
                   queries read it as data.";
    Finding::new(Code::READ_BY_ENGINES, message)
}
