//! Regular expressions with a bound on their work.
//!
//! Grok's patterns need a backtracking matcher, whose work can grow with the cube of a line's length or faster.
//! `fancy-regex` limits the steps for one line, but does not say how many it took. So a line is tried under a
//! small limit first and then under larger ones, and each limit that it exhausts is charged to the file. Steps
//! are counted rather than time, so that a file always gets the same verdict.

use std::sync::OnceLock;

use fancy_regex::{Captures, Regex, RegexBuilder};

/// Steps back for one line. Ordinary patterns stay under the first.
const LIMITS: [usize; 6] = [1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20];
/// A file may be charged this many steps, and so many more for each byte of its lines.
const FIRST_STEPS: usize = 1 << 20;
const STEPS_PER_BYTE: usize = 8;

#[derive(Debug)]
pub struct BoundedRegex {
    first: Regex,
    /// Under the larger limits, compiled when first needed.
    others: [OnceLock<Option<Regex>>; LIMITS.len() - 1],
}

/// The steps that are left for one pass over a file.
#[derive(Debug)]
pub struct WorkBudget(usize);

impl Default for WorkBudget {
    fn default() -> Self {
        Self(FIRST_STEPS)
    }
}

/// It is not known whether the line matches.
#[derive(Debug)]
pub struct TooMuchWork;

impl BoundedRegex {
    /// The error says what is wrong with the pattern.
    pub fn new(pattern: &str) -> Result<Self, String> {
        Ok(Self { first: compile(pattern, LIMITS[0])?, others: Default::default() })
    }

    /// One for each group, the whole match included.
    pub fn group_names(&self) -> impl Iterator<Item = Option<&str>> {
        self.first.capture_names()
    }

    pub fn is_match(&self, line: &str, budget: &mut WorkBudget) -> Result<bool, TooMuchWork> {
        self.run(line, budget, |regex| regex.is_match(line).ok())
    }

    pub fn captures<'l>(
        &self,
        line: &'l str,
        budget: &mut WorkBudget,
    ) -> Result<Option<Captures<'l>>, TooMuchWork> {
        self.run(line, budget, |regex| regex.captures(line).ok())
    }

    fn run<T>(
        &self,
        line: &str,
        budget: &mut WorkBudget,
        attempt: impl Fn(&Regex) -> Option<T>,
    ) -> Result<T, TooMuchWork> {
        budget.0 = budget.0.saturating_add(line.len() * STEPS_PER_BYTE);
        let others = self.others.iter().zip(&LIMITS[1..]);
        let others = others.map_while(|(regex, &limit)| {
            regex.get_or_init(|| compile(self.first.as_str(), limit).ok()).as_ref()
        });
        for (regex, limit) in std::iter::once(&self.first).chain(others).zip(LIMITS) {
            match attempt(regex) {
                Some(outcome) => return Ok(outcome),
                None => budget.0 = budget.0.checked_sub(limit).ok_or(TooMuchWork)?,
            }
        }
        Err(TooMuchWork)
    }
}

fn compile(pattern: &str, limit: usize) -> Result<Regex, String> {
    RegexBuilder::new(pattern).backtrack_limit(limit).build().map_err(|error| error.to_string())
}
