//! Findings about messages and keys.

super::code::codes! {
    UNREADABLE_MESSAGE = "unreadable-message", Hold,
        "The message is not an S3 event in any known envelope.",
        "Send only S3 notifications to the queue, directly or through SNS or EventBridge.";
    KEY_MISMATCH = "key-mismatch", Hold,
        "The folders do not match the table's partition keys.",
        "Move the file to a folder with one level for each partition key, or describe the folders with `layout`.";
    LAYOUT_MISMATCH = "layout-mismatch", Hold,
        "The key does not fit its source's `layout`, `preset` or `table_level`.",
        "Move the file, correct the setting, or leave such keys out with `exclude`.";
    UNREACHABLE_KEY = "unreachable-key", Hold,
        "A folder's name is empty, `.` or `..`, or holds a control character, so no location can reach it.",
        "Copy the file to a key without that folder, and correct the prefix that its producer writes to.";
    REPEATED_KEY = "repeated-key", Hold,
        "Two folders give the same partition key.",
        "Write each key once, or give the folders different names with `layout`.";
    BAD_PARTITION_VALUE = "bad-partition-value", Hold,
        "A folder's value is empty, is too long, holds a control character or is not of its key's type.",
        "Move the file to a folder with a valid value. For no value, write `__HIVE_DEFAULT_PARTITION__`.";
    REPEATED_SNAPSHOTS = "repeated-snapshots", Note,
        "Each delivery is another full copy of the data, so a query would count its rows several times.",
        "Filter each query to one copy.";
    BAD_MANIFEST = "bad-manifest", Hold,
        "A cost report's manifest or a `symlink.txt` is damaged, or names files that are missing or lie elsewhere.",
        "Restore the file or the files that it names, and run `registrar held retry`; or wait for the next delivery.";
    READ_BY_ENGINES = "read-by-engines", Note,
        "The file is ignored here, but engines read every file under a registered location.",
        "Move the file out of the table, or start its name with `_` or `.`.";
    PARTITION_A_MINUTE = "partition-a-minute", Note,
        "The folders make a partition a minute, over half a million a year, which slows every query.",
        "Give the source a `layout` that ends at the day or hour; deeper folders then belong to that partition.";
    TABLE_A_YEAR = "table-a-year", Note,
        "The table's folder ends in a year, so the next year will start another table.",
        "End the producer's prefix with a slash, or describe the folders with `layout` or the firehose preset.";
}
