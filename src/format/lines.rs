//! Lines as engines count them: each ends at LF, CRLF or a lone CR.

use memchr::{memchr_iter, memchr2, memrchr2};

use crate::finding::{Code, Finding};

/// The first line without its end, and what follows the end.
pub fn split_first(text: &[u8]) -> (&[u8], &[u8]) {
    let (line, rest) = text.split_at(memchr2(b'\n', b'\r', text).unwrap_or(text.len()));
    (line, &rest[end_length(rest)..])
}

/// The length of the line end that the text starts with.
#[inline]
pub fn end_length(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\n', ..] => 2,
        [b'\r' | b'\n', ..] => 1,
        _ => 0,
    }
}

pub fn each(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (line, rest) = split_first(text.as_bytes());
        let (line, was_empty) = (&text[..line.len()], text.is_empty());
        text = &text[text.len() - rest.len()..];
        (!was_empty).then_some(line)
    })
}

#[inline]
pub fn count_ends(text: &[u8]) -> u64 {
    // Scanners ask this of every record and of the gap after it, which nearly always have none and one.
    let text = match text {
        [b'\n'] => return 1,
        _ => &text[memchr2(b'\n', b'\r', text).unwrap_or(text.len())..],
    };
    if text.is_empty() {
        return 0;
    }
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u64
}

/// The length of the text up to and including its last line end.
pub fn complete_length(text: &[u8]) -> usize {
    memrchr2(b'\n', b'\r', text).map_or(0, |at| at + 1)
}

/// The whole lines of a piece of text: all of it if the file ends there.
pub fn complete(piece: &str, is_last: bool) -> &str {
    if is_last { piece } else { &piece[..complete_length(piece.as_bytes())] }
}

/// Splits off the last `count` lines, or as many as there are.
pub fn split_last(text: &str, count: u32) -> (&str, &str) {
    let mut before = text;
    for _ in 0..count.min(text.len().try_into().unwrap_or(u32::MAX)) {
        let line = before.strip_suffix('\n').unwrap_or(before);
        let line = line.strip_suffix('\r').unwrap_or(line);
        before = &line[..complete_length(line.as_bytes())];
    }
    text.split_at(before.len())
}

/// The subject of a sentence about a line. A window has no line numbers.
pub fn subject(line: Option<u64>) -> String {
    line.map_or_else(|| "A line late in the file".to_owned(), |line| format!("Line {line}"))
}

/// A finding whose message says `predicate` of a line.
pub fn finding(code: Code, line: Option<u64>, predicate: impl std::fmt::Display) -> Finding {
    Finding::new(code, format!("{} {predicate}.", subject(line))).at_line(line)
}

/// The first finding of each code.
#[derive(Debug, Default)]
pub struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn has(&self, code: Code) -> bool {
        self.0.iter().any(|finding| finding.code == code)
    }

    pub fn add(&mut self, code: Code, make: impl FnOnce(Code) -> Finding) {
        if !self.has(code) {
            self.0.push(make(code));
        }
    }

    pub fn blank_line(&mut self, line: Option<u64>) {
        self.add(Code::BLANK_LINES, |code| {
            finding(code, line, "is blank, and is read as a row without values")
        });
    }
}
