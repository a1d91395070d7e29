//! Plans a table's files one by one. A file that is held leaves no trace in the plan.

use std::borrow::Cow;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{
    CatalogState, Decision, DescriptorChange, File, PartitionValues, Plan, Subject,
    compare::{Evidence, map_paths},
    data_set::{self, Membership},
    descriptor::{AcceptedFile, Choice, PartitionContents, choose_descriptor, format_conflict},
    doubts, key_clash,
    merge::{Merged, accept_holds, file_findings, merge_schema},
    partition_sync::{Staleness, needs_cascade, sync_partition},
    properties, redefine,
    rules::Owner,
    state::InferenceState,
    table_layout::has_no_rows,
    table_update::TableUpdate,
    type_overrides,
};
use crate::{
    config::{ConflictRule, SchemaRule},
    finding::{Code, Finding},
    format::{FileFormat, FileSchema},
    hive::{CsvSerDe, SerDe},
    layout::PartitionRef,
    model::{Format, Partition, S3Path, Table},
};

pub struct Planner<'a> {
    catalog: &'a CatalogState<'a>,
    /// The table so far; `None` until a file defines a new table.
    update: Option<TableUpdate>,
    has_evolved: bool,
    /// For a new table: its name, location and keys.
    skeleton: Cow<'a, Table>,
    /// The paths where any file of the batch has a JSON map.
    map_paths: Vec<String>,
    /// The partitions of the files registered so far, by their values.
    partitions: IndexMap<&'a [String], PlannedPartition<'a>>,
    unchecked: HashMap<PartitionValues, DescriptorChange>,
}

struct PlannedPartition<'a> {
    partition: Partition,
    changed: bool,
    files: Vec<(&'a S3Path, &'a FileSchema)>,
}

impl<'a> Planner<'a> {
    pub fn new(catalog: &'a CatalogState<'a>, files: &[File]) -> Self {
        let mut update = catalog.subject.existing().map(TableUpdate::new);
        if let (Some(update), Some(source)) = (&mut update, catalog.type_overrides) {
            type_overrides::apply(update, source);
        }
        let schemas = || files.iter().filter_map(|file| Some((file, file.content.ok()?)));
        let mut skeleton = Cow::Borrowed(catalog.subject.table());
        // The tables of a split share their keys.
        if update.is_none() && InferenceState::split_from(&skeleton).is_none() {
            for (file, schema) in schemas() {
                let keys = key_clash::rename_invented_keys(&skeleton, file, data_set::field_names(schema));
                if keys != skeleton.partition_keys {
                    skeleton.to_mut().partition_keys = keys;
                }
            }
        }
        let map_paths = map_paths(schemas().map(|(_, schema)| schema));
        Self {
            catalog,
            update,
            has_evolved: false,
            skeleton,
            map_paths,
            partitions: IndexMap::new(),
            unchecked: HashMap::default(),
        }
    }

    pub fn decide(&mut self, file: &File<'a>) -> Decision {
        if let Some(finding) = self.misplaced(file) {
            return Decision::Held(vec![finding]);
        }
        match (file.content, &self.update, self.catalog.subject) {
            (_, Some(TableUpdate { serde: SerDe::Other(class), .. }), _) => {
                let message = format!("The table is read by {class:?}, so the file was not checked.");
                self.register_unchecked(file, Finding::new(Code::UNKNOWN_SERDE, message))
            }
            (Err(finding), Some(_), _) if file.source.accept.covers(finding.code) => {
                self.register_unchecked(file, finding.clone().into_note())
            }
            (Err(finding), ..) => Decision::Held(vec![finding.clone()]),
            (Ok(schema), None, _) if has_no_rows(schema) && !schema.findings.iter().any(Finding::holds) => {
                Decision::NoRows
            }
            (Ok(schema), None, Subject::New { format: Some(format), .. })
                if schema.file_format.format() != format =>
            {
                let found = schema.file_format.format();
                let message = format!("Most files of the table are {format}, and this one is {found}.");
                let conflict = Finding::new(Code::FORMAT_CONFLICT, message).contrasting(format, found);
                self.split_or_hold(file, found, conflict)
            }
            (Ok(schema), Some(update), _) if !update.serde.is_for(&schema.file_format) => {
                let conflict = format_conflict(&update.serde, &schema.file_format, "table");
                // Two logs with different patterns are one format, and a split has one table a format.
                if update.serde.format() == Some(schema.file_format.format()) {
                    return Decision::Held(vec![conflict]);
                }
                self.split_or_hold(file, schema.file_format.format(), conflict)
            }
            (Ok(schema), ..) => self.register(file, schema),
        }
    }

    /// Checks a file of the table's format, first against the table and then against its partition.
    fn register(&mut self, file: &File<'a>, schema: &'a FileSchema) -> Decision {
        let current = match &self.update {
            Some(update) => Cow::Borrowed(update),
            None => Cow::Owned(TableUpdate::blank(&self.skeleton, schema, file.source)),
        };
        let mut rules = current.rules(file.source);
        // A header without rows would make each new column a string for good.
        if has_no_rows(schema) {
            rules.schema = SchemaRule::Log;
        }
        let mut findings = Vec::new();
        match data_set::check(&current, file, schema, self.other_files(file.partition_ref)) {
            Membership::Same => {}
            Membership::NeedsExistingFiles => return Decision::NeedsExistingFiles,
            Membership::Another(finding) if file.source.accept.covers(finding.code) => findings.push(finding),
            Membership::Another(finding) => return Decision::Held(vec![finding]),
        }
        let clashes = key_clash::find(&current, file, schema);
        let evidence = Evidence { shadowed: &clashes.to_rename, map_paths: &self.map_paths };
        let dialect = self.csv_serde_for(&current, file.partition_ref, schema);
        let Merged { evolved, comparison } =
            merge_schema(&current, schema, dialect.as_ref(), rules, evidence);
        let evolved = properties::follow(&current, evolved, file, schema);
        let update = evolved.as_ref().unwrap_or(&current);
        findings.extend(file_findings(update, schema, comparison.findings));
        findings.extend(clashes.findings);
        findings.extend(doubts::find(&current, update, schema));
        let accepted_codes = accept_holds(&mut findings, file.source);
        if findings.iter().any(Finding::holds) {
            findings.retain(Finding::holds);
            return Decision::Held(findings);
        }
        if update.is_blank() {
            let message = "Partition keys aside, no column of the file has a value that gives it a type.";
            return Decision::Held(vec![Finding::new(Code::NO_COLUMNS, message)]);
        }

        let accepted = AcceptedFile {
            schema,
            rules: update.rules(file.source),
            undeclared: comparison.undeclared,
            accepted_codes: &accepted_codes,
            null_typed: &comparison.null_typed,
        };
        let changed = match self.choose_descriptor(update, file.partition_ref, accepted) {
            Choice::Unchanged => None,
            Choice::Changed(partition) => Some(*partition),
            Choice::NeedsExistingFiles(change) => {
                self.unchecked.entry(file.partition_ref.values.clone()).or_insert(*change);
                return Decision::NeedsExistingFiles;
            }
            Choice::Refused(finding) if file.source.accept.covers(finding.code) => {
                findings.insert(0, finding.into_note());
                None
            }
            Choice::Refused(finding) => return Decision::Held(vec![finding]),
        };

        let changes_partition = changed.is_some();
        let mut changes_table = evolved.is_some();
        if let Some(mut evolved) = evolved {
            evolved
                .state
                .remember_null_typed_file(file.path, self.update.as_ref().map(|before| &before.state));
            evolved.store_state();
            self.share_columns(&evolved);
            self.update = Some(evolved);
            self.has_evolved = true;
        }
        if let (Some(update), Some(partition)) = (&mut self.update, &changed) {
            if partition.values.is_empty() {
                update.set_serde(update.serde_of(partition));
                changes_table = true;
            } else if rules.may_append() {
                changes_table |= update.mark_quoted_partition(partition);
            }
        }
        if let Some(planned) = self.planned_partition(file.partition_ref) {
            planned.files.push((file.path, schema));
            if let Some(partition) = changed {
                planned.partition = partition;
                planned.changed = true;
            }
        }
        Decision::Registered { notes: findings, changes_table, changes_partition }
    }

    /// The other files of a partition; `None` if it is registered and they have not been sampled.
    fn other_files(
        &self,
        partition_ref: &PartitionRef,
    ) -> Option<impl Iterator<Item = (&S3Path, &FileSchema)>> {
        let values = &partition_ref.values;
        let existing = match self.catalog.existing_files.get(values) {
            None if self.catalog.has(values) => return None,
            existing => existing.into_iter().flatten().map(|(path, schema)| (path, schema)),
        };
        let planned =
            self.partitions.get(&values[..]).into_iter().flat_map(|planned| planned.files.iter().copied());
        Some(planned.chain(existing))
    }

    /// Hands the table's next columns to the new partitions that have its present ones. If 1,000 files each add a
    /// column, their partitions would otherwise keep 1,000 different lists in memory.
    fn share_columns(&mut self, next: &TableUpdate) {
        let Some(present) = &self.update else { return };
        let (present, next) = (&present.table.descriptor.columns, &next.table.descriptor.columns);
        if !next.starts_with(present) {
            return;
        }
        for (values, PlannedPartition { partition, .. }) in &mut self.partitions {
            let is_plain_and_new =
                partition.parameters.is_empty() && !self.catalog.partitions.contains_key(*values);
            if is_plain_and_new && partition.descriptor.columns == *present {
                partition.descriptor.columns.clone_from(next);
            }
        }
    }

    fn register_unchecked(&mut self, file: &File<'a>, note: Finding) -> Decision {
        self.planned_partition(file.partition_ref);
        Decision::Registered { notes: vec![note], changes_table: false, changes_partition: false }
    }

    fn choose_descriptor(
        &self,
        update: &TableUpdate,
        partition_ref: &PartitionRef,
        file: AcceptedFile,
    ) -> Choice {
        let values = &partition_ref.values;
        let planned = self.partitions.get(&values[..]);
        let partition = match planned {
            // An unpartitioned table's descriptor is always the table's latest.
            Some(planned) if !values.is_empty() => Cow::Borrowed(&planned.partition),
            _ => Cow::Owned(self.starting_partition(update, partition_ref)),
        };
        let contents = PartitionContents {
            partition: &partition,
            registered: self.catalog.has(values),
            staleness: self.staleness(update, &partition),
            planned_files: planned.map_or(&[], |planned| &planned.files),
            checked_changes: self.catalog.checked_changes.get(values).map_or(&[], Vec::as_slice),
        };
        choose_descriptor(update, &contents, file)
    }

    /// Adds the partition to the plan, unless it is there.
    fn planned_partition(&mut self, partition_ref: &'a PartitionRef) -> Option<&mut PlannedPartition<'a>> {
        let values = &partition_ref.values;
        if !self.partitions.contains_key(&values[..]) {
            let partition = self.starting_partition(self.update.as_ref()?, partition_ref);
            let changed = self.catalog.vacated.contains(values);
            self.partitions.insert(values, PlannedPartition { partition, changed, files: Vec::new() });
        }
        self.partitions.get_mut(&values[..])
    }

    /// The partition as the catalog has it, or else a new one.
    fn starting_partition(&self, update: &TableUpdate, partition_ref: &PartitionRef) -> Partition {
        let Some(mut partition) = self.catalog.partitions.get(&partition_ref.values).cloned() else {
            return update.new_partition(partition_ref);
        };
        if self.catalog.vacated.contains(&partition_ref.values) {
            partition.descriptor.location = partition_ref.location.to_string();
        }
        partition
    }

    /// The staleness that calls for a write whatever the file needs.
    fn staleness(&self, update: &TableUpdate, partition: &Partition) -> Staleness {
        let (own, table) = (&partition.descriptor, &update.table.descriptor);
        // `==` on two shared lists compares pointers, so it comes before `starts_with`.
        if (table.columns == own.columns || table.columns.starts_with(&own.columns))
            && own.serde_parameters == table.serde_parameters
            && partition.parameters.is_empty()
        {
            return Staleness::None;
        }
        match sync_partition(update, partition).1 {
            // It is rewritten only once a file needs that, so that a repeated event writes nothing.
            Staleness::Behind if !self.catalog.force_sync => Staleness::None,
            staleness => staleness,
        }
    }

    /// The SerDe that a CSV file's partition has or would get. It limits the file's types: OpenCSVSerde cannot
    /// read `2024-01-31` as a date, although the table's LazySimpleSerDe can.
    fn csv_serde_for(
        &self,
        update: &TableUpdate,
        partition_ref: &PartitionRef,
        schema: &FileSchema,
    ) -> Option<SerDe> {
        let (SerDe::Csv(table), FileFormat::Csv(dialect)) = (&update.serde, &schema.file_format) else {
            return None;
        };
        let planned = self.partitions.get(&partition_ref.values[..]).map(|planned| &planned.partition);
        let partition = planned.or(self.catalog.partitions.get(&partition_ref.values));
        let current = match partition.map(|partition| update.serde_of(partition)) {
            Some(SerDe::Csv(own)) => own,
            _ => table.clone(),
        };
        let serde = if current.splits(dialect).is_ok() { current } else { table.adapted_to(dialect) };
        Some(SerDe::Csv(CsvSerDe { lenient: true, ..serde }))
    }

    /// A hold, if the file's partition is registered in another table of a split or at another location.
    fn misplaced(&self, file: &File) -> Option<Finding> {
        let values = &file.partition_ref.values;
        if !self.catalog.has(values)
            && let Some(sibling) = self.catalog.in_siblings.get(values)
        {
            // A file in another format than this table's is on its way to a sibling, which judges it.
            if let (Ok(schema), Some(update)) = (file.content, &self.update)
                && update.serde.format() != Some(schema.file_format.format())
            {
                return None;
            }
            let message = format!("The partition holds another format and is registered in {sibling}.");
            let fix = "Move the file to a partition of its own format.";
            return Some(Finding::new(Code::FORMAT_CONFLICT, message).with_fix(fix));
        }
        let descriptor = match self.partitions.get(&values[..]) {
            Some(planned) => &planned.partition.descriptor,
            None if self.catalog.vacated.contains(values) => return None,
            None => &self.catalog.partitions.get(values)?.descriptor,
        };
        if descriptor.folder().is_some_and(|folder| file.path.below(&folder).is_some()) {
            return None;
        }
        let location = &descriptor.location;
        let message =
            format!("The partition is registered at {location:?}, so queries do not see this file.");
        Some(
            Finding::new(Code::LOCATION_CONFLICT, message)
                .contrasting(location, &file.partition_ref.location),
        )
    }

    /// Applies `on_conflict` to a file in another format than its table's.
    fn split_or_hold(&self, file: &File, format: Format, conflict: Finding) -> Decision {
        let values = &file.partition_ref.values;
        let is_new_partition =
            !values.is_empty() && !self.catalog.has(values) && !self.partitions.contains_key(&values[..]);
        match file.source.on_conflict {
            ConflictRule::Split if is_new_partition => Decision::Split(format),
            ConflictRule::Split => Decision::Held(vec![
                conflict.with_fix("Move the file to a partition of its own; `split` cannot divide one."),
            ]),
            ConflictRule::Hold if is_new_partition => Decision::Held(vec![conflict]),
            ConflictRule::Hold if values.is_empty() => Decision::Held(vec![conflict.with_fix("Move the file out of the table.")]),
            ConflictRule::Hold => Decision::Held(vec![conflict.with_fix(
                "Move the file out of the table. Or set `on_conflict = \"split\"` and move it to a partition of its own.",
            )]),
        }
    }

    pub fn finish(self, decisions: Vec<Decision>) -> Plan {
        let mut plan = Plan { decisions, unchecked: self.unchecked, ..Plan::default() };
        let Some(update) = self.update else { return plan };
        if update.owner == Owner::Ours && self.catalog.subject.existing().is_some() {
            redefine::suggest(&mut plan.decisions);
        }
        if self.partitions.is_empty() {
            return plan;
        }
        for PlannedPartition { mut partition, changed, .. } in self.partitions.into_values() {
            let before = self.catalog.partitions.get(&partition.values);
            if partition.values.is_empty() || (before.is_some() && !changed) {
                continue;
            }
            // A later file may have changed the table again.
            if changed || self.has_evolved {
                partition = sync_partition(&update, &partition).0;
            }
            match before {
                None => plan.create.push(partition),
                Some(before) if *before != partition => plan.update.push((before.clone(), partition)),
                Some(_) => {}
            }
        }
        let before = self.catalog.subject.existing();
        plan.cascade = before.is_some_and(|before| needs_cascade(&update, before));
        plan.table = (before != Some(&update.table)).then_some(update.table);
        plan
    }
}
