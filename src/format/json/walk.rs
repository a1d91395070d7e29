//! Follows a JSON path through one top-level value, to the objects that are its records.

use jiter::{Jiter, JiterError, Peek};

use crate::{config::reading::Step, finding::Finding};

pub enum WalkError {
    FileFormat(JiterError),
    /// Something else stands where a record should.
    NotAnObject,
    Limit(Finding),
}

impl From<JiterError> for WalkError {
    fn from(error: JiterError) -> Self {
        Self::FileFormat(error)
    }
}

/// Calls `record` with the parser at the start of each object. An array at the path's end holds records.
pub fn walk(
    jiter: &mut Jiter,
    peek: Peek,
    path: &[Step],
    record: &mut impl FnMut(&mut Jiter) -> Result<(), WalkError>,
) -> Result<(), WalkError> {
    match (peek, path.split_first()) {
        (Peek::Object, None) => record(jiter)?,
        (Peek::Array, None) => {
            let mut next = jiter.known_array()?;
            while let Some(element) = next {
                if element != Peek::Object {
                    return Err(WalkError::NotAnObject);
                }
                record(jiter)?;
                next = jiter.array_step()?;
            }
        }
        (_, None) => return Err(WalkError::NotAnObject),
        (Peek::Object, Some((step, rest))) => {
            let selects = |key: &str| matches!(step, Step::Key(name) if name == key) || *step == Step::Each;
            let mut next = jiter.known_object()?.map(selects);
            while let Some(selected) = next {
                let value = jiter.peek()?;
                descend(jiter, value, selected, rest, record)?;
                next = jiter.next_key()?.map(selects);
            }
        }
        (Peek::Array, Some((step, rest))) => {
            let (mut index, mut next) = (0, jiter.known_array()?);
            while let Some(element) = next {
                descend(jiter, element, *step == Step::Index(index) || *step == Step::Each, rest, record)?;
                (index, next) = (index + 1, jiter.array_step()?);
            }
        }
        _ => jiter.known_skip(peek)?,
    }
    Ok(())
}

fn descend(
    jiter: &mut Jiter,
    peek: Peek,
    selected: bool,
    path: &[Step],
    record: &mut impl FnMut(&mut Jiter) -> Result<(), WalkError>,
) -> Result<(), WalkError> {
    match peek {
        Peek::Object | Peek::Array if selected => walk(jiter, peek, path, record),
        _ => Ok(jiter.known_skip(peek)?),
    }
}
