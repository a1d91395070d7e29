use std::io::Write;

use partition_registrar::internals::format::Compression;

use super::*;

const TEXT: &[u8] = b"id,v\n1,a\n2,b\n";
const READ: &str = ", skip=1 | id:Integer v:Text";

/// Blocks of two chunks each.
fn hadoop(text: &[u8], pack: fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let sized = |length: usize, bytes: Vec<u8>| [&(length as u32).to_be_bytes()[..], &bytes].concat();
    let chunk = |plain: &[u8]| sized(pack(plain).len(), pack(plain));
    let block =
        |plain: &[u8]| sized(plain.len(), plain.chunks(plain.len().div_ceil(2)).flat_map(chunk).collect());
    text.chunks(text.len().div_ceil(2).min(256 * 1024)).flat_map(block).collect()
}

fn drain(mut reader: impl std::io::Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// The text under each codec that engines read, with a name to match.
pub fn packed(text: &[u8]) -> [(Compression, &'static str, Vec<u8>); 6] {
    let in_halves = |pack: fn(&[u8]) -> Vec<u8>| text.chunks(text.len().div_ceil(2)).flat_map(pack).collect();
    [
        (Compression::Gzip, "a.gz", in_halves(|half| gzip(half))),
        (Compression::Zstd, "a.zst", in_halves(|half| zstd::encode_all(half, 1).unwrap())),
        (
            Compression::Bzip2,
            "a.bz2",
            in_halves(|half| drain(bzip2::read::BzEncoder::new(half, bzip2::Compression::fast()))),
        ),
        (
            Compression::Snappy,
            "a.snappy",
            hadoop(text, |plain| snap::raw::Encoder::new().compress_vec(plain).unwrap()),
        ),
        (Compression::Lz4, "a.lz4", hadoop(text, lz4_flex::block::compress)),
        (
            Compression::Deflate,
            "a.deflate",
            drain(flate2::read::ZlibEncoder::new(text, flate2::Compression::default())),
        ),
    ]
}

#[test]
fn codecs_are_found_from_the_bytes_and_must_be_named() {
    for (compression, name, bytes) in packed(TEXT) {
        let shape = file(name, &bytes).shape();
        if compression == Compression::Deflate {
            assert_eq!(file(name, &bytes).summary(), format!("{READ} | unsupported-compression"));
            continue;
        }
        assert_eq!(
            (shape.compression, shape.whole, file(name, &bytes).summary().as_str()),
            (compression, true, READ)
        );
        for wrong in ["stream-1-2024", "a.GZ", "a.gzip", "a.hsnappy"] {
            assert_eq!(file(wrong, &bytes).summary(), format!("{READ} | codec-extension"), "{compression}");
        }
        assert_eq!(file(name, TEXT).summary(), format!("{READ} | codec-extension"));
    }
}

#[test]
fn a_stream_that_is_cut_short_or_damaged_is_held() {
    for (compression, name, bytes) in packed(TEXT) {
        assert_eq!(file(name, &bytes[..bytes.len() - 2]).summary(), "corrupt-file", "{compression}");
    }
    let mut bytes = gzip(TEXT);
    *bytes.iter_mut().nth_back(5).unwrap() ^= 1;
    assert_eq!(file("a.gz", bytes).summary(), "corrupt-file");
    assert_eq!(file("a.gz", gzip("")).summary(), "Empty");
}

#[test]
fn frames_that_athena_does_not_read_are_described_and_held() {
    let mut lz4 = lz4_flex::frame::FrameEncoder::new(Vec::new());
    lz4.write_all(TEXT).unwrap();
    for (name, bytes) in
        [("a.lz4", lz4.finish().unwrap()), ("a.snappy", drain(snap::read::FrameEncoder::new(TEXT)))]
    {
        assert_eq!(file(name, bytes).summary(), format!("{READ} | unsupported-compression"));
    }
}

#[test]
fn containers_are_named() {
    let tar = [&[b'a'; 257][..], b"ustar\x0000"].concat();
    for (bytes, code, cause) in [
        (b"PK\x03\x04\x14\0a.csv".to_vec(), "archive", "zip"),
        (b"PK\x03\x04\x14\0xl/workbook.xml".to_vec(), "archive", "xlsx"),
        (gzip(&tar), "archive", "tar"),
        (gzip(gzip(TEXT)), "archive", "gzip inside gzip"),
        (gzip(b"PAR1\x15\x04"), "archive", "parquet inside gzip"),
        (b"\xfd7zXZ\0\0".to_vec(), "unsupported-compression", "xz"),
        (b"Salted__12345678".to_vec(), "unknown-format", "encrypted"),
        ((0..=255).cycle().skip(9).step_by(7).take(999).collect(), "unknown-format", "not text"),
    ] {
        let findings = file("a.gz", bytes).findings();
        assert!(codes(&findings) == code && findings[0].message.contains(cause), "{findings:?}");
    }
}

#[test]
fn bombs_stop_at_the_record_limit() {
    let member = gzip(vec![b'a'; 1 << 20]);
    assert_eq!(file("a.gz", member.repeat(1000)).summary(), "limit-exceeded");
    assert_eq!(file("a.snappy", b"\x02\0\0\0\0\0\0\x01a").summary(), "limit-exceeded");
}
