//! XML, as Glue ETL reads it: one row for each element of the row tag.

mod row_tag;
mod tree;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;

use self::tree::{Node, Stop, Tree};
use super::{FileField, binary::error::Budget};
use crate::finding::{Code, Finding, quoted};

const PART: &str = "XML document";
/// Holds any declaration, and the white space that some writers put before the first tag.
const START_BYTES: usize = 1024;

pub struct Rows {
    pub row_tag: String,
    /// Empty when the document has no rows.
    pub fields: Vec<FileField>,
}

/// Reads the start of a document, or all of it when `whole`. `None` when the bytes are not XML.
pub fn read(bytes: &[u8], whole: bool, row_tag: Option<&str>) -> Option<Result<Rows, Finding>> {
    let (document, ..) = encoding(bytes)?.decode(bytes);
    let end = document.rfind('>').filter(|_| !whole).map_or(document.len(), |last| last + 1);
    let (tree, outcome) = Tree::scan(&document[..end], whole, row_tag);
    let root = tree.elements(tree.document()).next();
    let is_html = row_tag.is_none() && root.is_some_and(|root| root.tag.eq_ignore_ascii_case("html"));
    if is_html || !tree.is_xml && !matches!(outcome, Err(Stop::Limit(_))) {
        return None;
    }
    Some(match (outcome, row_tag) {
        (Err(Stop::Limit(flaw)), _) => Err(flaw.in_part(PART)),
        (Err(Stop::Malformed { why, line }), _) => {
            let message = format!("The {PART} is damaged at line {line}: {why}.");
            Err(Finding::new(Code::CORRUPT_FILE, message).at_line(line))
        }
        (Ok(()), Some(tag)) => match root {
            Some(row) => rows(&tree, row, tag),
            None => {
                Err(Finding::new(Code::NO_ROW_TAG, format!("The {PART} has no element {}.", quoted(tag))))
            }
        },

        (Ok(()), None) => match row_tag::find(&tree) {
            Some(row) if tree.paths_to(&row.tag) == 1 => rows(&tree, row, &row.tag),
            // A row is any element of the tag, wherever it stands, so the document is read again for them all.
            Some(row) => return read(bytes, whole, Some(&row.tag)),
            None => Err(Finding::new(Code::NO_ROW_TAG, format!("The {PART} has no elements."))),
        },
    })
}

fn rows(tree: &Tree, row: &Node, tag: &str) -> Result<Rows, Finding> {
    let fields = tree.fields(row, 0, &mut Budget::default()).map_err(|flaw| flaw.in_part(PART))?;
    Ok(Rows { row_tag: tag.to_owned(), fields })
}

/// What the document declares, which a byte order mark overrides. `None` unless it starts with a tag.
fn encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let (start, ..) = UTF_8.decode(bytes.get(..START_BYTES).unwrap_or(bytes));
    let start = Some(start.trim_start()).filter(|start| start.starts_with('<'))?;
    let declared = match quick_xml::Reader::from_str(start).read_event() {
        Ok(Event::Decl(declaration)) => {
            declaration.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes()))
        }
        _ => None,
    };
    // Text that is legible this far is not UTF-16, though .NET often says so.
    Some(declared.map_or(UTF_8, Encoding::output_encoding))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{FileType, Kind};

    #[test]
    fn a_sample_may_end_anywhere() {
        let row = "<r id='1'><d>2024-01-31</d><t><![CDATA[é]]>&amp;</t><!-- c --></r>";
        let document = format!("<rs>{}", row.repeat(3));
        for cut in document.len() - row.len()..document.len() {
            let rows = read(&document.as_bytes()[..cut], false, None).unwrap().unwrap();
            let kinds = |field: &FileField| match &field.ty {
                FileType::Text(values) => values.examples.iter().map(|example| example.kind).collect(),
                _ => Vec::new(),
            };
            let kinds: Vec<_> = rows.fields.iter().map(kinds).collect();
            assert_eq!(kinds, [[Kind::Integer], [Kind::Date], [Kind::Text]], "cut at {cut}");
        }
    }

    #[test]
    fn a_given_tag_must_occur() {
        assert_eq!(read(b"<a><b/></a>", true, Some("c")).unwrap().err().unwrap().code, Code::NO_ROW_TAG);
    }
}
