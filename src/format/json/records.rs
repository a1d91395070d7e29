//! Steps from one top-level JSON value to the next, and notices how they are framed.

use jiter::{Jiter, JiterErrorType, JsonErrorType, Peek};

use super::walk::{WalkError, walk};
use crate::{
    config::reading::Step,
    finding::{Code, Finding},
    format::{
        Framing,
        lines::{self, Findings},
    },
    schema::MAX_DEPTH,
};

/// The file is held at the first malformed record; a few more are passed over to learn its columns.
const MAX_MALFORMED: usize = 20;
/// A parser that meets a cut token reports it this close to the end, at most.
const CUT_TOKEN_BYTES: usize = 12;

pub trait RecordReader {
    /// Consumes the object that the parser is at.
    fn record(&mut self, jiter: &mut Jiter, line: Option<u64>) -> Result<(), WalkError>;
}

pub struct Records<R> {
    pub reader: R,
    pub count: u64,
    pub framing: Framing,
    pub findings: Findings,
    malformed: usize,
}

impl<R: RecordReader> Records<R> {
    pub fn new(reader: R) -> Self {
        Self { reader, count: 0, framing: Framing::Lines, findings: Findings::default(), malformed: 0 }
    }

    /// Unless `complete`, the text may end inside a value.
    pub fn scan(
        &mut self,
        mut text: &[u8],
        path: &[Step],
        mut line: Option<u64>,
        complete: bool,
    ) -> Result<(), Finding> {
        let mut after_value = false;
        while self.malformed < MAX_MALFORMED {
            let value = text.trim_ascii_start();
            let ends = lines::count_ends(&text[..text.len() - value.len()]);
            if ends > u64::from(after_value) {
                self.findings.blank_line(line.map(|line| line + u64::from(after_value)));
            }
            line = line.map(|line| line + ends);
            if value.is_empty() {
                break;
            }
            let mut jiter = Jiter::new(value).with_allow_inf_nan();
            match self.value(&mut jiter, path, line) {
                Ok(()) => {
                    let (consumed, rest) = value.split_at(jiter.current_index().min(value.len()));
                    let inner_ends = lines::count_ends(consumed);
                    if after_value && ends == 0 {
                        self.stream(
                            line,
                            "holds several records, of which Athena would read only the first",
                            FIREHOSE_FIX,
                        );
                    } else if inner_ends > 0 {
                        self.stream(line, "starts a record that runs over several lines", PRETTY_FIX);
                    }
                    (text, line) = (rest, line.map(|line| line + inner_ends));
                }
                Err(WalkError::Limit(finding)) => return Err(finding.at_line(line)),
                Err(WalkError::FileFormat(error)) => {
                    let problem = match error.error_type {
                        JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded) => {
                            return Err(too_deep());
                        }
                        _ if !complete && error.index + CUT_TOKEN_BYTES >= value.len() => break,
                        problem => problem,
                    };
                    let (first_line, _) = lines::split_first(value);
                    let pretty = self.framing != Framing::Lines || first_line.trim_ascii().len() == 1;
                    let read = if pretty { &value[..error.index.min(value.len())] } else { &[] };
                    self.malformed(
                        line.map(|line| line + lines::count_ends(read)),
                        &format!("is not valid JSON: {problem}"),
                    );
                    if pretty {
                        break;
                    }
                    text = &value[first_line.len()..];
                }
                Err(WalkError::NotAnObject) => {
                    self.malformed(line, "holds a record that is not a JSON object");
                    if self.framing != Framing::Lines {
                        break;
                    }
                    text = &value[lines::split_first(value).0.len()..];
                }
            }
            after_value = true;
        }
        Ok(())
    }

    fn value(&mut self, jiter: &mut Jiter, path: &[Step], line: Option<u64>) -> Result<(), WalkError> {
        let peek = jiter.peek()?;
        if peek == Peek::Array && self.framing != Framing::Nested {
            self.framing = Framing::Nested;
            self.findings.0.retain(|finding| finding.code != Code::JSON_FRAMING);
            let predicate = "starts an array, which Athena would take for a single row";
            let fix = "Write one object a line, without the array, as `jq -c '.[]'` does.";
            self.findings.0.push(lines::finding(Code::JSON_FRAMING, line, predicate).with_fix(fix));
        }
        let own_line = line.filter(|_| peek == Peek::Object && path.is_empty());
        walk(jiter, peek, path, &mut |jiter| {
            self.reader.record(jiter, own_line)?;
            self.count += 1;
            Ok(())
        })
    }

    fn stream(&mut self, line: Option<u64>, predicate: &str, fix: &str) {
        if self.framing == Framing::Lines {
            self.framing = Framing::Stream;
            self.findings.0.push(lines::finding(Code::JSON_FRAMING, line, predicate).with_fix(fix));
        }
    }

    fn malformed(&mut self, line: Option<u64>, predicate: &str) {
        self.malformed += 1;
        self.findings.add(Code::MALFORMED_JSON, |code| lines::finding(code, line, predicate));
    }
}

const FIREHOSE_FIX: &str = "End each record with a newline; in Firehose, turn on the new line delimiter. Or set \
                            `json = { serde = \"ion\" }`.";
const PRETTY_FIX: &str = "Write one record a line, as `jq -c` does, or set `json = { serde = \"ion\" }`.";

pub fn too_deep() -> Finding {
    Finding::new(Code::LIMIT_EXCEEDED, format!("A record is nested more than {MAX_DEPTH} levels deep."))
}
