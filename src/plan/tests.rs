//! The planner on its own: files in, a plan out.

use super::*;
use crate::{
    config::SchemaRule,
    format::{self, ReadHint, Reading, Sample},
    model::Column,
};

/// The table `t` with the key `p`, kept as a catalog would keep what each plan writes.
#[derive(Default)]
struct Catalog {
    source: Source,
    table: Option<Table>,
    partitions: HashMap<PartitionValues, Partition>,
    checked_changes: HashMap<PartitionValues, Vec<CheckedChange>>,
}

fn read(key: &str, text: &str) -> (S3Path, FileSchema) {
    let sample = Sample::whole(text.to_owned());
    match format::read(key, &sample, &Default::default(), &ReadHint::Nothing) {
        Reading::FileSchema(schema) => (S3Path::new("b", format!("t/p={key}")), schema),
        other => panic!("{key} has no schema: {other:?}"),
    }
}

impl Catalog {
    fn with(files: &[(&str, &str)]) -> Self {
        let mut catalog = Self::default();
        catalog.plan(files);
        catalog
    }

    /// Plans files such as `("1/a.csv", text)`, which lies in the partition `p=1`.
    fn plan(&mut self, files: &[(&str, &str)]) -> Plan {
        let keys = vec![Column::new("p", "string")];
        let skeleton = skeleton(TableId::new("d", "t"), &S3Path::new("b", "t/"), keys, None);
        let subject = match &self.table {
            Some(table) => Subject::Existing(table),
            None => Subject::New { skeleton: &skeleton, format: None },
        };
        let state = CatalogState {
            partitions: self.partitions.clone(),
            checked_changes: self.checked_changes.clone(),
            ..CatalogState::new(subject)
        };
        let sampled = files.iter().map(|(key, text)| {
            let (path, schema) = read(key, text);
            let values = vec![key.split_once('/').unwrap().0.to_owned()];
            (PartitionRef { values, location: path.parent().unwrap() }, path, schema)
        });
        let sampled: Vec<_> = sampled.collect();
        let source = &self.source;
        let files: Vec<_> = (sampled.iter())
            .map(|(partition_ref, path, schema)| File { path, partition_ref, content: Ok(schema), source })
            .collect();
        let plan = plan(&state, &files);
        self.table = plan.table.clone().or(self.table.take());
        for partition in plan.create.iter().chain(plan.update.iter().map(|(_, after)| after)) {
            self.partitions.insert(partition.values.clone(), partition.clone());
        }
        plan
    }

    fn columns(&self) -> String {
        spell(&self.table.as_ref().unwrap().descriptor.columns)
    }
}

fn spell(columns: &[Column]) -> String {
    columns.iter().map(|column| format!("{}:{}", column.name, column.ty)).collect::<Vec<_>>().join(" ")
}

/// Each decision as a word: a hold's first code, or the variant.
fn decisions(plan: &Plan) -> Vec<String> {
    let word = |decision: &Decision| match decision {
        Decision::Registered { .. } => "registered".to_owned(),
        Decision::Held(findings) => findings[0].code.to_string(),
        other => format!("{other:?}"),
    };
    plan.decisions.iter().map(word).collect()
}

#[test]
fn a_file_that_brings_nothing_new_writes_at_most_its_partition() {
    let mut catalog = Catalog::with(&[("1/a.json", r#"{"n":1}"#)]);
    let plan = catalog.plan(&[("1/b.json", r#"{"n":2}"#), ("2/a.json", r#"{"n":3}"#)]);
    assert_eq!(decisions(&plan), ["registered"; 2]);
    assert_eq!((plan.table, plan.cascade, plan.update), (None, false, Vec::new()));
    let created: Vec<_> = plan.create.iter().map(|partition| &partition.descriptor.location).collect();
    assert_eq!(created, ["s3://b/t/p=2/"]);
}

#[test]
fn only_a_change_that_old_partitions_misread_cascades() {
    let mut catalog = Catalog::with(&[("1/a.json", r#"{"n":1}"#)]);
    assert!(!catalog.plan(&[("2/a.json", r#"{"n":1,"s":"x"}"#)]).cascade);
    assert!(catalog.plan(&[("3/a.json", r#"{"n":1.5}"#)]).cascade);
    assert_eq!(catalog.columns(), "n:double s:string");
}

#[test]
fn a_held_file_leaves_no_trace_in_the_plan() {
    let mut catalog = Catalog::with(&[("1/a.json", r#"{"n":1}"#)]);
    let plan = catalog.plan(&[("2/a.json", r#"{"n":"x","new":1}"#)]);
    assert_eq!(decisions(&plan), ["type-conflict"]);
    assert_eq!((plan.table, plan.create), (None, Vec::new()));
}

#[test]
fn new_partitions_get_the_columns_that_the_last_file_leaves() {
    let plan = Catalog::default().plan(&[("1/a.json", r#"{"n":1}"#), ("2/a.json", r#"{"n":1.5}"#)]);
    let columns: Vec<_> = plan.create.iter().map(|partition| spell(&partition.descriptor.columns)).collect();
    assert_eq!(columns, ["n:double"; 2]);
}

#[test]
fn the_file_with_most_evidence_defines_a_new_table_and_decisions_keep_their_order() {
    let mut catalog = Catalog::default();
    let plan = catalog.plan(&[("1/a.csv", "n,m\n1,\n"), ("2/a.csv", "m,n\n1,2\n"), ("3/a.csv", "m,n\n3,\n")]);
    assert_eq!(decisions(&plan), ["columns-moved", "registered", "registered"]);
    assert_eq!(catalog.columns(), "m:bigint n:bigint");
}

#[test]
fn a_partition_changes_serde_only_once_its_files_are_known_to_survive() {
    let quoted = [("1/b.csv", "n,s\n2,\"Doe, J\"\n")];
    for (existing, decision) in [("n,s\n1,pipe\n", "registered"), ("n,s\n1,5\" pipe\n", "dialect-conflict")] {
        let mut catalog = Catalog::with(&[("1/a.csv", existing)]);
        let plan = catalog.plan(&quoted);
        assert_eq!(decisions(&plan), ["NeedsExistingFiles"]);
        for (values, change) in plan.unchecked {
            let (path, schema) = read("1/a.csv", existing);
            let misread = change.would_misread(&schema, &catalog.source).then_some(path);
            catalog.checked_changes.insert(values, vec![change.checked(misread)]);
        }
        let plan = catalog.plan(&quoted);
        assert_eq!(decisions(&plan), [decision]);
        let is_quoted = plan.update.iter().any(|(_, after)| after.descriptor.serde.ends_with("OpenCSVSerde"));
        assert_eq!(is_quoted, decision == "registered");
    }
}

#[test]
fn each_policy_allows_its_own_changes() {
    for (rule, expected, columns) in [
        (SchemaRule::Log, ["registered", "type-conflict", "type-conflict"], "n:bigint"),
        (SchemaRule::AddColumns, ["registered", "type-conflict", "type-conflict"], "n:bigint m:bigint"),
        (SchemaRule::Evolve, ["registered", "registered", "type-conflict"], "n:double m:bigint"),
        (SchemaRule::Update, ["registered"; 3], "n:string m:bigint"),
    ] {
        let mut catalog = Catalog::with(&[("1/a.json", r#"{"n":1}"#)]);
        catalog.source.on_schema_change = Some(rule);
        let files = [r#"{"n":1,"m":1}"#, r#"{"n":1.5}"#, r#"{"n":"x"}"#].map(|text| ("2/a.json", text));
        assert_eq!(decisions(&catalog.plan(&files)), expected, "{rule}");
        assert_eq!(catalog.columns(), columns, "{rule}");
    }
}
