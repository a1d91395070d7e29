//! Findings about where a table's copies are kept.

super::code::codes! {
    FOREIGN_FILE = "foreign-file", Hold,
        "A file among the copies is not ours, such as the output of an INSERT, and its rows would be lost with them.",
        "Move the file into the table's original folder, or delete it. Then run `registrar held retry`.";
    COPY_REFUSED = "copy-refused", Hold,
        "S3 or KMS refused to store the file's copy.",
        "Grant the right that the message names, or set `copies_kms_key`. Then run `registrar held retry`.";
    COPIES_UNAVAILABLE = "copies-unavailable", Hold,
        "The table is read from copies, but `copies` no longer names their folder, or there is no worker to write them.",
        "Restore the setting and run `registrar held retry`, or move the table with `registrar switch`.";
    SWITCH_REFUSED = "switch-refused", Hold,
        "The file needs its table's copies to be built, and that was not done unasked.",
        "Remove the cause that the message names, and run `registrar switch TABLE copies`.";
}
