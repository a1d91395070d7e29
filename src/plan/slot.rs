//! Settles which descriptor a file's partition gets.

use std::collections::BTreeSet;

use super::{
    draft::Draft,
    mend::Staleness,
    serve::Demand,
    state::{self, EMPTY_SINCE_KEY},
};
use crate::{
    config::RegisterWith,
    finding::{Code, Finding},
    format::FileSchema,
    model::{Partition, S3Path},
};

/// A partition, or the whole of an unpartitioned table, and the files that depend on its descriptor.
pub struct Occupancy<'a> {
    pub partition: &'a Partition,
    /// Whether the catalog has it already.
    pub registered: bool,
    /// Files of this plan that were admitted to it.
    pub admitted: &'a [(&'a S3Path, &'a FileSchema)],
    /// Files found at the location; absent until it has been probed.
    pub existing_files: Option<&'a [(S3Path, FileSchema)]>,
    /// Whether it may have fallen behind the table.
    pub lag: Staleness,
}

pub enum Fit {
    AsItIs,
    Changed(Box<Partition>),
    NeedsExistingFiles,
    Refused(Finding),
}

pub fn fit(draft: &Draft, place: &Occupancy, demand: Demand, null_typed: &BTreeSet<String>) -> Fit {
    let rules = demand.rules;
    let is_table = draft.table.partition_keys.is_empty();
    let may_update_partitions = !place.registered || rules.may_update_partitions;
    let through_ddl = rules.source.register_with == RegisterWith::Athena && !is_table;
    let may_tailor =
        may_update_partitions && !through_ddl && (!is_table || !place.registered || rules.may_append());
    // A column that is still waiting for its type does no harm yet, so it is noted only where that is possible.
    let notes_nulls =
        |partition| is_table || !may_tailor || null_typed.is_subset(&state::null_typed(partition));

    let served = match place.lag {
        Staleness::Stale => Err(stale()),
        _ => draft.serves(place.partition, demand),
    };
    let wants_rewrite = may_update_partitions
        && (place.lag == Staleness::Behind || place.partition.parameters.contains_key(EMPTY_SINCE_KEY));
    if served.is_ok() && !wants_rewrite && (null_typed.is_empty() || notes_nulls(place.partition)) {
        return Fit::AsItIs;
    }
    if !may_update_partitions {
        return Fit::Refused(served.err().unwrap_or_else(stale));
    }

    let (mut mended, _) = draft.mended(place.partition);
    mended.parameters.remove(EMPTY_SINCE_KEY);
    let fault = match draft.serves(&mended, demand) {
        Ok(()) if notes_nulls(&mended) => return Fit::Changed(mended.into()),
        Ok(()) => stale(),
        Err(fault) => fault,
    };
    let suits = |candidate: &Partition| {
        (!is_table || state::null_typed(candidate).is_empty()) && draft.serves(candidate, demand).is_ok()
    };
    let Some(tailored) = draft.tailored(&mended, demand.shape, null_typed).into_iter().find(suits) else {
        return Fit::Refused(fault);
    };
    if !may_tailor {
        return Fit::Refused(if through_ddl { needs_own_descriptor(&fault) } else { fault });
    }
    if draft.reads_alike(&mended, &tailored) {
        return Fit::Changed(tailored.into());
    }
    let existing_files = place.existing_files.unwrap_or_default().iter().map(|(path, shape)| (path, shape));
    match place
        .admitted
        .iter()
        .copied()
        .chain(existing_files)
        .find(|(_, shape)| draft.harms(shape, &mended, &tailored, rules))
    {
        Some((harmed, _)) => Fit::Refused(blocked_by(fault, harmed)),
        None if place.registered && place.existing_files.is_none() => Fit::NeedsExistingFiles,
        None => Fit::Changed(tailored.into()),
    }
}

fn stale() -> Finding {
    Finding::new(Code::STALE_PARTITION, "The partition's columns do not agree with the table's.")
}

fn needs_own_descriptor(fault: &Finding) -> Finding {
    let mut finding = Finding::new(Code::NEEDS_OWN_DESCRIPTOR, &fault.message);
    (finding.column, finding.expected, finding.found) =
        (fault.column.clone(), fault.expected.clone(), fault.found.clone());
    finding
}

fn blocked_by(mut fault: Finding, harmed: &S3Path) -> Finding {
    if fault.code == Code::TYPE_CONFLICT && fault.expected.as_deref() == Some("int") {
        let column = fault.column.clone().unwrap_or_default();
        let message =
            format!("The partition declares {column:?} as int, for files that store it with the null type.");
        fault = Finding::new(Code::NULL_TYPED_COLUMN, message)
            .in_column(column)
            .contrasting("null", fault.found.as_deref().unwrap_or_default());
    }
    fault.message +=
        &format!(" A descriptor for this file would misread {:?} beside it.", harmed.file_name());
    fault
}
