//! LZO1X blocks. The crates for it panic on damaged input or cannot bound their output.

use super::codec::UNDECODABLE;
use crate::format::binary::{
    cursor::Cursor,
    error::{DecodeError, MAX_FOOTER_BYTES, no_longer},
};

/// Distances from here up are written less this much, and exactly this one ends the block.
const FAR: usize = 16 * 1024;

pub fn append(block: &[u8], output: &mut Vec<u8>) -> Result<(), DecodeError> {
    let (mut input, start) = (Cursor(block), output.len());
    // How many literals came last decides what the smallest opcodes mean.
    let mut literals = 0;
    if block.first() > Some(&17) {
        literals = usize::from(input.byte()? - 17);
        output.extend_from_slice(input.take(literals)?);
    }
    loop {
        let opcode = usize::from(input.byte()?);
        let (length, distance, low_bits) = match opcode {
            0..16 if literals == 0 => {
                literals = 3 + run(&mut input, opcode, 15)?;
                output.extend_from_slice(input.take(literals)?);
                continue;
            }
            0..16 => {
                let near = (usize::from(input.byte()?) << 2) + (opcode >> 2) + 1;
                if literals < 4 { (2, near, opcode) } else { (3, near + 2048, opcode) }
            }
            16..64 => {
                let length = 2 + run(&mut input, opcode, if opcode < 32 { 7 } else { 31 })?;
                let word = usize::from(u16::from_le_bytes([input.byte()?, input.byte()?]));
                let distance = (word >> 2) + if opcode < 32 { FAR + ((opcode & 8) << 11) } else { 1 };
                if opcode < 32 && distance == FAR {
                    return Ok(());
                }
                (length, distance, word)
            }
            _ => ((opcode >> 5) + 1, (usize::from(input.byte()?) << 3) + (opcode >> 2 & 7) + 1, opcode),
        };
        no_longer(output.len() + length, MAX_FOOTER_BYTES)?;
        let from = output.len().checked_sub(distance).filter(|from| *from >= start).ok_or(UNDECODABLE)?;
        let end = output.len() + length;
        while output.len() < end {
            output.extend_from_within(from..output.len().min(from + end - output.len()));
        }
        literals = low_bits & 3;
        output.extend_from_slice(input.take(literals)?);
    }
}

/// A length in the opcode's low bits or, when they are zero, in the bytes that follow.
fn run(input: &mut Cursor, opcode: usize, mask: usize) -> Result<usize, DecodeError> {
    if opcode & mask != 0 {
        return Ok(opcode & mask);
    }
    let mut length = mask;
    loop {
        match input.byte()? {
            0 => length += 255,
            last => return Ok(length + usize::from(last)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_may_overlap_itself_but_not_reach_before_the_block() {
        let decode = |block: &[u8]| {
            let mut output = b"xyz".to_vec();
            append(block, &mut output).map(|()| output)
        };
        assert_eq!(decode(b"\x13ab\x25\x05\x00c\x11\x00\x00").unwrap(), b"xyzababababac");
        assert_eq!(decode(b"\x13ab\x25\x09\x00c\x11\x00\x00"), Err(UNDECODABLE));
    }
}
