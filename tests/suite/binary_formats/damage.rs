//! No truncation or mutation of a valid file panics or hangs.

use partition_registrar::internals::format::{
    FileFormat, Reading,
    binary::avro_literal::{covering, resolves},
};

use super::{fixture, read};

const XML: &str = "<?xml version='1.0' encoding='latin1'?><!DOCTYPE r [<!ENTITY e 'v'>]>\
    <rs><r a='1'><b>&e;&#49;</b><b><![CDATA[x]]></b></r><!-- c --><r><n:c><d/></n:c></r></rs>";

fn files() -> impl Iterator<Item = (String, Vec<u8>)> {
    let names =
        (0..5).flat_map(|seed| ["parquet", "orc", "avro"].map(|format| format!("random-{seed}.{format}")));
    names.map(|name| (name.clone(), fixture(&name)))
}

#[test]
fn a_truncated_file_is_never_taken_for_a_whole_one() {
    for (name, file) in files() {
        // An Avro file may end after any block, and so after its header.
        let is_whole = |cut: &[u8]| name.ends_with("avro") && cut.ends_with(&file[file.len() - 16..]);
        let lengths = (16..file.len()).filter(|length| length % 7 == 0 || file.len() - length < 40);
        for cut in lengths.map(|length| &file[..length]).filter(|cut| !is_whole(cut)) {
            let is_held = match read(&name, cut) {
                Reading::Unreadable(_) => true,
                Reading::FileSchema(shape) => shape.findings.iter().any(|finding| finding.holds()),
                _ => false,
            };
            assert!(is_held, "{name} cut to {} bytes", cut.len());
        }
    }
}

#[test]
fn a_mutated_file_gives_a_shape_or_a_finding() {
    let mut chance = fastrand::Rng::with_seed(1);
    let (mut shapes, mut findings) = (0, 0);
    for (name, file) in files().chain([("a.xml".to_owned(), XML.into())]) {
        for _ in 0..300 {
            let mut file = file.clone();
            for _ in 0..chance.usize(1..4) {
                // The schema is near the end, or is most of the file.
                let position = file.len() - 1 - chance.usize(..file.len().min(1000));
                file[position] =
                    chance.choice([0, 0x7f, 0xff, file[position] ^ 1, chance.clone().u8(..)]).unwrap();
            }
            match read(&name, &file) {
                Reading::FileSchema(shape) => {
                    shapes += 1;
                    if let FileFormat::Avro { schema } = &shape.file_format {
                        assert_eq!(resolves(&covering(&[], None, schema).unwrap(), schema), Ok(()));
                    }
                }
                _ => findings += 1,
            }
        }
    }
    assert!(shapes > 500 && findings > 500, "{shapes} shapes and {findings} findings");
}
