//! Findings about text files and their compression.

super::code::codes! {
    UNKNOWN_FORMAT = "unknown-format", Hold,
        "No classifier recognises the file.",
        "Move the file out of the table, or add a classifier for it.";
    ARCHIVE = "archive", Hold,
        "The data is inside an archive, a workbook or a second layer of compression, which Athena cannot open.",
        "Upload the files that it contains, plain or compressed with gzip.";
    UNSUPPORTED_COMPRESSION = "unsupported-compression", Hold,
        "The file's codec, or the way that it is framed, is not one that can be read.",
        "Compress the file with gzip, zstd or bzip2, or with Snappy or LZ4 in Hadoop's framing.";
    CODEC_EXTENSION = "codec-extension", Hold,
        "The extension does not name the file's codec, and Athena picks the codec by the extension alone.",
        "Rename the file so that its lower-case extension names its codec.";
    NOT_UTF8 = "not-utf8", Hold,
        "The text is not UTF-8.",
        "Save the file as UTF-8.";
    WRONG_ENCODING = "wrong-encoding", Hold,
        "The text is not in the encoding that `csv.encoding` names.",
        "Save the file in that encoding, or correct `csv.encoding`.";
    JSON_FRAMING = "json-framing", Hold,
        "The JSON is not one record a line, so Athena would fail or drop records.",
        "Write one record a line.";
    MALFORMED_JSON = "malformed-json", Hold,
        "A record is not a valid JSON object, which fails every query that reads the file.",
        "Correct or remove the record.";
    UNMATCHED_LINE = "unmatched-line", Hold,
        "A line does not match the log's pattern, and would be read as a row of NULLs.",
        "Remove the line, or widen the pattern.";
    UNCHECKED_PATTERN = "unchecked-pattern", Hold,
        "The log's pattern cannot be checked here, because of its syntax or because it takes too much work.",
        "Simplify the pattern: anchor it with `^`, and keep `GREEDYDATA` for the last field. Or add this code to `accept`.";
    QUOTED_NEWLINE = "quoted-newline", Hold,
        "A quoted value holds a line break, where Athena would start a new row.",
        "Replace the line breaks inside values, or write Parquet or JSON Lines.";
    UNBALANCED_QUOTE = "unbalanced-quote", Hold,
        "A quote is never closed, or stands inside a value of a file that quotes its values.",
        "Put the value in quotes and double each quote inside it. If quotes are plain text in these files, set `csv.quote = \"\"`.";
    RAGGED_ROW = "ragged-row", Hold,
        "A row does not line up with the columns, so its values would be lost or land under other names.",
        "Give every row one value for each column, and quote values that hold the delimiter.";
    REPEATED_HEADER = "repeated-header", Hold,
        "The header appears again among the rows, where it would be read as data.",
        "Keep only the first header when you join files.";
    TOTAL_ROW = "total-row", Hold,
        "The last row sums the others, so a query's sums would count everything twice.",
        "Remove the row. If it is data, add \"total-row\" to `accept`.";
    TRAILER_ROW = "trailer-row", Hold,
        "The file ends in a trailer or in footnotes, which would be read as rows.",
        "Remove the lines. If they are data, set `csv.footer_lines = 0`.";
    FOOTER_LINES = "footer-lines", Hold,
        "The file does not have the footer that the table skips, so a row would be lost or a footer read as one.",
        "Give every file of the table the same footer. After a change of `csv.footer_lines`, run `registrar backfill --redefine`.";
    UNREADABLE_ESCAPE = "unreadable-escape", Hold,
        "The file escapes with backslashes, and also has some that Athena would drop, as in `C:\\temp` or `\\n`.",
        "Write the file with doubled quotes and no escapes; in Spark, set the option `escape` to a double quote.";
    WRONG_DELIMITER = "wrong-delimiter", Hold,
        "The file's delimiter is not the one that `csv.delimiter` names.",
        "Write the file with that delimiter, or remove `csv.delimiter` to have it detected.";
    SINGLE_COLUMN = "single-column", Hold,
        "No delimiter divides the lines into columns.",
        "Set `csv.allow_single_column = true` if the file has one column, or else `csv.delimiter`.";
    HEADER_GUESSED = "header-guessed", Note,
        "The values do not prove whether the first row is a header.",
        "Set `csv.header` to \"present\" or \"absent\".";
    ESCAPE_GUESSED = "escape-guessed", Note,
        "The rows do not prove whether their backslashes are escapes.",
        "Set `csv.escape = '\\'` if they are, or `csv.escape = \"\"` if they are text.";
    SPACED_DELIMITER = "spaced-delimiter", Note,
        "A space follows every delimiter, so the copy has the values without their leading spaces.",
        "Nothing, unless the spaces belong to the values. Then put the values in quotes.";
    ROW_NAMES = "row-names", Note,
        "The header has no name for the first column, as in files from R's `write.table`.",
        "Nothing, if the column holds the rows' names. Otherwise name all the columns in `csv.columns`.";
    OUTDATED_PATTERN = "outdated-pattern", Note,
        "The table has an earlier pattern for this log, which lacks its newest fields. In S3 access logs, a quote in the user agent shifts the fields after it.",
        "Run `registrar backfill --redefine` on the table.";
    TITLE_LINES = "title-lines", Note,
        "Lines above the table are skipped, and every file of the table must have as many.",
        "Nothing, if they are a title. Otherwise give them one value for each column.";
    BLANK_LINES = "blank-lines", Note,
        "Each blank line is read as a row without values.",
        "Remove the blank lines, or filter those rows out in queries.";
    COMMENT_LINES = "comment-lines", Note,
        "Lines that start with `#` and do not fit the columns are left out of the copy.",
        "Nothing, unless they are data. Then give them one value for each column.";
    SHORT_ROWS = "short-rows", Note,
        "Some rows end early, and their last columns are read as NULL.",
        "Nothing, if only the last values are missing. Otherwise write a delimiter for each empty value.";
    NUMBERS_AS_TEXT = "numbers-as-text", Note,
        "A column of numbers is text, because values have spaces, units or words that Athena would read as NULL.",
        "Write bare numbers and leave unknown ones empty, or cast the column in queries.";
}
