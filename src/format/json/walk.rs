//! Follows a JSON path to the objects that are records, one step at a time.
//!
//! Keeping the open arrays and objects in a list, rather than on the call stack, lets a scan stop at the end of
//! a piece and go on in the next, so a gigabyte on one line needs no more memory than its largest record.

use jiter::{Jiter, JiterError, Peek};

use crate::{
    config::reading::Step,
    finding::{Code, Finding},
    schema::MAX_DEPTH,
};

/// How deep values that are no records may nest, which is as deep as `jiter` goes.
const MAX_OPEN: usize = 200;

pub enum WalkError {
    Syntax(JiterError),
    Limit(Finding),
}

impl From<JiterError> for WalkError {
    fn from(error: JiterError) -> Self {
        Self::Syntax(error)
    }
}

pub fn too_deep() -> Finding {
    Finding::new(Code::LIMIT_EXCEEDED, format!("A record is nested more than {MAX_DEPTH} levels deep."))
}

/// What the parser has come to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// An object that is a record, which is yet to be read.
    Record,
    /// Some other value where a record should be, which is yet to be read.
    NotAnObject,
    /// An array or object that is not a record. Its bracket is yet to be read.
    Open { is_array: bool, is_on_path: bool },
    /// A scalar beside the path, which has been read.
    Skipped,
    /// The end of the innermost open array or object, which has been read.
    Close,
}

struct Container {
    is_array: bool,
    is_on_path: bool,
    /// How many of its values have been passed.
    index: usize,
}

pub struct Walk<'p> {
    path: &'p [Step],
    open: Vec<Container>,
}

impl<'p> Walk<'p> {
    pub fn new(path: &'p [Step]) -> Self {
        Self { path, open: Vec::new() }
    }

    /// Whether the walk is between two values of the file's top level.
    pub fn is_at_top(&self) -> bool {
        self.open.is_empty()
    }

    pub fn return_to_top(&mut self) {
        self.open.clear();
    }

    /// Moves the parser on. The walk itself stays until [`Self::pass`], in case the piece ends too soon.
    pub fn look(&self, jiter: &mut Jiter) -> Result<Next, WalkError> {
        let depth = self.open.len();
        let (peek, is_on_path) = match self.open.last() {
            None => (jiter.peek()?, true),
            Some(container) => match container.next(jiter, self.path.get(depth - 1))? {
                Some((peek, is_selected)) => (peek, is_selected && container.is_on_path),
                None => return Ok(Next::Close),
            },
        };
        let is_array = peek == Peek::Array;
        Ok(match peek {
            Peek::Object if is_on_path && depth >= self.path.len() => Next::Record,
            // An array at the path's end holds the records.
            _ if is_on_path && depth > self.path.len() => Next::NotAnObject,
            Peek::Array | Peek::Object if depth >= MAX_OPEN => return Err(WalkError::Limit(too_deep())),
            Peek::Array | Peek::Object => Next::Open { is_array, is_on_path },
            _ if depth == 0 && self.path.is_empty() => Next::NotAnObject,
            _ => {
                jiter.known_skip(peek)?;
                Next::Skipped
            }
        })
    }

    /// Moves past what [`Self::look`] found.
    pub fn pass(&mut self, next: Next) {
        if let Some(container) = self.open.last_mut() {
            container.index += 1;
        }
        match next {
            Next::Open { is_array, is_on_path } => {
                self.open.push(Container { is_array, is_on_path, index: 0 })
            }
            Next::Close => drop(self.open.pop()),
            _ => {}
        }
    }
}

impl Container {
    /// The start of its next value, and whether `step` selects that. Past the path's end, every value is selected.
    fn next(&self, jiter: &mut Jiter, step: Option<&Step>) -> Result<Option<(Peek, bool)>, JiterError> {
        let selects_all = step.is_none_or(|step| *step == Step::Each);
        if self.is_array {
            let peek = if self.index == 0 { jiter.known_array()? } else { jiter.array_step()? };
            return Ok(peek.map(|peek| (peek, selects_all || step == Some(&Step::Index(self.index)))));
        }
        let key = if self.index == 0 { jiter.known_object()? } else { jiter.next_key()? };
        let Some(key) = key else { return Ok(None) };
        let is_selected = selects_all || matches!(step, Some(Step::Key(name)) if name == key);
        Ok(Some((jiter.peek()?, is_selected)))
    }
}
