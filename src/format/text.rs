//! The sampled parts of a text file, decoded.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{FileFormat, lines, name::Name, reading::Stop};
use crate::{
    config::reading::Charset,
    finding::{Code, Finding},
};

/// How much of the start tells text from other bytes.
const SNIFFED_CHARS: usize = 1024;

/// Bytes after decompression.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    pub name: Name<'a>,
    /// The start, then any windows in order. The last window reaches the end.
    pub parts: &'a [&'a [u8]],
    pub whole: bool,
    /// Whether the sample can grow no further.
    pub last_try: bool,
}

pub struct Text<'a> {
    pub name: Name<'a>,
    /// Without a byte order mark. Unless `whole`, it may end anywhere in a line.
    pub head: Cow<'a, str>,
    /// Whole lines from the middle and from the end.
    pub windows: Vec<Cow<'a, str>>,
    pub whole: bool,
    /// Whether the sample can grow no further.
    pub last_try: bool,
    /// The head before decoding, for a format that declares its own encoding.
    pub raw: &'a [u8],
    pub decoded: Decoded,
}

/// What decoding showed of a file's bytes.
pub struct Decoded {
    pub encoding: &'static Encoding,
    /// The Java name of the configured encoding, if any byte needed it.
    pub needed: Option<&'static str>,
    /// Whether there are bytes that the encoding does not have, and the first line with some, if it has a number.
    pub is_malformed: bool,
    pub malformed_line: Option<u64>,
    /// Whether bytes that were read in the configured encoding are in fact UTF-8.
    pub is_utf8: bool,
}

impl<'a> Text<'a> {
    /// Decodes as UTF-8, unless a byte order mark or the configuration names another encoding.
    pub fn decode(excerpt: Excerpt<'a>, configured: Option<Charset>) -> Result<Self, Stop> {
        let Excerpt { name, parts, whole, last_try } = excerpt;
        let (&raw, windows) = parts.split_first().ok_or(Stop::Empty)?;
        let head = if whole { raw } else { without_last_character(raw) };
        let windows: Vec<_> = windows
            .iter()
            .enumerate()
            .map(|(index, part)| whole_lines(part, index + 1 == windows.len()))
            .collect();
        let all = || std::iter::once(head).chain(windows.iter().copied());
        let needed = configured.filter(|_| !all().all(<[u8]>::is_ascii));
        let is_utf8 = needed.is_some() && all().all(|part| str::from_utf8(part).is_ok());

        let (head, encoding, mut is_malformed) =
            needed.map_or(UTF_8, |charset| charset.encoding).decode(head);
        let first_fault = || head.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let malformed_line = is_malformed.then(|| lines::count_ends(&head.as_bytes()[..first_fault()]) + 1);
        let decode_window = |part| {
            let (text, failed) = encoding.decode_without_bom_handling(part);
            is_malformed |= failed;
            text
        };
        // A window of UTF-16 may start in the middle of a character.
        let windows = match encoding.is_ascii_compatible() {
            true => windows.into_iter().map(decode_window).collect(),
            false => Vec::new(),
        };
        if head.trim_ascii_start().is_empty() {
            return Err(if whole { Stop::Empty } else { Stop::Grow });
        }
        if is_binary(&head) {
            let message = "The file is not text: it is encrypted, in an unknown binary format, UTF-32, or UTF-16 without \
                           a byte order mark.";
            return Err(Finding::new(Code::UNKNOWN_FORMAT, message).into());
        }
        let needed = needed.map(|charset| charset.java_name);
        let decoded = Decoded { encoding, needed, is_malformed, malformed_line, is_utf8 };
        Ok(Self { name, head, windows, whole, last_try, raw, decoded })
    }

    /// The head up to the end of its last whole line.
    pub fn head_lines(&self) -> Result<&str, Stop> {
        let lines = lines::complete(&self.head, self.whole);
        if lines.trim_ascii_start().is_empty() { Err(Stop::Grow) } else { Ok(lines) }
    }
}

impl Decoded {
    pub fn not_utf8(&self) -> Finding {
        lines::finding(Code::NOT_UTF8, self.malformed_line, "holds bytes that are not UTF-8")
    }

    /// Records the encoding in a format that engines can read in it, or else says why they would garble the text.
    pub fn settle(&self, file_format: &mut FileFormat) -> Option<Finding> {
        let name = self.encoding.name();
        if !self.encoding.is_ascii_compatible() {
            return Some(
                Finding::new(Code::NOT_UTF8, format!("The text is {name}.")).contrasting("UTF-8", name),
            );
        }
        // Only LazySimpleSerDe takes an encoding, and it knows no quotes.
        let unquoted_csv = match file_format {
            FileFormat::Csv(csv) if csv.quote.is_none() => Some(csv),
            _ => None,
        };
        match (self.needed, unquoted_csv) {
            (None, _) if !self.is_malformed => None,
            (None, None) => Some(self.not_utf8()),
            (None, Some(_)) => Some(self.not_utf8().with_fix(
                "Save the file as UTF-8, or name its encoding, as in `csv.encoding = \"windows-1252\"`.",
            )),
            (Some(java_name), _) if self.is_utf8 || self.encoding == UTF_8 => {
                let message = format!("The text is UTF-8, and would be garbled when read as {java_name}.");
                Some(Finding::new(Code::WRONG_ENCODING, message).contrasting(java_name, "UTF-8"))
            }
            (Some(_), _) if self.is_malformed => Some(lines::finding(
                Code::WRONG_ENCODING,
                self.malformed_line,
                format!("is not valid {name}"),
            )),
            (Some(java_name), Some(csv)) => {
                csv.encoding = Some(java_name.to_owned());
                None
            }
            (Some(_), None) => {
                let message =
                    format!("The text is {name}, and Athena decodes that only in CSV without quotes.");
                Some(Finding::new(Code::NOT_UTF8, message).contrasting("UTF-8", name))
            }
        }
    }
}

/// A sample may end inside a character.
fn without_last_character(bytes: &[u8]) -> &[u8] {
    let continues = |byte: &&u8| **byte & 0xc0 == 0x80;
    let last_length = 1 + bytes.iter().rev().take(3).take_while(continues).count();
    let cut = bytes.len().saturating_sub(last_length);
    // A line end is a whole character in every encoding, so it is the safest place when it is near.
    let lines = lines::complete_length(bytes);
    &bytes[..if lines > cut / 2 { lines } else { cut }]
}

fn whole_lines(window: &[u8], reaches_end: bool) -> &[u8] {
    let (_, rest) = lines::split_first(window);
    if reaches_end { rest } else { &rest[..lines::complete_length(rest)] }
}

fn is_binary(text: &str) -> bool {
    let (mut seen, mut controls) = (0, 0);
    for c in text.chars().take(SNIFFED_CHARS) {
        seen += 1;
        // Hive's separators, white space, terminal colours and ASCII's own separators are all found in text.
        controls += usize::from(matches!(c, '\0' | '\x04'..='\x08' | '\x0e'..='\x19'));
    }
    controls > 1 && controls * 40 > seen
}
