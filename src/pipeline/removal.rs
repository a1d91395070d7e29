//! Removed objects. An event proves nothing, so each step looks at the location, and looks again after writing.

use std::sync::Arc;

use futures::future::join_all;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::{
    FollowUps,
    batch::{Batch, Member},
    hints::Guess,
    probe::Contents,
    race::racing,
    resolve::Found,
    split,
};
use crate::{
    config::{ConflictRule, DeleteRule, Source},
    error::{Error, ErrorKind, Result},
    hive::open_format,
    message::FollowUp,
    model::{ObjectEvent, Partition, Table, TableId},
    plan::{PartitionSync, Rules, state::EMPTY_SINCE_KEY},
    report::{Change, Verdict},
};

const PARTITIONS_AT_ONCE: usize = 32;

impl Batch<'_> {
    pub(super) async fn remove(&self, guess: Arc<Guess>, members: Vec<Arc<Member>>) {
        let mut since = None;
        let homes = match racing(|| self.resolve(&guess, &members, since.replace(Instant::now()))).await {
            Ok(homes) => homes,
            Err(error) => return self.retry_all(&members, &error),
        };
        let mut by_partition = IndexMap::<_, (&Arc<Found>, Vec<Arc<Member>>)>::new();
        for member in &members {
            let found = homes.get(&member.index).filter(|found| open_format(&found.table).is_none());
            match found.and_then(|found| Some((found, found.slots.get(&member.index)?.as_ref().ok()?))) {
                Some((found, partition_ref)) if !partition_ref.values.is_empty() => {
                    self.assign(member.index, &found.table, Some(partition_ref));
                    by_partition.entry(partition_ref).or_insert((found, Vec::new())).1.push(member.clone());
                }
                _ => self.ignore(member.index, "removed, and not a file of any partition"),
            }
        }
        for some in Vec::from_iter(by_partition.into_values()).chunks(PARTITIONS_AT_ONCE) {
            let checks: Vec<_> =
                some.iter().map(|(found, members)| self.check_partition(found, members)).collect();
            join_all(checks).await;
        }
    }

    async fn check_partition(&self, found: &Found, members: &[Arc<Member>]) {
        let Some(member) = members.first() else { return };
        let result = self.after_removal(found, member).await;
        for member in members {
            match &result {
                Ok(state) => self.ignore(member.index, format!("removed; {state}")),
                Err(error) => self.retry(member.index, error),
            }
        }
    }

    async fn after_removal(&self, found: &Found, member: &Arc<Member>) -> Result<&'static str> {
        let source = &*member.route.source;
        let own = |found: &Found| {
            let partition = found.partitions.get(&found.slots.get(&member.index)?.as_ref().ok()?.values)?;
            member.path().below(&partition.descriptor.folder()?).map(|_| partition.clone())
        };
        if let Some(partition) = own(found) {
            return self.review(&found.table, &partition, source).await;
        }
        for id in
            split::family(&found.table).into_iter().filter(|_| source.on_conflict == ConflictRule::Split)
        {
            let guess = Guess::new(id, found.root.clone(), found.table.partition_keys.clone());
            if let Some(sibling) = self.read(&guess, std::slice::from_ref(member)).await?
                && let Some(partition) = own(&sibling)
            {
                return self.review(&sibling.table, &partition, source).await;
            }
        }
        Ok("no partition is registered there")
    }

    async fn review(&self, table: &Table, partition: &Partition, source: &Source) -> Result<&'static str> {
        const STILL_HAS_FILES: &str = "the partition still has files";
        if !Rules::of(table, source).may_update_partitions {
            return Ok("the table is not ours to change");
        }
        let location = partition.descriptor.folder().unwrap_or_default();
        let was_marked = partition.parameters.contains_key(EMPTY_SINCE_KEY);
        let mut contents = self.contents(&location).await?;
        let mut marked = partition.clone();
        if contents.is_empty && !was_marked {
            marked
                .parameters
                .insert(EMPTY_SINCE_KEY.to_owned(), (self.registrar.services.clock)().to_string());
            match self.replace(&table.id, &[(partition.clone(), marked.clone())]).await.pop() {
                Some(Err(error)) if error.kind == ErrorKind::NotFound => return Ok("the partition is gone"),
                written => written.transpose()?,
            };
            contents = self.contents(&location).await?;
        }
        if !contents.is_empty {
            if marked.parameters.contains_key(EMPTY_SINCE_KEY) {
                self.register_again(contents).await?;
            }
            return Ok(STILL_HAS_FILES);
        }
        match (source.on_delete, &self.registrar.services.follow_ups) {
            (DeleteRule::Delete, FollowUps::Queue(_)) => {
                // The columns come back from the table, and could make the message too large.
                marked
                    .descriptor
                    .columns
                    .retain(|column| column.comment.is_some() || !table.descriptor.columns.contains(column));
                self.send(
                    vec![FollowUp::Drop { table: table.id.clone(), partition: marked.into() }],
                    source.delete_grace,
                )
                .await?;
                Ok("the partition is empty, and is dropped after its grace period")
            }
            (DeleteRule::Delete, FollowUps::Inline) => {
                self.drop_partition(&table.id, &marked).await.map(|()| "the partition was empty")
            }
            _ => Ok("the partition is marked as empty"),
        }
    }

    /// Drops a partition that has kept its mark and stayed empty. However far an earlier attempt got, a
    /// location with files ends up registered.
    pub(super) async fn drop_partition(&self, id: &TableId, marked: &Partition) -> Result<()> {
        let (Some(table), Some(location)) = (self.catalog().table(id).await?, marked.descriptor.folder())
        else {
            return Ok(());
        };
        let Some(source) =
            self.registrar.config.source_for(&location).filter(|_| open_format(&table).is_none())
        else {
            return Ok(());
        };
        let values = std::slice::from_ref(&marked.values);
        let mut current = self.partitions(id, values).await?.remove(&marked.values);
        let mut last_seen = marked.clone();
        let is_due = |current: &mut Partition| {
            current.parameters.get(EMPTY_SINCE_KEY) == marked.parameters.get(EMPTY_SINCE_KEY)
                && current.descriptor.location == marked.descriptor.location
                && source.on_delete == DeleteRule::Delete
                && Rules::of(&table, source).may_update_partitions
        };
        if current.as_mut().is_some_and(is_due) && self.contents(&location).await?.is_empty {
            self.catalog().delete_partitions(id, values).await.into_iter().collect::<Result<()>>()?;
            self.changed([Change::PartitionDeleted {
                table: id.clone(),
                values: marked.values.clone(),
                location: location.to_string(),
            }]);
            last_seen = current.take().unwrap_or(last_seen);
        }
        let contents = self.contents(&location).await?;
        if contents.is_empty {
            return Ok(());
        }
        if current.is_none() {
            let mut restored = PartitionSync::new(&table).mended(&last_seen);
            restored.parameters.remove(EMPTY_SINCE_KEY);
            match self.add(&table, &[restored], source).await.pop() {
                Some(Err(error)) if error.kind != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        self.register_again(contents).await
    }

    /// Clears the mark, and restores whatever our own write may have undone for these files.
    async fn register_again(&self, contents: Contents) -> Result<()> {
        let objects =
            contents.files.into_iter().map(|file| ObjectEvent::created(file.path, Some(file.size))).collect();
        let batch = Batch::new(self.registrar, objects, self.deadline);
        batch.run(|_| true).await;
        let report = batch.into_report();
        self.changed(report.changes);
        match report.outcomes.into_iter().find(|outcome| outcome.verdict == Verdict::Retry) {
            Some(outcome) => Err(Error::new(
                ErrorKind::Transient,
                "register",
                outcome.object.path,
                outcome.reason.unwrap_or_default(),
            )),
            None => Ok(()),
        }
    }
}
