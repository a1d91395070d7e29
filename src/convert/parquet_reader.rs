//! Decodes the rows of a Parquet file in bounded memory.
//!
//! To read a row, a page and a dictionary of every column must be in memory, which is a megabyte or two each.
//! A wide row group is therefore first rewritten, a few columns at a time, to temporary files with small pages.

use std::{io::Read, ops::Range, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use bytes::Bytes;
use parquet::{
    arrow::{
        ArrowWriter, ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
            ParquetRecordBatchReaderBuilder,
        },
    },
    errors::ParquetError,
    file::{
        metadata::{ColumnChunkMetaData, ParquetMetaData},
        properties::{EnabledStatistics, WriterProperties},
        reader::{ChunkReader, Length},
    },
};

use super::{
    Error, Original,
    error::decoding,
    input::Timer,
    parquet_file::{PART, ParquetFile, in_footer},
    parquet_writer::failure,
    spool::Spool,
};
use crate::{
    finding::{Code, Finding},
    format::binary::parquet::{Footer, unpacked_page_size},
};

const MIB: u64 = 1024 * 1024;
/// For the pages of the columns that are read together.
const PAGES_BYTES: u64 = 48 * MIB;
/// What a large column usually keeps in memory, and what any column's decompressor does.
const USUAL_COLUMN_BYTES: u64 = 3 * MIB;
const DECOMPRESSOR_BYTES: u64 = MIB / 8;
const MAX_PAGE_BYTES: u64 = 128 * MIB;
const BATCH_BYTES: u64 = 8 * MIB;
const SMALL_PAGE_BYTES: usize = 4096;

/// Calls `visit` with the values of the chosen fields, for some rows at a time.
pub fn each_batch(
    file: &ParquetFile,
    spool: &Spool,
    fields: &[usize],
    timer: Timer,
    mut visit: impl FnMut(&[ArrayRef]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut done = 0;
    for metadata in Footer::read(&file.footer).map_err(in_footer)?.each_row_group() {
        let metadata = metadata.map_err(in_footer)?;
        let end = done + metadata.row_group(0).num_rows().unsigned_abs();
        let mut readers = decoding(PART, || readers(file, spool, metadata, fields, timer))?;
        while done < end {
            timer.check(done, file.rows)?;
            let mut arrays = Vec::new();
            for reader in &mut readers {
                arrays.extend_from_slice(next_batch(reader)?.ok_or_else(uneven)?.columns());
            }
            let rows = arrays.first().map_or(0, |array| array.len());
            done += rows as u64;
            if rows == 0 || done > end || arrays.iter().any(|array| array.len() != rows) {
                return Err(uneven());
            }
            visit(&arrays)?;
        }
    }
    Ok(())
}

fn readers(
    file: &ParquetFile,
    spool: &Spool,
    metadata: ParquetMetaData,
    fields: &[usize],
    timer: Timer,
) -> Result<Vec<ParquetRecordBatchReader>, Error> {
    let metadata = without_false_dictionaries(metadata).map_err(refusal)?;
    let options = ArrowReaderOptions::new().with_schema(file.arrow.clone());
    let metadata = ArrowReaderMetadata::try_new(Arc::new(metadata), options).map_err(refusal)?;
    let group = metadata.metadata().row_group(0);
    let leaves: Vec<_> = fields.iter().map(|field| file.leaves[*field].clone()).collect();
    let decoded_bytes = |chunk: &ColumnChunkMetaData| {
        chunk.uncompressed_size().unsigned_abs().max(chunk.num_values().unsigned_abs().saturating_mul(16))
    };
    let all_bytes = leaves.iter().flat_map(|leaves| &group.columns()[leaves.clone()]).map(decoded_bytes);
    let row_bytes = all_bytes.fold(0, u64::saturating_add) / group.num_rows().unsigned_abs().max(1);
    if row_bytes > PAGES_BYTES {
        return Err(limit(format!("The file's rows take more than {} MiB each.", PAGES_BYTES / MIB)));
    }
    let batch_rows = (BATCH_BYTES / row_bytes.max(1)).clamp(1, 1024) as usize;
    let reader = |fields: &[Range<usize>]| {
        let mask = ProjectionMask::leaves(metadata.parquet_schema(), fields.iter().cloned().flatten());
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(Pages(spool.clone()), metadata.clone());
        builder.with_projection(mask).with_batch_size(batch_rows).build().map_err(refusal)
    };
    match &sets_that_fit(&leaves, group.columns())[..] {
        [all] => Ok(vec![reader(all)?]),
        sets => sets.iter().map(|set| with_small_pages(reader(set)?, batch_rows, timer)).collect(),
    }
}

/// Some writers say that a column has no dictionary by putting it at offset 0, where the crate would look for one.
fn without_false_dictionaries(metadata: ParquetMetaData) -> Result<ParquetMetaData, ParquetError> {
    let mut builder = metadata.into_builder();
    let mut groups = builder.take_row_groups();
    for chunk in groups.iter_mut().flat_map(|group| group.columns_mut()) {
        if chunk.dictionary_page_offset() == Some(0) {
            *chunk = chunk.clone().into_builder().set_dictionary_page_offset(None).build()?;
        }
    }
    Ok(builder.set_row_groups(groups).build())
}

/// Divides the fields into runs whose pages fit in memory together.
fn sets_that_fit<'a>(fields: &'a [Range<usize>], chunks: &[ColumnChunkMetaData]) -> Vec<&'a [Range<usize>]> {
    let column_bytes = |chunk: &ColumnChunkMetaData| {
        chunk.uncompressed_size().unsigned_abs().min(USUAL_COLUMN_BYTES) + DECOMPRESSOR_BYTES
    };
    let mut bytes = 0;
    let is_full = |leaves: &Range<usize>| {
        bytes += chunks[leaves.clone()].iter().map(column_bytes).sum::<u64>();
        let is_full = bytes >= PAGES_BYTES;
        if is_full {
            bytes = 0;
        }
        is_full
    };
    fields.split_inclusive(is_full).collect()
}

fn with_small_pages(
    mut reader: ParquetRecordBatchReader,
    batch_rows: usize,
    timer: Timer,
) -> Result<ParquetRecordBatchReader, Error> {
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_data_page_size_limit(SMALL_PAGE_BYTES)
        .set_max_row_group_bytes(Some(2 * BATCH_BYTES as usize));
    let spool = Spool::written_by(|output| {
        let mut writer =
            ArrowWriter::try_new(output, reader.schema(), Some(properties.build())).map_err(failure)?;
        while let Some(batch) = next_batch(&mut reader)? {
            timer.check(0, 0)?;
            writer.write(&batch).map_err(failure)?;
        }
        writer.close().map(drop).map_err(failure)
    })?;
    ParquetRecordBatchReader::try_new(Pages(spool), batch_rows).map_err(failure)
}

fn next_batch(reader: &mut ParquetRecordBatchReader) -> Result<Option<RecordBatch>, Error> {
    decoding(PART, || reader.next().transpose().map_err(refusal))
}

/// The crate passes on only the text of an error.
fn refusal(error: impl ToString) -> Error {
    match error.to_string() {
        text if text.contains(PAGE_TOO_LARGE) => {
            limit(format!("A page is larger than {} MiB.", MAX_PAGE_BYTES / MIB))
        }
        text => Error::damaged(PART, text.rsplit("error: ").next().unwrap_or(&text)),
    }
}

fn limit(message: String) -> Error {
    Finding::new(Code::LIMIT_EXCEEDED, message)
        .with_fix("Write the file with smaller rows and row groups.")
        .into()
}

fn uneven() -> Error {
    Error::damaged(PART, "a column has more or fewer rows than its row group")
}

const PAGE_TOO_LARGE: &str = "the page is too large";

/// Serves the crate's reads, and refuses a page before the crate would allocate whatever its header claims.
struct Pages(Spool);

impl Length for Pages {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Pages {
    type T = std::io::BufReader<Spool>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let mut reader = std::io::BufReader::with_capacity(512, self.0.slice(start..u64::MAX));
        match unpacked_page_size(std::io::BufRead::fill_buf(&mut reader)?) {
            Some(MAX_PAGE_BYTES..) => Err(ParquetError::General(PAGE_TOO_LARGE.to_owned())),
            _ => Ok(reader),
        }
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let mut slice = self.0.slice(start..start.saturating_add(length as u64));
        if slice.size() < length as u64 {
            return Err(ParquetError::General("a page reaches past the end of the file".to_owned()));
        }
        if slice.size() >= MAX_PAGE_BYTES {
            return Err(ParquetError::General(PAGE_TOO_LARGE.to_owned()));
        }
        let mut bytes = vec![0; length];
        slice.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
