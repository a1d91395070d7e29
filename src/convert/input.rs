//! The file to convert, and the time that there is for it.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use bytes::Bytes;

use super::Error;
use crate::finding::{Code, Finding};

/// The speed of the first seconds, with their connection and cold caches, says too little about the rest.
const WARM_UP: Duration = Duration::from_secs(5);

/// One version of a file, which can be read more than once.
pub trait Original: Send + Sync {
    fn size(&self) -> u64;

    /// The bytes from `offset` to the end.
    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>>;

    /// Where the file is, if it is on a local disk. This saves a temporary copy of a format that needs seeking.
    fn path(&self) -> Option<&Path> {
        None
    }
}

impl Original for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut reader = io::Cursor::new(self.clone());
        reader.set_position(offset);
        Ok(Box::new(reader))
    }
}

pub struct LocalFile {
    path: PathBuf,
    size: u64,
}

impl LocalFile {
    pub fn new(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        Ok(Self { size: path.metadata()?.len(), path })
    }
}

impl Original for LocalFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn open(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file.take(self.size.saturating_sub(offset))))
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub original: &'a dyn Original,
    /// How the rejects name the file. Its last segment is the file's name.
    pub key: &'a str,
    pub deadline: Option<Instant>,
}

impl<'a> Input<'a> {
    pub(super) fn file_name(&self) -> &'a str {
        self.key.rsplit('/').next().unwrap_or(self.key)
    }

    /// Reads from `offset` on. Every error wraps an [`Error`].
    pub(super) fn open(&self, offset: u64) -> Result<impl Read + use<>, Error> {
        let timer = Timer::start(self.deadline);
        timer.check(0, 0)?;
        let inner = self.original.open(offset).map_err(Error::Io)?;
        Ok(TimedReader { inner, timer, done: 0, total: self.original.size().saturating_sub(offset) })
    }

    pub(super) fn read_range(&self, range: std::ops::Range<u64>) -> Result<Bytes, Error> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.open(range.start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

/// Times one pass over a file.
#[derive(Clone, Copy)]
pub(super) struct Timer {
    started: Instant,
    deadline: Option<Instant>,
}

impl Timer {
    pub fn start(deadline: Option<Instant>) -> Self {
        Self { started: Instant::now(), deadline }
    }

    /// Fails as soon as the speed so far shows that the pass would end after the deadline.
    pub fn check(&self, done: u64, total: u64) -> Result<(), Error> {
        let Some(deadline) = self.deadline else { return Ok(()) };
        let (spent, allowed) = (self.started.elapsed(), deadline.saturating_duration_since(self.started));
        let needed = spent.as_secs_f64() * total as f64 / done.max(1) as f64;
        let message = if spent >= allowed {
            "The time ran out before the end of the file.".to_owned()
        } else if spent >= WARM_UP && done > 0 && needed > allowed.as_secs_f64() {
            format!(
                "Reading the file would take about {needed:.0} seconds, and {} were left.",
                allowed.as_secs()
            )
        } else {
            return Ok(());
        };
        Err(Error::OutOfTime(Finding::new(Code::TOO_LARGE, message)))
    }
}

struct TimedReader {
    inner: Box<dyn Read + Send>,
    timer: Timer,
    done: u64,
    total: u64,
}

impl Read for TimedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.timer.check(self.done, self.total).map_err(Error::into_io)?;
        let count = loop {
            match self.inner.read(buffer) {
                // Rows would be lost in silence if a stream that broke off were taken for the whole file.
                Ok(0) if !buffer.is_empty() && self.done < self.total => {
                    let error =
                        io::Error::new(io::ErrorKind::UnexpectedEof, "the file is shorter than it was");
                    return Err(Error::Io(error).into_io());
                }
                Ok(count) => break count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(Error::Io(error).into_io()),
            }
        };
        self.done += count as u64;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_is_given_up_once_its_speed_is_known_to_be_too_low() {
        let started = Instant::now() - 2 * WARM_UP;
        let timer = Timer { started, deadline: Some(started + Duration::from_secs(900)) };
        assert!(timer.check(1, 20).is_ok());
        assert!(matches!(timer.check(1, 100), Err(Error::OutOfTime(_))));
    }
}
