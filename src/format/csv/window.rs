//! Finds where rows start in a window, whose first line may be the inside of a quoted value.

use super::rows::{Dialect, Ending, Rows};

/// The end of a window that is known to be rows of this width.
pub fn rows_of(window: &[u8], dialect: Dialect, width: usize, reaches_end: bool) -> &[u8] {
    let Some(quote) = dialect.quote else { return window };
    let Some(after) = after_first_lone_quote(window, quote, dialect.backslash_escapes) else {
        // Without a quote to tell, all of it may be one long value.
        let rows = Rows::new(window, dialect, Ending::File).filter(|row| row.extent() > 0).take(16);
        let fitting: isize = rows.map(|row| if row.cells.len() == width { 1 } else { -1 }).sum();
        return if reaches_end || fitting > 0 { window } else { &[] };
    };
    if after.first().is_some_and(|next| ![dialect.delimiter, b'\n', b'\r'].contains(next)) {
        return window;
    }
    // That quote could close a value, so only what follows its row is certain.
    Rows::new(after, dialect, Ending::File).nth(1).map_or(&[], |row| &after[row.offset..])
}

/// What follows the first quote that is neither doubled nor escaped.
fn after_first_lone_quote(mut text: &[u8], quote: u8, backslash_escapes: bool) -> Option<&[u8]> {
    let escape = if backslash_escapes { b'\\' } else { quote };
    loop {
        let (found, rest) = text[memchr::memchr2(quote, escape, text)?..].split_first()?;
        if *found == quote && rest.first() != Some(&quote) {
            return Some(rest);
        }
        text = rest.get(1..)?;
    }
}
