//! What the targets that read a whole text file check.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    io,
};

use crate::{
    config::Source,
    format::{self, ReadHint, Reading, Row, RowKind, RowSink, Sample, Scanned},
};

/// Stands for all the rows that it was given.
#[derive(Default)]
struct Digest {
    hasher: DefaultHasher,
    line: u64,
}

impl RowSink for Digest {
    fn row(&mut self, row: &Row) -> io::Result<()> {
        assert!(row.line >= self.line.max(1), "{row:?} comes after line {}", self.line);
        self.line = row.line;
        (row.line, row.text).hash(&mut self.hasher);
        match row.kind {
            RowKind::Cells(cells) => cells.hash(&mut self.hasher),
            RowKind::Json(json) => {
                let mut jiter = jiter::Jiter::new(json.as_bytes()).with_allow_inf_nan();
                assert!(json.starts_with('{') && jiter.next_skip().is_ok() && jiter.finish().is_ok(), "{json}");
            }
            RowKind::Skipped(code) => code.to_string().hash(&mut self.hasher),
            RowKind::Rejected(finding) => finding.message.hash(&mut self.hasher),
        }
        Ok(())
    }
}

/// The check agrees with a sample that covers the file, and both passes of a copy give the same rows.
pub fn check(name: &str, file: &[u8], source: &Source) {
    let (open, options, hint) = (|| Ok(file), &source.reading, &ReadHint::Nothing);
    let checked = format::check_text(name, open, options, hint).expect("memory can be read");
    if let Reading::FileSchema(sampled) = format::read(name, &Sample::whole(file.to_vec()), options, hint)
        && sampled.whole
        && sampled.compression == format::Compression::None
        && !sampled.file_format.format().is_binary()
        && sampled.findings.is_empty()
    {
        assert_eq!(checked, Reading::FileSchema(sampled));
    }
    let scanned = format::scan_text(name, open, options, hint, Digest::default).expect("memory can be read");
    if let Scanned::Rows(text, first) = scanned {
        let mut second = Digest::default();
        text.read_rows(file, &mut second).expect("the second pass counts as many rows");
        assert_eq!(first.hasher.finish(), second.hasher.finish());
    }
}
