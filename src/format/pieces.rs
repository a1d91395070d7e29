//! Feeds a whole file to a scanner through one buffer, which grows no larger than a record needs.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::{MAX_RECORD_BYTES, lines, reading::Stop, row::Output, scanner::Scanner, text::Decoded};
use crate::{config::reading::Charset, finding::Code};

/// Small enough to stay in the processor's cache between decoding and scanning.
const PIECE_BYTES: usize = 256 * 1024;

/// Why a pass ended early.
pub enum Halt {
    Io(io::Error),
    Stop(Stop),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// Decoded text that is waiting to be scanned.
pub struct Pieces<R> {
    reader: R,
    decoder: Decoder,
    bytes: Vec<u8>,
    text: String,
    /// How many lines have been scanned and dropped from `text`.
    lines: u64,
    ended: bool,
    malformed_line: Option<u64>,
    /// Set when the configuration names an encoding, to learn whether the file bears that out.
    rival: Option<Utf8Check>,
}

/// Whether bytes that are read in a configured encoding are in fact ASCII or UTF-8.
struct Utf8Check {
    java_name: &'static str,
    decoder: Decoder,
    is_ascii: bool,
    is_utf8: bool,
}

impl<R: Read> Pieces<R> {
    /// A byte order mark overrides the encoding.
    pub fn new(reader: R, encoding: &'static Encoding) -> Self {
        Self {
            reader,
            decoder: encoding.new_decoder(),
            bytes: Vec::new(),
            text: String::new(),
            lines: 0,
            ended: false,
            malformed_line: None,
            rival: None,
        }
    }

    pub fn configured(reader: R, charset: Charset) -> Self {
        let Charset { encoding, java_name } = charset;
        let check = Utf8Check { java_name, decoder: UTF_8.new_decoder(), is_ascii: true, is_utf8: true };
        Self { rival: Some(check), ..Self::new(reader, encoding) }
    }

    /// Scans the next piece; false once that was the last.
    pub fn feed(&mut self, scanner: &mut dyn Scanner, output: &mut Output) -> Result<bool, Halt> {
        if self.text.len() > MAX_RECORD_BYTES {
            let predicate = format!("starts a record of more than {} MiB", MAX_RECORD_BYTES >> 20);
            let finding = lines::finding(Code::LIMIT_EXCEEDED, Some(self.lines + 1), predicate);
            return Err(Stop::from(finding.with_fix("Write smaller records.")).into());
        }
        // Doubling keeps the work on a long record, which is scanned again with each piece, in proportion to it.
        self.read(self.text.len().min(MAX_RECORD_BYTES + 1 - self.text.len()).max(PIECE_BYTES))?;
        let piece = match self.text.strip_suffix('\r') {
            Some(without_return) if !self.ended => without_return,
            _ => &self.text,
        };
        let scanned = scanner.scan(piece, self.ended, output);
        output.status()?;
        let scanned = scanned?;
        self.lines += lines::count_ends(&self.text.as_bytes()[..scanned]);
        self.text.drain(..scanned);
        Ok(!self.ended)
    }

    /// Always reads the full amount, so that every pass cuts the file at the same places.
    fn read(&mut self, amount: usize) -> io::Result<()> {
        self.bytes.clear();
        self.bytes.reserve(amount);
        self.ended = (&mut self.reader).take(amount as u64).read_to_end(&mut self.bytes)? < amount;
        if let Some(check) = &mut self.rival {
            check.add(&self.bytes, self.ended);
        }
        let mut bytes = &self.bytes[..];
        loop {
            self.text.reserve(bytes.len() + char::MAX_LEN_UTF8);
            let (result, read) =
                self.decoder.decode_to_string_without_replacement(bytes, &mut self.text, self.ended);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => self.text.reserve(PIECE_BYTES),
                DecoderResult::Malformed(..) => {
                    self.malformed_line
                        .get_or_insert_with(|| self.lines + lines::count_ends(self.text.as_bytes()) + 1);
                    self.text.push(char::REPLACEMENT_CHARACTER);
                    // The rest is decoded in one call, since a file in another encoding has many such bytes.
                    self.text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
                    let _ = self.decoder.decode_to_string(bytes, &mut self.text, self.ended);
                    return Ok(());
                }
            }
        }
    }

    /// What the bytes so far have shown of their encoding.
    pub fn decoded(&self) -> Decoded {
        let needed = self.rival.as_ref().filter(|check| !check.is_ascii);
        Decoded {
            encoding: self.decoder.encoding(),
            needed: needed.map(|check| check.java_name),
            is_malformed: self.malformed_line.is_some(),
            malformed_line: self.malformed_line,
            is_utf8: needed.is_some_and(|check| check.is_utf8),
        }
    }
}

impl Utf8Check {
    fn add(&mut self, bytes: &[u8], is_last: bool) {
        self.is_ascii &= bytes.is_ascii();
        if self.is_utf8 && !self.is_ascii {
            let mut text = String::with_capacity(bytes.len() + 2 * char::MAX_LEN_UTF8);
            let (result, _) = self.decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            self.is_utf8 = result == DecoderResult::InputEmpty;
        }
    }
}
