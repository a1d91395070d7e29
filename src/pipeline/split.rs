//! `on_conflict = "split"`: one sibling table for each further format, at the same location.

use super::{
    commit::Target,
    context::Context,
    join::{join_table, plan_and_commit},
    load::read_table,
    object::{RoutedObject, SampledFile, Step, after_error, decide_all, objects_of},
    race::lock,
    table_cache::CachedTable,
    table_index::sibling_id,
};
use crate::{
    finding::{Code, Finding},
    model::{Format, Table},
    plan::{self, CatalogState, Subject, state::InferenceState, table_layout},
};

/// Adds files to the sibling of `main` for their format, which is created if need be. One step for each file.
pub(super) async fn join_sibling(
    cx: &Context,
    main: &Table,
    format: Format,
    files: Vec<SampledFile>,
) -> Vec<Step> {
    let (id, root) = (sibling_id(&main.id, format), main.descriptor.folder().unwrap_or_default());
    let expected = CachedTable::new(id.clone(), root.clone(), main.partition_keys.clone());
    match read_table(cx, &expected, &objects_of(&files)).await {
        Ok(Some(sibling)) if InferenceState::split_from(&sibling.table).as_ref() == Some(&main.id.name) => {
            return join_table(cx, &sibling, files).await;
        }
        Ok(_) => {}
        Err(error) => return after_error(files, &error),
    }
    let index = match cx.table_indexes.get(&id.database, None).await {
        Ok(index) => index,
        Err(error) => return after_error(files, &error),
    };
    if lock(&index).gives_name_to_another(&id.name, &root) {
        let message = format!("The file is {format}, and the name {id} for its sibling table is taken.");
        let finding = Finding::new(Code::FORMAT_CONFLICT, message)
            .with_fix("Rename that table, or move the file to a prefix of its own.");
        return decide_all(files, |file| file.object.held(vec![finding.clone()]));
    }
    let mut skeleton = plan::skeleton(id, &root, main.partition_keys.clone(), Some(&main.id));
    if let Some(SampledFile { object, .. }) = files.first() {
        table_layout::prepare(&mut skeleton, &object.route, object.path());
    }
    let state = CatalogState::new(Subject::New { skeleton: &skeleton, format: Some(format) });
    let partition_of =
        |object: &RoutedObject| object.route.fit(object.path(), &root, &skeleton.partition_keys);
    plan_and_commit(cx, state, Target::New { index: &index, named_by: None }, files, partition_of).await
}
