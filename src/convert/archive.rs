//! Zip archives, of which Excel's workbooks are one kind.

use std::io::{self, BufReader, Read, Write};

use zip::{ZipArchive, result::ZipError};

use super::{Error, Original, input::Timer, spool::Spool, unpack::refuse_bomb};
use crate::finding::{Code, Finding, quoted};

const PART: &str = "zip archive";
const MAX_FILES: usize = 1000;
/// The files are unpacked to the worker's disk, which also holds the archive and the copy.
const MAX_UNPACKED_BYTES: u64 = 4 << 30;
/// The library keeps the whole directory in memory, so it may read only this much to open an archive.
const MAX_DIRECTORY_BYTES: u64 = 4 << 20;

pub fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}

pub struct Archive {
    zip: ZipArchive<BufReader<Spool>>,
    pub entries: Vec<Entry>,
}

/// A file's name in the archive, and its bytes.
pub type Member = (String, Spool);

pub struct Entry {
    pub name: String,
    /// Unpacked, as the directory states it. No more than this is ever read.
    pub size: u64,
}

impl Archive {
    pub fn open(spool: &Spool) -> Result<Self, Error> {
        let too_many = || limit(format!("The zip archive has more than {MAX_FILES} entries."));
        let mut trial = Budgeted { inner: BufReader::new(spool.clone()), left: MAX_DIRECTORY_BYTES };
        if let Err(error) = ZipArchive::new(&mut trial).map(drop) {
            let has_directory = trial.left == 0 && ends_as_zip(spool)?;
            return Err(if has_directory { too_many() } else { Error::damaged(PART, error) });
        }
        let zip = ZipArchive::new(BufReader::new(spool.clone())).map_err(refusal)?;
        if zip.len() > MAX_FILES {
            return Err(too_many());
        }
        if zip.has_duplicate_names() {
            return Err(Error::damaged(PART, "two of its files have the same name"));
        }
        let entry = |index| {
            let data = zip.by_index_data(index)?;
            Ok(Entry { name: data.name()?.into_owned(), size: data.size() })
        };
        let entries: Vec<_> = (0..zip.len()).map(entry).collect::<Result<_, _>>().map_err(refusal)?;
        let unpacked = entries.iter().map(|entry| entry.size).fold(0, u64::saturating_add);
        refuse_bomb(spool.size(), unpacked)?;
        if unpacked > MAX_UNPACKED_BYTES {
            return Err(limit(format!(
                "The zip archive unpacks to more than {} GiB.",
                MAX_UNPACKED_BYTES >> 30
            )));
        }
        Ok(Self { zip, entries })
    }

    /// Writes one entry's content, and checks its length and its checksum.
    pub fn unpack(&mut self, index: usize, output: &mut impl Write, timer: Timer) -> Result<(), Error> {
        let mut left = self.entries[index].size;
        let mut file = self.zip.by_index(index).map_err(refusal)?;
        let mut buffer = vec![0; 64 * 1024];
        loop {
            timer.check(0, 0)?;
            let count = file.read(&mut buffer).map_err(|error| Error::damaged(PART, error))?;
            match left.checked_sub(count as u64) {
                Some(0) if count == 0 => return Ok(()),
                Some(rest) if count > 0 => left = rest,
                _ => return Err(Error::damaged(PART, "a file is not as long as its directory says")),
            }
            output.write_all(&buffer[..count])?;
        }
    }

    /// The files that may hold rows, by name, and a note on the first document that is left out.
    pub fn data_files(mut self, timer: Timer) -> Result<(Vec<Member>, Option<Finding>), Error> {
        let (mut ranges, mut note, mut end) = (Vec::new(), None, 0);
        let all = Spool::written_by(|output| {
            for index in 0..self.entries.len() {
                let Entry { name, size } = &self.entries[index];
                if is_document(name) {
                    let message = format!("{} in the archive is not data, and is left out.", quoted(name));
                    note.get_or_insert(Finding::new(Code::FILE_LEFT_OUT, message));
                } else if !is_hidden(name) && *size > 0 {
                    ranges.push((name.clone(), end..end + size));
                    end += size;
                    self.unpack(index, output, timer)?;
                }
            }
            Ok(())
        })?;
        Ok((ranges.into_iter().map(|(name, range)| (name, all.slice(range))).collect(), note))
    }
}

/// What engines would skip in a folder, such as `_SUCCESS`, `.DS_Store` and everything in `__MACOSX/`.
fn is_hidden(name: &str) -> bool {
    name.split('/').any(|segment| segment.starts_with(['_', '.']) && !matches!(segment, "." | ".."))
}

fn is_document(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    matches!(stem, "readme" | "license" | "licence") || matches!(extension, "md" | "pdf" | "html")
}

/// Whether the record that ends a zip archive is there. Without it the library searches the whole file.
fn ends_as_zip(spool: &Spool) -> io::Result<bool> {
    let mut tail = Vec::new();
    spool.open(spool.size().saturating_sub(128 * 1024))?.read_to_end(&mut tail)?;
    Ok(memchr::memmem::find(&tail, b"PK\x05\x06").is_some())
}

fn limit(message: String) -> Error {
    let fix = "Upload the files that it contains, plain or compressed with gzip.";
    Finding::new(Code::LIMIT_EXCEEDED, message).with_fix(fix).into()
}

fn refusal(error: ZipError) -> Error {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
            let finding = Finding::new(Code::ENCRYPTED_FILE, "The zip archive needs a password.");
            finding.with_fix("Write it without one, and use S3's server-side encryption.").into()
        }
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
            let message = format!("The zip archive cannot be opened: {error}.");
            Finding::new(Code::UNSUPPORTED_COMPRESSION, message).with_fix("Write it with Deflate.").into()
        }
        _ => Error::damaged(PART, error),
    }
}

/// Seems to end once a number of bytes have been read, wherever they were.
struct Budgeted<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for Budgeted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.by_ref().take(self.left).read(buffer).inspect(|count| self.left -= *count as u64)
    }
}

impl<R: io::Seek> io::Seek for Budgeted<R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
