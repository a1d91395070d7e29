//! Takes the codecs off a file, whatever its name says.

use std::{
    cell::Cell,
    io::{self, BufReader, Cursor, Read},
    rc::Rc,
};

use super::{Error, Input, error::is_passing_through, input::Timer};
use crate::{
    finding::{Code, Finding},
    format::{Sample, binary, codec::Codec},
};

/// Enough to decode the first block of Hadoop's framing, which has no magic bytes.
const HEAD_BYTES: u64 = 512 * 1024;
const BUFFER_BYTES: usize = 64 * 1024;
/// Firehose compresses what CloudWatch Logs has compressed already. Nobody has a reason for more layers than this.
const MAX_LAYERS: usize = 3;
/// Data is taken for a bomb when it expands more than `MAX_RATIO` times, to more than `ANY_RATIO_BYTES`.
/// Very repetitive logs reach a ratio of about 200, and gzip's limit is about 1,000.
const MAX_RATIO: u64 = 500;
const ANY_RATIO_BYTES: u64 = 256 * 1024 * 1024;

/// A file's content. Every error in reading it wraps an [`Error`].
pub struct Content {
    /// The outermost first.
    pub codecs: Vec<Codec>,
    head: Cursor<Vec<u8>>,
    rest: Box<dyn Read>,
}

impl Content {
    /// Undoes every codec.
    pub fn open(input: Input) -> Result<Self, Error> {
        let content = Self::open_layers(input, MAX_LAYERS)?;
        if content.codecs.len() == MAX_LAYERS && Codec::detect(content.head(), "").is_some() {
            let message = format!("The file is compressed more than {MAX_LAYERS} times over.");
            return Err(Finding::new(Code::LIMIT_EXCEEDED, message)
                .with_fix("Compress the data only once.")
                .into());
        }
        Ok(content)
    }

    pub fn open_layers(input: Input, layers: usize) -> Result<Self, Error> {
        let packed = Rc::new(Cell::new(0));
        let mut content = Self::peek(Vec::new(), Counted { inner: input.open(0)?, count: packed.clone() })?;
        let mut name = input.file_name();
        while content.codecs.len() < layers
            && let Some(codec) = Codec::detect(content.head(), std::mem::take(&mut name))
        {
            let codecs = [&content.codecs[..], &[codec]].concat();
            let inner = codec.reader(BufReader::with_capacity(BUFFER_BYTES, content))?;
            let timer = Timer::start(input.deadline);
            content =
                Self::peek(codecs, Decoder { codec, inner, packed: packed.clone(), unpacked: 0, timer })?;
        }
        Ok(content)
    }

    fn peek(codecs: Vec<Codec>, mut reader: impl Read + 'static) -> Result<Self, Error> {
        let mut head = Vec::new();
        reader.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        Ok(Self { codecs, head: Cursor::new(head), rest: Box::new(reader) })
    }

    /// Whether it starts as Parquet, ORC or Avro does.
    pub fn is_binary_format(&self) -> bool {
        let mut sample = Sample::new(u64::MAX);
        sample.add(0, self.head().iter().take(128).copied().collect());
        binary::recognise(&sample).is_some()
    }

    /// The first bytes, which are still to be read.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.head.read(buffer)? {
            0 => self.rest.read(buffer),
            count => Ok(count),
        }
    }
}

pub fn refuse_bomb(packed: u64, unpacked: u64) -> Result<(), Error> {
    if unpacked <= ANY_RATIO_BYTES.max(packed.saturating_mul(MAX_RATIO)) {
        return Ok(());
    }
    let message = format!(
        "The data expands more than {MAX_RATIO} times, to over {} MiB, as a decompression bomb does.",
        ANY_RATIO_BYTES >> 20
    );
    let fix = "Remove the file. If it is real data, upload it in smaller parts or without compression.";
    Err(Finding::new(Code::LIMIT_EXCEEDED, message).with_fix(fix).into())
}

struct Counted<R> {
    inner: R,
    count: Rc<Cell<u64>>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.count.update(|before| before + *count as u64))
    }
}

/// Turns a codec's errors into findings, and bounds its output.
struct Decoder {
    codec: Codec,
    inner: Box<dyn Read>,
    /// How much of the original has been read.
    packed: Rc<Cell<u64>>,
    unpacked: u64,
    timer: Timer,
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer).map_err(|error| match is_passing_through(&error) {
            true => error,
            false => Error::Held(self.codec.damage(&error)).into_io(),
        })?;
        self.unpacked += count as u64;
        refuse_bomb(self.packed.get(), self.unpacked).and(self.timer.check(0, 0)).map_err(Error::into_io)?;
        Ok(count)
    }
}
