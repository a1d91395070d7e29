//! Takes a table's files one by one. A file that is held leaves no trace in the plan.

use std::{borrow::Cow, collections::BTreeSet};

use indexmap::IndexMap;

use super::{
    CatalogState, Decision, File, Plan, Subject,
    draft::Draft,
    judge::judge,
    mend::Staleness,
    serve::{Demand, format_conflict},
    slot::{self, Fit, Occupancy},
    table_layout,
};
use crate::{
    config::{ConflictRule, SchemaRule},
    finding::{Code, Finding},
    format::{FileFormat, FileSchema},
    hive::{CsvSerDe, SerDe},
    layout::PartitionRef,
    model::{Format, Partition, S3Path},
};

pub struct Planner<'a> {
    catalogued: &'a CatalogState<'a>,
    /// Absent until a file defines a new table.
    draft: Option<Draft>,
    has_evolved: bool,
    slots: IndexMap<&'a [String], SlotState<'a>>,
}

struct SlotState<'a> {
    partition: Partition,
    changed: bool,

    admitted: Vec<(&'a S3Path, &'a FileSchema)>,
}

impl<'a> Planner<'a> {
    pub fn new(catalogued: &'a CatalogState<'a>) -> Self {
        let draft = catalogued.subject.existing().map(|table| {
            let mut draft = Draft::of(table);
            catalogued.type_overrides.into_iter().for_each(|source| draft.apply_type_overrides(source));
            draft
        });
        Self { catalogued, draft, has_evolved: false, slots: IndexMap::new() }
    }

    pub fn admit(&mut self, file: &File<'a>) -> Decision {
        if let Some(finding) = self.misplaced(file) {
            return Decision::Held(vec![finding]);
        }
        match (file.content, &self.draft, self.catalogued.subject) {
            (_, Some(Draft { reader: SerDe::Other(class), .. }), _) => {
                let message = format!("The table is read by {class:?}, so the file was not checked.");
                self.admit_unchecked(file, Finding::new(Code::UNKNOWN_SERDE, message))
            }
            (Err(finding), Some(_), _) if file.source.accept.covers(finding.code) => {
                self.admit_unchecked(file, finding.clone().into_note())
            }
            (Err(finding), ..) => Decision::Held(vec![finding.clone()]),
            (Ok(shape), None, _)
                if table_layout::has_no_rows(shape) && !shape.findings.iter().any(Finding::holds) =>
            {
                Decision::NoRows
            }
            (Ok(shape), None, Subject::New { format: Some(format), .. })
                if shape.file_format.format() != format =>
            {
                let found = shape.file_format.format();
                let message = format!("Most files of the table are {format}, and this one is {found}.");
                self.other_format(
                    file,
                    found,
                    Finding::new(Code::FORMAT_CONFLICT, message).contrasting(format, found),
                )
            }
            (Ok(shape), Some(draft), _) if !draft.reader.is_for(&shape.file_format) => {
                let finding = format_conflict(&draft.reader, &shape.file_format, "table");
                match draft.reader.format() == Some(shape.file_format.format()) {
                    true => Decision::Held(vec![finding]),
                    false => self.other_format(file, shape.file_format.format(), finding),
                }
            }
            (Ok(shape), ..) => self.admit_shape(file, shape),
        }
    }

    fn admit_shape(&mut self, file: &File<'a>, shape: &'a FileSchema) -> Decision {
        let blank;
        let current = match &self.draft {
            Some(draft) => draft,
            None => {
                blank = Draft::blank(self.catalogued.subject.table(), shape, file.source);
                &blank
            }
        };
        let mut rules = current.rules(file.source);
        // A header alone would make each new column a string for good.
        if table_layout::has_no_rows(shape) {
            rules.schema = SchemaRule::Log;
        }
        let (evolved, comparison) =
            current.absorb(shape, self.dialect(current, file.partition_ref, shape).as_ref(), rules);
        let draft = evolved.as_ref().unwrap_or(current);
        let (mut notes, excused) = judge(draft, shape, comparison.findings, file.source);
        if notes.iter().any(Finding::holds) {
            notes.retain(Finding::holds);
            return Decision::Held(notes);
        }

        let demand = Demand {
            shape,
            rules: draft.rules(file.source),
            undeclared: comparison.undeclared,
            excused: &excused,
        };
        let changed = match self.fit(draft, file.partition_ref, demand, &comparison.null_typed) {
            Fit::AsItIs => None,
            Fit::Changed(partition) => Some(*partition),
            Fit::NeedsExistingFiles => return Decision::NeedsExistingFiles,
            Fit::Refused(finding) if !file.source.accept.covers(finding.code) => {
                return Decision::Held(vec![finding]);
            }
            Fit::Refused(finding) => {
                notes.insert(0, finding.into_note());
                None
            }
        };
        let shapes_partition = changed.is_some();
        let mut shapes_table =
            evolved.is_some() || (shapes_partition && file.partition_ref.values.is_empty());
        self.take(file, shape, evolved, changed);
        if let (Some(draft), Some(state)) = (&mut self.draft, self.slots.get(&file.partition_ref.values[..]))
            && shapes_partition
            && rules.may_append()
        {
            shapes_table |= draft.note_dialect_of(&state.partition);
        }
        Decision::Registered { notes, shapes_table, shapes_partition }
    }

    fn fit(
        &self,
        draft: &Draft,
        partition_ref: &PartitionRef,
        demand: Demand,
        null_typed: &BTreeSet<String>,
    ) -> Fit {
        let state = self.slots.get(&partition_ref.values[..]);
        let planned =
            state.filter(|_| !partition_ref.values.is_empty()).map(|state| Cow::Borrowed(&state.partition));
        let partition = planned.unwrap_or_else(|| Cow::Owned(self.starting_partition(draft, partition_ref)));
        let place = Occupancy {
            partition: &partition,
            registered: self.catalogued.has(&partition_ref.values),
            admitted: state.map_or(&[], |state| &state.admitted),
            existing_files: self.catalogued.existing_files.get(&partition_ref.values).map(Vec::as_slice),
            lag: self.lag(draft, &partition),
        };
        slot::fit(draft, &place, demand, null_typed)
    }

    /// Keeps what an admitted file changed.
    fn take(
        &mut self,
        file: &File<'a>,
        shape: &'a FileSchema,
        evolved: Option<Draft>,
        changed: Option<Partition>,
    ) {
        if let Some(mut evolved) = evolved {
            evolved.blame_nulls_on(file.path, self.draft.as_ref());
            (self.draft, self.has_evolved) = (Some(evolved), true);
        }
        // An unpartitioned table is its own partition.
        if let (Some(partition), Some(draft), true) =
            (&changed, &mut self.draft, file.partition_ref.values.is_empty())
        {
            draft.reader = draft.reader_of(partition);
            draft.reader.install_in_table(&mut draft.table);
        }
        if let Some(state) = self.occupy(file.partition_ref) {
            state.admitted.push((file.path, shape));
            if let Some(partition) = changed {
                (state.partition, state.changed) = (partition, true);
            }
        }
    }

    fn admit_unchecked(&mut self, file: &File<'a>, note: Finding) -> Decision {
        self.occupy(file.partition_ref);
        Decision::Registered { notes: vec![note], shapes_table: false, shapes_partition: false }
    }

    fn occupy(&mut self, partition_ref: &'a PartitionRef) -> Option<&mut SlotState<'a>> {
        if !self.slots.contains_key(&partition_ref.values[..]) {
            let partition = self.starting_partition(self.draft.as_ref()?, partition_ref);
            let changed = self.catalogued.vacated.contains(&partition_ref.values);
            self.slots.insert(&partition_ref.values, SlotState { partition, changed, admitted: Vec::new() });
        }
        self.slots.get_mut(&partition_ref.values[..])
    }

    fn starting_partition(&self, draft: &Draft, partition_ref: &PartitionRef) -> Partition {
        let Some(mut partition) = self.catalogued.partitions.get(&partition_ref.values).cloned() else {
            return draft.inherited(partition_ref);
        };
        if self.catalogued.vacated.contains(&partition_ref.values) {
            partition.descriptor.location = partition_ref.location.to_string();
        }
        partition
    }

    fn lag(&self, draft: &Draft, partition: &Partition) -> Staleness {
        let (own, table) = (&partition.descriptor, &draft.table.descriptor);
        // Equality of shared lists costs nothing, where `starts_with` would compare every column.
        if (table.columns == own.columns || table.columns.starts_with(&own.columns))
            && own.serde_parameters == table.serde_parameters
            && partition.parameters.is_empty()
        {
            return Staleness::None;
        }
        // A partition that is only behind is rewritten when a file needs it, so a repeated event writes nothing.
        Some(draft.mended(partition).1)
            .filter(|&lag| lag == Staleness::Stale || self.catalogued.force_sync)
            .unwrap_or(Staleness::None)
    }

    /// The CSV reader that the file's partition has or would get, which limits the types that it can hold.
    fn dialect(&self, draft: &Draft, partition_ref: &PartitionRef, shape: &FileSchema) -> Option<SerDe> {
        let (SerDe::Csv(table), FileFormat::Csv(file)) = (&draft.reader, &shape.file_format) else {
            return None;
        };
        let partition = self
            .slots
            .get(&partition_ref.values[..])
            .map(|state| &state.partition)
            .or(self.catalogued.partitions.get(&partition_ref.values));
        let current = match partition.map(|partition| draft.reader_of(partition)) {
            Some(SerDe::Csv(own)) => own,
            _ => table.clone(),
        };
        let reader = if current.splits(file).is_ok() { current } else { table.adapted_to(file) };
        Some(SerDe::Csv(CsvSerDe { lenient: true, ..reader }))
    }

    fn misplaced(&self, file: &File) -> Option<Finding> {
        let values = &file.partition_ref.values;
        if let Some(sibling) =
            self.catalogued.in_siblings.get(values).filter(|_| !self.catalogued.has(values))
        {
            let other = file.content.is_ok_and(|shape| {
                self.draft
                    .as_ref()
                    .is_some_and(|draft| draft.reader.format() != Some(shape.file_format.format()))
            });
            let message = format!("The partition holds another format and is registered in {sibling}.");
            let finding = Finding::new(Code::FORMAT_CONFLICT, message)
                .with_fix("Move the file to a partition of its own format.");
            return (!other).then_some(finding);
        }
        let planned = self.slots.get(&values[..]).map(|state| &state.partition);
        let registered =
            || self.catalogued.partitions.get(values).filter(|_| !self.catalogued.vacated.contains(values));
        let descriptor = &planned.or_else(registered)?.descriptor;
        if descriptor.folder().is_some_and(|folder| file.path.below(&folder).is_some()) {
            return None;
        }
        let message = format!(
            "The partition is registered at {:?}, so queries do not see this file.",
            descriptor.location
        );
        Some(
            Finding::new(Code::LOCATION_CONFLICT, message)
                .contrasting(&descriptor.location, &file.partition_ref.location),
        )
    }

    fn other_format(&self, file: &File, format: Format, conflict: Finding) -> Decision {
        let values = &file.partition_ref.values;
        let is_free =
            !values.is_empty() && !self.catalogued.has(values) && !self.slots.contains_key(&values[..]);
        match file.source.on_conflict {
            ConflictRule::Split if is_free => Decision::Split(format),
            ConflictRule::Split => Decision::Held(vec![
                conflict.with_fix("Move the file to a partition of its own; `split` cannot divide one."),
            ]),
            ConflictRule::Hold => Decision::Held(vec![conflict]),
        }
    }

    pub fn finish(self, decisions: Vec<Decision>) -> Plan {
        let mut plan = Plan { decisions, ..Plan::default() };
        let Some(draft) = self.draft.filter(|_| !self.slots.is_empty()) else { return plan };
        for state in self.slots.into_values().filter(|state| !state.partition.values.is_empty()) {
            let before = self.catalogued.partitions.get(&state.partition.values);
            let in_step = !state.changed && !self.has_evolved;
            let after = || if in_step { state.partition.clone() } else { draft.mended(&state.partition).0 };
            match before {
                None => plan.create.push(after()),
                Some(before) if state.changed => {
                    plan.update.extend(Some((before.clone(), after())).filter(|(a, b)| a != b))
                }
                Some(_) => {}
            }
        }
        let before = self.catalogued.subject.existing();
        plan.cascade = before.is_some_and(|before| draft.needs_cascade(before));
        plan.table = Some(draft.table).filter(|table| Some(table) != before);
        plan
    }
}
