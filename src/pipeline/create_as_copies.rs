//! Creates a table that is read from copies from its start.

use super::{
    commit::{Stopped, Target, commit},
    context::Context,
    object::{Again, NO_ROWS, PlacedFile, Step, after_error, decide_all},
    sample_stream::GONE,
    tasks::copies::{
        conversion::{self, Converted},
        reconcile::copy_earlier_files,
    },
};
use crate::{
    copies::{self, Generation},
    error::Result,
    model::Table,
    plan::{Plan, Subject},
};

/// The first file that can be converted defines the table. Each file is then copied in its next round, like any
/// file of a table that has copies. Returns one step for each file.
pub(super) async fn create_as_copies(
    cx: &Context,
    subject: Subject<'_>,
    target: Target<'_>,
    files: Vec<PlacedFile>,
) -> Vec<Step> {
    if !cx.reads_whole_files() {
        let cause = |placed: &PlacedFile| match &placed.file.content {
            Ok(schema) => schema.findings.first().map(|finding| finding.code),
            Err(finding) => Some(finding.code),
        };
        return files.iter().map(|placed| Step::Decided(placed.file.object.queued(cause(placed)))).collect();
    }
    let mut unconvertible = Vec::new();
    for placed in &files {
        let created = match define(cx, subject, placed).await {
            Ok(Ok(table)) => create(cx, subject.table(), table, target, placed).await,
            Ok(Err(step)) => {
                unconvertible.push(step);
                continue;
            }
            Err(error) => Err(Stopped::Failed(error)),
        };
        let files: Vec<_> = files.into_iter().map(|placed| placed.file).collect();
        return match created {
            Ok(()) => files.into_iter().map(|file| Step::Again(file, Again::Conflict)).collect(),
            Err(Stopped::Refused(finding)) => {
                decide_all(files, |file| file.object.held(vec![finding.clone()]))
            }
            Err(Stopped::Failed(error)) => after_error(files, &error),
        };
    }
    unconvertible
}

/// The table that this file defines, or else the file's verdict.
async fn define(cx: &Context, subject: Subject<'_>, placed: &PlacedFile) -> Result<Result<Table, Step>> {
    let object = &placed.file.object;
    let Some(head) = cx.store().head(object.path()).await? else {
        return Ok(Err(Step::Decided(object.ignored(GONE))));
    };
    let request =
        conversion::Request::new(object.path(), &placed.partition_ref, &object.route.source, subject);
    let verdict = match conversion::convert(cx, request, &head).await? {
        Converted::Copy(output) if output.table.is_some() => return Ok(Ok(output.table.unwrap_or_default())),
        Converted::Held(findings) => object.without_table(findings),
        Converted::OutOfTime(finding) => object.held(vec![finding]),
        _ => object.ignored(NO_ROWS),
    };
    Ok(Err(Step::Decided(verdict)))
}

async fn create(
    cx: &Context,
    skeleton: &Table,
    mut table: Table,
    target: Target<'_>,
    first: &PlacedFile,
) -> Result<(), Stopped> {
    // The generation's folder has the table's name in it, so `commit` sets it once the name is settled.
    copies::place(&mut table, &skeleton.descriptor.folder().unwrap_or_default());
    let mut plan = Plan { table: Some(table), ..Plan::default() };
    commit(cx, skeleton, target, &mut plan, std::slice::from_ref(first)).await?;
    if let Some(generation) =
        plan.table.as_ref().filter(|table| table.partition_keys.is_empty()).and_then(Generation::in_use)
    {
        copy_earlier_files(cx, &generation, &first.partition_ref, first.file.object.path()).await?;
    }
    Ok(())
}
