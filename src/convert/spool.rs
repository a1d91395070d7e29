//! Bytes on the local disk, for the formats that cannot be read as a stream: zip, workbooks and Parquet.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Seek, SeekFrom},
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use super::{Error, Input, Original};

const BUFFER_BYTES: usize = 256 * 1024;

/// A stretch of a file. Clones share the file, and each has a position of its own.
#[derive(Clone, Debug)]
pub struct Spool {
    file: Arc<Mutex<File>>,
    range: Range<u64>,
    position: u64,
}

impl Spool {
    /// The original itself if it is local, and otherwise a temporary copy.
    pub fn of(input: Input) -> Result<Self, Error> {
        match input.original.path() {
            Some(path) => Ok(Self::whole(File::open(path)?, input.original.size())),
            None => Self::filled_from(input.open(0)?),
        }
    }

    pub fn filled_from(mut reader: impl Read) -> Result<Self, Error> {
        Self::written_by(|file| Ok(io::copy(&mut reader, file).map(drop)?))
    }

    /// A temporary file that has no name, so that nothing is left behind if the process is killed.
    pub fn written_by(write: impl FnOnce(&mut BufWriter<File>) -> Result<(), Error>) -> Result<Self, Error> {
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile()?);
        write(&mut writer)?;
        let mut file = writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        let size = file.stream_position()?;
        Ok(Self::whole(file, size))
    }

    fn whole(file: File, size: u64) -> Self {
        Self { file: Arc::new(Mutex::new(file)), range: 0..size, position: 0 }
    }

    pub fn slice(&self, range: Range<u64>) -> Self {
        let [start, end] = [range.start, range.end].map(|offset| self.range.start + offset.min(self.size()));
        Self { file: self.file.clone(), range: start..end, position: 0 }
    }
}

impl Original for Spool {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(self.slice(offset..u64::MAX)))
    }
}

impl Read for Spool {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.size().saturating_sub(self.position);
        if left == 0 {
            return Ok(0);
        }
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.range.start + self.position))?;
        let count = (&*file).take(left).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Spool {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
