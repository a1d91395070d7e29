//! The sampled parts of a text file, decoded.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use super::{FileFormat, chain::Stop, lines, name::Name};
use crate::{
    config::reading::CsvOptions,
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
    /// The head before decoding, for XML, which declares its own encoding.
    pub raw: &'a [u8],
    decoded: Decoded,
}

struct Decoded {
    encoding: &'static Encoding,
    /// The Java name of the configured encoding, if any byte needed it.
    needed: Option<&'static str>,
    /// Where the first bytes are that the encoding does not have.
    malformed: Option<Option<u64>>,
    /// Whether bytes that were read in the configured encoding are in fact UTF-8.
    is_utf8: bool,
}

impl<'a> Text<'a> {
    pub fn decode(excerpt: Excerpt<'a>, options: &CsvOptions) -> Result<Self, Stop> {
        let Excerpt { name, parts, whole, .. } = excerpt;
        let (&raw, windows) = parts.split_first().ok_or(Stop::Empty)?;
        let head = if whole { raw } else { without_last_character(raw) };
        let windows: Vec<_> = windows
            .iter()
            .enumerate()
            .map(|(index, part)| whole_lines(part, index + 1 == windows.len()))
            .collect();
        let all = || std::iter::once(head).chain(windows.iter().copied());
        let configured =
            options.charset().filter(|&(encoding, _)| encoding != UTF_8 && !all().all(<[u8]>::is_ascii));
        let is_utf8 = configured.is_some() && all().all(|part| str::from_utf8(part).is_ok());

        let (head, encoding, failed) = configured.map_or(UTF_8, |charset| charset.0).decode(head);
        let first_fault = || head.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let mut malformed = failed.then(|| Some(lines::count_ends(&head.as_bytes()[..first_fault()]) + 1));
        let decode_window = |part| {
            let (text, failed) = encoding.decode_without_bom_handling(part);
            malformed = malformed.or(failed.then_some(None));
            text
        };
        let windows =
            windows.into_iter().filter(|_| encoding.is_ascii_compatible()).map(decode_window).collect();
        if head.trim_ascii_start().is_empty() {
            return Err(if whole { Stop::Empty } else { Stop::Grow });
        }
        if is_binary(&head) {
            let message = "The file is not text: it is encrypted, in an unknown binary format, UTF-32, or UTF-16 without \
                           a byte order mark.";
            return Err(Finding::new(Code::UNKNOWN_FORMAT, message).into());
        }
        let decoded = Decoded { encoding, needed: configured.map(|charset| charset.1), malformed, is_utf8 };
        Ok(Self { name, head, windows, whole, raw, decoded })
    }

    /// The head up to the end of its last whole line.
    pub fn head_lines(&self) -> Result<&str, Stop> {
        let length = if self.whole { self.head.len() } else { lines::complete_length(self.head.as_bytes()) };
        Some(&self.head[..length]).filter(|lines| !lines.trim_ascii_start().is_empty()).ok_or(Stop::Grow)
    }

    /// Names the encoding in a syntax that can be read in it, or else says why the text would be garbled.
    pub fn settle_encoding(&self, file_format: &mut FileFormat) -> Option<Finding> {
        let Decoded { encoding, needed, malformed, is_utf8 } = self.decoded;
        let name = encoding.name();
        if matches!(file_format, FileFormat::Xml { .. }) {
            return None;
        }
        if !encoding.is_ascii_compatible() {
            return Some(
                Finding::new(Code::NOT_UTF8, format!("The text is {name}.")).contrasting("UTF-8", name),
            );
        }
        let Some(java_name) = needed else {
            let finding = lines::finding(Code::NOT_UTF8, malformed?, "holds bytes that are not UTF-8");
            return Some(match file_format {
                FileFormat::Csv(csv) if csv.quote.is_none() => finding.with_fix(
                    "Save the file as UTF-8, or name its encoding, as in `csv.encoding = \"windows-1252\"`.",
                ),
                _ => finding,
            });
        };
        match (file_format, malformed) {
            _ if is_utf8 || encoding == UTF_8 => {
                let message = format!("The text is UTF-8, and would be garbled when read as {java_name}.");
                Some(Finding::new(Code::WRONG_ENCODING, message).contrasting(java_name, "UTF-8"))
            }
            (_, Some(line)) => {
                Some(lines::finding(Code::WRONG_ENCODING, line, format!("is not valid {name}")))
            }
            (FileFormat::Csv(csv), None) if csv.quote.is_none() => {
                csv.encoding = Some(java_name.to_owned());
                None
            }
            _ => {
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
