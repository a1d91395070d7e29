//! Finds the bytes that end or quote a cell, 64 at a time.
//!
//! `memchr` finds at most three different bytes, and cells are too short to repay starting it for each.

use wide::u8x16;

const BLOCK: usize = 64;

pub struct Stops<'a> {
    text: &'a [u8],
    wanted: [u8x16; 4],
    block_start: usize,
    /// A bit for each stop in the block that has not been taken.
    ahead: u64,
}

impl<'a> Stops<'a> {
    pub fn new(text: &'a [u8], wanted: [u8; 4]) -> Self {
        let mut stops = Self { text, wanted: wanted.map(u8x16::splat), block_start: 0, ahead: 0 };
        stops.load(0);
        stops
    }

    /// The position of the next stop, or else the text's length.
    #[inline]
    pub fn take(&mut self) -> usize {
        while self.ahead == 0 {
            if self.block_start + BLOCK >= self.text.len() {
                return self.text.len();
            }
            self.load(self.block_start + BLOCK);
        }
        let at = self.block_start + self.ahead.trailing_zeros() as usize;
        self.ahead &= self.ahead - 1;
        at
    }

    /// Makes the first stop at or after `position` the next.
    pub fn seek(&mut self, position: usize) {
        self.load(position);
    }

    #[inline]
    fn load(&mut self, start: usize) {
        let rest = self.text.get(start..).unwrap_or_default();
        self.block_start = start;
        self.ahead = match rest.first_chunk() {
            Some(block) => self.find(block),
            None => {
                let mut padded = [0; BLOCK];
                padded[..rest.len()].copy_from_slice(rest);
                self.find(&padded) & !(u64::MAX << rest.len())
            }
        };
    }

    #[inline]
    fn find(&self, block: &[u8; BLOCK]) -> u64 {
        block.as_chunks::<16>().0.iter().enumerate().fold(0, |found, (index, &lane)| {
            let [a, b, c, d] = self.wanted.map(|byte| u8x16::from_array(lane).simd_eq(byte));
            found | u64::from((a | b | c | d).to_bitmask()) << (16 * index)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_stop_is_found_from_any_position() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let text: Vec<_> = (0..length).map(|_| random.u8(..40)).collect();
            let (mut stops, from) = (Stops::new(&text, [0, 1, 2, 3]), random.usize(..=length));
            stops.seek(from);
            for expected in (from..length).filter(|&at| text[at] < 4).chain([length, length]) {
                assert_eq!(stops.take(), expected, "{text:?}");
            }
        }
    }
}
