//! Changes to a whole table that a person asks for.

use futures::future::join_all;

use super::{
    Registrar,
    batch::Batch,
    race::racing,
    sampler::{Request, Sampled},
};
use crate::{
    config::Source,
    error::{Error, ErrorKind, Result},
    format::ReadHint,
    hive::open_format,
    layout::{self, Placement},
    model::{ObjectEvent, Table, TableId},
    plan::{
        self, Owner, PartitionSync, Rules,
        state::pending_mark,
        table_layout::{self, Sibling},
    },
    report::Change,
};

/// Spread evenly over the objects given.
const REDEFINE_SAMPLES: usize = 200;

impl Registrar {
    /// Brings every partition in step with the table, where the rules allow, and clears a pending mark.
    pub async fn sync_partitions(&self, id: &TableId) -> Result<Vec<Change>> {
        let (batch, table) = (Batch::new(self, Vec::new(), None), self.existing(id).await?);
        if Rules::of(&table, self.source_of(&table)).may_update_partitions && open_format(&table).is_none() {
            batch.sweep(id, None, None, usize::MAX, &PartitionSync::if_stale).await?;
            if let Some(mark) = pending_mark(&table) {
                batch.clear_mark(id, mark).await?;
            }
        }
        Ok(batch.into_report().changes)
    }

    /// Infers one of our tables afresh from these objects, in place, and rewrites its partitions to match.
    /// `Invalid` when the table is not ours or none of the objects can be read.
    pub async fn redefine(&self, id: &TableId, objects: Vec<ObjectEvent>) -> Result<Vec<Change>> {
        let refuse = |why: &str| Error::new(ErrorKind::Invalid, "redefine", id, why);
        let (batch, before) = (Batch::new(self, Vec::new(), None), self.existing(id).await?);
        if Owner::of(&before) != Owner::Ours || open_format(&before).is_some() {
            return Err(refuse(
                "only a Hive table of ours can be redefined; `registrar adopt` makes a table ours",
            ));
        }
        let root = before.descriptor.folder().unwrap_or_default();
        let stride = objects.len().div_ceil(REDEFINE_SAMPLES).max(1);
        let files = objects.into_iter().step_by(stride).filter_map(|object| {
            match layout::place(&self.config, &object.path) {
                Placement::Data(route) => Some(Sibling { path: object.path, route, in_batch: true }),
                _ => None,
            }
        });
        let files: Vec<_> = files.collect();
        let source = files
            .first()
            .map(|file| file.route.source.clone())
            .ok_or_else(|| refuse("it has no data files"))?;
        let samples = files.iter().map(|file| {
            let request = Request {
                path: &file.path,
                size: None,
                options: &file.route.source.reading,
                likely_format: None,
            };
            self.sampler.sample(request, &ReadHint::Nothing)
        });
        let mut shapes = Vec::new();
        for sampled in join_all(samples.collect::<Vec<_>>()).await {
            match sampled {
                Sampled::FileSchema(shape) => shapes.push(shape),
                Sampled::Failed(error) => return Err(error),
                _ => {}
            }
        }

        let mut template = before.clone();
        if let Some(Ok(table_layout)) = files
            .iter()
            .find(|file| file.route.root == root)
            .map(|file| table_layout::infer_table_layout(&file.route, &files))
        {
            template.partition_keys = plan::keep_comments(table_layout.keys, &before.partition_keys);
        }
        let mut after = plan::redefined(&template, &shapes, &source)
            .ok_or_else(|| refuse("none of its files can be read"))?;
        if !after
            .partition_keys
            .iter()
            .map(|key| &key.name)
            .eq(before.partition_keys.iter().map(|key| &key.name))
        {
            batch.drop_all_partitions(id).await?;
        }
        let carry = after.descriptor != before.descriptor && !after.partition_keys.is_empty();
        if after != before {
            batch.update(&before, &mut after, carry).await?;
        }
        batch
            .sweep(id, None, None, usize::MAX, &|mender, partition| mender.if_redefined(partition, &before))
            .await?;
        batch.see_to_carry(&after, carry).await?;
        self.hints.forget(id);
        Ok(batch.into_report().changes)
    }

    /// Makes the table ours, or with `release` undoes that. No change if it is so already.
    pub async fn adopt(&self, id: &TableId, release: bool) -> Result<Option<Change>> {
        let changes = self.revise(id, |table| {
            if !release && (open_format(table).is_some() || super::directory::own_root(table).is_none()) {
                return Err(Error::new(
                    ErrorKind::Invalid,
                    "adopt",
                    id,
                    "a view, a link or an open table belongs to its own engine",
                ));
            }
            Ok(Some((if release { plan::released(table) } else { plan::adopted(table) }, false)))
        });
        Ok(changes.await?.pop())
    }

    /// Writes the source's pinned `types` into a table that we may change, and carries them to its partitions.
    pub async fn apply_type_overrides(&self, id: &TableId) -> Result<Vec<Change>> {
        self.revise(id, |table| {
            Ok(plan::with_type_overrides(table, self.source_of(table))
                .filter(|_| open_format(table).is_none()))
        })
        .await
    }

    /// `revision` gives the new table, and whether the change must be carried.
    async fn revise(
        &self,
        id: &TableId,
        revision: impl Fn(&Table) -> Result<Option<(Table, bool)>>,
    ) -> Result<Vec<Change>> {
        self.existing(id).await?;
        let batch = Batch::new(self, Vec::new(), None);
        racing(|| async {
            let before = self.existing(id).await?;
            let Some((mut after, carry)) = revision(&before)?.filter(|(after, _)| *after != before) else {
                return Ok(());
            };
            batch.update(&before, &mut after, carry).await?;
            if carry { batch.see_to_carry(&after, true).await } else { Ok(()) }
        })
        .await?;
        Ok(batch.into_report().changes)
    }

    async fn existing(&self, id: &TableId) -> Result<Table> {
        let missing = || Error::new(ErrorKind::NotFound, "glue:GetTable", id, "there is no such table");
        self.services.catalog.table(id).await?.ok_or_else(missing)
    }

    fn source_of(&self, table: &Table) -> &Source {
        table
            .descriptor
            .folder()
            .and_then(|root| self.config.source_for(&root))
            .unwrap_or(self.config.default_source())
    }
}

impl Batch<'_> {
    pub(super) async fn drop_all_partitions(&self, id: &TableId) -> Result<()> {
        let mut cursor = None;
        loop {
            let page = self.catalog().scan_partitions(id, 500, cursor).await?;
            let values: Vec<_> = page.items.iter().map(|partition| partition.values.clone()).collect();
            self.catalog().delete_partitions(id, &values).await.into_iter().collect::<Result<()>>()?;
            self.changed(page.items.into_iter().map(|partition| Change::PartitionDeleted {
                table: id.clone(),
                values: partition.values,
                location: partition.descriptor.location,
            }));
            // Deleting may disturb a cursor, so only a page with nothing to delete is followed by its successor.
            cursor = match page.next {
                None => return Ok(()),
                next => next.filter(|_| values.is_empty()),
            };
        }
    }
}
