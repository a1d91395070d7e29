//! What every target that reads a file checks.

use std::sync::LazyLock;

use bytes::Bytes;

use crate::{
    config::{Config, Source},
    format::{self, ReadHint, Reading, Sample, FileSchema},
    layout::PartitionRef,
    model::{S3Path, TableId},
    plan::{self, CatalogState, Decision, File, Subject},
    schema::Type,
};

static CONFIG: LazyLock<Config> =
    LazyLock::new(|| Config::parse(include_str!("sources.toml"), None).expect("the sources are valid"));

/// One of the sources, most often the one with no settings.
pub fn source(choice: usize) -> &'static Source {
    CONFIG.sources.get(choice % (2 * CONFIG.sources.len())).unwrap_or(&CONFIG.sources[0])
}

/// Reads range by range, as the pipeline does. Every range that is asked for must bring new bytes.
fn read(name: &str, file: &[u8], source: &Source, known: &ReadHint) -> Reading {
    let size = file.len() as u64;
    let (mut sample, mut ranges) = (Sample::new(size), format::first_ranges(name, Some(size), None));
    let held = |sample: &Sample| sample.stretches().map(|(_, bytes)| bytes.len()).sum::<usize>();
    loop {
        let before = held(&sample);
        for span in ranges.iter().map(|range| range.within(size)) {
            sample.add(span.start, Bytes::copy_from_slice(&file[span.start as usize..span.end as usize]));
        }
        assert!(size == 0 || held(&sample) > before, "{ranges:?} bring nothing new");
        match format::read(name, &sample, &source.reading, known) {
            Reading::Need(more) => ranges = more,
            reading => return reading,
        }
    }
}

/// If the file makes a table, then its types parse, and the same file is registered in it with no change.
pub fn check(name: &str, file: &[u8], source: &Source) {
    let Reading::FileSchema(shape) = read(name, file, source, &ReadHint::Nothing) else { return };
    let root = S3Path::new("b", "t/");
    let (path, partition_ref) = (root.join(name), PartitionRef { values: Vec::new(), location: root.clone() });
    let plan_for = |subject, shape: &FileSchema| {
        plan::plan(
            &CatalogState::new(subject),
            &[File { path: &path, partition_ref: &partition_ref, content: Ok(shape), source }],
        )
    };
    let skeleton = plan::skeleton(TableId::new("d", "t"), &root, Vec::new(), None);
    let Some(table) = plan_for(Subject::New { skeleton: &skeleton, format: None }, &shape).table else {
        return;
    };
    for column in &table.descriptor.columns {
        assert!(column.ty.parse::<Type>().is_ok(), "{column:?}");
    }
    crate::hive::ddl::create_table(&table);
    let again = read(name, file, source, &plan::read_hint(&table, &table.descriptor));
    let Reading::FileSchema(again) = again else { panic!("read the second time as {again:?}") };
    let second = plan_for(Subject::Existing(&table), &again);
    assert!(
        matches!(second.decisions[..], [Decision::Registered { .. }]),
        "{:?}\n{table:?}",
        second.decisions
    );
    assert_eq!(second.table.as_ref().unwrap_or(&table), &table);
}

/// The first line, and then the rest of the text over and over for about this many bytes.
pub fn lengthened(text: &[u8], bytes: usize) -> Vec<u8> {
    let (first, rest) = text.split_at(text.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    [first, &rest.repeat(bytes.checked_div(rest.len()).unwrap_or(0))].concat()
}
