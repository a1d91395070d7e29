//! Says how engines would read a file in place.

use super::{Error, Input, unpack::Content};
use crate::{
    config::reading::ReadOptions,
    format::{self, ReadHint, Reading, Sample, codec},
};

/// What [`format::read`] says of a sample, but of every row of a text file. Damage is a [`Reading::Unreadable`].
pub fn check(input: Input, options: &ReadOptions, hint: &ReadHint) -> Result<Reading, Error> {
    match check_content(input, options, hint) {
        Err(Error::Held(finding)) => Ok(Reading::Unreadable(finding)),
        result => result,
    }
}

fn check_content(input: Input, options: &ReadOptions, hint: &ReadHint) -> Result<Reading, Error> {
    // Engines undo one codec.
    let open = || Content::open_layers(input, 1);
    let content = open()?;
    let (head, outer) = (content.head(), content.codecs.first().copied());
    if content.is_binary_format() || codec::refusal(head).or_else(|| codec::wrapped(head, outer?)).is_some() {
        return read_sample(input, options).map(|(reading, _)| reading);
    }
    let mut first = Some(content);
    let reopen = || first.take().map_or_else(open, Ok).map_err(Error::into_io);
    Ok(match format::check_text(input.file_name(), reopen, options, hint)? {
        Reading::FileSchema(schema) => {
            Reading::FileSchema(codec::with_codec(schema, outer, input.file_name()))
        }
        reading => reading,
    })
}

/// Reads a file that is not text, whose footer or header says all there is to say.
pub(super) fn read_sample(input: Input, options: &ReadOptions) -> Result<(Reading, Sample), Error> {
    let size = input.original.size();
    let mut sample = Sample::new(size);
    let first = format::binary::FIRST_READ_BYTES;
    let mut ranges =
        vec![format::ByteRange::From { start: 0, length: first }, format::ByteRange::Last(first)];
    loop {
        for range in ranges {
            let range = range.within(size);
            if (sample.starting_at(range.start).len() as u64) < range.end - range.start {
                sample.add(range.start, input.read_range(range)?);
            }
        }
        match format::read(input.file_name(), &sample, options, &ReadHint::Nothing) {
            Reading::Need(more) => ranges = more,
            reading => return Ok((reading, sample)),
        }
    }
}
