//! The only way to the terminal. Keys, names and values come from files, so control characters are escaped here.

use std::{
    borrow::Cow,
    fmt::Display,
    io::{self, BufWriter, Write},
};

use console::Style;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    /// Colours only on a terminal, and honours `NO_COLOR`.
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red(),
        }
    }
}

pub struct Screen {
    out: BufWriter<io::Stdout>,
    json: bool,
    /// Whether the last line had text.
    in_paragraph: bool,
    failure: Option<io::Error>,
}

impl Screen {
    pub fn new(json: bool) -> Self {
        Self { out: BufWriter::new(io::stdout()), json, in_paragraph: false, failure: None }
    }

    /// Prints a command's result: `document` under `--json`, and otherwise what `text` draws.
    pub fn present(&mut self, document: &impl Serialize, text: impl FnOnce(&mut Self)) -> anyhow::Result<()> {
        if self.json {
            self.lines(&serde_json::to_string_pretty(document)?);
        } else {
            text(self);
        }
        Ok(())
    }

    pub fn line(&mut self, text: impl Display) {
        self.toned(Tone::Plain, text);
    }

    /// For a document whose line breaks are its own.
    pub fn lines(&mut self, text: &str) {
        text.split_terminator('\n').for_each(|line| self.line(line));
    }

    pub fn toned(&mut self, tone: Tone, text: impl Display) {
        self.tagged(tone, text, "");
    }

    /// A line whose start is coloured.
    pub fn tagged(&mut self, tone: Tone, tag: impl Display, rest: impl Display) {
        let (tag, rest) = (tag.to_string(), rest.to_string());
        self.in_paragraph = !(tag.is_empty() && rest.is_empty());
        if self.failure.is_none() {
            self.failure = writeln!(
                self.out,
                "{}{}",
                tone.style().apply_to(escape_controls(&tag)),
                escape_controls(&rest)
            )
            .err();
        }
    }

    /// One empty line, unless there is one already or nothing has been printed.
    pub fn gap(&mut self) {
        if self.in_paragraph {
            self.line("");
        }
    }

    /// Aligned columns under a header.
    pub fn grid(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let header = header.iter().map(ToString::to_string).collect();
        for (index, line) in aligned(std::iter::once(header).chain(rows)).into_iter().enumerate() {
            self.toned(if index == 0 { Tone::Faint } else { Tone::Plain }, line);
        }
    }

    /// A reader that has left, as `head` does, is no failure.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        match self.failure.take().or_else(|| self.out.flush().err()) {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(anyhow::Error::from(error).context("cannot write to standard output"))
            }
            _ => Ok(()),
        }
    }

    pub fn error(&mut self, error: &anyhow::Error) {
        let message = crate::error::describe(&**error);
        if self.json && !self.in_paragraph {
            self.line(serde_json::json!({ "error": message }));
        }
        // There is nowhere left to report a failure of these writes.
        let _ = self.flush();
        let label = Tone::Bad.style().for_stderr().apply_to("error:");
        let lines: Vec<_> = message.lines().map(escape_controls).collect();
        let _ = writeln!(io::stderr(), "{label} {}", lines.join("\n"));
    }
}

/// A remark on standard error, which leaves piped output alone.
pub fn remark_on_stderr(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(&text.to_string()));
}

/// One line for each row, with the cells padded into columns.
pub fn aligned(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
    let mut widths: Vec<usize> = Vec::new();
    for row in &mut rows {
        row.iter_mut().for_each(|cell| *cell = escape_controls(cell).into_owned());
        while row.pop_if(|cell| cell.is_empty()).is_some() {}
        widths.resize(widths.len().max(row.len()), 0);
        // A row's last cell is never padded, so a long type or location does not push the others aside.
        for (width, cell) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
            *width = console::measure_text_width(cell).max(*width);
        }
    }
    let line = |row: &Vec<String>| {
        let pad = |(cell, &width): (&String, _)| {
            console::pad_str(cell, width, console::Alignment::Left, None).into_owned()
        };
        row.iter().zip(&widths).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Spells control and text-direction characters as `\uXXXX`, which JSON, TOML and Hive strings all read back.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_the_terminal() {
        for (text, shown) in [
            ("é 日本", "é 日本"),
            ("a\u{1b}[2J", r"a\u001b[2J"),
            ("\u{9b}31m", r"\u009b31m"),
            ("a\r\nb", r"a\u000d\u000ab"),
            ("\u{202e}vsc", r"\u202evsc"),
        ] {
            assert_eq!(escape_controls(text), shown);
        }
    }

    #[test]
    fn columns_line_up_by_display_width() {
        let rows = [["日本", "a", "x"], ["b", "a very long last cell", ""], ["c", "bb", "y"]];
        let lines = aligned(rows.map(|row| row.map(String::from).to_vec()));
        assert_eq!(lines, ["日本  a   x", "b     a very long last cell", "c     bb  y"]);
    }
}
