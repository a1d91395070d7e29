//! What we may do to a table, given who made it and what the source says.

use super::state::InferenceState;
use crate::{
    config::{RegisterWith, SchemaRule, Source},
    model::Table,
};

/// Who made a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Owner {
    Ours,
    Crawler,
    Other,
}

impl Owner {
    pub fn of(table: &Table) -> Self {
        Self::given(InferenceState::read(table, &[]).as_ref(), table)
    }

    pub(super) fn given(state: Option<&InferenceState>, table: &Table) -> Self {
        match state {
            Some(_) => Self::Ours,
            // A newer release wrote a record that this one cannot read, so this one leaves the table alone.
            None if table.parameters.contains_key(super::state::RECORD_KEY) => Self::Other,
            None if table.parameters.contains_key("UPDATED_BY_CRAWLER") => Self::Crawler,
            None => Self::Other,
        }
    }
}

/// The policy for one table.
#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    pub source: &'a Source,
    pub owner: Owner,
    pub schema: SchemaRule,
    /// Whether partitions that exist may be rewritten, marked or dropped.
    pub may_update_partitions: bool,
}

impl<'a> Rules<'a> {
    pub fn of(table: &Table, source: &'a Source) -> Self {
        Self::given(Owner::of(table), table, source)
    }

    pub(super) fn given(owner: Owner, table: &Table, source: &'a Source) -> Self {
        let named = source.table.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&table.id.name));
        let changeable = owner != Owner::Other || named;
        let schema = match (source.on_schema_change, owner) {
            (Some(configured), _) if changeable => configured,
            (_, Owner::Ours) => SchemaRule::Evolve,
            (_, Owner::Crawler) => SchemaRule::AddColumns,
            (_, Owner::Other) => SchemaRule::Log,
        };
        let ddl_only = source.register_with == RegisterWith::Athena && schema == SchemaRule::Log;
        Self { source, owner, schema, may_update_partitions: changeable && !ddl_only }
    }

    pub fn may_append(&self) -> bool {
        self.schema != SchemaRule::Log
    }

    pub fn may_widen(&self) -> bool {
        matches!(self.schema, SchemaRule::Evolve | SchemaRule::Update)
    }

    /// Whether a text column may fall back to `string`, and a renamed header be taken.
    pub fn may_replace(&self) -> bool {
        self.schema == SchemaRule::Update
    }
}
