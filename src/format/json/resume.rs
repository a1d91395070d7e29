//! Finds where a malformed record ends, so that a copy can set it aside and go on.

use memchr::memmem;

use crate::format::lines;

/// The length of the malformed text that stands where a record of the top level should. `None` when its end is
/// not in the text.
///
/// It ends with its line, or for a pretty-printed record before the next line that opens one. Firehose joins
/// records with nothing between them, so it also ends at `}{"`, which no valid record has inside it.
pub fn after_top_level(text: &[u8]) -> Option<usize> {
    let (first_line, rest) = lines::split_first(text);
    if let Some(joint) = memmem::find(first_line, b"}{\"") {
        return Some(joint + 1);
    }
    match first_line.trim_ascii() {
        b"{" => memmem::find(rest, b"\n{")
            .map(|at| text.len() - rest.len() + at)
            .map(|end| text[..end].trim_ascii_end().len()),
        _ => (first_line.len() < text.len()).then_some(first_line.len()),
    }
}

/// The length of a malformed element of an array, going by its brackets alone. `None` when they do not close.
pub fn after_element(text: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string, mut bytes) = (0usize, false, text.iter().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' if in_string => drop(bytes.next()),
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b',' | b']' | b'}' if depth == 0 => return Some(at),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    None
}
