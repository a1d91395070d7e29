//! Scans JSON from one record to the next, and notices how the records are framed.

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::{
    resume,
    walk::{Next, Walk, WalkError, too_deep},
};
use crate::{
    config::reading::Step,
    finding::{Code, Finding},
    format::{
        Framing, RowKind,
        lines::{self, Findings},
        reading::Stop,
        row::Output,
        scanner::{Outcome, Pass, Scanner, Summary},
    },
};

/// In place, the first malformed record holds the file; a few more are passed over to learn its columns.
const MAX_MALFORMED: usize = 20;
/// A parser that meets a cut token reports it this close to the end, at most.
const CUT_TOKEN_BYTES: usize = 12;
const NOT_AN_OBJECT: &str = "holds a record that is not a JSON object";

/// What one kind of JSON file does with its records.
pub trait RecordReader {
    /// Consumes the object that the parser is at, and learns from it. `line` is absent unless the object starts it.
    fn observe(&mut self, jiter: &mut Jiter, _line: Option<u64>) -> Result<(), WalkError> {
        Ok(jiter.known_skip(Peek::Object)?)
    }

    /// Gives the rows of a valid record.
    fn emit(&mut self, record: &str, line: Option<u64>, output: &mut Output) {
        output.emit(line, record, RowKind::Json(record));
    }

    fn finish(self, framed: Framed) -> Result<Summary, Stop>;
}

/// What a scan has seen of the records, apart from their fields.
pub struct Framed {
    pub count: u64,
    pub framing: Framing,
    pub findings: Findings,
}

pub struct Records<'p, R> {
    reader: R,
    pass: Pass,
    walk: Walk<'p>,
    has_path: bool,
    framed: Framed,
    /// The line that the scan has come to, which means nothing in a window.
    line: u64,
    in_window: bool,
    /// The lines on which the latest value of the top level starts, and on which the one before it ends.
    value_start: u64,
    previous_end: Option<u64>,
    malformed: usize,
    /// Set when nothing more is to be learned of a file that is held.
    gave_up: bool,
    reached_end: bool,
}

/// What went wrong, and where in the text that the step started with.
struct Failure {
    /// Where the record starts, unless the fault is in the brackets and commas between records.
    record: Option<usize>,
    /// Absent when the value is valid, but no object.
    error: Option<JiterError>,
}

impl<'p, R: RecordReader> Records<'p, R> {
    pub fn new(reader: R, path: &'p [Step], pass: Pass) -> Self {
        Self {
            reader,
            pass,
            walk: Walk::new(path),
            has_path: !path.is_empty(),
            framed: Framed { count: 0, framing: Framing::Lines, findings: Findings::default() },
            line: 1,
            in_window: false,
            value_start: 1,
            previous_end: None,
            malformed: 0,
            gave_up: false,
            reached_end: false,
        }
    }

    fn numbered(&self, line: u64) -> Option<u64> {
        (!self.in_window).then_some(line)
    }

    /// The line of a position in the text that a step started with.
    fn line_at(&self, text: &str, at: usize) -> Option<u64> {
        self.numbered(self.line + lines::count_ends(&text.as_bytes()[..at.min(text.len())]))
    }

    /// Passes the white space before a value of the top level, and returns its length.
    fn skip_space(&mut self, text: &str, output: &mut Output) -> usize {
        // People join records with commas too. Engines fail on them, and a copy loses nothing without them.
        let skips_commas = self.pass.is_for_copy() && self.previous_end.is_some();
        let is_space = |byte: &u8| byte.is_ascii_whitespace() || (skips_commas && *byte == b',');
        let length = text.bytes().take_while(is_space).count();
        for _ in 0..lines::count_ends(&text.as_bytes()[..length]) {
            if self.previous_end != Some(self.line) {
                self.framed.findings.blank_line(self.numbered(self.line));
                output.emit(self.numbered(self.line), "", RowKind::Skipped(Code::BLANK_LINES));
            }
            self.line += 1;
        }
        self.value_start = self.line;
        length
    }

    /// Takes one record or bracket, and returns how many bytes that was. `None` when it may go on in the next piece.
    fn step(&mut self, text: &str, is_last: bool, output: &mut Output) -> Result<Option<usize>, Stop> {
        let mut jiter = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        let mut record = None;
        let taken = self.walk.look(&mut jiter).and_then(|next| {
            if matches!(next, Next::Record | Next::NotAnObject) {
                record = Some(jiter.current_index());
            }
            match next {
                Next::Record => self.read_record(text, &mut jiter, output)?,
                Next::NotAnObject if self.pass.is_for_copy() => jiter.next_skip()?,
                _ => {}
            }
            Ok(next)
        });
        let length = jiter.current_index().min(text.len());
        let failure = match taken {
            // A number that ends with the piece may have more digits in the next.
            Ok(Next::Skipped) if !is_last && length == text.len() => return Ok(None),
            Ok(Next::NotAnObject) => Failure { record, error: None },
            Ok(Next::Open { is_array: true, .. }) if self.is_stray_line(text) => {
                Failure { record: Some(0), error: None }
            }
            Ok(next) => {
                self.pass(next, &text[..length]);
                return Ok(Some(length));
            }
            Err(WalkError::Limit(finding)) => {
                return Err(finding.at_line(self.numbered(self.value_start)).into());
            }
            Err(WalkError::Syntax(error)) => match error.error_type {
                JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                    return Err(too_deep().into());
                }
                _ if !is_last && error.index + CUT_TOKEN_BYTES >= text.len() => return Ok(None),
                _ => Failure { record, error: Some(error) },
            },
        };
        match self.pass.is_for_copy() {
            true => self.reject(text, &failure, is_last, output),
            false => Ok(self.hold(text, &failure, is_last)),
        }
    }

    /// Whether a `[` starts a line such as `[INFO] done` among the records of a copy, rather than an array of them.
    fn is_stray_line(&self, text: &str) -> bool {
        self.pass.is_for_copy()
            && self.walk.is_at_top()
            && self.framed.count > 0
            && self.framed.framing != Framing::Nested
            && !self.has_path
            && !text[1..].trim_ascii_start().starts_with('{')
    }

    fn read_record(&mut self, text: &str, jiter: &mut Jiter, output: &mut Output) -> Result<(), WalkError> {
        let start = jiter.current_index();
        if self.pass.is_for_copy() {
            // The record is proved valid first, so that a malformed one adds no field.
            jiter.known_skip(Peek::Object)?;
            let (record, line) = (&text[start..jiter.current_index()], self.line_at(text, start));
            if self.pass == Pass::Infer {
                self.reader.observe(&mut Jiter::new(record.as_bytes()).with_allow_inf_nan(), line)?;
            }
            self.reader.emit(record, line, output);
        } else {
            let line = if self.walk.is_at_top() { self.numbered(self.line) } else { None };
            self.reader.observe(jiter, line)?;
        }
        self.framed.count += 1;
        Ok(())
    }

    /// Moves past a step that succeeded, and notes what it shows of the framing.
    fn pass(&mut self, next: Next, passed: &str) {
        let start = self.numbered(self.value_start);
        let Framed { framing, findings, .. } = &mut self.framed;
        if self.walk.is_at_top()
            && matches!(next, Next::Open { is_array: true, .. })
            && *framing != Framing::Nested
        {
            *framing = Framing::Nested;
            findings.0.retain(|finding| finding.code != Code::JSON_FRAMING);
            let predicate = "starts an array, which Athena would take for a single row";
            findings.0.push(lines::finding(Code::JSON_FRAMING, start, predicate).with_fix(ARRAY_FIX));
        }
        self.walk.pass(next);
        self.line += lines::count_ends(passed.as_bytes());
        if !self.walk.is_at_top() {
            return;
        }
        let (predicate, fix) = match self.previous_end.replace(self.line) {
            _ if *framing != Framing::Lines => return,
            Some(end) if end == self.value_start => {
                ("holds several records, of which Athena would read only the first", FIREHOSE_FIX)
            }
            _ if self.line > self.value_start => ("starts a record that runs over several lines", PRETTY_FIX),
            _ => return,
        };
        *framing = Framing::Stream;
        findings.0.push(lines::finding(Code::JSON_FRAMING, start, predicate).with_fix(fix));
    }

    /// In place: notes the fault, and goes on at the next line if the records are one a line.
    fn hold(&mut self, text: &str, failure: &Failure, is_last: bool) -> Option<usize> {
        let (first_line, _) = lines::split_first(text.as_bytes());
        let opens_alone = match self.walk.is_at_top() {
            true => first_line.trim_ascii().len() == 1,
            false => self.line > self.value_start || first_line.trim_ascii().len() <= 1,
        };
        let spans_lines = self.framed.framing != Framing::Lines || (opens_alone && failure.error.is_some());
        let line = match &failure.error {
            Some(error) if spans_lines => self.line_at(text, error.index),
            _ => self.numbered(self.value_start),
        };
        self.framed.findings.add(Code::MALFORMED_JSON, |_| failure.finding(line));
        self.malformed += 1;
        self.gave_up =
            spans_lines || self.malformed == MAX_MALFORMED || (first_line.len() == text.len() && !is_last);
        self.walk.return_to_top();
        self.previous_end = Some(self.line);
        Some(first_line.len())
    }

    /// For a copy: rejects the malformed record. Damage between records leaves no way to tell them apart.
    fn reject(
        &mut self,
        text: &str,
        failure: &Failure,
        is_last: bool,
        output: &mut Output,
    ) -> Result<Option<usize>, Stop> {
        let damaged = || {
            let at = failure.error.as_ref().map_or(0, |error| error.index);
            Stop::from(failure.finding(self.line_at(text, at)))
        };
        let start = if self.walk.is_at_top() { 0 } else { failure.record.ok_or_else(damaged)? };
        let rest = &text.as_bytes()[start..];
        let length = match self.walk.is_at_top() {
            true => resume::after_top_level(rest).or(is_last.then(|| rest.trim_ascii_end().len())),
            false => resume::after_element(rest),
        };
        let Some(end) = length.map(|length| start + length) else {
            return if is_last { Err(damaged()) } else { Ok(None) };
        };
        let line = self.line_at(text, start);
        let finding = failure.finding(line);
        output.emit(line, &text[start..end], RowKind::Rejected(&finding));
        self.framed.findings.add(Code::MALFORMED_JSON, |_| finding);
        self.walk.pass(Next::Skipped);
        self.line += lines::count_ends(&text.as_bytes()[..end]);
        if self.walk.is_at_top() {
            self.previous_end = Some(self.line);
        }
        Ok(Some(end))
    }

    /// Whether the sample ended before its first record did.
    fn needs_more(&self) -> bool {
        self.framed.count == 0 && !self.reached_end && !self.framed.findings.has(Code::MALFORMED_JSON)
    }
}

impl Failure {
    fn finding(&self, line: Option<u64>) -> Finding {
        match &self.error {
            Some(error) => {
                lines::finding(Code::MALFORMED_JSON, line, format!("is not valid JSON: {}", error.error_type))
            }
            None => lines::finding(Code::MALFORMED_JSON, line, NOT_AN_OBJECT),
        }
    }
}

impl<R: RecordReader> Scanner for Records<'_, R> {
    fn scan(&mut self, piece: &str, is_last: bool, output: &mut Output) -> Result<usize, Stop> {
        self.reached_end |= is_last;
        let mut at = 0;
        while !self.gave_up {
            if self.walk.is_at_top() {
                at += self.skip_space(&piece[at..], output);
                if at == piece.len() {
                    return Ok(at);
                }
            }
            match self.step(&piece[at..], is_last, output)? {
                Some(length) => at += length,
                None => return Ok(at),
            }
        }
        Ok(piece.len())
    }

    fn scan_window(&mut self, window: &str, _: bool) -> Result<(), Stop> {
        // Only when each line is a record is a window known to start between two.
        if self.framed.framing == Framing::Lines && !self.has_path && !self.needs_more() {
            (self.in_window, self.previous_end) = (true, None);
            self.gave_up = self.malformed >= MAX_MALFORMED;
            self.scan(window, true, &mut Output::default())?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Outcome, Stop> {
        if self.needs_more() {
            return Err(Stop::Grow);
        }
        self.reader.finish(self.framed).map(Outcome::Done)
    }
}

const ARRAY_FIX: &str = "Write one object a line, without the array, as `jq -c '.[]'` does.";
const FIREHOSE_FIX: &str = "End each record with a newline; in Firehose, turn on the new line delimiter. Or set \
                            `json = { serde = \"ion\" }`.";
const PRETTY_FIX: &str = "Write one record a line, as `jq -c` does, or set `json = { serde = \"ion\" }`.";
