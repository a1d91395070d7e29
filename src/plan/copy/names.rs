//! Finds the column for each field of a file. A new column gets the name that it would have in place, so that a
//! table keeps its columns through a switch.

use foldhash::{HashMap, HashSet};

use crate::{
    convert::ScannedField,
    hive::MAPPING,
    model::Table,
    plan::{
        compare::{is_declarable, positional_names},
        digest,
        rules::Owner,
        table_update::TableUpdate,
    },
    schema::{Field, names},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Match {
    /// The position of a column or a struct field.
    Existing(usize),
    New(String),
}

/// Records that a column holds this key, where its name does not say so. The Parquet SerDe ignores the parameter.
pub fn store_mapping(table: &mut Table, name: &str, key: &str) {
    table.descriptor.serde_parameters.insert(format!("{MAPPING}{name}"), key.to_owned());
}

/// For the cells of CSV and logs. `skipped` columns stand before the first one that the file has.
pub fn of_cells(update: &TableUpdate, fields: &[ScannedField], is_named: bool, skipped: usize) -> Vec<Match> {
    let columns = &update.columns;
    let is_key = |name: &str| is_partition_key(&update.table, name);
    let spelled = std::iter::repeat_n("", if is_named { 0 } else { skipped });
    let header = positional_names(
        spelled.chain(fields.iter().map(|field| if is_named { &field.name[..] } else { "" })),
        is_key,
    );
    let header = &header[header.len() - fields.len()..];
    let mut by_name: HashMap<_, _> =
        columns.iter().enumerate().rev().map(|(at, column)| (names::plain(&column.name), at)).collect();
    let found: Vec<_> = header.iter().map(|name| by_name.remove(name).filter(|_| is_named)).collect();
    let taken: HashSet<_> = found.iter().flatten().copied().collect();
    let declared: HashSet<_> = columns.iter().map(|column| column.name.to_lowercase()).collect();
    // Names that a person typed into a `CREATE TABLE` need not be those of any header.
    let named_by_hand = update.state.adopted && update.owner != Owner::Crawler;
    let by_position = |at: usize, name: &str| {
        let column = columns.get(at).filter(|_| !taken.contains(&at))?;
        let inferred = update.state.columns.get(at).filter(|_| update.state.columns.len() == columns.len());
        let was_renamed = inferred.is_some_and(|inferred| digest::is_named(inferred, name));
        let is_unnamed = !is_named || column.name == format!("col{at}");
        (is_unnamed || was_renamed || named_by_hand).then_some(at)
    };
    let matched = header.iter().zip(found).enumerate().map(|(at, (name, found))| {
        match found.or_else(|| by_position(at + skipped, name)) {
            Some(position) => Match::Existing(position),
            None => Match::New(names::unique(name.clone(), |name| declared.contains(name))),
        }
    });
    matched.collect()
}

/// Where some fields are, which decides the names that they can have.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub table: &'a Table,
    pub is_top_level: bool,
    /// Whether a name that Glue takes is kept, so that the file can be its own copy.
    pub keeps_names: bool,
}

/// For JSON keys and Parquet fields. No two get the same column: of `id` and `ID`, the second becomes `id_2`.
pub fn of_keys(place: Place, declared: &[Field], keys: &[&str]) -> Vec<Match> {
    let parameters = &place.table.descriptor.serde_parameters;
    let mapping = |name: &str| parameters.get(&format!("{MAPPING}{name}")).map(String::as_str);
    let lower: Vec<_> = declared.iter().map(|field| names::lower(&field.name)).collect();
    let by_name: HashMap<&str, usize> = lower.iter().map(|name| &**name).zip(0..).collect();
    let by_key: HashMap<&str, usize> =
        lower.iter().map(|name| mapping(name).unwrap_or(name)).zip(0..).collect();
    let own_name = |key: &str| match names::lower(key) {
        name if place.keeps_names && is_declarable(&name, place.is_top_level) => name.into_owned(),
        _ => Some(names::plain(key))
            .filter(|name| is_declarable(name, place.is_top_level))
            .unwrap_or_else(|| "field".to_owned()),
    };
    let is_reserved = |name: &str| place.is_top_level && is_partition_key(place.table, name);

    // The better a key fits a name, the earlier it chooses, whatever stands before it in the file.
    let mut chosen: Vec<Option<String>> = vec![None; keys.len()];
    let mut taken = HashSet::default();
    let existing = |key: &str| by_key.get(key).map(|at| lower[*at].to_string());
    let rounds =
        [&existing as &dyn Fn(&str) -> Option<String>, &|key| existing(&names::lower(key)), &|key| {
            Some(own_name(key)).filter(|name| name == key && !by_name.contains_key(key) && !is_reserved(key))
        }];
    for round in rounds {
        for (name, key) in chosen.iter_mut().zip(keys).filter(|(name, _)| name.is_none()) {
            *name = round(key).filter(|name| taken.insert(name.clone()));
        }
    }
    let mut counts: HashMap<String, usize> = HashMap::default();
    let mut next_free = |key: &str| {
        let base = own_name(key);
        let count = counts.entry(base.clone()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { base.clone() } else { format!("{base}_{count}") };
            let holds_another_key = by_name.contains_key(name.as_str())
                && (*count > 1 || base == "field")
                && mapping(&name).is_some();
            if !is_reserved(&name) && !holds_another_key && taken.insert(name.clone()) {
                return name;
            }
        }
    };
    let names = chosen.into_iter().zip(keys).map(|(name, key)| name.unwrap_or_else(|| next_free(key)));
    names.map(|name| by_name.get(name.as_str()).map_or(Match::New(name), |at| Match::Existing(*at))).collect()
}

/// Whether a later file that has only this key could not tell its column from the name.
pub fn needs_mapping(name: &str, key: &str) -> bool {
    name != names::lower(key) && name != names::plain(key)
}

pub fn is_partition_key(table: &Table, name: &str) -> bool {
    table.partition_keys.iter().any(|key| key.name.eq_ignore_ascii_case(name))
}
