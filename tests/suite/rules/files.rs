//! Small files that state a schema.

use std::{io::Write, sync::Arc};

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use parquet::{
    arrow::ArrowWriter, column::writer::ColumnWriter, file::writer::SerializedFileWriter,
    schema::parser::parse_message_type,
};

fn parquet_writer(fields: &str) -> SerializedFileWriter<Vec<u8>> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap()
}

/// A Parquet file with these optional fields and one row of nulls.
pub fn parquet(fields: &str) -> Vec<u8> {
    let mut writer = parquet_writer(fields);
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        let null = Some(&[0][..]);
        match column.untyped() {
            ColumnWriter::BoolColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::Int32ColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::Int64ColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::Int96ColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::FloatColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::DoubleColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::ByteArrayColumnWriter(leaf) => leaf.write_batch(&[], null, null),
            ColumnWriter::FixedLenByteArrayColumnWriter(leaf) => leaf.write_batch(&[], null, null),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

pub fn parquet_without_rows(fields: &str) -> Vec<u8> {
    parquet_writer(fields).into_inner().unwrap()
}

/// A Parquet file with these columns of integers.
pub fn parquet_of(columns: &[(&str, &[i64])]) -> Vec<u8> {
    let arrays =
        columns.iter().map(|(name, values)| (name, Arc::new(Int64Array::from(values.to_vec())) as ArrayRef));
    let batch = RecordBatch::try_from_iter(arrays).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// An Avro file whose record has these fields, and no rows.
pub fn avro(fields: &str) -> Vec<u8> {
    let schema = format!(r#"{{"type":"record","name":"r","fields":[{fields}]}}"#);
    let mut file = b"Obj\x01\x02\x16avro.schema".to_vec();
    let mut zigzag = schema.len() * 2;
    while zigzag >= 0x80 {
        file.push(zigzag as u8 | 0x80);
        zigzag >>= 7;
    }
    file.push(zigzag as u8);
    [&file, schema.as_bytes(), &[0], &[7; 16]].concat()
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}
