use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use crate::{
    catalog::Sqlite,
    cli::{
        Exit,
        args::{Common, Inspect, Target},
        context::{Access, Context},
        local::LocalLake,
        screen::{Screen, Tone, aligned},
        view::findings,
    },
    config::{Config, Source},
    error::Error,
    finding::Finding,
    format::{Compression, FileFormat},
    layout::{self, Placement},
    model::{Column, Format, S3Path, TableId},
    pipeline::{Inspection, Registrar, Services},
    report::Checked,
    store::Store,
};

/// What cannot be told of a file is null.
#[derive(Serialize)]
struct Inspected {
    file: String,
    format: Option<Format>,
    compression: Option<Compression>,
    columns: Vec<Column>,
    csv: Option<Dialect>,
    classifier: Option<String>,
    reason: Option<String>,
    checked: Option<Checked>,
    /// The prefix of the source whose settings were used.
    source: Option<S3Path>,
    table: Option<TableId>,
    held: bool,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Dialect {
    delimiter: char,
    quote: Option<char>,
    header: bool,
    skip_lines: u32,
}

pub async fn run(args: Inspect, options: Common, screen: &mut Screen) -> Result<Exit> {
    // A local file does not select the embedded catalog: a producer checks its output against Glue's table.
    let context = Context::new(options.with_database_of(args.table.as_deref()), &[]).await?;
    let config = &context.config;
    let table = match &args.table {
        Some(name) => Some(context.table(&*context.catalog(Access::Read).await?, name).await?),
        None => None,
    };
    let (store, path): (Arc<dyn Store>, _) = match &args.file {
        Target::S3(_) => (context.store().await?, context.object(&args.file)?),
        Target::Local(file) => {
            ensure!(!file.is_dir(), "{} is a folder: name one file", file.display());
            let lake = LocalLake::holding(file)?;
            ensure!(
                file.is_file(),
                "{} is a pipe or a device, and only a file can be sampled",
                file.display()
            );
            (Arc::new(lake.store()), lake.paths(file)?.pop().unwrap_or_default())
        }
    };
    let in_folder = |folder: S3Path| folder.join(path.file_name());
    let source = match &args.source {
        Some(prefix) => source_at(config, &in_folder(prefix.clone().into_folder()))
            .with_context(|| format!("no [[source]] covers {prefix}"))?,
        None => {
            let in_table = table.as_ref().and_then(|table| table.descriptor.folder()).map(in_folder);
            let by_key = [in_table, context.object(&args.file).ok()]
                .iter()
                .flatten()
                .find_map(|key| source_at(config, key));
            by_key.unwrap_or_else(|| match &config.sources[..] {
                [only] => only.clone(),
                _ => config.default_source().clone(),
            })
        }
    };
    let file = args.file.to_string();
    let registrar = Registrar::new(config.clone(), Services::new(store, Arc::new(Sqlite::in_memory()?)));
    let Inspection { shape: schema, columns, mut findings } = registrar
        .inspect(&path, &source, table.as_ref())
        .await
        .map_err(|error| Error { resource: file.clone(), ..error })?;

    findings.iter_mut().for_each(|finding| finding.key = Some(file.clone()));
    let schema = schema.as_ref();
    let inspected = Inspected {
        file,
        format: schema.map(|schema| schema.file_format.format()),
        compression: schema.map(|schema| schema.compression),
        columns,
        csv: schema.and_then(|schema| match &schema.file_format {
            FileFormat::Csv(csv) => Some(Dialect {
                delimiter: csv.delimiter,
                quote: csv.quote.or(csv.header_quote),
                header: csv.header,
                skip_lines: csv.skip_lines,
            }),
            _ => None,
        }),
        classifier: schema.map(|schema| schema.classifier.name.clone()),
        reason: schema.map(|schema| schema.classifier.reason.clone()),
        checked: schema.map(|schema| if schema.whole { Checked::Whole } else { Checked::Sample }),
        source: source.prefix.clone(),
        table: table.map(|table| table.id),
        held: findings.iter().any(Finding::holds),
        findings,
    };
    screen.present(&inspected, |screen| draw(screen, &inspected))?;
    Ok(Exit::of(inspected.held, false))
}

/// With its preset applied, where the key shows which one that is.
fn source_at(config: &Config, key: &S3Path) -> Option<Arc<Source>> {
    match layout::place(config, key) {
        Placement::Data(route) => Some(route.source),
        _ => config.source_for(key).cloned(),
    }
}

fn draw(screen: &mut Screen, file: &Inspected) {
    screen.toned(Tone::Strong, &file.file);
    let dialect = file.csv.as_ref().map(|csv| {
        let quote = csv.quote.map_or("nothing quoted".to_owned(), |quote| format!("quote {quote}"));
        let header = match (csv.header, csv.skip_lines) {
            (true, line) => format!("header on line {line}"),
            (false, _) => "no header".to_owned(),
        };
        format!("delimiter {:?}, {quote}, {header}", csv.delimiter)
    });
    let facts = [
        ("format", file.format.map(|format| format.to_string())),
        (
            "compression",
            file.compression.filter(|codec| *codec != Compression::None).map(|codec| codec.to_string()),
        ),
        ("dialect", dialect),
        (
            "classifier",
            file.classifier
                .as_ref()
                .zip(file.reason.as_ref())
                .map(|(name, reason)| format!("{name}: {reason}")),
        ),
        (
            "checked",
            file.checked.map(|checked| {
                if checked == Checked::Whole { "the whole file" } else { "a sample" }.to_owned()
            }),
        ),
        ("source", file.source.as_ref().map(ToString::to_string)),
    ];
    let facts = facts.into_iter().filter_map(|(label, value)| Some(vec![label.to_owned(), value?]));
    let columns =
        file.columns.iter().map(|column| vec!["column".to_owned(), column.name.clone(), column.ty.clone()]);
    aligned(facts.chain(columns)).iter().for_each(|line| screen.line(format!("  {line}")));
    screen.gap();
    file.findings.iter().for_each(|finding| findings::single(screen, "", finding));
    screen.gap();
    let within = findings::within(file.table.as_ref());
    match (file.held, file.format) {
        (true, _) => screen.toned(Tone::Bad, format!("The file would be held{within}.")),
        (false, Some(_)) => screen.toned(Tone::Good, format!("The file can be registered{within}.")),
        (false, None) => screen.line("The file holds no data, and would be ignored."),
    }
}
