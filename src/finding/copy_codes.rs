//! Findings about copies.

super::code::codes! {
    TOO_MANY_BAD_ROWS = "too-many-bad-rows", Hold,
        "Most of the file's rows cannot be read, or one cannot and `on_bad_rows` is \"hold\", so it has no copy.",
        "Correct the rows, or pin the column that refuses them to `string` in `types`.";
    TOO_LARGE = "too-large", Hold,
        "The file cannot be read within the worker's time.",
        "Upload the data as smaller files, or run `registrar backfill` on the file, which has no time limit.";
    WHICH_SHEET = "which-sheet", Hold,
        "The workbook has several sheets and `sheet` is not set, or it lacks the one that `sheet` names.",
        "Name the sheet that holds the rows in the source's `sheet`.";
    ROWS_REJECTED = "rows-rejected", Note,
        "Some rows cannot be read under the table's types, and are in the table `<table>_rejects` instead.",
        "Correct those rows and upload the file again, or change the column's type.";
    AMBIGUOUS_VALUES = "ambiguous-values", Note,
        "A column's numbers or dates can be read in two ways, such as `1,234` or `05/06/2024`, so they are text.",
        "Write plain numbers and dates such as `1234` and `2024-06-05`, or convert the column in queries.";
    ENCODING_GUESSED = "encoding-guessed", Note,
        "The text is not UTF-8, and its encoding was guessed from its bytes.",
        "Nothing, if its letters are right. Otherwise name the encoding in `csv.encoding`.";
    NULL_MARKERS = "null-markers", Note,
        "A column that is not text has markers such as `NA` or `-`, which are NULL in the copy.",
        "Nothing, if they stand for missing values. Otherwise pin the column to `string` in `types`.";
    NANOSECONDS_CUT = "nanoseconds-cut", Note,
        "Timestamps have digits beyond the microsecond, which the copy does not keep.",
        "Nothing, or pin the column to `string` in `types` to keep them.";
    FILE_LEFT_OUT = "file-left-out", Note,
        "A zip archive holds a document, such as a README, beside its data.",
        "Nothing, unless the file is data. Then rename it.";
}

/// Faults that lie in how engines read a file, or in some of its rows.
pub(super) const CURED: &[Code] = &[
    Code::ARCHIVE,
    Code::CODEC_EXTENSION,
    Code::COLUMNS_MOVED,
    Code::DIALECT_CONFLICT,
    Code::FOOTER_LINES,
    Code::FORMAT_CONFLICT,
    Code::HEADER_LINES,
    Code::HEADER_RENAMED,
    Code::JSON_FRAMING,
    Code::MALFORMED_JSON,
    Code::NAME_CLASH,
    Code::NEEDS_OWN_DESCRIPTOR,
    Code::NOT_UTF8,
    Code::NULL_TYPED_COLUMN,
    Code::OPERATION_COLUMN,
    Code::QUOTED_NEWLINE,
    Code::RAGGED_ROW,
    Code::REPEATED_HEADER,
    Code::SHADOWED_COLUMN,
    Code::TOTAL_ROW,
    Code::TRAILER_ROW,
    Code::TYPE_CONFLICT,
    Code::UNBALANCED_QUOTE,
    Code::UNMATCHED_LINE,
    Code::UNREADABLE_ESCAPE,
    Code::UNSIGNED_OVERFLOW,
    Code::UNSUPPORTED_CODEC,
    Code::UNSUPPORTED_COMPRESSION,
    Code::WRONG_ENCODING,
];
