//! Takes a sample through its layers: container, codec, then the classifiers.

use super::{
    ByteRange, ReadHint, Reading, Sample, binary, chain,
    codec::{self, Codec, End},
    name::Name,
    ranges,
    reading::Stop,
    sample::{HEAD_SIZES, MAX_RECORD_BYTES},
    text::Excerpt,
};
use crate::{
    config::reading::ReadOptions,
    finding::{Code, Finding},
    model::Format,
};

/// The schema of a file, or the ranges that must be added to the sample first.
pub fn read(file_name: &str, sample: &Sample, options: &ReadOptions, hint: &ReadHint) -> Reading {
    if sample.size() == 0 {
        return Reading::Empty;
    }
    if let Some(finding) = codec::refusal(sample.head()) {
        return Reading::Unreadable(finding);
    }
    let codec = Codec::detect(sample.head(), file_name);
    if codec.is_none()
        && let Some(format) = binary::recognise(sample)
    {
        return read_binary(format, sample, options);
    }
    let name = Name::new(file_name);
    for head_bytes in HEAD_SIZES {
        let last_try = head_bytes == MAX_RECORD_BYTES;
        let classify =
            |parts: &[&[u8]], whole| chain::classify(Excerpt { name, parts, whole, last_try }, options, hint);
        let outcome = match codec {
            Some(codec) => {
                decompress(codec, sample, head_bytes).map(|(head, whole)| classify(&[&head], whole))
            }
            None => ranges::cut(sample, &ranges::plain_text(sample.size(), head_bytes))
                .map(|parts| classify(&parts, parts.len() == 1))
                .map_err(|missing| Reading::Need(missing).into()),
        };
        match outcome {
            Ok(Ok(schema)) => return Reading::FileSchema(codec::with_codec(schema, codec, file_name)),
            Ok(Err(Stop::Grow)) => {}
            Ok(Err(stop)) => return stop.into(),
            Err(reading) => return *reading,
        }
    }
    Stop::Grow.into()
}

fn read_binary(format: Format, sample: &Sample, options: &ReadOptions) -> Reading {
    match options.allows(format.name()) {
        true => binary::read(format, sample),
        false => Reading::Unreadable(chain::not_listed(format.name())),
    }
}

/// The start of the text, and whether that is all of it.
fn decompress(codec: Codec, sample: &Sample, limit: usize) -> Result<(Vec<u8>, bool), Box<Reading>> {
    let input = sample.head();
    let unread = sample.size().saturating_sub(input.len() as u64);
    let (text, end) = codec.decompress(input, limit);
    let compression = codec.compression;
    let refuse = |code, message: String| Err(Reading::Unreadable(Finding::new(code, message)).into());
    if let Some(finding) = codec::wrapped(&text, codec) {
        return Err(Reading::Unreadable(finding).into());
    }
    match end {
        End::Full => Ok((text, false)),
        End::Failed(finding) => Err(Reading::Unreadable(finding).into()),
        End::Clean if unread == 0 => Ok((text, true)),
        End::Starved if unread == 0 => {
            refuse(Code::CORRUPT_FILE, format!("The {compression} stream is cut short."))
        }
        _ if input.len() >= MAX_RECORD_BYTES => refuse(
            Code::LIMIT_EXCEEDED,
            format!(
                "The first {} MiB of the {compression} stream hold no whole record.",
                MAX_RECORD_BYTES >> 20
            ),
        ),
        _ => {
            let target = (2 * input.len()).max(limit).min(MAX_RECORD_BYTES);
            let length = unread.min((target - input.len()) as u64);
            Err(Reading::Need(vec![ByteRange::From { start: input.len() as u64, length }]).into())
        }
    }
}
