//! Excel workbooks. One sheet is written out as CSV, so that its titles, header and totals are found as in any other.

use std::{
    fmt::Write as _,
    io::{self, BufReader, Write},
};

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions, Xlsb, Xlsx};
use chrono::NaiveTime;

use super::{Error, Original, archive::Archive, error::decoding, input::Timer, spool::Spool};
use crate::finding::{Code, Finding, quoted};

const PART: &str = "workbook";
const MIB: u64 = 1024 * 1024;
/// Sheets of xlsx and xlsb are read as a stream, so this limit is one of time.
const MAX_UNPACKED_BYTES: u64 = 512 * MIB;
/// Shared strings and styles are kept in memory, where they take up to several times their size.
const MAX_SHARED_BYTES: u64 = 32 * MIB;
/// Excel allows 32,767 characters in a cell. The library would keep a longer text in memory whole.
const MAX_TEXT_BYTES: usize = MIB as usize;
/// The older format is kept in memory whole, with 32 bytes for each cell between a sheet's corners.
const MAX_XLS_BYTES: u64 = 16 * MIB;
const MAX_XLS_CELLS: usize = 2_000_000;
/// Counts the empty cells too: one value in the far corner of a sheet makes it 17 billion.
const MAX_CELLS: u64 = 100_000_000;
const MAX_CSV_BYTES: u64 = 2 * MAX_UNPACKED_BYTES;

pub struct Workbook(Sheets<BufReader<Spool>>);

/// Whether the file is in the container of xls, which Office also uses for any workbook that has a password.
pub fn is_xls(head: &[u8]) -> bool {
    head.starts_with(b"\xd0\xcf\x11\xe0")
}

impl Workbook {
    pub fn from_xls(spool: Spool) -> Result<Self, Error> {
        if spool.size() > MAX_XLS_BYTES {
            return Err(limit(format!("is an xls file of more than {} MiB", MAX_XLS_BYTES / MIB)));
        }
        let mut options = XlsOptions::default();
        options.max_cells = MAX_XLS_CELLS;
        decoding(PART, || match Xls::new_with_options(BufReader::new(spool), options) {
            Ok(book) => Ok(Self(Sheets::Xls(book))),
            Err(XlsError::CellLimitExceeded { .. }) => {
                Err(limit(format!("is an xls file of more than {MAX_XLS_CELLS} cells")))
            }
            Err(error) => {
                let message =
                    "The file is an Office document, but it is damaged, has a password or is no workbook.";
                let is_locked = matches!(error, XlsError::Password);
                let code = if is_locked { Code::ENCRYPTED_FILE } else { Code::CORRUPT_FILE };
                Err(Finding::new(code, message).with_fix("Save it as xlsx without a password.").into())
            }
        })
    }

    /// `None` if the archive is not a workbook.
    pub fn from_zip(archive: &mut Archive, spool: &Spool, timer: Timer) -> Result<Option<Self>, Error> {
        let has = |name: &str| archive.entries.iter().any(|entry| entry.name.eq_ignore_ascii_case(name));
        let is_binary = has("xl/workbook.bin");
        if !is_binary && !has("xl/workbook.xml") {
            return Ok(None);
        }
        check_sizes(archive, timer)?;
        let reader = BufReader::new(spool.clone());
        decoding(PART, || match is_binary {
            true => Xlsb::new(reader).map(Sheets::Xlsb).map_err(damaged),
            false => Xlsx::new(reader).map(Sheets::Xlsx).map_err(damaged),
        })
        .map(|sheets| Some(Self(sheets)))
    }

    /// The sheet of this name, or else the only one that shows values, as CSV.
    pub fn into_csv(mut self, sheet: Option<&str>, timer: Timer) -> Result<Spool, Error> {
        let Some((name, extent)) = self.choose(sheet, timer)? else { return Spool::written_by(|_| Ok(())) };
        let (first, last) = (extent.first_column, extent.has_times.len().saturating_sub(1));
        if (last + 1).saturating_sub(first) as u64 * u64::from(extent.rows) > MAX_CELLS {
            return Err(limit(format!("has a sheet that spans more than {MAX_CELLS} cells")));
        }
        Spool::written_by(|output| {
            let (mut at, mut text, mut written) = ((0, first), String::new(), 0);
            let mut move_to = |output: &mut dyn Write, (row, column): (u32, usize)| {
                while at.0 < row {
                    writeln!(output, "{:,<1$}", "", last - at.1)?;
                    at = (at.0 + 1, first);
                }
                write!(output, "{:,<1$}", "", column - at.1).map(|()| at.1 = column)
            };
            self.each_cell(&name, timer, |position, value| {
                move_to(output, position)?;
                text.clear();
                spell(value, extent.has_times[position.1], &mut text);
                // Cells can share one long string, so the sheet's size does not bound its text.
                written += text.len() as u64;
                if written > MAX_CSV_BYTES {
                    return Err(limit(format!(
                        "has a sheet with more than {} MiB of text",
                        MAX_CSV_BYTES / MIB
                    )));
                }
                Ok(match value {
                    Data::String(_) => write!(output, "\"{}\"", text.replace('"', "\"\"")),
                    _ => output.write_all(text.as_bytes()),
                }?)
            })?;
            Ok(move_to(output, (extent.rows, first))?)
        })
    }

    fn choose(&mut self, wanted: Option<&str>, timer: Timer) -> Result<Option<(String, Extent)>, Error> {
        let mut sheets = self.0.sheets_metadata().to_vec();
        sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
        let listed = |names: Vec<&String>| {
            names.iter().take(10).map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
        };
        if let Some(wanted) = wanted {
            // Excel does not tell the names of sheets apart by case.
            let Some(sheet) = sheets.iter().find(|sheet| sheet.name.to_lowercase() == wanted.to_lowercase())
            else {
                let names = listed(sheets.iter().map(|sheet| &sheet.name).collect());
                let message = format!("The workbook has no sheet {}, only {names}.", quoted(wanted));
                return Err(Error::held(Code::WHICH_SHEET, message));
            };
            return Ok(Some((sheet.name.clone(), self.extent(&sheet.name, timer)?)));
        }
        let mut filled = Vec::new();
        for sheet in sheets.into_iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
            let extent = self.extent(&sheet.name, timer)?;
            if extent.rows > 0 {
                filled.push((sheet.name, extent));
            }
        }
        if filled.len() > 1 {
            let names = listed(filled.iter().map(|(name, _)| name).collect());
            return Err(Error::held(Code::WHICH_SHEET, format!("The workbook has several sheets: {names}.")));
        }
        Ok(filled.pop())
    }

    fn extent(&mut self, sheet: &str, timer: Timer) -> Result<Extent, Error> {
        let mut extent = Extent { rows: 0, first_column: usize::MAX, has_times: Vec::new() };
        self.each_cell(sheet, timer, |(row, column), value| {
            extent.rows = row + 1;
            extent.first_column = extent.first_column.min(column);
            extent.has_times.resize(extent.has_times.len().max(column + 1), false);
            extent.has_times[column] |= matches!(value, Data::DateTime(date) if date.as_f64().fract() != 0.0);
            Ok(())
        })?;
        extent.first_column = extent.first_column.min(extent.has_times.len());
        Ok(extent)
    }

    /// Visits the cells that have a value, row by row, with their row and column.
    fn each_cell(
        &mut self,
        sheet: &str,
        timer: Timer,
        mut visit: impl FnMut((u32, usize), &Data) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut previous = None;
        let mut checked = |position: (u32, u32), value: &Data| {
            if matches!(value, Data::Empty) || *value == *"" {
                return Ok(());
            }
            if previous.replace(position) >= Some(position) || position.0 >= 1 << 20 || position.1 >= 1 << 14
            {
                return Err(damaged("a cell is out of order or outside the sheet"));
            }
            timer.check(0, 0)?;
            visit((position.0, position.1 as usize), value)
        };
        decoding(PART, || {
            match &mut self.0 {
                Sheets::Xlsx(book) => {
                    let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                    while let Some(cell) = cells.next_cell().map_err(damaged)? {
                        checked(cell.get_position(), &cell.get_value().clone().into())?;
                    }
                }
                Sheets::Xlsb(book) => {
                    let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                    while let Some(cell) = cells.next_cell().map_err(damaged)? {
                        checked(cell.get_position(), &cell.get_value().clone().into())?;
                    }
                }
                book => {
                    let range = book.worksheet_range(sheet).map_err(damaged)?;
                    let (top, left) = range.start().unwrap_or_default();
                    for (row, column, value) in range.used_cells() {
                        checked((top + row as u32, left + column as u32), value)?;
                    }
                }
            }
            Ok(())
        })
    }
}

/// Where a sheet's values are.
struct Extent {
    /// Counted from the top, so that a line of the CSV has the number of its row.
    rows: u32,
    first_column: usize,
    /// For each column up to the last, whether any of its dates has a time of day.
    has_times: Vec<bool>,
}

/// Writes a value as it is stored, without the cell's number format.
fn spell(value: &Data, has_times: bool, text: &mut String) {
    // Writing to a string cannot fail.
    let _ = match value {
        Data::DateTime(date) => match (date.as_datetime(), date.as_duration()) {
            (_, Some(span)) if date.is_duration() || date.as_f64() < 1.0 => {
                let (sign, span) = (if date.as_f64() < 0.0 { "-" } else { "" }, span.abs());
                let rest = NaiveTime::MIN + span;
                write!(text, "{sign}{:02}:{}", span.num_hours(), rest.format("%M:%S%.f"))
            }
            (Some(time), _) if has_times => write!(text, "{time}"),
            (Some(time), _) => write!(text, "{}", time.date()),
            (None, _) => write!(text, "{}", date.as_f64()),
        },
        // Without an exponent, a large double would look like a code of many digits.
        Data::Float(number) if number.abs() >= 1e18 => write!(text, "{number:e}"),
        _ => write!(text, "{value}"),
    };
}

/// Unpacks everything once, since the library trusts the sizes that the archive states.
fn check_sizes(archive: &mut Archive, timer: Timer) -> Result<(), Error> {
    let size_of = |counts: fn(&str) -> bool| -> u64 {
        archive.entries.iter().filter(|entry| counts(&entry.name)).map(|entry| entry.size).sum()
    };
    if size_of(|_| true) > MAX_UNPACKED_BYTES {
        return Err(limit(format!("unpacks to more than {} MiB", MAX_UNPACKED_BYTES / MIB)));
    }
    let is_shared = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["sharedstrings", "styles", "workbook", ".rels"].iter().any(|part| name.contains(part))
    };
    if size_of(is_shared) > MAX_SHARED_BYTES {
        return Err(limit(format!("has more than {} MiB of strings and styles", MAX_SHARED_BYTES / MIB)));
    }
    for index in 0..archive.entries.len() {
        match archive.entries[index].name.ends_with(".xml") {
            true => archive.unpack(index, &mut TextLength(0), timer),
            false => archive.unpack(index, &mut io::sink(), timer),
        }?;
    }
    Ok(())
}

/// Takes XML, and counts the bytes since the last tag began.
struct TextLength(usize);

impl Write for TextLength {
    fn write(&mut self, xml: &[u8]) -> io::Result<usize> {
        self.0 = memchr::memrchr(b'<', xml).map_or(self.0 + xml.len(), |at| xml.len() - at);
        if self.0 > MAX_TEXT_BYTES {
            return Err(limit("has a cell of more than 1 MiB".to_owned()).into_io());
        }
        Ok(xml.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn limit(predicate: String) -> Error {
    let finding = Finding::new(Code::LIMIT_EXCEEDED, format!("The workbook {predicate}."));
    finding.with_fix("Save the sheet as CSV UTF-8.").into()
}

fn damaged(reason: impl ToString) -> Error {
    Error::damaged(PART, reason)
}
