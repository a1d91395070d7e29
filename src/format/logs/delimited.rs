//! AWS logs that are delimited text under a line of names. Their types are documented, so they are not
//! inferred: an account number or a status of `000` must not decide a column.

use crate::{
    format::{
        csv::CsvLayout,
        lines,
        reading::too_many_fields,
        scanner::{Attempt, TextFormat, scan_sample},
        text::Text,
    },
    schema::{MAX_FIELDS, Type},
};

const CLOUDFRONT_INTEGERS: &str = "sc-bytes sc-status cs-bytes c-port sc-content-len sc-range-start sc-range-end \
                                   fle-encrypted-fields timestamp(ms) asn";
const CLOUDFRONT_FRACTIONS: &str = "time-taken time-to-first-byte origin-fbl origin-lbl";
const FLOW_INTEGERS: &str = "version srcport dstport protocol packets bytes start end tcp-flags traffic-path \
                             packets-lost-no-route packets-lost-blackhole packets-lost-mtu-exceeded \
                             packets-lost-ttl-expired";
/// A header of flow logs has at least one of these, whichever fields were chosen.
const FLOW_SIGNS: &str = "srcaddr dstaddr pkt-srcaddr pkt-dstaddr interface-id log-status";

pub static CLOUDFRONT: TextFormat = TextFormat::new("cloudfront", |input| cloudfront(input.text));
pub static VPC_FLOW: TextFormat = TextFormat::new("vpc-flow", |input| vpc_flow(input.text));

fn cloudfront(text: &Text) -> Attempt {
    if !text.head.starts_with("#Version:") {
        return Ok(None);
    }
    let mut lines = lines::each(text.head_lines()?).skip(1);
    let Some(names) = lines.next().and_then(|line| line.strip_prefix("#Fields:")) else { return Ok(None) };
    // Other servers write the same W3C header, with spaces between the values.
    if lines.next().is_some_and(|row| !row.contains('\t')) {
        return Ok(None);
    }
    let ty = |name: &str| {
        if listed(CLOUDFRONT_FRACTIONS, name) { Type::Double } else { integer_if(CLOUDFRONT_INTEGERS, name) }
    };
    read(text, b'\t', 2, names, ty, "`#Version` and `#Fields` lines above tab-separated values")
}

fn vpc_flow(text: &Text) -> Attempt {
    let is_name_byte = |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b" -".contains(byte);
    let (names, rest) = text.head.split_at(text.head.bytes().take_while(is_name_byte).count());
    let is_line = lines::end_length(rest.as_bytes()) > 0 || (rest.is_empty() && text.whole);
    if !is_line || !names.contains(' ') || !names.split(' ').any(|name| listed(FLOW_SIGNS, name)) {
        return Ok(None);
    }
    read(text, b' ', 1, names, |name| integer_if(FLOW_INTEGERS, name), "a header of VPC flow log fields")
}

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn integer_if(list: &str, name: &str) -> Type {
    if listed(list, name) { Type::BigInt } else { Type::String }
}

fn read(
    text: &Text,
    delimiter: u8,
    skip_lines: u64,
    names: &str,
    ty: impl Fn(&str) -> Type,
    reason: &'static str,
) -> Attempt {
    let columns: Vec<_> = names.split_ascii_whitespace().map(|name| (name.to_owned(), ty(name))).collect();
    if columns.len() > MAX_FIELDS {
        return Err(too_many_fields().into());
    }
    scan_sample(CsvLayout::documented(delimiter, skip_lines, columns, reason), text).map(Some)
}
