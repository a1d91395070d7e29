//! Reads decimal digits eight at a time.
//!
//! `str::parse` fails on `12.5` without saying how many digits came first, which is what inference needs to know.
//! A plain loop would do, but the processor mispredicts its end in nearly every value.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const POWERS_OF_TEN: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// How many digits the text starts with, and their value, which wraps around past 64 bits.
#[inline]
pub fn read(text: &[u8]) -> (usize, u64) {
    let (mut count, mut value) = (0, 0u64);
    loop {
        // Each byte that was a digit is now that digit's value, and any other is above nine.
        let word = word_at(text, count) ^ (ONES * u64::from(b'0'));
        let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
        let digits = others.trailing_zeros() / 8;
        let number = eight_digits(word.unbounded_shl(64 - 8 * digits));
        value = value.wrapping_mul(POWERS_OF_TEN[digits as usize]).wrapping_add(number);
        count += digits as usize;
        if digits < 8 {
            return (count, value);
        }
    }
}

/// The eight bytes from `at`, the first one lowest, with zeros past the end.
#[inline]
fn word_at(text: &[u8], at: usize) -> u64 {
    let rest = &text[at..];
    if let Some(&word) = rest.first_chunk() {
        u64::from_le_bytes(word)
    } else if let Some(&last) = text.last_chunk() {
        u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32)
    } else if let (Some(&first), Some(&last)) = (rest.first_chunk(), rest.last_chunk()) {
        u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << (8 * (rest.len() - 4))
    } else {
        let byte = |at: usize| rest.get(at).map_or(0, |&byte| u64::from(byte) << (8 * at));
        byte(0) | byte(rest.len() / 2) | byte(rest.len().saturating_sub(1))
    }
}

/// Joins neighbours into pairs, the pairs into fours, and those into one number.
#[inline]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10) + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xffff_ffff
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_of_any_length_end_at_any_other_byte() {
        let mut random = fastrand::Rng::with_seed(1);
        for (length, next) in (0..20).flat_map(|length| (0..=255u8).map(move |next| (length, next))) {
            let digits: String = (0..length).map(|_| random.digit(10)).collect();
            let mut text = digits.clone().into_bytes();
            if !next.is_ascii_digit() {
                text.push(next);
                text.extend((0..random.usize(..10)).map(|_| random.u8(..)));
            }
            assert_eq!(super::read(&text), (length, digits.parse().unwrap_or(0)), "{text:?}");
        }
    }
}
