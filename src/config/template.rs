//! A `layout`: folders written as literals, `*` and `{name}`.

use std::{fmt, ops::Range, sync::OnceLock};

use regex::Regex;
use serde::Deserialize;

use crate::{format::is_codec_extension, schema::names};

/// The placeholder that names the table.
pub const TABLE: &str = "table";
/// No S3 key is longer.
const MAX_BYTES: usize = 1024;

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    text: String,
    pattern: String,
    /// Compiled on first use, so that a cold start pays only for the layouts that it meets.
    regex: OnceLock<Option<Regex>>,
    placeholders: Vec<Placeholder>,
    /// How many of the folders belong to the table's root, if the template says.
    root_depth: Option<usize>,
    /// The depth of the last level, if that may be a file's name, as in `{day}/{table}.csv`.
    file_depth: Option<usize>,
}

#[derive(Debug)]
pub struct Placeholder {
    pub name: String,
    /// Goes between this piece and an earlier one of the same name.
    pub joiner: char,
    depth: usize,
}

/// Where a template's parts lie in a key, in bytes.
pub struct Match<'t> {
    pub root: Option<usize>,
    /// Of the last folder.
    pub end: usize,
    pub pieces: Pieces<'t>,
    /// Whether the template's last level matched the file's name.
    pub is_in_file_name: bool,
}

type Pieces<'t> = Vec<(&'t Placeholder, Range<usize>)>;

impl Template {
    /// A template whose root ends after the folders of `root`. Without those it ends after `{table}`, or before a
    /// key that stands earlier.
    pub fn new(root: Option<&str>, below: &str) -> Result<Self, String> {
        let parts = [root.unwrap_or_default(), below].map(|part| part.trim_matches('/'));
        let text = parts.join("/").trim_matches('/').to_owned();
        let (pattern, placeholders) = compile(&text).map_err(|why| format!("the layout {text:?} {why}"))?;
        let (tables, keys): (Vec<_>, Vec<_>) = placeholders.iter().partition(|found| found.name == TABLE);
        let after_table = tables.last().map(|table| table.depth + 1);
        let before_keys = after_table.map(|depth| keys.first().map_or(depth, |key| key.depth.min(depth)));
        let root_depth = root.map(|root| root.split_terminator('/').count()).or(before_keys);

        let last = text.matches('/').count();
        let file_depth = (after_table == Some(last + 1)
            && keys.iter().all(|key| key.depth < last)
            && text.rsplit('/').next() != Some("{table}"))
        .then_some(last);
        Ok(Self { text, pattern, regex: OnceLock::new(), placeholders, root_depth, file_depth })
    }

    pub fn has_root(&self) -> bool {
        self.root_depth.is_some()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.placeholders.iter().map(|placeholder| placeholder.name.as_str())
    }

    /// Whether the template spells out a folder of this name.
    pub fn spells(&self, folder: &str) -> bool {
        self.text.split('/').any(|own| own == folder)
    }

    /// Matches whole folders of `key`, from `start` on. More folders may follow. Failing that, a last level such as
    /// `{table}.csv` may match the file's name, with or without the extension of its codec.
    pub fn match_at(&self, key: &str, start: usize) -> Option<Match<'_>> {
        let rest = key.get(start..)?;
        let length = |depth| rest.split_inclusive('/').take(depth).map(str::len).sum::<usize>();
        let root = |depth: Option<usize>| depth.map(|depth| start + length(depth));
        if let Some((end, pieces)) = self.capture(rest, start) {
            return Some(Match { root: root(self.root_depth), end, pieces, is_in_file_name: false });
        }
        let depth = self.file_depth?;
        let plain = rest.rsplit_once('.').filter(|(_, extension)| is_codec_extension(extension));
        let mut names = std::iter::once(rest).chain(plain.map(|(plain, _)| plain));
        let (_, pieces) = names.find_map(|name| self.capture(&format!("{name}/"), start))?;
        let root = root(self.root_depth.min(Some(depth)));
        Some(Match { root, end: start + length(depth), pieces, is_in_file_name: true })
    }

    /// Where the match ends and where each placeholder lies, for a text that is at `start` in its key.
    fn capture(&self, text: &str, start: usize) -> Option<(usize, Pieces<'_>)> {
        let captures = self.regex.get_or_init(|| Regex::new(&self.pattern).ok()).as_ref()?.captures(text)?;
        let ranges =
            captures.iter().skip(1).flatten().map(|piece| start + piece.start()..start + piece.end());
        Some((start + captures.get(0)?.end(), self.placeholders.iter().zip(ranges).collect()))
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::new(None, &text)
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

fn compile(text: &str) -> Result<(String, Vec<Placeholder>), String> {
    if text.len() > MAX_BYTES {
        return Err("is longer than any key".into());
    }
    if text.contains("//") {
        return Err("has `//`; write only the folders that follow the source's prefix".into());
    }
    if text.contains("${") || text.contains("!{") {
        return Err("has `$` or `!` before a name; write it as {name}".into());
    }
    let (mut pattern, mut placeholders) = (String::from("^"), Vec::new());
    let (mut rest, mut depth, mut open_ended) = (text, 0, false);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        let follows_open_end = std::mem::take(&mut open_ended);
        match c {
            '{' => {
                let (inside, after) = rest.split_once('}').ok_or("has a `{` that is not closed")?;
                rest = after;
                for (index, piece) in inside.split('/').enumerate() {
                    let (name, digits) = placeholder(piece)?;
                    if index > 0 {
                        pattern.push('/');
                        depth += 1;
                    }
                    open_ended = digits.is_none();
                    pattern
                        .push_str(&digits.map_or("([^/]+?)".into(), |count| format!("([0-9]{{{count}}})")));
                    placeholders.push(Placeholder { name, joiner: if index > 0 { '/' } else { '-' }, depth });
                }
            }
            '}' => return Err("has a `}` that closes nothing".into()),
            '*' => {
                open_ended = true;
                pattern.push_str("[^/]*?");
            }
            c => {
                depth += usize::from(c == '/');
                pattern.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
            }
        }
        if follows_open_end && open_ended {
            return Err("has two names or `*` with nothing between them; give a width, as in {year:4}".into());
        }
    }
    if !text.is_empty() {
        pattern.push('/');
    }
    Ok((pattern, placeholders))
}

/// `name`, or `name:N` for exactly N digits.
fn placeholder(text: &str) -> Result<(String, Option<u8>), String> {
    let (name, digits) = text.split_once(':').map_or((text, None), |(name, digits)| (name, Some(digits)));
    let plain = names::plain(name);
    if plain.is_empty() || plain != name.to_lowercase() {
        return Err(format!("has {{{text}}}; a name is made of letters, digits and underscores"));
    }
    let count = |digits: &str| digits.parse().ok().filter(|count| (1..=40).contains(count));
    let bad_width = || format!("has {{{text}}}; after the colon goes a count of digits, as in {{year:4}}");
    Ok((plain, digits.map(|digits| count(digits).ok_or_else(bad_width)).transpose()?))
}
