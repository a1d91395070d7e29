//! Findings about a file's container: footers, headers and limits.

super::code::codes! {
    CORRUPT_FILE = "corrupt-file", Hold,
        "The file is truncated or damaged.",
        "Write the file again, or remove it.";
    LIMIT_EXCEEDED = "limit-exceeded", Hold,
        "The file is past a limit on footer size, record size, nesting or column count.",
        "Write the file with a smaller schema or smaller records.";
    ENCRYPTED_FILE = "encrypted-file", Hold,
        "The file uses Parquet or ORC encryption, for which a catalog holds no keys.",
        "Write the file without it, and encrypt it with S3's server-side encryption.";
    UNSUPPORTED_CODEC = "unsupported-codec", Hold,
        "The data inside the file has a codec or an encoding that Athena does not read in this format.",
        "Write the file with Snappy or zstd.";
    UNSUPPORTED_SCHEMA = "unsupported-schema", Hold,
        "The file is valid, but a Hive table cannot read rows of its kind.",
        "Write rows of named columns.";
    STORED_VALUES = "stored-values", Note,
        "Athena has no type for a column, so queries return the number or the bytes as stored.",
        "Convert the values in the query, or write the column with another type.";
    TEXT_AS_BINARY = "text-as-binary", Note,
        "A Parquet column of bytes is declared binary. Impala writes text that way, without marking it as text.",
        "Nothing, if the column holds bytes. If it holds text, pin it to `string` in `types`.";
    UNNAMED_COLUMNS = "unnamed-columns", Note,
        "The ORC file calls its columns `_col0`, `_col1`…, so they can only be read by position.",
        "Write the file with column names, or add new columns only at the end.";
    ASSUMED_SCALE = "assumed-scale", Note,
        "An ORC decimal column states no precision or scale, so its values are rounded to six places.",
        "Set the column's type under `types`.";
    NO_ROW_TAG = "no-row-tag", Hold,
        "The XML document has no elements, so nothing can serve as a row.",
        "Write the document again with its rows, or remove it.";
}
