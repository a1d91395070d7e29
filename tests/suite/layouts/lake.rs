//! Files in a folder, announced one at a time to a registrar with a SQLite catalog.

use std::{io::Write, sync::Arc};

use parquet::{file::writer::SerializedFileWriter, schema::parser::parse_message_type};
use partition_registrar::{
    catalog::Sqlite,
    event::Invocation,
    model::{Partition, Table},
    pipeline::{Registrar, Services},
    report::{Outcome, Verdict},
    store::Folder,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;

use super::{events::notification, parsed};

/// A key, its content, and its verdict: `registered`, `ignored` or the code that holds it, then any note
/// that it must carry.
pub type File<'a> = (&'a str, &'a [u8], &'a str);

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

pub fn parquet(columns: &str) -> Vec<u8> {
    let fields: String = columns.split(' ').map(|name| format!("optional int64 {name};")).collect();
    let schema = parse_message_type(&format!("message row {{ {fields} }}")).unwrap();
    SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap().into_inner().unwrap()
}

pub struct Lake {
    folder: TempDir,
    pub registrar: Registrar,
}

impl Lake {
    pub fn new(toml: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Folder::bucket("lake", folder.path()));
        let services = Services::new(store, Arc::new(Sqlite::in_memory().unwrap()));
        Self { folder, registrar: Registrar::new(parsed(toml), services) }
    }

    pub fn put(&self, key: &str, content: &[u8]) {
        let file = self.folder.path().join(key);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content).unwrap();
    }

    /// Writes the file, then delivers S3's notification of it.
    pub async fn land(&self, key: &str, content: &[u8]) -> Outcome {
        self.put(key, content);
        let encoded = utf8_percent_encode(key, NON_ALPHANUMERIC).to_string().replace("%20", "+");
        let invocation = Invocation::parse(&notification(&encoded).to_string());
        self.registrar.handle(&invocation.messages, None).await.0.outcomes.remove(0)
    }

    pub async fn tables(&self) -> Vec<Table> {
        let tables = self.registrar.services().catalog.tables("db", None).await;
        tables.map(|page| page.items).unwrap_or_default()
    }

    /// A line for each table, `name root classification [keys]`, with its partitions' values.
    pub async fn catalog(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for table in self.tables().await {
            let page =
                self.registrar.services().catalog.scan_partitions(&table.id, 1000, None).await.unwrap();
            let mut values: Vec<_> =
                page.items.iter().map(|Partition { values, .. }| format!(" {}", values.join("/"))).collect();
            values.sort();
            let keys: Vec<_> = table.partition_keys.iter().map(|key| key.name.as_str()).collect();
            let root = table.descriptor.folder().unwrap().key;
            let kind = table.parameters.get("classification").or(table.parameters.get("table_type"));
            let kind = kind.map_or("-".to_owned(), |kind| kind.to_lowercase());
            lines.push(format!("{} /{root} {kind} [{}]{}", table.id.name, keys.join(" "), values.concat()));
        }
        lines.sort();
        lines
    }
}

/// Lands the files in this order, and checks each verdict and the catalog that results.
pub async fn in_order(toml: &str, files: &[File<'_>], catalog: &[&str]) -> Lake {
    let lake = Lake::new(toml);
    let keys: Vec<_> = files.iter().map(|(key, ..)| key).collect();
    for (key, content, expected) in files {
        let outcome = lake.land(key, content).await;
        let codes: Vec<_> = outcome.findings.iter().map(|finding| finding.code.name()).collect();
        let verdict =
            if outcome.verdict == Verdict::Held { codes[0].to_owned() } else { outcome.verdict.to_string() };
        let mut words = expected.split(' ');
        assert!(
            words.next() == Some(&verdict) && words.all(|note| codes.contains(&note)),
            "expected {expected}\n{toml}{keys:#?}\n{outcome:#?}"
        );
    }
    assert_eq!(lake.catalog().await, catalog, "{toml}{keys:#?}");
    lake
}

pub async fn in_both_orders(toml: &str, files: &[File<'_>], catalog: &[&str]) -> Lake {
    in_order(toml, &files.iter().rev().copied().collect::<Vec<_>>(), catalog).await;
    in_order(toml, files, catalog).await
}
