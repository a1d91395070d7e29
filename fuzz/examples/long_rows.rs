//! The same over several pieces, so that rows are cut at their ends.
#![no_main]

use registrar_fuzz::{files, rows};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    rows::check("a", &files::lengthened(text, 600 * 1024), files::source(text.len()));
});
