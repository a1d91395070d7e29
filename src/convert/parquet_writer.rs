//! Writes rows as Parquet with zstd, in the encodings that every engine reads.
//!
//! The crate's `ArrowWriter` keeps a page, a dictionary and a compressor for every column at once, which is too
//! much memory for 2,000 columns. So a row group is kept as Arrow arrays, and then encoded one column at a time.

use std::{
    io::{self, Write},
    sync::Arc,
};

use arrow_array::{Array, RecordBatch, StructArray};
use arrow_schema::SchemaRef;
use parquet::{
    arrow::{
        ArrowSchemaConverter,
        arrow_writer::{ArrowRowGroupWriterFactory, compute_leaves},
    },
    basic::{Compression, Type as Physical, ZstdLevel},
    errors::ParquetError,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
};

use super::Error;
use crate::finding::{Code, Finding};

/// Of Arrow arrays, for the rejects.
pub const SMALL_ROW_GROUP_BYTES: usize = 8 * 1024 * 1024;
/// A column with more distinct text than this gains little from a dictionary, and loses time.
const DICTIONARY_BYTES: usize = 256 * 1024;
/// The footer is in memory until the end, with an entry for each column of each row group.
const MAX_COLUMN_CHUNKS: usize = 100_000;

/// Of Arrow arrays, for a copy. A wide table gets more, since each row group adds to the footer for each column.
pub fn row_group_bytes(columns: usize) -> usize {
    (40 * 1024 * 1024 + columns * 16 * 1024).min(64 * 1024 * 1024)
}

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    row_group: Vec<StructArray>,
    room: usize,
    row_group_bytes: usize,
}

impl<W: Write + Send> ParquetWriter<W> {
    /// `empty` has the columns and no rows.
    pub fn new(output: W, empty: StructArray, row_group_bytes: usize) -> Result<Self, Error> {
        let schema = RecordBatch::from(empty).schema();
        let descriptor = ArrowSchemaConverter::new().convert(&schema).map_err(failure)?;
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .set_dictionary_enabled(false);
        for column in
            descriptor.columns().iter().filter(|column| column.physical_type() == Physical::BYTE_ARRAY)
        {
            properties = properties.set_column_dictionary_enabled(column.path().clone(), true);
        }
        let file =
            SerializedFileWriter::new(output, descriptor.root_schema_ptr(), Arc::new(properties.build()));
        let file = file.map_err(failure)?;
        let factory = ArrowRowGroupWriterFactory::try_new(&file, schema.clone()).map_err(failure)?;
        Ok(Self { file, factory, schema, row_group: Vec::new(), room: row_group_bytes, row_group_bytes })
    }

    pub fn write(&mut self, rows: StructArray) -> Result<(), Error> {
        self.room = self.room.saturating_sub(rows.get_array_memory_size());
        self.row_group.push(rows);
        if self.room > 0 {
            return Ok(());
        }
        if (self.file.flushed_row_groups().len() + 1) * self.file.schema_descr().num_columns()
            > MAX_COLUMN_CHUNKS
        {
            let message = "The file has too many rows for one copy with this many columns.";
            return Err(Finding::new(Code::LIMIT_EXCEEDED, message).with_fix("Write smaller files.").into());
        }
        self.write_row_group().map_err(failure)
    }

    pub fn finish(mut self) -> Result<(), Error> {
        if !self.row_group.is_empty() {
            self.write_row_group().map_err(failure)?;
        }
        self.file.finish().map(drop).map_err(failure)
    }

    fn write_row_group(&mut self) -> Result<(), ParquetError> {
        let mut unused =
            self.factory.create_column_writers(self.file.flushed_row_groups().len())?.into_iter();
        let mut row_group = self.file.next_row_group()?;
        for (position, field) in self.schema.fields().iter().enumerate() {
            // One for each scalar inside the column.
            let mut writers = Vec::new();
            for rows in &self.row_group {
                let leaves = compute_leaves(field, rows.column(position))?;
                writers.extend(unused.by_ref().take(leaves.len() - writers.len()));
                writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf))?;
            }
            writers.into_iter().try_for_each(|writer| writer.close()?.append_to_row_group(&mut row_group))?;
        }
        row_group.close()?;
        self.row_group.clear();
        self.room = self.row_group_bytes;
        Ok(())
    }
}

/// A failure to write is never the fault of the original.
pub fn failure(error: impl Into<ParquetError>) -> Error {
    Error::Io(match error.into() {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |error| *error),
        other => io::Error::other(other),
    })
}
