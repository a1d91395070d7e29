//! Delimited text: its dialect, what stands above the data, and the rows.

mod body;
mod delimiter;
mod dialect;
mod header;
mod layout;
mod numbers;
mod rows;
mod stops;
mod survey;
mod top;
mod window;

use layout::Layout;
use rows::{Dialect, Row};
use survey::{Comments, Survey};

use super::{
    ReadHint,
    chain::{Attempt, Recognised, Stop},
    lines,
    text::Text,
};
use crate::{
    config::reading::{CsvOptions, HeaderOption},
    finding::{Code, Finding, quoted},
};

pub fn read(text: &Text, options: &CsvOptions, known: &ReadHint) -> Attempt {
    let head = text.head_lines()?.as_bytes();
    let comments = Comments::of(head);
    let below_comments = &head[comments.bytes..];
    let Some((survey, mut findings)) = dialect::settle(text, below_comments, options, known) else {
        return Ok(None);
    };
    if survey.rows.len() < 2 && !text.whole {
        return Err(Stop::Grow);
    }
    if survey.rows.is_empty() {
        return Ok(None);
    }
    let (table_columns, table_skip) = match known {
        ReadHint::Csv { columns, skip_lines, .. } => (&columns[..], Some(u64::from(*skip_lines))),
        _ => (&[][..], None),
    };
    let expected = top::Expected {
        header: options.header.unwrap_or(HeaderOption::Auto),
        columns: options.columns.as_deref().unwrap_or(table_columns),
        skip_lines: table_skip.map(|lines| lines.saturating_sub(comments.lines)),
    };
    let top = top::find(&survey, &expected);
    let first = &survey.rows[top.first];
    let first_line = comments.lines + first.lines_before + 1;
    // Lines that start with `#` and run straight into the data are data themselves.
    let has_titles = top.first > 0 || (comments.lines > 0 && top.header);
    let header = top.header.then_some(first);
    // Blank lines above a file with no header are rows: to skip them would cost other files their data.
    let skip_lines = match header {
        Some(header) => first_line + header.cells.iter().map(|cell| lines::count_ends(cell)).sum::<u64>(),
        None if has_titles => first_line - 1,
        None => 0,
    };
    if has_titles {
        let message = format!("The table starts on line {first_line}, and the lines above it are skipped.");
        findings.push(Finding::new(Code::TITLE_LINES, message).at_line(first_line));
    }
    if top.guessed {
        let taken =
            if top.header { "was taken for a header" } else { "was taken for data, not for a header" };
        findings.push(lines::finding(Code::HEADER_GUESSED, Some(first_line), taken));
    }
    let names = match (&options.columns, header) {
        (Some(names), _) => names.clone(),
        (None, Some(header)) => names(header, survey.dialect),
        (None, None) => Vec::new(),
    };
    let width = width(&survey, top.first, header);
    let mut found = Layout { dialect: survey.dialect, skip_lines, header, names, width }.read(text)?;
    if *known == ReadHint::Nothing {
        findings.extend(numbers::read_as_text(
            &found.fields,
            &survey.rows[top.first + usize::from(top.header)..],
        ));
    }
    found.findings.extend(findings);
    Ok(Some(found))
}

/// Reads unquoted rows whose layout is not in doubt.
pub fn read_fixed(
    text: &Text,
    delimiter: u8,
    skip_lines: u32,
    names: Vec<String>,
) -> Result<Recognised, Stop> {
    let (dialect, header, width) = (Dialect::new(delimiter, None), Row::default(), names.len());
    Layout { dialect, skip_lines: skip_lines.into(), header: Some(&header), names, width }.read(text)
}

fn shown(delimiter: u8) -> String {
    quoted(char::from(delimiter).encode_utf8(&mut [0; 4]))
}

fn names(header: &Row, dialect: Dialect) -> Vec<String> {
    let quote =
        dialect.quote.filter(|_| header.quoting.quoted > 0).map(|quote| char::from(quote).to_string());
    let name = |cell: &&[u8]| {
        let name = String::from_utf8_lossy(cell);
        quote.as_ref().map_or_else(|| name.to_string(), |quote| name.replace(&quote.repeat(2), quote))
    };
    header.cells.iter().map(name).collect()
}

fn width(survey: &Survey, first: usize, header: Option<&Row>) -> usize {
    match header {
        // Empty names at its end are columns only if the rows reach them.
        Some(header) => header.extent().max(header.cells.len().min(survey.width)),
        None if survey.width == 1 => 1,
        None => survey.width.max(survey.rows[first].cells.len()),
    }
}

/// How a finding names a column.
fn label(name: Option<&String>, index: usize) -> String {
    name.filter(|name| !name.is_empty()).cloned().unwrap_or_else(|| (index + 1).to_string())
}
