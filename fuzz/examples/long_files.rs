//! Text that outgrows the sample, and is therefore read in windows.
#![no_main]

use registrar_fuzz::{files, format::SAMPLE_BYTES};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    files::check("a", &files::lengthened(text, 3 * SAMPLE_BYTES / 2), files::source(text.len()));
});
