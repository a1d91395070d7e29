//! Delimited text: its dialect, what stands above the data, and the rows.
//!
//! Detection works on a survey of the first rows: `dialect` picks the delimiter and the quote, and `top` finds
//! the header. `layout` then scans every row: `body` judges each, `footer` finds where the data ends, and
//! `values` undoes the escapes for a copy.

mod backslashes;
mod body;
mod delimiter;
mod dialect;
mod footer;
mod header;
mod layout;
mod numbers;
mod rows;
mod stops;
mod survey;
mod top;
mod values;
mod window;

pub use layout::CsvLayout;
use layout::Escapes;
use rows::{Dialect, Row};
use survey::{Comments, Survey};

use super::{
    ReadHint, lines,
    name::CSV_EXTENSIONS,
    reading::{Stop, too_many_fields},
    scanner::{Attempt, Input, TextFormat, scan_sample},
};
use crate::{
    config::reading::{CsvOptions, HeaderOption, Rule},
    finding::{Code, Finding},
    schema::MAX_FIELDS,
};

pub static FORMAT: TextFormat = TextFormat {
    extensions: CSV_EXTENSIONS,
    detect_with,
    ..TextFormat::new("csv", |input| detect(input, &input.options.csv))
};

/// The name of the column that R leaves without one.
const ROW_NAMES: &str = "row_names";

/// A classifier applies only to files that have its delimiter.
fn detect_with(input: &Input, rule: &Rule) -> Attempt {
    let Rule::Csv(options) = rule else { return Ok(None) };
    let detected = detect(input, &options.clone().or(&input.options.csv))?;
    let misfit = |finding: &Finding| [Code::WRONG_DELIMITER, Code::SINGLE_COLUMN].contains(&finding.code);
    Ok(detected.filter(|detected| !detected.summary.findings.iter().any(misfit)))
}

fn detect(&Input { text, hint, .. }: &Input, options: &CsvOptions) -> Attempt {
    let head = text.head_lines()?.as_bytes();
    let comments = Comments::of(head);
    let Some((survey, mut findings)) = dialect::settle(text, &head[comments.bytes..], options, hint) else {
        return Ok(None);
    };
    if survey.rows.len() < 2 && !text.whole {
        return Err(Stop::Grow);
    }
    if survey.rows.is_empty() {
        return Ok(None);
    }
    let (table_columns, table_skip) = match hint {
        ReadHint::Csv { columns, skip_lines, .. } => (&columns[..], Some(u64::from(*skip_lines))),
        ReadHint::Columns(columns) => (&columns[..], None),
        _ => (&[][..], None),
    };
    let expected = top::Expected {
        header: options.header.unwrap_or(if survey.has_row_names {
            HeaderOption::Present
        } else {
            HeaderOption::Auto
        }),
        columns: options.columns.as_deref().unwrap_or(table_columns),
        skip_lines: table_skip.map(|lines| lines.saturating_sub(comments.lines)),
    };
    let top = top::find(&survey, &expected);
    let first = &survey.rows[top.first];
    let first_line = comments.lines + first.lines_before + 1;
    // Without a header, the last line that starts with `#` was surveyed as a row. If `top` took it for data, then
    // so are the lines like it above, as in a file whose first column is a colour.
    let has_titles = top.first > 0 || (comments.lines > 0 && top.header);
    let header = top.header.then_some(first);
    let skip_lines = match header {
        Some(header) => first_line + header.cells.iter().map(|cell| lines::count_ends(cell)).sum::<u64>(),
        None if has_titles => first_line - 1,
        // Even if blank lines come first: the table would skip as many lines of data in its other files.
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
    let width = width(&survey, top.first, header);
    if width > MAX_FIELDS {
        return Err(too_many_fields().into());
    }
    let mut layout = CsvLayout::new(survey.dialect, skip_lines, width);
    layout.title_lines = if has_titles { first_line - 1 } else { 0 };
    if let Some(header) = header {
        layout.set_header(header);
    }
    if let Some(names) = &options.columns {
        layout.names.clone_from(names);
    } else if let (true, 0, Some(name)) = (survey.has_row_names, top.first, layout.names.first_mut()) {
        ROW_NAMES.clone_into(name);
        let predicate =
            format!("has one name too few, as R writes it, so the first column is called `{ROW_NAMES}`");
        findings.push(lines::finding(Code::ROW_NAMES, Some(first_line), predicate));
    }
    layout.escapes = match survey.dialect {
        _ if options.escape.is_some() => Escapes::Configured,
        dialect if dialect.escapes_everywhere() => {
            let quote = (options.quote != Some(CsvOptions::NEVER_QUOTED)).then_some(b'"');
            Escapes::OnTrial { otherwise: Dialect::new(dialect.delimiter, quote), irregular_rows: u64::MAX }
        }
        dialect if dialect.backslash_escapes => Escapes::Settled,
        _ => Escapes::Untried,
    };
    layout.table_escapes = matches!(hint, ReadHint::Csv { escapes: true, .. });
    layout.footer_lines = match hint {
        &ReadHint::Csv { footer_lines: footer_lines @ 1.., .. } => {
            options.footer_lines.or(Some(footer_lines))
        }
        _ => options.footer_lines,
    };
    layout.is_spaced =
        is_spaced(&survey.rows[top.first..], &head[comments.bytes..], survey.dialect.delimiter);
    let data = &survey.rows[top.first + usize::from(top.header)..];
    layout.first_values = numbers::first_values(data, *hint == ReadHint::Nothing);
    layout.findings = findings;
    scan_sample(layout, text).map(Some)
}

/// Whether a space follows every delimiter of these rows, which were split from `text`.
fn is_spaced(rows: &[Row], text: &[u8], delimiter: u8) -> bool {
    let has_spaces = |row: &Row| {
        let spaced = text[row.offset..row.end].windows(2).filter(|pair| *pair == [delimiter, b' ']).count();
        spaced + 1 >= row.extent()
    };
    delimiter != b' ' && rows.iter().filter(|row| row.extent() > 1).count() > 1 && rows.iter().all(has_spaces)
}

fn width(survey: &Survey, first: usize, header: Option<&Row>) -> usize {
    match header {
        // Empty names at its end are columns only if the rows reach them.
        Some(header) => header.extent().max(header.cells.len().min(survey.width)),
        None if survey.width == 1 => 1,
        None => survey.width.max(survey.rows[first].cells.len()),
    }
}
