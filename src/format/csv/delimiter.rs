//! Finds the delimiter of a file, or confirms the one that is expected.

use super::{rows::Ending, survey::Survey};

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
    pub expected: Option<u8>,
    /// Whether the name or the configuration says that the file is delimited text.
    pub announced: bool,
    /// Whether the name, the configuration or the table says so.
    pub presumed: bool,
}

impl<'a> Search<'a> {
    pub fn survey(&self, delimiter: u8) -> Survey<'a> {
        Survey::new(self.text, self.ending, delimiter, self.quote)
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
        best.map(|best| best.1)
    }

    /// From 0 to 1, where 0 rules the delimiter out.
    fn score(&self, survey: &Survey, presumed: bool) -> f64 {
        let Survey { dialect, rows, width, .. } = survey;
        let regularity = survey.regularity();
        // A character that only ever ends the line, as in source code, divides nothing.
        let divides = survey.regular_rows().any(|row| row.extent() > 1);
        let plausible = match dialect.delimiter {
            _ if *width < 2 => false,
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
