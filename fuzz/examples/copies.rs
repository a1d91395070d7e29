//! Any file, from its bytes to its copy. The length picks the settings.
#![no_main]

use bytes::Bytes;
use parquet::file::reader::{FileReader, SerializedFileReader};
use registrar_fuzz::{
    convert::{self, Error, Input, RejectText},
    files,
    layout::PartitionRef,
    model::{S3Path, TableId},
    plan::{self, CopyDecision, Subject},
};

fn rows_in(file: Vec<u8>) -> u64 {
    let reader = SerializedFileReader::new(Bytes::from(file)).expect("the output is Parquet");
    reader.metadata().file_metadata().num_rows() as u64
}

fn copy(file: &[u8]) -> Result<(), Error> {
    let (original, source) = (Bytes::copy_from_slice(file), files::source(file.len()));
    let input = Input { original: &original, key: "a", deadline: None };
    let root = S3Path::new("b", "t/");
    let skeleton = plan::skeleton(TableId::new("d", "t"), &root, Vec::new(), None);
    let (path, partition) = (root.join("a"), PartitionRef { values: Vec::new(), location: root });
    let scan = convert::scan(input, source, &skeleton)?;
    let plan_for = |subject| plan::plan_copy(subject, &path, &partition, source, &scan);
    let CopyDecision::Copy(first) = plan_for(Subject::New { skeleton: &skeleton, format: None }) else {
        return Ok(());
    };
    // If the file changed its own table, a rebuild would never end.
    let table = first.table.as_ref().expect("a first copy makes a table");
    match plan_for(Subject::Existing(table)) {
        CopyDecision::Copy(again) => assert!(!again.rebuild && again.plan.columns() == first.plan.columns()),
        other => panic!("{other:?}"),
    }
    let (mut copy, mut rejects) = (Vec::new(), Vec::new());
    let written = convert::write(input, &scan, &first.plan, &mut copy, &mut rejects, RejectText::Keep)?;
    if !first.plan.as_it_is {
        assert_eq!(rows_in(copy), written.rows);
    }
    assert_eq!(if rejects.is_empty() { 0 } else { rows_in(rejects) }, written.rejected);
    Ok(())
}

libfuzzer_sys::fuzz_target!(
    // The converter turns a panic in a library's decoder into a finding. libFuzzer's hook would abort first.
    init: drop(std::panic::take_hook()),
    |file: &[u8]| {
        if let Err(error @ (Error::Io(_) | Error::OutOfTime(_))) = copy(file) {
            panic!("{error}");
        }
    }
);
