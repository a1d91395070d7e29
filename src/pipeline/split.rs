//! `on_conflict = "split"`: one sibling table for each further format, at the same location.

use futures::{
    FutureExt,
    future::{BoxFuture, join_all},
};
use indexmap::{IndexMap, IndexSet};
use strum::VariantArray;

use super::{batch::Batch, commit::Target, feed::Landed, hints::Guess, lock};
use crate::{
    config::ConflictRule,
    error::{ErrorKind, Result},
    finding::{Code, Finding},
    model::{Format, Table, TableId},
    plan::{self, CatalogState, File, Subject, state::InferenceState},
};

impl Batch<'_> {
    /// Returns the files that need another round. Boxed, because the siblings are admitted like any table.
    pub(super) fn split<'a>(
        &'a self,
        main: &'a Table,
        files: Vec<(Format, Landed)>,
    ) -> BoxFuture<'a, Vec<Landed>> {
        let mut by_format = IndexMap::<Format, Vec<Landed>>::new();
        files.into_iter().for_each(|(format, file)| by_format.entry(format).or_default().push(file));
        async move {
            let mut again = Vec::new();
            // One after another, so that two formats cannot both take a partition.
            for (format, mut files) in by_format {
                let result = self.join_sibling(main, format, &mut files).await;
                again.extend(result.unwrap_or_else(|error| self.again_after(&error, files)));
            }
            again
        }
        .boxed()
    }

    async fn join_sibling(
        &self,
        main: &Table,
        format: Format,
        files: &mut Vec<Landed>,
    ) -> Result<Vec<Landed>> {
        let (id, root) = (sibling_id(&main.id, format), main.descriptor.folder().unwrap_or_default());
        let members: Vec<_> = files.iter().map(|file| file.member.clone()).collect();
        let found =
            self.read(&Guess::new(id.clone(), root.clone(), main.partition_keys.clone()), &members).await?;
        if let Some(found) =
            found.filter(|found| InferenceState::split_from(&found.table).as_ref() == Some(&main.id.name))
        {
            return Ok(self.join_table(&found, std::mem::take(files)).await);
        }
        let directory = self.directory(&id.database, None).await?;
        if lock(&directory).gives_name_to_another(&id.name, &root) {
            let message = format!("The file is {format}, and the name {id} for its sibling table is taken.");
            let finding = Finding::new(Code::FORMAT_CONFLICT, message)
                .with_fix("Rename that table, or move the file to a prefix of its own.");
            members.iter().for_each(|member| self.hold(member.index, vec![finding.clone()]));
            return Ok(Vec::new());
        }
        let skeleton = plan::skeleton(id, &root, main.partition_keys.clone(), Some(&main.id));
        let placed = self.place_all(std::mem::take(files), &skeleton, |member| {
            Some(member.route.fit(member.path(), &root, &skeleton.partition_keys))
        });
        let catalogued = CatalogState::new(Subject::New { skeleton: &skeleton, format: Some(format) });
        Ok(self.admit(catalogued, Target::New { directory: &directory, route: None }, placed).await)
    }

    /// Finds which of the partitions that this table lacks are in another table of its split.
    pub(super) async fn find_in_siblings(
        &self,
        catalogued: &mut CatalogState<'_>,
        files: &[File<'_>],
    ) -> Result<()> {
        let splitting = files
            .iter()
            .filter(|file| file.source.on_conflict == ConflictRule::Split)
            .map(|file| &file.partition_ref.values);
        let missing: IndexSet<_> =
            splitting.filter(|values| !values.is_empty() && !catalogued.has(values)).cloned().collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (table, missing) = (catalogued.subject.table(), Vec::from_iter(missing));
        let family = family(table);
        let reads: Vec<_> = family.iter().map(|id| self.partitions(id, &missing)).collect();
        for (id, partitions) in family.iter().zip(join_all(reads).await) {
            let partitions = match partitions {
                Err(error) if error.kind == ErrorKind::NotFound => continue,
                partitions => partitions?,
            };
            let here = partitions.into_iter().filter(|(_, partition)| {
                partition.descriptor.location.starts_with(&table.descriptor.location)
            });
            catalogued.in_siblings.extend(here.map(|(values, _)| (values, id.clone())));
        }
        Ok(())
    }
}

fn sibling_id(main: &TableId, format: Format) -> TableId {
    TableId::new(&main.database, format!("{}_{format}", main.name))
}

/// The other tables that a split of this one may have.
pub(super) fn family(table: &Table) -> Vec<TableId> {
    let main = TableId::new(
        &table.id.database,
        InferenceState::split_from(table).unwrap_or_else(|| table.id.name.clone()),
    );
    let siblings = Format::VARIANTS.iter().map(|&format| sibling_id(&main, format));
    siblings.chain([main.clone()]).filter(|id| *id != table.id).collect()
}
