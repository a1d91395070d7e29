//! Decodes a footer with the `parquet` crate, one row group at a time, so that neither memory nor the bytes
//! that must be fetched grow with the number of row groups.

use parquet::{
    basic::{CompressionCodec, ConvertedType, Encoding},
    errors::ParquetError,
    file::metadata::{ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader},
    schema::types::{SchemaDescPtr, Type},
};

use super::{guard, spread};
use crate::format::{Spread, Statistics, binary::error::DecodeError};

/// In Thrift: the header of the field that holds the schema.
const BEFORE_SCHEMA: &[u8] = b"\x29";
/// In Thrift: version 1, the header of the row count, and after that count a list of one row group.
const BEFORE_ROWS: &[u8] = b"\x15\x02\x26";
const BEFORE_ROW_GROUP: &[u8] = b"\x19\x1c";

pub struct Footer<'a> {
    pub schema: SchemaDescPtr,
    pub rows: i64,
    row_groups: guard::RowGroups<'a>,
}

/// How the columns are stored. Columns are counted as the schema's leaves.
#[derive(Default)]
pub struct Storage {
    pub encrypted: Option<usize>,
    pub unsupported_codec: Option<&'static str>,
    /// The first column in the encoding `BYTE_STREAM_SPLIT`.
    pub byte_split: Option<usize>,
    /// For each column, whether statistics show an unsigned value with its top bit set.
    pub overflows: Vec<bool>,
    /// For each column, its values in the row groups that were read.
    spreads: Vec<Spread>,
}

impl<'a> Footer<'a> {
    /// `bytes` may end anywhere after the schema.
    pub fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let guard::Checked { schema, rows, row_groups } = guard::check(bytes)?;
        let schema = ParquetMetaDataReader::decode_schema(&[BEFORE_SCHEMA, schema].concat())?;
        Ok(Self { schema, rows, row_groups })
    }

    pub fn has_row_groups(&self) -> bool {
        self.row_groups.left > 0
    }

    /// Each row group, as the metadata of a file that has no other.
    pub fn each_row_group(&self) -> impl Iterator<Item = Result<ParquetMetaData, DecodeError>> {
        self.row_groups.clone().map(|group| self.decode(&group?.bytes))
    }

    /// Reads the first row group. The others are read only for the statistics of unsigned columns.
    pub fn storage(&self) -> Result<Storage, DecodeError> {
        let unsigned: Vec<_> =
            self.schema.columns().iter().map(|column| unsigned_bits(column.self_type()).is_some()).collect();
        let mut storage = Storage {
            overflows: vec![false; unsigned.len()],
            spreads: vec![Spread::NO_VALUES; unsigned.len()],
            ..Storage::default()
        };
        for group in self.row_groups.clone().take(if unsigned.contains(&true) { usize::MAX } else { 1 }) {
            let group = group?;
            if let Some(position) = group.encrypted.filter(|position| *position < unsigned.len()) {
                storage.encrypted = Some(position);
                break;
            }
            let metadata = self.decode(&group.bytes)?;
            for (position, chunk) in metadata.row_group(0).columns().iter().enumerate() {
                storage.spreads[position] = storage.spreads[position].merge(spread::of(chunk));
                if chunk.encodings_mask().is_set(Encoding::BYTE_STREAM_SPLIT) {
                    storage.byte_split.get_or_insert(position);
                }
                storage.unsupported_codec = storage.unsupported_codec.or(match chunk.compression_codec() {
                    CompressionCodec::BROTLI => Some("Brotli"),
                    CompressionCodec::LZ4_RAW => Some("LZ4_RAW"),
                    _ => None,
                });
                if let (true, Some(statistics)) = (unsigned[position], chunk.statistics()) {
                    // Older writers order unsigned values as signed, so a large one may be the minimum.
                    let mut bounds = statistics.min_bytes_opt().into_iter().chain(statistics.max_bytes_opt());
                    storage.overflows[position] |= bounds.any(|bound| bound.last() >= Some(&0x80));
                }
            }
        }
        Ok(storage)
    }

    pub fn statistics(&self, storage: &Storage) -> Statistics {
        let mut spreads = storage.spreads.iter().enumerate().peekable();
        let of_field = |field: &parquet::schema::types::TypePtr| {
            let is_inside =
                |(leaf, _): &(usize, _)| std::ptr::eq(self.schema.get_column_root(*leaf), &**field);
            let last_leaf = std::iter::from_fn(|| spreads.next_if(is_inside)).last();
            match last_leaf {
                Some((_, spread)) if field.is_primitive() => *spread,
                _ => Spread::UNKNOWN,
            }
        };
        Statistics {
            has_rows: self.rows > 0,
            columns: self.schema.root_schema().get_fields().iter().map(of_field).collect(),
        }
    }

    /// The metadata of a file that has only this row group, and claims as many rows as any file can have.
    fn decode(&self, row_group: &[u8]) -> Result<ParquetMetaData, DecodeError> {
        const MOST_ROWS: &[u8] = b"\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01";
        let footer = [BEFORE_ROWS, MOST_ROWS, BEFORE_ROW_GROUP, row_group, b"\0"].concat();
        let options = ParquetMetaDataOptions::new().with_schema(self.schema.clone());
        Ok(ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))?)
    }
}

impl From<ParquetError> for DecodeError {
    fn from(error: ParquetError) -> Self {
        Self::refused(error.to_string().trim_start_matches("Parquet error: "))
    }
}

/// The width of an unsigned column whose large values would read as negative.
pub fn unsigned_bits(leaf: &Type) -> Option<u8> {
    match leaf.get_basic_info().converted_type() {
        ConvertedType::UINT_32 => Some(32),
        ConvertedType::UINT_64 => Some(64),
        _ => None,
    }
}
