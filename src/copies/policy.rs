//! Which files go to the worker, and which tables are switched to copies without a person asking.

use super::state::{has_copies, is_automatic, root_of};
use crate::{
    config::{CheckMode, Config, ConflictRule, ReadFrom, Source},
    finding::{Code, Finding},
    hive::open_format,
    model::{Table, TableId},
    plan::{Decision, Plan, state::RECORD_KEY},
    report::{Checked, Outcome, Verdict},
};

/// Notes that mean that engines read rows which are not data, or cannot see data that is there.
const MISREAD_NOTES: [Code; 2] = [Code::BLANK_LINES, Code::COLUMN_LEFT_OUT];
/// Notes that mean that numbers would be text, or that Athena could not query the table at all.
const BETTER_AS_COPY_NOTES: [Code; 3] =
    [Code::NUMBERS_AS_TEXT, Code::FORMATTED_NUMBER, Code::NO_ATHENA_READER];
/// Holds that are about the key, the catalog or our own limits. Queries do not misread such a file.
const NOT_ABOUT_CONTENT: [Code; 11] = [
    Code::KEY_MISMATCH,
    Code::BAD_PARTITION_VALUE,
    Code::LOCATION_CONFLICT,
    Code::STALE_PARTITION,
    Code::TABLE_OVERLAP,
    Code::TOO_MANY_TABLES,
    Code::HUDI_TABLE,
    Code::CATALOG_REFUSED,
    Code::NO_COLUMNS,
    Code::UNCHECKED_PATTERN,
    Code::TOO_LARGE,
];

/// What [`work_for`] needs to know about an object's table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CopyStatus {
    /// The table is read from copies, or is being switched to them.
    pub has_copies: bool,
    is_ours: bool,
    is_automatic: bool,
    lake_formation: bool,
    can_switch: bool,
}

/// What remains to be done for an object after its sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Read the rest of it.
    Check,
    /// Write or delete its copy.
    Copy,
    /// Switch its table to copies, and then copy it.
    Switch,
    /// It has no rows to offer, but may be part of a delivery that is not finished. If it is still there in 15
    /// minutes, switch its table, so that queries no longer see it.
    LookAgain,
}

impl CopyStatus {
    pub fn of(table: &Table) -> Self {
        Self {
            has_copies: has_copies(table),
            is_ours: table.parameters.contains_key(RECORD_KEY),
            is_automatic: is_automatic(table),
            lake_formation: table.lake_formation,
            can_switch: structural_obstacle(table).is_none(),
        }
    }

    /// An upgrade, or a new `copies` setting, never moves a table that people already query.
    pub fn switches_automatically(self, config: &Config, source: &Source) -> bool {
        let was_asked = self.is_automatic || source.read_from.is_some();
        allows_copies(config, source) && self.is_ours && was_asked && self.can_switch && !self.lake_formation
    }
}

fn allows_copies(config: &Config, source: &Source) -> bool {
    match source.read_from {
        _ if config.copies.is_none() => false,
        Some(ReadFrom::Originals) => false,
        Some(ReadFrom::Copies) => true,
        // The owner has chosen another answer to files that do not fit.
        None | Some(ReadFrom::Auto) => source.on_conflict != ConflictRule::Split,
    }
}

/// Why no switch may touch this table, going by its definition alone.
pub fn structural_obstacle(table: &Table) -> Option<&'static str> {
    let is_projected =
        table.parameters.get("projection.enabled").is_some_and(|on| on.eq_ignore_ascii_case("true"));
    if open_format(table).is_some() {
        Some("it is an Iceberg, Delta or Hudi table")
    } else if root_of(table).is_none() {
        Some("it has no location in S3")
    } else if is_projected {
        Some("it uses partition projection")
    } else if crate::hive::has_symlinks(&table.descriptor) {
        Some("it is read through symlinks")
    } else if crate::plan::table_layout::follows_manifest(table) {
        Some("its partitions follow the refreshes of a cost report")
    } else if table.bucketed {
        Some("it is bucketed")
    } else {
        None
    }
}

pub fn work_for(config: &Config, source: &Source, table: CopyStatus, outcome: &Outcome) -> Option<Work> {
    let may_switch = table.switches_automatically(config, source);
    match (outcome.verdict, outcome.findings.first()) {
        (Verdict::Retry, _) => None,
        (Verdict::Held, Some(cause)) if NOT_ABOUT_CONTENT.contains(&cause.code) => None,
        _ if table.has_copies => Some(Work::Copy),
        (Verdict::Held, Some(cause)) if may_switch && cause.code.cured_by_copy() => Some(Work::Switch),
        (Verdict::Held, _) if may_switch => Some(Work::LookAgain),
        (Verdict::Registered, _) if may_switch && wants_copy(source, &outcome.findings, false) => {
            Some(Work::Switch)
        }
        (Verdict::Registered, _)
            if outcome.checked == Some(Checked::Sample) && source.check == CheckMode::Whole =>
        {
            Some(Work::Check)
        }
        _ => None,
    }
}

/// Whether a table that does not exist yet is better read from copies, given its plan for reading in place.
pub fn starts_as_copies(config: &Config, source: &Source, plan: &Plan) -> bool {
    let is_registered = |decision: &Decision| matches!(decision, Decision::Registered { .. });
    let is_asked = source.read_from == Some(ReadFrom::Copies) && plan.decisions.iter().any(is_registered);
    // A copy has a date type for spellings that no SerDe reads.
    let has_text_dates = |decision: &Decision| matches!(decision, Decision::Registered { notes, .. } if notes.iter().any(|note| note.code == Code::DATE_AS_TEXT));
    let wants_dates = source.infer_dates && plan.decisions.iter().any(has_text_dates);
    allows_copies(config, source) && (is_asked || wants_dates || is_better_copied(plan, true))
}

/// Whether queries would read copies of a plan's files better than the files themselves.
pub fn is_better_copied(plan: &Plan, is_new_table: bool) -> bool {
    let needs_copy = |decision: &Decision| match decision {
        Decision::Registered { notes, .. } => notes.iter().any(|note| calls_for_a_copy(note, is_new_table)),
        Decision::Held(findings) => {
            findings.first().is_some_and(|cause| calls_for_a_copy(cause, is_new_table))
        }
        _ => false,
    };
    // Trino reads every column of an OpenCSVSerde table as text, whatever the catalog says.
    let quotes_numbers = plan.table.as_ref().is_some_and(|table| {
        table.descriptor.serde.ends_with("OpenCSVSerde")
            && table.descriptor.columns.iter().any(|column| column.ty != "string")
    });
    (is_new_table && quotes_numbers) || plan.decisions.iter().any(needs_copy)
}

fn wants_copy(source: &Source, notes: &[Finding], is_new_table: bool) -> bool {
    source.read_from == Some(ReadFrom::Copies)
        || notes.iter().any(|note| calls_for_a_copy(note, is_new_table))
}

/// Whether a file with this finding is better read from a copy. An existing table is not moved for its types alone.
pub fn calls_for_a_copy(finding: &Finding, is_new_table: bool) -> bool {
    if finding.holds() {
        return finding.code.cured_by_copy();
    }
    MISREAD_NOTES.contains(&finding.code) || (is_new_table && BETTER_AS_COPY_NOTES.contains(&finding.code))
}

/// Whether this table, or with `None` a new one, gets copies as soon as a file calls for them.
pub fn may_switch_unasked(config: &Config, source: &Source, table: Option<&Table>) -> bool {
    table.map_or(allows_copies(config, source), |table| {
        CopyStatus::of(table).switches_automatically(config, source)
    })
}

/// What to add to the fix of a hold that a copy would cure, when none is made.
pub fn advice(config: &Config, source: &Source, table: Option<(&TableId, CopyStatus)>) -> Option<String> {
    match table {
        _ if source.read_from == Some(ReadFrom::Originals) => None,
        Some((_, status)) if !status.can_switch => None,
        _ if config.copies.is_none() => {
            Some("Or set `copies`, and the file is read from a clean copy.".to_owned())
        }
        Some((id, _)) => {
            Some(format!("Or run `registrar switch {id} copies`, and the file is read from a clean copy."))
        }
        None => None,
    }
}
