use std::io::Write;

use super::{fixture, refusal, summary, varint};

fn number(tag: u64, value: u64) -> Vec<u8> {
    [varint(tag << 3), varint(value)].concat()
}

fn message(tag: u64, bytes: &[u8]) -> Vec<u8> {
    [&varint(tag << 3 | 2), &varint(bytes.len() as u64), bytes].concat()
}

/// A footer's entry for a type of this kind, with these children.
fn ty(kind: u64, children: &[u64]) -> Vec<u8> {
    let child = |index: &u64| [number(2, *index), message(3, format!("c{index}").as_bytes())].concat();
    message(4, &[number(1, kind), children.iter().flat_map(child).collect()].concat())
}

fn file(codec: u64, footer: &[u8]) -> Vec<u8> {
    let postscript = [number(1, footer.len() as u64), number(2, codec), message(8000, b"ORC")].concat();
    [b"ORC", footer, &postscript, &[postscript.len() as u8]].concat()
}

fn chunk(bytes: &[u8]) -> Vec<u8> {
    [&((bytes.len() as u32) << 1).to_le_bytes()[..3], bytes].concat()
}

#[test]
fn special_layouts_get_a_finding() {
    for (name, expected) in [
        ("unnamed.orc", "_col0:bigint,_col1:string [unnamed-columns]"),
        ("namesakes.orc", "a:bigint,A:bigint [unsupported-schema]"),
        ("instant.orc", "at:?"),
        ("acid.orc", "[unsupported-schema]"),
    ] {
        assert_eq!(summary(name, &fixture(name)), expected);
    }
}

#[test]
fn footers_give_types_or_findings() {
    let column = |kind| [ty(12, &[1]), ty(kind, &[])].concat();
    for (codec, footer, expected) in [
        (0, column(16), "c1:string"),
        (0, column(13), "c1:?"),
        (0, column(99), "c1:?"),
        (0, column(14), "c1:decimal(38,6) [assumed-scale]"),
        (0, [column(3), message(10, &message(1, b""))].concat(), "c1:int [encrypted-file]"),
        (0, [column(3), message(5, &[0; 100_000])].concat(), "c1:int"),
        (0, ty(3, &[]), "[unsupported-schema]"),
        (0, ty(12, &[]), "Empty"),
        (0, ty(12, &[0]), "[corrupt-file]"),
        (0, ty(12, &[7]), "[corrupt-file]"),
        (1, chunk(b"not deflate"), "[corrupt-file]"),
        (3, column(3), "[unsupported-codec]"),
        (6, column(3), "[unsupported-codec]"),
    ] {
        assert_eq!(summary("a.orc", &file(codec, &footer)), expected);
    }
}

#[test]
fn limits_are_named() {
    let chain = |kind, levels: u64| {
        let links = (1..=levels).flat_map(|n| ty(kind, &[n + 1, n + 1]));
        file(0, &[ty(12, &[1]), links.collect(), ty(3, &[])].concat())
    };
    let mut deflate = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    deflate.write_all(&[0; 1 << 20]).unwrap();
    let bomb = |codec, block: &[u8]| file(codec, &chunk(block).repeat(1000));
    for (file, expected) in [
        (chain(10, 65), "nests more than 64 levels deep"),
        (chain(11, 60), "has more than 100000 types"),
        (chain(12, 60), "has more than 10000 columns and struct fields"),
        (bomb(1, &deflate.finish().unwrap()), "is longer than 32 MiB"),
        (bomb(2, &varint(4_000_000_000)), "is longer than 32 MiB"),
        (bomb(5, &zstd::encode_all(&[0; 1 << 20][..], 1).unwrap()), "is longer than 32 MiB"),
    ] {
        assert_eq!(refusal("a.orc", &file), format!("limit-exceeded: The ORC footer {expected}."));
    }
}
