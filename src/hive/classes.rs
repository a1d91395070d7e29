//! The Java classes and parameter names that engines look for.

use crate::model::{OpenFormat, StorageDescriptor, Table};

/// Input format, output format and SerDe.
pub type Classes = [&'static str; 3];

const TEXT_IN: &str = "org.apache.hadoop.mapred.TextInputFormat";
const TEXT_OUT: &str = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat";

pub const PARQUET: Classes = [
    "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
    "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
    "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
];
pub const ORC: Classes = [
    "org.apache.hadoop.hive.ql.io.orc.OrcInputFormat",
    "org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat",
    "org.apache.hadoop.hive.ql.io.orc.OrcSerde",
];
pub const AVRO: Classes = [
    "org.apache.hadoop.hive.ql.io.avro.AvroContainerInputFormat",
    "org.apache.hadoop.hive.ql.io.avro.AvroContainerOutputFormat",
    "org.apache.hadoop.hive.serde2.avro.AvroSerDe",
];
pub const LAZY_SIMPLE: Classes = [TEXT_IN, TEXT_OUT, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"];
pub const OPEN_CSV: Classes = [TEXT_IN, TEXT_OUT, "org.apache.hadoop.hive.serde2.OpenCSVSerde"];
pub const OPENX_JSON: Classes = [TEXT_IN, TEXT_OUT, "org.openx.data.jsonserde.JsonSerDe"];
pub const HIVE_JSON: Classes = [TEXT_IN, TEXT_OUT, "org.apache.hive.hcatalog.data.JsonSerDe"];
pub const ION: Classes = [
    "com.amazon.ionhiveserde.formats.IonInputFormat",
    "com.amazon.ionhiveserde.formats.IonOutputFormat",
    "com.amazon.ionhiveserde.IonHiveSerDe",
];
pub const CLOUDTRAIL: Classes = ["com.amazon.emr.cloudtrail.CloudTrailInputFormat", TEXT_OUT, HIVE_JSON[2]];
pub const REGEX: Classes = [TEXT_IN, TEXT_OUT, "org.apache.hadoop.hive.serde2.RegexSerDe"];
pub const GROK: Classes = [TEXT_IN, TEXT_OUT, "com.amazonaws.glue.serde.GrokSerDe"];
pub const DELTA: Classes = [
    "org.apache.hadoop.mapred.SequenceFileInputFormat",
    "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
    LAZY_SIMPLE[2],
];
pub const HUDI: Classes = ["org.apache.hudi.hadoop.HoodieParquetInputFormat", PARQUET[1], PARQUET[2]];
pub const SYMLINKS: Classes = ["org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat", TEXT_OUT, ""];
pub const NONE: Classes = ["", "", ""];

pub const AVRO_LITERAL: &str = "avro.schema.literal";
pub const CASE_INSENSITIVE: &str = "case.insensitive";
pub const ENCODING: &str = "serialization.encoding";
pub const FOOTER_LINES: &str = "skip.footer.line.count";
pub const INVALID_AS_NULL: &str = "use.null.for.invalid.data";
pub const MAPPING: &str = "mapping.";
pub const NULL_FORMAT: &str = "serialization.null.format";
pub const ORC_BY_POSITION: &str = "orc.column.index.access";
pub const PARQUET_BY_POSITION: &str = "parquet.column.index.access";
pub const SKIP_LINES: &str = "skip.header.line.count";
pub const SPARK_PROVIDER: &str = "spark.sql.sources.provider";
pub const TABLE_TYPE: &str = "table_type";

/// The open table format that a catalog entry declares, if any.
pub fn open_format(table: &Table) -> Option<OpenFormat> {
    let declares = |name: &str| {
        [TABLE_TYPE, SPARK_PROVIDER, "classification"]
            .iter()
            .any(|key| table.parameters.get(*key).is_some_and(|value| value.eq_ignore_ascii_case(name)))
    };
    if declares("iceberg") {
        Some(OpenFormat::Iceberg)
    } else if declares("delta") {
        Some(OpenFormat::Delta)
    } else {
        (declares("hudi") || table.descriptor.input_format.contains("Hoodie")).then_some(OpenFormat::Hudi)
    }
}

/// Whether the files at the location are lists of the files that hold the rows.
pub fn has_symlinks(descriptor: &StorageDescriptor) -> bool {
    descriptor.input_format.ends_with("SymlinkTextInputFormat")
}
