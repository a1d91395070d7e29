use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::HumanCount;
use serde::Serialize;

use crate::{
    catalog::Catalog,
    cli::{
        Exit,
        args::{Common, Show},
        context::{Access, Context},
        screen::{Screen, Tone},
        view::{assignments, count, definition},
    },
    copies, error,
    hive::ddl,
    model::{Parameters, Partition, S3Path, StorageDescriptor, Table},
    ops,
    plan::state::EMPTY_SINCE_KEY,
};

const DEFAULT_LIMIT: usize = 20;
/// Partitions are counted, and sorted before they are cut to the limit, up to at least this many.
const COUNTED: usize = 1000;
const TABLES_AT_ONCE: usize = 8;

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    table: Table,
    owner: &'static str,
    /// The folder of the originals, for a table that reads copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    copies_of: Option<S3Path>,
    partitions: Vec<ShownPartition>,
    /// How many were counted; the table has still more if `more_partitions`.
    partition_count: usize,
    more_partitions: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ddl: Vec<String>,
}

#[derive(Serialize)]
struct ShownPartition {
    values: Vec<String>,
    location: String,
    parameters: Parameters,
    /// Only where it differs from the table's in more than the location.
    #[serde(skip_serializing_if = "Option::is_none")]
    descriptor: Option<Box<StorageDescriptor>>,
}

pub async fn run(args: Show, options: Common, screen: &mut Screen) -> Result<Exit> {
    let limit = args.limit.unwrap_or(if options.json || args.ddl { usize::MAX } else { DEFAULT_LIMIT });
    let context = Context::new(options.with_database_of(args.table.as_deref()), &[]).await?;
    context.require_catalog_file()?;
    let catalog = context.catalog(Access::Read).await?;
    let tables = match &args.table {
        Some(name) => vec![context.table(&*catalog, name).await?],
        None => ops::tables(&*catalog, &context.config, |_| true).await?,
    };
    let fetches = stream::iter(tables).map(|table| fetch(&*catalog, table, limit, args.ddl));
    let tables: Vec<_> = fetches.buffered(TABLES_AT_ONCE).try_collect().await?;

    #[derive(Serialize)]
    struct Document<'a> {
        tables: &'a [Shown],
    }
    screen.present(&Document { tables: &tables }, |screen| match (&tables[..], &args.table) {
        _ if args.ddl => tables.iter().flat_map(|shown| &shown.ddl).for_each(|statement| {
            screen.gap();
            screen.lines(&format!("{};", statement.trim_end()));
        }),
        ([shown], Some(_)) => draw_table(screen, shown),
        ([], _) => {
            let databases: Vec<_> = ops::databases(&context.config).into_iter().collect();
            screen.line(format!("There are no tables in the database {}.", databases.join(" or ")));
        }
        _ => screen.grid(
            &["TABLE", "FORMAT", "COLUMNS", "KEYS", "PARTITIONS", "OWNER", "LOCATION"],
            tables.iter().map(overview),
        ),
    })?;
    Ok(Exit::Clean)
}

async fn fetch(catalog: &dyn Catalog, table: Table, limit: usize, with_ddl: bool) -> error::Result<Shown> {
    let mut partitions = Vec::new();
    let mut more_partitions = false;
    if !table.partition_keys.is_empty() {
        let mut pages = ops::partitions(catalog, &table.id);
        while !more_partitions && let Some(page) = pages.try_next().await? {
            more_partitions = !page.is_empty() && partitions.len() >= limit.max(COUNTED);
            if !more_partitions {
                partitions.extend(page.into_iter().map(|partition| compact(&table, partition)));
            }
        }
    }
    partitions.sort_by(|a, b| a.values.cmp(&b.values));
    let partition_count = partitions.len();
    partitions.truncate(limit);
    if with_ddl && let Some(name) = ddl::unwritable_name(&table) {
        let name = crate::finding::quoted(name);
        let message = format!("Hive would replace the variable in the name {name}, and has no escape for it");
        return Err(error::Error::new(error::ErrorKind::Invalid, "write DDL for", &table.id, message));
    }
    let ddl = if with_ddl { statements(&table, &partitions) } else { Vec::new() };
    let copies_of = if copies::reads_copies(&table) { copies::root_of(&table) } else { None };
    Ok(Shown {
        owner: definition::owner(&table),
        copies_of,
        table,
        partitions,
        partition_count,
        more_partitions,
        ddl,
    })
}

fn compact(table: &Table, Partition { values, mut descriptor, parameters, .. }: Partition) -> ShownPartition {
    let location = std::mem::replace(&mut descriptor.location, table.descriptor.location.clone());
    let descriptor = (descriptor != table.descriptor)
        .then(|| Box::new(StorageDescriptor { location: location.clone(), ..descriptor }));
    ShownPartition { values, location, parameters, descriptor }
}

fn statements(table: &Table, partitions: &[ShownPartition]) -> Vec<String> {
    let bare = |shown: &ShownPartition| Partition {
        values: shown.values.clone(),
        descriptor: StorageDescriptor { location: shown.location.clone(), ..StorageDescriptor::default() },
        ..Partition::default()
    };
    let additions = ddl::add_partitions(table, &partitions.iter().map(bare).collect::<Vec<_>>());
    [ddl::create_table(table)]
        .into_iter()
        .chain(additions.into_iter().map(|(statement, _)| statement))
        .collect()
}

fn overview(Shown { table, owner, copies_of, partition_count, more_partitions, .. }: &Shown) -> Vec<String> {
    let partitions = match (table.partition_keys.is_empty(), more_partitions) {
        (true, _) => "-".to_owned(),
        (false, more) => format!("{}{}", HumanCount(*partition_count as u64), if *more { "+" } else { "" }),
    };
    let location =
        copies_of.as_ref().map_or(table.descriptor.location.clone(), |root| format!("copies of {root}"));
    [definition::outline(table), vec![partitions, owner.to_string(), location]].concat()
}

fn draw_table(screen: &mut Screen, shown: &Shown) {
    let table = &shown.table;
    definition::table(screen, table);
    if table.partition_keys.is_empty() {
        return;
    }
    let rows = shown.partitions.iter().map(|partition| {
        let own_serde = partition.descriptor.as_ref().is_some_and(|own| {
            (&own.serde, &own.serde_parameters)
                != (&table.descriptor.serde, &table.descriptor.serde_parameters)
        });
        let remark = match partition.parameters.get(EMPTY_SINCE_KEY) {
            Some(since) => format!("empty since {}", definition::timestamp(since)),
            None if own_serde => "own SerDe settings".to_owned(),
            None => String::new(),
        };
        let name = assignments(table.partition_keys.iter().map(|key| &key.name).zip(&partition.values));
        vec![name, partition.location.clone(), remark]
    });
    screen.gap();
    if !shown.partitions.is_empty() {
        screen.grid(&["PARTITION", "LOCATION"], rows);
    }
    let total = count(shown.partition_count as u64, "partition");
    screen.gap();
    match (shown.more_partitions, shown.partitions.len() < shown.partition_count) {
        (false, false) => screen.line(format!("{total}.")),
        (more, _) => {
            let total = if more { format!("more than {total}") } else { total };
            screen.toned(
                Tone::Faint,
                format!("{} of {total}; --limit shows more.", HumanCount(shown.partitions.len() as u64)),
            );
        }
    }
}
