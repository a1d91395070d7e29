//! One round for one table's files: plan, write, and give the verdicts.

use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexMap;

use super::{
    batch::{Batch, Member},
    commit::{Target, Written},
    feed::Landed,
    register::Placed,
};
use crate::{
    error::Result,
    finding::{Code, Finding},
    format::ReadHint,
    model::Table,
    plan::{self, CatalogState, Decision, File, Plan},
    report::Checked,
};

/// Each reads up to 200 files, so the rest wait until these partitions have been written.
const PROBES_A_ROUND: usize = 8;
const ALREADY_VISIBLE: &str =
    " Its location is registered, so queries read the file until it is fixed or removed.";

/// Whether queries see a file that we refuse.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exposure {
    NoTable,
    Unregistered,
    Registered,
}

impl Batch<'_> {
    /// Returns the files that need another round.
    pub(super) async fn admit(
        &self,
        mut catalogued: CatalogState<'_>,
        target: Target<'_>,
        files: Vec<Placed>,
    ) -> Vec<Landed> {
        catalogued.force_sync = files.iter().any(|(file, _)| file.force_sync);
        let mut plan = match self.plan(&mut catalogued, &files).await {
            Ok(plan) => plan,
            Err(error) => return self.again_after(&error, files.into_iter().map(|(file, _)| file).collect()),
        };
        let written = self.commit(catalogued.subject, target, &mut plan, &files).await;
        let table = plan.table.as_ref().or(catalogued.subject.existing());
        let (mut again, mut split, mut doubted) = (Vec::new(), Vec::new(), Vec::new());
        let mut announces_table = matches!(target, Target::New { .. });
        for ((file, partition_ref), decision) in files.into_iter().zip(plan.decisions) {
            let (index, outcome) = (file.member.index, written.of(&partition_ref, &decision));
            let has_place = matches!(outcome, Written::Done | Written::Failed(_))
                && !matches!(decision, Decision::Split(_));
            if let Some(table) = table.filter(|_| has_place) {
                self.assign(index, table, Some(&partition_ref));
            }
            match (outcome, decision) {
                (Written::Again, _) => again.push(file),
                (Written::Unverified, _) => again.push(Landed { force_sync: true, ..file }),
                (Written::Failed(error), _) => self.fail(index, error),
                (Written::Refused(finding), _) => self.hold(index, vec![finding.clone()]),
                (_, Decision::Registered { notes, .. }) => {
                    self.welcome(&file, notes, std::mem::take(&mut announces_table))
                }
                (_, Decision::NoRows) => {
                    self.ignore(index, "the file has no rows, so it cannot define a table")
                }
                (_, Decision::Split(format)) => split.push((format, file)),
                (_, Decision::NeedsExistingFiles) => again.push(file),
                (_, Decision::Held(findings)) => match table.map(|table| second_opinion(&file, table)) {
                    None => self.refuse(&file.member, findings, Exposure::NoTable),
                    Some(Some(read_hint)) => doubted.push(self.resample(file, read_hint)),
                    Some(None)
                        if catalogued.has(&partition_ref.values) || written.has(&partition_ref.values) =>
                    {
                        self.refuse(&file.member, findings, Exposure::Registered)
                    }
                    Some(None) => self.refuse(&file.member, findings, Exposure::Unregistered),
                },
            }
        }
        again.extend(join_all(doubted).await.into_iter().flatten());
        again.extend(self.split(table.unwrap_or(catalogued.subject.table()), split).await);
        again
    }

    /// The first file of a new table also carries the notes about its layout.
    fn welcome(&self, file: &Landed, mut notes: Vec<Finding>, is_first: bool) {
        if is_first {
            notes.extend(file.member.route.notes.clone());
        }
        let unchecked = notes.iter().any(|note| note.code == Code::UNKNOWN_SERDE);
        let shape = file.content.as_ref().ok().filter(|_| !unchecked);
        self.accept(
            file.member.index,
            shape.map(|shape| if shape.whole { Checked::Whole } else { Checked::Sample }),
            notes,
        );
    }

    pub(super) fn refuse(&self, member: &Member, mut findings: Vec<Finding>, exposure: Exposure) {
        // A source or a preset that describes the folder has said that it is a table.
        let is_stray = exposure == Exposure::NoTable && !member.route.fixed_root && !member.route.fixed_keys;
        if let Some(cause) = findings.first_mut() {
            if is_stray && cause.code == Code::UNKNOWN_FORMAT {
                return self.ignore(
                    member.index,
                    format!("not a data file, and outside every table. {}", cause.message),
                );
            }
            if exposure == Exposure::Registered
                && ![Code::LOCATION_CONFLICT, Code::ARCHIVED_OBJECT].contains(&cause.code)
            {
                cause.message += ALREADY_VISIBLE;
            }
        }
        self.hold(member.index, findings);
    }

    /// Plans, and probes what the plan turns out to depend on.
    async fn plan(&self, catalogued: &mut CatalogState<'_>, placed: &[Placed]) -> Result<Plan> {
        let files: Vec<_> = (placed.iter())
            .map(|(file, partition_ref)| File {
                path: file.member.path(),
                partition_ref,
                content: file.content.as_ref(),
                source: &file.member.route.source,
            })
            .collect();
        self.find_in_siblings(catalogued, &files).await?;
        self.find_vacated(catalogued, &files).await?;
        loop {
            let plan = plan::plan(catalogued, &files);
            let unprobed = files
                .iter()
                .zip(&plan.decisions)
                .filter(|(_, decision)| **decision == Decision::NeedsExistingFiles);
            let mut unprobed: IndexMap<_, _> =
                unprobed.map(|(file, _)| (&file.partition_ref.values, file)).collect();
            unprobed.truncate(PROBES_A_ROUND.saturating_sub(catalogued.existing_files.len()));
            if unprobed.is_empty() {
                return Ok(plan);
            }
            let probes: Vec<_> =
                unprobed.values().map(|file| self.existing_files(catalogued, file)).collect();
            for (values, existing_files) in unprobed.keys().zip(join_all(probes).await) {
                catalogued.existing_files.insert((*values).clone(), existing_files?);
            }
        }
    }

    async fn resample(&self, mut file: Landed, read_hint: ReadHint) -> Option<Landed> {
        let sampled = self.registrar.sampler.sample(file.member.request(None), &read_hint).await;
        file.content = self.content(&file.member, sampled)?;
        file.read_hint = Some(Arc::new(read_hint));
        Some(file)
    }
}

/// What the table expects, if the file was read before that was settled and may look different under it.
fn second_opinion(file: &Landed, table: &Table) -> Option<ReadHint> {
    let used = file.read_hint.as_deref()?;
    let read_hint = plan::read_hint(table, &table.descriptor);
    let agrees = match (used, &read_hint) {
        (ReadHint::Csv { skip_lines: used, .. }, ReadHint::Csv { skip_lines, .. }) => used == skip_lines,
        _ => *used == read_hint || read_hint == ReadHint::Nothing,
    };
    (!agrees).then_some(read_hint)
}
