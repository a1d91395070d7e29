//! A bucket in memory, a catalog, and a registrar over both.

use std::sync::Arc;

use bytes::Bytes;
use partition_registrar::{
    catalog::{Catalog, Sqlite},
    config::Config,
    finding::Finding,
    model::{Column, ObjectEvent, Partition, S3Path, Table, TableId},
    pipeline::{Registrar, Services},
    report::{Outcome, Report, Verdict},
    store::Memory,
};

pub fn path(key: &str) -> S3Path {
    S3Path::new("b", key)
}

pub fn id(name: &str) -> TableId {
    TableId::new("db", name)
}

/// One source for the whole bucket, with these settings.
pub fn config(settings: &str) -> Config {
    Config::parse(&format!("[[source]]\nprefix = \"s3://b/\"\n{settings}"), Some("db")).unwrap()
}

/// `a:bigint b:string`
pub fn spell(columns: &[Column]) -> String {
    columns.iter().map(|column| format!("{}:{}", column.name, column.ty)).collect::<Vec<_>>().join(" ")
}

pub struct Lake {
    pub bucket: Arc<Memory>,
    pub catalog: Arc<dyn Catalog>,
    pub registrar: Registrar,
}

impl Lake {
    pub fn new(settings: &str) -> Self {
        let (bucket, catalog) = (Arc::<Memory>::default(), Arc::new(Sqlite::in_memory().unwrap()));
        Self {
            registrar: Registrar::new(config(settings), Services::new(bucket.clone(), catalog.clone())),
            bucket,
            catalog,
        }
    }

    /// A new deployment over the same lake.
    pub fn configure(&mut self, settings: &str) {
        self.registrar = Registrar::new(config(settings), self.registrar.services().clone());
    }

    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) -> ObjectEvent {
        self.bucket.insert(path(key), Bytes::copy_from_slice(content.as_ref()));
        ObjectEvent::created(path(key), Some(content.as_ref().len() as u64))
    }

    pub fn delete(&self, key: &str) -> ObjectEvent {
        self.bucket.remove(&path(key));
        ObjectEvent::removed(path(key))
    }

    pub async fn process(&self, events: impl IntoIterator<Item = ObjectEvent>) -> Report {
        self.registrar.process(events.into_iter().collect(), None).await
    }

    pub async fn land(&self, key: &str, content: impl AsRef<[u8]>) -> Outcome {
        self.process([self.put(key, content)]).await.outcomes.remove(0)
    }

    /// Lands a file that must be registered, and that must write nothing the second time. Returns its notes' codes.
    pub async fn registers(&self, key: &str, content: impl AsRef<[u8]>) -> Vec<&'static str> {
        let outcome = self.land(key, content).await;
        assert_eq!(outcome.verdict, Verdict::Registered, "{outcome:?}");
        let again = self.process([outcome.object]).await;
        assert_eq!(
            (again.outcomes[0].verdict, again.changes),
            (Verdict::Registered, Vec::new()),
            "{key} again"
        );
        outcome.findings.iter().map(|note| note.code.name()).collect()
    }

    /// Lands a file that must be held for this cause and change nothing, and takes it away again.
    pub async fn holds(&self, key: &str, content: impl AsRef<[u8]>, code: &str) -> Finding {
        let mut report = self.process([self.put(key, content)]).await;
        let mut outcome = report.outcomes.remove(0);
        assert_eq!(
            (outcome.verdict, outcome.findings.first().map(|cause| cause.code.name())),
            (Verdict::Held, Some(code)),
            "{outcome:?}"
        );
        assert_eq!(report.changes, []);
        self.delete(key);
        outcome.findings.remove(0)
    }

    pub async fn table(&self, name: &str) -> Table {
        self.catalog.table(&id(name)).await.unwrap().unwrap_or_else(|| panic!("no table {name}"))
    }

    pub async fn table_names(&self) -> Vec<String> {
        let tables = self.catalog.tables("db", None).await.map(|page| page.items).unwrap_or_default();
        tables.into_iter().map(|table| table.id.name).collect()
    }

    pub async fn columns(&self, name: &str) -> String {
        spell(&self.table(name).await.descriptor.columns)
    }

    pub async fn partitions(&self, name: &str) -> Vec<Partition> {
        let mut partitions = self.catalog.scan_partitions(&id(name), 1000, None).await.unwrap().items;
        partitions.sort_by(|a, b| a.values.cmp(&b.values));
        partitions
    }

    pub async fn partition_values(&self, name: &str) -> Vec<String> {
        self.partitions(name).await.iter().map(|partition| partition.values.join("/")).collect()
    }

    pub async fn partition_columns(&self, name: &str) -> Vec<String> {
        self.partitions(name).await.iter().map(|partition| spell(&partition.descriptor.columns)).collect()
    }

    /// Edits a table as a person would.
    pub async fn edit(&self, name: &str, change: impl FnOnce(&mut Table)) {
        let mut table = self.table(name).await;
        change(&mut table);
        self.catalog.update_table(&table).await.unwrap();
    }

    /// Makes one of our tables look as if someone else had made it, with these parameters.
    pub async fn disown(&self, name: &str, parameters: &[(&str, &str)]) {
        self.registrar.adopt(&id(name), true).await.unwrap();
        self.edit(name, |table| {
            table.parameters.extend(parameters.iter().map(|&(key, value)| (key.into(), value.into())))
        })
        .await;
    }
}
