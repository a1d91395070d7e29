//! The bytes of an object that have been read so far.

use bytes::Bytes;

/// How much text is read from the start, after decompression.
pub const SAMPLE_BYTES: usize = 1024 * 1024;
/// How far the sample grows until it holds one whole record.
pub const MAX_RECORD_BYTES: usize = 10 * SAMPLE_BYTES;
/// The sizes that a sample grows through while it holds no whole record.
pub const HEAD_SIZES: [usize; 3] = [SAMPLE_BYTES, 4 * SAMPLE_BYTES, MAX_RECORD_BYTES];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteRange {
    /// May reach past the end of the object.
    From { start: u64, length: u64 },
    /// The last bytes, or all of a shorter object.
    Last(u64),
}

impl ByteRange {
    pub fn length(self) -> u64 {
        let (Self::From { length, .. } | Self::Last(length)) = self;
        length
    }

    /// The part of an object of this size that the range covers.
    pub fn within(self, size: u64) -> std::ops::Range<u64> {
        match self {
            Self::From { start, length } => start.min(size)..start.saturating_add(length).min(size),
            Self::Last(length) => size.saturating_sub(length)..size,
        }
    }
}

/// Stretches of one version of an object. Those that touch are joined.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    size: u64,
    stretches: Vec<(u64, Bytes)>,
}

impl Sample {
    pub fn new(size: u64) -> Self {
        Self { size, stretches: Vec::new() }
    }

    pub fn whole(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { size: bytes.len() as u64, stretches: vec![(0, bytes)] }
    }

    /// Of the object, not of the sample.
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn add(&mut self, offset: u64, bytes: Bytes) {
        self.stretches.push((offset, bytes));
        self.stretches.sort_by_key(|(offset, _)| *offset);
        self.stretches.dedup_by(|(next_offset, next), (offset, bytes)| {
            let Some(overlap) = (*offset + bytes.len() as u64).checked_sub(*next_offset) else {
                return false;
            };
            if let Some(rest) = next.get(overlap as usize..).filter(|rest| !rest.is_empty()) {
                *bytes = [&bytes[..], rest].concat().into();
            }
            true
        });
    }

    /// Each stretch with its offset, in order.
    pub fn stretches(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.stretches.iter().map(|(offset, bytes)| (*offset, &bytes[..]))
    }

    /// What has been read from this offset on, without a gap; possibly nothing.
    pub fn starting_at(&self, start: u64) -> &[u8] {
        let last_before = self.stretches().take_while(|(offset, _)| *offset <= start).last();
        last_before.and_then(|(offset, bytes)| bytes.get((start - offset) as usize..)).unwrap_or_default()
    }

    /// What has been read from the start; possibly nothing.
    pub fn head(&self) -> &[u8] {
        self.starting_at(0)
    }

    /// What has been read up to the end; possibly nothing.
    pub fn tail(&self) -> &[u8] {
        let last = self.stretches().last();
        last.filter(|(offset, bytes)| offset + bytes.len() as u64 == self.size)
            .map_or(&[], |(_, bytes)| bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_touch_are_joined() {
        let mut sample = Sample::new(10);
        for (offset, text) in [(8, "89"), (0, "012"), (1, "1"), (2, "234"), (7, "7")] {
            sample.add(offset, text.into());
        }
        assert_eq!((sample.head(), sample.tail()), (&b"01234"[..], &b"789"[..]));
    }
}
