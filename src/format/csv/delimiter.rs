//! Finds the delimiter of a file, or confirms the one that is expected.

use super::{
    rows::{Ending, Row},
    survey::Survey,
};
use crate::format::{Kind, scalar};

/// Each with how likely it is to be a delimiter where it divides the lines evenly.
const CANDIDATES: [(u8, f64); 6] =
    [(b',', 0.97), (b'\t', 1.0), (b';', 0.98), (b'|', 0.95), (1, 1.0), (b' ', 0.5)];
/// Tried only on files that are named as delimited text.
const RARE: [(u8, f64); 4] = [(b'^', 0.6), (b'~', 0.6), (b'#', 0.45), (b':', 0.4)];
/// Delimiters are looked for this far into the file before any row is split.
const GLANCE_BYTES: usize = 64 * 1024;
/// What the table's delimiter or the extension's adds to a score.
const EXPECTED_BONUS: f64 = 1.15;

pub struct Search<'a> {
    pub text: &'a [u8],
    pub ending: Ending,
    /// As configured, where `Some(None)` is no quoting.
    pub quote: Option<Option<u8>>,
    /// As configured.
    pub escapes: Option<bool>,
    pub expected: Option<u8>,
    /// Whether the name or the configuration says that the file is delimited text.
    pub announced: bool,
    /// Whether the name, the configuration or the table says so.
    pub presumed: bool,
}

impl<'a> Search<'a> {
    pub fn survey(&self, delimiter: u8) -> Survey<'a> {
        Survey::new(self.text, self.ending, delimiter, self.quote, self.escapes)
    }

    /// `None` when nothing divides the lines into columns.
    pub fn best(&self, admits: impl Fn(&Survey) -> bool) -> Option<Survey<'a>> {
        let glance = &self.text[..self.text.len().min(GLANCE_BYTES)];
        let rate = |delimiter, prior: f64, presumed| {
            memchr::memchr(delimiter, glance)?;
            let survey = self.survey(delimiter);
            let score = prior * self.score(&survey, presumed);
            (score > 0.0 && admits(&survey)).then_some((score, survey))
        };
        let mut best = self.expected.and_then(|delimiter| rate(delimiter, EXPECTED_BONUS, true));
        // Values hold pipes and commas, but hardly ever as many tabs in every row.
        let has_even_tabs = |survey: &Survey| survey.dialect.delimiter == b'\t' && survey.regularity() == 1.0;
        if let Some((_, survey)) = best.take_if(|(_, survey)| has_even_tabs(survey)) {
            return Some(survey);
        }
        // That the table is CSV lowers the bar for any delimiter, but not while its own divides the file. The
        // table's first file won with that delimiter against the usual bar, and must win again when it is reread.
        let presumed = if best.is_some() { self.announced } else { self.presumed };
        for (delimiter, prior) in CANDIDATES.into_iter().chain(RARE.into_iter().filter(|_| presumed)) {
            let to_beat = best.as_ref().map_or(0.0, |best| best.0);
            if prior > to_beat && Some(delimiter) != self.expected {
                best = rate(delimiter, prior, presumed).filter(|rival| rival.0 > to_beat).or(best);
            }
        }
        let (_, best) = best?;
        Some(self.around_lists(&best).filter(admits).unwrap_or(best))
    }

    /// The survey under another delimiter, if the winner only separates the items of lists in its cells. In
    /// `1,north,a|b|c|d|e` the pipe makes more columns, and as evenly, but it leaves `1,north,a` in one of them.
    fn around_lists(&self, winner: &Survey) -> Option<Survey<'a>> {
        let inner = winner.dialect.delimiter;
        if Some(inner) == self.expected || !b",;|".contains(&inner) {
            return None;
        }
        let first_row = winner.rows.first()?;
        let is_in_first_row = |outer: &u8| first_row.cells.iter().any(|cell| cell.contains(outer));
        b",;|\t".iter().filter(|outer| **outer != inner && is_in_first_row(outer)).find_map(|&outer| {
            let survey = self.survey(outer);
            let has_lists = survey.width > 2
                && survey.regularity() == 1.0
                && survey.rows.iter().all(|row| row.cells.iter().any(|cell| !cell.contains(&inner)))
                && survey.cells().all(|cell| is_list(cell, inner));
            // Among words alone both readings give lists, and then commas are the likelier delimiter.
            let is_usual = outer == b',' && inner == b'|';
            let is_left_over = |cell: &[u8]| {
                cell.contains(&outer) && !is_one_phrase(cell) && (is_usual || !is_list(cell, outer))
            };
            (has_lists && winner.rows.iter().all(|row| row.cells.iter().any(|cell| is_left_over(cell))))
                .then_some(survey)
        })
    }

    /// From 0 to 1, where 0 rules the delimiter out.
    fn score(&self, survey: &Survey, presumed: bool) -> f64 {
        let Survey { dialect, rows, width, .. } = survey;
        let regularity = survey.regularity();
        // A character that only ever ends the line, as in source code, divides nothing.
        let divides = survey.regular_rows().any(|row| row.extent() > 1);
        let plausible = match dialect.delimiter {
            _ if *width < 2 || cuts_json(survey) => false,
            delimiter if Some(delimiter) == self.expected => regularity >= 0.25,
            b' ' => regularity >= 0.6 && !is_phrases(survey, presumed),
            b'^' | b'~' | b'#' | b':' => {
                divides && regularity == 1.0 && rows.len() > 1 && !is_one_value(survey)
            }
            b',' if presumed => regularity >= 0.25,
            _ if presumed => regularity >= 0.35,
            _ => {
                divides
                    && regularity >= 0.6
                    && (rows.len() > 1 || survey.typed_share() > 0.0)
                    && !is_prose(survey)
            }
        };
        if !plausible {
            return 0.0;
        }
        // More columns are less likely to agree by chance.
        let breadth = if divides { 1.0 - 0.2 / *width as f64 } else { 0.6 };
        regularity * (0.2 + 0.8 * survey.tidiness()) * breadth
    }
}

/// Whether the items between these separators are all words or all numbers.
fn is_list(cell: &[u8], separator: u8) -> bool {
    let kinds = || cell.split(|&byte| byte == separator).map(|item| scalar::classify(item.trim_ascii()).kind);
    kinds().all(|kind| kind != Kind::Text) || kinds().all(|kind| matches!(kind, Kind::Text | Kind::Blank))
}

/// `2,5` or `Doe, J`.
fn is_one_phrase(cell: &[u8]) -> bool {
    scalar::classify(cell).kind == Kind::FormattedNumber
        || cell.windows(2).any(|pair| pair == b", " || pair == b"; ")
}

/// Whether the rows are log lines such as `INFO {"code":200,"msg":"ok"}`, cut inside their JSON.
fn cuts_json(survey: &Survey) -> bool {
    let opens = |cell: &&[u8]| {
        let start = memchr::memmem::find(cell, b"{\"");
        start.is_some_and(|start| !cell[start..].contains(&b'}'))
    };
    let is_cut = |row: &&Row| row.quoting.stray > 0 && row.cells.iter().any(opens);
    survey.rows.first().is_some_and(|row| row.quoting.stray > 0)
        && survey.rows.iter().filter(is_cut).count() * 2 > survey.rows.len()
}

/// Whether the spaces only separate words: of names, sentences or log messages, or a date from its time. The less
/// regular the rows are, the more of their cells must be numbers or dates for them to count as columns.
fn is_phrases(survey: &Survey, presumed: bool) -> bool {
    let table = survey.rows.iter().skip_while(|row| row.cells.len() != survey.width).count();
    let regular = survey.regular_rows().count();
    let quoted = survey.regular_rows().any(|row| row.quoting.quoted > 0);
    let typed = survey.typed_share();
    let headed = survey.rows.iter().take(1).all(|row| row.cells.len() > 1);
    let is_clock = |cell: &&[u8]| matches!(cell, [_, b':', ..] | [_, _, b':', ..]);
    match survey.width {
        _ if survey.has_row_names => false,
        _ if regular < 2 => true,
        2 if survey.regular_rows().all(|row| row.cells.get(1).is_some_and(is_clock)) => true,
        _ if quoted && regular * 10 >= table * 8 => false,
        2 if !headed => typed < 0.9,
        width if regular == survey.rows.len() => typed < 0.1 && (!presumed || width < 3),
        _ if regular * 10 >= table * 9 => typed < 0.2,
        _ => typed < 0.4,
    }
}

/// Whether the colons are part of a value, as in times and links.
fn is_one_value(survey: &Survey) -> bool {
    let is_clock_or_link = |pair: &[&[u8]]| {
        let two_digits = matches!(
            pair[1],
            [b'0'..=b'9', b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9', b'.' | b' ' | b'Z', ..]
        );
        pair[1].starts_with(b"//") || (two_digits && pair[0].last().is_some_and(u8::is_ascii_digit))
    };
    survey.dialect.delimiter == b':'
        && survey.rows.iter().all(|row| row.cells.windows(2).any(is_clock_or_link))
}

/// Whether the commas are those of sentences, or the one before a log line's milliseconds.
fn is_prose(survey: &Survey) -> bool {
    let continues = |pair: &[&[u8]]| match (pair[0], pair[1]) {
        ([.., b':', _, _], [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ' | b']', ..]) => true,
        (_, [b' ', next, rest @ ..]) => next.is_ascii_lowercase() && rest.contains(&b' '),
        _ => false,
    };
    let sentences =
        survey.rows.iter().filter(|row| row.cells.first_chunk::<2>().is_some_and(|pair| continues(pair)));
    survey.dialect.delimiter == b',' && sentences.count() * 2 > survey.rows.len()
}
