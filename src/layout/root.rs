//! Chooses a key's root, and the template that describes its folders.

use super::{
    BillingPeriod, Role,
    folder::{directory, folders, key_value, starts_like, starts_partitions},
    keys::Partitioning,
    template::AppliedTemplate,
};
use crate::{
    config::{
        Folders, Root, Source,
        preset::{Layout, Preset, Repeats},
    },
    finding::{Code, Finding},
    model::S3Path,
};

/// Where a key's table starts, and how the folders below are to be read.
pub struct RootChoice {
    /// The offset in the key at which the root ends.
    pub root: usize,
    /// Whether the configuration or a preset set the root, rather than the folders' names.
    pub fixed_root: bool,
    pub reason: &'static str,
    /// Absent when the keys are to be inferred.
    pub applied: Option<(AppliedTemplate, Partitioning)>,
    pub preset: Option<&'static Preset>,
    pub repeats: Option<Repeats>,
}

impl RootChoice {
    fn inferred(root: usize, fixed_root: bool, reason: &'static str) -> Self {
        Self { root, fixed_root, reason, applied: None, preset: None, repeats: None }
    }

    fn has_member(&self) -> bool {
        self.applied.as_ref().is_some_and(|(_, partitioning)| partitioning.member.is_some())
    }

    fn by_template(
        key: &str,
        applied: AppliedTemplate,
        root: Option<usize>,
        min_root: usize,
    ) -> Option<Self> {
        let root = match root {
            Some(root) => root,
            None => applied.root(key)?.max(min_root),
        };
        let partitioning = applied.read(key, root)?;
        let choice = Self::inferred(root, true, "the source's `layout` describes the folders");
        Some(Self { applied: Some((applied, partitioning)), ..choice })
    }
}

pub fn choose(source: &Source, path: &S3Path) -> Result<RootChoice, Finding> {
    let (key, min_root) = (path.key.as_str(), source.mapping.min_root);
    let root = match source.mapping.root {
        Root::Inferred => None,
        Root::Prefix(offset) => Some(offset),
        Root::Level(level) => Some(root_at_level(key, level)?),
    };
    let from_preset = |preset: &'static Preset| {
        let is_refresh = || matches!(BillingPeriod::of(path), Some((_, Role::Refresh)));
        let mut layouts = preset.layouts.iter().filter(|layout| match layout.repeats {
            Some(Repeats::Refreshes) => is_refresh(),
            Some(Repeats::AcceptedRefreshes) => {
                source.accept.covers(Code::REPEATED_SNAPSHOTS) && is_refresh()
            }
            _ => true,
        });
        let choice = layouts.find_map(|layout| preset_layout(path, layout, root, min_root))?;
        Some(RootChoice { preset: Some(preset), ..choice })
    };
    match &source.mapping.folders {
        Folders::Layout { template, offset } => {
            // An inner source may set its own root below this layout's `{table}`. The layout then no longer applies.
            let below_root =
                |root| template.match_at(key, *offset).is_none_or(|found| found.root < Some(root));
            if template.has_root() && root.is_some_and(below_root) {
                return Ok(infer(key, root, min_root));
            }
            let start = root.filter(|_| !template.has_root()).unwrap_or(*offset);
            let applied = AppliedTemplate { template: template.clone(), start, table: None };
            RootChoice::by_template(key, applied, root, 0).ok_or_else(|| {
                mismatch(key.get(start..).unwrap_or(key), "the layout", &format!("{template}/"))
            })
        }
        Folders::Preset(preset) => from_preset(preset)
            .or_else(|| preset.infers.then(|| infer(key, root, min_root)))
            .ok_or_else(|| {
                let layouts = preset.layouts.iter().map(|layout| format!("{}/", layout.template));
                let mut layouts: Vec<_> = layouts.collect();
                layouts.dedup();
                mismatch(key, &format!("the {} preset's", preset.name), &layouts.join(" or "))
            }),
        Folders::Inferred => {
            // The preset was detected, not configured, so it does not fix the root: an existing table at
            // another level of these folders keeps its files.
            let automatic = Preset::automatic_for(key).find_map(from_preset);
            let automatic = automatic.map(|choice| RootChoice { fixed_root: root.is_some(), ..choice });
            Ok(automatic.unwrap_or_else(|| infer(key, root, min_root)))
        }
    }
}

fn preset_layout(
    path: &S3Path,
    layout: &'static Layout,
    root: Option<usize>,
    min_root: usize,
) -> Option<RootChoice> {
    let key = path.key.as_str();
    let at = |start| {
        let applied =
            AppliedTemplate { template: layout.template.clone(), start, table: layout.table.as_deref() };
        RootChoice::by_template(key, applied, root, min_root)
    };
    let choice = if !path.file_name().contains(&layout.file) {
        None
    } else if layout.is_anchored() {
        // A layout with no name for its table is recognised by its keys' shape alone. That is too little to
        // overrule a source whose root or prefix says otherwise.
        let fits_source = |start: &usize| {
            layout.table.is_some() || (root.unwrap_or(*start) == *start && *start >= min_root)
        };
        layout
            .anchor(key)
            .filter(fits_source)
            .and_then(at)
            .filter(|choice| root.is_none() || !choice.has_member())
    } else if layout.template.has_root() {
        folders(key, 0).find_map(|folder| at(folder.start))
    } else {
        at(root.unwrap_or_else(|| infer(key, None, min_root).root))
    };
    // If the layout gives neither the root nor the table's name, the root is still inferred.
    let fixed_root = root.is_some() || layout.template.has_root() || layout.table.is_some();
    Some(RootChoice {
        reason: "a preset describes the folders",
        fixed_root,
        repeats: layout.repeats,
        ..choice?
    })
}

fn infer(key: &str, root: Option<usize>, min_root: usize) -> RootChoice {
    if let Some(root) = root {
        return RootChoice::inferred(root, true, "the source's `table` or `table_level` sets the root");
    }
    // In `AWSLogs/123456789012/elb/…` the account's number looks like a partition, which would make one table
    // of every service's logs. So the root includes the service's folder.
    let service = below_log_account(key).and_then(|offset| folders(key, offset).next());
    let min_root = service.map_or(min_root, |service| service.end.max(min_root));
    match folders(key, min_root).find(|folder| starts_partitions(folder.name)) {
        Some(first) => {
            let reason = "the root ends before the first folder that is key=value, a number or a date";
            RootChoice::inferred(first.start, false, reason)
        }
        None => {
            let reason = "no folder is key=value, a number or a date, so the file's folder is the table";
            RootChoice::inferred(directory(key).len(), false, reason)
        }
    }
}

/// The offset that follows `AWSLogs/[organisation/]account/`.
fn below_log_account(key: &str) -> Option<usize> {
    let mut below = folders(key, 0).skip_while(|folder| folder.name != "AWSLogs").skip(1);
    let account = below.find(|folder| !folder.name.starts_with("o-"))?;
    let id = key_value(account.name).map_or(account.name, |(_, value)| value);
    starts_like(id, "############").then_some(account.end)
}

/// Why a key with no configured root can be in no table: one there would lie above all the others.
pub fn outside_tables(key: &str) -> Option<&'static str> {
    match directory(key).len() {
        0 => Some("at the bucket's root"),
        end => (below_log_account(key) == Some(end)).then_some("in no service's folder under AWSLogs"),
    }
}

fn root_at_level(key: &str, level: usize) -> Result<usize, Finding> {
    let mut ends = std::iter::once(0).chain(folders(key, 0).map(|folder| folder.end));
    ends.nth(level.saturating_sub(1)).ok_or_else(|| {
        let found = folders(key, 0).count() + 1;
        let message = format!(
            "The key {key:?} is in a folder of level {found}, above the tables at `table_level` {level}."
        );
        Finding::new(Code::LAYOUT_MISMATCH, message)
            .contrasting(format!("level {level}"), format!("level {found}"))
    })
}

fn mismatch(key: &str, whose: &str, templates: &str) -> Finding {
    Finding::new(Code::LAYOUT_MISMATCH, format!("The key {key:?} does not fit {whose} {templates}."))
        .contrasting(templates, key.escape_debug())
}
