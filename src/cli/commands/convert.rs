use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use tempfile::NamedTempFile;

use super::one_file;
use crate::{
    cli::{
        Exit,
        args::{Common, Convert, Target},
        screen::{Screen, Tone, aligned},
        view::{count, findings},
    },
    convert::Written,
    finding::{Code, Finding},
    model::{Column, Format},
    ops::local_file::{Conversion, LocalFile, NoCopy},
};

#[derive(Default, Serialize)]
struct Converted {
    dry_run: bool,
    file: String,
    /// Null if the file is held or has no rows.
    output: Option<String>,
    /// Null if no row was set aside.
    rejects: Option<String>,
    columns: Vec<Column>,
    rows: u64,
    rejected: u64,
    held: bool,
    findings: Vec<Finding>,
}

pub async fn run(args: Convert, options: Common, screen: &mut Screen) -> Result<Exit> {
    let name = args.file.display().to_string();
    ensure!(!name.contains("://"), "convert takes a local file; download {name} first");
    let settings = one_file::settings(&Target::Local(args.file.clone()), &args.settings, options).await?;
    let rejects = args.output.with_extension("rejects.parquet");
    for output in [&args.output, &rejects] {
        check_can_replace(output, &args.file)?;
    }

    let dry_run = settings.context.options.dry_run;
    let mut converted = Converted { dry_run, file: name.clone(), ..Converted::default() };
    let file =
        LocalFile::open(&args.file, &settings.source).with_context(|| format!("cannot read {name}"))?;
    let result = match file.plan_copy(settings.table.as_ref()) {
        Ok(conversion) if conversion.planned.plan.format != Format::Parquet => {
            bail!(
                "{name} is {}, which engines read as it is; it is never converted",
                conversion.planned.plan.format
            )
        }
        Ok(conversion) => {
            converted.columns = conversion.columns();
            if dry_run {
                conversion.write(io::sink(), io::sink())
            } else {
                write(&conversion, &args.output, &rejects)
            }
        }
        Err(no_copy) => Err(no_copy),
    };
    match result {
        Ok(Written { rows, rejected, findings }) => {
            converted.output = Some(args.output.display().to_string());
            converted.rejects = (rejected > 0).then(|| rejects.display().to_string());
            (converted.rows, converted.rejected, converted.findings) = (rows, rejected, findings);
        }
        Err(NoCopy::Held(findings)) => (converted.held, converted.findings) = (true, findings),
        Err(NoCopy::NoRows) => {}
        Err(NoCopy::Io(error)) => {
            return Err(error).with_context(|| format!("cannot convert {name} to {}", args.output.display()));
        }
    }
    converted.findings.iter_mut().for_each(|finding| finding.key = Some(name.clone()));

    screen.present(&converted, |screen| draw(screen, &converted))?;
    let has_bad_rows = converted.findings.iter().any(|finding| finding.code == Code::ROWS_REJECTED);
    Ok(Exit::of(converted.held || has_bad_rows, false))
}

/// Only a Parquet file is overwritten, so that arguments in the wrong order cost nobody a file.
fn check_can_replace(output: &Path, input: &Path) -> Result<()> {
    let Ok(metadata) = output.metadata() else { return Ok(()) };
    let shown = output.display();
    ensure!(metadata.is_file(), "{shown} is not a file: name the Parquet file to write");
    ensure!(
        output.canonicalize()? != input.canonicalize()?,
        "{shown} is the file to convert: name another output"
    );
    let mut start = Vec::new();
    File::open(output)
        .and_then(|file| file.take(4).read_to_end(&mut start))
        .with_context(|| format!("cannot read {shown}"))?;
    ensure!(
        start.is_empty() || start == b"PAR1",
        "{shown} exists and is not Parquet, so it is not overwritten"
    );
    Ok(())
}

/// The outputs appear only when they are complete. Rejects from an earlier run are removed.
fn write(conversion: &Conversion, output: &Path, rejects: &Path) -> Result<Written, NoCopy> {
    let mut files =
        [temporary_beside(output).map_err(NoCopy::Io)?, temporary_beside(output).map_err(NoCopy::Io)?];
    let [copy, rejected] = &mut files;
    let written = conversion.write(copy, rejected)?;
    let [copy, rejected] = files;
    let finish = || {
        if written.rejected > 0 {
            rejected.persist(rejects)?;
        } else if rejects.exists() {
            fs::remove_file(rejects)?;
        }
        copy.persist(output).map(drop).map_err(io::Error::from)
    };
    finish().map_err(NoCopy::Io)?;
    Ok(written)
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = std::path::absolute(path)?.parent().map(PathBuf::from).unwrap_or_default();
    // `create_new` gives the file the usual permissions, where a temporary file would be private.
    tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
}

fn draw(screen: &mut Screen, converted: &Converted) {
    screen.toned(Tone::Strong, converted.output.as_ref().unwrap_or(&converted.file));
    let columns = converted
        .columns
        .iter()
        .map(|column| vec!["column".to_owned(), column.name.clone(), column.ty.clone()]);
    aligned(columns).iter().for_each(|line| screen.line(format!("  {line}")));
    screen.gap();
    converted.findings.iter().for_each(|finding| findings::single(screen, "", finding));
    screen.gap();
    let verb = if converted.dry_run { "Would write" } else { "Wrote" };
    let rows = count(converted.rows, "row");
    match (&converted.output, &converted.rejects) {
        (None, _) if converted.held => {
            screen.toned(Tone::Bad, "The file cannot be converted. Nothing was written.")
        }
        (None, _) => screen.line("The file has no rows. Nothing was written."),
        (Some(output), None) => screen.toned(Tone::Good, format!("{verb} {rows} to {output}.")),
        (Some(output), Some(rejects)) => {
            let rejected = count(converted.rejected, "rejected row");
            screen.toned(Tone::Warning, format!("{verb} {rows} to {output}, and {rejected} to {rejects}."));
        }
    }
}
