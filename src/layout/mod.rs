//! From a key to its table, partition values and location.

mod debris;
mod described;
mod fit;
mod folder;
mod keys;
mod marker;
mod notes;
mod plan;
mod route;
mod value;

use std::sync::Arc;

pub use debris::{has_hidden_folder, is_hidden};
pub use folder::starts_partitions;
pub use marker::marker;
pub use route::{PartitionRef, Route};
pub use value::NULL_VALUE;

use crate::{
    config::{Config, Folders, Source, preset::Preset},
    finding::{Code, Finding},
    model::{OpenFormat, S3Path},
};

/// What a key is, going by its text and the configuration alone.
#[derive(Clone, Debug)]
pub enum Placement {
    Data(Route),
    /// Part of an open table's log. The route's root is that table's.
    Marker(OpenFormat, Route),
    /// The note is there when engines would still read the file.
    Ignored {
        reason: String,
        note: Option<Finding>,
    },
    Held(Finding),
}

pub fn place(config: &Config, path: &S3Path) -> Placement {
    let Some(source) = config.source_for(path) else { return ignored("outside every source") };
    let mut placement = match marker(path) {
        Some((format, root)) => place_marker(source, path, format, root),
        None => place_file(source, path),
    };
    if let Placement::Held(finding) | Placement::Ignored { note: Some(finding), .. } = &mut placement {
        finding.key = Some(path.to_string());
    }
    placement
}

fn ignored(reason: impl Into<String>) -> Placement {
    Placement::Ignored { reason: reason.into(), note: None }
}

/// Leaving out only a table's log does not make its data files safe to register, so the marker still counts.
fn place_marker(source: &Arc<Source>, path: &S3Path, format: OpenFormat, root: S3Path) -> Placement {
    let leaves_out = |folder| leaves_out_all(source, &root.join(folder));
    if let Some(reason) = source.filter.rejection(&path.key)
        && ["", "data/", "dt=1/"].into_iter().all(leaves_out)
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

fn place_file(source: &Arc<Source>, path: &S3Path) -> Placement {
    let key = path.key.as_str();
    if let Some(reason) = debris::unread(key, source.placing.floor) {
        return ignored(reason);
    }
    let sibling = match source.placing.folders {
        Folders::Preset(preset) => preset.sibling(key),
        Folders::Inferred => Preset::automatic_for(key).find_map(|preset| preset.sibling(key)),
        _ => None,
    };
    if let Some(sibling) = sibling.filter(|sibling| !sibling.among_data) {
        return ignored(&sibling.reason);
    }
    let plan = plan::plan(source, path);
    let floor = source.placing.floor;
    let (root, fixed_root) = plan.as_ref().map_or((floor, false), |plan| (plan.root, plan.fixed_root));
    // An inferred root may itself be a hidden folder of the table above it, if there is room for one.
    let own = folder::folders(key, floor).skip(1).find(|folder| folder.end == root && !fixed_root);
    if has_hidden_folder(key, own.map_or(root, |folder| folder.start)) {
        return ignored("in a hidden folder");
    }
    if let Some(reason) = plan::outside_tables(key).filter(|_| !fixed_root) {
        return ignored(reason);
    }
    let route = plan.and_then(|plan| Route::new(source, path, plan));
    let left_out = (source.filter.rejection(key))
        .or_else(|| sibling.map(|sibling| sibling.reason.clone()))
        .or_else(|| debris::readable(path).map(str::to_owned));
    match (left_out, route) {
        (Some(reason), route) => {
            let is_read = route.is_ok_and(|route| !leaves_out_all(source, &route.partition_ref.location));
            let note = notes::on_inventory_list(path).or_else(|| is_read.then(read_by_engines));
            Placement::Ignored { reason, note }
        }
        (None, Ok(route)) => Placement::Data(route),
        (None, Err(finding)) => Placement::Held(finding),
    }
}

/// Whether `include` and `exclude` reject a whole folder, going by the usual names of data files.
fn leaves_out_all(source: &Source, folder: &S3Path) -> bool {
    let names = ["part", "part.parquet", "part.orc", "part.avro", "part.csv", "part.json", "part.gz"];
    names.iter().all(|name| source.filter.rejection(&folder.join(name).key).is_some())
}

fn read_by_engines() -> Finding {
    let message = "The file is not registered, but if its folder is a table's or a partition's location, \
                   queries read it as data.";
    Finding::new(Code::READ_BY_ENGINES, message)
}
