//! Looks through a footer before the `parquet` crate decodes it.
//!
//! The crate builds a schema by recursion with no limit on its depth, so a small crafted file would overflow
//! the stack, which no caller can catch. It also wants the whole footer at once. This module knows just enough
//! of Thrift's compact protocol to measure the schema and to find where each row group starts and ends.
//! The numbers are the field ids of `parquet.thrift`.

use crate::{
    format::binary::{
        cursor::Cursor,
        error::{DecodeError, MAX_FOOTER_BYTES, MAX_TYPES, no_longer, within},
    },
    schema::MAX_DEPTH,
};

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const STRUCT: u8 = 12;

/// Parquet's own structures nest about eight deep.
const MAX_NESTING: u8 = 32;
/// A list or a map takes two levels of groups, and the root takes one.
const MAX_GROUP_DEPTH: usize = 2 * (MAX_DEPTH + 1);
const WRONG_TYPE: DecodeError = DecodeError::Malformed("a value has the wrong type");

/// The start of a footer, whose schema is safe to decode.
pub struct Checked<'a> {
    /// The list of schema elements.
    pub schema: &'a [u8],
    pub rows: i64,
    pub row_groups: RowGroups<'a>,
}

/// The row groups that have not been visited. The bytes may end before they do.
#[derive(Clone)]
pub struct RowGroups<'a> {
    cursor: Cursor<'a>,
    pub left: u64,
}

pub struct RowGroup {
    pub bytes: Vec<u8>,
    /// The position of the first encrypted column, which the crate does not report without its keys.
    pub encrypted: Option<usize>,
}

pub fn check(footer: &[u8]) -> Result<Checked<'_>, DecodeError> {
    let mut cursor = Cursor(footer);
    let (mut id, mut schema, mut rows) = (0, None, 0);
    while let Some(kind) = next_field(&mut cursor, &mut id)? {
        match (id, kind, schema) {
            (2, LIST, _) => schema = Some(span(&mut cursor, check_schema)?),
            (3, I64, _) => rows = cursor.zigzag()?,
            (4, LIST, Some(schema)) => {
                let (left, _) = list_header(&mut cursor)?;
                return Ok(Checked { schema, rows, row_groups: RowGroups { cursor, left } });
            }
            _ => skip(&mut cursor, kind, MAX_NESTING)?,
        }
    }
    Err(DecodeError::Malformed("it lacks the schema or the row groups"))
}

impl Iterator for RowGroups<'_> {
    type Item = Result<RowGroup, DecodeError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(row_group(&mut self.cursor))
    }
}

fn row_group(cursor: &mut Cursor) -> Result<RowGroup, DecodeError> {
    let mut group = RowGroup { bytes: Vec::new(), encrypted: None };
    let mut uncopied = cursor.0;
    let mut column = |cursor: &mut _, position| {
        each_field(cursor, |cursor, id, kind| {
            if id == 8 {
                group.encrypted.get_or_insert(position as usize);
            }
            if (id, kind) != (3, STRUCT) {
                return skip(cursor, kind, MAX_NESTING);
            }
            let needed_end = column_metadata(cursor)?;
            group.bytes.extend(&uncopied[..uncopied.len() - needed_end]);
            group.bytes.push(0);
            uncopied = cursor.0;
            Ok(())
        })
    };
    each_field(cursor, |cursor, id, kind| match (id, kind) {
        (1, LIST) => (0..list_header(cursor)?.0).try_for_each(|position| column(cursor, position)),
        _ => skip(cursor, kind, MAX_NESTING),
    })?;
    group.bytes.extend(&uncopied[..uncopied.len() - cursor.0.len()]);
    Ok(group)
}

/// Skips a column's metadata, and says how many bytes were left after its last field that we need. Those
/// after the statistics are left out, since Dremio stores its own data under their ids, which the crate refuses.
fn column_metadata(cursor: &mut Cursor) -> Result<usize, DecodeError> {
    let mut left = cursor.0.len();
    each_field(cursor, |cursor, id, kind| {
        skip(cursor, kind, MAX_NESTING)?;
        if id <= 12 {
            left = cursor.0.len();
        }
        Ok(())
    })?;
    Ok(left)
}

/// Bounds the depth of the schema, and the length of the columns' paths, of which the crate keeps copies.
fn check_schema(cursor: &mut Cursor) -> Result<(), DecodeError> {
    // For each group that is still open: how many children it lacks, and the length of its path.
    let mut open: Vec<(i64, usize)> = Vec::new();
    let mut all_paths = 0;
    for position in 0..list_header(cursor)?.0 {
        within(position as usize + 1, MAX_TYPES, DecodeError::TooManyTypes)?;
        let (name_bytes, children) = element(cursor)?;
        while open.pop_if(|(lacking, _)| *lacking == 0).is_some() {}
        let mut path = name_bytes + size_of::<String>();
        if let Some((lacking, above)) = open.last_mut() {
            *lacking -= 1;
            path += *above;
        }
        if children > 0 {
            open.push((children, path));
            within(open.len(), MAX_GROUP_DEPTH, DecodeError::TooDeep)?;
        }
        all_paths += path;
        no_longer(all_paths, MAX_FOOTER_BYTES)?;
    }
    Ok(())
}

/// The length of a schema element's name, and its number of children.
///
/// The crate reads a field as the type that its id calls for, whatever type the bytes state. The two must
/// agree, or the crate could find elements inside what was skipped here as a string.
fn element(cursor: &mut Cursor) -> Result<(usize, i64), DecodeError> {
    let (mut name_bytes, mut children) = (0, 0);
    each_field(cursor, |cursor, id, kind| match (id, kind) {
        (4, BINARY) => cursor.prefixed().map(|name| name_bytes = name.len()),
        (5, I32) => {
            children = cursor.zigzag()?;
            i32::try_from(children).map(drop).map_err(|_| WRONG_TYPE)
        }
        (10, STRUCT) => each_field(cursor, logical_type),
        (1..=3 | 6..=9, I32) | (11.., _) => skip(cursor, kind, MAX_NESTING),
        _ => Err(WRONG_TYPE),
    })?;
    Ok((name_bytes, children))
}

fn logical_type(cursor: &mut Cursor, member: i16, kind: u8) -> Result<(), DecodeError> {
    if kind != STRUCT {
        return Err(WRONG_TYPE);
    }
    each_field(cursor, |cursor, id, kind| {
        let expected = match (member, id) {
            (5, 1 | 2) | (18, 2) => I32,
            (7 | 8, 2) => STRUCT,
            (10 | 16, 1) => BYTE,
            (17 | 18, 1) => BINARY,
            _ => kind,
        };
        if kind == expected { skip(cursor, kind, MAX_NESTING) } else { Err(WRONG_TYPE) }
    })
}

/// How long a page says that it is once decompressed, given the start of its header.
pub fn unpacked_page_size(header: &[u8]) -> Option<u64> {
    let (mut cursor, mut id) = (Cursor(header), 0);
    loop {
        match (next_field(&mut cursor, &mut id).ok()??, id) {
            (_, 2) => return cursor.zigzag().ok().map(i64::unsigned_abs),
            (kind, _) => skip(&mut cursor, kind, MAX_NESTING).ok()?,
        }
    }
}

/// The bytes that `read` consumes.
fn span<'a>(
    cursor: &mut Cursor<'a>,
    read: impl FnOnce(&mut Cursor<'a>) -> Result<(), DecodeError>,
) -> Result<&'a [u8], DecodeError> {
    let start = cursor.0;
    read(cursor)?;
    Ok(&start[..start.len() - cursor.0.len()])
}

/// The type of a struct's next field, whose id replaces `id`; `None` at the struct's end.
fn next_field(cursor: &mut Cursor, id: &mut i16) -> Result<Option<u8>, DecodeError> {
    let header = cursor.byte()?;
    let next = match header >> 4 {
        _ if header & 15 == 0 => return Ok(None),
        0 => cursor.zigzag()?,
        step => i64::from(*id) + i64::from(step),
    };
    *id = next.try_into().map_err(|_| WRONG_TYPE)?;
    Ok(Some(header & 15))
}

fn each_field<'a>(
    cursor: &mut Cursor<'a>,
    mut read: impl FnMut(&mut Cursor<'a>, i16, u8) -> Result<(), DecodeError>,
) -> Result<(), DecodeError> {
    let mut id = 0;
    while let Some(kind) = next_field(cursor, &mut id)? {
        read(cursor, id, kind)?;
    }
    Ok(())
}

/// A list's length and the type of its items.
fn list_header(cursor: &mut Cursor) -> Result<(u64, u8), DecodeError> {
    let header = cursor.byte()?;
    let length = if header >> 4 == 15 { cursor.varint()? } else { (header >> 4).into() };
    // A boolean in a list takes a byte, while one in a struct is part of the field's header.
    Ok((length, if matches!(header & 15, TRUE | FALSE) { BYTE } else { header & 15 }))
}

fn skip(cursor: &mut Cursor, kind: u8, levels: u8) -> Result<(), DecodeError> {
    let levels = levels.checked_sub(1).ok_or(DecodeError::Malformed("it nests without end"))?;
    match kind {
        TRUE | FALSE => Ok(()),
        BYTE => cursor.byte().map(drop),
        I16 | I32 | I64 => cursor.varint().map(drop),
        DOUBLE => cursor.take(8).map(drop),
        BINARY => cursor.prefixed().map(drop),
        STRUCT => each_field(cursor, |cursor, _, kind| skip(cursor, kind, levels)),
        LIST | SET => {
            let (length, kind) = list_header(cursor)?;
            (0..length).try_for_each(|_| skip(cursor, kind, levels))
        }
        _ => Err(WRONG_TYPE),
    }
}
