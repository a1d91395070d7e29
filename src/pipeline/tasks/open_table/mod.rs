//! Keeps the catalog entries of Iceberg and Delta tables at their newest commit, and the data files of all open
//! tables out of Hive tables.

mod log;
mod markers;

use indexmap::IndexMap;
pub use markers::{OpenTable, enclosing};
use tokio::time::Instant;

use crate::{
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    hive::open_format,
    layout::{self, Placement, Route},
    model::{OpenFormat, S3Path, Table, TableId},
    pipeline::{
        context::Context,
        naming,
        object::{Decided, RoutedObject},
        race::{lock, retry_lost_races},
        route::Group,
    },
    plan::{
        self, Owner,
        open_table::{self, Committed},
        state::{Commit, InferenceState},
    },
};

const LEFT_TO_ITS_CATALOG: &str = "the table is left to its own catalog";

enum Followed {
    Registered(Box<Table>),
    Left(&'static str),
    Refused(Finding),
}

/// For events about the files of open tables' logs.
pub async fn follow_group(cx: &Context, format: OpenFormat, group: &Group) -> Vec<Decided> {
    let mut by_root = IndexMap::<_, Vec<_>>::new();
    group.objects.iter().for_each(|object| by_root.entry(&object.route.root).or_default().push(object));
    let mut decided = Vec::new();
    for objects in by_root.into_values() {
        let markers: Vec<_> = objects.iter().map(|object| object.path().clone()).collect();
        let followed = follow(cx, format, &objects[0].route, &markers, None).await;
        decided.extend(objects.iter().map(|object| match &followed {
            Ok(Followed::Registered(table)) => object.registered(None, Vec::new()).in_table(table, None),
            Ok(Followed::Left(reason)) => object.ignored(format!("{format} metadata; {reason}")),
            Ok(Followed::Refused(finding)) => object.held(vec![finding.clone()]),
            Err(error) => object.not_written(error),
        }));
    }
    decided
}

/// Registers an open table that was found around a data file, where that is possible.
pub async fn register(cx: &Context, open: &OpenTable) -> Result<()> {
    let route = open.markers.iter().find_map(|marker| match layout::place(&cx.config, marker) {
        Placement::Marker(_, route) => Some(route),
        _ => None,
    });
    match route {
        Some(route) => follow(cx, open.format, &route, &open.markers, None).await.map(drop),
        None => Ok(()),
    }
}

/// The verdict on an open table's data file, which is never read.
pub fn data_file_verdict(object: &RoutedObject, format: OpenFormat, table: Option<&Table>) -> Decided {
    let verdict = match format {
        OpenFormat::Hudi if table.is_none_or(|table| Owner::of(table) == Owner::Ours) => {
            object.held(vec![hudi()])
        }
        _ => object.ignored(format!(
            "a data file of the {format} table around it, whose log decides what queries read"
        )),
    };
    match table {
        Some(table) => verdict.in_table(table, None),
        None => verdict,
    }
}

fn hudi() -> Finding {
    let message = "The folder is a Hudi table; read as plain files, it would return every version of a row.";
    Finding::new(Code::HUDI_TABLE, message)
}

/// For a person who vouches that this metadata file was committed.
pub async fn register_iceberg(cx: &Context, path: &S3Path) -> Result<TableId> {
    let refusal = |why: &str| Error::new(ErrorKind::Invalid, "register-iceberg", path, why);
    let route = match layout::place(&cx.config, path) {
        Placement::Marker(OpenFormat::Iceberg, route) if path.key.contains(".metadata.json") => route,
        _ => return Err(refusal("it is not a TABLE/metadata/….metadata.json file that a source covers")),
    };
    let missing = || Error::new(ErrorKind::NotFound, "s3:GetObject", path, "there is no such object");
    let schema = log::iceberg_metadata(&cx.sampler, path).await?.ok_or_else(missing)?;
    let schema = schema.map_err(|finding| refusal(&finding.message))?;
    let version = open_table::hinted(path.file_name()).map_or(0, |(version, _)| version);
    let committed = Committed { commit: Commit { version, file: path.to_string() }, schema };
    match follow(cx, OpenFormat::Iceberg, &route, &[], Some(&committed)).await? {
        Followed::Registered(table) => Ok(table.id),
        Followed::Left(why) => Err(refusal(why)),
        Followed::Refused(finding) => Err(refusal(&finding.to_string())),
    }
}

/// Moves the entry to `named`, or else to the newest commit that the log proves.
async fn follow(
    cx: &Context,
    format: OpenFormat,
    route: &Route,
    markers: &[S3Path],
    named: Option<&Committed>,
) -> Result<Followed> {
    let mut since = Some(Instant::now());
    retry_lost_races(|| try_follow(cx, format, route, markers, named, since.replace(Instant::now()))).await
}

async fn try_follow(
    cx: &Context,
    format: OpenFormat,
    route: &Route,
    markers: &[S3Path],
    named: Option<&Committed>,
    since: Option<Instant>,
) -> Result<Followed> {
    let likely_table = cx.table_cache.likely_table(&route.root.join("_"), route);
    let mut table = cx.catalog().table(&likely_table.id).await?.filter(|table| {
        table.descriptor.folder().as_ref() == Some(&route.root) && open_format(table).is_some()
    });
    let mut corrected_any = false;
    if table.is_none() {
        corrected_any = markers::correct_tables(cx, format, route, since).await?;
        let index = cx.table_indexes.get(&route.source.database, since).await?;
        let id = lock(&index).at(&route.root, route).map(|table| table.id.clone());
        if let Some(id) = id {
            table = cx.catalog().table(&id).await?;
        }
    }
    if let Some(table) = &table {
        cx.table_cache.remember(route, table, &route.root);
        if Owner::of(table) != Owner::Ours || open_format(table) != Some(format) {
            return Ok(Followed::Left(LEFT_TO_ITS_CATALOG));
        }
    }
    let current = table.as_ref().and_then(InferenceState::of).and_then(|state| state.commit);
    let committed = match format {
        OpenFormat::Hudi if corrected_any => return Ok(Followed::Refused(hudi())),
        OpenFormat::Hudi => return Ok(Followed::Left(LEFT_TO_ITS_CATALOG)),
        OpenFormat::Iceberg => match (named, &current) {
            (None, _) => log::iceberg_commit(&cx.sampler, &route.root, current.as_ref()).await?,
            (Some(named), Some(current)) if named.commit.file == current.file => None,
            (Some(named), Some(current)) if named.commit.version <= current.version => {
                return Ok(Followed::Left(
                    "the table is at that version or a later one; to go back, run `registrar drop` first",
                ));
            }
            (Some(named), _) => Some(Ok(named.clone())),
        },
        OpenFormat::Delta => log::delta_commit(&cx.sampler, &route.root, markers, current.as_ref()).await?,
    };
    match (committed, table) {
        (Some(Err(finding)), _) => Ok(Followed::Refused(finding)),
        (None, Some(table)) if current.is_some() => Ok(Followed::Registered(table.into())),
        (None, _) => Ok(Followed::Left("it proves no commit, so the table is left to its own catalog")),
        (Some(Ok(committed)), Some(table)) => match open_table::advanced(&table, format, &committed) {
            Some(advanced) => {
                cx.writer.update_table(&table, &advanced).await?;
                Ok(Followed::Registered(advanced.into()))
            }
            None => Ok(Followed::Left("someone else commits to the table through the catalog")),
        },
        (Some(Ok(committed)), None) => create(cx, format, route, &committed, since).await,
    }
}

async fn create(
    cx: &Context,
    format: OpenFormat,
    route: &Route,
    committed: &Committed,
    since: Option<Instant>,
) -> Result<Followed> {
    let index = cx.table_indexes.get(&route.source.database, since).await?;
    let id = TableId::new(&route.source.database, &route.name);
    let skeleton = plan::skeleton(id, &route.root, Vec::new(), None);
    let mut table = open_table::advanced(&skeleton, format, committed).unwrap_or(skeleton);
    Ok(match naming::create(cx, &mut table, &index, Some(route), false).await? {
        Ok(()) => Followed::Registered(table.into()),
        Err(finding) => Followed::Refused(finding),
    })
}
