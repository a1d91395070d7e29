//! Findings about a file beside its table.

super::code::codes! {
    TYPE_CONFLICT = "type-conflict", Hold,
        "A column's values cannot be read as the table's type.",
        "Correct the file, or change the column's type in the table.";
    FORMAT_CONFLICT = "format-conflict", Hold,
        "The file is in another format than its table.",
        "Move the file out of the table, or set `on_conflict = \"split\"` to give each format's partitions a table.";
    COLUMNS_MOVED = "columns-moved", Hold,
        "The file is read by position, and its columns are not in the table's order.",
        "Write the columns in the table's order, and add new ones at the end.";
    HEADER_RENAMED = "header-renamed", Hold,
        "The header has another name where the table has a column.",
        "Restore the name, or set `on_schema_change = \"update\"` to take the new one.";
    HEADER_LINES = "header-lines", Hold,
        "The file has more or fewer lines above its data than the table skips.",
        "Give every file of the table the same header and title lines. If the table guessed wrong, set `csv.header` and run `registrar backfill --redefine`.";
    OPERATION_COLUMN = "operation-column", Hold,
        "Some files start with DMS's I/U/D column and some do not, so the others shift by one.",
        "Set `IncludeOpForFullLoad` on the DMS endpoint, load the table again, and run `registrar backfill --redefine`.";
    DIALECT_CONFLICT = "dialect-conflict", Hold,
        "No one SerDe reads both this file and the others at its location.",
        "Write the file with the delimiter and quoting of the others, or put it in a partition of its own.";
    ANOTHER_DATA_SET = "another-data-set", Hold,
        "The file has another name and other columns than the table's files, so it holds other data.",
        "Move the file to a folder of its own beside the table's. If the files are one data set, add \"another-data-set\" to `accept`.";
    SHADOWED_COLUMN = "shadowed-column", Hold,
        "A field has the name of a partition key but other values, and queries would return the folder's.",
        "Write the field under another name. To do without its values, add \"shadowed-column\" to `accept`.";
    NAME_CLASH = "name-clash", Hold,
        "Two names differ only in case, and the table cannot tell them apart.",
        "Rename one of them. For JSON, `registrar backfill --redefine` can also give each a column.";
    NULL_TYPED_COLUMN = "null-typed-column", Hold,
        "A Parquet column has the null type, which cannot be read as the table's type or beside files that have values.",
        "Write the file with an explicit schema, so that a column keeps its type when it has no values.";
    UNSIGNED_OVERFLOW = "unsigned-overflow", Hold,
        "An unsigned column holds a value that Athena reads as negative.",
        "Write the column as a wider signed or decimal type; in DMS, use a `change-data-type` rule.";
    STALE_PARTITION = "stale-partition", Hold,
        "The partition's descriptor is behind its table's, and the table is not ours to change.",
        "Update the partition, name the table in a source's `table`, or run `registrar adopt`.";
    LOCATION_CONFLICT = "location-conflict", Hold,
        "A partition with the same values is registered at another location.",
        "Move the file to the registered location. If that is empty, `registrar audit --repair` moves the partition.";
    NEEDS_OWN_DESCRIPTOR = "needs-own-descriptor", Hold,
        "The file needs a partition with its own SerDe or types, which Athena's DDL cannot add.",
        "Write the file like the table's others, or set `register_with = \"glue\"`.";
    NO_COLUMNS = "no-columns", Hold,
        "The file would create a table, but none of its columns has a type yet.",
        "Run `registrar held retry` once a file with values has created the table, or pin a column in `types`.";
    TABLE_OVERLAP = "table-overlap", Hold,
        "A table for this file would lie above another table's files.",
        "Move the file into a folder of its own, or give its prefix a source with `table`.";
    INCOMPLETE = "incomplete", Hold,
        "The partition has waited a day for the marker that `complete_when` names.",
        "If the job failed, remove its files or run it again. If the files are complete, write the marker beside them.";
    TOO_MANY_TABLES = "too-many-tables", Hold,
        "The database has reached `max_tables`.",
        "If these folders are partitions of one table, remove their tables with `registrar drop`, give their prefix a source with `table`, and run `registrar backfill`. Otherwise raise `max_tables`.";
    HUDI_TABLE = "hudi-table", Hold,
        "The file belongs to a Hudi table, which would return old row versions as plain partitions.",
        "Register the table with Hudi's own catalog sync, or exclude its prefix.";
    ARCHIVED_OBJECT = "archived-object", Note,
        "The object is in an archive storage class, so it is not read.",
        "Nothing. To query it, restore it and copy it over itself.";
    CATALOG_REFUSED = "catalog-refused", Hold,
        "The catalog refused the table or partition that the file needs.",
        "Remove the cause that the message quotes, then run `registrar held retry`.";
    COLUMN_NOT_ADDED = "column-not-added", Note,
        "The file has a column that the rules do not let us add.",
        "Add the column to the table, or allow it with `on_schema_change`; another owner's table also needs `table` or `registrar adopt`.";
    COLUMN_LEFT_OUT = "column-left-out", Note,
        "A column's name or type cannot be declared, so queries do not see it.",
        "Write it with a plain name and a Hive type.";
    NO_VALUE_YET = "no-value-yet", Note,
        "A column has no value to give it a type, and is added once a file has one.",
        "Nothing, or pin its type in `types`.";
    HEADER_DIFFERS = "header-differs", Note,
        "The header does not use the names that a person gave the table's columns.",
        "Nothing, if the columns are in the table's order.";
    POSSIBLE_SHIFT = "possible-shift", Note,
        "A file without a header has more or fewer columns than its table, so values may be in the wrong ones.",
        "Nothing, if only the last columns differ. Otherwise write an empty value for each missing one, and add columns only at the end.";
    POSSIBLE_RENAME = "possible-rename", Note,
        "A file brings a new column and lacks a similar one, so one column may now have two names.",
        "Nothing, if they are two columns. Otherwise restore the name, or `coalesce` the two in queries.";
    KEYS_ARE_DATA = "keys-are-data", Note,
        "JSON keys look like values, such as `user_1042`, and each new one adds a column.",
        "Write such keys inside an object, which becomes a map, or as values: `{\"user\":1042}`. `on_schema_change = \"log\"` stops the growth.";
    TABLE_REDEFINED = "table-redefined", Note,
        "All of the table's files were replaced by ones with another schema, and the table followed them.",
        "Nothing, if that was meant. Check the queries that use the table.";
    DATE_AS_TEXT = "date-as-text", Note,
        "A column of dates or times is declared a string.",
        "Cast it in queries. Or, if no file of the table is quoted CSV, set `infer_dates = true` and run `registrar backfill --redefine`.";
    FORMATTED_NUMBER = "formatted-number", Note,
        "A column of numbers with decimal commas or thousands separators is declared a string.",
        "Write plain numbers with a decimal point, or convert the column in queries.";
    UINT64_COLUMN = "uint64-column", Note,
        "No type for an unsigned 64-bit column suits both Athena (`bigint`) and Spark (`decimal(20,0)`).",
        "Choose with `uint64`, or avoid the choice with a DMS `change-data-type` rule that writes `numeric`.";
    NO_ATHENA_READER = "no-athena-reader", Note,
        "Athena cannot query XML.",
        "Read the table with Glue ETL.";
    UNKNOWN_SERDE = "unknown-serde", Note,
        "The table has a SerDe that we do not know, so the file was not checked against it.",
        "Nothing, if a query returns the file's rows.";
    PARTITION_PROJECTION = "partition-projection", Note,
        "The table uses partition projection, so Athena ignores its registered partitions.",
        "Nothing; other engines use them.";
}
