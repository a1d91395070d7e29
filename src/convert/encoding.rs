//! Text that is not UTF-8.

use std::{
    io::{self, Read},
    sync::LazyLock,
};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::bytes::Regex;

use super::{Error, Input, unpack::Content};
use crate::{
    config::reading::ReadOptions,
    finding::{Code, Finding},
};

/// How much text that is not ASCII the guess is made from.
const EVIDENCE_BYTES: usize = 1024 * 1024;
const PIECE_BYTES: u64 = 4096;

/// The content as UTF-8. With an encoding, bytes that it does not have become U+FFFD; without, nothing is changed.
pub fn decoded(content: Content, encoding: Option<&'static Encoding>) -> Box<dyn Read> {
    match encoding {
        Some(_) => Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(content)),
        None => Box::new(content),
    }
}

/// UTF-16, if the byte order mark says so.
pub fn marked(head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(head).map(|(encoding, _)| encoding).filter(|encoding| *encoding != UTF_8)
}

/// The encoding of text that has turned out not to be valid UTF-8, with a note if it is a guess.
pub fn choose(input: Input, options: &ReadOptions) -> Result<(&'static Encoding, Option<Finding>), Error> {
    let content = Content::open(input)?;
    let marked = Encoding::for_bom(content.head()).map(|(encoding, _)| encoding);
    let configured = options.charset().map(|charset| charset.encoding);
    if let Some(encoding) = marked.or_else(|| declared(content.head())).or(configured) {
        return Ok((encoding, None));
    }
    let encoding = guess(content)?;
    let name = encoding.name();
    let note =
        Finding::new(Code::ENCODING_GUESSED, format!("The text is not UTF-8, and was read as {name}."));
    Ok((encoding, (encoding != UTF_8).then(|| note.contrasting("UTF-8", name))))
}

/// What an XML declaration names.
fn declared(head: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?-u)^\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)"#).ok());
    let label = DECLARATION.as_ref()?.captures(head)?.get(1)?;
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
}

fn guess(mut text: impl Read) -> io::Result<&'static Encoding> {
    let mut evidence = Vec::new();
    let mut after_evidence = false;
    while evidence.len() < EVIDENCE_BYTES {
        let start = evidence.len();
        if text.by_ref().take(PIECE_BYTES).read_to_end(&mut evidence)? == 0 {
            break;
        }
        // The piece after one that is kept may start with the second byte of a character, which can be ASCII.
        let is_evidence = !evidence[start..].is_ascii();
        if !std::mem::replace(&mut after_evidence, is_evidence) && !is_evidence {
            evidence.truncate(start);
        }
    }
    // UTF-8 with a few damaged bytes is still UTF-8. Read as a code page, all its other letters would be garbled.
    let (mut valid, mut invalid) = (0, 0);
    for chunk in evidence.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    if valid > 2 * invalid {
        return Ok(UTF_8);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&evidence, evidence.len() < EVIDENCE_BYTES);
    Ok(detector.guess(None, Utf8Detection::Deny))
}
