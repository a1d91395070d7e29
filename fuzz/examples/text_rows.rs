//! The scanners of CSV, JSON, XML and logs, over a whole file. The length picks the name and the settings.
#![no_main]

use registrar_fuzz::{files, rows};

const NAMES: [&str; 3] = ["a", "a.csv", "a.json"];

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    rows::check(NAMES[file.len() % NAMES.len()], file, files::source(file.len()));
});
