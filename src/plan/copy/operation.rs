//! DMS writes `I`, `U` or `D` before each row of a change, and by default nothing before the rows of a full load.
//! In a table of copies both have that column, and the full load's rows are inserts.

use crate::{
    config::Source,
    convert::Scan,
    finding::{Code, Finding},
    format::FileFormat,
    model::Column,
    plan::{
        compare::is_operation,
        edit::{Edit, Observation},
        rules::Owner,
        state::InferenceState,
        table_update::TableUpdate,
    },
    schema::{Field, Type, names},
};

const NAME: &str = "op";

#[derive(Default)]
pub struct Operation {
    /// The table's first column is the operation, and the file lacks it.
    pub is_filled: bool,
    /// The file has brought the column to a table of full loads.
    pub is_added: bool,
    pub note: Option<Finding>,
}

pub fn align(update: &mut TableUpdate, scan: &Scan, source: &Source) -> Operation {
    if !scan.schema().is_some_and(|schema| matches!(schema.file_format, FileFormat::Csv(_))) {
        return Operation::default();
    }
    let (is_named, widths) = (scan.is_named(), scan.fields.len().cmp(&update.columns.len()));
    let in_file = match is_named {
        true => scan.fields.iter().any(|field| names::plain(&field.name) == NAME),
        false => scan.fields.first().is_some_and(|field| is_operation(&field.ty)),
    };
    let is_first = in_file && scan.fields.first().is_some_and(|field| is_operation(&field.ty));
    let Some(first) = update.columns.first() else {
        if is_first {
            update.apply(vec![Edit::Remember(Observation::OperationColumn)]);
        }
        return Operation::default();
    };
    let in_table = first.ty.is_string() && (update.state.operation_column || first.name == NAME);
    if in_table && !in_file && (is_named || widths.is_lt()) {
        let message =
            "The file lacks the table's I/U/D column, as a full load of DMS does, so each row has \"I\".";
        let note = Finding::new(Code::OPERATION_COLUMN, message).with_fix("Nothing, if it is a full load.");
        return Operation { is_filled: true, is_added: false, note: Some(note.into_note()) };
    }
    let has_name = update.columns.iter().any(|column| column.name == NAME);
    if !is_first || in_table || !(if is_named { !has_name } else { widths.is_gt() }) {
        return Operation::default();
    }
    if update.owner != Owner::Ours || !update.rules(source).may_widen() || has_name {
        let message =
            "The file starts with an I/U/D column and the table does not, so every value would shift.";
        let hold = (!is_named).then(|| Finding::new(Code::OPERATION_COLUMN, message));
        return Operation { note: hold, ..Operation::default() };
    }
    put_operation_first(update);
    Operation { is_added: true, ..Operation::default() }
}

/// Gives the table the columns that it would have if a file of changes had come first.
fn put_operation_first(update: &mut TableUpdate) {
    let numbered = |position: usize| format!("col{position}");
    let is_numbered =
        |fields: &[Field]| fields.iter().enumerate().all(|(at, field)| field.name == numbered(at));
    let renumbers = is_numbered(&update.columns) && is_numbered(&update.state.columns);
    let mut table = update.table.clone();
    let mut state = update.state.clone();
    table.descriptor.columns.insert(0, Column::new(NAME, Type::String));
    state.columns.insert(0, Field::new(NAME, Type::String));
    if renumbers {
        // What is remembered of a column goes by its name. The rebuild reads every file, and learns it again.
        let InferenceState { columns, data_set, split_from, .. } = state;
        state = InferenceState::blank(split_from);
        (state.columns, state.data_set) = (columns, data_set);
        for (position, (column, field)) in
            table.descriptor.columns.iter_mut().zip(&mut state.columns).enumerate()
        {
            (column.name, field.name) = (numbered(position), numbered(position));
        }
    }
    state.operation_column = true;
    state.store(&mut table.parameters);
    *update = TableUpdate::new(&table);
}
