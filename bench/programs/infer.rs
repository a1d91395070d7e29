//! Times inference inside one process: from a file's path to a new table's columns.
//!
//! Takes the file and the seconds to spend. Prints the best time and the number of columns.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use partition_registrar::{
    config::{Config, Source},
    internals::{
        format::{self, ReadHint, Reading, Sample},
        plan,
    },
    model::Column,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MIN_RUNS: usize = 3;

fn main() -> Result<()> {
    let [_, path, seconds] = &std::env::args().collect::<Vec<_>>()[..] else { bail!("usage: FILE SECONDS") };
    let config = Config::parse("", Some("bench"))?;
    let end = Instant::now() + Duration::from_secs_f64(seconds.parse()?);
    let (mut best, mut runs, mut columns) = (Duration::MAX, 0, 0);
    while runs < MIN_RUNS || Instant::now() < end {
        let started = Instant::now();
        columns = infer(path, config.default_source())?.len();
        (best, runs) = (best.min(started.elapsed()), runs + 1);
    }
    println!("{} {columns}", best.as_secs_f64());
    Ok(())
}

fn infer(path: &str, source: &Source) -> Result<Vec<Column>> {
    let (file, name) = (File::open(path)?, path.rsplit('/').next().unwrap_or(path));
    let size = file.metadata()?.len();
    let (mut sample, mut ranges) = (Sample::new(size), format::first_ranges(name, Some(size), None));
    loop {
        for span in ranges.iter().map(|range| range.within(size)) {
            let mut bytes = vec![0; (span.end - span.start) as usize];
            file.read_exact_at(&mut bytes, span.start)?;
            sample.add(span.start, bytes.into());
        }
        match format::read(name, &sample, &source.reading, &ReadHint::Nothing) {
            Reading::FileSchema(shape) => return Ok(plan::columns_for(&shape, source)),
            Reading::Need(more) => ranges = more,
            other => bail!("{path}: {other:?}"),
        }
    }
}
