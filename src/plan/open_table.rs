//! Catalog entries for Iceberg, Delta and Hudi tables.

use super::{
    keep_comments,
    state::{Commit, InferenceState},
};
use crate::{
    format::open_table::OpenSchema,
    hive,
    model::{Column, OpenFormat, S3Path, Table},
};

const METADATA_LOCATION: &str = "metadata_location";

/// What an open table's log says now.
#[derive(Clone, Debug)]
pub struct Committed {
    pub commit: Commit,
    pub schema: OpenSchema,
}

/// A table of ours that was taken for a Hive table, declared as what it is. Engines then use the table's own
/// log or refuse the query; they no longer return old row versions.
pub fn corrected(table: &Table, format: OpenFormat) -> Table {
    let mut corrected = table.clone();
    hive::install_open(format, &mut corrected);
    InferenceState::default().store(&mut corrected.parameters);
    corrected
}

/// Our entry moved to a commit; `None` unless that is forward.
pub fn advanced(table: &Table, format: OpenFormat, committed: &Committed) -> Option<Table> {
    let current = InferenceState::of(table)?.commit;
    // Whoever else commits to an Iceberg table through the catalog owns its pointer from then on.
    let pointer =
        if format == OpenFormat::Iceberg { current.as_ref().map(|commit| &commit.file) } else { None };
    if table.parameters.get(METADATA_LOCATION) != pointer
        || current.as_ref().is_some_and(|current| current.version >= committed.commit.version)
    {
        return None;
    }
    let mut advanced = corrected(table, format);
    if format == OpenFormat::Iceberg {
        let previous =
            advanced.parameters.insert(METADATA_LOCATION.to_owned(), committed.commit.file.clone());
        advanced
            .parameters
            .extend(previous.map(|previous| ("previous_metadata_location".to_owned(), previous)));
    }
    let OpenSchema { columns, partitioned_by } = &committed.schema;
    let named = |name: &String| columns.iter().find(|column| column.name.eq_ignore_ascii_case(name));
    advanced.partition_keys =
        partitioned_by.iter().filter_map(named).map(|key| Column::new(&key.name, &key.ty)).collect();
    let is_key = |column: &&Column| partitioned_by.iter().any(|name| column.name.eq_ignore_ascii_case(name));
    let columns = columns.iter().filter(|column| !is_key(column)).cloned().collect();
    advanced.descriptor.columns = keep_comments(columns, &table.descriptor.columns).into();
    InferenceState::at_commit(committed.commit.clone()).store(&mut advanced.parameters);
    Some(advanced)
}

/// The version that `version-hint.text` names, and the metadata files that may hold it.
pub fn hinted(hint: &str) -> Option<(u64, Vec<String>)> {
    let hint = hint.trim();
    let digits: String = hint.trim_start_matches('v').chars().take_while(char::is_ascii_digit).collect();
    let names = match hint.parse::<u64>() {
        Ok(version) => vec![format!("v{version}.metadata.json"), format!("v{version}.gz.metadata.json")],
        Err(_) if hint.contains('/') => return None,
        Err(_) => vec![format!("{}.metadata.json", hint.trim_end_matches(".metadata.json"))],
    };
    Some((digits.parse().ok()?, names))
}

/// The version of a Delta commit, from its file's name.
pub fn delta_version(path: &S3Path) -> Option<u64> {
    let in_log = path.parent()?.key.ends_with("_delta_log/");
    path.file_name().strip_suffix(".json").filter(|stem| in_log && stem.len() == 20)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{model::TableId, plan::skeleton};

    fn at(version: u64) -> Committed {
        let schema = OpenSchema { columns: vec![Column::new("id", "bigint")], partitioned_by: Vec::new() };
        Committed {
            commit: Commit { version, file: format!("s3://b/t/metadata/v{version}.metadata.json") },
            schema,
        }
    }

    #[test]
    fn an_entry_only_moves_forward_and_only_while_it_is_ours() {
        let blank = skeleton(TableId::new("d", "t"), &S3Path::new("b", "t/"), Vec::new(), None);
        let mut table = advanced(&blank, OpenFormat::Iceberg, &at(2)).unwrap();
        assert_eq!(table.parameters[METADATA_LOCATION], at(2).commit.file);
        assert_eq!(
            [1, 2, 3].map(|version| advanced(&table, OpenFormat::Iceberg, &at(version)).is_some()),
            [false, false, true]
        );
        table
            .parameters
            .insert(METADATA_LOCATION.into(), "s3://b/t/metadata/00003-athena.metadata.json".into());
        assert_eq!(advanced(&table, OpenFormat::Iceberg, &at(9)), None);
    }

    #[test]
    fn hints_name_a_version_or_a_file() {
        assert_eq!(
            hinted("12\n").unwrap(),
            (12, vec!["v12.metadata.json".into(), "v12.gz.metadata.json".into()])
        );
        assert_eq!(hinted("00003-ab").unwrap(), (3, vec!["00003-ab.metadata.json".into()]));
        assert_eq!(hinted("v4.metadata.json").unwrap(), (4, vec!["v4.metadata.json".into()]));
        assert_eq!((hinted("latest"), hinted("1/../../x")), (None, None));
    }
}
