//! Parquet that is rewritten, and files that are their own copies.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, NullArray, RecordBatch, StringArray, StructArray,
    TimestampNanosecondArray, UInt32Array, UInt64Array,
};
use parquet::{arrow::ArrowWriter, basic::Compression, file::properties::WriterProperties};

use super::{Copies, gzip, only};

fn with_codec(columns: Vec<(&str, ArrayRef)>, codec: Compression) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap();
    let properties = WriterProperties::builder().set_compression(codec).set_max_row_group_row_count(Some(2));
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn integers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

/// The columns `id` and `v`.
fn file(values: ArrayRef) -> Vec<u8> {
    let ids: Vec<_> = (1..=values.len() as i64).collect();
    with_codec(vec![("id", integers(&ids)), ("v", values)], Compression::SNAPPY)
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/binary/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn only_a_file_that_differs_from_its_table_is_rewritten() {
    let with_gap = file(Arc::new(Float64Array::from(vec![Some(2.5), None])));
    for files in [[file(integers(&[7])), with_gap.clone()], [with_gap.clone(), file(integers(&[7]))]] {
        let mut copies = Copies::default();
        assert_eq!(files.map(|file| copies.add("a.parquet", file)), ["", ""]);
        let mut rows = copies.rows();
        rows.sort();
        assert_eq!(
            (&copies.columns()[..], rows),
            ("id:bigint,v:double", ["1|2.5", "1|7.0", "2|null"].map(String::from).into())
        );
        assert!(copies.files.iter().all(|file| file.as_it_is == (file.original == with_gap)));
    }
}

#[test]
fn a_column_without_values_takes_the_type_of_the_other_files() {
    let text = || file(Arc::new(StringArray::from(vec!["a"])));
    for empty in [file(Arc::new(NullArray::new(3))), file(Arc::new(Float64Array::new_null(3)))] {
        for files in [[text(), empty.clone()], [empty.clone(), text()]] {
            let mut copies = Copies::default();
            assert!(files.iter().all(|file| !copies.add("a.parquet", file).contains('!')));
            assert_eq!((&copies.columns()[..], copies.rows().len()), ("id:bigint,v:string", 4));
            assert!(copies.files.iter().all(|file| file.as_it_is == (file.original != empty)));
        }
    }
}

#[test]
fn unsigned_values_keep_their_value() {
    let (copies, _) = only("a.parquet", file(Arc::new(UInt32Array::from(vec![u32::MAX]))));
    assert_eq!((&copies.columns()[..], &copies.rows()[0][..]), ("id:bigint,v:bigint", "1|4294967295"));
    let (mut copies, _) = only("a.parquet", file(Arc::new(UInt64Array::from(vec![5]))));
    assert_eq!(copies.columns(), "id:bigint,v:bigint");
    copies.add("b.parquet", file(Arc::new(UInt64Array::from(vec![1, 2, u64::MAX]))));
    assert_eq!(copies.columns(), "id:bigint,v:decimal(20,0)");
    assert_eq!(copies.rows().concat().replace('.', ""), "1|51|12|23|18446744073709551615");
}

#[test]
fn codecs_and_encodings_that_athena_lacks_are_replaced() {
    let columns = || vec![("v", integers(&[1, 2, 3]))];
    for original in [
        with_codec(columns(), Compression::LZ4_RAW),
        with_codec(columns(), Compression::BROTLI(Default::default())),
        gzip(with_codec(columns(), Compression::SNAPPY)),
    ] {
        let (copies, codes) = only("a.parquet", original);
        assert_eq!(
            (&codes[..], copies.rows().concat(), copies.files[0].as_it_is),
            ("", "123".to_owned(), false)
        );
    }
    assert!(!only("a.parquet", fixture("byte-split.parquet")).0.files[0].as_it_is);
}

#[test]
fn names_that_cannot_be_declared_are_changed() {
    let inner = StructArray::try_from(vec![("user-id", integers(&[3]))]).unwrap();
    let columns = vec![
        ("a,b", integers(&[1])),
        ("Order Id", integers(&[2])),
        ("s", Arc::new(inner) as _),
        ("S", integers(&[4])),
    ];
    let (copies, codes) = only("a.parquet", with_codec(columns, Compression::SNAPPY));
    assert_eq!(
        (&copies.columns()[..], &codes[..]),
        ("a_b:bigint,order id:bigint,s:struct<user_id:bigint>,s_2:bigint", "")
    );
    assert_eq!(copies.rows(), ["1|2|{user_id: 3}|4"]);
}

#[test]
fn no_value_changes_in_silence() {
    let mut copies = Copies::pinning("v", "bigint");
    assert_eq!(
        copies.add("a.parquet", file(Arc::new(Float64Array::from(vec![1.0, 2.5, 3.0])))),
        "rows-rejected"
    );
    assert_eq!(copies.rejects(), [r#"2 type-conflict "{"id":"2","v":"2.5"}""#]);

    let (mut copies, _) = only("a.parquet", file(integers(&[i64::MAX])));
    copies.add("b.parquet", file(Arc::new(Float64Array::from(vec![0.5]))));
    assert_eq!(copies.rows(), [r#"1|"9223372036854775807""#, r#"1|"0.5""#]);

    let nanos = vec![("v", Arc::new(TimestampNanosecondArray::from(vec![1])) as _)];
    assert_eq!(only("a.parquet", with_codec(nanos, Compression::LZ4_RAW)).1, "nanoseconds-cut");

    let (mut copies, _) = only("a.parquet", file(integers(&[1])));
    assert_eq!(copies.add("b.parquet", file(Arc::new(StringArray::from(vec!["a"])))), "type-conflict!");
}

#[test]
fn a_wide_row_group_is_read_a_few_columns_at_a_time() {
    let names: Vec<_> = (0..900).map(|n| format!("c{n}")).collect();
    let columns = names.iter().zip(0..).map(|(name, n)| (name.as_str(), integers(&[n, -n, 1]))).collect();
    let (copies, _) = only("a.parquet", with_codec(columns, Compression::LZ4_RAW));
    let row = |value: fn(i64) -> i64| (0..900).map(|n| value(n).to_string()).collect::<Vec<_>>().join("|");
    assert_eq!(copies.rows(), [row(|n| n), row(|n| -n), row(|_| 1)]);
}

#[test]
fn orc_and_avro_keep_their_format() {
    for name in ["random-1.orc", "random-1.avro"] {
        let (mut copies, _) = only(name, fixture(name));
        assert!(copies.files[0].as_it_is && copies.files[0].copy == fixture(name));
        assert!(copies.table.as_ref().unwrap().descriptor.serde.contains(name.rsplit('.').next().unwrap()));
        assert_eq!(copies.add("a.csv", "id,name\n1,a\n"), "format-conflict!");
        assert_eq!(only("a.csv", "id,name\n1,a\n").0.add(name, fixture(name)), "format-conflict!");
    }
}
